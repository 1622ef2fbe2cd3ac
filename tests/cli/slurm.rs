//! The scripts in `deploy/slurm`, under an `sbatch` that runs each job at once.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::{Desk, Ran};

/// Leaves out the array task `$LOST`, and keeps the last job's exit status in `./status`.
const SBATCH: &str = r#"#!/bin/bash
last=0
while [[ $1 = --* ]]; do
  [[ $1 != --array=* ]] || last=${1##*-}
  shift
done
for task in $(seq 0 "$last"); do
  [ "$task" = "$LOST" ] || SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_PER_TASK=1 "$@" >&2
  echo $? >status
done
echo 7
"#;

/// The exit status of the job that merges.
fn night(desk: &Desk, lost: &str) -> String {
    let bin = Path::new(env!("CARGO_BIN_EXE_lanehunt")).parent().unwrap();
    let path = format!(".:{}:{}", bin.display(), env::var("PATH").unwrap());
    let mut submit = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/slurm/submit"));
    submit.args(["the hunts", "2", "gep", "--programs=4", "--no-reduce", "--llvm=./opt"]);
    submit.current_dir(desk.path()).env("PATH", path).env("LOST", lost);
    Ran::from(submit.output().unwrap()).exits(0).prints("Job 7 hunts");
    desk.read("status").trim().to_owned()
}

#[test]
fn only_the_first_night_fails_for_a_fault_and_a_lost_shard_is_an_error() {
    let desk = Desk::new();
    desk.write("script", SBATCH).tool("install script sbatch");
    desk.stand_in("case $* in *instcombine*) case $input in *define*) kill -SEGV $$;; esac; esac");
    assert_eq!([night(&desk, ""), night(&desk, ""), night(&desk, "1")], ["1", "0", "2"]);
    let runs = fs::read_dir(desk.path().join("the hunts/runs")).unwrap();
    let reported =
        runs.filter(|run| run.as_ref().unwrap().path().join("merged/report.html").exists());
    assert_eq!(reported.count(), 3);
}
