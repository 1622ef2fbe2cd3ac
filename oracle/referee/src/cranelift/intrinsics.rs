//! Sorts calls of intrinsics into their families, and lowers those that are in none.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use lanehunt_ir::{TypeId, Value};

use super::emit::{BOOL, LONG, Service, Word, int};
use super::lower::{Lowering, Operand};
use crate::Failure;

/// In a defined run these change no value.
const WITHOUT_EFFECT: [&str; 9] = [
    "assume",
    "donothing",
    "fake.use",
    "lifetime.end",
    "lifetime.start",
    "noalias.scope.decl",
    "prefetch",
    "pseudoprobe",
    "sideeffect",
];

/// These give their first argument.
const IDENTITIES: [&str; 5] =
    ["arithmetic.fence", "expect", "expect.with.probability", "ssa.copy", "threadlocal.address"];

impl Lowering<'_> {
    pub fn intrinsic(
        &mut self,
        name: &str,
        ty: TypeId,
        arguments: &[Value],
    ) -> Result<Vec<Word>, Failure> {
        if WITHOUT_EFFECT.contains(&name) || name.starts_with("dbg.") {
            return Ok(Vec::new());
        }
        let (operands, types) = (self.operands(arguments)?, self.shapes.lanes(ty)?);
        match name.split_once('.') {
            Some(("vector", name)) => return self.vector_intrinsic(name, ty, &operands),
            Some(("masked", name)) => return self.masked(name, ty, &operands),
            Some(("vp", name)) => return self.predicated(name, ty, &operands),
            _ => {}
        }
        let mut serve = |service, operands: &[Operand]| {
            let lanes: Result<Vec<_>, _> = operands.iter().map(|it| it.lane(0)).collect();
            Ok(self.out.ask(service, &lanes?, &types))
        };
        match (name, &operands[..]) {
            (_, [first, ..]) if IDENTITIES.contains(&name) => Ok(first.lanes.clone()),
            ("memcpy" | "memcpy.inline" | "memmove", [operands @ .., _]) => {
                serve(Service::Copy, operands)
            }
            ("memset" | "memset.inline", [operands @ .., _]) => serve(Service::Fill, operands),
            ("stacksave", []) => serve(Service::StackSave, &[]),
            ("stackrestore", _) => serve(Service::StackRestore, &operands),
            ("vscale", []) => Ok(types
                .iter()
                .map(|&ty| self.out.constant(ty, self.shapes.vscale.into()))
                .collect()),
            ("stepvector", []) => {
                Ok(types.iter().zip(0..).map(|(&ty, step)| self.out.constant(ty, step)).collect())
            }
            ("get.active.lane.mask", [base, bound]) => {
                let (base, bound) = (base.lane(0)?, bound.lane(0)?);
                let room = self.out.lane("usub.sat", &[bound, base], base.ty)?;
                Ok(self.out.first_lanes(room, types.len()))
            }
            ("get.vector.length", [count, factor, is_scalable]) => {
                let vscale = if self.immediate(is_scalable)? == 0 { 1 } else { self.shapes.vscale };
                let length = self
                    .vector_length(count.lane(0)?, self.immediate(factor)? * u128::from(vscale));
                Ok(vec![self.out.resize(length, int(32), false)])
            }
            ("cttz.elts", [vector, _]) => {
                let all = self.out.constant(LONG, vector.lanes.len() as u128);
                let on = vec![self.out.always(); vector.lanes.len()];
                Ok(vec![self.out.first_nonzero(&vector.lanes, &on, all, self.shapes.scalar(ty)?)])
            }
            ("loop.dependence.war.mask" | "loop.dependence.raw.mask", [a, b, size]) => {
                let (a, b, size) = (a.lane(0)?, b.lane(0)?, self.immediate(size)?);
                Ok(self.dependence_mask(name.contains("raw"), a, b, size, types.len()))
            }
            (_, [a, b]) if let Some(name) = name.strip_suffix(".with.overflow") => {
                let pairs =
                    a.lanes.iter().zip(&b.lanes).map(|(&a, &b)| self.out.with_overflow(name, a, b));
                let pairs: Vec<_> = pairs.collect::<Result<_, _>>()?;
                Ok((0..2).flat_map(|field| pairs.iter().map(move |pair| pair[field])).collect())
            }
            _ => self.named(name, ty, &operands),
        }
    }

    /// The most that it may be, or else half of what is left for the last two iterations.
    fn vector_length(&mut self, count: Word, most: u128) -> Word {
        let out = &mut self.out;
        let count = out.resize(count, int(128), false);
        let (greatest, is_even) =
            (out.op_with(Opcode::Umin, count, most), out.ask_for(Service::IsSplitEven, &[], BOOL));
        let half = out.op_with(Opcode::Ushr, count, 1u32);
        let larger_half = out.op(Opcode::Isub, count, half);
        let even = out.op_with(Opcode::Umin, larger_half, most);
        let is_not_last = out.compare_with(IntCC::UnsignedGreaterThan, count, most);
        let splits = out.op(Opcode::Band, is_even, is_not_last);
        out.select(splits, even, greatest)
    }

    fn dependence_mask(
        &mut self,
        is_read_after_write: bool,
        a: Word,
        b: Word,
        size: u128,
        lanes: usize,
    ) -> Vec<Word> {
        let out = &mut self.out;
        let mut distance = out.op(Opcode::Isub, b, a);
        if is_read_after_write {
            distance.value = out.unary(Opcode::Iabs, distance.ty.container(), distance.value);
        }
        let is_safe = out.compare_with(IntCC::SignedLessThanOrEqual, distance, 0);
        let mut lane = |lane: u128| {
            let is_clear = out.compare_with(IntCC::SignedGreaterThan, distance, size * lane);
            out.op(Opcode::Bor, is_safe, is_clear)
        };
        (0..lanes as u128).map(&mut lane).collect()
    }
}
