//! Decides which of a hunt's programs go to the prover.

use std::time::{Duration, Instant};

use lanehunt_refine::Oracle;

use crate::{Budget, Campaign};

/// A proof takes about as long as this many programs do without one.
const COST_IN_PROGRAMS: u64 = 20;
/// Z3 checks the rewrites of one proof in this many.
const AUDIT_EVERY: u64 = 100;

pub(crate) struct ProofShare {
    percent: u32,
    /// When the job began, unless the choice must follow from the program's number alone.
    began: Option<Instant>,
    spent: Duration,
    proofs: u64,
}

impl ProofShare {
    pub fn new(campaign: &Campaign) -> Self {
        let began = matches!(campaign.budget, Budget::Time(_)).then(Instant::now);
        Self { percent: campaign.proof_share.into(), began, spent: Duration::ZERO, proofs: 0 }
    }

    /// The number of this program's proof, if it is to have one.
    fn turn(&self, index: u64) -> Option<u64> {
        match self.began {
            Some(began) => {
                (self.spent * 100 < began.elapsed() * self.percent).then_some(self.proofs)
            }
            None => {
                let percent = u64::from(self.percent);
                let period = (COST_IN_PROGRAMS * (100 - percent)).checked_div(percent)?.max(1);
                index.is_multiple_of(period).then_some(index / period)
            }
        }
    }

    /// Has `judge` judge a program, with the oracle that is due.
    pub fn judge<T>(&mut self, index: u64, judge: impl FnOnce(Oracle) -> T) -> T {
        let Some(turn) = self.turn(index) else { return judge(Oracle::Test) };
        let began = Instant::now();
        let judged = judge(if (turn + 1).is_multiple_of(AUDIT_EVERY) {
            Oracle::Audit
        } else {
            Oracle::Prove
        });
        (self.spent, self.proofs) = (self.spent + began.elapsed(), self.proofs + 1);
        judged
    }
}
