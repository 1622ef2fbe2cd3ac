//! Whether a fault shows in another LLVM, or with a part of its pass switched off.

use std::time::Duration;

use lanehunt_ir::{Module, print_module};
use lanehunt_passes::{Flags, Limits, Llvm, Outcome, Runner};
use lanehunt_refine::{Judgement, Verdict};
use serde::{Deserialize, Serialize};

use super::fault::{Fault, Lead, sight};
use super::version_of;
use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Present,
    Absent,
    /// It refuses the module or the flags, or crashes where a miscompile was looked for.
    Unknown,
}

impl Presence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::Absent => "absent",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Variant {
    /// The LLVM at this place in the list of releases.
    Release(usize),
    /// The same, but only a fault that runs find without a witness counts, as for `lanehunt check`.
    Unaided(usize),
    Switch(&'static str),
}

/// The LLVM under test, and the others.
pub struct Compilers {
    pub tested: Runner,
    pub releases: Vec<Runner>,
    /// Whether the last of the releases is the baseline.
    has_baseline: bool,
}

impl Compilers {
    pub fn new(tested: &Llvm, releases: &[Llvm], limits: &Limits) -> Self {
        let runner = |llvm| Runner::new(llvm, limits.clone());
        let releases = releases.iter().map(runner).collect();
        Self { tested: runner(tested), releases, has_baseline: false }
    }

    pub(crate) fn with_baseline(mut self, baseline: Option<&Llvm>) -> Self {
        self.releases.extend(baseline.map(|it| Runner::new(it, self.tested.limits().clone())));
        Self { has_baseline: baseline.is_some(), ..self }
    }

    /// The same LLVMs under the full limits, and out of reach of an interrupt.
    pub(crate) fn afresh(&self) -> Self {
        let releases = Vec::from_iter(self.releases.iter().map(|it| it.llvm().clone()));
        let fresh = Self::new(self.tested.llvm(), &releases, &Limits::default());
        Self { has_baseline: self.has_baseline, ..fresh }
    }

    pub(crate) fn baseline(&mut self) -> Option<&mut Runner> {
        self.releases.last_mut().filter(|_| self.has_baseline)
    }

    /// A baseline often has the version of the LLVM under test.
    pub(crate) fn name_of(&self, release: usize) -> String {
        match self.has_baseline && release + 1 == self.releases.len() {
            true => "baseline".to_owned(),
            false => self.releases[release].llvm().version.to_string(),
        }
    }

    pub(crate) fn release_workers(&mut self) {
        self.releases.iter_mut().chain([&mut self.tested]).for_each(Runner::release_workers);
    }

    pub(crate) fn set_limit(&mut self, time: Duration) {
        self.releases.iter_mut().chain([&mut self.tested]).for_each(|it| it.limits().time = time);
    }

    pub(crate) fn presences(
        &mut self,
        variant: Variant,
        fault: &Fault,
        flags: &Flags,
        modules: &[(&Module, &Lead)],
    ) -> Result<Vec<Presence>, Error> {
        match variant {
            Variant::Release(at) | Variant::Unaided(at) => {
                let is_aided = matches!(variant, Variant::Release(_));
                presences(&mut self.releases[at], fault, flags, modules, is_aided)
            }
            Variant::Switch(switch) => {
                let flags = flags.with(&Flags::parse([switch])?);
                presences(&mut self.tested, fault, &flags, modules, true)
            }
        }
    }
}

/// One cause shows as different kinds, and one crash with different frames, from release to
/// release. So any miscompile stands for a miscompile, and any crash for a crash.
pub(crate) fn presences(
    runner: &mut Runner,
    fault: &Fault,
    flags: &Flags,
    modules: &[(&Module, &Lead)],
    is_aided: bool,
) -> Result<Vec<Presence>, Error> {
    let texts: Vec<_> =
        modules.iter().map(|(it, _)| print_module(it, version_of(runner))).collect();
    let outcomes = match runner
        .run_all(flags, &texts.iter().map(String::as_str).collect::<Vec<_>>())
    {
        Err(lanehunt_passes::Error::Flags(_)) => return Ok(vec![Presence::Unknown; modules.len()]),
        outcomes => outcomes?,
    };
    let runs = matches!(fault, Fault::Miscompile { .. });
    let presence = |(&(module, lead), outcome): (_, Option<Outcome>)| {
        let outcome = outcome.ok_or(lanehunt_passes::Error::Interrupted)?;
        if matches!(outcome, Outcome::Rejected(_)) {
            return Ok(Presence::Unknown);
        }
        let is_fault = |judgement: &Judgement| judgement.verdict.is_fault();
        Ok(match sight(runner, flags, module, outcome, lead, runs, &is_fault)? {
            None => Presence::Absent,
            Some(it) if !is_aided && it.kind_found_by_runs(flags).is_none() => Presence::Absent,
            Some(it) if runs == matches!(it.judgement.verdict, Verdict::Miscompile(_)) => {
                Presence::Present
            }
            Some(_) => Presence::Unknown,
        })
    };
    modules.iter().zip(outcomes).map(presence).collect()
}
