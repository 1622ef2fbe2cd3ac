//! What `atomicrmw` and `cmpxchg` write, in a run with one thread.

use lanehunt_ir::IntPredicate::{self, Eq, Sgt, Slt, Uge, Ugt, Ult};

use crate::{FloatOp, IntOp, LaneOp, Lanes, NanRule, Rule, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// A weak one is taken never to fail by chance.
    CompareExchange,
    Exchange,
    Combine(LaneOp),
    Nand,
    IncrementWrapping,
    DecrementWrapping,
    SubtractIfPossible,
}

impl Update {
    /// The operation of an `atomicrmw`, if it is known and suits the type.
    pub(crate) fn named(name: &str, scalar: Scalar) -> Option<Self> {
        let extremum = |greatest, nan| LaneOp::FExtremum { greatest, nan };
        Some(Self::Combine(match (name, scalar) {
            ("xchg", _) => return Some(Self::Exchange),
            ("nand", Scalar::Int(_)) => return Some(Self::Nand),
            ("uinc_wrap", Scalar::Int(_)) => return Some(Self::IncrementWrapping),
            ("udec_wrap", Scalar::Int(_)) => return Some(Self::DecrementWrapping),
            ("usub_cond", Scalar::Int(_)) => return Some(Self::SubtractIfPossible),
            ("usub_sat", Scalar::Int(_)) => LaneOp::Saturating { op: IntOp::Sub, signed: false },
            ("add", Scalar::Int(_)) => LaneOp::Int(IntOp::Add),
            ("sub", Scalar::Int(_)) => LaneOp::Int(IntOp::Sub),
            ("and", Scalar::Int(_)) => LaneOp::Int(IntOp::And),
            ("or", Scalar::Int(_)) => LaneOp::Int(IntOp::Or),
            ("xor", Scalar::Int(_)) => LaneOp::Int(IntOp::Xor),
            ("max", Scalar::Int(_)) => LaneOp::Extremum(Sgt),
            ("min", Scalar::Int(_)) => LaneOp::Extremum(Slt),
            ("umax", Scalar::Int(_)) => LaneOp::Extremum(Ugt),
            ("umin", Scalar::Int(_)) => LaneOp::Extremum(Ult),
            ("fadd", Scalar::Float(_)) => LaneOp::Float(FloatOp::Add),
            ("fsub", Scalar::Float(_)) => LaneOp::Float(FloatOp::Sub),
            ("fmax" | "fmin", Scalar::Float(_)) => extremum(name == "fmax", NanRule::IgnoreQuiet),
            ("fmaximum" | "fminimum", Scalar::Float(_)) => {
                extremum(name == "fmaximum", NanRule::Propagate)
            }
            _ => return None,
        }))
    }

    /// `out` holds the lanes that were read, and is left with the result. `new` gets the lanes that
    /// memory is to hold. Returns whether they are written, as an `i1`.
    pub fn apply<L: Lanes>(
        self,
        l: &mut L,
        scalar: Scalar,
        operands: &[&[L::Lane]],
        out: &mut Vec<L::Lane>,
        new: &mut Vec<L::Lane>,
    ) -> Result<L::Lane, L::Stop> {
        if self == Self::CompareExchange {
            let (old, matches) = (out[0], compare(l, Eq, scalar, out[0], operands[0][0])?);
            out.push(matches);
            new.push(l.select(matches, operands[1][0], old));
            return Ok(matches);
        }
        for (&old, &value) in out.iter().zip(operands[0]) {
            new.push(self.lane(l, scalar, old, value)?);
        }
        Ok(l.constant(Scalar::BOOL, 1))
    }

    fn lane<L: Lanes>(
        self,
        l: &mut L,
        scalar: Scalar,
        old: L::Lane,
        value: L::Lane,
    ) -> Result<L::Lane, L::Stop> {
        let (condition, then, otherwise) = match self {
            Self::CompareExchange | Self::Exchange => return Ok(value),
            Self::Combine(op) => return l.apply(&Rule::plain(op, scalar), &[old, value]),
            Self::Nand => {
                let both = l.int(IntOp::And, scalar, old, value)?;
                return l.int_with(IntOp::Xor, scalar, both, scalar.ones());
            }
            Self::IncrementWrapping => (
                compare(l, Uge, scalar, old, value)?,
                l.constant(scalar, 0),
                l.int_with(IntOp::Add, scalar, old, 1)?,
            ),
            Self::DecrementWrapping => {
                // Zero wraps to the greatest number, so one comparison covers both ends.
                let less = l.int_with(IntOp::Sub, scalar, old, 1)?;
                (compare(l, Uge, scalar, less, value)?, value, less)
            }
            Self::SubtractIfPossible => {
                (compare(l, Uge, scalar, old, value)?, l.int(IntOp::Sub, scalar, old, value)?, old)
            }
        };
        Ok(l.select(condition, then, otherwise))
    }
}

fn compare<L: Lanes>(
    l: &mut L,
    predicate: IntPredicate,
    scalar: Scalar,
    a: L::Lane,
    b: L::Lane,
) -> Result<L::Lane, L::Stop> {
    l.apply(&Rule::plain(LaneOp::ICmp(predicate), scalar).with_output(Scalar::BOOL), &[a, b])
}
