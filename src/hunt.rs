//! `lanehunt hunt`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, value_parser};
use lanehunt_generate::Target;
use lanehunt_hunt::{
    Budget, Campaign, Corpus, Event, Group, Known, Shard, Sources, Start, Summary, runnable,
};
use lanehunt_passes::{Flags, Llvm};

use crate::outcome::{describe, progress};
use crate::{Common, FAULT, INTERRUPTED, Oracle, Releases, catch_interrupts, line_eraser, print};

#[derive(Args)]
pub struct Hunt {
    /// The passes to hunt: slp, lv, gep, inline, mlir-inline, cost [default: all that can run]
    #[arg(value_name = "TARGET")]
    targets: Vec<Target>,
    /// Mutate the modules in these files or folders under their RUN lines, instead of generating
    #[arg(long, value_name = "DIR", num_args = 1..)]
    from: Vec<PathBuf>,
    /// How long to hunt, such as 90s, 10m or 8h
    #[arg(long, default_value = "60s", value_parser = duration)]
    time: Duration,
    /// Run this many programs instead; the results then follow from the seed alone
    #[arg(long, value_name = "N", conflicts_with = "time")]
    programs: Option<u64>,
    /// Names the sequence of programs [default: 0 with --programs, else random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Programs in flight at once [default: all cores]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Run part I of N, which may count from 0 or from 1; `lanehunt merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Where findings go; those that are there already stay, and an unfinished hunt resumes
    #[arg(long, value_name = "DIR", default_value = "lanehunt-out")]
    out: PathBuf,
    /// How programs are judged
    #[arg(long, value_enum, default_value_t = Oracle::Prove)]
    oracle: Oracle,
    /// The share of the time that goes to proofs; at 100 every program has one
    #[arg(long, value_name = "PERCENT", default_value_t = 10, value_parser = value_parser!(u8).range(0..=100))]
    proof_share: u8,
    /// Store findings as they were generated, grouped only by their symptoms
    #[arg(long, conflicts_with = "releases")]
    no_reduce: bool,
    /// The faults already seen: a hunt's folder, or one of findings [default: those shipped with lanehunt]
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    /// Count the shipped faults as known beside those of --known
    #[arg(long, requires = "known")]
    with_shipped: bool,
    /// Exit with 1 if a fault is not known
    #[arg(long)]
    fail_on_new: bool,
    /// Report only what this LLVM gets right; it is named as for --llvm
    #[arg(long, value_name = "LLVM")]
    baseline: Option<OsString>,
    #[command(flatten)]
    releases: Releases,
    /// Flags for opt, laid over each program's own
    #[arg(last = true)]
    flags: Vec<String>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = units
        .iter()
        .find_map(|(unit, seconds)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds));
    (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
        .ok_or("expected a time such as 90s, 10m or 8h")
}

impl Hunt {
    fn load(&self, llvm: &Llvm, flags: &Flags) -> Result<Corpus> {
        let sources = Sources { paths: &self.from, targets: &self.targets, flags, out: &self.out };
        let corpus = sources.load(llvm, &mut |reason| eprintln!("Leaving out {reason}"))?;
        let Corpus { files, functions, .. } = corpus;
        let first = corpus.first_round();
        eprintln!("Given: files {files}, functions {functions}; mutants follow program {first}");
        Ok(corpus)
    }

    pub fn execute(self, common: &Common) -> Result<u8> {
        let (flags, llvm) = (Flags::parse(&self.flags)?.with_absolute_plugins(), common.llvm()?);
        let skip = |target, reason| eprintln!("Leaving out {target}: {reason}");
        let baseline = self.baseline.as_deref().map(|it| Llvm::find(Some(it))).transpose()?;
        let given = (!self.from.is_empty()).then(|| self.load(&llvm, &flags)).transpose()?;
        let mut targets = vec![Target::Mutants];
        if given.is_none() {
            targets = runnable(&self.targets, &llvm, &flags, skip)?;
            if let Some(baseline) = &baseline {
                targets = runnable(&targets, baseline, &flags, skip)?;
            }
        }
        let mut known = Known::default();
        self.known.iter().try_for_each(|folder| known.add_folder(folder))?;
        if self.known.is_empty() || self.with_shipped {
            known.add_shipped();
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut campaign = Campaign {
            flags,
            llvm,
            targets,
            given,
            budget: self.programs.map_or(Budget::Time(self.time), Budget::Programs),
            seed: self.seed,
            shard: self.shard.unwrap_or(Shard::WHOLE),
            jobs: self.jobs.map_or(cores, usize::from),
            proof_share: if self.oracle == Oracle::Test { 0 } else { self.proof_share },
            reduces: !self.no_reduce,
            releases: self.releases.find()?,
            baseline,
            known,
            reduces_all: self.fail_on_new,
            folder: self.out,
        };
        let interrupt = catch_interrupts()?;
        let clear = line_eraser().unwrap_or_default();
        let summary = campaign.run(&interrupt, |event| match event {
            Event::Started(summary, start) => announce(summary, start, self.shard),
            Event::Progress(summary) if !clear.is_empty() => {
                eprint!("{clear}{}", progress(summary))
            }
            Event::Found(finding) if common.json => {
                eprint!("{clear}");
                // The finding is on disk, whether or not anyone is reading.
                _ = print(serde_json::to_string(finding).expect("its keys are strings"));
            }
            Event::Progress(_) | Event::Found(_) => {}
        });
        eprint!("{clear}");
        let summary = summary?;
        let text = describe(&summary, &campaign.folder, campaign.reduces)?;
        if common.json {
            eprintln!("{text}");
        } else {
            print(text)?;
        }
        Ok(match summary.finished {
            true if self.fail_on_new && summary.groups.values().any(Group::is_news) => FAULT,
            true => 0,
            false => INTERRUPTED,
        })
    }
}

fn announce(summary: &Summary, start: Start, shard: Option<Shard>) {
    let Summary { targets, llvm, baseline, seed, jobs, .. } = summary;
    let against = baseline.as_ref().map(|it| format!(" against {it}")).unwrap_or_default();
    let shard = shard.map(|it| format!(", shard {it}")).unwrap_or_default();
    let targets = targets.join(", ");
    eprintln!("Hunting {targets} in {llvm}{against}; seed {seed}, jobs {jobs}{shard}");
    match start {
        Start::Fresh => {}
        Start::Resumed => eprintln!("Resuming after {}", progress(summary)),
        Start::InPlaceOfAnother => eprintln!(
            "Not resuming: the unfinished hunt in this folder had other options or another build. \
             Its findings stay."
        ),
    }
}
