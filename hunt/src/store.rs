//! A hunt's folder. Whatever appears in it is whole, and no finding is ever replaced.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::trial::Trial;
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

    pub fn add(&self, finding: &Finding, trial: &Trial) -> Result<(), Error> {
        let folder = self.root.join("findings").join(&finding.id);
        if folder.exists() {
            return Ok(());
        }
        let draft = self.root.join(".finding.partial");
        fs::create_dir_all(&draft).map_err(Error::file("create", &draft))?;
        write(&draft.join("original.ll"), &trial.text)?;
        write(&draft.join("reduced.ll"), &trial.text)?;
        write(&draft.join("finding.json"), &json(finding))?;
        write(&draft.join("report.md"), &finding.report(&trial.flags, &trial.text))?;
        fs::rename(&draft, &folder).map_err(Error::file("create", &folder))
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
