//! The rules of integer lanes. Operands are taken not to be poison.

use lanehunt_ir::IntPredicate::{Eq, Ne, Sgt, Slt, Uge, Ugt, Ult};
use lanehunt_ir::{Flags, IntPredicate};

use crate::{BitOp, Computed, Domain, IntOp};

#[inline(always)]
pub fn binary<D: Domain>(
    d: &mut D,
    op: IntOp,
    flags: Flags,
    width: u32,
    a: D::Bits,
    b: D::Bits,
) -> Computed<D> {
    let bits = d.int(op, width, a, b);
    let mut result = Computed::defined(d, bits);
    // Whether shifting the result back with `inverse` fails to give the operand.
    let loses_bits = |d: &mut D, inverse| {
        let back = d.int(inverse, width, bits, b);
        d.compare(Ne, width, back, a)
    };
    let is_nonzero = |d: &mut D, op| {
        let value = d.int(op, width, a, b);
        d.compare_with(Ne, width, value, 0)
    };
    let is_shift = matches!(op, IntOp::Shl | IntOp::LShr | IntOp::AShr);
    result.poison_if(d, is_shift, |d| d.compare_with(Uge, width, b, width.into()));
    match op {
        IntOp::Add | IntOp::Sub | IntOp::Mul => {
            result.poison_if(d, flags.contains(Flags::NSW), |d| d.overflows(op, true, width, a, b));
            result
                .poison_if(d, flags.contains(Flags::NUW), |d| d.overflows(op, false, width, a, b));
        }
        IntOp::Shl => {
            result.poison_if(d, flags.contains(Flags::NSW), |d| loses_bits(d, IntOp::AShr));
            result.poison_if(d, flags.contains(Flags::NUW), |d| loses_bits(d, IntOp::LShr));
        }
        IntOp::LShr | IntOp::AShr => {
            result.poison_if(d, flags.contains(Flags::EXACT), |d| loses_bits(d, IntOp::Shl))
        }
        IntOp::UDiv => {
            result.poison_if(d, flags.contains(Flags::EXACT), |d| is_nonzero(d, IntOp::URem))
        }
        IntOp::SDiv => {
            result.poison_if(d, flags.contains(Flags::EXACT), |d| is_nonzero(d, IntOp::SRem))
        }
        IntOp::Or => {
            result.poison_if(d, flags.contains(Flags::DISJOINT), |d| is_nonzero(d, IntOp::And))
        }
        IntOp::URem | IntOp::SRem | IntOp::And | IntOp::Xor => {}
    }
    result
}

/// Whether a division is undefined behaviour. A poison dividend might be the signed minimum.
#[inline(always)]
pub fn division_traps<D: Domain>(
    d: &mut D,
    op: IntOp,
    width: u32,
    a: Computed<D>,
    b: Computed<D>,
) -> D::Bool {
    let zero = d.compare_with(Eq, width, b.bits, 0);
    let traps = d.or(zero, b.poison);
    if matches!(op, IntOp::UDiv | IntOp::URem) {
        return traps;
    }
    let minimum = d.compare_with(Eq, width, a.bits, 1 << (width - 1));
    let minimum = d.or(minimum, a.poison);
    let minus_one = d.compare_with(Eq, width, b.bits, u128::MAX);
    let overflows = d.and(minimum, minus_one);
    d.or(traps, overflows)
}

#[inline(always)]
pub fn compare<D: Domain>(
    d: &mut D,
    predicate: IntPredicate,
    flags: Flags,
    width: u32,
    a: D::Bits,
    b: D::Bits,
) -> Computed<D> {
    let holds = d.compare(predicate, width, a, b);
    let bit = d.bit(holds);
    let mut result = Computed::defined(d, bit);
    result.poison_if(d, flags.contains(Flags::SAMESIGN), |d| {
        let difference = d.int(IntOp::Xor, width, a, b);
        d.is_negative(width, difference)
    });
    result
}

