//! Cuts away whole results and paths: stores, lanes, branches and loops.

use indexmap::IndexMap;
use lanehunt_ir::{BlockId, Cfg, InstId, Module, Op, TypeId, Value};

use super::{Change, Scope};
use crate::edit::Local;
use crate::flow::{address_of, live};
use crate::{Hints, has_effect};

/// The widths of the bundles that are tried around the wrong lane.
const WIDTHS: [usize; 3] = [2, 4, 8];

pub fn propose(module: &Module, hints: &Hints) -> Vec<Change> {
    let mut changes = super::functions(module, hints);
    for scope in Scope::each(module, hints) {
        changes.push(scope.all([Local::Sweep]));
        changes.push(scope.paths_not_taken());
        changes.extend(scope.effects());
        changes.extend(scope.branches());
        changes.push(scope.dead_code());
        changes.extend(scope.drop_unused_params());
    }
    changes
}

impl Scope<'_> {
    fn has_run(self, block: BlockId) -> bool {
        let insts = &self.function.blocks[block].insts;
        insts.iter().any(|&inst| self.hints.executed.contains(&(self.id, inst)))
    }

    fn paths_not_taken(self) -> Change {
        let fold = |&block: &BlockId| {
            let successors = self.function.successors(block);
            let mut taken = successors.iter().filter(|&&to| self.has_run(to));
            let only = *taken.next()?;
            (successors.len() > 1 && taken.next().is_none()).then_some(Local::Branch(block, only))
        };
        self.any_of(self.function.order.iter().filter(|&&it| self.has_run(it)).filter_map(fold))
    }

    /// The instructions with an effect. Stores near each other come together, in order of address.
    fn sinks(self) -> Vec<Vec<InstId>> {
        let Self { module, function, .. } = self;
        let mut runs = IndexMap::<Value, Vec<(i64, InstId)>>::new();
        for (id, inst) in function.body() {
            if has_effect(module, inst) && !inst.op.is_terminator() {
                let (base, offset) = match inst.op {
                    Op::Store(_) => address_of(module, function, inst.operands[1]),
                    _ => (Value::Inst(id), 0),
                };
                runs.entry(base).or_default().push((offset, id));
            }
        }
        runs.values_mut().for_each(|run| run.sort());
        runs.values().map(|run| run.iter().map(|&(_, inst)| inst).collect()).collect()
    }

    fn effects(self) -> Vec<Change> {
        let matters = |inst: InstId| self.hints.slice.contains(&(self.id, inst));
        let remove = |&inst: &InstId| self.edit(Local::Remove(inst));
        let (guilty, innocent): (Vec<_>, Vec<_>) =
            self.sinks().into_iter().partition(|run| run.iter().copied().any(matters));
        let mut parts: Vec<Vec<_>> =
            innocent.iter().map(|run| run.iter().map(remove).collect()).collect();
        let returns_fault = self.function.body().any(|(id, it)| it.op == Op::Ret && matters(id));
        let return_nothing =
            (self.function.ret != TypeId::VOID).then(|| vec![self.edit(Local::Return(None))]);
        let [early, late] =
            if returns_fault { [None, return_nothing] } else { [return_nothing, None] };
        parts.extend(early);
        let mut changes = vec![Change::any(parts)];
        for run in &guilty {
            let is_sink = |&inst: &InstId| self.hints.sink == Some((self.id, inst));
            let Some(lane) = run.iter().position(is_sink) else { continue };
            for width in WIDTHS.into_iter().filter(|&width| width < run.len()) {
                let others = run.chunks(width).enumerate().filter(|&(at, _)| at != lane / width);
                changes.push(Change::all(others.flat_map(|(_, stores)| stores).map(remove)));
            }
        }
        for run in guilty.iter().chain(&innocent) {
            changes.push(Change::any_of(run.iter().map(remove)));
        }
        changes.extend(late.map(Change::all));
        changes
    }

    fn branches(self) -> Vec<Change> {
        let mut changes = Vec::new();
        for &block in &self.function.order {
            let successors = self.function.successors(block);
            if successors.len() > 1 {
                changes.extend(successors.iter().map(|&to| self.all([Local::Branch(block, to)])));
            }
        }
        // A return cuts off code that no single branch leads around.
        let cfg = Cfg::new(self.function);
        for &block in cfg.reverse_post_order().iter().skip(1) {
            let last = self.function.blocks[block].insts.last().map(|&it| &self.function.insts[it]);
            let is_loop_exit = cfg.predecessors(block).iter().any(|&from| {
                self.function
                    .successors(from)
                    .iter()
                    .any(|&to| to != block && cfg.dominates(to, from))
            });
            if last.is_some_and(|last| match last.op {
                Op::Ret | Op::Unreachable => false,
                Op::Opaque(_) => true,
                _ => is_loop_exit,
            }) {
                changes.push(self.all([Local::Leave(block)]));
            }
        }
        changes.push(self.any_of(self.function.order.iter().map(|&it| Local::Dissolve(it))));
        changes
    }

    /// What is left where the fault needs some of it.
    fn dead_code(self) -> Change {
        let (cfg, live) = (Cfg::new(self.function), live(self.module, self.function));
        let blocks = self.function.order.iter().filter(|&&block| !cfg.is_reachable(block));
        let insts = self.function.body().filter(|&(inst, _)| !live[inst]);
        let blocks = blocks.map(|&block| Local::DropBlock(block));
        self.any_of(blocks.chain(insts.map(|(inst, _)| Local::Remove(inst))))
    }
}
