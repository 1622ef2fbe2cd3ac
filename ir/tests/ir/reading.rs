use lanehunt_ir::{
    ConstKind, GlobalKind, Op, Value, print_block_label, print_inst, print_value, same_structure,
};

use crate::{COMMON, FIXTURES, LATEST, TYPED_POINTERS, read, reprint};

#[test]
fn line_ends_a_byte_order_mark_and_tabs_change_nothing() {
    for source in FIXTURES {
        let saved = format!("\u{feff}{}", source.replace('\n', " \r\n").replace(" i32", "\ti32"));
        assert_eq!(reprint(&saved, 22), reprint(source, 22));
    }
}

#[test]
fn same_structure_ignores_handles_and_nothing_else() {
    let module = read(COMMON);
    let shifted = read(&format!("!99 = !{{i77 1}}\n{COMMON}"));
    assert!(module != shifted && same_structure(&module, &shifted));
    for (from, to) in
        [("nuw nsw", "nuw"), ("i32 10}", "i32 11}"), ("x86-64", "v2"), ("%seen", "%s")]
    {
        assert!(!same_structure(&module, &read(&COMMON.replace(from, to))), "{from}");
    }
}

#[test]
fn literals_have_their_bits() {
    for (literal, expected) in [
        ("i8 -1", ConstKind::Int(255)),
        ("i16 s0x0FF", ConstKind::Int(0xffff)),
        ("i32 zeroinitializer", ConstKind::Int(0)),
        ("half -2.0", ConstKind::Float(0xc000)),
        ("half 0x3E70000000000000", ConstKind::Float(1)),
        ("bfloat 1.0", ConstKind::Float(0x3f80)),
        ("float 1.250000e-01", ConstKind::Float(0.125f32.to_bits().into())),
        ("float 0x7FF0000020000000", ConstKind::Float(0x7f80_0001)),
        ("fp128 0xL00000000000000003FFF000000000000", ConstKind::Float(0x3fff << 112)),
    ] {
        let module = read(&format!("@g = global {literal}"));
        let GlobalKind::Variable(variable) = &module.globals.last().unwrap().1.kind else {
            panic!()
        };
        assert_eq!(module.constants[variable.initializer.unwrap()].kind, expected, "{literal}");
    }
}

#[test]
fn what_is_unknown_is_kept() {
    let source = "define void @f(ptr shiny(1, 2) %p) brandnew {\n ret void, !odd !DIFuture(a: 1)\n}
        ^0 = module: (path: \"a.o\", hash: (0, 0)) ^1 = blockcount: 1";
    let printed = reprint(source, 22);
    for kept in ["ptr shiny(1, 2) %p", "{ brandnew }", "!odd !0", "!0 = !DIFuture(a: 1)"] {
        assert!(printed.contains(kept), "no {kept} in\n{printed}");
    }
    let module = read(COMMON);
    let calls = module.globals[module.find("calls").unwrap()].function().unwrap();
    let opaque = calls.body().filter(|(_, inst)| matches!(inst.op, Op::Opaque(_)));
    let opcodes: Vec<&str> = opaque.map(|(_, inst)| inst.op.keyword()).collect();
    assert_eq!(opcodes, ["alloca", "va_arg", "landingpad", "resume"]);
}

#[test]
fn unnamed_values_are_numbered_as_llvm_does() {
    let module = read("define i8 @f(i8) { fence acquire add i8 %0, -1 br label %3 ret i8 %2 }");
    let (_, function) = module.definitions().next().unwrap();
    let (sum, _) = function.body().nth(1).unwrap();
    assert_eq!(print_inst(&module, function, sum), "%2 = add i8 %0, -1");
    assert_eq!(print_value(&module, function, Value::Inst(sum)), "%2");
    assert_eq!(print_block_label(function, function.order[1]), "%3");
}

#[test]
fn extraction_takes_what_is_reached_and_no_more() {
    let names = |source, function| -> Vec<String> {
        let module = read(source);
        let part = module.extract(module.find(function).unwrap());
        part.globals.values().map(|global| global.name.to_string()).collect()
    };
    assert_eq!(names(COMMON, "flow"), ["flow"]);
    assert_eq!(
        names(COMMON, "funclets"),
        ["later", "picked", "resolve", "funclets", "personality"]
    );
    assert_eq!(names(COMMON, "target"), ["target", "jumps"]);
    assert_eq!(names(TYPED_POINTERS, "entry"), ["table", "entry"]);
    assert_eq!(names(LATEST, "debug"), ["debug"]);
}
