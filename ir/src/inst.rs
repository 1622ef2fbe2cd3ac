//! Instructions.

use bitflags::bitflags;
use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use crate::{Attachments, AttrList, BlockId, ConstId, DebugRecord, MdId, Name, TypeId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstId(u32);
entity_impl!(InstId, "inst");

/// An operand. A global is a constant. [`Module::type_of`](crate::Module::type_of) gives the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Param(u32),
    Inst(InstId),
    Const(ConstId),
    /// A `metadata !N` argument of a call.
    Metadata(MdId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    /// The type of the result, or `void`.
    pub ty: TypeId,
    pub flags: Flags,
    /// In the order that [`Op`] gives for each operation.
    pub operands: SmallVec<[Value; 3]>,
    /// Unnamed values are numbered when printed.
    pub name: Option<Name>,
    pub metadata: Attachments,
    /// The `#dbg_` records that stand before it.
    pub debug_records: Vec<DebugRecord>,
    /// The line that it was parsed from, or zero.
    pub line: u32,
}

impl Inst {
    /// Without flags, name or metadata.
    pub fn new(op: Op, ty: TypeId, operands: impl IntoIterator<Item = Value>) -> Self {
        Self {
            op,
            ty,
            flags: Flags::empty(),
            operands: operands.into_iter().collect(),
            name: None,
            metadata: Attachments::default(),
            debug_records: Vec::new(),
            line: 0,
        }
    }
}

bitflags! {
    /// The flags that make poison, and those of fast math.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// Implies `nusw`, whether or not that bit is set.
        const INBOUNDS = 1 << 6;
        const NUSW = 1 << 7;
        const NNAN = 1 << 8;
        const NINF = 1 << 9;
        const NSZ = 1 << 10;
        const ARCP = 1 << 11;
        const CONTRACT = 1 << 12;
        const AFN = 1 << 13;
        const REASSOC = 1 << 14;
        const FAST = 0x7f << 8;
    }
}

/// An operation. Each comment lists the operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Left, right.
    Binary(BinOp),
    FNeg,
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    Cast(CastOp),
    /// Condition, then, else.
    Select,
    Freeze,
    /// One value for each of these blocks.
    Phi(Vec<BlockId>),
    /// Base, then the indices.
    Gep {
        source: TypeId,
    },
    /// The element count, if one is given.
    Alloca {
        allocated: TypeId,
        align: Option<u64>,
    },
    /// Pointer.
    Load(Access),
    /// Value, pointer.
    Store(Access),
    /// Pointer, value. The name is that of the operation, such as `add` or `xchg`.
    AtomicRmw(Box<Name>, Access),
    /// Pointer, expected, new.
    CmpXchg {
        access: Access,
        weak: bool,
    },
    Fence(Box<Name>),
    /// Vector, index.
    ExtractElement,
    /// Vector, element, index.
    InsertElement,
    /// Left, right, constant mask.
    ShuffleVector,
    /// Aggregate.
    ExtractValue(Vec<u32>),
    /// Aggregate, element.
    InsertValue(Vec<u32>),
    /// Callee, its arguments, then the operands of each bundle. An `invoke` is this too.
    Call(Box<Call>),
    /// The result, unless it is `void`.
    Ret,
    Br(BlockId),
    /// Condition; the blocks for true and for false.
    CondBr([BlockId; 2]),
    /// Condition, then one constant a case. The default block comes first.
    Switch(Vec<BlockId>),
    Unreachable,
    /// An instruction that is kept but not understood, such as `landingpad` or `va_arg`.
    Opaque(Box<OpaqueInst>),
}

impl Op {
    pub fn successors(&self) -> &[BlockId] {
        match self {
            Self::Br(target) => std::slice::from_ref(target),
            Self::CondBr(targets) => targets,
            Self::Switch(targets) => targets,
            Self::Call(call) => call.invoke.as_ref().map_or(&[], |targets| targets),
            Self::Opaque(opaque) => &opaque.successors,
            _ => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [BlockId] {
        match self {
            Self::Br(target) => std::slice::from_mut(target),
            Self::CondBr(targets) => targets,
            Self::Switch(targets) => targets,
            Self::Call(call) => call.invoke.as_mut().map_or(&mut [], |targets| targets),
            Self::Opaque(opaque) => &mut opaque.successors,
            _ => &mut [],
        }
    }

    pub fn is_terminator(&self) -> bool {
        match self {
            Self::Ret | Self::Br(_) | Self::CondBr(_) | Self::Switch(_) | Self::Unreachable => true,
            Self::Call(call) => call.invoke.is_some(),
            Self::Opaque(opaque) => opaque.is_terminator(),
            _ => false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// Without one, the access claims the ABI alignment of its type.
    pub align: Option<u64>,
    pub volatile: bool,
    /// The scope and orderings of an atomic access, as they are spelled.
    pub atomic: Option<Box<Name>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TailKind {
    Tail,
    MustTail,
    NoTail,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// A [`Type::Function`](crate::Type::Function).
    pub signature: TypeId,
    pub attrs: AttrList,
    pub tail: Option<TailKind>,
    pub calling_convention: Option<Name>,
    /// The tag of each operand bundle, and how many operands it has.
    pub bundles: Vec<(Name, u32)>,
    /// The normal and unwind blocks of an `invoke`.
    pub invoke: Option<[BlockId; 2]>,
}

impl Call {
    pub fn new(signature: TypeId) -> Self {
        Self {
            signature,
            attrs: AttrList::default(),
            tail: None,
            calling_convention: None,
            bundles: Vec::new(),
            invoke: None,
        }
    }

    /// The arguments among the `operands` of this call.
    pub fn arguments<'a>(&self, operands: &'a [Value]) -> &'a [Value] {
        let bundled: u32 = self.bundles.iter().map(|(_, count)| count).sum();
        &operands[1..operands.len() - bundled as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpaqueInst {
    pub opcode: Name,
    pub successors: Vec<BlockId>,
    /// What follows the opcode.
    pub pieces: Vec<OpaquePiece>,
}

impl OpaqueInst {
    pub fn is_terminator(&self) -> bool {
        !matches!(&*self.opcode, "alloca" | "va_arg" | "landingpad" | "catchpad" | "cleanuppad")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OpaquePiece {
    Text(Name),
    Type(TypeId),
    /// The next operand, with its type.
    Operand,
    /// The next operand, a token, without its type.
    Pad,
    /// The next successor.
    Successor,
    /// All the operands, as those of a call.
    Call(Call),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastOp {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    PtrToInt,
    PtrToAddr,
    IntToPtr,
    Bitcast,
    AddrSpaceCast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

/// The discriminant is LLVM's: bit 0 accepts equal, 1 greater, 2 less and 3 unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}
