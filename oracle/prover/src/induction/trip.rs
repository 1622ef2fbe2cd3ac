//! What follows from the source's being defined in every iteration of a loop, from the first to the last.

use indexmap::{IndexMap, IndexSet};
use lanehunt_ir::{BinOp, InstId, IntPredicate, Op, Value};
use lanehunt_semantics::{Action, Domain, IntOp, Pure};

use super::cells::is_fixed;
use super::probe::Body;
use super::stage::Stage;
use super::{Halt, Induction};
use crate::aliasing::{Instance, Span};
use crate::case::{Case, Side, Stop};
use crate::goals::leaves;
use crate::lanes::Lane;
use crate::memory::Access;
use crate::terms::{Kind, TRUE, Term, Terms, Unknown, ones, signed};

const MOST_GUESSES: usize = 4;

#[derive(Clone, Copy)]
pub struct Counter {
    pub start: Lane,
    pub step: Term,
}

/// One execution of the source's loop.
#[derive(Clone)]
pub struct Trip {
    /// For each lane of its phis.
    pub counters: Vec<Option<Counter>>,
    /// The number of its last iteration, once that is shown.
    pub last: Option<Term>,
    /// The bytes that every iteration but the last writes, and none reads there.
    pub overwritten: Vec<Span>,
}

/// One iteration, on any data.
struct Iteration {
    facts: Vec<Term>,
    leaves: Term,
    goes_on: Term,
    /// When it goes on, but the next iteration would not find the phis as it is taken to.
    loses_form: Term,
    accesses: Vec<(InstId, Access)>,
}

impl Counter {
    pub fn at(self, t: &mut Terms, count: Term) -> Lane {
        let width = t.width(self.step);
        let count = t.resize(t.width(count), width, false, count);
        // As so many more additions of the step would leave it.
        let (count, more) = t.split(count);
        let distance = t.int(IntOp::Mul, width, count, self.step);
        Lane {
            bits: t.combine(width, &[(self.start.bits, 1), (distance, 1), (self.step, more)], 0),
            ..self.start
        }
    }
}

impl<'a, 'm> Induction<'a, 'm> {
    /// Guesses at the number of the last iteration, from the trip count that the target works out.
    pub(super) fn lasts(
        &mut self,
        stage: &Stage<'a, 'm>,
        body: &Body<'a, 'm>,
        counters: &[Option<Counter>],
        stride: u32,
    ) -> Result<Vec<Term>, Stop> {
        let (function, frame) = (body.program.function(), &stage.frames[1]);
        let mut counts: Vec<(Value, u32)> = Vec::new();
        for (id, inst) in function.body() {
            match body.action(id) {
                Some(Action::Pure(Pure::ActiveLaneMask { .. })) if frame.has_run(id) => {
                    counts.push((inst.operands[2], 1))
                }
                // A folded tail rounds the count up first.
                _ if inst.op == Op::Binary(BinOp::URem) && frame.has_run(id) => {
                    counts.extend([(inst.operands[0], 1), (inst.operands[0], stride)])
                }
                _ => {}
            }
        }
        counts.sort_by_key(|&(_, less)| less != 1);
        let values: Vec<_> = counts.iter().map(|&(value, _)| value).collect();
        let lanes =
            self.at(stage, &[], |case, mut stage| case.in_turn(&mut stage, body, &values))?;
        let falls = |counter: &&Counter| {
            body.length().is_some()
                && self.t.value(counter.step) == Some(ones(self.t.width(counter.step)))
        };
        let left: Vec<_> = counters
            .iter()
            .flatten()
            .filter(falls)
            .map(|counter| (counter.start.bits, 1))
            .collect();
        let all = left
            .into_iter()
            .chain(lanes.iter().zip(&counts).rev().map(|(lane, &(_, less))| (lane.bits, less)));
        let mut lasts: Vec<_> = all
            .map(|(count, less)| {
                (less != 1, self.t.int_with(IntOp::Sub, self.t.width(count), count, less.into()))
            })
            .collect();
        lasts.sort_by_key(|&(is_rounded, _)| is_rounded);
        Ok(lasts.into_iter().map(|(_, last)| last).collect::<IndexSet<_>>().into_iter().collect())
    }

    /// The same from the source's own exits, since the target does not spell out a constant count.
    pub(super) fn constant_lasts(
        &mut self,
        stage: &Stage<'a, 'm>,
        body: &Body<'a, 'm>,
        width: u32,
    ) -> Result<Vec<Term>, Stop> {
        let exits = body.insts.iter().filter(|&&id| body.program.flow.is_steering[id]);
        let compares = exits.map(|&id| body.inst(id)).filter(|inst| matches!(inst.op, Op::ICmp(_)));
        let operands: Vec<_> = compares.flat_map(|inst| inst.operands.iter().copied()).collect();
        let lanes =
            self.at(stage, &[], |case, mut stage| case.in_turn(&mut stage, body, &operands))?;
        let mut distances = Vec::new();
        for pair in lanes.chunks(2) {
            let own = self.t.width(pair[0].bits);
            let distance = self.t.int(IntOp::Sub, own, pair[0].bits, pair[1].bits);
            distances.extend(self.t.value(distance).map(|bits| signed(own, bits).unsigned_abs()));
        }
        let lasts = distances.into_iter().min().into_iter().flat_map(|least| [least, least + 1]);
        Ok(lasts.map(|last| self.t.constant(width, last)).collect())
    }

