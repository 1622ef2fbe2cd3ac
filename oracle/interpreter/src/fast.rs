//! Fast forms of common operations, for operands that are plain bits or poison.
//!
//! A fast form returns false wherever anything else is involved, or the operation might be
//! undefined, and the general form then does it all again. So none may change what that depends on.

mod addresses;
mod lanewise;
mod memory;
mod movement;
mod transfers;

use lanehunt_ir::{Flags, Module};
use lanehunt_semantics::{Action, Pure};

use crate::State;
use crate::code::{Operation, Task};
use crate::machine::Core;

type Kernel = fn(&mut Core, &Operation) -> bool;

/// The states, in each of eight lanes, that only the general form handles.
const UNUSUAL: u64 = !State::POISON.spread();

/// A kernel, and its operands where it can reach them at once.
pub(crate) struct Fast {
    pub run: Kernel,
    /// The first chunks of the result and of the operands.
    to: u32,
    from: [u32; 3],
    /// Of the result, or of the value that is stored or reduced.
    lanes: u32,
    flags: Flags,
    /// Of the operands' lanes and of the result's.
    widths: [u8; 2],
    /// The bytes in a lane of a load or store that has a fast form, or else zero.
    element_size: u8,
    /// An alignment, or the scale of an index.
    amount: u64,
    /// For a permutation, the place of each lane among those of all chunks.
    places: Box<[u32]>,
}

fn declines(_: &mut Core, _: &Operation) -> bool {
    false
}

impl Default for Fast {
    fn default() -> Self {
        Self {
            run: declines,
            to: 0,
            from: [0; 3],
            lanes: 0,
            flags: Flags::empty(),
            widths: [0; 2],
            element_size: 0,
            amount: 0,
            places: Box::default(),
        }
    }
}

impl Fast {
    pub fn choose(module: &Module, operation: &Operation) -> Self {
        let operand = |index: usize| {
            operation
                .operands
                .get(index)
                .or(operation.operands.first())
                .map_or(0, |register| register.at)
        };
        let mut fast = Self {
            to: operation.result.at,
            from: [0, 1, 2].map(operand),
            lanes: operation.result.lanes,
            ..Self::default()
        };
        let kernel = match &operation.task {
            Task::Do(action @ (Action::Load(transfer) | Action::Store(transfer)))
                if !module.layout.is_big_endian() =>
            {
                memory::choose(&mut fast, operation, transfer, matches!(action, Action::Store(_)))
            }
            Task::Do(action) if operation.guard.is_none() => match action {
                Action::Pure(Pure::Map(rule)) => lanewise::choose(&mut fast, rule),
                Action::Pure(Pure::Reduce(rule)) => {
                    lanewise::choose_reduction(&mut fast, operation, rule)
                }
                Action::Pure(pure) => movement::choose(&mut fast, operation, pure),
                Action::Gep(gep) => addresses::choose(&mut fast, gep),
                _ => None,
            },
            _ => None,
        };
        Self { run: kernel.unwrap_or(declines), ..fast }
    }
}
