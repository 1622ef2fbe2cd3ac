//! Bundles of phis: after branches and switches, and around loops.

use lanehunt_ir::{Attr, BinOp, BlockId, Flags, IntPredicate, Op, Value};

use super::{Generator, Lanes};
use crate::features::Feature::*;
use crate::ty::Ty;

impl Generator<'_, '_> {
    /// An `i64` that the caller controls, cut down to `mask`. It is never poison.
    pub(super) fn control_bits(&mut self, mask: u128) -> Value {
        let control = *self.control.get_or_insert_with(|| {
            let ty = self.b.ty(Ty::I64);
            let control = self.b.param("n", ty);
            self.b.promise(control, Attr::Flag("noundef".into()));
            control
        });
        self.b.binary_with(BinOp::And, Ty::I64, control, mask)
    }

    /// Phis that join a triangle, a diamond or a switch.
    pub(super) fn merge(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let duplicates = self.dice.uses(DuplicateEdges, 60);
        let direct =
            (duplicates || self.dice.chance(50)).then(|| self.side_operand(ty, count, depth));
        let (from, join) = (self.b.block, self.b.new_block("join"));
        let mut arms = vec![self.b.new_block("then")];
        let mut edges: Vec<(BlockId, Lanes)> = Vec::new();
        let other = match direct {
            Some(lanes) => {
                edges.resize(1 + usize::from(duplicates), (from, lanes));
                join
            }
            None => {
                arms.push(self.b.new_block("else"));
                arms[1]
            }
        };
        if duplicates {
            let selector = self.control_bits(3);
            let cases = [1, 2].map(|case| self.b.number(Ty::I64, case));
            let mut targets = vec![arms[0], join, join];
            self.dice.shuffle(&mut targets);
            self.b.effect(Op::Switch(targets), &[selector, cases[0], cases[1]]);
        } else {
            let bit = 1 << self.dice.below(3);
            let selector = self.control_bits(bit);
            let condition = self.b.compare_with(IntPredicate::Eq, Ty::I64, selector, 0);
            self.b.effect(Op::CondBr([arms[0], other]), &[condition]);
        }
        if self.dice.uses(DeadBlocks, 60) {
            arms.push(self.b.new_block("dead"));
        }
        for arm in arms {
            let dominating = self.available.len();
            self.b.enter(arm);
            let lanes = self.bundle(ty, count, depth);
            if self.dice.uses(SeveralTrees, 20) {
                self.store_all(ty, &lanes);
            }
            self.available.truncate(dominating);
            edges.push((self.b.block, lanes));
            self.b.effect(Op::Br(join), &[]);
        }
        self.b.enter(join);
        let reordered = self.dice.uses(SwappedOperands, 40);
        self.phis(count, |g, lane| {
            if reordered {
                g.dice.shuffle(&mut edges);
            }
            g.b.phi(ty, edges.iter().map(|(block, lanes)| (*block, lanes[lane])))
        })
    }

    /// One phi a lane. The pass sorts them for itself, so their order is worth varying.
    fn phis(&mut self, count: usize, mut make: impl FnMut(&mut Self, usize) -> Value) -> Lanes {
        let mut order: Vec<_> = (0..count).collect();
        if self.dice.uses(PermutedScalars, 40) {
            self.permute(&mut order);
        }
        let mut phis: Vec<_> = order.into_iter().map(|lane| (lane, make(self, lane))).collect();
        phis.sort_by_key(|&(lane, _)| lane);
        phis.into_iter().map(|(_, phi)| phi).collect()
    }

    /// Lanes that are updated around a loop, and may change places as they go.
    pub(super) fn recurrence(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        self.in_loop(ty, count, |g, phis| {
            let mut next = g.operation_on(ty, phis, depth);
            if g.dice.chance(30) {
                g.offer(ty, &next);
                next = g.operation_on(ty, &next, 0);
            }
            if g.dice.uses(PermutedScalars, 35) {
                g.permute(&mut next);
            }
            if g.dice.chance(30) {
                g.store_all(ty, &next);
            }
            next
        })
    }

    /// What is left after one to four runs of `body`, which makes the phis' next values.
    pub(super) fn in_loop(
        &mut self,
        ty: Ty,
        count: usize,
        body: impl FnOnce(&mut Self, &[Value]) -> Lanes,
    ) -> Lanes {
        let start = self.side_operand(ty, count, 0);
        let last =
            if self.dice.chance(60) { self.control_bits(3) } else { self.b.number(Ty::I64, 2) };
        let (from, header, exit) =
            (self.b.block, self.b.new_block("loop"), self.b.new_block("exit"));
        self.b.effect(Op::Br(header), &[]);
        self.b.enter(header);
        let zero = self.b.number(Ty::I64, 0);
        let counter = self.b.phi(Ty::I64, [(from, zero)]);
        let phis = self.phis(count, |g, lane| g.b.phi(ty, [(from, start[lane])]));
        self.offer(ty, &phis);

        self.counter = Some(counter);
        let next = body(self, &phis);
        self.counter = None;

        let step = self.b.binary_with(BinOp::Add, Ty::I64, counter, 1);
        for (&phi, &value) in phis.iter().zip(&next).chain([(&counter, &step)]) {
            self.b.add_incoming(phi, value);
        }
        let done =
            self.b.emit(Op::ICmp(IntPredicate::Eq), Ty::BOOL, Flags::empty(), &[counter, last]);
        self.b.effect(Op::CondBr([exit, header]), &[done]);
        let latch = self.b.block;
        self.b.enter(exit);
        match self.dice.below(7) {
            0..3 => next,
            3..6 => self.phis(count, |g, lane| g.b.phi(ty, [(latch, next[lane])])),
            _ => phis,
        }
    }
}
