//! One thread of a hunt. It takes chunks of programs, and studies the faults that the recorder picks
//! from them.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use lanehunt_passes::{Limits, Runner};

use crate::campaign::Shared;
use crate::chunk::Chunk;
use crate::patience::first_limit;
use crate::proofs::ProofShare;
use crate::study::{Setting, Studied, Task};
use crate::{Budget, Campaign, Compilers, Error};

/// A target's workers make room for those of the next, and take a fifth of a second to start again.
/// So its turn lasts this long, unless that would leave it fewer than so many turns.
const LONGEST_TURN: Duration = Duration::from_secs(10);
const FEWEST_TURNS: u32 = 4;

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
    pub campaign: &'a Campaign,
    pub shared: &'a Shared,
    /// Under the first time limit.
    pub hasty: Runner,
    /// Under the full limit.
    pub patient: Compilers,
    pub proofs: ProofShare,
}

impl<'a> Job<'a> {
    pub fn new(campaign: &'a Campaign, shared: &'a Shared) -> Self {
        let [stop, abandon] = [&shared.stop, &shared.abandon]
            .map(|flag| Limits { interrupt: flag.clone(), ..Limits::default() });
        let mut hasty = Runner::new(&campaign.llvm, stop);
        if let Budget::Programs(_) = campaign.budget {
            // Each chunk has programs of every target.
            hasty.limits().workers *= campaign.targets.len().min(3);
        }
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
        let (mut cpu, mut programs, mut turn) = (Duration::ZERO, 0, 0);
        let lead = match campaign.budget {
            Budget::Time(time) => LONGEST_TURN.min(time / FEWEST_TURNS / spent.len() as u32),
            Budget::Programs(_) => Duration::ZERO,
        };
        while !self.hasty.is_interrupted() {
            // One target's programs take many times as long as another's, so under a budget of
            // time the next turn is that of the target that has had least.
            let behind = (0..spent.len()).min_by_key(|&at| spent[at]).expect("there is a target");
            if spent[turn] >= spent[behind] + lead {
                turn = behind;
            }
            let targets = match campaign.budget {
                Budget::Time(_) => &campaign.targets[turn..=turn],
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
            spent[turn] += began.elapsed();
            self.patient.release_workers();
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
}
