//! The allocated objects of one run.

use std::ops::{Index, IndexMut};

use lanehunt_ir::ModRef;

use rustc_hash::FxHashMap;

use crate::{AddressSpace, InputObject, Lane, Provenance, Site};

/// The most stack objects in one run.
const MOST_LOCALS: usize = 1 << 22;

#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub start: u64,
    pub size: u64,
    /// A stack object's alignment, or zero. Or-ed into an address, it fails any stricter claim,
    /// which would hold only by the luck of the object's place.
    pub skew: u64,
    /// Empty outside a stack object's lifetime.
    pub allows: ModRef,
    /// Whether a stack object's frame, or its `stacksave` region, has ended.
    pub freed: bool,
    /// Counts the lifetimes of a stack object.
    pub life: u32,
    /// The addresses that it may grow to hold in this run.
    room: (u64, u64),
    /// See [`InputObject::adrift`].
    adrift: bool,
    /// Whether its alloca already had an object in the same activation.
    is_piled: bool,
}

impl Object {
    const NOTHING: Self = Self {
        start: 0,
        size: 0,
        skew: 0,
        allows: ModRef::empty(),
        freed: true,
        life: 0,
        room: (1, 0),
        adrift: false,
        is_piled: false,
    };

    fn new(start: u64, size: u64, allows: ModRef) -> Self {
        Self { start, size, allows, freed: false, ..Self::NOTHING }
    }

    pub fn of_input(object: &InputObject, elastic: bool) -> Self {
        let room = if elastic { (object.room.start, object.room.end) } else { Self::NOTHING.room };
        let fixed = Self::new(object.bytes.start, object.size(), ModRef::all());
        Self { room, adrift: object.adrift, ..fixed }
    }

    /// Gives the input the extent that this object has grown to.
    pub fn publish(&self, object: &mut InputObject) {
        (object.bytes, object.adrift) = (self.start..self.start + self.size, self.adrift);
    }

    /// Whether it holds these bytes, once it has grown to them if it can.
    #[inline(always)]
    pub fn stretches_to(&mut self, address: u64, size: u64) -> bool {
        self.holds(address, size) || self.grow(address, size)
    }

    #[inline(never)]
    fn grow(&mut self, address: u64, size: u64) -> bool {
        let fits = |&end: &u64| address >= self.room.0 && end <= self.room.1;
        let Some(end) = address.checked_add(size).filter(fits) else { return false };
        if std::mem::take(&mut self.adrift) {
            (self.start, self.size) = (address, 0);
        }
        let start = self.start.min(address);
        (self.start, self.size) = (start, end.max(self.start + self.size) - start);
        true
    }

    #[inline(always)]
    pub fn holds(&self, address: u64, size: u64) -> bool {
        self.size.checked_sub(size).is_some_and(|last| address.wrapping_sub(self.start) <= last)
    }

    #[inline(always)]
    pub fn is_aligned(&self, address: u64, align: u64) -> bool {
        (address | self.skew) & align.wrapping_sub(1) == 0
    }

    pub fn is_live(&self) -> bool {
        !self.allows.is_empty()
    }
}

/// What is on the stack, less the marks of `stacksave`.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackUse {
    pub objects: u64,
    pub bytes: u64,
    /// The objects that an alloca made while an earlier one of its own was still there.
    pub piled: u64,
}

/// A `byval` copy for a callee that only reads it.
#[derive(Clone, Copy)]
pub(crate) struct ReadOnlyCopy {
    pub object: Provenance,
    pub original: Lane,
    pub call: Site,
    /// Whether it compares as its original would.
    pub is_dropped: bool,
}

#[derive(Default)]
pub(crate) struct Objects {
    table: Vec<Object>,
    locals: usize,
    /// The stack objects that are not freed, the oldest first.
    stack: Vec<Provenance>,
    used: StackUse,
    /// The most of each that the run has had.
    pub peak: StackUse,
    /// The alloca that last raised the pile to a new height.
    pub piler: Option<Site>,
    /// The last object of each alloca, by the depth of its activation.
    latest: FxHashMap<(Site, u32), Provenance>,
    /// Those that are not freed, the oldest first.
    pub copies: Vec<ReadOnlyCopy>,
}

impl Objects {
    pub fn clear(&mut self) {
        self.table.clear();
        self.table.resize(2, Object::NOTHING);
        self.stack.clear();
        self.latest.clear();
        self.copies.clear();
        (self.locals, self.used, self.peak, self.piler) = Default::default();
    }

    pub fn set(&mut self, provenance: Provenance, object: Object) {
        if self.table.len() <= provenance.index() {
            self.table.resize(provenance.index() + 1, Object::NOTHING);
        }
        self[provenance] = object;
    }

    /// A new stack object with exactly the alignment that it asks for, if the stack has room.
    pub fn push(&mut self, space: &AddressSpace, size: u64, align: u64) -> Option<Provenance> {
        let top = self
            .stack
            .last()
            .map_or(space.stack.start, |&last| self[last].start + self[last].size + 1);
        let start = top.checked_next_multiple_of(align)? | align;
        if start.checked_add(size)? >= space.stack.end || self.locals == MOST_LOCALS {
            return None;
        }
        let provenance = self.next_local();
        self.locals += 1;
        self.set(provenance, Object { skew: align, ..Object::new(start, size, ModRef::all()) });
        self.stack.push(provenance);
        self.used.objects += u64::from(size > 0);
        self.used.bytes += size;
        self.peak.objects = self.peak.objects.max(self.used.objects);
        self.peak.bytes = self.peak.bytes.max(self.used.bytes);
        Some(provenance)
    }

    /// Notes the alloca that made the newest object.
    pub fn made_by(&mut self, object: Provenance, alloca: Site, depth: u32) {
        if self[object].size > 0
            && let Some(earlier) = self.latest.insert((alloca, depth), object)
            && !self[earlier].freed
        {
            self[object].is_piled = true;
            self.used.piled += 1;
            if self.used.piled > self.peak.piled {
                (self.peak.piled, self.piler) = (self.used.piled, Some(alloca));
            }
        }
    }

    pub fn copy_holding(&self, pointer: Lane) -> Option<ReadOnlyCopy> {
        self.copies.iter().copied().rfind(|copy| copy.object == pointer.provenance())
    }

    /// Every stack object made from now on is at least this.
    pub fn next_local(&self) -> Provenance {
        Provenance::of_local(self.locals)
    }

    /// Frees the stack objects from `first` on.
    pub fn pop_to(&mut self, first: Provenance) {
        while let Some(last) = self.stack.pop_if(|last| *last >= first) {
            (self[last].allows, self[last].freed) = (ModRef::empty(), true);
            self.used.objects -= u64::from(self[last].size > 0);
            self.used.bytes -= self[last].size;
            self.used.piled -= u64::from(self[last].is_piled);
            self.copies.pop_if(|copy| copy.object == last);
        }
    }

    pub fn local_holding(&self, address: u64, size: u64) -> Option<Provenance> {
        self.stack.iter().copied().rfind(|&local| self[local].holds(address, size))
    }
}

impl Index<Provenance> for Objects {
    type Output = Object;

    #[inline(always)]
    fn index(&self, provenance: Provenance) -> &Object {
        &self.table[provenance.index()]
    }
}

impl IndexMut<Provenance> for Objects {
    fn index_mut(&mut self, provenance: Provenance) -> &mut Object {
        &mut self.table[provenance.index()]
    }
}
