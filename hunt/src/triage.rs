//! Tells a repeat by its symptom, so that few faults have to be reduced.
//!
//! One symptom can have several causes, so some of its repeats are reduced all the same: ever
//! fewer, and any that looks graver than all before it.
//!
//! Under a fixed number of programs, a fault is studied if it beats all earlier ones of its symptom,
//! in gravity or in a lot that it draws. One that does so in the whole hunt does so in its shard too.
//! So shards study all that the whole hunt would, and [`Triage::join`] can tell which those are.

use std::collections::{BTreeMap, BTreeSet};

use lanehunt_generate::Target;
use serde::{Deserialize, Serialize};

use crate::digest::digest;
use crate::rank::Impact;

/// A group of unreduced faults is only a symptom, which several causes may share.
pub(crate) const UNREDUCED_PER_GROUP: usize = 3;
/// A symptom with several causes is studied for more of them until so many studies show none.
const FRUITLESS_STUDIES: usize = 48;

/// A program's place in its hunt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place {
    pub index: u64,
    pub target: Target,
}

impl Place {
    fn lot(self) -> u64 {
        digest(format!("{} {} lot", self.index, self.target))
    }
}

/// What came of a study.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fate {
    Found(Filed),
    /// It did not show when its program ran alone.
    NotShown,
    /// A closer look showed it in the baseline too.
    InBaseline,
    /// The hunt ended first, and it repeats a symptom.
    Dropped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Filed {
    pub group: String,
    pub id: String,
    pub verdict: String,
    pub known: Option<String>,
}

/// A fault that was chosen, or is up for choice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pick {
    pub place: Place,
    pub verdict: String,
    pub impact: Impact,
    /// Its repeats would cost much to study, or tell nothing.
    pub is_dear: bool,
    /// How long the hunt had run.
    pub seconds: f64,
    pub fate: Option<Fate>,
}

impl Pick {
    pub fn filed(&self) -> Option<&Filed> {
        match &self.fate {
            Some(Fate::Found(filed)) => Some(filed),
            _ => None,
        }
    }
}

/// Which of a symptom's repeats are studied.
#[derive(Clone, Copy)]
pub(crate) enum Policy {
    /// The first few, which are stored as they are.
    Unreduced,
    /// The choice follows from the faults alone, and not from any clock or result.
    Fixed,
    /// As many as there is time for.
    Timed { can_afford: bool },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Symptom {
    pub hits: u64,
    pub picks: Vec<Pick>,
}

impl Symptom {
    fn wants(&self, new: &Pick, policy: Policy) -> bool {
        let rivals = || self.picks.iter().filter(|it| !it.is_dear);
        let is_graver = || rivals().all(|it| new.impact.rank() < it.impact.rank());
        match policy {
            Policy::Unreduced => self.picks.len() < UNREDUCED_PER_GROUP,
            _ if self.picks.is_empty() => true,
            _ if new.is_dear => false,
            Policy::Fixed => {
                let lot = new.place.lot();
                is_graver() || rivals().all(|it| lot < it.place.lot())
            }
            Policy::Timed { .. } if self.picks.iter().any(|it| it.fate.is_none()) => false,
            Policy::Timed { can_afford } => {
                let is_due = is_graver() || self.hits.is_power_of_two();
                let (groups, fruitless) = self.fruit();
                match groups {
                    0 => is_due || fruitless < FRUITLESS_STUDIES,
                    1 => can_afford && (is_due || fruitless == 0),
                    _ => can_afford && (is_due || fruitless < FRUITLESS_STUDIES),
                }
            }
        }
    }

    /// How many groups it has led to, and how many studies have come since the last of them.
    fn fruit(&self) -> (usize, usize) {
        let (mut groups, mut fruitless) = (BTreeSet::new(), 0);
        for pick in &self.picks {
            let is_new = pick.filed().is_some_and(|it| groups.insert(&it.group));
            fruitless = if is_new { 0 } else { fruitless + 1 };
        }
        (groups.len(), fruitless)
    }

