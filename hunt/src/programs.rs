//! Where a hunt's programs come from.

use lanehunt_generate::{Program, from_seed};

use crate::triage::Place;
use crate::trial::dialect;
use crate::{Campaign, Error};

impl Campaign {
    /// The release to write programs for, which the baseline must read too.
    pub(crate) fn dialect(&self) -> Result<lanehunt_ir::LlvmVersion, Error> {
        let own = dialect(&self.llvm)?;
        self.baseline.iter().try_fold(own, |own, baseline| Ok(own.min(dialect(baseline)?)))
    }

    pub(crate) fn program(&self, Place { index, target }: Place) -> Result<Program, Error> {
        Ok(from_seed(target, self.dialect()?, self.seed(), index))
    }
}
