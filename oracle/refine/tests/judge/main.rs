//! The judge, through its public interface.

mod cases;
mod generated;
mod lanes;
mod malformed;
mod proofs;
mod running;

use std::fs;
use std::path::{Path, PathBuf};

use lanehunt_ir::Module;
use lanehunt_refine::{Effort, Judgement, Options, Pair, RunInput, RunReport, Subject, check, run};

/// The path and the text of each case in a folder of `corpora/regressions`.
fn corpus(folder: &str) -> Vec<(PathBuf, String)> {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora/regressions").join(folder);
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn module(text: &str) -> Module {
    let module = lanehunt_ir::parse(text).unwrap_or_else(|error| panic!("{error}"));
    lanehunt_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
    module
}

fn judge(pair: &Pair, effort: Effort) -> Judgement {
    check(pair, &Options { effort, flags_are_local: true })
}

fn run_with(module: &Module, name: &str, values: &[impl ToString]) -> RunReport {
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    let input = RunInput::Arguments { values: &values, vscale: None };
    run(Subject::find(module, name).unwrap(), input, None, false)
        .unwrap_or_else(|error| panic!("@{name}: {error}"))
}

fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}
