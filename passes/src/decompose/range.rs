//! What bounds an index: the instruction that makes it, or the object that it stays in.

use lanehunt_ir::{Attr, BinOp, CastOp, Function, GlobalKind, Linkage, Module, Op, Type, Value};

/// The least and the greatest that a lane of `value` can be, unless it is poison. It has fewer
/// than 64 `bits`.
pub(super) fn signed_range(
    module: &Module,
    function: &Function,
    value: Value,
    bits: u32,
) -> (i128, i128) {
    let signed = |number: u128| (number << (128 - bits)) as i128 >> (128 - bits);
    let any_signed = |bits: u32| (-1 << (bits - 1), (1 << (bits - 1)) - 1);
    let any_unsigned = |bits: u32| (0, (1 << bits) - 1);
    let known = || match value {
        Value::Param(index) => {
            function.attrs.param(index as usize).iter().find_map(|attr| match *attr {
                Attr::Range { low, high, .. } if signed(low) < signed(high) => {
                    Some((signed(low), signed(high) - 1))
                }
                _ => None,
            })
        }
        Value::Inst(inst) => {
            let inst = &function.insts[inst];
            let from = module.types.scalar(module.type_of(function, *inst.operands.first()?)?);
            let Type::Int(from) = module.types[from] else { return None };
            let constant = || Some(signed(module.as_uniform_int(inst.operands[1])?));
            let kept = || {
                Some(bits - u32::try_from(constant()?).ok().filter(|by| (1..bits).contains(by))?)
            };
            match inst.op {
                Op::Cast(CastOp::SExt) => Some(any_signed(from)),
                Op::Cast(CastOp::ZExt) => Some(any_unsigned(from)),
                Op::Binary(BinOp::AShr) => Some(any_signed(kept()?)),
                Op::Binary(BinOp::LShr) => Some(any_unsigned(kept()?)),
                Op::Binary(BinOp::And) => Some((0, constant().filter(|&mask| mask >= 0)?)),
                Op::Binary(BinOp::URem) => Some((0, constant().filter(|&by| by > 0)? - 1)),
                _ => None,
            }
        }
        Value::Const(_) | Value::Metadata(_) => None,
    };
    known().unwrap_or(any_signed(bits))
}

/// The bytes of the object that starts at `pointer`, if nothing can make it larger.
pub(super) fn object_size(module: &Module, function: &Function, pointer: Value) -> Option<u64> {
    let (ty, count) = match pointer {
        Value::Inst(inst) => {
            let inst = &function.insts[inst];
            let Op::Alloca { allocated, .. } = inst.op else { return None };
            let count = inst.operands.first().map_or(Some(1), |&count| module.as_int(count))?;
            (allocated, u64::try_from(count).ok()?)
        }
        _ => {
            let global = &module.globals[module.as_global(pointer)?];
            let GlobalKind::Variable(variable) = &global.kind else { return None };
            let is_final = variable.initializer.is_some()
                && !global.linkage.is_interposable()
                && global.linkage != Linkage::Appending;
            is_final.then_some((variable.ty, 1))?
        }
    };
    module
        .layout
        .alloc_size(&module.types, ty)
        .filter(|size| !size.scalable)?
        .min
        .checked_mul(count)
}
