//! Constants, interned so that equal constants have equal handles.

use std::ops::Index;

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{Flags, GlobalId, Name, Op, TypeId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConstId(u32);
entity_impl!(ConstId, "const");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: TypeId,
    pub kind: ConstKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    /// A scalar integer of at most 128 bits, zero-extended.
    Int(u128),
    /// The bits of a scalar float in its own format: 32 of them for a `float`.
    Float(u128),
    /// `null`, or `zeroinitializer` of a vector or aggregate.
    Zero,
    Undef,
    Poison,
    /// The elements of a vector, array or struct.
    Aggregate(Vec<ConstId>),
    Splat(ConstId),
    /// `c"..."`.
    Bytes(Box<[u8]>),
    Global(GlobalId),
    Expr(Box<ConstExpr>),
    /// A constant that is kept but not understood, as it is spelled: inline assembly,
    /// `blockaddress`, an integer of more than 128 bits.
    Opaque(Name),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstExpr {
    pub op: Op,
    pub flags: Flags,
    pub operands: Vec<ConstId>,
}

/// A module's constants, indexed by [`ConstId`].
#[derive(Clone, Debug, Default)]
pub struct Constants(IndexSet<Constant, FxBuildHasher>);

impl Constants {
    /// The same type and kind always give the same handle. Nothing checks that they fit.
    pub fn intern(&mut self, ty: TypeId, kind: ConstKind) -> ConstId {
        ConstId::new(self.0.insert_full(Constant { ty, kind }).0)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Constant> {
        self.0.iter()
    }

    /// Replaces each global by the one at its index in `permutation`. Handles stay as they are.
    pub(crate) fn permute_globals(&mut self, permutation: &[GlobalId]) {
        let replace = |mut constant: Constant| {
            if let ConstKind::Global(global) = &mut constant.kind {
                *global = permutation[global.index()];
            }
            constant
        };
        self.0 = std::mem::take(&mut self.0).into_iter().map(replace).collect();
    }
}

impl PartialEq for Constants {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_slice() == other.0.as_slice()
    }
}

impl Index<ConstId> for Constants {
    type Output = Constant;

    fn index(&self, id: ConstId) -> &Constant {
        &self.0[id.index()]
    }
}
