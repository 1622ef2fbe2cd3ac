//! Modules with LLVM's prices for them.

use lanehunt_cost::{Code, Listing, MARKER_PASS, read_listings};
use lanehunt_ir::{GlobalId, Module};
use lanehunt_passes::{Flags, Outcome};
use rustc_hash::FxHashMap;

use super::{Appraiser, Vectorizer};
use crate::Error;
use crate::output::{Failure, read_output};

pub(super) struct Priced {
    module: Module,
    /// One for each definition.
    listings: FxHashMap<GlobalId, Listing>,
}

impl Priced {
    fn new(module: Module, log: &str) -> Self {
        let mut listed = read_listings(log).into_iter().peekable();
        let listings = module.definitions().map(|(id, _)| {
            let name = &module.globals[id].name;
            // LLVM lists an unnamed function under no name, and may pass over one that is `optnone`.
            let is_own = |it: &Listing| {
                it.function == *name || it.function.is_empty() && name.parse::<u32>().is_ok()
            };
            (id, listed.next_if(is_own).unwrap_or_default())
        });
        Self { listings: listings.collect(), module }
    }

    fn code(&self, id: GlobalId) -> Option<Code<'_>> {
        Some(Code { module: &self.module, id, listing: self.listings.get(&id)? })
    }

    pub fn functions(&self) -> impl Iterator<Item = Code<'_>> {
        self.module.definitions().filter_map(|(id, _)| self.code(id))
    }

    pub fn find(&self, name: &str) -> Option<Code<'_>> {
        self.code(self.module.find(name)?)
    }
}

impl Appraiser<'_> {
    /// The user's flags with `extra` on top, and with the vectorizers' remarks on.
    pub(super) fn flags_with(&self, extra: &[String]) -> Result<Flags, Error> {
        let remarks = "-pass-remarks=slp-vectorizer|loop-vectorize".to_owned();
        Ok(self.flags.muted().with(&Flags::parse(extra.iter().chain([&remarks]))?))
    }

    pub(super) fn pricing_flags(&self, vectorizer: Option<Vectorizer>) -> Result<Flags, Error> {
        let pass = vectorizer.map(|it| format!("{},", it.pass())).unwrap_or_default();
        self.flags_with(&[format!("-passes=function({MARKER_PASS},{pass}dce,print<cost-model>)")])
    }

    /// Prices the live code of each module, after `vectorizer` if there is one.
    pub(super) fn price(
        &mut self,
        vectorizer: Option<Vectorizer>,
        texts: &[&str],
    ) -> Result<Vec<Result<Priced, Failure>>, Error> {
        let results = self.runner.run_logged(&self.pricing_flags(vectorizer)?, texts)?;
        let priced = |((outcome, log), text): ((Outcome, String), &&str)| {
            // A crash is LLVM's fault only if the user's own flags show it.
            if let Outcome::Crash(crash) = outcome {
                let plain = vectorizer.map(|_| self.runner.run(self.flags, text.as_bytes()));
                return Ok(Err(match plain.transpose()? {
                    Some(Outcome::Crash(crash)) => Failure::Crash(crash),
                    _ => Failure::Inconclusive(format!(
                        "LLVM fails to price it: {}",
                        crash.signature
                    )),
                }));
            }
            Ok(self.read(outcome)?.map(|(module, _)| Priced::new(module, &log)))
        };
        results.into_iter().zip(texts).map(priced).collect()
    }

    pub(super) fn read(
        &mut self,
        outcome: Outcome,
    ) -> Result<Result<(Module, String), Failure>, Error> {
        Ok(match outcome {
            Outcome::Output(text) => {
                read_output(self.runner, &mut Module::default(), &text)?.map(|it| (it, text))
            }
            Outcome::Rejected(message) => Err(Failure::rejected(&message)),
            Outcome::Crash(crash) => Err(Failure::Crash(crash)),
        })
    }
}
