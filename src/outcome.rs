//! How a hunt or a merge ends, as the terminal shows it.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use lanehunt_generate::Target;
use lanehunt_hunt::{Finding, Group, Summary};

const GROUPS_SHOWN: usize = 20;
const REASONS_SHOWN: usize = 3;

pub fn progress(summary: &Summary) -> String {
    let Summary { programs, changed, wall_seconds, .. } = *summary;
    let suspicious = match summary.targets.iter().any(|target| target == Target::Cost.name()) {
        true => format!(", {} suspicious", summary.count("suspicious")),
        false => String::new(),
    };
    format!(
        "{wall_seconds:.0} s: {programs} programs ({:.0}/s), {}% changed, {} miscompiles, {} crashes{suspicious}",
        programs as f64 / wall_seconds.max(1e-3),
        100 * changed / programs.max(1),
        summary.count("miscompile"),
        summary.count("crash"),
    )
}

/// `reduces` says whether a finding that is not reduced needs explaining.
pub fn describe(summary: &Summary, folder: &Path, reduces: bool) -> Result<String> {
    let mut text = format!("{}\n{}", summary.llvm, progress(summary));
    write!(text, ", {} inconclusive", summary.count("inconclusive"))?;
    if !summary.finished {
        text += " (interrupted)";
    }
    let mut reasons: Vec<_> = summary.inconclusive.iter().collect();
    reasons.sort_by_key(|&(_, &count)| Reverse(count));
    for (reason, count) in reasons.iter().take(REASONS_SHOWN) {
        write!(text, "\n  {count} inconclusive: {reason}")?;
    }
    if summary.baseline.is_some() {
        write!(text, "\n  {} faults are left out: the baseline has them too", summary.in_baseline)?;
    }
    for (id, group) in &summary.gone {
        write!(text, "\n  known fault {id} no longer reproduces: {group}")?;
    }

    let groups = summary.ranked();
    let Some((_, first)) = groups.first() else { return Ok(text + "\nNo fault found.") };
    write_table(&mut text, &groups)?;
    let known = groups.iter().filter(|(_, group)| group.known.is_some()).count();
    let new = groups.iter().filter(|(_, group)| group.is_news()).count();
    let findings = folder.join("findings");
    write!(text, "\n\n{new} new and {known} known faults in {}.", findings.display())?;
    let example = findings.join(&first.findings[0]).join("report.md");
    write!(text, " Start with {}", example.display())?;
    for id in groups.iter().flat_map(|(_, group)| &group.findings) {
        if Finding::load(&findings.join(id)).is_ok_and(|it| it.is_disputed()) {
            write!(text, "\nWARNING: {id}: {}", Finding::DISPUTED)?;
        }
    }
    let whole = groups.iter().filter(|(_, group)| !group.reduced).count();
    if reduces && whole > 0 {
        write!(text, "\nNot reduced: {whole}. `lanehunt reduce` takes them.")?;
    }
    Ok(text)
}

fn write_table(text: &mut String, groups: &[(&String, &Group)]) -> Result<()> {
    let (shown, others) = groups.split_at(groups.len().min(GROUPS_SHOWN));
    let ids = shown.iter().map(|(_, group)| group.findings[0].len()).max().unwrap_or(0);
    let impacts = shown.iter().map(|(_, group)| group.impact.to_string().len()).max().unwrap_or(0);
    write!(text, "\n\n{:>12}  {:<ids$}  {:<impacts$}  group", "hits", "finding", "impact")?;
    for (name, group @ Group { hits, findings, impact, known, .. }) in shown {
        let other = if group.is_news() { "new" } else { "" };
        let (label, id) = (if known.is_some() { "known" } else { other }, &findings[0]);
        write!(text, "\n{label:<5} {hits:>6}  {id:<ids$}  {impact:<impacts$}  {name}")?;
    }
    if !others.is_empty() {
        write!(text, "\n{:>12}  and {} more groups in summary.json", "", others.len())?;
    }
    Ok(())
}
