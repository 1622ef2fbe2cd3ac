//! The integer intrinsics of SSE and AVX that clang leaves as calls.

use lanehunt_ir::IntPredicate::{Eq, Slt, Ult};

use crate::vector::repack;
use crate::{IntOp, LaneOp, Lanes, Rule, Scalar, Shape};

/// Operations that work across lanes do so within each block of this many bits.
const BLOCK: u32 = 128;
const COUNT: Scalar = Scalar::Int(64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum X86Op {
    /// By the low 64 bits of the second operand, or else lane by lane. No count is too large.
    Shift {
        op: IntOp,
        by_lane: bool,
    },
    Average,
    Sign,
    /// On neighbouring lanes.
    Horizontal(LaneOp),
    ShuffleBytes,
    /// Sums the products of neighbouring lanes: of signed ones, or else of unsigned with signed
    /// ones and with saturation.
    MultiplyAdd {
        signed: bool,
    },
}

/// An intrinsic with the shapes of its two operands.
#[derive(Clone, Copy, Debug)]
pub struct X86 {
    op: X86Op,
    left: Shape,
    right: Shape,
}

impl X86 {
    /// `None` unless this is such an intrinsic, with operands and a result that suit it.
    pub(crate) fn find(name: &str, left: Shape, right: Shape, result: Shape) -> Option<Self> {
        let (_extension, rest) = name.strip_prefix("llvm.x86.")?.split_once('.')?;
        let mut parts = rest.split('.');
        let (stem, saturates) = (parts.next()?, parts.clone().any(|part| part == "sw"));
        let shift = |op| X86Op::Shift { op, by_lane: stem.ends_with('v') };
        let horizontal = |op| {
            X86Op::Horizontal(if saturates {
                LaneOp::Saturating { op, signed: true }
            } else {
                LaneOp::Int(op)
            })
        };
        let op = match (stem, parts.next()) {
            ("psll" | "pslli" | "psllv", Some("w" | "d" | "q")) => shift(IntOp::Shl),
            ("psrl" | "psrli" | "psrlv", Some("w" | "d" | "q")) => shift(IntOp::LShr),
            ("psra" | "psrai" | "psrav", Some("w" | "d" | "q")) => shift(IntOp::AShr),
            ("pavg", _) => X86Op::Average,
            ("psign", _) => X86Op::Sign,
            ("phadd", _) => horizontal(IntOp::Add),
            ("phsub", _) => horizontal(IntOp::Sub),
            ("pshuf", Some("b")) => X86Op::ShuffleBytes,
            ("pmadd", Some("wd")) | ("pmaddw", _) => X86Op::MultiplyAdd { signed: true },
            ("pmadd", Some("ub")) | ("pmaddubs", _) => X86Op::MultiplyAdd { signed: false },
            _ => return None,
        };
        let (Scalar::Int(width @ (8 | 16 | 32 | 64)), Scalar::Int(..=64)) =
            (left.scalar, right.scalar)
        else {
            return None;
        };
        let fits = match op {
            X86Op::Shift { by_lane: false, .. } => result == left,
            X86Op::MultiplyAdd { .. } => {
                right == left
                    && result == Shape { scalar: Scalar::Int(2 * width), lanes: left.lanes / 2 }
            }
            X86Op::ShuffleBytes => right == left && result == left && width == 8,
            _ => right == left && result == left,
        };
        (fits && (left.lanes * u32::from(width)).is_multiple_of(BLOCK)).then_some(Self {
            op,
            left,
            right,
        })
    }

    pub(crate) fn evaluate<L: Lanes>(
        &self,
        l: &mut L,
        left: &[L::Lane],
        right: &[L::Lane],
        out: &mut Vec<L::Lane>,
    ) -> Result<(), L::Stop> {
        let scalar = self.left.scalar;
        let (wide, in_block) =
            (Scalar::Int(2 * scalar.width() as u8), (BLOCK / scalar.width()) as usize);
        let extend = |l: &mut L, signed, lane| {
            l.apply(&Rule::plain(LaneOp::Resize { signed }, scalar).with_output(wide), &[lane])
        };
        match self.op {
            X86Op::Shift { op, by_lane } => {
                let mut count = Vec::new();
                if !by_lane {
                    repack(
                        l,
                        self.right.scalar,
                        Shape { scalar: COUNT, lanes: 1 },
                        false,
                        right,
                        &mut count,
                    )?;
                }
                for (index, &lane) in left.iter().enumerate() {
                    out.push(if by_lane {
                        shift(l, op, scalar, lane, scalar, right[index])
                    } else {
                        shift(l, op, scalar, lane, COUNT, count[0])
                    }?);
                }
            }
            X86Op::Average => {
                for (&a, &b) in left.iter().zip(right) {
                    let (a, b) = (extend(l, false, a)?, extend(l, false, b)?);
                    let sum = l.int(IntOp::Add, wide, a, b)?;
                    let rounded = l.int_with(IntOp::Add, wide, sum, 1)?;
                    let half = l.int_with(IntOp::LShr, wide, rounded, 1)?;
                    out.push(l.resize(wide, scalar, half)?);
                }
            }
            X86Op::Sign => {
                for (&a, &b) in left.iter().zip(right) {
                    let (is_zero, is_negative) =
                        (l.compare_with(Eq, scalar, b, 0)?, l.compare_with(Slt, scalar, b, 0)?);
                    let (zero, negated) = (
                        l.int_with(IntOp::And, scalar, a, 0)?,
                        l.int_with(IntOp::Mul, scalar, a, u128::MAX)?,
                    );
                    let signed = l.select(is_negative, negated, a);
                    out.push(l.select(is_zero, zero, signed));
                }
            }
            X86Op::Horizontal(op) => {
                for pair in left
                    .chunks(in_block)
                    .zip(right.chunks(in_block))
                    .flat_map(|(a, b)| a.chunks(2).chain(b.chunks(2)))
                {
                    out.push(l.apply(&Rule::plain(op, scalar), pair)?);
                }
            }
            X86Op::ShuffleBytes => {
                for (index, &control) in right.iter().enumerate() {
                    let (clears, from) = (
                        l.compare_with(Slt, scalar, control, 0)?,
                        l.int_with(IntOp::And, scalar, control, 15)?,
                    );
                    let (zero, picked) = (
                        l.constant(scalar, 0),
                        l.pick(
                            scalar,
                            &left[index - index % in_block..][..in_block],
                            scalar,
                            from,
                        )?,
                    );
                    out.push(l.select(clears, zero, picked));
                }
            }
            X86Op::MultiplyAdd { signed } => {
                let add = if signed {
                    LaneOp::Int(IntOp::Add)
                } else {
                    LaneOp::Saturating { op: IntOp::Add, signed: true }
                };
                for (a, b) in left.chunks(2).zip(right.chunks(2)) {
                    let mut product = |index: usize| {
                        let (a, b) = (extend(l, signed, a[index])?, extend(l, true, b[index])?);
                        l.int(IntOp::Mul, wide, a, b)
                    };
                    let products = [product(0)?, product(1)?];
                    out.push(l.apply(&Rule::plain(add, wide), &products)?);
                }
            }
        }
        Ok(())
    }
}

fn shift<L: Lanes>(
    l: &mut L,
    op: IntOp,
    scalar: Scalar,
    lane: L::Lane,
    counter: Scalar,
    count: L::Lane,
) -> Result<L::Lane, L::Stop> {
    let last = u128::from(scalar.width() - 1);
    let (is_in_range, amount) =
        (l.compare_with(Ult, counter, count, last + 1)?, l.resize(counter, scalar, count)?);
    let shifted = l.int(op, scalar, lane, amount)?;
    let beyond =
        if op == IntOp::AShr { l.int_with(op, scalar, lane, last)? } else { l.constant(scalar, 0) };
    Ok(l.select(is_in_range, shifted, beyond))
}
