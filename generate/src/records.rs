//! Struct types: complex numbers, and nested, padded and packed records.

use lanehunt_ir::{StructBody, Type, TypeId};

use crate::builder::Builder;
use crate::dice::Dice;
use crate::ty::Ty;

pub struct Record {
    pub ty: TypeId,
    pub packed: bool,
    /// The scalars of the type that was asked for, in order of address.
    pub fields: Vec<Field>,
}

pub struct Field {
    /// The indices that lead to it from the record.
    pub path: Vec<u32>,
    pub offset: u64,
}

impl Builder {
    pub fn structure(&mut self, fields: &[TypeId], packed: bool) -> TypeId {
        self.module.types.intern(Type::Struct(StructBody { fields: fields.to_vec(), packed }))
    }

    pub fn array(&mut self, element: TypeId, len: u64) -> TypeId {
        self.module.types.intern(Type::Array { element, len })
    }
}

impl Record {
    /// A record with at least one field of type `ty`.
    pub fn draw(dice: &mut Dice, b: &mut Builder, ty: Ty) -> Self {
        let own = b.ty(ty);
        let other = b.ty(Ty::int(dice.pick(&[8, 8, 16, 32, 64])));
        let (pair, row) =
            (b.structure(&[own, own], false), b.array(own, dice.between(2, 3) as u64));
        let packed = dice.chance(20);
        let shapes: [(usize, &[TypeId]); 9] = [
            (4, &[own, own]),
            (3, &[pair]),
            (2, &[own, own, own]),
            (2, &[own, other]),
            (2, &[other, own, own]),
            (1, &[own, other, own]),
            (1, &[pair, pair]),
            (1, &[other, pair]),
            (1, &[own, row]),
        ];
        let mut record =
            Self { ty: b.structure(dice.weighted(shapes), packed), packed, fields: Vec::new() };
        record.collect(b, own, record.ty, Field { path: Vec::new(), offset: 0 });
        record
    }

    fn collect(&mut self, b: &Builder, wanted: TypeId, ty: TypeId, at: Field) {
        if ty == wanted {
            return self.fields.push(at);
        }
        let (types, layout) = (&b.module.types, &b.module.layout);
        for (index, member) in (0..).map_while(|index| Some((index, types.member(ty, index)?))) {
            let size = layout.alloc_size(types, member).expect("members have a size").at(1);
            let offset = layout.field_offset(types, ty, index as usize).unwrap_or(index * size);
            let path = [&at.path[..], &[index as u32]].concat();
            self.collect(b, wanted, member, Field { path, offset: at.offset + offset });
        }
    }
}
