//! Runs a pass on a user's module and judges the result.

use std::collections::HashSet;

use lanehunt_ir::{GlobalId, Linkage, LlvmVersion, Module, print_module};
use lanehunt_passes::{Flags, Outcome, Runner};
use lanehunt_refine::{Effort, Judgement, Oracle};

use crate::damage::Damage;
use crate::output::{Failure, judge, read_output};
use crate::{Error, Input};

pub(crate) const BLAME: &str =
    "the translation is at fault: import and export do this with no pass between";

/// Judges each function of `source`, which is `input` parsed, against what `flags` make of it.
/// `each` gets the judgements in the order of the functions.
pub fn check_pass(
    runner: &mut Runner,
    input: &Input,
    source: &mut Module,
    flags: &Flags,
    oracle: Oracle,
    each: &mut dyn FnMut(Judgement),
) -> Result<(), Error> {
    let Some(bare) = flags.round_trip().filter(|_| !input.is_mlir()) else {
        return check_once(runner, input, source, flags, oracle, each);
    };
    let (mut judgements, mut translated) = (Vec::new(), Vec::new());
    check_once(runner, input, &mut source.clone(), flags, oracle, &mut |it| judgements.push(it))?;
    if judgements.iter().any(|judgement| judgement.verdict.is_fault()) {
        check_once(runner, input, source, &bare, Oracle::Test, &mut |it| translated.push(it))?;
    }
    for mut fault in translated.into_iter().filter(|judgement| judgement.verdict.is_fault()) {
        fault.notes.insert(0, BLAME.to_owned());
        if let Some(judgement) = judgements.iter_mut().find(|it| it.function == fault.function) {
            *judgement = fault;
        }
    }
    judgements.into_iter().for_each(each);
    Ok(())
}

fn check_once(
    runner: &mut Runner,
    input: &Input,
    source: &mut Module,
    flags: &Flags,
    oracle: Oracle,
    each: &mut dyn FnMut(Judgement),
) -> Result<(), Error> {
    let names: Vec<_> =
        source.definitions().map(|(id, _)| source.globals[id].name.clone()).collect();
    let outcome = input.run(runner, flags)?;
    if let Outcome::Rejected(message) = &outcome {
        return Err(input.rejected(message));
    }
    // Some input that LLVM refuses ends it with a fatal error, before any pass has run.
    if matches!(outcome, Outcome::Crash(_))
        && !input.is_mlir()
        && let Outcome::Rejected(message) = runner.read(&input.bytes)?
        && runner.accepts("")?
    {
        return Err(input.rejected(&message));
    }
    match judge_outcome(runner, source, flags, oracle, outcome, None, each)? {
        Ok(()) => {}
        Err(failure) if names.len() == 1 => each(failure.judgement(&names[0])),
        Err(failure) => narrow(runner, source, flags, oracle, &failure)?.into_iter().for_each(each),
    }
    Ok(())
}

fn judge_outcome(
    runner: &mut Runner,
    source: &mut Module,
    flags: &Flags,
    oracle: Oracle,
    outcome: Outcome,
    only: Option<&str>,
    each: &mut dyn FnMut(Judgement),
) -> Result<Result<(), Failure>, Error> {
    let target = match outcome {
        Outcome::Output(text) => read_output(runner, source, &text)?,
        Outcome::Rejected(message) => Err(Failure::rejected(&message)),
        Outcome::Crash(crash) => Err(Failure::Crash(crash)),
    };
    let target = match target {
        Ok(target) => target,
        Err(failure) => return Ok(Err(failure)),
    };
    let (mut damage, mut shown) = (Damage::new(source, &target), Ok(()));
    let judged =
        judge(source, &target, only, flags, Effort::Thorough, oracle, &mut |mut judgement| {
            if flags.inlines() && shown.is_ok() {
                shown = damage.show(runner, &mut judgement);
            }
            each(judgement);
        });
    shown.map(|()| judged)
}

/// Runs each function with only what it refers to, so that a failure leaves the others judged.
fn narrow(
    runner: &mut Runner,
    source: &Module,
    flags: &Flags,
    oracle: Oracle,
    failure: &Failure,
) -> Result<Vec<Judgement>, Error> {
    let version = LlvmVersion(runner.llvm().version.major());
    // Callees go first, so that their callers are not blamed for them.
    let mut order: Vec<GlobalId> = source.definitions().map(|(id, _)| id).collect();
    order.sort_by_cached_key(|&id| source.extract(id).definitions().count());
    let mut crashed = HashSet::new();
    let mut judgements = Vec::new();
    for id in order {
        let name = source.globals[id].name.as_str();
        let mut part = source.extract(id);
        let mut names = part.globals.values().map(|global| global.name.as_str());
        if let Some(callee) = names.find(|&name| crashed.contains(name)) {
            let reason = format!("it needs @{callee}, on which LLVM fails");
            judgements.push(Failure::Inconclusive(reason).judgement(name));
            continue;
        }
        // Without its callers, a pass could delete it.
        let root = part.find(name).expect("it was extracted");
        part.globals[root].linkage = Linkage::External;
        let outcome = runner.run(flags, print_module(&part, version).as_bytes())?;
        let keep = &mut |judgement| judgements.push(judgement);
        if let Err(failure) =
            judge_outcome(runner, &mut part, flags, oracle, outcome, Some(name), keep)?
        {
            crashed.extend(matches!(failure, Failure::Crash(_)).then_some(name));
            judgements.push(failure.judgement(name));
        }
    }
    if crashed.is_empty() && matches!(failure, Failure::Crash(_)) {
        for judgement in judgements.iter_mut().filter(|judgement| !judgement.verdict.is_fault()) {
            *judgement = failure.judgement(&judgement.function);
            judgement.notes.push("the whole module fails, and no function does alone".to_owned());
        }
    }
    judgements.sort_by_key(|judgement| source.find(&judgement.function));
    Ok(judgements)
}
