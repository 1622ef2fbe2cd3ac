//! The checks that go back to LLVM with questions of their own.

use std::collections::BTreeMap;

use lanehunt_cost::{Check, MARKER_PASS, loops, read_listings, split};
use rustc_hash::FxHashMap;

use super::{Appraiser, Case, Detail, Vectorizer};
use crate::Error;

impl Appraiser<'_> {
    /// Bisects the claims of all the loops at once. Those that want the same probe share a run.
    pub(super) fn search_claims(
        &mut self,
        vectorizer: Vectorizer,
        cases: &mut [Case],
    ) -> Result<(), Error> {
        let mut searches = Vec::new();
        for (at, case) in cases.iter_mut().enumerate() {
            let hasty = self.detail == Detail::Verdict;
            let own = loops::searches(case.before, case.after, hasty, &mut case.appraisal);
            searches.extend(own.into_iter().map(|search| (at, search)));
        }
        let pipeline = format!("-passes=function({MARKER_PASS},{})", vectorizer.pass());
        loop {
            let mut wanted = BTreeMap::<i64, Vec<(&Case, &mut loops::Search)>>::new();
            for (at, search) in &mut searches {
                if let Some(cost) = search.next_probe() {
                    wanted.entry(cost).or_default().push((&cases[*at], search));
                }
            }
            if wanted.is_empty() {
                break;
            }
            for (cost, mut askers) in wanted {
                let flags =
                    [&loops::probe_flags(cost)[..], std::slice::from_ref(&pipeline)].concat();
                let modules = askers.chunk_by_mut(|a, b| a.0.module == b.0.module);
                let modules: Vec<_> = modules.collect();
                let texts: Vec<_> = modules.iter().map(|askers| askers[0].0.text).collect();
                let results = self.runner.run_logged(&self.flags_with(&flags)?, &texts)?;
                for (askers, (_, log)) in modules.into_iter().zip(results) {
                    let listings = read_listings(&log).into_iter();
                    let remarks: FxHashMap<_, _> =
                        listings.map(|it| (it.function, it.remarks)).collect();
                    for (case, search) in askers {
                        search.learn(cost, remarks.get(case.after.name()).map_or(&[], |it| it));
                    }
                }
            }
        }
        searches.into_iter().for_each(|(at, search)| search.conclude(&mut cases[at].appraisal));
        Ok(())
    }

    pub(super) fn find_splits(&mut self, cases: &mut [Case]) -> Result<(), Error> {
        let version = self.version();
        let questions: Vec<_> = (cases.iter_mut())
            .filter_map(|case| {
                Some((split::Question::of(case.after, version)?, &mut case.appraisal))
            })
            .collect();
        let forms = questions.iter().flat_map(|(it, _)| [&*it.actual, &it.plain, &it.wide]);
        let flags =
            self.flags_with(&[format!("-passes=function({MARKER_PASS},print<cost-model>)")])?;
        let priced = self.runner.run_logged(&flags, &forms.collect::<Vec<_>>())?;
        let mut open = Vec::new();
        for ((question, appraisal), forms) in questions.into_iter().zip(priced.as_chunks().0) {
            let [actual, plain, wide] = forms.each_ref().map(|(_, log)| read_listings(log));
            match question.is_open([&actual, &plain, &wide]) {
                Ok(true) => open.push((question, appraisal)),
                Ok(false) => {}
                Err(reason) => appraisal.skip(Check::SplitGather, reason),
            }
        }
        let forms: Vec<_> = open.iter().flat_map(|(it, _)| [&*it.actual, &it.plain]).collect();
        let compiled = self.runner.compile(&forms)?;
        for ((question, appraisal), forms) in open.into_iter().zip(compiled.as_chunks().0) {
            match forms {
                [Ok(actual), Ok(plain)] => question.conclude([actual, plain], appraisal),
                [Err(reason), _] | [_, Err(reason)] => appraisal.skip(Check::SplitGather, reason),
            }
        }
        Ok(())
    }
}
