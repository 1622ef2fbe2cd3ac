//! The mutator, on the generators' programs and on every module in `corpora/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use arbitrary::Unstructured;
use lanehunt_generate::{Target, from_seed, mutate, mutations, seeded_bytes};
use lanehunt_ir::{LlvmVersion, Module, parse, print_module, verify};
use lanehunt_passes::{Flags, Limits, Llvm, Outcome, Runner};

const LATEST: LlvmVersion = LlvmVersion::LATEST;

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.to_owned()] };
    let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.iter().flat_map(|path| files_under(path)).collect()
}

/// Each function of the corpora and of the parser's fixtures, with what it refers to.
fn stored() -> Vec<Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folders = ["corpora/regressions", "corpora/patch", "ir/tests/fixtures"];
    let files = folders.iter().flat_map(|folder| files_under(&root.join(folder)));
    let modules = files.filter_map(|path| parse(&fs::read_to_string(path).ok()?).ok());
    let split =
        |whole: Module| Vec::from_iter(whole.definitions().map(|(id, _)| whole.extract(id)));
    modules.filter(|module| verify(module).is_ok()).flat_map(split).collect()
}

fn generated(llvm: LlvmVersion, count: u64) -> Vec<Module> {
    let of = |target| (0..count).map(move |index| from_seed(target, llvm, 3, index).module);
    [Target::Slp, Target::Lv, Target::Gep, Target::Inline].into_iter().flat_map(of).collect()
}

/// Mutates every function of the module, and checks that our verifier accepts the result.
fn mutant(seed: &Module, llvm: LlvmVersion, bytes: &[u8]) -> (String, Vec<&'static str>) {
    let (mut module, mut u, mut done) = (seed.clone(), Unstructured::new(bytes), Vec::new());
    for (function, _) in seed.definitions() {
        done.extend(mutate(&mut module, function, llvm, &mut u));
    }
    let text = print_module(&module, llvm);
    verify(&module).unwrap_or_else(|error| panic!("{error} after {done:?}\n{text}"));
    (text, done)
}

fn rejections(runner: &mut Runner, texts: &[String]) -> Vec<Option<Outcome>> {
    let texts = Vec::from_iter(texts.iter().map(String::as_str));
    let outcomes = runner.run_all(&Flags::default(), &texts).unwrap();
    outcomes.into_iter().map(|it| it.filter(|it| !matches!(it, Outcome::Output(_)))).collect()
}

fn assert_opt_accepts_mutants(mut seeds: Vec<Module>, llvm: LlvmVersion, rounds: u64) {
    let opt = Llvm::find(Some(llvm.0.to_string().as_ref())).unwrap();
    let runner = &mut Runner::new(&opt, Limits::default());
    let texts = Vec::from_iter(seeds.iter().map(|seed| print_module(seed, llvm)));
    let mut refused = rejections(runner, &texts).into_iter();
    seeds.retain(|_| refused.next().unwrap().is_none());
    assert!(seeds.len() * 10 > texts.len() * 9, "opt reads only {} seeds", seeds.len());
    let mutants = (0..rounds).flat_map(|round| {
        (0..)
            .zip(&seeds)
            .map(move |(index, seed)| mutant(seed, llvm, &seeded_bytes(round, index)).0)
    });
    let mutants = Vec::from_iter(mutants);
    for (text, rejection) in mutants.iter().zip(rejections(runner, &mutants)) {
        assert_eq!(rejection, None, "\n{text}");
    }
}

#[test]
fn opt_accepts_mutants_of_stored_modules() {
    assert_opt_accepts_mutants(stored(), LATEST, 3);
}

#[test]
fn old_and_new_opt_accept_mutants_of_generated_programs() {
    for llvm in [LlvmVersion(15), LATEST] {
        assert_opt_accepts_mutants(generated(llvm, 60), llvm, 3);
    }
}

#[test]
fn mutants_verify_and_every_mutation_finds_a_place() {
    let (mut unseen, mut same, mut count) = (BTreeSet::from_iter(mutations()), 0, 0);
    for (index, seed) in (0..).zip(stored().iter().chain(&generated(LATEST, 100))) {
        let before = print_module(seed, LATEST);
        for round in 0..10 {
            let (text, done) = mutant(seed, LATEST, &seeded_bytes(round, index));
            unseen.retain(|name| !done.contains(name));
            (same, count) = (same + usize::from(text == before), count + 1);
        }
    }
    assert_eq!(unseen, BTreeSet::new());
    assert!(same * 10 < count, "{same} of {count} mutants are their seeds");
}

#[test]
fn any_bytes_make_a_valid_mutant() {
    let seeds = generated(LATEST, 2);
    for byte in 0..=u8::MAX {
        for (seed, length) in seeds.iter().zip([0, 5, 4096].into_iter().cycle()) {
            mutant(seed, LATEST, &vec![byte; length]);
        }
    }
}
