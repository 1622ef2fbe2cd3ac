//! Comparisons and overflow checks, decided by bounds where those suffice.

use lanehunt_semantics::{Domain, IntOp};

use super::bounds::{exact, widest};
use crate::terms::{FALSE, Kind, TRUE, Term, Terms, ones};

impl Terms {
    /// Two terms that are the same extension of narrower ones, or a constant that fits: whether it
    /// is signed, and the narrow terms.
    pub(super) fn narrowed(&mut self, a: Term, b: Term) -> Option<(bool, [Term; 2])> {
        let (signed, width) = [a, b]
            .into_iter()
            .filter_map(|term| match self[term].kind {
                Kind::Extend { signed } => Some((signed, self.width(self[term].args[0]))),
                _ => None,
            })
            .max_by_key(|&(_, width)| width)?;
        let mut narrow = [a, b];
        for term in &mut narrow {
            if !matches!(self[*term].kind, Kind::Extend { .. } | Kind::Const(..)) {
                return None;
            }
            let ((least, most), room) = (
                self.signed_bounds(*term),
                if signed { widest(width) } else { (0, ones(width) as i128) },
            );
            if least < room.0 || most > room.1 {
                return None;
            }
            *term = self.extract(0, width, *term);
        }
        Some((signed, narrow))
    }

    pub(super) fn equality(&mut self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        if width == 1 {
            return self.make(Kind::Xor, 1, &[a, b, TRUE]);
        }
        let (first, second) = (self.signed_bounds(a), self.signed_bounds(b));
        if a == b || first.1 < second.0 || second.1 < first.0 {
            return self.truth(a == b);
        }
        if let Some((_, [a, b])) = self.narrowed(a, b) {
            return self.equal(a, b);
        }
        let (mut a, mut b) = (a, b);
        if self[a].kind == Kind::Sum || self[b].kind == Kind::Sum {
            // What is added to both sides goes, and what is subtracted changes sides.
            let difference = self.combine(width, &[(a, 1), (b, u128::MAX)], 0);
            let (constant, mut left) = self.addends(difference);
            let is_negative = |&(_, coefficient): &(Term, u128)| coefficient >> (width - 1) != 0;
            let sign = if left.first().is_some_and(is_negative) { u128::MAX } else { 1 };
            left.iter_mut().for_each(|addend| addend.1 = addend.1.wrapping_mul(sign) & ones(width));
            let right: Vec<_> = left
                .iter()
                .filter(|addend| is_negative(addend))
                .map(|&(term, coefficient)| (term, coefficient.wrapping_neg()))
                .collect();
            left.retain(|addend| !is_negative(addend));
            (a, b) = (
                self.combine(width, &left, 0),
                self.combine(width, &right, constant.wrapping_mul(sign).wrapping_neg()),
            );
            if let Some((a, b)) = self.value(a).zip(self.value(b)) {
                return self.truth(a == b);
            }
        }
        for (choice, constant) in [(a, b), (b, a)] {
            if let (Kind::Ite, &[condition, then, otherwise]) =
                (self[choice].kind, &self[choice].args[..])
                && self.value(constant).is_some()
                && self.value(then).or(self.value(otherwise)).is_some()
            {
                let [then, otherwise] = [then, otherwise].map(|arm| self.equal(arm, constant));
                return self.choose(condition, then, otherwise);
            }
        }
        self.intern(Kind::Equal, 1, &[a.min(b), a.max(b)])
    }

    pub(super) fn less(&mut self, signed: bool, a: Term, b: Term) -> Option<Term> {
        let bounds =
            |term| if signed { Some(self.signed_bounds(term)) } else { self.unsigned_bounds(term) };
        match (bounds(a).zip(bounds(b)), self.value(a).zip(self.value(b))) {
            _ if a == b => return Some(FALSE),
            (Some((a, b)), _) if a.1 < b.0 => return Some(TRUE),
            (Some((a, b)), _) if a.0 >= b.1 => return Some(FALSE),
            (None, Some((a, b))) => return Some(self.truth(a < b)),
            _ => {}
        }
        if self.width(a) == 1 {
            let (low, high) = if signed { (b, a) } else { (a, b) };
            let is_low = self.not(low);
            return Some(self.and(is_low, high));
        }
        let (extends, narrow) = self.narrowed(a, b)?;
        Some(self.make(Kind::Less { signed: signed && extends }, 1, &narrow))
    }

    pub(super) fn overflow(&mut self, op: IntOp, signed: bool, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let bounds =
            |term| if signed { Some(self.signed_bounds(term)) } else { self.unsigned_bounds(term) };
        let room = if signed { widest(width) } else { (0, ones(width.min(127)) as i128) };
        let result = bounds(a).zip(bounds(b)).and_then(|(a, b)| exact(op, a, b));
        if result.is_some_and(|(least, most)| room.0 <= least && most <= room.1) {
            return Some(FALSE);
        }
        // A solver finds a comparison far easier than a product of twice the width.
        let factor = |term| {
            bounds(term)
                .filter(|(least, most)| least == most && *least > 0)
                .map(|(factor, _)| factor)
        };
        let scaled = [(a, b), (b, a)]
            .into_iter()
            .find_map(|(factor_term, other)| Some((factor(factor_term)?, other)));
        if let (IntOp::Mul, Some((factor, other)), ..128) = (op, scaled, width) {
            let [least, most] =
                [room.0, room.1].map(|limit| self.constant(width, (limit / factor) as u128));
            let outside = [[other, least], [most, other]]
                .map(|args| self.make(Kind::Less { signed }, 1, &args));
            return Some(self.any(&outside));
        }
        (op != IntOp::Sub && a > b).then(|| self.intern(Kind::Overflows { op, signed }, 1, &[b, a]))
    }
}
