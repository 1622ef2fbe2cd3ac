//! A hunt's totals, as `summary.json` stores them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Finding, Impact};

/// Every later release must read what this one wrote, so no field may be renamed or removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub format: u32,
    /// The version and the path.
    pub llvm: String,
    pub llvm_version: String,
    pub targets: Vec<String>,
    /// The flags after `--`.
    pub flags: Vec<String>,
    /// The version and the path of the LLVM whose faults are left out.
    pub baseline: Option<String>,
    pub seed: u64,
    pub jobs: usize,
    /// Whether the hunt ran to its end.
    pub finished: bool,
    pub programs: u64,
    /// The programs that the pass changed, which are the ones that are judged.
    pub changed: u64,
    /// The changed programs that had a run with defined behaviour.
    pub defined: u64,
    /// An unchanged program has no verdict.
    pub verdicts: BTreeMap<String, u64>,
    /// How often each reason was given.
    pub inconclusive: BTreeMap<String, u64>,
    pub groups: BTreeMap<String, Group>,
    /// The faults that the baseline has too. They have a verdict, but no group.
    pub in_baseline: u64,
    /// The known faults that this LLVM no longer has: the group of each, by its id.
    pub gone: BTreeMap<String, String>,
    /// What came of each target's programs.
    pub reached: BTreeMap<String, Reached>,
    pub wall_seconds: f64,
    /// The CPU time of LLVM's processes, with those that crashed or hung.
    pub llvm_cpu_seconds: f64,
    /// The part of it in which slow programs ran again, to tell which of them hang.
    pub slow_cpu_seconds: f64,
    /// The jobs' time that went on showing faults again and reducing them.
    pub reduce_seconds: f64,
    /// The jobs' time that went on programs, and on reductions, that only repeated a known fault.
    pub repeat_seconds: f64,
    /// The features that the hunt was last steering away from, each after its target.
    pub steered_from: Vec<String>,
    /// The CPU time of lanehunt's own process.
    pub own_cpu_seconds: f64,
}

/// Faults with one signature, or if they are not reduced with one symptom.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Group {
    /// The programs of this hunt that showed it.
    pub hits: u64,
    /// The ids of those that are stored, from earlier hunts too.
    pub findings: Vec<String>,
    /// These two are those of the first finding.
    pub impact: Impact,
    pub reduced: bool,
    /// The id of the known finding that it repeats. A group without one is new.
    pub known: Option<String>,
    /// How long its hunt had run when it first showed.
    pub first_seconds: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reached {
    pub all: Reach,
    /// The programs that drew each feature of the generator.
    pub features: BTreeMap<String, Reach>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reach {
    pub programs: u64,
    pub changed: u64,
    pub faults: u64,
}

impl Group {
    pub(crate) fn add(&mut self, finding: &Finding) {
        if self.findings.is_empty() {
            (self.impact, self.reduced) = (finding.impact, finding.reduced);
        }
        self.findings.push(finding.id.clone());
    }
}

impl Summary {
    /// The groups that this hunt met, those that matter most first. Any that it had no time to
    /// reduce come last.
    pub fn ranked(&self) -> Vec<(&String, &Group)> {
        let mut groups: Vec<_> = self.groups.iter().filter(|(_, group)| group.hits > 0).collect();
        groups.sort_by_key(|(_, group)| {
            (!group.reduced, group.impact.rank(), std::cmp::Reverse(group.hits))
        });
        groups
    }

    pub fn count(&self, verdict: &str) -> u64 {
        self.verdicts.get(verdict).copied().unwrap_or(0)
    }
}
