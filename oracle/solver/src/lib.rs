//! Answers SMT-LIB queries with Z3, in a process of its own: one that runs away costs that query
//! alone.
//!
//! [`Process::start`] runs the calling program again, which loads a libz3 before `main`. So nothing
//! links Z3, and a program that uses this crate needs no line and no file of its own for it.
//! [`Process::ask`] puts one [`Query`].

mod locate;
mod query;
mod worker;
mod z3;

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};

pub use query::{Answer, Query};

/// A running Z3, which ends when this is dropped or when the calling process dies.
pub struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
    version: String,
}

impl Process {
    /// The error says why there is no Z3, and how to get one.
    pub fn start() -> Result<Self, String> {
        // Unlike the program's path, this still leads to it after a rebuild.
        let mut child = Command::new("/proc/self/exe")
            .arg0("lanehunt-solver")
            .env(worker::VARIABLE, "1")
            // Ctrl-C would make Z3 answer `unknown`, and so change a verdict.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| format!("cannot start the solver: {error}"))?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut process = Self { child, output, version: String::new() };
        let greeting = process.line().map_err(|_| "the solver died while loading Z3")?;
        process.version = greeting.strip_prefix(worker::READY).ok_or(&greeting)?.to_owned();
        Ok(process)
    }

    /// Z3's release, and the library that it came from.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The answer, and how many of Z3's units of work it took. `None` if the process has ended,
    /// as it does when a query's time is up.
    pub fn ask(&mut self, query: &Query) -> Option<(Answer, u64)> {
        self.child.stdin.as_mut()?.write_all(query.encode().as_bytes()).ok()?;
        let reply = self.line().ok()?;
        debug_assert_ne!(reply, worker::UNREADABLE, "Z3 cannot read {}", query.script);
        Some(Answer::decode(&reply).unwrap_or((Answer::Unknown, query.effort.into())))
    }

    fn line(&mut self) -> io::Result<String> {
        let line = (&mut self.output).lines().next();
        line.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
