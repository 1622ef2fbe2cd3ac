//! The one source of nondeterminism.

use crate::Site;

/// Makes the choices of one run, from a seed, and records how far they reach.
///
/// The seed's low bits pick a policy for each kind of choice, so that the two sides of a check
/// mostly choose alike even when they choose at different points.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    seed: u32,
    script: Vec<u128>,
    count: u64,
    /// Whether anything has depended on the seed.
    consulted: std::cell::Cell<bool>,
    /// The width in bits of each choice made.
    pub widths: Vec<u32>,
    /// The run had freedom that `widths` does not list, such as undef or the order of a sum.
    pub open: bool,
    /// A choice reached a branch, an address, a divisor or a check for poison.
    pub unsettled: bool,
    /// Arithmetic has been given a signalling NaN, so a NaN that it has made since may signal too.
    pub(crate) may_signal: bool,
    /// The calls whose read-only `byval` copy was compared with its original, or with another copy of it.
    pub compared_copies: Vec<Site>,
}

/// The finaliser of SplitMix64.
pub(crate) fn mix(seed: u64, value: u64) -> u64 {
    let mut x = (seed.rotate_left(32) ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

impl Choices {
    /// Choices past this many are not listed, and so cannot be enumerated.
    pub const MOST_LISTED: usize = 32;

    /// Starts a run whose first choices are those of `script`.
    pub(crate) fn reset(&mut self, seed: u32, script: &[u128]) {
        self.script.clear();
        self.script.extend(script);
        self.widths.clear();
        self.compared_copies.clear();
        self.consulted.set(false);
        self.may_signal = false;
        (self.seed, self.count, self.open, self.unsettled) = (seed, 0, false, false);
    }

    /// Whether anything in the run could have gone another way.
    pub fn were_made(&self) -> bool {
        self.open || self.count > 0 || self.consulted.get()
    }

    pub(crate) fn pick(&mut self, width: u32) -> u128 {
        let scripted = self.script.get(self.count as usize).copied();
        self.count += 1;
        if self.widths.len() < Self::MOST_LISTED {
            self.widths.push(width);
        } else {
            self.open = true;
        }
        let bits = scripted.unwrap_or_else(|| match self.seed & 3 {
            0 => 0,
            1 => u128::MAX,
            _ => u128::from(self.hash(self.count)) << 64 | u128::from(self.hash(!self.count)),
        });
        bits & u128::MAX >> (128 - width)
    }

    /// Whether an `fmuladd` fuses. Off the script, all of a run's do alike, since passes copy the
    /// call freely and a copy must not tell itself from the original.
    pub(crate) fn fuses(&mut self) -> bool {
        let is_scripted = (self.count as usize) < self.script.len();
        let picked = self.pick(1) != 0;
        if is_scripted { picked } else { self.policy(0) }
    }

    pub(crate) fn hash(&self, value: u64) -> u64 {
        self.consulted.set(true);
        mix(self.seed.into(), value)
    }

    fn policy(&self, bit: u32) -> bool {
        self.consulted.set(true);
        self.seed >> bit & 1 != 0
    }

    pub(crate) fn negates_nans(&self) -> bool {
        self.policy(2)
    }

    pub(crate) fn keeps_payloads(&self) -> bool {
        self.policy(3)
    }

    pub(crate) fn negates_zeros(&self) -> bool {
        self.policy(4)
    }

    pub(crate) fn regroups(&self) -> bool {
        self.policy(5)
    }

    pub(crate) fn callees_read(&self) -> bool {
        self.policy(6)
    }

    pub(crate) fn callees_write(&self) -> bool {
        self.policy(7)
    }

    /// Whether external functions reach memory that was not passed to them.
    pub(crate) fn callees_roam(&self) -> bool {
        self.policy(8)
    }
}
