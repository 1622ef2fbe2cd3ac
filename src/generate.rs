//! `lanehunt gen`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use lanehunt_generate::{Target, from_seed};
use lanehunt_hunt::dialect;
use serde_json::json;

use crate::{Common, print};

#[derive(Args)]
pub struct Generate {
    /// The pass that the programs aim at: slp, lv, gep, inline, mlir-inline or cost
    #[arg(default_value_t = Target::Slp)]
    target: Target,
    /// How many to print; they are those of a hunt with the same seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    programs: u64,
    /// Names the sequence of programs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The number of the first program
    #[arg(long, value_name = "N", default_value_t = 0)]
    first: u64,
    /// Write each program to a file of its own in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "json")]
    out: Option<PathBuf>,
}

impl Generate {
    pub fn execute(self, common: &Common) -> Result<u8> {
        let Self { target, programs, seed, first, out } = self;
        let version = dialect(&common.llvm()?)?;
        if let Some(folder) = &out {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        for index in first..first.saturating_add(programs) {
            let program = from_seed(target, version, seed, index);
            let mut text = program.text(version);
            if let Some(folder) = &out {
                let path = folder.join(format!("{target}-{seed}-{index:06}.ll"));
                fs::write(&path, text)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                continue;
            }
            if common.json {
                let (flags, features) = (program.flags, program.features);
                text =
                    json!({ "program": index, "flags": flags, "features": features, "ir": text })
                        .to_string();
            }
            if !print(text)? {
                break;
            }
        }
        Ok(0)
    }
}
