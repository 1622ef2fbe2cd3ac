//! What the phis of two paired headers hold after some number of the target's turns.

use std::ops::Range;

use lanehunt_ir::{Flags, IntPredicate, Op, Value};
use lanehunt_semantics::{Domain, FloatOp, IntOp, LENGTH, Lanes, Scalar};

use super::probe::{Body, Change, Phi};
use super::stage::Stage;
use super::trip::{Counter, Trip};
use super::{Halt, Induction};
use crate::aliasing::Span;
use crate::case::{Case, Side};
use crate::lanes::Lane;
use crate::terms::{Args, FALSE, Kind, TRUE, Term, Terms, ones};

/// The most iterations that one turn may stand for.
const MOST_STRIDE: u128 = 1024;

/// A lane of the target's phis.
#[derive(Clone, Copy)]
enum Given {
    Any,
    /// By the number of turns.
    Counter(Counter),
    /// Whether the iteration this far ahead is one that the source runs.
    Active(u32),
    /// An explicit vector length, from one to this.
    Length(u32),
}

/// A lane of the source's.
#[derive(Clone)]
enum Derived {
    Any,
    /// By the number of iterations.
    Counter(Counter),
    Same(usize),
    /// The last of these lanes that was on, where another holds how many were.
    Last {
        lanes: Range<usize>,
        length: usize,
    },
    /// Its low bits are these lanes, combined. Under `nsz` a zero of either sign adds nothing.
    Fold {
        kind: Kind,
        width: u32,
        lanes: Range<usize>,
        nsz: bool,
    },
}

/// A claim about the number of iterations so far.
#[derive(Clone, Copy, PartialEq)]
enum Bound {
    NoWrap,
    AtMost(Term),
    Below(Term),
}

#[derive(Clone)]
pub struct Relation {
    target: Vec<Given>,
    source: Vec<Derived>,
    /// The type of each lane and its root, on each side.
    types: [Vec<(Scalar, Option<Term>)>; 2],
    /// How many iterations come before the first turn, and how many each turn stands for.
    first: Term,
    pub stride: u32,
    bounds: Vec<Bound>,
    /// The number of the source's last iteration.
    last: Option<Term>,
    /// The bytes that the target may have yet to store.
    pub unsettled: Vec<Span>,
}

impl Relation {
    pub fn width(&self, t: &Terms) -> u32 {
        t.width(self.first)
    }

    fn iteration(&self, t: &mut Terms, turn: Term) -> Term {
        t.combine(self.width(t), &[(self.first, 1), (turn, self.stride.into())], 0)
    }

    /// How many iterations the source has left after the one at hand, if the relation says.
    pub fn remaining(&self, t: &mut Terms, turn: Term) -> Option<Term> {
        let (last, iteration) = (
            self.last.filter(|&last| self.bounds.contains(&Bound::AtMost(last)))?,
            self.iteration(t, turn),
        );
        Some(t.int(IntOp::Sub, self.width(t), last, iteration))
    }

    pub fn bounds(&self, t: &mut Terms, turn: Term) -> Vec<Term> {
        let (iteration, width) = (self.iteration(t, turn), self.width(t));
        let claims = self.bounds.iter().map(|bound| match *bound {
            Bound::NoWrap => {
                let fits = t.compare_with(
                    IntPredicate::Ule,
                    width,
                    turn,
                    ones(width) / u128::from(self.stride),
                );
                let rose = t.compare(IntPredicate::Uge, width, iteration, self.first);
                t.and(fits, rose)
            }
            Bound::AtMost(most) => t.compare(IntPredicate::Ule, width, iteration, most),
            Bound::Below(end) => t.compare(IntPredicate::Ult, width, iteration, end),
        });
        claims.collect()
    }

    /// Drops the bounds that are not marked.
    pub fn keep_bounds(&mut self, kept: &[bool]) {
        let mut kept = kept.iter();
        self.bounds.retain(|_| kept.next() == Some(&true));
    }

