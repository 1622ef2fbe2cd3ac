//! Real LLVMs through both routes, and stand-ins for an `opt` that misbehaves.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use lanehunt_passes::{CrashKind, Error, Flags, Limits, Llvm, Outcome, Route, Runner};

fn find(name: impl AsRef<OsStr>) -> Llvm {
    Llvm::find(Some(name.as_ref())).expect("scripts/test installs this LLVM")
}

/// The `opt` of a release and the library that it is linked to.
fn both_routes(major: u32) -> [Runner; 2] {
    let opt = find(major.to_string());
    let library = find(format!("/usr/lib/{}-linux-gnu/libLLVM-{major}.so", std::env::consts::ARCH));
    assert_eq!((opt.route, library.route), (Route::Opt, Route::Library));
    assert_eq!(library.version.major(), major);
    [opt, library].map(|llvm| Runner::new(&llvm, Limits::default()))
}

fn flags(line: &str) -> Flags {
    Flags::parse(line.split_whitespace()).unwrap()
}

/// Four lanes that add `constant`, with no triple, layout or alignment.
fn program(constant: usize) -> String {
    let lane = |i| {
        format!(
            "  %p{i} = getelementptr i64, ptr %p, i64 {i}\n  %v{i} = load i64, ptr %p{i}\n  \
             %w{i} = add i64 %v{i}, {constant}\n  store i64 %w{i}, ptr %p{i}\n"
        )
    };
    format!("define void @f(ptr %p) {{\n{}  ret void\n}}\n", (0..4).map(lane).collect::<String>())
}

fn output(runner: &mut Runner, line: &str, input: &str) -> String {
    match runner.run(&flags(line), input.as_bytes()) {
        Ok(Outcome::Output(text)) => text,
        other => panic!("{line}: {other:?}"),
    }
}

#[test]
fn the_library_prints_what_opt_prints() {
    for major in [15, 19, 22] {
        let mut runners = both_routes(major);
        for line in [
            "-passes=slp-vectorizer",
            "-slp-vectorizer -mtriple=x86_64-linux-gnu -mcpu=skylake",
            "-passes=slp-vectorizer -mtriple=aarch64 -mattr=+sve -verify-each",
            "-passes=slp-vectorizer -mtriple=riscv64 -mattr=+v -slp-threshold=-100",
            "-O2 -mtriple=x86_64-- -mattr=avx2",
        ] {
            let [opt, library] = runners.each_mut().map(|runner| output(runner, line, &program(1)));
            assert_eq!(opt, library, "LLVM {major}, {line}");
        }
    }
}

#[test]
fn options_do_not_leak_from_one_run_to_the_next() {
    let mut runner = Runner::new(&Llvm::find(None).unwrap(), Limits::default());
    let mut vectorizes = |extra| {
        let line = format!("-passes=slp-vectorizer -mtriple=x86_64 -mcpu=skylake {extra}");
        output(&mut runner, &line, &program(1)).contains("<4 x i64>")
    };
    assert_eq!(["", "-slp-threshold=1000", ""].map(&mut vectorizes), [true, false, true]);
    assert!(runner.take_cpu_time() > Duration::ZERO);
}

#[test]
fn unknown_flags_and_passes_are_errors() {
    for mut runner in both_routes(22) {
        for (line, named) in [
            ("-passes=dce -slp-treshold=1", "slp-treshold"),
            ("-passes=dce -slp-threshold=many", "many"),
            ("-passes=slp-vectoriser", "slp-vectoriser"),
            ("-passes=dce stray", "argument"),
        ] {
            match runner.run(&flags(line), program(1).as_bytes()) {
                Err(Error::Flags(message)) => assert!(message.contains(named), "{message}"),
                other => panic!("{line}: {other:?}"),
            }
        }
    }
}

