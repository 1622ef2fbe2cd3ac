//! How each phi of a loop's header changes in one turn, from any state.

use lanehunt_ir::{Inst, InstId, Op, Value};
use lanehunt_semantics::{Action, Domain, IntOp, Lanes, Pure, Scalar, scalars};
use rustc_hash::FxHashSet;

use super::cells::is_fixed;
use super::stage::Stage;
use crate::case::{Case, Side, Stop, unsupported};
use crate::lanes::Lane;
use crate::program::Program;
use crate::terms::{FALSE, Kind, Term, Unknown};

/// A loop of one side.
pub struct Body<'a, 'm> {
    pub program: &'a Program<'m>,
    side: Side,
    pub index: usize,
    /// In the order in which they run.
    pub insts: Vec<InstId>,
    pub phis: Vec<Phi>,
}

pub struct Phi {
    pub id: InstId,
    /// Its place among the lanes of all the phis.
    pub lanes: std::ops::Range<usize>,
    pub scalar: Scalar,
    /// What it is given for the next turn.
    pub next: Value,
}

/// One lane of a phi.
#[derive(Clone, Copy)]
pub struct Change {
    pub before: Lane,
    pub after: Lane,
    /// What each turn adds, if that is always the same.
    pub step: Option<Term>,
    /// The causes of poison in a turn that are the same in all.
    pub step_poison: Term,
}

impl<'a, 'm> Body<'a, 'm> {
    /// The loop whose header a side is at.
    pub fn at(stage: &Stage<'a, 'm>, side: Side) -> Result<Self, Stop> {
        let (program, header) = (stage.frames[side as usize].program, stage.blocks[side as usize]);
        let (flow, function) = (&program.flow, program.function());
        let index = flow.innermost[header].expect("a header is in its loop");
        let positions = flow.loops[index].positions.clone();
        let insts =
            positions.flat_map(|position| &function.blocks[flow.order[position as usize]].insts);
        let mut phis: Vec<Phi> = Vec::new();
        for &id in &function.blocks[header].insts {
            let Inst { op: Op::Phi(blocks), operands, ty, .. } = &function.insts[id] else { break };
            let mut nexts = blocks
                .iter()
                .zip(operands)
                .filter(|&(&from, _)| flow.is_in(from, index))
                .map(|(_, &next)| next);
            let next = nexts.next().expect("a loop has a latch");
            if nexts.any(|other| other != next) {
                return unsupported("a loop with several latches");
            }
            let (shape, first) =
                (program.shapes().shape(*ty)?, phis.last().map_or(0, |last| last.lanes.end));
            phis.push(Phi {
                id,
                lanes: first..first + shape.lanes as usize,
                scalar: shape.scalar,
                next,
            });
        }
        Ok(Self { program, side, index, insts: insts.copied().collect(), phis })
    }

    pub fn inst(&self, id: InstId) -> &'m Inst {
        &self.program.function().insts[id]
    }

    pub fn action(&self, id: InstId) -> Option<&'a Action> {
        Some(&self.program.steps[id].as_ref()?.as_ref().ok()?.lowered.action)
    }

    pub fn is_innermost(&self) -> bool {
        self.program.flow.is_innermost(self.index)
    }

    pub fn defines(&self, value: Value) -> bool {
        matches!(value, Value::Inst(id) if self.insts.contains(&id))
    }

    /// The instruction that says how many lanes a turn takes, and the most that it can say.
    pub fn length(&self) -> Option<(InstId, u32)> {
        self.insts.iter().filter(|_| self.is_innermost()).find_map(|&id| match self.action(id)? {
            Action::Pure(Pure::VectorLength { most, .. }) => Some((id, *most)),
            _ => None,
        })
    }

    /// The instructions of one turn that some values are made from, looking through those that pass.
    fn slice(
        &self,
        values: impl Iterator<Item = Value>,
        passes: impl Fn(InstId) -> bool,
    ) -> FxHashSet<InstId> {
        let (mut slice, mut waiting) = (FxHashSet::default(), values.collect::<Vec<_>>());
        let inside: FxHashSet<_> = self.insts.iter().copied().collect();
        while let Some(value) = waiting.pop() {
            if let Value::Inst(id) = value
                && inside.contains(&id)
                && slice.insert(id)
                && passes(id)
                && self.phis.iter().all(|phi| phi.id != id)
            {
                waiting.extend(&self.inst(id).operands);
            }
        }
        slice
    }

    /// Whether a phi's next value is made from its last.
    pub fn is_cyclic(&self, phi: &Phi) -> bool {
        self.slice([phi.next].into_iter(), |_| true).contains(&phi.id)
    }
}

