//! Horizontal reductions, as chains and as trees.

use lanehunt_ir::BinOp::*;
use lanehunt_ir::{Flags, FloatPredicate, IntPredicate, Value};

use super::{Generator, Lanes};
use crate::features::Feature::*;
use crate::operations::Operation::{self, Binary, Call, Choose, LogicalAnd, LogicalOr};
use crate::operations::Predicate;
use crate::ty::Ty;

const INTEGER: [(usize, Operation); 13] = [
    (14, Binary(Add)),
    (4, Binary(Mul)),
    (4, Binary(And)),
    (5, Binary(Or)),
    (5, Binary(Xor)),
    (3, Call("smin", 2)),
    (3, Call("smax", 2)),
    (3, Call("umin", 2)),
    (3, Call("umax", 2)),
    (1, Choose(Predicate::Int(IntPredicate::Slt))),
    (1, Choose(Predicate::Int(IntPredicate::Sgt))),
    (1, Choose(Predicate::Int(IntPredicate::Ult))),
    (1, Choose(Predicate::Int(IntPredicate::Uge))),
];

const FLOAT: [(usize, Operation); 7] = [
    (6, Binary(FAdd)),
    (2, Binary(FMul)),
    (2, Call("minnum", 2)),
    (2, Call("maxnum", 2)),
    (2, Call("minimum", 2)),
    (2, Call("maximum", 2)),
    (1, Choose(Predicate::Float(FloatPredicate::Ogt))),
];

impl Generator<'_, '_> {
    pub(super) fn reduction(&mut self, ty: Ty, count: usize) {
        let ty = if self.dice.uses(Compares, 20) { ty.of_int(1) } else { ty };
        let operation =
            if ty.is_float() { self.dice.weighted(FLOAT) } else { self.dice.weighted(INTEGER) };
        let flags = match operation {
            // Without these the pass may not reorder the operands.
            Binary(FAdd | FMul) => self.dice.pick(&[Flags::REASSOC | Flags::NSZ, Flags::FAST]),
            Call("minnum" | "maxnum", _) | Choose(Predicate::Float(_)) => {
                self.dice.pick(&[Flags::NNAN, Flags::NNAN | Flags::NSZ, Flags::FAST])
            }
            _ => self.dice.flags(ty),
        };
        let intruder = match operation {
            Binary(Add) if self.dice.uses(AlternateOpcodes, 40) => Binary(Sub),
            Binary(FAdd) if self.dice.uses(AlternateOpcodes, 40) => Binary(FSub),
            _ => operation,
        };
        let reduce = |g: &mut Self, accumulator: &[Value]| {
            let operands = [accumulator, &g.reduced_values(ty, count)].concat();
            vec![g.reduce(ty, operands, [operation, intruder], flags)]
        };
        let value =
            if self.dice.uses(Loops, 50) { self.in_loop(ty, 1, reduce) } else { reduce(self, &[]) }
                [0];
        self.finish_reduction(ty, value);
    }

    /// Short-circuit `and` or `or`, in which an earlier operand shields a later one's poison.
    pub(super) fn bool_tree(&mut self, _: Ty, count: usize) {
        let [logical, plain, opposite] = self
            .dice
            .pick(&[[LogicalAnd, Binary(And), LogicalOr], [LogicalOr, Binary(Or), LogicalAnd]]);
        let intruder = self.dice.pick(&[logical, logical, plain, plain, opposite]);
        let operands = self.reduced_values(Ty::BOOL, count);
        let value = self.reduce(Ty::BOOL, operands, [logical, intruder], Flags::empty());
        self.finish_reduction(Ty::BOOL, value);
    }

    /// Shifts narrow values side by side into one word, which the pass may see as one wide load.
    pub(super) fn packing(&mut self, _: Ty, count: usize) {
        let count = count.min(8);
        let part = Ty::int(self.dice.pick(&[8, 8, 16, 1]));
        let word = Ty::int((part.bits() * count as u32).next_power_of_two().max(8));
        let depth = self.dice.below(2);
        let parts = self.bundle(part, count, depth);
        let mut parts = self.convert(&parts, part, word);
        if self.dice.chance(40) {
            self.permute(&mut parts);
        }
        let flags = self.dice.flags(word);
        let unshifted = usize::from(self.dice.chance(70));
        for (at, value) in parts.iter_mut().enumerate().skip(unshifted) {
            let amount = self.b.number(word, at as u128 * u128::from(part.bits()));
            *value = Binary(Shl).emit(&mut self.b, word, flags, &[*value, amount]);
        }
        let join = Binary(self.dice.pick(&[Or, Or, Or, Add, Xor]));
        let value = self.reduce(word, parts, [join; 2], flags);
        self.finish_reduction(word, value);
    }

    /// One or two bundles, with repeats and leftover scalars.
    fn reduced_values(&mut self, ty: Ty, count: usize) -> Lanes {
        // The pass seldom takes fewer than four.
        let count = if count < 4 && !self.dice.chance(15) { count * 2 } else { count };
        let mut values =
            if ty.bits() == 1 { self.bundle(ty, count, 1) } else { self.root(ty, count) };
        if self.has_room() && self.dice.uses(SplitBundles, 50) {
            let count = self.dice.pick(&[count, 4, 2]);
            values.extend(self.bundle(ty, count, 1));
        }
        if self.dice.uses(RepeatedScalars, 60) {
            let repeats = self.dice.pick(&[1, 2, 3, count, count * 2]).min(16);
            values.extend(self.spread(&values, repeats));
        }
        for _ in 0..self.dice.pick(&[0, 0, 0, 1, 1, 2, 3]) {
            let leftover = if self.dice.chance(25) { self.constant(ty) } else { self.stray(ty) };
            values.insert(self.dice.below(values.len() + 1), leftover);
        }
        if self.dice.uses(PermutedScalars, 40) {
            self.permute(&mut values);
        }
        values
    }

    /// Joins neighbours until one value is left, with now and then the second of `operations`.
    fn reduce(
        &mut self,
        ty: Ty,
        mut values: Lanes,
        operations: [Operation; 2],
        flags: Flags,
    ) -> Value {
        let shape = self.dice.below(6);
        let observed = self.dice.uses(ExternalUses, 30).then(|| self.dice.below(values.len()));
        let mut at = 0;
        while values.len() > 1 {
            let pairs = values.len() - 1;
            at = match shape {
                0..3 => 0,
                3 => pairs - 1,
                4 if at < pairs => at,
                4 => 0,
                _ => self.dice.below(pairs),
            };
            let mut operands = [values[at], values.remove(at + 1)];
            if self.dice.uses(SwappedOperands, 30) {
                operands.reverse();
            }
            let operation = operations[usize::from(self.dice.chance(20))];
            values[at] = operation.emit(&mut self.b, ty, flags, &operands);
            if observed == Some(pairs) {
                self.keep(ty, values[at]);
            }
            at += 1;
        }
        values[0]
    }

    fn finish_reduction(&mut self, ty: Ty, value: Value) {
        self.offer(ty, &[value]);
        if !ty.is_float() && self.dice.uses(Narrowing, 45) {
            let to = ty.of_int(self.dice.pick(&[8, 16, 32, 64]));
            let value = self.convert(&[value], ty, to)[0];
            self.keep(to, value);
        } else {
            self.keep(ty, value);
        }
    }
}
