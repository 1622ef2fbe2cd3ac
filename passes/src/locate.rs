//! Finds the LLVM under test.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use crate::child::End;
use crate::library::Worker;
use crate::{Error, Flags, Limits, complaint, opt};

/// How an LLVM is run: as the program `opt`, or as a libLLVM in a worker process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Opt,
    Library,
}

/// Major, then as many of minor and patch as are known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(Vec<u32>);

impl Version {
    /// Reads the first number in `text`, such as `22.1.8` in `22.1.8git`.
    fn find(text: &str) -> Option<Self> {
        let from_digit = &text[text.find(|c: char| c.is_ascii_digit())?..];
        let number = from_digit.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        let parts: Vec<u32> = number.split('.').map_while(|part| part.parse().ok()).collect();
        (!parts.is_empty()).then_some(Self(parts))
    }

    pub fn major(&self) -> u32 {
        self.0[0]
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}

/// An LLVM that has been seen to start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Llvm {
    pub route: Route,
    pub path: PathBuf,
    pub version: Version,
}

impl fmt::Display for Llvm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "LLVM {} ({})", self.version, self.path.display())
    }
}

impl Llvm {
    /// The environment variable that stands in for `--llvm`.
    pub const VARIABLE: &str = "LANEHUNT_LLVM";
    /// The oldest major release that programs are generated for.
    pub const OLDEST: u32 = 15;

    /// `wanted` is an `opt`, a libLLVM, a build or install folder, or a version. The default is the
    /// Rust toolchain's libLLVM, or else the newest `opt` on the PATH.
    pub fn find(wanted: Option<&OsStr>) -> Result<Self, Error> {
        let Some(wanted) = wanted.filter(|wanted| !wanted.is_empty()) else {
            let none = || Error::NotFound("found no libLLVM in a Rust toolchain and no opt".into());
            return Self::of_toolchain()
                .or_else(|| Self::installed().into_iter().next())
                .ok_or_else(none);
        };
        let (path, name) = (Path::new(wanted), wanted.to_string_lossy());
        if let Some(version) = Version::find(&name).filter(|version| version.to_string() == name) {
            return Self::of_version(&version);
        }
        if path.is_dir() {
            let opts = ["bin/opt", "opt"].map(|opt| path.join(opt));
            let libraries = [path.join("lib"), path.join("lib64"), path.to_owned()];
            let found = (opts.into_iter().find(|opt| opt.is_file()))
                .or_else(|| libraries.iter().find_map(|folder| library_in(folder)));
            let none = || Error::NotFound(format!("{name} holds no opt and no libLLVM"));
            return Self::open(&found.ok_or_else(none)?);
        }
        let on_path = search_path().into_iter().map(|folder| folder.join(path));
        let found = [path.to_owned()].into_iter().chain(on_path.filter(|_| !name.contains('/')));
        let none = || Error::NotFound(format!("there is no LLVM at {name}"));
        Self::open(&found.into_iter().find(|path| path.is_file()).ok_or_else(none)?)
    }

    /// The libLLVM of the toolchain that built us, or else of the one that is here now.
    pub fn of_toolchain() -> Option<Self> {
        // An old toolchain that is still around must not hide a newer `opt`.
        let open = |sysroot: &Path| {
            let llvm = Self::open(&library_in(&sysroot.join("lib"))?).ok()?;
            (llvm.version.major() >= Self::OLDEST).then_some(llvm)
        };
        // A packaged binary runs on other machines, where that path could belong to anyone.
        let of_build = || match const { option_env!("LANEHUNT_PORTABLE").is_some() } {
            true => None,
            false => open(Path::new(env!("LANEHUNT_SYSROOT"))),
        };
        let of_rustc = || {
            let output = Command::new("rustc").args(["--print", "sysroot"]).output().ok()?;
            let sysroot =
                String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
            open(Path::new(sysroot.trim()))
        };
        let of_rustup = || {
            let home = env::var_os("RUSTUP_HOME").map(PathBuf::from);
            let home = home.or_else(|| Some(env::home_dir()?.join(".rustup")))?;
            let toolchains = entries(&home.join("toolchains"), |_| true);
            toolchains.iter().filter_map(|root| open(root)).max_by_key(|llvm| llvm.version.clone())
        };
        of_build().or_else(of_rustc).or_else(of_rustup)
    }

