//! Puts terms in normal form as they are made, so that the two sides of a check mostly end up with
//! the very same ones. Every rule is an identity of bit vectors; the audit has Z3 check those used.

mod bits;
mod bounds;
mod compare;
mod linear;
mod logic;
#[cfg(test)]
mod tests;

use lanehunt_semantics::{Conversion, Domain, FloatOp, Format, IntOp, Word128};

use crate::terms::{Args, Kind, Term, Terms, ones};

impl Terms {
    pub(crate) fn rewrite(&mut self, kind: Kind, width: u32, args: &[Term]) -> Term {
        if let Some(value) = self.fold(kind, width, args) {
            return self.constant(width, value);
        }
        let rewritten = match (kind, args) {
            (Kind::Binary(op), &[a, b]) => self.binary(op, width, a, b),
            (Kind::Product, _) => Some(self.product(width, args)),
            (Kind::And | Kind::Or, _) => Some(self.lattice(kind, width, args)),
            (Kind::Xor, _) => Some(self.xor(width, args)),
            (Kind::Not, &[a]) => Some(self.negate(a)),
            (Kind::Ite, &[condition, then, otherwise]) => {
                self.ite(width, condition, then, otherwise)
            }
            (Kind::Extremum { signed, greatest }, _) => {
                Some(self.extremum(signed, greatest, width, args))
            }
            (Kind::Equal, &[a, b]) => Some(self.equality(a, b)),
            (Kind::Less { signed }, &[a, b]) => self.less(signed, a, b),
            (Kind::Overflows { op, signed }, &[a, b]) => self.overflow(op, signed, a, b),
            (Kind::Extract { low }, &[a]) => Some(self.part(low.into(), width, a)),
            (Kind::Extend { signed }, &[a]) => self.extension(signed, width, a),
            (Kind::Concat, &[high, low]) => self.concatenation(width, high, low),
            (Kind::Float(FloatOp::Sub, format), &[a, b]) => {
                let negated = self.int_with(IntOp::Xor, width, b, format.sign_bit().into());
                Some(self.make(Kind::Float(FloatOp::Add, format), width, &[a, negated]))
            }
            (
                Kind::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma, _),
                &[a, b, ref rest @ ..],
            ) if a > b => Some(self.intern(
                kind,
                width,
                &[b, a].iter().chain(rest).copied().collect::<Args>(),
            )),
            (Kind::FloatCompare(predicate, _), &[a, b])
                if a > b && predicate != lanehunt_ir::FloatPredicate::Olt =>
            {
                Some(self.intern(kind, width, &[b, a]))
            }
            (Kind::Convert(Conversion::FromInt { signed, to, .. }), &[a]) => match self[a].kind {
                Kind::Extend { signed: extends } if signed || !extends => {
                    let inner = self[a].args[0];
                    Some(self.convert(
                        Conversion::FromInt { width: self.width(inner), signed: extends, to },
                        inner,
                    ))
                }
                _ => None,
            },
            _ => None,
        };
        rewritten.unwrap_or_else(|| self.intern(kind, width, args))
    }

    /// The value of an operation on constants.
    fn fold(&self, kind: Kind, width: u32, args: &[Term]) -> Option<u128> {
        let mut values = [0; 3];
        for (value, &arg) in values.iter_mut().zip(args) {
            *value = self.value(arg)?;
        }
        let ([a, b, _], from, d) = (values, self.width(*args.first()?), &mut Word128::default());
        let preferred = |format: Format, bits: u128| {
            if format.is_nan(bits as u64) { format.quiet_nan().into() } else { bits }
        };
        Some(match kind {
            Kind::Binary(op) => d.int(op, width, a, b),
            Kind::Not => !a,
            Kind::Overflows { op, signed } => d.overflows(op, signed, from, a, b).into(),
            Kind::Equal => (a == b).into(),
            Kind::Extract { low } => a >> low & ones(width),
            Kind::Extend { signed } => d.resize(from, width, signed, a),
            Kind::Concat => a << (width - from) | b,
            Kind::Bits(op) => d.bits(op, width, a),
            Kind::Float(FloatOp::Library(_) | FloatOp::Rem, _) => return None,
            Kind::Float(op, format) => preferred(format, d.float(op, format, values)),
            Kind::FloatCompare(predicate, format) => {
                d.float_compare(predicate, format, a, b).into()
            }
            Kind::Convert(conversion @ Conversion::Float { to, .. }) => {
                preferred(to, d.convert(conversion, a))
            }
            Kind::Convert(conversion) => d.convert(conversion, a),
            _ => return None,
        })
    }

    fn binary(&mut self, op: IntOp, width: u32, a: Term, b: Term) -> Option<Term> {
        let amount = self.value(b);
        Some(match (op, amount) {
            (IntOp::And, _) => self.make(Kind::And, width, &[a, b]),
            (IntOp::Or, _) => self.make(Kind::Or, width, &[a, b]),
            (IntOp::Xor, _) => self.make(Kind::Xor, width, &[a, b]),
            (IntOp::Add, _) => self.combine(width, &[(a, 1), (b, 1)], 0),
            (IntOp::Sub, _) if let Some(rounded) = self.rounded_down(width, a, b) => rounded,
            (IntOp::Sub, _) => self.combine(width, &[(a, 1), (b, u128::MAX)], 0),
            (IntOp::Mul, _) => self.make(Kind::Product, width, &[a, b]),
            (IntOp::Shl | IntOp::LShr, Some(amount)) if amount >= width.into() => {
                self.constant(width, 0)
            }
            (IntOp::Shl, Some(amount)) => self.combine(width, &[(a, 1 << amount)], 0),
            (IntOp::LShr | IntOp::AShr, Some(amount)) => {
                let low = amount.min((width - 1).into()) as u32;
                let kept = self.extract(low, width - low, a);
                self.resize(width - low, width, op == IntOp::AShr, kept)
            }
            (IntOp::UDiv, Some(divisor)) if divisor.is_power_of_two() => {
                self.int_with(IntOp::LShr, width, a, divisor.ilog2().into())
            }
            (IntOp::URem, Some(divisor)) if divisor.is_power_of_two() => {
                self.int_with(IntOp::And, width, a, divisor - 1)
            }
            (IntOp::SDiv, Some(1)) if width > 1 => a,
            _ => return None,
        })
    }
}
