//! `report.md`, which is meant to be pasted into an issue as it is.

use std::fmt::{self, Display, Formatter};

use lanehunt_passes::{Flags, run_lines};
use lanehunt_refine::Verdict;

use crate::demo::Demo;
use crate::{Finding, Presence};

pub(crate) struct Report<'a> {
    pub finding: &'a Finding,
    pub flags: &'a Flags,
    pub source: &'a str,
    pub target: Option<&'a str>,
    pub demo: Option<&'a Demo>,
}

/// A code block that nothing in `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// The command that shows `verdict` again on `file`.
pub fn showing(verdict: &Verdict, file: impl Display) -> String {
    match verdict {
        Verdict::Suspicious(_) => format!("lanehunt cost --measure {file}"),
        _ => format!("lanehunt check {file}"),
    }
}

impl Report<'_> {
    fn facts(&self) -> String {
        let Finding { llvm, llvm_version, group, impact, cures, releases, .. } = self.finding;
        let listed = |wanted| {
            let versions = releases.iter().filter(move |&(_, presence)| *presence == wanted);
            versions.map(|(version, _)| version.as_str()).filter(|it| it != llvm_version)
        };
        let mut affected: Vec<_> =
            listed(Presence::Present).chain([llvm_version.as_str()]).collect();
        affected.sort();
        let only = if releases.is_empty() { " (no other release was tried)" } else { "" };
        let facts = [
            ("compiler", llvm.clone()),
            ("signature", group.clone()),
            ("made from", self.finding.origin.iter().map(ToString::to_string).collect()),
            ("impact", impact.to_string()),
            ("known as", self.finding.known.clone().unwrap_or_default()),
            ("affected", affected.join(", ") + only),
            ("not affected", Vec::from_iter(listed(Presence::Absent)).join(", ")),
            ("cannot tell", Vec::from_iter(listed(Presence::Unknown)).join(", ")),
            ("cured by", cures.join(" or ")),
            ("referee", self.finding.second_opinion.iter().map(ToString::to_string).collect()),
        ];
        let lines = facts.iter().filter(|(_, fact)| !fact.is_empty());
        lines.map(|(label, fact)| format!("{:<14}{fact}\n", format!("{label}:"))).collect()
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { finding, flags, .. } = self;
        let made = if finding.origin.is_some() { "derived" } else { "generated" };
        let done = if finding.reduced { format!("{made} and reduced") } else { made.to_owned() };
        writeln!(f, "# {}\n\nA fuzzer, lanehunt, {done} this program.\n", finding.id)?;
        if finding.is_disputed() {
            writeln!(f, "**{}**\n", Finding::DISPUTED)?;
        }
        writeln!(f, "{}", fenced("text", &self.facts()))?;
        // No file may make lanehunt load a plugin, so such flags have to be given again.
        let given = match run_lines(&flags.run_line()) {
            Ok(_) => String::new(),
            Err(_) if flags.is_mlir() => format!(" -- {flags}"),
            Err(_) => format!(" --llvm opt -- {flags}"),
        };
        let commands = format!(
            "{}\n{}{given}",
            flags.command("reduced.ll"),
            showing(&finding.judgement.verdict, "reduced.ll")
        );
        writeln!(f, "## To see it\n\n{}", fenced("sh", &commands))?;
        writeln!(f, "## Source: reduced.ll\n\n{}", fenced("llvm", self.source))?;
        if let Some(target) = self.target {
            writeln!(f, "## Target\n\n{}", fenced("llvm", target))?;
        }
        writeln!(f, "## The fault\n")?;
        if let Verdict::Miscompile(fault) = &finding.judgement.verdict {
            let values =
                format!("expected: {}\nactual:   {}", fault.source.value, fault.target.value);
            writeln!(f, "{}", fenced("text", &values))?;
        }
        write!(f, "{}", fenced("text", &finding.judgement.to_string()))?;
        if let Some(Demo { text, expected, actual }) = self.demo {
            let runs = format!(
                "$ lli main.ll\n{expected}\n$ {} | lli\n{actual}",
                flags.command("main.ll")
            );
            writeln!(f, "\n## Under lli: main.ll\n\n{}", fenced("console", &runs))?;
            write!(f, "{}", fenced("llvm", text))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_code_block() {
        assert_eq!(fenced("text", "a\n```\n# b"), "````text\na\n```\n# b\n````\n");
    }
}
