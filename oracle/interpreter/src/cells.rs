//! The first contents of memory, which an input gains as a run reads them.

use lanehunt_semantics::Scalar;

use crate::access::BYTE;
use crate::machine::Run;
use crate::{Byte, Cell, Lane, Provenance, Site, State, Stop};

impl Run<'_, '_> {
    /// Sets memory, with no checks.
    pub fn put(&mut self, address: u64, scalar: Scalar, lane: Lane) {
        let (size, big_endian) = (scalar.bytes(), self.is_big_endian());
        let pages = &mut self.machine.core.pages;
        let is_plain =
            !big_endian && !scalar.is_ptr() && !lane.state.intersects(State::SOFT | State::NOTED);
        if !(is_plain && pages.write_word(address, size as usize, lane.bits, lane.state)) {
            for index in 0..size {
                pages.set(
                    address + u64::from(if big_endian { size - 1 - index } else { index }),
                    Byte::of(scalar, lane, index),
                );
            }
        }
    }

    /// Gives unborn bytes of the input their first value.
    pub fn supply(&mut self, site: Option<Site>, address: u64, scalar: Scalar) -> Lane {
        let lane = self.supplier.draw(self.input, site, scalar);
        self.input.cells.push(Cell { address, scalar, lane });
        self.machine.known_cells += 1;
        if scalar.is_ptr() {
            self.adopt_objects();
        }
        self.put(address, scalar, lane);
        lane
    }

    /// Takes in the cells that the other side has added since this one ran.
    pub fn adopt_cells(&mut self) {
        for index in self.machine.known_cells..self.input.cells.len() {
            let Cell { address, scalar, lane } = self.input.cells[index];
            self.set_unborn_lane(address, scalar, lane, &(0..u64::MAX));
        }
        self.machine.known_cells = self.input.cells.len();
    }

    pub fn is_supplied(&self, object: Provenance) -> bool {
        object.input().is_some_and(|index| !self.input.objects[index].initialized)
    }

    /// A byte of an object, with no checks.
    pub fn byte(
        &mut self,
        site: Option<Site>,
        object: Provenance,
        address: u64,
    ) -> Result<Byte, Stop> {
        let byte = self.machine.core.pages.get(address);
        match object.input() {
            _ if !byte.state.contains(State::UNBORN) => return Ok(byte),
            Some(_) if self.is_supplied(object) => drop(self.supply(site, address, BYTE)),
            Some(index) => self.initialize(index, address)?,
            None => return Ok(Byte::new(0, State::UNDEF)),
        }
        Ok(self.machine.core.pages.get(address))
    }
}
