//! A `main` that calls a miscompiled function on its witness, and prints the value that goes wrong.

use std::fmt::Write;

use lanehunt_ir::{GlobalKind, Module, Type, parse, print_type, verify};
use lanehunt_passes::{Outcome, Runner};
use lanehunt_refine::{Kind, Miscompile, RunInput, Subject, Witness, run};

use crate::{Error, Reproducer};

const MOST_BYTES: u64 = 1 << 20;
/// An object keeps its address modulo this.
const ALIGNMENT: u64 = 64;

/// The passes leave these two alone, so that only the function under test changes.
const MAIN: &str = r#"
@format = private constant [6 x i8] c"%lld\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() noinline optnone {
  %value = call i64 @observe()
  %count = call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret i32 0
}
"#;

pub(crate) struct Demo {
    pub text: String,
    /// What it prints, without the pass and with it.
    pub expected: String,
    pub actual: String,
}

/// The address that a witness spells as `obj1+4` or `@g+0`.
fn address(witness: &Witness, text: &str) -> Option<String> {
    let (name, offset) = text.split_at(text.rfind(['+', '-'])?);
    let object = witness.objects.iter().find(|object| object.name == name)?;
    let skew = if name.starts_with('@') { 0 } else { skew(&object.address)? as i64 };
    let offset = offset.parse::<i64>().ok()?.wrapping_add(skew);
    Some(format!("getelementptr (i8, ptr @{}, i64 {offset})", name.trim_start_matches('@')))
}

fn skew(address: &str) -> Option<u64> {
    Some(u64::from_str_radix(address.strip_prefix("0x")?, 16).ok()? % ALIGNMENT)
}

fn bits_of(ty: &str) -> Option<u64> {
    match ty {
        "half" | "bfloat" => Some(16),
        "float" => Some(32),
        "double" => Some(64),
        _ => ty.strip_prefix('i')?.parse().ok(),
    }
}

/// A lane of a witness as a constant of type `ty`.
fn constant(witness: &Witness, ty: &str, lane: &str) -> Option<String> {
    let value = match (ty, lane.strip_prefix("nan:0x")) {
        ("ptr", _) if lane != "null" => address(witness, lane)?,
        (_, Some(bits)) => {
            format!("bitcast (i{} {} to {ty})", bits_of(ty)?, u64::from_str_radix(bits, 16).ok()?)
        }
        ("double", _) => format!("0x{:016X}", lane.parse::<f64>().ok()?.to_bits()),
        ("half" | "bfloat" | "float", _) => {
            format!("0x{:016X}", f64::from(lane.parse::<f32>().ok()?).to_bits())
        }
        _ => lane.to_owned(),
    };
    Some(format!("{ty} {value}"))
}

