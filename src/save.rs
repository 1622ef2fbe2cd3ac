//! Writes a command's result where the user asked for it.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::print;

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether it can be written again and again, unlike a pipe or a device.
pub fn is_file(path: &Path) -> bool {
    !is_stdout(path) && fs::metadata(path).map_or(true, |it| it.is_file())
}

/// A file that can take the place of `path`.
pub fn draft_of(path: &Path) -> io::Result<NamedTempFile> {
    let usual = fs::Permissions::from_mode(0o666);
    tempfile::Builder::new().permissions(usual).tempfile_in(path.parent().unwrap_or(path).join("."))
}

/// A file is replaced in one step, so a reader never sees a part of it.
pub fn save(path: &Path, text: &str) -> Result<()> {
    if is_stdout(path) {
        return print(text.trim_end()).map(drop);
    }
    let replace = || {
        // A link is followed, not replaced.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        path.parent().into_iter().try_for_each(fs::create_dir_all)?;
        let mut draft = draft_of(&path)?;
        draft.write_all(text.as_bytes())?;
        draft.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    if is_file(path) { replace() } else { fs::write(path, text) }
        .with_context(|| format!("cannot write {}", path.display()))
}
