//! `lanehunt cost`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Desk;

fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora/regressions/cost").join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(case(name)).unwrap()
}

/// A desk with these cases on it.
fn desk(names: &[&str]) -> Desk {
    let desk = Desk::new();
    names.iter().for_each(|name| _ = desk.write(name, text(name)));
    desk
}

fn names(line: &Value, list: &str) -> Vec<String> {
    let entries = line[list].as_array().unwrap_or_else(|| panic!("no {list} in {line}"));
    entries.iter().map(|entry| entry["check"].as_str().unwrap().to_owned()).collect()
}

/// The suspicions of each function, or `plausible`.
fn outcome(desk: &Desk, arguments: &str) -> String {
    let ran = desk.run(&format!("cost --json {arguments}"));
    let of_function = |line: &Value| match names(line, "suspicions").join(" ") {
        none if none.is_empty() => line["verdict"].as_str().unwrap().to_owned(),
        checks => checks,
    };
    let lines = ran.lines();
    ran.exits(lines.iter().any(|line| line["verdict"] == "suspicious").into());
    lines.iter().map(of_function).collect::<Vec<_>>().join(", ")
}

fn only_line(desk: &Desk, arguments: &str) -> Value {
    let ran = desk.run(&format!("cost --json {arguments}"));
    let [line] = &ran.lines()[..] else { panic!("{}{}", ran.stdout, ran.stderr) };
    line.clone()
}

#[test]
fn each_case_gets_its_verdict_on_each_release() {
    let (desk, mut checked) = (Desk::new(), 0);
    for entry in fs::read_dir(case("")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        desk.write("case.ll", &text);
        for line in text.lines().filter_map(|line| line.strip_prefix("; expect on ")) {
            let (releases, expected) = line.split_once(": ").unwrap();
            let mut llvms: Vec<_> = releases.split(' ').map(|it| format!(" --llvm {it}")).collect();
            // The toolchain's library is of that release too.
            llvms.extend(releases.contains("22").then(String::new));
            for llvm in llvms {
                let got = outcome(&desk, &format!("case.ll{llvm}"));
                assert_eq!(got, expected, "{}{llvm}", path.display());
                checked += 1;
            }
        }
    }
    assert!(checked >= 43, "{checked}");
}

#[test]
fn a_suspicion_is_explained() {
    let desk = desk(&["constant-stride.ll"]);
    (desk.run("cost constant-stride.ll --llvm 15").exits(1))
        .prints("suspicious (overclaim, net-loss)")
        .prints("claimed saving 3; cost 15 before and 19 after; 0 free GEPs removed; residual 7")
        .prints("4.1 (block throughput 4.0) before and 8.3 (block throughput 4.5) after")
        .prints("costs before:\n      0  %v0.p = getelementptr")
        .prints("     12  %3 = call <8 x i32> @llvm.masked.gather");
    desk.run("cost constant-stride.ll").exits(0).prints("plausible: not vectorized");
}

#[test]
fn two_files_get_the_checks_that_need_no_claim() {
    let desk = desk(&["uniform-load.ll", "uniform-load.llvm11.ll", "indexed-sum.ll"]);
    (desk.run("cost uniform-load.ll uniform-load.llvm11.ll").exits(1))
        .prints("replicated-uniform-load: ")
        .prints("8 times, where 1 would do");
    desk.tool("opt-22 -passes=slp-vectorizer -mcpu=skylake -S indexed-sum.ll -o after.ll");
    assert_eq!(outcome(&desk, "indexed-sum.ll after.ll"), "plausible");
    desk.run("cost indexed-sum.ll uniform-load.ll").refuses("no function in common");
    desk.run("cost indexed-sum.ll after.ll -- -O2").refuses("leave out the passes");
}

#[test]
fn a_uniform_access_may_come_once_for_each_part_and_as_often_as_in_the_source() {
    let load = "%x = load i32, i32* %u";
    let twice = "%y = load i32, i32* %u\n%z = load i32, i32* %u\n%x = mul i32 %y, %z";
    let indirect =
        "%j = load i32, i32* %ix\n%p = getelementptr i32, i32* %u, i32 %j\n%x = load i32, i32* %p";
    // All lanes happen to read one address, since the interpreter's numbers are small.
    let by_chance =
        "%j = lshr i32 %bv, 20\n%p = getelementptr i32, i32* %u, i32 %j\n%x = load i32, i32* %p";
    let store = "store i32 %bv, i32* %u\n%x = add i32 %bv, 1";
    let desk = Desk::new();
    for (body, llvm, cpu, expected) in [
        (load, 15, "skylake", "plausible"),
        (twice, 15, "skylake", "plausible"),
        (by_chance, 22, "znver3", "plausible"),
        (indirect, 22, "znver3", "replicated-uniform-load"),
        (store, 15, "skylake", "loop-overclaim replicated-uniform-store"),
        (store, 22, "skylake", "plausible"),
    ] {
        desk.write("loop.ll", text("uniform-load.ll").replace(load, body));
        let flags = format!("-passes=loop-vectorize -mcpu={cpu} -force-vector-interleave=4");
        assert_eq!(
            outcome(&desk, &format!("loop.ll --llvm {llvm} -- {flags}")),
            expected,
            "{body}"
        );
    }
}

