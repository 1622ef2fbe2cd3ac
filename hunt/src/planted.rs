//! Plants faults in what LLVM's inliner rightly makes of generated programs.
//!
//! A fault may be harmless. So one that the judge passes goes through `-O2`, which trusts every
//! claim, and must then still compute the source's values. `LANEHUNT_PLANTED` sets how many programs.

use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::{
    Function, GlobalKind, InstId, LlvmVersion, MdBody, MdId, MdOperand, Module, Op, Value, parse,
    print_module, verify,
};
use lanehunt_passes::{Flags, Limits, Llvm, Outcome, Runner};
use lanehunt_refine::Effort::{self, Quick, Thorough};
use lanehunt_refine::{Options, Pair, Subject, Verdict, check};

use crate::damage::{is_wrong_result, without_claims};

const DECLARE: &str = "llvm.experimental.noalias.scope.decl";

fn root(module: &mut Module) -> &mut Function {
    let id = module.find("f").unwrap();
    let GlobalKind::Function(function) = &mut module.globals[id].kind else { unreachable!() };
    function
}

/// The calls in `@f` of the intrinsics whose names start so.
fn calls(module: &Module, name: &str) -> Vec<InstId> {
    let body = Subject::find(module, "f").unwrap().function().body();
    let calls = body.filter(|(_, inst)| matches!(inst.op, Op::Call(_)));
    let is_named = |callee| {
        module.as_global(callee).is_some_and(|it| module.globals[it].name.starts_with(name))
    };
    calls.filter(|(_, inst)| is_named(inst.operands[0])).map(|(id, _)| id).collect()
}

fn remove(function: &mut Function, insts: &[InstId]) {
    function.blocks.values_mut().for_each(|block| block.insts.retain(|it| !insts.contains(it)));
}

/// Gives every copy of a callee the scopes of the first, which are known by their names.
fn share_scopes(module: &mut Module) -> Option<()> {
    let name = |node: MdId| match module.metadata[node].operands() {
        [_, MdOperand::Node(_), MdOperand::String(name)] => Some(name),
        _ => None,
    };
    let first = |node| {
        module.metadata.keys().find(|&other| name(node).is_some() && name(other) == name(node))
    };
    let copies = module.metadata.keys().filter_map(|node| Some((node, first(node)?)));
    let copies: Vec<_> = copies.filter(|(copy, first)| copy != first).collect();
    for list in module.metadata.values_mut().filter(|node| !node.distinct) {
        let MdBody::Tuple(operands) = &mut list.body else { continue };
        for operand in operands {
            if let Some(&(_, first)) = copies.iter().find(|it| *operand == MdOperand::Node(it.0)) {
                *operand = MdOperand::Node(first);
            }
        }
    }
    (!copies.is_empty()).then_some(())
}

/// Says of the first access in a scope that it meets no access in that scope.
fn add_scope(module: &mut Module) -> Option<()> {
    let function = root(module);
    let (inst, scopes) =
        function.body().find_map(|(id, it)| Some((id, it.metadata.get("alias.scope")?)))?;
    let attachments = &mut function.insts[inst].metadata.0;
    attachments.retain(|(kind, _)| kind != "noalias");
    attachments.push(("noalias".into(), scopes));
    Some(())
}

fn hoist_declarations(module: &mut Module) -> Option<()> {
    let declarations = calls(module, DECLARE);
    let function = root(module);
    let entry = function.order[0];
    declarations.iter().find(|it| !function.blocks[entry].insts.contains(it))?;
    remove(function, &declarations);
    function.blocks[entry].insts.splice(..0, declarations);
    Some(())
}

