//! The command, run as a user runs it.

mod burial;
mod check;
mod cost;
mod double_credit;
mod from;
mod hunt;
mod hunt_cost;
mod inliners;
mod install;
mod nightly;
mod others;
mod prove;
mod reduce;
mod report;
mod report_page;
mod slurm;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A folder to work in.
struct Desk(TempDir);

struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

/// Only the `-dev` package links it into LLVM's own folder.
fn library_22() -> String {
    format!("/usr/lib/{}-linux-gnu/libLLVM-22.so", std::env::consts::ARCH)
}

/// The reproducers of known faults, without the outputs that are stored beside them.
fn known_faults() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora/regressions/faults");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.retain(|path| !path.file_stem().unwrap().to_str().unwrap().contains('.'));
    paths.sort();
    paths
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path().join(name), contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path().join(name)).unwrap()).unwrap()
    }

    /// Makes `./opt`, which runs `script` with its input in `$input`, and then the real `opt-22`.
    fn stand_in(&self, script: &str) -> &Self {
        let text = format!(
            "#!/bin/sh\n[ \"$1\" = --version ] && exec opt-22 --version\ninput=$(cat)\n\
             real() {{ printf '%s\\n' \"$input\" | opt-22 \"$@\"; }}\n{script}\nreal \"$@\"\n"
        );
        // A file that we wrote could still be open in another test's fork, and so not be runnable.
        self.write("script", text).tool("install script opt")
    }

    fn tool(&self, line: &str) -> &Self {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command = Command::new(program);
        let status = command.args(arguments.split(' ')).current_dir(self.path()).status();
        assert!(status.expect("scripts/test installs it").success(), "{line}");
        self
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lanehunt"));
        command.args(arguments.split(' ')).current_dir(self.path()).env_remove("LANEHUNT_LLVM");
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
        Self { status: output.status.code().expect("it was not killed"), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}", self.stdout);
        self
    }

    /// Exit status 2, with one line that holds `reason`.
    #[track_caller]
    fn refuses(self, reason: &str) {
        let Self { stderr, .. } = self.exits(2);
        assert!(stderr.contains(reason) && stderr.lines().count() == 1, "{stderr}");
    }

    fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `function verdict`, for each line of JSON.
    fn verdicts(&self) -> Vec<String> {
        let word = |line: &Value, key: &str| line[key].as_str().unwrap().to_owned();
        self.lines()
            .iter()
            .map(|line| word(line, "function") + " " + &word(line, "verdict"))
            .collect()
    }
}
