//! Kernels for loads and stores of whole values.

use lanehunt_ir::ModRef;
use lanehunt_semantics::{Field, Transfer};

use super::{Fast, Kernel, UNUSUAL};
use crate::claims::MOST_RECORDED;
use crate::code::Operation;
use crate::machine::Core;
use crate::registers::CHUNK;
use crate::{Lane, State};

pub(super) fn choose(
    fast: &mut Fast,
    operation: &Operation,
    transfer: &Transfer,
    stores: bool,
) -> Option<Kernel> {
    let [Field { shape, .. }] = transfer.fields[..] else { return None };
    if transfer.volatile || shape.scalar.is_ptr() || transfer.size != shape.store_size() {
        return None;
    }
    (fast.lanes, fast.amount) = (shape.lanes, transfer.align);
    macro_rules! sized {
        ($size:literal) => {
            match (stores, shape.lanes) {
                (false, 1) => load_scalar::<$size>,
                (false, _) => load_vector::<$size>,
                (true, 1) => store_scalar::<$size>,
                (true, _) => store_vector::<$size>,
            }
        };
    }
    let kernel = match shape.scalar.width() {
        8 => sized!(1),
        16 => sized!(2),
        32 => sized!(4),
        64 => sized!(8),
        _ => return None,
    };
    fast.element_size = shape.scalar.bytes() as u8;
    operation.guard.is_none().then_some(kernel)
}

/// The address of an access that is plainly allowed, and is recorded if it must be.
#[inline(always)]
fn address(core: &mut Core, operation: &Operation, size: usize, needs: ModRef) -> Option<u64> {
    let pointer = core.registers.lane(operation.fast.from[0], 0);
    allows(core, operation, pointer, pointer.bits, size, needs).then_some(pointer.bits)
}

/// Whether an access is plainly allowed, where `aligned` is the address that must be aligned.
#[inline(always)]
pub(super) fn allows(
    core: &mut Core,
    operation: &Operation,
    pointer: Lane,
    aligned: u64,
    size: usize,
    needs: ModRef,
) -> bool {
    let object = &mut core.objects[pointer.provenance()];
    let is_allowed = pointer.state.is_empty()
        && object.stretches_to(pointer.bits, size as u64)
        && object.is_aligned(aligned, operation.fast.amount)
        && object.allows.contains(needs);
    let is_watched = core.claims.watching || operation.claim.is_some();
    let (life, size) = (object.life, size as u64);
    is_allowed
        && (!is_watched
            || core.claims.extend(operation.last_record.get(), operation.site, pointer, life, size)
            || admit(core, operation, pointer, size, needs))
}

/// Starts a record. Admitting the same access again, in the general form, changes nothing.
#[inline(never)]
fn admit(core: &mut Core, operation: &Operation, pointer: Lane, size: u64, needs: ModRef) -> bool {
    let admitted = core.claims.admit(
        operation.access(needs == ModRef::WRITE),
        pointer,
        &core.objects[pointer.provenance()],
        size,
    );
    admitted.is_ok_and(|admitted| !admitted.blind) && core.claims.recorded < MOST_RECORDED
}

fn load_scalar<const SIZE: usize>(core: &mut Core, operation: &Operation) -> bool {
    let Some(address) = address(core, operation, SIZE, ModRef::READ) else { return false };
    let Some((bits, 0)) = core.pages.read_word(address, SIZE) else { return false };
    let result = &mut core.registers.0[operation.fast.to as usize];
    (result.state, result.bits[0]) = (0, bits);
    true
}

fn store_scalar<const SIZE: usize>(core: &mut Core, operation: &Operation) -> bool {
    let value = core.registers.lane(operation.fast.from[1], 0);
    u64::from(value.state.bits()) & UNUSUAL == 0
        && address(core, operation, SIZE, ModRef::WRITE).is_some_and(|address| {
            core.pages.has_room()
                && core.pages.write_word(address, SIZE, value.bits, value.state | State::WRITTEN)
        })
}

#[inline(always)]
fn from_bytes<const SIZE: usize>(bytes: &[u8; SIZE]) -> u64 {
    let mut word = [0; 8];
    word[..SIZE].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

fn load_vector<const SIZE: usize>(core: &mut Core, operation: &Operation) -> bool {
    let (lanes, to) = (operation.fast.lanes as usize, operation.fast.to as usize);
    let Some(address) = address(core, operation, SIZE * lanes, ModRef::READ) else { return false };
    for (chunk, first) in (0..lanes).step_by(CHUNK).enumerate() {
        let (result, address) =
            (&mut core.registers.0[to + chunk], address + (first * SIZE) as u64);
        let mut unusual = 0;
        if lanes - first >= CHUNK
            && let Some((values, states)) = core.pages.row(address, SIZE * CHUNK)
        {
            for (bits, bytes) in result.bits.iter_mut().zip(values.as_chunks::<SIZE>().0) {
                *bits = from_bytes(bytes);
            }
            unusual =
                states.as_chunks::<8>().0.iter().fold(0, |all, states| all | from_bytes(states))
                    & !State::WRITTEN.spread();
        } else {
            for lane in 0..CHUNK.min(lanes - first) {
                let Some((bits, states)) =
                    core.pages.read_word(address + (lane * SIZE) as u64, SIZE)
                else {
                    return false;
                };
                (result.bits[lane], unusual) = (bits, unusual | states);
            }
        }
        result.state = 0;
        if unusual != 0 {
            return false;
        }
    }
    true
}

fn store_vector<const SIZE: usize>(core: &mut Core, operation: &Operation) -> bool {
    let (lanes, from) = (operation.fast.lanes as usize, operation.fast.from[1] as usize);
    let Some(address) =
        address(core, operation, SIZE * lanes, ModRef::WRITE).filter(|_| core.pages.has_room())
    else {
        return false;
    };
    for (chunk, first) in (0..lanes).step_by(CHUNK).enumerate() {
        let (value, address) = (&core.registers.0[from + chunk], address + (first * SIZE) as u64);
        if lanes - first >= CHUNK
            && value.state == 0
            && let Some((values, states)) = core.pages.row(address, SIZE * CHUNK)
        {
            for (bytes, bits) in values.as_chunks_mut::<SIZE>().0.iter_mut().zip(value.bits) {
                bytes.copy_from_slice(&bits.to_le_bytes()[..SIZE]);
            }
            states.fill(State::WRITTEN.bits());
            continue;
        }
        let mut write = |lane: usize| {
            let Lane { bits, state, .. } = value.get(lane);
            core.pages.write_word(
                address + (lane * SIZE) as u64,
                SIZE,
                bits,
                state | State::WRITTEN,
            )
        };
        if value.state & UNUSUAL != 0 || !(0..CHUNK.min(lanes - first)).all(&mut write) {
            return false;
        }
    }
    true
}
