//! Splits a hunt's programs between machines that do not talk to each other.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::digest::digest;

const MOST_SHARDS: u64 = 1 << 20;

/// One of `count` parts of a hunt, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    pub count: u64,
    pub index: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { count: 1, index: 0 };

    pub(crate) fn is_sound(self) -> bool {
        self.index < self.count && self.count <= MOST_SHARDS
    }

    /// The number of its `nth` program of a target. Each run of `count` programs is dealt out from
    /// another shard on, so that none gets all those that are due for a proof.
    pub(crate) fn program(self, nth: u64) -> u64 {
        let first = if self.count == 1 { 0 } else { digest(nth.to_le_bytes()) % self.count };
        nth * self.count + (first + self.index) % self.count
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    /// `N/N` is `0/N`, so that an engine may count from 0 or from 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(i, n)| Some((i.parse::<u64>().ok()?, n.parse().ok()?)));
        match numbers {
            Some((index, count @ 1..=MOST_SHARDS)) if index <= count => {
                Ok(Self { count, index: index % count })
            }
            _ => {
                Err(format!("expected I/N, such as 2/8, with I up to N and N up to {MOST_SHARDS}"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_out_every_program_and_every_proof() {
        let shards = ["1/4", "2/4", "3/4", "4/4"].map(|it| it.parse::<Shard>().unwrap());
        let dealt = shards.map(|shard| Vec::from_iter((0..9000).map(|nth| shard.program(nth))));
        let mut all = dealt.concat();
        all.sort();
        assert!(all.into_iter().eq(0..36_000));
        for programs in dealt {
            let proofs = programs.iter().filter(|it| it.is_multiple_of(180)).count();
            assert!((30..70).contains(&proofs), "{proofs}");
        }
        for bad in ["5/4", "0/0", "1", "-1/2", "a/b"] {
            assert!(bad.parse::<Shard>().is_err(), "{bad}");
        }
    }
}
