//! What the checks conclude about one function. It is stored in findings, so a field may be added,
//! with a default, but none may be renamed or removed.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{Code, Remark};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    /// SLP claims a saving that the prices of its output do not bear out.
    Overclaim,
    /// SLP claims a saving, and its output costs more than its input.
    NetLoss,
    LoopOverclaim,
    ReplicatedUniformLoad,
    ReplicatedUniformStore,
    SplitGather,
    SplatGather,
    /// These two corroborate, and raise no suspicion of their own.
    MachineModel,
    Measure,
}

impl Check {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Appraisal {
    /// As the triple names it.
    pub architecture: String,
    pub vectorized: bool,
    /// The weightiest first. Without any, the function is plausible.
    pub suspicions: Vec<Suspicion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slp: Option<Balance>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loops: Vec<LoopBalance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modelled: Option<Modelled>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<Measured>,
    pub not_run: Vec<NotRun>,
    pub before: Vec<Price>,
    pub after: Vec<Price>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspicion {
    pub check: Check,
    /// The code is wasteful, but the cost model knows what it costs.
    pub advisory: bool,
    pub reason: String,
    /// What sort of code it is about, in words that repeats of one cause share.
    pub pattern: String,
}

/// A check that had something to look at, and could not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NotRun {
    pub check: Check,
    pub reason: String,
}

/// An instruction as LLVM prints it, with its reciprocal throughput.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    /// `None` where the cost model calls it invalid.
    pub cost: Option<i64>,
    pub text: String,
}

/// SLP's claim, against the prices of its input and output.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Balance {
    pub claimed: i64,
    pub before: i64,
    pub after: i64,
    /// Removed scalar GEPs with a variable index. SLP counts each as 1, and the printer as free.
    pub free_addresses: i64,
    /// The part of the claim that nothing accounts for.
    pub residual: i64,
}

/// The costs of one vector iteration, before interleaving.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopBalance {
    pub block: String,
    pub width: String,
    pub claimed: i64,
    pub recomputed: i64,
}

/// What `llvm-mca` makes of both versions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Modelled {
    pub cpu: String,
    /// `call` or `scalar iteration`.
    pub per: String,
    pub before: Cycles,
    pub after: Cycles,
    /// Both figures rose by a fifth or more.
    pub slower: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cycles {
    pub cycles: f64,
    pub block_throughput: f64,
}

/// Both versions, timed in turn on this machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub cpu: String,
    pub rounds: usize,
    /// Medians, for one call.
    pub before_nanoseconds: f64,
    pub after_nanoseconds: f64,
    /// The median of the rounds' ratios of after to before, and their quartiles.
    pub ratio: f64,
    pub spread: [f64; 2],
}

impl Appraisal {
    /// What is known before any check has run.
    pub fn of(before: Code, after: Code) -> Self {
        Self {
            architecture: after.architecture().to_owned(),
            vectorized: after.listing.remarks.iter().any(Remark::vectorizes)
                || after.vector_instructions() > before.vector_instructions(),
            before: before.listing.prices.clone(),
            after: after.listing.prices.clone(),
            ..Self::default()
        }
    }

    pub fn suspects(&self, check: Check) -> bool {
        self.suspicions.iter().any(|suspicion| suspicion.check == check)
    }

    pub fn is_advisory(&self) -> bool {
        self.suspicions.iter().all(|suspicion| suspicion.advisory)
    }

    pub(crate) fn suspect(&mut self, check: Check, pattern: String, reason: String) {
        self.add(Suspicion { check, advisory: false, reason, pattern });
    }

    pub(crate) fn add(&mut self, suspicion: Suspicion) {
        let rank = |it: &Suspicion| (it.advisory, it.check);
        let at = self.suspicions.partition_point(|earlier| rank(earlier) <= rank(&suspicion));
        self.suspicions.insert(at, suspicion);
    }

    pub fn skip(&mut self, check: Check, reason: impl Into<String>) {
        let skipped = NotRun { check, reason: reason.into() };
        if !self.not_run.contains(&skipped) {
            self.not_run.push(skipped);
        }
    }

    /// Takes in the conclusions about one vectorizer's part in a longer pipeline.
    pub fn absorb(&mut self, stage: Self) {
        self.vectorized |= stage.vectorized;
        // The prices on show must be those that a suspicion was reckoned from.
        if !stage.suspicions.is_empty() {
            (self.before, self.after) = (stage.before, stage.after);
        }
        stage.suspicions.into_iter().for_each(|suspicion| self.add(suspicion));
        self.slp = stage.slp.or(self.slp);
        self.modelled = self.modelled.take().or(stage.modelled);
        self.loops.extend(stage.loops);
        stage.not_run.into_iter().for_each(|it| self.skip(it.check, it.reason));
    }
}
