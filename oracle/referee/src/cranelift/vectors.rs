//! Operations that move lanes or combine them.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use lanehunt_ir::{ConstKind, Type, TypeId, Value};

use super::emit::{Emitter, LONG, Word, int};
use super::lower::{Lowering, Operand, malformed};
use crate::shape::Scalar;
use crate::{Failure, uncovered};

/// The operation on two lanes that a reduction or an `atomicrmw` of this name repeats.
pub fn combiner(name: &str) -> &str {
    match name {
        "fmin" => "minnum",
        "fmax" => "maxnum",
        "fminimum" => "minimum",
        "fmaximum" => "maximum",
        _ => name,
    }
}

impl Emitter {
    /// For each of so many lanes, whether its index is below `count`.
    pub fn first_lanes(&mut self, count: Word, lanes: usize) -> Vec<Word> {
        let count = self.resize(count, int(count.ty.bits.max(32)), false);
        (0..lanes)
            .map(|lane| self.compare_with(IntCC::UnsignedGreaterThan, count, lane as u128))
            .collect()
    }

    /// The index of the first lane that is on and not zero, or else `otherwise`.
    pub fn first_nonzero(
        &mut self,
        lanes: &[Word],
        on: &[Word],
        otherwise: Word,
        ty: Scalar,
    ) -> Word {
        let mut first = self.resize(otherwise, ty, false);
        for (index, (&lane, &is_on)) in lanes.iter().zip(on).enumerate().rev() {
            let is_set = self.compare_with(IntCC::NotEqual, lane, 0);
            let (counts, index) =
                (self.op(Opcode::Band, is_set, is_on), self.constant(ty, index as u128));
            first = self.select(counts, index, first);
        }
        first
    }

    /// For each lane, how many before it are on. The last entry is the total.
    pub fn ranks(&mut self, on: &[Word], ty: Scalar) -> Vec<Word> {
        let mut ranks = vec![self.constant(ty, 0)];
        for (index, &is_on) in on.iter().enumerate() {
            let step = self.resize(is_on, ty, false);
            ranks.push(self.op(Opcode::Iadd, ranks[index], step));
        }
        ranks
    }
}

