//! Branches and switches inside the loop, and the ways out of it before its latch.

use lanehunt_ir::IntPredicate::{Eq, Uge};
use lanehunt_ir::{BinOp, BlockId, Op, Value};

use super::Generator;
use crate::features::Feature::*;
use crate::ty::Ty;

impl Generator<'_, '_> {
    /// Runs `arm` under some condition, and joins the values that it gives. It is told whether it
    /// is making the first arm. Unless `exhaustive`, one way may go straight to the join.
    pub(super) fn merge(
        &mut self,
        arm: impl FnMut(&mut Self, bool) -> Option<Value>,
        exhaustive: bool,
    ) -> Option<Value> {
        // Earlier releases give up on a loop with a switch.
        if self.dice.uses(Switches, if self.llvm.0 >= 20 { 70 } else { 10 }) {
            return self.switch(arm, exhaustive);
        }
        let floor = self.dice.weighted([(12, 0), (1, 1), (1, 5)]);
        let condition = match floor {
            0 => self.condition(),
            _ => self.b.compare_with(Uge, Ty::I64, self.index, floor),
        };
        self.branch(condition, floor, arm, exhaustive)
    }

    /// `floor` is what `condition` says that the index is at least.
    pub(super) fn branch(
        &mut self,
        condition: Value,
        floor: u128,
        arm: impl FnMut(&mut Self, bool) -> Option<Value>,
        exhaustive: bool,
    ) -> Option<Value> {
        let (then, join) = (self.b.new_block("then"), self.b.new_block("join"));
        let otherwise = if exhaustive { self.b.new_block("else") } else { join };
        self.b.effect(Op::CondBr([then, otherwise]), &[condition]);
        self.arms(&[(then, floor), (otherwise, 0)], join, arm)
    }

    fn switch(
        &mut self,
        arm: impl FnMut(&mut Self, bool) -> Option<Value>,
        exhaustive: bool,
    ) -> Option<Value> {
        let ty = self.some_integer().in_memory();
        let any = self.clean_expression(ty, 0);
        let mut operands = vec![self.b.binary_with(BinOp::And, ty, any, self.dice.pick(&[3, 7]))];
        let [first, second, join] = ["case", "case", "join"].map(|name| self.b.new_block(name));
        let third = if exhaustive { self.b.new_block("case") } else { join };
        let mut targets = vec![first, second, third];
        for _ in 0..self.dice.below(3) {
            targets.push(self.dice.pick(&[first, second, third]));
        }
        self.dice.shuffle(&mut targets);
        operands.extend((1..targets.len()).map(|case| self.b.number(ty, case as u128 - 1)));
        self.b.effect(Op::Switch(targets), &operands);
        self.arms(&[(first, 0), (second, 0), (third, 0)], join, arm)
    }

    fn arms(
        &mut self,
        blocks: &[(BlockId, u128)],
        join: BlockId,
        mut arm: impl FnMut(&mut Self, bool) -> Option<Value>,
    ) -> Option<Value> {
        let (dominating, outer_floor) = (self.available.len(), self.floor);
        let mut incoming = Vec::new();
        self.guards += 1;
        for (at, &(block, floor)) in blocks.iter().enumerate().filter(|(_, it)| it.0 != join) {
            self.b.enter(block);
            self.floor = outer_floor.max(floor);
            let value = arm(self, at == 0);
            incoming.extend(value.map(|value| (self.b.block, value)));
            self.b.effect(Op::Br(join), &[]);
            self.available.truncate(dominating);
        }
        self.guards -= 1;
        self.floor = outer_floor;
        self.b.enter(join);
        (!incoming.is_empty()).then(|| self.b.join(incoming))
    }

    /// Leaves at an iteration that can be computed before the loop.
    pub(super) fn counted_exit(&mut self) {
        let last = match self.dice.below(3) {
            0 => self.b.number(Ty::I64, self.dice.pick(&[37, 16, 64, 100])),
            _ => self.b.defined_param("n", Ty::I64),
        };
        let reached = self.b.compare(self.dice.pick(&[Eq, Uge]), self.index, last);
        self.keep(self.index);
        self.leave_if(reached);
    }

    /// Leaves when the data say so.
    pub(super) fn early_exit(&mut self) {
        let ty = self.some_integer();
        let found = if self.dice.chance(65) {
            // Equality is rare, so the loop runs for a while.
            let (depth, key) = (self.dice.below(2), self.argument(ty));
            let value = self.clean_expression(ty, depth);
            self.b.compare(Eq, value, key)
        } else {
            self.condition()
        };
        self.keep(self.index);
        if self.dice.chance(50) {
            self.external_use();
        }
        self.leave_if(found);
    }

    fn leave_if(&mut self, condition: Value) {
        let rest = self.b.new_block("rest");
        if self.dice.chance(50) {
            self.exits.push(self.b.block);
            self.b.effect(Op::CondBr([self.exit, rest]), &[condition]);
        } else {
            let landing = self.b.new_block("early");
            self.b.effect(Op::CondBr([landing, rest]), &[condition]);
            self.b.enter(landing);
            self.exits.push(landing);
            self.b.effect(Op::Br(self.exit), &[]);
        }
        self.b.enter(rest);
    }
}