    /// The faults of each group. Those that were not studied count for the commonest.
    pub fn hits_by_group(&self) -> BTreeMap<&str, u64> {
        let (mut hits, mut others) = (BTreeMap::new(), self.hits);
        for pick in &self.picks {
            others -= u64::from(!matches!(pick.fate, None | Some(Fate::Dropped)));
            pick.filed().inspect(|it| *hits.entry(it.group.as_str()).or_default() += 1);
        }
        hits.values_mut().max().into_iter().for_each(|commonest| *commonest += others);
        hits
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Triage(pub BTreeMap<String, Symptom>);

impl Triage {
    pub fn knows(&self, symptom: &str) -> bool {
        self.0.contains_key(symptom)
    }

    /// Counts a fault, and returns whether to study it.
    pub fn admit(&mut self, name: &str, pick: Pick, policy: Policy) -> bool {
        let symptom = self.0.entry(name.to_owned()).or_default();
        symptom.hits += 1;
        let studies = symptom.wants(&pick, policy);
        symptom.picks.extend(studies.then_some(pick));
        studies
    }

    /// Says what came of a study, or with `None` that it is to be made again.
    pub fn settle(&mut self, name: &str, place: Place, fate: Option<Fate>) {
        let picks = self.0.get_mut(name).into_iter().flat_map(|it| &mut it.picks);
        picks.filter(|it| it.place == place).for_each(|pick| pick.fate.clone_from(&fate));
    }

    pub fn filed(&self) -> impl Iterator<Item = &Filed> {
        self.0.values().flat_map(|it| &it.picks).filter_map(Pick::filed)
    }

    /// What one hunt would have made of the faults of all these shards, under a `policy` that
    /// heeds no clock.
    pub fn join<'a>(shards: impl Iterator<Item = &'a Self>, policy: Policy) -> Self {
        let mut whole = Self::default();
        for (name, part) in shards.flat_map(|shard| &shard.0) {
            let symptom = whole.0.entry(name.clone()).or_default();
            symptom.hits += part.hits;
            symptom.picks.extend(part.picks.iter().cloned());
        }
        for symptom in whole.0.values_mut() {
            let mut picks = std::mem::take(&mut symptom.picks);
            picks.sort_by_key(|pick| pick.place);
            for pick in picks {
                let is_wanted = symptom.wants(&pick, policy);
                symptom.picks.extend(is_wanted.then_some(pick));
            }
        }
        whole
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rank::Gravity;

    fn pick(index: u64) -> Pick {
        let gravity = if index % 97 == 11 { Gravity::WrongValue } else { Gravity::Poison };
        Pick {
            place: Place { index, target: Target::Slp },
            verdict: String::new(),
            impact: Impact { gravity, ..Impact::default() },
            is_dear: index % 13 == 2,
            seconds: 0.0,
            fate: None,
        }
    }

    fn found(group: &str) -> Option<Fate> {
        let [group, id, verdict] = [group; 3].map(str::to_owned);
        Some(Fate::Found(Filed { group, id, verdict, known: None }))
    }

    fn studied(triage: &Triage) -> Vec<u64> {
        triage.0.values().flat_map(|it| &it.picks).map(|it| it.place.index).collect()
    }

    #[test]
    fn ever_fewer_repeats_are_studied_and_all_are_counted() {
        let mut triage = Triage::default();
        for index in 0..5000 {
            if triage.admit("symptom", pick(index), Policy::Fixed) {
                let group = if index == 11 { "rare" } else { "common" };
                triage.settle("symptom", pick(index).place, found(group));
            }
        }
        assert!((4..20).contains(&studied(&triage).len()), "{:?}", studied(&triage));
        let hits = triage.0["symptom"].hits_by_group();
        assert_eq!(Vec::from_iter(hits), [("common", 4999), ("rare", 1)]);
    }

    #[test]
    fn joined_shards_have_the_studies_of_the_whole() {
        for (policy, count) in [(Policy::Fixed, 2), (Policy::Fixed, 7), (Policy::Unreduced, 4)] {
            let (mut whole, mut shards) = (Triage::default(), vec![Triage::default(); count]);
            for index in 0..3000 {
                let symptom = (index % 23).to_string();
                whole.admit(&symptom, pick(index), policy);
                shards[index as usize % count].admit(&symptom, pick(index), policy);
            }
            assert_eq!(studied(&Triage::join(shards.iter(), policy)), studied(&whole));
        }
    }

    #[test]
    fn a_timed_hunt_tires_of_a_symptom_with_two_causes() {
        let mut triage = Triage::default();
        for index in 0..100_000 {
            if triage.admit("symptom", pick(index), Policy::Timed { can_afford: true }) {
                triage.settle("symptom", pick(index).place, found(["a", "b"][index as usize % 2]));
            }
        }
        assert!((FRUITLESS_STUDIES..FRUITLESS_STUDIES + 20).contains(&studied(&triage).len()));
    }
}
