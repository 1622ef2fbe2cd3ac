//! What the LangRef says of integers. Where it says poison, any value will do.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::condcodes::IntCC;
use lanehunt_ir::IntPredicate;

use super::emit::{BOOL, Emitter, Word};
use crate::shape::Scalar;
use crate::{Failure, uncovered};

pub fn condition(predicate: IntPredicate) -> IntCC {
    match predicate {
        IntPredicate::Eq => IntCC::Equal,
        IntPredicate::Ne => IntCC::NotEqual,
        IntPredicate::Ugt => IntCC::UnsignedGreaterThan,
        IntPredicate::Uge => IntCC::UnsignedGreaterThanOrEqual,
        IntPredicate::Ult => IntCC::UnsignedLessThan,
        IntPredicate::Ule => IntCC::UnsignedLessThanOrEqual,
        IntPredicate::Sgt => IntCC::SignedGreaterThan,
        IntPredicate::Sge => IntCC::SignedGreaterThanOrEqual,
        IntPredicate::Slt => IntCC::SignedLessThan,
        IntPredicate::Sle => IntCC::SignedLessThanOrEqual,
    }
}

impl Emitter {
    /// One lane of the instruction or intrinsic of that name, whose result has type `to`.
    pub fn lane(&mut self, name: &str, operands: &[Word], to: Scalar) -> Result<Word, Failure> {
        match operands {
            [first, ..] if first.ty.float.is_some() => self.float_lane(name, operands, to),
            &[a] if to.float.is_some() => self.integer_to_float(name, a, to),
            _ => self.integer_lane(name, operands, to),
        }
    }

    fn integer_lane(&mut self, name: &str, operands: &[Word], to: Scalar) -> Result<Word, Failure> {
        let is_signed = name.starts_with('s');
        Ok(match (name, operands) {
            ("add", &[a, b]) => self.wrapping(Iadd, a, b),
            ("sub", &[a, b]) => self.wrapping(Isub, a, b),
            ("mul", &[a, b]) => self.wrapping(Imul, a, b),
            ("shl", &[a, b]) => self.wrapping(Ishl, a, b),
            ("lshr", &[a, b]) => self.op(Ushr, a, b),
            ("ashr", &[a, b]) => self.signed_op(Sshr, a, b),
            ("udiv", &[a, b]) => self.op(Udiv, a, b),
            ("urem", &[a, b]) => self.op(Urem, a, b),
            ("sdiv", &[a, b]) => self.signed_op(Sdiv, a, b),
            ("srem", &[a, b]) => self.signed_op(Srem, a, b),
            ("and" | "ptrmask", &[a, b]) => self.op(Band, a, b),
            ("or", &[a, b]) => self.op(Bor, a, b),
            ("xor", &[a, b]) => self.op(Bxor, a, b),
            ("umin", &[a, b]) => self.op(Umin, a, b),
            ("umax", &[a, b]) => self.op(Umax, a, b),
            ("smin", &[a, b]) => self.signed_op(Smin, a, b),
            ("smax", &[a, b]) => self.signed_op(Smax, a, b),
            ("trunc" | "zext" | "sext" | "ptrtoint" | "ptrtoaddr" | "inttoptr", &[a]) => {
                self.resize(a, to, is_signed)
            }
            ("abs", &[a, _]) => {
                let signed = self.signed(a);
                let magnitude = self.on_container(Iabs, signed);
                self.wrap(magnitude)
            }
            ("ctpop", &[a]) => self.on_container(Popcnt, a),
            ("ctlz", &[a, _]) => {
                let zeros = self.on_container(Clz, a);
                self.op_with(Isub, zeros, a.ty.spare_bits())
            }
            ("cttz", &[a, _]) => {
                let zeros = self.on_container(Ctz, a);
                self.op_with(Umin, zeros, a.ty.bits)
            }
            ("bitreverse" | "bswap", &[a]) => {
                let reversed = self.on_container(if name == "bswap" { Bswap } else { Bitrev }, a);
                self.lower(reversed)
            }
            ("fshl" | "fshr", &[high, low, amount]) => {
                self.funnel(name == "fshl", high, low, amount)
            }
            ("scmp" | "ucmp", &[a, b]) => {
                let less = if is_signed { IntCC::SignedLessThan } else { IntCC::UnsignedLessThan };
                let [is_greater, is_less] = [(b, a), (a, b)].map(|(a, b)| {
                    let holds = self.compare(less, a, b);
                    self.resize(holds, to, false)
                });
                self.wrapping(Isub, is_greater, is_less)
            }
            ("sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat", &[a, b]) => {
                let [result, overflows] = self.with_overflow(&name[..4], a, b)?;
                let limit = if name == "usub.sat" {
                    self.constant(to, 0)
                } else {
                    self.limit(a, is_signed)
                };
                self.select(overflows, limit, result)
            }
            ("sshl.sat" | "ushl.sat", &[a, b]) => {
                let shifted = self.wrapping(Ishl, a, b);
                let back = self.lane(if is_signed { "ashr" } else { "lshr" }, &[shifted, b], to)?;
                let (fits, limit) = (self.compare(IntCC::Equal, back, a), self.limit(a, is_signed));
                self.select(fits, shifted, limit)
            }
            _ => return uncovered(format!("`{name}`")),
        })
    }

