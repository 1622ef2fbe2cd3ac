//! Known faults, renamed and buried in generated code, come out again in their own groups.
//!
//! `BURIALS` sets the ways in which each is buried. `BURIAL_LLVMS` names the LLVMs, with commas
//! between; a fault is tried with the first of them that has it. `BURIAL_CASES` lists how the names
//! of the faults start.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs};

use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::{LlvmVersion, Module, TypeId, parse, print_module};

use crate::{Desk, library_22};

/// What every release reads.
const OLDEST: LlvmVersion = LlvmVersion(15);

/// Gives each local a name that starts with `prefix`.
fn rename(module: &mut Module, prefix: &str) {
    let mut names = (0..).map(|number| format!("{prefix}{number}").into());
    for function in module.globals.values_mut().filter_map(|global| global.function_mut()) {
        function.params.iter_mut().for_each(|param| param.name = names.next());
        function.blocks.values_mut().for_each(|block| block.name = names.next());
        let results = function.insts.values_mut().filter(|inst| inst.ty != TypeId::VOID);
        results.for_each(|inst| inst.name = names.next());
    }
}

/// A module's text, cut up at its last function.
struct Parts {
    others: String,
    /// Up to the parameters, the parameters, and what follows them.
    header: [String; 3],
    body: Vec<String>,
}

impl Parts {
    fn of(text: &str) -> Self {
        let (before, function) = text.split_at(text.rfind("define ").unwrap());
        let (function, after) = function.split_once("\n}\n").unwrap();
        let (header, body) = function.split_once('\n').unwrap();
        let open = header.find('@').map(|name| name + header[name..].find('(').unwrap()).unwrap();
        let mut depth = 0;
        let length = header[open..].find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        });
        let close = open + length.unwrap();
        Self {
            others: before.to_owned() + after,
            header: [&header[..=open], &header[open + 1..close], &header[close..]]
                .map(str::to_owned),
            body: body.lines().map(str::to_owned).collect(),
        }
    }

    fn entry(&self) -> &str {
        self.body[0].trim_end_matches(':')
    }

    fn returns(&self) -> Vec<&str> {
        self.body.iter().filter(|line| line.starts_with("  ret ")).map(String::as_str).collect()
    }

    fn body_with(&self, instead_of_return: impl Fn(&str) -> String) -> String {
        let line =
            |line: &String| line.strip_prefix("  ret ").map_or(line.clone(), &instead_of_return);
        self.body.iter().map(|it| line(it) + "\n").collect()
    }
}

/// A generated function, with no name or number in common with a case.
fn host(seed: u64) -> Parts {
    let mut module = from_seed(Target::ALL[seed as usize % 3], OLDEST, 77, seed).module;
    rename(&mut module, "host");
    let is_own = |name: &str| !name.starts_with("llvm.");
    module.rename_globals(|_, it| is_own(&it.name).then(|| format!("host.{}", it.name).into()));
    for function in module.globals.values_mut().filter_map(|global| global.function_mut()) {
        function.attrs.function = Default::default();
    }
    (module.triple, module.layout) = Default::default();
    let text = print_module(&module, OLDEST);
    Parts::of(
        &('0'..='9')
            .fold(text, |text, it| text.replace(&format!("!{it}"), &format!("!\0{it}")))
            .replace('\0', "90"),
    )
}

