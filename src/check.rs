//! `lanehunt check`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use lanehunt_hunt::{Input, check_all, check_pass};
use lanehunt_ir::Module;
use lanehunt_passes::{Flags, Runner};
use lanehunt_refine::{Judgement, Options, Pair, PairError, Verdict};
use lanehunt_refine::{keep_queries_in, pair_by_name, pair_within};
use serde::Serialize;

use crate::{Common, FAULT, INCONCLUSIVE, Oracle, print};

#[derive(Args)]
#[command(after_help = "\
Examples:
  lanehunt check before.ll after.ll
  lanehunt check pair.ll
  lanehunt check test.ll -- -passes=slp-vectorizer -mcpu=skylake
  lanehunt check test.ll -- mlir-opt --inline

Exit status: 0 no fault, 1 a fault, 2 bad usage or input, 3 inconclusive")]
pub struct Check {
    /// A .ll, .bc or .mlir module. Alone, its @src is compared with its @tgt, or else its RUN lines run
    source: PathBuf,
    /// The module after a pass; functions are matched by name
    #[arg(conflicts_with = "flags")]
    target: Option<PathBuf>,
    /// How functions are judged
    #[arg(long, value_enum, default_value_t = Oracle::Prove)]
    oracle: Oracle,
    /// Use the prover alone; only its counterexamples are run
    #[arg(long, conflicts_with = "oracle")]
    no_runs: bool,
    /// Write each query to the solver into this folder, as SMT-LIB
    #[arg(long, value_name = "DIR")]
    emit_smt: Option<PathBuf>,
    /// Flags for opt, or `mlir-opt` and its flags, in place of the RUN lines
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    judgement: &'a Judgement,
    #[serde(flatten)]
    run: Option<&'a Run>,
}

/// How the target was made.
#[derive(Serialize)]
pub struct Run {
    pub llvm: String,
    pub flags: Vec<String>,
}

/// Fewer verdicts are seen at a glance, and need no total.
const LEAST_TO_TOTAL: usize = 10;

pub struct Verdicts {
    oracle: lanehunt_refine::Oracle,
    json: bool,
    status: u8,
    counts: BTreeMap<&'static str, usize>,
    /// The first failure to print.
    printed: Result<()>,
}

impl Verdicts {
    pub fn new(json: bool) -> Self {
        let oracle = lanehunt_refine::Oracle::Test;
        Self { oracle, json, status: 0, counts: BTreeMap::new(), printed: Ok(()) }
    }

    pub fn print(&mut self, text: impl Display) {
        if self.printed.is_ok() {
            self.printed = print(text).map(drop);
        }
    }

    pub fn show(&mut self, judgement: &Judgement, run: Option<&Run>) {
        if judgement.verdict.is_fault() {
            self.status = FAULT;
        } else if matches!(judgement.verdict, Verdict::Inconclusive { .. }) && self.status == 0 {
            self.status = INCONCLUSIVE;
        }
        *self.counts.entry(judgement.verdict.name()).or_default() += 1;
        let json =
            || serde_json::to_string(&Line { judgement, run }).expect("its keys are strings");
        self.print(if self.json { json() } else { judgement.to_string() });
    }

    fn check_pairs(mut self, pairs: &[Pair]) -> Result<u8> {
        check_all(pairs, &Options::default(), self.oracle, &mut |judgement| {
            self.show(&judgement, None)
        });
        self.finish()
    }

    pub fn finish(mut self) -> Result<u8> {
        if !self.json && self.counts.values().sum::<usize>() >= LEAST_TO_TOTAL {
            let counts = self.counts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
            self.print(format!("In all: {}", counts.collect::<Vec<_>>().join(", ")));
        }
        self.printed.map(|()| self.status)
    }
}

impl Check {
    pub fn execute(self, common: &Common) -> Result<u8> {
        let oracle = match self.oracle {
            _ if self.no_runs => lanehunt_refine::Oracle::ProveOnly,
            Oracle::Test => lanehunt_refine::Oracle::Test,
            Oracle::Prove => lanehunt_refine::Oracle::Prove,
        };
        if let Some(folder) = &self.emit_smt {
            keep_queries_in(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let mut verdicts = Verdicts { oracle, ..Verdicts::new(common.json) };
        let input = Input::open(&self.source)?;
        if let Some(target) = &self.target {
            let files = format!("{} against {}", input.name, target.display());
            let (mut source, mut target) = (common.parse(&input)?, common.load(target)?);
            share_layout(&mut source, &mut target);
            return verdicts.check_pairs(&pair_by_name(&source, &target).context(files)?);
        }
        if input.is_mlir() {
            let (runs, mut runner) = (input.mlir_runs(&self.flags)?, common.runner()?);
            let name = input.name.clone();
            for part in input.parts() {
                let source = part.parse_through(&mut runner)?;
                if source.definitions().next().is_some() {
                    check_runs(&mut runner, &part, source, &runs, &mut verdicts)?;
                }
            }
            ensure!(!verdicts.counts.is_empty(), "{name} defines no function");
            return verdicts.finish();
        }
        let source = common.parse_or_upgrade(&input)?;
        ensure!(source.definitions().next().is_some(), "{} defines no function", input.name);
        let runs = if self.flags.is_empty() {
            match pair_within(&source) {
                Err(PairError::NoSource) => input.run_lines()?,
                pairs => return verdicts.check_pairs(&pairs.context(input.name)?),
            }
        } else {
            vec![Flags::parse(&self.flags)?]
        };
        if runs.is_empty() {
            bail!(
                "{} has no @src and @tgt, and no RUN line with opt; \
                 name a second file, or give opt's flags after `--`",
                input.name
            );
        }
        check_runs(&mut common.runner()?, &input, source, &runs, &mut verdicts)?;
        verdicts.finish()
    }
}

/// `opt` fills in a missing layout before any pass runs, so it held for both sides.
fn share_layout(source: &mut Module, target: &mut Module) {
    if source.layout.text().is_empty() {
        source.layout.clone_from(&target.layout);
    } else if target.layout.text().is_empty() {
        target.layout.clone_from(&source.layout);
    }
}

fn check_runs(
    runner: &mut Runner,
    input: &Input,
    source: Module,
    runs: &[Flags],
    verdicts: &mut Verdicts,
) -> Result<()> {
    ensure!(runs.iter().any(Flags::has_passes), "the flags name no pass; add -passes=... or -O2");
    let runs: Vec<&Flags> = runs.iter().filter(|flags| flags.has_passes()).collect();
    for (flags, mut source) in runs.iter().zip(vec![source; runs.len()]) {
        let run = Run { llvm: runner.compiler(flags)?, flags: flags.words() };
        let mut heading = (!verdicts.json).then(|| format!("{}: {}", run.llvm, flags.invocation()));
        check_pass(runner, input, &mut source, flags, verdicts.oracle, &mut |judgement| {
            heading.take().into_iter().for_each(|heading| verdicts.print(heading));
            verdicts.show(&judgement, Some(&run));
        })?;
        eprint!("{}", runner.take_warnings());
    }
    Ok(())
}
