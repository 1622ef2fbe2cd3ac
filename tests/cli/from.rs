//! `hunt --from`, and hunts under other pipelines and plugins.

use std::fs;

use serde_json::Value;

use crate::{Desk, library_22};

const NEVER_RUN: &str = include_str!("../../corpora/patch/never-run.ll");
const LOOPS: &str = include_str!("../../corpora/patch/loops.ll");

const PAIR: &str = "; RUN: opt -passes=slp-vectorizer -mtriple=x86_64 -S %s | FileCheck %s
define void @pair(ptr %p, double %a) {
  %q = getelementptr double, ptr %p, i64 1
  %x = load double, ptr %p
  %y = load double, ptr %q
  %v = fadd double %x, %a
  %w = fadd double %y, %a
  store double %v, ptr %p
  store double %w, ptr %q
  ret void
}
";

/// A patch that gets one opcode wrong.
const SUBTRACTS_WRONGLY: &str = r#"case "$*" in *slp-vec*) real "$@" | sed 's/fsub <2 x double>/fadd <2 x double>/'; exit; esac"#;

fn findings(desk: &Desk) -> Vec<Value> {
    let folders = fs::read_dir(desk.path().join("lanehunt-out/findings")).unwrap();
    let id = |it: fs::DirEntry| it.file_name().into_string().unwrap();
    let read = |id| desk.json(&format!("lanehunt-out/findings/{id}/finding.json"));
    folders.map(|it| read(id(it.unwrap()))).collect()
}

fn counts(desk: &Desk, out: &str) -> [u64; 3] {
    let summary = desk.json(&format!("{out}/summary.json"));
    ["programs", "changed", "defined"].map(|key| summary[key].as_u64().unwrap())
}

#[test]
fn a_mutant_shows_a_fault_that_the_test_does_not() {
    let desk = Desk::new();
    desk.write("pair.ll", PAIR).stand_in(SUBTRACTS_WRONGLY);
    let hunt = "hunt --from pair.ll --llvm ./opt --oracle test --no-reduce --programs";
    desk.run(&format!("{hunt} 1 --out first")).exits(0).prints("100% changed").prints("No fault");
    desk.run(&format!("{hunt} 300")).exits(0);
    // The real opt has faults of its own.
    let is_planted = |it: &&Value| it["source"].to_string().contains("fsub double");
    let all = findings(&desk);
    let finding = all.iter().find(is_planted).expect("the planted fault is found");
    assert_eq!(finding["origin"]["function"], "pair");
    let folder = format!("lanehunt-out/findings/{}", finding["id"].as_str().unwrap());
    assert!(desk.read(&format!("{folder}/report.md")).contains("a mutant of @pair in pair.ll"));
    desk.run(&format!("check {folder}/original.ll --llvm ./opt --oracle test")).exits(1);
    desk.run(&format!("check {folder}/original.ll --llvm 22 --oracle test")).exits(0);
}

#[test]
fn mutants_of_tests_that_cannot_run_do() {
    let desk = Desk::new();
    desk.write("never.ll", NEVER_RUN);
    let hunt = "hunt --from never.ll --llvm 22 --oracle test --no-reduce --programs";
    desk.run(&format!("{hunt} 3 --out first")).exits(0);
    assert_eq!(counts(&desk, "first")[2], 0);
    desk.run(&format!("{hunt} 200")).exits(0);
    let [programs, changed, defined] = counts(&desk, "lanehunt-out");
    assert!(programs == 200 && changed > 120 && defined * 10 > changed * 8, "{changed} {defined}");
}

#[test]
fn a_forced_width_is_no_false_alarm_and_the_jobs_change_nothing() {
    let desk = Desk::new();
    desk.write("loops.ll", LOOPS);
    let hunt = format!("hunt --from . --llvm {} --oracle test --no-reduce", library_22());
    let first = desk.run(&format!("{hunt} --programs 4")).exits(0).prints("No fault found");
    assert!(!first.stderr.contains("Leaving out"), "{}", first.stderr);
    let summaries = [1, 2].map(|jobs| {
        desk.run(&format!("{hunt} --programs 260 --jobs {jobs}")).exits(0);
        let summary = desk.json("lanehunt-out/summary.json");
        (counts(&desk, "lanehunt-out"), summary["verdicts"].clone(), summary["reached"].clone())
    });
    assert_eq!(summaries[0], summaries[1]);
}

