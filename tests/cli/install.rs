//! What an installation is made of: Z3, completions and man pages.

use std::fs;
use std::process::Command;

use crate::prove::NEEDS_THE_SOLVER;
use crate::{Desk, Ran};

const Z3: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.z3/lib");

fn run_with(desk: &Desk, z3: &str, arguments: &str) -> Ran {
    desk.write("pair.ll", NEEDS_THE_SOLVER);
    desk.command(arguments).env("LANEHUNT_Z3", z3).output().unwrap().into()
}

/// Makes `./libz3.so`, which is the real one but for the functions in `code`.
fn alter_z3(desk: &Desk, code: &str) {
    std::os::unix::fs::symlink(Z3, desk.path().join("real")).unwrap();
    desk.write("z3.c", code)
        .tool("cc -shared -fPIC -o libz3.so z3.c -Wl,--no-as-needed,-rpath,real -Lreal -lz3");
}

#[test]
fn z3_is_named_by_its_file_or_by_a_folder() {
    for z3 in [format!("{Z3}/libz3.so"), Z3.to_owned(), format!("{Z3}/..")] {
        run_with(&Desk::new(), &z3, "check pair.ll").exits(0).prints("@src: proved");
    }
}

#[test]
fn a_missing_z3_costs_only_proofs_and_is_warned_of_once() {
    let (desk, reason) = (Desk::new(), "LANEHUNT_Z3 names no usable Z3");
    let check = run_with(&desk, "missing", "check pair.ll").prints("@src: tested").prints(reason);
    let hunt = run_with(&desk, "missing", "hunt lv --programs 8 --proof-share 100 --no-reduce -j2");
    for ran in [check, hunt] {
        assert_eq!(ran.exits(0).stderr.matches("warning: proofs that need Z3").count(), 1);
    }
}

#[test]
fn a_z3_that_dies_costs_only_the_proof() {
    let desk = Desk::new();
    alter_z3(&desk, "#include <signal.h>\nint Z3_solver_check(void) { return raise(SIGKILL); }");
    let ran = run_with(&desk, "libz3.so", "check pair.ll").exits(0);
    assert_eq!(ran.prints("@src: tested").prints("the prover gave up").stderr, "");
}

#[test]
fn an_old_z3_is_refused() {
    let desk = Desk::new();
    alter_z3(&desk, "void Z3_get_version(int *a, int *b, int *c) { *a = 4, *b = 8, *c = 12; }");
    run_with(&desk, ".", "check pair.ll").prints("@src: tested").prints("is Z3 4.8.12, which");
}

#[test]
fn a_binary_finds_the_z3_of_its_archive_through_a_link() {
    let desk = Desk::new();
    desk.tool("mkdir -p unpacked/bin unpacked/lib").tool("ln -s unpacked/bin/lanehunt link");
    std::os::unix::fs::symlink(Z3, desk.path().join("unpacked/lib/lanehunt")).unwrap();
    let mut copy = Command::new("cp");
    copy.arg(env!("CARGO_BIN_EXE_lanehunt")).arg(desk.path().join("unpacked/bin"));
    assert!(copy.status().unwrap().success());
    let mut doctor = Command::new(desk.path().join("link"));
    let ran = Ran::from(doctor.arg("doctor").env_remove("LANEHUNT_Z3").output().unwrap());
    ran.prints("unpacked/lib/lanehunt/libz3.so)");
}

#[test]
fn bash_completes_an_option() {
    let desk = Desk::new();
    let script = desk.run("completions bash").exits(0).stdout
        + "COMP_WORDS=(lanehunt hunt --proo) COMP_CWORD=2; _lanehunt lanehunt --proo hunt\n\
           echo \"${COMPREPLY[@]}\"";
    desk.write("script", script);
    let output = Command::new("bash").arg("script").current_dir(desk.path()).output().unwrap();
    assert_eq!(Ran::from(output).stdout, "--proof-share\n");
}

#[test]
fn each_command_has_a_man_page() {
    let desk = Desk::new();
    desk.run("manual man/man1").exits(0);
    assert!(desk.read("man/man1/lanehunt.1").contains(r"lanehunt\-hunt(1)"));
    assert!(desk.read("man/man1/lanehunt-hunt.1").contains(r"\-\-proof\-share"));
    fs::write(desk.path().join("file"), "").unwrap();
    desk.run("manual file").refuses("cannot write to file");
}
