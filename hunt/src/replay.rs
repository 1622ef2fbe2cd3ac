//! Asks whether an LLVM still has a stored finding.

use std::path::Path;

use lanehunt_passes::{Flags, Runner};
use lanehunt_refine::{Judgement, Oracle, Verdict};

use crate::reduction::{Case, Lead, sight};
use crate::{Appraiser, Error, Finding, Input, Presence, check_pass};

pub struct Replayed {
    pub presence: Presence,
    /// Why it is unknown.
    pub reason: String,
    /// How LLVM fails now, if the finding is a crash and present.
    pub(crate) verdict: Option<Verdict>,
}

impl Replayed {
    fn new(presence: Presence) -> Self {
        Self { presence, reason: String::new(), verdict: None }
    }

    pub fn unknown(reason: String) -> Self {
        Self { reason, ..Self::new(Presence::Unknown) }
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.presence == Presence::Absent
    }
}

/// Whether the fault of `finding`, which is stored in `folder`, shows.
///
/// One cause shows as different kinds, and one crash with different frames, from build to build. So
/// any fault with the same verdict counts.
/// The `given` flags take the place of its RUN line, which may not load a plugin.
pub fn replay(
    runner: &mut Runner,
    finding: &Finding,
    folder: &Path,
    given: Option<&Flags>,
) -> Result<Replayed, Error> {
    let stored = Input::open(&folder.join("reduced.ll"))?;
    match given {
        Some(flags) => replay_under(runner, finding, &stored, flags.clone()),
        None => replay_text(runner, finding, &stored),
    }
}

pub(crate) fn replay_text(
    runner: &mut Runner,
    finding: &Finding,
    stored: &Input,
) -> Result<Replayed, Error> {
    let flags = stored.run_lines()?.into_iter().next();
    let flags = flags.ok_or_else(|| Error::Input(format!("{} has no RUN line", stored.name)))?;
    replay_under(runner, finding, stored, flags)
}

fn replay_under(
    runner: &mut Runner,
    finding: &Finding,
    stored: &Input,
    flags: Flags,
) -> Result<Replayed, Error> {
    let case = Case { module: stored.parse()?, flags };
    if let Verdict::Suspicious(appraisal) = &finding.judgement.verdict {
        let (presence, reason) = Appraiser::presence(runner, &case.flags, &case.module, appraisal)?;
        return Ok(Replayed { reason, ..Replayed::new(presence) });
    }
    let is_same = |it: &Judgement| it.verdict.name() == finding.judgement.verdict.name();
    if let Verdict::Miscompile(fault) = &finding.judgement.verdict {
        let lead = Lead::of_witness(&finding.judgement.function, &fault.witness);
        let outcome = case.run(runner)?;
        if sight(runner, &case.flags, &case.module, outcome, &lead, true, &is_same)?.is_some() {
            return Ok(Replayed::new(Presence::Present));
        }
    }
    // Printed anew, since an older release may not read all that the finding's did.
    let input = Input { name: stored.name.clone(), bytes: case.text(runner).into() };
    // A module that made LLVM fail need not be one that can be judged.
    let needs_judge = !matches!(finding.judgement.verdict, Verdict::Crash { .. });
    let oracle = if needs_judge { Oracle::Prove } else { Oracle::Test };
    let mut judgements = Vec::new();
    let keep = &mut |judgement| judgements.push(judgement);
    check_pass(runner, &input, &mut input.parse()?, &case.flags, oracle, keep)?;
    let hides_it = |it: &&Judgement| {
        needs_judge && (it.verdict.is_fault() || matches!(it.verdict, Verdict::Inconclusive { .. }))
    };
    Ok(match (judgements.iter().find(|it| is_same(it)), judgements.iter().find(hides_it)) {
        (Some(same), _) => {
            let verdict = (!needs_judge).then(|| same.verdict.clone());
            Replayed { verdict, ..Replayed::new(Presence::Present) }
        }
        (None, Some(other)) => Replayed::unknown(other.verdict.to_string()),
        (None, None) => Replayed::new(Presence::Absent),
    })
}