    /// Gives the source's counters in terms of the count that the loop has ended on, as the target has them.
    pub fn restate_counters(&self, case: &mut Case, turn: Term, source: &mut [Lane]) {
        let iteration = self.iteration(case.t, turn);
        for bound in &self.bounds {
            let &Bound::Below(end) = bound else { continue };
            let has_ended = case.t.equal(iteration, end);
            for (lane, derived) in source.iter_mut().zip(&self.source) {
                if let Derived::Counter(counter) = derived
                    && case.facts.is_true(case.t, has_ended)
                    && counter.at(case.t, iteration).bits == lane.bits
                {
                    lane.bits = counter.at(case.t, end).bits;
                }
            }
        }
    }

    /// Any related state, the source's lanes first.
    pub fn any_state(&self, case: &mut Case, turn: Term) -> [Vec<Lane>; 2] {
        let [source, mut target] = self.types.each_ref().map(|types| {
            types.iter().map(|&(scalar, root)| case.any_lane(scalar, root)).collect::<Vec<_>>()
        });
        for derived in &self.source {
            // A partial sum breaks a flag as the whole does, and not as an operand.
            if let Derived::Fold { kind: kind @ Kind::Regrouped(..), lanes, .. } = derived {
                for lane in &mut target[lanes.clone()] {
                    lane.bits = case.t.intern(*kind, case.t.width(lane.bits), &[lane.bits]);
                }
            }
        }
        self.state(case, turn, [&source, &target])
    }

    /// Adds the goals that say that these lanes are related, for some values of the unknowns.
    pub fn demand(&self, case: &mut Case, turn: Term, [source, target]: [&[Lane]; 2]) {
        let [least, most] = self.state(case, turn, [source, target]);
        for (lane, &(scalar, _)) in self.types[0].iter().enumerate() {
            case.refines(TRUE, scalar, source[lane], least[lane]);
        }
        for (lane, &(scalar, _)) in self.types[1].iter().enumerate() {
            case.refines(TRUE, scalar, most[lane], target[lane]);
            if scalar.is_ptr() {
                // More provenance is no worse in a result, but in a phi it may break `captures`.
                let [expected, actual] = [most[lane], target[lane]]
                    .map(|lane| lane.root.unwrap_or_else(|| case.no_root()));
                let (is_usable, is_same) =
                    (case.t.not(most[lane].poison), case.t.equal(expected, actual));
                case.show(is_usable, is_same);
            }
        }
    }

    /// The related state that takes all that is free in it from `free`.
    fn state(&self, case: &mut Case, turn: Term, free: [&[Lane]; 2]) -> [Vec<Lane>; 2] {
        let free = |side: usize, lane: usize| Lane {
            undef: FALSE,
            root: self.types[side][lane].1,
            ..free[side][lane]
        };
        let t = &mut *case.t;
        let iteration = self.iteration(t, turn);
        let target = self.target.iter().enumerate().map(|(lane, given)| match *given {
            Given::Any => free(1, lane),
            Given::Length(most) => {
                let limits = [1, most.into()].map(|limit| t.constant(32, limit));
                let at_least = t.make(
                    Kind::Extremum { signed: false, greatest: true },
                    32,
                    &[free(1, lane).bits, limits[0]],
                );
                Lane::new(
                    t.make(
                        Kind::Extremum { signed: false, greatest: false },
                        32,
                        &[at_least, limits[1]],
                    ),
                    FALSE,
                )
            }
            Given::Counter(counter) => counter.at(t, turn),
            Given::Active(ahead) => {
                let left = t.int(
                    IntOp::Sub,
                    self.width(t),
                    self.last.expect("a mask has an end"),
                    iteration,
                );
                Lane::new(
                    t.compare_with(IntPredicate::Uge, t.width(left), left, ahead.into()),
                    FALSE,
                )
            }
        });
        let target: Vec<_> = target.collect();
        let source = self.source.iter().enumerate().map(|(lane, derived)| match derived {
            Derived::Any => free(0, lane),
            Derived::Counter(counter) => counter.at(case.t, iteration),
            Derived::Same(other) => target[*other],
            Derived::Last { lanes, length } => {
                let index = case.t.int_with(IntOp::Sub, 32, target[*length].bits, 1);
                let (scalar, index) =
                    (self.types[0][lane].0, Lane { bits: index, ..target[*length] });
                case.pick(scalar, &target[lanes.clone()], LENGTH, index)
                    .unwrap_or_else(|_| case.poison(scalar))
            }
            Derived::Fold { kind, width, lanes, nsz } => {
                fold(case.t, (*kind, *width), *nsz, &target[lanes.clone()], free(0, lane).bits)
            }
        });
        [source.collect(), target]
    }
}