#[test]
fn input_that_llvm_refuses_is_no_crash() {
    let undominated = "define i8 @f() {\n  %a = add i8 %b, 1\n  %b = add i8 %a, 1\n  ret i8 %a\n}";
    for mut runner in both_routes(22) {
        for (input, reason) in [
            (&b"define void @f( {"[..], "<stdin>:1:"),
            (undominated.as_bytes(), "dominate"),
            (b"target triple = \"pdp11\"", "no target for 'pdp11'"),
            (b"BC\xC0\xDEtruncated", "error"),
        ] {
            match runner.run(&flags("-passes=dce"), input).unwrap() {
                Outcome::Rejected(message) => assert!(message.contains(reason), "{message}"),
                other => panic!("{reason}: {other:?}"),
            }
        }
    }
}

#[test]
fn a_real_crash_costs_one_case_on_both_routes() {
    let texts = [program(1), program(2)];
    let texts = texts.each_ref().map(String::as_str);
    for mut runner in both_routes(22) {
        let outcomes = runner.run_all(&flags("-passes=trigger-crash-function"), &texts).unwrap();
        assert!(outcomes.iter().all(|o| matches!(o, Some(Outcome::Crash(_)))), "{outcomes:?}");
        let broken = runner.run(&flags("-passes=trigger-verifier-error"), texts[0].as_bytes());
        assert!(matches!(broken, Ok(Outcome::Crash(c)) if c.kind == CrashKind::InvalidOutput));
        output(&mut runner, "-passes=dce", texts[0]);
    }
}

#[test]
fn the_time_of_a_worker_that_dies_is_counted() {
    let [_, mut runner] = both_routes(22);
    runner.run(&flags("-passes=trigger-crash-function"), program(1).as_bytes()).unwrap();
    assert!(runner.take_cpu_time() > Duration::ZERO);
}

/// An `opt` that copies its input, but does `fault` when the input adds 777.
fn stand_in(folder: &Path, fault: &str) -> Llvm {
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && exec echo LLVM version 22.0.0git\n\
         input=$(cat)\ncase $input in *', 777'*) {fault};; esac\nprintf '%s\\n' \"$input\"\n"
    );
    let (text, path) = (folder.join("script"), folder.join("opt"));
    fs::write(&text, script).unwrap();
    // A file that we wrote could still be open in another test's fork, and so not be runnable.
    assert!(Command::new("install").args([&text, &path]).status().unwrap().success());
    find(path)
}

#[test]
fn a_fault_in_a_batch_is_narrowed_to_its_program() {
    let texts: Vec<String> = (775..780).map(program).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    for (fault, kind) in [
        ("kill -SEGV $$", CrashKind::Signal),
        (
            "echo \"opt: a.cpp:1: f(): Assertion \\`x' failed.\" >&2; kill -ABRT $$",
            CrashKind::Assertion,
        ),
        ("echo 'LLVM ERROR: no' >&2; exit 1", CrashKind::FatalError),
        ("exit 3", CrashKind::Exit),
        ("sleep 1000", CrashKind::Hang),
        ("while :; do :; done", CrashKind::Hang),
        ("yes", CrashKind::Flood),
        ("tail /dev/zero", CrashKind::Memory),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let time = Duration::from_millis(if kind == CrashKind::Hang { 300 } else { 5000 });
        let limits =
            Limits { time, memory_bytes: 50 << 20, output_bytes: 1 << 20, ..Limits::default() };
        let mut runner = Runner::new(&stand_in(folder.path(), fault), limits);
        for (index, outcome) in runner.run_all(&flags("-O2"), &texts).unwrap().iter().enumerate() {
            match outcome {
                Some(Outcome::Crash(crash)) if index == 2 => assert_eq!(crash.kind, kind),
                Some(Outcome::Output(text)) if index != 2 => assert_eq!(text, texts[index]),
                other => panic!("{fault}, program {index}: {other:?}"),
            }
        }
    }
}

