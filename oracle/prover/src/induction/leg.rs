//! Runs one side from a loop header to the next, keeping its terms as plain as a bounded run's.
//!
//! With a counter that is not a constant, masks and extensions no longer fold. What the premises
//! of the segment decide of them is put in their place.

use lanehunt_ir::{BlockId, InstId, IntPredicate};
use lanehunt_semantics::{Domain, IntOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic::{Arithmetic, Premises};
use super::stage::Context;
use crate::aliasing::{Claims, Instance};
use crate::case::{Case, Side, Stop};
use crate::execute::Frame;
use crate::goals::leaves;
use crate::lanes::Lane;
use crate::terms::{FALSE, Kind, TRUE, Term, Terms, ones, signed};

/// Wider than this, the low bits of a count come from a shift and not from a narrow counter.
const WIDEST_NARROW: u32 = 32;

/// What a case has when it is a segment of an induction.
pub struct Leg<'a> {
    pub(super) arithmetic: &'a mut Arithmetic,
    /// The premises with which the segment starts.
    pub(super) core: Vec<Term>,
    pub(super) context: Context,
    /// The conditions that have been asked about, and whether they hold, if that is known.
    pub(super) asked: FxHashMap<Term, bool>,
    /// The terms that have somewhere been put in another form.
    pub(super) rewritten: FxHashSet<Term>,
    /// The loop that the run keeps to, with its branches merged. Without one it splits at them.
    pub region: Option<usize>,
    /// The source's loop and whether this iteration stays in it, where that is known.
    pub(super) course: Option<(usize, bool)>,
    pub inst: Option<InstId>,
}

/// Where a leg ends: at a block, with the lanes for its phis, or else at a return, with the result.
pub struct End {
    pub block: Option<BlockId>,
    pub guard: Term,
    pub lanes: Vec<Lane>,
}

