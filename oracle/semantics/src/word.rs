//! Machine words as a domain. Bits above a lane's width are always zero.

use lanehunt_ir::{FloatPredicate, IntPredicate};

use crate::{BitOp, Conversion, Domain, FloatOp, Format, IntOp};

macro_rules! word {
    ($(#[$doc:meta])* $name:ident, $unsigned:ty, $signed:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        pub struct $name {
            pub fuses: bool,
        }

        impl $name {
            #[inline(always)]
            fn mask(width: u32) -> $unsigned {
                <$unsigned>::MAX.wrapping_shr(<$unsigned>::BITS.wrapping_sub(width))
            }

            /// Moves the lane's sign bit to the word's, where the machine's own flags apply.
            #[inline(always)]
            fn raised(width: u32, a: $unsigned) -> $unsigned {
                a.wrapping_shl(<$unsigned>::BITS.wrapping_sub(width))
            }

            #[inline(always)]
            fn signed(width: u32, a: $unsigned) -> $signed {
                (Self::raised(width, a) as $signed).wrapping_shr(<$unsigned>::BITS.wrapping_sub(width))
            }
        }

        impl Domain for $name {
            type Bits = $unsigned;
            type Bool = bool;

            #[inline(always)]
            fn constant(&mut self, width: u32, value: u128) -> $unsigned {
                value as $unsigned & Self::mask(width)
            }

            #[inline(always)]
            fn truth(&mut self, value: bool) -> bool {
                value
            }

            #[inline(always)]
            fn not(&mut self, a: bool) -> bool {
                !a
            }

            #[inline(always)]
            fn and(&mut self, a: bool, b: bool) -> bool {
                a & b
            }

            #[inline(always)]
            fn or(&mut self, a: bool, b: bool) -> bool {
                a | b
            }

            #[inline(always)]
            fn choose(&mut self, condition: bool, then: $unsigned, otherwise: $unsigned) -> $unsigned {
                std::hint::select_unpredictable(condition, then, otherwise)
            }

            #[inline(always)]
            fn int(&mut self, op: IntOp, width: u32, a: $unsigned, b: $unsigned) -> $unsigned {
                let mask = Self::mask(width);
                let in_range = b < width as $unsigned;
                let signed = |x| Self::signed(width, x);
                match op {
                    IntOp::Add => a.wrapping_add(b) & mask,
                    IntOp::Sub => a.wrapping_sub(b) & mask,
                    IntOp::Mul => a.wrapping_mul(b) & mask,
                    IntOp::UDiv => a.checked_div(b).unwrap_or(mask),
                    IntOp::URem => a.checked_rem(b).unwrap_or(a),
                    IntOp::SDiv if b == 0 => if signed(a) < 0 { 1 } else { mask },
                    IntOp::SDiv => signed(a).wrapping_div(signed(b)) as $unsigned & mask,
                    IntOp::SRem if b == 0 => a,
                    IntOp::SRem => signed(a).wrapping_rem(signed(b)) as $unsigned & mask,
                    IntOp::Shl => if in_range { a.wrapping_shl(b as u32) & mask } else { 0 },
                    IntOp::LShr => if in_range { a.wrapping_shr(b as u32) } else { 0 },
                    IntOp::AShr => signed(a).wrapping_shr(if in_range { b as u32 } else { width - 1 }) as $unsigned & mask,
                    IntOp::And => a & b,
                    IntOp::Or => a | b,
                    IntOp::Xor => a ^ b,
                }
            }

            #[inline(always)]
            fn overflows(&mut self, op: IntOp, signed: bool, width: u32, a: $unsigned, b: $unsigned) -> bool {
                let sign = |x: $unsigned| x.wrapping_shr(width - 1) & 1 != 0;
                match (op, signed) {
                    (IntOp::Add, false) => a.wrapping_add(b) & Self::mask(width) < a,
                    (IntOp::Sub, false) => a < b,
                    (IntOp::Add, true) => sign(!(a ^ b) & (a ^ a.wrapping_add(b))),
                    (IntOp::Sub, true) => sign((a ^ b) & (a ^ a.wrapping_sub(b))),
                    (_, false) => Self::raised(width, a).overflowing_mul(b).1,
                    (_, true) => (Self::raised(width, a) as $signed).overflowing_mul(Self::signed(width, b)).1,
                }
            }

            #[inline(always)]
            fn compare(&mut self, predicate: IntPredicate, width: u32, a: $unsigned, b: $unsigned) -> bool {
                let (x, y) = (Self::raised(width, a) as $signed, Self::raised(width, b) as $signed);
                match predicate {
                    IntPredicate::Eq => a == b,
                    IntPredicate::Ne => a != b,
                    IntPredicate::Ugt => a > b,
                    IntPredicate::Uge => a >= b,
                    IntPredicate::Ult => a < b,
                    IntPredicate::Ule => a <= b,
                    IntPredicate::Sgt => x > y,
                    IntPredicate::Sge => x >= y,
                    IntPredicate::Slt => x < y,
                    IntPredicate::Sle => x <= y,
                }
            }

            #[inline(always)]
            fn resize(&mut self, from: u32, to: u32, signed: bool, a: $unsigned) -> $unsigned {
                (if signed { Self::signed(from, a) as $unsigned } else { a }) & Self::mask(to)
            }

            #[inline(always)]
            fn bits(&mut self, op: BitOp, width: u32, a: $unsigned) -> $unsigned {
                let spare = <$unsigned>::BITS - width;
                match op {
                    BitOp::CountOnes => a.count_ones().into(),
                    BitOp::LeadingZeros => (a.leading_zeros() - spare).into(),
                    BitOp::TrailingZeros => a.trailing_zeros().min(width).into(),
                    BitOp::SwapBytes => a.swap_bytes() >> spare,
                    BitOp::ReverseBits => a.reverse_bits() >> spare,
                }
            }

            #[inline(always)]
            fn float(&mut self, op: FloatOp, format: Format, [a, b, c]: [$unsigned; 3]) -> $unsigned {
                format.compute(op, [a as u64, b as u64, c as u64]).into()
            }

            #[inline(always)]
            fn float_compare(&mut self, predicate: FloatPredicate, format: Format, a: $unsigned, b: $unsigned) -> bool {
                let (a, b) = (format.widen(a as u64), format.widen(b as u64));
                let relation = u8::from(a == b) | u8::from(a > b) << 1 | u8::from(a < b) << 2;
                predicate as u8 & if relation == 0 { 8 } else { relation } != 0
            }

            #[inline(always)]
            fn convert(&mut self, conversion: Conversion, a: $unsigned) -> $unsigned {
                match conversion {
                    Conversion::Float { from, to } => to.narrow(from.widen(a as u64)).into(),
                    Conversion::FromInt { width, signed, to } => {
                        let negative = signed && Self::signed(width, a) < 0;
                        let magnitude = if negative { Self::signed(width, a).unsigned_abs() } else { a };
                        (to.round_integer(magnitude.into()) | if negative { to.sign_bit() } else { 0 }).into()
                    }
                    Conversion::ToInt { from, width, signed: false } => {
                        (from.widen(a as u64) as $unsigned).min(Self::mask(width))
                    }
                    Conversion::ToInt { from, width, signed: true } => {
                        let max = (Self::mask(width) >> 1) as $signed;
                        (from.widen(a as u64) as $signed).clamp(-max - 1, max) as $unsigned & Self::mask(width)
                    }
                }
            }

            #[inline(always)]
            fn fuses(&mut self) -> bool {
                self.fuses
            }
        }
    };
}

word!(
    /// Lanes of at most 64 bits.
    Word64, u64, i64
);
word!(
    /// Lanes of any width.
    Word128, u128, i128
);
