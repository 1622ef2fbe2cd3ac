//! Asks the solver process, which is started when it is first needed.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Once, OnceLock};
use std::{fs, io};

pub use lanehunt_solver::Answer;
use lanehunt_solver::{Process, Query};
use rustc_hash::FxHashMap;

/// Far below Z3's usual rate, since time is only a backstop: queries are limited by Z3's own count
/// of its work, which does not vary.
const UNITS_A_SECOND: u32 = 1_000_000;
/// Z3's heap grows with its queries, and a new process costs about as much as one of them.
const QUERIES_A_PROCESS: u64 = 256;
/// The bytes of queries whose answers are remembered.
const MOST_CACHED: usize = 1 << 24;

/// A Z3 and the answers that it has given. Keep one for each thread.
#[derive(Default)]
pub struct Solver {
    process: Option<Process>,
    asked: u64,
    answers: FxHashMap<Query, (Answer, u64)>,
    cached_bytes: usize,

    /// Why it cannot be used, if that has come to light.
    pub failure: Option<String>,
}

static FOLDER: OnceLock<PathBuf> = OnceLock::new();
static COPIES: AtomicU64 = AtomicU64::new(0);

/// Has every solver of this process write each query into `folder`, as SMT-LIB.
pub fn keep_queries_in(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(FOLDER.get_or_init(|| folder.to_owned()))
}

impl Solver {
    /// Z3's version and path, or else why the solver does not start.
    pub fn version(&mut self) -> Result<&str, String> {
        if self.process.is_none() && self.failure.is_none() {
            match Process::start() {
                Ok(process) => self.process = Some(process),
                Err(reason) => self.failure = Some(reason),
            }
        }
        self.process
            .as_ref()
            .map(Process::version)
            .ok_or_else(|| self.failure.clone().unwrap_or_default())
    }

    /// Whether a script of one line is satisfiable, within `effort` of Z3's units of work, and how
    /// many of those that took.
    pub fn check(&mut self, script: &str, wanted: usize, effort: u32) -> (Answer, u64) {
        let seconds = 2 + effort / UNITS_A_SECOND;
        let query = Query { script: script.to_owned(), wanted, effort, seconds };
        if let Some(answer) = self.answers.get(&query) {
            return answer.clone();
        }
        self.asked += 1;
        if self.asked.is_multiple_of(QUERIES_A_PROCESS) {
            self.process = None;
        }
        if let Err(reason) = self.version() {
            // Not every verdict that is the weaker for it has a note, and a hunt shows none.
            static WARNING: Once = Once::new();
            WARNING.call_once(|| eprintln!("warning: proofs that need Z3 are left out: {reason}"));
        }
        let answer = self.process.as_mut().and_then(|process| process.ask(&query));
        self.keep_copy(script, answer.as_ref().map(|(answer, _)| answer));
        let Some(answer) = answer else {
            self.process = None;
            return (Answer::Unknown, effort.into());
        };
        self.cached_bytes += script.len();
        if self.cached_bytes > MOST_CACHED {
            (self.answers, self.cached_bytes) = Default::default();
        }
        self.answers.insert(query, answer.clone());
        answer
    }

    fn keep_copy(&mut self, script: &str, answer: Option<&Answer>) {
        let Some(folder) = FOLDER.get() else { return };
        let status = answer.unwrap_or(&Answer::Unknown).status();
        let lines = script
            .replace("(declare-", "\n(declare-")
            .replace("(assert", "\n(assert")
            .replace("(let ((t", "\n  (let ((t");
        let path = folder.join(format!("{:04}.smt2", COPIES.fetch_add(1, Ordering::Relaxed) + 1));
        if let Err(error) =
            fs::write(&path, format!("(set-info :status {status}){lines}\n(check-sat)\n"))
        {
            self.failure = Some(format!("cannot write {}: {error}", path.display()));
        }
    }
}
