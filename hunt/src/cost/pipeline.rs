//! Pipelines that do more than vectorize, such as `-O2`.
//!
//! A claim is about the code that the vectorizer was given, so that is dumped and vectorized again
//! alone. All other checks look at the pipeline's output, since later passes may mend things.

use lanehunt_cost::{Appraisal, Check, Remark};
use lanehunt_ir::{Linkage, LlvmVersion, Module, parse, print_module};
use lanehunt_passes::Outcome;

use super::{Appraised, Appraiser, Checks, Sides, Vectorizer};
use crate::Error;

const DUMPS: &str = "-print-before=loop-vectorize,slp-vectorizer";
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
        let vectorizer = match pass.starts_with("SLP") {
            true => Vectorizer::Slp("slp-vectorizer"),
            false => Vectorizer::Loop("loop-vectorize"),
        };
        rest.lines().find_map(Remark::read)?;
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
        let checks = Checks { claims: None, code: true };
        let mut appraised = self.appraise(sides.collect(), checks)?.remove(0);
        let source = (!stages.is_empty()).then(|| parse(text).ok()).flatten();
        for (name, appraisal) in appraised.iter_mut().flatten() {
            let own: Vec<_> = stages.iter().filter(|stage| stage.function == name).collect();
            if own.is_empty() {
                continue;
            }
            // Each dump is of a whole module, so a module of many functions is taken apart first.
            let part =
                source.as_ref().filter(|it| it.definitions().nth(1).and(it.find(name)).is_some());
            let part = part.map(|source| self::part(source, name, self.version()));
            self.check_stages(part.as_deref().unwrap_or(text), name, &own, appraisal)?;
        }
        Ok(appraised)
    }

    /// Checks the claims of the vectorizers that changed the function `name` of `text`.
    fn check_stages(
        &mut self,
        text: &str,
        name: &str,
        expected: &[&Stage],
        appraisal: &mut Appraisal,
    ) -> Result<(), Error> {
        let flags =
            [DUMPS.into(), "-print-module-scope".into(), format!("-filter-print-funcs={name}")];
        let log = match self.flags_with(&flags) {
            Ok(flags) => self.runner.run_logged(&flags, &[text])?.remove(0).1,
            Err(_) => String::new(),
        };
        let mut checked = Vec::new();
        for Stage { vectorizer, dump, .. } in stages(&log) {
            let all = self.vectorize(vectorizer, &[dump], false)?.remove(0).unwrap_or_default();
            if let Some((_, stage)) = all.into_iter().find(|it| it.0 == name && it.1.vectorized) {
                appraisal.absorb(stage);
                checked.push(vectorizer);
            }
        }
        for stage in expected.iter().filter(|stage| !checked.contains(&stage.vectorizer)) {
            let checks: &[Check] = match stage.vectorizer {
                Vectorizer::Slp(_) => &[Check::Overclaim, Check::NetLoss],
                Vectorizer::Loop(_) => &[Check::LoopOverclaim],
            };
            for &check in checks {
                appraisal.skip(check, "the vectorizer does not do the same outside the pipeline");
            }
        }
        Ok(())
    }
}
