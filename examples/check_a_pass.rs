//! Checks a pass that is written in Rust: `cargo run --example check_a_pass`.
//!
//! The pass turns `a - b` into `a + (0 - b)`. One variant keeps `nsw`, which is wrong when `b` is
//! the least integer. Both are run on generated programs, and each result is judged.

use std::collections::BTreeMap;

use anyhow::Result;
use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::{
    BinOp, ConstKind, Flags, GlobalKind, Inst, LlvmVersion, Module, Op, Type, Value,
};
use lanehunt_refine::{Effort, Judgement, Options, Oracle, judge, pair_by_name};

const PROGRAMS: u64 = 200;

/// Gives each `add` those flags of its `sub` that are in `kept`. Says whether anything changed.
fn expand_subtractions(module: &mut Module, kept: Flags) -> bool {
    let mut changed = false;
    for global in module.globals.values_mut() {
        let GlobalKind::Function(function) = &mut global.kind else { continue };
        for block in function.blocks.values_mut() {
            for id in std::mem::take(&mut block.insts) {
                let Inst { ref op, ty, ref operands, .. } = function.insts[id];
                if *op == Op::Binary(BinOp::Sub) {
                    let is_scalar = matches!(module.types[ty], Type::Int(_));
                    let zero = if is_scalar { ConstKind::Int(0) } else { ConstKind::Zero };
                    let zero = Value::Const(module.constants.intern(ty, zero));
                    let negation = Inst::new(Op::Binary(BinOp::Sub), ty, [zero, operands[1]]);
                    let negation = function.insts.push(negation);
                    block.insts.push(negation);

                    let sum = &mut function.insts[id];
                    sum.op = Op::Binary(BinOp::Add);
                    sum.operands[1] = Value::Inst(negation);
                    sum.flags &= kept;
                    changed = true;
                }
                block.insts.push(id);
            }
        }
    }
    changed
}

/// A judgement for each function of each generated program that `pass` changes.
fn check(pass: impl Fn(&mut Module) -> bool) -> Result<Vec<Judgement>> {
    let options = Options { effort: Effort::Quick, ..Options::default() };
    let mut judgements = Vec::new();
    for index in 0..PROGRAMS {
        let source = from_seed(Target::Slp, LlvmVersion(22), 0, index).module;
        let mut target = source.clone();
        if pass(&mut target) {
            // The judges take only modules that type-check.
            lanehunt_ir::verify(&target)?;
            let pairs = pair_by_name(&source, &target)?;
            judgements.extend(pairs.iter().map(|pair| judge(pair, &options, Oracle::Prove)));
        }
    }
    Ok(judgements)
}

fn main() -> Result<()> {
    for (name, kept) in [("dropping nsw", Flags::empty()), ("keeping nsw", Flags::NSW)] {
        let judgements = check(|module| expand_subtractions(module, kept))?;
        let mut counts = BTreeMap::<_, usize>::new();
        for judgement in &judgements {
            *counts.entry(judgement.verdict.name()).or_default() += 1;
        }
        println!("{name}: {counts:?}");
        if let Some(fault) = judgements.iter().find(|judgement| judgement.verdict.is_fault()) {
            println!("{fault}");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use lanehunt_refine::Verdict;

    use super::*;

    fn verdicts(kept: Flags) -> Vec<Verdict> {
        let judgements = check(|module| expand_subtractions(module, kept)).unwrap();
        judgements.into_iter().map(|judgement| judgement.verdict).collect()
    }

    #[test]
    fn the_right_pass_is_mostly_proved_and_never_blamed() {
        let verdicts = verdicts(Flags::empty());
        assert_eq!(verdicts.iter().find(|verdict| verdict.is_fault()), None);
        let proved = verdicts.iter().filter(|it| matches!(it, Verdict::Proved { .. })).count();
        assert!(2 * proved > verdicts.len(), "{proved} of {}", verdicts.len());
    }

    #[test]
    fn the_wrong_pass_is_caught_at_its_flag() {
        let is_blamed = |verdict: &Verdict| matches!(verdict, Verdict::Miscompile(fault) if fault.target.origin == "add nsw");
        assert!(verdicts(Flags::NSW).iter().any(is_blamed));
    }
}
