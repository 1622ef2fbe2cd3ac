//! What went wrong in LLVM, and a signature that repeats of it share.

use crate::child::{End, Limits};
use crate::{Error, complaint};

const FRAMES_IN_SIGNATURE: usize = 3;
const LINES_IN_LOG: usize = 60;
/// Fatal errors that a misspelt CPU causes, and no pass.
const WRONG_CPU: [&str; 2] = ["ERROR: 64-bit code requested on a", "target requires an RV"];
/// Fatal errors of a plugin that is missing, or was built for another LLVM.
const WRONG_PLUGIN: [&str; 3] =
    ["ERROR: Could not load library", "ERROR: Plugin entry point", "ERROR: Wrong API version"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrashKind {
    Assertion,
    FatalError,
    Signal,
    Exit,
    Hang,
    Memory,
    Flood,
    InvalidOutput,
    /// Valid output that no inliner may give, whatever it computes.
    WrongStructure,
}

impl CrashKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Assertion => "assertion",
            Self::FatalError => "fatal-error",
            Self::Signal => "signal",
            Self::Exit => "exit",
            Self::Hang => "hang",
            Self::Memory => "memory",
            Self::Flood => "flood",
            Self::InvalidOutput => "invalid-output",
            Self::WrongStructure => "wrong-structure",
        }
    }
}

/// Any failure of LLVM on valid input, hangs and invalid output among them.
#[derive(Clone, Debug, PartialEq)]
pub struct Crash {
    pub kind: CrashKind,
    /// One line, free of addresses and of the input's names.
    pub signature: String,
    /// The start of what LLVM said about it.
    pub log: String,
}

impl Crash {
    fn new(kind: CrashKind, signature: impl Into<String>, log: &str) -> Self {
        let lines =
            log.lines().take(LINES_IN_LOG).map(|line| &line[..line.floor_char_boundary(400)]);
        Self { kind, signature: signature.into(), log: lines.collect::<Vec<_>>().join("\n") }
    }

    /// Output that does not parse or verify. The first line of `complaint` says why.
    pub fn invalid_output(complaint: &str) -> Self {
        let first = complaint.lines().next().unwrap_or_default();
        let reason = first.split_once("error: ").map_or(first, |(_, reason)| reason);
        let words = reason.split(' ').map(|word| {
            let particular = word.contains(|c: char| c.is_ascii_digit() || "%@".contains(c));
            if particular { "_" } else { word }
        });
        Self::new(CrashKind::InvalidOutput, words.collect::<Vec<_>>().join(" "), complaint)
    }

    /// Explains a child's bad end from what it wrote to standard error.
    pub(crate) fn diagnose(end: End, errors: &str, limits: &Limits) -> Result<Self, Error> {
        let past = |kind, what, limit| Self::new(kind, what, &format!("stopped after {limit}"));
        Ok(match end {
            End::Interrupted => return Err(Error::Interrupted),
            End::OutOfTime => {
                let dump = errors.find("Stack dump").map_or("", |start| &errors[start..]);
                past(CrashKind::Hang, "no answer", format!("{:?}\n{dump}", limits.time))
            }
            End::OutOfMemory => past(
                CrashKind::Memory,
                "too much memory",
                format!("{} MiB", limits.memory_bytes >> 20),
            ),
            End::Flooded => past(
                CrashKind::Flood,
                "too much output",
                format!("{} MiB", limits.output_bytes >> 20),
            ),
            End::Exited(_) if WRONG_CPU.iter().any(|message| errors.contains(message)) => {
                return Err(Error::Flags(format!("LLVM refuses the CPU: {}", complaint(errors))));
            }
            End::Exited(_) if WRONG_PLUGIN.iter().any(|message| errors.contains(message)) => {
                return Err(Error::Flags(format!(
                    "LLVM refuses the plugin: {}",
                    complaint(errors)
                )));
            }
            End::Exited(status) => Self::from_message(errors).unwrap_or_else(|| {
                let frames = top_frames(errors);
                match (status.code(), frames.is_empty()) {
                    (_, false) => Self::new(CrashKind::Signal, frames.join(" < "), errors),
                    (Some(_), true) => Self::new(CrashKind::Exit, status.to_string(), errors),
                    (None, true) => {
                        let signal = status.to_string().replace(" (core dumped)", "");
                        Self::new(CrashKind::Signal, signal, errors)
                    }
                }
            }),
        })
    }

