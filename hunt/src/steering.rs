//! Steers a timed hunt away from the generator's features that only repeat known faults.
//!
//! Such a feature is never turned off, since a new fault may need it too. Most programs that have it
//! are passed over before LLVM sees them, so the others keep their numbers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::RwLock;

use lanehunt_generate::Target;

/// Of the programs with a worn feature, one in this many still runs.
const KEPT_ONE_IN: u64 = 4;
/// A feature is worn once it has had this many repeats since it last had a part in a new fault,
const LEAST_REPEATS: u64 = 40;
/// they are this share of its programs,
const LEAST_SHARE: f64 = 0.02;
/// and that is so many times the share among the programs without it.
const LEAST_RATIO: f64 = 3.0;

pub(crate) type Feature = (Target, &'static str);

/// What the jobs are to avoid.
#[derive(Default)]
pub(crate) struct Worn(RwLock<BTreeSet<Feature>>);

impl Worn {
    pub fn skips(&self, target: Target, index: u64, features: &[&'static str]) -> bool {
        let worn = self.0.read().expect("no holder panics");
        !index.is_multiple_of(KEPT_ONE_IN)
            && features.iter().any(|&it| worn.contains(&(target, it)))
    }

    pub fn set(&self, features: BTreeSet<Feature>) {
        *self.0.write().expect("no holder panics") = features;
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    programs: u64,
    repeats: u64,
    fruitless_repeats: u64,
}

#[derive(Default)]
pub(crate) struct Steering {
    targets: BTreeMap<Target, Tally>,
    features: BTreeMap<Feature, Tally>,
}

impl Steering {
    pub fn count(&mut self, target: Target, features: &[&'static str], is_repeat: bool) {
        let add = |tally: &mut Tally| {
            tally.programs += 1;
            tally.repeats += u64::from(is_repeat);
            tally.fruitless_repeats += u64::from(is_repeat);
        };
        add(self.targets.entry(target).or_default());
        features.iter().for_each(|&it| add(self.features.entry((target, it)).or_default()));
    }

    /// A program with these features has shown a new fault.
    pub fn reward(&mut self, target: Target, features: &[impl AsRef<str>]) {
        for (&(of, feature), tally) in &mut self.features {
            if of == target && features.iter().any(|it| it.as_ref() == feature) {
                tally.fruitless_repeats = 0;
            }
        }
    }

    pub fn worn(&self) -> BTreeSet<Feature> {
        let share = |repeats: u64, programs: u64| repeats as f64 / programs.max(1) as f64;
        let is_worn = |((target, _), with): &(&Feature, &Tally)| {
            let all = self.targets[target];
            let without = share(all.repeats - with.repeats, all.programs - with.programs);
            // One that most programs have is no feature to do without.
            with.fruitless_repeats >= LEAST_REPEATS
                && with.programs * 2 < all.programs
                && share(with.repeats, with.programs) >= LEAST_SHARE.max(without * LEAST_RATIO)
        };
        self.features.iter().filter(is_worn).map(|(&feature, _)| feature).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_that_only_repeats_is_thinned_out_until_it_finds_something() {
        let mut steering = Steering::default();
        for index in 0..3000 {
            let features =
                [(index % 10 == 0, "strides"), (index % 3 == 0, "casts"), (true, "phis")];
            let features: Vec<_> = features.iter().filter(|it| it.0).map(|it| it.1).collect();
            steering.count(Target::Slp, &features, index % 20 == 0);
        }
        assert_eq!(Vec::from_iter(steering.worn()), [(Target::Slp, "strides")]);

        let worn = Worn::default();
        worn.set(steering.worn());
        let skipped =
            |target, feature| (0..8).filter(|&at| worn.skips(target, at, &[feature])).count();
        assert_eq!(
            [
                skipped(Target::Slp, "strides"),
                skipped(Target::Slp, "casts"),
                skipped(Target::Lv, "strides")
            ],
            [6, 0, 0]
        );

        steering.reward(Target::Slp, &["strides"]);
        assert!(steering.worn().is_empty());
    }
}
