//! One lane of a value.

use bitflags::bitflags;
use lanehunt_semantics::Scalar;

bitflags! {
    /// What is known of a lane or a byte beside its bits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct State: u8 {
        const POISON = 1;
        const UNDEF = 1 << 1;
        /// Another choice might give other bits.
        const LOOSE = 1 << 2;
        /// Another choice might give poison.
        const MAYBE_POISON = 1 << 3;
        /// A NaN that may have any bits, or a zero that may have either sign.
        const SOFT = 1 << 4;
        /// `aux` holds a float's history; in memory, that or a pointer's provenance.
        const NOTED = 1 << 5;
        /// In memory: nothing has read or written this byte yet.
        const UNBORN = 1 << 6;
        /// In memory: this run has written the byte.
        const WRITTEN = 1 << 7;

        const TAINT = Self::LOOSE.bits() | Self::MAYBE_POISON.bits();
    }
}

impl State {
    /// This state in each of eight bytes.
    pub(crate) const fn spread(self) -> u64 {
        u64::from_ne_bytes([self.bits(); 8])
    }
}

/// A scalar, or one element of a vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    pub bits: u64,
    /// A pointer's provenance, the upper half of a wide integer, or a float's history.
    pub aux: u64,
    pub state: State,
}

impl Lane {
    pub const POISON: Self = Self { bits: 0, aux: 0, state: State::POISON };
    pub const UNDEF: Self = Self { bits: 0, aux: 0, state: State::UNDEF };

    /// An integer or a float; as a pointer it has no provenance.
    #[inline]
    pub const fn new(bits: u128) -> Self {
        Self { bits: bits as u64, aux: (bits >> 64) as u64, state: State::empty() }
    }

    pub const fn pointer(address: u64, provenance: Provenance) -> Self {
        Self { bits: address, aux: provenance.0 as u64, state: State::empty() }
    }

    /// The pointer that an integer converts to.
    pub const fn from_address(address: u64) -> Self {
        Self::pointer(address, if address == 0 { Provenance::NONE } else { Provenance::ANY })
    }

    #[inline]
    pub const fn value(self, scalar: Scalar) -> u128 {
        if scalar.width() > 64 {
            (self.aux as u128) << 64 | self.bits as u128
        } else {
            self.bits as u128
        }
    }

    pub const fn is_poison(self) -> bool {
        self.state.contains(State::POISON)
    }

    pub const fn provenance(self) -> Provenance {
        Provenance(self.aux as u32)
    }

    /// The newest of the parameters that this pointer is based on, or zero.
    pub(crate) const fn tag(self) -> u32 {
        (self.aux >> 32) as u32
    }

    pub(crate) const fn with_tag(self, tag: u32) -> Self {
        Self { aux: (tag as u64) << 32 | self.provenance().0 as u64, ..self }
    }

    pub(crate) fn with(self, state: State) -> Self {
        Self { state: self.state | state, ..self }
    }
}

/// The object that a pointer may access. Inputs are even and mean the same to both sides of a
/// check; stack objects are odd.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Provenance(u32);

impl Provenance {
    /// That of null.
    pub const NONE: Self = Self(0);
    /// That of a pointer made from an integer: whichever object holds its address.
    pub const ANY: Self = Self(1);

    pub const fn of_input(index: usize) -> Self {
        Self(2 * index as u32 + 2)
    }

    pub(crate) const fn of_local(index: usize) -> Self {
        Self(2 * index as u32 + 3)
    }

    /// The index into [`Input::objects`](crate::Input::objects).
    pub const fn input(self) -> Option<usize> {
        if self.0 >= 2 && self.0.is_multiple_of(2) { Some(self.0 as usize / 2 - 1) } else { None }
    }

    pub const fn is_local(self) -> bool {
        self.0 >= 3 && self.0 % 2 == 1
    }

    /// The stack object made after this one.
    pub(crate) const fn next(self) -> Self {
        Self(self.0 + 2)
    }

    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }
}
