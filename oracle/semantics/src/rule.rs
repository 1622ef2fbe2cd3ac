//! What one lane computes.

use lanehunt_ir::{Flags, FloatPredicate, FpClass, IntPredicate};

use crate::{BitOp, Computed, Conversion, Domain, FloatOp, Format, IntOp, Scalar, float, integer};

/// What a float minimum or maximum makes of a NaN operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NanRule {
    /// `minimum`.
    Propagate,
    /// `minnum`: a signalling NaN may or may not be ignored.
    IgnoreQuiet,
    /// `minimumnum`.
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneOp {
    Int(IntOp),
    ICmp(IntPredicate),
    /// Any cast that keeps, drops or extends bits, `bitcast` and pointer casts among them.
    Resize {
        signed: bool,
    },
    Extremum(IntPredicate),
    Abs {
        minimum_is_poison: bool,
    },
    Saturating {
        op: IntOp,
        signed: bool,
    },
    Overflows {
        op: IntOp,
        signed: bool,
    },
    FunnelShift {
        left: bool,
    },
    Count {
        op: BitOp,
        zero_is_poison: bool,
    },
    ThreeWay {
        signed: bool,
    },
    /// `llvm.ptrmask`, which keeps the provenance.
    PtrMask,
    /// The bits of an address under a mask, as an integer: a test of alignment.
    LowBits,
    Float(FloatOp),
    FCmp(FloatPredicate),
    FMulAdd,
    FNeg,
    FAbs,
    CopySign,
    /// The operand itself, under the fast-math flags of a `select` or `phi`.
    FCopy,
    FExtremum {
        greatest: bool,
        nan: NanRule,
    },
    FResize,
    FromInt {
        signed: bool,
    },
    ToInt {
        signed: bool,
    },
    ToIntSaturating {
        signed: bool,
    },
    IsFpClass(FpClass),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub op: LaneOp,
    pub flags: Flags,
    /// The type of the first operand.
    pub input: Scalar,
    pub output: Scalar,
}

/// The ways in which a rule's result may differ from the one that [`apply`] gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latitude {
    /// A NaN result may have other bits.
    pub nan_bits: bool,
    /// A zero result may have the other sign.
    pub zero_result: bool,
    /// A zero operand may be read with the other sign.
    pub zero_operand: bool,
    /// The result may be any approximation.
    pub approximate: bool,
}

impl Rule {
    /// A rule without flags whose result has the type of its operands.
    pub fn plain(op: LaneOp, scalar: Scalar) -> Self {
        Self { op, flags: Flags::empty(), input: scalar, output: scalar }
    }

    pub fn with_output(self, output: Scalar) -> Self {
        Self { output, ..self }
    }

    pub fn arity(&self) -> usize {
        use LaneOp::*;
        match self.op {
            FunnelShift { .. } | FMulAdd | Float(FloatOp::Fma) => 3,
            Float(FloatOp::Library(function)) => {
                1 + usize::from(function == crate::LibraryFunction::Pow)
            }
            Float(FloatOp::Sqrt | FloatOp::Round(_))
            | Resize { .. }
            | Abs { .. }
            | Count { .. }
            | FNeg
            | FAbs
            | FCopy => 1,
            FResize | FromInt { .. } | ToInt { .. } | ToIntSaturating { .. } | IsFpClass(_) => 1,
            _ => 2,
        }
    }

    pub fn is_division(&self) -> bool {
        matches!(self.op, LaneOp::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem))
    }

    /// Whether some operands that are not poison give poison.
    pub fn can_make_poison(&self) -> bool {
        use LaneOp::*;
        let harmless = Flags::NSZ | Flags::ARCP | Flags::CONTRACT | Flags::AFN | Flags::REASSOC;
        !(self.flags - harmless).is_empty()
            || matches!(
                self.op,
                Int(IntOp::Shl | IntOp::LShr | IntOp::AShr)
                    | Saturating { op: IntOp::Shl, .. }
                    | Abs { minimum_is_poison: true }
                    | Count { zero_is_poison: true, .. }
                    | ToInt { .. }
            )
    }

    pub fn latitude(&self) -> Latitude {
        use LaneOp::*;
        let nsz = self.flags.contains(Flags::NSZ) && self.output.format().is_some();
        Latitude {
            nan_bits: matches!(self.op, Float(_) | FMulAdd | FExtremum { .. } | FResize),
            zero_result: nsz,
            zero_operand: nsz
                && matches!(self.op, Float(FloatOp::Div | FloatOp::Library(_)) | CopySign),
            approximate: match self.op {
                Float(FloatOp::Library(_)) => true,
                Float(FloatOp::Sqrt) => self.flags.contains(Flags::AFN),
                _ => false,
            },
        }
    }
}

