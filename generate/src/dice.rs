//! Choices from bytes.
//!
//! A choice takes one byte whatever its outcome, so changing a byte seldom shifts the choices
//! after it. A zero or missing byte gives the first option, or "no".

use arbitrary::Unstructured;

use crate::features::{Feature, FeatureSet};

pub struct Dice<'a, 'data> {
    bytes: &'a mut Unstructured<'data>,
    enabled: FeatureSet,
    used: FeatureSet,
}

impl<'a, 'data> Dice<'a, 'data> {
    pub fn new(bytes: &'a mut Unstructured<'data>) -> Self {
        Self { bytes, enabled: FeatureSet::default(), used: FeatureSet::default() }
    }

    pub fn byte(&mut self) -> u8 {
        self.bytes.arbitrary().unwrap_or_default()
    }

    /// A number under `limit`. It is one of at most 256, evenly spread.
    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(self.byte()) * limit / 256
    }

    pub fn between(&mut self, low: usize, high: usize) -> usize {
        low + self.below(high - low + 1)
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) + percent >= 100
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// Like [`Self::pick`], among any number of options. It takes two bytes.
    pub fn choose<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        let roll = u16::from_be_bytes([self.byte(), self.byte()]);
        options.get((usize::from(roll) * options.len()) >> 16).copied()
    }

    /// One of `options`, as likely as its weight. Some weight must be above zero.
    pub fn weighted<T>(
        &mut self,
        options: impl IntoIterator<Item = (usize, T), IntoIter: Clone>,
    ) -> T {
        let mut options = options.into_iter();
        let roll = self.below(options.clone().map(|(weight, _)| weight).sum());
        let mut sum = 0;
        let chosen = options.find(|(weight, _)| {
            sum += weight;
            roll < sum
        });
        chosen.expect("some option has a weight").1
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for at in 1..items.len() {
            items.swap(at, at - self.below(at + 1));
        }
    }

    pub fn enable(&mut self, feature: Feature) {
        self.enabled.insert(feature);
    }

    /// Enables each feature in its percentage of programs.
    pub fn enable_some(&mut self, shares: impl IntoIterator<Item = (Feature, usize)>) {
        for (feature, percent) in shares {
            if self.chance(percent) {
                self.enable(feature);
            }
        }
    }

    pub fn allows(&self, feature: Feature) -> bool {
        self.enabled.contains(feature)
    }

    /// Whether to use `feature` here: never, unless this program has it enabled.
    pub fn uses(&mut self, feature: Feature, percent: usize) -> bool {
        let uses = self.allows(feature) && self.chance(percent);
        if uses {
            self.used.insert(feature);
        }
        uses
    }

    /// Like [`Self::weighted`], among the options that need no feature or an enabled one.
    pub fn gated<T: Copy>(&mut self, options: &[(usize, Option<Feature>, T)]) -> T {
        let enabled = self.enabled;
        let open = options
            .iter()
            .copied()
            .filter(move |(_, needs, _)| needs.is_none_or(|feature| enabled.contains(feature)));
        let (needs, chosen) = self.weighted(open.map(|(weight, needs, it)| (weight, (needs, it))));
        if let Some(feature) = needs {
            self.used.insert(feature);
        }
        chosen
    }

    pub fn used(&self) -> FeatureSet {
        self.used
    }
}
