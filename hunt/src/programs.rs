//! Where a hunt's programs come from.

use lanehunt_generate::{Program, from_seed};

use crate::triage::Place;
use crate::trial::dialect;
use crate::{Campaign, Error, Origin};

impl Campaign {
    /// The release to write programs for, which the baseline must read too.
    pub(crate) fn dialect(&self) -> Result<lanehunt_ir::LlvmVersion, Error> {
        let own = dialect(&self.llvm)?;
        self.baseline.iter().try_fold(own, |own, baseline| Ok(own.min(dialect(baseline)?)))
    }

    pub(crate) fn program(&self, Place { index, target }: Place) -> Result<Program, Error> {
        let (llvm, seed) = (self.dialect()?, self.seed());
        Ok(match &self.given {
            Some(corpus) => corpus.program(llvm, seed, index),
            None => from_seed(target, llvm, seed, index),
        })
    }

    pub(crate) fn origin(&self, place: Place) -> Option<Origin> {
        Some(self.given.as_ref()?.origin(self.seed(), place.index))
    }
}
