//! What lanes compute, against `lli-22`; and each `vp.` form against the plain one.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use lanehunt_refine::Outcome;
use lanehunt_semantics::{Format, intrinsic_stem, intrinsic_stems};

use crate::{assert_none, corpus, module, run_with};

const INTEGERS: &[&str] = &["i5", "i16", "i33", "i64"];
const FLOATS: &[&str] = &["half", "float", "double"];
const LIBRARY: &str = "sin cos tan exp exp2 log log2 log10";

/// An operation on the first `arity` of `%a`, `%b` and `%c`.
struct Case {
    /// An opcode or the stem of an intrinsic.
    name: &'static str,
    form: Form,
    arity: usize,
    input: &'static str,
    output: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Instruction,
    Compare(&'static str),
    Cast,
    /// With this text after the operands.
    Intrinsic(&'static str),
    WithOverflow,
    Reduction {
        predicated: bool,
    },
}

fn cases() -> Vec<Case> {
    use Form::*;
    let mut cases = Vec::new();
    let mut add = |names: &'static str, form, arity, inputs: &[&'static str], output: Option<_>| {
        for (name, &input) in
            names.split(' ').flat_map(|name| inputs.iter().map(move |input| (name, input)))
        {
            cases.push(Case { name, form, arity, input, output: output.unwrap_or(input) });
        }
    };
    add("add sub mul udiv sdiv urem srem shl lshr ashr and or xor", Instruction, 2, INTEGERS, None);
    add("fadd fsub fmul fdiv frem", Instruction, 2, FLOATS, None);
    add("fneg", Instruction, 1, FLOATS, None);
    for predicate in "eq ne ugt uge ult ule sgt sge slt sle".split(' ') {
        add("icmp", Compare(predicate), 2, &["i5"], Some("i1"));
    }
    for predicate in "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno".split(' ') {
        add("fcmp", Compare(predicate), 2, &["float"], Some("i1"));
    }
    add("trunc", Cast, 1, &["i33"], Some("i5"));
    add("zext sext", Cast, 1, &["i5"], Some("i33"));
    add("fptrunc", Cast, 1, &["double"], Some("float"));
    add("fptrunc", Cast, 1, &["float"], Some("half"));
    add("fpext", Cast, 1, &["half", "float"], Some("double"));
    for integer in ["i5", "i64"] {
        add("fptosi fptoui", Cast, 1, FLOATS, Some(integer));
        add("fptosi.sat fptoui.sat", Intrinsic(""), 1, FLOATS, Some(integer));
    }
    for float in ["float", "double"] {
        add("sitofp uitofp", Cast, 1, INTEGERS, Some(float));
    }
    add(
        "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat",
        Intrinsic(""),
        2,
        INTEGERS,
        None,
    );
    add("fshl fshr", Intrinsic(""), 3, INTEGERS, None);
    add("ctpop bitreverse", Intrinsic(""), 1, INTEGERS, None);
    add("bswap", Intrinsic(""), 1, &["i16", "i48", "i64"], None);
    add("abs ctlz cttz", Intrinsic(", i1 false"), 1, INTEGERS, None);
    add("scmp ucmp", Intrinsic(""), 2, INTEGERS, Some("i5"));
    add("sadd uadd ssub usub smul umul", WithOverflow, 2, INTEGERS, Some("i1"));
    add(
        "fabs sqrt canonicalize floor ceil trunc round roundeven rint nearbyint",
        Intrinsic(""),
        1,
        FLOATS,
        None,
    );
    add(
        "copysign minnum maxnum minimum maximum minimumnum maximumnum",
        Intrinsic(""),
        2,
        FLOATS,
        None,
    );
    add("fma fmuladd", Intrinsic(""), 3, &FLOATS[1..], None);
    for classes in [", i32 2", ", i32 180", ", i32 840"] {
        add("is.fpclass", Intrinsic(classes), 1, FLOATS, Some("i1"));
    }
    add(LIBRARY, Intrinsic(""), 1, &["double"], None);
    add("pow", Intrinsic(""), 2, &["double"], None);
    for form in [false, true].map(|predicated| Reduction { predicated }) {
        add("add mul and or xor smin smax umin umax", form, 3, &["i16"], None);
        add("fadd fmul fmin fmax fminimum fmaximum", form, 3, &["float"], None);
    }
    cases
}

fn format_of(ty: &str) -> Option<Format> {
    [Format::Half, Format::Single, Format::Double]
        .get(FLOATS.iter().position(|&float| float == ty)?)
        .copied()
}

fn width_of(ty: &str) -> u32 {
    format_of(ty).map_or_else(|| ty[1..].parse().unwrap(), Format::width)
}

fn operands(ty: &str, arity: usize) -> String {
    ["a", "b", "c"][..arity]
        .iter()
        .map(|name| format!("{ty} %{name}"))
        .collect::<Vec<_>>()
        .join(", ")
}

impl Case {
    /// The instructions that make `%r`, where the types may stand for vectors.
    fn body(&self, input: &str, output: &str) -> String {
        let Self { name, arity, .. } = *self;
        let all = operands(input, arity);
        match self.form {
            Form::Instruction => format!("%r = {name} {input} {}", ["%a", "%a, %b"][arity - 1]),
            Form::Compare(predicate) => format!("%r = {name} {predicate} {input} %a, %b"),
            Form::Cast => format!("%r = {name} {all} to {output}"),
            Form::Intrinsic(rest) => format!("%r = call {output} @llvm.{name}({all}{rest})"),
            Form::WithOverflow => format!(
                "%both = call {{ {input}, i1 }} @llvm.{name}.with.overflow({all})
                 %r = extractvalue {{ {input}, i1 }} %both, 1"
            ),
            Form::Reduction { predicated } => {
                let (family, start, guard) = match (predicated, name) {
                    (true, _) => {
                        ("vp", format!("{input} %a, "), ", <2 x i1> <i1 true, i1 false>, i32 2")
                    }
                    (_, "fadd" | "fmul") => ("vector", format!("{input} %a, "), ""),
                    _ => ("vector", String::new(), ""),
                };
                format!(
                    "%one = insertelement <2 x {input}> poison, {input} %b, i32 0
                     %two = insertelement <2 x {input}> %one, {input} %c, i32 1
                     %r = call {input} @llvm.{family}.reduce.{name}({start}<2 x {input}> %two{guard})"
                )
            }
        }
    }

