//! Runs generated programs through an `opt` binary, many to a module.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::process::Command;

use lanehunt_generate::Program;
use lanehunt_ir::{LlvmVersion, print_module};

/// What the pass did to each program: `Some(changed)`, or `None` where it crashed or hung.
///
/// Panics if LLVM's parser or verifier rejects a program.
pub fn changes(programs: &[Program], llvm: LlvmVersion) -> Vec<Option<bool>> {
    let mut batches: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, program) in programs.iter().enumerate() {
        batches.entry((&program.flags, &program.module.triple)).or_default().push(index);
    }
    let mut changes = vec![None; programs.len()];
    for indices in batches.values() {
        let batch: Vec<_> = indices.iter().map(|&index| &programs[index]).collect();
        for (&index, changed) in indices.iter().zip(batch_changes(&batch, llvm)) {
            changes[index] = changed;
        }
    }
    changes
}

fn batch_changes(batch: &[&Program], llvm: LlvmVersion) -> Vec<Option<bool>> {
    let module = join(batch, llvm);
    let before = opt(llvm, &["-passes=verify".into()], &module, 120)
        .unwrap_or_else(|error| panic!("opt-{} rejects a program: {error}", llvm.0));
    match opt(llvm, &batch[0].flags, &module, 2 + batch.len() / 200) {
        Ok(after) => bodies(&before).zip(bodies(&after)).map(|(a, b)| Some(a != b)).collect(),
        Err(_) if batch.len() == 1 => vec![None],
        Err(_) => batch
            .chunks(batch.len().div_ceil(2))
            .flat_map(|half| batch_changes(half, llvm))
            .collect(),
    }
}

/// One module of programs that share a triple, with their own symbols renamed apart.
fn join(batch: &[&Program], llvm: LlvmVersion) -> String {
    let mut shared = BTreeSet::new();
    let (mut head, mut rest) = (String::new(), String::new());
    for (index, program) in batch.iter().enumerate() {
        let text = print_module(&program.module, llvm)
            .replace("@f(", &format!("@f{index}("))
            .replace("@g", &format!("@g{index}."))
            .replace("#0", &format!("#{index}"));
        for line in text.lines() {
            if !line.starts_with("target ") && !line.starts_with("declare ") {
                writeln!(rest, "{line}").unwrap();
            } else if shared.insert(line.to_owned()) {
                writeln!(head, "{line}").unwrap();
            }
        }
    }
    head + &rest
}

fn bodies(module: &str) -> impl Iterator<Item = &str> {
    module
        .split("\ndefine ")
        .skip(1)
        .map(|function| &function[function.find("{\n").unwrap()..function.find("\n}\n").unwrap()])
}

fn opt(
    llvm: LlvmVersion,
    flags: &[String],
    module: &str,
    seconds: usize,
) -> Result<String, String> {
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, module).unwrap();
    let name = format!("opt-{}", llvm.0);
    let output = Command::new("timeout")
        .args([&seconds.to_string(), &name])
        .args(flags)
        .args(["-S", "-disable-symbolication"])
        .arg(input.path())
        .output()
        .unwrap_or_else(|error| panic!("cannot run {name}: {error}"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}