    /// Gives a stage at the first iteration its trip, with the first of `lasts` that is right.
    pub(super) fn start_trip(
        &mut self,
        stage: &mut Stage<'a, 'm>,
        trip: Trip,
        width: u32,
        lasts: &[Term],
    ) -> Result<(), Halt> {
        let terms =
            trip.counters.iter().flatten().flat_map(|counter| [counter.start.bits, counter.step]);
        let integers: Vec<_> = terms.collect();
        let is_loaded = |leaf: &Term| {
            !matches!(self.t[*leaf].kind, Kind::Var(Unknown::Argument(_) | Unknown::Start(_)))
        };
        stage.context.counters.extend(leaves(self.t, &integers).into_iter().filter(is_loaded));
        stage.context.trip = Some(trip);
        for &last in lasts
            .iter()
            .filter(|&&last| self.t.width(last) == width)
            .take(MOST_GUESSES)
            .collect::<Vec<_>>()
        {
            let mut guessed = stage.clone();
            guessed.context.counters.extend(leaves(self.t, &[last]));
            let (number, some) = self.some_iteration(&guessed, last)?;
            // By induction, an iteration then runs if and only if its number is at most `last`.
            let is_last = self.t.equal(number, last);
            let wrong = self.t.choose(is_last, some.goes_on, some.leaves);
            let wrong = self.t.or(wrong, some.loses_form);
            if self.at(&guessed, &some.facts, |case, _| case.is_impossible(wrong)) {
                *stage = guessed;
                let (fixed, is_read) =
                    (
                        some.accesses.iter().map(|(_, access)| access).filter(|access| {
                            access.writes
                                && self.t.parts(Kind::And, access.guard).iter().all(|part| {
                                    self.t.parts(Kind::And, some.goes_on).contains(part)
                                })
                                && is_fixed(self.t, access.span.base, number.index())
                        }),
                        |span: Span| {
                            some.accesses
                                .iter()
                                .any(|(_, other)| !other.writes && other.span.base == span.base)
                        },
                    );
                let trip = stage.context.trip.as_mut().expect("it has been set");
                (trip.last, trip.overwritten) = (
                    Some(last),
                    fixed.map(|access| access.span).filter(|&span| !is_read(span)).collect(),
                );
                return self.assume_whole_trip(stage, last, number, &some);
            }
        }
        Ok(())
    }

    fn some_iteration(
        &mut self,
        stage: &Stage<'a, 'm>,
        last: Term,
    ) -> Result<(Term, Iteration), Stop> {
        let width = self.t.width(last);
        let number = self.t.fresh(Unknown::Turn, width);
        let runs = self.t.compare(IntPredicate::Ule, width, number, last);
        Ok((number, self.iteration(stage, number, &[runs])?))
    }

    fn iteration(
        &mut self,
        stage: &Stage<'a, 'm>,
        number: Term,
        conditions: &[Term],
    ) -> Result<Iteration, Stop> {
        let (mut stage, body) = (stage.clone(), Body::at(stage, Side::Source)?);
        self.forget_memory(&mut stage);
        stage.forget_choices(self.t.len() as u32);
        stage.context.pins.clear();
        stage.context.exclusions = body.insts.iter().map(|&inst| (inst, Vec::new())).collect();
        self.at(&stage, conditions, |case, mut stage| {
            stage.phis[0] = case.any_state(&body, &stage.phis[0]);
            let counters = case.leg().context.trip.clone().expect("it has been started").counters;
            for (lane, counter) in stage.phis[0].iter_mut().zip(&counters) {
                *lane = counter.map_or(*lane, |counter| counter.at(case.t, number));
            }
            let known = case.roots.len();
            let ends = case.run_iteration(&mut stage, Side::Source)?;
            let [leaves, goes_on] = [false, true].map(|stays| {
                let guards =
                    ends.iter().filter(|end| (end.block == Some(stage.blocks[0])) == stays);
                case.t.any(&guards.map(|end| end.guard).collect::<Vec<_>>())
            });
            let next = case.t.plus(number, 1);
            let mut losses = Vec::new();
            for end in ends.iter().filter(|end| end.block == Some(stage.blocks[0])) {
                for ((after, before), counter) in
                    end.lanes.iter().zip(&stage.phis[0]).zip(&counters)
                {
                    let mut kept = vec![case.t.truth(after.root == before.root)];
                    if let Some(counter) = counter {
                        let taken = counter.at(case.t, next);
                        // More poison than the real iteration has would give facts that are false.
                        let is_usable = case.t.not(taken.poison);
                        kept.extend([
                            case.t.equal(taken.bits, after.bits),
                            case.t.or(is_usable, after.poison),
                        ]);
                    }
                    let is_kept = case.t.all(&kept);
                    let is_lost = case.t.not(is_kept);
                    losses.push(case.t.and(end.guard, is_lost));
                }
            }
            let loses_form = case.t.any(&losses);
            let facts = [conditions, &case.facts_since_start()].concat();
            debug_assert_eq!(known, case.roots.len(), "all the objects are known from the start");
            Ok(Iteration { facts, leaves, goes_on, loses_form, accesses: case.marked_accesses() })
        })
    }

