//! The parent's side of a libLLVM worker.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::child::{Child, End};
use crate::frame::{self, Frame, Tag};
use crate::runner::Ledger;
use crate::worker::LIBRARY_VARIABLE;
use crate::{Crash, Error, Flags, Limits, Outcome, complaint};

/// Waking us for each reply costs a tenth of what LLVM takes for it. The pipes hold a nap's worth,
/// and so many programs are left that the worker will not be idle.
const NAP: Duration = Duration::from_millis(1);
const NAPS_BEFORE_LAST: usize = 12;

/// LLVM's options last as long as the process, so a worker serves one set of flags.
pub(crate) struct Worker {
    child: Child,
    pub flags: Flags,
    pub version: String,
    /// The part of its CPU time that is in the ledger.
    reported: Duration,
}

impl Worker {
    pub fn start(library: &Path, flags: &Flags) -> Result<Self, Error> {
        let failed = |reason: String| Error::Start { path: library.to_owned(), reason };
        // Unlike the program's path, this still leads to it after a rebuild.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("lanehunt-worker").env(LIBRARY_VARIABLE, library);
        let child = Child::spawn(&mut command).map_err(|error| failed(error.to_string()))?;
        let (version, reported) = (String::new(), Duration::ZERO);
        let mut worker = Self { child, flags: flags.clone(), version, reported };
        let mut request = Vec::new();
        frame::encode(
            &mut request,
            Tag::Flags,
            Duration::ZERO,
            flags.words().join("\n").as_bytes(),
        );
        match worker.receive(&mut &request[..], &Limits::default()) {
            Ok(Frame { tag: Tag::Version, body, .. }) => {
                Ok(Self { version: frame::into_text(body), ..worker })
            }
            Ok(Frame { tag: Tag::BadFlags, body, .. }) => Err(Error::Flags(frame::into_text(body))),
            Ok(Frame { body, .. }) => Err(failed(frame::into_text(body))),
            Err(End::Exited(status)) if status.code() == Some(1) && !flags.options.is_empty() => {
                let errors = worker.child.take_errors();
                let hint = match errors.contains("Unknown command line argument") {
                    true => " (for a flag of opt's own, name an opt with --llvm)",
                    false => "",
                };
                Err(Error::Flags(format!("LLVM refuses the flags: {}{hint}", complaint(&errors))))
            }
            Err(_) => Err(failed(complaint(&worker.child.take_errors()).to_owned())),
        }
    }

    /// Runs `inputs` in order until one kills the worker. Returns the worker if none did.
    pub fn run(
        mut self,
        inputs: &[&[u8]],
        ledger: &mut Ledger,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<Option<Self>, Error> {
        // All requests go out at once, so that the worker never waits for us.
        let mut requests = Vec::new();
        for input in inputs {
            frame::encode(&mut requests, Tag::Module, Duration::ZERO, input);
        }
        let mut unsent = &requests[..];
        for (done, input) in inputs.iter().enumerate() {
            if done > 0
                && inputs.len() - done > NAPS_BEFORE_LAST
                && !frame::is_complete(&self.child.output)
            {
                std::thread::sleep(NAP);
            }
            let limits = ledger.limits.for_input(input.len());
            let reply = match self.receive(&mut unsent, &limits) {
                Ok(reply) => reply,
                Err(end) => {
                    ledger.cpu += self.child.cpu.saturating_sub(self.reported);
                    let crash = Crash::diagnose(end, &self.child.take_errors(), &limits)?;
                    outcomes.push(Outcome::Crash(crash));
                    return Ok(None);
                }
            };
            ledger.cpu += reply.cpu - std::mem::replace(&mut self.reported, reply.cpu);
            let text = frame::into_text(reply.body);
            outcomes.push(match reply.tag {
                Tag::Module => Outcome::Output(text),
                Tag::Rejected => Outcome::Rejected(text),
                Tag::InvalidOutput => Outcome::Crash(Crash::invalid_output(&text)),
                _ => return Err(Error::Flags(format!("LLVM refuses the flags: {text}"))),
            });
        }
        ledger.warnings = self.child.take_errors();
        Ok(Some(self))
    }

    fn receive(&mut self, unsent: &mut &[u8], limits: &Limits) -> Result<Frame, End> {
        self.child.exchange(unsent, limits, frame::is_complete)?;
        let mut rest = &self.child.output[..];
        let reply = frame::read(&mut rest).map_err(|_| End::Flooded)?;
        let used = self.child.output.len() - rest.len();
        self.child.output.drain(..used);
        Ok(reply)
    }
}
