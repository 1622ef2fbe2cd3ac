//! Builds the known faults into the program, which must work without its checkout.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let known = Path::new("../corpora/known").canonicalize()?;
    println!("cargo::rerun-if-changed=../corpora/known");
    let mut folders: Vec<_> = fs::read_dir(known)?.flatten().map(|it| it.path()).collect();
    folders.retain(|folder| folder.is_dir());
    folders.sort();
    let read = |folder: &Path, name| fs::read_to_string(folder.join(name));
    let pairs = folders.iter().map(|it| Ok((read(it, "finding.json")?, read(it, "reduced.ll")?)));
    let pairs = pairs.collect::<io::Result<Vec<_>>>()?;
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("shipped.rs"), format!("&{pairs:?}"))
}
