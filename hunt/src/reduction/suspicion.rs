//! Reduces a module that raises a suspicion about the cost model.

use lanehunt_cost::{Appraisal, Check, native};
use lanehunt_ir::{LlvmVersion, Module, parse};
use lanehunt_passes::{Flags, Outcome, Route, Runner};
use lanehunt_reduce::{Candidate, Depth, Predicate, reduce};
use lanehunt_refine::{Judgement, Verdict};

use super::tester::{BYTES_IN_A_BATCH, MOST_IN_A_BATCH};
use super::{Case, Found, Reducer, Reduction, Reproducer, Sighting, version_of};
use crate::cost::signature;
use crate::signature::cause;
use crate::{Appraiser, Detail, Error};

struct StillSuspicious<'a> {
    runner: &'a mut Runner,
    flags: &'a Flags,
    signature: Option<String>,
    detail: Detail,
    /// A program that ran on ordinary inputs must go on doing so. It is the cost of real code that
    /// matters, and the result can then be timed.
    must_run: bool,
    on_best: &'a mut dyn FnMut(&Reproducer),
}

fn runs(module: &Module, function: &str) -> bool {
    module.find(function).is_some_and(|id| native::runs(module, id))
}

impl Predicate for StillSuspicious<'_> {
    type Evidence = Judgement;
    type Error = Error;

    fn version(&self) -> LlvmVersion {
        version_of(self.runner)
    }

    fn batch_size(&self, bytes: usize) -> usize {
        match self.runner.llvm().route {
            Route::Opt => (BYTES_IN_A_BATCH / bytes).min(MOST_IN_A_BATCH),
            Route::Library => 1,
        }
    }

    fn test(&mut self, candidates: &[Candidate]) -> Result<Vec<Option<Judgement>>, Error> {
        let texts: Vec<_> = candidates.iter().map(|candidate| &*candidate.text).collect();
        let all = Appraiser::new(self.runner, self.flags, self.detail).programs(&texts)?;
        let is_same = |it: &Judgement, module| {
            matches!(&it.verdict, Verdict::Suspicious(found) if signature(found) == self.signature)
                && (!self.must_run || runs(module, &it.function))
        };
        let answers = all.into_iter().zip(candidates);
        Ok(answers.map(|(it, candidate)| it.filter(|it| is_same(it, &candidate.module))).collect())
    }

    fn adopt(&mut self, best: &Candidate, judgement: Judgement) -> Result<(), Error> {
        (self.on_best)(&Reproducer::new(self.flags, best, &judgement));
        Ok(())
    }
}

impl Case {
    /// The first suspicion that it raises, or a failure of LLVM's.
    pub fn appraise(&self, runner: &mut Runner) -> Result<Option<Found>, Error> {
        let text = self.text(runner);
        let judgement = Appraiser::fault(runner, &self.flags, &text)?;
        Ok(judgement.map(|judgement| (self.clone(), Sighting { judgement, modules: None })))
    }
}

impl Reducer<'_> {
    pub(super) fn reduce_suspicion(
        &mut self,
        found: &Found,
        appraisal: &Appraisal,
    ) -> Result<Reduction, Error> {
        let (Case { module, flags }, function) = (&found.0, &found.1.judgement.function);
        let mut predicate = StillSuspicious {
            runner: &mut self.compilers.tested,
            flags,
            signature: signature(appraisal),
            detail: if appraisal.suspects(Check::LoopOverclaim) {
                Detail::Verdict
            } else {
                Detail::Glance
            },
            must_run: runs(module, function),
            on_best: self.on_best,
        };
        let module = reduce(module.clone(), Depth::Full, &mut predicate)?.module;
        let runner = &mut self.compilers.tested;
        let smaller = Case { module, flags: flags.clone() }.appraise(runner)?;
        let (case, mut sighting) = smaller.unwrap_or_else(|| found.clone());
        if let Outcome::Output(text) = case.run(runner)? {
            sighting.modules = parse(&text).ok().map(|it| Box::new([case.module.clone(), it]));
        }
        let presence =
            |release| Ok(Appraiser::presence(release, flags, &case.module, appraisal)?.0);
        let presences =
            self.compilers.releases.iter_mut().map(presence).collect::<Result<_, Error>>()?;
        Ok(Reduction {
            reproducer: self.show(&case, &sighting.judgement),
            function: function.clone(),
            group: cause(flags, &sighting, &Default::default(), &[]),
            cures: Vec::new(),
            presences,
            found: (case, sighting),
        })
    }
}
