//! The code generator and the machine model of the LLVM under test.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::capi::assembly::PIPELINE;
use crate::child::End;
use crate::locate::version_of_tool;
use crate::opt::execute;
use crate::runner::Ledger;
use crate::tool::Tool;
use crate::{Crash, Error, Flags, Limits, Llvm, Outcome, Route, Runner, batch, complaint, frame};

/// What a tool printed, or why it did not.
pub type Answer = Result<String, String>;

/// The tool of the same build as `llvm`. One from elsewhere on the PATH would speak for another.
fn beside(llvm: &Llvm, tool: &str) -> Option<PathBuf> {
    let names = [format!("{tool}-{}", llvm.version.major()), tool.to_owned()];
    let is_same_release = |path: &PathBuf| {
        path.is_file() && version_of_tool(path).is_ok_and(|it| it.as_ref() == Some(&llvm.version))
    };
    ([llvm.path.clone()].into_iter().chain(llvm.path.canonicalize()))
        .flat_map(|path| [path.with_file_name(""), path.with_file_name("../bin")])
        .flat_map(|folder| names.clone().map(|name| folder.join(name)))
        .find(is_same_release)
}

/// A program that reads standard input and prints its answer.
pub(crate) struct Filter<'a> {
    pub path: &'a Path,
    pub arguments: &'a [String],
    pub ledger: &'a mut Ledger,
}

impl Tool for Filter<'_> {
    const LARGEST_BATCH: usize = 64;

    fn limits(&self) -> &Limits {
        &self.ledger.limits
    }

    fn attempt(&mut self, input: &[u8], limits: &Limits) -> Result<Outcome, Error> {
        let (end, mut child) =
            execute(Command::new(self.path).args(self.arguments), input, limits)?;
        self.ledger.cpu += child.cpu;
        let errors = child.take_errors();
        Ok(match end {
            End::Exited(status) if status.success() => {
                Outcome::Output(frame::into_text(std::mem::take(&mut child.output)))
            }
            End::Exited(status) if status.code() == Some(1) => Outcome::Rejected(errors),
            _ => Outcome::Crash(Crash::diagnose(end, &errors, limits)?),
        })
    }

    fn split(output: &str, members: &[usize]) -> Option<Vec<String>> {
        Some(batch::split_lines(output, members))
    }
}

pub(crate) fn answer(tool: &str, outcome: Outcome) -> Answer {
    match outcome {
        Outcome::Output(text) => Ok(text),
        Outcome::Rejected(errors) => Err(format!("{tool} refuses it: {}", complaint(&errors))),
        Outcome::Crash(crash) => Err(format!("{tool} fails on it: {}", crash.signature)),
    }
}

impl Runner {
    /// The path of `llc` or `llvm-mca`, or why there is none.
    pub fn sibling(&mut self, tool: &'static str) -> Result<PathBuf, String> {
        let llvm = self.llvm().clone();
        let found = self.siblings.entry(tool).or_insert_with(|| beside(&llvm, tool));
        found.clone().ok_or_else(|| format!("there is no {tool} beside this LLVM"))
    }

    /// Compiles modules that name their triple and CPU. Where there are several, only the assembly
    /// of each one's functions is whole. A libLLVM needs no `llc` for this.
    pub fn compile(&mut self, texts: &[&str]) -> Result<Vec<Answer>, Error> {
        let outcomes = if self.llvm().route == Route::Library {
            self.run_all(&Flags { passes: Some(PIPELINE.to_owned()), ..Flags::default() }, texts)?
        } else if texts.is_empty() {
            Vec::new()
        } else {
            let path = &match self.sibling("llc") {
                Ok(path) => path,
                Err(reason) => return Ok(vec![Err(reason); texts.len()]),
            };
            let mut outcomes = vec![None; texts.len()];
            let mut llc = Filter { path, arguments: &[], ledger: &mut self.ledger };
            llc.run_all(texts, &mut outcomes)?;
            outcomes
        };
        let answer =
            |it: Option<_>| Ok(answer("the code generator", it.ok_or(Error::Interrupted)?));
        outcomes.into_iter().map(answer).collect()
    }

    /// What `llvm-mca` says about `assembly`.
    pub fn model(&mut self, arguments: &[String], assembly: &str) -> Result<Answer, Error> {
        Ok(match &self.sibling("llvm-mca") {
            Ok(path) => {
                let mut mca = Filter { path, arguments, ledger: &mut self.ledger };
                answer("llvm-mca", mca.run(assembly.as_bytes())?)
            }
            Err(reason) => Err(reason.clone()),
        })
    }
}
