//! Runs one side on terms. Paths are merged where they meet, and loops are unrolled.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use lanehunt_ir::{BlockId, ConstId, ConstKind, Inst, InstId, Op, Value};
use lanehunt_semantics::{Action, Domain, Lanes, Lowered, scalars};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::calls::Activation;
use crate::case::{Case, Side, Stop, unsupported};
use crate::goals::leaves;
use crate::induction::End;
use crate::lanes::Lane;
use crate::program::{Program, Step};
use crate::terms::{FALSE, Kind, TRUE, Term, Unknown};

/// Deeper terms would overflow the stack of what walks them.
const MOST_DEPTH: u32 = 1500;
const MOST_TERMS: usize = 3_000_000;
const MOST_SPLITS: usize = 6;

type Row = SmallVec<[Lane; 1]>;

/// When a path arrives at a block, and the lanes that it brings for the phis.
type Arrival = (Term, Vec<Lane>);

#[derive(Clone)]
pub struct Frame<'a, 'm> {
    pub program: &'a Program<'m>,
    arguments: Vec<Row>,
    results: SecondaryMap<InstId, Row>,
    /// For use after a loop: the value from the last turn that ran.
    latest: SecondaryMap<InstId, Row>,
    constants: FxHashMap<ConstId, Row>,
    /// Blocks by when to run them. A loop goes round once the rest of its body has run.
    waiting: BTreeMap<(u32, bool, u32), (BlockId, Vec<Arrival>)>,
    /// For each loop: its guard on entry, its turns so far, and how many of them were uncertain.
    loops: Vec<(Term, u32, u32)>,
    has_looped: bool,
    returns: Vec<Arrival>,
    pub position: u32,
    /// The last object that each alloca made.
    allocated: FxHashMap<InstId, Lane>,
}

impl<'a, 'm> Frame<'a, 'm> {
    pub fn new(program: &'a Program<'m>, mut arguments: &[Lane]) -> Self {
        let rows = program
            .contract
            .parameters
            .iter()
            .filter_map(|parameter| arguments.split_off(..parameter.lanes));
        Self {
            program,
            arguments: rows.map(Row::from).collect(),
            results: SecondaryMap::with_capacity(program.function().insts.len()),
            latest: SecondaryMap::new(),
            constants: FxHashMap::default(),
            waiting: BTreeMap::new(),
            loops: vec![(TRUE, 0, 0); program.flow.loops.len()],
            has_looped: false,
            returns: Vec::new(),
            position: 0,
            allocated: FxHashMap::default(),
        }
    }

    pub fn has_run(&self, id: InstId) -> bool {
        !self.results[id].is_empty()
    }
}

