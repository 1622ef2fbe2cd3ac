//! Takes both sides from each pair of headers to the next.

use lanehunt_ir::{BlockId, IntPredicate, Value, print_block_label};
use lanehunt_semantics::{Domain, IntOp, Lanes, Scalar, scalars};

use super::claims::Class;
use super::leg::End;
use super::probe::Body;
use super::relation::Relation;
use super::stage::Stage;
use super::{Failure, Halt, Induction};
use crate::case::{Case, Side, Stop, unsupported};
use crate::execute::Frame;
use crate::goals::leaves;
use crate::memory::Access;
use crate::terms::{FALSE, TRUE, Term, Terms, Unknown};

/// How many ways there may be out of one stage.
const MOST_CASES: usize = 600;
/// After this many failures, no more leads are sought.
const MOST_FAILURES: usize = 3;

/// A loop of the target that a segment is in.
#[derive(Clone)]
struct Open {
    headers: [BlockId; 2],
    relation: Relation,
    turn: Term,
    /// The terms that there were before it was entered.
    known: usize,
}

/// Part of the runs that start at a stage.
#[derive(Clone, Default)]
struct Plan {
    conditions: Vec<Term>,
    /// The explicit vector length, and its value.
    length: Option<(Term, u32)>,
    /// The most iterations that the source runs, and how many of them are known to go on.
    iterations: u32,
    stays: u32,
    /// Whether the one after those is known to be the last.
    ends: bool,
}

enum Ending<'a, 'm> {
    Closed,
    Returns,
    /// At the header of a loop that is not open.
    Enters(Box<Stage<'a, 'm>>),
    Split(Term),
}

impl<'a, 'm> Induction<'a, 'm> {
    pub(super) fn start(&mut self) -> Result<(), Halt> {
        let programs = self.programs;
        let entry = Stage::new(programs);
        let entry = self.at(&entry, &[], |case, mut stage| {
            stage.arguments = case.arguments()?;
            case.name_all_globals()?;
            let arguments: Vec<_> = stage.arguments.iter().map(|&(_, lane)| lane).collect();
            for side in [Side::Source, Side::Target] {
                case.turn_to(side);
                stage.frames[side as usize] =
                    Frame::new(&programs[side as usize], &case.parameters(&arguments)?);
            }
            case.discharge(&stage, "the target's parameters keep their promises")?;
            stage.absorb(case);
            Ok::<_, Halt>(stage)
        })?;
        self.follow(&entry, &[], vec![Plan { iterations: 1, ..Plan::default() }])
    }

    /// Proves the segments that start at a stage, and then the loops that they enter.
    fn follow(
        &mut self,
        stage: &Stage<'a, 'm>,
        open: &[Open],
        mut plans: Vec<Plan>,
    ) -> Result<(), Halt> {
        let (mut entered, mut failures, mut cases) = (Vec::new(), Vec::<Failure>::new(), 0);
        while let Some(plan) = plans.pop().filter(|_| failures.len() < MOST_FAILURES) {
            cases += 1;
            if cases > MOST_CASES || self.t.work > self.limit || self.arithmetic.asker.left == 0 {
                return Err(failures.pop().map_or(Stop::TooLarge.into(), Halt::Failed));
            }
            let mut classes = Vec::new();
            match self.at(stage, &plan.conditions, |case, stage| {
                case.segment(stage, open, &plan, &mut classes)
            }) {
                Ok(Ending::Closed) => {}
                Ok(Ending::Returns) => self.returns = true,
                Ok(Ending::Enters(stage)) => entered.push(stage),
                Ok(Ending::Split(condition)) => {
                    plans.extend([condition, self.t.not(condition)].map(|condition| Plan {
                        conditions: [&plan.conditions[..], &[condition]].concat(),
                        ..plan.clone()
                    }))
                }
                Err(Halt::Failed(failure)) if !failure.leads.is_empty() => failures.push(failure),
                Err(halt) if failures.is_empty() => return Err(halt),
                Err(_) => break,
            }
            self.classes.extend(classes);
        }
        let all = failures
            .into_iter()
            .reduce(|first, other| Failure { leads: [first.leads, other.leads].concat(), ..first });
        all.map_or(Ok(()), |failure| Err(Halt::Failed(failure)))?;
        entered.into_iter().try_for_each(|stage| self.enter(*stage, open))
    }

