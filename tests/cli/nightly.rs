//! Hunts that are killed, split, merged, and held against known faults or a baseline.
//!
//! `KILLS` and `KILL_HUNT` set how often a hunt is killed, and its targets and size.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use lanehunt_hunt::Summary;

use crate::hunt::{findings, summary};
use crate::{Desk, Ran, library_22};

/// Miscompiles what has `pattern`, and changes nothing else.
fn breaking(pattern: &str) -> String {
    format!(
        "case $input in *{pattern}*) echo \"$input\" | sed 's/^  ret .*/  unreachable/';; \
         *) echo \"$input\";; esac; exit"
    )
}

/// All of a folder that follows from the seed.
fn results(desk: &Desk, folder: &str) -> (Summary, Vec<String>) {
    let Summary { programs, changed, defined, verdicts, inconclusive, mut groups, reached, .. } =
        summary(desk, folder);
    groups.values_mut().for_each(|it| (it.first_seconds, it.impact) = Default::default());
    let rest = Summary { finished: summary(desk, folder).finished, ..Summary::default() };
    let summary =
        Summary { programs, changed, defined, verdicts, inconclusive, groups, reached, ..rest };
    (summary, findings(desk, folder))
}

fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match fs::read(entry.path()) {
            Ok(bytes) => _ = all.insert(name, bytes),
            Err(_) => all.extend(
                files(&entry.path()).into_iter().map(|(inner, it)| (format!("{name}/{inner}"), it)),
            ),
        }
    }
    all
}

/// Starts `hunt`, and sends it `signal` after `delay`. Returns whether it had ended well by then.
fn stop_after(desk: &Desk, hunt: &str, delay: Duration, signal: &str) -> bool {
    let mut command = desk.command(hunt);
    let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    thread::sleep(delay);
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let status = output.status.code();
    assert!(matches!(status, None | Some(0 | 130)), "{}", String::from_utf8_lossy(&output.stderr));
    status == Some(0)
}

#[test]
fn a_killed_hunt_and_merged_shards_have_the_results_of_an_undisturbed_one() {
    let kills: u32 = env::var("KILLS").map_or(4, |it| it.parse().unwrap());
    let size = env::var("KILL_HUNT").unwrap_or_else(|_| "slp gep --programs 1501".to_owned());
    let desk = Desk::new();
    let hunt = format!("hunt {size} --seed 1 --llvm {}", library_22());
    let began = Instant::now();
    desk.run(&format!("{hunt} --out whole")).exits(0);
    let (span, whole) = (began.elapsed() * 2 / kills, results(&desk, "whole"));
    assert!(whole.1.len() > 2);

    let (killed, mut ended) = (format!("{hunt} --out killed"), false);
    for kill in 0..kills {
        let lot = BuildHasherDefault::<DefaultHasher>::new().hash_one(kill) % 1000;
        let signal = if kill % 4 == 2 { "TERM" } else { "KILL" };
        ended = ended || stop_after(&desk, &killed, span * lot as u32 / 1000, signal);
        println!("kill {kill}: ended {ended}");
    }
    if !ended {
        println!("{}", desk.run(&killed).exits(0).stderr);
    }
    assert_eq!(results(&desk, "killed"), whole);

    for shard in 1..=4 {
        desk.run(&format!("{hunt} --shard {shard}/4 --jobs 1 --out s{shard}")).exits(0);
    }
    desk.run("merge all s1 s2 s3 s4").exits(0).prints("4 hunts");
    assert_eq!(results(&desk, "all"), whole);
    assert!(desk.run("merge by-steps s4 s2").exits(0).stderr.contains("shard 1/4, 3/4"));
    assert!(!summary(&desk, "by-steps").finished);
    desk.run("merge by-steps s3 s1 s3").exits(0);
    desk.run("merge by-steps all s2").exits(0);
    assert!(files(&desk.path().join("by-steps")) == files(&desk.path().join("all")));
    let kept = Vec::from_iter(files(&desk.path().join("all")).into_keys());
    for id in (1..=4).flat_map(|shard| findings(&desk, &format!("s{shard}"))) {
        assert!(kept.iter().any(|path| path.ends_with(&format!("{id}/reduced.ll"))), "{id}");
    }
}

