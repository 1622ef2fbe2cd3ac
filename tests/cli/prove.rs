//! The prover, through `lanehunt check`.

use crate::Desk;

/// Wrong on one input in four billion, which no constant in the code gives away.
const NEEDLE: &str = "
define i1 @src(i32 %x) {
  %hash = mul i32 %x, 1540483477
  %hit = icmp eq i32 %hash, 461845907
  ret i1 %hit
}
define i1 @tgt(i32 %x) {
  ret i1 false
}";

pub const NEEDS_THE_SOLVER: &str = "
define i8 @src(i8 %x, i8 %y) {
  %sum = add i8 %x, %y
  ret i8 %sum
}
define i8 @tgt(i8 %x, i8 %y) {
  %either = or i8 %x, %y
  %both = and i8 %x, %y
  %sum = add i8 %either, %both
  ret i8 %sum
}";

fn gather(mask: &str) -> String {
    format!(
        "define <4 x i32> @f(ptr %base, <4 x i32> %indices) {{
  %at = getelementptr inbounds i32, ptr %base, <4 x i32> %indices
  %got = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> align 4 %at, <4 x i1> <{mask}>, <4 x i32> zeroinitializer)
  ret <4 x i32> %got
}}"
    )
}

#[test]
fn the_prover_finds_what_runs_miss() {
    let desk = Desk::new();
    desk.write("pair.ll", NEEDLE);
    desk.run("check pair.ll --oracle test").exits(0).prints("@src: tested");
    desk.run("check pair.ll").exits(1).prints("miscompile (wrong-value)");
}

#[test]
fn the_prover_alone_refutes_a_wrong_mask_lane() {
    let desk = Desk::new();
    desk.write("a.ll", gather("i1 1, i1 0, i1 1, i1 1"));
    desk.write("fewer.ll", gather("i1 1, i1 0, i1 0, i1 1"))
        .write("more.ll", gather("i1 1, i1 1, i1 1, i1 1"));
    desk.run("check --no-runs a.ll a.ll").exits(0).prints("@f: proved");
    desk.run("check --no-runs a.ll fewer.ll").exits(1).prints("lane 2 of the result");
    desk.run("check --no-runs a.ll more.ll").exits(1).prints("miscompile (new-ub)");
}

#[test]
fn the_prover_alone_tells_the_two_decompositions_apart() {
    let desk = Desk::new();
    desk.write(
        "gep.ll",
        "define ptr @f(ptr %p, i32 %i) {
  %wide = sext i32 %i to i64
  %at = getelementptr inbounds [100 x { { float, float } }], ptr %p, i64 0, i64 %wide
  ret ptr %at
}",
    );
    desk.run("check --no-runs gep.ll -- -passes=gep-decompose").exits(0).prints("@f: proved");
    desk.run("check --no-runs gep.ll -- -passes=gep-decompose-unsound")
        .exits(1)
        .prints("miscompile");
}

#[test]
fn a_hunt_proves_the_share_that_it_is_given() {
    let desk = Desk::new();
    let proved = |options: &str| {
        desk.run(&format!("hunt slp --programs 100 {options}")).exits(0);
        let summary = desk.json("lanehunt-out/summary.json");
        assert!(summary["inconclusive"].as_object().unwrap().is_empty(), "{summary}");
        summary["verdicts"]["proved"].as_u64().unwrap_or(0)
    };
    assert_eq!(proved("--oracle test"), 0);
    assert!((1..=5).contains(&proved("--proof-share 50")));
    assert!(proved("--proof-share 100") > 50);
}

#[test]
fn queries_are_written_on_request() {
    let desk = Desk::new();
    desk.write("pair.ll", NEEDS_THE_SOLVER);
    desk.run("check pair.ll --emit-smt queries").exits(0).prints("@src: proved");
    let query = std::fs::read_to_string(desk.path().join("queries/0001.smt2")).unwrap();
    assert!(
        query.starts_with("(set-info :status unsat)") && query.ends_with("(check-sat)\n"),
        "{query}"
    );
}
