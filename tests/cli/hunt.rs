use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use lanehunt_hunt::{Finding, Gravity, Group, Summary};

use crate::{Desk, Ran, library_22};

pub fn summary(desk: &Desk, folder: &str) -> Summary {
    serde_json::from_value(desk.json(&format!("{folder}/summary.json"))).unwrap()
}

pub fn findings(desk: &Desk, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(desk.path().join(folder).join("findings")).unwrap();
    let mut ids: Vec<_> = entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    ids.sort();
    ids
}

#[test]
fn a_hunt_finds_faults_that_replay_whatever_the_jobs_or_the_route() {
    let desk = Desk::new();
    let hunt = "hunt slp --programs 700 --seed 1 --oracle test --no-reduce";
    let library = format!("--llvm {}", library_22());
    desk.run(&format!("{hunt} {library} --jobs 1 --out one")).exits(0).prints("LLVM 22");
    let ran = desk.run(&format!("{hunt} --llvm 22 --jobs 3 --out three --json")).exits(0);

    let (one, three) = (summary(&desk, "one"), summary(&desk, "three"));
    assert_eq!((one.format, one.programs, one.finished), (1, 700, true));
    assert!(
        one.count("miscompile") > 0 && one.changed < one.programs && one.llvm_cpu_seconds > 0.0
    );
    assert_eq!((one.changed, one.count("miscompile")), (three.changed, three.count("miscompile")));
    assert_eq!(findings(&desk, "three").len(), ran.lines().len());
    // Stack dumps, and so the groups of crashes, differ between the routes.
    let [ids, other_ids] = ["one", "three"].map(|folder| {
        findings(&desk, folder).into_iter().filter(|id| !id.contains("crash")).collect::<Vec<_>>()
    });
    assert_eq!(ids, other_ids);

    for id in ids.iter().take(8) {
        let folder = format!("one/findings/{id}");
        let stored = desk.json(&format!("{folder}/finding.json"));
        for file in ["original.ll", "reduced.ll"] {
            let again = desk.run(&format!("check --json {library} {folder}/{file}")).exits(1);
            assert_eq!(again.lines()[0]["witness"], stored["witness"]);
        }
        let report = fs::read_to_string(desk.path().join(folder).join("report.md")).unwrap();
        assert!(report.contains("; RUN: opt ") && report.contains("LLVM 22"));
    }
}

