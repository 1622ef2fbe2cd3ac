//! Proposes changes to a module, those that would remove most first.

mod cuts;
mod details;
mod values;

use lanehunt_ir::{Function, GlobalId, Module};

use crate::Hints;
use crate::edit::{Edit, Local};
use crate::signature::used_params;

pub type Step = fn(&Module, &Hints) -> Vec<Change>;

pub const IN_ORDER: [Step; 3] = [cuts::propose, values::propose, details::propose];

/// Once little is left to change, the steps can share their batches.
pub fn all(module: &Module, hints: &Hints) -> Vec<Change> {
    IN_ORDER.iter().flat_map(|step| step(module, hints)).collect()
}

/// Edits that are tried together. If that fails, each half of the parts is tried.
pub struct Change {
    parts: Vec<Vec<Edit>>,
}

impl Change {
    /// All of these, or none.
    pub fn all(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self::any([edits.into_iter().collect()])
    }

    /// As many of these parts as can be had.
    pub fn any(parts: impl IntoIterator<Item = Vec<Edit>>) -> Self {
        Self { parts: parts.into_iter().collect() }
    }

    fn any_of(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self::any(edits.into_iter().map(|edit| vec![edit]))
    }

    pub fn edits(&self) -> Vec<Edit> {
        self.parts.concat()
    }

    /// Its halves, which it then no longer has.
    pub fn take_halves(&mut self) -> impl Iterator<Item = Self> + use<> {
        std::mem::replace(self, Self::all(self.edits())).halves()
    }

    pub fn halves(mut self) -> impl DoubleEndedIterator<Item = Self> {
        let second = Self { parts: self.parts.split_off(self.parts.len() / 2) };
        (!self.parts.is_empty()).then_some([self, second]).into_iter().flatten()
    }
}

/// A function that changes are proposed for.
#[derive(Clone, Copy)]
struct Scope<'a> {
    module: &'a Module,
    id: GlobalId,
    function: &'a Function,
    hints: &'a Hints,
}

impl<'a> Scope<'a> {
    fn each(module: &'a Module, hints: &'a Hints) -> impl Iterator<Item = Self> {
        module.definitions().map(move |(id, function)| Self { module, id, function, hints })
    }

    fn edit(self, local: Local) -> Edit {
        Edit::In(self.id, local)
    }

    fn all(self, locals: impl IntoIterator<Item = Local>) -> Change {
        Change::all(locals.into_iter().map(|local| self.edit(local)))
    }

    fn any_of(self, locals: impl IntoIterator<Item = Local>) -> Change {
        Change::any_of(locals.into_iter().map(|local| self.edit(local)))
    }

    fn drop_unused_params(self) -> Option<Change> {
        let has_unused = used_params(self.module, self.function).contains(&false);
        has_unused.then(|| Change::all([Edit::DropUnusedParams(self.id)]))
    }
}

/// Drops what is around the faulty code: debug info and other functions.
pub fn functions(module: &Module, hints: &Hints) -> Vec<Change> {
    let has_run = |id: GlobalId, function: &Function| {
        function.body().next().is_some_and(|(first, _)| hints.executed.contains(&(id, first)))
    };
    let (run, idle): (Vec<_>, Vec<_>) = module.definitions().partition(|&(id, it)| has_run(id, it));
    let drop = |functions: Vec<(GlobalId, _)>| {
        Change::any_of(functions.into_iter().map(|(id, _)| Edit::DropBody(id)))
    };
    vec![Change::any_of([Edit::StripDebugInfo, Edit::StripHeader]), drop(idle), drop(run)]
}
