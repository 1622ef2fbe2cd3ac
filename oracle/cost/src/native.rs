//! Makes both versions of a function into a program that times them.
//!
//! The interpreter picks the input, and shows first that both versions stay inside their objects
//! on it. Each version becomes a module that exports only a loop of calls. The objects are written
//! as assembly, and both use the same ones.

use std::fmt::Write;

use lanehunt_interpreter::{Input, InputObject, Lane, ObjectName, Settings};
use lanehunt_ir::{
    Access, Attr, BinOp, Call, ConstId, ConstKind, Function, FunctionType, Global, GlobalId,
    GlobalKind, Inst, IntPredicate, Linkage, LlvmVersion, Module, Op, Param, Type, TypeId, Value,
    Variable, print_module, print_type,
};

use crate::sample::{self, Filler};
use crate::{Code, Listing, Measured};

const FUEL: u64 = 1 << 24;
const BRIEF_FUEL: u64 = 1 << 19;
const MOST_BYTES: u64 = 64 << 20;
/// Objects start this far apart within a page, so that their accesses do not seem to alias.
const SKEW: u64 = 7 * 64;
const PAGE: u64 = 4096;

pub struct Program {
    /// They define `lanehunt_before` and `lanehunt_after`, which take a number of calls.
    pub modules: [String; 2],
    /// The objects, between `lanehunt_data` and `lanehunt_data_end`.
    pub data: String,
}

/// The input on which `after` runs the most of its vector code.
fn choose_input(before: Code, after: Code) -> Result<Input, String> {
    let (vscale, _) = after.vscale();
    let (mut source, mut target) =
        (sample::machine(before, vscale), sample::machine(after, vscale));
    let settings = Settings { fuel: FUEL, elastic: true, ..Settings::default() };
    let failed = |stop| format!("on the inputs tried it {}", sample::explain(&stop));
    let (mut best, mut last) = (None, None);
    for mut input in sample::inputs(after, vscale).map_err(failed)? {
        let filler = &mut Filler::new();
        let ran = (source.run(before.id, &mut input, filler, settings))
            .and_then(|()| target.run(after.id, &mut input, filler, settings));
        if let Err(stop) = ran {
            last = Some(stop);
            continue;
        }
        let mut blocks: Vec<_> = target.edges(after.id).filter(|it| it.1).map(|it| it.0).collect();
        blocks.push(after.function().order[0]);
        blocks.sort_unstable();
        blocks.dedup();
        let insts = blocks.into_iter().flat_map(|block| after.insts_of(block));
        let reached = insts.filter(|(_, inst)| after.lanes_of(inst).is_some()).count();
        if reached > best.as_ref().map_or(0, |(most, _)| *most) {
            best = Some((reached, input));
        }
    }
    let unreached =
        || last.map_or("no input that was tried reaches its vector code".into(), failed);
    best.map(|(_, input)| input).ok_or_else(unreached)
}

/// Whether some ordinary input takes the function to its end, along every edge.
pub fn runs(module: &Module, id: GlobalId) -> bool {
    let code = Code { module, id, listing: &Listing::default() };
    let (vscale, _) = code.vscale();
    let mut machine = sample::machine(code, vscale);
    let settings = Settings { fuel: BRIEF_FUEL, elastic: true, ..Settings::default() };
    sample::inputs(code, vscale).unwrap_or_default().iter_mut().any(|input| {
        machine.run(id, input, &mut Filler::new(), settings).is_ok()
            && machine.edges(id).all(|(_, taken)| taken)
    })
}

fn symbol(object: usize) -> String {
    format!("lanehunt_object{object}")
}

/// Where the pointers to an object point.
fn anchor(object: &InputObject) -> u64 {
    match object.name {
        ObjectName::Global(_) => object.bytes.start,
        _ => object.room.start.midpoint(object.room.end),
    }
}

