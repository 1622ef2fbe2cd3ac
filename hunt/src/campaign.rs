//! A hunt. Jobs take chunks of programs through LLVM and the judge; the calling thread records them.

use std::collections::BTreeMap;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use lanehunt_generate::Target;
use lanehunt_passes::{Flags, Limits, Llvm, Route, Runner};

use crate::backlog::Backlog;
use crate::chunk::Chunk;
use crate::job::{Job, Message};
use crate::parallel::STACK_BYTES;
use crate::patience::Hangs;
use crate::recorder::Recorder;
use crate::steering::Worn;
use crate::store::Store;
use crate::triage::Place;
use crate::{Error, Finding, Known, Shard, Start, Summary, baseline};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// A large ledger, or a slow disk, gets one part in this many of the recorder's time.
const SAVING_SHARE: u32 = 100;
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

pub struct Campaign {
    pub llvm: Llvm,
    /// They share the budget equally. At least one.
    pub targets: Vec<Target>,
    /// What to mutate, in place of generating. The one target is then [`Target::Mutants`].
    pub given: Option<crate::Corpus>,
    /// Laid over each program's own.
    pub flags: Flags,
    pub budget: Budget,
    /// Without one, it is 0 for a number of programs, and random for a time.
    pub seed: Option<u64>,
    pub shard: Shard,
    pub jobs: usize,
    /// The percentage of the time that goes to proofs.
    pub proof_share: u8,
    /// Whether findings are reduced, and so grouped by their cause.
    pub reduces: bool,
    /// Other LLVMs to try each reduced finding on.
    pub releases: Vec<Llvm>,
    /// The faults that this one has too are left out.
    pub baseline: Option<Llvm>,
    pub known: Known,
    /// Whether each new symptom is reduced even when the time is up. Only then is it sure whether
    /// its fault is known.
    pub reduces_all: bool,
    pub folder: PathBuf,
}

