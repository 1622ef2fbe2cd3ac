//! One thread of a hunt. It takes chunks of programs through LLVM and the judge, and studies the
//! faults that the recorder picks from them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use lanehunt_generate::Target;
use lanehunt_passes::{Crash, CrashKind, Flags, Limits, Outcome, Runner};

use crate::campaign::Shared;
use crate::cost::conclude_all;
use crate::output::Failure;
use crate::patience::first_limit;
use crate::proofs::ProofShare;
use crate::recorder::Report;
use crate::study::{Setting, Studied, Task};
use crate::triage::Place;
use crate::trial::{Conclusion, Trial, conclude};
use crate::{Budget, Campaign, Compilers, Error, baseline};

/// So many take a second or two, after which a hunt can stop.
const APPRAISED_AT_ONCE: usize = 256;

/// Consecutive programs, and what became of those that finished.
pub(crate) struct Chunk {
    pub positions: Range<u64>,
    pub reports: Vec<Report>,
    /// LLVM's time under the first limit, and under the full one.
    pub first_cpu: Duration,
    pub slow_cpu: Duration,
}

/// What a job tells the recorder.
pub(crate) enum Message {
    Chunk(Chunk),
    /// It will send no more chunks.
    Spent,
    Studied(Box<Study>),
    /// The known faults that no longer show.
    Gone(BTreeMap<String, String>),
    Failed(Error),
}

/// Sends [`Message::Spent`] when it is dropped, so that the others do not wait for a job that panics.
struct Spent<'a>(&'a SyncSender<Message>);

impl Drop for Spent<'_> {
    fn drop(&mut self) {
        _ = self.0.send(Message::Spent);
    }
}

pub(crate) struct Study {
    pub task: Task,
    pub studied: Studied,
    pub spent: Duration,
    pub llvm_cpu: Duration,
}

pub(crate) struct Job<'a> {
    campaign: &'a Campaign,
    shared: &'a Shared,
    /// Under the first time limit.
    hasty: Runner,
    /// Under the full limit.
    patient: Compilers,
    proofs: ProofShare,
}

impl<'a> Job<'a> {
    pub fn new(campaign: &'a Campaign, shared: &'a Shared) -> Self {
        let [stop, abandon] = [&shared.stop, &shared.abandon]
            .map(|flag| Limits { interrupt: flag.clone(), ..Limits::default() });
        let hasty = Runner::new(&campaign.llvm, stop);
        let patient = Compilers::new(&campaign.llvm, &campaign.releases, &abandon)
            .with_baseline(campaign.baseline.as_ref());
        Self { campaign, shared, hasty, patient, proofs: ProofShare::new(campaign) }
    }

    /// If the recorder has gone, the hunt is being stopped, so a message that is lost needs no answer.
    pub fn work(
        mut self,
        messages: &SyncSender<Message>,
        replays_known: bool,
    ) -> Result<(), Error> {
        let (Self { campaign, shared, .. }, hunting) = (&self, Spent(messages));
        let (campaign, shared) = (*campaign, *shared);
        let mut spent = vec![Duration::ZERO; campaign.targets.len()];
        let (mut cpu, mut programs) = (Duration::ZERO, 0);
        while !self.hasty.is_interrupted() {
            // One target's programs take many times as long as another's, so under a budget of
            // time the next piece of work is for the target that has had least.
            let behind = (0..spent.len()).min_by_key(|&at| spent[at]).expect("there is a target");
            let targets = match campaign.budget {
                Budget::Time(_) => &campaign.targets[behind..=behind],
                Budget::Programs(_) => &campaign.targets,
            };
            let end_after = |start| campaign.chunk_end(start, start - shared.first, targets);
            let began = Instant::now();
            let message = if let Some(task) = shared.backlog.take(targets) {
                self.study(task)?
            } else if let Ok(start) = shared.next.fetch_update(Relaxed, Relaxed, end_after) {
                let positions = start..end_after(start).expect("the chunk was taken");
                self.hasty.limits().time = first_limit(cpu, programs);
                let reports = self.run_chunk(targets, positions.clone())?;
                let (first_cpu, slow_cpu) =
                    (self.hasty.take_cpu_time(), self.patient.tested.take_cpu_time());
                (cpu, programs) = (cpu + first_cpu, programs + reports.len() as u64);
                Message::Chunk(Chunk { positions, reports, first_cpu, slow_cpu })
            } else {
                break;
            };
            spent[behind] += began.elapsed();
            _ = messages.send(message);
        }
        drop(hunting);
        while let Some(task) = shared.backlog.wait() {
            _ = messages.send(self.study(task)?);
        }
        if replays_known {
            let limits = Limits { interrupt: shared.quit.clone(), ..Limits::default() };
            match campaign.known.gone(&mut Runner::new(&campaign.llvm, limits), &campaign.targets) {
                Err(error) if error.is_interrupt() => {}
                gone => _ = messages.send(Message::Gone(gone?)),
            }
        }
        Ok(())
    }

