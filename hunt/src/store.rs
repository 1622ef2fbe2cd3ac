//! A hunt's folder. Whatever appears in it is whole, and no finding is ever lost.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ledger::{Ledger, Progress};
use crate::{Error, FORMAT, Finding, Summary};

pub(crate) const FINDING: &str = "finding.json";
pub(crate) const PROGRESS: &str = "progress.json";
pub(crate) const SUMMARY: &str = "summary.json";

/// The files of a finding's folder, by name.
pub(crate) type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shelf {
    Findings,
    /// Findings of a shard or of an interrupted hunt, which the undisturbed whole takes for repeats.
    Spare,
}

impl Shelf {
    const ALL: [Self; 2] = [Self::Findings, Self::Spare];

    fn name(self) -> &'static str {
        match self {
            Self::Findings => "findings",
            Self::Spare => "spare",
        }
    }

    /// The one that holds the finding in `folder`.
    pub fn of(folder: &Path) -> Self {
        let is_spare = folder.parent().is_some_and(|it| it.ends_with(Self::Spare.name()));
        if is_spare { Self::Spare } else { Self::Findings }
    }
}

/// The folders of the findings in a hunt's folder or in its `findings`, or the one that `path` is.
pub fn finding_folders(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let holds_finding = |folder: &Path| folder.join(FINDING).exists();
    if holds_finding(path) {
        return Ok(vec![path.to_owned()]);
    }
    let mut parents = Shelf::ALL.map(|shelf| path.join(shelf.name())).to_vec();
    parents.retain(|it| it.is_dir());
    if parents.is_empty() {
        parents.push(path.to_owned());
    }
    let mut folders = Vec::new();
    for parent in parents {
        let entries = fs::read_dir(&parent).map_err(Error::file("read", &parent))?;
        let shown =
            entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        folders.extend(shown.map(|it| it.path()).filter(|it| holds_finding(it)));
    }
    folders.sort();
    Ok(folders)
}

/// Reads one of the JSON files that we store.
pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    parse(&fs::read(path).map_err(Error::file("read", path))?, path)
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8], path: &Path) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let unreadable = |reason: String| Error::Input(format!("{}: {reason}", path.display()));
    match serde_json::from_slice(json) {
        Ok(Header { format }) if format > FORMAT => {
            Err(unreadable(format!("format {format} needs a newer lanehunt")))
        }
        _ => serde_json::from_slice(json).map_err(|error| unreadable(error.to_string())),
    }
}

/// The ledgers in `folder`, if it has any.
pub(crate) fn ledgers(folder: &Path) -> Result<Option<Vec<Ledger>>, Error> {
    let path = folder.join(PROGRESS);
    let hunts = path.exists().then(|| load::<Progress>(&path)).transpose()?.map(|it| it.hunts);
    if !hunts.iter().flatten().all(Ledger::is_sound) {
        return Err(Error::Input(format!("{}: its counts are not possible", path.display())));
    }
    Ok(hunts)
}

pub(crate) struct Store {
    root: PathBuf,
    /// Held until the hunt ends, however it ends.
    _lock: File,
}