#[test]
fn a_hung_wrapper_takes_its_children_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let pid_file = folder.path().join("pid");
    let llvm =
        stand_in(folder.path(), &format!("sleep 1000 & echo $! >{}; wait", pid_file.display()));
    let limits = Limits { time: Duration::from_millis(300), ..Limits::default() };
    Runner::new(&llvm, limits).run(&flags("-O2"), program(777).as_bytes()).unwrap();
    let stat = format!("/proc/{}/stat", fs::read_to_string(pid_file).unwrap().trim());
    // The kill has woken it; all that is left for it to do is to die.
    assert!(!fs::read_to_string(stat).is_ok_and(|stat| stat.contains("(sleep) S")));
}

#[test]
fn what_is_not_an_llvm_is_named() {
    for name in ["/bin/false", "/bin/true", "/no/such/opt", "/etc", "3"] {
        let error = Llvm::find(Some(name.as_ref())).unwrap_err().to_string();
        assert!(error.contains(name) && !error.contains('\n'), "{error}");
    }
}

#[test]
fn generated_programs_come_out_alike_from_a_batch_and_from_a_worker() {
    let flags = flags("-passes=slp-vectorizer -slp-threshold=-100");
    let version = lanehunt_ir::LlvmVersion(22);
    let program =
        |index| lanehunt_generate::from_seed(lanehunt_generate::Target::Slp, version, 0, index);
    let texts: Vec<String> = (0..600).map(|index| program(index).text(version)).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let [batched, alone] =
        both_routes(22).map(|mut runner| runner.run_all(&flags, &texts).unwrap());
    // Attribute groups and metadata are numbered across a batch.
    let instructions = |outcome: &Option<Outcome>| match outcome.as_ref().unwrap() {
        Outcome::Output(text) => (text.lines().filter(|line| line.starts_with("  ")))
            .map(|line| line.split(['#', '!']).next().unwrap())
            .collect(),
        Outcome::Crash(crash) => crash.signature.clone(),
        Outcome::Rejected(reason) => panic!("{reason}"),
    };
    for (index, (batched, alone)) in batched.iter().zip(&alone).enumerate() {
        assert_eq!(instructions(batched), instructions(alone), "program {index}");
    }
}

/// instcombine needs a second round for this.
const NO_FIXPOINT: &str = "\
define i64 @f(i128 %x3, i64 %x4, i1 %c5) {
entry:
  %0 = sub i128 %x3, -4
  %1 = shl i128 %0, 1
  %2 = getelementptr inbounds [0 x i8], ptr null, i128 %1, i64 8
  br i1 %c5, label %left1, label %right2
left1:
  %3 = getelementptr nusw i16, ptr %2, i64 %x4
  br label %join3
right2:
  %4 = getelementptr inbounds nuw i32, ptr %2, i64 0
  br label %join3
join3:
  %5 = phi ptr [ %3, %left1 ], [ %4, %right2 ]
  %6 = getelementptr inbounds nuw [2 x i16], ptr %5, i64 3, i64 0
  %7 = getelementptr inbounds i4, ptr %6, i64 0
  %8 = ptrtoint ptr %7 to i64
  %9 = sub nuw i64 0, %8
  %10 = sdiv exact i64 %9, 4
  ret i64 %10
}
";

#[test]
fn a_missed_fixpoint_is_a_crash_only_on_request() {
    for mut runner in both_routes(22) {
        let unchecked = output(&mut runner, "-p instcombine<no-verify-fixpoint>", NO_FIXPOINT);
        assert_eq!(output(&mut runner, "-p instcombine", NO_FIXPOINT), unchecked);
        let all = runner.run_all(&flags("-p instcombine"), &[NO_FIXPOINT, &program(1)]).unwrap();
        assert!(all.iter().all(|outcome| matches!(outcome, Some(Outcome::Output(_)))), "{all:?}");
        let checked = runner.run(&flags("-p instcombine<verify-fixpoint>"), NO_FIXPOINT.as_bytes());
        assert!(matches!(checked, Ok(Outcome::Crash(_))), "{checked:?}");
    }
}