    /// A function from bits to bits, which gives all ones for any NaN.
    fn on_words(&self, index: usize) -> String {
        let Self { input, output, .. } = *self;
        let resize = |name, ty| if width_of(ty) == 64 { "bitcast" } else { name };
        let (from, to) = (width_of(input), width_of(output));
        let mut text = format!("define i64 @f{index}(i64 %wa, i64 %wb, i64 %wc) {{\n");
        for name in ["a", "b", "c"] {
            writeln!(text, "%n{name} = {} i64 %w{name} to i{from}", resize("trunc", input))
                .unwrap();
            writeln!(text, "%{name} = bitcast i{from} %n{name} to {input}").unwrap();
        }
        let is_nan =
            format_of(output).map_or("or i1 0, 0".into(), |_| format!("fcmp uno {output} %r, %r"));
        format!(
            "{text}{}\n%nan = {is_nan}\n%bits = bitcast {output} %r to i{to}\n%word = {} i{to} %bits to i64
             %result = select i1 %nan, i64 -1, i64 %word\nret i64 %result\n}}\n",
            self.body(input, output),
            resize("zext", output),
        )
    }

    /// `@plain` on four lanes, and `@guarded` on lanes 0 and 2 of them.
    fn predicated(&self) -> Option<String> {
        let [input, output] = [self.input, self.output].map(|ty| format!("<4 x {ty}>"));
        let (name, rest) = match self.form {
            Form::Intrinsic(_) if self.name == "trunc" => ("roundtozero", String::new()),
            Form::Intrinsic(rest) => (self.name, rest.to_owned()),
            Form::Compare(predicate) => (self.name, format!(", metadata !\"{predicate}\"")),
            Form::Instruction | Form::Cast => (self.name, String::new()),
            Form::WithOverflow | Form::Reduction { .. } => return None,
        };
        let (all, plain) = (operands(&input, self.arity), self.body(&input, &output));
        Some(format!(
            "define {output} @plain({all}) {{\n{plain}
               %kept = shufflevector {output} %r, {output} poison, <4 x i32> <i32 0, i32 4, i32 2, i32 4>
               ret {output} %kept\n}}
             define {output} @guarded({all}) {{
               %r = call {output} @llvm.vp.{name}({all}{rest}, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i32 3)
               ret {output} %r\n}}"
        ))
    }
}

