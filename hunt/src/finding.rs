//! A fault as `finding.json` stores it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use lanehunt_passes::{Flags, Runner};
use lanehunt_refine::{Judgement, Verdict};
use serde::{Deserialize, Serialize};

use crate::study::Task;
use crate::{Error, FORMAT, Impact, Presence};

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
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// FNV-1a, since ids must not change with a library's version or the machine.
pub(crate) fn id_of(target: &str, verdict: &Verdict, text: &str) -> String {
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{target}-{}-{:012x}", verdict.name(), hash >> 16)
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
            hunt: task.trial.target.to_string(),
            group,
            llvm: runner.compiler(flags)?,
            llvm_version: runner.llvm().version.to_string(),
            flags: flags.words(),
            seed,
            program: task.index,
            features: task.trial.features.iter().map(|&feature| feature.to_owned()).collect(),
            reduced: false,
            instructions: 0,
            impact: Impact::default(),
            cures: Vec::new(),
            releases: BTreeMap::new(),
            judgement,
        })
    }

    /// Gives it an id that follows from `text`.
    pub(crate) fn name_after(&mut self, text: &str) {
        self.id = id_of(&self.hunt, &self.judgement.verdict, text);
    }

    /// Reads the `finding.json` in `folder`.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let path = folder.join("finding.json");
        let json = fs::read(&path).map_err(Error::file("read", &path))?;
        let unreadable = |reason: String| Error::Input(format!("{}: {reason}", path.display()));
        match serde_json::from_slice(&json) {
            Ok(Header { format }) if format > FORMAT => {
                Err(unreadable(format!("format {format} needs a newer lanehunt")))
            }
            _ => serde_json::from_slice(&json).map_err(|error| unreadable(error.to_string())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_named() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("finding.json"), r#"{"format": 99}"#).unwrap();
        assert!(Finding::load(folder.path()).unwrap_err().to_string().contains("newer lanehunt"));
    }
}
