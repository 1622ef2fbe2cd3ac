mod opt;
mod recipes;

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use lanehunt_generate::{Program, Target, from_seed, generate};
use lanehunt_ir::{LlvmVersion, parse, same_structure, verify};

const LATEST: LlvmVersion = LlvmVersion::LATEST;

fn sample(target: Target, llvm: LlvmVersion, count: u64) -> impl Iterator<Item = Program> {
    (0..count).map(move |index| from_seed(target, llvm, 7, index))
}

fn from_bytes(target: Target, bytes: &[u8]) -> Program {
    generate(target, LATEST, &mut Unstructured::new(bytes))
}

/// The program defines `@f` last, verifies, and parses back from its text to the same module.
fn assert_well_formed(program: &Program) {
    let (module, text) = (&program.module, program.text(LATEST));
    let defined: Vec<_> = module.definitions().map(|(id, _)| &module.globals[id].name).collect();
    assert_eq!(defined.last().unwrap().as_str(), "f");
    verify(module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let parsed = parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert!(same_structure(module, &parsed), "parsing changed\n{text}");
}

#[test]
fn seeded_programs_are_well_formed() {
    for target in Target::ALL {
        sample(target, LATEST, 3000).for_each(|program| assert_well_formed(&program));
    }
}

#[test]
fn arbitrary_bytes_make_well_formed_programs() {
    for target in Target::ALL {
        arbtest::arbtest(|u| {
            assert_well_formed(&generate(target, LATEST, u));
            Ok(())
        })
        .seed(0x1a9e_4087_0000_0400);
    }
}

#[test]
fn empty_short_and_constant_bytes_make_small_well_formed_programs() {
    for target in Target::ALL {
        for byte in 0..=u8::MAX {
            for length in [0, 1, 60, 80, 100_000] {
                let program = from_bytes(target, &vec![byte; length]);
                assert_well_formed(&program);
                let size = program.text(LATEST).lines().count();
                assert!(size < 5000, "{target}: {length} bytes of {byte} made {size} lines");
            }
        }
    }
}

#[test]
fn a_seed_and_an_index_name_one_program() {
    for target in Target::ALL {
        let text = |seed, index| from_seed(target, LATEST, seed, index).text(LATEST);
        assert_eq!(text(1, 2), text(1, 2));
        assert_ne!(text(1, 2), text(1, 3));
        assert_ne!(text(1, 2), text(2, 2));
    }
}

#[test]
fn the_run_line_names_the_pass() {
    let passes = ["=slp-vec", "=loop-vec", "=instcombine", "inline", "mlir-opt --inline"];
    for (target, pass) in Target::ALL.into_iter().zip(passes) {
        for program in sample(target, LATEST, 50) {
            let text = program.text(LATEST);
            assert!(text.lines().next().unwrap().contains(pass), "{text}");
        }
    }
}

#[test]
fn every_feature_is_drawn() {
    for target in Target::ALL {
        let drawn = sample(target, LATEST, 2000).flat_map(|program| program.features);
        assert_eq!(BTreeSet::from_iter(drawn), BTreeSet::from_iter(target.features()), "{target}");
    }
}

#[test]
fn old_releases_get_nothing_that_they_lack() {
    for (target, word, since) in [
        (Target::Slp, "-slp-revec", 19),
        (Target::Slp, "non-power-of-2", 19),
        (Target::Slp, "llvm.scmp", 19),
        (Target::Slp, "imumnum", 20),
        (Target::Lv, "tail-folding-style", 17),
        (Target::Lv, "data-with-evl", 19),
        (Target::Lv, "histogram", 20),
        (Target::Gep, "no-verify-fixpoint", 18),
    ] {
        let uses = |llvm| sample(target, llvm, 3000).any(|it| it.text(llvm).contains(word));
        assert!(uses(LlvmVersion(since)) && !uses(LlvmVersion(since - 1)), "{word}");
    }
}

#[test]
fn a_steered_loop_keeps_its_sums_in_order() {
    for program in sample(Target::Lv, LATEST, 500) {
        let steered = program.flags.len() > 1 || program.text(LATEST).contains("llvm.loop");
        let strict = program.flags.iter().any(|flag| flag == "-hints-allow-reordering=false");
        assert_eq!(steered, strict, "{}", program.text(LATEST));
    }
}

#[test]
fn targets_parse_from_their_names() {
    for target in Target::ALL {
        assert_eq!(target.name().parse(), Ok(target));
    }
    let error = "spl".parse::<Target>().unwrap_err();
    assert_eq!(
        error.to_string(),
        "unknown target `spl`; the targets are: slp, lv, gep, inline, mlir-inline, cost"
    );
}

#[test]
fn llvm_accepts_a_sample_and_changes_most_of_it() {
    for target in Target::ALL {
        let programs: Vec<_> = sample(target, LATEST, 400).collect();
        let outputs = opt::outputs(&programs, LATEST).into_iter().flatten();
        let changes: Vec<_> = outputs.map(|output| opt::changed(target, &output)).collect();
        let changed = changes.iter().filter(|&&changed| changed).count();
        assert!(changed * 100 >= programs.len() * 70, "{target}: {changed} of 400 changed");
        assert!(changes.contains(&false), "{target}: every program counts as changed");
    }
}

#[test]
fn an_older_llvm_accepts_a_sample_and_its_flags() {
    let llvm = LlvmVersion(19);
    for target in [Target::Lv, Target::Gep, Target::Inline] {
        let programs: Vec<_> = sample(target, llvm, 150).collect();
        let finished = opt::outputs(&programs, llvm).into_iter().flatten().count();
        assert!(finished > 135, "{target}: the pass finished {finished} of 150");
    }
}

#[test]
fn the_loop_vectorizer_emits_every_access_pattern_and_recipe() {
    let programs: Vec<_> = sample(Target::Lv, LATEST, 2000).collect();
    let outputs = opt::outputs(&programs, LATEST).into_iter().flatten();
    let (_, counts) = recipes::count(outputs.map(|output| output.after));
    let missing: Vec<_> = counts.iter().filter(|(_, count)| *count == 0).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
