//! Addresses, and how values lie in little-endian memory.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use lanehunt_ir::{ConstId, ConstKind, Type, TypeId, Value};

use super::emit::{BOOL, BYTE, Emitter, Service, Word, int};
use super::lower::{Lowering, Operand, malformed};
use crate::Failure;
use crate::shape::Scalar;

impl Scalar {
    pub fn bytes(self) -> u32 {
        self.bits.div_ceil(8)
    }
}

impl Emitter {
    pub fn always(&mut self) -> Word {
        self.constant(BOOL, 1)
    }

    pub fn advance(&mut self, address: Word, bytes: u64) -> Word {
        if bytes == 0 { address } else { self.op_with(Opcode::Iadd, address, bytes) }
    }

    /// Zero, with no access, unless `is_on`.
    pub fn load(&mut self, ty: Scalar, address: Word, is_on: Word) -> Word {
        let loaded = self.ask_for(Service::Load(ty.bytes()), &[address, is_on], ty);
        self.wrap(loaded)
    }

    pub fn store(&mut self, value: Word, address: Word, is_on: Word) {
        self.ask(Service::Store(value.ty.bytes()), &[address, value, is_on], &[]);
    }

    /// The same string of bits, cut into lanes of other widths. Lane 0 is the least significant.
    pub fn regroup(&mut self, lanes: &[Word], types: &[Scalar]) -> Vec<Word> {
        let (mut next, mut used) = (0, 0);
        let mut make = |&ty: &Scalar| {
            let (mut word, mut filled) = (self.constant(ty, 0), 0);
            while let Some(&lane) = lanes.get(next).filter(|_| filled < ty.bits) {
                let piece = if used == 0 { lane } else { self.op_with(Opcode::Ushr, lane, used) };
                let piece = self.resize(piece, ty, false);
                word = if filled == 0 {
                    piece
                } else {
                    let placed = self.op_with(Opcode::Ishl, piece, filled);
                    self.wrapping(Opcode::Bor, word, placed)
                };
                let taken = (lane.ty.bits - used).min(ty.bits - filled);
                (filled, used) = (filled + taken, (used + taken) % lane.ty.bits);
                next += usize::from(used == 0);
            }
            word
        };
        types.iter().map(&mut make).collect()
    }

    /// The lane at each of `indices`, or zero. It goes through the stack, to take linear time.
    pub fn pick(&mut self, lanes: &[Word], indices: &[Word], pointer: Scalar) -> Vec<Word> {
        const SLOT: u64 = 16;
        let Some(&Word { ty, .. }) = lanes.first() else { return Vec::new() };
        let (size, on) =
            (self.constant(pointer, lanes.len() as u128 * u128::from(SLOT)), self.always());
        let table = self.once(|it| it.ask_for(Service::Allocate { align: 1 }, &[size], pointer));
        for (&lane, index) in lanes.iter().zip(0..) {
            let address = self.advance(table, index * SLOT);
            self.store(lane, address, on);
        }
        let mut lane = |&index: &Word| {
            let index = self.resize(index, pointer, false);
            let is_within = self.compare_with(IntCC::UnsignedLessThan, index, lanes.len() as u128);
            let offset = self.op_with(Opcode::Imul, index, SLOT);
            let address = self.op(Opcode::Iadd, table, offset);
            self.load(ty, address, is_within)
        };
        indices.iter().map(&mut lane).collect()
    }
}

