//! Counts a hunt's results, and stores the first few faults of each group.

use std::time::{Duration, Instant};

use lanehunt_generate::Target;
use lanehunt_passes::{Limits, Runner, own_cpu_time};
use lanehunt_refine::Verdict;

use crate::finding::id_of;
use crate::patience::Hangs;
use crate::store::Store;
use crate::trial::{Conclusion, Trial, group_of};
use crate::{Campaign, Error, FORMAT, Finding, Summary};

pub(crate) const FINDINGS_PER_GROUP: usize = 3;
/// Reasons can quote a program, so without a cap they would grow all night.
const MOST_REASONS: usize = 200;
const DROPPED: &str = "LLVM is slow on it or hangs, and enough hangs are stored";

/// What became of one program.
pub(crate) struct Report {
    pub index: u64,
    conclusion: Conclusion,
    /// The group and the program of a fault.
    fault: Option<(String, Box<Trial>)>,
    /// The target of a program that passed the first time limit.
    slow: Option<Target>,
}

impl Report {
    pub fn new(index: u64, trial: Trial, conclusion: Conclusion, slow: bool) -> Self {
        let slow = slow.then_some(trial.target);
        let group = conclusion.judgement.as_ref().and_then(|j| group_of(trial.target, &j.verdict));
        Self { index, conclusion, fault: group.map(|group| (group, Box::new(trial))), slow }
    }
}

pub(crate) struct Recorder {
    store: Store,
    /// For replays.
    runner: Runner,
    summary: Summary,
    start: Instant,
}

impl Recorder {
    pub fn new(campaign: &Campaign) -> Result<Self, Error> {
        let mut runner = Runner::new(&campaign.llvm, Limits::default());
        // Bad flags are refused before anything is written.
        runner.run(&campaign.flags, b"")?;
        let store = Store::open(&campaign.folder)?;
        let mut summary = Summary {
            format: FORMAT,
            llvm: campaign.llvm.to_string(),
            llvm_version: campaign.llvm.version.to_string(),
            targets: campaign.targets.iter().map(ToString::to_string).collect(),
            flags: campaign.flags.words(),
            seed: campaign.seed,
            jobs: campaign.jobs,
            ..Summary::default()
        };
        for finding in store.earlier_findings()? {
            if finding.llvm == summary.llvm {
                summary.groups.entry(finding.group).or_default().findings.push(finding.id);
            }
        }
        Ok(Self { store, runner, summary, start: Instant::now() })
    }

    pub fn add_llvm_cpu(&mut self, first: Duration, slow: Duration) {
        self.summary.llvm_cpu_seconds += (first + slow).as_secs_f64();
        self.summary.slow_cpu_seconds += slow.as_secs_f64();
    }

    /// Returns the finding that `report` became, if any.
    pub fn record(&mut self, report: Report, hangs: &Hangs) -> Result<Option<Finding>, Error> {
        let Report { index, conclusion: Conclusion { changed, judgement }, fault, slow } = report;
        self.summary.programs += 1;
        // Its job may have run it again before the earlier hangs were known. That must not show.
        if slow.is_some_and(|target| hangs.are_enough_before(target, index)) {
            self.count(&Verdict::Inconclusive { reason: DROPPED.to_owned() });
            return Ok(None);
        }
        self.summary.changed += u64::from(changed);
        let Some(mut judgement) = judgement else { return Ok(None) };
        let Some((mut name, trial)) = fault else {
            self.count(&judgement.verdict);
            return Ok(None);
        };
        let mut finding = None;
        if self.has_room(&name, &trial, &judgement.verdict) {
            // What is stored must show the fault alone, as a slow program's crash already has.
            let replayed = match judgement.verdict {
                Verdict::Crash { .. } if slow.is_some() => Some(judgement.clone()),
                _ => trial.replay(&mut self.runner)?,
            };
            let Some(replayed) = replayed else {
                self.count(&Verdict::Inconclusive { reason: format!("not shown again: {name}") });
                return Ok(None);
            };
            // An LLVM that reads freed memory may miscompile in one run and crash in the next.
            if replayed.verdict.name() != judgement.verdict.name() {
                name = group_of(trial.target, &replayed.verdict).unwrap_or(name);
                judgement = replayed.clone();
            }
            if self.has_room(&name, &trial, &judgement.verdict) {
                let origin = (self.summary.seed, index);
                let new = Finding::new(&trial, origin, name.clone(), self.runner.llvm(), replayed);
                self.store.add(&new, &trial)?;
                finding = Some(new);
            }
        }
        self.count(&judgement.verdict);
        let group = self.summary.groups.entry(name).or_default();
        group.hits += 1;
        group.findings.extend(finding.iter().map(|finding| finding.id.clone()));
        Ok(finding)
    }

    /// Whether a group wants another finding, and lacks this one.
    fn has_room(&self, name: &str, trial: &Trial, verdict: &Verdict) -> bool {
        let stored = self.summary.groups.get(name).map_or(&[][..], |group| &group.findings);
        stored.len() < FINDINGS_PER_GROUP && !stored.contains(&id_of(trial, verdict))
    }

    fn count(&mut self, verdict: &Verdict) {
        let summary = &mut self.summary;
        *summary.verdicts.entry(verdict.name().to_owned()).or_default() += 1;
        match verdict {
            Verdict::Proved { .. }
            | Verdict::Bounded { .. }
            | Verdict::Tested { .. }
            | Verdict::Miscompile(_) => summary.defined += 1,
            Verdict::Crash { .. } | Verdict::Plausible(_) | Verdict::Suspicious(_) => {}
            Verdict::Inconclusive { reason } => {
                let reasons = &mut summary.inconclusive;
                let fits = reasons.len() < MOST_REASONS || reasons.contains_key(reason);
                *reasons.entry(if fits { reason } else { "other" }.to_owned()).or_default() += 1;
            }
        }
    }

    pub fn summary(&mut self) -> &Summary {
        let replays = self.runner.take_cpu_time();
        self.add_llvm_cpu(replays, Duration::ZERO);
        self.summary.wall_seconds = self.start.elapsed().as_secs_f64();
        self.summary.own_cpu_seconds = own_cpu_time().as_secs_f64();
        &self.summary
    }

    pub fn save(&mut self) -> Result<(), Error> {
        self.summary();
        self.store.save(&self.summary)
    }

    pub fn finish(mut self, finished: bool) -> Result<Summary, Error> {
        self.summary.finished = finished;
        self.save()?;
        Ok(self.summary)
    }
}
