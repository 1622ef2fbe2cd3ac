//! `lanehunt run`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use lanehunt_ir::Module;
use lanehunt_refine::{Judgement, Outcome, RunInput, Subject, Verdict, Witness, run};

use crate::{Common, FAULT, INCONCLUSIVE, print};

#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Exit status: 0 it returned, 1 undefined behaviour, 2 bad usage or input, 3 inconclusive"
)]
pub struct Run {
    /// A .ll or .bc module
    file: PathBuf,
    /// One for each parameter: 5, poison, '<1.5, 2>'; for a pointer null, 'i32[1, 2]',
    /// 'float[0; 64]', or obj1+4, which leads into the first such object
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    /// The function to run [default: the only one, or else main]
    #[arg(long, short, value_name = "NAME")]
    function: Option<String>,
    /// Take the input from a finding.json, or from what `check --json` printed
    #[arg(long, value_name = "JSON", conflicts_with_all = ["arguments", "vscale"])]
    witness: Option<PathBuf>,
    /// Print each instruction as it runs, with its result
    #[arg(long)]
    trace: bool,
    /// The multiplier of scalable vectors [default: the least that the function allows]
    #[arg(long, value_name = "N")]
    vscale: Option<u32>,
    /// How much work to do before giving up
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
}

impl Run {
    pub fn execute(self, common: &Common) -> Result<u8> {
        let module = common.load(&self.file)?;
        let named = self.function.as_deref().map(|name| name.trim_start_matches('@'));
        let witness = self.witness.as_deref().map(|path| read_witness(path, named)).transpose()?;
        let named = named.or(witness.as_ref().map(|(function, _)| function.as_str()));
        let subject = choose(&module, named).with_context(|| self.file.display().to_string())?;
        let input = match &witness {
            Some((_, witness)) => RunInput::Witness(witness),
            None => RunInput::Arguments { values: &self.arguments, vscale: self.vscale },
        };
        let report = run(subject, input, self.fuel, self.trace)?;
        match common.json {
            true => print(serde_json::to_string(&report)?)?,
            false => print(&report)?,
        };
        Ok(match report.outcome {
            Outcome::Returned { .. } => 0,
            Outcome::Undefined { .. } => FAULT,
            Outcome::Inconclusive { .. } => INCONCLUSIVE,
        })
    }
}

fn choose<'m>(module: &'m Module, named: Option<&str>) -> Result<Subject<'m>> {
    let mut all = module.definitions().map(|(id, _)| Subject { module, id });
    match (named, all.next(), all.next()) {
        (Some(name), ..) => {
            Subject::find(module, name).with_context(|| format!("no @{name} is defined"))
        }
        (None, None, _) => bail!("no function is defined"),
        (None, Some(only), None) => Ok(only),
        _ => Subject::find(module, "main").context("name one of its functions with --function"),
    }
}

/// The witness against the function `named`, or else the first, with its function's name.
fn read_witness(path: &Path, named: Option<&str>) -> Result<(String, Witness)> {
    let place = path.display();
    let json = fs::read(path).with_context(|| format!("cannot read {place}"))?;
    let mut witnesses = Vec::new();
    for judgement in serde_json::Deserializer::from_slice(&json).into_iter() {
        let Judgement { function, verdict, .. } = judgement.with_context(|| place.to_string())?;
        if let Verdict::Miscompile(fault) = verdict {
            witnesses.push((function, fault.witness));
        }
    }
    let position = witnesses.iter().position(|(function, _)| Some(function.as_str()) == named);
    witnesses
        .into_iter()
        .nth(position.unwrap_or(0))
        .with_context(|| format!("{place} holds no witness"))
}