    fn assume_whole_trip(
        &mut self,
        stage: &mut Stage<'a, 'm>,
        last: Term,
        number: Term,
        some: &Iteration,
    ) -> Result<(), Halt> {
        let (width, known) = (self.t.width(last), self.t.len());
        let mut facts = Vec::new();
        for end in [self.t.constant(width, 0), last] {
            facts.extend(self.iteration(stage, end, &[])?.facts);
        }
        // Those about data are of no use, since no other term holds these unknowns.
        facts.retain(|&fact| leaves(self.t, &[fact]).iter().all(|leaf| leaf.index() < known));
        for (_, access) in some.accesses.iter().filter(|(_, access)| access.guard == TRUE) {
            // An access that every iteration moves by a small stride, within an object that is
            // smaller than half the addresses, cannot wrap.
            let (_, addends) = self.t.addends(access.span.base);
            if let [&(term, stride)] = addends
                .iter()
                .filter(|addend| !is_fixed(self.t, addend.0, number.index()))
                .collect::<Vec<_>>()[..]
                && let stride = signed(width, stride).unsigned_abs()
                && term == number
                && stride < 1 << (width - 3)
            {
                facts.push(self.t.compare_with(
                    IntPredicate::Ule,
                    width,
                    last,
                    (ones(width) >> 1) / stride,
                ));
            }
        }
        facts.into_iter().for_each(|fact| stage.facts.assume(self.t, TRUE, fact));
        let mut steps = self.programs[1].steps.values().flatten().flatten();
        if steps.any(|step| step.claim.as_ref().is_some_and(|claim| !claim.noalias.is_empty())) {
            self.exclude_meetings(stage, last, some)?;
        }
        Ok(())
    }

    /// Finds the accesses that the run-time checks keep apart in any two iterations.
    fn exclude_meetings(
        &mut self,
        stage: &mut Stage<'a, 'm>,
        last: Term,
        one: &Iteration,
    ) -> Result<(), Halt> {
        let (_, other) = self.some_iteration(stage, last)?;
        let facts = [&one.facts[..], &other.facts].concat();
        let by_inst = |iteration: &Iteration| {
            let mut groups = IndexMap::<InstId, Vec<Access>>::new();
            iteration
                .accesses
                .iter()
                .for_each(|&(inst, access)| groups.entry(inst).or_default().push(access));
            groups
        };
        let (firsts, seconds) = (by_inst(one), by_inst(&other));
        let mut apart = Vec::new();
        self.at(stage, &facts, |case, _| {
            for (index, (&a, first)) in firsts.iter().enumerate() {
                for (&b, second) in seconds
                    .iter()
                    .filter(|(b, _)| firsts.get_index_of(*b).is_some_and(|other| other > index))
                {
                    let pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
                    let mut meetings = pairs
                        .map(|(a, b)| {
                            let cases = [a.guard, b.guard, case.overlap(a.span, b.span)];
                            case.t.all(&cases)
                        })
                        .collect::<Vec<_>>()
                        .into_iter();
                    if first.iter().chain(second).any(|access| access.writes)
                        && meetings.all(|meeting| case.core_excludes(meeting))
                    {
                        apart.extend([(a, b), (b, a)]);
                    }
                }
            }
        });
        apart.into_iter().for_each(|(a, b)| stage.context.exclusions.entry(a).or_default().push(b));
        Ok(())
    }
}

impl Case<'_, '_> {
    /// The source's accesses so far whose instructions have exclusions, each with its instruction.
    pub(super) fn marked_accesses(&self) -> Vec<(InstId, Access)> {
        let memory = &self.memory[0];
        let members = memory.groups.values().flat_map(|group| &group.members);
        let named =
            members.filter_map(|&access| match memory.claims[access.claims].scopes.last()? {
                &Instance::Instruction(inst) => Some((inst, access)),
                _ => None,
            });
        named.collect()
    }
}
