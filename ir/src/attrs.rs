//! Attributes of functions, calls, parameters and results.

use std::sync::Arc;

use bitflags::bitflags;

use crate::{Name, TypeId};

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        const READ = 1;
        const WRITE = 2;
    }

    /// The classes of `nofpclass` and `llvm.is.fpclass`, with LLVM's bit values.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct FpClass: u16 {
        const SNAN = 1;
        const QNAN = 2;
        const NEG_INF = 4;
        const NEG_NORMAL = 8;
        const NEG_SUBNORMAL = 16;
        const NEG_ZERO = 32;
        const POS_ZERO = 64;
        const POS_SUBNORMAL = 128;
        const POS_NORMAL = 256;
        const POS_INF = 512;
    }

    /// The parts of a pointer that `captures` lets out.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Captured: u8 {
        const ADDRESS_IS_NULL = 1;
        const ADDRESS = 3;
        const READ_PROVENANCE = 4;
        const PROVENANCE = 12;
    }
}

/// `memory(...)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects {
    pub default: ModRef,
    /// Locations such as `argmem` that differ from the default.
    pub locations: Vec<(Name, ModRef)>,
}

impl MemoryEffects {
    pub fn at(&self, location: &str) -> ModRef {
        self.locations
            .iter()
            .find(|(name, _)| name == location)
            .map_or(self.default, |&(_, access)| access)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    /// A bare word: `noundef`, `noalias`, and the old `nocapture` and `argmemonly`.
    Flag(Name),
    /// `align`, `dereferenceable`, `dereferenceable_or_null` or `alignstack`.
    Int(Name, u64),
    /// `byval(T)`, `sret(T)` and the like.
    Type(Name, TypeId),
    /// The half-open, wrapping range of `range(T low, high)`, zero-extended.
    Range {
        ty: TypeId,
        low: u128,
        high: u128,
    },
    Initializes(Vec<(i64, i64)>),
    Memory(MemoryEffects),
    Captures {
        other: Captured,
        ret: Captured,
    },
    NoFpClass(FpClass),
    /// A `max` of zero is unbounded.
    VScaleRange {
        min: u32,
        max: u32,
    },
    /// `"key"="value"`; a bare `"key"` has an empty value.
    String(Name, Name),
    /// Any other `name(...)`, with the text between its parentheses.
    Other(Name, Name),
}

/// A set of attributes, with `#N` groups already expanded. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(Option<Arc<[Attr]>>);

impl Attrs {
    pub fn iter(&self) -> std::slice::Iter<'_, Attr> {
        self.0.as_deref().unwrap_or_default().iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn has(&self, flag: &str) -> bool {
        self.iter().any(|attr| matches!(attr, Attr::Flag(name) if name == flag))
    }

    pub fn int(&self, key: &str) -> Option<u64> {
        self.iter().find_map(|attr| match attr {
            Attr::Int(name, value) if name == key => Some(*value),
            _ => None,
        })
    }

    pub fn ty(&self, key: &str) -> Option<TypeId> {
        self.iter().find_map(|attr| match attr {
            Attr::Type(name, ty) if name == key => Some(*ty),
            _ => None,
        })
    }

    pub fn string(&self, key: &str) -> Option<&str> {
        self.iter().find_map(|attr| match attr {
            Attr::String(name, value) if name == key => Some(value.as_str()),
            _ => None,
        })
    }
}

impl FromIterator<Attr> for Attrs {
    fn from_iter<I: IntoIterator<Item = Attr>>(attrs: I) -> Self {
        let mut attrs = attrs.into_iter().peekable();
        Self(attrs.peek().is_some().then(|| attrs.collect()))
    }
}

/// All the attributes of a function or of a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList {
    pub function: Attrs,
    pub ret: Attrs,
    /// May be shorter than the list of parameters.
    pub params: Vec<Attrs>,
}

impl AttrList {
    pub fn param(&self, index: usize) -> &Attrs {
        static NONE: Attrs = Attrs(None);
        self.params.get(index).unwrap_or(&NONE)
    }

    pub fn set_param(&mut self, index: usize, attrs: Attrs) {
        if index >= self.params.len() && !attrs.is_empty() {
            self.params.resize(index + 1, Attrs::default());
        }
        if let Some(slot) = self.params.get_mut(index) {
            *slot = attrs;
        }
    }
}