#[test]
fn what_cannot_be_used_is_named_and_left_out() {
    let desk = Desk::new();
    let under = |line: &str| format!("; RUN: {line}\n{}", PAIR.split_once('\n').unwrap().1);
    fs::create_dir_all(desk.path().join("tests/deep")).unwrap();
    let messy = format!("\u{feff}; RUN: not opt %s\n{PAIR}").replace('\n', "\r\n");
    desk.write("tests/deep/good.ll", messy)
        .write("tests/broken.ll", "define void @f( {")
        .write("tests/empty.ll", "")
        .write("tests/notes.txt", "no IR")
        .write("tests/flag.ll", under("opt -passes=dce -no-such-flag %s"))
        .write("tests/plugin.ll", under("opt -load-pass-plugin=x.so -passes=x %s"))
        .write("tests/triple.ll", under("opt -passes=dce -mtriple=nonsense %s"))
        .write("tests/outer.ll", under("opt -passes=loop-vectorize -enable-vplan-native-path %s"))
        .write("tests/refused.ll", PAIR.replace("double %a", "double nonnull %a"));
    let ran = desk.run("hunt --from tests --llvm 22 --programs 1").exits(0);
    for (place, reason) in [
        ("tests/deep/good.ll:1", "under `not`"),
        ("tests/broken.ll:1", "error"),
        ("tests/empty.ll", "defines no function"),
        ("tests/flag.ll:1", "no-such-flag"),
        ("tests/plugin.ll:1", "load code"),
        ("tests/triple.ll:1", "nonsense"),
        ("tests/outer.ll:1", "independent"),
        ("@pair in tests/refused.ll", "LLVM refuses it"),
    ] {
        let is_it =
            |line: &str| line.starts_with(&format!("Leaving out {place}")) && line.contains(reason);
        assert!(ran.stderr.lines().any(is_it), "no {place} in\n{}", ran.stderr);
    }
    assert!(ran.stderr.contains("files 1, functions 1") && !ran.stderr.contains("notes.txt"));

    let ran = desk.run("hunt lv --from tests/deep --llvm 22").exits(2);
    assert!(ran.stderr.contains("no RUN line runs a pass") && ran.stderr.contains("nothing in"));
    desk.run("hunt --from missing --llvm 22").refuses("cannot read missing");
    desk.run("hunt cost --from tests --llvm 22").refuses("not for the target cost");
    desk.run("hunt --from tests --llvm 22 -- -no-such-flag").refuses("no-such-flag");
}

#[test]
fn files_without_a_run_line_take_the_given_flags_or_the_targets_passes() {
    let desk = Desk::new();
    let mlir = "llvm.func @g() {\n  llvm.return\n}\nllvm.func @f() {\n  llvm.call @g() : () -> ()\n  llvm.return\n}\n";
    desk.write("pair.ll", PAIR).write("calls.mlir", mlir).tool("opt-22 pair.ll -o pair.bc");
    for (arguments, first_round, changed) in [
        ("--from pair.bc", 2, 2),
        ("slp --from pair.bc", 1, 1),
        ("--from calls.mlir", 1, 1),
        ("--from pair.bc pair.ll -- -passes=dce", 2, 0),
    ] {
        let ran =
            desk.run(&format!("hunt --llvm 22 --programs {first_round} {arguments}")).exits(0);
        assert!(ran.stderr.contains(&format!("follow program {first_round}\n")), "{}", ran.stderr);
        assert_eq!(counts(&desk, "lanehunt-out")[1], changed, "{arguments}");
    }
}

#[test]
fn a_finding_in_a_plugin_says_how_to_see_it_again() {
    // It stands in for an opt whose pass `x` is in the plugin, and swaps an operation.
    let script = r#"case "$*" in
*-load-pass-plugin=/*/x.so*-passes=x*|*-passes=x*-load-pass-plugin=/*/x.so*) real -S | sed 's/fadd/fsub/'; exit;;
*-load-pass-plugin=*) real -S; exit;;
esac"#;
    let desk = Desk::new();
    desk.write("pair.ll", PAIR).stand_in(script);
    desk.run("hunt slp --llvm 22 -- -load-pass-plugin=./x.so -passes=x")
        .refuses("refuses the plugin");
    desk.run("hunt --from pair.ll --llvm ./opt --programs 1 -- -load-pass-plugin=./x.so -passes=x")
        .exits(0);
    let finding = &findings(&desk)[0];
    assert_eq!(finding["reduced"], true);
    let folder = format!("lanehunt-out/findings/{}", finding["id"].as_str().unwrap());
    desk.run(&format!("check {folder}/reduced.ll --llvm ./opt")).refuses("after `--`");
    let report = desk.read(&format!("{folder}/report.md"));
    let line =
        report.lines().find_map(|it| it.strip_prefix("lanehunt check reduced.ll --llvm opt "));
    let flags = line.expect("the report gives the flags");
    desk.run(&format!("check {folder}/reduced.ll --llvm ./opt {flags}")).exits(1);
    desk.run(&format!("replay {folder} --llvm ./opt {flags}")).exits(1).prints("present");
}
