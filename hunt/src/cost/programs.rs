//! The cost checks as hunts, reductions and replays use them: one verdict for a module.

use lanehunt_cost::Appraisal;
use lanehunt_ir::{Module, print_module};
use lanehunt_passes::{Flags, Runner};
use lanehunt_refine::{Judgement, Verdict};

use super::{Appraiser, Detail, judgements};
use crate::trial::FUNCTION;
use crate::{Error, Presence};

/// What a suspicion is, in words that repeats of its cause share. The weightiest one counts.
pub(crate) fn signature(appraisal: &Appraisal) -> Option<String> {
    let first = appraisal.suspicions.first()?;
    Some(format!("cost: {} on {}: {}", first.check.name(), appraisal.architecture, first.pattern))
}

impl Appraiser<'_> {
    /// For each of `texts`, its first fault, or else the judgement of its first function.
    pub(crate) fn programs(&mut self, texts: &[&str]) -> Result<Vec<Option<Judgement>>, Error> {
        let worst = |all: Vec<Judgement>| all.into_iter().min_by_key(|it| !it.verdict.is_fault());
        Ok(self.modules(texts)?.into_iter().map(|it| worst(judgements(it, FUNCTION))).collect())
    }

    /// The same for one, with all its figures, if it is a fault.
    pub(crate) fn fault(
        runner: &mut Runner,
        flags: &Flags,
        text: &str,
    ) -> Result<Option<Judgement>, Error> {
        let judgement = Appraiser::new(runner, flags, Detail::Figures).programs(&[text])?.remove(0);
        Ok(judgement.filter(|judgement| judgement.verdict.is_fault()))
    }

    /// Whether `module` raises the weightiest suspicion of `known`. Also says why that is unknown.
    pub(crate) fn presence(
        runner: &mut Runner,
        flags: &Flags,
        module: &Module,
        known: &Appraisal,
    ) -> Result<(Presence, String), Error> {
        let mut appraiser = Appraiser::new(runner, flags, Detail::Verdict);
        let judgement = match appraiser.programs(&[&print_module(module, appraiser.version())]) {
            Err(Error::Llvm(lanehunt_passes::Error::Flags(why))) => {
                return Ok((Presence::Unknown, why));
            }
            judgements => judgements?.remove(0),
        };
        let is_known = |check| known.suspicions.first().is_some_and(|it| it.check == check);
        Ok(match judgement.map(|judgement| judgement.verdict) {
            Some(Verdict::Suspicious(found) | Verdict::Plausible(found)) => {
                match found.not_run.into_iter().find(|it| is_known(it.check)) {
                    _ if found.suspicions.iter().any(|it| is_known(it.check)) => {
                        (Presence::Present, String::new())
                    }
                    Some(skipped) => (Presence::Unknown, skipped.reason),
                    None => (Presence::Absent, String::new()),
                }
            }
            Some(other) => (Presence::Unknown, other.to_string()),
            None => (Presence::Absent, String::new()),
        })
    }
}
