//! The few things that instructions and intrinsics come down to.

use lanehunt_ir::{Flags, Value};
use smallvec::SmallVec;

use crate::{Field, Fields, Rule, Scalar, Shape, Update, X86};

#[derive(Clone, Debug)]
pub struct Lowered {
    pub action: Action,
    /// In the order that the action gives.
    pub operands: SmallVec<[Value; 3]>,
    pub guard: Guard<Value>,
}

/// What turns lanes off: a mask, an explicit vector length, or both.
#[derive(Clone, Copy, Debug)]
pub struct Guard<T> {
    pub mask: Option<T>,
    pub length: Option<T>,
}

impl<T> Guard<T> {
    pub const NONE: Self = Self { mask: None, length: None };

    pub fn is_none(&self) -> bool {
        self.mask.is_none() && self.length.is_none()
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Guard<U> {
        Guard { mask: self.mask.map(&mut convert), length: self.length.map(convert) }
    }
}

/// Each comment lists the operands.
#[derive(Clone, Debug)]
pub enum Action {
    Pure(Pure),
    /// Base, then the indices that are not constant.
    Gep(Gep),
    /// Address, the stride if there is one, then the lanes to keep where the guard is off.
    Load(Transfer),
    /// Address, the stride if there is one, then the value.
    Store(Transfer),
    /// Address, the value that a `cmpxchg` expects, then the value.
    Update(Transfer, Update),
    /// Addresses, a scalar: updates each addressed element with the rule, in lane order.
    Histogram(Rule),
    /// The number of elements, if it is given.
    Alloca {
        element_size: u64,
        align: u64,
    },
    /// Destination, source, length.
    Copy {
        may_overlap: bool,
        aligns: [u64; 2],
        volatile: bool,
    },
    /// Destination, byte, length.
    Fill {
        align: u64,
        volatile: bool,
    },
    /// The alloca.
    Lifetime {
        starts: bool,
    },
    StackSave,
    /// What `StackSave` gave.
    StackRestore,
    /// The condition, which must hold.
    Assume,
    /// The list of scopes, as metadata.
    DeclareScope,
    /// Callee, then its arguments.
    Call,
    Nothing,
}

/// An operation on values alone.
#[derive(Clone, Debug)]
pub enum Pure {
    /// One operand for each that the rule takes. Lanes that the guard turns off are poison.
    Map(Rule),
    /// Left, right: all the results of the first rule, then all those of the second.
    Both(Rule, Rule),
    /// Condition, then, else. Past the guard's length a `merge` gives "else", and a select poison.
    Select {
        scalar: Scalar,
        flags: Flags,
        merge: bool,
    },
    Freeze(Fields),
    /// Any number of operands, from whose lanes these are picked; `None` is poison.
    Permute {
        fields: Fields,
        picks: Vec<Option<Pick>>,
    },
    /// Lanes that are known once vscale is; `None` is poison.
    Constant {
        scalar: Scalar,
        lanes: Vec<Option<u128>>,
    },
    /// A scalar, for each lane that the guard leaves on.
    Splat {
        scalar: Scalar,
        lanes: u32,
    },
    /// Vector, index.
    Extract {
        scalar: Scalar,
        index: Scalar,
    },
    /// Vector, element, index.
    Insert {
        scalar: Scalar,
        index: Scalar,
    },
    /// A `bitcast` that changes the number of lanes.
    Repack {
        from: Scalar,
        to: Shape,
        big_endian: bool,
    },
    /// The start value, if there are two operands, then the vector.
    Reduce(Rule),
    /// Accumulator, a vector with a multiple of its lanes.
    PartialReduce(Rule),
    /// Base, limit.
    ActiveLaneMask {
        counter: Scalar,
        lanes: u32,
    },
    /// The number of elements left.
    VectorLength {
        counter: Scalar,
        most: u32,
    },
    /// Vector: the index of its first lane that is not zero.
    FirstNonZero {
        element: Scalar,
        result: Scalar,
        none_is_poison: bool,
    },
    /// Vector, mask, the result if no lane is on.
    LastActive,
    /// Vector, mask, the lanes to fill up with.
    Compress(Scalar),
    /// Vector: reverses the lanes below the guard's length.
    Reverse(Scalar),
    /// Left, right, the length of the left. The guard's length is that of the right.
    Splice {
        scalar: Scalar,
        offset: i32,
    },
    /// Left, right.
    X86(X86),
    /// Two pointers: the lanes that can run together without a hazard between them.
    DependenceMask {
        pointer: Scalar,
        read_after_write: bool,
        element_size: u64,
        lanes: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    pub operand: u32,
    pub lane: u32,
}

#[derive(Clone, Debug)]
pub struct Gep {
    pub flags: Flags,
    pub width: u32,
    /// Of the result. A scalar operand serves them all.
    pub lanes: u32,
    /// The indices that are not constant zero.
    pub steps: SmallVec<[GepStep; 2]>,
}

#[derive(Clone, Copy, Debug)]
pub struct GepStep {
    /// `None` takes the next operand.
    pub constant: Option<u64>,
    pub width: u32,
    pub scale: u64,
}

/// A load or a store.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub fields: Fields,
    /// The bytes of the whole value, with any padding of an aggregate.
    pub size: u64,
    pub addressing: Addressing,
    pub align: u64,
    pub volatile: bool,
}

impl Transfer {
    /// The accesses that a histogram makes.
    pub fn of_histogram(rule: &Rule, lanes: usize) -> Self {
        let shape = Shape { scalar: rule.input, lanes: lanes as u32 };
        let fields = [Field { shape, offset: 0 }].into();
        Self {
            fields,
            size: shape.store_size(),
            addressing: Addressing::Scattered,
            align: 1,
            volatile: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Each lane has its place after one aligned address.
    Contiguous,
    /// The lanes that are on follow one aligned address with no gaps.
    Compressed,
    /// Each lane is aligned, and a stride of this type in bytes from the last.
    Strided(Scalar),
    /// Each lane has an aligned address of its own.
    Scattered,
}