/// The case's last function with a host's code before or after its own, and the host alone.
fn bury(case: &str, seed: u64) -> [String; 2] {
    let mut module = parse(case).unwrap();
    rename(&mut module, &format!("s{seed}."));
    // Old spellings of intrinsics are kept as they are written.
    let (case, host) = (Parts::of(&print_module(&module, LlvmVersion::LATEST)), host(seed));
    let is_new = |line: &&str| {
        let declared = line.strip_prefix("declare ").and_then(|it| it.split(['@', '(']).nth(1));
        declared.is_none_or(|name| !case.others.contains(&format!("@{name}(")))
    };
    let others: String = host.others.lines().filter(is_new).map(|it| format!("{it}\n")).collect();
    let host_then = |next: &str| {
        host.body_with(|value| match value {
            "void" => next.to_owned(),
            value => format!("  store {value}, ptr %result, align 1\n{next}"),
        })
    };
    let body = match case.returns()[..] {
        [only] if seed.is_multiple_of(2) => {
            case.body_with(|_| format!("  br label %{}", host.entry())) + &host_then(only)
        }
        _ => host_then(&format!("  br label %{}", case.entry())) + &case.body.join("\n"),
    };
    let [start, params, end] = &case.header;
    let params = [&host.header[1], "ptr %result", params].map(str::to_owned);
    let params = params.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(", ");
    let targets =
        case.others.lines().filter(|it| it.starts_with("target ") || it.starts_with("attributes "));
    let targets: String = targets.map(|line| format!("{line}\n")).collect();
    let attributes = end.split(' ').find(|word| word.starts_with('#')).unwrap_or_default();
    let alone =
        format!("define void @f({params}) {attributes} {{\n{}}}\n", host_then("  ret void"));
    [
        format!("{}{others}\n{start}{params}{end}\n{body}\n}}\n", case.others),
        targets + &host.others + &alone,
    ]
}

#[test]
fn a_buried_fault_falls_into_few_groups_and_into_none_of_another() {
    let ways: usize = env::var("BURIALS").map_or(2, |it| it.parse().unwrap());
    // MLIR is too slow to start for every run of the tests.
    let prefixes = env::var("BURIAL_CASES").unwrap_or_else(|_| "slp,lv,gep,inline".to_owned());
    let llvms = env::var("BURIAL_LLVMS").unwrap_or_else(|_| library_22());
    let desk = Desk::new();
    let version = |llvm: &str| {
        let doctor = desk.write("empty.ll", "define void @f() {\n  ret void\n}\n");
        let ran = doctor.run(&format!("check --llvm {llvm} empty.ll -- -passes=verify")).exits(0);
        ran.stdout.split(' ').nth(1).unwrap().to_owned()
    };
    let llvms: Vec<_> = llvms.split(',').map(|llvm| (llvm, version(llvm))).collect();
    let mut causes = BTreeMap::<String, BTreeSet<String>>::new();
    let mut widest = 0;
    for path in crate::known_faults() {
        let (name, text) =
            (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let header = |key: &str| text.lines().find(|line| line.starts_with(key)).unwrap();
        let is_bad =
            |(_, version): &&(_, String)| header("; bad:").split(' ').any(|it| it == version);
        let is_due = prefixes.split(',').any(|prefix| name.starts_with(prefix));
        let Some((llvm, _)) = llvms.iter().find(is_bad).filter(|_| is_due) else { continue };
        let run = |command: &str, module: &str| {
            desk.write("buried.ll", format!("{}\n{module}", header("; RUN:")));
            desk.run(&format!("{command} --json --llvm {llvm} buried.ll"))
        };
        let mut groups = Vec::new();
        for seed in 0..ways as u64 * 20 {
            let [buried, host] = bury(&text, seed);
            // A host may keep the pass from the buried fault, or have one of its own.
            if groups.len() < ways && run("check --oracle test", &buried).status == 1 {
                let line = run("reduce", &buried).exits(0).lines().remove(0);
                let group = line["group"].as_str().unwrap().to_owned();
                if groups.contains(&group) || run("check --oracle test", &host).status == 0 {
                    groups.push(group);
                }
            }
        }
        let distinct = BTreeSet::from_iter(groups.iter().cloned());
        println!("{name}: {} ways, {distinct:?}", groups.len());
        assert_eq!(groups.len(), ways, "{name}");
        widest = widest.max(distinct.len());
        distinct
            .into_iter()
            .for_each(|group| _ = causes.entry(group).or_default().insert(name.to_owned()));
    }
    assert!(!causes.is_empty() && widest <= 3.min(ways / 2 + 1), "{widest} groups");
    causes.retain(|_, cases| cases.len() > 1);
    assert!(causes.is_empty(), "{causes:#?}");
}
