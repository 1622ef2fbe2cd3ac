//! A hunt. Jobs take chunks of programs through LLVM and the judge; the calling thread records them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use lanehunt_generate::{Target, from_seed};
use lanehunt_passes::{Flags, Limits, Llvm, Route, Runner};

use crate::output::Failure;
use crate::recorder::{Recorder, Report};
use crate::trial::{Conclusion, Trial, conclude, dialect};
use crate::{Error, Finding, Summary};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const SAVE_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub enum Budget {
    Time(Duration),
    /// The programs, verdicts and finding ids then follow from the seed alone.
    Programs(u64),
}

#[derive(Clone, Debug)]
pub struct Campaign {
    pub llvm: Llvm,
    /// They share the budget equally. At least one.
    pub targets: Vec<Target>,
    /// Laid over each program's own.
    pub flags: Flags,
    pub budget: Budget,
    pub seed: u64,
    pub jobs: usize,
    pub folder: PathBuf,
}

pub enum Event<'a> {
    /// The folder and the flags are usable.
    Started(&'a Summary),
    Progress(&'a Summary),
    /// The finding is on disk.
    Found(&'a Finding),
}

/// Consecutive programs, and what became of those that finished.
struct Chunk {
    numbers: Range<u64>,
    reports: Vec<Report>,
    llvm_cpu: Duration,
}

impl Campaign {
    /// Hunts until the budget is spent or `interrupt` is set.
    pub fn run(&self, interrupt: &AtomicBool, mut on: impl FnMut(Event)) -> Result<Summary, Error> {
        dialect(&self.llvm)?;
        let mut recorder = Recorder::new(self)?;
        on(Event::Started(recorder.summary()));
        let (next, stop) = (AtomicU64::new(0), Arc::new(AtomicBool::new(false)));
        let (sender, chunks) = mpsc::sync_channel(self.jobs);
        thread::scope(|scope| {
            for sender in vec![sender; self.jobs] {
                let (next, stop) = (&next, stop.clone());
                scope.spawn(move || {
                    if let Err(error) = self.work(next, stop, &sender) {
                        _ = sender.send(Err(error));
                    }
                });
            }
            let recorded = self.record(chunks, &mut recorder, interrupt, &stop, &mut on);
            stop.store(true, Relaxed);
            recorded
        })?;
        recorder.finish(!interrupt.load(Relaxed))
    }

    fn record(
        &self,
        chunks: Receiver<Result<Chunk, Error>>,
        recorder: &mut Recorder,
        interrupt: &AtomicBool,
        stop: &AtomicBool,
        on: &mut impl FnMut(Event),
    ) -> Result<(), Error> {
        let start = Instant::now();
        let (mut shown, mut saved) = (start, start);
        let (mut waiting, mut due) = (BTreeMap::new(), 0);
        loop {
            let ended = match chunks.recv_timeout(PROGRESS_EVERY / 4) {
                Ok(chunk) => {
                    let chunk: Chunk = chunk?;
                    waiting.insert(chunk.numbers.start, chunk);
                    false
                }
                Err(error) => error == RecvTimeoutError::Disconnected,
            };
            let timed_out = matches!(self.budget, Budget::Time(time) if start.elapsed() >= time);
            if timed_out || interrupt.load(Relaxed) {
                stop.store(true, Relaxed);
            }
            // Which findings fill a group depends on the order in which they are recorded.
            let in_order = matches!(self.budget, Budget::Programs(_)) && !ended;
            while let Some(first) = waiting.first_entry().filter(|e| !in_order || *e.key() == due) {
                let chunk = first.remove();
                due = chunk.numbers.end;
                recorder.add_llvm_cpu(chunk.llvm_cpu);
                for report in chunk.reports {
                    if let Some(finding) = recorder.record(report)? {
                        on(Event::Found(&finding));
                    }
                }
            }
            if ended {
                return Ok(());
            }
            if shown.elapsed() >= PROGRESS_EVERY {
                shown = Instant::now();
                on(Event::Progress(recorder.summary()));
            }
            if saved.elapsed() >= SAVE_EVERY {
                saved = Instant::now();
                recorder.save()?;
            }
        }
    }

    fn work(
        &self,
        next: &AtomicU64,
        stop: Arc<AtomicBool>,
        chunks: &SyncSender<Result<Chunk, Error>>,
    ) -> Result<(), Error> {
        let mut runner = Runner::new(&self.llvm, Limits { interrupt: stop, ..Limits::default() });
        let mut spent = vec![Duration::ZERO; self.targets.len()];
        while !runner.is_interrupted()
            && let Ok(start) = next.fetch_update(Relaxed, Relaxed, |start| self.chunk_end(start))
        {
            let numbers = start..self.chunk_end(start).expect("the chunk was taken");
            // One target's programs take many times as long as another's, so under a budget of
            // time the whole chunk goes to the target that has had least.
            let behind = (0..spent.len()).min_by_key(|&at| spent[at]).expect("there is a target");
            let targets = match self.budget {
                Budget::Time(_) => &self.targets[behind..=behind],
                Budget::Programs(_) => &self.targets,
            };
            let began = Instant::now();
            let reports = self.run_chunk(&mut runner, targets, numbers.clone())?;
            spent[behind] += began.elapsed();
            let chunk = Chunk { numbers, reports, llvm_cpu: runner.take_cpu_time() };
            if chunks.send(Ok(chunk)).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Chunks start small, so that findings come early. They grow until each set of flags has
    /// enough programs to pay for starting an `opt`, or to keep a worker's caches warm.
    fn chunk_end(&self, start: u64) -> Option<u64> {
        let largest = match self.llvm.route {
            Route::Opt => 2048,
            Route::Library => 256,
        };
        let end = start + start.clamp(128, largest);
        match self.budget {
            Budget::Time(_) => Some(end),
            Budget::Programs(count) => (start < count).then_some(end.min(count)),
        }
    }

    fn run_chunk(
        &self,
        runner: &mut Runner,
        targets: &[Target],
        numbers: Range<u64>,
    ) -> Result<Vec<Report>, Error> {
        let version = dialect(&self.llvm)?;
        let mut by_flags = BTreeMap::<Flags, Vec<(u64, Trial)>>::new();
        for number in numbers {
            let turn = targets.len() as u64;
            let (target, index) = (targets[(number % turn) as usize], number / turn);
            let program = from_seed(target, version, self.seed, index);
            let trial = Trial::new(target, program, &self.flags, version)?;
            by_flags.entry(trial.flags.clone()).or_default().push((index, trial));
        }
        let mut reports = Vec::new();
        for (flags, programs) in by_flags {
            if runner.is_interrupted() {
                break;
            }
            let texts: Vec<&str> = programs.iter().map(|(_, trial)| &*trial.text).collect();
            let outcomes = runner.run_all(&flags, &texts)?;
            for ((index, trial), outcome) in programs.into_iter().zip(outcomes) {
                let Some(outcome) = outcome else { continue };
                // A bug of ours, too, should cost one program and not the night.
                let attempt = AssertUnwindSafe(|| conclude(runner, &trial, outcome, |_| {}));
                let conclusion = match panic::catch_unwind(attempt) {
                    Ok(Err(Error::Llvm(lanehunt_passes::Error::Interrupted))) => continue,
                    Ok(conclusion) => conclusion?,
                    Err(_) => Conclusion::failed(&Failure::Inconclusive(format!(
                        "lanehunt panicked on {} program {index}",
                        trial.target
                    ))),
                };
                reports.push(Report::new(index, trial, conclusion));
            }
        }
        reports.sort_by_key(|report| report.index);
        Ok(reports)
    }
}
