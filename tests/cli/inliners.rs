//! LLVM's and MLIR's inliners.

use std::fs;
use std::path::Path;

use crate::Desk;

const MLIR_RUN: &str = "; RUN: mlir-translate-22 --import-llvm %s | mlir-opt-22 -inline \
    | mlir-translate-22 --mlir-to-llvmir | FileCheck %s\n";

/// MLIR 22 says that the store through `%s` cannot reach `@g`.
const SELECT_OF_A_GLOBAL: &str = "@g = global i32 0
define internal i32 @callee(ptr noalias %p, i1 %c) {
  %s = select i1 %c, ptr @g, ptr %p
  store i32 2, ptr @g
  store i32 1, ptr %s
  %r = load i32, ptr @g
  ret i32 %r
}
define i32 @f(ptr %p, i1 %c) {
  %r = call i32 @callee(ptr %p, i1 %c)
  ret i32 %r
}
";

impl Desk {
    /// Makes a build folder `./bin` of LLVM 22, in which the output of `tool` goes through `filter`.
    fn filtered(&self, tool: &str, filter: &str) -> &Self {
        self.tool("mkdir -p bin");
        for name in ["opt", "mlir-opt", "mlir-translate"] {
            let filter = if name == tool { filter } else { "cat" };
            self.write(
                "script",
                format!("#!/bin/bash\nset -o pipefail\n{name}-22 \"$@\" | {filter}\n"),
            );
            self.tool(&format!("install script bin/{name}"));
        }
        self
    }
}

#[test]
fn a_false_scope_is_shown_with_the_damage_that_it_does() {
    let desk = Desk::new();
    desk.write("a.ll", format!("{MLIR_RUN}{SELECT_OF_A_GLOBAL}"));
    let ran = desk.run("check a.ll --llvm 22 --oracle test").exits(1).prints("MLIR 22");
    let ran = ran.prints("@f: miscompile (new-ub)").prints("-O2` turns this into a wrong result");
    assert!(!ran.stdout.contains("translation"), "{}", ran.stdout);
    desk.run("check a.ll --llvm 22 --oracle test -- -passes=inline").exits(0);
}

#[test]
fn an_mlir_file_is_checked_part_by_part() {
    let desk = Desk::new();
    desk.write("a.ll", SELECT_OF_A_GLOBAL).tool("mlir-translate-22 --import-llvm a.ll -o a.mlir");
    let faulty = fs::read_to_string(desk.path().join("a.mlir")).unwrap();
    let plain = "llvm.func @plain() {\n  llvm.return\n}\n// -----\n";
    desk.write("b.mlir", format!("\u{feff}{plain}{faulty}").replace('\n', "\r\n"));
    let verdicts = desk.run("check b.mlir --llvm 22 --oracle test --json").exits(1).verdicts();
    assert_eq!(verdicts, ["plain tested", "callee tested", "f miscompile"]);
    desk.run("check a.mlir --llvm 22 --oracle test -- --cse").exits(0);
    desk.run("check a.mlir --llvm 22 -- --no-such-pass").refuses("mlir-opt refuses the flags");
    desk.write("bad.mlir", format!("{plain}llvm.nonsense\n"));
    let ran = desk.run("check bad.mlir --llvm 22 --oracle test").exits(2);
    assert!(ran.stderr.starts_with("bad.mlir:5:1: error"), "{}", ran.stderr);
}

#[test]
fn a_fault_of_the_round_trip_is_blamed_on_the_translation() {
    let desk = Desk::new();
    desk.filtered("mlir-translate", "sed 's/ret i32 7/ret i32 8/'");
    desk.write("a.ll", format!("{MLIR_RUN}define i32 @f() {{\n  ret i32 7\n}}\n"));
    desk.run("check a.ll --llvm .").exits(1).prints("the translation is at fault");
}

#[test]
fn an_inlined_noinline_callee_is_a_fault_though_no_run_differs() {
    let desk = Desk::new();
    desk.filtered("mlir-translate", "sed 's/no_inline//'");
    let text = "define void @c() noinline {\n  ret void\n}\ndefine void @f() {\n  call void @c()\n  ret void\n}\n";
    desk.write(
        "a.ll",
        format!("{}{text}", MLIR_RUN.replace("-inline", "-inline=default-pipeline=")),
    );
    desk.run("check a.ll --llvm 22").exits(0);
    desk.run("check a.ll --llvm .").exits(1).prints("wrong-structure: inlined a `noinline` callee");
}

#[test]
fn without_mlir_a_check_says_how_to_get_it() {
    let desk = Desk::new();
    desk.write("a.ll", format!("{MLIR_RUN}{SELECT_OF_A_GLOBAL}"));
    desk.run("check a.ll --llvm 15").refuses("apt install mlir-15-tools");
    desk.run("doctor --llvm 15").exits(0).prints("apt install mlir-15-tools");
}

#[test]
fn every_known_fault_of_the_inliners_shows() {
    let (desk, corpora) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora"));
    let files =
        ["inliners", "regressions/faults"].map(|it| fs::read_dir(corpora.join(it)).unwrap());
    let mut count = 0;
    for path in files.into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap();
        let header = |key| text.lines().find_map(|line| line.strip_prefix(key));
        let of_mlir = header("; kind: ").filter(|_| text.starts_with("; RUN: mlir"));
        if let Some(expected) = header("; expect: ").or(of_mlir) {
            desk.write("a.ll", &text)
                .run("check a.ll --llvm 22 --oracle test")
                .exits(1)
                .prints(expected);
            count += 1;
        }
    }
    assert!(count >= 10, "{count}");
}

#[test]
fn call_graphs_are_inlined_and_defined() {
    let desk = Desk::new();
    desk.run("hunt inline --programs 1500 --llvm 22 --oracle test --no-reduce").exits(0);
    let summary = desk.json("lanehunt-out/summary.json");
    let count = |key: &str| summary[key].as_u64().unwrap();
    assert!(count("changed") > 1200 && count("defined") * 100 > count("changed") * 98, "{summary}");
    assert!(summary["verdicts"]["crash"].is_null(), "{summary}");
}

#[test]
fn a_hunt_files_a_fault_of_the_round_trip_under_its_flags() {
    let desk = Desk::new();
    desk.filtered("mlir-translate", "sed 's/store i32 [0-9][0-9]*,/store i32 77,/'");
    let ran = desk.run("hunt mlir-inline --programs 4 --llvm . --oracle test --no-reduce --json");
    let findings = ran.exits(0).lines();
    let is_bare = |finding: &serde_json::Value| finding["flags"] == serde_json::json!(["mlir-opt"]);
    assert!(findings.iter().any(is_bare), "{findings:?}");
}

#[test]
fn without_mlir_a_hunt_goes_on_with_the_other_targets() {
    let desk = Desk::new();
    let ran = desk.run("hunt inline mlir-inline --programs 10 --llvm 15").exits(0);
    assert!(ran.stderr.contains("apt install mlir-15-tools"), "{}", ran.stderr);
    assert_eq!(desk.json("lanehunt-out/summary.json")["targets"], serde_json::json!(["inline"]));
    desk.run("hunt mlir-inline --llvm 15").refuses("apt install mlir-15-tools");
    desk.run("hunt mlir-inline --llvm 22 -- -O2").refuses("start with the word `mlir-opt`");
}
