//! The modules that a user gives a hunt, and the sequence of their mutants.

mod load;
mod runs;
mod seeds;

use std::ops::Range;
use std::sync::Arc;

use arbitrary::Unstructured;
use lanehunt_generate::{Program, mutate, seeded_bytes};
use lanehunt_ir::{LlvmVersion, parse};
use lanehunt_passes::Flags;

use crate::digest::{self, digest};
use crate::trial::FUNCTION;
pub use load::Sources;
pub use seeds::Origin;
use seeds::Seed;

/// So many programs in a row share their flags and triple, and so one process of LLVM.
const BLOCK: u64 = 128;
/// 2^64 over the golden ratio. Its multiples fall evenly, however few of them there are.
const GOLDEN_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// A function under one of the RUN lines of its file.
struct Case {
    flags: Arc<Flags>,
    seed: Arc<Seed>,
}

impl Case {
    /// Cases with the same can go through LLVM in one module.
    fn batch(&self) -> (&Flags, &str) {
        (&self.flags, &self.seed.machine)
    }
}

/// Given functions, each with flags to run it under. There is at least one.
pub struct Corpus {
    /// Sorted by [`Case::batch`].
    cases: Vec<Case>,
    /// How many files, and how many functions, have a case.
    pub files: usize,
    pub functions: usize,
}

impl Corpus {
    /// How many programs it takes to run each function, as it was given, under each of its RUN lines.
    pub fn first_round(&self) -> usize {
        self.cases.len()
    }

    /// Changes with the programs, and not with where the files lie or what their comments say.
    pub fn digest(&self) -> String {
        let case = |it: &Case| format!("{} {}\n", digest(&it.seed.text), it.flags);
        digest::name(String::from_iter(self.cases.iter().map(case)))
    }

    /// Program number `index` of the sequence that `seed` names.
    pub fn program(&self, llvm: LlvmVersion, seed: u64, index: u64) -> Program {
        let Case { flags, seed: given } = self.case(seed, index);
        let mut module = parse(&given.text).expect("it was read back when it was loaded");
        let mut features = Vec::new();
        if index >= self.first_round() as u64 {
            let bytes = seeded_bytes(seed, index);
            let u = &mut Unstructured::new(&bytes);
            let root = module.find(FUNCTION).expect("the root has that name");
            let callees = module.definitions().map(|(id, _)| id).filter(|&id| id != root);
            let callees = Vec::from_iter(callees.filter(|_| !flags.are_local()));
            let callee = u.choose(&callees).ok().filter(|_| u.ratio(3, 4).unwrap_or_default());
            for &function in [&root].into_iter().chain(callee) {
                features.extend(mutate(&mut module, function, llvm, u));
            }
            features.sort_unstable();
            features.dedup();
        }
        Program { module, flags: flags.words(), features }
    }

    pub fn origin(&self, seed: u64, index: u64) -> Origin {
        let is_mutated = index >= self.first_round() as u64;
        Origin { mutated: is_mutated, ..self.case(seed, index).seed.origin.clone() }
    }

    /// After the first round, each block starts at a case far from those before it, and goes round
    /// the cases of that batch. So a short hunt of many files mutates some from all over.
    fn case(&self, seed: u64, index: u64) -> &Case {
        let count = self.cases.len();
        let Some(mutant) = index.checked_sub(count as u64) else {
            return &self.cases[index as usize];
        };
        let turn = (mutant / BLOCK).wrapping_add(digest(seed.to_le_bytes()));
        let first = ((u128::from(turn.wrapping_mul(GOLDEN_STEP)) * count as u128) >> 64) as usize;
        let batch = self.batch_of(first);
        &self.cases[batch.start + (first - batch.start + (mutant % BLOCK) as usize) % batch.len()]
    }

    fn batch_of(&self, case: usize) -> Range<usize> {
        let batch = self.cases[case].batch();
        self.cases.partition_point(|it| it.batch() < batch)
            ..self.cases.partition_point(|it| it.batch() <= batch)
    }
}
