//! Sums as a constant and sorted multiples of terms; products as sorted factors.

use lanehunt_semantics::Domain;
use smallvec::SmallVec;

use crate::terms::{Args, Kind, Term, Terms, ones};

pub type Addends = SmallVec<[(Term, u128); 4]>;

impl Terms {
    /// A term as a constant, and sorted terms with their coefficients.
    pub(crate) fn addends(&self, term: Term) -> (u128, Addends) {
        let value = |term| self.value(term).expect("a coefficient is constant");
        match (self[term].kind, &self[term].args[..]) {
            (Kind::Const(..), _) => (value(term), Addends::new()),
            (Kind::Sum, [constant, rest @ ..]) => {
                (value(*constant), rest.chunks(2).map(|pair| (pair[1], value(pair[0]))).collect())
            }
            _ => (0, Addends::from_slice(&[(term, 1)])),
        }
    }

    /// `constant` plus each term times its coefficient.
    pub(crate) fn combine(
        &mut self,
        width: u32,
        parts: &[(Term, u128)],
        mut constant: u128,
    ) -> Term {
        if width == 1 {
            let odd =
                parts.iter().filter(|(_, coefficient)| coefficient & 1 == 1).map(|&(term, _)| term);
            let args: Args = odd.chain([self.constant(1, constant)]).collect();
            return self.make(Kind::Xor, 1, &args);
        }
        let mut all = Addends::new();
        for &(term, factor) in parts {
            let (offset, addends) = self.addends(term);
            constant = constant.wrapping_add(offset.wrapping_mul(factor));
            all.extend(
                addends
                    .into_iter()
                    .map(|(term, coefficient)| (term, coefficient.wrapping_mul(factor))),
            );
        }
        all.sort_by_key(|&(term, _)| term);
        all.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if is_same { next.1 } else { 0 });
            is_same
        });
        all.retain(|(_, coefficient)| *coefficient & ones(width) != 0);
        let first = self.constant(width, constant);
        match all[..] {
            [] => first,
            [(term, coefficient)]
                if coefficient & ones(width) == 1 && constant & ones(width) == 0 =>
            {
                term
            }
            _ => {
                let (mut args, one) = (Args::from_slice(&[first]), self.constant(width, 1));
                for (term, coefficient) in all {
                    args.extend([
                        if coefficient == 1 { one } else { self.constant(width, coefficient) },
                        term,
                    ]);
                }
                self.intern(Kind::Sum, width, &args)
            }
        }
    }

    /// A term as the part that is not constant, and the part that is.
    pub(crate) fn split(&mut self, term: Term) -> (Term, u128) {
        let width = self.width(term);
        match (self[term].kind, &self[term].args[..]) {
            (Kind::Sum, &[constant, coefficient, base]) if self.value(coefficient) == Some(1) => {
                (base, self.value(constant).unwrap_or(0))
            }
            (Kind::Sum | Kind::Const(..), _) => {
                let (constant, addends) = self.addends(term);
                (if constant == 0 { term } else { self.combine(width, &addends, 0) }, constant)
            }
            _ => (term, 0),
        }
    }

    pub(super) fn product(&mut self, width: u32, args: &[Term]) -> Term {
        if width == 1 {
            return self.make(Kind::And, 1, args);
        }
        let (mut coefficient, mut factors) = (1u128, Args::new());
        for &arg in args {
            let (scale, factor) = match self.addends(arg) {
                (constant, addends) if addends.is_empty() => (constant, None),
                (0, addends) if addends.len() == 1 => (addends[0].1, Some(addends[0].0)),
                _ => (1, Some(arg)),
            };
            coefficient = coefficient.wrapping_mul(scale);
            match factor {
                // Repeated squaring would double the factors at each step.
                Some(factor)
                    if self[factor].kind == Kind::Product && self[factor].args.len() < 1 << 10 =>
                {
                    factors.extend_from_slice(&self[factor].args)
                }
                factor => factors.extend(factor),
            }
        }
        factors.sort_unstable();
        let product = match factors[..] {
            [] => return self.constant(width, coefficient),
            [only] => only,
            _ => self.intern(Kind::Product, width, &factors),
        };
        self.combine(width, &[(product, coefficient)], 0)
    }

    /// `c ? s + x : s + y` as `s + (c ? x : y)`, which makes a conditional sum a plain one.
    pub(super) fn hoist_addends(
        &mut self,
        width: u32,
        condition: Term,
        then: Term,
        otherwise: Term,
    ) -> Option<Term> {
        if self[then].kind != Kind::Sum && self[otherwise].kind != Kind::Sum {
            return None;
        }
        let ((first, mut shared), (second, others)) = (self.addends(then), self.addends(otherwise));
        shared.retain(|addend| others.binary_search(addend).is_ok());
        // The constant goes with the other arm's, which is where a sum stands when nothing is added.
        let constant = if shared.len() == others.len() || first == second { second } else { first };
        if shared.is_empty() {
            return None;
        }
        let shared = self.combine(width, &shared, constant);
        let [then, otherwise] =
            [then, otherwise].map(|arm| self.combine(width, &[(arm, 1), (shared, u128::MAX)], 0));
        let rest = self.choose(condition, then, otherwise);
        Some(self.combine(width, &[(shared, 1), (rest, 1)], 0))
    }
}