#[test]
fn shards_count_no_more_hangs_than_the_whole_hunt() {
    let desk = Desk::new();
    desk.stand_in("case $input in *define*) sleep 1000;; esac");
    let hunt = "hunt slp --llvm ./opt --programs 4 --no-reduce";
    let shards = [0, 1].map(|at| desk.command(&format!("{hunt} --shard {at}/2 --out s{at}")));
    let shards =
        shards.map(|mut it| it.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    desk.run(&format!("{hunt} --out whole")).exits(0);
    assert!(shards.into_iter().all(|mut shard| shard.wait().unwrap().success()));
    desk.run("merge all s0 s1").exits(0).prints("spare");
    assert_eq!(results(&desk, "all"), results(&desk, "whole"));
    assert_eq!(summary(&desk, "all").count("crash"), 3);
}

#[test]
fn a_timed_hunt_resumes_with_its_seed_its_findings_and_the_time_that_is_left() {
    let desk = Desk::new();
    let hunt = "hunt gep --time 4s --jobs 1 --oracle test -- -passes=gep-decompose-unsound";
    let mut child = desk.command(hunt).stderr(Stdio::null()).spawn().unwrap();
    let stored = desk.path().join("lanehunt-out/findings");
    while fs::read_dir(&stored).map_or(0, Iterator::count) == 0 {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(5));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let (before, ids) = (summary(&desk, "lanehunt-out"), findings(&desk, "lanehunt-out"));

    assert!(desk.run(hunt).exits(0).stderr.contains("Resuming"));
    let after = summary(&desk, "lanehunt-out");
    assert!(after.seed == before.seed && after.programs > before.programs && after.finished);
    let met = Vec::from_iter(after.ranked().into_iter().flat_map(|(_, group)| &group.findings));
    assert!(ids.iter().all(|id| met.contains(&id)));
    assert!(!desk.run("hunt gep --time 0s").exits(0).stderr.contains("esuming"));
}

#[test]
fn a_hunt_that_cannot_write_says_so_and_resumes() {
    let desk = Desk::new();
    let hunt = "hunt gep --programs 300 --oracle test --out OUT -- -passes=gep-decompose-unsound";
    desk.run(&hunt.replace("OUT", "whole")).exits(0);
    // The ledger outgrows this limit on a file's size, as it would a full disk.
    let line = format!("trap '' XFSZ; ulimit -f 4; exec \"$0\" {}", hunt.replace("OUT", "full"));
    let mut shell = Command::new("sh");
    shell.args(["-c", &line, env!("CARGO_BIN_EXE_lanehunt")]).current_dir(desk.path());
    let ran = Ran::from(shell.env_remove("LANEHUNT_LLVM").output().unwrap()).exits(2);
    assert!(ran.stderr.contains("cannot write full/"), "{}", ran.stderr);
    assert!(desk.run(&hunt.replace("OUT", "full")).exits(0).stderr.contains("Resuming"));
    assert_eq!(results(&desk, "full"), results(&desk, "whole"));
}

#[test]
fn only_news_fails_and_a_fixed_fault_hides_nothing() {
    let desk = Desk::new();
    let hunt = "hunt slp --llvm ./opt --programs 6 --oracle test --fail-on-new";
    let abort = |pattern| {
        format!("case $input in *{pattern}*) kill -ABRT $$;; esac; echo \"$input\"; exit")
    };
    desk.stand_in(&abort("store")).run(&format!("{hunt} --out old")).exits(1).prints("1 new");
    let known = format!("{hunt} --seed 5 --known old");
    desk.run(&format!("{known} --out again")).exits(0).prints("0 new and 1 known");
    desk.run("merge all again --fail-on-new").exits(0);
    desk.run("merge all old --fail-on-new").exits(1);

    // The same signature, from a fault that the old reproducer does not show.
    let old = findings(&desk, "old").remove(0);
    assert!(!desk.read(&format!("old/findings/{old}/reduced.ll")).contains("load"));
    desk.stand_in(&abort("load"));
    desk.run(&format!("{known} --out old")).exits(1).prints(&format!("{old} no longer reproduces"));
    assert_eq!(findings(&desk, "old").len(), 2);
    desk.run(&format!("{known} --out old")).exits(0);

    desk.run(&format!("{hunt} --known nowhere")).refuses("cannot read nowhere");
    desk.write(&format!("old/findings/{old}/finding.json"), "{");
    desk.run(&format!("{known} --out again")).refuses("finding.json: EOF");
    desk.run("merge other old").refuses("finding.json: EOF");
    assert!(!desk.path().join("other").exists());
}

#[test]
fn a_default_hunt_labels_the_shipped_faults_and_no_others() {
    let desk = Desk::new();
    let hunt = format!("hunt slp --programs 400 --seed 1 --oracle test --llvm {}", library_22());
    desk.run(&hunt).exits(0).prints("\nknown ");
    // The shipped crashes fail here too, in a way that is not theirs.
    for mischief in ["kill -SEGV $$", "echo garbage; exit"] {
        desk.stand_in(&format!("case $input in *define*) {mischief};; esac"));
        desk.run("hunt slp --llvm ./opt --programs 1 --fail-on-new --out broken").exits(1);
    }
    fs::create_dir(desk.path().join("none")).unwrap();
    desk.run(&format!("{hunt} --known none --fail-on-new")).exits(1).prints(" 0 known");
}

#[test]
fn a_baseline_leaves_only_the_faults_that_it_lacks() {
    let desk = Desk::new();
    desk.stand_in(&breaking("aarch64")).tool("mv opt before");
    desk.stand_in(&breaking("triple"));
    let hunt = "hunt slp --llvm ./opt --programs 12 --oracle test --no-reduce --fail-on-new";
    desk.run(&format!("{hunt} --baseline ./opt --out same")).exits(0).prints("No fault");
    let same = summary(&desk, "same");
    assert!(same.in_baseline == same.count("miscompile") && same.in_baseline > 6);
    desk.run(&format!("{hunt} --baseline ./before")).exits(1);
    assert!((1..same.in_baseline).contains(&summary(&desk, "lanehunt-out").in_baseline));
    desk.run("replay --llvm ./before lanehunt-out").exits(0);
    desk.stand_in("case $input in *define*) exit 1;; esac");
    desk.run("hunt slp --llvm 22 --baseline ./opt").refuses("plainest function");

    let hunt = format!("hunt slp --programs 700 --seed 1 --oracle test --llvm {}", library_22());
    desk.run(&format!("{hunt} --baseline 19 --out real")).exits(0).prints("not in baseline");
    desk.run("replay --llvm 19 real").exits(0);
    desk.run("replay --llvm 22 real").exits(1);
}

#[test]
fn an_opt_that_floods_or_prints_garbage_gives_one_finding_and_the_hunt_goes_on() {
    for (mischief, reason) in [
        ("exec yes", "flood"),
        ("exec yes >&2", "hang"),
        ("head -c 300 /dev/urandom; exit", "invalid-output"),
        ("echo garbage $$; exit", "invalid-output"),
    ] {
        let desk = Desk::new();
        desk.stand_in(&format!("case $input in *riscv*) {mischief};; esac; echo \"$input\"; exit"));
        desk.run("hunt gep slp --llvm ./opt --programs 16 --no-reduce").exits(0).prints(reason);
        let summary = summary(&desk, "lanehunt-out");
        assert!(summary.programs == 16 && summary.count("crash") < 16, "{mischief}");
        assert!(summary.groups.len() <= 2, "{mischief}: {:?}", summary.groups.keys());
    }
}

#[test]
fn a_folder_in_format_1_merges_and_is_a_list_of_known_faults() {
    let (desk, old) = (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/corpora/formats/1"));
    desk.tool(&format!("cp -r {old} old"));
    desk.run("merge all old old").exits(0);
    let (old, all) = (summary(&desk, "old"), summary(&desk, "all"));
    assert_eq!((all.programs, &all.verdicts), (old.programs, &old.verdicts));
    assert!(all.groups.values().map(|it| it.hits).eq(old.groups.values().map(|it| it.hits)));
    assert!(files(&desk.path().join("all/findings")) == files(&desk.path().join("old/findings")));
    desk.run("hunt slp --llvm 22 --programs 1 --known old").exits(0);
}

/// The sample is never updated: later formats get samples of their own.
#[test]
fn the_ledgers_of_shards_in_format_1_still_merge() {
    let desk = Desk::new();
    desk.tool(&format!("cp -r {}/corpora/formats/1-shards old", env!("CARGO_MANIFEST_DIR")));
    desk.run("merge all old/0 old/1").exits(0);
    let all = summary(&desk, "all");
    assert!(all.finished && all.programs == 120 && !all.ranked().is_empty());
    desk.run("report all").exits(0);
}

#[test]
fn a_merge_passes_nothing_that_it_has_not_seen_and_loses_nothing() {
    let desk = Desk::new();
    let hunt = "hunt slp --llvm ./opt --programs 2 --oracle test --out";
    // Two builds of one size and version.
    desk.stand_in("case $input in *defane*) kill -ABRT $$;; esac; echo \"$input\"; exit");
    desk.run(&format!("{hunt} parts/clean")).exits(0);
    desk.run(&format!("{hunt} half --shard 1/2")).exits(0);
    desk.stand_in("case $input in *define*) kill -ABRT $$;; esac; echo \"$input\"; exit");
    desk.run(&format!("{hunt} parts/broken")).exits(0);
    desk.run("merge both parts/broken parts/clean --fail-on-new").exits(1).prints("2 hunts");
    desk.run("merge some half --fail-on-new").exits(2);
    desk.run("merge none parts").refuses("holds hunts");

    let id = findings(&desk, "both").remove(0);
    desk.tool(&format!("mkdir both/findings/{id}/logs"));
    desk.write(&format!("both/findings/{id}/logs/a"), "a");
    desk.write(&format!("both/findings/{id}/notes"), "ours");
    desk.write(&format!("parts/broken/findings/{id}/notes"), "theirs");
    desk.run("merge both parts/broken").exits(0);
    let kept = files(&desk.path().join("both"));
    assert!(
        ["a", "ours", "theirs"].iter().all(|text| kept.values().any(|it| it == text.as_bytes()))
    );

    desk.tool(&format!("rm parts/broken/findings/{id}/finding.json"));
    desk.run("merge lacking parts/broken --fail-on-new").exits(2);
    desk.run(&format!("{hunt} parts/broken")).exits(0);
    assert_eq!(desk.read(&format!("parts/broken/damaged-1-{id}/notes")), "theirs");
    desk.run("replay --llvm ./opt parts/broken").exits(1);

    let progress = desk.read("parts/broken/progress.json").replace("\"hits\":2", "\"hits\":0");
    desk.write("parts/broken/progress.json", progress);
    desk.run("merge lacking parts/broken").refuses("not possible");
}

#[test]
fn a_resumed_hunt_goes_by_the_known_faults_that_it_is_given_then() {
    let desk = Desk::new();
    desk.stand_in("case $input in *define*) kill -ABRT $$;; esac");
    let hunt = "hunt slp --llvm ./opt --programs 2 --fail-on-new";
    desk.run(&format!("{hunt} --out known")).exits(1);
    desk.run(hunt).exits(1);
    let progress = desk.read("lanehunt-out/progress.json");
    desk.write("lanehunt-out/progress.json", progress.replace("ished\":true", "ished\":false"));
    assert!(desk.run(&format!("{hunt} --known known")).exits(0).stderr.contains("Resuming"));
}