    fn study(&mut self, task: Task) -> Result<Message, Error> {
        let (began, Campaign { reduces, known, .. }) = (Instant::now(), self.campaign);
        let setting = Setting { reduces: *reduces, seed: self.campaign.seed(), known };
        let studied = if *reduces && !task.is_first && self.hasty.is_interrupted() {
            Studied::Dropped
        } else {
            // A bug of ours in a reduction should not cost the finding.
            let attempt = AssertUnwindSafe(|| task.study(&setting, &mut self.patient));
            panic::catch_unwind(attempt).unwrap_or_else(|_| {
                self.patient.set_limit(Limits::default().time);
                panic::catch_unwind(AssertUnwindSafe(|| task.rescue(&setting, &self.patient)))
                    .unwrap_or(Ok(Studied::NotShown))
            })?
        };
        let llvm_cpu = self.patient.tested.take_cpu_time();
        Ok(Message::Studied(Box::new(Study { task, studied, spent: began.elapsed(), llvm_cpu })))
    }

    fn run_chunk(
        &mut self,
        targets: &[Target],
        positions: Range<u64>,
    ) -> Result<Vec<Report>, Error> {
        let (campaign, version) = (self.campaign, self.campaign.dialect()?);
        let mut by_flags = BTreeMap::<Flags, Vec<(u64, Trial)>>::new();
        let mut priced = BTreeMap::new();
        for place @ Place { index, target } in
            positions.filter_map(|it| campaign.place(it, targets))
        {
            let program = campaign.program(place)?;
            if self.shared.worn.skips(target, index, &program.features) {
                continue;
            }
            let trial = Trial::new(target, program, &campaign.flags, version)?;
            let batches = if target == Target::Cost { &mut priced } else { &mut by_flags };
            batches.entry(trial.flags.clone()).or_default().push((index, trial));
        }
        let (mut reports, mut slow) = (Vec::new(), Vec::new());
        for programs in priced.into_values() {
            self.appraise(programs, &mut reports)?;
        }
        for (flags, programs) in by_flags {
            if self.hasty.is_interrupted() {
                break;
            }
            let texts: Vec<&str> = programs.iter().map(|(_, trial)| &*trial.text).collect();
            let (began, count, known) = (Instant::now(), texts.len() as u32, reports.len());
            let outcomes = self.hasty.run_all(&flags, &texts)?;
            let mut judged = Vec::new();
            for ((index, mut trial), outcome) in programs.into_iter().zip(outcomes) {
                match outcome {
                    Some(Outcome::Crash(Crash { kind: CrashKind::Hang, .. })) => {
                        slow.push((index, trial));
                    }
                    Some(outcome) => {
                        let conclusion = self.judge(index, &mut trial, outcome)?;
                        judged.extend(conclusion.map(|conclusion| (index, trial, conclusion)));
                    }
                    None => {}
                }
            }
            if let Some(bare) = flags.round_trip() {
                self.blame_translation(&bare, &mut judged)?;
            }
            self.excuse(&mut judged)?;
            let report = |(index, trial, conclusion)| Report::new(index, trial, conclusion, false);
            reports.extend(judged.into_iter().map(report));
            // A batch hides what each took, so it is shared out evenly.
            let share = began.elapsed() / count;
            reports[known..].iter_mut().for_each(|report: &mut Report| report.spent = share);
        }
        slow.sort_by_key(|&(index, _)| index);
        for (index, trial) in slow {
            let began = Instant::now();
            let mut report = self.run_again(index, trial)?;
            report.iter_mut().for_each(|it| it.spent = self.hasty.limits().time + began.elapsed());
            reports.extend(report);
        }
        reports.sort_by_key(|report| report.place);
        Ok(reports)
    }

    /// Takes programs that share their flags through the cost checks. These run LLVM several times,
    /// so they have the full time limit.
    fn appraise(
        &mut self,
        mut programs: Vec<(u64, Trial)>,
        reports: &mut Vec<Report>,
    ) -> Result<(), Error> {
        while !programs.is_empty() && !self.hasty.is_interrupted() {
            let some: Vec<_> = programs.drain(..programs.len().min(APPRAISED_AT_ONCE)).collect();
            let (began, trials) = (Instant::now(), Vec::from_iter(some.iter().map(|it| &it.1)));
            let limit = std::mem::replace(&mut self.hasty.limits().time, Limits::default().time);
            let conclusions = conclude_all(&mut self.hasty, &trials);
            self.hasty.limits().time = limit;
            let conclusions = match conclusions {
                Err(error) if error.is_interrupt() => break,
                conclusions => conclusions?,
            };
            let share = began.elapsed() / some.len() as u32;
            let judged = some.into_iter().zip(conclusions);
            let mut judged = judged.map(|((index, trial), it)| (index, trial, it)).collect();
            self.excuse(&mut judged)?;
            for (index, trial, conclusion) in judged {
                let mut report = Report::new(index, trial, conclusion, false);
                report.spent = share;
                reports.push(report);
            }
        }
        Ok(())
    }

