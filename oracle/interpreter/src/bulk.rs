//! `memcpy`, `memmove` and `memset`.

use crate::access::{BYTE, Place};
use crate::claims::TAIL_BROKEN;
use crate::code::Operation;
use crate::machine::Run;
use crate::{Lane, Provenance, State, Stop};

impl Run<'_, '_> {
    /// The length of a `memcpy` or `memset`, paid for in fuel.
    fn length(&mut self, length: Lane) -> Result<u64, Stop> {
        let length = self.arithmetic().settle(length, "a poison or undef length")?;
        self.spend(length)?;
        Ok(length)
    }

    fn reach_for(
        &mut self,
        operation: &Operation,
        writes: bool,
        pointer: Lane,
        size: u64,
        align: u64,
    ) -> Result<Place, Stop> {
        let place = self.reach(operation.access(writes), pointer, size, align)?;
        if operation.is_tail && self.machine.core.claims.is_own(place.object) {
            return Err(Stop::undefined(TAIL_BROKEN));
        }
        Ok(place)
    }

    pub fn copy(
        &mut self,
        operation: &Operation,
        may_overlap: bool,
        aligns: [u64; 2],
        operands: &[&[Lane]],
    ) -> Result<(), Stop> {
        let size = self.length(operands[2][0])?;
        if size == 0 {
            return Ok(());
        }
        let from = self.reach_for(operation, false, operands[1][0], size, aligns[1])?;
        let to = self.reach_for(operation, true, operands[0][0], size, aligns[0])?;
        if !may_overlap && from.address != to.address && from.address.abs_diff(to.address) < size {
            return Err(Stop::undefined("a `memcpy` between bytes that overlap"));
        }
        self.note(0, to, size, true);
        self.copy_bytes(from, to.object, to.address, size)
    }

    pub fn note_volatile_bytes(
        &mut self,
        operation: &Operation,
        volatile: bool,
        operands: &[&[Lane]],
    ) {
        if volatile && operands[2][0].bits != 0 {
            // A pass may make it any number of volatile loads and stores.
            const WHAT: &str = "a volatile `memcpy` or `memset`";
            self.doubt(WHAT);
            self.volatile(operation, WHAT, operands[0][0], &[], &[]);
        }
    }

    pub fn copy_bytes(
        &mut self,
        from: Place,
        object: Provenance,
        address: u64,
        size: u64,
    ) -> Result<(), Stop> {
        let bytes: Vec<_> = (0..size)
            .map(|offset| self.read_byte(from.offset(offset)))
            .collect::<Result<_, _>>()?;
        for (address, mut byte) in (address..).zip(bytes) {
            if byte.provenance().is_some()
                && !self.machine.core.claims.may_store(byte.as_pointer(), object)
            {
                return Err(Stop::undefined("a copy of a pointer that `captures` keeps in"));
            }
            byte.state |= State::WRITTEN;
            self.machine.core.pages.set(address, byte);
        }
        Ok(())
    }

    pub fn fill(
        &mut self,
        operation: &Operation,
        align: u64,
        operands: &[&[Lane]],
    ) -> Result<(), Stop> {
        let size = self.length(operands[2][0])?;
        if size == 0 {
            return Ok(());
        }
        let to = self.reach_for(operation, true, operands[0][0], size, align)?;
        self.note(0, to, size, true);
        (0..size).try_for_each(|offset| self.write(to.offset(offset), BYTE, operands[1][0]))
    }
}
