//! A record of what each instruction of a run made, and from what.

use lanehunt_ir::GlobalId;
use lanehunt_semantics::{Action, Pick, Pure};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::code::{Block, Edge, Operation, Task};
use crate::registers::{Register, Registers};
use crate::{Lane, Site};

/// How the lanes of a step follow from those of its operands.
#[derive(Clone, Debug)]
pub enum Flow {
    /// Each is computed from the same lane of each operand, or from a scalar one.
    Lanewise,
    /// Each is the same lane of the last operand: a phi, a store, a return.
    Passed,
    Picked(Vec<Option<Pick>>),
    /// Each comes from memory.
    Loaded,
    /// Any may depend on any.
    Mixed,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub site: Site,
    /// How many calls deep it ran.
    pub depth: usize,
    pub flow: Flow,
    /// Its result, or the value that it stores or returns. Empty if it did not finish.
    pub lanes: Vec<Lane>,
    /// The step that made each operand, if one did, and the operand's lanes.
    pub operands: SmallVec<[(Option<usize>, Vec<Lane>); 2]>,
    /// The lane, address and size of each access, and whether it writes.
    pub accesses: Vec<(usize, u64, u64, bool)>,
}

#[derive(Default)]
pub(crate) struct Trace {
    pub steps: Vec<Step>,
    /// For each activation, the step that last set each register.
    makers: Vec<FxHashMap<u32, usize>>,
}

impl Trace {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.makers.clear();
    }

    pub fn enter(&mut self, tracing: bool) {
        self.makers.extend(tracing.then(FxHashMap::default));
    }

    pub fn leave(&mut self, tracing: bool) {
        if tracing {
            self.makers.pop();
        }
    }

    fn maker(&self, register: Register) -> Option<usize> {
        self.makers.last()?.get(&register.at).copied().filter(|_| register.lanes > 0)
    }

    fn push(
        &mut self,
        site: Site,
        flow: Flow,
        operands: impl Iterator<Item = Register>,
        registers: &Registers,
    ) -> usize {
        let operands = operands
            .map(|operand| (self.maker(operand), registers.read(operand).collect()))
            .collect();
        let depth = self.makers.len() - 1;
        self.steps.push(Step {
            site,
            depth,
            flow,
            lanes: Vec::new(),
            operands,
            accesses: Vec::new(),
        });
        self.steps.len() - 1
    }

    fn define(&mut self, step: usize, result: Register, registers: &Registers) {
        self.steps[step].lanes = registers.read(result).collect();
        if let Some(makers) = self.makers.last_mut() {
            makers.insert(result.at, step);
        }
    }

    pub fn begin(&mut self, operation: &Operation, registers: &Registers) -> usize {
        let flow = match &operation.task {
            Task::Do(
                Action::Pure(Pure::Map(_) | Pure::Select { .. } | Pure::Freeze(_)) | Action::Gep(_),
            )
            | Task::Keep(..) => Flow::Lanewise,
            Task::Do(Action::Pure(Pure::Permute { picks, .. })) => Flow::Picked(picks.clone()),
            Task::Do(Action::Load(_)) => Flow::Loaded,
            Task::Do(Action::Store(_)) => Flow::Passed,
            _ => Flow::Mixed,
        };
        let guard = [operation.guard.mask, operation.guard.length].into_iter().flatten();
        let is_access = matches!(flow, Flow::Loaded | Flow::Passed);
        let (before, after) = if is_access { (Some(guard), None) } else { (None, Some(guard)) };
        let operands = before
            .into_iter()
            .flatten()
            .chain(operation.operands.iter().copied())
            .chain(after.into_iter().flatten());
        self.push(operation.site, flow, operands, registers)
    }

    pub fn finish(&mut self, mut step: usize, operation: &Operation, registers: &Registers) {
        let last = self.steps.len() - 1;
        if last > step {
            // A call that ran a body: its result is what the body's last step returned.
            step = self.push(operation.site, Flow::Passed, std::iter::empty(), registers);
            let returned = (Some(last), self.steps[last].lanes.clone());
            self.steps[step].operands.push(returned);
        }
        if operation.result.lanes > 0 {
            self.define(step, operation.result, registers);
        } else {
            self.show_operand(step);
        }
    }

    fn show_operand(&mut self, step: usize) {
        let step = &mut self.steps[step];
        if let (Flow::Passed, Some((_, lanes))) = (&step.flow, step.operands.last()) {
            step.lanes.clone_from(lanes);
        }
    }

    pub fn access(&mut self, lane: usize, address: u64, size: u64, writes: bool) {
        if let Some(step) = self.steps.last_mut() {
            step.accesses.push((lane, address, size, writes));
        }
    }

    pub fn exit(&mut self, site: Site, operand: Register, registers: &Registers) {
        let step = self.push(site, Flow::Passed, [operand].into_iter(), registers);
        self.show_operand(step);
    }

    /// Records the phis of a block just entered.
    pub fn cross(&mut self, function: GlobalId, edge: &Edge, block: &Block, registers: &Registers) {
        for &(to, from) in &edge.moves {
            let maker = self.maker(from);
            let Some(makers) = self.makers.last_mut() else { return };
            match maker {
                Some(maker) => makers.insert(to, maker),
                None => makers.remove(&to),
            };
        }
        for &(inst, register) in &block.phis {
            let step =
                self.push(Site { function, inst }, Flow::Passed, [register].into_iter(), registers);
            self.define(step, register, registers);
        }
    }
}
