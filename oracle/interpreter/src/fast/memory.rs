//! Kernels for addresses, and for plain loads and stores.

use lanehunt_ir::{Flags, ModRef};
use lanehunt_semantics::gep::Walk;
use lanehunt_semantics::{Action, Field, Gep, Scalar, Transfer, Word64};

use super::{Fast, Kernel, UNUSUAL};
use crate::claims::MOST_RECORDED;
use crate::code::{Operation, Task};
use crate::machine::Core;
use crate::objects::Objects;
use crate::registers::CHUNK;
use crate::{Lane, State};

pub(super) fn choose_gep(fast: &mut Fast, gep: &Gep) -> Option<Kernel> {
    if gep.width != 64 || gep.steps.iter().any(|step| step.width > 64) {
        return None;
    }
    fast.flags = gep.flags;
    let ([step], 1) = (&gep.steps[..], fast.lanes) else { return Some(any_gep) };
    macro_rules! by_flags {
        ($kernel:ident) => {
            match gep.flags - Flags::NUSW {
                Flags::INBOUNDS => {
                    |core, operation| $kernel(core, &operation.fast, Flags::INBOUNDS)
                }
                INBOUNDS_NUW => |core, operation| $kernel(core, &operation.fast, INBOUNDS_NUW),
                _ => |core, operation| $kernel(core, &operation.fast, operation.fast.flags),
            }
        };
    }
    let offset =
        |index: u64| Scalar::Int(step.width as u8).signed(index.into()) * i128::from(step.scale);
    Some(match step.constant.map(offset) {
        Some(offset @ 0..0x8000_0000) => {
            fast.amount = offset as u64;
            by_flags!(offset_by_constant)
        }
        None if step.width == 64 => {
            fast.amount = step.scale;
            by_flags!(offset_by_index)
        }
        _ => any_gep,
    })
}

const INBOUNDS_NUW: Flags = Flags::INBOUNDS.union(Flags::NUW);

/// Whether a `getelementptr` that passed these addresses certainly keeps its flags.
#[inline(always)]
fn stays_inside(objects: &Objects, flags: Flags, base: Lane, address: u64) -> bool {
    let object = &objects[base.provenance()];
    let needs_bounds =
        flags.contains(Flags::INBOUNDS) || (!flags.is_empty() && base.provenance().is_local());
    !needs_bounds || (object.holds(base.bits, 0) & object.holds(address, 0))
}

#[inline(always)]
fn offset_by_constant(core: &mut Core, fast: &Fast, flags: Flags) -> bool {
    offset(core, fast, flags, fast.amount & 0x7fff_ffff, 1)
}

#[inline(always)]
fn offset_by_index(core: &mut Core, fast: &Fast, flags: Flags) -> bool {
    let index = core.registers.lane(fast.from[1], 0);
    index.state.is_empty() && offset(core, fast, flags, index.bits, fast.amount)
}

#[inline(always)]
fn offset(core: &mut Core, fast: &Fast, flags: Flags, index: u64, scale: u64) -> bool {
    let (base, d) = (core.registers.lane(fast.from[0], 0), &mut Word64::default());
    let mut walk = Walk::new(d, flags, 64, base.bits);
    walk.step(d, index, 64, scale);
    if !base.state.is_empty() || walk.address.poison {
        return false;
    }
    core.registers.0[fast.to as usize].set_scalar(Lane { bits: walk.address.bits, ..base });
    stays_inside(&core.objects, flags, base, walk.address.bits)
}

fn any_gep(core: &mut Core, operation: &Operation) -> bool {
    let Task::Do(Action::Gep(gep)) = &operation.task else { return false };
    let d = &mut Word64::default();
    for lane in 0..operation.fast.lanes as usize {
        let mut operands = operation.operands.iter().map(|operand| {
            core.registers.lane(operand.at, if operand.lanes == 1 { 0 } else { lane })
        });
        let Some(base) = operands.next().filter(|base| base.state.is_empty()) else { return false };
        let mut walk = Walk::new(d, gep.flags, 64, base.bits);
        for step in &gep.steps {
            let index = step.constant.or_else(|| {
                operands.next().filter(|index| index.state.is_empty()).map(|index| index.bits)
            });
            let Some(index) = index else { return false };
            walk.step(d, index, step.width, step.scale);
            if walk.address.poison
                || !stays_inside(&core.objects, gep.flags, base, walk.address.bits)
            {
                return false;
            }
        }
        let chunk = &mut core.registers.0[operation.fast.to as usize + lane / CHUNK];
        (chunk.state, chunk.bits[lane % CHUNK], chunk.aux[lane % CHUNK]) =
            (0, walk.address.bits, base.aux);
    }
    true
}

pub(super) fn choose_access(fast: &mut Fast, transfer: &Transfer, stores: bool) -> Option<Kernel> {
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
    Some(match shape.scalar.width() {
        8 => sized!(1),
        16 => sized!(2),
        32 => sized!(4),
        64 => sized!(8),
        _ => return None,
    })
}

/// The address of an access that is plainly allowed, and is recorded if it must be.
#[inline(always)]
fn address(core: &mut Core, operation: &Operation, size: usize, needs: ModRef) -> Option<u64> {
    let pointer = core.registers.lane(operation.fast.from[0], 0);
    let object = &core.objects[pointer.provenance()];
    let is_allowed = pointer.state.is_empty()
        && object.holds(pointer.bits, size as u64)
        && object.is_aligned(pointer.bits, operation.fast.amount)
        && object.allows.contains(needs);
    let is_watched = core.claims.watching || operation.claim.is_some();
    let (life, size) = (object.life, size as u64);
    let is_ready = is_allowed
        && (!is_watched
            || core.claims.extend(
                operation.last_record.get(),
                operation.site,
                pointer,
                life,
                size,
            )
            || admit(core, operation, size, needs));
    is_ready.then_some(pointer.bits)
}

/// Starts a record. Admitting the same access again, in the general form, changes nothing.
#[inline(never)]
fn admit(core: &mut Core, operation: &Operation, size: u64, needs: ModRef) -> bool {
    let pointer = core.registers.lane(operation.fast.from[0], 0);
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
