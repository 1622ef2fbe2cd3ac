//! What the cargo-fuzz targets call.
//!
//! A stock libLLVM has no coverage of its own, so the shapes of the pass's output stand in for it.

use std::cell::RefCell;
use std::fs;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::path::Path;
use std::sync::atomic::{AtomicU8, Ordering};

use arbitrary::Unstructured;
pub use lanehunt_generate::Target;
use lanehunt_generate::generate;
use lanehunt_ir::{Inst, Module, Op, Type, Value};
use lanehunt_passes::{Flags, Limits, Llvm, Runner};
use lanehunt_refine::Judgement;
use rustc_hash::FxHasher;

use crate::Error;
use crate::finding::id_of;
use crate::trial::{Trial, conclude, dialect};

/// libFuzzer's longest input, by default.
const PADDED_BYTES: usize = 4096;

/// libFuzzer clears this section before each run, and keeps an input that sets a new counter.
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static COUNTERS: [AtomicU8; 1 << 15] = [const { AtomicU8::new(0) }; 1 << 15];

thread_local! {
    static RUNNER: RefCell<Option<Runner>> = const { RefCell::new(None) };
}

/// Runs the program that `bytes` describe. On a fault, prints it to standard output and aborts.
pub fn run(target: Target, bytes: &[u8]) {
    match RUNNER.with_borrow_mut(|runner| find_fault(runner, target, bytes)) {
        Ok(None) => {}
        Ok(Some((trial, judgement))) => {
            print!("{}", trial.text);
            eprintln!("\n{judgement}\n");
            let name = id_of(&trial, &judgement.verdict) + ".ll";
            let path = Path::new("fuzz/artifacts").join(target.name()).join(name);
            if fs::write(&path, &trial.text).is_ok() {
                eprintln!("To see it again: lanehunt check {}\n", path.display());
            }
            std::process::abort();
        }
        Err(error) => {
            eprintln!("error: {error}");
            std::process::exit(2);
        }
    }
}

fn find_fault(
    runner: &mut Option<Runner>,
    target: Target,
    bytes: &[u8],
) -> Result<Option<(Trial, Judgement)>, Error> {
    let runner = match runner {
        Some(runner) => runner,
        None => {
            let llvm = Llvm::find(std::env::var_os(Llvm::VARIABLE).as_deref())?;
            eprintln!("lanehunt: fuzzing {llvm}");
            runner.insert(Runner::new(&llvm, Limits::default()))
        }
    };
    let version = dialect(runner.llvm())?;
    let program = generate(target, version, &mut Unstructured::new(&padded(bytes)));
    let mut trial = Trial::new(target, program, &Flags::default(), version)?;
    let outcome = runner.run(&trial.flags, trial.text.as_bytes())?;
    let conclusion =
        conclude(runner, &mut trial, outcome, lanehunt_refine::Oracle::Test, count_shapes)?;
    if !conclusion.judgement.is_some_and(|judgement| judgement.verdict.is_fault()) {
        return Ok(None);
    }
    Ok(trial.replay(runner)?.map(|judgement| (trial, judgement)))
}

/// libFuzzer starts from a few bytes, which would make only the plainest programs. The padding is
/// the same every time, so that a small mutation stays small.
fn padded(bytes: &[u8]) -> Vec<u8> {
    let padding = (bytes.len()..PADDED_BYTES).map(|position| hash(hash(position)) as u8);
    bytes.iter().copied().chain(padding).collect()
}

fn count_shapes(output: &Module) {
    for shape in shapes(output) {
        COUNTERS[shape as usize % COUNTERS.len()].store(1, Ordering::Relaxed);
    }
}

/// For each instruction that makes or takes a vector: its operation with its flags and type, and
/// its operation with that of each vector operand. A GEP counts as a vector does.
fn shapes(output: &Module) -> Vec<u64> {
    let operation = |inst: &Inst| match &inst.op {
        Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => hash(&inst.op),
        Op::Call(_) => {
            let name = output.as_global(inst.operands[0]).map(|id| &output.globals[id].name);
            let is_type = |part: &&str| part.contains(|c: char| c.is_ascii_digit());
            hash(name.map(|name| name.split('.').take_while(|p| !is_type(p)).collect::<Vec<_>>()))
        }
        other => hash(discriminant(other)),
    };
    let vector = |inst: &Inst| match output.types[inst.ty] {
        Type::Vector { element, lanes, .. } => Some((&output.types[element], lanes)),
        _ => None,
    };
    let is_gep = |inst: &Inst| matches!(inst.op, Op::Gep { .. });
    let mut shapes = Vec::new();
    for (_, function) in output.definitions() {
        for (_, inst) in function.body() {
            shapes.extend(vector(inst).map(|ty| hash((operation(inst), inst.flags, ty))));
            if is_gep(inst) {
                shapes.push(hash((inst.flags, inst.operands.len())));
            }
            for &operand in &inst.operands {
                if let Value::Inst(id) = operand
                    && (vector(&function.insts[id]).is_some()
                        || is_gep(&function.insts[id])
                        || is_gep(inst))
                {
                    shapes.push(hash((operation(inst), operation(&function.insts[id]))));
                }
            }
        }
    }
    shapes
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_tell_vector_code_apart_but_not_names_or_constants() {
        let shapes_of = |inst: &str| {
            let text = format!("define void @f(<4 x i8> %v, i8 %s) {{\n{inst}\nret void\n}}");
            shapes(&lanehunt_ir::parse(&text).unwrap())
        };
        let add = shapes_of("%a = add <4 x i8> %v, %v");
        assert_eq!(add, shapes_of("%b = add <4 x i8> %v, zeroinitializer"));
        assert_ne!(add, shapes_of("%a = add nsw <4 x i8> %v, %v"));
        assert_ne!(add, shapes_of("%a = mul <4 x i8> %v, %v"));
        assert!(shapes_of("%a = add i8 %s, %s").is_empty());
    }
}
