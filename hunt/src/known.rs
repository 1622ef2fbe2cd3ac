//! The faults that were seen before, and whether a new finding repeats one.
//!
//! A signature is coarse, so a fault that has been fixed could hide a new one for ever. A known fault
//! therefore counts only while its own reproducer still shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use lanehunt_generate::Target;
use lanehunt_passes::Runner;
use lanehunt_refine::Verdict;

use crate::replay::{Replayed, replay_text};
use crate::store::{self, finding_folders};
use crate::{Compilers, Error, Finding, Input, Presence, digest};

/// The `finding.json` and the `reduced.ll` of each folder in `corpora/known`.
const SHIPPED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/shipped.rs"));

/// A reduced program takes milliseconds once its hang is fixed, so the full limit need not be waited out.
const STILL_HANGS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Shipped,
    Given,
    /// An earlier hunt left it in this hunt's folder. That does not make it known.
    Earlier,
}

struct Entry {
    finding: Finding,
    reproducer: Input,
    role: Role,
    /// What the LLVM under test makes of it, and whether the baseline has it.
    replayed: OnceLock<Replayed>,
    in_baseline: OnceLock<bool>,
}

/// A list of known faults, for one LLVM.
#[derive(Default)]
pub struct Known(Vec<Entry>);

impl Known {
    /// Adds the faults of released LLVMs that come with lanehunt.
    pub fn add_shipped(&mut self) {
        for (json, text) in SHIPPED {
            let finding: Finding =
                store::parse(json.as_bytes(), Path::new("shipped")).expect("a test reads them");
            let reproducer = Input { name: finding.id.clone(), bytes: text.as_bytes().into() };
            self.push(finding, reproducer, Role::Shipped);
        }
    }

    /// Adds the findings of a hunt's folder, of a folder of findings, or of one finding's folder.
    pub fn add_folder(&mut self, path: &Path) -> Result<(), Error> {
        finding_folders(path)?.iter().try_for_each(|folder| self.read(folder, Role::Given))
    }

