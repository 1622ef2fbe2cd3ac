//! The primitives that lane rules are written in.

use lanehunt_ir::{FloatPredicate, IntPredicate};

use crate::Format;

/// Total operations on bit vectors, as SMT-LIB defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IntOp {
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BitOp {
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    ReverseBits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
    NearestEven,
    NearestAway,
}

/// IEEE 754 operations. The bits of a NaN result are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Fma,
    Sqrt,
    Round(Rounding),
    /// A function such as `sin`, whose exact result LLVM leaves to a library.
    Library(LibraryFunction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LibraryFunction {
    Sin,
    Cos,
    Tan,
    Exp,
    Exp2,
    Log,
    Log2,
    Log10,
    Pow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    Float {
        from: Format,
        to: Format,
    },
    FromInt {
        width: u32,
        signed: bool,
        to: Format,
    },
    /// Rounds toward zero and saturates; NaN gives zero.
    ToInt {
        from: Format,
        width: u32,
        signed: bool,
    },
}

/// A way to compute with bits: machine words for an interpreter, terms for a prover.
/// Floats are carried as their bits.
pub trait Domain {
    type Bits: Copy;
    type Bool: Copy;

    /// The low `width` bits of `value`.
    fn constant(&mut self, width: u32, value: u128) -> Self::Bits;
    fn truth(&mut self, value: bool) -> Self::Bool;
    fn not(&mut self, a: Self::Bool) -> Self::Bool;
    fn and(&mut self, a: Self::Bool, b: Self::Bool) -> Self::Bool;
    fn or(&mut self, a: Self::Bool, b: Self::Bool) -> Self::Bool;
    fn choose(
        &mut self,
        condition: Self::Bool,
        then: Self::Bits,
        otherwise: Self::Bits,
    ) -> Self::Bits;

    fn int(&mut self, op: IntOp, width: u32, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    /// Whether an `Add`, `Sub` or `Mul` wraps.
    fn overflows(
        &mut self,
        op: IntOp,
        signed: bool,
        width: u32,
        a: Self::Bits,
        b: Self::Bits,
    ) -> Self::Bool;
    fn compare(
        &mut self,
        predicate: IntPredicate,
        width: u32,
        a: Self::Bits,
        b: Self::Bits,
    ) -> Self::Bool;
    /// Truncates or extends.
    fn resize(&mut self, from: u32, to: u32, signed: bool, a: Self::Bits) -> Self::Bits;
    fn bits(&mut self, op: BitOp, width: u32, a: Self::Bits) -> Self::Bits;

    /// Operands past those that `op` takes are ignored.
    fn float(&mut self, op: FloatOp, format: Format, operands: [Self::Bits; 3]) -> Self::Bits;
    fn float_compare(
        &mut self,
        predicate: FloatPredicate,
        format: Format,
        a: Self::Bits,
        b: Self::Bits,
    ) -> Self::Bool;
    fn convert(&mut self, conversion: Conversion, a: Self::Bits) -> Self::Bits;

    /// Whether a `fmuladd` rounds once. LLVM leaves that open.
    fn fuses(&mut self) -> Self::Bool;

    #[inline(always)]
    fn bit(&mut self, condition: Self::Bool) -> Self::Bits {
        let (one, zero) = (self.constant(1, 1), self.constant(1, 0));
        self.choose(condition, one, zero)
    }

    #[inline(always)]
    fn compare_with(
        &mut self,
        predicate: IntPredicate,
        width: u32,
        a: Self::Bits,
        constant: u128,
    ) -> Self::Bool {
        let constant = self.constant(width, constant);
        self.compare(predicate, width, a, constant)
    }

    #[inline(always)]
    fn int_with(&mut self, op: IntOp, width: u32, a: Self::Bits, constant: u128) -> Self::Bits {
        let constant = self.constant(width, constant);
        self.int(op, width, a, constant)
    }

    #[inline(always)]
    fn is_negative(&mut self, width: u32, a: Self::Bits) -> Self::Bool {
        self.compare_with(IntPredicate::Slt, width, a, 0)
    }
}

/// One lane: its bits, which mean nothing where it is poison.
pub struct Computed<D: Domain> {
    pub bits: D::Bits,
    pub poison: D::Bool,
}

impl<D: Domain> Clone for Computed<D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Domain> Copy for Computed<D> {}

impl<D: Domain> Computed<D> {
    #[inline(always)]
    pub fn defined(d: &mut D, bits: D::Bits) -> Self {
        Self { bits, poison: d.truth(false) }
    }

    /// Adds a cause of poison, which is only worked out where it `applies`.
    #[inline(always)]
    pub fn poison_if(&mut self, d: &mut D, applies: bool, cause: impl FnOnce(&mut D) -> D::Bool) {
        if applies {
            let cause = cause(d);
            self.poison = d.or(self.poison, cause);
        }
    }
}
