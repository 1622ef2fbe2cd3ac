//! Gives memory and globals their contents, as a run comes to need them.

use lanehunt_interpreter::{GlobalSetup, Input, Lane, ObjectName, Provenance, Site, Supplier};
use lanehunt_ir::{GlobalKind, Type};
use lanehunt_semantics::Scalar;

use crate::Pair;
use crate::inputs::InputMaker;
use crate::roles::Uses;
use crate::values::Values;

/// Supplies memory, and sets up globals to suit both sides.
pub struct RandomSupplier<'k> {
    pub maker: &'k InputMaker<'k, 'k>,
    pub values: Values<'k>,
    /// Whether a variable that might hold anything holds its initializer.
    pub as_loaded: bool,
    /// Only the loads of the source have roles.
    pub for_source: bool,
}

impl Supplier for RandomSupplier<'_> {
    fn turn_to_target(&mut self) {
        self.for_source = false;
    }

    fn draw(&mut self, input: &mut Input, site: Option<Site>, scalar: Scalar) -> Lane {
        let role = site
            .filter(|_| self.for_source)
            .map(|site| self.maker.survey.roles.result(site))
            .unwrap_or_default();
        if !scalar.is_ptr() {
            return self.values.number(scalar, role, false);
        }
        let align = if role.align == 0 { 16 } else { role.align.into() };
        let known = self.values.rng.usize(..=input.objects.len());
        match (
            self.values.rng.u8(..16),
            input.objects.get(known).filter(|object| object.name == ObjectName::Anonymous),
        ) {
            _ if self.values.is_poison(role) => Lane::POISON,
            (0..4, _) if role.align == 0 || role.uses.contains(Uses::BOUND) => Lane::default(),
            (4, Some(object)) => {
                let partner = Lane::pointer(object.bytes.start, Provenance::of_input(known));
                // The object is in use, and only its run may grow it.
                Lane { bits: partner.bits.next_multiple_of(align), ..partner }
            }
            _ => self.new_object(input, None, align),
        }
    }

    fn global(&mut self, name: &str, setup: GlobalSetup) -> GlobalSetup {
        let pair = self.maker.pair;
        let module = pair.source.module;
        // Passes track what is stored in a scalar that no other module can name.
        let is_tracked = module.find(name).map(|id| &module.globals[id]).is_some_and(|global| {
            match &global.kind {
                GlobalKind::Variable(variable) => {
                    global.linkage.is_local()
                        && !matches!(module.types[variable.ty], Type::Array { .. })
                }
                _ => true,
            }
        });
        let may_have_changed =
            pair.shares_variable(name) && !is_tracked && pair.source.name() != "main";
        GlobalSetup {
            initialized: setup.initialized && (self.as_loaded || !may_have_changed),
            ..pair.shared_setup(name, setup)
        }
    }
}

/// Supplies zeros, as a witness has wherever it says nothing.
pub struct Zeros<'m>(pub Pair<'m>);

impl Supplier for Zeros<'_> {
    fn draw(&mut self, _: &mut Input, _: Option<Site>, _: Scalar) -> Lane {
        Lane::default()
    }

    fn global(&mut self, name: &str, setup: GlobalSetup) -> GlobalSetup {
        self.0.shared_setup(name, setup)
    }
}
