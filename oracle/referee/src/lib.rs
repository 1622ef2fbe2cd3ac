//! Second opinions on what a function computes, which share no rule with lanehunt's interpreter.
//!
//! A referee is given a [`Run`] that is known to be defined, and gives its [`Outcome`]. It knows
//! nothing of poison, undef or LLVM's choices: it picks any value there, and [`Expected`] says which
//! bits may be held against it.
//!
//! `Cranelift`, under the feature of that name, lowers the function to scalar Cranelift IR and
//! interprets that. A [`Harness`] is a module for `lli`, which the caller runs.

#[cfg(feature = "cranelift")]
mod cranelift;
mod expected;
mod native;
mod shape;

use lanehunt_ir::Name;
use rustc_hash::FxHashMap;

#[cfg(feature = "cranelift")]
pub use cranelift::Cranelift;
pub use expected::{Allowed, Expected};
pub use native::{Arena, Harness};

/// Bytes by address. Those that are absent are zero.
pub type Memory = FxHashMap<u64, u8>;

/// All that a call depends on, but for vscale.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The bits of each lane of each argument, in a row.
    pub arguments: Vec<u128>,
    pub objects: Vec<Object>,
    /// What the objects hold, over any initializer.
    pub memory: Memory,
    /// Whether `get.vector.length` evens out the last two iterations.
    pub even_split: bool,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub address: u64,
    pub size: u64,
    /// The global that it is, if any.
    pub global: Option<Name>,
    /// Whether that global holds its initializer.
    pub initialized: bool,
}

/// What a referee saw.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The bits of each lane.
    pub result: Vec<u128>,
    /// The objects at the call, and at the return.
    pub before: Memory,
    pub after: Memory,
}

/// Why a referee has no outcome.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// This says nothing about the run.
    #[error("it does not cover {0}")]
    Uncovered(String),
    /// This contradicts the claim that the run is defined.
    #[error("it stopped at {0}")]
    Trapped(String),
}

fn uncovered<T>(what: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::Uncovered(what.into()))
}

/// The little-endian number in `size` bytes.
fn read(memory: &Memory, address: u64, size: u32) -> u128 {
    let byte = |index: u32| memory.get(&address.wrapping_add(index.into())).copied().unwrap_or(0);
    (0..size).rev().fold(0, |bits, index| bits << 8 | u128::from(byte(index)))
}