impl<'a> Case<'a, '_> {
    pub(super) fn leg(&mut self) -> &mut Leg<'a> {
        self.leg.as_mut().expect("the case is a segment")
    }

    /// Asks about the premises with which the segment started.
    pub(super) fn by_core<T>(
        &mut self,
        ask: impl FnOnce(&mut Arithmetic, &mut Terms, Premises) -> T,
    ) -> T {
        let Leg { arithmetic, core, context, .. } =
            self.leg.as_mut().expect("the case is a segment");
        ask(
            arithmetic,
            self.t,
            Premises { facts: core, roots: &self.roots, counters: &context.counters },
        )
    }

    /// What has been assumed since the segment started.
    pub(super) fn facts_since_start(&mut self) -> Vec<Term> {
        let core: FxHashSet<_> = self.leg().core.iter().copied().collect();
        self.facts.premises().into_iter().filter(|fact| !core.contains(fact)).collect()
    }

    pub(super) fn core_excludes(&mut self, condition: Term) -> bool {
        self.by_core(|arithmetic, t, premises| arithmetic.excludes(t, premises, condition))
    }

    /// Whether a condition is ruled out, by the first premises or else by all that is assumed.
    pub(super) fn is_impossible(&mut self, condition: Term) -> bool {
        if self.core_excludes(condition) {
            return true;
        }
        let facts = self.facts.premises();
        facts.len() > self.leg().core.len()
            && self.by_core(|arithmetic, t, premises| {
                arithmetic.excludes(t, Premises { facts: &facts, ..premises }, condition)
            })
    }

    /// Puts in each lane the constant that it is known to be.
    pub fn recall(&mut self, lanes: &mut [Lane]) {
        let Some(leg) = self.leg.as_ref().filter(|leg| !leg.context.known.is_empty()) else {
            return;
        };
        for lane in lanes {
            lane.bits = leg.context.known.get(&lane.bits).copied().unwrap_or(lane.bits);
        }
    }

    /// Decides the masks among some lanes, and takes constants out of their extensions.
    pub fn simplify(&mut self, lanes: &mut [Lane]) {
        self.recall(lanes);
        let Some(leg) = &mut self.leg else { return };
        let mut varying: Vec<_> = lanes
            .iter_mut()
            .filter(|lane| {
                lane.poison != TRUE
                    && (self.t.width(lane.bits) == 1
                        || matches!(
                            self.t[lane.bits].kind,
                            Kind::Extend { .. } | Kind::Xor | Kind::Or
                        ))
                    && leg.arithmetic.follows_a_counter(self.t, lane.bits, &leg.context.counters)
            })
            .collect();
        if varying.first().is_some_and(|lane| self.t.width(lane.bits) == 1) {
            let conditions = self.unasked(varying.iter().map(|lane| lane.bits));
            if !conditions.is_empty() {
                for fact in self
                    .by_core(|arithmetic, t, premises| arithmetic.decided(t, premises, &conditions))
                {
                    self.facts.is_absurd |= fact == FALSE;
                    self.learn(fact);
                }
            }
            return self.recall(lanes);
        }
        for lane in &mut varying {
            lane.bits = self.in_whole_turns(lane.bits).unwrap_or(lane.bits);
        }
        // Each candidate is a form, and the condition that it is as good as the lane wherever that matters.
        let is_wide = self.side == Side::Target && varying.len() > 1;
        let forms: Vec<_> = varying
            .iter()
            .map(|lane| {
                let (form, is_certain) = self.as_a_sum(lane.bits)?;
                if is_certain {
                    return Some((form, TRUE));
                }
                // The lanes that the source has no iteration for may well wrap.
                if is_wide && !self.leg().rewritten.contains(&lane.bits) {
                    return None;
                }
                let cases = [self.t.not(self.guard), lane.poison, self.t.equal(lane.bits, form)];
                Some((form, self.t.any(&cases)))
            })
            .collect();
        let claims = self.unasked(forms.iter().flatten().map(|&(_, claim)| claim));
        for claim in self.by_core(|arithmetic, t, premises| arithmetic.implied(t, premises, claims))
        {
            self.leg().asked.insert(claim, true);
        }
        for (lane, form) in varying.iter_mut().zip(forms) {
            if let Some((form, _)) =
                form.filter(|&(_, claim)| claim == TRUE || self.leg().asked[&claim])
            {
                self.leg().rewritten.insert(std::mem::replace(&mut lane.bits, form));
            }
        }
    }

    /// A narrow index of a GEP, as wide as the address.
    pub fn widened_index(&mut self, index: Lane, width: u32) -> Lane {
        let mut wide = [Lane {
            bits: self.t.resize(self.t.width(index.bits), width, true, index.bits),
            ..index
        }];
        self.simplify(&mut wide);
        wide[0]
    }

    fn unasked(&mut self, conditions: impl Iterator<Item = Term>) -> Vec<Term> {
        let asked = &mut self.leg().asked;
        let mut new = FxHashSet::default();
        let unasked = conditions.filter(|&it| !asked.contains_key(&it) && new.insert(it)).collect();
        asked.extend(new.into_iter().map(|condition| (condition, false)));
        unasked
    }

    /// What an extension of a truncated or falling count of turns comes to, if it is shown not to wrap.
    fn in_whole_turns(&mut self, term: Term) -> Option<Term> {
        let (Kind::Extend { signed: is_signed }, &[narrow]) =
            (self.t[term].kind, &self.t[term].args[..])
        else {
            return None;
        };
        let (from, width, (offset, addends)) =
            (self.t.width(narrow), self.t.width(term), self.t.addends(narrow));
        let [(low, factor)] = addends[..] else { return None };
        let factor = signed(from, factor);
        let turn = match (self.t[low].kind, &self.t[low].args[..]) {
            (Kind::Extract { low: 0 }, &[turn]) => turn,
            // Without its start, a count that falls is below zero, so `as_a_sum` is of no use.
            _ if factor < 0 => low,
            _ => return None,
        };
        if !self.t.is_turn(turn) || from > WIDEST_NARROW {
            return None;
        }
        let least = if is_signed { -1 << (from - 1) } else { 0 };
        let start = if is_signed { signed(from, offset) } else { offset as i128 };
        let room = if factor > 0 { least + ones(from) as i128 - start } else { start - least };
        // The lanes of a turn mostly come to one limit, and so to one question.
        let (own, most) = (self.t.width(turn), (room / factor.abs()) as u128);
        let wraps = self.t.compare_with(IntPredicate::Ugt, own, turn, most.min(ones(own)));
        let fits = self.t.not(wraps);
        if !self.leg().asked.contains_key(&fits) {
            let holds = self.core_excludes(wraps);
            self.leg().asked.insert(fits, holds);
        }
        self.leg().asked[&fits].then(|| {
            let turn = self.t.resize(own, width, false, turn);
            self.t.combine(width, &[(turn, factor as u128)], start as u128)
        })
    }

    /// A sum that a term is likely to equal, and whether it must.
    fn as_a_sum(&mut self, term: Term) -> Option<(Term, bool)> {
        let (width, args) = (self.t.width(term), self.t[term].args.clone());
        match (self.t[term].kind, &args[..]) {
            (Kind::Extend { signed: is_signed }, &[narrow]) => {
                let (from, (base, offset)) = (self.t.width(narrow), self.t.split(narrow));
                let offset = Some(signed(from, offset)).filter(|&offset| offset != 0)?;
                // Such an offset only sets bits below the sign, which either extension keeps.
                let is_certain = offset > 0 && self.share_no_bit(base, offset as u128);
                let base = self.t.resize(from, width, is_signed, base);
                Some((self.t.int_with(IntOp::Add, width, base, offset as u128), is_certain))
            }
            (Kind::Xor, &[mask, other]) if self.t.value(mask) == Some(ones(width)) => {
                Some((self.t.int(IntOp::Sub, width, mask, other), true))
            }
            (Kind::Or, &[constant, other]) => self
                .share_no_bit(other, self.t.value(constant)?)
                .then(|| (self.t.int(IntOp::Add, width, constant, other), true)),
            _ => None,
        }
    }

    /// Whether a term is known to have none of a constant's bits, so that their sum has no carry.
    fn share_no_bit(&mut self, term: Term, constant: u128) -> bool {
        constant.checked_ilog2().is_some_and(|top| {
            let low = self.t.extract(0, top + 1, term);
            self.t.value(low).is_some_and(|low| low & constant == 0)
        })
    }

    /// Notes what a condition that holds says of the values of terms.
    pub(super) fn learn(&mut self, condition: Term) {
        for fact in [condition].into_iter().chain(self.t.parts(Kind::And, condition)) {
            let mut values = vec![(fact, TRUE), (self.t.not(fact), FALSE)];
            // Only some of the terms that hold a count of turns would get its value, and so differ from their twins.
            if let (Kind::Equal, &[a, b]) = (self.t[fact].kind, &self.t[fact].args[..])
                && !leaves(self.t, &[fact]).iter().all(|&leaf| self.t.is_turn(leaf))
            {
                values.extend(
                    [(a, b), (b, a)]
                        .into_iter()
                        .filter(|&(_, constant)| self.t.value(constant).is_some()),
                );
            }
            let values = values.into_iter().filter(|&(term, _)| self.t.value(term).is_none());
            self.leg.as_mut().expect("the case is a segment").context.known.extend(values);
        }
    }

    /// The condition of a branch that decides where the leg ends: a constant, unless the run keeps to a loop.
    pub fn steer(
        &mut self,
        frame: &Frame,
        condition: Term,
        targets: [BlockId; 2],
    ) -> Result<Term, Stop> {
        let (flow, opposite) = (&frame.program.flow, self.t.not(condition));
        if let Some((each, stays)) = self.leg().course {
            let is_barred = |block| {
                if stays { !flow.is_in(block, each) } else { block == flow.loops[each].header }
            };
            if let [then, otherwise] = targets.map(is_barred)
                && then != otherwise
            {
                self.demand(if then { opposite } else { condition });
                return Ok(self.t.truth(otherwise));
            }
        }
        for (claim, value) in [(condition, TRUE), (opposite, FALSE)] {
            if self.facts.implies(self.t, self.guard, claim) {
                return Ok(value);
            }
        }
        if self.leg().region.is_some() { Ok(condition) } else { Err(Stop::Split(condition)) }
    }

    /// Adds to the claims of a source access that it never meets those of some other instructions.
    pub fn add_exclusions(&self, claims: &mut Claims) {
        if let Some(Leg { inst: Some(inst), context, .. }) =
            self.leg.as_ref().filter(|_| self.side == Side::Source)
            && let Some(others) = context.exclusions.get(inst)
        {
            claims.scopes.push(Instance::Instruction(*inst));
            claims.noalias.extend(others.iter().copied().map(Instance::Instruction));
        }
    }
}
