//! What the cargo-fuzz targets call.
//!
//! A stock libLLVM has no coverage of its own, so the shapes of the pass's output stand in for it.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::path::Path;
use std::sync::atomic::{AtomicU8, Ordering};
use std::{env, fs};

use arbitrary::Unstructured;
pub use lanehunt_generate::Target;
use lanehunt_generate::generate;
use lanehunt_ir::{Attr, Attrs, Inst, Module, Op, Type, Value, parse};
use lanehunt_passes::{Flags, Limits, Llvm, Outcome};
use lanehunt_refine::Judgement;
use rustc_hash::FxHasher;

use crate::cost::conclude_all;
use crate::finding::id_of;
use crate::rank::{Gravity, gravity};
use crate::report::showing;
use crate::study::{Setting, Task};
use crate::triage::{Fate, Policy, Triage};
use crate::trial::{Conclusion, Trial, conclude, dialect};
use crate::{Compilers, Error, Known};

/// libFuzzer's longest input, by default.
const PADDED_BYTES: usize = 4096;
const SALT_BYTES: usize = 8;

/// libFuzzer clears this section before each run, and keeps an input that sets a new counter.
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static COUNTERS: [AtomicU8; 1 << 15] = [const { AtomicU8::new(0) }; 1 << 15];

/// Folders of known faults, with `:` between, in place of those that come with lanehunt.
const KNOWN_VARIABLE: &str = "LANEHUNT_KNOWN";

struct Fuzzer {
    compilers: Compilers,
    known: Known,
    triage: Triage,
    faults: u64,
}

thread_local! {
    static FUZZER: RefCell<Option<Fuzzer>> = const { RefCell::new(None) };
}

/// Runs the program that `bytes` describe. On a fault that is not known, prints it to standard output
/// and aborts.
pub fn run(target: Target, bytes: &[u8]) {
    let found = FUZZER.with_borrow_mut(|fuzzer| match fuzzer {
        Some(fuzzer) => fuzzer.find_fault(target, bytes),
        None => fuzzer.insert(Fuzzer::new()?).find_fault(target, bytes),
    });
    match found {
        Ok(None) => {}
        Ok(Some((trial, judgement))) => {
            print!("{}", trial.text);
            eprintln!("\n{judgement}\n");
            let name = id_of(target.name(), &judgement.verdict, &trial.text) + ".ll";
            let path = Path::new("fuzz/artifacts").join(target.name()).join(name);
            if fs::write(&path, &trial.text).is_ok() {
                eprintln!("To see it again: {}\n", showing(&judgement.verdict, path.display()));
            }
            std::process::abort();
        }
        Err(error) => {
            eprintln!("error: {error}");
            std::process::exit(2);
        }
    }
}

impl Fuzzer {
    fn new() -> Result<Self, Error> {
        let llvm = Llvm::find(env::var_os(Llvm::VARIABLE).as_deref())?;
        eprintln!("lanehunt: fuzzing {llvm}");
        let mut known = Known::default();
        match env::var_os(KNOWN_VARIABLE) {
            Some(folders) => env::split_paths(&folders)
                .filter(|it| !it.as_os_str().is_empty())
                .try_for_each(|it| known.add_folder(&it))?,
            None => known.add_shipped(),
        }
        let compilers = Compilers::new(&llvm, &[], &Limits::default());
        Ok(Self { compilers, known, triage: Triage::default(), faults: 0 })
    }

    /// Most repeats of a symptom are taken for known without being reduced, as in a hunt.
    fn is_new(
        &mut self,
        trial: &Trial,
        judgement: Judgement,
        symptom: String,
    ) -> Result<bool, Error> {
        if self.known.is_empty() {
            return Ok(true);
        }
        self.faults += 1;
        let task = Task::new(self.faults, trial, judgement, symptom);
        if !self.triage.admit(&task.symptom, task.pick(&trial.flags, 0.0), Policy::Fixed) {
            return Ok(false);
        }
        let setting = Setting { reduces: true, seed: 0, known: &self.known };
        let Fate::Found(filed) = task.study(&setting, &mut self.compilers)?.fate() else {
            return Ok(false);
        };
        let is_new = filed.known.is_none();
        if !is_new && self.triage.filed().all(|it| it.group != filed.group) {
            eprintln!("lanehunt: going on past a known fault: {}", filed.group);
        }
        self.triage.settle(&task.symptom, task.place, Some(Fate::Found(filed)));
        Ok(is_new)
    }

