//! Bitwise operations and choices. Truth values keep their negations at the leaves.

use lanehunt_semantics::Domain;

use crate::terms::{Args, FALSE, Kind, TRUE, Term, Terms, ones, signed};

impl Terms {
    /// The arguments of an associative operation, sorted, and its constants folded into `constant`.
    fn flatten(
        &self,
        kind: Kind,
        args: &[Term],
        constant: &mut u128,
        fold: impl Fn(u128, u128) -> u128,
    ) -> Args {
        let mut flat = Args::new();
        for arg in args {
            for &part in if self[*arg].kind == kind {
                &self[*arg].args[..]
            } else {
                std::slice::from_ref(arg)
            } {
                match self.value(part) {
                    Some(value) => *constant = fold(*constant, value),
                    None => flat.push(part),
                }
            }
        }
        flat.sort();
        flat
    }

    fn gather(
        &mut self,
        kind: Kind,
        width: u32,
        mut args: Args,
        constant: u128,
        neutral: u128,
    ) -> Term {
        if constant != neutral || args.is_empty() {
            let constant = self.constant(width, constant);
            args.insert(0, constant);
        }
        if let [only] = args[..] { only } else { self.intern(kind, width, &args) }
    }

    /// `And` or `Or`.
    pub(super) fn lattice(&mut self, kind: Kind, width: u32, args: &[Term]) -> Term {
        let is_and = kind == Kind::And;
        let neutral = if is_and { ones(width) } else { 0 };
        let mut constant = neutral;
        let mut flat =
            self.flatten(kind, args, &mut constant, |a, b| if is_and { a & b } else { a | b });
        flat.dedup();
        let has = |term: &Term| flat.binary_search(term).is_ok();
        let is_contradicted = |term: &Term| {
            let negation = self.traits[term.index()].negation;
            negation.is_some_and(|negation| {
                has(&negation)
                    || (self[negation].kind == kind && self[negation].args.iter().all(has))
            })
        };
        if constant == neutral ^ ones(width) || flat.iter().any(is_contradicted) {
            return self.constant(width, !neutral);
        }
        if is_and && width > 1 && constant != neutral && (constant + 1).is_power_of_two() {
            let (kept, rest) =
                (constant.count_ones(), self.gather(kind, width, flat, neutral, neutral));
            let low = self.extract(0, kept, rest);
            return self.resize(kept, width, false, low);
        }
        self.gather(kind, width, flat, constant, neutral)
    }

    pub(super) fn xor(&mut self, width: u32, args: &[Term]) -> Term {
        let mut constant = 0;
        let mut plain = Args::new();
        for &arg in args {
            let is_negated = width == 1 && matches!(self[arg].kind, Kind::Not | Kind::Or);
            constant ^= u128::from(is_negated);
            plain.push(if is_negated { self.not(arg) } else { arg });
        }
        let flat = self.flatten(Kind::Xor, &plain, &mut constant, |a, b| a ^ b);
        let odd = flat
            .chunk_by(|a, b| a == b)
            .filter(|run| run.len() % 2 == 1)
            .map(|run| run[0])
            .collect();
        if width == 1 && constant == 1 {
            let even = self.gather(Kind::Xor, 1, odd, 0, 0);
            return self.not(even);
        }
        self.gather(Kind::Xor, width, odd, constant, 0)
    }

    pub(super) fn negate(&mut self, a: Term) -> Term {
        let args = self[a].args.clone();
        let negation = match self[a].kind {
            Kind::Not => args[0],
            kind @ (Kind::And | Kind::Or) => {
                let negated: Args = args.iter().map(|&arg| self.not(arg)).collect();
                self.make(if kind == Kind::And { Kind::Or } else { Kind::And }, 1, &negated)
            }
            _ => self.intern(Kind::Not, 1, &[a]),
        };
        self.traits[a.index()].negation = Some(negation);
        if self.value(negation).is_none() {
            self.traits[negation.index()].negation.get_or_insert(a);
        }
        negation
    }

