//! `lanehunt run`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use lanehunt_ir::Module;
use lanehunt_refine::{Judgement, Outcome, RunInput, RunReport, Subject, Verdict, Witness, run};

use crate::{Common, FAULT, INCONCLUSIVE, print};

const HELP: &str = "\
An argument is written:
  5  -1  0x7f  1.5  poison   a scalar
  '<1, 2, poison, 4>'        a vector
  'i32[1, 2, 3]'             a pointer to a new object that holds these values
  'float[0; 64]'             the same, with the values repeated 64 times
  obj1+4                     a pointer 4 bytes into the first such object
  null

Examples:
  lanehunt run sum.ll 'i32[1, 2, 3]' 3 --trace
  lanehunt run copy.ll -f copy 'i8[7; 16]' obj1+1 8
  lanehunt run reduced.ll --witness finding.json

Exit status: 0 it returned, 1 undefined behaviour, 2 bad usage or input, 3 inconclusive";

/// About a second's work.
const FUEL: u64 = 1 << 27;
/// A trace is held in memory.
const TRACED_FUEL: u64 = 1 << 20;
/// Of writes, and of events. `--json` has them all.
const LINES_SHOWN: usize = 16;

#[derive(Args)]
#[command(allow_negative_numbers = true, after_help = HELP)]
pub struct Run {
    /// A .ll or .bc module
    file: PathBuf,
    /// One for each parameter, as below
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
    /// How much work to do before giving up, roughly in instructions [default: 2^27, or 2^20 with --trace]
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
        let fuel = self.fuel.unwrap_or(if self.trace { TRACED_FUEL } else { FUEL });
        let mut report = run(subject, input, Some(fuel), self.trace).map_err(|error| {
            anyhow!("{error}; `lanehunt run --help` shows how to give an input")
        })?;
        match common.json {
            true => print(serde_json::to_string(&report)?)?,
            false => print(abridge(&mut report))?,
        };
        Ok(match report.outcome {
            Outcome::Returned { .. } => 0,
            Outcome::Undefined { .. } => FAULT,
            Outcome::Inconclusive { .. } => INCONCLUSIVE,
        })
    }
}

/// Where the report is too long to read, it says which objects were written but not with what.
fn abridge(report: &mut RunReport) -> String {
    let events = report.events.len();
    if events > LINES_SHOWN {
        report.events.truncate(LINES_SHOWN);
        report.events.push(format!("and {} more; --json shows them", events - LINES_SHOWN));
    }
    if report.written.iter().map(|object| 1 + object.contents.len()).sum::<usize>() > LINES_SHOWN {
        let objects: Vec<_> = report.written.drain(..).map(|object| object.name).collect();
        let more = if objects.len() > LINES_SHOWN { ", ..." } else { "" };
        let names = objects[..objects.len().min(LINES_SHOWN)].join(", ");
        report.events.push(format!("wrote to {names}{more}; --json shows what"));
    }
    report.to_string()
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