    /// Puts each fault that MLIR's `bare` round trip shows too under those flags.
    fn blame_translation(
        &mut self,
        bare: &Flags,
        judged: &mut [(u64, Trial, Conclusion)],
    ) -> Result<(), Error> {
        let faults: Vec<_> = judged.iter_mut().filter(|(.., it)| it.is_fault()).collect();
        let texts: Vec<&str> = faults.iter().map(|(_, trial, _)| &*trial.text).collect();
        let outcomes = self.hasty.run_all(bare, &texts)?;
        for ((index, trial, conclusion), outcome) in faults.into_iter().zip(outcomes) {
            let mut translated = trial.under(bare);
            if let Some(outcome) = outcome
                && !matches!(outcome, Outcome::Crash(Crash { kind: CrashKind::Hang, .. }))
                && let Some(fault) = self.judge(*index, &mut translated, outcome)?
                && fault.is_fault()
            {
                (*trial, *conclusion) = (translated, fault);
            }
        }
        Ok(())
    }

    /// Takes the symptom from each fault that the baseline has too. After an interrupt, leaves out
    /// those that it has not seen.
    fn excuse(&mut self, judged: &mut Vec<(u64, Trial, Conclusion)>) -> Result<(), Error> {
        let Some(runner) = self.patient.baseline() else { return Ok(()) };
        let mut faults: Vec<_> = judged.iter_mut().filter(|(.., it)| it.is_fault()).collect();
        faults.sort_by(|a, b| a.1.flags.cmp(&b.1.flags));
        for faults in faults.chunk_by_mut(|a, b| a.1.flags == b.1.flags) {
            let seen =
                faults.iter().filter_map(|(_, trial, it)| Some((trial, it.judgement.as_ref()?)));
            let are_old = match baseline::at_a_glance(runner, &Vec::from_iter(seen)) {
                Err(error) if error.is_interrupt() => {
                    judged.retain(|(.., it)| !it.is_fault());
                    return Ok(());
                }
                answers => answers?,
            };
            for ((.., conclusion), _) in faults.iter_mut().zip(are_old).filter(|it| it.1) {
                conclusion.symptom = None;
            }
        }
        Ok(())
    }

    fn run_again(&mut self, index: u64, mut trial: Trial) -> Result<Option<Report>, Error> {
        let place = Place { index, target: trial.target };
        if self.shared.hangs.are_enough_before(place) {
            return Ok(Some(Report::new(index, trial, Conclusion::default(), true)));
        }
        let Some(outcome) = self.patient.tested.run_all(&trial.flags, &[&trial.text])?.remove(0)
        else {
            return Ok(None);
        };
        let is_hang = matches!(
            outcome,
            Outcome::Crash(Crash { kind: CrashKind::Hang | CrashKind::Memory, .. })
        );
        if is_hang {
            self.shared.hangs.add(place);
        }
        let conclusion = self.judge(index, &mut trial, outcome)?;
        let mut judged = Vec::from_iter(conclusion.map(|it| (index, trial, it)));
        self.excuse(&mut judged)?;
        let mut report = judged.pop().map(|(_, trial, it)| Report::new(index, trial, it, true));
        report.iter_mut().for_each(|report| report.is_hang = is_hang);
        Ok(report)
    }

    /// `None` after an interrupt.
    fn judge(
        &mut self,
        index: u64,
        trial: &mut Trial,
        outcome: Outcome,
    ) -> Result<Option<Conclusion>, Error> {
        // A bug of ours, too, should cost one program and not the night.
        let attempt = AssertUnwindSafe(|| {
            self.proofs.judge(index, |oracle| {
                conclude(&mut self.patient.tested, trial, outcome, oracle, |_| {})
            })
        });
        let conclusion = match panic::catch_unwind(attempt) {
            Ok(Err(error)) if error.is_interrupt() => return Ok(None),
            Ok(conclusion) => conclusion?,
            Err(_) => Conclusion::failed(
                &trial.flags,
                &Failure::Inconclusive(format!(
                    "lanehunt panicked on {} program {index}",
                    trial.target
                )),
            ),
        };
        Ok(Some(conclusion))
    }
}