pub enum Event<'a> {
    /// The folder and the flags are usable.
    Started(&'a Summary, Start),
    Progress(&'a Summary),
    /// The finding is on disk.
    Found(&'a Finding),
}

/// What the jobs and the recorder all see.
#[derive(Default)]
pub(crate) struct Shared {
    /// The position, among the programs of the shard, of the first that no job has taken.
    pub next: AtomicU64,
    pub hangs: Hangs,
    pub backlog: Backlog,
    pub worn: Worn,
    /// No more programs are run.
    pub stop: Arc<AtomicBool>,
    /// No more faults are reduced. Those that may be new are stored as they are.
    pub abandon: Arc<AtomicBool>,
    /// No more known faults are replayed.
    pub quit: Arc<AtomicBool>,
    /// The position that the hunt began or resumed at.
    pub first: u64,
}

impl Campaign {
    /// Hunts until the budget is spent or `interrupt` is set. It goes on from where the same
    /// campaign was stopped in its folder.
    pub fn run(
        &mut self,
        interrupt: &AtomicBool,
        mut on: impl FnMut(Event),
    ) -> Result<Summary, Error> {
        self.dialect()?;
        // Bad flags are refused before anything is written.
        Runner::new(&self.llvm, Limits::default()).run(&self.flags, b"")?;
        self.baseline.iter().try_for_each(baseline::ensure_works)?;
        let store = Store::open(&self.folder)?;
        let (mut ledger, start) = self.ledger()?;
        self.seed = Some(ledger.totals.seed);
        self.known.begin_in(&self.folder, |id| ledger.stored.contains(id))?;
        self.relabel(&mut ledger, &store)?;

        let (first, next) = (ledger.next, ledger.next.into());
        let (campaign, shared) = (&*self, &Shared { first, next, ..Shared::default() });
        let mut recorder = Recorder::new(campaign, shared, store, ledger)?;
        on(Event::Started(&recorder.save()?, start));
        let (sender, messages) = mpsc::sync_channel(self.jobs * CHUNKS_AHEAD);
        let gone = thread::scope(|scope| {
            for (number, sender) in vec![sender; campaign.jobs].into_iter().enumerate() {
                let work = move || {
                    if let Err(error) = Job::new(campaign, shared).work(&sender, number == 0) {
                        _ = sender.send(Message::Failed(error));
                    }
                    lanehunt_refine::stop_solver();
                };
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, work)
                    .expect("a thread starts");
            }
            let recorded = campaign.record(messages, &mut recorder, shared, interrupt, &mut on);
            campaign.watch_clock(shared, Duration::ZERO, true);
            shared.backlog.close();
            recorded
        })?;
        recorder.finish(gone.filter(|_| !interrupt.load(Relaxed)))
    }

    pub(crate) fn seed(&self) -> u64 {
        self.seed.unwrap_or_default()
    }

    /// Returns the known faults that have gone, unless an interrupt came first.
    fn record(
        &self,
        messages: Receiver<Message>,
        recorder: &mut Recorder,
        shared: &Shared,
        interrupt: &AtomicBool,
        on: &mut impl FnMut(Event),
    ) -> Result<Option<BTreeMap<String, String>>, Error> {
        let (mut next_shown, mut next_saved) = (Instant::now(), Instant::now() + SAVE_EVERY);
        let (mut chunks, mut due) = (BTreeMap::<u64, Chunk>::new(), shared.first);
        let (mut hunting, mut gone) = (self.jobs, None);
        loop {
            let message = messages.recv_timeout(PROGRESS_EVERY / 4);
            // The signal may have reached LLVM too, so what comes after it is not to be trusted.
            let is_interrupted = interrupt.load(Relaxed);
            self.watch_clock(shared, recorder.elapsed(), is_interrupted);
            match message {
                Ok(Message::Chunk(chunk)) => match self.budget {
                    Budget::Time(_) => recorder.record(chunk),
                    Budget::Programs(_) if is_interrupted => {}
                    Budget::Programs(_) => _ = chunks.insert(chunk.positions.start, chunk),
                },
                Ok(Message::Spent) => hunting -= 1,
                Ok(Message::Studied(study)) => {
                    recorder.file(*study, is_interrupted)?.inspect(|it| on(Event::Found(it)));
                }
                Ok(Message::Gone(faults)) => gone = Some(faults),
                Ok(Message::Failed(error)) => return Err(error),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(gone),
            }
            // Which faults are studied depends on the order.
            while let Some(chunk) = chunks.remove(&due) {
                due = chunk.positions.end;
                recorder.record(chunk);
            }
            if hunting == 0 {
                shared.backlog.close();
            }
            if Instant::now() >= next_shown {
                next_shown = Instant::now() + PROGRESS_EVERY;
                on(Event::Progress(&recorder.summary()));
            }
            if Instant::now() >= next_saved {
                let began = Instant::now();
                recorder.save()?;
                next_saved = Instant::now() + SAVE_EVERY.max(began.elapsed() * SAVING_SHARE);
            }
        }
    }

    fn watch_clock(&self, shared: &Shared, elapsed: Duration, is_interrupted: bool) {
        let (is_over, is_past_grace) = match self.budget {
            Budget::Time(time) => {
                (elapsed >= time, elapsed.saturating_sub(MOST_GRACE.min(time / 20)) >= time)
            }
            Budget::Programs(_) => (false, false),
        };
        shared.stop.store(is_interrupted || is_over, Relaxed);
        shared.abandon.store(is_interrupted || (is_past_grace && !self.reduces_all), Relaxed);
        shared.quit.store(is_interrupted, Relaxed);
    }

    /// The program at `position` of the shard, where `targets` take turns.
    pub(crate) fn place(&self, position: u64, targets: &[Target]) -> Option<Place> {
        let turn = targets.len() as u64;
        let (index, nth) = (self.shard.program(position / turn), position % turn);
        let is_past = matches!(self.budget, Budget::Programs(count) if index * turn + nth >= count);
        (!is_past).then_some(Place { index, target: targets[nth as usize] })
    }

    /// Chunks start small, so that findings come early. They grow with the programs that have been
    /// `taken` since the start, until each set of flags has enough programs to pay for starting an
    /// `opt` or MLIR, or to keep a worker's caches warm.
    pub(crate) fn chunk_end(&self, start: u64, taken: u64, targets: &[Target]) -> Option<u64> {
        let largest = match self.llvm.route {
            Route::Opt => 2048,
            Route::Library if targets.contains(&Target::MlirInline) => 1024,
            Route::Library => 256,
        };
        let (end, turn) = (start + taken.clamp(128, largest), targets.len() as u64);
        match self.budget {
            Budget::Time(_) => Some(end),
            Budget::Programs(count) => {
                let last = count.div_ceil(turn).div_ceil(self.shard.count).saturating_mul(turn);
                (start < last).then_some(end.min(last))
            }
        }
    }
}