/// `trunc`, `zext` or `sext`.
#[inline(always)]
pub fn resize<D: Domain>(
    d: &mut D,
    signed: bool,
    flags: Flags,
    from: u32,
    to: u32,
    a: D::Bits,
) -> Computed<D> {
    let bits = d.resize(from, to, signed, a);
    let mut result = Computed::defined(d, bits);
    let loses_bits = |d: &mut D, signed| {
        let back = d.resize(to, from, signed, bits);
        d.compare(Ne, from, back, a)
    };
    result.poison_if(d, flags.contains(Flags::NNEG), |d| d.is_negative(from, a));
    result.poison_if(d, flags.contains(Flags::NUW), |d| loses_bits(d, false));
    result.poison_if(d, flags.contains(Flags::NSW), |d| loses_bits(d, true));
    result
}

/// `a` where it stands in this relation to `b`, or else `b`.
#[inline(always)]
pub fn extremum<D: Domain>(
    d: &mut D,
    predicate: IntPredicate,
    width: u32,
    a: D::Bits,
    b: D::Bits,
) -> Computed<D> {
    let first = d.compare(predicate, width, a, b);
    let bits = d.choose(first, a, b);
    Computed::defined(d, bits)
}

pub fn abs<D: Domain>(d: &mut D, minimum_is_poison: bool, width: u32, a: D::Bits) -> Computed<D> {
    let zero = d.constant(width, 0);
    let negated = d.int(IntOp::Sub, width, zero, a);
    let negative = d.is_negative(width, a);
    let bits = d.choose(negative, negated, a);
    let mut result = Computed::defined(d, bits);
    result.poison_if(d, minimum_is_poison, |d| d.compare_with(Eq, width, a, 1 << (width - 1)));
    result
}

/// A saturating `Add`, `Sub` or `Shl`.
pub fn saturating<D: Domain>(
    d: &mut D,
    op: IntOp,
    signed: bool,
    width: u32,
    a: D::Bits,
    b: D::Bits,
) -> Computed<D> {
    let wrapped = binary(d, op, Flags::empty(), width, a, b);
    let overflows = binary(d, op, if signed { Flags::NSW } else { Flags::NUW }, width, a, b).poison;
    let limit = if signed {
        // Whichever way it overflows, it does so on the side of the left operand.
        let (minimum, maximum) =
            (d.constant(width, 1 << (width - 1)), d.constant(width, (1 << (width - 1)) - 1));
        let negative = d.is_negative(width, a);
        d.choose(negative, minimum, maximum)
    } else {
        d.constant(width, if op == IntOp::Sub { 0 } else { u128::MAX })
    };
    Computed { bits: d.choose(overflows, limit, wrapped.bits), poison: wrapped.poison }
}

pub fn funnel_shift<D: Domain>(
    d: &mut D,
    left: bool,
    width: u32,
    [high, low, amount]: [D::Bits; 3],
) -> Computed<D> {
    let amount = if width.is_power_of_two() {
        d.int_with(IntOp::And, width, amount, (width - 1).into())
    } else {
        d.int_with(IntOp::URem, width, amount, width.into())
    };
    let full = d.constant(width, width.into());
    let rest = d.int(IntOp::Sub, width, full, amount);
    let (up, down) = if left { (amount, rest) } else { (rest, amount) };
    let (high, low) = (d.int(IntOp::Shl, width, high, up), d.int(IntOp::LShr, width, low, down));
    let bits = d.int(IntOp::Or, width, high, low);
    Computed::defined(d, bits)
}

pub fn count<D: Domain>(
    d: &mut D,
    op: BitOp,
    zero_is_poison: bool,
    width: u32,
    a: D::Bits,
) -> Computed<D> {
    let bits = d.bits(op, width, a);
    let mut result = Computed::defined(d, bits);
    result.poison_if(d, zero_is_poison, |d| d.compare_with(Eq, width, a, 0));
    result
}

/// `scmp` or `ucmp`.
pub fn three_way<D: Domain>(
    d: &mut D,
    signed: bool,
    from: u32,
    to: u32,
    a: D::Bits,
    b: D::Bits,
) -> Computed<D> {
    let less = d.compare(if signed { Slt } else { Ult }, from, a, b);
    let greater = d.compare(if signed { Sgt } else { Ugt }, from, a, b);
    let (minus_one, zero, one) = (d.constant(to, u128::MAX), d.constant(to, 0), d.constant(to, 1));
    let not_less = d.choose(greater, one, zero);
    let bits = d.choose(less, minus_one, not_less);
    Computed::defined(d, bits)
}