    /// Proves a loop that both sides have just reached, and all that follows it.
    fn enter(&mut self, mut stage: Stage<'a, 'm>, outer: &[Open]) -> Result<(), Halt> {
        let depth = outer
            .iter()
            .take_while(|open| self.is_inside(Side::Target, open, stage.blocks))
            .count();
        let mut open = outer[..depth].to_vec();
        if !open.iter().all(|open| self.is_inside(Side::Source, open, stage.blocks)) {
            return Err(Halt::failed("the loops of the two sides nest alike"));
        }
        let known = self.t.len();
        let mut relation = self.relate(&mut stage)?;
        let width = relation.width(self.t);
        let name = print_block_label(self.programs[1].function(), stage.blocks[1]);
        let kept = self.at(&stage, &[], |case, stage| {
            let zero = case.t.constant(width, 0);
            case.turn_to(Side::Target);
            relation.demand(case, zero, [&stage.phis[0], &stage.phis[1]]);
            case.discharge(
                &stage,
                &format!("the phis of {name} are related to the source's on entry"),
            )?;
            Ok::<_, Halt>(case.which_hold(&relation, zero))
        })?;
        relation.keep_bounds(&kept);
        stage.context.incidental.clear();
        if let Some(left) = outer.get(depth) {
            self.forget_since(&mut stage, left.known);
        }
        self.forget_memory(&mut stage);
        loop {
            let turn = self.t.fresh(Unknown::Turn, width);
            let bounds = relation.bounds(self.t, turn);
            let inside = self.at(&stage, &bounds, |case, mut stage| {
                stage.phis = relation.any_state(case, turn);
                stage.absorb(case);
                stage
            });
            open.truncate(depth);
            open.push(Open { headers: stage.blocks, relation: relation.clone(), turn, known });
            let plans = self.plans(&inside, &relation, turn)?;
            match self.follow(&inside, &open, plans) {
                Err(Halt::Retry(own, kept)) if own == depth => relation.keep_bounds(&kept),
                outcome => return outcome,
            }
        }
    }

    fn is_inside(&self, side: Side, open: &Open, blocks: [BlockId; 2]) -> bool {
        let (flow, side) = (&self.programs[side as usize].flow, side as usize);
        flow.innermost[open.headers[side]].is_some_and(|each| flow.is_in(blocks[side], each))
    }

    /// Drops the facts about a loop that has ended, which would only slow the solver.
    fn forget_since(&mut self, stage: &mut Stage, known: usize) {
        let facts = std::mem::take(&mut stage.facts).premises();
        for fact in facts {
            if leaves(self.t, &[fact]).iter().all(|leaf| leaf.index() < known) {
                stage.facts.assume(self.t, TRUE, fact);
            }
        }
    }

    /// The cases of one turn, by how many iterations it stands for.
    fn plans(
        &mut self,
        stage: &Stage<'a, 'm>,
        relation: &Relation,
        turn: Term,
    ) -> Result<Vec<Plan>, Halt> {
        let (body, remaining) = (Body::at(stage, Side::Target)?, relation.remaining(self.t, turn));
        self.at(stage, &[], |case, mut stage| {
            let Some(left) = remaining else {
                return Ok(vec![Plan { iterations: relation.stride, ..Plan::default() }]);
            };
            let width = case.t.width(left);
            // A turn of so many iterations either leaves more, or has the last among them.
            let going_on = |t: &mut Terms, count: u32| Plan {
                conditions: vec![t.compare_with(IntPredicate::Uge, width, left, count.into())],
                iterations: count,
                stays: count,
                ..Plan::default()
            };
            let ending = |t: &mut Terms, count: u32| Plan {
                conditions: vec![t.compare_with(IntPredicate::Eq, width, left, (count - 1).into())],
                iterations: count,
                stays: count - 1,
                ends: true,
                length: None,
            };
            let Some((id, most)) = body.length().filter(|_| width >= 32) else {
                let is_partial = case.t.compare_with(
                    IntPredicate::Ult,
                    width,
                    left,
                    (relation.stride - 1).into(),
                );
                let least = if case.is_impossible(is_partial) { relation.stride } else { 1 };
                let endings: Vec<_> =
                    (least..=relation.stride).map(|count| ending(case.t, count)).collect();
                return Ok([vec![going_on(case.t, relation.stride)], endings].concat());
            };
            let length = case.in_turn(&mut stage, &body, &[Value::Inst(id)])?[0].bits;
            case.goals.clear();
            let wide = case.t.resize(32, width, false, length);
            let before = case.t.int_with(IntOp::Sub, width, wide, 1);
            let is_within = [
                case.t.compare_with(IntPredicate::Ult, width, before, most.into()),
                case.t.compare(IntPredicate::Ule, width, before, left),
            ];
            is_within.into_iter().for_each(|claim| case.show(TRUE, claim));
            case.discharge(&stage, "the vector length is within what is left")?;
            let is_short = [
                case.t.compare_with(IntPredicate::Ule, width, wide, (most / 2).into()),
                case.t.compare(IntPredicate::Ule, width, wide, left),
            ];
            let is_short = case.t.all(&is_short);
            let least = if case.is_impossible(is_short) { most / 2 + 1 } else { 1 };
            let mut plans: Vec<_> = (least..=most).map(|count| going_on(case.t, count)).collect();
            plans.extend((1..=most).map(|count| ending(case.t, count)));
            for plan in &mut plans {
                plan.length = Some((length, plan.iterations));
                plan.conditions.push(case.t.compare_with(
                    IntPredicate::Eq,
                    32,
                    length,
                    plan.iterations.into(),
                ));
            }
            Ok(plans)
        })
    }
}

