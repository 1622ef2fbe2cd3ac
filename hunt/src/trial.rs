//! One generated program on its way through LLVM and the judge.

use lanehunt_generate::{Program, Target};
use lanehunt_ir::{LlvmVersion, Module, print_module};
use lanehunt_passes::{Flags, Llvm, Mlir, Outcome, Runner};
use lanehunt_refine::{Effort, Judgement, Oracle};

use crate::output::{Failure, judge, read_output};
use crate::reduction::Sighting;
use crate::signature::symptom;
use crate::unchanged::is_unchanged;
use crate::{Appraiser, Error, Input, check_pass};

/// The function that every generated program defines.
pub(crate) const FUNCTION: &str = "f";

/// The release to generate programs for.
pub fn dialect(llvm: &Llvm) -> Result<LlvmVersion, Error> {
    let major = llvm.version.major();
    if major < Llvm::OLDEST { Err(Error::TooOld(llvm.clone())) } else { Ok(LlvmVersion(major)) }
}

/// Those of `named`, or of all targets if none is, that can run here. One that cannot is an error
/// if no other is left, and is otherwise handed to `skip`.
pub fn runnable(
    named: &[Target],
    llvm: &Llvm,
    extra: &Flags,
    skip: impl FnOnce(Target, Error),
) -> Result<Vec<Target>, Error> {
    let is_wanted = |target: &Target| named.is_empty() || named.contains(target);
    let mut targets: Vec<Target> = Target::ALL.into_iter().filter(is_wanted).collect();
    targets.extend(named.iter().find(|&&it| it == Target::Mutants));
    let runs_mlir = |target: &Target| *target == Target::MlirInline;
    if *extra != Flags::default() {
        let has_other = targets.iter().any(|target| runs_mlir(target) != extra.is_mlir());
        targets.retain(|target| runs_mlir(target) == extra.is_mlir());
        if has_other && !named.is_empty() {
            return Err(Error::Input(format!(
                "the flags are those of `{}`, which not every named target runs; \
                 flags for mlir-inline start with the word `mlir-opt`",
                extra.invocation()
            )));
        }
    }
    if targets.iter().any(runs_mlir)
        && let Err(missing) = Mlir::of(llvm)
    {
        targets.retain(|target| !runs_mlir(target));
        if targets.is_empty() {
            return Err(missing.into());
        }
        skip(Target::MlirInline, missing.into());
    }
    Ok(targets)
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
    /// What a fault looks like before it is reduced. One that the baseline has too has none.
    pub symptom: Option<String>,
}

impl Conclusion {
    pub fn failed(flags: &Flags, failure: &Failure) -> Self {
        let sighting = Sighting { judgement: failure.judgement(FUNCTION), modules: None };
        Self { changed: false, ..Self::of(flags, sighting) }
    }

    pub fn of(flags: &Flags, sighting: Sighting) -> Self {
        let is_fault = sighting.judgement.verdict.is_fault();
        let symptom = is_fault.then(|| symptom(flags, &sighting, &sighting.lead().trail));
        Self { changed: true, judgement: Some(sighting.judgement), symptom }
    }

    pub fn is_fault(&self) -> bool {
        self.judgement.as_ref().is_some_and(|judgement| judgement.verdict.is_fault())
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

    pub fn of_text(target: Target, flags: Flags, text: String) -> Self {
        Self { target, flags, text, features: Vec::new(), module: None }
    }

    /// The same program under other flags.
    pub fn under(&self, flags: &Flags) -> Self {
        let text = flags.run_line() + self.text.split_once('\n').map_or("", |(_, rest)| rest);
        Self { flags: flags.clone(), text, features: self.features.clone(), module: None, ..*self }
    }

    pub fn input(&self) -> Input {
        Input { name: "a generated program".to_owned(), bytes: self.text.clone().into() }
    }

    /// Does what `lanehunt check` or `cost` does on the text. Returns the fault, if it shows one.
    pub fn replay(&self, runner: &mut Runner) -> Result<Option<Judgement>, Error> {
        if self.target == Target::Cost {
            return Appraiser::fault(runner, &self.flags, &self.text);
        }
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
    let (flags, mut judgement) = (&trial.flags, None);
    let target = match target {
        Ok(target) if is_unchanged(&source, &target) => return Ok(Conclusion::default()),
        Ok(target) => target,
        Err(failure) => return Ok(Conclusion::failed(flags, &failure)),
    };
    observe(&target);
    let keep = &mut |it| judgement = Some(it);
    // A mutant's loops have been made short, so one that runs on is endless.
    let is_mutant = trial.target == Target::Mutants && !trial.features.is_empty();
    let effort = if is_mutant { Effort::Glance } else { Effort::Quick };
    let judged = judge(&source, &target, Some(FUNCTION), flags, effort, oracle, keep);
    let modules = Some(Box::new([source, target]));
    Ok(match (judged, judgement) {
        (Err(failure), _) => Conclusion::failed(flags, &failure),
        (Ok(()), Some(judgement)) => Conclusion::of(flags, Sighting { judgement, modules }),
        (Ok(()), None) => Conclusion { changed: true, ..Conclusion::default() },
    })
}
