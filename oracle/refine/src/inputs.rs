//! Makes the arguments of an input from seeds.

use fastrand::Rng;
use lanehunt_interpreter::{AddressSpace, Input, Lane};
use lanehunt_semantics::{Promise, Promises, Scalar, Shapes, Unsupported, scalars};

use crate::Pair;
use crate::roles::{Role, Uses};
use crate::supply::RandomSupplier;
use crate::survey::Survey;
use crate::values::{Bans, Daring, Style, Values, pick};

/// One lane of the arguments.
pub struct Slot {
    pub scalar: Scalar,
    pub role: Role,
    pub promises: Promises,
    pub noalias: bool,
}

/// What it takes to make inputs for a pair, at one vscale.
pub struct InputMaker<'s, 'm> {
    pub pair: Pair<'m>,
    pub survey: &'s Survey,
    pub vscale: u32,
    pub pointer: Scalar,
    pub space: AddressSpace,
    pub slots: Vec<Slot>,
}

/// The seeds of an input, each of which can be changed alone.
#[derive(Clone)]
pub struct Seeds {
    pointers: u64,
    memory: u64,
    pub style: Style,
    /// One for each lane of the arguments.
    arguments: Vec<u64>,
}

impl Seeds {
    pub fn fresh(maker: &InputMaker, daring: Daring, rng: &mut Rng) -> Self {
        let style = Style { seed: rng.u64(..), daring };
        let arguments = maker.slots.iter().map(|_| rng.u64(..)).collect();
        Self { pointers: rng.u64(..), memory: rng.u64(..), style, arguments }
    }

    pub fn varied(&self, daring: Daring, rng: &mut Rng) -> Self {
        let mut varied = Self { memory: rng.u64(..), ..self.clone() };
        if rng.bool() {
            varied.style = Style { seed: rng.u64(..), daring };
        }
        if rng.u8(..3) == 0 {
            varied.pointers = rng.u64(..);
        }
        for _ in 0..rng.usize(..=2).min(self.arguments.len()) {
            varied.arguments[rng.usize(..self.arguments.len())] = rng.u64(..);
        }
        varied
    }
}

impl<'s, 'm> InputMaker<'s, 'm> {
    pub fn new(pair: Pair<'m>, survey: &'s Survey, vscale: u32) -> Result<Self, Unsupported> {
        let (shapes, function) =
            (Shapes { module: pair.source.module, vscale }, pair.source.function());
        let mut slots = Vec::new();
        for (index, parameter) in function.params.iter().enumerate() {
            let attrs = function.attrs.param(index);
            let promises = Promises::of_attrs([attrs]);
            let mut role = survey.roles.parameter(pair.source.id, index);
            role.uses.set(Uses::STRICT, role.uses.contains(Uses::STRICT) || promises.noundef);
            role.align = role.align.max(attrs.int("align").unwrap_or(1).min(1 << 20) as u32);
            let fields = shapes.fields(parameter.ty)?;
            slots.extend(scalars(&fields).map(|scalar| Slot {
                scalar,
                role,
                promises: promises.clone(),
                noalias: attrs.has("noalias"),
            }));
        }
        Ok(Self {
            pair,
            survey,
            vscale,
            pointer: shapes.pointer(),
            space: AddressSpace::new(shapes.pointer()),
            slots,
        })
    }

    /// Sets the arguments, and returns what supplies the rest.
    pub fn make(&self, seeds: &Seeds, bans: Bans, input: &mut Input) -> RandomSupplier<'_> {
        let mut values = Values::new(self.survey, self.vscale, seeds.style, bans);
        values.rng.seed(seeds.memory);
        input.objects.clear();
        input.cells.clear();
        input.arguments.clear();
        input.arguments.resize(self.slots.len(), Lane::default());
        (input.choices, input.even_split) = (values.rng.u32(..), values.rng.bool());
        let mut supplier =
            RandomSupplier { maker: self, as_loaded: values.one_in(4), values, for_source: true };

        supplier.values.rng.seed(seeds.pointers);
        let layout = supplier.layout();
        for index in (0..self.slots.len()).filter(|&index| self.slots[index].scalar.is_ptr()) {
            input.arguments[index] = supplier.pointer_argument(input, index, layout);
        }
        for (index, slot) in self.slots.iter().enumerate().filter(|(_, slot)| !slot.scalar.is_ptr())
        {
            supplier.values.rng.seed(seeds.arguments[index]);
            input.arguments[index] = supplier.number_argument(input, slot);
        }
        supplier.values.rng.seed(!seeds.memory);
        supplier
    }
}

impl RandomSupplier<'_> {
    fn number_argument(&mut self, input: &Input, slot: &Slot) -> Lane {
        let Slot { scalar, role, .. } = *slot;
        let values = &mut self.values;
        if role.uses & (Uses::INDEX | Uses::BOUND) == Uses::INDEX
            && !input.objects.is_empty()
            && values.daring != Daring::Plain
            && values.one_in(if self.maker.survey.reads_addresses { 3 } else { 8 })
        {
            // An index that leads from one pointer to another, or to where addresses wrap.
            let mut address =
                || values.rng.choice(&input.objects).map_or(0, |object| object.bytes.start);
            let (from, to) = (address(), address());
            let distance = if from == to { 0 } else { to }.wrapping_sub(from) as i64;
            return Lane::new(
                (distance >> pick(&mut values.rng, &[0, 0, 1, 2, 2, 3])) as u128 & scalar.ones(),
            );
        }
        let mut lane = values.number(scalar, role, true);
        for promise in slot
            .promises
            .lanes
            .iter()
            .filter(|_| !lane.is_poison() && !values.is_wild())
            .collect::<Vec<_>>()
        {
            if let Promise::Within(ranges) = promise
                && let Some(&(low, high)) = ranges.first().filter(|(low, high)| low != high)
            {
                let offset = lane.value(scalar).wrapping_sub(low) & scalar.ones();
                lane = Lane::new(
                    low.wrapping_add(offset % (high.wrapping_sub(low) & scalar.ones()))
                        & scalar.ones(),
                );
            }
        }
        lane
    }
}