impl<'m> Case<'_, 'm> {
    /// The lanes of some values in a turn that starts as a stage has it. What is loaded, or comes
    /// through a branch, may be anything.
    pub(super) fn in_turn(
        &mut self,
        stage: &mut Stage<'_, 'm>,
        body: &Body<'_, 'm>,
        values: &[Value],
    ) -> Result<Vec<Lane>, Stop> {
        self.turn_to(body.side);
        let (frame, phis) =
            (&mut stage.frames[body.side as usize], &stage.phis[body.side as usize]);
        frame.position = body.program.flow.loops[body.index].positions.start;
        let is_pure = |id| matches!(body.action(id), Some(Action::Pure(_) | Action::Gep(_)));
        let slice = body.slice(values.iter().copied(), is_pure);
        for &id in body.insts.iter().filter(|id| slice.contains(id)) {
            let mut lanes = Vec::new();
            match (body.phis.iter().find(|phi| phi.id == id), &body.program.steps[id]) {
                (Some(phi), _) => lanes.extend(&phis[phi.lanes.clone()]),
                (_, Some(Ok(step))) if is_pure(id) => {
                    self.step(frame, Some(id), step, &mut lanes)?
                }
                _ => lanes.extend(
                    scalars(&body.program.shapes().fields(body.inst(id).ty)?)
                        .map(|scalar| self.any_lane(scalar, None)),
                ),
            }
            self.define(frame, id, &lanes);
        }
        let mut lanes = Vec::new();
        values.iter().try_for_each(|&value| self.value(frame, value, &mut lanes))?;
        Ok(lanes)
    }

    /// Lanes for the phis of a loop that may be anything, based on what they were on entry.
    pub(super) fn any_state(&mut self, body: &Body, entry: &[Lane]) -> Vec<Lane> {
        let slots = body
            .phis
            .iter()
            .flat_map(|phi| phi.lanes.clone().map(|lane| (phi.scalar, entry[lane].root)));
        slots.map(|(scalar, root)| self.any_lane(scalar, root)).collect()
    }

    pub(super) fn any_lane(&mut self, scalar: Scalar, root: Option<Term>) -> Lane {
        let [bits, poison] = [scalar.width(), 1].map(|width| self.t.fresh(Unknown::State, width));
        Lane { root, bits, poison, ..self.constant(scalar, 0) }
    }

    /// A turn with an explicit vector length is taken to have one lane.
    pub(super) fn changes(
        &mut self,
        mut stage: Stage<'_, 'm>,
        body: &Body<'_, 'm>,
    ) -> Result<Vec<Change>, Stop> {
        let (side, known) = (body.side as usize, self.t.len());
        let entry = std::mem::take(&mut stage.phis[side]);
        stage.phis[side] = self.any_state(body, &entry);
        if let Some((id, _)) = body.length() {
            let length = self.in_turn(&mut stage, body, &[Value::Inst(id)])?[0].bits;
            let one = self.t.constant(self.t.width(length), 1);
            self.leg().context.known.insert(length, one);
        }
        let nexts: Vec<_> = body.phis.iter().map(|phi| phi.next).collect();
        let afters = self.in_turn(&mut stage, body, &nexts)?;
        let scalars = body.phis.iter().flat_map(|phi| phi.lanes.clone().map(|_| phi.scalar));
        let lanes = stage.phis[side].iter().zip(afters).zip(scalars.zip(entry));
        let changes = lanes.map(|((&before, after), (scalar, entry))| {
            let counts = scalar.format().is_none()
                && scalar.width() > 1
                && (after.root, after.undef, entry.undef) == (before.root, FALSE, FALSE);
            let step =
                counts.then(|| self.t.int(IntOp::Sub, scalar.width(), after.bits, before.bits));
            let mut causes = self.t.parts(Kind::Or, after.poison);
            causes.retain(|cause| is_fixed(self.t, *cause, known));
            let step = step.filter(|&step| is_fixed(self.t, step, known));
            Change { before, after, step, step_poison: self.t.any(&causes) }
        });
        Ok(changes.collect())
    }
}
