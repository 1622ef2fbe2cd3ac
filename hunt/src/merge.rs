//! Joins the folders of several hunts into one.
//!
//! The result is worked out from the set of ledgers and the set of findings, and holds both whole. So
//! neither their order nor how often one is given can show.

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

    let ledgers = Vec::from_iter(sources.ledgers.into_values());
    let mut totals = wholes(&ledgers).into_iter().map(|whole| whole.summary());
    let mut summary = totals.next().unwrap_or(Summary { finished: true, ..Summary::default() });
    totals.for_each(|other| summary.absorb(&other));
    let missing = missing_shards(&ledgers);
    (summary.format, summary.finished) = (FORMAT, summary.finished && missing.is_empty());

    let wanted = BTreeSet::from_iter(summary.groups.values().flat_map(|it| &it.findings));
    let fixed = ledgers.iter().filter(|it| it.nonce.is_none());
    let stored = BTreeSet::from_iter(fixed.flat_map(|it| &it.stored));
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
    Ok(Merged { summary, hunts, findings: findings.len(), missing, spare })
}

struct Copy {
    finding: Finding,
    files: Files,
    shelf: Shelf,
}

#[derive(Default)]
struct Sources {
    /// By plan, seed, nonce and shard.
    ledgers: BTreeMap<(String, u64, Option<u64>, Shard), Ledger>,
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
            None => Vec::new(),
        };
        for ledger in ledgers {
            let key = (ledger.plan.clone(), ledger.totals.seed, ledger.nonce, ledger.shard);
            // Two copies of one hunt may have been taken at different times.
            let extent = |it: &Ledger| (it.totals.finished, it.next, store::json(it));
            if self.ledgers.get(&key).is_none_or(|other| extent(other) < extent(&ledger)) {
                self.ledgers.insert(key, ledger);
            }
        }
        Ok(())
    }
}

fn files_in(folder: &Path) -> Result<Files, Error> {
    let entries = fs::read_dir(folder).map_err(Error::file("read", folder))?;
    let read = |path: PathBuf| {
        let bytes = fs::read(&path).map_err(Error::file("read", &path))?;
        Ok((path.file_name().unwrap_or_default().into(), bytes))
    };
    entries.flatten().map(|entry| entry.path()).filter(|it| it.is_file()).map(read).collect()
}

/// The gravest and smallest, with its files and those that users have put beside any of them.
fn best_of(copies: &[Copy]) -> (&Finding, Files) {
    let mut ranked = Vec::from_iter(copies);
    ranked.sort_by_key(|it| (it.finding.merit(), &it.files[Path::new(FINDING)], &it.files));
    let mut files = Files::new();
    for (rank, copy) in ranked.iter().enumerate() {
        for (name, bytes) in &copy.files {
            if rank == 0 || !OWN_FILES.iter().any(|own| name == Path::new(own)) {
                files.entry(name.clone()).or_insert_with(|| bytes.clone());
            }
        }
    }
    (&ranked[0].finding, files)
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
            [only] => only.clone(),
            shards => Ledger::join(&Vec::from_iter(shards)),
        }
    };
    ledgers.chunk_by(is_same_hunt).map(whole).collect()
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
