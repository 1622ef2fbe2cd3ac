//! The masked and the vector-predicated intrinsics.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use lanehunt_ir::{Op, TypeId};

use super::emit::{Word, int};
use super::lower::{Lowering, Operand};
use super::vectors::combiner;
use crate::shape::Scalar;
use crate::{Failure, uncovered};

/// Where the lanes of an access lie.
enum Places<'a> {
    Each(&'a Operand),
    Consecutive(&'a Operand),
    /// Only the lanes that are on take up room.
    Packed(&'a Operand),
    Strided(&'a Operand, &'a Operand),
}

impl Lowering<'_> {
    fn addresses(
        &mut self,
        places: Places,
        element: Scalar,
        on: &[Word],
    ) -> Result<Vec<Word>, Failure> {
        let (pointer, out) = (self.pointer(), &mut self.out);
        let indices = Vec::from_iter((0..on.len()).map(|lane| out.constant(pointer, lane as u128)));
        let size = out.constant(pointer, element.bytes().into());
        let (base, indices, stride) = match places {
            Places::Each(pointers) => return Ok(pointers.lanes.clone()),
            Places::Strided(base, stride) => {
                (base, indices, out.resize(stride.lane(0)?, pointer, true))
            }
            _ if element.spare_bits() != 0 => {
                return uncovered(format!("a masked access of i{} lanes", element.bits));
            }
            Places::Consecutive(base) => (base, indices, size),
            Places::Packed(base) => (base, out.ranks(on, pointer), size),
        };
        let base = base.lane(0)?;
        let mut address = |&index| {
            let offset = out.op(Opcode::Imul, index, stride);
            out.op(Opcode::Iadd, base, offset)
        };
        Ok(indices[..on.len()].iter().map(&mut address).collect())
    }

    fn load_lanes(
        &mut self,
        ty: TypeId,
        places: Places,
        on: &[Word],
    ) -> Result<Vec<Word>, Failure> {
        let element = self.shapes.scalar(ty)?;
        let addresses = self.addresses(places, element, on)?;
        Ok(addresses
            .iter()
            .zip(on)
            .map(|(&at, &is_on)| self.out.load(element, at, is_on))
            .collect())
    }

    fn store_lanes(
        &mut self,
        value: &Operand,
        places: Places,
        on: &[Word],
    ) -> Result<Vec<Word>, Failure> {
        let addresses = self.addresses(places, value.lane(0)?.ty, on)?;
        for ((&lane, &address), &is_on) in value.lanes.iter().zip(&addresses).zip(on) {
            self.out.store(lane, address, is_on);
        }
        Ok(Vec::new())
    }

    fn blend(&mut self, on: &[Word], lanes: &[Word], otherwise: &[Word]) -> Vec<Word> {
        let lanes = on.iter().zip(lanes).zip(otherwise);
        lanes.map(|((&is_on, &lane), &otherwise)| self.out.select(is_on, lane, otherwise)).collect()
    }

    /// One of `llvm.masked.*`. Before LLVM 22 an alignment follows the pointer.
    pub fn masked(
        &mut self,
        name: &str,
        ty: TypeId,
        operands: &[Operand],
    ) -> Result<Vec<Word>, Failure> {
        let places = |pointer| match name {
            "load" | "store" => Places::Consecutive(pointer),
            "gather" | "scatter" => Places::Each(pointer),
            _ => Places::Packed(pointer),
        };
        match (name, operands) {
            ("load" | "gather" | "expandload", [pointer, .., mask, otherwise]) => {
                let loaded = self.load_lanes(ty, places(pointer), &mask.lanes)?;
                Ok(self.blend(&mask.lanes, &loaded, &otherwise.lanes))
            }
            ("store" | "scatter" | "compressstore", [value, pointer, .., mask]) => {
                self.store_lanes(value, places(pointer), &mask.lanes)
            }
            _ => uncovered(format!("`masked.{name}`")),
        }
    }

    /// Whether each lane is in the mask and below the length.
    fn enabled(&mut self, mask: &Operand, length: &Operand) -> Result<Vec<Word>, Failure> {
        let below = self.out.first_lanes(length.lane(0)?, mask.lanes.len());
        Ok(mask.lanes.iter().zip(below).map(|(&a, b)| self.out.op(Opcode::Band, a, b)).collect())
    }

    /// One of `llvm.vp.*`. Lanes that are off are poison, so they need only do no harm.
    pub fn predicated(
        &mut self,
        name: &str,
        ty: TypeId,
        operands: &[Operand],
    ) -> Result<Vec<Word>, Failure> {
        let (operands, on, length) = match (name, operands) {
            ("select", [operands @ .., _]) => return self.operation(&Op::Select, ty, operands),
            ("merge", [mask, a, b, pivot]) => {
                let on = self.enabled(mask, pivot)?;
                return Ok(self.blend(&on, &a.lanes, &b.lanes));
            }
            ("splice", [a, b, amount, _, length, _]) => {
                return self.splice(a, b, amount, length.lane(0)?);
            }
            (_, [operands @ .., mask, length]) => {
                (operands, self.enabled(mask, length)?, length.lane(0)?)
            }
            _ => return uncovered(format!("`vp.{name}`")),
        };
        match (name, operands) {
            ("load", [base]) => self.load_lanes(ty, Places::Consecutive(base), &on),
            ("gather", [pointers]) => self.load_lanes(ty, Places::Each(pointers), &on),
            ("strided.load", [base, stride]) => {
                self.load_lanes(ty, Places::Strided(base, stride), &on)
            }
            ("store", [value, base]) => self.store_lanes(value, Places::Consecutive(base), &on),
            ("scatter", [value, pointers]) => self.store_lanes(value, Places::Each(pointers), &on),
            ("strided.store", [value, base, stride]) => {
                self.store_lanes(value, Places::Strided(base, stride), &on)
            }
            ("splat", [value]) => Ok(vec![value.lane(0)?; on.len()]),
            ("cttz.elts", [vector, _]) => Ok(vec![self.out.first_nonzero(
                &vector.lanes,
                &on,
                length,
                self.shapes.scalar(ty)?,
            )]),
            ("reverse", [vector]) => {
                let indices =
                    (1..=on.len()).map(|back| self.out.op_with(Opcode::Isub, length, back as u128));
                let indices = Vec::from_iter(indices);
                Ok(self.out.pick(&vector.lanes, &indices, self.pointer()))
            }
            ("sdiv" | "udiv" | "srem" | "urem", [a, b]) => {
                let ones = vec![self.out.constant(b.lane(0)?.ty, 1); on.len()];
                let b = Operand { lanes: self.blend(&on, &b.lanes, &ones), constant: None, ..*b };
                self.named(name, ty, &[a.clone(), b])
            }
            (_, [start, vector]) if let Some(name) = name.strip_prefix("reduce.") => {
                let mut sum = start.lane(0)?;
                for (&lane, &is_on) in vector.lanes.iter().zip(&on) {
                    let next = self.out.lane(combiner(name), &[sum, lane], sum.ty)?;
                    sum = self.out.select(is_on, next, sum);
                }
                Ok(vec![sum])
            }
            _ => self.named(name, ty, operands),
        }
    }

    /// A window on the first `length` lanes of `a`, followed by `b`.
    fn splice(
        &mut self,
        a: &Operand,
        b: &Operand,
        amount: &Operand,
        length: Word,
    ) -> Result<Vec<Word>, Failure> {
        let (amount, out) = (self.immediate(amount)? as u32, &mut self.out);
        let start = match (amount as i32) < 0 {
            true => out.op_with(Opcode::Iadd, length, amount),
            false => out.constant(int(32), amount.into()),
        };
        let lanes = out.constant(int(32), a.lanes.len() as u128);
        let unused = out.op(Opcode::Isub, lanes, length);
        let mut index = |lane: u128| {
            let place = out.op_with(Opcode::Iadd, start, lane);
            let is_first = out.compare(IntCC::UnsignedLessThan, place, length);
            let later = out.op(Opcode::Iadd, place, unused);
            out.select(is_first, place, later)
        };
        let indices = Vec::from_iter((0..a.lanes.len() as u128).map(&mut index));
        Ok(self.out.pick(&[&a.lanes[..], &b.lanes].concat(), &indices, self.pointer()))
    }
}
