//! Links two versions of a function with `stopwatch.c`, and runs that in a child process.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use crate::backend::{Filter, answer};
use crate::child::End;
use crate::opt::execute;
use crate::tool::Tool;
use crate::{Error, Runner};

/// The name of this machine's CPU. Virtual machines give vague names, so x86 adds its numbers.
pub fn host_cpu() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |key: &str| {
        let mut fields = info.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
    };
    let numbers = ["cpu family", "model", "CPU implementer", "CPU part"].into_iter();
    let numbers: Vec<_> =
        numbers.filter_map(|key| Some(format!("{key} {}", field(key)?))).collect();
    format!("{} ({})", field("model name").unwrap_or(std::env::consts::ARCH), numbers.join(", "))
}

impl Runner {
    /// Times `lanehunt_before` and `lanehunt_after`, which `modules` define, on the objects that
    /// the assembly `data` defines. Returns the nanoseconds of a call of each, round by round.
    pub fn time(
        &mut self,
        modules: [&str; 2],
        data: &str,
    ) -> Result<Result<Vec<[f64; 2]>, String>, Error> {
        let mut files =
            vec![("data.s", data.into()), ("main.c", include_str!("stopwatch.c").into())];
        for (name, module) in ["before.s", "after.s"].into_iter().zip(modules) {
            match self.compile(&[module])?.remove(0) {
                Ok(assembly) => files.push((name, assembly)),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        let written = tempfile::tempdir().and_then(|folder| {
            files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
            Ok(folder)
        });
        let folder = match written {
            Ok(folder) => folder,
            Err(error) => return Ok(Err(format!("cannot write temporary files: {error}"))),
        };
        let path = |name: &str| folder.path().join(name).display().to_string();
        let arguments = files.iter().map(|(name, _)| path(name));
        let flags = ["-O1".into(), "-no-pie".into(), "-lm".into(), "-o".into(), path("stopwatch")];
        let arguments: Vec<_> = arguments.chain(flags).collect();
        let mut cc =
            Filter { path: Path::new("cc"), arguments: &arguments, ledger: &mut self.ledger };
        let ran = cc.run(b"").and_then(|linked| match answer("cc", linked) {
            Ok(_) => self.run_stopwatch(&path("stopwatch")),
            Err(reason) => Ok(Err(reason)),
        });
        match ran {
            Err(error @ Error::Start { .. }) => Ok(Err(error.to_string())),
            ran => ran,
        }
    }

    fn run_stopwatch(&mut self, path: &str) -> Result<Result<Vec<[f64; 2]>, String>, Error> {
        let (end, child) = execute(&mut Command::new(path), b"", &self.ledger.limits)?;
        let round = |line: &str| {
            let (before, after) = line.split_once(' ')?;
            Some([before.parse().ok()?, after.parse().ok()?])
        };
        Ok(match end {
            End::Exited(status) if status.success() => {
                Ok(String::from_utf8_lossy(&child.output).lines().filter_map(round).collect())
            }
            End::Exited(status) if status.signal() == Some(libc::SIGILL) => {
                Err(format!("{} lacks one of its instructions", host_cpu()))
            }
            End::Exited(status) => Err(format!("called over and over, it ends with {status}")),
            End::Interrupted => return Err(Error::Interrupted),
            _ => Err("called over and over, it takes too long".to_owned()),
        })
    }
}
