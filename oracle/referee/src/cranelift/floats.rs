//! What the LangRef says of floats, with no fast-math and no fusing.
//!
//! Cranelift's interpreter has no 16-bit floats. They are computed as doubles, which have so many
//! more digits that rounding twice gives the same as rounding once.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value, types};
use lanehunt_ir::{FloatKind, FloatPredicate};

use super::emit::{BOOL, Emitter, LONG, Service, Word, int};
use crate::shape::Scalar;
use crate::{Failure, uncovered};

const DOUBLE: Scalar = Scalar { bits: 64, float: Some(FloatKind::Double) };

impl Scalar {
    fn fraction_bits(self) -> u32 {
        match self.float {
            Some(FloatKind::BFloat) => 7,
            Some(FloatKind::Half) => 10,
            Some(FloatKind::Float) => 23,
            _ => 52,
        }
    }

    fn infinity(self) -> u128 {
        self.ones() >> 1 >> self.fraction_bits() << self.fraction_bits()
    }

    fn quiet_bit(self) -> u128 {
        1 << (self.fraction_bits() - 1)
    }

    fn bias(self) -> i32 {
        (self.infinity() >> self.fraction_bits() >> 1) as i32
    }

    /// The type that Cranelift computes it in.
    fn working(self) -> Type {
        if self.bits == 32 { types::F32 } else { types::F64 }
    }
}

impl Emitter {
    pub fn float_lane(
        &mut self,
        name: &str,
        operands: &[Word],
        to: Scalar,
    ) -> Result<Word, Failure> {
        Ok(match (name, operands) {
            ("fadd", &[a, b]) => self.float_op(Fadd, a, b),
            ("fsub", &[a, b]) => self.float_op(Fsub, a, b),
            ("fmul", &[a, b]) => self.float_op(Fmul, a, b),
            ("fdiv", &[a, b]) => self.float_op(Fdiv, a, b),
            ("minimum", &[a, b]) => self.float_op(Fmin, a, b),
            ("maximum", &[a, b]) => self.float_op(Fmax, a, b),
            ("minimumnum", &[a, b]) => self.among_numbers(Fmin, a, b, a.ty.infinity() + 1),
            ("maximumnum", &[a, b]) => self.among_numbers(Fmax, a, b, a.ty.infinity() + 1),
            ("minnum" | "maxnum", &[a, b]) => {
                let opcode = if name == "minnum" { Fmin } else { Fmax };
                self.among_numbers(opcode, a, b, a.ty.infinity() | a.ty.quiet_bit())
            }
            ("frem", &[a, b]) => {
                let operands = [a, b].map(|it| self.convert(it, DOUBLE));
                let remainder = self.ask_for(Service::Remainder, &operands, DOUBLE);
                self.convert(remainder, to)
            }
            ("fmuladd", &[a, b, c]) => {
                let product = self.float_op(Fmul, a, b);
                self.float_op(Fadd, product, c)
            }
            ("fma", &[a, b, c]) if to.bits > 16 => {
                let [a, b, c] = [a, b, c].map(|it| self.unpack(it));
                let fused = self.cursor().ins().fma(a, b, c);
                self.pack(fused, to)
            }
            ("fneg", &[a]) => self.op_with(Bxor, a, a.ty.sign_bit()),
            ("fabs", &[a]) => self.magnitude(a),
            ("copysign", &[a, b]) => self.with_sign_of(a, b),
            ("sqrt", &[a]) => self.float_unary(Sqrt, a),
            ("floor", &[a]) => self.float_unary(Floor, a),
            ("ceil", &[a]) => self.float_unary(Ceil, a),
            ("trunc" | "roundtozero", &[a]) => self.float_unary(Trunc, a),
            ("rint" | "nearbyint" | "roundeven", &[a]) => self.float_unary(Nearest, a),
            ("round", &[a]) => self.round_away(a),
            ("fpext" | "fptrunc" | "canonicalize", &[a]) => self.convert(a, to),
            ("fptosi" | "fptosi.sat", &[a]) => self.float_to_integer(a, to, true),
            // Cranelift's interpreter converts by way of an `i128`.
            ("fptoui" | "fptoui.sat", &[a]) if to.bits < 128 => self.float_to_integer(a, to, false),
            ("is.fpclass", &[a, classes]) => self.is_in_class(a, classes),
            _ => return uncovered(format!("`{name}`")),
        })
    }

