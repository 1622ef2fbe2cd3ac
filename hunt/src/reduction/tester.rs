//! The predicate of a reduction: LLVM still shows the same fault.

use lanehunt_ir::{LlvmVersion, Module};
use lanehunt_passes::{Flags, Route, Runner};
use lanehunt_reduce::{Candidate, Hints, Predicate};
use lanehunt_refine::{Effort, Judgement, Options, Oracle, Pair, Subject, Verdict, check};

use super::fault::{Fault, Lead, Sighting};
use super::releases::{Compilers, Presence, Variant};
use super::{Reproducer, version_of};
use crate::check::BLAME;
use crate::signature::{Harm, harm_of};
use crate::{Error, Input, check_pass};

/// An `opt` takes as long to start as to transform about this much text.
pub(super) const BYTES_IN_A_BATCH: usize = 32 << 10;
pub(super) const MOST_IN_A_BATCH: usize = 24;
/// Each crash makes the rest of its batch run again.
const MOST_CRASHES_IN_A_BATCH: usize = 6;
/// A module that crashes LLVM is only run once it is this small.
const MOST_INSTRUCTIONS_RUN: usize = 1000;

/// How a candidate must show the fault. `lanehunt check` knows no witness.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bar {
    Witness,
    /// Within the first inputs that `lanehunt check` tries.
    Glance,
    Check(Oracle),
}

/// What is asked of each step of a reduction.
#[derive(Clone)]
pub(crate) struct Demands {
    pub fault: Fault,
    /// Without this, one that makes poison could turn into one that only passes it on.
    pub harm: Option<Harm>,
    /// Whether the fault lies in MLIR's translation rather than in a pass.
    pub blames_translation: bool,
    /// These two are dear, and are only raised once a result has failed to meet them.
    pub variants: Vec<(Variant, Presence)>,
    pub bar: Bar,
    /// Whether a forced vector width stays, so that other releases still vectorize the loop.
    pub keeps_width: bool,
}

pub(crate) struct Tester<'a> {
    pub compilers: &'a mut Compilers,
    pub demands: &'a Demands,
    pub flags: Flags,
    /// How the best module so far showed the fault.
    pub sighting: Sighting,
    pub lead: Lead,
    /// Whether the module has been seen to run with defined behaviour.
    pub is_defined: bool,
    pub on_best: &'a mut dyn FnMut(&Reproducer),
}

/// Whether each function has a run with defined behaviour.
fn is_defined(module: &Module) -> bool {
    module.definitions().all(|(id, _)| {
        let subject = Subject { module, id };
        let options = Options { effort: Effort::Glance, flags_are_local: true };
        let judgement = check(&Pair { source: subject, target: subject }, &options);
        matches!(judgement.verdict, Verdict::Tested { .. })
    })
}

pub(crate) fn blames_translation(judgement: &Judgement) -> bool {
    judgement.notes.iter().any(|note| note == BLAME)
}

/// What `lanehunt check` says of `text`, for the first function that is `wanted`.
pub(crate) fn check_text(
    runner: &mut Runner,
    flags: &Flags,
    text: &str,
    oracle: Oracle,
    wanted: impl Fn(&Judgement) -> bool,
) -> Result<Option<Judgement>, Error> {
    let input = Input { name: "the reduced module".to_owned(), bytes: text.into() };
    let mut found = None;
    let keep = &mut |judgement| found = found.take().or(Some(judgement).filter(&wanted));
    match check_pass(runner, &input, &mut input.parse()?, flags, oracle, keep) {
        Ok(()) | Err(Error::Input(_)) => Ok(found),
        Err(error) => Err(error),
    }
}

impl Demands {
    /// The judgement of `lanehunt check`, if it finds this fault.
    pub fn check(
        &self,
        runner: &mut Runner,
        flags: &Flags,
        text: &str,
        oracle: Oracle,
    ) -> Result<Option<Judgement>, Error> {
        check_text(runner, flags, text, oracle, |it| {
            self.fault.is_shown_by(it) && blames_translation(it) == self.blames_translation
        })
    }

    fn allow_harm(&self, flags: &Flags, sighting: &Sighting, lead: &Lead) -> bool {
        match (self.harm, harm_of(flags, sighting, &lead.trail)) {
            // In a large module, poison elsewhere can pass for the source of this.
            (Some(Harm::SpreadsPoison) | None, _) | (_, None) => true,
            (Some(before), Some(after)) => before == after,
        }
    }
}

