//! Tells a module that a pass left alone from one that it changed.

use lanehunt_ir::{
    Attr, AttrList, ConstId, ConstKind, Function, GlobalKind, LlvmVersion, MdBody, Module, Op,
    Type, Value, print_module,
};

/// Whether `target` is `source` as LLVM reads and prints it. In doubt it is not.
pub(crate) fn is_unchanged(source: &Module, target: &Module) -> bool {
    let sizes = |module: &Module| {
        module.definitions().map(|(_, function)| function.body().count()).collect::<Vec<_>>()
    };
    sizes(source) == sizes(target)
        && source.definitions().all(|(id, _)| {
            target
                .find(&source.globals[id].name)
                .is_some_and(|other| respell(source.extract(id)) == respell(target.extract(other)))
        })
}

/// Evens out what changes in any module on its way through LLVM: the file's name, the attributes of
/// intrinsics, the CPU that `-mcpu` writes in, implied alignments, the spelling of constant vectors
/// and of debug info, and the order of attributes, attachments, variables and declarations.
fn respell(mut module: Module) -> String {
    module.source_filename = None;
    module.named_metadata.clear();
    for node in module.metadata.values_mut() {
        if let MdBody::Specialized(pieces) = &mut node.body {
            pieces.clear();
        }
    }
    let mut globals = std::mem::take(&mut module.globals);
    for global in globals.values_mut() {
        let GlobalKind::Function(function) = &mut global.kind else { continue };
        if global.name.starts_with("llvm.") {
            function.attrs = Default::default();
        }
        let is_machine = |attr: &&Attr| matches!(attr, Attr::String(key, _) if key == "target-cpu" || key == "target-features");
        function.attrs.function =
            function.attrs.function.iter().filter(|it| !is_machine(it)).cloned().collect();
        sort(&mut function.attrs);
        state_alignments(&module, function);
        // The numbers of attribute groups would follow the order of declarations.
        if function.is_declaration() && !function.attrs.function.is_empty() {
            let attrs = std::mem::take(&mut function.attrs.function);
            global.name = format!("{} {attrs:?}", global.name).into();
        }
        for inst in function.insts.values_mut() {
            inst.metadata.0.sort();
            if let Op::Call(call) = &mut inst.op {
                sort(&mut call.attrs);
            }
            for (position, operand) in inst.operands.iter_mut().enumerate() {
                if let Value::Const(constant) = operand {
                    let is_mask = inst.op == Op::ShuffleVector && position == 2;
                    *constant = lane_by_lane(&mut module, *constant, is_mask);
                }
            }
        }
    }
    module.globals = globals;
    let text = print_module(&module, LlvmVersion::LATEST);
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.is_empty()).collect();
    lines.sort_by_key(|&line| {
        (line.starts_with("declare ") || line.starts_with('@')).then_some(line)
    });
    lines.join("\n")
}

fn state_alignments(module: &Module, function: &mut Function) {
    for id in function.insts.keys() {
        let inst = &function.insts[id];
        let stored = inst.operands.first().and_then(|&value| module.type_of(function, value));
        let inst = &mut function.insts[id];
        let (access, ty) = match (&mut inst.op, stored) {
            (Op::Load(access), _) => (access, inst.ty),
            (Op::Store(access), Some(ty)) => (access, ty),
            _ => continue,
        };
        access.align.get_or_insert_with(|| module.layout.abi_align(&module.types, ty));
    }
}

fn sort(list: &mut AttrList) {
    for attrs in [&mut list.function, &mut list.ret].into_iter().chain(&mut list.params) {
        let mut sorted: Vec<_> = attrs.iter().cloned().collect();
        sorted.sort_by_cached_key(|attr| format!("{attr:?}"));
        *attrs = sorted.into_iter().collect();
    }
}

fn lane_by_lane(module: &mut Module, id: ConstId, is_mask: bool) -> ConstId {
    let (ty, kind) = (module.constants[id].ty, module.constants[id].kind.clone());
    let Type::Vector { element, lanes, scalable: false } = module.types[ty] else { return id };
    let constants = &mut module.constants;
    let mut all = |lane| vec![constants.intern(element, lane); lanes as usize];
    let mut lanes = match (kind, &module.types[element]) {
        (ConstKind::Aggregate(lanes), _) => lanes,
        (ConstKind::Splat(lane), _) => vec![lane; lanes as usize],
        (ConstKind::Zero, Type::Int(_)) => all(ConstKind::Int(0)),
        (ConstKind::Zero, Type::Float(_)) => all(ConstKind::Float(0)),
        (kind @ (ConstKind::Zero | ConstKind::Undef | ConstKind::Poison), _) => all(kind),
        _ => return id,
    };
    for lane in &mut lanes {
        if is_mask && constants[*lane].kind == ConstKind::Undef {
            *lane = constants.intern(element, ConstKind::Poison);
        }
    }
    constants.intern(ty, ConstKind::Aggregate(lanes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_is_no_change_but_a_flag_or_a_lane_is() {
        let module = |inst: &str| {
            let text =
                format!("define <2 x i8> @f(<2 x i8> %v) {{\n%r = {inst}\nret <2 x i8> %r\n}}");
            lanehunt_ir::parse(&text).unwrap()
        };
        let source = module("add <2 x i8> %v, <i8 0, i8 0>");
        for (inst, unchanged) in [
            ("add <2 x i8> %v, zeroinitializer", true),
            ("add <2 x i8> %v, splat (i8 0)", true),
            ("add nsw <2 x i8> %v, <i8 0, i8 0>", false),
            ("add <2 x i8> %v, <i8 0, i8 poison>", false),
        ] {
            assert_eq!(is_unchanged(&source, &module(inst)), unchanged, "{inst}");
        }
    }
}
