//! Loops for the loop vectorizer.

use lanehunt_ir::{BinOp, Flags, IntPredicate, Op, Value};

use super::Generator;
use super::addresses::Lane;
use super::unrolled::Kernel;
use crate::builder::Place;
use crate::features::Feature::*;
use crate::ty::Ty;

impl Generator<'_, '_> {
    pub(super) fn looped(&mut self) {
        let kernel = self.kernel(None);
        let count = match self.dice.chance(50) {
            true => self.b.defined_param("n", Ty::I64),
            false => self.index(1024),
        };
        let (entry, header, exit) =
            (self.b.block, self.b.new_block("loop"), self.b.new_block("exit"));
        self.b.effect(Op::Br(header), &[]);
        self.b.enter(header);
        let (zero, nothing) = (self.index(0), self.b.number(self.ty, 0));
        let counter = self.b.join([(entry, zero)]);
        let sum = self.dice.uses(Reductions, 70).then(|| self.b.join([(entry, nothing)]));
        let latch = self.dice.uses(Conditionals, 100).then(|| {
            let (then, latch, flags) =
                (self.b.new_block("then"), self.b.new_block("latch"), self.array());
            let flag = self.load_element(Ty::I32, flags, counter);
            let taken = self.b.compare_with(IntPredicate::Sgt, Ty::I32, flag, 7);
            self.b.effect(Op::CondBr([then, latch]), &[taken]);
            self.b.enter(then);
            latch
        });
        let mut next_sum = self.iteration(&kernel, counter, sum);
        if let Some(latch) = latch {
            let then = self.b.block;
            self.b.effect(Op::Br(latch), &[]);
            self.b.enter(latch);
            next_sum =
                sum.zip(next_sum).map(|(old, new)| self.b.join([(header, old), (then, new)]));
        }
        let one = self.index(1);
        let next = self.b.binary(BinOp::Add, Flags::NUW | Flags::NSW, counter, one);
        self.b.add_incoming(counter, next);
        sum.zip(next_sum).into_iter().for_each(|(sum, next)| self.b.add_incoming(sum, next));
        let again = self.b.compare(IntPredicate::Slt, next, count);
        self.b.effect(Op::CondBr([header, exit]), &[again]);
        self.b.enter(exit);
        self.b.ret(next_sum);
    }

    /// Returns what `sum` becomes, if the loop has one.
    fn iteration(&mut self, kernel: &Kernel, counter: Value, sum: Option<Value>) -> Option<Value> {
        let (mut value, source) = self.compute(kernel, Lane::Counter(counter));
        if self.dice.uses(UniformLoads, 100) {
            let (place, op) = (self.invariant_place(), self.operation());
            let uniform = self.b.load(self.ty, place);
            value = self.apply(op, value, uniform);
        }
        if self.dice.uses(UniformStores, 100) {
            let place = self.invariant_place();
            self.b.store(value, place);
        }
        if self.dice.uses(ExternalUses, 50) {
            self.b.store(value, source);
        }
        if sum.is_none() {
            let out = self.array();
            let place = self.element(self.ty, out, counter);
            self.b.store(value, place);
        }
        let op = self.reduction();
        sum.map(|sum| self.apply(op, sum, value))
    }

    /// `*u`, `u[k]` or `u[*k]`, worked out inside the loop.
    fn invariant_place(&mut self) -> Place {
        let (pointer, align) = (self.array(), self.ty.align());
        let index = match self.dice.weighted([(4, 0), (2, 1), (1, 2)]) {
            0 => return Place { pointer, align },
            1 => self.b.defined_param("k", Ty::I64),
            _ => {
                let place = Place { pointer: self.array(), align: 4 };
                let index = self.b.load(Ty::I32, place);
                self.b.convert(index, Ty::I32, Ty::I64, true, Flags::empty())
            }
        };
        self.element(self.ty, pointer, index)
    }
}
