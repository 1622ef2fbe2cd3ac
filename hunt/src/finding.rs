//! A fault as `finding.json` stores it.

use std::collections::{BTreeMap, BTreeSet};

use std::path::Path;

use lanehunt_passes::{Flags, Runner};
use lanehunt_refine::{Judgement, Verdict};
use serde::{Deserialize, Serialize};

use crate::study::Task;
use crate::{Error, FORMAT, Impact, Presence, digest, store};

/// Every later release must read what this one wrote, so a field may be added, with a default, but
/// none may be renamed or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub format: u32,
    /// The name of its folder. It follows from the group and the version of LLVM, or if it is not
    /// reduced from the program and its flags.
    pub id: String,
    /// The name of the generator. `target` is a miscompile's wrong side.
    pub hunt: String,
    pub group: String,
    /// The version and the path.
    pub llvm: String,
    pub llvm_version: String,
    /// These, and the judgement, are of `reduced.ll`.
    pub flags: Vec<String>,
    /// Where the generator of that day made it. The stored IR is what counts.
    pub seed: u64,
    pub program: u64,
    pub features: Vec<String>,
    /// The function under `--from` that the program was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<crate::Origin>,
    #[serde(default)]
    pub reduced: bool,
    /// Zero unless it is reduced.
    #[serde(default)]
    pub instructions: usize,
    #[serde(default)]
    pub impact: Impact,
    /// The switches of LLVM under which it does not show.
    #[serde(default)]
    pub cures: Vec<String>,
    /// By version.
    #[serde(default)]
    pub releases: BTreeMap<String, Presence>,
    /// What its hunt's faults of this group looked like before they were reduced.
    #[serde(default)]
    pub symptoms: BTreeSet<String>,
    /// The id of the known finding that it repeated when it was stored.
    #[serde(default)]
    pub known: Option<String>,
    /// What a referee makes of a wrong value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_opinion: Option<crate::Opinion>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// `pass` may be any text.
pub(crate) fn id_of(pass: &str, verdict: &Verdict, text: &str) -> String {
    let prefix = match pass {
        "loop-vectorize" => "lv",
        "instcombine" => "gep",
        _ if pass.starts_with("mlir-") => "mlir-inline",
        _ if pass.contains("inline") => "inline",
        _ => pass.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default(),
    };
    format!("{prefix:.20}-{}-{}", verdict.name(), digest::name(text))
}

impl Finding {
    /// Without its id, and as if unreduced.
    pub(crate) fn new(
        task: &Task,
        seed: u64,
        runner: &mut Runner,
        flags: &Flags,
        group: String,
        judgement: Judgement,
    ) -> Result<Self, Error> {
        Ok(Self {
            format: FORMAT,
            id: String::new(),
            hunt: task.place.target.to_string(),
            group,
            llvm: runner.compiler(flags)?,
            llvm_version: runner.llvm().version.to_string(),
            flags: flags.words(),
            seed,
            program: task.place.index,
            features: task.features.clone(),
            origin: task.origin.clone(),
            reduced: false,
            instructions: 0,
            impact: Impact::default(),
            cures: Vec::new(),
            releases: BTreeMap::new(),
            symptoms: [task.symptom.clone()].into(),
            known: None,
            second_opinion: None,
            judgement,
        })
    }

    /// Gives it an id that follows from `text`.
    pub(crate) fn name_after(&mut self, text: &str) {
        let pass = self.group.split(':').next().unwrap_or_default();
        self.id = id_of(pass, &self.judgement.verdict, text);
    }

    /// What to tell the reader of a finding that [is disputed](Self::is_disputed).
    pub const DISPUTED: &str = "Do not file this yet: a referee disagrees with lanehunt's \
        interpreter on its witness, so the fault may be lanehunt's own.";

    pub fn is_disputed(&self) -> bool {
        self.second_opinion.as_ref().is_some_and(|it| it.stance == crate::Stance::Disagrees)
    }

    /// Whether it fails a build under `--fail-on-new`.
    pub fn is_news(&self) -> bool {
        self.known.is_none() && self.impact.is_fault()
    }

    /// Whether it is unreduced, and has a symptom of `other`.
    pub(crate) fn looks_like(&self, other: &Self) -> bool {
        !self.reduced && (other.group == self.group || other.symptoms.contains(&self.group))
    }

    /// Lower is the better example of its group.
    pub(crate) fn merit(&self) -> impl Ord + use<> {
        (!self.reduced, self.impact.rank(), self.instructions, self.program, self.hunt.clone())
    }

    /// Reads the `finding.json` in `folder`.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(store::FINDING);
        let finding: Self = store::load(&path)?;
        // The id becomes the name of a folder.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if finding.id.is_empty() || !finding.id.chars().all(is_plain) {
            let message = "its id may hold only letters, digits, `-` and `_`";
            return Err(Error::Input(format!("{}: {message}", path.display())));
        }
        Ok(finding)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_newer_format_is_named() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("finding.json"), r#"{"format": 99}"#).unwrap();
        assert!(Finding::load(folder.path()).unwrap_err().to_string().contains("newer lanehunt"));
    }
}
