//! One stored finding, with the IR beside it.

use std::fs;
use std::path::PathBuf;

use lanehunt_hunt::{Finding, Presence, Summary, showing};
use lanehunt_passes::Flags;

use crate::text::{clipped, compiler_names, compilers, counted};

pub struct Example {
    pub finding: Finding,
    pub folder: PathBuf,
    /// What `--llvm` takes to name its compiler.
    llvm: String,
}

impl Example {
    pub fn new(finding: Finding, folder: PathBuf, summary: Option<&Summary>) -> Self {
        // MLIR is found beside an LLVM, and only the summary says which that was.
        let wanted = format!("LLVM {}", finding.llvm_version);
        let named = [&finding.llvm].into_iter().chain(summary.map(|it| &it.llvm));
        let found = named.flat_map(|it| compilers(it)).find(|(name, _)| *name == wanted);
        let llvm = found.and_then(|(_, path)| path).unwrap_or(&finding.llvm_version).to_owned();
        Self { finding, folder, llvm }
    }

    /// Read when it is shown, so that only one finding's IR is held at a time.
    pub fn file(&self, name: &str) -> std::io::Result<String> {
        let bytes = fs::read(self.folder.join(name))?;
        Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    /// Shell commands that run the pass, and that show the fault again.
    pub fn commands(&self) -> String {
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let pass = Flags::parse(&self.finding.flags).map(|it| it.command("reduced.ll") + "\n");
        let mut pass = pass.unwrap_or_default();
        // The `opt` on the PATH may be another release, or none.
        if pass.starts_with("opt ")
            && self.llvm.rsplit('/').next().is_some_and(|it| it.starts_with("opt"))
        {
            pass.replace_range(.."opt".len(), &quoted(&self.llvm));
        }
        let folder = quoted(&self.folder.to_string_lossy());
        let judge = showing(&self.finding.judgement.verdict, "reduced.ll");
        format!("cd {folder}\n{pass}{judge} --llvm {}", quoted(&self.llvm))
    }

    /// Each with its label; none is empty.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Finding { id, llvm, cures, releases, features, instructions, .. } = &self.finding;
        let listed = |wanted| {
            let versions = releases.iter().filter(|&(_, presence)| *presence == wanted);
            Vec::from_iter(versions.map(|(version, _)| version.as_str())).join(", ")
        };
        let size = match self.finding.reduced {
            true => counted(*instructions as u64, "instruction"),
            false => "not reduced".to_owned(),
        };
        let facts = [
            ("Finding", id.clone()),
            ("Compiler", compiler_names(llvm)),
            ("Size", size),
            ("Present in", listed(Presence::Present)),
            ("Absent from", listed(Presence::Absent)),
            ("Cannot tell in", listed(Presence::Unknown)),
            ("Cured by", cures.join(" or ")),
            ("Referee", self.finding.second_opinion.iter().map(ToString::to_string).collect()),
            ("Features", features.join(", ")),
        ];
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).collect()
    }

    /// The judgement, the commands and the program, each with its language, for plain formats.
    pub fn blocks(&self) -> [(&'static str, String); 3] {
        const MOST_BYTES: usize = 6000;
        let source = self.file("reduced.ll").unwrap_or_else(|it| format!("; reduced.ll: {it}"));
        [("text", self.finding.judgement.to_string()), ("sh", self.commands()), ("llvm", source)]
            .map(|(language, text)| (language, clipped(text.trim_end(), MOST_BYTES).into_owned()))
    }
}
