//! Holds the parser, the printer and the data layout against the real `opt`.

use std::fmt::Write;
use std::process::Command;

use lanehunt_ir::{GlobalKind, LlvmVersion, Value, print_module};

use crate::{COMMON, LATEST, TYPED_POINTERS, read, reprint};

/// What `opt` prints for `source`, without comment lines and lists of predecessors.
fn opt(version: u32, flags: &[&str], source: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source).unwrap();
    let program = format!("opt-{version}");
    let output =
        Command::new(&program).arg("-S").args(flags).stdin(file.reopen().unwrap()).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{program}: {complaint}\n{source}");
    let text = String::from_utf8(output.stdout).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with(';'));
    lines.flat_map(|line| [line.split("; preds").next().unwrap_or(line), "\n"]).collect()
}

#[test]
fn what_we_print_means_the_same_to_llvm() {
    for (version, source) in [(15, COMMON), (22, COMMON), (22, LATEST), (15, TYPED_POINTERS)] {
        let flags: &[&str] = if version == 15 { &["-opaque-pointers"] } else { &[] };
        let expected = opt(version, flags, source);
        assert_eq!(opt(version, flags, &reprint(source, version)), expected);
        assert_eq!(opt(version, flags, &reprint(&expected, version)), expected);
    }
}

#[test]
fn an_old_release_reads_what_we_print_for_it() {
    let printed = opt(15, &[], &reprint(LATEST, 15));
    for expected in [
        "ptr nocapture %p, ptr %q, float %f)",
        "%or = or i32 %a, 1",
        "@llvm.lifetime.start.p0(i64 -1, ptr %slot)",
        "(ptr %p, i32 16, <4 x i1> %mask, <4 x i32> <i32 3, i32 3, i32 3, i32 3>)",
        "(<4 x i32> %v, <4 x ptr> %ps, i32 1, <4 x i1> %mask)",
        "@llvm.experimental.stepvector.nxv4i32()",
    ] {
        assert!(printed.contains(expected), "no {expected} in\n{printed}");
    }
    for version in 16..22 {
        assert!(opt(22, &[], &reprint(LATEST, version)).contains("(ptr align 16 %p, <4 x i1>"));
    }
    assert!(opt(22, &[], &reprint(TYPED_POINTERS, 22)).contains("#dbg_value(ptr %n,"));
}

#[test]
fn inrange_is_kept_only_for_the_releases_that_spell_it_so() {
    let table = "@table = global { [2 x ptr] } zeroinitializer\n@slot = global";
    let old = format!(
        "{table} i8** getelementptr ({{ [2 x i8*] }}, ptr @table, i32 0, inrange i32 0, i32 1)"
    );
    let new = format!("{table} ptr getelementptr nuw inrange(-8, 8) (i8, ptr @table, i64 8)");
    for (source, own) in [(old, 15), (new, 22)] {
        for version in [15, 22] {
            let module = read(&source);
            let slot = module.extract(module.find("slot").unwrap());
            let printed = opt(version, &[], &print_module(&slot, LlvmVersion(version)));
            assert_eq!(printed.contains("inrange"), version == own, "{printed}");
        }
    }
}

#[test]
fn llvm_accepts_each_extracted_function() {
    for module in [read(COMMON), read(LATEST)] {
        for (id, _) in module.definitions() {
            let printed = opt(22, &[], &print_module(&module.extract(id), LlvmVersion::LATEST));
            assert!(printed.contains(&format!("@{}(", module.globals[id].name)));
        }
    }
}

#[test]
fn sizes_and_alignments_are_those_of_llvm() {
    let types = [
        "i1",
        "i24",
        "i64",
        "i65",
        "i128",
        "i300",
        "half",
        "double",
        "x86_fp80",
        "fp128",
        "ptr",
        "ptr addrspace(3)",
        "<3 x i1>",
        "<3 x i32>",
        "<2 x ptr>",
        "<5 x i24>",
        "<2 x i32>",
        "{}",
        "[3 x i24]",
        "[0 x i64]",
        "{ i8, i64, i8 }",
        "<{ i8, i64 }>",
        "{ i8, { i8 }, [2 x <3 x i8>] }",
    ];
    for layout in ["e", "E-p:32:32-p3:16:16-i64:64-f64:32:64-f80:32-v128:64-a:32", "e-i128:128"] {
        let mut source = format!("target datalayout = \"{layout}\"\n");
        for (index, ty) in types.iter().enumerate() {
            let offset = |gep: String| format!("ptrtoint (ptr getelementptr ({gep}) to i64)");
            let size = offset(format!("{ty}, ptr null, i32 1"));
            let align = offset(format!("{{ i8, {ty} }}, ptr null, i32 0, i32 1"));
            writeln!(source, "@t{index} = external global {ty}").unwrap();
            writeln!(source, "define i64 @size{index}() {{ %r = add i64 {size}, 0 ret i64 %r }}")
                .unwrap();
            writeln!(source, "define i64 @align{index}() {{ %r = add i64 {align}, 0 ret i64 %r }}")
                .unwrap();
        }
        let module = read(&opt(22, &["-passes=instcombine"], &source));
        let global = |name: String| &module.globals[module.find(&name).unwrap()];
        let folded = |name| {
            let result: Value =
                global(name).function().unwrap().body().next().unwrap().1.operands[0];
            module.as_int(result).unwrap() as u64
        };
        for (index, name) in types.iter().enumerate() {
            let GlobalKind::Variable(variable) = &global(format!("t{index}")).kind else {
                panic!()
            };
            let size = module.layout.alloc_size(&module.types, variable.ty).unwrap().min;
            let align = module.layout.abi_align(&module.types, variable.ty);
            let expected = (folded(format!("size{index}")), folded(format!("align{index}")));
            assert_eq!((size, align), expected, "{name} under {layout}");
        }
    }
}
