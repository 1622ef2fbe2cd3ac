//! Drops the flags that a fault does not need.

use lanehunt_ir::Type;
use lanehunt_passes::Flags;
use lanehunt_reduce::Candidate;

use super::tester::Tester;
use crate::Error;

/// Unless this is false, a forced width lets the loop vectorizer reorder floating-point sums. A
/// module that lost its `reassoc` flags would then seem miscompiled, so the guard goes last.
const GUARD: &str = "hints-allow-reordering";

pub(crate) fn unguarded(flags: &Flags) -> Flags {
    flags.retain_options(|name| name != GUARD)
}

pub(crate) fn guarded(flags: &Flags) -> Flags {
    flags.with(&Flags::parse([format!("-{GUARD}=false")]).expect("it is a flag"))
}

impl Tester<'_> {
    fn must_stay(&self, option: &str) -> bool {
        self.demands.keeps_width && option == "force-vector-width"
    }

    /// Tries for no options at all while the module is whole, since most would then be needed to
    /// make up for what it has lost.
    pub fn try_stock_flags(&mut self, best: &Candidate) -> Result<(), Error> {
        let may_reorder = self.flags.pipeline().is_some_and(|it| it.contains("loop-vectorize"))
            && best.module.types.iter().any(|(_, ty)| matches!(ty, Type::Float(_)));
        for flags in [self.flags.retain_options(|name| self.must_stay(name)), self.flags.clone()] {
            let flags = if may_reorder { guarded(&flags) } else { flags };
            if flags == self.flags || self.try_flags(flags, best)? {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether any flag went.
    pub fn drop_flags(&mut self, best: &Candidate) -> Result<bool, Error> {
        let (before, mut needed) = (self.flags.clone(), 0);
        while let Some(flags) = self.flags.each_with_one_less().into_iter().nth(needed) {
            let kept = |flags: &Flags| {
                flags.retain_options(|name| name == GUARD || self.must_stay(name)).options().len()
            };
            if kept(&flags) < kept(&self.flags) || !self.try_flags(flags, best)? {
                needed += 1;
            }
        }
        Ok(self.flags != before)
    }

    pub fn drop_guard(&mut self, best: &Candidate) -> Result<(), Error> {
        let flags = unguarded(&self.flags);
        if flags != self.flags {
            self.try_flags(flags, best)?;
        }
        Ok(())
    }
}
