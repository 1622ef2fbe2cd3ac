//! Decides where the pointers of an input lead.

use std::ops::Range;

use lanehunt_interpreter::{
    GlobalSetup, Input, InputObject, Lane, ObjectName, Provenance, Supplier,
};
use lanehunt_semantics::{Promise, Shapes};

use crate::supply::RandomSupplier;
use crate::values::{Daring, pick};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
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

impl RandomSupplier<'_> {
    pub fn layout(&mut self) -> Layout {
        use Layout::*;
        let pointers = self.maker.slots.iter().filter(|slot| slot.scalar.is_ptr());
        let can_overlap = pointers.filter(|slot| !slot.noalias).count()
            + self.maker.survey.variables.len().min(1)
            > 1;
        match self.values.rng.u8(..16) {
            _ if self.values.daring == Daring::Plain => Apart,
            0 => Touching,
            1 => Extreme,
            2 => Careless,
            3 => Overlapping,
            4..9 if can_overlap => Overlapping,
            9..11 if can_overlap && self.maker.survey.roles.follows_calls() => Overlapping,
            9..11 if self.maker.survey.reads_addresses => Touching,
            11..13 if self.maker.survey.reads_addresses => Extreme,
            _ => Apart,
        }
    }

    /// A pointer to a new object that has no more than the alignment that it needs.
    pub fn new_object(&mut self, input: &mut Input, room: Option<Range<u64>>, align: u64) -> Lane {
        let Some(room) = room.or_else(|| self.maker.space.free_room(input)) else {
            return Lane::default();
        };
        let mut object = InputObject::elastic(ObjectName::Anonymous, room);
        let address = object.bytes.start.next_multiple_of(align)
            + align * pick(&mut self.values.rng, &[1, 1, 3, 0]);
        object.bytes = address..address;
        Lane::pointer(address, input.add_object(object))
    }

    pub fn pointer_argument(&mut self, input: &mut Input, index: usize, layout: Layout) -> Lane {
        let slots = &self.maker.slots;
        let (slot, align) = (&slots[index], u64::from(slots[index].role.align));
        let partner = match layout {
            Layout::Overlapping | Layout::Touching => self.partner(input, index, layout),
            _ => None,
        };
        if self.values.is_poison(slot.role) && self.values.one_in(4) {
            return Lane::POISON;
        }
        match (layout, partner) {
            (Layout::Overlapping, _)
                if !self.maker.survey.variables.is_empty() && self.values.one_in(3) =>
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

    /// An earlier argument for this one to lie near. Overlap with a `noalias` one is seldom defined.
    fn partner(&mut self, input: &Input, index: usize, layout: Layout) -> Option<Lane> {
        let slots = &self.maker.slots;
        let takes_any = layout == Layout::Touching || self.values.one_in(4);
        let suits = |&other: &usize| {
            slots[other].scalar.is_ptr()
                && input.arguments[other].provenance().input().is_some()
                && (takes_any || !(slots[other].noalias || slots[index].noalias))
        };
        let count = (0..index).filter(suits).count();
        let chosen = (0..index).filter(suits).nth(self.values.rng.usize(..count.max(1)))?;
        Some(input.arguments[chosen])
    }

    /// A pointer into the object of `partner`, a few elements from it.
    fn near(&mut self, input: &mut Input, partner: Lane, align: u64) -> Lane {
        let rng = &mut self.values.rng;
        let reach = (self.maker.survey.stride * u64::from(self.maker.vscale)) as i64;
        let elements = match rng.u8(..8) {
            0 => 0,
            // What an inliner gets wrong is whether two pointers may be the same.
            1..5 if self.maker.survey.roles.follows_calls() => 0,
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
        let top = self.maker.pointer.ones() as u64;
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
        let module = self.maker.pair.source.module;
        let global = &module.globals[pick(&mut self.values.rng, &self.maker.survey.variables)];
        let name = ObjectName::Global(global.name.clone());
        let setup = self.global(
            &global.name,
            GlobalSetup::of(Shapes { module, vscale: self.maker.vscale }, global),
        );
        let provenance = match input.objects.iter().position(|object| object.name == name) {
            Some(object) => Provenance::of_input(object),
            None => input.add_global(&self.maker.space, &global.name, setup)?,
        };
        let bytes = &input.objects[provenance.input()?].bytes;
        let elements = ((bytes.end - bytes.start) / align).clamp(1, 4);
        let address = bytes.start.next_multiple_of(align) + align * self.values.rng.u64(..elements);
        bytes.contains(&address).then(|| Lane::pointer(address, provenance))
    }
}
