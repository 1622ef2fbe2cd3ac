//! Which faults matter most.

use lanehunt_passes::Flags;
use lanehunt_refine::{Judgement, Kind, Verdict};
use serde::{Deserialize, Serialize};

use crate::reduction::unguarded;

/// The gravest comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gravity {
    WrongValue,
    UndefinedBehaviour,
    Crash,
    Poison,
    /// Any miscompile whose witness holds poison.
    NeedsPoison,
    /// The code is right, and may be slower than the cost model thinks.
    Slow,
    /// The code is right and honestly priced, but does needless work.
    Advisory,
    #[default]
    #[serde(other)]
    Other,
}

/// How likely a user of LLVM is to meet a fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Impact {
    pub gravity: Gravity,
    /// No option of LLVM's is set, and no hint forces a loop to be vectorized.
    pub default_flags: bool,
    /// Whether `-O2` in place of the pass shows a fault too. False if that was not tried.
    pub survives_o2: bool,
}

pub(crate) fn gravity(judgement: &Judgement) -> Gravity {
    match &judgement.verdict {
        Verdict::Miscompile(fault) if fault.witness.holds_poison() => Gravity::NeedsPoison,
        Verdict::Miscompile(fault) => match fault.kind {
            Kind::WrongValue | Kind::WrongMemory | Kind::WrongCall => Gravity::WrongValue,
            Kind::MorePoison => Gravity::Poison,
            _ => Gravity::UndefinedBehaviour,
        },
        Verdict::Crash { .. } => Gravity::Crash,
        Verdict::Suspicious(appraisal) if appraisal.is_advisory() => Gravity::Advisory,
        Verdict::Suspicious(_) => Gravity::Slow,
        _ => Gravity::Other,
    }
}

impl Impact {
    /// What can be told without running LLVM on the module, whose `text` this is.
    pub(crate) fn of(judgement: &Judgement, flags: &Flags, text: &str) -> Self {
        let is_forced = ["vectorize", "interleave"]
            .iter()
            .any(|it| text.contains(&format!("!\"llvm.loop.{it}")))
            || !unguarded(flags).options().is_empty();
        Self { gravity: gravity(judgement), default_flags: !is_forced, survives_o2: false }
    }

    /// Advice is too common to stop a fuzzer or fail a build for.
    pub(crate) fn is_fault(self) -> bool {
        self.gravity != Gravity::Advisory
    }

    /// Lower matters more.
    pub fn rank(self) -> impl Ord + Copy {
        (self.gravity, !self.default_flags, !self.survives_o2)
    }
}

impl std::fmt::Display for Impact {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let gravity = match self.gravity {
            Gravity::WrongValue => "wrong value",
            Gravity::UndefinedBehaviour => "undefined behaviour",
            Gravity::Crash => "crash",
            Gravity::Poison => "poison",
            Gravity::NeedsPoison => "on poison input",
            Gravity::Slow => "slow code",
            Gravity::Advisory => "advisory",
            Gravity::Other => "other",
        };
        let flags = if self.default_flags { "default flags" } else { "forced" };
        f.pad(&format!("{gravity}, {flags}{}", if self.survives_o2 { ", -O2" } else { "" }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gravity_counts_first_then_flags_then_o2() {
        let in_order = [
            (Gravity::WrongValue, true, true),
            (Gravity::WrongValue, true, false),
            (Gravity::WrongValue, false, true),
            (Gravity::Poison, true, true),
            (Gravity::NeedsPoison, true, true),
        ];
        let impact =
            |(gravity, default_flags, survives_o2)| Impact { gravity, default_flags, survives_o2 };
        assert!(in_order.map(impact).map(Impact::rank).is_sorted_by(|a, b| a < b));
    }
}
