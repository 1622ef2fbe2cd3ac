//! The bits of constants: small numbers, and the edges where rewrites go wrong.

use lanehunt_ir::{BinOp, FloatKind};

use crate::dice::Dice;
use crate::features::Feature;
use crate::ty::{Scalar, Ty};

impl Dice<'_, '_> {
    /// Any constant. `narrow` is a smaller width that the pass might compute in.
    pub fn constant(&mut self, ty: Ty, narrow: Option<u32>) -> u128 {
        let edge = self.uses(Feature::EdgeConstants, 55);
        match ty.scalar {
            Scalar::Int(bits) if edge => {
                let width = narrow.filter(|&narrow| narrow < bits && self.chance(60));
                self.edge_int(width.unwrap_or(bits))
            }
            Scalar::Int(_) => {
                let magnitude = u128::from(self.byte());
                self.weighted([
                    (5, magnitude % 16 + 1),
                    (3, magnitude),
                    (1, !(magnitude % 32)),
                    (1, magnitude * 131),
                ])
            }
            Scalar::Float(kind) => {
                let format = Format::of(kind);
                let sign = if self.chance(35) { format.sign() } else { 0 };
                sign | if edge {
                    self.pick(&format.edges())
                } else {
                    format.whole(self.between(1, 9) as u128)
                }
            }
        }
    }

    /// A right operand that makes `op` neither undefined nor always poison.
    pub fn right_operand(&mut self, op: BinOp, ty: Ty, narrow: Option<u32>) -> u128 {
        use BinOp::*;
        let bits = ty.bits();
        let ones = u128::MAX >> (128 - bits);
        match op {
            Shl | LShr | AShr if self.uses(Feature::EdgeConstants, 50) => {
                let narrow = narrow.unwrap_or(bits / 2).max(1);
                self.pick(&[bits - 1, narrow - 1, narrow, narrow + 1, 0, 1]).min(bits - 1).into()
            }
            Shl | LShr | AShr => {
                let limit = self.pick(&[bits.min(8), bits]);
                self.below(limit as usize) as u128
            }
            UDiv | URem => (self.constant(ty, narrow) & ones).max(1),
            SDiv | SRem => match self.constant(ty, narrow) & ones {
                divisor if divisor == 0 || divisor == ones => 2,
                divisor => divisor,
            },
            Mul if self.chance(40) => 1 << self.right_operand(Shl, ty, narrow),
            _ => self.constant(ty, narrow),
        }
    }

    fn edge_int(&mut self, bits: u32) -> u128 {
        let sign = 1u128 << (bits - 1);
        let ones = sign | (sign - 1);
        let power = 1u128 << self.below(bits as usize);
        self.pick(&[
            0,
            0,
            1,
            u128::MAX,
            sign,
            sign.wrapping_neg(),
            sign - 1,
            sign + 1,
            ones,
            ones.wrapping_add(1),
            power,
            power - 1,
            power.wrapping_neg(),
        ])
    }
}

/// The right operand with which `op` returns its left one, or nearly so for a remainder.
pub fn identity(op: BinOp, ty: Ty) -> u128 {
    use BinOp::*;
    match (op, ty.scalar) {
        (FAdd, Scalar::Float(kind)) => Format::of(kind).sign(),
        (FMul | FDiv, Scalar::Float(kind)) => Format::of(kind).whole(1),
        (FRem, Scalar::Float(kind)) => Format::of(kind).infinity(),
        (Mul | UDiv | SDiv, _) => 1,
        (And | URem, _) => u128::MAX,
        (SRem, _) => 1 << (ty.bits() - 1),
        _ => 0,
    }
}

/// A whole number from 1 to 255, in any type that can hold it.
pub fn whole(ty: Ty, number: usize) -> u128 {
    match ty.scalar {
        Scalar::Int(_) => number as u128,
        Scalar::Float(kind) => Format::of(kind).whole(number as u128),
    }
}

/// The fields of an IEEE float.
#[derive(Clone, Copy)]
struct Format {
    bits: u32,
    fraction: u32,
}

impl Format {
    fn of(kind: FloatKind) -> Self {
        let fraction = match kind {
            FloatKind::Half => 10,
            FloatKind::BFloat => 7,
            FloatKind::Float => 23,
            FloatKind::Double => 52,
            _ => unreachable!("{kind:?} is never drawn"),
        };
        Self { bits: kind.bits(), fraction }
    }

    fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }

    fn infinity(self) -> u128 {
        self.sign() - (1 << self.fraction)
    }

    /// A whole number from 1 to 255.
    fn whole(self, number: u128) -> u128 {
        let bias = self.infinity() >> (self.fraction + 1);
        let exponent = number.ilog2();
        // The leading one of `number` carries into the exponent field.
        ((bias + u128::from(exponent) - 1) << self.fraction)
            + (number << (self.fraction - exponent))
    }

    fn edges(self) -> [u128; 10] {
        let (one, infinity, least_normal) = (self.whole(1), self.infinity(), 1 << self.fraction);
        let (half, quiet_nan) = (one - least_normal, infinity | least_normal >> 1);
        [0, 0, one, one, half, 1, least_normal, infinity - 1, infinity, quiet_nan]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float_bits_match_the_hardware() {
        for number in 1..=255u8 {
            let whole = |kind| Format::of(kind).whole(number.into());
            assert_eq!(whole(FloatKind::Float), f32::from(number).to_bits().into());
            assert_eq!(whole(FloatKind::Double), f64::from(number).to_bits().into());
            assert_eq!(whole(FloatKind::BFloat), (f32::from(number).to_bits() >> 16).into());
        }
        assert_eq!(Format::of(FloatKind::Half).whole(3), 0x4200);
        assert_eq!(Format::of(FloatKind::Float).infinity(), f32::INFINITY.to_bits().into());
    }
}
