//! What the steps and the edits need to know about a function.

use cranelift_entity::SecondaryMap;
use lanehunt_ir::{Function, Inst, InstId, Module, Op, Type, TypeId, Value};

/// Whether the instruction matters even if nothing uses its result.
pub fn has_effect(module: &Module, inst: &Inst) -> bool {
    match &inst.op {
        Op::Call(call) => {
            let name = module.callee(inst).map(|callee| &module.globals[callee].name);
            call.invoke.is_some()
                || inst.ty == TypeId::VOID
                || !name.is_some_and(|name| name.starts_with("llvm."))
        }
        Op::Load(access) => access.volatile,
        Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Opaque(_) => true,
        _ => inst.ty == TypeId::VOID,
    }
}

/// The instructions that have an effect, or that one depends on.
pub fn live(module: &Module, function: &Function) -> SecondaryMap<InstId, bool> {
    let mut live = SecondaryMap::new();
    let effects = function.body().filter(|(_, inst)| has_effect(module, inst));
    let mut pending: Vec<InstId> = effects.map(|(id, _)| id).collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id], true) {
            pending.extend(function.insts[id].operands.iter().filter_map(as_inst));
        }
    }
    live
}

pub fn as_inst(value: &Value) -> Option<InstId> {
    match value {
        Value::Inst(inst) => Some(*inst),
        _ => None,
    }
}

/// A pointer as a base and a constant offset in bytes.
pub fn address_of(module: &Module, function: &Function, mut pointer: Value) -> (Value, i64) {
    let mut total = 0i64;
    // In a block that cannot be reached, a GEP may be its own base.
    for _ in 0..16 {
        let Some(inst) = as_inst(&pointer).map(|inst| &function.insts[inst]) else { break };
        let Some(offset) = constant_offset(module, inst) else { break };
        (pointer, total) = (inst.operands[0], total.wrapping_add(offset));
    }
    (pointer, total)
}

fn constant_offset(module: &Module, gep: &Inst) -> Option<i64> {
    let Op::Gep { source: mut ty } = gep.op else { return None };
    let Module { layout, types, .. } = module;
    let mut offset = 0i64;
    for (position, &index) in gep.operands[1..].iter().enumerate() {
        let index = module.as_int(index)? as i64;
        let step = if position > 0 && types.struct_body(ty).is_some() {
            let field = layout.field_offset(types, ty, index as usize)?;
            ty = types.member(ty, index as u64)?;
            field as i64
        } else {
            if position > 0 {
                let Type::Array { element, .. } = types[ty] else { return None };
                ty = element;
            }
            index.wrapping_mul(layout.alloc_size(types, ty)?.min as i64)
        };
        offset = offset.wrapping_add(step);
    }
    Some(offset)
}

/// Whether another value of its type could stand at this position, and would look natural there.
pub fn is_free_operand(inst: &Inst, position: usize) -> bool {
    match inst.op {
        Op::Call(_) => position > 0,
        Op::Switch(_) | Op::Gep { .. } | Op::ExtractElement | Op::ShuffleVector => position == 0,
        Op::InsertElement | Op::InsertValue(_) => position == 1,
        Op::Opaque(_) | Op::Alloca { .. } => false,
        _ => true,
    }
}
