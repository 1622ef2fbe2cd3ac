//! Decides whether a hunt begins, or goes on from the ledger in its folder.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::{env, fs};

use lanehunt_passes::{Limits, Llvm};

use crate::ledger::Ledger;
use crate::store::{self, Store};
use crate::triage::Fate;
use crate::{Budget, Campaign, Compilers, Error, FORMAT, Summary, digest};

/// How a hunt starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Fresh,
    /// The same command left it unfinished.
    Resumed,
    /// The folder held an unfinished hunt of another command or build. Its findings stay.
    InPlaceOfAnother,
}

fn random() -> u64 {
    RandomState::new().hash_one(()) >> 32
}

impl Campaign {
    fn compilers(&self) -> impl Iterator<Item = &Llvm> {
        [&self.llvm].into_iter().chain(&self.releases).chain(&self.baseline)
    }

    /// The same on each machine that runs a shard, wherever its files lie.
    fn plan(&self) -> String {
        let Self { targets, flags, budget, proof_share, reduces, .. } = self;
        let size = |llvm: &Llvm| fs::metadata(&llvm.path).map(|it| it.len()).ok();
        let llvms = Vec::from_iter(self.compilers().map(|it| (&it.version, it.route, size(it))));
        let given = self.given.as_ref().map(crate::Corpus::digest);
        let choices = (targets, flags.words(), budget, proof_share, reduces, given);
        let (own, has_baseline) = (env!("CARGO_PKG_VERSION"), self.baseline.is_some());
        digest::name(format!("{:?}", (own, llvms, has_baseline, choices)))
    }

    /// Changes when an LLVM is built again under the same name and version.
    fn builds(&self) -> String {
        let stamp = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let own = env::current_exe().and_then(fs::metadata).map(|it| it.len()).ok();
        let llvms = Vec::from_iter(self.compilers().map(|it| (&it.path, stamp(&it.path))));
        let plugins = Vec::from_iter(self.flags.plugins().map(|it| stamp(it.as_ref())));
        digest::name(format!("{:?}", (own, llvms, plugins)))
    }

    /// Asks again which of the ledger's findings are known, if the list is not the one that it had.
    pub(crate) fn relabel(&self, ledger: &mut Ledger, store: &Store) -> Result<(), Error> {
        if std::mem::replace(&mut ledger.known, self.known.digest()) == ledger.known {
            return Ok(());
        }
        let compilers = &mut Compilers::new(&self.llvm, &[], &Limits::default())
            .with_baseline(self.baseline.as_ref());
        let findings = store.findings()?;
        for pick in ledger.triage.0.values_mut().flat_map(|symptom| &mut symptom.picks) {
            if let Some(Fate::Found(filed)) = &mut pick.fate
                && let Some(finding) = findings.get(&filed.id)
            {
                filed.known = self.known.label(finding, compilers)?;
            }
        }
        Ok(())
    }

    pub(crate) fn ledger(&self) -> Result<(Ledger, Start), Error> {
        let is_timed = matches!(self.budget, Budget::Time(_));
        let (plan, builds) = (self.plan(), self.builds());
        let seed = self.seed.or((!is_timed).then_some(0));
        let mut start = Start::Fresh;
        if let Some(Ok([mut ledger])) = store::ledgers(&self.folder)?.map(<[Ledger; 1]>::try_from)
            && !ledger.totals.finished
        {
            if (&ledger.plan, &ledger.builds, ledger.shard) == (&plan, &builds, self.shard)
                && seed.is_none_or(|seed| seed == ledger.totals.seed)
            {
                ledger.totals.jobs = self.jobs;
                return Ok((ledger, Start::Resumed));
            }
            start = Start::InPlaceOfAnother;
        }
        let totals = Summary {
            format: FORMAT,
            llvm: self.llvm.to_string(),
            llvm_version: self.llvm.version.to_string(),
            targets: self.targets.iter().map(ToString::to_string).collect(),
            flags: self.flags.words(),
            baseline: self.baseline.as_ref().map(ToString::to_string),
            seed: seed.unwrap_or_else(random),
            jobs: self.jobs,
            ..Summary::default()
        };
        let (shard, nonce, reduces) = (self.shard, is_timed.then(random), self.reduces);
        Ok((Ledger { builds, shard, nonce, reduces, ..Ledger::new(plan, totals) }, start))
    }
}
