//! Modelled and measured cycles, which go with a verdict and never change it.

use lanehunt_cost::{Check, Measured, Modelled, model, native};
use lanehunt_passes::host_cpu;

use super::{Appraiser, Case, Detail};
use crate::Error;

/// Why there is no figure, or else an error that ends the command.
enum Missing {
    Because(String),
    Error(Error),
}

impl From<String> for Missing {
    fn from(reason: String) -> Self {
        Self::Because(reason)
    }
}

impl From<&str> for Missing {
    fn from(reason: &str) -> Self {
        Self::Because(reason.to_owned())
    }
}

impl From<lanehunt_passes::Error> for Missing {
    fn from(error: lanehunt_passes::Error) -> Self {
        Self::Error(error.into())
    }
}

/// The figure, or `None` with the reason noted.
fn noted<T>(figure: Result<T, Missing>, check: Check, case: &mut Case) -> Result<Option<T>, Error> {
    match figure {
        Ok(figure) => return Ok(Some(figure)),
        Err(Missing::Because(reason)) => case.appraisal.skip(check, reason),
        Err(Missing::Error(error)) => return Err(error),
    }
    Ok(None)
}

impl Appraiser<'_> {
    pub(super) fn corroborate(&mut self, cases: &mut [Case]) -> Result<(), Error> {
        for case in cases.iter_mut().filter(|case| case.appraisal.before != case.appraisal.after) {
            let is_of_interest = case.after.has_gather() || !case.appraisal.suspicions.is_empty();
            if self.detail >= Detail::Figures && is_of_interest {
                case.appraisal.modelled = noted(self.model(case), Check::MachineModel, case)?;
            }
            if self.detail >= Detail::Timings && case.after.vector_instructions() > 0 {
                case.appraisal.measured = noted(self.measure(case), Check::Measure, case)?;
            }
        }
        Ok(())
    }

    fn model(&mut self, case: &Case) -> Result<Modelled, Missing> {
        self.runner.sibling("llvm-mca")?;
        let question = model::Question::of(case.before, case.after, self.version())?;
        let compiled = self.runner.compile(&question.modules.each_ref().map(String::as_str))?;
        let assembly = compiled.into_iter().collect::<Result<Vec<_>, _>>()?;
        let regions = question.regions([&assembly[0], &assembly[1]])?;
        let report = self.runner.model(&question.flags, &regions)??;
        Ok(question.conclude(&report)?)
    }

    fn measure(&mut self, case: &Case) -> Result<Measured, Missing> {
        let program = native::Program::of(case.before, case.after, self.version())?;
        let modules = program.modules.each_ref().map(String::as_str);
        let rounds = self.runner.time(modules, &program.data)??;
        Ok(native::summarize(host_cpu(), &rounds).ok_or("the timing program printed nothing")?)
    }
}
