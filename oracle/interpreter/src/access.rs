//! The general form of loads and stores.

use lanehunt_ir::ModRef;
use lanehunt_semantics::{
    Addressing, Field, Guard, Lanes, Rule, Scalar, Shape, Transfer, Update, repack,
};

use crate::claims::{Access, Admitted, MOST_RECORDED};
use crate::code::Operation;
use crate::machine::Run;
use crate::{Byte, Lane, Provenance, Site, State, Stop};

pub(crate) const BYTE: Scalar = Scalar::Int(8);

/// Bytes that may be accessed.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub object: Provenance,
    pub address: u64,
    site: Option<Site>,
    admitted: Option<Admitted>,
}

impl Place {
    pub fn offset(self, bytes: u64) -> Self {
        Self { address: self.address + bytes, ..self }
    }
}

impl Operation {
    pub fn access(&self, writes: bool) -> Access<'_> {
        Access {
            site: Some(self.site),
            claim: self.claim.as_ref(),
            last_record: &self.last_record,
            writes,
        }
    }
}

impl Run<'_, '_> {
    /// Checks that `size` bytes at a pointer may be accessed, and records that they are.
    pub fn reach(
        &mut self,
        access: Access,
        pointer: Lane,
        size: u64,
        align: u64,
    ) -> Result<Place, Stop> {
        let address =
            self.arithmetic().settle(pointer, "an access through a poison or undef pointer")?;
        let Some(provenance) = self.locate(pointer, size) else {
            let is_null = pointer.provenance() == Provenance::NONE;
            return Err(Stop::undefined(if is_null {
                "an access through a null pointer"
            } else {
                "an access out of bounds"
            }));
        };
        let core = &mut self.machine.core;
        let object = core.objects[provenance];
        if !object.is_aligned(address, align) {
            return Err(Stop::undefined(format!("an access that is not aligned to {align} bytes")));
        }
        if object.freed {
            return Err(Stop::undefined("an access to a stack object that is gone"));
        }
        if access.writes && !object.allows.contains(ModRef::WRITE) {
            return Err(Stop::undefined(if object.is_live() {
                "a write to a constant"
            } else {
                "a write outside an object's lifetime"
            }));
        }
        let mut admitted = None;
        if core.claims.watching || access.claim.is_some() {
            let located = Lane::pointer(address, provenance).with_tag(pointer.tag());
            admitted =
                Some(core.claims.admit(access, located, &object, size).map_err(Stop::undefined)?);
            if core.claims.recorded >= MOST_RECORDED {
                return Err(Stop::Limit("two million accesses under aliasing claims"));
            }
        }
        if pointer.provenance() == Provenance::ANY && self.machine.core.claims.watching {
            // It may be based on any parameter whose address was taken.
            return Err(lanehunt_semantics::Unsupported(
                "an `inttoptr` access under `noalias` or `memory`".into(),
            )
            .into());
        }
        if !self.machine.core.pages.has_room() {
            return Err(Stop::Limit("64 MiB of memory touched"));
        }
        Ok(Place { object: provenance, address, site: access.site, admitted })
    }

    pub fn is_big_endian(&self) -> bool {
        self.machine.shapes.module.layout.is_big_endian()
    }

    /// The byte that a read sees, which may be less than what is there.
    pub fn read_byte(&mut self, place: Place) -> Result<Byte, Stop> {
        let byte = self.byte(place.site, place.object, place.address)?;
        let is_hidden = place.admitted.is_some_and(|admitted| {
            let mut conflicts = self
                .settings
                .poisoned
                .iter()
                .filter(|conflict| conflict.reader == Some(admitted.record));
            (admitted.blind && !byte.state.contains(State::WRITTEN))
                || conflicts.any(|conflict| {
                    conflict.bytes.iter().any(|bytes| bytes.contains(&place.address))
                })
        });
        let is_dead = !self.machine.core.objects[place.object].is_live();
        Ok(if is_hidden || is_dead { Byte::new(0, State::POISON) } else { byte })
    }