    fn from_message(errors: &str) -> Option<Self> {
        let from = |marker| Some(&errors[errors.find(marker)?..]);
        let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
        if let Some(assertion) = from("Assertion `").or_else(|| from("Assertion failed")) {
            let line_start =
                errors[..errors.len() - assertion.len()].rfind('\n').map_or(0, |n| n + 1);
            return Some(Self::new(
                CrashKind::Assertion,
                first_line(assertion),
                &errors[line_start..],
            ));
        }
        if let Some(unreachable) = from("UNREACHABLE executed") {
            let before = errors[..errors.len() - unreachable.len()].lines().last();
            let signature = format!("UNREACHABLE executed: {}", before.unwrap_or_default());
            return Some(Self::new(CrashKind::Assertion, signature, errors));
        }
        let fatal = from("LLVM ERROR: ")?;
        Some(if fatal.starts_with("LLVM ERROR: Broken ") {
            let complaint = errors.lines().skip_while(|line| line.contains("(ignoring "));
            Self::invalid_output(&complaint.collect::<Vec<_>>().join("\n"))
        } else if fatal.starts_with("LLVM ERROR: out of memory") {
            Self::new(CrashKind::Memory, "too much memory", fatal)
        } else {
            Self::new(CrashKind::FatalError, first_line(fatal), fatal)
        })
    }
}

/// The innermost named functions of LLVM's stack dump, below its signal handler.
fn top_frames(errors: &str) -> Vec<&str> {
    let names = errors.lines().filter_map(|line| {
        let line = line.trim_start().trim_start_matches('#');
        let (_, from_address) = line.split_once(" 0x")?;
        let symbol = from_address.split_once(' ')?.1;
        let name = symbol.split(['(', '<']).next()?.split(" + ").next()?.trim();
        line.starts_with(|c: char| c.is_ascii_digit()).then_some(name)
    });
    let of_the_pass = |name: &&str| {
        (name.contains("llvm::") || name.contains("mlir::")) && !name.starts_with("llvm::sys::")
    };
    names.filter(of_the_pass).take(FRAMES_IN_SIGNATURE).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    fn diagnose(errors: &str) -> (CrashKind, String) {
        let end = End::Exited(ExitStatus::from_raw(libc::SIGSEGV));
        let crash = Crash::diagnose(end, errors, &Limits::default()).unwrap();
        (crash.kind, crash.signature)
    }

    #[test]
    fn a_signal_is_known_by_its_top_frames() {
        let dump = "Stack dump:\n0.\tProgram arguments: opt\n\
            0  libLLVM.so 0x00007f01 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 57\n\
            1  libc.so.6  0x00007f02\n\
            2  libLLVM.so 0x00007f03 llvm::Value::getName() const + 4\n \
            #3 0x00007f04 llvm::BoUpSLP::vectorizeTree(llvm::TreeEntry*) (/lib/libLLVM.so+0x4)\n";
        let frames = "llvm::Value::getName < llvm::BoUpSLP::vectorizeTree";
        assert_eq!(diagnose(dump), (CrashKind::Signal, frames.to_owned()));
    }

    #[test]
    fn an_assertion_is_known_by_its_text_and_not_its_line() {
        let errors =
            "opt: /src/SLP.cpp:812: void f(): Assertion `VF > 1 && \"one lane\"' failed.\n";
        let text = "Assertion `VF > 1 && \"one lane\"' failed.";
        assert_eq!(diagnose(errors), (CrashKind::Assertion, text.to_owned()));
    }

    #[test]
    fn a_verifier_failure_is_known_by_its_complaint() {
        let errors = "Instruction does not dominate all uses!\n  %1 = add i8 %2, 1\n\
            LLVM ERROR: Broken module found, compilation aborted!\n";
        let complaint = "Instruction does not dominate all uses!";
        assert_eq!(diagnose(errors), (CrashKind::InvalidOutput, complaint.to_owned()));
    }
}
