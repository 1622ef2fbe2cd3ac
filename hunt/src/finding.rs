//! A fault as it is stored: `finding.json` and `report.md`.

use std::fs;
use std::path::Path;

use lanehunt_passes::{Flags, Llvm};
use lanehunt_refine::{Judgement, Verdict};
use serde::{Deserialize, Serialize};

use crate::trial::Trial;
use crate::{Error, FORMAT};

/// Every later release must read what this one wrote, so a field may be added, with a default, but
/// none may be renamed or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub format: u32,
    /// The name of its folder. It follows from the program and its flags.
    pub id: String,
    /// The name of the generator. `target` is a miscompile's wrong side.
    pub hunt: String,
    pub group: String,
    /// The version and the path.
    pub llvm: String,
    pub llvm_version: String,
    pub flags: Vec<String>,
    /// Where the generator of that day made it. The stored IR is what counts.
    pub seed: u64,
    pub program: u64,
    pub features: Vec<String>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// FNV-1a, since ids must not change with a library's version or the machine.
pub(crate) fn id_of(trial: &Trial, verdict: &Verdict) -> String {
    let hash = trial.text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    let kind = match verdict {
        Verdict::Miscompile(fault) => fault.kind.name(),
        other => other.name(),
    };
    format!("{}-{kind}-{:012x}", trial.target, hash >> 16)
}

impl Finding {
    pub(crate) fn new(
        trial: &Trial,
        (seed, program): (u64, u64),
        group: String,
        llvm: &Llvm,
        judgement: Judgement,
    ) -> Self {
        Self {
            format: FORMAT,
            id: id_of(trial, &judgement.verdict),
            hunt: trial.target.to_string(),
            group,
            llvm: llvm.to_string(),
            llvm_version: llvm.version.to_string(),
            flags: trial.flags.words(),
            seed,
            program,
            features: trial.features.iter().map(|&feature| feature.to_owned()).collect(),
            judgement,
        }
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

    pub(crate) fn report(&self, flags: &Flags, text: &str) -> String {
        let Self { id, llvm, group, judgement, .. } = self;
        [
            format!("# {id}\n\nA fuzzer, lanehunt, generated this program.\n"),
            fenced("text", &format!("compiler: {llvm}\ngroup:    {group}")),
            "## The fault\n".to_owned(),
            fenced("text", &judgement.to_string()),
            "## To see it again\n".to_owned(),
            fenced("sh", &format!("lanehunt check reduced.ll\n{}", flags.command("reduced.ll"))),
            "## The program\n".to_owned(),
            fenced("llvm", text),
        ]
        .join("\n")
    }
}

/// A code block that nothing in `text` can close.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_code_block() {
        assert_eq!(fenced("text", "a\n```\n# b"), "````text\na\n```\n# b\n````\n");
    }

    #[test]
    fn a_newer_format_is_named() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("finding.json"), r#"{"format": 99}"#).unwrap();
        assert!(Finding::load(folder.path()).unwrap_err().to_string().contains("newer lanehunt"));
    }
}