    /// Adds what earlier hunts left in a hunt's folder, and forgets what the hunt itself has put
    /// there, in case that folder is its list of known faults too.
    pub(crate) fn begin_in(
        &mut self,
        folder: &Path,
        is_own: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let real = |path: &Path| path.canonicalize().unwrap_or_default();
        let root = real(folder);
        self.0.retain(|it| {
            !is_own(&it.finding.id) || !real(Path::new(&it.reproducer.name)).starts_with(&root)
        });
        let id = |it: &PathBuf| it.file_name().unwrap_or_default().to_string_lossy().into_owned();
        for earlier in finding_folders(folder)?.iter().filter(|it| !is_own(&id(it))) {
            // One that cannot be read is left as it is.
            _ = self.read(earlier, Role::Earlier);
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn read(&mut self, folder: &Path, role: Role) -> Result<(), Error> {
        let (finding, reproducer) =
            (Finding::load(folder)?, Input::open(&folder.join("reduced.ll"))?);
        // One that cannot be replayed would never be seen to have gone.
        reproducer.parse()?;
        self.push(finding, reproducer, role);
        Ok(())
    }

    fn push(&mut self, finding: Finding, reproducer: Input, role: Role) {
        let (replayed, in_baseline) = Default::default();
        self.0.push(Entry { finding, reproducer, role, replayed, in_baseline });
    }

    fn listed(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(|it| it.role != Role::Earlier)
    }

    pub(crate) fn digest(&self) -> String {
        digest::name(String::from_iter(self.listed().map(|it| &*it.finding.id)))
    }

    /// The id of the known fault that `finding` repeats.
    pub(crate) fn label(
        &self,
        finding: &Finding,
        compilers: &mut Compilers,
    ) -> Result<Option<String>, Error> {
        for entry in self.listed() {
            if entry.may_be(finding) && entry.holds(compilers)? && entry.is(finding) {
                return Ok(Some(entry.finding.id.clone()));
            }
        }
        Ok(None)
    }

    /// Labels `finding` if it repeats a known fault. If its id is that of a stored fault that has
    /// gone, it gets another, so that both can be kept.
    pub(crate) fn recognise(
        &self,
        finding: &mut Finding,
        compilers: &mut Compilers,
    ) -> Result<(), Error> {
        finding.known = self.label(finding, compilers)?;
        loop {
            let mut is_taken = false;
            for entry in self.0.iter().filter(|it| it.finding.id == finding.id) {
                is_taken |= entry.role != Role::Shipped && !entry.holds(compilers)?;
            }
            if !is_taken {
                return Ok(());
            }
            finding.name_after(&finding.id.clone());
        }
    }

    /// The groups, by id, of the given faults that `runner` no longer shows. Those of targets that
    /// are not `hunted` are not tried.
    pub(crate) fn gone(
        &self,
        runner: &mut Runner,
        hunted: &[Target],
    ) -> Result<BTreeMap<String, String>, Error> {
        let mut gone = BTreeMap::new();
        for entry @ Entry { finding, role, .. } in &self.0 {
            let is_hunted = finding.hunt.parse().ok().is_none_or(|it| hunted.contains(&it));
            if *role == Role::Given && is_hunted && entry.replayed(runner)?.is_absent() {
                gone.insert(finding.id.clone(), finding.group.clone());
            }
        }
        Ok(gone)
    }
}

/// A group without the releases that lack it, which depend on those that were tried.
fn cause(finding: &Finding) -> &str {
    finding.group.split("; not in ").next().unwrap_or_default()
}

/// The pass of a crash by a signal, and its innermost frames.
fn stack(finding: &Finding) -> Option<(&str, Vec<&str>)> {
    let (pass, frames) = cause(finding).split_once(": signal: ")?;
    Some((pass, frames.split(" < ").collect()))
}

/// Builds differ in the frames that they inline or leave unnamed.
fn share_a_stack(a: &Finding, b: &Finding) -> bool {
    let (Some(a), Some(b)) = (stack(a), stack(b)) else { return false };
    a.0 == b.0 && (a.1.contains(&b.1[0]) || b.1.contains(&a.1[0]))
}

/// Whether its signature says only that LLVM failed, and nothing of where.
fn is_vague(finding: &Finding) -> bool {
    let reasons = ["hang:", "memory:", "flood:", "exit:", "signal: signal:"];
    matches!(&finding.judgement.verdict, Verdict::Crash { reason } if reasons.iter().any(|it| reason.starts_with(it)))
}

/// Without their values.
fn flag_names(finding: &Finding) -> BTreeSet<&str> {
    finding.flags.iter().filter_map(|flag| flag.split('=').next()).collect()
}

impl Entry {
    fn is_named_like(&self, new: &Finding) -> bool {
        let old = &self.finding;
        let clashes = |(version, presence): (&String, &Presence)| {
            let both = [*presence, *old.releases.get(version).unwrap_or(presence)];
            both.contains(&Presence::Present) && both.contains(&Presence::Absent)
        };
        // Where one is not reduced, its symptom is all that there is to go by.
        old.looks_like(new)
            || new.looks_like(old)
            || (cause(old) == cause(new) && !new.releases.iter().any(clashes))
    }

    fn may_be(&self, new: &Finding) -> bool {
        let old = &self.finding;
        // A hang that needs an option is not one that comes without it.
        let needs_more =
            is_vague(new) && old.reduced && !flag_names(old).is_subset(&flag_names(new));
        !needs_more && (self.is_named_like(new) || share_a_stack(old, new))
    }

    /// A crash with a like stack is the same if the reproducer gives that very stack in this build.
    fn is(&self, new: &Finding) -> bool {
        let shown = self.replayed.get().and_then(|it| it.verdict.as_ref());
        self.is_named_like(new) || shown == Some(&new.judgement.verdict)
    }

    /// What the baseline has too says nothing about a program that the baseline gets right.
    fn holds(&self, compilers: &mut Compilers) -> Result<bool, Error> {
        if self.replayed(&mut compilers.tested)?.is_absent() {
            return Ok(false);
        }
        let Some(baseline) = compilers.baseline() else { return Ok(true) };
        if self.in_baseline.get().is_none() {
            _ = self.in_baseline.set(self.replay(baseline)?.presence == Presence::Present);
        }
        Ok(self.in_baseline.get() == Some(&false))
    }

    fn replayed(&self, runner: &mut Runner) -> Result<&Replayed, Error> {
        if let Some(replayed) = self.replayed.get() {
            return Ok(replayed);
        }
        let mut replayed = self.replay(runner)?;
        // An LLVM that reads freed memory does not fail every time.
        if replayed.is_absent() && stack(&self.finding).is_some() {
            replayed = self.replay(runner)?;
        }
        Ok(self.replayed.get_or_init(|| replayed))
    }

    fn replay(&self, runner: &mut Runner) -> Result<Replayed, Error> {
        let limit = runner.limits().time;
        if self.finding.group.contains(": hang: ") {
            runner.limits().time = STILL_HANGS;
        }
        let replayed = replay_text(runner, &self.finding, &self.reproducer);
        runner.limits().time = limit;
        match replayed {
            Err(error) if !error.is_interrupt() => Ok(Replayed::unknown(error.to_string())),
            replayed => replayed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shipped_faults_are_reduced_and_have_a_run_line() {
        let mut known = Known::default();
        known.add_shipped();
        assert!(!known.0.is_empty());
        for Entry { finding, reproducer, .. } in known.0 {
            assert!(finding.reduced && reproducer.parse().is_ok(), "{}", finding.id);
            assert_eq!(reproducer.run_lines().unwrap()[0].words(), finding.flags);
        }
    }
}