/// The objects of the witness, and `@observe`, which returns the bits at the place of the fault.
fn observer(subject: Subject, fault: &Miscompile) -> Option<String> {
    let (module, function, witness) = (subject.module, subject.function(), &fault.witness);
    let (mut globals, mut body) = (String::new(), String::new());
    for object in witness.objects.iter().filter(|object| !object.initialized) {
        let name = &object.name;
        let size = Some(object.size).filter(|&size| size <= MOST_BYTES)?;
        match name.strip_prefix('@').map(|name| module.find(name)) {
            Some(Some(id)) if matches!(module.globals[id].kind, GlobalKind::Variable(_)) => {
                writeln!(body, "  store [{size} x i8] zeroinitializer, ptr {name}").ok()?;
            }
            Some(_) => {}
            None => {
                let size = size + skew(&object.address)?;
                let array = format!("[{size} x i8] zeroinitializer, align {ALIGNMENT}");
                writeln!(globals, "@{name} = global {array}").ok()?;
            }
        }
        for values in &object.contents {
            let stride = bits_of(&values.ty).unwrap_or(64).div_ceil(8);
            for (offset, lane) in (values.offset..).step_by(stride as usize).zip(&values.values) {
                let (value, at) = (
                    constant(witness, &values.ty, lane)?,
                    address(witness, &format!("{name}+{offset}"))?,
                );
                if !["0", "0.0"].contains(&lane.as_str()) {
                    writeln!(body, "  store {value}, ptr {at}, align 1").ok()?;
                }
            }
        }
    }
    let argument = |(param, argument): (&lanehunt_ir::Param, &lanehunt_refine::WitnessArgument)| {
        let scalar = print_type(&module.types, module.types.scalar(param.ty));
        let Type::Vector { .. } = module.types[param.ty] else {
            return constant(witness, &scalar, &argument.value);
        };
        let lanes = argument.value.trim_matches(['<', '>']).split(", ");
        let lanes: Option<Vec<_>> = lanes.map(|lane| constant(witness, &scalar, lane)).collect();
        Some(format!("{} <{}>", print_type(&module.types, param.ty), lanes?.join(", ")))
    };
    let arguments: Option<Vec<_>> =
        function.params.iter().zip(&witness.arguments).map(argument).collect();
    let ret = print_type(&module.types, function.ret);
    let call = format!("call {ret} @{}({}) noinline", subject.name(), arguments?.join(", "));

    let ty = fault.source.value.split(' ').next()?;
    let bits = bits_of(ty).filter(|&bits| bits <= 64)?;
    let lines = if fault.kind == Kind::WrongMemory {
        let (object, offset) = fault.place.rsplit_once('+')?;
        let start = offset.parse::<u64>().ok()? / bits.div_ceil(8) * bits.div_ceil(8);
        let at = address(witness, &format!("{object}+{start}"))?;
        format!("  {call}\n  %bits = load i{bits}, ptr {at}, align 1")
    } else {
        let lane = match (&module.types[function.ret], fault.place.split(' ').nth(1)?) {
            (Type::Vector { .. }, lane) => {
                format!("extractelement {ret} %result, i64 {}", lane.parse().unwrap_or(0))
            }
            (_, "result") => format!("bitcast {ty} %result to {ty}"),
            (_, lane) => format!("extractvalue {ret} %result, {lane}"),
        };
        format!("  %result = {call}\n  %lane = {lane}\n  %bits = bitcast {ty} %lane to i{bits}")
    };
    let widen = if bits == 64 {
        "bitcast"
    } else if bits == 1 {
        "zext"
    } else {
        "sext"
    };
    Some(format!(
        "\n{globals}\ndefine i64 @observe() noinline optnone {{\n{body}{lines}\n  \
         %value = {widen} i{bits} %bits to i64\n  ret i64 %value\n}}\n"
    ))
}

/// What `@observe` returns in the interpreter, if LLVM allows no other outcome.
fn observe(text: &str) -> Option<String> {
    let module = parse(text).ok().filter(|module| verify(module).is_ok())?;
    let input = RunInput::Arguments { values: &[], vscale: None };
    let report = run(Subject::find(&module, "observe")?, input, None, false).ok()?;
    match report.outcome {
        lanehunt_refine::Outcome::Returned { value } if !report.made_choices => {
            value.parse::<i64>().is_ok().then_some(value)
        }
        _ => None,
    }
}

fn runs_here(module: &Module) -> bool {
    module.triple.as_ref().is_none_or(|triple| triple.starts_with(std::env::consts::ARCH))
}

impl Demo {
    /// `None` unless the fault is a wrong value that this machine's `lli` would show.
    pub fn new(
        runner: &mut Runner,
        reduced: &Reproducer,
        fault: &Miscompile,
    ) -> Result<Option<Self>, Error> {
        let written = || {
            let module = parse(&reduced.text).ok().filter(runs_here)?;
            let is_plain = matches!(fault.kind, Kind::WrongValue | Kind::WrongMemory)
                && !fault.witness.holds_poison()
                && fault.witness.vscale.is_none();
            let subject =
                Subject::find(&module, &reduced.judgement.function).filter(|_| is_plain)?;
            let links = |global: &lanehunt_ir::Global| match &global.kind {
                GlobalKind::Function(it) => {
                    !it.is_declaration() || global.name.starts_with("llvm.")
                }
                GlobalKind::Variable(it) => it.initializer.is_some(),
                _ => false,
            };
            module.globals.values().all(links).then_some(())?;
            let text = format!("{}{}{MAIN}", reduced.text, observer(subject, fault)?);
            Some((observe(&text)?, text))
        };
        let Some((expected, text)) = written() else { return Ok(None) };
        let Outcome::Output(output) = runner.run(&reduced.flags, text.as_bytes())? else {
            return Ok(None);
        };
        let actual = observe(&output).filter(|actual| *actual != expected);
        Ok(actual.map(|actual| Self { text, expected, actual }))
    }
}