/// The inliner's copies state their alignment, and the generator's do not.
fn drop_copy(module: &mut Module) -> Option<()> {
    let (copies, mut markers) = (calls(module, "llvm.memcpy"), calls(module, "llvm.lifetime"));
    let function = root(module);
    let is_byval = |&inst: &InstId| matches!(&function.insts[inst].op, Op::Call(call) if call.attrs.param(1).int("align").is_some());
    let copy = copies.into_iter().find(is_byval)?;
    let [_, to @ Value::Inst(_), from, ..] = function.insts[copy].operands[..] else { return None };
    markers.retain(|&marker| function.insts[marker].operands.contains(&to));
    remove(function, &[markers, vec![copy]].concat());
    let operands = function.insts.values_mut().flat_map(|inst| &mut inst.operands);
    operands.filter(|operand| **operand == to).for_each(|operand| *operand = from);
    Some(())
}

fn verdict(source: &Module, target: &Module, effort: Effort) -> Verdict {
    let [source, target] = [source, target].map(|module| Subject::find(module, "f").unwrap());
    check(&Pair::new(source, target).unwrap(), &Options { effort, ..Options::default() }).verdict
}

fn through(runner: &mut Runner, flags: &[&str], module: &Module) -> Module {
    let text = print_module(module, LlvmVersion::LATEST);
    match runner.run(&Flags::parse(flags).unwrap(), text.as_bytes()).unwrap() {
        Outcome::Output(text) => parse(&text).unwrap(),
        other => panic!("{other:?}\n{text}"),
    }
}

/// Plants a fault in programs that draw all of `features`.
fn assert_caught(features: &[&str], plant: fn(&mut Module) -> Option<()>) {
    let count = std::env::var("LANEHUNT_PLANTED").map_or(60, |count| count.parse().unwrap());
    let mut runner = Runner::new(&Llvm::of_toolchain().unwrap(), Limits::default());
    let programs = (0..).map(|index| from_seed(Target::Inline, LlvmVersion::LATEST, 5, index));
    let (mut planted, mut caught, mut missed) = (0, 0, Vec::new());
    for program in programs.filter(|it| features.iter().all(|name| it.features.contains(name))) {
        let source = program.module;
        let right = through(&mut runner, &["-passes=inline", "-inline-threshold=10000"], &source);
        let mut wrong = right.clone();
        if plant(&mut wrong).is_none() || verify(&wrong).is_err() {
            continue;
        }
        let mut is_damaged = |module| {
            let optimised = without_claims(through(&mut runner, &["-O2"], module));
            is_wrong_result(&verdict(&source, &optimised, Quick))
        };
        // LLVM has faults of its own, so its own output is the control.
        if verdict(&source, &wrong, Quick).is_fault() {
            caught += u32::from(!verdict(&source, &right, Quick).is_fault());
        } else if is_damaged(&wrong) && !is_damaged(&right) {
            match verdict(&source, &wrong, Thorough).is_fault() {
                true => caught += 1,
                false => missed.push(print_module(&wrong, LlvmVersion::LATEST)),
            }
        }
        planted += 1;
        if planted == count {
            break;
        }
    }
    println!("{features:?}: {planted} planted, {caught} caught, {} missed", missed.len());
    assert!(missed.is_empty(), "{}", missed.iter().min_by_key(|text| text.len()).unwrap());
    assert!(caught > 0, "no fault mattered");
}

#[test]
fn scopes_shared_between_two_call_sites() {
    assert_caught(&["noalias", "repeated-calls"], share_scopes);
}

#[test]
fn scopes_shared_between_two_call_sites_and_declared_at_neither() {
    assert_caught(&["noalias", "repeated-calls"], |module| {
        let declarations = calls(module, DECLARE);
        remove(root(module), &declarations);
        share_scopes(module)
    });
}

#[test]
fn a_scope_added() {
    assert_caught(&["noalias"], add_scope);
}

#[test]
fn a_declaration_hoisted() {
    assert_caught(&["noalias", "loops", "swapped-pointers"], hoist_declarations);
}

#[test]
fn a_byval_copy_dropped() {
    assert_caught(&["byval"], drop_copy);
}
