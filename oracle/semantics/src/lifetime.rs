//! The allocas that are dead until a marker starts their lifetime.

use lanehunt_ir::{Function, Inst, InstId, Module, Op, Value};
use rustc_hash::FxHashSet;

pub fn marked_allocas(module: &Module, function: &Function) -> FxHashSet<InstId> {
    let marked = |inst: &Inst| {
        let callee =
            module.as_global(*inst.operands.first().filter(|_| matches!(inst.op, Op::Call(_)))?)?;
        let mut pointer = *inst
            .operands
            .last()
            .filter(|_| module.globals[callee].name.starts_with("llvm.lifetime.start"))?;
        // With typed pointers the marker names a cast of the alloca.
        for _ in 0..4 {
            let Value::Inst(id) = pointer else { return None };
            match function.insts[id].op {
                Op::Alloca { .. } => return Some(id),
                Op::Cast(_) | Op::Gep { .. } => pointer = function.insts[id].operands[0],
                _ => return None,
            }
        }
        None
    };
    function.body().filter_map(|(_, inst)| marked(inst)).collect()
}
