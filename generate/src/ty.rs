//! The types that programs compute in.

use lanehunt_ir::{FloatKind, Type, TypeId, Types};

use crate::dice::Dice;
use crate::features::Feature;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Float(FloatKind),
}

/// A number, or a fixed vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub scalar: Scalar,
    /// One for a scalar.
    pub elements: u32,
}

impl Ty {
    pub const BOOL: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);

    pub const fn int(bits: u32) -> Self {
        Self { scalar: Scalar::Int(bits), elements: 1 }
    }

    /// The type that `id` is, if programs compute in it.
    pub fn read(types: &Types, id: TypeId) -> Option<Self> {
        use FloatKind::{BFloat, Double, Float, Half};
        match types[id] {
            Type::Int(bits @ ..=128) => Some(Self::int(bits)),
            Type::Float(kind @ (Half | BFloat | Float | Double)) => {
                Some(Self { scalar: Scalar::Float(kind), elements: 1 })
            }
            Type::Vector { element, lanes: elements @ 2..=1024, scalable: false } => {
                Some(Self { elements, ..Self::read(types, element)? })
            }
            _ => None,
        }
    }

    /// The same shape, of another scalar.
    pub fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn of_int(self, bits: u32) -> Self {
        self.of(Scalar::Int(bits))
    }

    pub fn element(self) -> Self {
        Self { elements: 1, ..self }
    }

    /// The vector that holds `count` of these.
    pub fn times(self, count: usize) -> Self {
        Self { elements: self.elements * count as u32, ..self }
    }

    pub fn is_vector(self) -> bool {
        self.elements > 1
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float(_))
    }

    /// The width of one element.
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Int(bits) => bits,
            Scalar::Float(kind) => kind.bits(),
        }
    }

    /// The nearest type that fills whole bytes. What an access does with the spare bits of other
    /// types is unspecified, so those never go to memory.
    pub fn in_memory(self) -> Self {
        if self.bits().is_multiple_of(8) {
            self
        } else {
            self.of_int(self.bits().next_power_of_two().max(8))
        }
    }

    /// The distance between neighbours in an array.
    pub fn size(self) -> u64 {
        u64::from((self.bits() * self.elements).div_ceil(8).next_power_of_two())
    }

    /// An alignment that array elements and struct fields of this type have on every machine.
    pub fn align(self) -> u64 {
        self.element().size().min(8)
    }

    /// As the name of an overloaded intrinsic spells it.
    pub fn mangled(self) -> String {
        let kind = match self.scalar {
            Scalar::Int(_) => "i",
            Scalar::Float(FloatKind::BFloat) => "bf",
            Scalar::Float(_) => "f",
        };
        match self.elements {
            1 => format!("{kind}{}", self.bits()),
            elements => format!("v{elements}{kind}{}", self.bits()),
        }
    }
}

impl Dice<'_, '_> {
    pub fn scalar(&mut self) -> Scalar {
        if self.uses(Feature::Floats, 70) { self.float() } else { Scalar::Int(self.width()) }
    }

    pub fn width(&mut self) -> u32 {
        if self.uses(Feature::OddWidths, 40) {
            return self.pick(&[128, 128, 24, 48, 1, 2, 4, 7, 12, 17, 33]);
        }
        self.weighted([(8, 32), (5, 16), (4, 8), (3, 64)])
    }

    pub fn float(&mut self) -> Scalar {
        Scalar::Float(self.gated(&[
            (3, None, FloatKind::Float),
            (2, None, FloatKind::Double),
            (4, Some(Feature::HalfFloats), FloatKind::Half),
            (2, Some(Feature::HalfFloats), FloatKind::BFloat),
        ]))
    }
}
