//! Truncation, extension and joining. A truncation is pushed down as far as it goes, so that a
//! computation looks the same at whatever width it was carried out.

use lanehunt_semantics::Domain;

use super::linear::Addends;
use crate::terms::{self, Args, Kind, Term, Terms};

impl Terms {
    pub(super) fn part(&mut self, low: u32, width: u32, a: Term) -> Term {
        if width == self.width(a) {
            return a;
        }
        let key = (a, low as u8, width as u8);
        if let Some(&known) = self.extracts.get(&key) {
            return known;
        }
        let part = self
            .push_down(low, width, a)
            .unwrap_or_else(|| self.intern(Kind::Extract { low: low as u8 }, width, &[a]));
        self.extracts.insert(key, part);
        part
    }

    fn push_down(&mut self, low: u32, width: u32, a: Term) -> Option<Term> {
        let (kind, args, top) = (self[a].kind, self[a].args.clone(), low + width);
        let (least, most) = self.signed_bounds(a);
        if least >> low == most >> low {
            return Some(self.constant(width, (least >> low) as u128));
        }
        let each = |terms: &mut Self, args: &[Term]| {
            args.iter().map(|&arg| terms.extract(low, width, arg)).collect::<Args>()
        };
        Some(match kind {
            Kind::Extract { low: inner } => self.extract(low + u32::from(inner), width, args[0]),
            Kind::Extend { signed } => {
                let inner = self.width(args[0]);
                if low >= inner && !signed {
                    return Some(self.constant(width, 0));
                }
                let from = low.min(inner - 1);
                let kept = self.extract(from, top.min(inner) - from, args[0]);
                self.resize(self.width(kept), width, signed, kept)
            }
            Kind::Concat => match self.width(args[1]) {
                joint if top <= joint => self.extract(low, width, args[1]),
                joint if low >= joint => self.extract(low - joint, width, args[0]),
                joint => {
                    let parts = [
                        self.extract(0, top - joint, args[0]),
                        self.extract(low, joint - low, args[1]),
                    ];
                    self.make(Kind::Concat, width, &parts)
                }
            },
            Kind::And | Kind::Or | Kind::Xor => {
                let parts = each(self, &args);
                self.make(kind, width, &parts)
            }
            Kind::Ite => {
                let arms = each(self, &args[1..]);
                self.choose(args[0], arms[0], arms[1])
            }
            Kind::Product if low == 0 => {
                let factors = each(self, &args);
                self.make(kind, width, &factors)
            }
            Kind::Sum => return self.part_of_sum(low, width, a),
            Kind::Product if top < self.width(a) => {
                let narrow = self.extract(0, top, a);
                self.extract(low, width, narrow)
            }
            _ => return None,
        })
    }

    fn part_of_sum(&mut self, low: u32, width: u32, sum: Term) -> Option<Term> {
        let (constant, addends) = self.addends(sum);
        let spare = addends
            .iter()
            .map(|addend| addend.1)
            .fold(0, |all, coefficient| all | coefficient)
            .trailing_zeros()
            .min(low);
        let top = low + width;
        if low > 0 && spare == 0 && top == self.width(sum) {
            return None;
        }
        // Low bits that are zero in every addend but the constant carry nothing into the rest.
        let narrow: Addends = addends
            .iter()
            .map(|&(term, coefficient)| (self.extract(0, top - spare, term), coefficient >> spare))
            .collect();
        let narrow = self.combine(top - spare, &narrow, constant >> spare);
        Some(self.extract(low - spare, width, narrow))
    }

    /// A term less its own low bits, as a multiple, so that those bits are known to be zero.
    pub(super) fn rounded_down(&mut self, width: u32, a: Term, b: Term) -> Option<Term> {
        let (Kind::Extend { signed: false }, &[low]) = (self[b].kind, &self[b].args[..]) else {
            return None;
        };
        let bits = self.width(low);
        if bits > 12 || self.extract(0, bits, a) != low {
            return None;
        }
        let high = self.extract(bits, width - bits, a);
        let high = self.resize(width - bits, width, false, high);
        Some(self.combine(width, &[(high, 1 << bits)], 0))
    }

    pub(super) fn extension(&mut self, signed: bool, width: u32, a: Term) -> Option<Term> {
        match self[a].kind {
            Kind::Extend { signed: inner } if signed || !inner => {
                Some(self.make(Kind::Extend { signed: inner }, width, &[self[a].args[0]]))
            }
            Kind::Sum | Kind::Product
                if self.is_exact(a) && (signed || self.signed_bounds(a).0 >= 0) =>
            {
                // Nothing wrapped, so it could as well have been computed wide.
                let narrow = self.width(a);
                if self[a].kind == Kind::Product {
                    let factors: Args = self[a]
                        .args
                        .clone()
                        .into_iter()
                        .map(|factor| self.resize(narrow, width, true, factor))
                        .collect();
                    return Some(self.make(Kind::Product, width, &factors));
                }
                let (constant, addends) = self.addends(a);
                let widen = |number| terms::signed(narrow, number) as u128;
                let wide: Addends = addends
                    .into_iter()
                    .map(|(term, coefficient)| {
                        (self.resize(narrow, width, true, term), widen(coefficient))
                    })
                    .collect();
                Some(self.combine(width, &wide, widen(constant)))
            }
            _ if signed && self.signed_bounds(a).0 >= 0 => {
                Some(self.make(Kind::Extend { signed: false }, width, &[a]))
            }
            _ => None,
        }
    }

    pub(super) fn concatenation(&mut self, width: u32, high: Term, low: Term) -> Option<Term> {
        match (self[high].kind, self[low].kind) {
            _ if self.value(high) == Some(0) => {
                Some(self.resize(self.width(low), width, false, low))
            }
            (Kind::Extract { low: upper }, Kind::Extract { low: lower })
                if self[high].args == self[low].args
                    && u32::from(upper) == u32::from(lower) + self.width(low) =>
            {
                Some(self.extract(lower.into(), width, self[low].args[0]))
            }
            _ => None,
        }
    }
}
