//! The loops of a function, and mutations of their trip counts and hints.

use cranelift_entity::EntitySet;
use lanehunt_ir::{BinOp, BlockId, Cfg, Function, InstId, MdOperand, Op, Value};

use super::Mutator;
use super::edit::as_inst;
use crate::ty::Ty;

#[derive(Clone)]
pub struct Loop {
    pub header: BlockId,
    pub latches: Vec<BlockId>,
    pub blocks: EntitySet<BlockId>,
    /// The terminators that can leave it.
    pub exits: Vec<InstId>,
}

/// A compare that ends a loop when a counter reaches a bound.
#[derive(Clone, Copy)]
pub struct Count {
    pub test: InstId,
    /// The position of the bound among its operands.
    pub bound: usize,
    pub start: Value,
    pub step: i128,
}

/// The natural loops, outer ones first.
pub fn find(function: &Function, cfg: &Cfg) -> Vec<Loop> {
    let loop_of = |&header: &BlockId| {
        let is_inside = |&block: &BlockId| cfg.is_reachable(block) && cfg.dominates(header, block);
        let latches = Vec::from_iter(cfg.predecessors(header).iter().copied().filter(is_inside));
        latches.first()?;
        let (mut blocks, mut pending) = (EntitySet::new(), latches.clone());
        blocks.insert(header);
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(cfg.predecessors(block).iter().copied().filter(is_inside));
            }
        }
        let leaves =
            |&block: &BlockId| function.successors(block).iter().any(|&to| !blocks.contains(to));
        let exits = blocks.iter().filter(leaves).filter_map(|it| function.blocks[it].insts.last());
        Some(Loop { header, latches, exits: exits.copied().collect(), blocks })
    };
    cfg.reverse_post_order().iter().filter_map(loop_of).collect()
}

impl Mutator<'_, '_> {
    pub(super) fn varies_in(&self, value: Value, within: &Loop) -> bool {
        as_inst(value)
            .and_then(|id| self.homes[id])
            .is_some_and(|home| within.blocks.contains(home))
    }

    /// `value` as another plus a constant.
    fn as_stepped(&self, value: Value) -> Option<(Value, i128)> {
        let inst = self.definition(value)?;
        match (&inst.op, &inst.operands[..]) {
            (Op::Binary(BinOp::Add), &[step @ Value::Const(_), base] | &[base, step]) => {
                Some((base, self.signed(step)?))
            }
            (Op::Binary(BinOp::Sub), &[base, step]) => {
                Some((base, self.signed(step)?.checked_neg()?))
            }
            _ => None,
        }
    }

    fn count_at(&self, within: &Loop, exit: InstId) -> Option<Count> {
        let test = as_inst(*self.inst(exit).operands.first()?)?;
        let (Op::ICmp(_), &[left, right]) = (&self.inst(test).op, &self.inst(test).operands[..])
        else {
            return None;
        };
        let (mut counter, bound) = match [left, right].map(|it| self.varies_in(it, within)) {
            [true, false] => (left, 1),
            [false, true] => (right, 0),
            _ => return None,
        };
        self.ty_of(counter)?;
        if let Some(cast) = self.definition(counter).filter(|it| matches!(it.op, Op::Cast(_))) {
            counter = cast.operands[0];
        }
        let counter = self.as_stepped(counter).map_or(counter, |(base, _)| base);
        let phi = as_inst(counter).filter(|&phi| self.homes[phi] == Some(within.header))?;
        let phi = Some(self.inst(phi)).filter(|it| matches!(it.op, Op::Phi(_)))?;
        let start = *phi.operands.iter().find(|&&it| !self.varies_in(it, within))?;
        let mut steps = phi.operands.iter().filter_map(|&it| self.as_stepped(it));
        let (_, step) = steps.find(|&(base, step)| base == counter && step != 0)?;
        Some(Count { test, bound, start, step })
    }

    pub(super) fn counts(&self, within: &Loop) -> Vec<Count> {
        within.exits.iter().filter_map(|&exit| self.count_at(within, exit)).collect()
    }

    /// The conditions that make loops end. Where a counter does, the other exits are free to change.
    pub(super) fn loop_ends(&self) -> Vec<Value> {
        let ends = |it: &Loop| match &self.counts(it)[..] {
            [] => it
                .exits
                .iter()
                .flat_map(|&exit| self.inst(exit).operands.first())
                .copied()
                .collect(),
            counts => Vec::from_iter(counts.iter().map(|count| Value::Inst(count.test))),
        };
        self.loops.iter().flat_map(ends).collect()
    }

    /// Puts the bound about `trips` steps from the start, if that is a constant.
    pub(super) fn set_trips(&mut self, count: Count, trips: usize) -> Option<()> {
        let end = self.signed(count.start)?.wrapping_add(count.step.wrapping_mul(trips as i128));
        let bound =
            self.b.number(self.ty_of(self.inst(count.test).operands[count.bound])?, end as u128);
        self.set_operand(count.test, count.bound, bound);
        Some(())
    }

    pub(super) fn change_trip_count(&mut self) -> Option<()> {
        let counts = Vec::from_iter(self.loops.iter().flat_map(|it| self.counts(it)));
        let count = self.dice.choose(&counts)?;
        let bound = self.inst(count.test).operands[count.bound];
        if matches!(bound, Value::Const(_)) && count.step == 1 && self.dice.chance(40) {
            let argument = self.argument(self.b.type_of(bound), &["noundef"])?;
            self.set_operand(count.test, count.bound, argument);
            return Some(());
        }
        let trips = (2 << self.dice.below(6)) + self.dice.between(0, 2) - 1;
        self.set_trips(count, trips)
    }

    pub(super) fn change_loop_hint(&mut self) -> Option<()> {
        // A hint on an outer loop is a promise that its turns are independent.
        let is_innermost = |outer: &&Loop| {
            self.loops
                .iter()
                .all(|it| it.header == outer.header || !outer.blocks.contains(it.header))
        };
        let latches = self.loops.iter().filter(is_innermost).filter(|it| it.latches.len() == 1);
        let branches = Vec::from_iter(latches.map(|it| self.terminator(it.latches[0])));
        let branch = self.dice.choose(&branches)?;
        let (name, ty, values): (_, _, &[u128]) = self.dice.weighted([
            (4, ("vectorize.width", Ty::I32, &[4, 2, 8, 16][..])),
            (4, ("interleave.count", Ty::I32, &[2, 1, 3, 4])),
            (2, ("vectorize.enable", Ty::BOOL, &[1])),
            (3, ("vectorize.predicate.enable", Ty::BOOL, &[1])),
            (1, ("vectorize.scalable.enable", Ty::BOOL, &[1, 0])),
        ]);
        let name = MdOperand::String(format!("llvm.loop.{name}").into());
        let nodes = &self.b.module.metadata;
        let old =
            self.inst(branch).metadata.get("llvm.loop").map_or(&[][..], |it| nodes[it].operands());
        let stays = |hint: &&MdOperand| !matches!(hint, MdOperand::Node(hint) if nodes[*hint].operands().first() == Some(&name));
        let mut hints = Vec::from_iter(old.iter().skip(1).filter(stays).cloned());
        let value = MdOperand::Const(self.b.element(ty, self.dice.pick(values)));
        hints.push(MdOperand::Node(self.b.node([name, value])));
        let node = self.b.identity_node(hints);
        self.inst_mut(branch).metadata.0.retain(|(kind, _)| kind != "llvm.loop");
        self.b.attach(branch, "llvm.loop", node);
        Some(())
    }
}
