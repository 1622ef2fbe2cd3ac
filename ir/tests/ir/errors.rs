use lanehunt_ir::{GlobalKind, MAX_NESTING, parse, verify, verify_function};

use crate::read;

fn function(body: &str) -> String {
    format!("define i32 @f(i32 %a, i1 %c, ptr %p, <2 x i32> %v) {{\n{body}\n}}\n")
}

#[test]
fn an_error_has_a_caret() {
    let source = function("\t%b = add i64 %a, 1").replace('\n', "\r\n");
    let error = parse(&source).unwrap_err();
    assert_eq!(error.to_string(), "2:15: `%a` has type `i32`, but is used as `i64`");
    let expected = "f.ll:2:15: error: `%a` has type `i32`, but is used as `i64`
 %b = add i64 %a, 1
              ^";
    assert_eq!(error.render("f.ll", &source), expected);
}

#[test]
fn a_huge_line_is_cut_around_the_caret() {
    let source = format!("!0 = !{{{0}?{0}}}", "null, ".repeat(10_000));
    let rendered = parse(&source).unwrap_err().render("f.ll", &source);
    let lines: Vec<&str> = rendered.lines().collect();
    assert!(rendered.len() < 500);
    assert_eq!(lines[1].find('?'), lines[2].find('^'));
}

#[test]
fn the_parser_names_the_cause() {
    for (source, expected) in [
        (function("ret i32 %b"), "2:9: `%b` is never defined"),
        (function("br label %a"), "2:10: `%a` is used both as a block and as a value"),
        (function("%a = add i32 1, 1"), "2:1: `%a` is defined twice"),
        (
            function("%b = add i32 1, 1"),
            "3:1: expected a terminator such as `br` or `ret`, found `}`",
        ),
        (function("%0 = add i32 1, 1"), "2:1: the next free number is 1"),
        (function("ret\u{a0}i32 0"), "2:4: expected a type, found the character U+00A0"),
        (function("call void %p()\nfrob i32 0"), "3:1: expected an instruction, found `frob`"),
        (
            "declare void @f()\ndefi".into(),
            "2:1: expected a definition or a declaration, found `defi`",
        ),
        (function("frob i32 0"), "2:1: expected an instruction, found `frob`"),
        (
            function("store i8 %b, ptr %p\n%b = add i32 1, 1"),
            "3:1: `%b` has type `i32`, but is used as `i8`",
        ),
        (
            "define void @f() {\n  ret void\n".into(),
            "2:11: expected `}`, found the end of the file",
        ),
        ("@g = global float 0.1".into(), "1:19: `0.1` is not a value of type `float`"),
        (
            "@g = global [2 x i8] [i8 1]".into(),
            "1:22: this constant does not have the type `[2 x i8]`",
        ),
        ("@g = global ptr @h".into(), "1:17: `@h` is never defined"),
        (
            "@g = global i8 0, align 3".into(),
            "1:25: an alignment is a power of two, at most 4294967296",
        ),
        ("!0 = !{!\"text}".into(), "1:9: this string has no closing quote"),
        ("%t = type { [1 x %t] }".into(), "1:1: `%t` holds a type that holds itself"),
        (
            "target datalayout = \"e-i64:7\"".into(),
            "1:21: `i64:7` is not a valid part of a data layout",
        ),
    ] {
        assert_eq!(parse(&source).unwrap_err().to_string(), expected);
    }
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let nest = |open: &str, core: &str, close: &str, depth| {
        open.repeat(depth) + core + &close.repeat(depth)
    };
    let sources = |depth| {
        let chain: String =
            (1..depth).map(|n| format!("%t{n} = type {{ %t{} }}\n", n - 1)).collect();
        [
            format!("@g = external global {}", nest("[1 x ", "i8", "]", depth)),
            format!("@g = global i64 {}", nest("add (i64 1, i64 ", "1", ")", depth)),
            format!("!a = !{{{}}}", nest("!{", "", "}", depth)),
            format!("%t0 = type {{}}\n{chain}@g = external global %t{}", depth - 1),
        ]
    };
    for source in sources(MAX_NESTING) {
        read(&source);
        lanehunt_ir::fuzz::parse(source.as_bytes());
    }
    for source in sources(MAX_NESTING + 1).into_iter().chain(sources(50_000)) {
        assert_eq!(parse(&source).unwrap_err().message, "this nests deeper than the limit of 256");
    }
}

#[test]
fn the_checker_names_the_rule() {
    for (body, expected) in [
        ("%b = fadd i32 %a, %a", "`fadd` takes floats of one type; here it takes `i32`, `i32`"),
        ("%b = add exact i32 %a, %a", "`add` cannot be `exact`"),
        ("%b = zext i32 %a to i8", "`zext` cannot make this conversion"),
        ("%b = bitcast <2 x i32> %v to i32", "`bitcast` cannot make this conversion"),
        ("%b = select i32 %a, i32 %a, i32 %a", "`select` takes an `i1`"),
        ("%b = getelementptr { i8 }, ptr %p, i32 0, i32 %a", "the number of a field"),
        ("%b = getelementptr { i8 }, ptr %p, i32 0, i32 1", "the number of a field"),
        ("%b = getelementptr i8, ptr %p, i32 0, i32 0", "more indices than its type has levels"),
        ("%b = shufflevector <2 x i32> %v, <2 x i32> %v, <1 x i32> <i32 4>", "names lanes"),
        ("%b = insertelement <2 x i32> %v, i8 0, i32 0", "an element of it"),
        ("%b = load i8, i32 %a", "`load` takes a pointer"),
        ("%b = load token, ptr %p", "`token` has none"),
        ("call void (i8) %p(i32 %a)", "what its signature says"),
        ("ret i8 0", "`ret` takes what the function returns"),
        ("br i32 %a, label %x, label %x x:", "`br` takes an `i1`"),
        ("switch i32 %a, label %x [i32 1, label %x i32 1, label %x] x:", "distinct constants"),
        ("br label %0", "`%0` branches to the entry block"),
        ("%b = add i32 %b, 1", "the definition of `%b` does not dominate this use"),
        ("br i1 %c, label %x, label %y x: %b = add i32 1, 1 br label %y y: ret i32 %b", "dominate"),
        (
            "br i1 %c, label %x, label %x x: %b = phi i32 [0, %0]",
            "one entry for each edge into `%x`",
        ),
        ("br i1 %c, label %x, label %x x: %b = phi i32 [0, %0], [1, %0]", "two different values"),
        (
            "br label %x x: %b = add i32 1, 1 %d = phi i32 [0, %0]",
            "a phi after another instruction",
        ),
        (
            "%b = invoke i32 %p() to label %x unwind label %y y: br label %x x: ret i32 %b",
            "dominate",
        ),
    ] {
        let error = verify(&parse(&function(&format!("{body}\nret i32 0"))).unwrap()).unwrap_err();
        assert!(error.message.contains(expected), "{body}: {error}");
        assert_eq!((error.function.as_str(), error.line), ("f", 2));
    }
}

#[test]
fn a_broken_function_leaves_the_others_sound() {
    let mut module =
        read("define void @a() { ret void } define void @b() { %x = add i8 1, 1 ret void }");
    let [a, b] = ["a", "b"].map(|name| module.find(name).unwrap());
    let GlobalKind::Function(broken) = &mut module.globals[b].kind else { panic!() };
    broken.blocks[broken.order[0]].insts.pop();
    assert_eq!(verify_function(&module, a), Ok(()));
    let error = verify_function(&module, b).unwrap_err();
    assert_eq!(error.to_string(), "line 1, in @b: `%0` must have one terminator, at its end");
}