    pub fn integer_to_float(&mut self, name: &str, a: Word, to: Scalar) -> Result<Word, Failure> {
        // Only a `bfloat` has the range for an integer that a double must round.
        let rounds_twice = to.float == Some(FloatKind::BFloat) && a.ty.bits > 53;
        let (opcode, a) = match name {
            "sitofp" if !rounds_twice => (FcvtFromSint, self.signed(a)),
            "uitofp" if !rounds_twice => (FcvtFromUint, a),
            _ => return uncovered(format!("`{name}` from i{}", a.ty.bits)),
        };
        let converted = self.unary(opcode, to.working(), a.value);
        Ok(self.pack(converted, to))
    }

    pub fn compare_floats(&mut self, predicate: FloatPredicate, a: Word, b: Word) -> Word {
        let condition = match predicate {
            FloatPredicate::False => return self.constant(BOOL, 0),
            FloatPredicate::True => return self.constant(BOOL, 1),
            FloatPredicate::Oeq => FloatCC::Equal,
            FloatPredicate::Ogt => FloatCC::GreaterThan,
            FloatPredicate::Oge => FloatCC::GreaterThanOrEqual,
            FloatPredicate::Olt => FloatCC::LessThan,
            FloatPredicate::Ole => FloatCC::LessThanOrEqual,
            FloatPredicate::One => FloatCC::OrderedNotEqual,
            FloatPredicate::Ord => FloatCC::Ordered,
            FloatPredicate::Uno => FloatCC::Unordered,
            FloatPredicate::Ueq => FloatCC::UnorderedOrEqual,
            FloatPredicate::Ugt => FloatCC::UnorderedOrGreaterThan,
            FloatPredicate::Uge => FloatCC::UnorderedOrGreaterThanOrEqual,
            FloatPredicate::Ult => FloatCC::UnorderedOrLessThan,
            FloatPredicate::Ule => FloatCC::UnorderedOrLessThanOrEqual,
            FloatPredicate::Une => FloatCC::NotEqual,
        };
        let [a, b] = [a, b].map(|it| self.unpack(it));
        Word { value: self.cursor().ins().fcmp(condition, a, b), ty: BOOL }
    }

    fn float_op(&mut self, opcode: Opcode, a: Word, b: Word) -> Word {
        let (left, right) = (self.unpack(a), self.unpack(b));
        let [result, _] = self.binary(opcode, left, right);
        self.pack(result, a.ty)
    }

    fn float_unary(&mut self, opcode: Opcode, a: Word) -> Word {
        let operand = self.unpack(a);
        let result = self.unary(opcode, a.ty.working(), operand);
        self.pack(result, a.ty)
    }

    fn magnitude(&mut self, a: Word) -> Word {
        self.op_with(Band, a, a.ty.ones() >> 1)
    }

    /// The two may differ in type.
    fn with_sign_of(&mut self, a: Word, b: Word) -> Word {
        let (magnitude, is_negative) =
            (self.magnitude(a), self.compare_with(IntCC::SignedLessThan, b, 0));
        let negative = self.op_with(Bor, magnitude, a.ty.sign_bit());
        self.select(is_negative, negative, magnitude)
    }

    /// A minimum or maximum that passes over an operand whose magnitude is at least `ignored`.
    fn among_numbers(&mut self, opcode: Opcode, a: Word, b: Word, ignored: u128) -> Word {
        let [a, b] = [(a, b), (b, a)].map(|(own, other)| {
            let magnitude = self.magnitude(own);
            let is_ignored =
                self.compare_with(IntCC::UnsignedGreaterThanOrEqual, magnitude, ignored);
            self.select(is_ignored, other, own)
        });
        self.float_op(opcode, a, b)
    }

    fn double(&mut self, value: f64) -> Word {
        self.constant(DOUBLE, value.to_bits().into())
    }

    fn round_away(&mut self, a: Word) -> Word {
        let wide = self.convert(a, DOUBLE);
        let (magnitude, half, one) = (self.magnitude(wide), self.double(0.5), self.double(1.0));
        let whole = self.float_unary(Floor, magnitude);
        let (rest, next) = (self.float_op(Fsub, magnitude, whole), self.float_op(Fadd, whole, one));
        let goes_up = self.compare_floats(FloatPredicate::Oge, rest, half);
        let rounded = self.select(goes_up, next, whole);
        let rounded = self.convert(rounded, a.ty);
        self.with_sign_of(rounded, a)
    }

