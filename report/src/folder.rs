//! Reads a hunt's folder into a ranked list of faults. What cannot be read is listed too.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use lanehunt_hunt::{Error, Finding, Impact, Summary, finding_folders};

use crate::example::Example;
use crate::text::{compiler_names, counted, duration, number};

/// What a hunt's folder holds.
pub struct Report {
    pub(crate) summary: Option<Summary>,
    /// Those that matter most come first.
    pub(crate) faults: Vec<Fault>,
    pub(crate) problems: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    New,
    /// New too, but no summary lists it.
    Stored,
    /// New, but only advice about cost, which fails no build.
    Advisory,
    Known,
    /// An earlier hunt stored it, and this one did not meet it.
    Earlier,
}

/// A group, with the findings that are stored for it.
pub(crate) struct Fault {
    pub name: String,
    pub standing: Standing,
    pub impact: Impact,
    pub reduced: bool,
    pub hits: u64,
    /// The id of the known finding that it repeats.
    pub known: Option<String>,
    pub first_seconds: f64,
    pub examples: Vec<Example>,
}

impl Standing {
    pub const ALL: [Self; 5] =
        [Self::New, Self::Stored, Self::Advisory, Self::Known, Self::Earlier];

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Stored => "stored",
            Self::Advisory => "advisory",
            Self::Known => "known",
            Self::Earlier => "earlier",
        }
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::New => "New faults",
            Self::Stored => "Stored, in no summary, and not known",
            Self::Advisory => "New advice, which fails no build",
            Self::Known => "Known faults",
            Self::Earlier => "From earlier hunts, and not met in this one",
        }
    }

    pub fn is_news(self) -> bool {
        matches!(self, Self::New | Self::Stored)
    }
}

impl Fault {
    /// Its first finding, or else the known one that it repeats.
    pub fn id(&self) -> Option<&str> {
        self.examples.first().map(|it| it.finding.id.as_str()).or(self.known.as_deref())
    }

    /// Only a stored finding tells.
    pub fn target(&self) -> Option<&str> {
        self.examples.first().map(|it| it.finding.hunt.as_str())
    }
}

