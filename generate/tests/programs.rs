mod opt;

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use lanehunt_generate::{Program, Target, from_seed, generate};
use lanehunt_ir::{LlvmVersion, parse, same_structure, verify};

const LATEST: LlvmVersion = LlvmVersion::LATEST;

fn sample(llvm: LlvmVersion, count: u64) -> impl Iterator<Item = Program> {
    (0..count).map(move |index| from_seed(Target::Slp, llvm, 7, index))
}

fn from_bytes(bytes: &[u8]) -> Program {
    generate(Target::Slp, LATEST, &mut Unstructured::new(bytes))
}

/// The program defines `@f` alone, verifies, and parses back from its text to the same module.
fn assert_well_formed(program: &Program) {
    let (module, text) = (&program.module, program.text(LATEST));
    let defined: Vec<_> = module.definitions().map(|(id, _)| &module.globals[id].name).collect();
    assert_eq!(defined, ["f"]);
    verify(module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let parsed = parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert!(same_structure(module, &parsed), "parsing changed\n{text}");
}

#[test]
fn seeded_programs_are_well_formed() {
    sample(LATEST, 3000).for_each(|program| assert_well_formed(&program));
}

#[test]
fn arbitrary_bytes_make_well_formed_programs() {
    arbtest::arbtest(|u| {
        assert_well_formed(&generate(Target::Slp, LATEST, u));
        Ok(())
    })
    .seed(0x1a9e_4087_0000_0400);
}

#[test]
fn empty_short_and_constant_bytes_make_small_well_formed_programs() {
    for byte in 0..=u8::MAX {
        for length in [0, 1, 60, 80, 100_000] {
            let program = from_bytes(&vec![byte; length]);
            assert_well_formed(&program);
            let size = program.text(LATEST).lines().count();
            assert!(size < 5000, "{length} bytes of {byte} made {size} lines");
        }
    }
}

#[test]
fn a_seed_and_an_index_name_one_program() {
    let text = |seed, index| from_seed(Target::Slp, LATEST, seed, index).text(LATEST);
    assert_eq!(text(1, 2), text(1, 2));
    assert_ne!(text(1, 2), text(1, 3));
    assert_ne!(text(1, 2), text(2, 2));
}

#[test]
fn the_run_line_has_the_flags() {
    for program in sample(LATEST, 50) {
        assert_eq!(program.flags[0], "-passes=slp-vectorizer");
        let run = format!("; RUN: opt {} -S %s", program.flags.join(" "));
        assert_eq!(program.text(LATEST).lines().next(), Some(run.as_str()));
    }
}

#[test]
fn every_feature_is_drawn() {
    let drawn: BTreeSet<_> = sample(LATEST, 2000).flat_map(|program| program.features).collect();
    assert_eq!(drawn, BTreeSet::from_iter(Target::Slp.features()));
}

#[test]
fn old_releases_get_nothing_that_they_lack() {
    let uses = |release, word: &str| {
        let llvm = LlvmVersion(release);
        sample(llvm, 3000).any(|program| program.text(llvm).contains(word))
    };
    for (word, since) in
        [("-slp-revec", 19), ("non-power-of-2", 19), ("llvm.scmp", 19), ("imumnum", 20)]
    {
        assert!(uses(since, word) && !uses(since - 1, word), "{word}");
    }
}

#[test]
fn targets_parse_from_their_names() {
    for target in Target::ALL {
        assert_eq!(target.name().parse(), Ok(target));
    }
    let error = "spl".parse::<Target>().unwrap_err();
    assert_eq!(error.to_string(), "unknown target `spl`; the targets are: slp");
}

#[test]
fn llvm_accepts_a_sample_and_vectorizes_most_of_it() {
    let programs: Vec<_> = sample(LATEST, 400).collect();
    let changes = opt::changes(&programs, LATEST);
    let changed = changes.iter().filter(|&&changed| changed == Some(true)).count();
    assert!(changed * 100 >= programs.len() * 70, "{changed} of {} changed", programs.len());
    assert!(changes.contains(&Some(false)), "the comparison sees a change in every program");
}
