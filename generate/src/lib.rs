//! Valid LLVM programs from arbitrary bytes.
//!
//! Each [`Target`] has a generator that aims at one pass. Programs are valid by construction and
//! define one function, `@f`, which takes its data from arguments and globals and leaves its
//! results in memory or in its return value.

mod builder;
mod constants;
mod dice;
mod features;
mod gep;
mod lv;
mod machine;
mod operations;
mod records;
mod schedule;
mod slp;
mod ty;

use std::fmt;
use std::str::FromStr;

use arbitrary::Unstructured;
use lanehunt_ir::{LlvmVersion, Module, print_module};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

/// The bytes that a seeded program draws from.
const SEEDED_BYTES: usize = 4096;

/// The pass that a program is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    Slp,
    Lv,
    Gep,
}

impl Target {
    pub const ALL: [Self; 3] = [Self::Slp, Self::Lv, Self::Gep];

    pub fn name(self) -> &'static str {
        match self {
            Self::Slp => "slp",
            Self::Lv => "lv",
            Self::Gep => "gep",
        }
    }

    /// Every name that [`Program::features`] can hold for this target.
    pub fn features(self) -> Vec<&'static str> {
        match self {
            Self::Slp => slp::SHARES.iter().map(|(feature, _)| feature.into()).collect(),
            Self::Lv => lv::SHARES.iter().map(|(feature, _)| feature.into()).collect(),
            Self::Gep => gep::SHARES.iter().map(|(feature, _)| feature.into()).collect(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target `{0}`; the targets are: {all}", all = Target::ALL.map(Target::name).join(", "))]
pub struct UnknownTarget(String);

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        let found = Self::ALL.into_iter().find(|target| target.name() == name);
        found.ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}

#[derive(Clone, Debug)]
pub struct Program {
    pub module: Module,
    /// The flags for `opt`, `-passes=...` first.
    pub flags: Vec<String>,
    /// The mechanisms that were drawn while building it.
    pub features: Vec<&'static str>,
}

impl Program {
    /// The module under a RUN line with its flags.
    pub fn text(&self, llvm: LlvmVersion) -> String {
        // To a shell, the brackets around a pass's parameters are redirections.
        let quote =
            |flag: &String| if flag.contains('<') { format!("'{flag}'") } else { flag.clone() };
        let flags: Vec<_> = self.flags.iter().map(quote).collect();
        format!("; RUN: opt {} -S %s\n{}", flags.join(" "), print_module(&self.module, llvm))
    }
}

/// Builds a program that the release `llvm` accepts. When the bytes run out, each remaining
/// choice is the plainest one.
pub fn generate(target: Target, llvm: LlvmVersion, u: &mut Unstructured) -> Program {
    match target {
        Target::Slp => slp::generate(llvm, u),
        Target::Lv => lv::generate(llvm, u),
        Target::Gep => gep::generate(llvm, u),
    }
}

/// Program number `index` of the sequence that `seed` names, the same on every machine.
pub fn from_seed(target: Target, llvm: LlvmVersion, seed: u64, index: u64) -> Program {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(index);
    let mut bytes = [0; SEEDED_BYTES];
    rng.fill_bytes(&mut bytes);
    generate(target, llvm, &mut Unstructured::new(&bytes))
}