impl<'m> Case<'_, 'm> {
    /// Runs the side at hand, and returns its result.
    pub fn execute(&mut self, arguments: &[Lane]) -> Result<Vec<Lane>, Stop> {
        let arguments = self.parameters(arguments)?;
        self.activations = vec![Activation::default()];
        let mut result = self.body(self.program(), &arguments)?;
        self.guard = TRUE;
        self.give_back(&mut result)?;
        Ok(result)
    }

    /// The arguments, held to what the side at hand promises of them.
    pub fn parameters(&mut self, arguments: &[Lane]) -> Result<Vec<Lane>, Stop> {
        let mut arguments = arguments.to_vec();
        let mut rest = &mut arguments[..];
        for parameter in &self.program().contract.parameters {
            let lanes = rest.split_off_mut(..parameter.lanes).expect("a lane for each parameter's");
            self.keep(&parameter.promises, &parameter.fields, lanes)?;
        }
        Ok(arguments)
    }

    /// Holds the result to the same.
    pub fn give_back(&mut self, result: &mut [Lane]) -> Result<(), Stop> {
        let contract = &self.program().contract;
        for (_, &lane) in
            scalars(&contract.result).zip(&*result).filter(|(scalar, _)| scalar.is_ptr())
        {
            self.demand_uncaptured(lane, true);
        }
        self.keep(&contract.result_promises, &contract.result, result)
    }

    /// Runs a function's body in the runs that get here, and returns its result.
    pub fn body(&mut self, program: &Program<'m>, arguments: &[Lane]) -> Result<Vec<Lane>, Stop> {
        let returned =
            self.run_from(&mut Frame::new(program, arguments), program.flow.order[0], &[])?.pop();
        Ok(returned.map_or_else(
            || scalars(&program.contract.result).map(|scalar| self.poison(scalar)).collect(),
            |end| end.lanes,
        ))
    }

    /// Runs from a block to the returns. A segment stops at loop headers too, and where it leaves its region.
    pub fn run_from(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        start: BlockId,
        phis: &[Lane],
    ) -> Result<Vec<End>, Stop> {
        let (flow, mut ends) = (&frame.program.flow, Vec::new());
        self.block(frame, start, phis)?;
        while let Some(((_, goes_round, _), (block, arrivals))) = frame.waiting.pop_first() {
            let (guard, lanes) = self.join(arrivals);
            self.guard = guard;
            let goes_on = match &self.leg {
                Some(leg)
                    if flow.is_header(block)
                        || leg.region.is_some_and(|each| !flow.is_in(block, each)) =>
                {
                    ends.push(End { block: Some(block), guard, lanes });
                    continue;
                }
                leg => {
                    !self.facts.is_absurd
                        && (leg.is_some() || self.may_enter(frame, block, goes_round))
                }
            };
            if goes_on {
                self.block(frame, block, &lanes)?;
            }
        }
        if !frame.returns.is_empty() {
            let (guard, lanes) = self.join(std::mem::take(&mut frame.returns));
            ends.push(End { block: None, guard, lanes });
        }
        Ok(ends)
    }

    /// Counts the turns of a loop. Past the bound the source is assumed not to go on, and the
    /// target must be shown not to.
    fn may_enter(&mut self, frame: &mut Frame<'_, 'm>, block: BlockId, goes_round: bool) -> bool {
        let flow = &frame.program.flow;
        let Some(index) = flow.innermost[block].filter(|&index| flow.loops[index].header == block)
        else {
            return true;
        };
        let ((entry, turns, uncertain), lanes) = (&mut frame.loops[index], flow.loops[index].lanes);
        frame.has_looped = true;
        let is_source = self.side == Side::Source;
        let mut cut = None;
        if !goes_round {
            (*entry, *turns, *uncertain) = (self.guard, 0, 1);
        } else if self.guard != *entry {
            (*entry, *uncertain) = (self.guard, *uncertain + 1);
            if self.rules_out(TRUE) {
                return false;
            }
            let most = self.assumptions.turns;
            cut = Some(most)
                .filter(|_| *uncertain > if is_source { most } else { most.div_ceil(lanes) + 1 });
        }
        // A loop that ends on equality may run through the whole range of its counter.
        let certain = self.assumptions.certain_turns;
        if let Some(most) = cut.or(Some(certain).filter(|_| is_source && *turns >= certain)) {
            if is_source {
                self.cut_at = Some(self.cut_at.map_or(most, |other| other.min(most)));
            } else {
                self.stand_ins.push(FALSE);
            }
            self.demand(FALSE);
            return false;
        }
        *turns += 1;
        if self.side == Side::Target && lanes > 1 {
            self.vector_turns = self.vector_turns.max(*turns);
        }
        true
    }

    /// Merges paths, of which at most one is taken.
    fn join(&mut self, mut arrivals: Vec<Arrival>) -> Arrival {
        while arrivals.len() > 1 {
            // The two that parted last meet first, which undoes the conditions of their branches.
            let last = arrivals.len() - 1;
            let own = self.t.parts(Kind::And, arrivals[last].0);
            let shared_with = |other: &Arrival| {
                self.t
                    .parts(Kind::And, other.0)
                    .into_iter()
                    .filter(|part| own.binary_search(part).is_ok())
                    .collect::<Vec<_>>()
            };
            let nearest = (last.saturating_sub(8)..last)
                .map(|index| (shared_with(&arrivals[index]), index))
                .max_by_key(|(shared, _)| shared.len());
            let (shared, index) = nearest.expect("there are two");
            let (second, first) = (arrivals.remove(last), arrivals.remove(index));
            let shared = self.t.all(&shared);
            let [condition, other] = [first.0, second.0].map(|guard| self.relative(shared, guard));
            let either =
                if self.t.not(condition) == other { TRUE } else { self.t.or(condition, other) };
            let lanes = first
                .1
                .iter()
                .zip(&second.1)
                .map(|(&then, &otherwise)| self.merge(condition, then, otherwise))
                .collect();
            arrivals.push((self.t.and(shared, either), lanes));
        }
        arrivals.pop().unwrap_or((FALSE, Vec::new()))
    }

    pub fn define(&mut self, frame: &mut Frame<'_, 'm>, id: InstId, lanes: &[Lane]) {
        frame.results[id] = lanes.into();
        if frame.program.flow.escapes[id].is_some() {
            let old = std::mem::take(&mut frame.latest[id]);
            frame.latest[id] = if old.is_empty() {
                lanes.into()
            } else {
                lanes.iter().zip(old).map(|(&new, old)| self.merge(self.guard, new, old)).collect()
            };
        }
    }

    pub fn value(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        value: Value,
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        let first = out.len();
        match value {
            Value::Param(index) => out.extend(&frame.arguments[index as usize]),
            Value::Inst(id) => {
                let is_after = frame.program.flow.escapes[id]
                    .as_ref()
                    .is_some_and(|positions| !positions.contains(&frame.position));
                out.extend(if is_after { &frame.latest[id] } else { &frame.results[id] });
            }
            Value::Const(id) if frame.constants.contains_key(&id) => {
                out.extend(&frame.constants[&id])
            }
            Value::Const(id) => {
                self.constant_value(frame, id, out)?;
                frame.constants.insert(id, out[first..].into());
            }
            Value::Metadata(_) => {}
        }
        self.recall(&mut out[first..]);
        Ok(())
    }

    fn constant_value(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        id: ConstId,
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        let shapes = frame.program.shapes();
        let constant = &shapes.module.constants[id];
        let fields = shapes.fields(constant.ty)?;
        match &constant.kind {
            ConstKind::Int(bits) | ConstKind::Float(bits) => {
                out.push(self.constant(fields[0].shape.scalar, *bits))
            }
            ConstKind::Zero => out.extend(scalars(&fields).map(|scalar| self.constant(scalar, 0))),
            ConstKind::Undef => out.extend(scalars(&fields).map(|scalar| self.undef(scalar))),
            ConstKind::Poison => out.extend(scalars(&fields).map(|scalar| self.poison(scalar))),
            ConstKind::Splat(element) => {
                scalars(&fields).try_for_each(|_| self.value(frame, Value::Const(*element), out))?
            }
            ConstKind::Aggregate(elements) => elements
                .iter()
                .try_for_each(|&element| self.value(frame, Value::Const(element), out))?,
            ConstKind::Global(global) => out.push(self.global(*global)?),
            ConstKind::Expr(expression) => {
                let operands: Vec<_> =
                    expression.operands.iter().copied().map(Value::Const).collect();
                let lowered = frame.program.lowering.operation(
                    &expression.op,
                    expression.flags,
                    constant.ty,
                    &operands,
                )?;
                let guard = std::mem::replace(&mut self.guard, TRUE);
                let mut lanes = Vec::new();
                self.step(
                    frame,
                    None,
                    &Step { lowered, claim: None, of_operands: Vec::new(), of_result: None },
                    &mut lanes,
                )?;
                out.extend(lanes);
                self.guard = guard;
            }
            ConstKind::Bytes(_) | ConstKind::Opaque(_) => {
                return unsupported("a string or an address of a block as a value");
            }
        }
        Ok(())
    }

    fn block(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        block: BlockId,
        mut phis: &[Lane],
    ) -> Result<(), Stop> {
        let program = frame.program;
        frame.position = program.flow.position[block];
        let mut out = Vec::new();
        for &id in &program.function().blocks[block].insts {
            let inst = &program.function().insts[id];
            self.t.work += 1;
            if self.t.work > self.limit || self.t.deepest > MOST_DEPTH || self.t.len() > MOST_TERMS
            {
                return Err(Stop::TooLarge);
            }
            out.clear();
            match (&inst.op, &program.steps[id]) {
                (Op::Phi(_), _) => self.phi(program, id, &mut phis, &mut out)?,
                (_, Some(step)) => {
                    self.note_threads(&inst.op)?;
                    self.leg.iter_mut().for_each(|leg| leg.inst = Some(id));
                    self.step(frame, Some(id), step.as_ref().map_err(Clone::clone)?, &mut out)?
                }
                (_, None) => return self.leave(frame, block, inst),
            }
            if !program.flow.is_steering[id] {
                self.simplify(&mut out);
            }
            self.define(frame, id, &out);
            // Only a function outside the module could unwind.
            if let [normal, _] = *inst.op.successors() {
                self.edge(frame, block, normal, TRUE)?;
            }
        }
        Ok(())
    }

    /// Takes a phi's lanes off the front of `phis`, and applies its flags.
    fn phi(
        &mut self,
        program: &Program,
        id: InstId,
        phis: &mut &[Lane],
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        let lanes = program.shapes().lanes(program.function().insts[id].ty)?;
        for &lane in phis.split_off(..lanes as usize).expect("a lane for each phi's") {
            out.push(
                program.passing_rules[id].map_or(Ok(lane), |rule| self.apply(&rule, &[lane]))?,
            );
        }
        Ok(())
    }

    /// What the phis of a block make of the lanes that they are given.
    pub fn through_phis(
        &mut self,
        program: &Program,
        block: BlockId,
        mut phis: &[Lane],
    ) -> Result<Vec<Lane>, Stop> {
        let (function, mut out) = (program.function(), Vec::new());
        for &id in function.blocks[block]
            .insts
            .iter()
            .take_while(|&&id| matches!(function.insts[id].op, Op::Phi(_)))
        {
            self.phi(program, id, &mut phis, &mut out)?;
        }
        Ok(out)
    }

    fn note_threads(&mut self, op: &Op) -> Result<(), Stop> {
        self.synchronizes |= match op {
            Op::CmpXchg { weak: true, .. } if self.side == Side::Target => {
                return unsupported("a weak `cmpxchg`");
            }
            Op::Load(access) | Op::Store(access) => access.atomic.is_some(),
            op => matches!(op, Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(_)),
        };
        Ok(())
    }

    /// Runs an instruction, or else a constant expression.
    pub fn step(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        id: Option<InstId>,
        step: &Step,
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        let Lowered { action, operands: values, guard } = &step.lowered;
        // The first operand of a call is its callee.
        let values = &values[usize::from(matches!(action, Action::Call))..];
        let (mut lanes, mut ends) = (Vec::new(), SmallVec::<[usize; 6]>::from_slice(&[0]));
        for &value in values.iter().chain(&guard.mask).chain(&guard.length) {
            self.value(frame, value, &mut lanes)?;
            ends.push(lanes.len());
        }
        for (place, promises, fields) in &step.of_operands {
            self.keep(promises, fields, &mut lanes[ends[*place]..ends[place + 1]])?;
        }
        let mut rows = ends.windows(2).map(|ends| &lanes[ends[0]..ends[1]]);
        let operands: SmallVec<[&[Lane]; 4]> = rows.by_ref().take(values.len()).collect();
        let guard = guard.map(|_| rows.next().unwrap_or_default());
        match (action, id) {
            (Action::Call, Some(id)) => {
                out.extend(&lanes);
                let claims = self.claims(step.claim.as_deref())?;
                self.call(&frame.program.callees[&id], claims, out)?;
                for lane in out.iter_mut() {
                    *lane = frame.program.passing_rules[id]
                        .map_or(Ok(*lane), |rule| self.apply(&rule, &[*lane]))?;
                }
            }
            (&Action::Alloca { element_size, align }, Some(id)) => {
                out.push(self.allocate(frame, id, lanes.first().copied(), element_size, align)?)
            }
            _ => self.act(step, &operands, guard, out)?,
        }
        step.of_result
            .as_ref()
            .map_or(Ok(()), |(promises, fields)| self.keep(promises, fields, out))
    }

    fn allocate(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        id: InstId,
        count: Option<Lane>,
        element_size: u64,
        align: u64,
    ) -> Result<Lane, Stop> {
        if let Some(&earlier) = frame.allocated.get(&id).filter(|_| self.side == Side::Target) {
            let is_there = self.is_allocated(earlier);
            if !self.rules_out(is_there) {
                return unsupported("a stack that grows in a loop");
            }
        }
        let count = match count {
            Some(count) => self.settle(count),
            None => TRUE,
        };
        let pointer = self.alloca(count, element_size, align)?;
        frame.allocated.insert(id, pointer);
        if frame.program.marked.contains(&id) {
            self.lives.last_entry().expect("it was just made").get_mut().is_dead = TRUE;
        }
        Ok(pointer)
    }

    fn leave(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        block: BlockId,
        inst: &Inst,
    ) -> Result<(), Stop> {
        if matches!(inst.op, Op::Opaque(_)) {
            return unsupported(&format!("`{}`", inst.op.keyword()));
        }
        let mut lanes = Vec::new();
        inst.operands.iter().try_for_each(|&operand| self.value(frame, operand, &mut lanes))?;
        match &inst.op {
            Op::Ret => frame.returns.push((self.guard, lanes)),
            Op::Br(to) => self.edge(frame, block, *to, TRUE)?,
            Op::CondBr([then, otherwise]) => {
                let condition = self.settle(lanes[0]);
                let condition = match self.leg {
                    Some(_) if frame.program.flow.steers[block] => {
                        self.steer(frame, condition, [*then, *otherwise])?
                    }
                    Some(_) => condition,
                    None => self.decide(frame, condition)?,
                };
                let opposite = self.t.not(condition);
                self.edge(frame, block, *then, condition)?;
                self.edge(frame, block, *otherwise, opposite)?;
            }
            Op::Switch(targets) => {
                let (on, mut none) = (self.settle(lanes[0]), TRUE);
                for (case, &to) in lanes[1..].iter().zip(&targets[1..]) {
                    let matches = self.t.equal(on, case.bits);
                    self.edge(frame, block, to, matches)?;
                    let misses = self.t.not(matches);
                    none = self.t.and(none, misses);
                }
                self.edge(frame, block, targets[0], none)?;
            }
            _ => self.demand(FALSE),
        }
        Ok(())
    }

    /// A branch's condition as far as the case decides it.
    fn decide(&mut self, frame: &Frame<'_, 'm>, condition: Term) -> Result<Term, Stop> {
        let opposite = self.t.not(condition);
        let is_assumed = |term| self.assumptions.conditions.contains(&term);
        if self.t.value(condition).is_some() || is_assumed(condition) || is_assumed(opposite) {
            return Ok(if is_assumed(condition) {
                TRUE
            } else if is_assumed(opposite) {
                FALSE
            } else {
                condition
            });
        }
        let is_a_check = self.side == Side::Target
            && self.guard == TRUE
            && !frame.has_looped
            && !frame.program.flow.loops.is_empty();
        if is_a_check
            && self.assumptions.conditions.len() < MOST_SPLITS
            && self.depends_on_arguments_alone(condition)
        {
            return Err(Stop::Split(condition));
        }
        Ok(condition)
    }

    fn depends_on_arguments_alone(&self, term: Term) -> bool {
        leaves(self.t, &[term]).into_iter().all(|leaf| {
            matches!(self.t[leaf].kind, Kind::Var(Unknown::Argument(_) | Unknown::Start(_)))
        })
    }

    fn edge(
        &mut self,
        frame: &mut Frame<'_, 'm>,
        from: BlockId,
        to: BlockId,
        condition: Term,
    ) -> Result<(), Stop> {
        let (program, guard) = (frame.program, self.t.and(self.guard, condition));
        if guard == FALSE {
            return Ok(());
        }
        let mut lanes = Vec::new();
        for &id in &program.function().blocks[to].insts {
            let Inst { op: Op::Phi(blocks), operands, .. } = &program.function().insts[id] else {
                break;
            };
            let incoming =
                blocks.iter().position(|&block| block == from).expect("a phi has each predecessor");
            self.value(frame, operands[incoming], &mut lanes)?;
        }
        let when =
            match program.flow.closes(from, to).map(|index| &program.flow.loops[index].positions) {
                Some(positions) => (positions.end - 1, true, !positions.start),
                None => (program.flow.position[to], false, 0),
            };
        frame.waiting.entry(when).or_insert((to, Vec::new())).1.push((guard, lanes));
        Ok(())
    }
}