/// Combines lanes, and takes any higher bits from `wide`.
fn fold(t: &mut Terms, (kind, width): (Kind, u32), nsz: bool, lanes: &[Lane], wide: Term) -> Lane {
    let (parts, poisons): (Args, Args) =
        lanes.iter().map(|lane| (t.extract(0, width, lane.bits), lane.poison)).unzip();
    let mut bits = match kind {
        Kind::Sum => t.combine(width, &parts.iter().map(|&part| (part, 1)).collect::<Vec<_>>(), 0),
        Kind::Regrouped(op, format) => t.bag(op, format, nsz, &parts),
        Kind::FloatExtremum { .. } => t.float_extremum(kind, &parts),
        _ => t.make(kind, width, &parts),
    };
    if t.width(wide) > width {
        let high = t.extract(width, t.width(wide) - width, wide);
        bits = t.make(Kind::Concat, t.width(wide), &[high, bits]);
    }
    Lane::new(bits, t.any(&poisons))
}

/// The associative operation by which a lane takes in more, and on how many of its low bits.
fn accumulation(t: &Terms, Change { before, after, .. }: Change) -> Option<(Kind, u32)> {
    let is_own = |&arg: &Term| {
        arg == before.bits
            || (t[arg].kind == Kind::Extract { low: 0 } && t[arg].args[0] == before.bits)
    };
    let mut waiting = vec![after.bits];
    for _ in 0..64 {
        let node = &t[waiting.pop()?];
        match node.kind {
            Kind::Ite => waiting.extend(&node.args[1..]),
            Kind::Extend { .. } => waiting.push(node.args[0]),
            Kind::Sum
            | Kind::Product
            | Kind::And
            | Kind::Or
            | Kind::Xor
            | Kind::Extremum { .. }
            | Kind::FloatExtremum { .. }
            | Kind::Regrouped(FloatOp::Add | FloatOp::Mul, _)
                if node.args.iter().any(is_own) =>
            {
                return Some((node.kind, node.width.into()));
            }
            _ => {}
        }
    }
    None
}

