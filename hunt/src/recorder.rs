//! Counts a hunt's results, chooses the faults to study, and keeps the best finding of each group.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lanehunt_generate::Target;
use lanehunt_passes::{Limits, Runner, own_cpu_time};
use lanehunt_refine::Verdict;

use crate::campaign::Shared;
use crate::rank::Impact;
use crate::steering::Steering;
use crate::store::Store;
use crate::study::{Draft, Studied, Task};
use crate::triage::{Policy, Triage};
use crate::trial::{Conclusion, Trial};
use crate::{Budget, Campaign, Error, FORMAT, Finding, Summary};

/// A group of unreduced faults is only a symptom, which several causes may share.
pub(crate) const UNREDUCED_PER_GROUP: usize = 3;
/// A timed hunt reduces no repeat while it has spent more than this share of its time on them.
const REPEAT_SHARE: f64 = 0.12;
/// Reasons can quote a program, so without a cap they would grow all night.
const MOST_REASONS: usize = 200;
const DROPPED: &str = "LLVM is slow on it or hangs, and enough hangs are stored";

/// What became of one program.
pub(crate) struct Report {
    pub index: u64,
    target: Target,
    features: Vec<&'static str>,
    conclusion: Conclusion,
    /// Only a fault keeps its program.
    trial: Option<Box<Trial>>,
    /// Whether it passed the first time limit.
    is_slow: bool,
    /// The job's time that went on it.
    pub spent: Duration,
}

impl Report {
    pub fn new(index: u64, trial: Trial, conclusion: Conclusion, is_slow: bool) -> Self {
        let (target, features) = (trial.target, trial.features.clone());
        let trial = conclusion.is_fault().then(|| Box::new(trial));
        Self { index, target, features, conclusion, trial, is_slow, spent: Duration::ZERO }
    }
}

pub(crate) struct Recorder<'a> {
    campaign: &'a Campaign,
    shared: &'a Shared,
    store: Store,
    summary: Summary,
    triage: Triage,
    steering: Steering,
    /// The size of each group's finding, if this hunt stored it and so may better it.
    own_findings: BTreeMap<String, usize>,
    tasks: u64,
    start: Instant,
}

