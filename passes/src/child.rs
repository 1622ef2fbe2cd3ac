//! A child process under watch: fed, drained, and stopped when it passes a limit.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::sys;

const TICK: Duration = Duration::from_millis(50);
const DUMP_TIME: Duration = Duration::from_millis(500);
const STDERR_KEPT: usize = 256 << 10;

/// What LLVM may spend on a small module. A large one gets more.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Time spent computing or asleep. Waiting for a core does not count.
    pub time: Duration,
    pub memory_bytes: u64,
    pub output_bytes: usize,
    /// Whether as much of standard error is kept, and not only its end.
    pub keeps_errors: bool,
    /// A libLLVM has a process for each set of flags. Past this many, the one that has been idle
    /// longest makes room.
    pub workers: usize,
    /// Once this is set, work that is not about to finish is given up.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(5),
            memory_bytes: 1 << 30,
            output_bytes: 32 << 20,
            keeps_errors: false,
            workers: 12,
            interrupt: Arc::default(),
        }
    }
}

impl Limits {
    pub(crate) fn for_input(&self, bytes: usize) -> Self {
        Self {
            time: self.time + Duration::from_secs(bytes as u64 / 20_000),
            memory_bytes: self.memory_bytes + 200 * bytes as u64,
            output_bytes: self.output_bytes + 100 * bytes,
            ..self.clone()
        }
    }
}

/// Why a child is no longer running.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Exited(ExitStatus),
    OutOfTime,
    OutOfMemory,
    Flooded,
    Interrupted,
}

pub(crate) struct Child {
    /// `None` once reaped.
    pid: Option<u32>,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    pub output: Vec<u8>,
    errors: Vec<u8>,
    errors_kept: usize,
    /// Known once the child has ended.
    pub cpu: Duration,
}

impl Child {
    /// The child dies with the calling thread.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        sys::confine(command);
        // A symbolizer takes seconds, and would make crash groups depend on what is installed.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        Ok(Self {
            pid: Some(child.id()),
            stdin: child.stdin.take().inspect(sys::set_nonblocking),
            stdout: child.stdout.take().inspect(sys::set_nonblocking),
            stderr: child.stderr.take().inspect(sys::set_nonblocking),
            output: Vec::new(),
            errors: Vec::new(),
            errors_kept: STDERR_KEPT,
            cpu: Duration::ZERO,
        })
    }

    /// Feeds the child all of `input`, and waits for its end.
    pub fn finish(&mut self, mut input: &[u8], limits: &Limits) -> End {
        self.pump(&mut input, true, limits, |_| false).expect_err("only its end stops the wait")
    }

    /// Feeds the child from `input` until its output so far is `enough`.
    pub fn exchange(
        &mut self,
        input: &mut &[u8],
        limits: &Limits,
        enough: impl Fn(&[u8]) -> bool,
    ) -> Result<(), End> {
        self.pump(input, false, limits, enough)
    }

    /// The last of what the child wrote to standard error since the previous call.
    pub fn take_errors(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.errors)).into_owned()
    }

    fn pump(
        &mut self,
        input: &mut &[u8],
        close_input: bool,
        limits: &Limits,
        enough: impl Fn(&[u8]) -> bool,
    ) -> Result<(), End> {
        let pid = self.pid.expect("an ended child is not used again");
        self.errors_kept = if limits.keeps_errors { limits.output_bytes } else { STDERR_KEPT };
        let mut watch = Watch { next_tick: Instant::now() + TICK, first_cpu: None, naps: 0 };
        while !enough(&self.output) {
            if close_input && input.is_empty() {
                self.stdin = None;
            }
            let closed = self.stdout.is_none() && self.stderr.is_none();
            self.transfer(input, if closed { Duration::from_millis(1) } else { TICK });
            if self.output.len() > limits.output_bytes {
                self.reap();
                return Err(End::Flooded);
            }
            let tick = Instant::now() >= watch.next_tick;
            if (closed || tick) && sys::has_exited(pid) {
                self.transfer(&mut &[][..], Duration::ZERO);
                if !enough(&self.output) {
                    return Err(End::Exited(self.reap()));
                }
            } else if tick && let Some(end) = watch.tick(pid, limits) {
                if end == End::OutOfTime {
                    self.ask_where(pid);
                }
                self.reap();
                return Err(end);
            }
        }
        Ok(())
    }

    /// Has a child that hangs write its stack dump, which names the function and the pass.
    fn ask_where(&mut self, pid: u32) {
        sys::abort(pid);
        let asked = Instant::now();
        while self.stderr.is_some() && asked.elapsed() < DUMP_TIME {
            self.transfer(&mut &[][..], TICK);
        }
    }

    fn transfer(&mut self, input: &mut &[u8], patience: Duration) {
        let [writable, has_output, has_errors] = sys::poll(
            self.stdin.as_ref().filter(|_| !input.is_empty()).map(AsRawFd::as_raw_fd),
            [
                self.stdout.as_ref().map(AsRawFd::as_raw_fd),
                self.stderr.as_ref().map(AsRawFd::as_raw_fd),
            ],
            patience,
        );
        if writable && let Some(stdin) = &mut self.stdin {
            match stdin.write(input) {
                Ok(written) => *input = &input[written..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(_) => self.stdin = None,
            }
        }
        if has_output {
            drain(&mut self.stdout, &mut self.output);
        }
        if has_errors {
            drain(&mut self.stderr, &mut self.errors);
            self.errors.drain(..self.errors.len().saturating_sub(self.errors_kept));
        }
    }

    fn reap(&mut self) -> ExitStatus {
        let (status, cpu) = self.pid.take().map(sys::kill_and_reap).unwrap_or_default();
        self.cpu += cpu;
        status
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.reap();
    }
}

/// Reads what a pipe holds now, and closes it at its end.
fn drain(pipe: &mut Option<impl Read>, into: &mut Vec<u8>) {
    const MOST: u64 = 1 << 20;
    let Some(reader) = pipe else { return };
    match reader.take(MOST).read_to_end(into) {
        Ok(read) if read as u64 == MOST => {}
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
        _ => *pipe = None,
    }
}

/// Samples a child that is slow to answer. Quick answers cost no sample.
struct Watch {
    next_tick: Instant,
    first_cpu: Option<Duration>,
    naps: u32,
}

impl Watch {
    fn tick(&mut self, pid: u32, limits: &Limits) -> Option<End> {
        let usage = sys::group_usage(pid);
        self.next_tick = Instant::now() + TICK;
        self.naps += u32::from(!usage.busy);
        let computing = usage.cpu.saturating_sub(*self.first_cpu.get_or_insert(usage.cpu));
        if usage.resident_bytes > limits.memory_bytes {
            Some(End::OutOfMemory)
        } else if computing.max(TICK * self.naps) > limits.time {
            Some(End::OutOfTime)
        } else {
            limits.interrupt.load(Ordering::Relaxed).then_some(End::Interrupted)
        }
    }
}