impl<'a, 'm> Induction<'a, 'm> {
    /// Guesses how the headers at a stage are related. The stage gains what is known of the trip.
    pub(super) fn relate(&mut self, stage: &mut Stage<'a, 'm>) -> Result<Relation, Halt> {
        let (scalar, vector) = (Body::at(stage, Side::Source)?, Body::at(stage, Side::Target)?);
        let [of_source, of_target] = [&scalar, &vector]
            .map(|body| self.at(stage, &[], |case, stage| case.changes(stage, body)));
        let (of_source, of_target) = (of_source?, of_target?);
        let types = [(&scalar, &stage.phis[0]), (&vector, &stage.phis[1])].map(|(body, entry)| {
            body.phis
                .iter()
                .flat_map(|phi| phi.lanes.clone().map(|lane| (phi.scalar, entry[lane].root)))
                .collect::<Vec<_>>()
        });
        let mut relation = Relation {
            target: vec![Given::Any; of_target.len()],
            source: (0..of_source.len()).map(Derived::Same).collect(),
            types,
            first: self.t.constant(64, 0),
            stride: 1,
            bounds: Vec::new(),
            last: None,
            unsettled: Vec::new(),
        };
        let outline = |body: &Body, changes: &[Change]| {
            body.phis
                .iter()
                .map(|phi| (phi.scalar, phi.lanes.clone(), changes[phi.lanes.start].step))
                .collect::<Vec<_>>()
        };
        if outline(&scalar, &of_source) == outline(&vector, &of_target) && vector.length().is_none()
        {
            stage.context.pins.clear();
            return Ok(relation);
        }

        let counters = |changes: &[Change], entry: &[Lane]| -> Vec<_> {
            changes
                .iter()
                .zip(entry)
                .map(|(change, &start)| Some(Counter { start, step: change.step? }))
                .collect()
        };
        let own_counters = counters(&of_target, &stage.phis[1]);
        let mut carried = Vec::new();
        for phi in &vector.phis {
            match own_counters[phi.lanes.clone()]
                .iter()
                .map(|counter| counter.map(Given::Counter))
                .collect::<Option<Vec<_>>>()
            {
                Some(lanes) => relation.target[phi.lanes.clone()].copy_from_slice(&lanes),
                None => carried.push(phi),
            }
        }
        let mut source_counters = counters(&of_source, &stage.phis[0]);
        if scalar.is_innermost() {
            self.count_iterations(stage, &vector, &own_counters, &mut relation)?;
            if stage.is_first {
                let (counters, width) = (source_counters, relation.width(self.t));
                let lasts = self.lasts(stage, &vector, &own_counters, relation.stride)?;
                self.start_trip(
                    stage,
                    Trip { counters, last: None, overwritten: Vec::new() },
                    width,
                    &lasts,
                )?;
            }
            let trip = stage
                .context
                .trip
                .as_ref()
                .ok_or_else(|| Halt::failed("a vector loop follows a scalar one"))?;
            (source_counters, relation.last) = (
                trip.counters.clone(),
                trip.last.filter(|&last| self.t.width(last) == relation.width(self.t)),
            );
            relation.bounds.extend(relation.last.map(Bound::AtMost));
            relation.unsettled.clone_from(&trip.overwritten);
        }
        relation.source = source_counters
            .into_iter()
            .map(|counter| counter.map_or(Derived::Any, Derived::Counter))
            .collect();

        let is_carried = |phi: &&Phi| {
            matches!(relation.source[phi.lanes.start], Derived::Any) && phi.lanes.len() == 1
        };
        let (reductions, recurrences): (Vec<_>, Vec<_>) =
            scalar.phis.iter().filter(is_carried).partition(|phi| scalar.is_cyclic(phi));
        let (parts, mut others): (Vec<_>, Vec<_>) =
            carried.into_iter().partition(|phi| vector.is_cyclic(phi));
        let kinds: Vec<_> =
            parts.iter().map(|phi| accumulation(self.t, of_target[phi.lanes.start])).collect();
        relate_reductions(&scalar, &reductions, &parts, &kinds, &mut relation)?;
        let length = vector.length().and_then(|(id, most)| {
            Some((
                others
                    .remove(others.iter().position(|phi| phi.next == Value::Inst(id))?)
                    .lanes
                    .start,
                most,
            ))
        });
        if let Some((lane, most)) = length {
            relation.target[lane] = Given::Length(most);
        }
        for phi in recurrences {
            let entry = stage.phis[0][phi.lanes.start].bits;
            let alike = (0..others.len()).filter(|&other| others[other].scalar == phi.scalar);
            if let Some(other) =
                alike.min_by_key(|&other| stage.phis[1][others[other].lanes.end - 1].bits != entry)
            {
                let lanes = others.remove(other).lanes.clone();
                relation.source[phi.lanes.start] = match length {
                    Some((length, _)) if lanes.len() > 1 => Derived::Last { lanes, length },
                    _ => Derived::Same(lanes.end - 1),
                };
            }
        }
        let masks =
            others.iter().filter(|phi| phi.scalar == Scalar::BOOL && relation.last.is_some());
        for (ahead, lane) in (0..).zip(masks.flat_map(|phi| phi.lanes.clone())) {
            relation.target[lane] = Given::Active(ahead);
        }
        Ok(relation)
    }

