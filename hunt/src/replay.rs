//! Asks whether an LLVM still has a stored finding.

use std::fs;
use std::path::{Path, PathBuf};

use lanehunt_passes::Runner;
use lanehunt_refine::{Judgement, Oracle, Verdict};

use crate::reduction::{Case, Lead, sight};
use crate::{Appraiser, Error, Finding, Input, Presence, check_pass};

/// The folders of the findings in a hunt's folder or in its `findings`, or the one that `path` is.
pub fn finding_folders(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let holds_finding = |folder: &Path| folder.join("finding.json").exists();
    if holds_finding(path) {
        return Ok(vec![path.to_owned()]);
    }
    let inner = path.join("findings");
    let parent = if inner.is_dir() { &inner } else { path };
    let entries = fs::read_dir(parent).map_err(Error::file("read", parent))?;
    let mut folders: Vec<_> =
        entries.flatten().map(|it| it.path()).filter(|it| holds_finding(it)).collect();
    folders.sort();
    Ok(folders)
}

/// Whether the fault of `finding`, which is stored in `folder`, shows. Also says why that is unknown.
///
/// One cause shows as different kinds, and one crash with different frames, from build to build. So
/// any fault with the same verdict counts.
pub fn replay(
    runner: &mut Runner,
    finding: &Finding,
    folder: &Path,
) -> Result<(Presence, String), Error> {
    let stored = Input::open(&folder.join("reduced.ll"))?;
    let flags = stored.run_lines()?.into_iter().next();
    let flags = flags.ok_or_else(|| Error::Input(format!("{} has no RUN line", stored.name)))?;
    let case = Case { module: stored.parse()?, flags };
    if let Verdict::Suspicious(appraisal) = &finding.judgement.verdict {
        return Appraiser::presence(runner, &case.flags, &case.module, appraisal);
    }
    let is_same = |it: &Judgement| it.verdict.name() == finding.judgement.verdict.name();
    if let Verdict::Miscompile(fault) = &finding.judgement.verdict {
        let lead = Lead::of_witness(&finding.judgement.function, &fault.witness);
        let outcome = case.run(runner)?;
        if sight(runner, &case.flags, &case.module, outcome, &lead, true, &is_same)?.is_some() {
            return Ok((Presence::Present, String::new()));
        }
    }
    // Printed anew, since an older release may not read all that the finding's did.
    let input = Input { name: stored.name, bytes: case.text(runner).into() };
    let mut judgements = Vec::new();
    let keep = &mut |judgement| judgements.push(judgement);
    check_pass(runner, &input, &mut input.parse()?, &case.flags, Oracle::Prove, keep)?;
    // A module that made LLVM fail need not be one that can be judged.
    let needs_judge = !matches!(finding.judgement.verdict, Verdict::Crash { .. });
    let hides_it = |it: &&Judgement| {
        needs_judge && (it.verdict.is_fault() || matches!(it.verdict, Verdict::Inconclusive { .. }))
    };
    Ok(match judgements.iter().find(hides_it) {
        _ if judgements.iter().any(is_same) => (Presence::Present, String::new()),
        Some(other) => (Presence::Unknown, other.verdict.to_string()),
        None => (Presence::Absent, String::new()),
    })
}
