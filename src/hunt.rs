//! `lanehunt hunt`.

use std::cmp::Reverse;
use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, value_parser};
use lanehunt_generate::Target;
use lanehunt_hunt::{Budget, Campaign, Event, Group, Summary};
use lanehunt_passes::Flags;

use crate::{Common, INTERRUPTED, Oracle, Releases, catch_interrupts, line_eraser, print};

const GROUPS_SHOWN: usize = 20;
const REASONS_SHOWN: usize = 3;

#[derive(Args)]
pub struct Hunt {
    /// The passes to hunt: slp, lv, gep, inline, mlir-inline, cost [default: all that can run]
    #[arg(value_name = "TARGET")]
    targets: Vec<Target>,
    /// How long to hunt, such as 90s, 10m or 8h
    #[arg(long, default_value = "60s", value_parser = duration)]
    time: Duration,
    /// Run this many programs instead; the results then follow from the seed alone
    #[arg(long, value_name = "N", conflicts_with = "time")]
    programs: Option<u64>,
    /// Names the sequence of programs [default: 0 with --programs, else random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Programs in flight at once [default: all cores]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Where findings go; those that are there already stay
    #[arg(long, value_name = "DIR", default_value = "lanehunt-out")]
    out: PathBuf,
    /// How programs are judged
    #[arg(long, value_enum, default_value_t = Oracle::Prove)]
    oracle: Oracle,
    /// The share of the time that goes to proofs; at 100 every program has one
    #[arg(long, value_name = "PERCENT", default_value_t = 10, value_parser = value_parser!(u8).range(0..=100))]
    proof_share: u8,
    /// Store findings as they were generated, grouped only by their symptoms
    #[arg(long, conflicts_with = "releases")]
    no_reduce: bool,
    #[command(flatten)]
    releases: Releases,
    /// Flags for opt, laid over each program's own
    #[arg(last = true)]
    flags: Vec<String>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = units
        .iter()
        .find_map(|(unit, seconds)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds));
    (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
        .ok_or("expected a time such as 90s, 10m or 8h")
}

impl Hunt {
    pub fn execute(self, common: &Common) -> Result<u8> {
        let (flags, llvm) = (Flags::parse(&self.flags)?, common.llvm()?);
        let skip = |target, reason| eprintln!("Leaving out {target}: {reason}");
        let targets = lanehunt_hunt::runnable(&self.targets, &llvm, &flags, skip)?;
        let default_seed = match self.programs {
            Some(_) => 0,
            None => RandomState::new().hash_one(()) >> 32,
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let campaign = Campaign {
            flags,
            llvm,
            targets,
            budget: self.programs.map_or(Budget::Time(self.time), Budget::Programs),
            seed: self.seed.unwrap_or(default_seed),
            jobs: self.jobs.map_or(cores, usize::from),
            proof_share: if self.oracle == Oracle::Test { 0 } else { self.proof_share },
            reduces: !self.no_reduce,
            releases: self.releases.find()?,
            folder: self.out,
        };
        let interrupt = catch_interrupts()?;
        let clear = line_eraser().unwrap_or_default();
        let summary = campaign.run(&interrupt, |event| match event {
            Event::Started(Summary { targets, llvm, seed, jobs, .. }) => {
                eprintln!("Hunting {} in {llvm}; seed {seed}, jobs {jobs}", targets.join(", "));
            }
            Event::Progress(summary) if !clear.is_empty() => {
                eprint!("{clear}{}", progress(summary))
            }
            Event::Found(finding) if common.json => {
                eprint!("{clear}");
                // The finding is on disk, whether or not anyone is reading.
                _ = print(serde_json::to_string(finding).expect("its keys are strings"));
            }
            Event::Progress(_) | Event::Found(_) => {}
        });
        eprint!("{clear}");
        let summary = summary?;
        let text = describe(&summary, &campaign)?;
        if common.json {
            eprintln!("{text}");
        } else {
            print(text)?;
        }
        Ok(if summary.finished { 0 } else { INTERRUPTED })
    }
}

fn progress(summary: &Summary) -> String {
    let Summary { programs, changed, wall_seconds, .. } = *summary;
    let suspicious = match summary.targets.iter().any(|target| target == Target::Cost.name()) {
        true => format!(", {} suspicious", summary.count("suspicious")),
        false => String::new(),
    };
    format!(
        "{wall_seconds:.0} s: {programs} programs ({:.0}/s), {}% changed, {} miscompiles, {} crashes{suspicious}",
        programs as f64 / wall_seconds,
        100 * changed / programs.max(1),
        summary.count("miscompile"),
        summary.count("crash"),
    )
}

fn describe(summary: &Summary, campaign: &Campaign) -> Result<String> {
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

    let groups = summary.ranked();
    let Some((_, gravest)) = groups.first() else { return Ok(text + "\nNo fault found.") };
    let shown = &groups[..groups.len().min(GROUPS_SHOWN)];
    let ids = shown.iter().map(|(_, group)| group.findings[0].len()).max().unwrap_or(0);
    let impacts = shown.iter().map(|(_, group)| group.impact.to_string().len()).max().unwrap_or(0);
    write!(text, "\n\n{:>6}  {:<ids$}  {:<impacts$}  group", "hits", "finding", "impact")?;
    for (name, Group { hits, findings, impact, .. }) in shown {
        write!(text, "\n{hits:>6}  {:<ids$}  {impact:<impacts$}  {name}", findings[0])?;
    }
    if groups.len() > GROUPS_SHOWN {
        write!(
            text,
            "\n{:>6}  and {} more groups in summary.json",
            "",
            groups.len() - GROUPS_SHOWN
        )?;
    }
    let findings = campaign.folder.join("findings");
    let stored: usize = groups.iter().map(|(_, group)| group.findings.len()).sum();
    let example = findings.join(&gravest.findings[0]).join("report.md");
    write!(
        text,
        "\n\n{stored} findings in {}. Start with {}",
        findings.display(),
        example.display()
    )?;
    let whole = groups.iter().filter(|(_, group)| !group.reduced).count();
    if campaign.reduces && whole > 0 {
        write!(
            text,
            "\nThe hunt ended before it had reduced the last {whole}; `lanehunt reduce` takes them."
        )?;
    }
    Ok(text)
}