impl Report {
    /// Reads a hunt's folder, a folder of findings, or the folder of one finding.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let folders = finding_folders(path)?;
        let mut problems = Vec::new();
        let summary = Summary::load(path).unwrap_or_else(|problem| {
            problems.push(problem.to_string());
            None
        });
        if summary.is_none() && folders.is_empty() {
            let nothing = || format!("{} holds no summary.json and no finding", path.display());
            return Err(Error::Input(problems.pop().unwrap_or_else(nothing)));
        }
        // One that cannot be read gets an empty list, so that it is not called missing too.
        let mut stored = BTreeMap::<String, Vec<Example>>::new();
        for folder in folders {
            match Finding::load(&folder) {
                Ok(finding) => (stored.entry(finding.id.clone()).or_default()).push(Example::new(
                    finding,
                    folder,
                    summary.as_ref(),
                )),
                Err(error) => {
                    problems.push(error.to_string());
                    let name = folder.file_name().unwrap_or_default().to_string_lossy();
                    stored.entry(name.into_owned()).or_default();
                }
            }
        }
        let mut report = Self { summary, faults: Vec::new(), problems };
        report.add_groups(&mut stored);
        report.add_unlisted(stored.into_values().flatten());
        report
            .faults
            .sort_by_key(|it| (it.standing, !it.reduced, it.impact.rank(), Reverse(it.hits)));
        Ok(report)
    }

    /// Takes out of `stored` the findings that the summary lists.
    fn add_groups(&mut self, stored: &mut BTreeMap<String, Vec<Example>>) {
        for (name, group) in self.summary.iter().flat_map(|summary| &summary.groups) {
            let mut examples = Vec::new();
            for id in &group.findings {
                match stored.remove(id) {
                    Some(found) => examples.extend(found),
                    None => {
                        self.problems.push(format!("summary.json lists {id}, which is missing"))
                    }
                }
            }
            self.faults.push(Fault {
                name: name.clone(),
                standing: match (group.hits, &group.known) {
                    (0, _) => Standing::Earlier,
                    (_, Some(_)) => Standing::Known,
                    _ if group.is_news() => Standing::New,
                    _ => Standing::Advisory,
                },
                impact: group.impact,
                reduced: group.reduced,
                hits: group.hits,
                known: group.known.clone(),
                first_seconds: group.first_seconds,
                examples,
            });
        }
    }

    fn add_unlisted(&mut self, examples: impl Iterator<Item = Example>) {
        let mut groups = BTreeMap::new();
        for example in examples {
            let Finding { group, llvm_version, impact, reduced, known, .. } = &example.finding;
            let standing = match known {
                _ if self.is_left_over(&example) => Standing::Earlier,
                Some(_) => Standing::Known,
                None if example.finding.is_news() => Standing::Stored,
                None => Standing::Advisory,
            };
            let fault =
                groups.entry((group.clone(), llvm_version.clone(), standing)).or_insert(Fault {
                    name: group.clone(),
                    standing,
                    impact: *impact,
                    reduced: *reduced,
                    hits: 0,
                    known: known.clone(),
                    first_seconds: 0.0,
                    examples: Vec::new(),
                });
            fault.examples.push(example);
        }
        self.faults.extend(groups.into_values());
    }

    /// Whether a finding that the summary does not list is an earlier hunt's. A hunt lists those of
    /// its own LLVM from the start, so one that a running or killed hunt lacks is newer than its
    /// summary. A reduced spare one is a shard's, and counts when shards are merged.
    fn is_left_over(&self, example: &Example) -> bool {
        let is_spare = example.finding.reduced
            && example.folder.parent().is_some_and(|it| it.ends_with("spare"));
        self.summary.as_ref().is_some_and(|summary| {
            let mut versions = summary.llvm_version.split(", ");
            !is_spare && (summary.finished || versions.all(|it| it != example.finding.llvm_version))
        })
    }

    /// A message for each file that could not be read. Every format shows them too.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    pub(crate) fn with(&self, standing: Standing) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(move |fault| fault.standing == standing)
    }

    pub(crate) fn count(&self, standing: Standing) -> u64 {
        self.with(standing).count() as u64
    }

    pub(crate) fn has_news(&self) -> bool {
        self.faults.iter().any(|fault| fault.standing.is_news())
    }

    /// A hunt counts a fault at once, and files it only when it has reduced it.
    fn has_unfiled_faults(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| {
            let met = ["miscompile", "crash", "suspicious"].map(|verdict| summary.count(verdict));
            let filed = self.faults.iter().map(|fault| fault.hits).chain([summary.in_baseline]);
            !summary.finished
                && met.into_iter().fold(0, u64::saturating_add) > filed.fold(0, u64::saturating_add)
        })
    }

    /// The result, in words that hold nothing from the folder.
    pub(crate) fn headline(&self) -> String {
        let [new, stored, advisory, known, _] = Standing::ALL.map(|it| self.count(it));
        match (new, stored) {
            (1.., 0) => counted(new, "new fault"),
            (1.., _) => format!("{} and {stored} more stored", counted(new, "new fault")),
            (0, 1..) => counted(stored, "stored fault"),
            _ if !self.problems.is_empty() => {
                format!("{} could not be read", counted(self.problems.len() as u64, "file"))
            }
            _ if self.has_unfiled_faults() => "Faults were met, and are not stored yet".to_owned(),
            _ if advisory + known > 0
                || self.summary.as_ref().is_some_and(|it| it.in_baseline > 0) =>
            {
                "No new fault".to_owned()
            }
            _ => "No fault found".to_owned(),
        }
    }

    /// The name and version of the LLVM that the hunt ran.
    pub(crate) fn compiler(&self) -> Option<String> {
        self.summary.as_ref().map(|it| compiler_names(&it.llvm)).filter(|it| !it.is_empty())
    }

    /// What a reader must know before trusting the headline.
    pub(crate) fn caveat(&self) -> Option<&'static str> {
        match &self.summary {
            None => Some("There is no summary to read, so these are the stored findings alone."),
            Some(summary) if !summary.finished => Some(
                "The hunt has not finished: it was interrupted, is still running, or lacks a shard.",
            ),
            Some(summary) if summary.changed == 0 => {
                Some("No program was changed by the pass, so none was judged.")
            }
            Some(_) => None,
        }
    }

    /// What was run, each with its label.
    pub(crate) fn facts(&self) -> Vec<(&'static str, String)> {
        let Some(summary) = &self.summary else { return Vec::new() };
        let left_out = counted(summary.in_baseline, "faulty program");
        let baseline = summary.baseline.as_ref();
        let [programs, changed] = [summary.programs, summary.changed].map(number);
        let facts = [
            ("Compiler", summary.llvm.clone()),
            (
                "Baseline",
                baseline.map(|it| format!("{it}; left out: {left_out}")).unwrap_or_default(),
            ),
            ("Targets", summary.targets.join(", ")),
            ("Flags", summary.flags.join(" ")),
            ("Programs", format!("{programs}, of which the pass changed {changed}")),
            (
                "Time",
                format!(
                    "{} on {}",
                    duration(summary.wall_seconds),
                    counted(summary.jobs as u64, "job")
                ),
            ),
            ("Seed", summary.seed.to_string()),
        ];
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).collect()
    }
}

/// The commonest first.
pub(crate) fn by_count(counts: &BTreeMap<String, u64>) -> Vec<(&str, u64)> {
    let mut counts = Vec::from_iter(counts.iter().map(|(name, &count)| (name.as_str(), count)));
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}
