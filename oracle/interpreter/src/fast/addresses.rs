//! Kernels for `getelementptr`.

use lanehunt_ir::Flags;
use lanehunt_semantics::gep::Walk;
use lanehunt_semantics::{Action, Gep, Scalar, Word64};

use super::{Fast, Kernel};
use crate::code::{Operation, Task};
use crate::machine::Core;
use crate::objects::Objects;
use crate::{Lane, State};

pub(super) fn choose(fast: &mut Fast, gep: &Gep) -> Option<Kernel> {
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
    let (low, high) = (base.bits.min(walk.address.bits), base.bits.max(walk.address.bits));
    stays_inside(&core.objects, flags, base, walk.address.bits)
        || (low != high && core.objects[base.provenance()].stretches_to(low, high - low))
}

fn any_gep(core: &mut Core, operation: &Operation) -> bool {
    let Task::Do(Action::Gep(gep)) = &operation.task else { return false };
    let d = &mut Word64::default();
    for lane in 0..operation.fast.lanes as usize {
        let mut operands = operation.operands.iter().map(|operand| {
            core.registers.lane(operand.at, if operand.lanes == 1 { 0 } else { lane })
        });
        let base = operands.next().unwrap_or_default();
        let mut walk = Walk::new(d, gep.flags, 64, base.bits);
        let (mut state, mut low, mut high) = (base.state, base.bits, base.bits);
        for step in &gep.steps {
            let index = step.constant.map(|bits| Lane::new(bits.into()));
            let index = index.or_else(|| operands.next()).unwrap_or_default();
            walk.step(d, index.bits, step.width, step.scale);
            (low, high) = (low.min(walk.address.bits), high.max(walk.address.bits));
            state |= index.state;
        }
        let (provenance, size) = (base.provenance(), high - low);
        let object = &mut core.objects[provenance];
        let is_certain =
            gep.flags.is_empty() || provenance.input().is_some() || object.holds(low, size);
        if !(state - State::POISON).is_empty() || !is_certain {
            return false;
        }
        let is_poison = !state.is_empty()
            || walk.address.poison
            || (gep.flags.contains(Flags::INBOUNDS)
                && size != 0
                && !object.stretches_to(low, size));
        let result =
            if is_poison { Lane::POISON } else { Lane { bits: walk.address.bits, ..base } };
        core.registers.set(operation.fast.to, lane, result);
    }
    true
}