impl Store {
    pub fn open(root: &Path) -> Result<Self, Error> {
        let findings = root.join(Shelf::Findings.name());
        fs::create_dir_all(findings).map_err(Error::file("create", root))?;
        let lock = File::create(root.join(".lock")).map_err(Error::file("write to", root))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { root: root.to_owned(), _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Error::FolderInUse(root.to_owned())),
            Err(TryLockError::Error(cause)) => Err(Error::file("lock", root)(cause)),
        }
    }

    /// Those in `findings`, by id. One that we cannot read is left as it is.
    pub fn findings(&self) -> Result<BTreeMap<String, Finding>, Error> {
        let folders = finding_folders(&self.root.join(Shelf::Findings.name()))?;
        let findings = folders.iter().filter_map(|folder| Finding::load(folder).ok());
        Ok(findings.map(|finding| (finding.id.clone(), finding)).collect())
    }

    fn folder_of(&self, id: &str) -> Option<PathBuf> {
        Shelf::ALL.iter().map(|shelf| self.root.join(shelf.name()).join(id)).find(|it| it.exists())
    }

    /// Writes the files into a folder out of sight.
    fn prepare(&self, files: &Files) -> Result<PathBuf, Error> {
        let partial = self.root.join(".finding.partial");
        // A hunt that was killed may have left one.
        _ = fs::remove_dir_all(&partial);
        fs::create_dir(&partial).map_err(Error::file("create", &partial))?;
        for (name, bytes) in files {
            let path = partial.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&partial))
                .map_err(Error::file("create", &path))?;
            write(&path, bytes)?;
        }
        Ok(partial)
    }

    fn place(&self, from: &Path, id: &str, shelf: Shelf) -> Result<PathBuf, Error> {
        let parent = self.root.join(shelf.name());
        let folder = parent.join(id);
        let placed = fs::create_dir_all(&parent)
            .and_then(|()| fs::rename(from, &folder))
            .and_then(|()| File::open(&parent)?.sync_all());
        placed.map_err(Error::file("create", &folder))?;
        Ok(folder)
    }

    /// Puts a finding on `shelf`. One that is stored under its id is moved there, and keeps its files;
    /// if it cannot be read, it is moved out of the way.
    pub fn add(&self, id: &str, files: &Files, shelf: Shelf) -> Result<PathBuf, Error> {
        if let Some(damaged) = self.folder_of(id).filter(|it| Finding::load(it).is_err()) {
            let mut names = (1..).map(|nth| self.root.join(format!("damaged-{nth}-{id}")));
            let aside = names.find(|it| !it.exists()).expect("some name is free");
            fs::rename(&damaged, aside).map_err(Error::file("move", &damaged))?;
        }
        let from = self.folder_of(id).map_or_else(|| self.prepare(files), Ok)?;
        self.place(&from, id, shelf)
    }

    pub fn set_aside(&self, id: &str) -> Result<(), Error> {
        self.folder_of(id).iter().try_for_each(|it| self.place(it, id, Shelf::Spare).map(drop))
    }

    /// Swaps the folders in one step. The old finding stays where the file system cannot do that,
    /// and then this returns false.
    pub fn replace(&self, id: &str, files: &Files) -> Result<bool, Error> {
        let Some(folder) = self.folder_of(id) else { return Ok(false) };
        let partial = self.prepare(files)?;
        let swapped = renameat_with(CWD, &partial, CWD, folder, RenameFlags::EXCHANGE);
        fs::remove_dir_all(&partial).map_err(Error::file("remove", &partial))?;
        Ok(swapped.is_ok())
    }

    /// Writes the `finding.json` of one in `findings` anew.
    pub fn amend(&self, finding: &Finding) -> Result<(), Error> {
        self.overwrite(
            Path::new(Shelf::Findings.name()).join(&finding.id).join(FINDING),
            &json(finding),
        )
    }

    /// The ledgers go first: the summary can be made again from them.
    pub fn save(&self, hunts: Vec<Ledger>, summary: &Summary) -> Result<(), Error> {
        let progress = serde_json::to_vec(&Progress { format: FORMAT, hunts });
        self.overwrite(PROGRESS, &progress.expect("its keys are strings"))?;
        self.overwrite(SUMMARY, &json(summary))
    }

    fn overwrite(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<(), Error> {
        let (partial, path) = (self.root.join(".json.partial"), self.root.join(name));
        write(&partial, bytes)?;
        fs::rename(&partial, &path).map_err(Error::file("write", &path))
    }
}

pub(crate) fn json(value: &impl Serialize) -> Vec<u8> {
    (serde_json::to_string_pretty(value).expect("its keys are strings") + "\n").into()
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let written = File::create(path)
        .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_data()));
    written.map_err(Error::file("write", path))
}
