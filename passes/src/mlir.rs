//! Runs `mlir-opt` on LLVM IR, through `mlir-translate` and MLIR's LLVM dialect.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use crate::child::End;
use crate::flags::KEEP_LOCATIONS;
use crate::locate::version_of_tool;
use crate::opt::execute;
use crate::runner::Ledger;
use crate::tool::Tool;
use crate::{Crash, Error, Flags, Limits, Llvm, Outcome, Version, complaint, frame};

/// An `mlir-opt` that has been seen to start, and the `mlir-translate` beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mlir {
    opt: PathBuf,
    translate: PathBuf,
    pub version: Version,
}

impl fmt::Display for Mlir {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "MLIR {} ({})", self.version, self.opt.display())
    }
}

impl Mlir {
    /// The MLIR of `llvm`'s release, so that both read the same IR.
    pub fn of(llvm: &Llvm) -> Result<Self, Error> {
        let major = llvm.version.major();
        let open = |(folder, suffix): (PathBuf, String)| {
            let [opt, translate] =
                ["opt", "translate"].map(|tool| folder.join(format!("mlir-{tool}{suffix}")));
            let version = translate.is_file().then(|| version_of_tool(&opt).ok())???;
            (version.major() == major).then_some(Self { opt, translate, version })
        };
        llvm.companions().into_iter().find_map(open).ok_or(Error::NoMlir(major))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Import,
    Transform,
    Export,
}

pub(crate) struct Pipeline<'a> {
    pub mlir: &'a Mlir,
    pub flags: &'a Flags,
    pub ledger: &'a mut Ledger,
    pub steps: &'a [Step],
}

impl Pipeline<'_> {
    fn command(&self, step: Step) -> Command {
        let Mlir { opt, translate, .. } = self.mlir;
        let mut command = Command::new(if step == Step::Transform { opt } else { translate });
        match step {
            Step::Import => command
                .arg("--import-llvm")
                .args(self.flags.keeps_locations().then_some(KEEP_LOCATIONS)),
            Step::Transform => command.args(self.flags.mlir.iter().flatten()),
            Step::Export => command.arg("--mlir-to-llvmir"),
        };
        // Jobs use the cores already, and one thread gives the same output every time.
        command.args(["--mlir-disable-threading", "-o", "-", "-"]);
        command
    }

    /// What the tool printed, or its complaint, or how it died.
    fn step(&mut self, step: Step, input: &[u8], limits: &Limits) -> Result<Outcome, Error> {
        let (end, mut child) = execute(&mut self.command(step), input, limits)?;
        self.ledger.cpu += child.cpu;
        let errors = child.take_errors();
        Ok(match end {
            End::Exited(status) if status.success() => {
                self.ledger.warnings += &errors;
                Outcome::Output(frame::into_text(std::mem::take(&mut child.output)))
            }
            End::Exited(status) if status.code() == Some(1) && !errors.contains("LLVM ERROR") => {
                Outcome::Rejected(errors.replace("<unknown>:0: error: ", ""))
            }
            _ => Outcome::Crash(Crash::diagnose(end, &errors, limits)?),
        })
    }
}

impl Tool for Pipeline<'_> {
    /// MLIR looks symbols up by a scan, and a failure repeats the work on a whole batch.
    const LARGEST_BATCH: usize = 256;
    const TIME_FOR_A_MEMBER: f64 = 0.05;

    fn limits(&self) -> &Limits {
        &self.ledger.limits
    }

    fn attempt(&mut self, input: &[u8], limits: &Limits) -> Result<Outcome, Error> {
        self.ledger.warnings.clear();
        let mut text: Option<String> = None;
        for &step in self.steps {
            let outcome = self.step(step, text.as_ref().map_or(input, String::as_bytes), limits)?;
            text = match outcome {
                Outcome::Output(output) => Some(output),
                Outcome::Rejected(errors) if step == Step::Transform || text.is_some() => {
                    if step == Step::Transform
                        && let Outcome::Rejected(errors) = self.step(step, b"", limits)?
                    {
                        let reason = complaint(&errors);
                        return Err(Error::Flags(format!("mlir-opt refuses the flags: {reason}")));
                    }
                    return Ok(Outcome::Crash(Crash::invalid_output(&errors)));
                }
                failure => return Ok(failure),
            };
        }
        Ok(Outcome::Output(text.unwrap_or_default()))
    }
}
