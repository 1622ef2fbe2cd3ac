//! Replaces values by arguments, and instructions by their operands.
//!
//! A vectorizer gives up on lanes that stop looking alike, so the same edit is tried on all the
//! lanes of a bundle at once before it is tried on any one.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use lanehunt_ir::{Inst, InstId, Module, Op, TypeId};
use rustc_hash::FxHashSet;

use super::{Change, Scope};
use crate::edit::Local;
use crate::flow::as_inst;
use crate::{Hints, has_effect};

/// Above this many values, halves of them are tried before single ones.
const MANY: usize = 150;
/// How many of the values nearest to the result are tried in its place.
const RESULTS_TRIED: usize = 4;

pub fn propose(module: &Module, hints: &Hints) -> Vec<Change> {
    let mut changes = Vec::new();
    for scope in Scope::each(module, hints) {
        let values = scope.values();
        if values.len() > MANY {
            let innocent = values.iter().filter(|it| !hints.slice.contains(&(scope.id, it.inst)));
            changes.push(scope.any_of(innocent.map(|value| Local::Remove(value.inst))));
        }
        for bundle in scope.bundles(&values) {
            changes.extend(scope.replacements(&bundle));
        }
        changes.extend(scope.nearer_results(&values));
        for value in &values {
            changes.extend(scope.replacements(&[value.inst]));
        }
        changes.push(Change::all([crate::edit::Edit::DropUnusedParams(scope.id)]));
    }
    changes
}

/// A value that some effect depends on.
struct Reached {
    inst: InstId,
    depth: usize,
    /// Equal for values that are reached from their effects through the same operand positions.
    path: usize,
    /// Whether it is only part of an address.
    locates: bool,
}

