//! Asks LLVM what the cost checks need to know, for many functions at a time.

mod corroborate;
mod pipeline;
mod priced;
mod programs;
mod questions;
mod trials;

use lanehunt_cost::{Appraisal, Code, slp, splat, uniform};
use lanehunt_ir::{LlvmVersion, print_module};
use lanehunt_passes::{Flags, Outcome, Runner};
use lanehunt_refine::{Judgement, Verdict};

use crate::output::Failure;
use crate::{Error, Input};
use priced::Priced;
pub(crate) use programs::signature;
pub(crate) use trials::conclude_all;

/// How much is found out beyond the verdict.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    /// Not even whether a loop over-claims, which takes runs of its own.
    Glance,
    /// Nothing.
    Verdict,
    /// Every loop's claim, and the word of the machine model.
    Figures,
    /// Those, and native timings.
    Timings,
}

/// A vectorizer, as a pipeline names it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Vectorizer<'a> {
    Slp(&'a str),
    Loop(&'a str),
}

impl<'a> Vectorizer<'a> {
    fn named(pass: &'a str) -> Option<Self> {
        match pass.split('<').next()? {
            "slp-vectorizer" => Some(Self::Slp(pass)),
            "loop-vectorize" => Some(Self::Loop(pass)),
            _ => None,
        }
    }

    /// The one that `flags` run, if they run nothing else but `dce` after it.
    fn alone_in(flags: &'a Flags) -> Option<Self> {
        let passes = flags.function_passes()?;
        let (first, rest) = passes.split_first()?;
        Self::named(first).filter(|_| rest.iter().all(|pass| matches!(*pass, "dce" | "verify")))
    }

    fn pass(self) -> &'a str {
        let (Self::Slp(pass) | Self::Loop(pass)) = self;
        pass
    }
}

/// A module before and after, and the text that LLVM was given.
struct Sides<'a> {
    text: &'a str,
    before: Priced,
    after: Priced,
}

/// One function of those, and what is known of it so far.
struct Case<'a> {
    /// Which of the modules it is in.
    module: usize,
    text: &'a str,
    before: Code<'a>,
    after: Code<'a>,
    appraisal: Appraisal,
}

/// The appraisal of each function of a module, by name.
type Appraised = Result<Vec<(String, Appraisal)>, Failure>;

/// Which checks are wanted.
#[derive(Clone, Copy)]
struct Checks<'a> {
    /// Those of this vectorizer's claims.
    claims: Option<Vectorizer<'a>>,
    /// Those that need no claim.
    code: bool,
    model: bool,
}

pub struct Appraiser<'a> {
    runner: &'a mut Runner,
    flags: &'a Flags,
    detail: Detail,
}

impl<'a> Appraiser<'a> {
    pub fn new(runner: &'a mut Runner, flags: &'a Flags, detail: Detail) -> Self {
        Self { runner, flags, detail }
    }

    /// Judges what the flags make of each function of a user's module.
    pub fn file(&mut self, input: &Input) -> Result<Vec<Judgement>, Error> {
        let text = &self.text_of(input)?;
        let failure = match self.modules(&[text])?.remove(0) {
            Ok(appraised) => return Ok(judgements(Ok(appraised), "")),
            Err(failure) => failure,
        };
        if let Outcome::Rejected(message) = self.runner.run(self.flags, text.as_bytes())? {
            return Err(input.rejected(&message));
        }
        // Each function runs again with only what it refers to, so that the others are judged.
        let source = input.parse_through(self.runner)?;
        let mut all = Vec::new();
        for (id, _) in source.definitions() {
            let name = &source.globals[id].name;
            let part = self.modules(&[&pipeline::part(&source, name, self.version())])?.remove(0);
            all.extend(judgements(part, name).into_iter().filter(|it| it.function == *name));
        }
        let is_explained = |it: &Judgement| {
            matches!(it.verdict, Verdict::Crash { .. } | Verdict::Inconclusive { .. })
        };
        if !all.iter().any(is_explained) && matches!(failure, Failure::Crash(_)) {
            all.iter_mut().for_each(|it| *it = failure.judgement(&it.function));
        }
        Ok(all)
    }

