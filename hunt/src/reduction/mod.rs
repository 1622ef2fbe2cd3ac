//! Brings a module that shows a fault down to one function, one pass and a few instructions.
//!
//! Candidates are judged cheaply, on the witness of the module before. Only the result must show
//! the fault to `lanehunt check`, which knows no witness. If it does not, the reduction is done
//! again with that asked of every step.

mod compare;
mod fault;
mod flags;
mod locate;
mod pipeline;
mod releases;
mod suspicion;
mod tester;

use std::time::{Duration, Instant};

use lanehunt_ir::{Linkage, LlvmVersion, Module, print_module};
use lanehunt_passes::{Flags, Outcome, Runner};
use lanehunt_reduce::{Candidate, Depth, Predicate, reduce};
use lanehunt_refine::{Judgement, Oracle, Verdict};

pub(crate) use self::fault::{Lead, Sighting, sight};
pub(crate) use self::flags::unguarded;
pub use self::locate::NoFault;
pub(crate) use self::locate::{Found, locate};
use self::pipeline::isolate_pass;
use self::releases::presences;
pub use self::releases::{Compilers, Presence};
use self::tester::{Bar, Demands, Tester, blames_translation, check_text};
use crate::signature::harm_of;
use crate::{Appraiser, Error, Input};

/// While a hang is reduced, LLVM gets this long, and so many times what it takes to read the module.
const LEAST_PATIENCE: Duration = Duration::from_millis(60);
const PATIENCE_IN_READS: u32 = 2;

/// A module and the flags to run it under.
#[derive(Clone)]
pub(crate) struct Case {
    pub module: Module,
    pub flags: Flags,
}

pub(crate) fn version_of(runner: &Runner) -> LlvmVersion {
    LlvmVersion(runner.llvm().version.major())
}

impl Case {
    /// The module under its RUN line.
    pub fn text(&self, runner: &Runner) -> String {
        self.flags.run_line() + &print_module(&self.module, version_of(runner))
    }

    pub fn run(&self, runner: &mut Runner) -> Result<Outcome, Error> {
        Ok(runner.run(&self.flags, self.text(runner).as_bytes())?)
    }
}

/// A module that shows a fault.
#[derive(Clone, Debug)]
pub struct Reproducer {
    pub flags: Flags,
    /// The module under its RUN line.
    pub text: String,
    pub instructions: usize,
    pub judgement: Judgement,
}

impl Reproducer {
    fn new(flags: &Flags, module: &Candidate, judgement: &Judgement) -> Self {
        let (text, instructions) = (flags.run_line() + &module.text, module.instructions());
        Self { flags: flags.clone(), text, instructions, judgement: judgement.clone() }
    }
}

pub struct Reduction {
    pub reproducer: Reproducer,
    /// The function of the input in which the fault was found.
    pub function: String,
    /// The signature of the fault, which others with the same cause share.
    pub group: String,
    /// The switches of LLVM that cure it.
    pub cures: Vec<String>,
    /// For each of the other releases.
    pub presences: Vec<Presence>,
    found: Found,
}

impl Reduction {
    /// Whether `pipeline`, in place of the pass, shows a fault too.
    pub(crate) fn survives(&self, pipeline: &str, runner: &mut Runner) -> Result<bool, Error> {
        let (Case { module, flags }, sighting) = &self.found;
        if let Verdict::Suspicious(appraisal) = &sighting.judgement.verdict {
            let flags = flags.with_pipeline(pipeline);
            return Ok(
                Appraiser::presence(runner, &flags, module, appraisal)?.0 == Presence::Present
            );
        }
        let fault = sighting.fault();
        if flags.is_mlir() || fault.is_hang() {
            return Ok(false);
        }
        let seen = presences(
            runner,
            &fault,
            &flags.with_pipeline(pipeline),
            &[(module, &sighting.lead())],
            true,
        )?;
        Ok(seen[0] == Presence::Present)
    }

    /// What LLVM made of the reduced module, unless it failed.
    pub(crate) fn output(&self, runner: &Runner) -> Option<String> {
        let [_, mut target] = *self.found.1.modules.clone()?;
        target.source_filename = None;
        Some(print_module(&target, version_of(runner)))
    }
}

