//! What another judge says of a run, and whether a referee's outcome bears that out.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashSet;

use crate::{Outcome, read};

/// The values that a lane, or some bytes, may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowed {
    Exactly(u128),
    /// Any NaN of a format with so many bits, and so many of them in its fraction.
    Nan {
        bits: u32,
        fraction: u32,
    },
    /// Either zero of a format with so many bits.
    Zero {
        bits: u32,
    },
    /// Poison, undef, or the fruit of a choice.
    Anything,
}

impl Allowed {
    fn admits(self, value: u128) -> bool {
        let unsigned = |bits: u32| (1 << (bits - 1)) - 1;
        match self {
            Self::Exactly(bits) => value == bits,
            Self::Nan { bits, fraction } => {
                value & unsigned(bits) > unsigned(bits) >> fraction << fraction
            }
            Self::Zero { bits } => value & unsigned(bits) == 0,
            Self::Anything => true,
        }
    }

    fn bytes(self) -> u32 {
        match self {
            Self::Nan { bits, .. } | Self::Zero { bits } => bits / 8,
            Self::Exactly(_) | Self::Anything => 1,
        }
    }
}

impl Display for Allowed {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Exactly(bits) => write!(f, "{bits:#x}"),
            Self::Nan { .. } => f.write_str("a NaN"),
            Self::Zero { .. } => f.write_str("a zero"),
            Self::Anything => f.write_str("anything"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub result: Vec<Allowed>,
    /// By address: each byte that the run writes, or a whole float. All others stay as they were.
    pub written: Vec<(u64, Allowed)>,
}

impl Expected {
    /// Whether the run leaves no value that a referee could contradict.
    pub fn is_vacuous(&self) -> bool {
        let written = self.written.iter().map(|(_, allowed)| allowed);
        self.result.iter().chain(written).all(|allowed| *allowed == Allowed::Anything)
    }

    /// The first place at which `outcome` is not as expected.
    pub fn objection(&self, outcome: &Outcome) -> Option<String> {
        let Outcome { result, before, after } = outcome;
        if result.len() != self.result.len() {
            return Some(format!(
                "the result has {} lanes, not {}",
                result.len(),
                self.result.len()
            ));
        }
        for (lane, (allowed, &value)) in self.result.iter().zip(result).enumerate() {
            if !allowed.admits(value) {
                return Some(format!("lane {lane} of the result is {value:#x}, not {allowed}"));
            }
        }
        let mut written = FxHashSet::default();
        for &(address, allowed) in &self.written {
            written.extend((0..allowed.bytes()).map(|index| address + u64::from(index)));
            let value = read(after, address, allowed.bytes());
            if !allowed.admits(value) {
                return Some(format!("memory at {address:#x} holds {value:#x}, not {allowed}"));
            }
        }
        let others = before.keys().chain(after.keys()).filter(|it| !written.contains(it));
        let &address = others.filter(|&&it| read(before, it, 1) != read(after, it, 1)).min()?;
        let [was, is] = [before, after].map(|memory| read(memory, address, 1));
        Some(format!("memory at {address:#x} holds {is:#x}, not {was:#x} as before"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_nan_is_no_infinity_and_a_free_zero_no_subnormal() {
        let (nan, zero) = (Allowed::Nan { bits: 32, fraction: 23 }, Allowed::Zero { bits: 32 });
        assert!(nan.admits(0xffc0_0000) && nan.admits(0x7f80_0001) && !nan.admits(0xff80_0000));
        assert!(zero.admits(0x8000_0000) && !zero.admits(1));
    }

    #[test]
    fn a_wrong_lane_a_wrong_byte_and_a_stray_write_are_each_named() {
        let expected = Expected {
            result: vec![Allowed::Anything, Allowed::Exactly(5)],
            written: vec![(16, Allowed::Exactly(7))],
        };
        let objection = |lane, after: &[(u64, u8)]| {
            let (before, after) =
                ([(17, 1)].into_iter().collect(), after.iter().copied().collect());
            expected.objection(&Outcome { result: vec![9, lane], before, after })
        };
        assert_eq!(objection(5, &[(16, 7), (17, 1)]), None);
        assert_eq!(
            objection(4, &[(16, 7), (17, 1)]).unwrap(),
            "lane 1 of the result is 0x4, not 0x5"
        );
        assert_eq!(objection(5, &[(17, 1)]).unwrap(), "memory at 0x10 holds 0x0, not 0x7");
        assert_eq!(
            objection(5, &[(16, 7)]).unwrap(),
            "memory at 0x11 holds 0x0, not 0x1 as before"
        );
    }
}
