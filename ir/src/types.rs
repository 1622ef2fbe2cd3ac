//! Types, interned so that equal types have equal handles.

use std::ops::Index;

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::Name;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

impl TypeId {
    /// The same in every module.
    pub const VOID: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
}

impl FloatKind {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    pub fields: Vec<TypeId>,
    pub packed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub ret: TypeId,
    pub params: Vec<TypeId>,
    pub variadic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(u32),
    Float(FloatKind),
    /// Typed pointers such as `i32*` are read as this too.
    Ptr {
        address_space: u32,
    },
    Vector {
        element: TypeId,
        lanes: u32,
        scalable: bool,
    },
    Array {
        element: TypeId,
        len: u64,
    },
    Struct(StructBody),
    /// An identified struct; [`Types::struct_body`] has its fields.
    Named(Name),
    Function(FunctionType),
    Label,
    Metadata,
    Token,
    /// A type that only a target understands, such as `x86_amx`, as it is spelled.
    Target(Name),
}

#[derive(Clone, Debug)]
pub struct Types {
    interned: IndexSet<Type, FxBuildHasher>,
    /// Identified structs in order of definition; `None` is `opaque`.
    named: IndexMap<TypeId, Option<StructBody>, FxBuildHasher>,
}

impl Default for Types {
    fn default() -> Self {
        let mut interned = IndexSet::with_capacity_and_hasher(28, FxBuildHasher);
        interned.insert(Type::Void);
        Self { interned, named: IndexMap::default() }
    }
}

impl Types {
    /// Equal types have one handle, so types are compared by their handles.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        TypeId::new(self.interned.insert_full(ty).0)
    }

    /// The handle of a type that has been interned.
    pub fn find(&self, ty: &Type) -> Option<TypeId> {
        self.interned.get_index_of(ty).map(TypeId::new)
    }

    pub fn void(&mut self) -> TypeId {
        TypeId::VOID
    }

    pub fn int(&mut self, bits: u32) -> TypeId {
        self.intern(Type::Int(bits))
    }

    pub fn float(&mut self, kind: FloatKind) -> TypeId {
        self.intern(Type::Float(kind))
    }

    pub fn ptr(&mut self) -> TypeId {
        self.intern(Type::Ptr { address_space: 0 })
    }

    pub fn vector(&mut self, element: TypeId, lanes: u32) -> TypeId {
        self.intern(Type::Vector { element, lanes, scalable: false })
    }

    pub fn define_struct(&mut self, name: Name, body: Option<StructBody>) -> TypeId {
        let id = self.intern(Type::Named(name));
        self.named.insert(id, body);
        id
    }

    /// The fields of a literal or identified struct.
    pub fn struct_body(&self, ty: TypeId) -> Option<&StructBody> {
        match &self[ty] {
            Type::Struct(body) => Some(body),
            Type::Named(_) => self.named.get(&ty)?.as_ref(),
            _ => None,
        }
    }

    /// The element of a vector, or else the type itself.
    pub fn scalar(&self, ty: TypeId) -> TypeId {
        match self[ty] {
            Type::Vector { element, .. } => element,
            _ => ty,
        }
    }

    /// The identified structs in order of definition; `None` is `opaque`.
    pub fn named_structs(&self) -> impl Iterator<Item = (TypeId, Option<&StructBody>)> {
        self.named.iter().map(|(&ty, body)| (ty, body.as_ref()))
    }

    /// The type of a field of a struct, or of an element of an array.
    pub fn member(&self, aggregate: TypeId, index: u64) -> Option<TypeId> {
        match self[aggregate] {
            Type::Array { element, len } => (index < len).then_some(element),
            _ => self.struct_body(aggregate)?.fields.get(usize::try_from(index).ok()?).copied(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (TypeId, &Type)> {
        self.interned.iter().enumerate().map(|(index, ty)| (TypeId::new(index), ty))
    }
}

impl PartialEq for Types {
    fn eq(&self, other: &Self) -> bool {
        self.interned.as_slice() == other.interned.as_slice() && self.named == other.named
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.interned[id.index()]
    }
}