#[test]
fn a_hunt_keeps_one_reduced_finding_a_cause_whatever_the_jobs_and_replay_says_who_has_it() {
    let desk = Desk::new();
    let hunt =
        format!("hunt slp --programs 900 --seed 1 --oracle test --known . --llvm {}", library_22());
    let ran = desk.run(&format!("{hunt} --jobs 1 --out one")).exits(0);
    desk.run(&format!("{hunt} --jobs 3 --out three")).exits(0);
    let (one, ids) = (summary(&desk, "one"), findings(&desk, "one"));
    let untimed = |group: Group| Group { first_seconds: 0.0, ..group };
    let groups = |folder| summary(&desk, folder).groups.into_values().map(untimed);
    assert!(groups("one").eq(groups("three")));
    assert_eq!(one.groups.len(), ids.len());
    let hits: u64 = one.groups.values().map(|group| group.hits).sum();
    assert!(hits == one.count("miscompile") + one.count("crash") && hits > ids.len() as u64);
    let gravest = one.ranked()[0].1;
    assert_eq!((gravest.impact.gravity, gravest.impact.default_flags), (Gravity::WrongValue, true));
    ran.prints(&format!("Start with one/findings/{}/report.md", gravest.findings[0]));

    let mut shown_by_lli = 0;
    for id in &ids {
        let read = |hunt: &str, file: &str| desk.read(&format!("{hunt}/findings/{id}/{file}"));
        let (reduced, report) = (read("one", "reduced.ll"), read("one", "report.md"));
        assert_eq!(reduced, read("three", "reduced.ll"));
        assert!(reduced.len() < read("one", "original.ll").len() && report.contains(&reduced));
        assert!(report.contains("A fuzzer") && report.contains("affected:     22."), "{report}");
        // The report's own commands, on a CPU that any machine has.
        let Some((_, console)) = report.split_once("```console\n") else { continue };
        let lines: Vec<&str> = console.lines().take(4).collect();
        for pair in lines.chunks(2) {
            let command = pair[0][2..].replace("opt ", "opt-22 ").replace("lli", "lli-22 -");
            let portable = "sed 's/\"target-cpu\"=\"[^\"]*\"/nounwind/' | lli-22";
            let command = command
                .replace("lli-22 - main.ll", "cat main.ll | lli-22 -")
                .replace("lli-22 -", portable);
            let mut shell = Command::new("sh");
            shell.args(["-c", &command]).current_dir(desk.path().join("one/findings").join(id));
            assert_eq!(Ran::from(shell.output().unwrap()).exits(0).stdout.trim(), pair[1]);
        }
        shown_by_lli += 1;
    }
    assert!(shown_by_lli > 0);

    let stance = |id| {
        desk.json(&format!("one/findings/{id}/finding.json"))["second_opinion"]["stance"].clone()
    };
    assert!(ids.iter().all(|id| stance(id) != "disagrees"));
    let agreed = ids.iter().find(|&id| stance(id) == "agrees").unwrap();
    assert!(desk.read(&format!("one/findings/{agreed}/report.md")).contains("witness, and agrees"));

    let finding = format!("one/findings/{}", gravest.findings[0]);
    let replayed = desk.run("replay --llvm 22 --json one").exits(1).lines();
    assert!(replayed.len() == ids.len() && replayed.iter().all(|it| it["presence"] == "present"));
    desk.run(&format!("replay --llvm 19 {finding}")).exits(0).prints("absent");
    desk.run(&format!("replay --llvm /bin/false {finding}")).exits(125);
    desk.stand_in("kill -ABRT $$").run(&format!("replay --llvm ./opt {finding}")).exits(125);
    desk.run("replay .").refuses("holds no finding");
}

#[test]
fn a_fault_that_there_is_no_time_to_reduce_is_stored_whole() {
    let desk = Desk::new();
    // Only what the reducer has renamed is slow.
    desk.stand_in(
        "case $input in *RUN*|*batch*) ;; *define*) sleep 3;; esac\n\
         echo \"$input\" | sed 's/^  ret .*/  unreachable/'; exit",
    );
    desk.run("hunt gep --llvm ./opt --time 2s --jobs 1 --oracle test")
        .exits(0)
        .prints("Not reduced");
    let id = &findings(&desk, "lanehunt-out")[0];
    assert_eq!(desk.json(&format!("lanehunt-out/findings/{id}/finding.json"))["reduced"], false);
    desk.run(&format!("check --llvm ./opt lanehunt-out/findings/{id}/reduced.ll")).exits(1);
}

#[test]
fn a_pass_that_does_nothing_changes_no_program() {
    let desk = Desk::new();
    for llvm in [&library_22(), "15", "19"] {
        desk.run(&format!("hunt --programs 300 --llvm {llvm} -- -passes=verify")).exits(0);
        let summary = summary(&desk, "lanehunt-out");
        assert_eq!((summary.programs, summary.changed), (300, 0), "{llvm}");
        assert!(summary.verdicts.is_empty(), "{:?}", summary.inconclusive);
    }
}

