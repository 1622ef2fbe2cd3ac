//! The compilers under test, text in and text out.
//!
//! [`Llvm::find`] locates an `opt` or a libLLVM, and a [`Runner`] runs it, or the [`Mlir`] of
//! its release. They always run in a child process, so whatever they do costs one case.
//!
//! ```
//! use lanehunt_passes::{Flags, Limits, Llvm, Outcome, Runner};
//!
//! let mut runner = Runner::new(&Llvm::find(None)?, Limits::default());
//! let source = b"define i8 @f(i8 %x) { %y = mul i8 %x, 2  ret i8 %y }";
//! let outcome = runner.run(&Flags::parse(["-passes=instcombine"])?, source)?;
//! assert!(matches!(outcome, Outcome::Output(text) if text.contains("shl i8 %x, 1")));
//! # Ok::<(), lanehunt_passes::Error>(())
//! ```

mod backend;
mod batch;
mod capi;
mod child;
mod crash;
mod decompose;
mod flags;
mod frame;
mod library;
mod lli;
mod locate;
mod logged;
mod mlir;
mod opt;
mod run_line;
mod runner;
mod stages;
mod stopwatch;
mod sys;
mod tool;
mod vary;
mod worker;

use std::path::PathBuf;

pub use child::Limits;
pub use crash::{Crash, CrashKind};
pub use flags::Flags;
pub use lli::{Execution, Lli};
pub use locate::{Llvm, Route, Version};
pub use mlir::Mlir;
pub use run_line::{RunLineError, each_run_line, run_lines};
pub use runner::Runner;
pub use stopwatch::host_cpu;
pub use sys::own_cpu_time;

/// What LLVM made of one module.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// What it printed, which a faulty compiler may have garbled.
    Output(String),
    /// It could not parse the input, or the input did not verify. Holds LLVM's message, in which
    /// the input is called `<stdin>`.
    Rejected(String),
    Crash(Crash),
}

/// A failure that is not about any one module.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}; `lanehunt doctor` lists the LLVMs here and how to get others")]
    NotFound(String),
    #[error(
        "found no mlir-opt and mlir-translate of LLVM {0}; \
         `apt install mlir-{0}-tools`, or give --llvm a build that has them"
    )]
    NoMlir(u32),
    #[error("cannot run {}: {reason}", path.display())]
    Start { path: PathBuf, reason: String },
    #[error("{0}")]
    Flags(String),
    #[error("interrupted")]
    Interrupted,
}

/// Whether `input` is bitcode, bare or in Apple's wrapper.
pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(b"BC\xC0\xDE") || input.starts_with(b"\xDE\xC0\x17\x0B")
}

/// Without its target a vectorizer does nothing, so carrying on as `opt` does would check nothing.
const NO_TARGET: &str = "this LLVM has no target for";

/// The complaint in a tool's standard error, without the tool's name or its advice to try `--help`.
fn complaint(errors: &str) -> &str {
    let line = errors.lines().find(|line| !line.trim().is_empty()).unwrap_or("it gave no reason");
    let line = line
        .split_once(": ")
        .filter(|(tool, _)| !tool.contains(' '))
        .map_or(line, |(_, rest)| rest);
    line.split_once(".  Try: ").map_or(line, |(complaint, _)| complaint)
}

/// Whether `word` is `tool` or `tool-N`, or a path to one.
fn is_tool(word: &str, tool: &str) -> bool {
    let suffix = word.rsplit('/').next().and_then(|name| name.strip_prefix(tool));
    let is_release =
        |suffix: &str| suffix.strip_prefix('-').is_some_and(|n| n.parse::<u32>().is_ok());
    suffix.is_some_and(|suffix| suffix.is_empty() || is_release(suffix))
}
