//! What a check concludes, as data and as text.

use std::fmt::{self, Display, Formatter};

use lanehunt_cost::Appraisal;
use serde::{Deserialize, Serialize};

use crate::Witness;

/// The conclusion about one function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub function: String,
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Remarks that change neither the verdict nor the exit status.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "kebab-case")]
pub enum Verdict {
    /// For every input. `queries` went to the solver.
    Proved {
        queries: u32,
    },
    /// For every input within `bounds`, and on `runs` defined runs that are not held to them.
    Bounded {
        bounds: String,
        runs: u32,
        queries: u32,
    },
    /// The target refined the source on `runs` defined runs, which missed these blocks of the target.
    Tested {
        runs: u32,
        unreached: Vec<String>,
    },
    Miscompile(Box<Miscompile>),
    /// The cost model is in doubt. This and `Plausible` say nothing about what the target computes.
    Suspicious(Box<Appraisal>),
    Plausible(Box<Appraisal>),
    /// The pass crashed, hung or wrote invalid IR.
    Crash {
        reason: String,
    },
    Inconclusive {
        reason: String,
    },
}

impl From<Appraisal> for Verdict {
    fn from(appraisal: Appraisal) -> Self {
        match appraisal.suspicions.is_empty() {
            true => Self::Plausible(appraisal.into()),
            false => Self::Suspicious(appraisal.into()),
        }
    }
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Proved { .. } => "proved",
            Self::Bounded { .. } => "bounded",
            Self::Tested { .. } => "tested",
            Self::Miscompile(_) => "miscompile",
            Self::Suspicious(_) => "suspicious",
            Self::Plausible(_) => "plausible",
            Self::Crash { .. } => "crash",
            Self::Inconclusive { .. } => "inconclusive",
        }
    }

    /// Whether the pass is to blame. `Inconclusive` neither blames nor clears it.
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Miscompile(_) | Self::Suspicious(_) | Self::Crash { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The returned value differs.
    WrongValue,
    /// A byte that the caller can see differs.
    WrongMemory,
    MorePoison,
    NewUb,
    /// The target writes a byte that the source never writes.
    NewWrite,
    /// The external calls or volatile accesses differ.
    WrongCall,
    /// The target needs more stack with each turn of a loop, and the source does not.
    StackGrowth,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::WrongValue => "wrong-value",
            Self::WrongMemory => "wrong-memory",
            Self::MorePoison => "more-poison",
            Self::NewUb => "new-ub",
            Self::NewWrite => "new-write",
            Self::WrongCall => "wrong-call",
            Self::StackGrowth => "stack-growth",
        }
    }
}

/// A difference that the interpreter has shown again from its witness.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Miscompile {
    pub kind: Kind,
    /// The first lane or byte that differs.
    pub place: String,
    pub source: Side,
    pub target: Side,
    pub witness: Witness,
}

/// What one side has at the place that differs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Side {
    pub value: String,
    /// The instructions that made the value, in the order in which they ran.
    pub instructions: Vec<Executed>,
    /// The operation most likely at fault, such as `mul nsw`: where the poison or the undefined
    /// behaviour arose, or else the last one that computed the value. May be empty.
    pub origin: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Executed {
    /// Zero where the module was not read from text.
    pub line: u32,
    pub text: String,
    /// Empty for an instruction without a result.
    pub value: String,
}

impl Display for Judgement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "@{}: {}", self.function.escape_debug(), self.verdict)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))
    }
}

/// The JSON names them all.
const MOST_BLOCKS_NAMED: usize = 8;

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name())?;
        match self {
            Self::Proved { .. } => Ok(()),
            Self::Bounded { bounds, .. } => write!(f, ": proved for {bounds}"),
            Self::Tested { runs, unreached } => {
                write!(f, " on {runs} defined run{}", if *runs == 1 { "" } else { "s" })?;
                if !unreached.is_empty() {
                    let (named, rest) = unreached.split_at(unreached.len().min(MOST_BLOCKS_NAMED));
                    write!(f, "; never reached: {}", named.join(", "))?;
                    if !rest.is_empty() {
                        write!(f, " and {} more", rest.len())?;
                    }
                }
                Ok(())
            }
            Self::Miscompile(miscompile) => write!(f, " {miscompile}"),
            Self::Suspicious(appraisal) | Self::Plausible(appraisal) => appraisal.fmt(f),
            Self::Crash { reason } | Self::Inconclusive { reason } => write!(f, ": {reason}"),
        }
    }
}

impl Display for Miscompile {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "({}) at {}\n  witness:", self.kind.name(), self.place)?;
        for line in self.witness.to_string().lines() {
            write!(f, "\n    {line}")?;
        }
        for (name, side) in [("source", &self.source), ("target", &self.target)] {
            write!(f, "\n  {name}: {}", side.value)?;
            side.instructions.iter().try_for_each(|executed| write!(f, "\n    {executed}"))?;
        }
        Ok(())
    }
}

impl Display for Executed {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.text)?;
        if !self.value.is_empty() {
            write!(f, "  ; {}", self.value)?;
        }
        Ok(())
    }
}
