//! Kernels that move lanes without looking at them.

use lanehunt_semantics::Pure;

use super::{Fast, Kernel};
use crate::code::Operation;
use crate::machine::Core;
use crate::registers::{CHUNK, Chunk, Register};

pub(super) fn choose(fast: &mut Fast, operation: &Operation, pure: &Pure) -> Option<Kernel> {
    let operands = &operation.operands;
    match pure {
        _ if fast.lanes == 0 => None,
        Pure::Permute { picks, .. } => {
            let place = |register: Register, lane| register.at * CHUNK as u32 + lane;
            let places = picks.iter().map(|pick| {
                pick.map_or(place(Register::POISON, 0), |pick| {
                    place(operands[pick.operand as usize], pick.lane)
                })
            });
            fast.places = places.collect();
            Some(if fast.lanes == 1 { extract } else { permute })
        }
        Pure::Select { flags, .. } if flags.is_empty() => {
            Some(if operands[0].lanes == 1 { select_whole } else { select_lanes })
        }
        Pure::Freeze(_) => Some(freeze),
        _ => None,
    }
}

fn extract(core: &mut Core, Operation { fast, .. }: &Operation) -> bool {
    let lane = core.registers.lane(0, fast.places[0] as usize);
    core.registers.0[fast.to as usize].set_scalar(lane);
    true
}

fn permute(core: &mut Core, Operation { fast, .. }: &Operation) -> bool {
    let chunks = &mut core.registers.0[..];
    for (to, places) in (fast.to as usize..).zip(fast.places.chunks(CHUNK)) {
        let mut state = 0;
        for (index, &place) in places.iter().enumerate() {
            let lane = chunks[place as usize / CHUNK].get(place as usize % CHUNK);
            (chunks[to].bits[index], chunks[to].aux[index]) = (lane.bits, lane.aux);
            state |= u64::from(lane.state.bits()) << (8 * index);
        }
        chunks[to].state = state;
    }
    true
}

fn select_whole(core: &mut Core, Operation { fast, .. }: &Operation) -> bool {
    let condition = core.registers.lane(fast.from[0], 0);
    let at = std::hint::select_unpredictable(condition.bits != 0, fast.from[1], fast.from[2]);
    core.registers.copy(fast.to, Register { at, lanes: fast.lanes });
    condition.state.is_empty()
}

fn select_lanes(core: &mut Core, Operation { fast, .. }: &Operation) -> bool {
    let chunks = &mut core.registers.0[..];
    for chunk in 0..(fast.lanes as usize).div_ceil(CHUNK) {
        let [condition, then, otherwise] = fast.from.map(|at| &chunks[at as usize + chunk]);
        if condition.state & super::UNUSUAL != 0 {
            return false;
        }
        let (mut result, mut taken) = (Chunk::default(), 0);
        for lane in 0..CHUNK {
            let mask = (condition.bits[lane] & 1).wrapping_neg();
            result.bits[lane] = then.bits[lane] & mask | otherwise.bits[lane] & !mask;
            result.aux[lane] = then.aux[lane] & mask | otherwise.aux[lane] & !mask;
            taken |= mask & 0xff << (8 * lane);
        }
        result.state = (then.state & taken | otherwise.state & !taken) & !(condition.state * 0xff)
            | condition.state;
        chunks[fast.to as usize + chunk] = result;
    }
    true
}

fn freeze(core: &mut Core, operation: &Operation) -> bool {
    let operand = operation.operands[0];
    core.registers.copy(operation.fast.to, operand);
    core.registers.read(operand).all(|lane| lane.state.is_empty())
}
