//! Puts the interpreter's runs to referees that share no rule with it.

use std::fmt::{self, Display, Formatter};

use lanehunt_ir::LlvmVersion;
use lanehunt_passes::{Execution, Lli};
use lanehunt_referee::{Arena, Failure, Harness, Outcome};
use lanehunt_refine::{Examiner, Pair, Question, Samples, Subject, Unfit};

#[derive(Clone, Debug)]
pub(crate) enum Referee {
    #[cfg(feature = "cranelift")]
    Cranelift,
    Lli(Lli),
}

impl Display for Referee {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            #[cfg(feature = "cranelift")]
            Self::Cranelift => f.write_str("Cranelift"),
            Self::Lli(lli) => write!(f, "lli {}", lli.version),
        }
    }
}

/// Why a run was not compared.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Unheard {
    #[error(transparent)]
    Unfit(#[from] Unfit),
    #[error(transparent)]
    Referee(#[from] Failure),
}

/// A run that both the interpreter and a referee have made.
pub(crate) struct Hearing {
    pub question: Question,
    /// The referee's outcome, or where it stopped.
    pub answer: Result<Outcome, String>,
}

impl Hearing {
    fn new(question: Question, answer: Result<Outcome, Failure>) -> Result<Self, Unheard> {
        match answer {
            Err(failure @ Failure::Uncovered(_)) => Err(failure.into()),
            _ => Ok(Self { question, answer: answer.map_err(|trap| trap.to_string()) }),
        }
    }

    /// How the referee contradicts the interpreter, if it does.
    pub fn disagreement(&self) -> Option<String> {
        match &self.answer {
            Ok(outcome) => self.question.expected.objection(outcome),
            Err(trap) => Some(trap.clone()),
        }
    }
}

impl Referee {
    /// Those that this build has.
    pub fn built_in() -> Vec<Self> {
        vec![
            #[cfg(feature = "cranelift")]
            Self::Cranelift,
        ]
    }

    /// Runs `side` in the interpreter on each sample, and has the referee run `played`. That is
    /// the same function, but in a test of the comparison.
    pub(crate) fn hear<'m>(
        &self,
        pair: Pair<'m>,
        [side, played]: [Subject<'m>; 2],
        samples: &Samples,
    ) -> Vec<Result<Hearing, Unheard>> {
        let mut examiner = Examiner::new(pair, side, samples.vscale);
        let questions = Vec::from_iter(samples.inputs.iter().map(|it| Ok(examiner.ask(it)?)));
        match self {
            #[cfg(feature = "cranelift")]
            Self::Cranelift => {
                let mut cranelift = lanehunt_referee::Cranelift::new(played.module, samples.vscale);
                let hear = |question: Result<Question, Unheard>| {
                    let question = question?;
                    let answer = cranelift.run(played.id, &question.run);
                    Hearing::new(question, answer)
                };
                questions.into_iter().map(hear).collect()
            }
            Self::Lli(lli) => {
                let arena = Arena::new(&[pair.source.module, pair.target.module]);
                let ask_again = |question: Result<Question, Unheard>| {
                    let question = question?;
                    let addresses = arena.addresses(&question.run.objects)?;
                    Ok(examiner.ask(&examiner.moved(&question, &addresses))?)
                };
                let questions = Vec::from_iter(questions.into_iter().map(ask_again));
                let runs = Vec::from_iter(questions.iter().flatten().map(|it| it.run.clone()));
                let version = LlvmVersion(lli.version.major());
                let harness = Harness::new(
                    (played.module, played.id),
                    samples.vscale,
                    &arena,
                    &runs,
                    version,
                );
                let answers = if runs.is_empty() {
                    Ok(Vec::new())
                } else {
                    harness.and_then(|it| natively(lli, &it))
                };
                let mut answers =
                    answers.unwrap_or_else(|it| vec![Err(it); runs.len()]).into_iter();
                let hear = |question: Result<Question, Unheard>| {
                    Hearing::new(question?, answers.next().expect("each run has an answer"))
                };
                questions.into_iter().map(hear).collect()
            }
        }
    }
}

fn natively(lli: &Lli, harness: &Harness) -> Result<Vec<Result<Outcome, Failure>>, Failure> {
    match lli.run(&harness.text) {
        Ok(Some(Execution { output, ending })) => Ok(harness.outcomes(&output, &ending)),
        Ok(None) => Err(Failure::Uncovered("runs that pass lli's limits".into())),
        Err(error) => Err(Failure::Uncovered(format!("anything: {error}"))),
    }
}