    fn find_fault(
        &mut self,
        target: Target,
        bytes: &[u8],
    ) -> Result<Option<(Trial, Judgement)>, Error> {
        let runner = &mut self.compilers.tested;
        let version = dialect(runner.llvm())?;
        let program = generate(target, version, &mut Unstructured::new(&padded(target, bytes)));
        let mut trial = Trial::new(target, program, &Flags::default(), version)?;
        let outcome = runner.run(&trial.flags, trial.text.as_bytes())?;
        let shapes = if trial.flags.inlines() { inlined_shapes } else { shapes };
        let observe = |output: &Module| count(shapes(output));
        let conclusion = match outcome {
            Outcome::Output(text) if target == Target::Cost => {
                parse(&text).iter().for_each(observe);
                conclude_all(runner, &[&trial])?.remove(0)
            }
            _ => conclude(runner, &mut trial, outcome, lanehunt_refine::Oracle::Test, observe)?,
        };
        let Conclusion { judgement: Some(judgement), symptom: Some(symptom), .. } = conclusion
        else {
            return Ok(None);
        };
        // The fuzzer stops at its first fault, and advice is too common to stop for.
        if gravity(&judgement) == Gravity::Advisory || !self.is_new(&trial, judgement, symptom)? {
            return Ok(None);
        }
        Ok(trial.replay(&mut self.compilers.tested)?.map(|judgement| (trial, judgement)))
    }
}

/// libFuzzer starts from a few bytes, which would make only the plainest programs. The padding is
/// the same every time, so that a small mutation stays small.
pub(crate) fn padded(target: Target, bytes: &[u8]) -> Vec<u8> {
    // A call graph's first bytes only enable features, so they choose the padding as well.
    let is_call_graph = matches!(target, Target::Inline | Target::MlirInline);
    let salt = if is_call_graph { hash(&bytes[..bytes.len().min(SALT_BYTES)]) } else { 0 };
    let padding = (bytes.len()..PADDED_BYTES).map(|position| hash(hash(position) ^ salt) as u8);
    bytes.iter().copied().chain(padding).collect()
}

fn count(shapes: Vec<u64>) {
    for shape in shapes {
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

/// What an inliner leaves on each instruction: its scopes and groups, its
/// attributes and tail marker, the intrinsic that it calls, and where an alloca ended up.
fn inlined_shapes(output: &Module) -> Vec<u64> {
    let mut shapes = Vec::new();
    for (_, function) in output.definitions() {
        for (position, &block) in function.order.iter().enumerate() {
            for inst in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
                let lists = inst.metadata.0.iter();
                let lists =
                    lists.map(|(kind, list)| (kind, output.metadata[*list].operands().len()));
                let source = inst.operands.last().map(|&operand| match operand {
                    Value::Inst(id) => hash(discriminant(&function.insts[id].op)),
                    other => hash(discriminant(&other)),
                });
                shapes.extend(lists.map(|list| hash((discriminant(&inst.op), list, source))));
                match &inst.op {
                    Op::Alloca { align, .. } => shapes.push(hash((position == 0, align, source))),
                    Op::Call(call) => {
                        let callee =
                            output.as_global(inst.operands[0]).map(|id| &output.globals[id]);
                        let name =
                            callee.map(|callee| &callee.name).filter(|it| it.starts_with("llvm."));
                        shapes.push(hash((name, call.tail, call.invoke.is_some(), position == 0)));
                        let kinds =
                            |attrs: &Attrs| attrs.iter().map(attribute_kind).collect::<Vec<_>>();
                        shapes.push(hash(kinds(&call.attrs.ret)));
                        shapes
                            .extend(call.attrs.params.iter().map(|attrs| hash(hash(kinds(attrs)))));
                    }
                    _ => {}
                }
            }
        }
    }
    shapes
}

/// Types have numbers that differ between modules.
fn attribute_kind(attr: &Attr) -> u64 {
    match attr {
        Attr::Range { low, high, .. } => hash((low, high)),
        Attr::Type(name, _) | Attr::Int(name, _) => hash(name),
        other => hash(other),
    }
}

pub(crate) fn hash(value: impl Hash) -> u64 {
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

    #[test]
    fn shapes_tell_an_inliners_claims_apart() {
        let shapes_of = |claim: &str| {
            let text = format!(
                "define void @f(ptr %p) {{\nstore i8 0, ptr %p, {claim}\nret void\n}}\n\
                 !0 = !{{!2}}\n!1 = !{{!2, !3}}\n!2 = distinct !{{}}\n!3 = distinct !{{}}\n!4 = !{{!3}}"
            );
            inlined_shapes(&lanehunt_ir::parse(&text).unwrap())
        };
        assert_eq!(shapes_of("!noalias !0"), shapes_of("!noalias !4"));
        assert_ne!(shapes_of("!noalias !0"), shapes_of("!noalias !1"));
        assert_ne!(shapes_of("!noalias !0"), shapes_of("!alias.scope !0"));
    }
}
