//! `lanehunt reduce`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use lanehunt_hunt::{Compilers, Error, Input, NoFault, Reducer, Reduction, Reproducer};
use lanehunt_ir::Module;
use lanehunt_passes::{Flags, Limits, Runner};
use lanehunt_refine::Judgement;
use serde::Serialize;

use crate::save::{draft_of, is_file, is_stdout, save};
use crate::{Common, INCONCLUSIVE, INTERRUPTED, Releases, catch_interrupts, line_eraser, print};

/// So that a run that is killed leaves something too.
const SAVE_EVERY: Duration = Duration::from_secs(1);
const REASONS_SHOWN: usize = 3;

#[derive(Args)]
#[command(after_help = "\
Examples:
  lanehunt reduce test.ll
  lanehunt reduce big.bc -o small.ll -- -O2

Exit status: 0 reduced, 2 bad usage or input or no fault, 3 inconclusive, 130 interrupted")]
pub struct Reduce {
    /// A .ll, .bc or .mlir module on which LLVM shows a fault
    file: PathBuf,
    /// Where the result goes; `-` is standard output [default: NAME.reduced.ll, in this folder]
    #[arg(long, short)]
    out: Option<PathBuf>,
    #[command(flatten)]
    releases: Releases,
    /// Flags for opt, in place of the RUN lines
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    judgement: &'a Judgement,
    llvm: &'a str,
    flags: Vec<String>,
    out: &'a Path,
    instructions: usize,
    found_in: &'a str,
    group: &'a str,
}

/// A module of the file, which only an MLIR test has several of.
type Part = (Input, Module);

/// Where the best result so far is kept.
struct Output {
    path: PathBuf,
    best: Option<Reproducer>,
    saved: Instant,
}

impl Output {
    fn save(&mut self) -> Result<()> {
        let Some(Reproducer { text, .. }) = &self.best else { return Ok(()) };
        self.saved = Instant::now();
        save(&self.path, text)
    }

    /// The result is for standard output alone, if that is where it goes.
    fn tell(&self, text: String) -> Result<()> {
        if !is_stdout(&self.path) {
            return print(text).map(drop);
        }
        eprintln!("{text}");
        Ok(())
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
    identity(a).is_some() && identity(a) == identity(b)
}

impl Reduce {
    fn output(&self) -> Result<Output> {
        let is_stdin = self.file == Path::new("-");
        let path = self.out.clone().unwrap_or_else(|| {
            let mut name = self.file.file_stem().unwrap_or_default().to_owned();
            name.push(".reduced.ll");
            if is_stdin { "reduced.ll".into() } else { name.into() }
        });
        let output = Output { path, best: None, saved: Instant::now() };
        let (input, shown) =
            (if is_stdin { Path::new("/dev/stdin") } else { &self.file }, output.path.display());
        ensure!(!output.path.is_dir(), "cannot write {shown}: it is a folder");
        if is_file(&output.path) {
            ensure!(
                !is_same_file(input, &output.path),
                "{shown} is the input, which is never overwritten"
            );
            draft_of(&output.path)
                .map_err(|it| it.kind())
                .map_err(std::io::Error::from)
                .with_context(|| format!("cannot write {shown}"))?;
        }
        Ok(output)
    }

    /// The modules of the file, and the flags to try on each.
    fn read(&self, common: &Common, runner: &mut Runner) -> Result<(Vec<Part>, Vec<Flags>)> {
        let input = Input::open(&self.file)?;
        let name = input.name.clone();
        let mut runs = match &self.flags[..] {
            given if input.is_mlir() => input.mlir_runs(given)?,
            [] => input.run_lines()?,
            given => vec![Flags::parse(given)?],
        };
        let mut modules = Vec::new();
        for part in input.parts() {
            let module = if part.needs_llvm() {
                part.parse_through(runner)?
            } else {
                common.parse_or_upgrade(&part)?
            };
            if module.definitions().next().is_some() {
                modules.push((part, module));
            }
        }
        ensure!(!modules.is_empty(), "{name} defines no function");
        ensure!(!runs.is_empty(), "{name} has no RUN line with opt; give opt's flags after `--`");
        runs.retain(Flags::has_passes);
        ensure!(!runs.is_empty(), "the flags name no pass; add -passes=... or -O2");
        Ok((modules, runs))
    }

