//! Makes inputs: the arguments, where their objects lie, and what memory turns out to hold.

use std::ops::Range;

use lanehunt_interpreter::{
    AddressSpace, GlobalSetup, Input, InputObject, Lane, ObjectName, Site, Supplier,
};
use lanehunt_ir::{GlobalKind, Module, Type};
use lanehunt_semantics::{Promise, Promises, Scalar, Shapes, Unsupported, scalars};

use crate::Pair;
use crate::survey::{Role, Survey, Uses};
use crate::values::{Values, pick};

/// One lane of the arguments.
struct Slot {
    scalar: Scalar,
    role: Role,
    promises: Promises,
    noalias: bool,
}

/// What it takes to make inputs for a pair, at one vscale.
pub struct Kitchen<'s, 'm> {
    pair: Pair<'m>,
    survey: &'s Survey,
    vscale: u32,
    pointer: Scalar,
    space: AddressSpace,
    slots: Vec<Slot>,
}

/// The seeds of an input, each of which can be changed alone.
#[derive(Clone)]
pub struct Recipe {
    /// One for where the pointers lead, one for memory, then one for each lane of the arguments.
    seeds: Vec<u64>,
    /// The seed of the style of the arguments and of memory.
    style: u64,
}

impl Recipe {
    pub fn fresh(kitchen: &Kitchen, rng: &mut fastrand::Rng) -> Self {
        Self {
            seeds: (0..kitchen.slots.len() + 2).map(|_| rng.u64(..)).collect(),
            style: rng.u64(..),
        }
    }

    pub fn varied(&self, rng: &mut fastrand::Rng) -> Self {
        let mut varied = self.clone();
        varied.seeds[1] = rng.u64(..);
        if rng.bool() {
            varied.style = rng.u64(..);
        }
        for _ in 0..rng.usize(..=2) {
            varied.seeds[rng.usize(..self.seeds.len())] = rng.u64(..);
        }
        varied
    }
}

/// Supplies memory, and sets up globals to suit both sides.
pub struct Pantry<'k> {
    kitchen: &'k Kitchen<'k, 'k>,
    values: Values<'k>,
    /// Whether a variable that might hold anything holds its initializer.
    as_loaded: bool,
    /// Only the loads of the source have roles.
    for_source: bool,
}

