//! All that a hunt has seen so far. It resumes from this, merges are made of it, and the summary is
//! worked out from it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::patience::DROPPED;
use crate::study::Task;
use crate::triage::{Fate, Place, Policy, Triage, UNREDUCED_PER_GROUP};
use crate::{Finding, Group, Shard, Summary};

/// Years of hunting, for one shard.
const MOST_PROGRAMS: u64 = 1 << 40;

/// `progress.json`. A hunt's folder has one ledger, and a merged one has those of all its hunts.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub format: u32,
    pub hunts: Vec<Ledger>,
}

/// A program on which LLVM failed under the full time limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hang {
    pub place: Place,
    pub features: Vec<String>,
    /// `None` if the baseline fails too.
    pub symptom: Option<String>,
}

/// Every later release must read what this one wrote, so a field may be added, with a default, but
/// none may be renamed or removed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// Stands for all that decides the results, but the seed and the shard.
    pub plan: String,
    /// Stands for the files of the LLVMs and of lanehunt on this machine.
    pub builds: String,
    /// Stands for the known faults that its labels are of.
    #[serde(default)]
    pub known: String,
    pub shard: Shard,
    /// Tells timed hunts apart. Others have none, since the same plan and seed give the same results.
    pub nonce: Option<u64>,
    pub reduces: bool,
    /// How many of the shard's programs have been recorded or passed over.
    pub next: u64,
    /// Each program's first verdict, and no group.
    pub totals: Summary,
    pub triage: Triage,
    pub hangs: Vec<Hang>,
    /// The faults that are still to be studied.
    pub waiting: Vec<Task>,
    /// The ids of the findings that this hunt stored, and so may better.
    pub stored: BTreeSet<String>,
}

impl Ledger {
    /// One that holds only `totals`.
    pub fn new(plan: String, totals: Summary) -> Self {
        let (builds, known, triage, hangs, waiting, stored) = Default::default();
        let (shard, nonce, reduces, next) = (Shard::WHOLE, None, false, 0);
        Self {
            plan,
            builds,
            known,
            shard,
            nonce,
            reduces,
            next,
            totals,
            triage,
            hangs,
            waiting,
            stored,
        }
    }

    /// False of one that no hunt can have written.
    pub fn is_sound(&self) -> bool {
        self.shard.is_sound()
            && self.next < MOST_PROGRAMS
            && self
                .triage
                .0
                .values()
                .all(|it| (it.picks.len() as u64..MOST_PROGRAMS).contains(&it.hits))
    }

    /// The ledger of the whole hunt that these are shards of. It has a fixed number of programs.
    pub fn join(shards: &[&Self]) -> Self {
        let mut whole = Self::new(shards[0].plan.clone(), shards[0].totals.clone());
        shards[1..].iter().for_each(|shard| whole.totals.absorb(&shard.totals));
        let policy = if shards[0].reduces { Policy::Fixed } else { Policy::Unreduced };
        whole.triage = Triage::join(shards.iter().map(|shard| &shard.triage), policy);
        let mut hangs = Vec::from_iter(shards.iter().flat_map(|shard| &shard.hangs));
        hangs.sort_by_key(|hang| (hang.place.target, hang.place.index));
        for of_target in hangs.chunk_by(|a, b| a.place.target == b.place.target) {
            of_target.iter().skip(UNREDUCED_PER_GROUP).for_each(|hang| whole.drop_hang(hang));
        }
        whole
    }

    /// Takes back a hang that the whole hunt would not have waited for.
    fn drop_hang(&mut self, Hang { place, features, symptom }: &Hang) {
        self.totals.uncount("crash");
        self.totals.count_inconclusive(DROPPED);
        let reached = self.totals.reached.entry(place.target.to_string()).or_default();
        reached.each(features, |reach| reach.faults = reach.faults.saturating_sub(1));
        match symptom.as_ref().and_then(|it| self.triage.0.get_mut(it)) {
            Some(symptom) => {
                symptom.hits = symptom.hits.saturating_sub(1);
                symptom.picks.retain(|pick| pick.place != *place);
            }
            None => self.totals.in_baseline = self.totals.in_baseline.saturating_sub(1),
        }
    }

    /// The totals as the studies have corrected them, with the groups that those led to.
    pub fn summary(&self) -> Summary {
        let mut summary = self.totals.clone();
        let mut picks = Vec::new();
        for (name, symptom) in &self.triage.0 {
            picks.extend(symptom.picks.iter().map(|pick| (name, pick)));
            for (group, hits) in symptom.hits_by_group() {
                summary.groups.entry(group.to_owned()).or_default().hits += hits;
            }
        }
        picks.sort_by_key(|(_, pick)| pick.place);
        for (symptom, pick) in picks {
            match &pick.fate {
                Some(Fate::Found(filed)) => {
                    summary.uncount(&pick.verdict);
                    summary.count_verdict(&filed.verdict);
                    summary.groups.entry(filed.group.clone()).or_default().absorb(&Group {
                        findings: vec![filed.id.clone()],
                        known: filed.known.clone(),
                        first_seconds: pick.seconds,
                        ..Group::default()
                    });
                }
                Some(Fate::NotShown) => {
                    summary.uncount(&pick.verdict);
                    summary.count_inconclusive(&format!("not shown again: {symptom}"));
                }
                Some(Fate::InBaseline) => summary.in_baseline += 1,
                Some(Fate::Dropped) | None => {}
            }
        }
        let defined = ["proved", "bounded", "tested", "miscompile"];
        summary.defined = defined.iter().map(|verdict| summary.count(verdict)).sum();
        summary
    }
}

impl Summary {
    /// Makes the groups agree with the findings that are `stored`, which earlier hunts may have left.
    pub(crate) fn with_findings(mut self, stored: &BTreeMap<String, Finding>) -> Self {
        let versions = Vec::from_iter(self.llvm_version.split(", "));
        for finding in stored.values().filter(|it| versions.contains(&&*it.llvm_version)) {
            let group = self.groups.entry(finding.group.clone()).or_default();
            if !group.findings.contains(&finding.id) {
                group.findings.push(finding.id.clone());
            }
        }
        self.groups.retain(|_, group| {
            group.findings.retain(|id| stored.contains_key(id));
            let first = group.findings.first().map(|id| &stored[id]);
            first.inspect(|it| (group.impact, group.reduced) = (it.impact, it.reduced)).is_some()
        });
        self
    }
}