    fn read(&mut self, place: Place, scalar: Scalar) -> Result<Lane, Stop> {
        let (size, big_endian) = (scalar.bytes() as usize, self.is_big_endian());
        let is_plain = !big_endian
            && self.settings.poisoned.is_empty()
            && !place.admitted.is_some_and(|admitted| admitted.blind);
        let pages = &mut self.machine.core.pages;
        let is_unborn = match pages.read_word(place.address, size) {
            Some((bits, 0))
                if is_plain && !scalar.is_ptr() && u128::from(bits) <= scalar.ones() =>
            {
                return Ok(Lane::new(bits.into()));
            }
            Some((_, states)) => (states & State::UNBORN.spread()).count_ones() as usize == size,
            None => (0..size as u64)
                .all(|index| pages.get(place.address + index).state.contains(State::UNBORN)),
        };
        if is_unborn && self.is_supplied(place.object) {
            let lane = self.supply(place.site, place.address, scalar);
            if is_plain {
                return Ok(lane);
            }
        }
        let mut bytes = [Byte::new(0, State::empty()); 16];
        for index in 0..size {
            bytes[if big_endian { size - 1 - index } else { index }] =
                self.read_byte(place.offset(index as u64))?;
        }
        let mut lane = Byte::join(scalar, &bytes[..size]);
        if lane.state.contains(State::LOOSE) {
            // Loose bytes add no freedom, but joining others may have.
            self.machine.choices.open |=
                !bytes[..size].iter().all(|byte| byte.state.contains(State::LOOSE));
            let undefined = bytes[..size].iter().rev().fold(0, |mask, byte| {
                mask << 8 | if byte.state.contains(State::UNDEF) { 0xff } else { 0 }
            });
            lane.bits ^= if undefined == 0 {
                0
            } else {
                (self.machine.choices.pick(scalar.width()) & undefined) as u64
            };
        }
        Ok(lane)
    }

    pub fn write(&mut self, place: Place, scalar: Scalar, lane: Lane) -> Result<(), Stop> {
        if scalar.is_ptr()
            && !lane.is_poison()
            && !self.machine.core.claims.may_store(lane, place.object)
        {
            return Err(Stop::undefined("a store of a pointer that `captures` keeps in"));
        }
        self.put(place.address, scalar, lane.with(State::WRITTEN));
        Ok(())
    }

    pub fn note(&mut self, lane: usize, place: Place, size: u64, writes: bool) {
        if self.settings.trace {
            self.machine.trace.access(lane, place.address, size, writes);
        }
    }

