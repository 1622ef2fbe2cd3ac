//! Values as rows of scalar lanes.

use std::fmt::{self, Display, Formatter};

use lanehunt_ir::{FloatKind, Module, Type, TypeId, print_type};

use crate::Unsupported;

/// The most lanes in one value, aggregates included.
pub const MAX_LANES: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

impl Format {
    #[inline]
    pub const fn width(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    /// The stored bits of the significand.
    #[inline]
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::BFloat => 7,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    #[inline]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    #[inline]
    pub const fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    #[inline]
    pub const fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits())
    }

    pub const fn quiet_nan(self) -> u64 {
        self.infinity() | self.quiet_bit()
    }

    #[inline]
    pub const fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign_bit() > self.infinity()
    }

    #[inline]
    pub const fn is_zero(self, bits: u64) -> bool {
        bits & !self.sign_bit() == 0
    }
}

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u8),
    Float(Format),
    Ptr(u8),
}

impl Scalar {
    pub const BOOL: Self = Self::Int(1);

    #[inline]
    pub const fn width(self) -> u32 {
        match self {
            Self::Int(width) | Self::Ptr(width) => width as u32,
            Self::Float(format) => format.width(),
        }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        self.width().div_ceil(8)
    }

    /// All of the lane's bits, set.
    #[inline]
    pub const fn ones(self) -> u128 {
        u128::MAX >> (128 - self.width())
    }

    pub const fn signed(self, bits: u128) -> i128 {
        let spare = 128 - self.width();
        ((bits << spare) as i128) >> spare
    }

    pub const fn as_int(self) -> Self {
        Self::Int(self.width() as u8)
    }

    #[inline]
    pub const fn format(self) -> Option<Format> {
        match self {
            Self::Float(format) => Some(format),
            _ => None,
        }
    }

    pub const fn is_ptr(self) -> bool {
        matches!(self, Self::Ptr(_))
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Float(Format::Half) => f.write_str("half"),
            Self::Float(Format::BFloat) => f.write_str("bfloat"),
            Self::Float(Format::Single) => f.write_str("float"),
            Self::Float(Format::Double) => f.write_str("double"),
            Self::Ptr(_) => f.write_str("ptr"),
        }
    }
}

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Shape {
    /// Whether the lanes share bytes in memory, as those of `<8 x i1>` do.
    pub fn is_packed(self) -> bool {
        self.lanes > 1 && !self.scalar.width().is_multiple_of(8)
    }

    pub fn store_size(self) -> u64 {
        (u64::from(self.lanes) * u64::from(self.scalar.width())).div_ceil(8)
    }
}

/// A scalar or vector within a value, and its offset when the value is in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub shape: Shape,
    pub offset: u64,
}

pub type Fields = smallvec::SmallVec<[Field; 1]>;

/// The type of each lane of a value, in order.
pub fn scalars(fields: &[Field]) -> impl Iterator<Item = Scalar> {
    fields
        .iter()
        .flat_map(|field| std::iter::repeat_n(field.shape.scalar, field.shape.lanes as usize))
}

/// The types of a module at one vscale.
#[derive(Clone, Copy)]
pub struct Shapes<'m> {
    pub module: &'m Module,
    pub vscale: u32,
}

impl Shapes<'_> {
    fn unsupported(self, ty: TypeId) -> Unsupported {
        Unsupported(format!("the type `{}`", print_type(&self.module.types, ty)))
    }

    pub fn pointer(self) -> Scalar {
        Scalar::Ptr(self.module.layout.pointer_bits(0) as u8)
    }

    pub fn shape(self, ty: TypeId) -> Result<Shape, Unsupported> {
        let (types, layout) = (&self.module.types, &self.module.layout);
        let lanes = match types[ty] {
            Type::Vector { lanes, scalable: true, .. } => lanes.saturating_mul(self.vscale),
            Type::Vector { lanes, .. } => lanes,
            _ => 1,
        };
        let scalar = match types[types.scalar(ty)] {
            Type::Int(width @ 1..=128) => Scalar::Int(width as u8),
            Type::Float(FloatKind::Half) => Scalar::Float(Format::Half),
            Type::Float(FloatKind::BFloat) => Scalar::Float(Format::BFloat),
            Type::Float(FloatKind::Float) => Scalar::Float(Format::Single),
            Type::Float(FloatKind::Double) => Scalar::Float(Format::Double),
            Type::Ptr { address_space }
                if matches!(layout.pointer_bits(0), 32 | 64)
                    && layout.pointer_bits(address_space) == layout.pointer_bits(0)
                    && layout.index_bits(address_space) == layout.pointer_bits(0) =>
            {
                self.pointer()
            }
            _ => return Err(self.unsupported(ty)),
        };
        if !(1..=MAX_LANES).contains(&lanes) {
            return Err(self.unsupported(ty));
        }
        Ok(Shape { scalar, lanes })
    }

    /// The parts of any value; `void` has none.
    pub fn fields(self, ty: TypeId) -> Result<Fields, Unsupported> {
        let mut fields = Fields::new();
        let mut budget = MAX_LANES;
        self.flatten(ty, 0, &mut fields, &mut budget)?;
        Ok(fields)
    }

    fn flatten(
        self,
        ty: TypeId,
        offset: u64,
        fields: &mut Fields,
        budget: &mut u32,
    ) -> Result<(), Unsupported> {
        let types = &self.module.types;
        let mut cost = 1;
        if let Some(body) = types.struct_body(ty) {
            for (index, &field) in body.fields.iter().enumerate() {
                self.flatten(field, offset + self.field_offset(ty, index)?, fields, budget)?;
            }
        } else if let Type::Array { element, len } = types[ty] {
            let stride = self.alloc_size(element)?;
            for index in 0..len {
                self.flatten(element, offset + index * stride, fields, budget)?;
            }
        } else if types[ty] != Type::Void {
            let shape = self.shape(ty)?;
            fields.push(Field { shape, offset });
            cost = shape.lanes;
        }
        *budget = budget
            .checked_sub(cost)
            .ok_or_else(|| Unsupported(format!("a value of over {MAX_LANES} lanes")))?;
        Ok(())
    }

    pub fn lanes(self, ty: TypeId) -> Result<u32, Unsupported> {
        match self.module.types[ty] {
            Type::Void => Ok(0),
            Type::Array { .. } | Type::Struct(_) | Type::Named(_) => {
                Ok(self.fields(ty)?.iter().map(|field| field.shape.lanes).sum())
            }
            _ => Ok(self.shape(ty)?.lanes),
        }
    }

    pub fn alloc_size(self, ty: TypeId) -> Result<u64, Unsupported> {
        let size = self
            .module
            .layout
            .alloc_size(&self.module.types, ty)
            .ok_or_else(|| self.unsupported(ty))?;
        Ok(size.at(self.vscale.into()))
    }

    pub fn abi_align(self, ty: TypeId) -> u64 {
        self.module.layout.abi_align(&self.module.types, ty)
    }

    pub fn field_offset(self, ty: TypeId, field: usize) -> Result<u64, Unsupported> {
        let (types, layout) = (&self.module.types, &self.module.layout);
        let offset = layout.field_offset(types, ty, field).ok_or_else(|| self.unsupported(ty))?;
        let scalable = layout.alloc_size(types, ty).is_some_and(|size| size.scalable);
        Ok(if scalable { offset * u64::from(self.vscale) } else { offset })
    }
}
