use crate::Desk;

fn function(name: &str, operation: &str) -> String {
    format!("define i8 @{name}(i8 %x) {{\n  %y = {operation}\n  ret i8 %y\n}}\n")
}

fn doubling(name: &str) -> String {
    function(name, "mul i8 %x, 2")
}

fn endless(name: &str) -> String {
    format!("define i8 @{name}(i8 %x) {{\n  br label %l\nl:\n  br label %l\n}}\n")
}

#[test]
fn two_files_are_matched_by_name() {
    let desk = Desk::new();
    desk.write("a.ll", doubling("f") + &doubling("g"));
    desk.write("good.ll", function("g", "shl i8 %x, 1") + &doubling("f"));
    desk.write("bad.ll", function("g", "shl nsw i8 %x, 1") + &doubling("f"));
    desk.run("check a.ll good.ll").exits(0).prints("@g: proved");
    desk.run("check a.ll bad.ll").exits(1).prints("more-poison").prints("shl nsw i8 %x, 1");
    assert_eq!(desk.run("check --json a.ll bad.ll").verdicts(), ["f proved", "g miscompile"]);
}

#[test]
fn many_functions_come_in_order_with_a_total() {
    let names: Vec<_> = (0..12).map(|number| format!("f{number}")).collect();
    let text: String = names.iter().map(|name| doubling(name)).collect();
    let desk = Desk::new();
    desk.write("a.ll", &text).write("b.ll", text.replacen("%x, 2", "%x, 3", 1));
    desk.run("check a.ll b.ll").exits(1).prints("In all: 1 miscompile, 11 proved");
    let lines = desk.run("check --json a.ll -- -O2").exits(0).lines();
    assert!(lines.iter().map(|line| line["function"].as_str().unwrap()).eq(&names));
}

#[test]
fn a_fault_outranks_inconclusive() {
    let desk = Desk::new();
    let spinning = endless("src1") + &function("tgt1", "add i8 %x, 1");
    desk.write("spin.ll", &spinning).run("check spin.ll").exits(3).prints("inconclusive");
    desk.write("both.ll", doubling("src") + &function("tgt", "mul i8 %x, 3") + &spinning);
    let ran = desk.run("check --json both.ll").exits(1);
    assert_eq!(ran.verdicts(), ["src miscompile", "src1 inconclusive"]);
}

#[test]
fn each_run_line_is_checked_and_flags_replace_them() {
    let desk = Desk::new();
    let lines = "; RUN: opt < %s -instcombine -S | FileCheck %s\n; RUN: opt -O2 -S %s\n";
    desk.write("a.ll", lines.to_owned() + &doubling("f"));
    for llvm in ["check", "check --llvm 19"] {
        let ran = desk.run(&format!("{llvm} --json a.ll")).exits(0);
        assert_eq!(ran.verdicts(), ["f proved", "f proved"]);
        assert_eq!(ran.lines()[1]["flags"][0], "-passes=default<O2>");
        desk.run(&format!("{llvm} a.ll -- -passes=dce")).exits(0).prints("LLVM ").prints("=dce");
    }
}

