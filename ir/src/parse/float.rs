//! Reads floating-point literals.

use crate::FloatKind;

/// The bits of a literal, or `None` if it is not exactly a value of this kind.
pub(super) fn float_bits(text: &str, kind: FloatKind) -> Option<u128> {
    let Some(hex) = text.strip_prefix("0x") else {
        let is_decimal = text.contains('.') && !text.ends_with(char::is_alphabetic);
        return narrow(text.parse::<f64>().ok().filter(|_| is_decimal)?.to_bits(), kind);
    };
    let word = |digits: &str| match digits {
        "" => Some(0),
        _ => u64::from_str_radix(digits, 16).ok().map(u128::from),
    };
    match (hex.split_at_checked(1)?, kind) {
        (("H", digits), FloatKind::Half) | (("R", digits), FloatKind::BFloat) => {
            u16::from_str_radix(digits, 16).ok().map(u128::from)
        }
        (("K", digits), FloatKind::X86Fp80) => {
            let (high, low) = digits.split_at(digits.len().min(4));
            Some(word(high)? << 64 | word(low)?)
        }
        (("L", digits), FloatKind::Fp128) | (("M", digits), FloatKind::PpcFp128) => {
            let (low, high) = digits.split_at(if digits.len() < 16 { 0 } else { 16 });
            Some(word(high)? << 64 | word(low)?)
        }
        _ => narrow(u64::from_str_radix(hex, 16).ok()?, kind),
    }
}

/// Converts the bits of a `double`, provided that none is lost. A NaN keeps its payload.
fn narrow(double: u64, kind: FloatKind) -> Option<u128> {
    let (exponent_bits, fraction_bits): (u32, u32) = match kind {
        FloatKind::Double => return Some(double.into()),
        FloatKind::Float => (8, 23),
        FloatKind::Half => (5, 10),
        FloatKind::BFloat => (8, 7),
        _ => return None,
    };
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i32, double & ((1 << 52) - 1));
    let all_ones = (1 << exponent_bits) - 1;
    let rebiased = exponent - 1023 + (all_ones >> 1);
    let (exponent, significand, extra_shift) = match exponent {
        0x7ff => (all_ones, fraction, 0),
        0 if fraction == 0 => (0, 0, 0),
        _ if rebiased >= all_ones => return None,
        _ if rebiased > 0 => (rebiased, fraction, 0),
        _ => (0, fraction | 1 << 52, (1 - rebiased) as u32),
    };
    let shift = 52 - fraction_bits + extra_shift;
    let head = (double >> 63) << exponent_bits | exponent as u64;
    (significand.trailing_zeros() >= shift)
        .then(|| (head << fraction_bits | significand >> shift).into())
}
