//! Decides which of a hunt's programs go to the prover.

use std::time::{Duration, Instant};

use lanehunt_refine::Oracle;

use crate::{Budget, Campaign};

/// Z3 checks the rewrites of one proof in this many.
const AUDIT_EVERY: u64 = 199;

pub(crate) struct ProofShare {
    percent: u32,
    /// When the job began, unless the choice must follow from the program's number alone.
    began: Option<Instant>,
    spent: Duration,
}

impl ProofShare {
    pub fn new(campaign: &Campaign) -> Self {
        let began = matches!(campaign.budget, Budget::Time(_)).then(Instant::now);
        Self { percent: campaign.proof_share.into(), began, spent: Duration::ZERO }
    }

    pub fn oracle(&self, index: u64) -> Oracle {
        let is_due = match self.began {
            Some(began) => self.spent * 100 < began.elapsed() * self.percent,
            None => index % 100 < self.percent.into(),
        };
        match (is_due, (index + 1).is_multiple_of(AUDIT_EVERY)) {
            (false, _) => Oracle::Test,
            (true, false) => Oracle::Prove,
            (true, true) => Oracle::Audit,
        }
    }

    /// Runs `judge`, which uses `oracle`.
    pub fn time<T>(&mut self, oracle: Oracle, judge: impl FnOnce() -> T) -> T {
        let (began, judged) = (Instant::now(), judge());
        if oracle != Oracle::Test {
            self.spent += began.elapsed();
        }
        judged
    }
}
