//! One thread's use of an LLVM, whichever way it is reached.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::library::Worker;
use crate::mlir::{Pipeline, Step};
use crate::opt::Opt;
use crate::stages::Stages;
use crate::tool::Tool;
use crate::{Crash, CrashKind, Error, Flags, Limits, Llvm, Mlir, Outcome, Route};

const ALL_STEPS: &[Step] = &[Step::Import, Step::Transform, Step::Export];

/// What all routes are given and what they report.
pub(crate) struct Ledger {
    pub limits: Limits,
    pub cpu: Duration,
    pub warnings: String,
}

/// Runs modules through an LLVM. Its child processes end with it.
pub struct Runner {
    llvm: Llvm,
    /// Looked for when it is first needed.
    mlir: Option<Mlir>,
    /// `llc` and `llvm-mca`, once they have been looked for.
    pub(crate) siblings: HashMap<&'static str, Option<PathBuf>>,
    pub(crate) ledger: Ledger,
    /// The most recently used is last.
    workers: Vec<Worker>,
    /// Children die with the thread that started them, so a runner stays on its thread.
    not_send: PhantomData<*const ()>,
}

impl Runner {
    /// Starts no process until there is a module to run.
    pub fn new(llvm: &Llvm, limits: Limits) -> Self {
        let ledger = Ledger { limits, cpu: Duration::ZERO, warnings: String::new() };
        Self {
            llvm: llvm.clone(),
            mlir: None,
            siblings: HashMap::new(),
            ledger,
            workers: Vec::new(),
            not_send: PhantomData,
        }
    }

    /// Does what [`Flags::command`] does to `input`, which is text or bitcode.
    pub fn run(&mut self, flags: &Flags, input: &[u8]) -> Result<Outcome, Error> {
        if flags.is_mlir() {
            return self.pipeline(flags, ALL_STEPS)?.run(input);
        }
        if let Some(stages) = Stages::of(flags)? {
            let mut outcomes = [Some(self.run(&stages.first, input)?)];
            stages.finish(self, &mut outcomes)?;
            return outcomes[0].take().ok_or(Error::Interrupted);
        }
        let outcome = match self.llvm.route {
            Route::Opt => self.opt(flags).run(input)?,
            Route::Library => {
                let mut outcomes = Vec::new();
                self.run_in_worker(flags, &[input], &mut outcomes)?;
                outcomes.remove(0)
            }
        };
        self.past_fixpoint_check(flags, input, outcome)
    }

    /// Runs `mlir-opt` on text in MLIR's LLVM dialect. The output is LLVM IR.
    pub fn run_on_mlir(&mut self, flags: &Flags, input: &[u8]) -> Result<Outcome, Error> {
        self.pipeline(flags, &[Step::Transform, Step::Export])?.run(input)
    }

    /// Turns text in MLIR's LLVM dialect into LLVM IR.
    pub fn export(&mut self, input: &[u8]) -> Result<Outcome, Error> {
        self.pipeline(&Flags::default(), &[Step::Export])?.run(input)
    }

    /// From LLVM 18, a bare `instcombine` aborts if a second round would change more. That is a
    /// check for LLVM's own tests and no fault, so such an input runs again without it.
    fn past_fixpoint_check(
        &mut self,
        flags: &Flags,
        input: &[u8],
        outcome: Outcome,
    ) -> Result<Outcome, Error> {
        if matches!(&outcome, Outcome::Crash(crash) if crash.log.contains("did not reach a fixpoint"))
            && let Some(relaxed) = flags.without_fixpoint_check()
        {
            return self.run(&relaxed, input);
        }
        Ok(outcome)
    }

    /// Parses, verifies and prints `input`, with no pass.
    pub fn read(&mut self, input: &[u8]) -> Result<Outcome, Error> {
        Ok(match self.run(&Flags::default(), input)? {
            // The readers report some bad input as a fatal error.
            Outcome::Crash(Crash {
                kind: CrashKind::InvalidOutput | CrashKind::FatalError,
                log,
                ..
            }) => Outcome::Rejected(log.split("\nPLEASE submit").next().unwrap_or(&log).to_owned()),
            outcome => outcome,
        })
    }

