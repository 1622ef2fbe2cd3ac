//! Memory at addresses that a loop does not move, whose accesses a vectorizer takes out of the loop.
//!
//! A load that is hoisted is *pinned*: each turn must leave its bytes alone, and reads the value from
//! before the loop. A store that is sunk is *unsettled*: each turn of the source must overwrite its
//! bytes before it reads them, and they are compared only when the loop ends.

use lanehunt_semantics::Scalar;

use super::Halt;
use super::probe::Body;
use super::stage::Stage;
use crate::aliasing::Span;
use crate::case::{Case, Side, Stop};
use crate::goals::leaves;
use crate::lanes::Lane;
use crate::memory::Access;
use crate::terms::{TRUE, Term, Terms, Unknown};

#[derive(Clone, Copy)]
pub struct Pin {
    span: Span,
    scalar: Scalar,
    lane: Lane,
}

impl<'m> Case<'_, 'm> {
    /// Assumes what the source needs in order to run the iteration that it is about to, and the first
    /// of any loop inside. Returns the loads among those whose addresses stay the same.
    pub(super) fn look_ahead(
        &mut self,
        stage: &Stage<'_, 'm>,
    ) -> Result<Vec<(Access, Scalar)>, Stop> {
        let (mut ahead, known) = (stage.clone(), self.t.len());
        let body = Body::at(stage, Side::Source)?;
        let mut memory = std::mem::take(&mut self.memory[0]);
        (self.memory[0].presets, self.memory[0].claims) =
            (memory.presets.clone(), memory.claims.clone());
        let (facts, context) = (self.facts.without_memos(), self.leg().context.clone());
        let outer = (self.contents, self.choice_run, self.choice_counts.clone());
        (self.contents, self.choice_run) = (Some(self.t.fresh(Unknown::State, 1)), known as u32);
        self.leg().context.pins.clear();
        self.leg().context.exclusions = body.insts.iter().map(|&inst| (inst, Vec::new())).collect();
        let flow = &body.program.flow;
        loop {
            let (header, mut ends) =
                (ahead.blocks[0], self.run_iteration(&mut ahead, Side::Source)?);
            let is_inner = |block| {
                block != header
                    && flow.is_header(block)
                    && flow.is_in(block, flow.innermost[header].expect("a loop"))
            };
            let Some(inner) =
                ends.pop_if(|end| end.guard == TRUE && end.block.is_some_and(is_inner))
            else {
                break;
            };
            (ahead.blocks[0], ahead.phis[0]) = (inner.block.expect("a header"), inner.lanes);
        }
        let mut loads = Vec::new();
        for (inst, access) in self
            .marked_accesses()
            .into_iter()
            .filter(|(_, access)| !access.writes && access.guard == TRUE)
        {
            let (shapes, inst) = (body.program.shapes(), body.inst(inst));
            let is_fixed =
                body.is_innermost() && inst.operands.len() == 1 && !body.defines(inst.operands[0]);
            loads.extend(
                shapes
                    .shape(inst.ty)
                    .ok()
                    .filter(|shape| is_fixed && shape.lanes == 1)
                    .map(|shape| (access, shape.scalar)),
            );
        }
        memory.claims = std::mem::take(&mut self.memory[0].claims);
        (self.memory[0], self.leg().context) = (memory, context);
        (self.contents, self.choice_run, self.choice_counts) = outer;
        for fact in std::mem::replace(&mut self.facts, facts).premises() {
            if leaves(self.t, &[fact]).iter().all(|leaf| leaf.index() < known) {
                self.facts.assume(self.t, TRUE, fact);
            }
        }
        for &(access, _) in loads.iter().filter(|_| stage.is_first) {
            self.record(access.span, access.claims, false);
        }
        Ok(loads)
    }

    /// Pins those of the source's coming loads that the target has already made.
    pub(super) fn pin(&mut self, loads: &[(Access, Scalar)]) -> Result<Vec<Pin>, Stop> {
        let mut pins = Vec::new();
        for &(Access { span, .. }, scalar) in loads {
            if self.memory[1].visits.contains_key(&(span.root, span.base, span.start, false)) {
                pins.push(Pin {
                    span,
                    scalar,
                    lane: self.read(Side::Target, Span { backing: None, ..span }, TRUE, scalar)?.0,
                });
            }
        }
        Ok(pins)
    }

    /// What memory held at an address when the segment began, if that is pinned.
    pub fn pinned(&self, span: Span, scalar: Scalar) -> Option<Lane> {
        let pins = &self.leg.as_ref()?.context.pins;
        pins.iter()
            .find(|pin| {
                (pin.span.base, pin.span.start, pin.scalar) == (span.base, span.start, scalar)
            })
            .map(|pin| pin.lane)
    }

    /// The source's first access of these bytes in every run of the segment, and how many writes came before.
    fn certain_access(&self, span: Span, writes: bool) -> Option<(Access, usize)> {
        let accesses = self.memory[0].by_start.get(&(span.root, span.base, span.start))?;
        accesses.iter().copied().find(|(access, _)| {
            (access.guard, access.writes, access.span.end) == (TRUE, writes, span.end)
        })
    }

    pub(super) fn keep_pins(&mut self) -> Result<(), Halt> {
        for Pin { span, scalar, lane } in self.leg().context.pins.clone() {
            let backing = self.certain_access(span, false).map(|(access, _)| access.claims);
            if self.read(Side::Target, Span { backing, ..span }, TRUE, scalar)?.0 != lane {
                return Err(Halt::failed(
                    "it cannot show that a turn leaves a hoisted load's bytes alone",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn overwrite_unsettled(&mut self, unsettled: &[Span]) -> Result<(), Halt> {
        let failure = || {
            Halt::failed("it cannot show that the source never reads what a sunk store leaves out")
        };
        for &span in unsettled {
            let (write, position) = self.certain_access(span, true).ok_or_else(failure)?;
            let earlier = self.memory[0]
                .by_start
                .values()
                .flatten()
                .filter(|&&(access, before)| !access.writes && before <= position);
            let earlier: Vec<_> = earlier.map(|(access, _)| access.span).collect();
            if !earlier.into_iter().all(|read| self.is_apart(read, write.span)) {
                return Err(failure());
            }
        }
        Ok(())
    }
}

/// Whether a term is the same in every iteration, given how many terms there were before the loop.
pub fn is_fixed(t: &Terms, term: Term, known: usize) -> bool {
    leaves(t, &[term]).iter().all(|&leaf| leaf.index() < known && !t.is_chosen(leaf))
}
