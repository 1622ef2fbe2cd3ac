//! Counts a hunt's results, chooses the faults to study, and keeps the best finding of each group.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use lanehunt_passes::own_cpu_time;
use lanehunt_refine::Verdict;

use crate::campaign::Shared;
use crate::chunk::Chunk;
use crate::job::Study;
use crate::ledger::{Hang, Ledger};
use crate::opinion::Panel;
use crate::patience::DROPPED;

use crate::steering::Steering;
use crate::store::{Shelf, Store};
use crate::study::{Draft, Studied, Task};
use crate::triage::{Place, Policy};
use crate::trial::{Conclusion, Trial};
use crate::{Budget, Campaign, Error, Finding, Summary};

/// A timed hunt reduces no repeat while it has spent more than this share of its time on them.
const REPEAT_SHARE: f64 = 0.12;

/// What became of one program.
pub(crate) struct Report {
    pub place: Place,
    features: Vec<&'static str>,
    conclusion: Conclusion,
    /// Only a fault keeps its program.
    trial: Option<Box<Trial>>,
    /// Whether it passed the first time limit.
    is_slow: bool,
    /// Whether it passed the full one too.
    pub is_hang: bool,
    /// The job's time that went on it.
    pub spent: Duration,
}

impl Report {
    pub fn new(index: u64, trial: Trial, conclusion: Conclusion, is_slow: bool) -> Self {
        let (place, features) = (Place { index, target: trial.target }, trial.features.clone());
        let trial = conclusion.is_fault().then(|| Box::new(trial));
        Self { place, features, conclusion, trial, is_slow, is_hang: false, spent: Duration::ZERO }
    }
}

pub(crate) struct Recorder<'a> {
    campaign: &'a Campaign,
    shared: &'a Shared,
    store: Store,
    ledger: Ledger,
    findings: BTreeMap<String, Finding>,
    steering: Steering,
    panel: Panel<'a>,
    start: Instant,
    /// The wall time and our own CPU time before the hunt was resumed.
    earlier_seconds: [f64; 2],
}

impl<'a> Recorder<'a> {
    /// Takes the hunt up where `ledger` left it.
    pub fn new(
        campaign: &'a Campaign,
        shared: &'a Shared,
        store: Store,
        mut ledger: Ledger,
    ) -> Result<Self, Error> {
        ledger.hangs.iter().for_each(|hang| shared.hangs.add(hang.place));
        for task in &ledger.waiting {
            ledger.triage.settle(&task.symptom, task.place, None);
            shared.backlog.add(task.clone());
        }
        let earlier_seconds = [ledger.totals.wall_seconds, ledger.totals.own_cpu_seconds];
        let (findings, steering, start) = (store.findings()?, Steering::default(), Instant::now());
        let panel = Panel::new(&campaign.llvm);
        Ok(Self {
            campaign,
            shared,
            store,
            ledger,
            findings,
            steering,
            panel,
            start,
            earlier_seconds,
        })
    }

    pub fn elapsed(&self) -> Duration {
        Duration::try_from_secs_f64(self.earlier_seconds[0]).unwrap_or_default()
            + self.start.elapsed()
    }

    fn policy(&self) -> Policy {
        let available = self.elapsed().as_secs_f64() * self.campaign.jobs as f64;
        match self.campaign.budget {
            _ if !self.campaign.reduces => Policy::Unreduced,
            Budget::Programs(_) => Policy::Fixed,
            Budget::Time(_) => Policy::Timed {
                can_afford: self.ledger.totals.repeat_seconds < available * REPEAT_SHARE,
            },
        }
    }

    pub fn record(&mut self, chunk: Chunk) {
        let totals = &mut self.ledger.totals;
        totals.llvm_cpu_seconds += (chunk.first_cpu + chunk.slow_cpu).as_secs_f64();
        totals.slow_cpu_seconds += chunk.slow_cpu.as_secs_f64();
        self.ledger.next = self.ledger.next.max(chunk.positions.end);
        chunk.reports.into_iter().for_each(|report| self.count(report));
    }

