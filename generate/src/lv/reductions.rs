//! Values that are carried from one iteration to the next, and used only after the last.

use lanehunt_ir::BinOp::*;
use lanehunt_ir::{Flags, FloatPredicate, IntPredicate, Op, Value};

use super::Generator;
use super::addresses::Use;
use crate::constants::whole;
use crate::features::Feature::*;
use crate::operations::Operation::{self, Binary, Call, Choose};
use crate::operations::Predicate;
use crate::ty::Ty;

const INTEGER: [(usize, Operation); 14] = [
    (10, Binary(Add)),
    (5, Binary(Sub)),
    (2, Binary(Mul)),
    (2, Binary(And)),
    (2, Binary(Or)),
    (2, Binary(Xor)),
    (1, Call("smin", 2)),
    (1, Call("smax", 2)),
    (1, Call("umin", 2)),
    (1, Call("umax", 2)),
    (1, Choose(Predicate::Int(IntPredicate::Slt))),
    (1, Choose(Predicate::Int(IntPredicate::Sgt))),
    (1, Choose(Predicate::Int(IntPredicate::Ult))),
    (1, Choose(Predicate::Int(IntPredicate::Uge))),
];

/// A weight, the first release that vectorizes it, the operation, and the flags that it needs.
const FLOAT: [(usize, u32, Operation, Flags); 15] = {
    let (none, ordinary) = (Flags::empty(), Flags::NNAN.union(Flags::NSZ));
    [
        (6, 0, Binary(FAdd), Flags::REASSOC),
        (10, 0, Binary(FAdd), none),
        (2, 0, Binary(FSub), Flags::REASSOC),
        (2, 0, Binary(FMul), Flags::REASSOC),
        (2, 0, Call("fmuladd", 3), Flags::REASSOC),
        (2, 0, Call("fmuladd", 3), none),
        (1, 0, Choose(Predicate::Float(FloatPredicate::Olt)), ordinary),
        (1, 0, Choose(Predicate::Float(FloatPredicate::Ugt)), ordinary),
        (1, 0, Call("minnum", 2), ordinary),
        (1, 21, Call("minnum", 2), none),
        (1, 21, Call("maxnum", 2), none),
        (1, 17, Call("minimum", 2), none),
        (1, 17, Call("maximum", 2), none),
        (1, 21, Call("minimumnum", 2), none),
        (1, 21, Call("maximumnum", 2), none),
    ]
};

impl Generator<'_, '_> {
    pub(super) fn reduction(&mut self) {
        let ty = self.some_type();
        if ty.is_float() {
            return self.float_reduction(ty);
        }
        let operation = self.dice.weighted(INTEGER);
        if matches!(operation, Binary(_)) && ty.bits() >= 32 && self.dice.uses(Narrowing, 40) {
            return self.narrow_reduction(ty, operation);
        }
        self.accumulate(ty, Self::invariant, |g, sum| {
            let operation = match operation {
                Binary(Add | Sub) if g.dice.chance(15) => Binary(g.dice.pick(&[Add, Sub])),
                _ => operation,
            };
            let depth = g.dice.below(3);
            let (mut operands, flags) = ([sum, g.expression(ty, depth)], g.flags(ty));
            if operation != Binary(Sub) {
                g.dice.shuffle(&mut operands);
            }
            operation.emit(&mut g.b, ty, flags, &operands)
        });
    }

    /// A phi that `link` updates once or more, in every iteration or in some.
    fn accumulate(
        &mut self,
        ty: Ty,
        start: fn(&mut Self, Ty) -> Value,
        mut link: impl FnMut(&mut Self, Value) -> Value,
    ) {
        let start = start(self, ty);
        let phi = self.header_phi(start);
        let mut sum = phi;
        for _ in 0..self.dice.weighted([(8, 1), (2, 2), (1, 3)]) {
            let before = sum;
            sum = if self.dice.uses(Conditionals, 35) {
                let arm = |g: &mut Self, first| Some(if first { link(g, before) } else { before });
                self.merge(arm, true).expect("every arm has a value")
            } else if self.dice.uses(Compares, 15) {
                let (condition, updated) = (self.comparison(), link(self, before));
                self.b.select(condition, updated, before)
            } else {
                link(self, before)
            };
        }
        self.finish_reduction(ty, phi, sum);
    }

    fn finish_reduction(&mut self, ty: Ty, phi: Value, next: Value) {
        self.carried.push((phi, next));
        if ty == ty.in_memory() && self.dice.uses(StoredReductions, 70) {
            let slot = self.within(self.preheader, |g| g.uniform_address(ty, Use::Store));
            self.store(ty, next, slot);
            if self.dice.chance(60) {
                return;
            }
        }
        self.keep(next);
    }

    /// A wide sum of which only the low bits count.
    fn narrow_reduction(&mut self, ty: Ty, operation: Operation) {
        let (narrow, start) = (Ty::int(self.dice.pick(&[8, 16])), self.invariant(ty));
        let phi = self.header_phi(start);
        let low = self.b.binary_with(And, ty, phi, (1 << narrow.bits()) - 1);
        let (term, flags) = (self.extended_leaf(narrow, ty), self.flags(ty));
        let next = operation.emit(&mut self.b, ty, flags, &[low, term]);
        self.carried.push((phi, next));
        self.keep(next);
        self.live_outs.last_mut().expect("it was just kept").truncated = Some((ty, narrow));
    }

