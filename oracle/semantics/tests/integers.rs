//! The integer lane rules against Rust's own arithmetic: every pair of bytes, and the edges of
//! wider types. `None` is poison or undefined behaviour.

use lanehunt_ir::{Flags, IntPredicate};
use lanehunt_semantics::{
    BitOp, Computed, Domain, IntOp, LaneOp, Rule, Scalar, Word64, Word128, apply,
};

fn ours<D: Domain<Bool = bool, Bits: Into<u128>> + Default>(
    rule: &Rule,
    a: u128,
    b: u128,
) -> Option<u128> {
    let d = &mut D::default();
    // A funnel shift of one value is a rotation.
    let operands = if rule.arity() == 3 { [a, a, b] } else { [a, b, b] };
    let operands =
        operands.map(|bits| Computed { bits: d.constant(rule.input.width(), bits), poison: false });
    let (result, undefined) = apply(d, rule, operands);
    (!result.poison && !undefined).then(|| result.bits.into())
}

macro_rules! against_rust {
    ($name:ident, $u:ty, $i:ty) => {
        #[test]
        fn $name() {
            use IntOp::*;
            use LaneOp::*;
            const BITS: u32 = <$u>::BITS;
            fn amount(b: $u) -> Option<u32> {
                u32::try_from(b).ok().filter(|&b| b < BITS)
            }
            fn bits(value: Option<$i>) -> Option<$u> {
                value.map(|value| value as $u)
            }
            fn shl_nuw(a: $u, n: u32) -> Option<$u> {
                (0..n).try_fold(a, |a, _| a.checked_mul(2))
            }
            fn shl_nsw(a: $u, n: u32) -> Option<$u> {
                bits((0..n).try_fold(a as $i, |a, _| a.checked_mul(2)))
            }
            let none = Flags::empty();
            let count = |op, zero_is_poison| Count { op, zero_is_poison };
            type Reference = fn($u, $u) -> Option<$u>;
            let rules: &[(LaneOp, Flags, Reference)] = &[
                (Int(Add), none, |a, b| Some(a.wrapping_add(b))),
                (Int(Add), Flags::NUW, |a, b| a.checked_add(b)),
                (Int(Add), Flags::NSW, |a, b| bits((a as $i).checked_add(b as $i))),
                (Int(Sub), none, |a, b| Some(a.wrapping_sub(b))),
                (Int(Sub), Flags::NUW, |a, b| a.checked_sub(b)),
                (Int(Sub), Flags::NSW, |a, b| bits((a as $i).checked_sub(b as $i))),
                (Int(Mul), none, |a, b| Some(a.wrapping_mul(b))),
                (Int(Mul), Flags::NUW, |a, b| a.checked_mul(b)),
                (Int(Mul), Flags::NSW, |a, b| bits((a as $i).checked_mul(b as $i))),
                (Int(UDiv), none, |a, b| a.checked_div(b)),
                (Int(UDiv), Flags::EXACT, |a, b| a.checked_div(b).filter(|q| q * b == a)),
                (Int(SDiv), none, |a, b| bits((a as $i).checked_div(b as $i))),
                (Int(SDiv), Flags::EXACT, |a, b| {
                    bits((a as $i).checked_div(b as $i)).filter(|q| q.wrapping_mul(b) == a)
                }),
                (Int(URem), none, |a, b| a.checked_rem(b)),
                (Int(SRem), none, |a, b| bits((a as $i).checked_rem(b as $i))),
                (Int(Shl), none, |a, b| Some(a << amount(b)?)),
                (Int(Shl), Flags::NUW, |a, b| shl_nuw(a, amount(b)?)),
                (Int(Shl), Flags::NSW, |a, b| shl_nsw(a, amount(b)?)),
                (Int(LShr), none, |a, b| Some(a >> amount(b)?)),
                (Int(LShr), Flags::EXACT, |a, b| {
                    amount(b).filter(|&n| n <= a.trailing_zeros()).map(|n| a >> n)
                }),
                (Int(AShr), none, |a, b| bits(Some(a as $i >> amount(b)?))),
                (Int(AShr), Flags::EXACT, |a, b| {
                    bits(amount(b).filter(|&n| n <= a.trailing_zeros()).map(|n| a as $i >> n))
                }),
                (Int(Or), Flags::DISJOINT, |a, b| a.checked_add(b).filter(|&sum| sum == a ^ b)),
                (ICmp(IntPredicate::Slt), none, |a, b| Some(((a as $i) < b as $i).into())),
                (ICmp(IntPredicate::Uge), Flags::SAMESIGN, |a, b| {
                    ((a as $i).is_negative() == (b as $i).is_negative()).then_some((a >= b).into())
                }),
                (Extremum(IntPredicate::Sgt), none, |a, b| bits(Some((a as $i).max(b as $i)))),
                (Extremum(IntPredicate::Ult), none, |a, b| Some(a.min(b))),
                (Abs { minimum_is_poison: false }, none, |a, _| Some((a as $i).unsigned_abs())),
                (Abs { minimum_is_poison: true }, none, |a, _| bits((a as $i).checked_abs())),
                (Saturating { op: Add, signed: false }, none, |a, b| Some(a.saturating_add(b))),
                (Saturating { op: Sub, signed: false }, none, |a, b| Some(a.saturating_sub(b))),
                (Saturating { op: Add, signed: true }, none, |a, b| {
                    bits(Some((a as $i).saturating_add(b as $i)))
                }),
                (Saturating { op: Sub, signed: true }, none, |a, b| {
                    bits(Some((a as $i).saturating_sub(b as $i)))
                }),
                (Saturating { op: Shl, signed: false }, none, |a, b| {
                    Some((0..amount(b)?).fold(a, |a, _| a.saturating_mul(2)))
                }),
                (Saturating { op: Shl, signed: true }, none, |a, b| {
                    bits(Some((0..amount(b)?).fold(a as $i, |a, _| a.saturating_mul(2))))
                }),
                (FunnelShift { left: true }, none, |a, b| Some(a.rotate_left(b as u32))),
                (FunnelShift { left: false }, none, |a, b| Some(a.rotate_right(b as u32))),
                (count(BitOp::CountOnes, false), none, |a, _| Some(a.count_ones() as $u)),
                (count(BitOp::LeadingZeros, true), none, |a, _| {
                    Some((BITS - 1 - a.checked_ilog2()?) as $u)
                }),
                (count(BitOp::TrailingZeros, false), none, |a, _| Some(a.trailing_zeros() as $u)),
                (count(BitOp::ReverseBits, false), none, |a, _| Some(a.reverse_bits())),
                (ThreeWay { signed: true }, none, |a, b| {
                    bits(Some((a as $i).cmp(&(b as $i)) as $i))
                }),
                (Resize { signed: false }, Flags::NUW, |a, _| u8::try_from(a).ok().map(Into::into)),
                (Resize { signed: false }, Flags::NSW, |a, _| {
                    i8::try_from(a as $i).ok().map(|a| (a as u8).into())
                }),
                (Resize { signed: false }, Flags::NNEG, |a, _| <$i>::try_from(a).ok().map(|_| a)),
            ];
            let powers = [1, 2, 7, 8, BITS / 2 - 1, BITS / 2, BITS - 2, BITS - 1];
            let near = powers
                .map(|power| (1 as $u).wrapping_shl(power))
                .into_iter()
                .chain([0, BITS as $u]);
            let near = near.flat_map(|edge| [edge.wrapping_sub(1), edge, edge + 1]);
            let values: Vec<$u> = match BITS {
                8 => (0..=255).collect(),
                _ => near.flat_map(|value| [value, value.wrapping_neg()]).collect(),
            };
            for &(op, flags, reference) in rules {
                let input = Scalar::Int(BITS as u8);
                let output = match op {
                    ICmp(_) => Scalar::BOOL,
                    Resize { .. } if flags != Flags::NNEG => Scalar::Int(8),
                    Resize { .. } => Scalar::Int(128),
                    _ => input,
                };
                let rule = Rule { op, flags, input, output };
                for (&a, &b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
                    let expected = reference(a, b).map(u128::from);
                    assert_eq!(
                        ours::<Word128>(&rule, a.into(), b.into()),
                        expected,
                        "{rule:?} {a} {b}"
                    );
                    if BITS.max(output.width()) <= 64 {
                        assert_eq!(
                            ours::<Word64>(&rule, a.into(), b.into()),
                            expected,
                            "{rule:?} {a} {b}"
                        );
                    }
                }
            }
        }
    };
}

against_rust!(every_pair_of_bytes, u8, i8);
against_rust!(edges_of_32_bits, u32, i32);
against_rust!(edges_of_64_bits, u64, i64);
against_rust!(edges_of_128_bits, u128, i128);