    /// Runs the checks that need no claim on the functions that two modules both define.
    pub fn pair(&mut self, source: &Input, target: &Input) -> Result<Vec<Judgement>, Error> {
        let mut priced = |input: &Input| {
            let text = self.text_of(input)?;
            match self.price(None, &[&text])?.remove(0) {
                Ok(priced) => Ok(priced),
                Err(failure) => {
                    input.parse_through(self.runner)?;
                    Err(Error::Input(format!("cannot price {}: {}", input.name, failure.reason())))
                }
            }
        };
        let sides = Sides { text: "", before: priced(source)?, after: priced(target)? };
        let checks = Checks { claims: None, code: true, model: true };
        let all = judgements(self.appraise(vec![Ok(sides)], checks)?.remove(0), "");
        if all.is_empty() {
            let files = format!("{} and {}", source.name, target.name);
            return Err(Error::Input(format!("{files} define no function in common")));
        }
        Ok(all)
    }

    fn text_of(&mut self, input: &Input) -> Result<String, Error> {
        if !input.is_bitcode() {
            return Ok(input.text()?.to_owned());
        }
        Ok(print_module(&input.parse_through(self.runner)?, self.version()))
    }

    fn version(&self) -> LlvmVersion {
        LlvmVersion(self.runner.llvm().version.major())
    }

    /// Appraises what the flags make of each of `texts`.
    fn modules(&mut self, texts: &[&str]) -> Result<Vec<Appraised>, Error> {
        match Vectorizer::alone_in(self.flags) {
            Some(vectorizer) => self.vectorize(vectorizer, texts, true),
            None => texts.iter().map(|text| self.run_pipeline(text)).collect(),
        }
    }

    /// Runs one vectorizer and checks its claims, and with `code` all else too.
    fn vectorize(
        &mut self,
        vectorizer: Vectorizer,
        texts: &[&str],
        code: bool,
    ) -> Result<Vec<Appraised>, Error> {
        let (afters, befores) = (self.price(Some(vectorizer), texts)?, self.price(None, texts)?);
        let sides = (texts.iter().zip(afters).zip(befores))
            .map(|((text, after), before)| Ok(Sides { text, after: after?, before: before? }));
        self.appraise(sides.collect(), Checks { claims: Some(vectorizer), code, model: true })
    }

    fn appraise(
        &mut self,
        modules: Vec<Result<Sides, Failure>>,
        checks: Checks,
    ) -> Result<Vec<Appraised>, Error> {
        let mut cases = Vec::new();
        for (module, sides) in modules.iter().enumerate() {
            let Ok(Sides { text, before, after }) = sides else { continue };
            for after in after.functions() {
                let Some(before) = before.find(after.name()) else { continue };
                let appraisal = Appraisal::of(before, after);
                cases.push(Case { module, text, before, after, appraisal });
            }
        }
        match checks.claims {
            Some(Vectorizer::Slp(_)) => {
                cases.iter_mut().for_each(|it| slp::check(it.before, it.after, &mut it.appraisal));
            }
            Some(vectorizer) if self.detail > Detail::Glance => {
                self.search_claims(vectorizer, &mut cases)?
            }
            _ => {}
        }
        if checks.code {
            for case in &mut cases {
                splat::check(case.after, &mut case.appraisal);
                uniform::check(case.before, case.after, &mut case.appraisal);
            }
            self.find_splits(&mut cases)?;
        }
        if checks.model && self.detail >= Detail::Figures {
            self.model(&mut cases)?;
        }
        if checks.code && self.detail >= Detail::Timings {
            self.measure(&mut cases)?;
        }
        let mut found = vec![Vec::new(); modules.len()];
        for Case { module, after, appraisal, .. } in cases {
            found[module].push((after.name().to_owned(), appraisal));
        }
        Ok(modules.into_iter().zip(found).map(|(sides, found)| sides.map(|_| found)).collect())
    }
}

/// A failure is put down to the function called `name`.
fn judgements(appraised: Appraised, name: &str) -> Vec<Judgement> {
    let judgement = |(function, appraisal): (String, Appraisal)| Judgement {
        function,
        verdict: appraisal.into(),
        notes: Vec::new(),
    };
    match appraised {
        Ok(all) => all.into_iter().map(judgement).collect(),
        Err(failure) => vec![failure.judgement(name)],
    }
}

impl Failure {
    fn reason(&self) -> &str {
        match self {
            Self::Crash(crash) => &crash.signature,
            Self::Inconclusive(reason) => reason,
        }
    }
}
