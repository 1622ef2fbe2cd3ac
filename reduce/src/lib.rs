//! Shrinks a module under a predicate that it is handed.
//!
//! Ordered steps each propose changes, the boldest first, and run until none has any left that the
//! predicate accepts. Nothing is random, so the same module and answers give the same result.
//! Every candidate passes the type checker; what a change does to its meaning is for the predicate
//! to judge, so instructions that nothing else here understands can be removed like any other.
//!
//! Implement [`Predicate`] and call [`reduce`]. `lanehunt_hunt::Reducer` does so for a fault of LLVM.

mod edit;
mod flow;
mod search;
mod signature;
mod steps;
mod surgery;
mod tidy;

use lanehunt_ir::{GlobalId, InstId, LlvmVersion, Module};
use rustc_hash::FxHashSet;

pub use edit::replace_by_arguments;
pub use flow::{address_of, has_effect};
pub use search::{Depth, reduce};

/// An instruction of a module.
pub type Site = (GlobalId, InstId);

/// A module with its text, as printed for the predicate's release of LLVM.
pub struct Candidate {
    pub module: Module,
    pub text: String,
}

impl Candidate {
    pub fn new(module: Module, version: LlvmVersion) -> Self {
        Self { text: lanehunt_ir::print_module(&module, version), module }
    }

    pub fn instructions(&self) -> usize {
        self.module.definitions().map(|(_, function)| function.body().count()).sum()
    }
}

/// What is known about where the fault lies in the best module so far. It only orders the search.
#[derive(Default)]
pub struct Hints {
    /// The instruction at which the fault shows, such as the store of the wrong lane.
    pub sink: Option<Site>,
    /// The instructions that made the wrong value.
    pub slice: FxHashSet<Site>,
    /// Those that ran. Empty if that is not known.
    pub executed: FxHashSet<Site>,
}

/// The property that every accepted module keeps.
///
/// A value that becomes an argument keeps its name, so a predicate can carry an input over from one
/// module to the next.
pub trait Predicate {
    /// What a test learnt about a candidate that has the property.
    type Evidence;
    type Error;

    /// The release that candidates are printed for.
    fn version(&self) -> LlvmVersion;

    /// How many candidates of this many bytes are worth testing at once.
    fn batch_size(&self, _bytes: usize) -> usize {
        1
    }

    /// One answer for each candidate.
    fn test(
        &mut self,
        candidates: &[Candidate],
    ) -> Result<Vec<Option<Self::Evidence>>, Self::Error>;

    /// Says that `best` is now the module that candidates are made from.
    fn adopt(&mut self, _best: &Candidate, _evidence: Self::Evidence) -> Result<(), Self::Error> {
        Ok(())
    }

    /// About the module that was adopted last.
    fn hints(&mut self) -> Hints {
        Hints::default()
    }
}