#[test]
fn repeats_of_a_crash_make_one_finding_which_a_later_hunt_leaves_alone() {
    let desk = Desk::new();
    let assertion = "echo \"opt: a.cpp:$$: f(): Assertion \\`VF' failed.\" >&2; kill -ABRT $$";
    desk.stand_in(&format!("case $input in *aarch64*) {assertion};; esac; echo \"$input\"; exit"));
    desk.run("hunt slp --llvm ./opt --programs 12").exits(0).prints("Assertion `VF' failed");
    let (first, ids) = (summary(&desk, "lanehunt-out"), findings(&desk, "lanehunt-out"));
    assert!((2..12).contains(&first.count("crash")) && first.programs == 12);
    assert_eq!((first.groups.len(), ids.len()), (1, 1));
    desk.run(&format!("check --llvm ./opt lanehunt-out/findings/{}/reduced.ll", ids[0])).exits(1);

    let stored = desk.json(&format!("lanehunt-out/findings/{}/finding.json", ids[0]));
    assert_eq!(first.groups.values().next().unwrap().hits, first.count("crash"));

    desk.run("hunt slp --llvm ./opt --programs 4 --seed 9").exits(0);
    assert_eq!(desk.json(&format!("lanehunt-out/findings/{}/finding.json", ids[0])), stored);
    assert_eq!(findings(&desk, "lanehunt-out"), ids);
}

#[test]
fn ill_typed_output_is_a_crash_and_assertions_are_told_apart_by_their_text() {
    let desk = Desk::new();
    let fail = |text| {
        format!("echo \"opt: a.cpp:$$: f(): Assertion \\`{text}' failed.\" >&2; kill -ABRT $$")
    };
    desk.stand_in(&format!(
        "case $input in *aarch64*) {};; *riscv*) {};; esac\n\
         echo \"$input\" | sed 's/= icmp [a-z ]* i/= fcmp oeq i/'; exit",
        fail("VF"),
        fail("ResTy")
    ));
    desk.run("hunt lv --llvm ./opt --programs 16 --no-reduce").exits(0);
    let summary = summary(&desk, "lanehunt-out");
    let groups: Vec<_> = summary.groups.keys().collect();
    assert_eq!(groups[0], "loop-vectorize: assertion: Assertion `ResTy' failed.");
    assert_eq!(groups[1], "loop-vectorize: assertion: Assertion `VF' failed.");
    assert!(groups[2].starts_with("loop-vectorize: invalid-output"), "{groups:?}");
    assert_eq!(summary.count("crash"), 16);
}

#[test]
fn a_miscompile_that_replays_as_a_crash_is_filed_as_a_crash() {
    let desk = Desk::new();
    desk.stand_in(
        "case $input in *@f*) [ -e once ] && kill -ABRT $$; touch once;; esac\n\
         echo \"$input\" | sed 's/^  ret .*/  unreachable/'; exit",
    );
    desk.run("hunt slp --llvm ./opt --programs 1 --seed 1 --no-reduce").exits(0);
    let summary = summary(&desk, "lanehunt-out");
    assert_eq!((summary.count("miscompile"), summary.count("crash")), (0, 1));
    assert!(summary.groups.keys().all(|group| group.starts_with("slp-vectorizer: signal")));
}

#[test]
fn a_slow_llvm_has_not_hung() {
    let desk = Desk::new();
    desk.stand_in("case $input in *define*) sleep 1;; esac");
    desk.run("hunt slp --llvm ./opt --programs 1").exits(0);
    desk.run("hunt slp --llvm 22 --programs 1 --out quick").exits(0);
    let slow = summary(&desk, "lanehunt-out");
    assert!(slow.slow_cpu_seconds > 0.0);
    assert_eq!(slow.verdicts, summary(&desk, "quick").verdicts);
}

#[test]
fn only_the_hangs_that_are_stored_get_the_full_limit() {
    let desk = Desk::new();
    desk.stand_in("case $input in *define*) sleep 1000;; esac");
    desk.run("hunt slp --llvm ./opt --programs 5 --no-reduce").exits(0).prints("hang");
    let summary = summary(&desk, "lanehunt-out");
    assert_eq!((summary.count("crash"), summary.count("inconclusive")), (3, 2));
    assert_eq!(findings(&desk, "lanehunt-out").len(), 3);
}

