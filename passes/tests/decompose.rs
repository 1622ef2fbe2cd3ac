//! What `gep-decompose` writes, alone and among LLVM's passes.

use lanehunt_passes::{Error, Flags, Limits, Llvm, Outcome, Runner};

const SOUND: &str = "gep-decompose";
const COMPLEX: &str = "[100 x { { float, float } }]";

fn run(passes: &str, text: &str) -> Result<String, Error> {
    let llvm = Llvm::find(Some("22".as_ref())).expect("scripts/test installs this LLVM");
    let flags = Flags::parse([format!("-passes={passes}")])?;
    match Runner::new(&llvm, Limits::default()).run(&flags, text.as_bytes())? {
        Outcome::Output(text) => Ok(text),
        other => panic!("{other:?}"),
    }
}

/// `gep` follows `getelementptr`. Its last index is the `sext` of `%n`, which `narrow` makes.
fn program(narrow: &str, gep: &str) -> String {
    format!(
        "@small = global [800 x i8] zeroinitializer\n@outside = external global [800 x i8]\n\
         @replaceable = weak global [800 x i8] zeroinitializer\n\
         define ptr @f(ptr %p, i32 %i, i16 %h) {{\n%n = {narrow}\n%w = sext i32 %n to i64\n\
         %r = getelementptr {gep}, i64 %w\nret ptr %r\n}}\n"
    )
}

#[track_caller]
fn assert_has(passes: &str, text: &str, wanted: &[&str]) {
    let output = run(passes, text).unwrap();
    assert!(wanted.iter().all(|part| output.contains(part)), "{wanted:?} in\n{output}");
}

#[test]
fn the_sound_form_extends_first_and_the_proposal_does_not() {
    let text = program("freeze i32 %i", &format!("inbounds {COMPLEX}, ptr %p, i64 0"));
    assert_has(SOUND, &text, &["shl nsw i64", "getelementptr inbounds float, ptr %p"]);
    assert_has("gep-decompose-unsound", &text, &["shl nsw i32 %n, 1", "inbounds float, ptr %p"]);
    assert_has(SOUND, &text.replace("inbounds", ""), &["shl i64", "getelementptr float, ptr %p"]);
}

#[test]
fn an_index_is_scaled_narrowly_up_to_the_edge_of_its_range() {
    for (narrow, width) in [
        ("and i32 %i, 1073741823", "nsw i32"),
        ("and i32 %i, 1073741824", "i64"),
        ("and i32 %i, -2", "i64"),
        ("lshr i32 %i, 2", "nsw i32"),
        ("lshr i32 %i, 1", "i64"),
        ("ashr i32 %i, 1", "nsw i32"),
        ("urem i32 %i, 100", "nsw i32"),
        ("sext i16 %h to i32", "nsw i32"),
    ] {
        assert_has(SOUND, &program(narrow, "{ i16, i16 }, ptr %p"), &[&format!("shl {width}")]);
    }
}

#[test]
fn only_an_object_of_final_size_bounds_an_inbounds_index() {
    for (flags, base, scaling) in [
        ("inbounds", "@small", "shl nsw i32"),
        ("nusw", "@small", "shl nsw i64"),
        ("inbounds", "@outside", "shl nsw i64"),
        ("inbounds", "@replaceable", "shl nsw i64"),
    ] {
        let gep = format!("{flags} {COMPLEX}, ptr {base}, i64 0");
        assert_has(SOUND, &program("freeze i32 %i", &gep), &[scaling]);
    }
}

#[test]
fn steps_are_allocation_sizes() {
    for (pair, wanted) in [
        ("{ i1, i1 }", ["shl i64 %0, 1", "getelementptr i1,"]),
        ("{ i24, i8 }", ["shl i64 %0, 3", "getelementptr i8,"]),
        ("<{ i24, i8 }>", ["mul i64 %0, 5", "getelementptr i8,"]),
    ] {
        let text = program("freeze i32 %i", &format!("{pair}, ptr %p"));
        assert_has(SOUND, &text.replace("{\n%n", "{\nentry:\n%n"), &wanted);
    }
}

#[test]
fn other_geps_are_left_alone() {
    for gep in ["{ i8, i8, i8 }, ptr %p", "[4 x { i8, i8 }], ptr %p, i64 1", "[2 x i8], ptr %p"] {
        assert_has(SOUND, &program("freeze i32 %i", gep), &[&format!("{gep}, i64 %w")]);
    }
}

#[test]
fn scalable_vectors_are_rewritten_to_what_llvm_accepts() {
    let text = "define V(ptr) @f(ptr %p, V(i32) %i) {\n%w = sext V(i32) %i to V(i64)\n\
                %r = getelementptr { i32, i32 }, ptr %p, V(i64) %w\nret V(ptr) %r\n}\n";
    let text = ["ptr", "i32", "i64"].iter().fold(text.to_owned(), |text, lane| {
        text.replace(&format!("V({lane})"), &format!("<vscale x 4 x {lane}>"))
    });
    assert_has("gep-decompose,verify", &text, &["shl <vscale x 4 x i64>", "getelementptr i32,"]);
}

#[test]
fn it_runs_in_its_place_in_a_pipeline() {
    // The range shows only once `or 0` has gone, and only a later pass removes the old `sext`.
    let text =
        program("or i32 %m, 0", "{ i8, i8 }, ptr %p").replace("%n =", "%m = and i32 %i, 7\n%n =");
    let output = run("function(instsimplify,dce),gep-decompose,verify,dce", &text).unwrap();
    assert!(output.contains("shl nsw i32 %m, 1") && !output.contains("%w ="), "{output}");
    assert_has("gep-decompose,instsimplify", &text, &["shl i64"]);
    let error = run("function(gep-decompose)", &text).unwrap_err().to_string();
    assert!(error.contains("top level"), "{error}");
}