impl<'a> Scope<'a> {
    fn inst(self, id: InstId) -> &'a Inst {
        &self.function.insts[id]
    }

    /// Nearest to the effects first.
    fn values(self) -> Vec<Reached> {
        let mut paths = IndexSet::new();
        let mut pending = VecDeque::new();
        for (id, inst) in self.function.body().filter(|(_, inst)| has_effect(self.module, inst)) {
            let path = paths.insert_full((inst.op.keyword(), 0, 0)).0;
            pending.push_back(Reached { inst: id, depth: 0, path, locates: false });
        }
        let mut seen: FxHashSet<InstId> = pending.iter().map(|effect| effect.inst).collect();
        let mut values = Vec::new();
        while let Some(user) = pending.pop_front() {
            let inst = self.inst(user.inst);
            for (position, operand) in inst.operands.iter().enumerate() {
                let Some(operand) = as_inst(operand).filter(|&it| seen.insert(it)) else {
                    continue;
                };
                // The links of a chain of inserts or of a reduction hold lanes side by side.
                let is_link = self.inst(operand).op == inst.op && position == 0
                    || matches!(inst.op, Op::Binary(_)) && self.inst(operand).op == inst.op;
                let (depth, path) = match is_link {
                    true => (user.depth, user.path),
                    false => (user.depth + 1, paths.insert_full(("", user.path, position)).0),
                };
                let locates = user.locates
                    || matches!((&inst.op, position), (Op::Load(_), 0) | (Op::Store(_), 1));
                pending.push_back(Reached { inst: operand, depth, path, locates });
            }
            if user.depth > 0 {
                values.push(user);
            }
        }
        values
    }

    /// Sets of values that may be the lanes of one vector.
    fn bundles(self, values: &[Reached]) -> IndexSet<Vec<InstId>> {
        let mut by_place = IndexMap::<_, Vec<InstId>>::new();
        let mut by_operation = IndexMap::<_, Vec<InstId>>::new();
        for value in values.iter().filter(|value| !value.locates) {
            let inst = self.inst(value.inst);
            by_place.entry((value.path, inst.ty)).or_default().push(value.inst);
            by_operation.entry((inst.op.keyword(), inst.ty)).or_default().push(value.inst);
        }
        let bundles = by_place.into_values().chain(by_operation.into_values());
        bundles.filter(|bundle| bundle.len() > 1).collect()
    }

    fn operand_type(self, inst: InstId, position: usize) -> Option<TypeId> {
        self.module.type_of(self.function, *self.inst(inst).operands.get(position)?)
    }

    /// Arguments for all of `bundle`, or for each its operand at one position.
    fn replacements(self, bundle: &[InstId]) -> Vec<Change> {
        let mut changes = vec![self.all(bundle.iter().map(|&inst| Local::Remove(inst)))];
        let most = bundle.iter().map(|&inst| self.inst(inst).operands.len()).max().unwrap_or(0);
        for position in 0..most {
            let fits = |&&id: &&InstId| {
                let inst = self.inst(id);
                // Live values come before constants, unless the instruction has nothing else.
                let may_pass = |value| {
                    self.module.as_constant(value).is_none()
                        || self.module.as_global(value).is_some()
                        || inst.operands.len() == 1
                };
                self.operand_type(id, position) == Some(inst.ty)
                    && may_pass(inst.operands[position])
            };
            let forwards = bundle.iter().filter(fits).map(|&id| Local::Forward(id, position, None));
            changes.push(self.all(forwards));
        }
        changes.extend(self.shortcuts(bundle));
        changes
    }

    /// Leads past two instructions, such as a widening and the narrowing after it.
    fn shortcuts(self, bundle: &[InstId]) -> Vec<Change> {
        let mut by_path = IndexMap::<_, Vec<Local>>::new();
        for &id in bundle {
            let inst = self.inst(id);
            for (first, operand) in inst.operands.iter().enumerate() {
                let Some(middle) = as_inst(operand).filter(|&it| self.inst(it).ty != inst.ty)
                else {
                    continue;
                };
                for (second, operand) in self.inst(middle).operands.iter().enumerate() {
                    if as_inst(operand).is_some_and(|source| self.inst(source).ty == inst.ty) {
                        let edit = Local::Forward(id, first, Some(second));
                        by_path.entry((first, second)).or_default().push(edit);
                    }
                }
            }
        }
        by_path.into_values().map(|edits| self.all(edits)).collect()
    }

    /// Stores or returns an earlier value, of another type, in place of what was made from it.
    fn nearer_results(self, values: &[Reached]) -> Vec<Change> {
        let mut stores = IndexMap::<_, Vec<Local>>::new();
        for (id, store) in self.function.body().filter(|(_, inst)| matches!(inst.op, Op::Store(_)))
        {
            let Some(stored) = as_inst(&store.operands[0]) else { continue };
            let made = self.inst(stored);
            for (position, operand) in made.operands.iter().enumerate() {
                if as_inst(operand).is_some_and(|it| self.inst(it).ty != made.ty)
                    && !matches!(made.op, Op::Load(_))
                {
                    let edit = Local::StoreOperand(id, position);
                    stores.entry((made.ty, position)).or_default().push(edit);
                }
            }
        }
        let mut changes: Vec<_> = stores.into_values().map(|edits| self.all(edits)).collect();
        let mut returns = self.function.body().filter(|(_, inst)| inst.op == Op::Ret);
        let Some(result) = returns.find_map(|(_, ret)| as_inst(ret.operands.first()?)) else {
            return changes;
        };
        // Only what the result is made from, and not round a loop, or two could take turns for ever.
        let mut earlier = IndexSet::from([result]);
        for value in values.iter().filter(|value| !matches!(self.inst(value.inst).op, Op::Phi(_))) {
            if earlier.contains(&value.inst) && !value.locates {
                earlier.extend(self.inst(value.inst).operands.iter().filter_map(as_inst));
            }
        }
        let is_worthwhile = |&&inst: &&InstId| {
            self.inst(inst).ty != self.function.ret
                && (self.hints.slice.is_empty() || self.hints.slice.contains(&(self.id, inst)))
        };
        let tried = earlier.iter().filter(is_worthwhile).take(RESULTS_TRIED);
        changes.extend(tried.map(|&inst| self.all([Local::Return(Some(inst))])));
        changes
    }
}
