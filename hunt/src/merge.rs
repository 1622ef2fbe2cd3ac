//! Joins the folders of several hunts into one.
//!
//! The result is worked out from the set of ledgers and the set of findings, and holds both whole. So
//! neither their order nor how often one is given can show.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::ledger::Ledger;
use crate::store::{self, FINDING, Files, SUMMARY, Shelf, Store, finding_folders};
use crate::study::OWN_FILES;
use crate::{Error, FORMAT, Finding, Shard, Summary, digest};

pub struct Merged {
    pub summary: Summary,
    pub hunts: usize,
    pub findings: usize,
    /// The shards that some of those hunts had, and that no folder holds.
    pub missing: Vec<Shard>,
    /// The ids of findings that those hunts stored, and that no folder holds.
    pub lost: Vec<String>,
    /// Findings of shards that the whole hunt would have taken for repeats.
    pub spare: Vec<Finding>,
}

/// Adds the hunts and findings of `folders` to those of `out`.
pub fn merge(out: &Path, folders: &[PathBuf]) -> Result<Merged, Error> {
    // What cannot be read is refused before anything is written.
    let mut sources = Sources::default();
    folders.iter().try_for_each(|folder| sources.read(folder))?;
    let store = Store::open(out)?;
    sources.read(out)?;

    let ledgers = Vec::from_iter(sources.ledgers.into_values().flat_map(furthest));
    let mut totals = wholes(&ledgers).into_iter().map(|whole| whole.summary());
    let mut summary = totals.next().unwrap_or(Summary { finished: true, ..Summary::default() });
    totals.for_each(|other| summary.absorb(&other));
    let missing = missing_shards(&ledgers);
    (summary.format, summary.finished) = (FORMAT, summary.finished && missing.is_empty());

    let wanted = BTreeSet::from_iter(summary.groups.values().flat_map(|it| &it.findings));
    let fixed = ledgers.iter().filter(|it| it.nonce.is_none());
    let stored = BTreeSet::from_iter(fixed.flat_map(|it| &it.stored));
    let lost = wanted
        .iter()
        .filter(|id| !sources.findings.contains_key(**id))
        .map(|&id| id.clone())
        .collect();
    let mut spare = Vec::new();
    for (id, copies) in sources.findings {
        let is_spare = !wanted.contains(&id)
            && (stored.contains(&id) || copies.iter().all(|it| it.shelf == Shelf::Spare));
        let (best, files) = best_of(&copies);
        let folder =
            store.add(&id, &files, if is_spare { Shelf::Spare } else { Shelf::Findings })?;
        if files_in(&folder)? != files {
            store.replace(&id, &files)?;
        }
        spare.extend(is_spare.then(|| best.clone()));
    }
    let findings = store.findings()?;
    let versions = findings.values().map(|it| it.llvm_version.clone());
    versions.for_each(|it| summary.add_version(&it));
    let (summary, hunts) = (summary.with_findings(&findings), ledgers.len());
    store.save(ledgers, &summary)?;
    Ok(Merged { summary, hunts, findings: findings.len(), missing, lost, spare })
}

struct Copy {
    finding: Finding,
    files: Files,
    shelf: Shelf,
}

#[derive(Default)]
struct Sources {
    /// By plan, seed, nonce and shard.
    ledgers: BTreeMap<(String, u64, Option<u64>, Shard), Vec<Ledger>>,
    findings: BTreeMap<String, Vec<Copy>>,
}

impl Sources {
    fn read(&mut self, folder: &Path) -> Result<(), Error> {
        for path in finding_folders(folder)? {
            let (finding, files) = (Finding::load(&path)?, files_in(&path)?);
            let copies = self.findings.entry(finding.id.clone()).or_default();
            copies.push(Copy { finding, files, shelf: Shelf::of(&path) });
        }
        let summary = folder.join(SUMMARY);
        let ledgers = match store::ledgers(folder)? {
            Some(ledgers) => ledgers,
            None if summary.exists() => {
                let mut totals: Summary = store::load(&summary)?;
                totals.groups.retain(|_, group| group.hits > 0);
                vec![Ledger::new(digest::name(store::json(&totals)), totals)]
            }
            None => {
                let inner =
                    fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
                if !folder.join("findings").exists()
                    && let Some(hunt) = inner.filter(|it| it.join(SUMMARY).exists()).min()
                {
                    let (folder, hunt) = (folder.display(), hunt.display());
                    return Err(Error::Input(format!(
                        "{folder} holds hunts; name each of them, such as {hunt}"
                    )));
                }
                Vec::new()
            }
        };
        for ledger in ledgers {
            let key = (ledger.plan.clone(), ledger.totals.seed, ledger.nonce, ledger.shard);
            self.ledgers.entry(key).or_default().push(ledger);
        }
        Ok(())
    }
}

