//! Holds the prover against the interpreter, on LLVM's own output and on that with a fault planted.
//!
//! `LANEHUNT_PROGRAMS` and `LANEHUNT_SEED` make a longer or a different run.

use std::collections::BTreeMap;

use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::{
    BinOp, ConstKind, Flags, GlobalKind, LlvmVersion, Module, Op, Value, parse, print_module,
    verify,
};
use lanehunt_passes::{Limits, Llvm, Outcome, Runner};
use lanehunt_refine::{Effort, Miscompile, Options, Oracle, Verdict, judge, pair_by_name};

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

fn holds_against_runs(target: Target, programs: u64) {
    let seed = setting("LANEHUNT_SEED", 0);
    let mut runner = Runner::new(&Llvm::of_toolchain().unwrap(), Limits::default());
    let (mut rng, mut tally) = (fastrand::Rng::with_seed(seed), BTreeMap::<_, u32>::new());
    let mut wrong = Vec::new();
    for index in 0..setting("LANEHUNT_PROGRAMS", programs) {
        let program = from_seed(target, LlvmVersion::LATEST, seed, index);
        let (text, flags) = (
            program.text(LlvmVersion::LATEST),
            lanehunt_passes::Flags::parse(&program.flags).unwrap(),
        );
        let Outcome::Output(output) = runner.run(&flags, text.as_bytes()).unwrap() else {
            continue;
        };
        let (source, Ok(mut target)) = (parse(&text).unwrap(), parse(&output)) else { continue };
        for is_planted in [false, true] {
            if is_planted {
                plant(&mut target, &mut rng);
            }
            if verify(&target).is_err() {
                break;
            }
            let pair = pair_by_name(&source, &target).unwrap()[0];
            let options = Options { effort: Effort::Quick, flags_are_local: true };
            let (proof, runs) = (
                judge(&pair, &options, Oracle::ProveOnly).verdict,
                judge(&pair, &options, Oracle::Test).verdict,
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
                    "=== program {index}: {proof}, but {runs}\n--- source\n{text}\n--- target\n{}",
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

#[test]
fn slp() {
    holds_against_runs(Target::Slp, 150);
}

#[test]
fn lv() {
    holds_against_runs(Target::Lv, 40);
}

#[test]
fn gep() {
    holds_against_runs(Target::Gep, 60);
}
