//! `run`: its arguments, its fuel and its trace.

use lanehunt_refine::{InputError, Outcome, RunInput, RunReport, Subject, Witness, run};

use crate::module;

fn identity(ty: &str, values: &[&str], vscale: Option<u32>) -> Result<RunReport, InputError> {
    let module = module(&format!("define {ty} @f({ty} %x) {{\nret {ty} %x\n}}"));
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    run(
        Subject::find(&module, "f").unwrap(),
        RunInput::Arguments { values: &values, vscale },
        None,
        false,
    )
}

#[test]
fn arguments_are_read_as_written() {
    for (ty, text, value) in [
        ("i8", "255", "-1"),
        ("i8", " 0x7f ", "127"),
        ("i1", "1", "true"),
        (
            "i128",
            "-170141183460469231731687303715884105728",
            "-170141183460469231731687303715884105728",
        ),
        ("float", "0.1", "0.1"),
        ("double", "-inf", "-inf"),
        ("half", "65520", "inf"),
        ("bfloat", "nan:0xffc1", "nan:0xffc1"),
        ("<3 x i8>", "<1, poison, undef>", "<1, poison, undef>"),
        ("<2 x i8>", "7", "<7, 7>"),
        ("<vscale x 1 x i8>", "<1, 2>", "<1, 2>"),
        ("{ i8, [2 x float] }", "{1, [2, 3]}", "<1, 2.0, 3.0>"),
        ("ptr", "null", "null"),
        ("ptr", "0x40", "0x40"),
        ("ptr", "float[1.5; 4]", "obj1+0"),
    ] {
        let outcome = identity(ty, &[text], Some(2)).unwrap().outcome;
        assert_eq!(outcome, Outcome::Returned { value: value.into() }, "{ty} {text}");
    }
}

#[test]
fn bad_arguments_are_named() {
    for (ty, values, message) in [
        ("i8", &["256"][..], "`256` is not a value of type i8"),
        ("i8", &["1", "2"], "takes 1 argument, not 2"),
        ("float", &["nan:0x1"], "`nan:0x1` is not a value of type float"),
        ("<3 x i8>", &["<1, 2>"], "has 2 lanes where 3 are needed"),
        ("ptr", &["obj2+4"], "`obj2+4` is not a value of type ptr"),
        ("ptr", &["[1,2]"], "needs its element type, as in `i32[1,2]`"),
        ("ptr", &["int[1]"], "`int` is not a scalar type"),
        ("ptr", &["i8[0; 99999999999]"], "is not a count of at most"),
        ("fp128", &["1"], "no argument can be given for the type `fp128`"),
    ] {
        let error = identity(ty, values, None).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(identity("i8", &["1"], Some(0)).unwrap_err().to_string().contains("vscale"));
}

#[test]
fn a_witness_that_does_not_fit_is_refused() {
    let module = module("define i8 @f(ptr %p) {\n%r = load i8, ptr %p\nret i8 %r\n}");
    let replay = |address: &str, offset: u64| {
        let witness: Witness = serde_json::from_value(serde_json::json!({
            "arguments": [{"name": "%p", "value": "obj1+1"}],
            "objects": [{"name": "obj1", "address": address, "size": 2,
                "contents": [{"offset": offset, "type": "i8", "values": ["5"]}]}],
            "choices": 0,
        }))
        .unwrap();
        let report =
            run(Subject::find(&module, "f").unwrap(), RunInput::Witness(&witness), None, false);
        report.map_or_else(|error| error.to_string(), |report| report.to_string())
    };
    assert_eq!(replay("0x1000", 1), "@f: returned 5");
    assert_eq!(replay("0x1000", 0), "@f: returned 0");
    assert_eq!(replay("0x1000", 3), "offset 3 is outside obj1");
    assert_eq!(replay("0xffffffffffffffff", 0), "obj1 cannot lie at 0xffffffffffffffff");
}

#[test]
fn fuel_bounds_a_run_and_a_trace_shows_each_step() {
    let module = module(
        "define i8 @f() {
         entry:
           br label %loop
         loop:
           %i = phi i8 [ 0, %entry ], [ %next, %loop ]
           %next = add i8 %i, 1
           %done = icmp eq i8 %next, 3
           br i1 %done, label %exit, label %loop
         exit:
           ret i8 %next
         }",
    );
    let with = |fuel| {
        let input = RunInput::Arguments { values: &[], vscale: None };
        run(Subject::find(&module, "f").unwrap(), input, fuel, true).unwrap()
    };
    let full = with(None);
    let sums = full.trace.iter().filter(|step| step.text.starts_with("%next"));
    assert_eq!(sums.map(|step| &step.value).collect::<Vec<_>>(), ["1", "2", "3"]);
    assert_eq!(with(Some(full.fuel_used)).outcome, Outcome::Returned { value: "3".into() });
    assert!(matches!(with(Some(full.fuel_used - 1)).outcome, Outcome::Inconclusive { .. }));
}