    fn float_reduction(&mut self, ty: Ty) {
        let ordered = self.options.keeps_sums_in_order(self.machine);
        let known = FLOAT.iter().filter(|(_, since, ..)| self.llvm.0 >= *since);
        let (operation, mut flags) =
            self.dice.weighted(known.map(|&(weight, _, operation, flags)| {
                let strict_sum =
                    flags.is_empty() && matches!(operation, Binary(_) | Call("fmuladd", _));
                (if strict_sum && !ordered { 0 } else { weight }, (operation, flags))
            }));
        let regrouped = flags.contains(Flags::REASSOC);
        if regrouped {
            flags |= self.dice.pick(&[Flags::NSZ, Flags::empty(), Flags::FAST]);
        }
        let start: fn(&mut Self, Ty) -> Value = match regrouped {
            true => |g, ty| g.b.number(ty, whole(ty, g.dice.between(1, 9))),
            false => Self::invariant,
        };
        self.accumulate(ty, start, |g, sum| {
            let term = |g: &mut Self| match operation {
                _ if !regrouped => g.expression(ty, 1),
                Binary(FMul) => g.exact_factor(ty),
                _ => g.exact_term(ty),
            };
            let operands = match operation.arity() {
                3 => vec![term(g), term(g), sum],
                _ => vec![sum, term(g)],
            };
            operation.emit(&mut g.b, ty, flags, &operands)
        });
    }

    /// Mostly a small whole number, since only exact sums are the same in every order.
    fn exact_term(&mut self, ty: Ty) -> Value {
        if self.dice.chance(35) {
            return self.loaded(ty);
        }
        let byte = self.leaf(Ty::I8);
        let small = self.b.binary_with(And, Ty::I8, byte, 3);
        self.b.convert(small, Ty::I8, ty, self.dice.chance(50), Flags::empty())
    }

    fn exact_factor(&mut self, ty: Ty) -> Value {
        let (condition, one) = (self.comparison(), whole(ty, 1));
        let other = self.dice.pick(&[one | 1 << (ty.bits() - 1), whole(ty, 2)]);
        let [one, other] = [one, other].map(|factor| self.b.number(ty, factor));
        self.b.select(condition, other, one)
    }

    /// A sum of extended values or of their products, which may become a partial reduction.
    pub(super) fn dot_product(&mut self) {
        let (narrow, wide) =
            self.dice.pick(&[(8, 32), (8, 32), (8, 32), (16, 64), (8, 64), (16, 32)]);
        let (narrow, ty) = (Ty::int(narrow), Ty::int(wide));
        let signed = self.dice.chance(50);
        self.accumulate(ty, Self::invariant, |g, sum| {
            let factor = |g: &mut Self| {
                let value = g.loaded(narrow);
                g.b.convert(value, narrow, ty, signed != g.dice.chance(15), Flags::empty())
            };
            let (left, flags) = (factor(g), g.flags(ty) & (Flags::NSW | Flags::NUW));
            let right = match g.dice.below(8) {
                0..5 => Some(factor(g)),
                5 => Some(g.b.number(ty, g.dice.constant(ty, Some(narrow.bits())))),
                _ => None,
            };
            let term = right.map_or(left, |right| g.b.binary(Mul, flags, left, right));
            g.b.binary(g.dice.pick(&[Add, Add, Add, Sub]), flags, sum, term)
        });
    }

    /// The counter, or some other value, of the last iteration that meets a condition.
    pub(super) fn find_last(&mut self) {
        let ty = if self.bound.is_none() && self.dice.chance(85) {
            Ty::I64
        } else {
            self.some_integer()
        };
        if self.dice.uses(MinMax, 30) {
            return self.position_of_extreme();
        }
        let found = match self.dice.below(16) {
            0..14 => self.counted(ty),
            14 => self.induction(ty),
            _ => self.leaf(ty),
        };
        self.replace_if(ty, found);
    }

    /// Whether any iteration meets a condition, as one of two invariants.
    pub(super) fn any_of(&mut self) {
        let ty = if self.dice.chance(25) { Ty::BOOL } else { self.some_integer() };
        let found = self.invariant(ty);
        self.replace_if(ty, found);
    }

    fn replace_if(&mut self, ty: Ty, found: Value) {
        let start = self.invariant(ty);
        let (phi, condition) = (self.header_phi(start), self.comparison());
        let mut arms = [found, phi];
        self.dice.shuffle(&mut arms);
        let next = self.b.select(condition, arms[0], arms[1]);
        self.finish_reduction(ty, phi, next);
    }

    /// A minimum or maximum, and the index at which it was seen.
    fn position_of_extreme(&mut self) {
        use IntPredicate::*;
        let ty = self.some_integer();
        let (name, strict, lax) = self.dice.pick(&[
            ("smin", Sgt, Sge),
            ("smax", Slt, Sle),
            ("umin", Ugt, Uge),
            ("umax", Ult, Ule),
        ]);
        let starts = [self.invariant(ty), self.invariant(Ty::I64)];
        let [best, position] = starts.map(|start| self.header_phi(start));
        let (value, predicate) = (self.loaded(ty), self.dice.pick(&[lax, lax, lax, strict]));
        let better = self.b.emit(Op::ICmp(predicate), Ty::BOOL, Flags::empty(), &[best, value]);
        let next = self.b.intrinsic(name, &[ty], Flags::empty(), &[best, value]);
        self.finish_reduction(ty, best, next);
        let next = self.b.select(better, self.index, position);
        self.finish_reduction(Ty::I64, position, next);
    }
}