    /// Calls `each` for the lanes of a masked, strided or scattered access, with the place of
    /// those that are on.
    fn each_lane(
        &mut self,
        access: Access,
        transfer: &Transfer,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
        mut each: impl FnMut(&mut Self, usize, Option<Place>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let Shape { scalar, lanes } = transfer.fields[0].shape;
        let (size, base, wrap) = (
            u64::from(scalar.bytes()),
            operands[0][0],
            self.machine.shapes.pointer().ones() as u64,
        );
        if let Some(length) = guard.length {
            self.arithmetic().check_length(length[0], lanes as usize)?;
        }
        let mut taken = 0;
        for lane in 0..lanes as usize {
            let on = self.arithmetic().is_on(guard, lane)?;
            if self.arithmetic().settle(on, "a poison mask")? == 0 {
                each(self, lane, None)?;
                continue;
            }
            let after = |bytes: u64| Lane { bits: base.bits.wrapping_add(bytes) & wrap, ..base };
            let (pointer, align) = match transfer.addressing {
                Addressing::Scattered => (operands[0][lane], transfer.align),
                Addressing::Strided(stride) => {
                    let bytes = stride.signed(
                        self.arithmetic().settle(operands[1][0], "a poison stride")?.into(),
                    );
                    (after((bytes as u64).wrapping_mul(lane as u64)), transfer.align)
                }
                Addressing::Contiguous => (after(size * lane as u64), 1),
                Addressing::Compressed => (after(size * taken), 1),
            };
            let place = self.reach(access, pointer, size, align)?;
            if align != transfer.align
                && !self.machine.core.objects[place.object].is_aligned(base.bits, transfer.align)
            {
                return Err(Stop::undefined(format!(
                    "an access that is not aligned to {} bytes",
                    transfer.align
                )));
            }
            taken += 1;
            self.note(lane, place, size, access.writes);
            each(self, lane, Some(place))?;
        }
        Ok(())
    }

    pub fn load(
        &mut self,
        operation: &Operation,
        transfer: &Transfer,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        if !guard.is_none() {
            let scalar = transfer.fields[0].shape.scalar;
            let kept = operands.get(1).filter(|_| guard.length.is_none());
            return self.each_lane(
                operation.access(false),
                transfer,
                operands,
                guard,
                |run, lane, place| {
                    let off = kept.map_or(Lane::POISON, |kept| kept[lane]);
                    out.push(place.map_or(Ok(off), |place| run.read(place, scalar))?);
                    Ok(())
                },
            );
        }
        if transfer.size == 0 {
            return Ok(());
        }
        let start =
            self.reach(operation.access(false), operands[0][0], transfer.size, transfer.align)?;
        for &Field { shape, offset } in &transfer.fields {
            let stored = in_memory(shape);
            let (first, size) = (out.len(), u64::from(stored.scalar.bytes()));
            for lane in 0..u64::from(stored.lanes) {
                let place = start.offset(offset + lane * size);
                self.note(out.len(), place, size, false);
                out.push(self.read(place, stored.scalar)?);
            }
            if stored != shape {
                let (bytes, big_endian) = (out.split_off(first), self.is_big_endian());
                repack(&mut self.arithmetic(), BYTE, shape, big_endian, &bytes, out)?;
            }
        }
        if transfer.volatile {
            self.volatile(operation, "a volatile load", operands[0][0], &[], &[]);
        }
        Ok(())
    }

    pub fn store(
        &mut self,
        operation: &Operation,
        transfer: &Transfer,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
    ) -> Result<(), Stop> {
        let value = operands[operands.len() - 1];
        if !guard.is_none() {
            let scalar = transfer.fields[0].shape.scalar;
            return self.each_lane(
                operation.access(true),
                transfer,
                operands,
                guard,
                |run, lane, place| {
                    place.map_or(Ok(()), |place| run.write(place, scalar, value[lane]))
                },
            );
        }
        if transfer.size == 0 {
            return Ok(());
        }
        let start =
            self.reach(operation.access(true), operands[0][0], transfer.size, transfer.align)?;
        if transfer.fields.iter().map(|field| field.shape.store_size()).sum::<u64>() < transfer.size
        {
            self.spend(transfer.size)?;
            (0..transfer.size)
                .try_for_each(|offset| self.write(start.offset(offset), BYTE, Lane::UNDEF))?;
        }
        let (mut first, mut bytes) = (0, Vec::new());
        for &Field { shape, offset } in &transfer.fields {
            let (stored, mut lanes) =
                (in_memory(shape), &value[first..first + shape.lanes as usize]);
            if stored != shape {
                bytes.clear();
                let big_endian = self.is_big_endian();
                repack(
                    &mut self.arithmetic(),
                    shape.scalar,
                    stored,
                    big_endian,
                    lanes,
                    &mut bytes,
                )?;
                lanes = &bytes;
            }
            let size = u64::from(stored.scalar.bytes());
            for (index, &lane) in lanes.iter().enumerate() {
                let place = start.offset(offset + index as u64 * size);
                self.note(first + index, place, size, true);
                self.write(place, stored.scalar, lane)?;
            }
            first += shape.lanes as usize;
        }
        if transfer.volatile {
            self.volatile(operation, "a volatile store", operands[0][0], &transfer.fields, value);
        }
        Ok(())
    }

    pub fn update(
        &mut self,
        operation: &Operation,
        transfer: &Transfer,
        update: Update,
        operands: &[&[Lane]],
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        self.load(operation, transfer, &operands[..1], Guard::NONE, out)?;
        let scalar = transfer.fields[0].shape.scalar;
        let mut new = Vec::new();
        let writes = update.apply(&mut self.arithmetic(), scalar, &operands[1..], out, &mut new)?;
        self.machine.choices.unsettled |= writes.state.intersects(State::TAINT);
        if writes.bits == 0 && !writes.is_poison() {
            return Ok(());
        }
        self.store(operation, transfer, &[operands[0], &new], Guard::NONE)
    }

    pub fn histogram(
        &mut self,
        operation: &Operation,
        rule: &Rule,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
    ) -> Result<(), Stop> {
        let transfer = Transfer::of_histogram(rule, operands[0].len());
        self.each_lane(operation.access(true), &transfer, operands, guard, |run, _, place| {
            let Some(place) = place else { return Ok(()) };
            let old = run.read(place, rule.input)?;
            let new = run.arithmetic().apply(rule, &[old, operands[1][0]])?;
            run.write(place, rule.input, new)
        })
    }
}

/// The lanes that a value is stored as: bytes, where its own lanes share them.
pub(crate) fn in_memory(shape: Shape) -> Shape {
    if shape.is_packed() { Shape { scalar: BYTE, lanes: shape.store_size() as u32 } } else { shape }
}
