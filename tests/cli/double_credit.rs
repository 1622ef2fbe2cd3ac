//! An `opt` whose SLP credits a gather's address savings twice, as a release of LLVM once did.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::Desk;

/// SLP credits one for the GEP of each gathered lane. This adds as much again to a function's first
/// remark, which comes before the prices that show its gathers.
const DOUBLE_CREDIT: &str = r#"
real "$@" 2>log; status=$?
awk '
  function flush(  i) {
    for (i = 1; i <= count; i++) {
      if (lanes && match(held[i], /with cost -?[0-9]+/)) {
        cost = substr(held[i], RSTART + 10, RLENGTH - 10) - lanes
        sub(/with cost -?[0-9]+/, "with cost " cost, held[i]); lanes = 0
      }
      print held[i]
    }
    count = lanes = 0
  }
  /^Cached assumptions/ { flush() }
  match($0, /@llvm.masked.gather.v[0-9]+/) { lanes += substr($0, RSTART + 21, RLENGTH - 21) }
  { held[++count] = $0 }
  END { flush() }' log >&2
exit $status"#;

/// The generator's SLP programs, joined into a module for each triple.
fn modules(desk: &Desk, programs: usize) -> Vec<String> {
    let mut modules = BTreeMap::<String, String>::new();
    for program in desk.run(&format!("gen cost --llvm 22 --json --programs {programs}")).lines() {
        let (text, number) = (program["ir"].as_str().unwrap(), &program["program"]);
        let (head, rest) = text.split_once("define").unwrap();
        let (function, attributes) = rest.split_once("attributes #0 = {").unwrap();
        if head.contains("slp-vectorizer") {
            let function = function.replace("#0", attributes.trim_end().trim_end_matches('}'));
            *modules.entry(head.to_owned()).or_default() +=
                &format!("define{}", function.replace("@f(", &format!("@f{number}(")));
        }
    }
    modules.into_iter().map(|(head, functions)| head + &functions).collect()
}

fn has(line: &Value, list: &str, key: &str, value: &str) -> bool {
    line[list].as_array().unwrap().iter().any(|it| it[key].as_str().unwrap().contains(value))
}

/// One function of unrolled code that gathers `lanes` values and sums or stores them.
fn kernel(name: &str, ty: &str, lanes: usize, index: &str, scales: bool, sums: bool) -> String {
    let (mul, add) = if ty.starts_with('i') { ("mul", "add") } else { ("fmul fast", "fadd fast") };
    let (mut body, mut sum) = (String::new(), "%x0".to_owned());
    for k in 0..lanes {
        let at =
            |array: &str, ty: &str| format!("%{array}{k} = getelementptr {ty}, ptr %{array}, i64");
        body += &match index {
            "i64" => format!("{} {k}\n%e{k} = load i64, ptr %ix{k}\n", at("ix", index)),
            _ => format!(
                "{} {k}\n%i{k} = load {index}, ptr %ix{k}\n%e{k} = sext {index} %i{k} to i64\n",
                at("ix", index)
            ),
        };
        let gathered = if scales { "v" } else { "x" };
        body += &format!("{} %e{k}\n%{gathered}{k} = load {ty}, ptr %a{k}\n", at("a", ty));
        if scales {
            body += &format!("{} {k}\n%w{k} = load {ty}, ptr %b{k}\n", at("b", ty));
            body += &format!("%x{k} = {mul} {ty} %v{k}, %w{k}\n");
        }
        if !sums {
            body += &format!("{} {k}\nstore {ty} %x{k}, ptr %o{k}\n", at("o", ty));
        } else if k > 0 {
            body += &format!("%s{k} = {add} {ty} {sum}, %x{k}\n");
            sum = format!("%s{k}");
        }
    }
    let (result, value) = if sums { (ty, sum) } else { ("void", String::new()) };
    format!(
        "define {result} @{name}(ptr noalias %a, ptr noalias %ix, ptr noalias %b, ptr noalias %o) {{\n\
         {body}ret {result} {value}\n}}\n"
    )
}

fn kernels(cpu: &str) -> String {
    let mut module = format!("; RUN: opt -passes=slp-vectorizer {cpu} -S %s\n");
    for ty in ["i32", "i64", "float", "double"] {
        for (lanes, index) in [4, 8, 16].into_iter().flat_map(|it| [(it, "i32"), (it, "i64")]) {
            for (scales, sums) in [(false, false), (false, true), (true, false), (true, true)] {
                let name = format!("{ty}.{lanes}.{index}.{scales}.{sums}");
                module += &kernel(&name, ty, lanes, index, scales, sums);
            }
        }
    }
    module
}

#[derive(Debug)]
struct Counts {
    functions: usize,
    /// Those in which SLP made a gather, and those of them without a chain of insertelements.
    gathers: usize,
    judged: usize,
    /// Over-claims with the wrapper, and the patterns of those without it.
    caught: usize,
    honest: Vec<String>,
}

fn count(desk: &Desk, modules: impl IntoIterator<Item = String>) -> Counts {
    let (mut honest, mut doubled) = (Vec::new(), Vec::new());
    for module in modules {
        desk.write("all.ll", module);
        for (script, lines) in [("", &mut honest), (DOUBLE_CREDIT, &mut doubled)] {
            lines.extend(desk.stand_in(script).run("cost all.ll --json --llvm ./opt").lines());
        }
    }
    let overclaim = |line: &Value| {
        let found = line["suspicions"].as_array()?.iter().find(|it| it["check"] == "overclaim")?;
        Some(found["pattern"].as_str()?.to_owned())
    };
    doubled.retain(|line| has(line, "after", "text", ".gather."));
    let counts = Counts {
        functions: honest.len(),
        gathers: doubled.len(),
        judged: doubled.iter().filter(|line| !has(line, "not_run", "reason", "a chain of")).count(),
        caught: doubled.iter().filter_map(overclaim).count(),
        honest: honest.iter().filter_map(overclaim).collect(),
    };
    println!("{counts:?}");
    counts
}

#[test]
fn indexed_gathers_are_flagged_just_when_their_addresses_count_twice() {
    let x86 = ["-mtriple=x86_64 -mcpu=skylake", "-mtriple=x86_64 -mcpu=skylake-avx512"];
    // The misses are short dot products of floats, where SLP reckons with fused multiplies.
    for (cpus, percent) in [(&x86[..], 95), (&["-mtriple=riscv64 -mattr=+v"], 90)] {
        let counts = count(&Desk::new(), cpus.iter().map(|cpu| kernels(cpu)));
        assert!(counts.gathers >= 90 && counts.caught * 100 >= counts.gathers * percent);
        assert!(counts.honest.len() * 100 < counts.gathers);
    }
}

/// Here SLP often claims less than it saves, and a doubled credit can hide in the difference.
#[test]
fn so_are_most_generated_gathers() {
    let desk = Desk::new();
    let counts = count(&desk, modules(&desk, 600));
    assert!(counts.judged >= 100 && counts.caught * 100 >= counts.judged * 80);
    assert!(counts.honest.len() * 100 < counts.functions);
    // These are true: SLP takes a vector `zext` to be as free as a scalar one.
    assert!(counts.honest.iter().all(|pattern| pattern.contains("zero-extended")));
}