fn data(input: &Input) -> Result<String, String> {
    let mut cells: Vec<_> = input.cells.iter().collect();
    cells.sort_by_key(|cell| cell.address);
    let mut text = ".data\n.globl lanehunt_data, lanehunt_data_end\nlanehunt_data:\n".to_owned();
    let mut total = 0;
    for (number, object) in input.objects.iter().enumerate().filter(|(_, it)| !it.initialized) {
        let (name, anchor) = (symbol(number), anchor(object));
        let (mut at, end) = (object.bytes.start.min(anchor), object.bytes.end.max(anchor));
        total += end - at + 2 * PAGE;
        if total > MOST_BYTES {
            return Err("its arrays would take more than 64 MiB".to_owned());
        }
        let padding = PAGE + (number as u64 * SKEW).wrapping_sub(anchor - at) % PAGE;
        _ = writeln!(text, ".balign {PAGE}\n.zero {padding}\n.globl {name}");
        _ = writeln!(text, ".set {name}, . + {}", anchor - at);
        let first = cells.partition_point(|cell| cell.address < at);
        for cell in cells[first..].iter().take_while(|cell| cell.address < end) {
            _ = writeln!(text, ".fill {}", cell.address - at);
            let size = cell.scalar.bytes() as usize;
            _ = match cell.lane.provenance().input().filter(|_| cell.scalar.is_ptr()) {
                Some(other) => writeln!(text, ".quad {}", symbol(other)),
                None => (cell.lane.value(cell.scalar).to_le_bytes()[..size].iter())
                    .try_for_each(|byte| writeln!(text, ".byte {byte}")),
            };
            at = cell.address + size as u64;
        }
        _ = writeln!(text, ".fill {}", end.saturating_sub(at) + SKEW);
    }
    Ok(text + "lanehunt_data_end:\n.section .note.GNU-stack, \"\", @progbits\n")
}

/// Leaves nothing in `module` for a linker to see but the objects of the input.
fn seal(module: &mut Module, input: &Input) -> Result<(), String> {
    let is_asm = |(_, function): (_, &Function)| {
        let callees = function.body().filter(|(_, inst)| matches!(inst.op, Op::Call(_)));
        callees.into_iter().any(|(_, call)| {
            matches!(module.as_constant(call.operands[0]), Some(ConstKind::Opaque(_)))
        })
    };
    if !module.assembly.is_empty() || module.definitions().any(is_asm) {
        return Err("it has inline assembly".to_owned());
    }
    for global in module.globals.values_mut() {
        let name = ObjectName::Global(global.name.clone());
        let supplied = input.objects.iter().position(|it| it.name == name && !it.initialized);
        global.qualifiers.clear();
        global.properties.clear();
        (global.comdat, global.linkage) = (None, Linkage::Internal);
        match (&mut global.kind, supplied) {
            (GlobalKind::Function(function), _) if function.is_declaration() => {
                if !global.name.starts_with("llvm.") {
                    return Err(format!("it refers to @{}, which is not defined", global.name));
                }
                global.linkage = Linkage::External;
            }
            (GlobalKind::Variable(variable), Some(object)) => {
                variable.initializer = None;
                (global.name, global.linkage) = (symbol(object).into(), Linkage::External);
            }
            (GlobalKind::Variable(variable @ Variable { initializer: None, .. }), None) => {
                variable.initializer = Some(module.constants.intern(variable.ty, ConstKind::Undef));
            }
            _ => {}
        }
    }
    Ok(())
}

fn external(module: &mut Module, name: String, ty: TypeId) -> GlobalId {
    let variable = Variable { ty, constant: false, initializer: None };
    module.add_global(Global::new(name, GlobalKind::Variable(variable)))
}

/// The next argument of type `ty`, as a constant.
fn argument(
    module: &mut Module,
    ty: TypeId,
    lanes: &mut impl Iterator<Item = Lane>,
) -> Result<ConstId, String> {
    let mut next = || lanes.next().unwrap_or_default();
    let kind = match module.types[ty] {
        Type::Int(_) => ConstKind::Int(next().bits.into()),
        Type::Float(_) => ConstKind::Float(next().bits.into()),
        Type::Ptr { .. } => match next().provenance().input() {
            Some(object) => ConstKind::Global(external(module, symbol(object), ty)),
            None => ConstKind::Zero,
        },
        Type::Vector { element, lanes: count, scalable: false } => {
            let elements = (0..count).map(|_| argument(module, element, lanes));
            ConstKind::Aggregate(elements.collect::<Result<_, _>>()?)
        }
        _ => return Err(format!("it takes a {}", print_type(&module.types, ty))),
    };
    Ok(module.constants.intern(ty, kind))
}

