//! Holds lanehunt's judges against others: the interpreter against the referees, and the prover
//! against the interpreter. These are the bodies of two fuzz targets, and of the seeded tests.

mod interpreter;
#[cfg(test)]
mod operations;
mod prover;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::env;

use arbitrary::Unstructured;
use lanehunt_generate::{Program, Target, generate};
use lanehunt_ir::{Module, parse, verify};
use lanehunt_passes::{Flags, Limits, Lli, Llvm, Outcome, Runner};
use lanehunt_refine::{Pair, Subject};

use crate::fuzz::{hash, padded};
use crate::output::read_output;
use crate::referee::Referee;
use crate::trial::{FUNCTION, Trial};
use crate::{Error, dialect};

/// `lli` takes as long to start as Cranelift takes over several programs.
const PROGRAMS_FOR_EACH_OF_LLI: u64 = 8;
const INPUTS: u32 = 16;

/// A generated program, and what LLVM made of it.
struct Specimen {
    /// The program under its RUN line.
    text: String,
    source: Module,
    output: Option<Module>,
}

impl Specimen {
    fn new(runner: &mut Runner, target: Target, program: Program) -> Result<Self, Error> {
        let trial = Trial::new(target, program, &Flags::default(), dialect(runner.llvm())?)?;
        let outcome = runner.run(&trial.flags, trial.text.as_bytes())?;
        Self::of(runner, trial.text, outcome)
    }

    fn of(runner: &mut Runner, text: String, outcome: Outcome) -> Result<Self, Error> {
        let source = parse(&text).ok().filter(|it| verify(it).is_ok());
        let mut source =
            source.ok_or_else(|| Error::Input(format!("this is not valid:\n{text}")))?;
        let output = match outcome {
            Outcome::Output(output) => read_output(runner, &mut source, &output)?.ok(),
            _ => None,
        };
        Ok(Self { text, source, output })
    }

    fn pair_with<'m>(&'m self, target: &'m Module) -> Option<Pair<'m>> {
        Pair::new(Subject::find(&self.source, FUNCTION)?, Subject::find(target, FUNCTION)?).ok()
    }
}

struct Auditor {
    runner: Runner,
    lli: Option<Referee>,
}

thread_local! {
    static AUDITOR: RefCell<Option<Auditor>> = const { RefCell::new(None) };
}

impl Auditor {
    fn new() -> Result<Self, Error> {
        let llvm = Llvm::find(env::var_os(Llvm::VARIABLE).as_deref())?;
        // A hang is not what these targets look for.
        let limits = Limits { time: std::time::Duration::from_secs(1), ..Limits::default() };
        Ok(Self { runner: Runner::new(&llvm, limits), lli: Lli::of(&llvm).map(Referee::Lli) })
    }
}

/// The first byte chooses the generator. Prints what `audit` objects to, if anything, and aborts.
fn fuzz(
    bytes: &[u8],
    audit: impl FnOnce(&Auditor, &Specimen, u64) -> Result<Option<String>, Error>,
) {
    const TARGETS: [Target; 4] = [Target::Slp, Target::Lv, Target::Gep, Target::Inline];
    let (&first, rest) = bytes.split_first().unwrap_or((&0, &[]));
    let target = TARGETS[usize::from(first) % TARGETS.len()];
    let objection = AUDITOR.with_borrow_mut(|auditor| {
        let auditor = match auditor {
            Some(auditor) => auditor,
            None => auditor.insert(Auditor::new()?),
        };
        let version = dialect(auditor.runner.llvm())?;
        let program = generate(target, version, &mut Unstructured::new(&padded(target, rest)));
        let specimen = Specimen::new(&mut auditor.runner, target, program)?;
        audit(auditor, &specimen, hash(bytes))
    });
    match objection {
        Ok(None) => {}
        Ok(Some(objection)) => {
            println!("{objection}");
            std::process::abort();
        }
        Err(error) => {
            eprintln!("error: {error}");
            std::process::exit(2);
        }
    }
}

/// Aborts if a referee contradicts the interpreter on the program that `bytes` describe, or on
/// what LLVM makes of it.
pub fn interpreter(bytes: &[u8]) {
    fuzz(bytes, |auditor, specimen, seed| {
        let mut referees = Referee::built_in();
        if referees.is_empty() || seed.is_multiple_of(PROGRAMS_FOR_EACH_OF_LLI) {
            referees.extend(auditor.lli.clone());
        }
        if referees.is_empty() {
            let message = "there is no referee: install lli, or build with `--features cranelift`";
            return Err(Error::Input(message.into()));
        }
        let mut tally = interpreter::Tally::default();
        referees.iter().for_each(|referee| tally.add(referee, specimen, seed, INPUTS));
        Ok(tally.disagreements.pop())
    });
}

/// Aborts if runs refute a proof, or a model does not replay.
pub fn prover(bytes: &[u8]) {
    fuzz(bytes, |_, specimen, seed| {
        lanehunt_refine::solver_version().map_err(Error::Input)?;
        let mut tally = prover::Tally::default();
        tally.add(specimen, seed);
        Ok(tally.contradictions.pop())
    });
}