    /// The vectorizer's own counter comes first, and says how far the source has got.
    fn count_iterations(
        &mut self,
        stage: &Stage<'a, 'm>,
        body: &Body<'a, 'm>,
        counters: &[Option<Counter>],
        relation: &mut Relation,
    ) -> Result<(), Halt> {
        let index = body.phis.iter().find_map(|phi| {
            let counter = counters[phi.lanes.start]
                .filter(|_| phi.lanes.len() == 1 && !phi.scalar.is_ptr())?;
            // With an explicit vector length there may be only the count of what is left.
            if body.length().is_some()
                && self.t.value(counter.step) == Some(phi.scalar.ones())
                && stage.is_first
            {
                return Some((phi, counter.start.bits, 1));
            }
            Some((
                phi,
                counter.start.bits,
                self.t.value(counter.step).filter(|step| (1..=MOST_STRIDE).contains(step))?,
            ))
        });
        let (index, start, stride) =
            index.ok_or_else(|| Halt::failed("no counter of the target's counts iterations"))?;
        (relation.first, relation.stride) = (
            if stage.is_first { self.t.constant(index.scalar.width(), 0) } else { start },
            stride as u32,
        );
        let ends: Vec<_> = body
            .insts
            .iter()
            .filter_map(|&id| match (&body.inst(id).op, &body.inst(id).operands[..]) {
                (Op::ICmp(_), &[next, end]) if next == index.next && !body.defines(end) => {
                    Some(end)
                }
                _ => None,
            })
            .collect();
        let ends = self.at(stage, &[], |case, mut stage| case.in_turn(&mut stage, body, &ends))?;
        relation.bounds =
            ends.iter().map(|end| Bound::Below(end.bits)).chain([Bound::NoWrap]).collect();
        Ok(())
    }
}

/// Each reduction of the source has the same number of phis in the target, in the same order,
/// unless its order is fixed.
fn relate_reductions(
    scalar: &Body,
    reductions: &[&Phi],
    parts: &[&Phi],
    kinds: &[Option<(Kind, u32)>],
    relation: &mut Relation,
) -> Result<(), Halt> {
    let unknown = || Halt::failed("no relation was found for a value that the loop carries");
    let ordered = kinds.iter().filter(|kind| kind.is_none()).count();
    let each = (parts.len() - ordered)
        .checked_div(reductions.len().saturating_sub(ordered))
        .unwrap_or(1)
        .max(1);
    let mut next = 0;
    for phi in reductions {
        let kind = *kinds.get(next).ok_or_else(unknown)?;
        let own =
            parts.get(next..next + if kind.is_some() { each } else { 1 }).ok_or_else(unknown)?;
        next += own.len();
        let lanes = own[0].lanes.start..own[own.len() - 1].lanes.end;
        let fits = |&(part, _): &(Scalar, _)| {
            part == own[0].scalar
                && (part == phi.scalar
                    || matches!((part, phi.scalar), (Scalar::Int(narrow), Scalar::Int(wide)) if narrow < wide))
        };
        let nsz = matches!(phi.next, Value::Inst(next) if (scalar.inst(next).flags | scalar.program.lowering.implied).contains(Flags::NSZ));
        relation.source[phi.lanes.start] = match kind {
            _ if lanes.len() == 1
                && own[0].scalar == phi.scalar
                && kind.is_none_or(|(_, width)| width == phi.scalar.width()) =>
            {
                Derived::Same(lanes.start)
            }
            Some((kind, width)) if relation.types[1][lanes.clone()].iter().all(fits) => {
                Derived::Fold { kind, width, lanes, nsz }
            }
            _ => return Err(unknown()),
        };
    }
    Ok(())
}