/// Copies of one hunt may have been taken at different times. Two that ran to different ends are of
/// two builds of LLVM that look alike, and both count.
fn furthest(mut copies: Vec<Ledger>) -> Vec<Ledger> {
    let end = |it: &Ledger| {
        let symptoms = Vec::from_iter(it.triage.0.keys());
        it.totals.finished.then(|| store::json(&(&it.totals.verdicts, symptoms)))
    };
    copies.sort_by_cached_key(|it| Reverse((end(it), it.next, store::json(it))));
    copies.dedup_by(|later, first| end(later).is_none() || end(later) == end(first));
    copies
}

/// With those in folders within it.
fn files_in(folder: &Path) -> Result<Files, Error> {
    let mut files = Files::new();
    for entry in fs::read_dir(folder).map_err(Error::file("read", folder))?.flatten() {
        let (name, path) = (PathBuf::from(entry.file_name()), entry.path());
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            files.extend(files_in(&path)?.into_iter().map(|(inner, it)| (name.join(inner), it)));
        } else if path.is_file() {
            files.insert(name, fs::read(&path).map_err(Error::file("read", &path))?);
        }
    }
    Ok(files)
}

/// The gravest and smallest, with its files and those that users have put beside any of them. Of
/// two that differ under one name, the second gets a suffix.
fn best_of(copies: &[Copy]) -> (&Finding, Files) {
    let json = |it: &Copy| it.files.get(Path::new(FINDING)).cloned();
    let best = copies.iter().min_by_key(|it| (it.finding.merit(), json(it))).expect("it was read");
    let mut versions = BTreeSet::new();
    for copy in copies {
        let is_best = json(copy) == json(best);
        let is_kept = |name: &Path| is_best || OWN_FILES.iter().all(|own| name != Path::new(own));
        versions.extend(copy.files.iter().filter(|(name, _)| is_kept(name)));
    }
    let mut files = Files::new();
    for (name, bytes) in versions {
        let suffixed = || name.with_added_extension(digest::name(bytes));
        let name =
            if files.get(name).is_some_and(|it| it != bytes) { suffixed() } else { name.clone() };
        files.insert(name, bytes.clone());
    }
    (&best.finding, files)
}

/// One ledger for each hunt, with the shards of a fixed number of programs joined.
fn wholes(ledgers: &[Ledger]) -> Vec<Ledger> {
    let is_same_hunt = |a: &Ledger, b: &Ledger| {
        (&a.plan, a.totals.seed, a.nonce, b.nonce) == (&b.plan, b.totals.seed, None, None)
    };
    let whole = |hunt: &[Ledger]| {
        // The same programs, split in two ways, count once.
        let splits = hunt.chunk_by(|a, b| a.shard.count == b.shard.count);
        let programs = |split: &&[Ledger]| split.iter().map(|it| it.totals.programs).sum::<u64>();
        match splits.max_by_key(programs).expect("a chunk is not empty") {
            shards if shards.len() > 1 && shards.is_sorted_by(|a, b| a.shard < b.shard) => {
                vec![Ledger::join(&Vec::from_iter(shards))]
            }
            others => others.to_vec(),
        }
    };
    ledgers.chunk_by(is_same_hunt).flat_map(whole).collect()
}

fn missing_shards(ledgers: &[Ledger]) -> Vec<Shard> {
    // Timed shards need not share a seed.
    let mut splits = BTreeMap::<_, BTreeMap<u64, BTreeSet<u64>>>::new();
    for Ledger { plan, shard, nonce, totals, .. } in ledgers {
        let hunt = splits.entry((plan, nonce.is_none().then_some(totals.seed))).or_default();
        hunt.entry(shard.count).or_default().insert(shard.index);
    }
    let lacks = |(&count, found): (&u64, &BTreeSet<u64>)| {
        Vec::from_iter(
            (0..count).filter(|it| !found.contains(it)).map(|index| Shard { count, index }),
        )
    };
    splits
        .values()
        .filter_map(|hunt| hunt.iter().map(lacks).min_by_key(Vec::len))
        .flatten()
        .collect()
}
