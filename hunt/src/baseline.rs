//! Asks whether the LLVM before a patch gets a program wrong too.
//!
//! One that refuses the program or its flags lacks what the patch added, and so lacks the fault.

use lanehunt_generate::Target;
use lanehunt_passes::{Flags, Limits, Llvm, Runner};
use lanehunt_refine::{Judgement, Verdict};

use crate::Error;
use crate::reduction::{Lead, sight};
use crate::trial::Trial;

/// One that fails on everything would excuse every fault.
pub(crate) fn ensure_works(baseline: &Llvm) -> Result<(), Error> {
    let text = "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n".to_owned();
    let trial = Trial::of_text(Target::Gep, Flags::parse(["-passes=verify"])?, text);
    match trial.replay(&mut Runner::new(baseline, Limits::default()))? {
        Some(fault) => Err(Error::Input(format!(
            "the baseline, {baseline}, fails on the plainest function: {}",
            fault.verdict.name()
        ))),
        None => Ok(()),
    }
}

fn unless_refused<T: Default>(answer: Result<T, Error>) -> Result<T, Error> {
    match answer {
        Err(Error::Input(_) | Error::Llvm(lanehunt_passes::Error::Flags(_))) => Ok(T::default()),
        answer => answer,
    }
}

/// Whether `baseline` shows any fault on each of `faults`, which share their flags: on the witness,
/// or on a few other inputs.
pub(crate) fn at_a_glance(
    baseline: &mut Runner,

    faults: &[(&Trial, &Judgement)],
) -> Result<Vec<bool>, Error> {
    let Some((Trial { flags, target, .. }, _)) = faults.first() else { return Ok(Vec::new()) };
    if *target == Target::Cost {
        return faults.iter().map(|(trial, _)| on_a_full_check(baseline, trial)).collect();
    }
    let texts = Vec::from_iter(faults.iter().map(|(trial, _)| &*trial.text));
    let outcomes = unless_refused(baseline.run_all(flags, &texts).map_err(Error::from))?;
    let mut answers = vec![false; faults.len()];
    for ((answer, (trial, judgement)), outcome) in answers.iter_mut().zip(faults).zip(outcomes) {
        let outcome = outcome.ok_or(lanehunt_passes::Error::Interrupted)?;
        let (source, lead) = (trial.input().parse()?, lead_of(judgement));
        let is_fault = |it: &Judgement| it.verdict.is_fault();
        *answer = sight(baseline, flags, &source, outcome, &lead, true, &is_fault)?.is_some();
    }
    Ok(answers)
}

/// Whether `lanehunt check`, or `cost`, shows a fault with `baseline`.
pub(crate) fn on_a_full_check(baseline: &mut Runner, trial: &Trial) -> Result<bool, Error> {
    Ok(unless_refused(trial.replay(baseline))?.is_some())
}

fn lead_of(judgement: &Judgement) -> Lead {
    match &judgement.verdict {
        Verdict::Miscompile(fault) => Lead::of_witness(&judgement.function, &fault.witness),
        _ => Lead::of_function(&judgement.function),
    }
}