    /// Saturates, and takes NaN to zero.
    fn float_to_integer(&mut self, a: Word, ty: Scalar, is_signed: bool) -> Word {
        let (operand, opcode) =
            (self.unpack(a), if is_signed { FcvtToSintSat } else { FcvtToUintSat });
        let whole = Word { value: self.unary(opcode, ty.container(), operand), ty };
        if !is_signed {
            return self.op_with(Umin, whole, ty.ones());
        }
        let below = self.op_with(Smin, whole, ty.ones() >> 1);
        let within = self.op_with(Smax, below, !(ty.ones() >> 1));
        self.wrap(within)
    }

    /// The classes are bits: two kinds of NaN, then from negative infinity up to positive.
    fn is_in_class(&mut self, a: Word, classes: Word) -> Word {
        let (ty, magnitude) = (a.ty, self.magnitude(a));
        let is_negative = self.compare_with(IntCC::SignedLessThan, a, 0);
        let starts = [
            (0, [5, 6]),
            (1, [4, 7]),
            (1 << ty.fraction_bits(), [3, 8]),
            (ty.infinity(), [2, 9]),
            (ty.infinity() + 1, [0, 0]),
            (ty.infinity() | ty.quiet_bit(), [1, 1]),
        ];
        let mut class = self.constant(int(32), 0);
        for (least, bits) in starts {
            let [negative, positive] = bits.map(|bit| self.constant(int(32), bit));
            let reaches = self.compare_with(IntCC::UnsignedGreaterThanOrEqual, magnitude, least);
            let own = self.select(is_negative, negative, positive);
            class = self.select(reaches, own, class);
        }
        let shifted = self.op(Ushr, classes, class);
        self.resize(shifted, BOOL, false)
    }

    fn convert(&mut self, a: Word, to: Scalar) -> Word {
        let mut value = self.unpack(a);
        if a.ty.working() != to.working() {
            value = self.unary(if to.bits == 32 { Fdemote } else { Fpromote }, to.working(), value);
        }
        self.pack(value, to)
    }

    fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        self.cursor().ins().bitcast(ty, MemFlagsData::new(), value)
    }

    fn unpack(&mut self, a: Word) -> Value {
        let word = if a.ty.bits == 16 { self.widen(a) } else { a };
        self.reinterpret(word.value, a.ty.working())
    }

    fn pack(&mut self, value: Value, ty: Scalar) -> Word {
        let value = self.reinterpret(value, ty.working().as_int());
        if ty.bits == 16 { self.narrow(Word { value, ty: DOUBLE }, ty) } else { Word { value, ty } }
    }

    /// Lines the fields up with a double's, and scales by the difference of the biases.
    fn widen(&mut self, a: Word) -> Word {
        let magnitude = self.magnitude(a);
        let fields = self.resize(magnitude, DOUBLE, false);
        let fields = self.op_with(Ishl, fields, 52 - a.ty.fraction_bits());
        let scale = self.double(2f64.powi(DOUBLE.bias() - a.ty.bias()));
        let (finite, other) =
            (self.float_op(Fmul, fields, scale), self.op_with(Bor, fields, DOUBLE.infinity()));
        let is_finite = self.compare_with(IntCC::UnsignedLessThan, magnitude, a.ty.infinity());
        let wide = self.select(is_finite, finite, other);
        self.with_sign_of(wide, a)
    }

    /// Rounds by adding a number whose last digit is worth that of the result.
    fn narrow(&mut self, a: Word, ty: Scalar) -> Word {
        let dropped = 52 - ty.fraction_bits();
        let power = |exponent: i32| u128::from(2f64.powi(exponent).to_bits());
        let magnitude = self.magnitude(a);
        let capped = self.op_with(Umin, magnitude, power(ty.bias() + 1));
        let exponent = self.op_with(Band, capped, DOUBLE.infinity());
        let exponent = self.op_with(Umax, exponent, power(1 - ty.bias()));
        let large = self.op_with(Iadd, exponent, u128::from(dropped) << 52);
        let sum = self.float_op(Fadd, capped, large);
        let (rounded, scale) =
            (self.float_op(Fsub, sum, large), self.double(0.5f64.powi(DOUBLE.bias() - ty.bias())));
        let fields = self.float_op(Fmul, rounded, scale);
        let fields = self.op_with(Ushr, Word { ty: LONG, ..fields }, dropped);
        let (number, nan) =
            (self.resize(fields, ty, false), self.constant(ty, ty.infinity() | ty.quiet_bit()));
        let is_nan = self.compare_with(IntCC::UnsignedGreaterThan, magnitude, DOUBLE.infinity());
        let narrow = self.select(is_nan, nan, number);
        self.with_sign_of(narrow, a)
    }
}
