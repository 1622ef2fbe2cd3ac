//! `lanehunt reduce`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::{Desk, Ran, known_faults, library_22};

const CRASH: &str = "echo \"opt: a.cpp:1: f(): Assertion \\`VF' failed.\" >&2; kill -ABRT $$";

/// LLVM 21 and 22 give the `add` lane a `mul` by 0.
const KERNEL: &str = "
target triple = \"x86_64-unknown-linux-gnu\"
define internal void @kernel(ptr noalias %out, ptr noalias %in) noinline \"target-cpu\"=\"x86-64-v2\" {
  ;; more
  %in1 = getelementptr i32, ptr %in, i64 1
  %in2 = getelementptr i32, ptr %in, i64 2
  %in3 = getelementptr i32, ptr %in, i64 3
  %a = load i32, ptr %in
  %b = load i32, ptr %in1
  %c = load i32, ptr %in2
  %d = load i32, ptr %in3
  %w = mul i32 %a, 7
  %x = add i32 %b, 0
  %y = mul i32 %c, 11
  %z = mul i32 %d, 21
  %out1 = getelementptr i32, ptr %out, i64 1
  %out2 = getelementptr i32, ptr %out, i64 2
  %out3 = getelementptr i32, ptr %out, i64 3
  store i32 %w, ptr %out
  store i32 %x, ptr %out1
  store i32 %y, ptr %out2
  store i32 %z, ptr %out3
  ret void
}
";

const MAIN: &str = "
@data = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@format = constant [4 x i8] c\"%d\\0A\\00\"
declare i32 @printf(ptr, ...)
declare noalias ptr @malloc(i64) allocsize(0)
define i32 @main() {
  %out = call ptr @malloc(i64 16) allocsize(0)
  call void @kernel(ptr %out, ptr @data)
  %at = getelementptr i32, ptr %out, i64 1
  %value = load i32, ptr %at
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret i32 0
}
";

fn known(name: &str) -> String {
    let path = known_faults().into_iter().find(|path| path.file_stem().unwrap() == name);
    fs::read_to_string(path.unwrap()).unwrap()
}

impl Desk {
    /// Reduces to `out.ll`, which must show a fault of the same kind to `lanehunt check`.
    fn reduce(&self, llvm: &str, arguments: &str) -> Value {
        let ran = self.run(&format!("reduce --json --llvm {llvm} -o out.ll {arguments}"));
        let line = ran.exits(0).lines().remove(0);
        let again = self.run(&format!("check --json --llvm {llvm} out.ll")).exits(1).lines();
        assert!(
            again.iter().any(|it| it["kind"] == line["kind"] && it["reason"] == line["reason"])
        );
        line
    }
}

#[test]
fn a_miscompile_keeps_its_kind_and_comes_out_small_tidy_and_the_same_each_time() {
    let desk = Desk::new();
    let case = known("slp-mixed-ext-compare-narrowed");
    desk.write("case.ll", &case)
        .write("pasted.ll", format!("\u{feff}{}", case.replace('\n', "\r\n")));
    let before = desk.run("check --json --llvm 22 case.ll").exits(1).lines().remove(0);
    for llvm in ["22", &library_22()] {
        let line = desk.reduce(llvm, "case.ll");
        assert_eq!(line["kind"], before["kind"]);
        assert_eq!(line["group"], "slp-vectorizer: wrong value: narrowed icmp");
        assert!(line["instructions"].as_u64().unwrap() <= 16);
        let text = desk.read("out.ll");
        assert!(
            text.starts_with("; RUN: opt ") && text.contains("%icmp0") && !text.contains("undef")
        );
        desk.run(&format!("reduce --llvm {llvm} pasted.ll")).exits(0).prints("pasted.reduced.ll");
        assert_eq!(desk.read("pasted.reduced.ll"), text);
    }
    assert_eq!(desk.read("case.ll"), case);
}

#[test]
fn the_first_pass_of_o2_that_breaks_bitcode_is_found_and_needless_flags_go() {
    let desk = Desk::new();
    desk.write("case.ll", known("slp-shl-to-mul-keeps-nsw")).tool("opt-22 case.ll -o case.bc");
    desk.write("old.ll", known("gep-compare-same-offset-wraps"));
    for (llvm, file, pass) in [
        ("22", "case.bc", "slp-vectorizer"),
        (&library_22(), "case.bc", "slp-vectorizer"),
        ("19", "old.ll", "instcombine"),
    ] {
        let line = desk.reduce(llvm, &format!("{file} -- -O2 -inline-threshold=5 -mattr=+bmi"));
        assert_eq!(line["flags"], serde_json::json!([format!("-passes={pass}")]));
    }
    let line = desk.reduce("22", "case.ll -- -passes=function(sroa,slp-vectorizer,dce),globaldce");
    assert_eq!(line["flags"][0], "-passes=slp-vectorizer");
}

