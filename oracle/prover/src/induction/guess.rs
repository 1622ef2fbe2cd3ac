//! Guesses the relation of two loops from how their phis change in a turn. Nothing here is trusted.

use lanehunt_ir::{BinOp, ConstKind, Flags, Op, Value};
use lanehunt_semantics::{Domain, FloatOp, Scalar};

use super::probe::{Body, Change, Phi};
use super::relation::{Bound, Derived, Given, Relation};
use super::stage::Stage;
use super::trip::{Counter, Trip};
use super::{Halt, Induction};
use crate::case::Side;
use crate::lanes::Lane;
use crate::terms::{Kind, Term, Terms};

/// The most iterations that one turn may stand for.
const MOST_STRIDE: u128 = 1024;

/// How many low bits of a phi its only user keeps.
fn bits_in_use(body: &Body, phi: &Phi) -> Option<u32> {
    let insts = body.program.function().body().map(|(_, inst)| inst);
    let users: Vec<_> = insts.filter(|inst| inst.operands.contains(&Value::Inst(phi.id))).collect();
    let [user] = users[..] else { return None };
    match (&user.op, body.program.shapes().module.as_constant(*user.operands.get(1)?)?) {
        (Op::Binary(BinOp::And), &ConstKind::Int(mask))
            if mask.checked_add(1)?.is_power_of_two() =>
        {
            Some(mask.count_ones()).filter(|&bits| bits > 0)
        }
        _ => None,
    }
}

/// The step of a phi that is given the next value of a narrower counter, for as long as that does not wrap.
fn widened_step(t: &mut Terms, wide: &Change, all: &[Change]) -> Option<Term> {
    let node = t[wide.after.bits].clone();
    let (Kind::Extend { .. }, &[next]) = (node.kind, &node.args[..]) else { return None };
    let step = all.iter().find(|narrow| narrow.after.bits == next)?.step?;
    Some(t.resize(t.width(step), node.width.into(), true, step))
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
            // A reduction that the vector loop has narrowed comes here with other high bits.
            for phi in &scalar.phis {
                if let Some(width) = bits_in_use(&scalar, phi) {
                    relation.source[phi.lanes.start] = Derived::Fold {
                        kind: Kind::Sum,
                        width,
                        lanes: phi.lanes.clone(),
                        nsz: false,
                    };
                }
            }
            return Ok(relation);
        }

        let counters = |changes: &[Change], entry: &[Lane]| -> Vec<_> {
            changes
                .iter()
                .zip(entry)
                .map(|(change, &start)| Some(Counter { start, step: change.step? }))
                .collect()
        };
        let mut own_counters = counters(&of_target, &stage.phis[1]);
        for (counter, change) in own_counters.iter_mut().zip(&of_target) {
            if let Some(Counter { start, .. }) = counter {
                start.poison = self.t.or(start.poison, change.step_poison);
            }
        }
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
            for (lane, counter) in source_counters.iter_mut().enumerate() {
                if let Some(step) = widened_step(self.t, &of_source[lane], &of_source) {
                    counter.get_or_insert(Counter { start: stage.phis[0][lane], step });
                }
            }
            self.count_iterations(stage, &vector, &own_counters, &mut relation)?;
            if stage.is_first {
                let (counters, width) = (source_counters, relation.width(self.t));
                let mut lasts = self.lasts(stage, &vector, &own_counters, relation.stride)?;
                lasts.extend(self.constant_lasts(stage, &scalar, width)?);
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
