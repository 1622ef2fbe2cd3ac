//! Runs generated programs through an installed `opt`.

use std::collections::BTreeMap;

use lanehunt_generate::{Program, Target};
use lanehunt_ir::{LlvmVersion, print_module};
use lanehunt_passes::{Flags, Limits, Llvm, Outcome, Runner};

/// A program as LLVM prints it before its pass and after.
#[derive(Clone)]
pub struct Output {
    before: String,
    pub after: String,
}

/// What the pass made of each program, or `None` where it crashed or hung.
///
/// Panics if LLVM rejects a program or its flags.
pub fn outputs(programs: &[Program], llvm: LlvmVersion) -> Vec<Option<Output>> {
    let found = Llvm::find(Some(llvm.0.to_string().as_ref())).unwrap();
    let mut runner = Runner::new(&found, Limits::default());
    let mut batches: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, program) in programs.iter().enumerate() {
        batches.entry(&program.flags).or_default().push(index);
    }
    let mut outputs = vec![None; programs.len()];
    for (flags, indices) in batches {
        let print = |&index: &usize| print_module(&programs[index].module, llvm);
        let texts: Vec<_> = indices.iter().map(print).collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let before = runner.run_all(&Flags::default(), &texts).unwrap();
        let after = runner.run_all(&Flags::parse(flags).unwrap(), &texts).unwrap();
        for (at, outcomes) in before.into_iter().zip(after).enumerate() {
            outputs[indices[at]] = match outcomes {
                (Some(Outcome::Output(before)), Some(Outcome::Output(after))) => {
                    Some(Output { before, after })
                }
                (Some(Outcome::Output(_)), Some(Outcome::Crash(_))) => None,
                other => panic!("LLVM {} rejects\n{}\n{other:?}", llvm.0, texts[at]),
            };
        }
    }
    outputs
}

/// Whether the pass did its job. A loop that was only interleaved or tidied does not count.
pub fn changed(target: Target, output: &Output) -> bool {
    if target == Target::Lv {
        // No generated loop has a vector, and `<{` starts a packed struct.
        return body(&output.after).split('<').skip(1).any(|ty| !ty.starts_with('{'));
    }
    if matches!(target, Target::Inline | Target::MlirInline) {
        // MLIR renames every value, so only the calls in `@f` tell.
        let callees = |module: &str| -> Vec<String> {
            let calls = body(&module[module.find(" @f(").unwrap()..]).split(" @c").skip(1);
            calls.map(|call| call[..1].to_owned()).collect()
        };
        return callees(&output.before) != callees(&output.after);
    }
    body(&output.before) != body(&output.after)
}

fn body(module: &str) -> &str {
    &module[module.find(" {\n").unwrap()..module.find("\n}\n").unwrap()]
}
