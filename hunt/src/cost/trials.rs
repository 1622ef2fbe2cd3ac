//! Generated programs on their way through the cost checks.

use lanehunt_passes::Runner;
use lanehunt_refine::Verdict;

use super::{Appraiser, Detail};
use crate::Error;
use crate::reduction::Sighting;
use crate::trial::{Conclusion, Trial};

/// Concludes on trials that share their flags. One that is not vectorized counts as unchanged.
pub(crate) fn conclude_all(
    runner: &mut Runner,
    trials: &[&Trial],
) -> Result<Vec<Conclusion>, Error> {
    let Some(Trial { flags, .. }) = trials.first() else { return Ok(Vec::new()) };
    let texts: Vec<_> = trials.iter().map(|trial| &*trial.text).collect();
    let judgements = Appraiser::new(runner, flags, Detail::Verdict).programs(&texts)?;
    let conclusion = |judgement: Option<lanehunt_refine::Judgement>| {
        let Some(judgement) = judgement else { return Conclusion::default() };
        let changed = match &judgement.verdict {
            Verdict::Plausible(appraisal) if !appraisal.vectorized => return Conclusion::default(),
            verdict => matches!(verdict, Verdict::Plausible(_) | Verdict::Suspicious(_)),
        };
        Conclusion { changed, ..Conclusion::of(flags, Sighting { judgement, modules: None }) }
    };
    Ok(judgements.into_iter().map(conclusion).collect())
}
