use crate::{Desk, Ran};

#[test]
fn gen_prints_programs_that_opt_and_check_take() {
    let desk = Desk::new();
    let third = desk.run("gen slp --seed 5 --first 2").exits(0).stdout;
    let all = desk.run("gen --seed 5 --programs 3 --json").exits(0).lines();
    assert_eq!(all[2]["ir"].as_str().unwrap().trim(), third.trim());
    assert_ne!(all[1]["ir"], all[2]["ir"]);
    desk.run("gen --seed 5 --programs 3 --out programs").exits(0);
    desk.tool("opt-22 -disable-output programs/slp-5-000002.ll");
    desk.run("check programs/slp-5-000002.ll").prints("@f: ");
}

#[test]
fn doctor_says_what_it_found() {
    let desk = Desk::new();
    desk.run("doctor").exits(0).prints("libLLVM").prints("opt-19");
    desk.run("doctor --llvm absent").exits(2).prints("no LLVM at absent");
}

#[test]
fn the_toolchain_s_llvm_is_found_with_nothing_on_the_path() {
    let ran = Ran::from(Desk::new().command("doctor").env("PATH", "").output().unwrap());
    ran.exits(0).prints("libLLVM").prints("apt install").prints("cargo install");
}

#[test]
fn the_environment_names_the_llvm() {
    let ran = Ran::from(Desk::new().command("doctor").env("LANEHUNT_LLVM", "19").output().unwrap());
    ran.exits(0).prints("under test  LLVM 19");
}

const DIVIDE: &str = "define i32 @f(ptr %p, i32 %d) {\n  %v = load i32, ptr %p\n  \
    %q = sdiv i32 %v, %d\n  store i32 %q, ptr %p\n  ret i32 %q\n}\n";

#[test]
fn run_executes_one_function() {
    let desk = Desk::new();
    desk.write("a.ll", DIVIDE).write("two.ll", DIVIDE.to_owned() + &DIVIDE.replace("@f", "@g"));
    desk.run("run a.ll i32[42] -2").exits(0).prints("returned -21").prints("wrote to");
    desk.run("run a.ll i32[42] 7 --trace").exits(0).prints("sdiv i32 %v, %d  ; 6");
    desk.run("run a.ll i32[42] 0").exits(1).prints("undefined behaviour");
    assert_eq!(desk.run("run --json two.ll -f g i32[8] 2").exits(0).lines()[0]["value"], "4");
    desk.run("run two.ll i32[8] 2").refuses("--function");
    desk.run("run a.ll -f g").refuses("no @g");
    desk.run("run a.ll i32[8] two").refuses("two");
    desk.write("loop.ll", "define void @f() {\n  br label %l\nl:\n  br label %l\n}\n");
    desk.run("run loop.ll --fuel 1000").exits(3).prints("fuel");
}

#[test]
fn run_abridges_scattered_writes() {
    let stores = (0..40).map(|at| {
        format!("%p{at} = getelementptr i16, ptr %p, i32 {at}\nstore i8 1, ptr %p{at}\n")
    });
    let desk = Desk::new();
    desk.write(
        "a.ll",
        format!("define void @f(ptr %p) {{\n{}ret void\n}}", String::from_iter(stores)),
    );
    let text = desk.run("run a.ll i8[0;80]").exits(0).stdout;
    assert_eq!(text, "wrote to obj1; --json shows what\n@f: finished\n");
    let whole = desk.run("run a.ll i8[0;80] --json").lines();
    assert_eq!(whole[0]["written"][0]["contents"].as_array().unwrap().len(), 40);
}

#[test]
fn run_replays_a_witness_on_each_side() {
    let desk = Desk::new();
    desk.write("a.ll", DIVIDE).write("b.ll", DIVIDE.replace("sdiv", "udiv"));
    desk.write("fault.json", desk.run("check --json a.ll b.ll").exits(1).stdout);
    let [source, target] =
        ["a", "b"].map(|side| desk.run(&format!("run {side}.ll --witness fault.json")));
    assert_ne!(source.exits(0).stdout, target.exits(0).stdout);
}
