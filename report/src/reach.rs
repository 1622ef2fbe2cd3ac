//! What the generator reached, with the features that it did not.

use std::collections::{BTreeMap, BTreeSet};

use lanehunt_generate::Target;
use lanehunt_hunt::{Reach, Summary};

pub struct TargetReach<'a> {
    pub name: &'a str,
    pub all: Reach,
    /// Those that were drawn, by name.
    pub features: Vec<FeatureReach<'a>>,
    pub never_drawn: Vec<&'a str>,
    /// Drawn, but only in programs that the pass left as they were.
    pub never_changed: Vec<&'a str>,
}

pub struct FeatureReach<'a> {
    pub name: &'a str,
    pub reach: Reach,
    /// Whether the hunt was steering away from it at the end.
    pub is_worn: bool,
}

/// Empty for a summary that does not record it.
pub fn reach(summary: &Summary) -> Vec<TargetReach<'_>> {
    if summary.reached.is_empty() {
        return Vec::new();
    }
    let mut seen = BTreeSet::new();
    let names = summary.targets.iter().chain(summary.reached.keys());
    names.filter(|name| seen.insert(*name)).map(|name| TargetReach::new(summary, name)).collect()
}

impl<'a> TargetReach<'a> {
    fn new(summary: &'a Summary, name: &'a str) -> Self {
        let reached = summary.reached.get(name);
        let drawn: BTreeMap<_, _> = (reached.iter().flat_map(|it| &it.features))
            .filter(|(_, reach)| reach.programs > 0)
            .map(|(feature, &reach)| (feature.as_str(), reach))
            .collect();
        let mut never_drawn = name.parse().map(Target::features).unwrap_or_default();
        never_drawn.retain(|feature| !drawn.contains_key(feature));
        never_drawn.sort_unstable();
        let unchanged = drawn.iter().filter(|(_, reach)| reach.changed == 0);
        let feature = |(&feature, &reach)| FeatureReach {
            name: feature,
            reach,
            is_worn: summary.steered_from.contains(&format!("{name} {feature}")),
        };
        Self {
            name,
            all: reached.map(|it| it.all).unwrap_or_default(),
            features: drawn.iter().map(feature).collect(),
            never_drawn,
            never_changed: unchanged.map(|(&feature, _)| feature).collect(),
        }
    }

    /// How many features were in a program that the pass changed, and how many there are.
    pub fn coverage(&self) -> String {
        let drawn = self.features.len();
        format!("{} of {}", drawn - self.never_changed.len(), drawn + self.never_drawn.len())
    }
}
