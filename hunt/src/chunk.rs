//! Takes consecutive programs through LLVM and the judge, in batches that share their flags.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use lanehunt_generate::Target;
use lanehunt_passes::{Crash, CrashKind, Flags, Limits, Outcome};

use crate::cost::conclude_all;
use crate::job::Job;
use crate::output::Failure;
use crate::recorder::Report;
use crate::triage::Place;
use crate::trial::{Conclusion, Trial, conclude};
use crate::{Error, baseline};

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

impl Job<'_> {
    pub fn run_chunk(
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