impl<'s, 'm> Kitchen<'s, 'm> {
    pub fn new(pair: Pair<'m>, survey: &'s Survey, vscale: u32) -> Result<Self, Unsupported> {
        let (shapes, function) =
            (Shapes { module: pair.source.module, vscale }, pair.source.function());
        let mut slots = Vec::new();
        for (index, parameter) in function.params.iter().enumerate() {
            let attrs = function.attrs.param(index);
            let promises = Promises::of_attrs([attrs]);
            let mut role = survey.parameter(pair.source.id, index);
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

    /// Whether every run is the same but for memory and choices.
    pub fn has_arguments(&self) -> bool {
        !self.slots.is_empty()
    }

    pub fn cook(&self, recipe: &Recipe, input: &mut Input) -> Pantry<'_> {
        let mut values = Values::new(self.survey, self.vscale, recipe.style);
        values.rng.seed(recipe.seeds[1]);
        input.objects.clear();
        input.cells.clear();
        input.arguments.clear();
        input.arguments.resize(self.slots.len(), Lane::default());
        (input.choices, input.even_split) = (values.rng.u32(..), values.rng.bool());
        let mut pantry =
            Pantry { kitchen: self, as_loaded: values.one_in(4), values, for_source: true };

        pantry.values.rng.seed(recipe.seeds[0]);
        let layout = pantry.layout();
        for index in (0..self.slots.len()).filter(|&index| self.slots[index].scalar.is_ptr()) {
            input.arguments[index] = pantry.pointer_argument(input, index, layout);
        }
        for (index, slot) in self.slots.iter().enumerate().filter(|(_, slot)| !slot.scalar.is_ptr())
        {
            pantry.values.rng.seed(recipe.seeds[index + 2]);
            input.arguments[index] = pantry.number_argument(input, slot);
        }
        pantry.values.rng.seed(!recipe.seeds[1]);
        pantry
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Each pointer has an object of its own, far from the others.
    Apart,
    /// Pointers may lead to one object, a few elements apart.
    Overlapping,
    /// One object ends where the next begins.
    Touching,
    /// Objects lie where addresses change sign or wrap, and may be vast.
    Extreme,
    /// Pointers may be null, misaligned, or outside their objects.
    Careless,
}

impl Pantry<'_> {
    fn layout(&mut self) -> Layout {
        use Layout::*;
        let pointers = self.kitchen.slots.iter().filter(|slot| slot.scalar.is_ptr());
        let can_overlap = pointers.filter(|slot| !slot.noalias).count()
            + self.kitchen.survey.variables.len().min(1)
            > 1;
        match self.values.rng.u8(..16) {
            0 => Touching,
            1 => Extreme,
            2 => Careless,
            3 => Overlapping,
            4..9 if can_overlap => Overlapping,
            _ => Apart,
        }
    }

    /// A pointer to a new object that has no more than the alignment that it needs.
    fn new_object(&mut self, input: &mut Input, room: Option<Range<u64>>, align: u64) -> Lane {
        let Some(room) = room.or_else(|| self.kitchen.space.free_room(input)) else {
            return Lane::default();
        };
        let mut object = InputObject::elastic(ObjectName::Anonymous, room);
        let address = object.bytes.start.next_multiple_of(align)
            + align * pick(&mut self.values.rng, &[1, 1, 3, 0]);
        object.bytes = address..address;
        Lane::pointer(address, input.add_object(object))
    }

    fn pointer_argument(&mut self, input: &mut Input, index: usize, layout: Layout) -> Lane {
        let slots = &self.kitchen.slots;
        let (slot, align) = (&slots[index], u64::from(slots[index].role.align));
        let earlier: Vec<_> = (0..index)
            .filter(|&other| {
                slots[other].scalar.is_ptr()
                    && input.arguments[other].provenance().input().is_some()
            })
            .collect();
        let partner =
            (!earlier.is_empty()).then(|| input.arguments[pick(&mut self.values.rng, &earlier)]);
        if self.values.is_poison(slot.role) && self.values.one_in(4) {
            return Lane::POISON;
        }
        match (layout, partner) {
            (Layout::Overlapping, _)
                if !self.kitchen.survey.variables.is_empty() && self.values.one_in(3) =>
            {
                self.in_variable(input, align)
                    .unwrap_or_else(|| self.new_object(input, None, align))
            }
            (Layout::Overlapping, Some(partner)) if !self.values.one_in(4) => {
                self.near(input, partner, align)
            }
            (Layout::Touching, Some(partner)) => self.after(input, partner, align),
            (Layout::Extreme, _) => {
                let room = self.extreme_room(input);
                self.new_object(input, room, align)
            }
            (Layout::Careless, _) => match self.values.rng.u8(..4) {
                0 if !slot.promises.lanes.contains(&Promise::NonNull) => Lane::default(),
                1 => {
                    let align = 1 << self.values.rng.u8(..5);
                    self.new_object(input, None, align)
                }
                _ => {
                    let pointer = self.new_object(input, None, align);
                    input.objects.last_mut().into_iter().for_each(|object| object.adrift = true);
                    pointer
                }
            },
            _ => self.new_object(input, None, align),
        }
    }

    /// A pointer into the object of `partner`, a few elements from it.
    fn near(&mut self, input: &mut Input, partner: Lane, align: u64) -> Lane {
        let rng = &mut self.values.rng;
        let reach = (self.kitchen.survey.stride * u64::from(self.kitchen.vscale)) as i64;
        let elements = match rng.u8(..8) {
            0 => 0,
            1..3 => pick(rng, &[1, -1]),
            3..5 => rng.i64(-4..=4),
            5..7 => rng.i64(-reach..=reach),
            _ => rng.i64(-4 * reach..=4 * reach),
        };
        let address =
            partner.bits.next_multiple_of(align).wrapping_add_signed(elements * align as i64);
        let is_inside = partner
            .provenance()
            .input()
            .is_some_and(|object| input.objects[object].grow(address, 0));
        if is_inside { Lane { bits: address, ..partner } } else { partner }
    }

    /// A pointer to a new object that starts at or just after `partner`, where that one's ends.
    fn after(&mut self, input: &mut Input, partner: Lane, align: u64) -> Lane {
        let border = partner.bits.next_multiple_of(align)
            + align * pick(&mut self.values.rng, &[0, 1, 2, 4, 8, 16, 64]);
        let before = partner.provenance().input().map(|object| &mut input.objects[object]);
        let Some(before) =
            before.filter(|before| before.room.contains(&border) && before.bytes.end <= border)
        else {
            return self.new_object(input, None, align);
        };
        let room = border..std::mem::replace(&mut before.room.end, border);
        before.bytes =
            before.bytes.start.min(border.saturating_sub(align)).max(before.room.start)..border;
        let object = InputObject {
            bytes: border..border,
            ..InputObject::elastic(ObjectName::Anonymous, room)
        };
        Lane::pointer(border, input.add_object(object))
    }

    fn extreme_room(&mut self, input: &Input) -> Option<Range<u64>> {
        let top = self.kitchen.pointer.ones() as u64;
        let (sign, eighth) = (top / 2 + 1, top / 8 + 1);
        let room = match self.values.rng.u8(..3) {
            0 => sign - eighth / 4..sign + eighth / 4,
            1 => top - (1 << 16) + 1..top - 15,
            _ => sign + eighth..sign + 3 * eighth,
        };
        input
            .objects
            .iter()
            .all(|object| object.room.end <= room.start || room.end <= object.room.start)
            .then_some(room)
    }

    fn in_variable(&mut self, input: &mut Input, align: u64) -> Option<Lane> {
        let module = self.kitchen.pair.source.module;
        let global = &module.globals[pick(&mut self.values.rng, &self.kitchen.survey.variables)];
        let name = ObjectName::Global(global.name.clone());
        let setup = self.global(
            &global.name,
            GlobalSetup::of(Shapes { module, vscale: self.kitchen.vscale }, global),
        );
        let provenance = match input.objects.iter().position(|object| object.name == name) {
            Some(object) => lanehunt_interpreter::Provenance::of_input(object),
            None => input.add_global(&self.kitchen.space, &global.name, setup)?,
        };
        let bytes = &input.objects[provenance.input()?].bytes;
        let address = bytes.start.next_multiple_of(align) + align * self.values.rng.u64(..4);
        bytes.contains(&address).then(|| Lane::pointer(address, provenance))
    }

    fn number_argument(&mut self, input: &Input, slot: &Slot) -> Lane {
        let Slot { scalar, role, .. } = *slot;
        let values = &mut self.values;
        if role.uses & (Uses::INDEX | Uses::BOUND) == Uses::INDEX
            && !input.objects.is_empty()
            && values.one_in(8)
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
            .filter(|_| !lane.is_poison() && !values.wild)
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

/// The size of a variable that a module defines or declares as writable.
fn writable_size(module: &Module, name: &str) -> Option<u64> {
    match &module.globals[module.find(name)?].kind {
        GlobalKind::Variable(variable) if !variable.constant => {
            module.layout.alloc_size(&module.types, variable.ty).map(|size| size.min)
        }
        _ => None,
    }
}

impl Pair<'_> {
    /// Whether the contents of a global are the same thing on both sides. A pass may delete, shrink
    /// or make constant one that no other module can name.
    pub(crate) fn shares_variable(&self, name: &str) -> bool {
        let size = writable_size(self.source.module, name);
        let is_local = self
            .source
            .module
            .find(name)
            .is_none_or(|id| self.source.module.globals[id].linkage.is_local());
        size.is_some() && (!is_local || size == writable_size(self.target.module, name))
    }

    /// A setup of a global that suits both sides.
    pub(crate) fn shared_setup(&self, name: &str, mut setup: GlobalSetup) -> GlobalSetup {
        for module in [self.source.module, self.target.module] {
            if let Some(id) = module.find(name) {
                let own = GlobalSetup::of(Shapes { module, vscale: 1 }, &module.globals[id]);
                (setup.size, setup.align) = (setup.size.max(own.size), setup.align.max(own.align));
            }
        }
        setup
    }
}

impl Supplier for Pantry<'_> {
    fn turn_to_target(&mut self) {
        self.for_source = false;
    }

    fn draw(&mut self, input: &mut Input, site: Option<Site>, scalar: Scalar) -> Lane {
        let role = site
            .filter(|_| self.for_source)
            .map(|site| self.kitchen.survey.result(site))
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
                let partner = Lane::pointer(
                    object.bytes.start,
                    lanehunt_interpreter::Provenance::of_input(known),
                );
                // The object is in use, and only its run may grow it.
                Lane { bits: partner.bits.next_multiple_of(align), ..partner }
            }
            _ => self.new_object(input, None, align),
        }
    }

    fn global(&mut self, name: &str, setup: GlobalSetup) -> GlobalSetup {
        let pair = self.kitchen.pair;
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
