//! `lanehunt completions` and `lanehunt manual`, both drawn from the command line's definition.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, ValueHint};
use clap_complete::Shell;

use crate::{Cli, print};

#[derive(Args)]
pub struct Completions {
    /// The shell that is to read the script
    shell: Shell,
}

#[derive(Args)]
pub struct Manual {
    /// Where the pages go, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

impl Completions {
    pub fn execute(self) -> Result<u8> {
        // Given standard output, the generator would panic when its reader leaves.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "lanehunt", &mut script);
        print(String::from_utf8(script)?.trim_end())?;
        Ok(0)
    }
}

impl Manual {
    pub fn execute(self) -> Result<u8> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(0)
    }
}