    pub fn execute(self, common: &Common) -> Result<u8> {
        let mut output = self.output()?;
        let llvm = common.llvm()?;
        let (modules, runs) = self.read(common, &mut Runner::new(&llvm, Limits::default()))?;
        let limits = Limits { interrupt: catch_interrupts()?, ..Limits::default() };
        let mut compilers = Compilers::new(&llvm, &self.releases.find()?, &limits);
        let compiler = compilers.tested.compiler(&runs[0])?;
        let keeps_width = compilers.releases.is_empty();
        let on_best = &mut |best: &Reproducer| {
            if let Some(erase) = line_eraser() {
                eprint!("{erase}{} instructions", best.instructions);
            }
            output.best = Some(best.clone());
            if output.saved.elapsed() >= SAVE_EVERY && is_file(&output.path) {
                // The last save says what is wrong.
                _ = output.save();
            }
        };
        let mut reducer = Reducer { compilers: &mut compilers, on_best, keeps_width };
        let mut none = NoFault::default();
        let mut attempts =
            modules.iter().flat_map(|part| runs.iter().map(move |flags| (part, flags)));
        let ended = attempts.find_map(|((input, module), flags)| {
            let outcome = reducer.reduce_input(input, module.clone(), flags);
            outcome
                .map(|it| it.map_err(|why| none.inconclusive.extend(why.inconclusive)).ok())
                .transpose()
        });
        eprint!("{}", line_eraser().unwrap_or_default());
        output.save()?;
        match ended {
            Some(Ok(reduction)) => {
                let before = modules.iter().flat_map(|(_, module)| module.definitions());
                let before = before.map(|(_, function)| function.body().count()).sum();
                output.tell(describe(&reduction, &compiler, &output.path, before, common.json))?;
                Ok(0)
            }
            Some(Err(Error::Llvm(lanehunt_passes::Error::Interrupted))) => {
                match &output.best {
                    Some(best) => eprintln!(
                        "Interrupted. The best so far, of {} instructions, is in {}",
                        best.instructions,
                        output.path.display()
                    ),
                    None => eprintln!("Interrupted before a fault was found; nothing was written"),
                }
                Ok(INTERRUPTED)
            }
            Some(Err(error)) => Err(error.into()),
            None => explain_no_fault(&none, &modules[0].0.name, &compiler),
        }
    }
}

fn explain_no_fault(none: &NoFault, name: &str, compiler: &str) -> Result<u8> {
    let message = format!("{name} shows no fault with {compiler}, so there is nothing to reduce");
    if none.inconclusive.is_empty() {
        bail!(message);
    }
    eprintln!("{message}. Not every function could be judged:");
    none.inconclusive.iter().take(REASONS_SHOWN).for_each(|judgement| eprintln!("{judgement}"));
    if none.inconclusive.len() > REASONS_SHOWN {
        eprintln!(
            "and {} more, which `lanehunt check` lists",
            none.inconclusive.len() - REASONS_SHOWN
        );
    }
    Ok(INCONCLUSIVE)
}

fn describe(reduction: &Reduction, llvm: &str, out: &Path, before: usize, json: bool) -> String {
    let Reduction { reproducer, function: found_in, group, .. } = reduction;
    let &Reproducer { ref flags, ref judgement, instructions, .. } = reproducer;
    if json {
        let line =
            Line { judgement, llvm, flags: flags.words(), out, instructions, found_in, group };
        return serde_json::to_string(&line).expect("its keys are strings");
    }
    format!(
        "{llvm}: {}\n{judgement}\nSignature: {group}\nFound in @{}. Reduced from {before} to {instructions} instructions, in {}",
        flags.invocation(),
        found_in.escape_debug(),
        out.display()
    )
}
