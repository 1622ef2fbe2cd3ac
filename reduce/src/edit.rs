//! The changes that can be made to a module.
//!
//! An edit names its subject by handle and finds the rest when it is applied, so it stays good after
//! other edits, and edits can be joined. Each one makes the module smaller in some way, and none
//! undoes another, which is why a reduction ends.

use indexmap::IndexMap;
use lanehunt_ir::{
    Attr, BlockId, ConstId, ConstKind, Flags, Global, GlobalId, GlobalKind, InstId, MdBody, MdId,
    MdOperand, Module, Name, Op, Type,
};

use crate::Site;
use crate::signature::{self, Retyped};
use crate::surgery::operate;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    StripDebugInfo,
    /// The file's name, its assembly and its module flags.
    StripHeader,
    DropBody(GlobalId),
    /// Linkage, section, calling convention and the like.
    MakePlain(GlobalId),
    ZeroInitializer(GlobalId),
    /// From a tuple, such as a hint from a loop's list.
    DropNodeOperand(MdId, MdOperand),
    /// Of a function, its result and its parameters.
    DropAttr(GlobalId, Slot, Attr),
    DropTargetFeature(GlobalId, Name),
    DropUnusedParams(GlobalId),
    In(GlobalId, Local),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Function,
    Result,
    Param(usize),
}

/// An edit to the body of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Local {
    /// Removes unused values and unreachable blocks.
    Sweep,
    /// Removes the instruction. Whatever used it gets a new argument.
    Remove(InstId),
    /// Replaces it by the operand at this position, or by an operand of that one.
    Forward(InstId, usize, Option<usize>),
    /// Stores an operand of the stored value, to memory laid out for its type.
    StoreOperand(InstId, usize),
    /// Returns this from the block that makes it, or nothing from anywhere.
    Return(Option<InstId>),
    /// Ends the block with a branch to this one of its successors.
    Branch(BlockId, BlockId),
    /// Ends the block with a return.
    Leave(BlockId),
    /// Joins the block to its only predecessor, or leads its predecessors past it.
    Dissolve(BlockId),
    /// Removes a block that cannot be reached.
    DropBlock(BlockId),
    /// Moves a constant from the left of a commutative operation to the right.
    Commute(InstId),
    DropFlags(InstId, Flags),
    DropAttachment(InstId, Name),
    /// The attributes and tail marker of a call; `volatile` and `atomic` of an access.
    MakePlain(InstId),
    /// Wherever it is a free operand, by another constant or else by a new argument.
    ReplaceConstant(ConstId, Option<ConstKind>),
}

impl Edit {
    /// False if its subject is gone from `module`.
    pub fn is_due(&self, module: &Module) -> bool {
        let Self::In(id, local) = self else { return true };
        let Some(function) = module.globals[*id].function() else { return false };
        match *local {
            Local::Remove(inst)
            | Local::Forward(inst, ..)
            | Local::StoreOperand(inst, _)
            | Local::Return(Some(inst))
            | Local::Commute(inst)
            | Local::DropFlags(inst, _)
            | Local::DropAttachment(inst, _)
            | Local::MakePlain(inst) => function.body().any(|(other, _)| other == inst),
            Local::Branch(block, _)
            | Local::Leave(block)
            | Local::Dissolve(block)
            | Local::DropBlock(block) => function.order.contains(&block),
            Local::Sweep | Local::Return(None) | Local::ReplaceConstant(..) => {
                !function.is_declaration()
            }
        }
    }
}

/// `None` if none of the edits has anything left to work on. The result need not be valid.
pub fn apply(module: &Module, edits: &[Edit]) -> Option<Module> {
    if !edits.iter().any(|edit| edit.is_due(module)) {
        return None;
    }
    let mut module = module.clone();
    let mut by_function = IndexMap::<GlobalId, Vec<&Local>>::new();
    for edit in edits {
        match edit {
            Edit::In(function, local) => by_function.entry(*function).or_default().push(local),
            _ => apply_outside_bodies(&mut module, edit),
        }
    }
    for (function, locals) in by_function {
        let before = Retyped::of(&module, function);
        operate(&mut module, function, &locals);
        signature::update_callers(&mut module, before);
    }
    // Last, as it renumbers the parameters.
    for edit in edits {
        if let Edit::DropUnusedParams(function) = edit {
            signature::drop_unused_params(&mut module, *function);
        }
    }
    Some(module)
}

/// `module` without these instructions, and with new arguments for their results. A terminator
/// becomes a branch to its first successor, or else a return.
pub fn replace_by_arguments(module: &Module, sites: &[Site]) -> Module {
    let mut edits = Vec::new();
    for &(id, inst) in sites {
        let function = module.globals[id].function().expect("a site is in a function");
        let ends = |block: &&BlockId| function.blocks[**block].insts.last() == Some(&inst);
        let local = match function.order.iter().find(ends) {
            None => Local::Remove(inst),
            Some(&block) => match function.successors(block) {
                [first, ..] => Local::Branch(block, *first),
                [] => Local::Leave(block),
            },
        };
        edits.push(Edit::In(id, local));
    }
    apply(module, &edits).unwrap_or_else(|| module.clone())
}

