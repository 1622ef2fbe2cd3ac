//! Asks the solver process, which is started when it is first needed.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use rustc_hash::FxHashMap;

const PROGRAM: &str = "lanehunt-solver";
/// Far below Z3's usual rate, since time is only a backstop: queries are limited by Z3's own count
/// of its work, which does not vary.
const UNITS_A_SECOND: u32 = 1_000_000;
/// The bytes of queries whose answers are remembered.
const MOST_CACHED: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Unsatisfiable,
    /// With the values that were wanted.
    Satisfiable(Vec<u64>),
    Unknown,
}

struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
    version: String,
}

#[derive(Default)]
pub struct Solver {
    process: Option<Process>,
    answers: FxHashMap<String, (Answer, u64)>,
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

/// `LANEHUNT_SOLVER`, or else the program beside this one, or else where `scripts/z3` puts it.
fn program() -> PathBuf {
    let beside =
        env::current_exe().ok().map(|exe| exe.with_file_name(PROGRAM)).filter(|path| path.exists());
    let checkout = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.z3/bin").join(PROGRAM);
    env::var_os("LANEHUNT_SOLVER").map(PathBuf::from).or(beside).unwrap_or_else(checkout)
}

impl Process {
    fn start() -> io::Result<Self> {
        let mut child = Command::new(program())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut process = Self { child, output, version: String::new() };
        process.version = process.line()?;
        Ok(process)
    }

    fn line(&mut self) -> io::Result<String> {
        (&mut self.output)
            .lines()
            .next()
            .unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
    }

    fn ask(&mut self, request: &str) -> io::Result<String> {
        self.child.stdin.as_mut().expect("it is piped").write_all(request.as_bytes())?;
        self.line()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Solver {
    /// Z3's version, or else why the solver does not start.
    pub fn version(&mut self) -> Result<&str, String> {
        if self.process.is_none() && self.failure.is_none() {
            match Process::start() {
                Ok(process) => self.process = Some(process),
                Err(error) => {
                    self.failure =
                        Some(format!("Z3 is not set up ({PROGRAM}: {error}); run scripts/z3"))
                }
            }
        }
        self.process
            .as_ref()
            .map(|process| process.version.as_str())
            .ok_or_else(|| self.failure.clone().unwrap_or_default())
    }

    /// Whether a script of one line is satisfiable, within `effort` of Z3's units of work, and how
    /// many of those that took.
    pub fn check(&mut self, script: &str, wanted: usize, effort: u32) -> (Answer, u64) {
        let seconds = 2 + effort / UNITS_A_SECOND;
        let request = format!("{effort} {seconds} {wanted} {script}\n");
        if let Some(answer) = self.answers.get(&request) {
            return answer.clone();
        }
        _ = self.version();
        let reply = self.process.as_mut().and_then(|process| process.ask(&request).ok());
        self.keep_copy(script, reply.as_deref());
        let Some(reply) = reply else {
            self.process = None;
            return (Answer::Unknown, effort.into());
        };
        debug_assert_ne!(reply, "error", "Z3 cannot read {script}");
        let mut words = reply.split(' ');
        let (word, numbers) =
            (words.next(), words.map(str::parse).collect::<Result<Vec<u64>, _>>());
        let answer = match (word, numbers.as_deref()) {
            (Some("unsat"), Ok(&[used])) => (Answer::Unsatisfiable, used),
            (Some("sat"), Ok([used, values @ ..])) => (Answer::Satisfiable(values.to_vec()), *used),
            _ => (Answer::Unknown, effort.into()),
        };
        self.cached_bytes += request.len();
        if self.cached_bytes > MOST_CACHED {
            (self.answers, self.cached_bytes) = Default::default();
        }
        self.answers.insert(request, answer.clone());
        answer
    }

    fn keep_copy(&mut self, script: &str, reply: Option<&str>) {
        let Some(folder) = FOLDER.get() else { return };
        let status = reply.and_then(|reply| reply.split(' ').next()).unwrap_or("unknown");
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
