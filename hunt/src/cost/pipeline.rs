//! Pipelines that do more than vectorize, such as `-O2`.
//!
//! A claim is about the code that the vectorizer was given, so that is dumped and vectorized again
//! alone. All other checks look at the pipeline's output, since later passes may mend things.

use lanehunt_cost::{Appraisal, Check, Remark};
use lanehunt_ir::{Linkage, LlvmVersion, Module, parse, print_module};
use lanehunt_passes::Outcome;
use rustc_hash::FxHashSet;

use super::{Appraised, Appraiser, Checks, Sides, Vectorizer};
use crate::Error;

const DUMPS: &str = "-print-before=loop-vectorize,slp-vectorizer";
const VECTORIZERS: [Vectorizer; 2] =
    [Vectorizer::Loop("loop-vectorize"), Vectorizer::Slp("slp-vectorizer")];
const NO_VECTORIZERS: [&str; 2] = ["-vectorize-loops=false", "-vectorize-slp=false"];

/// A run of a vectorizer that changed a function.
struct Stage<'l> {
    vectorizer: Vectorizer<'static>,
    function: &'l str,
    /// What was dumped before it.
    dump: &'l str,
}

fn stages(log: &str) -> impl Iterator<Item = Stage<'_>> {
    log.split("*** IR Dump Before ").skip(1).filter_map(|section| {
        let (heading, rest) = section.split_once('\n')?;
        let (pass, function) = heading.split_once(" on ")?;
        let vectorizer = VECTORIZERS[usize::from(pass.starts_with("SLP"))];
        rest.lines().filter_map(Remark::read).find(Remark::vectorizes)?;
        // The dump ends where LLVM has something else to say, or the next heading starts.
        let ends = ["\nremark: ", "\nwarning: "].map(|start| rest.find(start));
        let dump = &rest[..ends.into_iter().flatten().min()?];
        Some(Stage { vectorizer, function: function.split(" ***").next()?, dump })
    })
}

/// The text of one function with what it refers to.
pub(super) fn part(module: &Module, name: &str, version: LlvmVersion) -> String {
    let mut part = module.extract(module.find(name).expect("the module has it"));
    // Without its callers, a pass could delete it.
    let root = part.find(name).expect("it was extracted");
    part.globals[root].linkage = Linkage::External;
    print_module(&part, version)
}

impl Appraiser<'_> {
    pub(super) fn run_pipeline(&mut self, text: &str) -> Result<Appraised, Error> {
        let flags = self.flags_with(&[DUMPS.to_owned()])?;
        let (outcome, log) = self.runner.run_logged(&flags, &[text])?.remove(0);
        let outcome = match outcome {
            // Our dumps would hide what LLVM has to say.
            Outcome::Crash(_) => self.runner.run(self.flags, text.as_bytes())?,
            outcome => outcome,
        };
        let output = match self.read(outcome)? {
            Ok((_, output)) => output,
            Err(failure) => return Ok(Err(failure)),
        };
        let stages: Vec<_> = stages(&log).collect();
        // The fair comparison is with all that the pipeline does besides.
        let mut scalar = text.to_owned();
        if !stages.is_empty() {
            let flags = self.flags_with(&NO_VECTORIZERS.map(String::from))?;
            if let Outcome::Output(output) = self.runner.run(&flags, text.as_bytes())? {
                scalar = output;
            }
        }
        let (before, after) = (self.price(None, &[&scalar])?, self.price(None, &[&output])?);
        let sides = (before.into_iter().zip(after))
            .map(|(before, after)| Ok(Sides { text, before: before?, after: after? }));
        // Later passes unroll the loops, so the machine model is asked about each stage instead.
        let checks = Checks { claims: None, code: true, model: stages.is_empty() };
        let mut appraised = self.appraise(sides.collect(), checks)?.remove(0);
        if let Ok(functions) = &mut appraised
            && !stages.is_empty()
        {
            self.check_stages(text, &stages, functions)?;
        }
        Ok(appraised)
    }

    /// The log of the pipeline on `text`, with the module as it is before each vectorizer comes to
    /// the function `name`.
    fn dump(&mut self, text: &str, name: &str) -> Result<String, Error> {
        let only = format!("-filter-print-funcs={name}");
        Ok(match self.flags_with(&[DUMPS.into(), "-print-module-scope".into(), only]) {
            Ok(flags) => self.runner.run_logged(&flags, &[text])?.remove(0).1,
            // No flag can hold its name.
            Err(_) => String::new(),
        })
    }

    /// Checks the claims that the vectorizers made in the `expected` stages.
    fn check_stages(
        &mut self,
        text: &str,
        expected: &[Stage],
        functions: &mut [(String, Appraisal)],
    ) -> Result<(), Error> {
        let expected: FxHashSet<_> =
            expected.iter().map(|it| (it.function, it.vectorizer)).collect();
        // Each dump is of a whole module, so a module of many functions is taken apart first.
        let source = parse(text).ok().filter(|source| source.definitions().nth(1).is_some());
        let mut logs = Vec::new();
        for (name, _) in functions.iter() {
            let source = source.as_ref().filter(|source| source.find(name).is_some());
            logs.push(
                match (VECTORIZERS.iter().any(|&it| expected.contains(&(name, it))), source) {
                    (false, _) => String::new(),
                    (true, Some(source)) => self.dump(&part(source, name, self.version()), name)?,
                    (true, None) => self.dump(text, name)?,
                },
            );
        }
        for vectorizer in VECTORIZERS {
            let dump =
                |log| stages(log).find(|stage| stage.vectorizer == vectorizer).map(|it| it.dump);
            let dumps: Vec<_> = logs.iter().map(|log| dump(log)).collect();
            let texts: Vec<_> = dumps.iter().flatten().copied().collect();
            let mut results = self.vectorize(vectorizer, &texts, false)?.into_iter();
            for ((name, appraisal), dump) in functions.iter_mut().zip(dumps) {
                let mut all = dump.and_then(|_| results.next()?.ok()).into_iter().flatten();
                if let Some((_, stage)) = all.find(|it| it.0 == *name && it.1.vectorized) {
                    appraisal.absorb(stage);
                } else if expected.contains(&(name, vectorizer)) {
                    let checks: &[Check] = match vectorizer {
                        Vectorizer::Slp(_) => &[Check::Overclaim, Check::NetLoss],
                        Vectorizer::Loop(_) => &[Check::LoopOverclaim],
                    };
                    let reason = "the vectorizer does not do the same outside the pipeline";
                    checks.iter().for_each(|&check| appraisal.skip(check, reason));
                }
            }
        }
        Ok(())
    }
}
