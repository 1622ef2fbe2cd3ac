//! One generated program on its way through LLVM and the judge.

use lanehunt_generate::{Program, Target};
use lanehunt_ir::{LlvmVersion, Module, print_module};
use lanehunt_passes::{Flags, Llvm, Outcome, Runner};
use lanehunt_refine::{Effort, Judgement, Oracle, Verdict};

use crate::output::{Failure, judge, read_output};
use crate::unchanged::is_unchanged;
use crate::{Error, Input, check_pass};

/// The function that every generated program defines.
const FUNCTION: &str = "f";

/// The release to generate programs for.
pub fn dialect(llvm: &Llvm) -> Result<LlvmVersion, Error> {
    let major = llvm.version.major();
    if major < 15 { Err(Error::TooOld(llvm.clone())) } else { Ok(LlvmVersion(major)) }
}

pub(crate) struct Trial {
    pub target: Target,
    pub flags: Flags,
    /// The module under its RUN line.
    pub text: String,
    pub features: Vec<&'static str>,
    /// The generator's module, unless printing may have dropped what this LLVM lacks.
    module: Option<Module>,
}

#[derive(Default)]
pub(crate) struct Conclusion {
    pub changed: bool,
    /// An unchanged program needs none.
    pub judgement: Option<Judgement>,
}

impl Conclusion {
    pub fn failed(failure: &Failure) -> Self {
        Self { changed: false, judgement: Some(failure.judgement(FUNCTION)) }
    }
}

impl Trial {
    pub fn new(
        target: Target,
        program: Program,
        extra: &Flags,
        version: LlvmVersion,
    ) -> Result<Self, Error> {
        let flags = Flags::parse(&program.flags)?.with(extra);
        let text = flags.run_line() + &print_module(&program.module, version);
        let module = (version >= LlvmVersion::LATEST).then_some(program.module);
        Ok(Self { target, flags, text, features: program.features, module })
    }

    fn input(&self) -> Input {
        Input { name: "a generated program".to_owned(), bytes: self.text.clone().into() }
    }

    /// Does what `lanehunt check` does on the text. Returns the fault, if it shows one.
    pub fn replay(&self, runner: &mut Runner) -> Result<Option<Judgement>, Error> {
        let input = self.input();
        let mut judgements = Vec::new();
        let mut keep = |judgement| judgements.push(judgement);
        check_pass(runner, &input, &mut input.parse()?, &self.flags, Oracle::Prove, &mut keep)?;
        Ok(judgements.into_iter().find(|judgement| judgement.verdict.is_fault()))
    }
}

/// Judges what LLVM made of a generated program. `observe` sees each output that has changed.
pub(crate) fn conclude(
    runner: &mut Runner,
    trial: &mut Trial,
    outcome: Outcome,
    oracle: Oracle,
    observe: impl FnOnce(&Module),
) -> Result<Conclusion, Error> {
    let mut source = trial.module.take().map_or_else(|| trial.input().parse(), Ok)?;
    let target = match outcome {
        Outcome::Output(text) => read_output(runner, &mut source, &text)?,
        Outcome::Rejected(message) => Err(Failure::rejected(&message)),
        Outcome::Crash(crash) => Err(Failure::Crash(crash)),
    };
    let mut judgement = None;
    let judged = match target {
        Ok(target) if is_unchanged(&source, &target) => return Ok(Conclusion::default()),
        Ok(target) => {
            observe(&target);
            judge(
                &source,
                &target,
                Some(FUNCTION),
                &trial.flags,
                Effort::Quick,
                oracle,
                &mut |it| judgement = Some(it),
            )
        }
        Err(failure) => Err(failure),
    };
    Ok(match judged {
        Ok(()) => Conclusion { changed: true, judgement },
        Err(failure) => Conclusion::failed(&failure),
    })
}

/// A rough name for a fault's cause, which repeats of it tend to share.
pub(crate) fn group_of(target: Target, verdict: &Verdict) -> Option<String> {
    match verdict {
        Verdict::Miscompile(fault) => {
            let [before, after] = [&fault.source, &fault.target]
                .map(|side| side.origin.split(' ').next().filter(|o| !o.is_empty()).unwrap_or("?"));
            Some(format!("{target} {}: {before} to {after}", fault.kind.name()))
        }
        Verdict::Crash { reason } => Some(format!("{target} crash: {reason}")),
        _ => None,
    }
}