#[test]
fn a_fault_shows_through_a_main_that_prints_and_past_what_is_not_modelled() {
    let desk = Desk::new();
    let assembly = "%t = call i64 asm sideeffect \"rdtsc\", \"=A\"()";
    desk.write("main.ll", KERNEL.to_owned() + MAIN);
    desk.write("asm.ll", KERNEL.replace(";; more", assembly).replace("internal ", ""));
    for arguments in ["main.ll -- -passes=globaldce,slp-vectorizer", "asm.ll -- -slp-vectorizer"] {
        desk.run(&format!("check --llvm 22 {arguments}")).exits(3);
        let line = desk.reduce(&library_22(), arguments);
        assert!(line["group"].as_str().unwrap().contains("does nothing"), "{line}");
        let text = desk.read("out.ll");
        assert!(text.matches("define").count() == 1 && !text.contains("asm"), "{text}");
    }
}

#[test]
fn other_releases_keep_the_fault_or_their_freedom_from_it() {
    let desk = Desk::new();
    desk.write("case.ll", known("lv-forked-pointer-bounds-wrap"));
    let line = desk.reduce(&library_22(), "case.ll --releases 19,15");
    assert!(line["group"].as_str().unwrap().contains("; not in 15."), "{line}");
    desk.run("check --oracle test --llvm 15 out.ll").exits(0);
    desk.run("check --oracle test --llvm 19 out.ll").exits(1);
}

#[test]
fn a_crash_keeps_its_message_and_what_it_needs_even_if_that_is_not_modelled() {
    let desk = Desk::new();
    let other = "echo 'LLVM ERROR: another fault' >&2; exit 1";
    desk.stand_in(&format!(
        "case \"$* $input\" in *slp*asm*' mul '*) {CRASH};; *slp*asm*) {other};; esac"
    ));
    desk.write("case.ll", KERNEL.replace(";; more", "call void asm \"nop\", \"\"()") + MAIN);
    let line = desk.reduce("./opt", "case.ll -- -passes=slp-vectorizer");
    assert_eq!(line["reason"], "assertion: Assertion `VF' failed.");
    assert!(line["instructions"].as_u64().unwrap() <= 4, "{}", desk.read("out.ll"));
}

#[test]
fn a_hang_is_reduced_without_waiting_out_each_candidate() {
    let desk = Desk::new();
    desk.stand_in("case \"$* $input\" in *dce*'= udiv'*) sleep 1000;; esac");
    let body = "%b = add i8 %a, 1\n%c = udiv i8 %b, 3\n%d = xor i8 %c, %a\nret i8 %d";
    desk.write("case.ll", format!("define i8 @f(i8 %a) {{\n{body}\n}}\n"));
    let ran = desk.run("reduce --llvm ./opt case.ll -o - -- -passes=dce").exits(0).prints("udiv");
    assert!(
        ran.stderr.contains("hang") && ran.stderr.contains("to 2 instructions"),
        "{}",
        ran.stderr
    );
}

#[test]
fn an_interrupt_leaves_the_best_so_far() {
    let desk = Desk::new();
    desk.stand_in(&format!(
        "case \"$* $input\" in *slp*@main*) {CRASH};; *slp*) touch waiting; sleep 4;; esac"
    ));
    desk.write("case.ll", KERNEL.to_owned() + MAIN);
    let mut command = desk.command("reduce --llvm ./opt case.ll -- -passes=slp-vectorizer");
    let reduce = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !desk.path().join("waiting").exists() {
        std::thread::sleep(Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", reduce.id())]).status().unwrap();
    let ran = Ran::from(reduce.wait_with_output().unwrap()).exits(130);
    assert!(
        ran.stderr.contains("case.reduced.ll") && desk.read("case.reduced.ll").contains("@main")
    );
}

#[test]
fn mlirs_inliner_is_reduced_from_either_dialect() {
    let desk = Desk::new();
    desk.write("case.ll", known("mlir-weak-callee"));
    desk.tool("mlir-translate-22 --import-llvm case.ll -o case.mlir");
    for file in ["case.ll", "case.mlir"] {
        assert!(desk.reduce("22", file)["group"].as_str().unwrap().starts_with("mlir-opt: "));
    }
}

#[test]
fn without_a_fault_nothing_is_written_and_the_input_is_never_overwritten() {
    let desk = Desk::new();
    let case = known("slp-shl-to-mul-keeps-nsw");
    desk.write("case.ll", &case).tool("ln -s case.ll link.ll").write("bare.ll", KERNEL);
    desk.run("reduce --llvm 19 case.ll").refuses("shows no fault with LLVM 19");
    for out in ["case.ll", "./case.ll", "link.ll"] {
        desk.run(&format!("reduce case.ll -o {out}")).refuses("never overwritten");
    }
    desk.run("reduce case.ll -o none/out.ll").refuses("cannot write none/out.ll");
    desk.run("reduce bare.ll").refuses("no RUN line");
    desk.run("reduce bare.ll -- -slp-threshold=1").refuses("no pass");
    desk.run("reduce missing.ll").refuses("missing.ll");
    desk.write("endless.ll", "define void @f() {\n  br label %a\na:\n  br label %a\n}\n");
    desk.run("reduce endless.ll -- -passes=dce").exits(3);
    assert_eq!((fs::read_dir(desk.path()).unwrap().count(), desk.read("case.ll")), (4, case));
}