#[test]
fn a_loop_whose_body_costs_twice_its_claim_is_flagged() {
    let desk = desk(&["indexed-loop.ll"]);
    let honest = only_line(&desk, "indexed-loop.ll --llvm 22");
    assert_eq!(honest["loops"][0]["claimed"], 17);
    assert_eq!(honest["loops"][0]["recomputed"], 17);
    // This LLVM interleaves as if the loop cost a quarter of that.
    desk.stand_in(
        "for a; do shift; case $a in -small-loop-cost=*) a=${a%=*}=$((${a#*=} * 4));; esac\n\
         set -- \"$@\" \"$a\"; done",
    );
    (desk.run("cost indexed-loop.ll --llvm ./opt").exits(1))
        .prints("loop-overclaim: %vector.body is reckoned to cost 5, and costs 17");
}

#[test]
fn a_split_that_the_model_charges_for_is_plausible() {
    let x86 = |lanes: u32, cpu: &str| {
        let text = text("sve-split.ll").replace("vscale x 4", &lanes.to_string());
        let text = text.replace("nxv4", &format!("v{lanes}")).replace("aarch64", "x86_64");
        let desk = Desk::new();
        desk.write("x86.ll", text.replace("{ float, float }", "float, float, float"));
        outcome(&desk, &format!("x86.ll -- -passes=verify -mcpu={cpu}"))
    };
    assert_eq!(x86(8, "skylake"), "plausible, plausible");
    assert_eq!(x86(16, "skylake-avx512"), "split-gather, plausible");
}

#[test]
fn a_check_that_lacks_its_tool_is_named() {
    let desk = desk(&["sve-split.ll", "indexed-sum.ll"]);
    (desk.stand_in("").run("cost sve-split.ll --llvm ./opt").exits(0))
        .prints("not run: split-gather: there is no llc beside this LLVM");
    desk.run("cost indexed-sum.ll").exits(1).prints("machine-model: there is no llvm-mca");
    (desk.run("cost indexed-sum.ll --llvm 19 -- -passes=slp-vectorizer -mcpu=znver4 -mattr=+avx2"))
        .prints("the model of znver4 takes a gather for one load");
}

#[test]
fn claims_are_checked_inside_a_longer_pipeline() {
    let desk = Desk::new();
    let looped = text("indexed-loop.ll");
    desk.write("both.ll", text("indexed-sum.ll") + &looped[looped.find("define").unwrap()..]);
    for llvm in ["", " --llvm 15"] {
        let lines = desk.run(&format!("cost both.ll --json{llvm} -- -O2 -mcpu=skylake")).lines();
        assert_eq!(names(&lines[0], "suspicions"), ["net-loss"], "{llvm}");
        assert_eq!(lines[0]["slp"]["claimed"], 5);
        assert_eq!(lines[1]["verdict"], "plausible");
        assert!(lines[1]["loops"][0]["claimed"].as_i64() > Some(10), "{}", lines[1]);
    }
}

#[test]
fn both_versions_are_timed_where_this_cpu_can_run_them() {
    // Any x86-64 has these vectors, and four lanes at a time beat one.
    let desk = desk(&["uniform-load.ll"]);
    for llvm in ["", " --llvm 15"] {
        let line =
            only_line(&desk, &format!("uniform-load.ll --measure{llvm} -- -passes=loop-vectorize"));
        if cfg!(target_arch = "x86_64") {
            let measured = &line["measured"];
            let [low, ratio, high] =
                [&measured["spread"][0], &measured["ratio"], &measured["spread"][1]]
                    .map(|figure| figure.as_f64().unwrap_or_else(|| panic!("{line}")));
            assert!(0.0 < low && low <= ratio && ratio <= high && ratio < 1.0, "{measured}");
            assert!(measured["cpu"].as_str().unwrap().contains("model"));
        } else {
            assert!(names(&line, "not_run").contains(&"measure".to_owned()));
        }
    }
    let flags = "-passes=loop-vectorize -mtriple=riscv64 -mattr=+v";
    (desk.run(&format!("cost uniform-load.ll --measure -- {flags}")).exits(0))
        .prints("the code is for `riscv64`");
}

#[test]
fn a_crash_costs_one_function_and_bad_input_has_a_place() {
    let desk = Desk::new();
    desk.write("two.ll", text("indexed-sum.ll") + "define void @bad() {\n  ret void\n}\n");
    desk.stand_in("case \"$* ${input#*RUN*-S}\" in *slp-vectorizer*@bad*) kill -SEGV $$;; esac");
    let ran = desk.run("cost two.ll --json --llvm ./opt").exits(1);
    assert_eq!(ran.verdicts(), ["idx_i32_8_none_red suspicious", "bad crash"]);

    desk.write("saved.ll", format!("\u{feff}{}", text("indexed-sum.ll").replace('\n', "\r\n")));
    assert_eq!(outcome(&desk, "saved.ll"), "net-loss");
    desk.write("typo.ll", text("indexed-sum.ll").replace("%s7 = add", "%s7 = ad"));
    assert!(desk.run("cost typo.ll").exits(2).stderr.starts_with("typo.ll:52:"));
    desk.write("bare.ll", "define void @f() {\n  ret void\n}\n");
    desk.run("cost bare.ll").refuses("no RUN line");
    desk.run("cost bare.ll -- -passes=slp-vectorizer -no-such-flag").refuses("no-such-flag");
}