/// A module whose function `name` calls `code` as often as it is told.
fn driver(code: Code, name: &str, input: &Input) -> Result<Module, String> {
    let (mut module, id) = code.isolate();
    seal(&mut module, input)?;
    let subject = module.globals[id].function().expect("code is a function").clone();
    let (ptr, i64, i1) = (module.types.ptr(), module.types.int(64), module.types.int(1));
    let params: Vec<_> = subject.params.iter().map(|param| param.ty).collect();
    let mut operands = vec![Value::Const(module.constants.intern(ptr, ConstKind::Global(id)))];
    let mut lanes = input.arguments.iter().copied();
    for &ty in &params {
        operands.push(Value::Const(argument(&mut module, ty, &mut lanes)?));
    }
    let signature = FunctionType { ret: subject.ret, params, variadic: subject.variadic };
    let mut call = Call::new(module.types.intern(Type::Function(signature)));
    (call.attrs.params, call.calling_convention) =
        (subject.attrs.params, subject.calling_convention);
    let [zero, one] = [0, 1].map(|n| Value::Const(module.constants.intern(i64, ConstKind::Int(n))));

    let mut driver = Function::new(TypeId::VOID, vec![Param { ty: i64, name: None }]);
    // The CPU and its features decide how vectors are passed.
    let strings = subject.attrs.function.iter().filter(|attr| matches!(attr, Attr::String(..)));
    driver.attrs.function = strings.cloned().collect();
    let [entry, body, exit] = [(); 3].map(|()| driver.add_block(None));
    let mut add = |block, op, ty, operands: &[Value]| {
        driver.append(block, Inst::new(op, ty, operands.iter().copied()))
    };
    let allocated = if subject.ret == TypeId::VOID { i64 } else { subject.ret };
    let sink = Value::Inst(add(entry, Op::Alloca { allocated, align: None }, ptr, &[]));
    add(entry, Op::Br(body), TypeId::VOID, &[]);
    let left = add(body, Op::Phi(vec![entry, body]), i64, &[Value::Param(0)]);
    let result = Value::Inst(add(body, Op::Call(Box::new(call)), subject.ret, &operands));
    if subject.ret != TypeId::VOID {
        let volatile = Access { volatile: true, ..Access::default() };
        add(body, Op::Store(volatile), TypeId::VOID, &[result, sink]);
    }
    let fewer = Value::Inst(add(body, Op::Binary(BinOp::Sub), i64, &[Value::Inst(left), one]));
    let done = Value::Inst(add(body, Op::ICmp(IntPredicate::Eq), i1, &[fewer, zero]));
    add(body, Op::CondBr([exit, body]), TypeId::VOID, &[done]);
    add(exit, Op::Ret, TypeId::VOID, &[]);
    driver.insts[left].operands.push(fewer);
    let driver = module.add_global(Global::new(name, GlobalKind::Function(Box::new(driver))));
    // Both sides lie alike in the instruction cache.
    for function in [id, driver] {
        module.globals[function].align = Some(64);
    }
    Ok(module)
}

impl Program {
    pub fn of(before: Code, after: Code, version: LlvmVersion) -> Result<Self, String> {
        let triple = after.module.triple.as_deref().unwrap_or_default();
        let host = std::env::consts::ARCH;
        if after.architecture() != host {
            return Err(format!("this CPU is {host}, and the code is for `{triple}`"));
        }
        let input = choose_input(before, after)?;
        let module = |code, name| {
            let mut module = driver(code, name, &input)?;
            module.triple = Some(format!("{host}-unknown-linux-gnu"));
            module.layout = Default::default();
            Ok::<_, String>(print_module(&module, version))
        };
        let modules = [module(before, "lanehunt_before")?, module(after, "lanehunt_after")?];
        Ok(Self { modules, data: data(&input)? })
    }
}

/// Sums up `rounds`, each the nanoseconds of one call before and after.
pub fn summarize(cpu: String, rounds: &[[f64; 2]]) -> Result<Measured, String> {
    let quartiles = |figure: &dyn Fn(&[f64; 2]) -> f64| {
        let mut sorted: Vec<_> = rounds.iter().map(figure).collect();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1).ok_or("the timing program printed nothing")?;
        Ok::<_, String>([1, 2, 3].map(|quarter| (sorted[last * quarter / 4] * 1e3).round() / 1e3))
    };
    let [low, ratio, high] = quartiles(&|[before, after]| after / before)?;
    Ok(Measured {
        cpu,
        rounds: rounds.len(),
        before_nanoseconds: quartiles(&|round| round[0])?[1],
        after_nanoseconds: quartiles(&|round| round[1])?[1],
        ratio,
        spread: [low, high],
    })
}