    fn on_container(&mut self, opcode: Opcode, a: Word) -> Word {
        Word { value: self.unary(opcode, a.ty.container(), a.value), ..a }
    }

    fn signed_op(&mut self, opcode: Opcode, a: Word, b: Word) -> Word {
        let (a, b) = (self.signed(a), if opcode == Sshr { b } else { self.signed(b) });
        self.wrapping(opcode, a, b)
    }

    /// The end of the type's range that lies on the side of `a`.
    fn limit(&mut self, a: Word, is_signed: bool) -> Word {
        if !is_signed {
            return self.constant(a.ty, u128::MAX);
        }
        let is_negative = self.compare_with(IntCC::SignedLessThan, a, 0);
        let [least, most] = [0, 1].map(|less| self.constant(a.ty, a.ty.sign_bit() - less));
        self.select(is_negative, least, most)
    }

    fn funnel(&mut self, is_left: bool, high: Word, low: Word, amount: Word) -> Word {
        let width = self.constant(high.ty, high.ty.bits.into());
        let amount = self.op(Urem, amount, width);
        let rest = self.op(Isub, width, amount);
        let (up, down, unshifted) =
            if is_left { (amount, rest, high) } else { (rest, amount, low) };
        let (high, low) = (self.wrapping(Ishl, high, up), self.op(Ushr, low, down));
        let (joined, is_zero) =
            (self.op(Bor, high, low), self.compare_with(IntCC::Equal, amount, 0));
        self.select(is_zero, unshifted, joined)
    }

    /// The wrapped result of `sadd`, `umul` or the like, and whether it overflowed.
    pub fn with_overflow(&mut self, name: &str, a: Word, b: Word) -> Result<[Word; 2], Failure> {
        let (opcode, b) = match name {
            "sadd" => (SaddOverflow, self.raise(b)),
            "uadd" => (UaddOverflow, self.raise(b)),
            "ssub" => (SsubOverflow, self.raise(b)),
            "usub" => (UsubOverflow, self.raise(b)),
            "smul" if a.ty.bits <= 64 => (SmulOverflow, self.signed(b)),
            "umul" if a.ty.bits <= 64 => (UmulOverflow, b),
            _ => return uncovered(format!("`{name}.with.overflow` on i{}", a.ty.bits)),
        };
        let a = self.raise(a);
        let [value, flag] = self.binary(opcode, a.value, b.value);
        Ok([self.lower(Word { value, ..a }), Word { value: flag, ty: BOOL }])
    }
}