    fn count(&mut self, report: Report) {
        let Report { place, features, mut conclusion, is_slow, .. } = report;
        let (policy, seconds) = (self.policy(), self.elapsed().as_secs_f64());
        let Ledger { totals, triage, hangs, waiting, .. } = &mut self.ledger;
        // Its job may have run it again before the earlier hangs were known. That must not show.
        let is_dropped = is_slow && self.shared.hangs.are_enough_before(place);
        if is_dropped {
            conclusion = Conclusion::default();
            totals.count_inconclusive(DROPPED);
        } else if report.is_hang {
            let features = features.iter().map(|&it| it.to_owned()).collect();
            hangs.push(Hang { place, features, symptom: conclusion.symptom.clone() });
        }
        totals.count_program(place.target, &features, &conclusion);
        let is_repeat =
            is_dropped || conclusion.symptom.as_ref().is_some_and(|it| triage.knows(it));
        self.steering.count(place.target, &features, is_repeat);
        if is_repeat {
            totals.repeat_seconds += report.spent.as_secs_f64();
        }
        let (Conclusion { judgement: Some(judgement), symptom: Some(symptom), .. }, Some(trial)) =
            (conclusion, report.trial)
        else {
            return;
        };
        let has_failed_alone = is_slow && matches!(judgement.verdict, Verdict::Crash { .. });
        let mut task = Task::new(place.index, &trial, judgement, symptom);
        task.origin = self.campaign.origin(place);
        (task.is_first, task.has_failed_alone) = (!is_repeat, has_failed_alone);
        if triage.admit(&task.symptom, task.pick(&trial.flags, seconds), policy) {
            waiting.push(task.clone());
            self.shared.backlog.add(task);
        }
    }

    /// Returns the finding that the study led to, if it is a new one. A study that an interrupt
    /// `cut_short` is made again when the hunt resumes.
    pub fn file(&mut self, study: Study, cut_short: bool) -> Result<Option<Finding>, Error> {
        let Study { task, studied, spent, llvm_cpu } = study;
        let fate = studied.fate();
        let mut new = None;
        if let Studied::Found(mut draft) = studied {
            if self.findings.contains_key(&draft.finding.id) {
                self.ledger.totals.repeat_seconds += spent.as_secs_f64();
                self.improve(*draft)?;
            } else {
                // A hunt that is killed now must come back to this finding, and know it for its own.
                self.ledger.stored.insert(draft.finding.id.clone());
                self.save()?;
                let files = draft.files(&self.panel);
                self.store.add(&draft.finding.id, &files, Shelf::Findings)?;
                self.steering.reward(task.place.target, &task.features);
                self.findings.insert(draft.finding.id.clone(), draft.finding.clone());
                new = Some(draft.finding);
            }
        }
        let Ledger { totals, triage, waiting, .. } = &mut self.ledger;
        totals.reduce_seconds += spent.as_secs_f64();
        totals.llvm_cpu_seconds += llvm_cpu.as_secs_f64();
        triage.settle(&task.symptom, task.place, Some(fate));
        waiting.retain(|it| cut_short || it.place != task.place);
        Ok(new)
    }

    /// Puts a graver or smaller example in the place of one that this hunt stored, and adds to its
    /// symptoms.
    fn improve(&mut self, mut draft: Draft) -> Result<(), Error> {
        let id = &draft.finding.id.clone();
        let Some(old) = self.findings.get_mut(id).filter(|_| self.ledger.stored.contains(id))
        else {
            return Ok(());
        };
        draft.finding.symptoms.extend(old.symptoms.iter().cloned());
        if draft.finding.merit() < old.merit()
            && self.store.replace(id, &draft.files(&self.panel))?
        {
            *old = draft.finding;
        } else if old.symptoms != draft.finding.symptoms {
            old.symptoms = draft.finding.symptoms;
            self.store.amend(old)?;
        }
        Ok(())
    }

    pub fn summary(&mut self) -> Summary {
        self.ledger.totals.wall_seconds = self.elapsed().as_secs_f64();
        let totals = &mut self.ledger.totals;
        totals.own_cpu_seconds = self.earlier_seconds[1] + own_cpu_time().as_secs_f64();
        if let Budget::Time(_) = self.campaign.budget {
            let worn = self.steering.worn();
            totals.steered_from =
                worn.iter().map(|(target, it)| format!("{target} {it}")).collect();
            self.shared.worn.set(worn);
        }
        self.ledger.summary().with_findings(&self.findings)
    }

    pub fn save(&mut self) -> Result<Summary, Error> {
        let summary = self.summary();
        self.store.save(vec![self.ledger.clone()], &summary)?;
        Ok(summary)
    }

    /// `gone` is `None` after an interrupt.
    pub fn finish(mut self, gone: Option<BTreeMap<String, String>>) -> Result<Summary, Error> {
        self.ledger.totals.finished = gone.is_some();
        if gone.is_some() && matches!(self.campaign.budget, Budget::Programs(_)) {
            // What an interrupt left unreduced has been reduced since.
            let wanted = BTreeSet::from_iter(self.ledger.triage.filed().map(|it| &it.id));
            for id in self.ledger.stored.iter().filter(|id| !wanted.contains(id)) {
                self.store.set_aside(id)?;
                self.findings.remove(id);
            }
        }
        self.ledger.totals.gone = gone.unwrap_or_default();
        self.save()
    }
}