impl Tester<'_> {
    /// Keeps `flags` if they too show the fault on `best`.
    pub fn try_flags(&mut self, flags: Flags, best: &Candidate) -> Result<bool, Error> {
        let before = std::mem::replace(&mut self.flags, flags);
        match self.test(std::slice::from_ref(best)).map(|mut answers| answers.remove(0)) {
            Ok(Some(evidence)) => return self.adopt(best, evidence).map(|()| true),
            Ok(None) | Err(Error::Llvm(lanehunt_passes::Error::Flags(_))) => self.flags = before,
            Err(error) => return Err(error),
        }
        Ok(false)
    }
}

impl Predicate for Tester<'_> {
    type Evidence = (Sighting, Lead);
    type Error = Error;

    fn version(&self) -> LlvmVersion {
        version_of(&self.compilers.tested)
    }

    fn batch_size(&self, bytes: usize) -> usize {
        let starts_a_process = self.compilers.tested.llvm().route == Route::Opt
            || self.flags.is_mlir()
            || self.demands.variants.iter().any(|it| !matches!(it, (Variant::Switch(_), _)));
        // MLIR takes three processes, each slower to start than an `opt`.
        let times = if self.flags.is_mlir() { 2 } else { 1 };
        times
            * match &self.demands.fault {
                fault if !starts_a_process || fault.is_hang() => return 1,
                Fault::Crash { .. } => (BYTES_IN_A_BATCH / bytes).min(MOST_CRASHES_IN_A_BATCH),
                Fault::Miscompile { .. } => (BYTES_IN_A_BATCH / bytes).min(MOST_IN_A_BATCH),
            }
    }

    fn test(&mut self, candidates: &[Candidate]) -> Result<Vec<Option<Self::Evidence>>, Error> {
        let Self { compilers, demands, flags, lead, .. } = self;
        let blind = lead.without_witness();
        let lead = if demands.bar == Bar::Glance { &blind } else { &*lead };
        let texts: Vec<&str> = candidates.iter().map(|candidate| &*candidate.text).collect();
        let outcomes = compilers.tested.run_all(flags, &texts)?;
        let mut passed = Vec::new();
        for ((at, Candidate { module, .. }), outcome) in candidates.iter().enumerate().zip(outcomes)
        {
            let outcome = outcome.filter(|_| !compilers.tested.is_interrupted());
            let outcome = outcome.ok_or(lanehunt_passes::Error::Interrupted)?;
            let sighting =
                demands.fault.sight(&mut compilers.tested, flags, module, outcome, lead)?;
            // A witness shows that the source is defined, and a crash has none.
            let sighting = sighting
                .filter(|it| it.miscompile().is_some() || !self.is_defined || is_defined(module));
            let evidence = sighting.map(|sighting| (at, sighting.lead(), sighting));
            passed.extend(
                evidence.filter(|(_, lead, sighting)| demands.allow_harm(flags, sighting, lead)),
            );
        }
        for &(variant, wanted) in &demands.variants {
            let modules: Vec<_> =
                passed.iter().map(|(at, lead, _)| (&candidates[*at].module, lead)).collect();
            let mut presences =
                compilers.presences(variant, &demands.fault, flags, &modules)?.into_iter();
            passed.retain(|_| presences.next() == Some(wanted));
        }
        let mut answers = vec![None; candidates.len()];
        for (at, lead, sighting) in passed {
            if match demands.bar {
                Bar::Check(oracle) => {
                    demands.check(&mut compilers.tested, flags, texts[at], oracle)?.is_some()
                }
                Bar::Witness | Bar::Glance => true,
            } {
                answers[at] = Some((sighting, lead));
            }
        }
        Ok(answers)
    }

    fn adopt(&mut self, best: &Candidate, evidence: Self::Evidence) -> Result<(), Error> {
        (self.sighting, self.lead) = evidence;
        self.is_defined = self.is_defined
            || self.sighting.miscompile().is_some()
            || (best.instructions() <= MOST_INSTRUCTIONS_RUN && is_defined(&best.module));
        (self.on_best)(&Reproducer::new(&self.flags, best, &self.sighting.judgement));
        Ok(())
    }

    fn hints(&mut self) -> Hints {
        let trail = &self.lead.trail;
        let mut slice = trail.slices[0].iter().map(|link| (link.site.function, link.site.inst));
        Hints {
            slice: slice.clone().collect(),
            sink: slice.next(),
            executed: trail.results.keys().map(|site| (site.function, site.inst)).collect(),
        }
    }
}