    /// Whether LLVM takes `text` for valid IR. The word of one that takes anything does not count.
    pub fn accepts(&mut self, text: &str) -> Result<bool, Error> {
        Ok(matches!(self.read(text.as_bytes())?, Outcome::Output(_))
            && matches!(self.read(b"no IR")?, Outcome::Rejected(_)))
    }

    /// [`Runner::run`] on each of many small programs, but faster. After an interrupt, those that
    /// had not finished have no outcome.
    pub fn run_all(
        &mut self,
        flags: &Flags,
        texts: &[&str],
    ) -> Result<Vec<Option<Outcome>>, Error> {
        if let Some(stages) = Stages::of(flags)? {
            let mut outcomes = self.run_all(&stages.first, texts)?;
            stages.finish(self, &mut outcomes)?;
            return Ok(outcomes);
        }
        let mut outcomes = vec![None; texts.len()];
        let result = match self.llvm.route {
            _ if flags.is_mlir() => self.pipeline(flags, ALL_STEPS)?.run_all(texts, &mut outcomes),
            Route::Opt => self.opt(flags).run_all(texts, &mut outcomes),
            Route::Library => {
                let inputs: Vec<&[u8]> = texts.iter().map(|text| text.as_bytes()).collect();
                let mut finished = Vec::new();
                let result = self.run_in_worker(flags, &inputs, &mut finished);
                outcomes.splice(..finished.len(), finished.into_iter().map(Some));
                result
            }
        };
        let result = result.and_then(|()| {
            outcomes.iter_mut().zip(texts).try_for_each(|(outcome, text)| {
                let Some(first) = outcome.take() else { return Ok(()) };
                *outcome = Some(self.past_fixpoint_check(flags, text.as_bytes(), first)?);
                Ok(())
            })
        });
        match result {
            Ok(()) | Err(Error::Interrupted) => Ok(outcomes),
            Err(error) => Err(error),
        }
    }

    pub fn llvm(&self) -> &Llvm {
        &self.llvm
    }

    /// The name, version and path of what runs under `flags`.
    pub fn compiler(&mut self, flags: &Flags) -> Result<String, Error> {
        Ok(match flags.is_mlir() {
            true => self.pipeline(flags, ALL_STEPS)?.mlir.to_string(),
            false => self.llvm.to_string(),
        })
    }

    pub fn limits(&mut self) -> &mut Limits {
        &mut self.ledger.limits
    }

    /// Ends the idle processes of a libLLVM, each of which holds 8 MB or so of its own.
    pub fn release_workers(&mut self) {
        self.workers.clear();
    }

    pub fn is_interrupted(&self) -> bool {
        self.ledger.limits.interrupt.load(Ordering::Relaxed)
    }

    /// The CPU time that LLVM has taken since the last call: to start, parse, verify, transform and
    /// print, or to crash or hang.
    pub fn take_cpu_time(&mut self) -> Duration {
        std::mem::take(&mut self.ledger.cpu)
    }

    /// What LLVM wrote to standard error in its last successful run.
    pub fn take_warnings(&mut self) -> String {
        std::mem::take(&mut self.ledger.warnings)
    }

    pub(crate) fn opt<'a>(&'a mut self, flags: &'a Flags) -> Opt<'a> {
        Opt { path: &self.llvm.path, flags, ledger: &mut self.ledger }
    }

    fn pipeline<'a>(
        &'a mut self,
        flags: &'a Flags,
        steps: &'a [Step],
    ) -> Result<Pipeline<'a>, Error> {
        let mlir = match &mut self.mlir {
            Some(mlir) => mlir,
            none => none.insert(Mlir::of(&self.llvm)?),
        };
        Ok(Pipeline { mlir, flags, ledger: &mut self.ledger, steps })
    }

    fn run_in_worker(
        &mut self,
        flags: &Flags,
        inputs: &[&[u8]],
        outcomes: &mut Vec<Outcome>,
    ) -> Result<(), Error> {
        while outcomes.len() < inputs.len() {
            let worker = match self.workers.iter().position(|worker| worker.flags == *flags) {
                Some(position) => self.workers.remove(position),
                None => Worker::start(&self.llvm.path, flags)?,
            };
            self.workers.extend(worker.run(
                &inputs[outcomes.len()..],
                &mut self.ledger,
                outcomes,
            )?);
        }
        self.workers.drain(..self.workers.len().saturating_sub(self.ledger.limits.workers));
        Ok(())
    }
}
