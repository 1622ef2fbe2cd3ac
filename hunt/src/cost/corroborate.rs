//! Modelled and measured cycles, which go with a verdict and never change it.

use std::collections::BTreeMap;

use lanehunt_cost::{Appraisal, Check, model, native};
use lanehunt_passes::host_cpu;

use super::{Appraiser, Case};
use crate::Error;

/// The figure, or `None` with the reason noted.
fn noted<T>(
    figure: Result<T, impl Into<String>>,
    check: Check,
    appraisal: &mut Appraisal,
) -> Option<T> {
    figure.map_err(|reason| appraisal.skip(check, reason)).ok()
}

fn is_changed(case: &&mut Case) -> bool {
    case.appraisal.before != case.appraisal.after
}

/// A question for the machine model, its regions of assembly, and where the answer goes.
type Asker<'a> = (model::Question, String, &'a mut Appraisal);

impl Appraiser<'_> {
    pub(super) fn model(&mut self, cases: &mut [Case]) -> Result<(), Error> {
        let mut questions = Vec::new();
        for Case { before, after, appraisal, .. } in cases.iter_mut().filter(is_changed) {
            if after.has_gather() || !appraisal.suspicions.is_empty() {
                let question = (self.runner.sibling("llvm-mca"))
                    .and_then(|_| Ok(model::Question::of(*before, *after, self.version())?));
                let question = noted(question, Check::MachineModel, appraisal);
                questions.extend(question.map(|question| (question, appraisal)));
            }
        }
        let modules = questions.iter().flat_map(|(question, _)| &question.modules);
        let compiled = self.runner.compile(&modules.map(String::as_str).collect::<Vec<_>>())?;
        let mut by_cpu = BTreeMap::<_, Vec<Asker>>::new();
        for ((question, appraisal), sides) in questions.into_iter().zip(compiled.as_chunks().0) {
            let regions = match sides {
                [Ok(before), Ok(after)] => question.regions([before, after]),
                [Err(reason), _] | [_, Err(reason)] => Err(reason.as_str()),
            };
            if let Some(regions) = noted(regions, Check::MachineModel, appraisal) {
                let askers = by_cpu.entry(question.flags.clone()).or_default();
                askers.push((question, regions, appraisal));
            }
        }
        by_cpu.into_iter().try_for_each(|(flags, mut askers)| self.ask_model(&flags, &mut askers))
    }

    /// One run serves them all, unless some instruction is unknown to the model.
    fn ask_model(&mut self, flags: &[String], askers: &mut [Asker]) -> Result<(), Error> {
        let regions: String = askers.iter().map(|(_, regions, _)| regions.as_str()).collect();
        let parts = self.runner.model(flags, &regions)?.map(|report| model::parts_of(&report));
        match (parts, askers) {
            (Ok(parts), askers) if parts.len() == askers.len() => {
                for ((question, _, appraisal), part) in askers.iter_mut().zip(parts) {
                    appraisal.modelled =
                        noted(question.conclude(&part), Check::MachineModel, appraisal);
                }
            }
            (parts, [(_, _, appraisal)]) => {
                let reason = parts.err().unwrap_or("llvm-mca left out a region".to_owned());
                appraisal.skip(Check::MachineModel, reason);
            }
            (_, askers) => {
                let (first, second) = askers.split_at_mut(askers.len() / 2);
                self.ask_model(flags, first)?;
                self.ask_model(flags, second)?;
            }
        }
        Ok(())
    }

    pub(super) fn measure(&mut self, cases: &mut [Case]) -> Result<(), Error> {
        for Case { before, after, appraisal, .. } in cases.iter_mut().filter(is_changed) {
            if after.vector_instructions() == 0 {
                continue;
            }
            let rounds = match native::Program::of(*before, *after, self.version()) {
                Ok(it) => self.runner.time(it.modules.each_ref().map(String::as_str), &it.data)?,
                Err(reason) => Err(reason),
            };
            let measured = rounds.and_then(|rounds| native::summarize(host_cpu(), &rounds));
            appraisal.measured = noted(measured, Check::Measure, appraisal);
        }
        Ok(())
    }
}