impl<'a> Recorder<'a> {
    pub fn new(campaign: &'a Campaign, shared: &'a Shared) -> Result<Self, Error> {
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
            if finding.llvm_version == summary.llvm_version {
                summary.groups.entry(finding.group.clone()).or_default().add(&finding);
            }
        }
        let (triage, steering, own_findings) = Default::default();
        let start = Instant::now();
        Ok(Self {
            campaign,
            shared,
            store,
            summary,
            triage,
            steering,
            own_findings,
            tasks: 0,
            start,
        })
    }

    pub fn add_llvm_cpu(&mut self, first: Duration, slow: Duration) {
        self.summary.llvm_cpu_seconds += (first + slow).as_secs_f64();
        self.summary.slow_cpu_seconds += slow.as_secs_f64();
    }

    fn policy(&self) -> Policy {
        let available = self.start.elapsed().as_secs_f64() * self.campaign.jobs as f64;
        match self.campaign.budget {
            _ if !self.campaign.reduces => Policy::Unreduced,
            Budget::Programs(_) => Policy::Fixed,
            Budget::Time(_) => {
                Policy::Timed { can_afford: self.summary.repeat_seconds < available * REPEAT_SHARE }
            }
        }
    }

    pub fn record(&mut self, report: Report) {
        let Report { index, target, conclusion, is_slow, .. } = report;
        self.summary.programs += 1;
        // Its job may have run it again before the earlier hangs were known. That must not show.
        let is_dropped = is_slow && self.shared.hangs.are_enough_before(target, index);
        let is_repeat =
            is_dropped || conclusion.symptom.as_ref().is_some_and(|it| self.triage.knows(it));
        self.steering.count(target, &report.features, is_repeat);
        if is_repeat {
            self.summary.repeat_seconds += report.spent.as_secs_f64();
        }
        if is_dropped {
            return self.count(&Verdict::Inconclusive { reason: DROPPED.to_owned() });
        }
        self.summary.changed += u64::from(conclusion.changed);
        let Some(judgement) = conclusion.judgement else { return };
        self.count(&judgement.verdict);
        let (Some(symptom), Some(trial)) = (conclusion.symptom, report.trial) else { return };
        let has_failed_alone = is_slow && matches!(judgement.verdict, Verdict::Crash { .. });
        let impact = Impact::of(&judgement, &trial.flags, &trial.text);
        // A suspicion keeps its symptom while it is reduced, so a repeat has nothing new to tell.
        let once = has_failed_alone || matches!(judgement.verdict, Verdict::Suspicious(_));
        if self.triage.admit(&symptom, impact, once, self.policy()) {
            let (number, trial, is_first) = (self.tasks, *trial, !is_repeat);
            self.tasks += 1;
            let task =
                Task { number, index, trial, judgement, symptom, is_first, has_failed_alone };
            self.shared.backlog.add(task);
        }
    }

    /// Returns the finding that the task became, if it is a new one.
    pub fn file(
        &mut self,
        task: &Task,
        studied: Studied,
        spent: Duration,
    ) -> Result<Option<Finding>, Error> {
        self.summary.reduce_seconds += spent.as_secs_f64();
        let draft = match studied {
            Studied::Found(draft) => draft,
            Studied::NotShown | Studied::Dropped => {
                self.triage.settle(&task.symptom, None);
                if matches!(studied, Studied::NotShown) {
                    self.triage.withdraw(&task.symptom);
                    let reason = format!("not shown again: {}", task.symptom);
                    self.recount(&task.judgement.verdict, &Verdict::Inconclusive { reason });
                }
                return Ok(None);
            }
        };
        self.recount(&task.judgement.verdict, &draft.finding.judgement.verdict);
        self.triage.settle(&task.symptom, Some(&draft.finding.group));
        let Finding { group: name, reduced, id, .. } = &draft.finding;
        let group = self.summary.groups.entry(name.clone()).or_default();
        let room = if *reduced { 1 } else { UNREDUCED_PER_GROUP };
        if group.findings.len() >= room || group.findings.contains(id) {
            self.summary.repeat_seconds += spent.as_secs_f64();
            self.improve(&draft)?;
            return Ok(None);
        }
        self.store.add(&draft)?;
        group.add(&draft.finding);
        self.own_findings.insert(name.clone(), draft.finding.instructions);
        self.steering.reward(task.trial.target, &task.trial.features);
        Ok(Some(draft.finding))
    }

    /// Puts a graver or smaller example in the place of one that this hunt stored.
    fn improve(&mut self, draft: &Draft) -> Result<(), Error> {
        let new = &draft.finding;
        let group = self.summary.groups.get_mut(&new.group).expect("it has a finding");
        if let Some(size) = self.own_findings.get_mut(&new.group)
            && group.findings[0] == new.id
            && (new.impact.rank(), new.instructions) < (group.impact.rank(), *size)
            && self.store.replace(draft)?
        {
            (group.impact, *size) = (new.impact, new.instructions);
        }
        Ok(())
    }

    fn recount(&mut self, before: &Verdict, after: &Verdict) {
        let verdicts = &mut self.summary.verdicts;
        *verdicts.get_mut(before.name()).expect("it was counted") -= 1;
        verdicts.retain(|_, count| *count > 0);
        self.summary.defined -= u64::from(matches!(before, Verdict::Miscompile(_)));
        self.count(after);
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
        for (name, hits) in self.triage.hits() {
            self.summary.groups.get_mut(name).expect("it was filed").hits = hits;
        }
        if let Budget::Time(_) = self.campaign.budget {
            let worn = self.steering.worn();
            self.summary.steered_from =
                worn.iter().map(|(target, it)| format!("{target} {it}")).collect();
            self.shared.worn.set(worn);
        }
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
