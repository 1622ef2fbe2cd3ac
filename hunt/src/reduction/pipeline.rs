//! Finds the first pass of a pipeline that breaks a module, and the module as that pass gets it.

use lanehunt_ir::{Module, parse};
use lanehunt_passes::{Flags, Outcome, Runner};
use lanehunt_refine::Judgement;

use super::Case;
use super::fault::{Fault, Lead, Sighting, sight};
use super::locate::Found;
use crate::Error;

/// About as many passes as `-O2` runs on a function with a loop.
const FIRST_LIMIT: u32 = 128;

struct Bisection<'a> {
    runner: &'a mut Runner,
    /// Whether a miscompile is looked for, or else a crash.
    runs: bool,
    lead: Lead,
}

/// `None` if the flags are one pass already, or if no pass shows the fault when it runs alone.
pub(crate) fn isolate_pass(
    runner: &mut Runner,
    case: &Case,
    sighting: &Sighting,
) -> Result<Option<Found>, Error> {
    if !case.flags.are_several_passes() {
        return Ok(None);
    }
    let runs = matches!(sighting.fault(), Fault::Miscompile { .. });
    let mut bisection = Bisection { runner, runs, lead: sighting.lead() };
    let stage = bisection.first_faulty_stage(case)?;
    match &stage {
        Some((stage, _)) if !stage.flags.are_several_passes() => None,
        Some((stage, _)) => bisection.first_faulty_pass(stage)?,
        None => bisection.first_faulty_pass(case)?,
    }
    .map_or(Ok(stage), |pass| Ok(Some(pass)))
}

fn module_of(outcome: &Outcome) -> Option<Module> {
    match outcome {
        Outcome::Output(text) => parse(text).ok(),
        _ => None,
    }
}

impl Bisection<'_> {
    /// A later pass can turn poison into a wrong value, so the kind of a miscompile may differ.
    fn sight(&mut self, case: &Case, outcome: Outcome) -> Result<Option<Sighting>, Error> {
        let runs = self.runs;
        let wanted = |it: &Judgement| {
            Fault::of(it).is_some_and(|fault| matches!(fault, Fault::Miscompile { .. }) == runs)
        };
        sight(self.runner, &case.flags, &case.module, outcome, &self.lead, runs, &wanted)
    }

    fn first_faulty_stage(&mut self, whole: &Case) -> Result<Option<Found>, Error> {
        let (stages, mut module) = (whole.flags.stages(), whole.module.clone());
        for flags in stages.iter().filter(|_| stages.len() > 1) {
            let case = Case { module, flags: flags.clone() };
            let outcome = case.run(self.runner)?;
            let next = module_of(&outcome);
            if let Some(sighting) = self.sight(&case, outcome)? {
                return Ok(Some((case, sighting)));
            }
            let Some(next) = next else { break };
            module = next;
        }
        Ok(None)
    }

    /// What the first `count` passes make of the case, and the flags that may run the next alone.
    fn run_first(
        &mut self,
        case: &Case,
        count: u32,
    ) -> Result<(Outcome, Option<Vec<Flags>>), Error> {
        let limits = self.runner.limits().clone();
        let mut fresh = Runner::new(self.runner.llvm(), limits);
        let outcome = fresh.run(&case.flags.stopping_after(count), case.text(&fresh).as_bytes())?;
        Ok((outcome, case.flags.for_first_skipped(count, &fresh.take_warnings())))
    }

    fn first_faulty_pass(&mut self, case: &Case) -> Result<Option<Found>, Error> {
        let (mut sound, mut broken) = (0, None);
        let mut before = None;
        while broken != Some(sound + 1) {
            let count = broken.map_or(FIRST_LIMIT.max(2 * sound), |broken| sound.midpoint(broken));
            let (outcome, next) = self.run_first(case, count)?;
            if self.sight(case, outcome.clone())?.is_some() {
                broken = Some(count);
            } else if next.is_none() {
                return Ok(None);
            } else {
                (sound, before) = (count, Some((outcome, next)));
            }
        }
        let (outcome, spellings) = before.map_or_else(|| self.run_first(case, 0), Ok)?;
        let Some(module) = module_of(&outcome) else { return Ok(None) };
        for flags in spellings.unwrap_or_default() {
            let alone = Case { module: module.clone(), flags };
            let outcome = match alone.run(self.runner) {
                Err(Error::Llvm(lanehunt_passes::Error::Flags(_))) => continue,
                outcome => outcome?,
            };
            if let Some(sighting) = self.sight(&alone, outcome)? {
                return Ok(Some((alone, sighting)));
            }
        }
        Ok(None)
    }
}