/// The lane that `rule` makes of its operands, and whether making it is undefined behaviour.
/// Operands past the rule's arity are ignored.
pub fn apply<D: Domain>(
    d: &mut D,
    rule: &Rule,
    operands: [Computed<D>; 3],
) -> (Computed<D>, D::Bool) {
    let mut result = compute(d, rule, operands.map(|operand| operand.bits));
    for operand in &operands[..rule.arity()] {
        result.poison = d.or(result.poison, operand.poison);
    }
    let undefined = match rule.op {
        LaneOp::Int(op) if rule.is_division() => {
            integer::division_traps(d, op, rule.input.width(), operands[0], operands[1])
        }
        _ => d.truth(false),
    };
    (result, undefined)
}

/// The result for operands that are not poison and do not trap.
pub fn compute<D: Domain>(d: &mut D, rule: &Rule, operands: [D::Bits; 3]) -> Computed<D> {
    let [a, b, _] = operands;
    let (flags, width, to) = (rule.flags, rule.input.width(), rule.output.width());
    match rule.op {
        LaneOp::Int(op) => integer::binary(d, op, flags, width, a, b),
        LaneOp::PtrMask | LaneOp::LowBits => integer::binary(d, IntOp::And, flags, width, a, b),
        LaneOp::ICmp(predicate) => integer::compare(d, predicate, flags, width, a, b),
        LaneOp::Resize { signed } => integer::resize(d, signed, flags, width, to, a),
        LaneOp::Extremum(predicate) => integer::extremum(d, predicate, width, a, b),
        LaneOp::Abs { minimum_is_poison } => integer::abs(d, minimum_is_poison, width, a),
        LaneOp::Saturating { op, signed } => integer::saturating(d, op, signed, width, a, b),
        LaneOp::FunnelShift { left } => integer::funnel_shift(d, left, width, operands),
        LaneOp::Count { op, zero_is_poison } => integer::count(d, op, zero_is_poison, width, a),
        LaneOp::ThreeWay { signed } => integer::three_way(d, signed, width, to, a, b),
        LaneOp::Overflows { op, signed } => {
            let overflows = d.overflows(op, signed, width, a, b);
            let bit = d.bit(overflows);
            Computed::defined(d, bit)
        }
        _ => compute_float(d, rule, operands),
    }
}

fn compute_float<D: Domain>(d: &mut D, rule: &Rule, operands: [D::Bits; 3]) -> Computed<D> {
    let [a, b, _] = operands;
    let (input, output) = (rule.input.format(), rule.output.format());
    let format: Format = input.or(output).expect("a float rule reads or makes a float");
    let (width, to) = (rule.input.width(), rule.output.width());
    let bits = match rule.op {
        LaneOp::Float(op) => d.float(op, format, operands),
        LaneOp::FMulAdd => float::mul_add(d, format, operands),
        LaneOp::FNeg => d.int_with(IntOp::Xor, width, a, format.sign_bit().into()),
        LaneOp::FAbs => float::magnitude(d, format, a),
        LaneOp::CopySign => float::copy_sign(d, format, a, b),
        LaneOp::FExtremum { greatest, nan } => float::extremum(d, greatest, nan, format, a, b),
        LaneOp::FResize => {
            d.convert(Conversion::Float { from: format, to: output.unwrap_or(format) }, a)
        }
        LaneOp::FromInt { signed } => {
            d.convert(Conversion::FromInt { width, signed, to: format }, a)
        }
        LaneOp::ToIntSaturating { signed } => {
            d.convert(Conversion::ToInt { from: format, width: to, signed }, a)
        }
        LaneOp::ToInt { signed } => return float::to_int(d, format, to, signed, a),
        LaneOp::FCmp(predicate) => {
            let holds = d.float_compare(predicate, format, a, b);
            d.bit(holds)
        }
        LaneOp::IsFpClass(classes) => {
            let holds = float::is_in_class(d, format, classes, a);
            d.bit(holds)
        }
        _ => a,
    };
    let mut result = Computed::defined(d, bits);
    result.poison_if(d, rule.flags.contains(Flags::NNEG), |d| d.is_negative(width, a));
    if let Some(input) = input {
        for &operand in &operands[..rule.arity()] {
            float::enforce_flags(d, &mut result, rule.flags, input, operand);
        }
    }
    if let Some(output) = output {
        float::enforce_flags(d, &mut result, rule.flags, output, bits);
    }
    result
}
