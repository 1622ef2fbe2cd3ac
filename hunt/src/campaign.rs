//! A hunt. Jobs take chunks of programs through LLVM and the judge; the calling thread records them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use lanehunt_generate::Target;
use lanehunt_passes::{Flags, Llvm, Route};

use crate::job::{Chunk, Job};
use crate::parallel::STACK_BYTES;
use crate::patience::Hangs;
use crate::recorder::Recorder;
use crate::trial::dialect;
use crate::{Error, Finding, Summary};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const SAVE_EVERY: Duration = Duration::from_secs(10);
/// Jobs run this far ahead while the recorder replays a fault.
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
    pub folder: PathBuf,
}

pub enum Event<'a> {
    /// The folder and the flags are usable.
    Started(&'a Summary),
    Progress(&'a Summary),
    /// The finding is on disk.
    Found(&'a Finding),
}

impl Campaign {
    /// Hunts until the budget is spent or `interrupt` is set.
    pub fn run(&self, interrupt: &AtomicBool, mut on: impl FnMut(Event)) -> Result<Summary, Error> {
        dialect(&self.llvm)?;
        let mut recorder = Recorder::new(self)?;
        on(Event::Started(recorder.summary()));
        let (next, stop) = (AtomicU64::new(0), Arc::new(AtomicBool::new(false)));
        let (sender, chunks) = mpsc::sync_channel(self.jobs * CHUNKS_AHEAD);
        let hangs = &Hangs::default();
        thread::scope(|scope| {
            for sender in vec![sender; self.jobs] {
                let (next, stop) = (&next, stop.clone());
                let work = move || {
                    if let Err(error) = Job::new(self, hangs, stop).work(next, &sender) {
                        _ = sender.send(Err(error));
                    }
                    lanehunt_refine::stop_solver();
                };
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, work)
                    .expect("a thread starts");
            }
            let recorded = self.record(chunks, &mut recorder, hangs, interrupt, &stop, &mut on);
            stop.store(true, Relaxed);
            recorded
        })?;
        recorder.finish(!interrupt.load(Relaxed))
    }

    fn record(
        &self,
        chunks: Receiver<Result<Chunk, Error>>,
        recorder: &mut Recorder,
        hangs: &Hangs,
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
                recorder.add_llvm_cpu(chunk.first_cpu, chunk.slow_cpu);
                for report in chunk.reports {
                    if let Some(finding) = recorder.record(report, hangs)? {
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

    /// Chunks start small, so that findings come early. They grow until each set of flags has
    /// enough programs to pay for starting an `opt`, or to keep a worker's caches warm.
    pub(crate) fn chunk_end(&self, start: u64) -> Option<u64> {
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
}
