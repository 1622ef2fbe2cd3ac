//! Holds induction against the interpreter, on LLVM's own output and on that with a fault planted.
//!
//! `LANEHUNT_PROGRAMS` and `LANEHUNT_SEED` make a longer or a different run.

use std::collections::{BTreeMap, HashSet};

use lanehunt_generate::{Target, from_seed, plant};
use lanehunt_ir::{Attr, LlvmVersion, Module, parse, print_module, verify};
use lanehunt_passes::{Limits, Llvm, Outcome, Runner};
use lanehunt_prover::{Solver, Task, prove_by_induction};
use lanehunt_refine::{Effort, Options, Oracle, Pair, Verdict, judge, pair_by_name};

const OPTIONS: Options = Options { effort: Effort::Quick, flags_are_local: true };

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The text of each program that LLVM gets through, the program, and what it became.
fn outputs(
    target: Target,
    seed: u64,
    runner: &mut Runner,
) -> impl Iterator<Item = (String, Module, Module)> {
    (0..).filter_map(move |index| {
        let program = from_seed(target, LlvmVersion::LATEST, seed, index);
        let (text, flags) = (
            program.text(LlvmVersion::LATEST),
            lanehunt_passes::Flags::parse(&program.flags).unwrap(),
        );
        let Outcome::Output(output) = runner.run(&flags, text.as_bytes()).unwrap() else {
            return None;
        };
        let (source, target) = (parse(&text).unwrap(), parse(&output).ok()?);
        Some((text, source, target))
    })
}

/// At the least vscale, unless one is given. An `effort` of 15 is about that of `check`.
fn by_induction(
    pair: &Pair,
    vscale: Option<u32>,
    effort: u32,
    solver: &mut Solver,
) -> Result<(), String> {
    let [source, target] = [pair.source, pair.target].map(|side| (side.module, side.function()));
    let least = source.1.attrs.function.iter().find_map(|attr| match attr {
        Attr::VScaleRange { min, .. } => Some(*min),
        _ => None,
    });
    let task = Task {
        source,
        target,
        counters: Vec::new(),
        vscales: vec![vscale.or(least).unwrap_or(1)],
        has_all_vscales: false,
    };
    let (work, query_effort) = (1_000_000 * u64::from(effort), 200_000 * effort);
    let limits = lanehunt_prover::Limits {
        work,
        query_effort,
        solver_effort: 0,
        induction_effort: work,
        audit: false,
    };
    prove_by_induction(&task, limits, solver)
}

fn is_vectorized(module: &Module) -> bool {
    print_module(module, LlvmVersion::LATEST).contains("vector.body")
}

/// What becomes of a loop on which induction leaves an obligation open.
fn by_unrolling(pair: &Pair, obligation: &str) -> String {
    match judge(pair, &OPTIONS, Oracle::ProveOnly).verdict {
        // A constant trip count is unrolled whole.
        Verdict::Proved { .. } => "proved".into(),
        Verdict::Bounded { bounds, .. }
            if ["vscale", "every trip"].iter().any(|start| bounds.starts_with(start)) =>
        {
            "proved".into()
        }
        Verdict::Miscompile(_) => "miscompiled, as the prover shows".into(),
        _ => format!("open: {obligation}"),
    }
}

#[test]
fn most_vectorized_loops_are_proved_for_every_trip_count() {
    let (seed, count) = (setting("LANEHUNT_SEED", 0), setting("LANEHUNT_PROGRAMS", 12) as usize);
    let mut runner = Runner::new(&Llvm::of_toolchain().unwrap(), Limits::default());
    let (mut solver, mut tally) = (Solver::default(), BTreeMap::<_, usize>::new());
    let loops = outputs(Target::Lv, seed, &mut runner).filter(|(.., target)| is_vectorized(target));
    for (_, source, target) in loops.take(count) {
        let pair = pair_by_name(&source, &target).unwrap()[0];
        let outcome = match judge(&pair, &OPTIONS, Oracle::Test).verdict {
            Verdict::Miscompile(_) => "miscompiled, as runs show".into(),
            _ => by_induction(&pair, None, 15, &mut solver)
                .map_or_else(|obligation| by_unrolling(&pair, &obligation), |()| "proved".into()),
        };
        *tally.entry(outcome).or_default() += 1;
    }
    println!("{tally:#?}");
    assert!(2 * tally["proved"] >= count, "{tally:?}");
}

/// Plants faults only in outputs that induction proves, so that nothing else makes it fail.
#[test]
fn induction_proves_no_planted_fault() {
    let (seed, wanted) = (setting("LANEHUNT_SEED", 0), setting("LANEHUNT_PROGRAMS", 60));
    let mut runner = Runner::new(&Llvm::of_toolchain().unwrap(), Limits::default());
    let (mut rng, mut solver, mut faults, mut loops) =
        (fastrand::Rng::with_seed(seed), Solver::default(), 0, 0);
    let mut is_proved =
        |pair: &Pair, vscale: Option<u32>| by_induction(pair, vscale, 1, &mut solver).is_ok();
    for (text, source, right) in outputs(Target::Lv, seed, &mut runner) {
        if !is_vectorized(&right) || !is_proved(&pair_by_name(&source, &right).unwrap()[0], None) {
            continue;
        }
        loops += 1;
        let mut tried = HashSet::new();
        for _ in 0..wanted.min(100) / 2 {
            let mut target = right.clone();
            plant(&mut target, rng.u64(..));
            let wrong = print_module(&target, LlvmVersion::LATEST);
            if verify(&target).is_err() || !tried.insert(wrong.clone()) {
                continue;
            }
            let pair = pair_by_name(&source, &target).unwrap()[0];
            if let Verdict::Miscompile(fault) = judge(&pair, &OPTIONS, Oracle::Test).verdict {
                faults += 1;
                assert!(
                    !is_proved(&pair, fault.witness.vscale),
                    "{fault}\n--- source\n{text}\n--- target\n{wrong}"
                );
            }
        }
        if faults >= wanted {
            return println!("{faults} faults in {loops} loops");
        }
    }
}
