//! `lanehunt cost`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use lanehunt_hunt::{Appraiser, Detail, Input};
use lanehunt_passes::Flags;

use crate::Common;
use crate::check::{Run, Verdicts};

#[derive(Args)]
#[command(after_help = "\
Examples:
  lanehunt cost test.ll
  lanehunt cost test.ll --measure -- -passes=slp-vectorizer -mcpu=skylake
  lanehunt cost before.ll after.ll

Exit status: 0 plausible, 1 suspicious or a crash, 2 bad usage or input, 3 inconclusive")]
pub struct Cost {
    /// A .ll or .bc module. Alone, its RUN lines run
    source: PathBuf,
    /// The module after a pass, for the checks that need no claim
    target: Option<PathBuf>,
    /// Time both versions on this CPU, if it can run them
    #[arg(long)]
    measure: bool,
    /// Flags for opt, in place of the RUN lines; with two files, the triple and CPU
    #[arg(last = true)]
    flags: Vec<String>,
}

impl Cost {
    pub fn execute(self, common: &Common) -> Result<u8> {
        let detail = if self.measure { Detail::Timings } else { Detail::Figures };
        let source = Input::open(&self.source)?;
        let target = self.target.as_deref().map(Input::open).transpose()?;
        let mut runs = match self.flags.is_empty() && target.is_none() {
            true => source.run_lines()?,
            false => vec![Flags::parse(&self.flags)?],
        };
        ensure!(!runs.iter().any(Flags::is_mlir), "MLIR has no cost model to judge");
        ensure!(
            !runs.is_empty(),
            "{} has no RUN line with opt; name a second file, or give opt's flags after `--`",
            source.name
        );
        if target.is_some() {
            ensure!(!runs[0].has_passes(), "with two files no pass runs; leave out the passes");
        } else {
            runs.retain(Flags::has_passes);
            ensure!(!runs.is_empty(), "the flags name no pass; add -passes=... or -O2");
        }
        let (mut runner, mut verdicts) = (common.runner()?, Verdicts::new(common.json));
        for flags in &runs {
            let run = Run { llvm: runner.llvm().to_string(), flags: flags.words() };
            let mut appraiser = Appraiser::new(&mut runner, flags, detail);
            let (judgements, heading) = match &target {
                Some(target) => (appraiser.pair(&source, target)?, run.llvm.clone()),
                None => (appraiser.file(&source)?, format!("{}: {}", run.llvm, flags.invocation())),
            };
            ensure!(
                !judgements.is_empty(),
                "{} defines no function that the passes keep",
                source.name
            );
            if !common.json {
                verdicts.print(heading);
            }
            judgements.iter().for_each(|judgement| verdicts.show(judgement, Some(&run)));
        }
        verdicts.finish()
    }
}
