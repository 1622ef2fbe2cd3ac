//! A hunt's totals, as `summary.json` stores them.

use std::collections::BTreeMap;
use std::path::Path;

use lanehunt_generate::Target;
use lanehunt_refine::Verdict;
use serde::{Deserialize, Serialize};

use crate::trial::Conclusion;
use crate::{Error, Impact, store};

/// Reasons can quote a program, so without a cap they would grow all night.
const MOST_REASONS: usize = 200;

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

impl Reach {
    fn absorb(&mut self, other: &Self) {
        self.programs += other.programs;
        self.changed += other.changed;
        self.faults += other.faults;
    }
}

impl Reached {
    /// Changes the counts of a program with these `features`.
    pub(crate) fn each(&mut self, features: &[impl AsRef<str>], change: impl Fn(&mut Reach)) {
        change(&mut self.all);
        features.iter().for_each(|it| change(entry(&mut self.features, it.as_ref())));
    }
}

/// Makes a `String` only for a new key.
fn entry<'a, T: Default>(map: &'a mut BTreeMap<String, T>, key: &str) -> &'a mut T {
    if !map.contains_key(key) {
        map.insert(key.to_owned(), T::default());
    }
    map.get_mut(key).expect("it is there")
}

fn add_new(list: &mut Vec<String>, others: impl IntoIterator<Item = impl AsRef<str>>) {
    for other in others {
        if list.iter().all(|it| it != other.as_ref()) {
            list.push(other.as_ref().to_owned());
        }
    }
}

/// For a text that lists its parts with commas.
fn add_to_list(text: &mut String, others: &str) {
    let mut list = Vec::new();
    add_new(&mut list, text.split(", ").chain(others.split(", ")).filter(|it| !it.is_empty()));
    *text = list.join(", ");
}

impl Group {
    /// Whether it fails a build under `--fail-on-new`.
    pub fn is_news(&self) -> bool {
        self.hits > 0 && self.known.is_none() && self.impact.is_fault()
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        if self.findings.is_empty() {
            *self = Self { hits: self.hits, ..other.clone() };
        } else if !other.findings.is_empty() {
            // What is new to one hunt is new.
            self.known = self.known.take().min(other.known.clone());
            self.first_seconds = self.first_seconds.min(other.first_seconds);
            add_new(&mut self.findings, &other.findings);
        }
        self.hits += other.hits;
    }
}

impl Summary {
    /// Reads the `summary.json` in `folder`, if there is one.
    pub fn load(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(store::SUMMARY);
        path.exists().then(|| store::load(&path)).transpose()
    }

    /// The groups that this hunt met: new before known, and then those that matter most first. Any
    /// that it had no time to reduce come last of these.
    pub fn ranked(&self) -> Vec<(&String, &Group)> {
        let mut groups: Vec<_> = self.groups.iter().filter(|(_, group)| group.hits > 0).collect();
        groups.sort_by_key(|(_, it)| {
            (it.known.is_some(), !it.reduced, it.impact.rank(), std::cmp::Reverse(it.hits))
        });
        groups
    }

    pub fn count(&self, verdict: &str) -> u64 {
        self.verdicts.get(verdict).copied().unwrap_or(0)
    }

    pub(crate) fn count_program(&mut self, target: Target, features: &[&str], it: &Conclusion) {
        let (changed, faults) = (it.changed.into(), it.is_fault().into());
        self.programs += 1;
        self.changed += changed;
        self.in_baseline += u64::from(it.is_fault() && it.symptom.is_none());
        let one = Reach { programs: 1, changed, faults };
        entry(&mut self.reached, target.name()).each(features, |reach| reach.absorb(&one));
        match it.judgement.as_ref().map(|judgement| &judgement.verdict) {
            Some(Verdict::Inconclusive { reason }) => self.count_inconclusive(reason),
            Some(verdict) => self.count_verdict(verdict.name()),
            None => {}
        }
    }

    pub(crate) fn count_verdict(&mut self, verdict: &str) {
        *entry(&mut self.verdicts, verdict) += 1;
    }

    pub(crate) fn count_inconclusive(&mut self, reason: &str) {
        self.count_verdict("inconclusive");
        let fits = self.inconclusive.len() < MOST_REASONS || self.inconclusive.contains_key(reason);
        *entry(&mut self.inconclusive, if fits { reason } else { "other" }) += 1;
    }

    pub(crate) fn uncount(&mut self, verdict: &str) {
        self.verdicts.retain(|name, count| {
            *count = count.saturating_sub((name == verdict).into());
            *count > 0
        });
    }

    pub(crate) fn add_version(&mut self, version: &str) {
        add_to_list(&mut self.llvm_version, version);
    }

    /// Adds the totals of a hunt that ran beside this one.
    pub(crate) fn absorb(&mut self, other: &Self) {
        add_to_list(&mut self.llvm, &other.llvm);
        self.add_version(&other.llvm_version);
        other.baseline.iter().for_each(|it| add_to_list(self.baseline.get_or_insert_default(), it));
        add_new(&mut self.targets, &other.targets);
        add_new(&mut self.flags, &other.flags);
        add_new(&mut self.steered_from, &other.steered_from);
        self.gone.extend(other.gone.clone());
        self.finished &= other.finished;
        self.jobs += other.jobs;
        self.programs += other.programs;
        self.changed += other.changed;
        self.defined += other.defined;
        self.in_baseline += other.in_baseline;
        other.verdicts.iter().for_each(|(name, n)| *entry(&mut self.verdicts, name) += n);
        other.inconclusive.iter().for_each(|(why, n)| *entry(&mut self.inconclusive, why) += n);
        for (name, group) in other.groups.iter().filter(|(_, group)| group.hits > 0) {
            entry(&mut self.groups, name).absorb(group);
        }
        for (target, Reached { all, features }) in &other.reached {
            let own = entry(&mut self.reached, target);
            own.all.absorb(all);
            features.iter().for_each(|(name, it)| entry(&mut own.features, name).absorb(it));
        }
        self.wall_seconds = self.wall_seconds.max(other.wall_seconds);
        self.llvm_cpu_seconds += other.llvm_cpu_seconds;
        self.slow_cpu_seconds += other.slow_cpu_seconds;
        self.reduce_seconds += other.reduce_seconds;
        self.repeat_seconds += other.repeat_seconds;
        self.own_cpu_seconds += other.own_cpu_seconds;
    }
}