pub struct Reducer<'a> {
    /// Each release must have the fault after the reduction if and only if it did before.
    pub compilers: &'a mut Compilers,
    /// Gets each new best result, which is all that is left after an interrupt.
    pub on_best: &'a mut dyn FnMut(&Reproducer),
    /// Whether `-force-vector-width` stays. Without it, whether a loop is vectorized at all depends
    /// on the cost model of each release.
    pub keeps_width: bool,
}

impl Reducer<'_> {
    /// Reduces the gravest fault that `flags` show in `module`, which is `input` parsed.
    pub fn reduce_input(
        &mut self,
        input: &Input,
        module: Module,
        flags: &Flags,
    ) -> Result<Result<Reduction, NoFault>, Error> {
        let (case, runner) = (Case { module, flags: flags.clone() }, &mut self.compilers.tested);
        let outcome = case.run(runner)?;
        if !matches!(outcome, Outcome::Output(_))
            && !input.is_mlir()
            && let Outcome::Rejected(message) = runner.read(&input.bytes)?
        {
            return Err(input.rejected(&message));
        }
        if let Outcome::Rejected(message) = &outcome {
            return Err(input.rejected(message));
        }
        Ok(match locate(runner, &case, outcome)? {
            Ok(found) => Ok(self.reduce(found)?),
            Err(none) if flags.is_mlir() => Err(none),
            Err(none) => match case.appraise(runner)? {
                Some(found) => Ok(self.reduce(found)?),
                None => Err(none),
            },
        })
    }

    pub(crate) fn reduce(&mut self, found: Found) -> Result<Reduction, Error> {
        self.show(&found.0, &found.1.judgement);
        if let Verdict::Suspicious(appraisal) = &found.1.judgement.verdict {
            return self.reduce_suspicion(&found, appraisal);
        }
        let limit = self.compilers.tested.limits().time;
        let reduced = self.reduce_from(found, limit);
        self.compilers.set_limit(limit);
        reduced
    }

    fn show(&mut self, case: &Case, judgement: &Judgement) -> Reproducer {
        let best = Candidate::new(case.module.clone(), version_of(&self.compilers.tested));
        let reproducer = Reproducer::new(&case.flags, &best, judgement);
        (self.on_best)(&reproducer);
        reproducer
    }

    fn reduce_from(&mut self, mut found: Found, limit: Duration) -> Result<Reduction, Error> {
        // Waiting out the full limit for each candidate that hangs would take minutes.
        if found.1.fault().is_hang() {
            let (runner, began) = (&mut self.compilers.tested, Instant::now());
            runner.read(found.0.text(runner).as_bytes())?;
            self.compilers
                .set_limit(limit.min(LEAST_PATIENCE + began.elapsed() * PATIENCE_IN_READS));
        }
        found = self.isolate_function(found)?;
        let function = found.1.judgement.function.clone();
        found = isolate_pass(&mut self.compilers.tested, &found.0, &found.1)?.unwrap_or(found);
        loop {
            let (smaller, reduction) = self.shrink(&found, limit)?;
            // A small module may show one pass to be at fault where the large one did not.
            match isolate_pass(&mut self.compilers.tested, &smaller.0, &smaller.1)? {
                Some(pass) if pass.0.flags != smaller.0.flags => found = pass,
                _ => return Ok(Reduction { function, ..reduction }),
            }
        }
    }

    fn demands(&self, (case, sighting): &Found) -> Demands {
        Demands {
            fault: sighting.fault(),
            harm: harm_of(&case.flags, sighting, &sighting.lead().trail),
            blames_translation: false,
            variants: Vec::new(),
            bar: Bar::Witness,
            keeps_width: self.keeps_width,
        }
    }

    fn isolate_function(&mut self, found: Found) -> Result<Found, Error> {
        let ((case, sighting), runner) = (&found, &mut self.compilers.tested);
        if case.module.definitions().count() == 1 {
            return Ok(found);
        }
        // LLVM's stack dump names the function that it was working on.
        let mut logs = sighting.judgement.notes.iter();
        let in_dump = logs.find_map(|log| log.rsplit_once("on function \"")?.1.split('"').next());
        let name = in_dump.unwrap_or(&sighting.judgement.function);
        let mut lead = sighting.lead();
        lead.function = name.to_owned();
        let mut narrowed = None;
        if let Some(root) = case.module.find(name) {
            let mut part = Case { module: case.module.extract(root), flags: case.flags.clone() };
            // Without its callers, a pass could delete it.
            let root = part.module.find(name).expect("it was extracted");
            let root = &mut part.module.globals[root];
            (root.linkage, root.comdat) = (Linkage::External, None);
            let outcome = part.run(runner)?;
            let again =
                sighting.fault().sight(runner, &part.flags, &part.module, outcome, &lead)?;
            narrowed = again.map(|sighting| (part, sighting));
        }
        let demands = self.demands(&found);
        self.search(&narrowed.unwrap_or(found), &demands, Depth::Functions)
    }

    /// Reduces, and does so again with more asked of each step for as long as the result turns out
    /// to have lost something. `limit` is LLVM's full time limit.
    fn shrink(&mut self, found: &Found, limit: Duration) -> Result<(Found, Reduction), Error> {
        let (case, sighting) = found;
        let mut demands = self.demands(found);
        if case.flags.is_mlir() {
            let runner = &mut self.compilers.tested;
            let is_same = |it: &Judgement| demands.fault.is_shown_by(it);
            let checked =
                check_text(runner, &case.flags, &case.text(runner), Oracle::Test, is_same)?;
            demands.blames_translation = checked.as_ref().is_some_and(blames_translation);
        }
        loop {
            let mut smaller = self.search(found, &demands, Depth::Full)?;
            let patience = self.compilers.tested.limits().time;
            let (seen, lost) = self.compare(found, &smaller)?;
            if lost.iter().any(|it| !demands.variants.contains(it)) {
                demands.variants.extend(lost);
                continue;
            }
            self.compilers.set_limit(limit);
            // The prover can take seconds to miss a fault, so it is left out unless it found the first.
            let is_worth_checking = smaller.1.is_found_by_runs(&smaller.0.flags)
                || demands.bar == Bar::Check(Oracle::Prove)
                || !sighting.is_found_by_runs(&case.flags);
            let (runner, flags) = (&mut self.compilers.tested, &smaller.0.flags);
            let checked = match is_worth_checking {
                true => demands.check(runner, flags, &smaller.0.text(runner), Oracle::Prove)?,
                false => None,
            };
            if checked.is_none() && patience < limit {
                // What took long was no hang.
                self.compilers.set_limit(limit.min(patience * 8));
                continue;
            }
            if checked.is_none()
                && let Some(bar) = self.next_bar(found, &demands)?
            {
                demands.bar = bar;
                continue;
            }
            let judgement = checked.unwrap_or_else(|| {
                smaller = found.clone();
                sighting.judgement.clone()
            });
            let reduction = self.conclude(&smaller, &judgement, &seen);
            return Ok((smaller, reduction));
        }
    }

    /// The cheapest bar above the present one that the first case clears.
    fn next_bar(
        &mut self,
        (case, sighting): &Found,
        demands: &Demands,
    ) -> Result<Option<Bar>, Error> {
        let runner = &mut self.compilers.tested;
        if demands.bar == Bar::Witness && sighting.miscompile().is_some() {
            let (outcome, lead) = (case.run(runner)?, sighting.lead().without_witness());
            if demands.fault.sight(runner, &case.flags, &case.module, outcome, &lead)?.is_some() {
                return Ok(Some(Bar::Glance));
            }
        }
        Ok(match demands.bar {
            Bar::Witness | Bar::Glance if sighting.is_found_by_runs(&case.flags) => {
                Some(Bar::Check(Oracle::Test))
            }
            Bar::Check(Oracle::Prove) => None,
            _ => Some(Bar::Check(Oracle::Prove)),
        })
    }

    fn search(
        &mut self,
        (case, sighting): &Found,
        demands: &Demands,
        depth: Depth,
    ) -> Result<Found, Error> {
        let mut tester = Tester {
            compilers: self.compilers,
            demands,
            flags: case.flags.clone(),
            sighting: sighting.clone(),
            lead: Lead::default(),
            is_defined: false,
            on_best: self.on_best,
        };
        let mut best = Candidate::new(case.module.clone(), tester.version());
        tester.adopt(&best, (sighting.clone(), sighting.lead()))?;
        if depth == Depth::Full {
            tester.try_stock_flags(&best)?;
        }
        best = reduce(best.module, depth, &mut tester)?;
        if depth == Depth::Full {
            while tester.drop_flags(&best)? {
                best = reduce(best.module, depth, &mut tester)?;
            }
            tester.drop_guard(&best)?;
        }
        Ok((Case { module: best.module, flags: tester.flags }, tester.sighting))
    }
}
