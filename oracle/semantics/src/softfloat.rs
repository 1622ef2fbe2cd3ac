//! Float arithmetic on bits.
//!
//! A double holds every narrower float exactly, and has over twice their precision, so one
//! operation in doubles and one more rounding is correctly rounded. Only `fma` needs its own route.

use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use crate::{FloatOp, Format, LibraryFunction, Rounding};

fn convert<A: FloatConvert<B>, B: Float>(bits: u64) -> u64 {
    A::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64
}

fn fma<F: Float>(operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
    a.mul_add(b, c).value.to_bits() as u64
}

impl Format {
    #[inline]
    pub fn widen(self, bits: u64) -> f64 {
        match self {
            Self::Double => f64::from_bits(bits),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::BFloat => f32::from_bits((bits as u32) << 16).into(),
            Self::Half => f64::from_bits(convert::<Half, Double>(bits)),
        }
    }

    /// Rounds to nearest, ties to even.
    #[inline]
    pub fn narrow(self, value: f64) -> u64 {
        match self {
            Self::Double => value.to_bits(),
            Self::Single => (value as f32).to_bits().into(),
            Self::BFloat => convert::<Double, BFloat>(value.to_bits()),
            Self::Half => convert::<Double, Half>(value.to_bits()),
        }
    }

    #[inline]
    pub(crate) fn round_integer(self, value: u128) -> u64 {
        match self {
            _ if value < 1 << 53 => self.narrow(value as i64 as f64),
            Self::Double => (value as f64).to_bits(),
            Self::Single => (value as f32).to_bits().into(),
            Self::BFloat => BFloat::from_u128(value).value.to_bits() as u64,
            Self::Half => self.infinity(),
        }
    }

    #[inline(always)]
    pub(crate) fn compute(self, op: FloatOp, operands: [u64; 3]) -> u64 {
        let (a, b) = (self.widen(operands[0]), self.widen(operands[1]));
        self.narrow(match op {
            FloatOp::Add => a + b,
            FloatOp::Sub => a - b,
            FloatOp::Mul => a * b,
            FloatOp::Div => a / b,
            FloatOp::Rem => a % b,
            FloatOp::Sqrt => a.sqrt(),
            FloatOp::Fma => return self.fused(operands),
            FloatOp::Round(Rounding::Down) => a.floor(),
            FloatOp::Round(Rounding::Up) => a.ceil(),
            FloatOp::Round(Rounding::TowardZero) => a.trunc(),
            FloatOp::Round(Rounding::NearestEven) => a.round_ties_even(),
            FloatOp::Round(Rounding::NearestAway) => a.round(),
            FloatOp::Library(function) => library(function, a, b),
        })
    }

    fn fused(self, operands: [u64; 3]) -> u64 {
        match self {
            Self::Double => {
                let [a, b, c] = operands.map(f64::from_bits);
                a.mul_add(b, c).to_bits()
            }
            Self::Single => {
                let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
                a.mul_add(b, c).to_bits().into()
            }
            Self::BFloat => fma::<BFloat>(operands),
            Self::Half => fma::<Half>(operands),
        }
    }
}

fn library(function: LibraryFunction, a: f64, b: f64) -> f64 {
    match function {
        LibraryFunction::Sin => a.sin(),
        LibraryFunction::Cos => a.cos(),
        LibraryFunction::Tan => a.tan(),
        LibraryFunction::Exp => a.exp(),
        LibraryFunction::Exp2 => a.exp2(),
        LibraryFunction::Log => a.ln(),
        LibraryFunction::Log2 => a.log2(),
        LibraryFunction::Log10 => a.log10(),
        LibraryFunction::Pow => a.powf(b),
    }
}
