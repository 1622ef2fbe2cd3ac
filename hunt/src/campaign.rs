//! A hunt. Jobs take chunks of programs through LLVM and the judge; the calling thread records them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use lanehunt_generate::Target;
use lanehunt_passes::{Flags, Llvm, Route};

use crate::backlog::Backlog;
use crate::job::{Job, Message};
use crate::parallel::STACK_BYTES;
use crate::patience::Hangs;
use crate::recorder::Recorder;
use crate::steering::Worn;
use crate::trial::dialect;
use crate::{Error, Finding, Summary};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const SAVE_EVERY: Duration = Duration::from_secs(10);
/// A timed hunt goes on reducing for a twentieth of its time, but at most this.
const MOST_GRACE: Duration = Duration::from_secs(10);
/// Jobs run this far ahead while the recorder writes a finding.
const CHUNKS_AHEAD: usize = 64;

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
    /// The percentage of the time that goes to proofs.
    pub proof_share: u8,
    /// Whether findings are reduced, and so grouped by their cause.
    pub reduces: bool,
    /// Other LLVMs to try each reduced finding on.
    pub releases: Vec<Llvm>,
    pub folder: PathBuf,
}

pub enum Event<'a> {
    /// The folder and the flags are usable.
    Started(&'a Summary),
    Progress(&'a Summary),
    /// The finding is on disk.
    Found(&'a Finding),
}

/// What the jobs and the recorder all see.
#[derive(Default)]
pub(crate) struct Shared {
    /// The number of the first program that no job has taken.
    pub next: AtomicU64,
    pub hangs: Hangs,
    pub backlog: Backlog,
    pub worn: Worn,
    /// No more programs are run.
    pub stop: Arc<AtomicBool>,
    /// No more faults are reduced. Those that may be new are stored as they are.
    pub abandon: Arc<AtomicBool>,
}

/// Hands out numbered things in the order of their numbers.
struct InOrder<T> {
    waiting: BTreeMap<u64, (u64, T)>,
    due: u64,
}

impl<T> InOrder<T> {
    fn new() -> Self {
        Self { waiting: BTreeMap::new(), due: 0 }
    }

    fn add(&mut self, numbers: Range<u64>, item: T) {
        self.waiting.insert(numbers.start, (numbers.end, item));
    }

    /// Unless it `must_wait`, one that is missing does not hold up those after it.
    fn next(&mut self, must_wait: bool) -> Option<T> {
        let first = self.waiting.first_entry().filter(|it| !must_wait || *it.key() == self.due)?;
        let item;
        (self.due, item) = first.remove();
        Some(item)
    }
}

impl Campaign {
    /// Hunts until the budget is spent or `interrupt` is set.
    pub fn run(&self, interrupt: &AtomicBool, mut on: impl FnMut(Event)) -> Result<Summary, Error> {
        dialect(&self.llvm)?;
        let shared = &Shared::default();
        let mut recorder = Recorder::new(self, shared)?;
        on(Event::Started(recorder.summary()));
        let (sender, messages) = mpsc::sync_channel(self.jobs * CHUNKS_AHEAD);
        thread::scope(|scope| {
            for sender in vec![sender; self.jobs] {
                let work = move || {
                    if let Err(error) = Job::new(self, shared).work(&sender) {
                        _ = sender.send(Message::Failed(error));
                    }
                    lanehunt_refine::stop_solver();
                };
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, work)
                    .expect("a thread starts");
            }
            let recorded = self.record(messages, &mut recorder, shared, interrupt, &mut on);
            shared.stop.store(true, Relaxed);
            shared.abandon.store(true, Relaxed);
            shared.backlog.close();
            recorded
        })?;
        recorder.finish(!interrupt.load(Relaxed))
    }

    fn record(
        &self,
        messages: Receiver<Message>,
        recorder: &mut Recorder,
        shared: &Shared,
        interrupt: &AtomicBool,
        on: &mut impl FnMut(Event),
    ) -> Result<(), Error> {
        let start = Instant::now();
        let (mut shown, mut saved) = (start, start);
        let (mut chunks, mut studies, mut hunting) = (InOrder::new(), InOrder::new(), self.jobs);
        loop {
            let message = messages.recv_timeout(PROGRESS_EVERY / 4);
            let ended = matches!(message, Err(RecvTimeoutError::Disconnected));
            match message {
                Ok(Message::Chunk(chunk)) => chunks.add(chunk.numbers.clone(), chunk),
                Ok(Message::Spent) => hunting -= 1,
                Ok(Message::Studied(study)) => {
                    studies.add(study.task.number..study.task.number + 1, study)
                }
                Ok(Message::Failed(error)) => return Err(error),
                Err(_) => {}
            }
            let is_past = |extra: fn(Duration) -> Duration| {
                matches!(self.budget, Budget::Time(time) if start.elapsed() >= time.saturating_add(extra(time)))
                    || interrupt.load(Relaxed)
            };
            shared.stop.store(is_past(|_| Duration::ZERO), Relaxed);
            shared.abandon.store(is_past(|time| MOST_GRACE.min(time / 20)), Relaxed);
            // Which faults are studied, and which findings kept, depends on the order.
            let in_order = matches!(self.budget, Budget::Programs(_));
            while let Some(chunk) = chunks.next(in_order && hunting > 0) {
                recorder.add_llvm_cpu(chunk.first_cpu, chunk.slow_cpu);
                chunk.reports.into_iter().for_each(|report| recorder.record(report));
            }
            if hunting == 0 {
                shared.backlog.close();
            }
            while let Some(study) = studies.next(in_order && !ended) {
                recorder.add_llvm_cpu(study.llvm_cpu, Duration::ZERO);
                if let Some(finding) = recorder.file(&study.task, study.studied, study.spent)? {
                    on(Event::Found(&finding));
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

    /// Chunks start small, so that findings come early. They grow until each set of flags has
    /// enough programs to pay for starting an `opt` or MLIR, or to keep a worker's caches warm.
    pub(crate) fn chunk_end(&self, start: u64, targets: &[Target]) -> Option<u64> {
        let largest = match self.llvm.route {
            Route::Opt => 2048,
            Route::Library if targets.contains(&Target::MlirInline) => 1024,
            Route::Library => 256,
        };
        let end = start + start.clamp(128, largest);
        match self.budget {
            Budget::Time(_) => Some(end),
            Budget::Programs(count) => (start < count).then_some(end.min(count)),
        }
    }
}