#[test]
fn ctrl_c_ends_with_the_summary_and_a_folder_takes_one_hunt() {
    let desk = Desk::new();
    let mut command = desk.command("hunt --time 1h --jobs 1");
    let mut hunt = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut errors = BufReader::new(hunt.stderr.take().unwrap());
    errors.read_line(&mut String::new()).unwrap();
    let second = desk.run("hunt --programs 1");
    Command::new("sh").args(["-c", &format!("kill -INT {}", hunt.id())]).status().unwrap();
    Ran::from(hunt.wait_with_output().unwrap()).exits(130).prints("interrupted");
    second.refuses("another hunt");
    assert!(!summary(&desk, "lanehunt-out").finished);
}

#[test]
fn a_timed_hunt_ends() {
    let desk = Desk::new();
    desk.run("hunt --time 0.3s").exits(0);
    assert!(summary(&desk, "lanehunt-out").finished);
}

#[test]
fn bad_usage_is_refused_before_anything_is_written() {
    let desk = Desk::new();
    desk.write("file", "").run("hunt --out file/out").refuses("cannot create file/out");
    desk.run("hunt -- -slp-treshold=1").refuses("slp-treshold");
    desk.run("hunt --llvm /bin/false").refuses("/bin/false");
    for arguments in ["hunt loops", "hunt --time soon", "hunt --jobs 0", "hunt --oracle guess"] {
        desk.run(arguments).exits(2);
    }
    assert!(!desk.path().join("lanehunt-out").exists());
}

/// The sample was written by release 0.1. It is never updated: later formats get samples of their own.
#[test]
fn a_folder_in_format_1_still_opens() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora/formats/1");
    let summary: Summary =
        serde_json::from_slice(&fs::read(folder.join("summary.json")).unwrap()).unwrap();
    assert!(summary.programs > 0 && !summary.groups.is_empty());
    for (name, group) in &summary.groups {
        let path = folder.join("findings").join(&group.findings[0]);
        let finding = Finding::load(&path).unwrap();
        assert!(finding.group == *name && finding.judgement.verdict.is_fault());
        let mut check = Desk::new().command("check --llvm 22 reduced.ll");
        Ran::from(check.current_dir(path).output().unwrap()).exits(1);
    }
}

#[test]
fn hunts_find_a_loop_fault_in_22_and_a_gep_fault_in_19() {
    for hunt in ["lv --llvm 22 --programs 300", "gep --llvm 19 --programs 2000"] {
        let desk = Desk::new();
        desk.run(&format!("hunt {hunt} --no-reduce")).exits(0);
        let summary = summary(&desk, "lanehunt-out");
        assert!(summary.count("miscompile") > 0, "{hunt}");
        assert!(summary.defined * 100 >= summary.changed * 95, "{hunt}");
    }
}

#[test]
fn a_hunt_refutes_the_proposed_decomposition_and_not_the_sound_one() {
    let desk = Desk::new();
    desk.run("hunt gep --programs 1500 --out sound -- -passes=gep-decompose").exits(0);
    let sound = summary(&desk, "sound");
    assert!(
        sound.changed > 100
            && sound.count("tested") + sound.count("proved") + sound.count("bounded")
                == sound.changed
    );

    desk.run("hunt gep --programs 300 --out unsound -- -passes=gep-decompose-unsound").exits(0);
    let finding = format!("unsound/findings/{}/original.ll", findings(&desk, "unsound")[0]);
    desk.run(&format!("check {finding}")).exits(1).prints("miscompile");
    desk.run(&format!("check {finding} -- -passes=gep-decompose")).exits(0);
}

#[test]
fn a_timed_hunt_gives_every_target_a_turn() {
    let desk = Desk::new();
    // Only `gep` programs have what this pass rewrites, and theirs is the last turn.
    desk.run("hunt slp gep --time 4s --jobs 1 -- -passes=gep-decompose-unsound").exits(0);
    assert!(findings(&desk, "lanehunt-out").iter().any(|id| id.starts_with("gep-")));
}