    /// Every `opt` and `opt-N` on the PATH that starts, the newest first.
    pub fn installed() -> Vec<Self> {
        let mut found: Vec<Self> =
            opts_on_path().iter().filter_map(|opt| Self::open(opt).ok()).collect();
        found.sort_by(|a, b| b.version.cmp(&a.version));
        found
    }

    /// Where the other tools of its release may be, each with the suffix of their names: in its
    /// build or install folder, or else on the PATH.
    pub(crate) fn companions(&self) -> Vec<(PathBuf, String)> {
        let home = self.path.parent().into_iter();
        let home = home.flat_map(|folder| [folder.to_owned(), folder.with_file_name("bin")]);
        let suffixes = [format!("-{}", self.version.major()), String::new()];
        let places = |folder: PathBuf| suffixes.clone().map(|suffix| (folder.clone(), suffix));
        home.chain(search_path()).flat_map(places).collect()
    }

    fn of_version(wanted: &Version) -> Result<Self, Error> {
        let named = format!("opt-{}", wanted.major());
        let mut opts = opts_on_path();
        opts.sort_by_key(|opt| !opt.ends_with(&named));
        (opts.iter().filter_map(|opt| Self::open(opt).ok()))
            .chain(std::iter::once_with(Self::of_toolchain).flatten())
            .find(|llvm| llvm.version.0.starts_with(&wanted.0))
            .ok_or_else(|| Error::NotFound(format!("found no LLVM {wanted}")))
    }

    fn open(path: &Path) -> Result<Self, Error> {
        let failed = |reason: String| Error::Start { path: path.to_owned(), reason };
        let path = std::path::absolute(path).map_err(|error| failed(error.to_string()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (route, version) = if name.ends_with(".so") || name.contains(".so.") {
            let own = Worker::start(&path, &Flags::default())?.version;
            // Before LLVM 16 only the file's name tells.
            let named = || Version::find(path.canonicalize().ok()?.file_name()?.to_str()?);
            (Route::Library, Version::find(&own).or_else(named))
        } else {
            (Route::Opt, version_of_tool(&path)?)
        };
        let version = version.ok_or_else(|| failed("it tells no LLVM version".to_owned()))?;
        Ok(Self { route, path, version })
    }
}

/// The release that a program names when it is asked for its `--version`.
pub(crate) fn version_of_tool(path: &Path) -> Result<Option<Version>, Error> {
    let (end, mut child) =
        opt::execute(Command::new(path).arg("--version"), b"", &Limits::default())?;
    if !matches!(end, End::Exited(status) if status.success()) {
        let reason = format!("`--version` failed: {}", complaint(&child.take_errors()));
        return Err(Error::Start { path: path.to_owned(), reason });
    }
    let output = String::from_utf8_lossy(&child.output);
    Ok(output.split_once("LLVM version").and_then(|(_, rest)| Version::find(rest)))
}

pub(crate) fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn entries(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let kept = all.filter(|entry| entry.file_name().to_str().is_some_and(&wanted));
    let mut paths: Vec<PathBuf> = kept.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn opts_on_path() -> Vec<PathBuf> {
    let folders = search_path();
    let mut opts: Vec<_> = folders
        .iter()
        .flat_map(|folder| entries(folder, |name| crate::is_tool(name, "opt")))
        .collect();
    let mut seen = std::collections::HashSet::new();
    opts.retain(|opt| opt.canonicalize().is_ok_and(|real| real.is_file() && seen.insert(real)));
    opts
}

/// The largest, since some files of that name are linker scripts.
fn library_in(folder: &Path) -> Option<PathBuf> {
    let is_library = |name: &str| {
        (name.starts_with("libLLVM.") || name.starts_with("libLLVM-")) && name.contains(".so")
    };
    let size = |path: &PathBuf| fs::metadata(path).map_or(0, |metadata| metadata.len());
    entries(folder, is_library).into_iter().max_by_key(size)
}
