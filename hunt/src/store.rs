//! A hunt's folder. Whatever appears in it is whole, and no finding is ever lost.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::Serialize;

use crate::study::Draft;
use crate::{Error, Finding, Summary};

pub(crate) struct Store {
    root: PathBuf,
    /// Held until the hunt ends, however it ends.
    _lock: File,
}

impl Store {
    pub fn open(root: &Path) -> Result<Self, Error> {
        fs::create_dir_all(root.join("findings")).map_err(Error::file("create", root))?;
        let lock = File::create(root.join(".lock")).map_err(Error::file("write to", root))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { root: root.to_owned(), _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Error::FolderInUse(root.to_owned())),
            Err(TryLockError::Error(cause)) => Err(Error::file("lock", root)(cause)),
        }
    }

    /// The findings of earlier hunts, by id. One that we cannot read is left as it is.
    pub fn earlier_findings(&self) -> Result<Vec<Finding>, Error> {
        let folder = self.root.join("findings");
        let entries = fs::read_dir(&folder).map_err(Error::file("read", &folder))?;
        let mut findings: Vec<Finding> =
            entries.flatten().filter_map(|entry| Finding::load(&entry.path()).ok()).collect();
        findings.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(findings)
    }

    fn folder_of(&self, draft: &Draft) -> PathBuf {
        self.root.join("findings").join(&draft.finding.id)
    }

    /// Writes the files into a folder out of sight.
    fn prepare(&self, draft: &Draft) -> Result<PathBuf, Error> {
        let partial = self.root.join(".finding.partial");
        // A hunt that was killed may have left one.
        _ = fs::remove_dir_all(&partial);
        fs::create_dir(&partial).map_err(Error::file("create", &partial))?;
        write(&partial.join("finding.json"), &json(&draft.finding))?;
        draft.files.iter().try_for_each(|(name, text)| write(&partial.join(name), text))?;
        Ok(partial)
    }

    pub fn add(&self, draft: &Draft) -> Result<(), Error> {
        let folder = self.folder_of(draft);
        if folder.exists() {
            return Ok(());
        }
        fs::rename(self.prepare(draft)?, &folder).map_err(Error::file("create", &folder))
    }

    /// Swaps the folders in one step. The old finding stays where the file system cannot do that,
    /// and then this returns false.
    pub fn replace(&self, draft: &Draft) -> Result<bool, Error> {
        let partial = self.prepare(draft)?;
        let swapped =
            renameat_with(CWD, &partial, CWD, self.folder_of(draft), RenameFlags::EXCHANGE);
        fs::remove_dir_all(&partial).map_err(Error::file("remove", &partial))?;
        Ok(swapped.is_ok())
    }

    pub fn save(&self, summary: &Summary) -> Result<(), Error> {
        let (draft, path) = (self.root.join(".summary.partial"), self.root.join("summary.json"));
        write(&draft, &json(summary))?;
        fs::rename(&draft, &path).map_err(Error::file("write", &path))
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("its keys are strings") + "\n"
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    let written = File::create(path)
        .and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_data()));
    written.map_err(Error::file("write", path))
}