fn sample(rng: &mut fastrand::Rng, ty: &str) -> u64 {
    let Some(format) = format_of(ty) else {
        let sign = 1u64 << (width_of(ty) - 1);
        let options = [0, 1, u64::MAX, sign, sign - 1, rng.u64(..8), rng.u64(..), rng.u64(..)];
        return options[rng.usize(..options.len())];
    };
    let [tie, any] =
        [f64::from(rng.u8(..40)) / 2.0, rng.f64() * 300.0].map(|value| format.narrow(value));
    let (infinity, finite) = (format.infinity(), rng.u64(..format.infinity()));
    let options = [0, 1, infinity, infinity - 1, format.quiet_nan(), tie, tie, any, any, finite];
    options[rng.usize(..options.len())] | if rng.bool() { format.sign_bit() } else { 0 }
}

/// What each call in a table of `{ function, a, b, c }` returns under `lli`.
fn under_lli(functions: &str, table: &[String]) -> Vec<i64> {
    let (count, rows) = (table.len(), table.join(",\n"));
    let text = format!(
        r#"%row = type {{ ptr, i64, i64, i64 }}
        {functions}
        @table = constant [{count} x %row] [{rows}]
        @format = constant [6 x i8] c"%lld\0A\00"
        declare i32 @printf(ptr, ...)
        define i32 @main() {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %at = getelementptr %row, ptr @table, i64 %i
          %call = load %row, ptr %at
          %f = extractvalue %row %call, 0
          %a = extractvalue %row %call, 1
          %b = extractvalue %row %call, 2
          %c = extractvalue %row %call, 3
          %r = call i64 %f(i64 %a, i64 %b, i64 %c)
          call i32 (ptr, ...) @printf(ptr @format, i64 %r)
          %next = add i64 %i, 1
          %done = icmp eq i64 %next, {count}
          br i1 %done, label %exit, label %loop
        exit:
          ret i32 0
        }}"#
    );
    let lli = Command::new("lli-22").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut lli = lli.expect("lli-22 is needed; scripts/test installs it");
    lli.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = lli.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn lanes_compute_what_lli_does() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut functions, mut table, mut ours) = (String::new(), Vec::new(), Vec::new());
    for (index, case) in cases().iter().enumerate() {
        let (text, before) = (case.on_words(index), table.len());
        let module = module(&text);
        let is_approximate = case.name == "pow" || LIBRARY.split(' ').any(|name| name == case.name);
        for _ in 0..64 {
            let [a, b, c] = std::array::from_fn(|_| sample(&mut rng, case.input) as i64);
            let report = run_with(&module, &format!("f{index}"), &[a, b, c]);
            // Undefined behaviour, poison and choices leave `lli` free.
            if let Outcome::Returned { value } = report.outcome
                && let Ok(value) = value.parse::<i64>()
                && (is_approximate || !report.made_choices)
            {
                table.push(format!("%row {{ ptr @f{index}, i64 {a}, i64 {b}, i64 {c} }}"));
                ours.push((value, case.body(case.input, case.output)));
            }
        }
        assert!(table.len() >= before + 8, "too few results to compare:\n{text}");
        functions += &text;
    }
    let theirs = under_lli(&functions, &table);
    assert_eq!(theirs.len(), ours.len());
    let rows =
        ours.iter().zip(theirs).zip(&table).filter(|(((ours, _), theirs), _)| ours != theirs);
    let failures =
        rows.map(|(((ours, body), theirs), row)| format!("{body} on {row}: {ours}, not {theirs}"));
    assert_none(&failures.collect::<Vec<_>>());
}

#[test]
fn a_predicated_operation_is_the_plain_one_on_the_lanes_that_are_on() {
    for (text, arity) in cases().iter().filter_map(|case| Some((case.predicated()?, case.arity))) {
        let module = module(&text);
        let plain = run_with(&module, "plain", &["<7, 1, 3, 1>", "<2, 1, 4, 1>", "1"][..arity]);
        // Not even a division looks at the lanes that are off.
        let guarded =
            run_with(&module, "guarded", &["<7, 0, 3, 0>", "<2, 0, 4, poison>", "1"][..arity]);
        assert!(
            matches!(&plain.outcome, Outcome::Returned { value } if !value.starts_with("<poison")),
            "{text}"
        );
        assert_eq!(guarded.outcome, plain.outcome, "{text}");
    }
}

#[test]
fn every_intrinsic_is_run_by_some_test() {
    let generated = cases()
        .into_iter()
        .flat_map(|case| [case.on_words(0), case.predicated().unwrap_or_default()]);
    let text: String = corpus("runs").into_iter().map(|(_, text)| text).chain(generated).collect();
    let called: BTreeSet<_> = text.split(['@', '(']).filter_map(intrinsic_stem).collect();
    let untested = intrinsic_stems().filter(|stem| !called.contains(stem));
    assert_none(&untested.map(str::to_owned).collect::<Vec<_>>());
}
