//! What both sides of a check start from.
//!
//! An input is made as it is needed. Objects grow to hold what the source touches, and a byte gets
//! its value from a [`Supplier`] when it is first read, so the value can suit the type that reads it.

use std::ops::Range;

use lanehunt_ir::{GlobalId, InstId, Name};
use lanehunt_semantics::Scalar;

use crate::{Lane, Provenance};

/// An instruction of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: GlobalId,
    pub inst: InstId,
}

/// All that a run depends on, but for its [`Settings`](crate::Settings).
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The lanes of all the arguments, in a row.
    pub arguments: Vec<Lane>,
    pub objects: Vec<InputObject>,
    /// The initial contents of memory. No two overlap.
    pub cells: Vec<Cell>,
    /// Whether `get.vector.length` evens out the last two iterations.
    pub even_split: bool,
    /// The seed of the [`Choices`](crate::Choices).
    pub choices: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub address: u64,
    pub scalar: Scalar,
    pub lane: Lane,
}

#[derive(Clone, Debug)]
pub struct InputObject {
    pub name: ObjectName,
    pub bytes: Range<u64>,
    /// The addresses that it may grow to hold. No other object comes into them.
    pub room: Range<u64>,
    /// Whether growth starts afresh, so that the object need not hold the pointer that leads to it.
    pub adrift: bool,
    /// Whether a global holds its initializer, or else what the cells say.
    pub initialized: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ObjectName {
    Anonymous,
    Global(Name),
    /// What a call of an external function returned, by the call's key.
    Returned(u64),
}

/// Where things go, for one width of pointers.
#[derive(Clone, Debug)]
pub struct AddressSpace {
    pub globals: Range<u64>,
    pub stack: Range<u64>,
    /// The room of one input object.
    spacing: u64,
    slots: u64,
}

impl AddressSpace {
    pub fn new(pointer: Scalar) -> Self {
        match pointer.width() {
            64 => Self {
                globals: 1 << 16..1 << 38,
                stack: 1 << 38..1 << 39,
                spacing: 1 << 48,
                slots: 1 << 12,
            },
            _ => Self {
                globals: 1 << 16..1 << 22,
                stack: 1 << 22..1 << 23,
                spacing: 1 << 24,
                slots: 120,
            },
        }
    }

    /// Room for one more object, around a round address.
    pub fn free_room(&self, input: &Input) -> Option<Range<u64>> {
        let mut highest = 0;
        for object in input.objects.iter().rev() {
            let slot = self.middle_of_room(object.bytes.start) / self.spacing;
            if (1..=self.slots).contains(&slot) {
                highest = highest.max(slot);
                // A whole room came from here, so it lies above all earlier objects.
                if object.room == self.room_of(slot) {
                    break;
                }
            }
        }
        (highest < self.slots).then(|| self.room_of(highest + 1))
    }

    fn room_of(&self, slot: u64) -> Range<u64> {
        let middle = slot * self.spacing;
        middle - self.spacing / 2 + 1..middle + self.spacing / 2 - 1
    }

    pub(crate) fn middle_of_room(&self, address: u64) -> u64 {
        address.saturating_add(self.spacing / 2) / self.spacing * self.spacing
    }
}

impl InputObject {
    /// An empty object in the middle of its room.
    pub fn elastic(name: ObjectName, room: Range<u64>) -> Self {
        let middle = room.start.midpoint(room.end);
        Self { name, bytes: middle..middle, room, adrift: false, initialized: false }
    }

    pub fn fixed(name: ObjectName, bytes: Range<u64>) -> Self {
        Self { bytes: bytes.clone(), ..Self::elastic(name, bytes) }
    }

    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub(crate) fn has_room_for(&self, address: u64, size: u64) -> bool {
        address >= self.room.start
            && address.checked_add(size).is_some_and(|end| end <= self.room.end)
    }

    /// Grows to hold these bytes, if it has room.
    pub fn grow(&mut self, address: u64, size: u64) -> bool {
        if !self.has_room_for(address, size) {
            return false;
        }
        let old =
            if std::mem::take(&mut self.adrift) { address..address } else { self.bytes.clone() };
        self.bytes = old.start.min(address)..old.end.max(address + size);
        true
    }
}

impl Input {
    pub fn add_object(&mut self, object: InputObject) -> Provenance {
        self.objects.push(object);
        Provenance::of_input(self.objects.len() - 1)
    }

    /// Puts a global after the others, with exactly the alignment that it asks for.
    pub fn add_global(
        &mut self,
        space: &AddressSpace,
        name: &str,
        setup: GlobalSetup,
    ) -> Option<Provenance> {
        let mut ends = self.objects.iter().map(|object| object.room.end);
        let start = (ends.rfind(|end| space.globals.contains(end)).unwrap_or(space.globals.start)
            + 1)
        .checked_next_multiple_of(setup.align)?
            | setup.align;
        let end = start.checked_add(setup.size).filter(|end| space.globals.contains(end))?;
        let object = InputObject::fixed(ObjectName::Global(name.into()), start..end);
        Some(self.add_object(InputObject { initialized: setup.initialized, ..object }))
    }

    /// The object that holds the byte at `address`.
    pub fn object_at(&self, address: u64) -> Option<usize> {
        self.objects.iter().position(|object| object.bytes.contains(&address))
    }
}

/// How a global is to be set up, where the module alone does not say.
#[derive(Clone, Copy, Debug)]
pub struct GlobalSetup {
    pub size: u64,
    pub align: u64,
    pub initialized: bool,
}

/// Makes the parts of an input that a run turns out to need.
pub trait Supplier {
    /// The first value of memory that `site` reads as this type. A pointer may add an object.
    fn draw(&mut self, input: &mut Input, site: Option<Site>, scalar: Scalar) -> Lane;

    /// Says that sites are from now on those of the other side.
    fn turn_to_target(&mut self) {}

    /// Adjusts a global that the run is about to use for the first time.
    fn global(&mut self, _name: &str, setup: GlobalSetup) -> GlobalSetup {
        setup
    }
}
