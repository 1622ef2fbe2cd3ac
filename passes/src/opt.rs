//! Runs an `opt` binary.

use std::path::Path;
use std::process::Command;

use crate::child::{Child, End};
use crate::runner::Ledger;
use crate::tool::Tool;
use crate::{Crash, CrashKind, Error, Flags, Limits, NO_TARGET, Outcome, complaint, frame};

pub(crate) struct Opt<'a> {
    pub path: &'a Path,
    pub flags: &'a Flags,
    pub ledger: &'a mut Ledger,
}

/// Runs `command` to its end. Returns how it ended, and the child with its output.
pub(crate) fn execute(
    command: &mut Command,
    input: &[u8],
    limits: &Limits,
) -> Result<(End, Child), Error> {
    let mut child = Child::spawn(command).map_err(|error| Error::Start {
        path: command.get_program().into(),
        reason: error.to_string(),
    })?;
    Ok((child.finish(input, limits), child))
}

impl Tool for Opt<'_> {
    fn limits(&self) -> &Limits {
        &self.ledger.limits
    }

    fn run(&mut self, input: &[u8]) -> Result<Outcome, Error> {
        let limits = self.ledger.limits.for_input(input.len());
        let outcome = self.attempt(input, &limits)?;
        // A bare failure is the flags' fault if an empty module fails too.
        if matches!(outcome, Outcome::Crash(Crash { kind: CrashKind::Exit, .. }))
            && let Outcome::Crash(Crash { kind: CrashKind::Exit, log, .. }) =
                self.attempt(b"", &limits)?
        {
            return Err(Error::Flags(format!("LLVM refuses the flags: {}", complaint(&log))));
        }
        Ok(outcome)
    }

    fn attempt(&mut self, input: &[u8], limits: &Limits) -> Result<Outcome, Error> {
        let mut command = Command::new(self.path);
        // Ours come last, so that no spelling of `-o` among the flags can win.
        command.args(self.flags.words()).args(["-S", "-o", "-", "-"]);
        let (end, mut child) = execute(&mut command, input, limits)?;
        self.ledger.cpu += child.cpu;
        let errors = child.take_errors();
        let quoted_after = |marker| errors.split_once(marker)?.1.split('\'').next();
        if let Some(triple) = quoted_after("failed to create target machine for '")
            .or_else(|| quoted_after("unrecognized architecture '"))
        {
            return Ok(Outcome::Rejected(format!("{NO_TARGET} '{triple}'")));
        }
        let code = if let End::Exited(status) = end { status.code() } else { None };
        Ok(if code == Some(0) {
            self.ledger.warnings = errors;
            Outcome::Output(frame::into_text(std::mem::take(&mut child.output)))
        } else if code == Some(1) && errors.contains("input module is broken") {
            Outcome::Rejected(
                errors
                    .lines()
                    .filter(|l| !l.contains("input module is broken"))
                    .collect::<Vec<_>>()
                    .join("\n"),
            )
        } else if code == Some(1)
            && !errors.contains("LLVM ERROR")
            && let Some(start) = errors.find("<stdin>:")
        {
            Outcome::Rejected(errors[start..].to_owned())
        } else {
            Outcome::Crash(Crash::diagnose(end, &errors, limits)?)
        })
    }
}