impl Lowering<'_> {
    pub fn pointer(&self) -> Scalar {
        int(self.shapes.module.layout.pointer_bits(0))
    }

    pub fn alloca(
        &mut self,
        ty: TypeId,
        align: Option<u64>,
        count: Option<Word>,
    ) -> Result<Word, Failure> {
        let (module, pointer) = (self.shapes.module, self.pointer());
        let align = align.unwrap_or_else(|| module.layout.preferred_align(&module.types, ty));
        let mut size = self.out.constant(pointer, self.shapes.stride(ty)?.into());
        if let Some(count) = count {
            let count = self.out.resize(count, pointer, false);
            size = self.out.op(Opcode::Imul, size, count);
        }
        Ok(self.out.ask_for(Service::Allocate { align }, &[size], pointer))
    }

    pub fn gep(
        &mut self,
        source: TypeId,
        ty: TypeId,
        base: &Operand,
        indices: &[Operand],
    ) -> Result<Vec<Word>, Failure> {
        let types = &self.shapes.module.types;
        let mut addresses = self.lanewise(ty, std::slice::from_ref(base), |_, it| Ok(it[0]))?;
        let mut indexed = None;
        for index in indices {
            let element = match indexed.map(|ty| (ty, &types[ty])) {
                None => source,
                Some((_, &(Type::Array { element, .. } | Type::Vector { element, .. }))) => element,
                Some((record, _)) => {
                    let field = self.immediate(index)? as usize;
                    let Some(member) = types.member(record, field as u64) else {
                        return malformed();
                    };
                    let offset = self.shapes.offset(record, field)?;
                    addresses.iter_mut().for_each(|it| *it = self.out.advance(*it, offset));
                    indexed = Some(member);
                    continue;
                }
            };
            let stride = self.shapes.stride(element)?;
            for (lane, address) in addresses.iter_mut().enumerate() {
                let index = self.out.resize(index.lane(lane)?, address.ty, true);
                let offset = self.out.op_with(Opcode::Imul, index, stride);
                *address = self.out.op(Opcode::Iadd, *address, offset);
            }
            indexed = Some(element);
        }
        Ok(addresses)
    }

    /// Each scalar or vector in a type, with its offset.
    fn parts(
        &self,
        ty: TypeId,
        offset: u64,
        parts: &mut Vec<(u64, Vec<Scalar>)>,
    ) -> Result<(), Failure> {
        match self.shapes.members(ty)? {
            Some(members) if !matches!(self.shapes.module.types[ty], Type::Vector { .. }) => {
                for (index, member) in members.into_iter().enumerate() {
                    self.parts(member, offset + self.shapes.offset(ty, index)?, parts)?;
                }
            }
            _ => parts.push((offset, self.shapes.lanes(ty)?)),
        }
        Ok(())
    }

    /// Visits each part of a value: its lanes, and the pieces in which they are accessed. The
    /// elements of a vector are packed, so those that are not whole bytes go byte by byte.
    fn accesses(
        &mut self,
        ty: TypeId,
        address: Word,
        mut visit: impl FnMut(&mut Emitter, &[Scalar], &[Scalar], &[Word]),
    ) -> Result<(), Failure> {
        let mut parts = Vec::new();
        self.parts(ty, 0, &mut parts)?;
        for (offset, lanes) in parts {
            let pieces = match lanes[..] {
                [first, _, ..] if first.bits % 8 != 0 => {
                    vec![BYTE; (first.bits as usize * lanes.len()).div_ceil(8)]
                }
                _ => lanes.clone(),
            };
            let at = |(piece, index): (&Scalar, u64)| {
                self.out.advance(address, offset + index * u64::from(piece.bytes()))
            };
            let addresses = Vec::from_iter(pieces.iter().zip(0..).map(at));
            visit(&mut self.out, &lanes, &pieces, &addresses);
        }
        Ok(())
    }

    pub fn load(&mut self, ty: TypeId, address: Word) -> Result<Vec<Word>, Failure> {
        let (mut loaded, on) = (Vec::new(), self.out.always());
        self.accesses(ty, address, |out, lanes, pieces, addresses| {
            let pieces = pieces.iter().zip(addresses).map(|(&ty, &at)| out.load(ty, at, on));
            let pieces = Vec::from_iter(pieces);
            loaded.extend(out.regroup(&pieces, lanes));
        })?;
        Ok(loaded)
    }

    pub fn store(&mut self, ty: TypeId, mut value: &[Word], address: Word) -> Result<(), Failure> {
        let on = self.out.always();
        self.accesses(ty, address, |out, lanes, pieces, addresses| {
            let pieces = out.regroup(value.split_off(..lanes.len()).unwrap_or_default(), pieces);
            pieces.iter().zip(addresses).for_each(|(&piece, &at)| out.store(piece, at, on));
        })
    }

    /// Writes a constant to memory that holds zeros. It may be far larger than a value can be.
    pub fn initialize(&mut self, address: Word, id: ConstId) -> Result<(), Failure> {
        let module = self.shapes.module;
        let ty = module.constants[id].ty;
        match &module.constants[id].kind {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => Ok(()),
            ConstKind::Aggregate(members) if !matches!(module.types[ty], Type::Vector { .. }) => {
                members.iter().enumerate().try_for_each(|(index, &member)| {
                    let at = self.out.advance(address, self.shapes.offset(ty, index)?);
                    self.initialize(at, member)
                })
            }
            _ => {
                let value = self.operand(Value::Const(id))?;
                self.store(ty, &value.lanes, address)
            }
        }
    }
}
