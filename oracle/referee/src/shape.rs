//! A value as a row of scalars.

use lanehunt_ir::{FloatKind, Module, Type, TypeId, print_type};

use crate::{Failure, uncovered};

const MOST_LANES: usize = 1 << 12;

/// An integer, a pointer or a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub bits: u32,
    pub float: Option<FloatKind>,
}

#[derive(Clone, Copy)]
pub struct Shapes<'m> {
    pub module: &'m Module,
    pub vscale: u32,
}

impl Shapes<'_> {
    pub fn refuse<T>(self, ty: TypeId) -> Result<T, Failure> {
        uncovered(format!("the type {}", print_type(&self.module.types, ty)))
    }

    /// The type itself, or the element of a vector.
    pub fn scalar(self, ty: TypeId) -> Result<Scalar, Failure> {
        let Module { types, layout, .. } = self.module;
        let (bits, float) = match types[types.scalar(ty)] {
            Type::Int(bits @ 1..=128) => (bits, None),
            Type::Float(kind) if kind.bits() <= 64 => (kind.bits(), Some(kind)),
            Type::Ptr { address_space: 0 } if layout.pointer_bits(0) == layout.index_bits(0) => {
                (layout.pointer_bits(0), None)
            }
            _ => return self.refuse(ty),
        };
        Ok(Scalar { bits, float })
    }

    /// The elements of a vector or array, or the fields of a struct. A scalar has `None`.
    pub fn members(self, ty: TypeId) -> Result<Option<Vec<TypeId>>, Failure> {
        let (element, count) = match self.module.types[ty] {
            Type::Vector { element, lanes, scalable } => {
                (element, u64::from(lanes) * u64::from(if scalable { self.vscale } else { 1 }))
            }
            Type::Array { element, len } => (element, len),
            _ => return Ok(self.module.types.struct_body(ty).map(|body| body.fields.clone())),
        };
        if count > MOST_LANES as u64 {
            return too_wide();
        }
        Ok(Some(vec![element; count as usize]))
    }

    pub fn lanes(self, ty: TypeId) -> Result<Vec<Scalar>, Failure> {
        let (mut lanes, mut pending) = (Vec::new(), vec![ty]);
        // Empty members count too, or nested arrays of them would take for ever.
        for _ in 0..2 * MOST_LANES {
            let Some(ty) = pending.pop() else { return Ok(lanes) };
            match self.members(ty)? {
                Some(members) => pending.extend(members.iter().rev()),
                None if ty == TypeId::VOID => {}
                None => lanes.push(self.scalar(ty)?),
            }
        }
        too_wide()
    }

    /// The bytes from one element of an array of this type to the next.
    pub fn stride(self, ty: TypeId) -> Result<u64, Failure> {
        let size = self.module.layout.alloc_size(&self.module.types, ty);
        size.map_or_else(|| self.refuse(ty), |size| Ok(size.at(self.vscale.into())))
    }

    /// Of an element of an array, or a field of a struct.
    pub fn offset(self, ty: TypeId, member: usize) -> Result<u64, Failure> {
        let Module { types, layout, .. } = self.module;
        if let Type::Array { element, .. } = types[ty] {
            return Ok(self.stride(element)?.wrapping_mul(member as u64));
        }
        match layout.alloc_size(types, ty).zip(layout.field_offset(types, ty, member)) {
            Some((size, offset)) if size.scalable => Ok(offset * u64::from(self.vscale)),
            Some((_, offset)) => Ok(offset),
            None => self.refuse(ty),
        }
    }
}

fn too_wide<T>() -> Result<T, Failure> {
    uncovered(format!("a value of more than {MOST_LANES} lanes"))
}

/// `llvm.experimental.vp.reverse.nxv4i32` is `vp.reverse`.
pub fn intrinsic_name(name: &str) -> Option<&str> {
    let name = name.strip_prefix("llvm.")?;
    let name = name.strip_prefix("experimental.").unwrap_or(name);
    let is_type = |rest: &str| {
        let numbered =
            ["i", "f", "bf", "p", "v", "nxv"].iter().filter_map(|it| rest.strip_prefix(it));
        numbered.into_iter().any(|it| it.starts_with(|c: char| c.is_ascii_digit()))
    };
    let end = name.match_indices('.').find(|(at, _)| is_type(&name[at + 1..]));
    Some(end.map_or(name, |(at, _)| &name[..at]))
}