impl<'m> Case<'_, 'm> {
    fn segment<'a>(
        &mut self,
        mut stage: Stage<'a, 'm>,
        open: &[Open],
        plan: &Plan,
        classes: &mut Vec<Class>,
    ) -> Result<Ending<'a, 'm>, Halt> {
        let start = stage.blocks;
        let mut loads = Vec::new();
        let [source, target] = match self.run_both(&mut stage, plan, &mut loads) {
            Ok(Some(ends)) => ends,
            Ok(None) => return Ok(Ending::Closed),
            Err(Stop::Split(condition)) => return Ok(Ending::Split(condition)),
            Err(stop) => return Err(stop.into()),
        };
        let name = print_block_label(self.programs[1].function(), start[1]);
        let closes = open.iter().position(|open| Some(open.headers[1]) == target.block);
        if source.block.is_some() != target.block.is_some()
            || closes.is_some_and(|depth| Some(open[depth].headers[0]) != source.block)
        {
            self.goals.clear();
            self.demand(FALSE);
            self.discharge(&stage, &format!("both sides go the same way after {name}"))?;
            return Ok(Ending::Closed);
        }
        if !stage.has_lost_no_licence(self) {
            return Err(Halt::failed(
                "it does not cover fast-math flags that differ from one loop to the next",
            ));
        }
        let mut lanes = [source.lanes, target.lanes];
        if target.block.is_none() {
            for (scalar, (&expected, &actual)) in
                scalars(&self.program().contract.result).zip(lanes[0].iter().zip(&lanes[1]))
            {
                self.refines(TRUE, scalar, expected, actual);
            }
        }
        if self
            .memory
            .iter()
            .flat_map(|memory| &memory.writes)
            .any(|write| write.lane.undef != FALSE)
        {
            return Err(Halt::failed("it does not cover a store of undef"));
        }
        let unsettled = open.last().map_or(&[][..], |open| &open.relation.unsettled);
        self.overwrite_unsettled(unsettled)?;
        if open.is_empty() {
            self.check_initializes(target.block.is_none())?;
        }
        self.compare_effects(if closes.is_some_and(|depth| depth + 1 == open.len()) {
            unsettled
        } else {
            &[]
        })?;
        if source.block == Some(start[0]) {
            self.keep_pins()?;
        }
        self.discharge(
            &stage,
            &format!("the target is defined and refines the source from {name} on"),
        )?;
        classes.extend(self.classes());
        // An empty case would leave accesses that stand for nothing, or a loop that nothing leads to.
        let enters = target.block.is_some() && closes.is_none();
        if (enters && !open.is_empty() && self.core_excludes(TRUE))
            || (classes.iter().any(|class| class.backing.is_none()) && self.is_impossible(TRUE))
        {
            classes.clear();
            return Ok(Ending::Closed);
        }

        let Some(blocks) = source.block.zip(target.block).map(<[BlockId; 2]>::from) else {
            return Ok(Ending::Returns);
        };
        let Some(depth) = closes else {
            if let Some(Open { relation, turn, .. }) =
                open.last().filter(|_| source.block == Some(start[0]) && plan.length.is_none())
            {
                let next = self.t.plus(*turn, 1);
                relation.restate_counters(self, next, &mut lanes[0]);
            }
            let pins = if source.block == Some(start[0]) {
                self.leg().context.pins.clone()
            } else {
                self.pin(&loads)?
            };
            stage.absorb(self);
            stage.context.pins = pins;
            if source.block == Some(start[0]) {
                stage.context.incidental = self.facts_since_start().into_iter().collect();
            }
            if stage.is_first {
                (stage.context.trip, stage.context.exclusions) = Default::default();
            }
            (stage.blocks, stage.phis) = (blocks, std::mem::take(&mut lanes));
            return Ok(Ending::Enters(Box::new(stage)));
        };
        let Open { relation, turn, .. } = &open[depth];
        let turns = plan.length.filter(|_| depth + 1 == open.len()).map_or(1, |(_, count)| count);
        let next = self.t.plus(*turn, turns.into());
        let kept = self.which_hold(relation, next);
        if kept.contains(&false) {
            return Err(Halt::Retry(depth, kept));
        }
        relation.demand(self, next, [&lanes[0], &lanes[1]]);
        let name = print_block_label(self.programs[1].function(), blocks[1]);
        self.discharge(
            &stage,
            &format!("a turn of {name} keeps its phis related to the source's"),
        )?;
        Ok(Ending::Closed)
    }

    /// Where each side gets to, unless the source is undefined on the way.
    fn run_both(
        &mut self,
        stage: &mut Stage<'_, 'm>,
        plan: &Plan,
        loads: &mut Vec<(Access, Scalar)>,
    ) -> Result<Option<[End; 2]>, Stop> {
        if let Some((length, count)) = plan.length {
            let count = self.t.constant(32, count.into());
            self.leg().context.known.insert(length, count);
        }
        let (header, mut done) = (stage.blocks[0], 0);
        let source = loop {
            self.leg().course = self.programs[0].flow.innermost[header]
                .filter(|_| done < plan.stays || plan.ends)
                .map(|each| (each, done < plan.stays));
            let Some(end) = self.only_end(stage, Side::Source)?.filter(|_| !self.facts.is_absurd)
            else {
                return Ok(None);
            };
            done += 1;
            if done == plan.iterations || end.block != Some(header) {
                break end;
            }
            stage.phis[0] = end.lanes;
        };
        self.leg().course = None;
        let flow = &self.programs[0].flow;
        stage.is_first = source
            .block
            .and_then(|block| flow.innermost[block])
            .is_some_and(|each| !flow.is_in(header, each));
        // A load that covers gaps may reach as far as the next iteration's.
        if let Some(block) =
            source.block.filter(|&block| stage.is_first || (block == header && plan.iterations > 1))
        {
            (stage.blocks[0], stage.phis[0]) = (block, source.lanes.clone());
            *loads = self.look_ahead(stage)?;
            loads.retain(|_| stage.is_first);
        }
        // A target that gets nowhere has left a goal that fails, unless the case is empty.
        let nowhere = |case: &mut Self| {
            let lanes = scalars(&case.program().contract.result)
                .map(|scalar| case.poison(scalar))
                .collect();
            End { block: None, guard: FALSE, lanes }
        };
        let target = self.only_end(stage, Side::Target)?.unwrap_or_else(|| nowhere(self));
        Ok((!self.facts.is_absurd).then_some([source, target]))
    }

    /// Any other path is undefined, so whatever runs gets to this end.
    fn only_end(&mut self, stage: &mut Stage<'_, 'm>, side: Side) -> Result<Option<End>, Stop> {
        let mut ends = self.run_leg(stage, side)?;
        if ends.len() > 1 {
            return unsupported("a `switch` that leaves a loop, or paths that part for good");
        }
        let Some(mut end) = ends.pop() else { return Ok(None) };
        match end.block {
            None => self.give_back(&mut end.lanes)?,
            // The freedom that the source's phis give is the target's to use before it gets there.
            Some(header) if side == Side::Source => {
                end.lanes = self.through_phis(self.program(), header, &end.lanes)?
            }
            Some(_) => {}
        }
        Ok(Some(end))
    }

    /// For each bound of a relation, whether it is shown to hold at a turn.
    fn which_hold(&mut self, relation: &Relation, turn: Term) -> Vec<bool> {
        let bounds = relation.bounds(self.t, turn);
        let all = self.t.all(&bounds);
        let any_fails = self.t.not(all);
        let all_hold = self.is_impossible(any_fails);
        bounds
            .into_iter()
            .map(|bound| {
                all_hold || {
                    let fails = self.t.not(bound);
                    self.is_impossible(fails)
                }
            })
            .collect()
    }
}