    pub(super) fn ite(
        &mut self,
        width: u32,
        condition: Term,
        then: Term,
        otherwise: Term,
    ) -> Option<Term> {
        if condition == TRUE || then == otherwise {
            return Some(then);
        }
        if condition == FALSE {
            return Some(otherwise);
        }
        if width == 1 {
            return Some(self.truth_ite(condition, then, otherwise));
        }
        if matches!(self[condition].kind, Kind::Not | Kind::Or) {
            let opposite = self.not(condition);
            if !matches!(self[opposite].kind, Kind::Not | Kind::Or) {
                return Some(self.choose(opposite, otherwise, then));
            }
        }
        let arm = |term: Term, index: usize| {
            (self[term].kind == Kind::Ite && self[term].args[0] == condition)
                .then(|| self[term].args[index])
        };
        if let (inner_then, inner_otherwise) = (arm(then, 1), arm(otherwise, 2))
            && inner_then.or(inner_otherwise).is_some()
        {
            return Some(self.choose(
                condition,
                inner_then.unwrap_or(then),
                inner_otherwise.unwrap_or(otherwise),
            ));
        }
        if let Kind::Less { signed } = self[condition].kind
            && (self[condition].args[..] == [then, otherwise]
                || self[condition].args[..] == [otherwise, then])
        {
            let greatest = self[condition].args[0] == otherwise;
            return Some(self.make(Kind::Extremum { signed, greatest }, width, &[then, otherwise]));
        }
        // The magnitude, which LLVM also spells as a maximum.
        if let (Kind::Less { signed: true }, &[value, zero]) =
            (self[condition].kind, &self[condition].args[..])
            && (value, self.value(zero)) == (otherwise, Some(0))
            && self.combine(width, &[(value, u128::MAX)], 0) == then
        {
            return Some(self.make(
                Kind::Extremum { signed: true, greatest: true },
                width,
                &[then, otherwise],
            ));
        }
        if let Some((signed, [then, otherwise])) =
            self.narrowed(then, otherwise).filter(|(_, narrow)| self.width(narrow[0]) > 1)
        {
            let narrow = self.choose(condition, then, otherwise);
            return Some(self.resize(self.width(narrow), width, signed, narrow));
        }
        if (self.value(then), self.value(otherwise)) == (Some(1), Some(0)) {
            return Some(self.resize(1, width, false, condition));
        }
        self.hoist_addends(width, condition, then, otherwise)
    }

    /// What both arms allow comes first, so that the causes of poison stay a flat list.
    fn truth_ite(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let opposite = self.not(condition);
        match (then, otherwise) {
            (TRUE, _) => return self.or(condition, otherwise),
            (_, TRUE) => return self.or(opposite, then),
            _ => {}
        }
        let (first, second) = (self.parts(Kind::Or, then), self.parts(Kind::Or, otherwise));
        let mut cases: Args =
            first.iter().copied().filter(|part| second.binary_search(part).is_ok()).collect();
        let shared = cases.len();
        for (guard, mut parts) in [(condition, first), (opposite, second)] {
            parts.retain(|part| cases[..shared].binary_search(part).is_err());
            let rest = self.any(&parts);
            cases.push(self.and(guard, rest));
        }
        self.any(&cases)
    }

    pub(super) fn extremum(
        &mut self,
        is_signed: bool,
        greatest: bool,
        width: u32,
        args: &[Term],
    ) -> Term {
        if width == 1 {
            return self.make(if greatest == is_signed { Kind::And } else { Kind::Or }, 1, args);
        }
        let kind = Kind::Extremum { signed: is_signed, greatest };
        let neutral =
            (if greatest { 0 } else { ones(width) }) ^ u128::from(is_signed) << (width - 1);
        let is_less = |a, b| if is_signed { signed(width, a) < signed(width, b) } else { a < b };
        let mut constant = neutral;
        let mut flat =
            self.flatten(
                kind,
                args,
                &mut constant,
                |a, b| if is_less(a, b) == greatest { b } else { a },
            );
        flat.dedup();
        self.gather(kind, width, flat, constant, neutral)
    }
}
