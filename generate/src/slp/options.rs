//! The flags that `opt` runs with. They are global to a process, so there are few sets of them.

use lanehunt_ir::LlvmVersion;

use crate::dice::Dice;

const REVEC: &str = "-slp-revec";
const NON_POWER_OF_TWO: &str = "-slp-vectorize-non-power-of-2";

/// A weight, the first release that gets the set, and its flags.
const SETS: [(usize, u32, &[&str]); 10] = [
    (52, 0, &[]),
    (7, 0, &["-slp-threshold=-10"]),
    (10, 0, &["-slp-threshold=-100"]),
    (9, 0, &["-slp-threshold=-99999"]),
    (4, 0, &["-slp-min-reg-size=16", "-slp-vectorize-hor-store", "-slp-threshold=-20"]),
    (3, 0, &["-slp-max-reg-size=1024", "-slp-threshold=-100"]),
    (3, 19, &[NON_POWER_OF_TWO]),
    (6, 19, &[NON_POWER_OF_TWO, "-slp-threshold=-100"]),
    (1, 19, &[REVEC]),
    // LLVM 19 has the flag too, but crashes on most programs once it is forced.
    (5, 20, &[REVEC, "-slp-threshold=-100"]),
];

#[derive(Clone, Copy)]
pub struct Options(&'static [&'static str]);

impl Options {
    pub fn draw(dice: &mut Dice, llvm: LlvmVersion) -> Self {
        let known = SETS.iter().filter(|(_, since, _)| llvm.0 >= *since);
        Self(dice.weighted(known.map(|&(weight, _, flags)| (weight, flags))))
    }

    /// Whether the pass will vectorize trees that its cost model dislikes.
    pub fn is_forced(self) -> bool {
        self.0.iter().any(|flag| flag.starts_with("-slp-threshold"))
    }

    pub fn takes_vector_lanes(self) -> bool {
        self.0.contains(&REVEC)
    }

    pub fn takes_any_lane_count(self) -> bool {
        self.0.contains(&NON_POWER_OF_TWO)
    }

    pub fn flags(self) -> Vec<String> {
        ["-passes=slp-vectorizer"].iter().chain(self.0).map(|&flag| flag.to_owned()).collect()
    }
}
