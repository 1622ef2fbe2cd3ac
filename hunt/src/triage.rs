//! Tells a repeat by its symptom, so that few faults have to be reduced.
//!
//! One symptom can have several causes, so some of its repeats are reduced all the same: ever
//! fewer, and any that looks graver than all before it.

use std::collections::BTreeMap;

use crate::rank::Impact;
use crate::recorder::UNREDUCED_PER_GROUP;

#[derive(Default)]
struct Symptom {
    hits: u64,
    /// Those that did not show again.
    withdrawn: u64,
    gravest: Option<Impact>,
    /// How many of its faults are being studied.
    waiting: usize,
    /// How many of those that were studied fell into each group.
    groups: BTreeMap<String, u64>,
}

/// Which of a symptom's repeats are studied.
#[derive(Clone, Copy)]
pub(crate) enum Policy {
    /// The first few, which are stored as they are.
    Unreduced,
    /// The choice follows from the order of the faults alone, and not from any clock or result.
    Fixed,
    /// As many as there is time for.
    Timed { can_afford: bool },
}

#[derive(Default)]
pub(crate) struct Triage(BTreeMap<String, Symptom>);

impl Triage {
    pub fn knows(&self, symptom: &str) -> bool {
        self.0.contains_key(symptom)
    }

    /// Counts a fault, and returns whether to study it.
    pub fn admit(&mut self, name: &str, impact: Impact, is_dear: bool, policy: Policy) -> bool {
        let symptom = self.0.entry(name.to_owned()).or_default();
        symptom.hits += 1;
        let is_graver = symptom.gravest.is_none_or(|gravest| impact.rank() < gravest.rank());
        let is_due = is_graver || symptom.hits.is_power_of_two();
        let studies = match policy {
            Policy::Unreduced => symptom.hits <= UNREDUCED_PER_GROUP as u64,
            _ if symptom.hits == 1 => true,
            _ if is_dear => false,
            Policy::Fixed => is_due,
            Policy::Timed { can_afford } => {
                let is_settled =
                    symptom.groups.len() == 1 && symptom.groups.values().sum::<u64>() >= 2;
                symptom.waiting == 0
                    && (symptom.groups.is_empty() || (can_afford && (is_due || !is_settled)))
            }
        };
        if studies {
            symptom.waiting += 1;
            symptom.gravest = if is_graver { Some(impact) } else { symptom.gravest };
        }
        studies
    }

    /// A fault has been studied, and fell into `group` if it got that far.
    pub fn settle(&mut self, name: &str, group: Option<&str>) {
        let symptom = self.0.get_mut(name).expect("it was admitted");
        symptom.waiting -= 1;
        if let Some(group) = group {
            *symptom.groups.entry(group.to_owned()).or_default() += 1;
        }
    }

    /// A fault turned out to be none.
    pub fn withdraw(&mut self, name: &str) {
        self.0.get_mut(name).expect("it was admitted").withdrawn += 1;
    }

    /// The faults of each group. Those that were not studied count for their symptom's commonest.
    pub fn hits(&self) -> BTreeMap<&str, u64> {
        let mut hits = BTreeMap::new();
        for Symptom { hits: all, withdrawn, groups, .. } in self.0.values() {
            let others = all - withdrawn - groups.values().sum::<u64>();
            let commonest =
                groups.iter().max_by_key(|&(_, count)| count).map(|(group, _)| (group, others));
            for (group, count) in
                groups.iter().map(|(group, &count)| (group, count)).chain(commonest)
            {
                *hits.entry(group.as_str()).or_default() += count;
            }
        }
        hits
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rank::Gravity;

    #[test]
    fn ever_fewer_repeats_are_studied_and_all_are_counted() {
        let mut triage = Triage::default();
        let mut studied = Vec::new();
        for hit in 1..=20 {
            let gravity = if hit == 11 { Gravity::WrongValue } else { Gravity::Poison };
            if triage.admit(
                "symptom",
                Impact { gravity, ..Impact::default() },
                false,
                Policy::Fixed,
            ) {
                studied.push(hit);
                triage.settle("symptom", Some(if hit == 4 { "rare" } else { "common" }));
            }
        }
        assert_eq!(studied, [1, 2, 4, 8, 11, 16]);
        assert_eq!(Vec::from_iter(triage.hits()), [("common", 19), ("rare", 1)]);
    }
}