#[test]
fn a_byte_order_mark_crlf_and_tabs_change_nothing() {
    let desk = Desk::new();
    let text = "; RUN: opt -passes=instcombine \\\n; RUN: -S %s\n".to_owned() + &doubling("f");
    desk.write("clean.ll", &text);
    desk.write("saved.ll", format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\t")));
    assert_eq!(desk.run("check saved.ll").exits(0).stdout, desk.run("check clean.ll").stdout);
}

#[test]
fn bitcode_is_read_through_llvm() {
    let desk = Desk::new();
    desk.write("a.ll", doubling("f")).write("b.ll", function("f", "add i8 %x, 2"));
    desk.tool("llvm-as-19 a.ll").tool("cp a.bc cut.bc").tool("truncate -s 100 cut.bc");
    desk.run("check a.bc b.ll").exits(1);
    desk.run("check a.bc -- -O2").exits(0);
    desk.run("check --llvm 22 a.bc -- -O2").exits(0);
    desk.run("check cut.bc -- -O2").refuses("cut.bc");
}

#[test]
fn the_source_has_the_layout_that_llvm_infers() {
    // Under the default layout the field would be at offset 4.
    let text = "define ptr @f(ptr %p) {\n  %q = getelementptr {i8, i64}, ptr %p, i64 0, i32 1\n  \
        ret ptr %q\n}\n";
    let desk = Desk::new();
    desk.write("a.ll", text).run("check a.ll -- -O2 -mtriple=x86_64").exits(0);
    desk.write("a.ll", format!("target triple = \"x86_64\"\n{text}"));
    desk.tool("opt-22 -O2 -S a.ll -o b.ll").run("check a.ll b.ll").exits(0);
    desk.run("check b.ll a.ll").exits(0);
}

#[test]
fn bad_input_is_one_clear_line() {
    let desk = Desk::new();
    desk.write("a.ll", doubling("f")).write("wide.ll", doubling("f").replace("i8", "i16"));
    desk.write("empty.ll", "").write("utf16.ll", b"\xff\xfed\0e\0");
    desk.write("plugin.ll", "; RUN: opt -load-pass-plugin=x.so %s\n".to_owned() + &doubling("f"));
    desk.write("script", "#!/no/such/shell\n").tool("install script broken");
    for (arguments, reason) in [
        ("absent.ll", "cannot read absent.ll"),
        ("a.ll absent.ll", "cannot read absent.ll"),
        (". -- -O2", "cannot read ."),
        ("a.ll wide.ll", "signatures of @f differ"),
        ("a.ll", "no RUN line"),
        ("empty.ll -- -O2", "defines no function"),
        ("empty.ll", "empty.ll defines no function"),
        ("a.ll empty.ll", "a.ll against empty.ll"),
        ("a.ll -passes=dce", "'-passes=dce'; flags for opt go last"),
        ("utf16.ll", "UTF-8"),
        ("plugin.ll", "plugin.ll:1: "),
        ("a.ll -- -mcpu=skylake", "no pass"),
        ("a.ll -- -passes=nonsense", "nonsense"),
        ("a.ll -- -passes=dce -nonsense", "nonsense"),
        ("--llvm 22 a.ll -- -passes=dce -nonsense", "nonsense"),
        ("a.ll -- -O2 -mtriple=x86_64 -mcpu=skylak", "'skylak' is not a recognized"),
        ("--llvm 22 a.ll -- -O2 -mtriple=x86_64 -mcpu=skylak", "'skylak' is not a recognized"),
        ("--llvm ./broken a.ll -- -O2", "cannot run"),
        ("--llvm absent a.ll -- -O2", "no LLVM at absent"),
    ] {
        desk.run(&format!("check {arguments}")).refuses(reason);
    }
}

#[test]
fn a_truncated_file_shows_its_place() {
    let desk = Desk::new();
    let ran = desk.write("cut.ll", &doubling("f")[..36]).run("check cut.ll -- -O2").exits(2);
    assert!(ran.stderr.contains("cut.ll:2") && ran.stderr.contains('^'), "{}", ran.stderr);
}

#[test]
fn a_failure_of_llvm_is_narrowed_to_its_function() {
    let caller = function("caller", "call i8 @bad(i8 %x)");
    for (fault, reason) in [
        ("kill -SEGV $$", "signal"),
        ("echo \"opt: a.cpp:3: f(): Assertion \\`VF' failed.\" >&2; kill -ABRT $$", "`VF' failed"),
        ("echo garbage; exit", "invalid-output"),
        ("exit", "invalid-output"),
        ("real \"$@\" | sed 's/mul i8/fmul i8/'; exit", "invalid-output"),
        ("real \"$@\" | sed 's/ret i8/ret i16/'; exit", "invalid-output"),
        ("echo \"$input\" | sed 's/mul i8/mul i16/'; exit", "used as"),
        ("yes", "flood"),
    ] {
        let desk = Desk::new();
        desk.write("a.ll", caller.clone() + &doubling("bad") + &doubling("good"));
        desk.stand_in(&format!("case $input in *@bad*) {fault};; esac"));
        let ran = desk.run("check --llvm ./opt --json a.ll -- -passes=dce").exits(1);
        assert_eq!(ran.verdicts(), ["caller inconclusive", "bad crash", "good proved"], "{fault}");
        assert!(ran.lines()[1]["reason"].as_str().unwrap().contains(reason), "{}", ran.stdout);
    }
}

#[test]
fn an_opt_that_only_prints_garbage_cannot_vouch_for_it() {
    let desk = Desk::new();
    desk.write("a.ll", doubling("f")).stand_in("echo garbage; exit");
    desk.run("check --llvm ./opt a.ll -- -O2").exits(1).prints("crash");
}

#[test]
fn syntax_that_only_llvm_knows_is_inconclusive() {
    let desk = Desk::new();
    desk.write("a.ll", doubling("f"));
    desk.stand_in(
        "case $input in *define*) echo \"$input\" | sed 's/= mul/= multiply/'; exit;; esac",
    );
    desk.run("check --llvm ./opt a.ll -- -O2").exits(3).prints("multiply");
}
