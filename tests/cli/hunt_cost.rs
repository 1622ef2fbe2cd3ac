//! `lanehunt hunt cost`, and what becomes of its findings.

use crate::Desk;

/// The folder of the one finding whose group starts with `start`.
fn finding(desk: &Desk, start: &str) -> String {
    let summary = desk.json("out/summary.json");
    let mut groups = summary["groups"].as_object().unwrap().iter();
    let (_, group) = groups.find(|(name, _)| name.starts_with(start)).expect("it was found");
    format!("out/findings/{}", group["findings"][0].as_str().unwrap())
}

#[test]
fn a_net_loss_is_reduced_grouped_and_shown_again() {
    let desk = Desk::new();
    desk.run("hunt cost --programs 150 --jobs 1 --out out").exits(0).prints(" suspicious, ");
    let verdicts = &desk.json("out/summary.json")["verdicts"];
    assert!(verdicts["plausible"].as_u64() > Some(80) && verdicts["miscompile"].is_null());

    let folder = finding(&desk, "cost: net-loss on x86_64");
    let stored = desk.json(&format!("{folder}/finding.json"));
    assert_eq!((&stored["verdict"], &stored["reduced"]), (&"suspicious".into(), &true.into()));
    assert!(stored["slp"]["after"].as_i64() > stored["slp"]["before"].as_i64());
    let lines = ["original", "reduced"].map(|name| {
        let ran = desk.run(&format!("cost {folder}/{name}.ll --json")).exits(1).prints("net-loss");
        ran.lines()[0]["before"].as_array().unwrap().len()
    });
    assert!(lines[1] < lines[0], "{lines:?}");
    let report = std::fs::read_to_string(desk.path().join(&folder).join("report.md")).unwrap();
    assert!(report.contains("residual") && report.contains("lanehunt cost --measure reduced.ll"));

    // It is no miscompile, and `reduce` and `replay` take it like one.
    desk.run(&format!("check {folder}/reduced.ll")).exits(0);
    desk.run(&format!("reduce {folder}/original.ll -o small.ll")).exits(0).prints("net-loss");
    desk.run(&format!("replay {folder} --llvm 22")).prints("present");
    desk.stand_in("set -- \"$@\" -slp-threshold=1000");
    desk.run(&format!("replay {folder} --llvm ./opt")).prints("absent");
}

#[test]
fn llvm_15_overclaims() {
    let desk = Desk::new();
    desk.run("hunt cost --llvm 15 --programs 100 --no-reduce --jobs 1 --out out").exits(0);
    let folder = finding(&desk, "cost: overclaim on x86_64: gather with constant indices");
    desk.run(&format!("cost {folder}/reduced.ll --llvm 15")).exits(1).prints("overclaim: ");
    desk.run(&format!("cost {folder}/reduced.ll --llvm 19")).exits(0);
}
