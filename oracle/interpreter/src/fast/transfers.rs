//! Loads and stores lane by lane: those under a mask, and loads of poison or of bytes that have no
//! value yet.

use lanehunt_ir::ModRef;
use lanehunt_semantics::{Action, Addressing, Scalar};

use super::memory::allows;
use crate::code::{Operation, Task};
use crate::machine::Run;
use crate::{Lane, State};

impl Run<'_, '_> {
    /// Like a kernel, but able to add to the input.
    #[inline(never)]
    pub fn transfer_plainly(&mut self, operation: &Operation) -> bool {
        operation.fast.element_size != 0
            && self.machine.core.pages.has_room()
            && self.transfer_lanes(operation).is_some()
    }

    fn transfer_lanes(&mut self, operation: &Operation) -> Option<()> {
        let Operation { fast, guard, operands, .. } = operation;
        let (transfer, needs) = match &operation.task {
            Task::Do(Action::Load(transfer)) => (transfer, ModRef::READ),
            Task::Do(Action::Store(transfer)) => (transfer, ModRef::WRITE),
            _ => return None,
        };
        let (lanes, size) = (fast.lanes as usize, usize::from(fast.element_size));
        let (scalar, last) = (transfer.fields[0].shape.scalar, operands.last()?.at);
        let wrap = self.machine.shapes.pointer().ones() as u64;
        self.machine.work += 2 * lanes as u64;

        let length = match guard.length {
            Some(length) => self.plain_bits(length.at, 0).filter(|&on| on <= lanes as u64)?,
            None => lanes as u64,
        };
        let step = match transfer.addressing {
            Addressing::Contiguous | Addressing::Scattered => size as u64,
            Addressing::Strided(stride) => {
                stride.signed(self.plain_bits(fast.from[1], 0)?.into()) as u64
            }
            Addressing::Compressed => return None,
        };
        let base = self.machine.core.registers.lane(fast.from[0], 0);
        if guard.is_none() {
            allows(&mut self.machine.core, operation, base, base.bits, size * lanes, needs)
                .then_some(())?;
        }
        for lane in 0..lanes {
            let is_on = (lane as u64) < length
                && guard.mask.map_or(Some(1), |mask| self.plain_bits(mask.at, lane))? != 0;
            let core = &mut self.machine.core;
            if !is_on {
                if needs == ModRef::READ {
                    let keeps = guard.length.is_none();
                    let off = if keeps { core.registers.lane(last, lane) } else { Lane::POISON };
                    core.registers.set(fast.to, lane, off);
                }
                continue;
            }
            let pointer = match transfer.addressing {
                Addressing::Scattered => core.registers.lane(fast.from[0], lane),
                _ => Lane {
                    bits: base.bits.wrapping_add(step.wrapping_mul(lane as u64)) & wrap,
                    ..base
                },
            };
            let aligned =
                if transfer.addressing == Addressing::Contiguous { base } else { pointer };
            if !guard.is_none() && !allows(core, operation, pointer, aligned.bits, size, needs) {
                return None;
            }
            if needs == ModRef::READ {
                let value = self.read_plainly(operation, pointer, scalar)?;
                self.machine.core.registers.set(fast.to, lane, value);
            } else {
                let Lane { bits, state, .. } = core.registers.lane(last, lane);
                let is_written = !state.intersects(State::SOFT | State::NOTED)
                    && core.pages.write_word(pointer.bits, size, bits, state | State::WRITTEN);
                is_written.then_some(())?;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn plain_bits(&self, at: u32, lane: usize) -> Option<u64> {
        let lane = self.machine.core.registers.lane(at, lane);
        lane.state.is_empty().then_some(lane.bits)
    }

    #[inline(always)]
    fn read_plainly(
        &mut self,
        operation: &Operation,
        pointer: Lane,
        scalar: Scalar,
    ) -> Option<Lane> {
        let size = usize::from(operation.fast.element_size);
        let (bits, states) = self.machine.core.pages.read_word(pointer.bits, size)?;
        if states == 0 {
            Some(Lane::new(bits.into()))
        } else if states & !State::POISON.spread() == 0 {
            Some(Lane::POISON)
        } else {
            let is_unborn = states == State::UNBORN.spread() >> (64 - 8 * size);
            (is_unborn && self.is_supplied(pointer.provenance()))
                .then(|| self.supply(Some(operation.site), pointer.bits, scalar))
        }
    }
}
