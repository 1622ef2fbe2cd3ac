//! Which edges and blocks of the target the defined runs have reached.

use cranelift_entity::SecondaryMap;
use lanehunt_ir::{BlockId, Function, Op, print_block_label};

use crate::Subject;

pub struct Coverage<'m> {
    function: &'m Function,
    taken: Vec<bool>,
    /// The blocks that no run has reached, although one might.
    missing: SecondaryMap<BlockId, bool>,
    missing_count: usize,
    /// The blocks that only unwinding leads to, which no run does.
    unwinding: SecondaryMap<BlockId, bool>,
}

impl<'m> Coverage<'m> {
    pub fn new(target: Subject<'m>) -> Self {
        let function = target.function();
        let (missing, unwinding) = (reachable(target, false), reachable(target, true));
        let missing_count = missing.values().filter(|&&is_missing| is_missing).count();
        let unwinding = function
            .order
            .iter()
            .map(|&block| (block, unwinding[block] && !missing[block]))
            .collect();
        Self { function, taken: Vec::new(), missing, missing_count, unwinding }
    }

    /// Takes in each edge of a run, and whether the run took it. Returns whether any is new.
    pub fn add(&mut self, edges: impl Iterator<Item = (BlockId, bool)>) -> bool {
        let mut is_new = false;
        for (edge, (block, _)) in edges.enumerate().filter(|&(_, (_, taken))| taken) {
            self.taken.resize(self.taken.len().max(edge + 1), false);
            is_new |= !std::mem::replace(&mut self.taken[edge], true);
            self.missing_count -= usize::from(std::mem::take(&mut self.missing[block]));
        }
        is_new
    }

    pub fn is_complete(&self) -> bool {
        self.missing_count == 0
    }

    pub fn unreached(&self) -> Vec<String> {
        let blocks = self
            .function
            .order
            .iter()
            .filter(|&&block| self.missing[block] || self.unwinding[block]);
        blocks.map(|&block| print_block_label(self.function, block)).collect()
    }
}

/// The blocks that an edge might lead to from the entry, less those that are only `unreachable`.
fn reachable(subject: Subject, unwinds: bool) -> SecondaryMap<BlockId, bool> {
    let function = subject.function();
    let (mut reached, mut waiting) = (SecondaryMap::new(), vec![function.order[0]]);
    while let Some(block) = waiting.pop() {
        for &next in possible_successors(subject, block, unwinds) {
            let insts = &function.blocks[next].insts[..];
            let is_dead_end =
                matches!(insts, &[only] if function.insts[only].op == Op::Unreachable);
            if !is_dead_end && !std::mem::replace(&mut reached[next], true) {
                waiting.push(next);
            }
        }
    }
    reached
}

/// The successors of a block, less one that a constant condition rules out.
fn possible_successors(subject: Subject<'_>, block: BlockId, unwinds: bool) -> &[BlockId] {
    let function = subject.function();
    let last = function.blocks[block].insts.last().map(|&last| &function.insts[last]);
    let branch = last.filter(|last| matches!(last.op, Op::CondBr(_)));
    let all = function.successors(block);
    match branch.and_then(|branch| subject.module.as_int(branch.operands[0])) {
        Some(0) => &all[1..],
        Some(_) => &all[..1],
        None if !unwinds && last.is_some_and(|last| matches!(last.op, Op::Call(_))) => &all[..1],
        None => all,
    }
}
