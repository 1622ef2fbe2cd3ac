//! The operations whose operands and result have one type, and the flags that they take.

use lanehunt_ir::BinOp::{self, *};
use lanehunt_ir::{Flags, FloatPredicate, IntPredicate, LlvmVersion, Op, Value, allowed_flags};

use crate::builder::Builder;
use crate::dice::Dice;
use crate::features::Feature::{self, Divisions, Intrinsics, MinMax};
use crate::ty::Ty;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Binary(BinOp),
    FNeg,
    Freeze,
    /// An intrinsic, and how many operands it has.
    Call(&'static str, usize),
    /// A unary intrinsic with a constant that says whether one input gives poison.
    PartialCall(&'static str),
    /// `llvm.scmp` or `llvm.ucmp`.
    ThreeWay(&'static str),
    /// A minimum or maximum, written as a compare and a select.
    Choose(Predicate),
    /// `select a, b, false`.
    LogicalAnd,
    /// `select a, true, b`.
    LogicalOr,
}

use Operation::*;

/// A weight, the feature that it needs, and the operation.
type Row = (usize, Option<Feature>, Operation);

const INTEGER: &[Row] = &[
    (18, None, Binary(Add)),
    (11, None, Binary(Sub)),
    (10, None, Binary(Mul)),
    (7, None, Binary(And)),
    (6, None, Binary(Or)),
    (6, None, Binary(Xor)),
    (7, None, Binary(Shl)),
    (5, None, Binary(LShr)),
    (5, None, Binary(AShr)),
    (8, Some(Divisions), Binary(UDiv)),
    (8, Some(Divisions), Binary(SDiv)),
    (5, Some(Divisions), Binary(URem)),
    (5, Some(Divisions), Binary(SRem)),
    (12, Some(Feature::Freeze), Freeze),
    (6, Some(MinMax), Call("smin", 2)),
    (6, Some(MinMax), Call("smax", 2)),
    (6, Some(MinMax), Call("umin", 2)),
    (6, Some(MinMax), Call("umax", 2)),
    (10, Some(MinMax), PartialCall("abs")),
    (2, Some(MinMax), Choose(Predicate::Int(IntPredicate::Slt))),
    (2, Some(MinMax), Choose(Predicate::Int(IntPredicate::Sge))),
    (2, Some(MinMax), Choose(Predicate::Int(IntPredicate::Ule))),
    (2, Some(MinMax), Choose(Predicate::Int(IntPredicate::Ugt))),
    (3, Some(Intrinsics), Call("sadd.sat", 2)),
    (3, Some(Intrinsics), Call("uadd.sat", 2)),
    (3, Some(Intrinsics), Call("ssub.sat", 2)),
    (3, Some(Intrinsics), Call("usub.sat", 2)),
    (4, Some(Intrinsics), Call("fshl", 3)),
    (4, Some(Intrinsics), Call("fshr", 3)),
    (3, Some(Intrinsics), Call("ctpop", 1)),
    (3, Some(Intrinsics), PartialCall("ctlz")),
    (3, Some(Intrinsics), PartialCall("cttz")),
    (3, Some(Intrinsics), Call("bswap", 1)),
    (2, Some(Intrinsics), Call("bitreverse", 1)),
    (2, Some(Intrinsics), ThreeWay("scmp")),
    (2, Some(Intrinsics), ThreeWay("ucmp")),
];

const BOOLEAN: &[Row] = &[
    (4, None, Binary(And)),
    (4, None, Binary(Or)),
    (3, None, Binary(Xor)),
    (1, None, Binary(Add)),
    (2, None, LogicalAnd),
    (2, None, LogicalOr),
    (3, Some(Feature::Freeze), Freeze),
];

const FLOAT: &[Row] = &[
    (14, None, Binary(FAdd)),
    (10, None, Binary(FSub)),
    (12, None, Binary(FMul)),
    (3, None, Binary(FDiv)),
    (3, None, FNeg),
    (8, Some(Divisions), Binary(FDiv)),
    (2, Some(Divisions), Binary(FRem)),
    (6, Some(Feature::Freeze), Freeze),
    (3, Some(MinMax), Call("minnum", 2)),
    (3, Some(MinMax), Call("maxnum", 2)),
    (2, Some(MinMax), Call("minimum", 2)),
    (2, Some(MinMax), Call("maximum", 2)),
    (1, Some(MinMax), Call("minimumnum", 2)),
    (1, Some(MinMax), Call("maximumnum", 2)),
    (4, Some(MinMax), Call("fabs", 1)),
    (2, Some(MinMax), Choose(Predicate::Float(FloatPredicate::Olt))),
    (2, Some(MinMax), Choose(Predicate::Float(FloatPredicate::Ugt))),
    (10, Some(Intrinsics), Call("fmuladd", 3)),
    (3, Some(Intrinsics), Call("fma", 3)),
    (3, Some(Intrinsics), Call("copysign", 2)),
    (2, Some(Intrinsics), Call("sqrt", 1)),
    (1, Some(Intrinsics), Call("floor", 1)),
    (1, Some(Intrinsics), Call("ceil", 1)),
    (1, Some(Intrinsics), Call("trunc", 1)),
    (1, Some(Intrinsics), Call("round", 1)),
];

impl Operation {
    /// The operation that calls the intrinsic `name`, as in `llvm.smax.i32`.
    pub fn calling(name: &str) -> Option<Self> {
        let name = name.strip_prefix("llvm.")?;
        let is_called = |operation: &Self| {
            matches!(operation, Call(stem, _) | PartialCall(stem)
                if name.strip_prefix(stem).is_some_and(|rest| rest.starts_with('.')))
        };
        INTEGER.iter().chain(FLOAT).map(|row| row.2).find(is_called)
    }

    pub fn draw(dice: &mut Dice, ty: Ty, llvm: LlvmVersion) -> Self {
        let table = match ty.bits() {
            1 => BOOLEAN,
            _ if ty.is_float() => FLOAT,
            _ => INTEGER,
        };
        let operation = dice.gated(table);
        if operation.exists(ty, llvm) { operation } else { table[0].2 }
    }

    fn exists(self, ty: Ty, llvm: LlvmVersion) -> bool {
        match self {
            Call("bswap", _) => ty.bits().is_multiple_of(16),
            Call("minimumnum" | "maximumnum", _) => llvm.0 >= 20,
            ThreeWay(_) => llvm.0 >= 19,
            // Too many of a tiny type's values are zero or overflow.
            Binary(UDiv | SDiv | URem | SRem) => ty.bits() >= 7,
            _ => true,
        }
    }

    pub fn arity(self) -> usize {
        match self {
            FNeg | Freeze | PartialCall(_) => 1,
            Call(_, arity) => arity,
            Binary(_) | ThreeWay(_) | Choose(_) | LogicalAnd | LogicalOr => 2,
        }
    }

    /// Emits the operation with those of `flags` that it takes. `nsw` makes a partial call partial.
    pub fn emit(self, b: &mut Builder, ty: Ty, flags: Flags, operands: &[Value]) -> Value {
        let fast = if ty.is_float() { flags & Flags::FAST } else { Flags::empty() };
        match self {
            Binary(op) => {
                b.emit(Op::Binary(op), ty, flags & allowed_flags(&Op::Binary(op)), operands)
            }
            FNeg => b.emit(Op::FNeg, ty, fast, operands),
            Freeze => b.emit(Op::Freeze, ty, Flags::empty(), operands),
            Call(name, _) => b.intrinsic(name, &[ty], fast, operands),
            PartialCall(name) => {
                let partial = b.number(Ty::BOOL, flags.contains(Flags::NSW).into());
                b.intrinsic(name, &[ty], fast, &[operands[0], partial])
            }
            ThreeWay(name) => b.intrinsic(name, &[ty, ty], fast, operands),
            Choose(predicate) => {
                let condition = predicate.emit(b, ty, flags, operands[0], operands[1]);
                b.emit(Op::Select, ty, fast, &[condition, operands[0], operands[1]])
            }
            LogicalAnd => {
                let no = b.number(ty, 0);
                b.select(operands[0], operands[1], no)
            }
            LogicalOr => {
                let yes = b.number(ty, 1);
                b.select(operands[0], yes, operands[1])
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

/// Each predicate, beside the one that means the same of swapped operands.
const INT_PREDICATES: [[IntPredicate; 2]; 6] = {
    use IntPredicate::*;
    [[Slt, Sgt], [Ult, Ugt], [Sle, Sge], [Ule, Uge], [Eq, Eq], [Ne, Ne]]
};
const FLOAT_PREDICATES: [[FloatPredicate; 2]; 10] = {
    use FloatPredicate::*;
    [
        [Olt, Ogt],
        [Ole, Oge],
        [Ult, Ugt],
        [Ule, Uge],
        [Oeq, Oeq],
        [One, One],
        [Ueq, Ueq],
        [Une, Une],
        [Ord, Ord],
        [Uno, Uno],
    ]
};

impl Predicate {
    /// A predicate on `ty`, and its swapped form.
    pub fn draw(dice: &mut Dice, ty: Ty) -> [Self; 2] {
        let mut pair = if ty.is_float() {
            dice.pick(&FLOAT_PREDICATES).map(Self::Float)
        } else {
            dice.pick(&INT_PREDICATES).map(Self::Int)
        };
        dice.shuffle(&mut pair);
        pair
    }

    pub fn emit(self, b: &mut Builder, ty: Ty, flags: Flags, left: Value, right: Value) -> Value {
        let (op, allowed) = match self {
            Self::Int(predicate) => (Op::ICmp(predicate), Flags::SAMESIGN),
            Self::Float(predicate) => (Op::FCmp(predicate), Flags::FAST),
        };
        b.emit(op, ty.of_int(1), flags & allowed, &[left, right])
    }
}

impl Dice<'_, '_> {
    /// Flags for any operation on `ty`; each takes those that it can.
    pub fn flags(&mut self, ty: Ty) -> Flags {
        if ty.is_float() && self.uses(Feature::FastMath, 60) {
            let finite = Flags::NNAN | Flags::NINF;
            self.weighted([
                (3, Flags::NNAN),
                (2, Flags::NINF),
                (3, finite),
                (2, Flags::NSZ),
                (2, finite | Flags::NSZ),
                (1, Flags::CONTRACT),
                (1, Flags::FAST),
            ])
        } else if !ty.is_float() && self.uses(Feature::PoisonFlags, 55) {
            let wraps = self.pick(&[Flags::NSW, Flags::NSW, Flags::NUW, Flags::NUW | Flags::NSW]);
            // These make poison of most inputs, which would hide wrong values.
            let strict = Flags::EXACT | Flags::DISJOINT | Flags::NNEG | Flags::SAMESIGN;
            if self.chance(40) { wraps | strict } else { wraps }
        } else {
            Flags::empty()
        }
    }

    /// Flags for a `getelementptr`. `nuw` makes poison of an offset that is not `forward`.
    pub fn gep_flags(&mut self, forward: bool) -> Flags {
        let nuw = if forward { Flags::NUW } else { Flags::empty() };
        self.weighted([
            (8, Flags::INBOUNDS),
            (4, Flags::INBOUNDS | nuw),
            (5, Flags::empty()),
            (1, Flags::NUSW),
            (1, Flags::NUSW | nuw),
            (1, nuw),
        ])
    }

    /// Flags for a cast, which gets them less often: most truncations do lose bits.
    pub fn cast_flags(&mut self, ty: Ty) -> Flags {
        if self.chance(30) { self.flags(ty) } else { Flags::empty() }
    }
}