impl Lowering<'_> {
    pub fn insert_element(
        &mut self,
        vector: &Operand,
        element: Word,
        index: &Operand,
    ) -> Result<Vec<Word>, Failure> {
        let (known, index) = (self.immediate(index), self.out.resize(index.lane(0)?, LONG, false));
        let lane = |(&old, place): (&Word, u128)| match known {
            Ok(known) if known == place => element,
            Ok(_) => old,
            Err(_) => {
                let is_here = self.out.compare_with(IntCC::Equal, index, place);
                self.out.select(is_here, element, old)
            }
        };
        Ok(vector.lanes.iter().zip(0..).map(lane).collect())
    }

    pub fn shuffle(&mut self, lanes: &[Word], mask: &Operand) -> Result<Vec<Word>, Failure> {
        let module = self.shapes.module;
        let Some(whole) = mask.constant else { return malformed() };
        let lane = |place: usize| {
            let index = match &module.constants[whole].kind {
                ConstKind::Aggregate(indices) => indices[place],
                _ => whole,
            };
            // What is no number is poison.
            let index = module.as_uniform_int(Value::Const(index)).unwrap_or(0);
            lanes.get(index as usize).copied().map_or_else(malformed, Ok)
        };
        (0..mask.lanes.len()).map(lane).collect()
    }

    /// Where a subvector of this type starts, at that index.
    fn start_of(&self, part: TypeId, index: &Operand) -> Result<usize, Failure> {
        let is_scalable =
            matches!(self.shapes.module.types[part], Type::Vector { scalable: true, .. });
        let scale = if is_scalable { self.shapes.vscale as usize } else { 1 };
        Ok((self.immediate(index)? as u32 as usize) * scale)
    }

    /// One of `llvm.vector.*`.
    pub fn vector_intrinsic(
        &mut self,
        name: &str,
        ty: TypeId,
        operands: &[Operand],
    ) -> Result<Vec<Word>, Failure> {
        let types = self.shapes.lanes(ty)?;
        let joined = Vec::from_iter(operands.iter().flat_map(|it| it.lanes.iter().copied()));
        // A window that does not fit is poison.
        let poison = self.out.zeros(&types);
        let window = |lanes: &[Word], start: usize| {
            lanes.get(start..).and_then(|it| it.get(..types.len())).unwrap_or(&poison).to_vec()
        };
        Ok(match (name, operands) {
            ("reverse", [_]) => joined.into_iter().rev().collect(),
            ("extract", [whole, index]) => window(&whole.lanes, self.start_of(ty, index)?),
            ("insert", [whole, part, index]) => {
                let (mut lanes, start) = (whole.lanes.clone(), self.start_of(part.ty, index)?);
                lanes.iter_mut().skip(start).zip(&part.lanes).for_each(|(old, new)| *old = *new);
                lanes
            }
            ("splice" | "splice.left" | "splice.right", [a, b, amount]) => {
                let amount = self.immediate(amount)? as i32 as isize;
                let start = match name {
                    "splice.right" => a.lanes.len().wrapping_add_signed(-amount),
                    "splice" if amount < 0 => a.lanes.len().wrapping_add_signed(amount),
                    _ => amount as usize,
                };
                window(&joined[..a.lanes.len() + b.lanes.len()], start)
            }
            (_, [first, ..]) if name.starts_with("interleave") => {
                let places = (0..first.lanes.len())
                    .flat_map(|lane| operands.iter().map(move |it| it.lane(lane)));
                places.collect::<Result<_, _>>()?
            }
            (_, [_])
                if let Some(Ok(factor @ 1..)) =
                    name.strip_prefix("deinterleave").map(str::parse) =>
            {
                (0..factor)
                    .flat_map(|field| joined.iter().copied().skip(field).step_by(factor))
                    .collect()
            }
            ("extract.last.active", [data, mask, otherwise]) => {
                let lanes = data.lanes.iter().zip(&mask.lanes);
                vec![lanes.fold(otherwise.lane(0)?, |last, (&lane, &is_on)| {
                    self.out.select(is_on, lane, last)
                })]
            }
            ("compress", [data, mask, otherwise]) => {
                let (ranks, mut lanes) =
                    (self.out.ranks(&mask.lanes, int(32)), otherwise.lanes.clone());
                for (from, (&lane, &is_on)) in data.lanes.iter().zip(&mask.lanes).enumerate() {
                    for (to, packed) in lanes.iter_mut().enumerate().take(from + 1) {
                        let is_here = self.out.compare_with(IntCC::Equal, ranks[from], to as u128);
                        let moves = self.out.op(Opcode::Band, is_here, is_on);
                        *packed = self.out.select(moves, lane, *packed);
                    }
                }
                lanes
            }
            // The start of an `fadd` or `fmul` comes first among the lanes.
            (_, [first, ..]) if let Some(name) = name.strip_prefix("reduce.") => {
                let mut combine =
                    |sum: Word, &lane| self.out.lane(combiner(name), &[sum, lane], sum.ty);
                vec![joined.iter().skip(1).try_fold(first.lane(0)?, &mut combine)?]
            }
            (_, [start, wide]) if let Some(name) = name.strip_prefix("partial.reduce.") => {
                let mut sums = start.lanes.clone();
                for chunk in wide.lanes.chunks(sums.len().max(1)) {
                    for (sum, &lane) in sums.iter_mut().zip(chunk) {
                        *sum = self.out.lane(name, &[*sum, lane], sum.ty)?;
                    }
                }
                sums
            }
            (_, [pointers, step, mask]) if let Some(name) = name.strip_prefix("histogram.") => {
                let step = step.lane(0)?;
                for (&address, &is_on) in pointers.lanes.iter().zip(&mask.lanes) {
                    let old = self.out.load(step.ty, address, is_on);
                    let new = self.out.lane(name, &[old, step], step.ty)?;
                    self.out.store(new, address, is_on);
                }
                Vec::new()
            }
            _ => return uncovered(format!("`vector.{name}`")),
        })
    }
}
