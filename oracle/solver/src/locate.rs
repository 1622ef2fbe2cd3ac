//! Finds a libz3.

use std::env;
use std::path::{Path, PathBuf};

use crate::z3::Z3;

const VARIABLE: &str = "LANEHUNT_Z3";
/// The release of the `z3-solver` wheel that lanehunt is tested with. `scripts/z3` installs it too.
const WHEEL: &str = include_str!("../z3-version");
const FILE: &str = "libz3.so";

/// The first Z3 that is found, with its path, or else advice in one line.
pub fn load() -> Result<(Z3, PathBuf), String> {
    let open = |path: PathBuf| Z3::load(&path).map(|z3| (z3, path));
    if let Some(wanted) = env::var_os(VARIABLE).filter(|wanted| !wanted.is_empty()) {
        // The loader would look elsewhere for a bare name.
        let wanted = std::path::absolute(wanted).map_err(|error| error.to_string())?;
        let inside = ["", "lib", "z3/lib"].map(|folder| wanted.join(folder).join(FILE));
        let path = inside.into_iter().find(|path| path.is_file()).unwrap_or(wanted);
        return open(path).map_err(|reason| format!("{VARIABLE} names no usable Z3: {reason}"));
    }
    let own = [archive(), checkout(), pip_target().map(|target| target.join("z3/lib"))];
    if let Some(path) = own.into_iter().flatten().map(|it| it.join(FILE)).find(|it| it.is_file()) {
        return open(path);
    }
    // A distribution's, which is often too old.
    [FILE, "libz3.so.4"].into_iter().find_map(|name| open(name.into()).ok()).ok_or_else(advice)
}

fn archive() -> Option<PathBuf> {
    let program = env::current_exe().ok()?;
    let bin = program.parent().filter(|folder| folder.ends_with("bin"))?;
    Some(bin.with_file_name("lib/lanehunt"))
}

/// Where `scripts/z3` puts it. On another machine, that path could belong to anyone.
fn checkout() -> Option<PathBuf> {
    if const { option_env!("LANEHUNT_PORTABLE").is_some() } {
        return None;
    }
    Some(Path::new(env!("CARGO_MANIFEST_DIR")).parent()?.parent()?.join(".z3/lib"))
}

fn pip_target() -> Option<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(data.or_else(|| Some(env::home_dir()?.join(".local/share")))?.join("lanehunt"))
}

fn advice() -> String {
    let target = pip_target().map_or("DIR".into(), |target| target.display().to_string());
    format!(
        "found no Z3; `python3 -m pip install --target '{}' z3-solver=={}` gets it, \
         or name a libz3.so in {VARIABLE}",
        target.replace('\'', r"'\''"),
        WHEEL.trim()
    )
}
