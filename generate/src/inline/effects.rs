//! What a function does to memory, in terms of the places that its pointers come from.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// The most parameters that point to cells.
pub const PARAMETERS: usize = 4;
pub const GLOBALS: usize = 3;
/// Parameters and globals, whose cells a caller can make overlap.
const SHARED: usize = PARAMETERS + GLOBALS;

/// A set of the places that pointers come from. Each is a *cell* of 16 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roots(u64);

impl Roots {
    pub const NONE: Self = Self(0);
    pub const PARAMETERS: Self = Self((1 << PARAMETERS) - 1);
    pub const GLOBALS: Self = Self((1 << SHARED) - (1 << PARAMETERS));
    /// The globals that no cell lies in: the log, and those that pass pointers.
    pub const PRIVATE: Self = Self(1 << SHARED);
    /// The state of external functions.
    pub const INACCESSIBLE: Self = Self(2 << SHARED);
    pub const LOCALS: Self = Self(u64::MAX << (SHARED + 2));
    pub const ALL: Self = Self(u64::MAX);

    pub fn parameter(index: usize) -> Self {
        Self(1 << index)
    }

    pub fn global(index: usize) -> Self {
        Self(1 << (PARAMETERS + index))
    }

    /// Late ones share a root, which only makes them seem to overlap.
    pub fn local(index: usize) -> Self {
        Self(1 << (SHARED + 2 + index).min(63))
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// The numbers of the parameters and globals among them.
    fn shared(self) -> impl Iterator<Item = usize> {
        (0..SHARED).filter(move |index| self.0 >> index & 1 == 1)
    }

    /// A callee's roots as its caller sees them, given those of the arguments.
    pub fn seen_through(self, arguments: &[Self]) -> Self {
        let passed = (self & Self::PARAMETERS).shared().map(|index| arguments[index]);
        passed.fold(self - Self::PARAMETERS - Self::LOCALS, BitOr::bitor)
    }
}

impl BitOr for Roots {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Roots {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for Roots {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Roots {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub reads: Roots,
    pub writes: Roots,
    /// Those whose address is stored, compared or returned.
    pub captured: Roots,
    /// For each parameter and global, those that it must not overlap.
    apart: [Roots; SHARED],
    /// It has volatile or atomic accesses, which `memory(...)` would have to allow for.
    pub is_ordered: bool,
    pub may_unwind: bool,
    pub may_exit: bool,
}

impl Effects {
    pub fn accessed(&self) -> Roots {
        self.reads | self.writes
    }

    /// Asks callers to keep each of `first` from overlapping any of `second`.
    pub fn keep_apart(&mut self, first: Roots, second: Roots) {
        for index in first.shared() {
            self.apart[index] |= second & (Roots::PARAMETERS | Roots::GLOBALS);
        }
    }

    /// Asks for what makes it true that only pointers from `root` reach the bytes that matter there.
    pub fn make_exclusive(&mut self, root: Roots) {
        if self.accessed().meets(root) {
            let others = if self.writes.meets(root) { self.accessed() } else { self.writes };
            self.keep_apart(root, others - root);
        }
    }

    /// The pairs of single roots that must not overlap.
    pub fn pairs_apart(&self) -> impl Iterator<Item = [Roots; 2]> {
        let pairs = |first: usize| self.apart[first].shared().map(move |second| [first, second]);
        (0..SHARED).flat_map(pairs).map(|pair| pair.map(|index| Roots(1 << index)))
    }
}
