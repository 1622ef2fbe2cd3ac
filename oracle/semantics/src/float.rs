//! The rules of float lanes. Operands are taken not to be poison.
//!
//! Each rule gives one of the results that LLVM allows. [`Rule::latitude`](crate::Rule::latitude)
//! says which others there are.

use lanehunt_ir::IntPredicate::{Eq, Uge, Ugt, Ult};
use lanehunt_ir::{Flags, FloatPredicate, FpClass};

use crate::{Computed, Conversion, Domain, FloatOp, Format, IntOp, NanRule, Rounding};

#[inline(always)]
pub fn magnitude<D: Domain>(d: &mut D, format: Format, a: D::Bits) -> D::Bits {
    d.int_with(IntOp::And, format.width(), a, (format.sign_bit() - 1).into())
}

#[inline(always)]
pub fn is_nan<D: Domain>(d: &mut D, format: Format, a: D::Bits) -> D::Bool {
    let magnitude = magnitude(d, format, a);
    d.compare_with(Ugt, format.width(), magnitude, format.infinity().into())
}

/// Makes `result` poison where `value` breaks `nnan` or `ninf`.
#[inline(always)]
pub fn enforce_flags<D: Domain>(
    d: &mut D,
    result: &mut Computed<D>,
    flags: Flags,
    format: Format,
    value: D::Bits,
) {
    result.poison_if(d, flags.contains(Flags::NNAN), |d| is_nan(d, format, value));
    result.poison_if(d, flags.contains(Flags::NINF), |d| {
        let magnitude = magnitude(d, format, value);
        d.compare_with(Eq, format.width(), magnitude, format.infinity().into())
    });
}

pub fn is_in_class<D: Domain>(d: &mut D, format: Format, classes: FpClass, a: D::Bits) -> D::Bool {
    let (width, infinity, least_normal) =
        (format.width(), format.infinity(), 1 << format.fraction_bits());
    let magnitude = magnitude(d, format, a);
    let negative = d.is_negative(width, a);
    let positive = d.not(negative);
    let bands = [
        (FpClass::NEG_ZERO, FpClass::POS_ZERO, 0, 1),
        (FpClass::NEG_SUBNORMAL, FpClass::POS_SUBNORMAL, 1, least_normal),
        (FpClass::NEG_NORMAL, FpClass::POS_NORMAL, least_normal, infinity),
        (FpClass::NEG_INF, FpClass::POS_INF, infinity, infinity + 1),
        (FpClass::SNAN, FpClass::SNAN, infinity + 1, format.quiet_nan()),
        (FpClass::QNAN, FpClass::QNAN, format.quiet_nan(), format.sign_bit()),
    ];
    let mut found = d.truth(false);
    for (negative_class, positive_class, low, high) in bands {
        let sign = match (classes.contains(negative_class), classes.contains(positive_class)) {
            (true, true) => d.truth(true),
            (true, false) => negative,
            (false, true) => positive,
            (false, false) => continue,
        };
        let (above, below) = (
            d.compare_with(Uge, width, magnitude, low.into()),
            d.compare_with(Ult, width, magnitude, high.into()),
        );
        let within = d.and(above, below);
        let within = d.and(within, sign);
        found = d.or(found, within);
    }
    found
}

pub fn copy_sign<D: Domain>(d: &mut D, format: Format, a: D::Bits, b: D::Bits) -> D::Bits {
    let magnitude = magnitude(d, format, a);
    let sign = d.int_with(IntOp::And, format.width(), b, format.sign_bit().into());
    d.int(IntOp::Or, format.width(), magnitude, sign)
}

pub fn mul_add<D: Domain>(d: &mut D, format: Format, [a, b, c]: [D::Bits; 3]) -> D::Bits {
    let fused = d.float(FloatOp::Fma, format, [a, b, c]);
    let product = d.float(FloatOp::Mul, format, [a, b, b]);
    let split = d.float(FloatOp::Add, format, [product, c, c]);
    let fuses = d.fuses();
    d.choose(fuses, fused, split)
}

/// The greater or lesser operand, with -0 below +0.
pub fn extremum<D: Domain>(
    d: &mut D,
    greatest: bool,
    nan: NanRule,
    format: Format,
    a: D::Bits,
    b: D::Bits,
) -> D::Bits {
    let first = d.float_compare(
        if greatest { FloatPredicate::Ogt } else { FloatPredicate::Olt },
        format,
        a,
        b,
    );
    let ordered = d.choose(first, a, b);
    // Equal operands differ at most in the sign of zero.
    let equal = d.float_compare(FloatPredicate::Oeq, format, a, b);
    let tied = d.int(if greatest { IntOp::And } else { IntOp::Or }, format.width(), a, b);
    let number = d.choose(equal, tied, ordered);
    let (a_is_nan, b_is_nan) = (is_nan(d, format, a), is_nan(d, format, b));
    let (if_a, if_b) = if nan == NanRule::Propagate { (a, b) } else { (b, a) };
    let otherwise = d.choose(b_is_nan, if_b, number);
    d.choose(a_is_nan, if_a, otherwise)
}

/// `fptosi` or `fptoui`: poison unless the truncated value fits.
pub fn to_int<D: Domain>(
    d: &mut D,
    from: Format,
    width: u32,
    signed: bool,
    a: D::Bits,
) -> Computed<D> {
    let bits = d.convert(Conversion::ToInt { from, width, signed }, a);
    let whole = d.float(FloatOp::Round(Rounding::TowardZero), from, [a; 3]);
    // Powers of two are exact in any format, or else infinite.
    let limit = from.narrow(2f64.powi((width - u32::from(signed)) as i32));
    let (least, reaches) = match (signed, limit == from.infinity()) {
        (false, _) => (0, FloatPredicate::Oge),
        (true, false) => (limit | from.sign_bit(), FloatPredicate::Oge),
        (true, true) => (limit | from.sign_bit(), FloatPredicate::Ogt),
    };
    let (least, limit) =
        (d.constant(from.width(), least.into()), d.constant(from.width(), limit.into()));
    let (above, below) = (
        d.float_compare(reaches, from, whole, least),
        d.float_compare(FloatPredicate::Olt, from, whole, limit),
    );
    let fits = d.and(above, below);
    Computed { bits, poison: d.not(fits) }
}
