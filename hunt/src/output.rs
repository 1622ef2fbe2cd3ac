//! Reads what a pass made of a module, and judges it.

use lanehunt_ir::{Module, parse, verify};
use lanehunt_passes::{Crash, Flags, Runner};
use lanehunt_refine::{Effort, Judgement, Options, Oracle, PairError, Verdict, pair_by_name};

use crate::structure::faults_in_structure;
use crate::{Error, check_all};

/// Why there is no module to judge.
pub(crate) enum Failure {
    Crash(Crash),
    /// LLVM is not at fault.
    Inconclusive(String),
}

/// LLVM's `message` about a module that we printed, without its place there.
pub(crate) fn refusal(message: &str) -> String {
    let first = message.lines().next().unwrap_or_default();
    let reason = first.split_once("error: ").map_or(first, |(_, reason)| reason);
    format!("LLVM refuses it: {reason}")
}

impl Failure {
    /// LLVM refused a module that we printed.
    pub fn rejected(message: &str) -> Self {
        Self::Inconclusive(refusal(message))
    }

    pub fn judgement(&self, function: &str) -> Judgement {
        let (verdict, log) = match self {
            Self::Crash(Crash { kind, signature, log }) => {
                (Verdict::Crash { reason: format!("{}: {signature}", kind.name()) }, log.as_str())
            }
            Self::Inconclusive(reason) => (Verdict::Inconclusive { reason: reason.clone() }, ""),
        };
        let notes = (!log.is_empty()).then(|| log.to_owned()).into_iter().collect();
        Judgement { function: function.to_owned(), verdict, notes }
    }
}

/// Parses LLVM's output. `source` gets its triple and layout, which LLVM may have filled in.
pub(crate) fn read_output(
    runner: &mut Runner,
    source: &mut Module,
    text: &str,
) -> Result<Result<Module, Failure>, Error> {
    let invalid = |message: &str, place: String| {
        Ok(Err(Failure::Crash(Crash::invalid_output(&format!("{message}\n{place}")))))
    };
    let target = match parse(text) {
        Ok(target) => target,
        // It may be syntax that we lack. A value with two types is wrong, whoever accepts it.
        Err(error) if !error.message.contains("but is used as") && runner.accepts(text)? => {
            let reason = format!("cannot read LLVM's output: {}", error.message);
            return Ok(Err(Failure::Inconclusive(reason)));
        }
        Err(error) => return invalid(&error.message, error.render("output", text)),
    };
    if let Err(error) = verify(&target) {
        return invalid(&error.message, error.render("output", text));
    }
    source.triple.clone_from(&target.triple);
    source.layout.clone_from(&target.layout);
    Ok(Ok(target))
}

/// Hands `each` a judgement for each function, or for the one called `only`.
pub(crate) fn judge(
    source: &Module,
    target: &Module,
    only: Option<&str>,
    flags: &Flags,
    effort: Effort,
    oracle: Oracle,
    each: &mut dyn FnMut(Judgement),
) -> Result<(), Failure> {
    match pair_by_name(source, target) {
        Ok(mut pairs) => {
            pairs.retain(|pair| only.is_none_or(|name| pair.source.name() == name));
            let options = Options { effort, flags_are_local: flags.are_local() };
            let mut misshapen = faults_in_structure(source, target, flags);
            check_all(&pairs, &options, oracle, &mut |mut judgement| {
                // A function that is judged alone stands for its callees too.
                let own = misshapen.remove(judgement.function.as_str());
                match own.or_else(|| only.and_then(|_| Some(misshapen.pop_first()?.1))) {
                    Some(crash) if judgement.verdict.is_fault() => {
                        judgement.notes.push(format!("{}, {}", crash.signature, crash.log));
                        each(judgement);
                    }
                    Some(crash) => each(Failure::Crash(crash).judgement(&judgement.function)),
                    None => each(judgement),
                }
            });
            Ok(())
        }
        Err(PairError::NothingInCommon) => {
            Err(Failure::Inconclusive("the pass deleted every function".to_owned()))
        }
        Err(error) => Err(Failure::Crash(Crash::invalid_output(&error.to_string()))),
    }
}
