//! Runs a module as machine code.

use std::path::PathBuf;
use std::process::Command;

use crate::child::End;
use crate::locate::version_of_tool;
use crate::opt::execute;
use crate::{Error, Limits, Llvm, Version, complaint};

/// An `lli` that has been seen to start.
#[derive(Clone, Debug)]
pub struct Lli {
    path: PathBuf,
    pub version: Version,
}

/// What a module left behind.
pub struct Execution {
    pub output: Vec<u8>,
    /// The gist of how it ended, for when the output is cut short.
    pub ending: String,
}

impl Lli {
    /// The `lli` of `llvm`'s release, so that both read the same IR.
    pub fn of(llvm: &Llvm) -> Option<Self> {
        llvm.companions().into_iter().find_map(|(folder, suffix)| {
            let path = folder.join(format!("lli{suffix}"));
            let version = path.is_file().then(|| version_of_tool(&path).ok())???;
            (version.major() == llvm.version.major()).then_some(Self { path, version })
        })
    }

    /// Compiles `module` for this machine without optimising it, and calls its `main`. Gives `None`
    /// if that passes the limits.
    pub fn run(&self, module: &str) -> Result<Option<Execution>, Error> {
        let limits = Limits::default().for_input(module.len() / 10);
        let (end, mut child) =
            execute(Command::new(&self.path).args(["-O0", "-"]), module.as_bytes(), &limits)?;
        let End::Exited(status) = end else { return Ok(None) };
        let errors = child.take_errors();
        let ending = match errors.lines().find(|line| line.to_lowercase().contains("error:")) {
            Some(line) => complaint(line).to_owned(),
            None => status.to_string(),
        };
        Ok(Some(Execution { output: std::mem::take(&mut child.output), ending }))
    }
}
