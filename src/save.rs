//! Writes a command's result where the user asked for it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::print;

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

/// A file is replaced in one step, so a reader never sees a part of it.
pub fn save(path: &Path, text: &str) -> Result<()> {
    if is_stdout(path) {
        return print(text.trim_end()).map(drop);
    }
    let replace = || {
        // A link is followed, not replaced.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let usual = fs::Permissions::from_mode(0o666);
        let mut draft = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    let is_file = fs::metadata(path).map_or(true, |it| it.is_file());
    if is_file { replace() } else { fs::write(path, text) }
        .with_context(|| format!("cannot write {}", path.display()))
}
