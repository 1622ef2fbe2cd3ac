//! Pipelines that mix our own passes with LLVM's.

use lanehunt_ir::{LlvmVersion, parse, print_module, verify};

use crate::decompose::{Form, decompose};
use crate::vary::split_pipeline;
use crate::{Error, Flags, Outcome, Runner};

enum Stage {
    Llvm(Flags),
    Own(Form),
}

/// What follows LLVM's first run, in a pipeline with passes of our own.
pub(crate) struct Stages {
    /// Even with no pass, it checks the input, reads bitcode and applies `-mtriple`.
    pub first: Flags,
    rest: Vec<Stage>,
}

impl Stages {
    /// `None` if all the passes are LLVM's.
    pub fn of(flags: &Flags) -> Result<Option<Self>, Error> {
        let pipeline = flags.passes.as_deref().unwrap_or_default();
        let is_own = |word: &str| Form::named(word).is_some();
        let mut stages = Self { first: Flags { passes: None, ..flags.clone() }, rest: Vec::new() };
        for pass in split_pipeline(pipeline) {
            if let Some(form) = Form::named(pass) {
                stages.rest.push(Stage::Own(form));
            } else if let Some(own) = pass.split(['(', ')', ',']).find(|word| is_own(word)) {
                let advice = "name it at the top level of -passes=";
                return Err(Error::Flags(format!(
                    "LLVM cannot run {own} inside `{pass}`; {advice}"
                )));
            } else {
                stages.add_llvm_pass(pass);
            }
        }
        Ok((!stages.rest.is_empty()).then_some(stages))
    }

    fn add_llvm_pass(&mut self, pass: &str) {
        if matches!(self.rest.last(), Some(Stage::Own(_))) {
            self.rest.push(Stage::Llvm(Flags { passes: None, ..self.first.clone() }));
        }
        let flags = match self.rest.last_mut() {
            Some(Stage::Llvm(flags)) => flags,
            _ => &mut self.first,
        };
        flags.passes = Some(flags.passes.take().map_or(pass.to_owned(), |it| it + "," + pass));
    }

    /// Takes each outcome of the first run through the other stages. One that fails stays as it is.
    pub fn finish(
        &self,
        runner: &mut Runner,
        outcomes: &mut [Option<Outcome>],
    ) -> Result<(), Error> {
        let version = LlvmVersion(runner.llvm().version.major());
        let mut going: Vec<_> = outcomes.iter_mut().collect();
        for stage in &self.rest {
            going.retain(|outcome| text_of(outcome).is_some());
            match stage {
                // Whoever reads the outcome will say what is wrong with text that we cannot.
                Stage::Own(form) => going.retain_mut(|outcome| {
                    let module = text_of(outcome).and_then(|text| parse(text).ok());
                    let Some(mut module) = module.filter(|it| verify(it).is_ok()) else {
                        return false;
                    };
                    decompose(&mut module, *form);
                    **outcome = Some(Outcome::Output(print_module(&module, version)));
                    true
                }),
                Stage::Llvm(flags) => {
                    let texts: Vec<_> =
                        going.iter().filter_map(|outcome| text_of(outcome)).collect();
                    let results = runner.run_all(flags, &texts)?;
                    going.iter_mut().zip(results).for_each(|(outcome, result)| **outcome = result);
                }
            }
        }
        Ok(())
    }
}

fn text_of(outcome: &Option<Outcome>) -> Option<&str> {
    match outcome {
        Some(Outcome::Output(text)) => Some(text),
        _ => None,
    }
}
