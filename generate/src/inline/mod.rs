//! Call graphs for the inliners.
//!
//! Callees are built first. Each is summed up by what it reads and writes, and by which of its
//! pointers it needs kept apart. Attributes and scopes are derived from those sums, and callers
//! choose arguments that suit them, so the claims are true however the mechanisms combine.

mod attributes;
mod calls;
mod control;
mod data;
mod debug;
mod effects;
mod functions;
mod memory;
mod pointers;
mod refusals;

use arbitrary::Unstructured;
use lanehunt_ir::{Attrs, LlvmVersion, Value};

use self::debug::DebugInfo;
use self::functions::{Body, Callee};
use crate::Program;
use crate::builder::Builder;
use crate::dice::Dice;
use crate::features::Feature::{self, *};
use crate::machine::Machine;

/// The percentage of programs that enable each feature.
pub const SHARES: &[(Feature, usize)] = &[
    (Noalias, 45),
    (AliasScopes, 25),
    (Globals, 45),
    (Selects, 25),
    (Phis, 30),
    (Captures, 18),
    (ReturnedPointers, 15),
    (SwappedPointers, 40),
    (RepeatedCalls, 45),
    (Compares, 15),
    (MemoryIntrinsics, 25),
    (Volatile, 8),
    (Atomics, 8),
    (Byval, 25),
    (Allocas, 40),
    (LateAllocas, 10),
    (DynamicAllocas, 10),
    (Lifetimes, 30),
    (Loops, 30),
    (ParallelLoops, 10),
    (LoopAnnotations, 40),
    (DebugLocations, 8),
    (ParameterAttributes, 35),
    (ReturnAttributes, 35),
    (MemoryAttributes, 40),
    (Floats, 10),
    (ConstantArguments, 40),
    (SeveralReturns, 35),
    (Unreachable, 8),
    (TailCalls, 15),
    (MustTail, 6),
    (Invokes, 5),
    (Externals, 20),
    (Linkages, 50),
    (Noinline, 30),
    (Interposable, 4),
    (Refusals, 6),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Inliner {
    Llvm,
    Mlir,
}

struct Generator<'a, 'data> {
    dice: Dice<'a, 'data>,
    b: Builder,
    llvm: LlvmVersion,
    /// The pass inlines only what is marked `alwaysinline`.
    needs_marks: bool,
    callees: Vec<Callee>,
    /// The function that is being built.
    body: Body,
    globals: [Option<Value>; effects::GLOBALS],
    /// The array in which results are left, and how many are.
    log: Option<(Value, u32)>,
    debug: Option<DebugInfo>,
}

pub fn generate(inliner: Inliner, llvm: LlvmVersion, bytes: &mut Unstructured) -> Program {
    let mut dice = Dice::new(bytes);
    // MLIR gets these wrong nearly every time, and an invalid module costs it a whole batch.
    let is_rare = |feature| inliner == Inliner::Mlir && matches!(feature, MustTail | Interposable);
    dice.enable_some(SHARES.iter().map(|&(it, share)| (it, if is_rare(it) { 1 } else { share })));
    let has_debug_info = dice.uses(DebugLocations, 100);
    let flags = match inliner {
        Inliner::Llvm => llvm_flags(&mut dice),
        Inliner::Mlir => mlir_flags(&mut dice, has_debug_info),
    };
    let mut b = Builder::new(Machine::X86V1.module(llvm), Attrs::default());
    let mut g = Generator {
        debug: has_debug_info.then(|| DebugInfo::new(&mut b)),
        dice,
        b,
        llvm,
        needs_marks: flags[0].contains("always"),
        callees: Vec::new(),
        body: Body::default(),
        globals: Default::default(),
        log: None,
    };
    for _ in 0..g.dice.weighted([(3, 1), (5, 2), (3, 3), (1, 4)]) {
        g.callee();
    }
    g.root();
    Program {
        flags: flags.iter().map(|&flag| flag.to_owned()).collect(),
        features: g.dice.used().names(),
        module: g.b.module,
    }
}

fn llvm_flags(dice: &mut Dice) -> &'static [&'static str] {
    const EAGER: &str = "-inline-threshold=10000";
    dice.weighted([
        (5, &["-passes=inline"][..]),
        (7, &["-passes=inline", EAGER]),
        (4, &["-passes=always-inline"]),
        (2, &["-passes=module-inline", EAGER]),
        (2, &["-passes=inline", EAGER, "-preserve-alignment-assumptions-during-inlining"]),
    ])
}

fn mlir_flags(dice: &mut Dice, has_debug_info: bool) -> &'static [&'static str] {
    const ALONE: &str = "--inline=default-pipeline=";
    if has_debug_info {
        return &["mlir-opt", ALONE, "--mlir-print-debuginfo"];
    }
    dice.weighted([(7, &["mlir-opt", ALONE]), (1, &["mlir-opt", "--inline"])])
}