fn apply_outside_bodies(module: &mut Module, edit: &Edit) {
    match edit {
        Edit::StripDebugInfo => strip_debug_info(module),
        Edit::StripHeader => {
            module.source_filename = None;
            module.assembly.clear();
            module.named_metadata.clear();
        }
        Edit::DropBody(id) => {
            let global = &mut module.globals[*id];
            (global.linkage, global.comdat, global.metadata) = Default::default();
            if let Some(function) = global.function_mut() {
                function.order.clear();
                function.hooks.clear();
                function.insts.clear();
                function.blocks.clear();
                function.params.iter_mut().for_each(|param| param.name = None);
            }
        }
        Edit::MakePlain(id) => make_plain(module, *id),
        Edit::ZeroInitializer(id) => {
            if let GlobalKind::Variable(variable) = &mut module.globals[*id].kind {
                let zero = zero_of(&module.types[variable.ty]);
                variable.initializer = Some(module.constants.intern(variable.ty, zero));
            }
        }
        Edit::DropNodeOperand(node, operand) => {
            if let MdBody::Tuple(operands) = &mut module.metadata[*node].body {
                operands.retain(|other| other != operand);
            }
        }
        Edit::DropAttr(id, slot, attr) => {
            let Some(function) = module.globals[*id].function_mut() else { return };
            let attrs = match slot {
                Slot::Function => Some(&mut function.attrs.function),
                Slot::Result => Some(&mut function.attrs.ret),
                Slot::Param(index) => function.attrs.params.get_mut(*index),
            };
            if let Some(attrs) = attrs {
                *attrs = attrs.iter().filter(|&other| other != attr).cloned().collect();
            }
        }
        Edit::DropTargetFeature(id, feature) => {
            let Some(function) = module.globals[*id].function_mut() else { return };
            let without = |attr: &Attr| match attr {
                Attr::String(key, list) if key == "target-features" => {
                    let kept: Vec<_> = list.split(',').filter(|other| other != feature).collect();
                    (!kept.is_empty()).then(|| Attr::String(key.clone(), kept.join(",").into()))
                }
                _ => Some(attr.clone()),
            };
            function.attrs.function = function.attrs.function.iter().filter_map(without).collect();
        }
        Edit::DropUnusedParams(_) | Edit::In(..) => {}
    }
}

pub fn zero_of(ty: &Type) -> ConstKind {
    match ty {
        Type::Int(..=128) => ConstKind::Int(0),
        Type::Float(_) => ConstKind::Float(0),
        _ => ConstKind::Zero,
    }
}

fn make_plain(module: &mut Module, id: GlobalId) {
    let global = &mut module.globals[id];
    let mut plain = Global::new(global.name.clone(), global.kind.clone());
    (plain.address_space, plain.undeclared) = (global.address_space, global.undeclared);
    match plain.function_mut() {
        Some(function) => {
            (function.calling_convention, function.garbage_collector) = (None, None);
            if !function.body().any(|(_, inst)| matches!(inst.op, Op::Opaque(_))) {
                function.hooks.clear();
            }
        }
        None => plain.align = global.align,
    }
    *global = plain;
    for (caller, inst) in signature::calls_of(module, id) {
        let caller = module.globals[caller].function_mut().expect("it holds a call");
        if let Op::Call(call) = &mut caller.insts[inst].op {
            call.calling_convention = None;
        }
    }
}

fn strip_debug_info(module: &mut Module) {
    let is_debug: Vec<bool> =
        module.metadata.values().map(|node| matches!(node.body, MdBody::Specialized(_))).collect();
    let is_debug = |node: MdId| is_debug[node.as_u32() as usize];
    for node in module.metadata.values_mut() {
        if let MdBody::Tuple(operands) = &mut node.body {
            operands.retain(|operand| !matches!(operand, MdOperand::Node(node) if is_debug(*node)));
        }
    }
    for id in module.globals.keys() {
        let describes = |inst| {
            module.callee(inst).is_some_and(|id| module.globals[id].name.starts_with("llvm.dbg."))
        };
        let insts = module.globals[id].function().into_iter().flat_map(|f| f.insts.values());
        let describes: Vec<bool> = insts.map(describes).collect();
        let global = &mut module.globals[id];
        global.metadata.0.retain(|&(_, node)| !is_debug(node));
        let Some(function) = global.function_mut() else { continue };
        for block in function.blocks.values_mut() {
            block.insts.retain(|inst| !describes[inst.as_u32() as usize]);
        }
        for inst in function.insts.values_mut() {
            inst.debug_records.clear();
            inst.metadata.0.retain(|&(_, node)| !is_debug(node));
        }
    }
}
