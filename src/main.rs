//! The `lanehunt` command.

mod check;
mod cost;
mod doctor;
mod generate;
mod hunt;
mod manual;
mod merge;
mod outcome;
mod reduce;
mod replay;
mod report;
mod run;
mod save;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Parser, Subcommand};
use lanehunt_hunt::Input;
use lanehunt_ir::Module;
use lanehunt_passes::{Limits, Llvm, Runner};
use signal_hook::consts::{SIGINT, SIGTERM};

/// A hunt makes and drops many small modules, and spends a sixth of its own time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FAULT: u8 = 1;
const BAD_INPUT: u8 = 2;
const INCONCLUSIVE: u8 = 3;
const INTERRUPTED: u8 = 130;

/// Finds miscompiles in LLVM's vectorizers and inliners
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Check that a pass's output, or a second module, refines a module
    Check(check::Check),
    /// Look for gathers that the cost model counts as more profitable than they are
    Cost(cost::Cost),
    /// Generate programs, run LLVM on them and store the faults
    Hunt(hunt::Hunt),
    /// Shrink a module that LLVM miscompiles, crashes on or hangs on
    Reduce(reduce::Reduce),
    /// Say which stored findings an LLVM still has
    Replay(replay::Replay),
    /// Show a hunt as a web page, as JUnit XML and as a job summary
    Report(report::Report),
    /// Join the folders of hunts or shards into one
    Merge(merge::Merge),
    /// Print generated programs
    Gen(generate::Generate),
    /// Run one function on given inputs
    Run(run::Run),
    /// Say which LLVMs and tools are here, and how to get the others
    Doctor,
    /// Print the script that completes lanehunt's arguments in a shell
    Completions(manual::Completions),
    /// Write the man pages into a folder
    Manual(manual::Manual),
}

#[derive(Args)]
struct Common {
    /// The compiler under test: an opt, a libLLVM, a build or install folder, or a version
    /// [default: the Rust toolchain's libLLVM]
    #[arg(long, global = true, env = Llvm::VARIABLE, display_order = 100)]
    llvm: Option<OsString>,
    /// Print one JSON object a line
    #[arg(long, global = true, display_order = 101)]
    json: bool,
}

#[derive(Args)]
struct Releases {
    /// Other LLVMs, each named as for --llvm. A fault keeps its list of those that have it
    #[arg(long, value_name = "LLVM,...", value_delimiter = ',')]
    releases: Vec<OsString>,
}

impl Releases {
    fn find(&self) -> Result<Vec<Llvm>> {
        let mut found =
            self.releases.iter().map(|it| Llvm::find(Some(it))).collect::<Result<Vec<_>, _>>()?;
        found.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(found)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Oracle {
    /// Run both sides in the interpreter
    Test,
    /// That, and prove what can be proved
    Prove,
}

impl Common {
    fn llvm(&self) -> Result<Llvm> {
        Ok(Llvm::find(self.llvm.as_deref())?)
    }

    fn runner(&self) -> Result<Runner> {
        Ok(Runner::new(&self.llvm()?, Limits::default()))
    }

    /// Only bitcode and MLIR need an LLVM.
    fn parse(&self, input: &Input) -> Result<Module> {
        Ok(if input.needs_llvm() {
            input.parse_through(&mut self.runner()?)?
        } else {
            input.parse()?
        })
    }

    /// LLVM upgrades spellings that are older than those we know.
    fn parse_or_upgrade(&self, input: &Input) -> Result<Module> {
        self.parse(input).or_else(|ours| {
            let upgraded = self.runner().ok().and_then(|mut it| input.parse_through(&mut it).ok());
            upgraded.filter(|module| module.definitions().next().is_some()).ok_or(ours)
        })
    }

    fn load(&self, path: &Path) -> Result<Module> {
        self.parse(&Input::open(path)?)
    }
}

/// Standard output, on which a reader that has left, such as `head`, is no error.
fn print(text: impl std::fmt::Display) -> Result<bool> {
    use io::Write;
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => Ok(written.map(|()| true)?),
    }
}

/// A flag that the first Ctrl-C sets, so that a command can end in order. A second ends it at once.
fn catch_interrupts() -> Result<Arc<AtomicBool>> {
    let interrupt = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        let status = INTERRUPTED.into();
        signal_hook::flag::register_conditional_shutdown(signal, status, interrupt.clone())?;
        signal_hook::flag::register(signal, interrupt.clone())?;
    }
    Ok(interrupt)
}

/// What a line of progress starts with. `None` if nobody is watching standard error.
fn line_eraser() -> Option<&'static str> {
    io::stderr().is_terminal().then_some("\r\x1b[K")
}

/// Clap reads a stray `-passes=dce` as `-p` and more, and would advise `-- -p`.
fn explain(error: clap::Error) -> clap::Error {
    let (ErrorKind::UnknownArgument, Some(ContextValue::String(short))) =
        (error.kind(), error.get(ContextKind::InvalidArg))
    else {
        return error;
    };
    let mut words = std::env::args_os().filter_map(|word| word.into_string().ok());
    match words.find(|word| short.len() == 2 && word.len() > 2 && word.starts_with(short)) {
        Some(flag) => clap::Error::raw(
            ErrorKind::UnknownArgument,
            format!("unexpected argument '{flag}'; flags for opt go last, after `--`\n"),
        ),
        None => error,
    }
}

fn main() -> ExitCode {
    let Cli { command, common } = Cli::try_parse().unwrap_or_else(|error| explain(error).exit());
    let status = match command {
        Command::Check(check) => check.execute(&common),
        Command::Cost(cost) => cost.execute(&common),
        Command::Hunt(hunt) => hunt.execute(&common),
        Command::Reduce(reduce) => reduce.execute(&common),
        Command::Replay(replay) => replay.execute(&common),
        Command::Report(report) => report.execute(&common),
        Command::Merge(merge) => merge.execute(&common),
        Command::Gen(generate) => generate.execute(&common),
        Command::Run(run) => run.execute(&common),
        Command::Doctor => doctor::execute(&common),
        Command::Completions(completions) => completions.execute(),
        Command::Manual(manual) => manual.execute(),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        let message = format!("{error:#}");
        // A message that starts with its place has the word after that, as compilers do.
        let label = if message.contains(": error: ") { "" } else { "error: " };
        eprintln!("{label}{}", message.trim_end());
        BAD_INPUT
    }))
}
