//! Holds the prover against the interpreter, on LLVM's own output and on that with a fault planted.
//!
//! `LANEHUNT_PROGRAMS` and `LANEHUNT_SEED` make a longer or a different run.

use std::collections::{BTreeMap, HashSet};

use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::{
    Attr, BinOp, ConstKind, Flags, GlobalKind, LlvmVersion, Module, Op, Value, parse, print_module,
    verify,
};
use lanehunt_passes::{Limits, Llvm, Outcome, Runner};
use lanehunt_prover::{Solver, Task, prove_by_induction};
use lanehunt_refine::{Effort, Miscompile, Options, Oracle, Pair, Verdict, judge, pair_by_name};

const OPTIONS: Options = Options { effort: Effort::Quick, flags_are_local: true };

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Changes one instruction of `@f` as a faulty pass might.
fn plant(module: &mut Module, rng: &mut fastrand::Rng) {
    let id = module.find("f").unwrap();
    let GlobalKind::Function(function) = &mut module.globals[id].kind else { unreachable!() };
    let insts: Vec<_> = function.body().map(|(id, _)| id).collect();
    for _ in 0..100 {
        let inst = &mut function.insts[insts[rng.usize(..insts.len())]];
        let before = inst.clone();
        let last = inst.operands.len().wrapping_sub(1);
        match (&mut inst.op, rng.u8(..3)) {
            (Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl), 0) => {
                inst.flags |= if rng.bool() { Flags::NSW } else { Flags::NUW }
            }
            (Op::Binary(BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv), 0) => {
                inst.flags |= rng.choice([Flags::NNAN, Flags::NINF, Flags::NSZ]).unwrap();
            }
            (Op::Binary(op @ BinOp::Add), 1) => *op = BinOp::Sub,
            (Op::Binary(op @ BinOp::FAdd), 1) => *op = BinOp::FSub,
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select, 2) => {
                inst.operands.swap(last - 1, last)
            }
            (Op::ShuffleVector, 2) => inst.operands.swap(0, 1),
            (Op::Gep { .. }, 0) => {
                inst.flags |= if rng.bool() { Flags::INBOUNDS } else { Flags::NUW }
            }
            (Op::Load(access) | Op::Store(access), 0) => {
                access.align = access.align.map(|align| 2 * align)
            }
            (Op::Freeze, _) => inst.op = Op::Cast(lanehunt_ir::CastOp::Bitcast),
            (
                Op::Binary(_)
                | Op::Gep { .. }
                | Op::ICmp(_)
                | Op::InsertElement
                | Op::ExtractElement,
                1,
            ) => {
                if let Value::Const(constant) = inst.operands[last]
                    && let ConstKind::Int(bits) = module.constants[constant].kind
                {
                    inst.operands[last] = Value::Const(
                        module
                            .constants
                            .intern(module.constants[constant].ty, ConstKind::Int(bits ^ 1)),
                    );
                }
            }
            _ => {}
        }
        if *inst != before {
            return;
        }
    }
}

/// Whether a witness is surely within bounds that read "%a, %b from 0 to N" and no more.
fn is_within(fault: &Miscompile, bounds: &str) -> bool {
    if let Some(rest) = bounds.strip_prefix("every trip count, with ") {
        let vscales = rest.split("; ").next().unwrap().strip_prefix("vscale ");
        return vscales
            .zip(fault.witness.vscale)
            .is_none_or(|(all, own)| all.split(", ").any(|one| one == own.to_string()));
    }
    let first = bounds.split("; ").next().unwrap();
    let (first, vscale) = first
        .split_once(" at vscale ")
        .map_or((first, None), |(first, vscale)| (first, vscale.parse().ok()));
    let (first, turns) =
        first.split_once(" and at most ").map_or((first, u32::MAX), |(first, rest)| {
            (first, rest.split(' ').next().unwrap().parse().unwrap())
        });
    let Some((names, most)) = first.split_once(" from 0 to ") else { return false };
    let most: u32 = most.parse().unwrap();
    let mut fixed = fault
        .witness
        .arguments
        .iter()
        .filter(|argument| names.split(", ").any(|name| name == argument.name));
    let least = u32::from(turns != u32::MAX);
    fault.witness.vscale == vscale
        && turns > most
        && fixed.all(|argument| {
            argument.value.parse().is_ok_and(|value| (least..=most).contains(&value))
        })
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

fn holds_against_runs(target: Target, programs: u64) {
    let seed = setting("LANEHUNT_SEED", 0);
    let mut runner = Runner::new(&Llvm::of_toolchain().unwrap(), Limits::default());
    let (mut rng, mut tally) = (fastrand::Rng::with_seed(seed), BTreeMap::<_, u32>::new());
    let mut wrong = Vec::new();
    for (text, source, mut target) in
        outputs(target, seed, &mut runner).take(setting("LANEHUNT_PROGRAMS", programs) as usize)
    {
        for is_planted in [false, true] {
            if is_planted {
                plant(&mut target, &mut rng);
            }
            if verify(&target).is_err() {
                break;
            }
            let pair = pair_by_name(&source, &target).unwrap()[0];

            let (proof, runs) = (
                judge(&pair, &OPTIONS, Oracle::ProveOnly).verdict,
                judge(&pair, &OPTIONS, Oracle::Test).verdict,
            );
            let is_wrong = match (&proof, &runs) {
                (Verdict::Proved { .. }, Verdict::Miscompile(_)) => true,
                (Verdict::Bounded { bounds, .. }, Verdict::Miscompile(fault)) => {
                    is_within(fault, bounds)
                }
                (Verdict::Inconclusive { reason }, _) => reason.contains("bug in lanehunt"),
                _ => false,
            };
            if is_wrong {
                wrong.push(format!(
                    "=== {proof}, but {runs}\n--- source\n{text}\n--- target\n{}",
                    print_module(&target, LlvmVersion::LATEST)
                ));
            }
            *tally.entry((is_planted, proof.name(), runs.name())).or_default() += 1;
        }
    }
    println!("(planted, prover, runs): {tally:?}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let count = |planted, proof| {
        tally
            .iter()
            .filter(|(key, _)| (key.0, key.1) == (planted, proof))
            .map(|(_, count)| count)
            .sum::<u32>()
    };
    assert!(
        count(false, "proved") + count(false, "bounded") > 0 && count(true, "miscompile") > 0,
        "{tally:?}"
    );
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
            plant(&mut target, &mut rng);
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

#[test]
fn slp() {
    holds_against_runs(Target::Slp, 150);
}

#[test]
fn lv() {
    holds_against_runs(Target::Lv, 25);
}

#[test]
fn gep() {
    holds_against_runs(Target::Gep, 60);
}
