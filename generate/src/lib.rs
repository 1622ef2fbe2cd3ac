//! Valid LLVM programs from arbitrary bytes.
//!
//! Each [`Target`] has a generator that aims at one pass. Programs are valid by construction and
//! define `@f`, which takes its data from arguments and globals and leaves its
//! results in memory or in its return value. Only those for the inliners define callees too.

mod builder;
mod constants;
mod cost;
mod dice;
mod features;
mod gep;
mod inline;
mod lv;
mod machine;
mod mutate;
mod operations;
mod plant;
mod records;
mod schedule;
mod slp;
mod ty;

use std::fmt;
use std::str::FromStr;

use arbitrary::Unstructured;
use lanehunt_ir::{LlvmVersion, Module, print_module};
use lanehunt_passes::Flags;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde::{Deserialize, Serialize};

pub use lv::KEEP_SUMS_IN_ORDER;
pub use mutate::{mutate, mutations};
pub use plant::plant;

/// The bytes that a seeded program draws from.
const SEEDED_BYTES: usize = 4096;

/// The pass that a program is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    Slp,
    Lv,
    Gep,
    Inline,
    MlirInline,
    Cost,
    /// Mutants of the modules that a hunt is given, or else of the other targets' programs.
    Mutants,
}

impl Target {
    /// Those that have a generator of their own.
    pub const ALL: [Self; 6] =
        [Self::Slp, Self::Lv, Self::Gep, Self::Inline, Self::MlirInline, Self::Cost];

    pub fn name(self) -> &'static str {
        match self {
            Self::Slp => "slp",
            Self::Lv => "lv",
            Self::Gep => "gep",
            Self::Inline => "inline",
            Self::MlirInline => "mlir-inline",
            Self::Cost => "cost",
            Self::Mutants => "mutants",
        }
    }

    /// Every name that [`Program::features`] can hold for this target.
    pub fn features(self) -> Vec<&'static str> {
        fn names<T>(shares: &[(features::Feature, T)]) -> Vec<&'static str> {
            shares.iter().map(|(feature, _)| feature.into()).collect()
        }
        match self {
            Self::Slp => names(slp::SHARES),
            Self::Lv => names(lv::SHARES),
            Self::Gep => names(gep::SHARES),
            Self::Inline | Self::MlirInline => names(inline::SHARES),
            Self::Cost => names(cost::SHARES),
            Self::Mutants => mutations(),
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
        let found =
            Self::ALL.into_iter().chain([Self::Mutants]).find(|target| target.name() == name);
        found.ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}

#[derive(Clone, Debug)]
pub struct Program {
    pub module: Module,
    /// The flags for `opt`, `-passes=...` first; or `mlir-opt` and its flags.
    pub flags: Vec<String>,
    /// The mechanisms that were drawn while building it.
    pub features: Vec<&'static str>,
}

impl Program {
    /// The module under a RUN line with its flags.
    pub fn text(&self, llvm: LlvmVersion) -> String {
        let flags = Flags::parse(&self.flags).expect("generated flags are well formed");
        flags.run_line() + &print_module(&self.module, llvm)
    }
}

/// Builds a program that the release `llvm` accepts. When the bytes run out, each remaining
/// choice is the plainest one.
pub fn generate(target: Target, llvm: LlvmVersion, u: &mut Unstructured) -> Program {
    match target {
        Target::Slp => slp::generate(llvm, u),
        Target::Lv => lv::generate(llvm, u),
        Target::Gep => gep::generate(llvm, u),
        Target::Inline => inline::generate(inline::Inliner::Llvm, llvm, u),
        Target::MlirInline => inline::generate(inline::Inliner::Mlir, llvm, u),
        Target::Cost => cost::generate(llvm, u),
        Target::Mutants => mutate::generate(llvm, u),
    }
}

/// Program number `index` of the sequence that `seed` names, the same on every machine.
pub fn from_seed(target: Target, llvm: LlvmVersion, seed: u64, index: u64) -> Program {
    generate(target, llvm, &mut Unstructured::new(&seeded_bytes(seed, index)))
}

/// The bytes from which program number `index` of `seed` is drawn.
pub fn seeded_bytes(seed: u64, index: u64) -> [u8; SEEDED_BYTES] {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(index);
    let mut bytes = [0; SEEDED_BYTES];
    rng.fill_bytes(&mut bytes);
    bytes
}
