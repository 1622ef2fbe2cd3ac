//! What the markers in a function say, taken together.

use lanehunt_ir::{Cfg, Function, Inst, InstId, Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::scope_list;

/// The allocas that are dead until a marker starts their lifetime.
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

/// The declarations of an alias scope that another of the same scope dominates. LLVM tells scopes
/// apart by their nodes alone, so such a one starts no new instance.
pub fn repeated_declarations(module: &Module, function: &Function) -> FxHashSet<InstId> {
    let mut by_scope = FxHashMap::<_, Vec<_>>::default();
    for &block in &function.order {
        for &id in &function.blocks[block].insts {
            if let [callee, Value::Metadata(list)] = function.insts[id].operands[..]
                && module.as_global(callee).is_some_and(|callee| {
                    module.globals[callee].name == "llvm.experimental.noalias.scope.decl"
                })
            {
                scope_list(module, list)
                    .for_each(|scope| by_scope.entry(scope.node).or_default().push((block, id)));
            }
        }
    }
    let (mut cfg, mut repeated) = (None, FxHashSet::default());
    for declarations in by_scope.values().filter(|declarations| declarations.len() > 1) {
        let cfg = cfg.get_or_insert_with(|| Cfg::new(function));
        for (index, &(block, id)) in declarations.iter().enumerate() {
            let precedes = |(other, &(its, _))| {
                if its == block {
                    other < index
                } else {
                    cfg.is_reachable(block) && cfg.dominates(its, block)
                }
            };
            repeated.extend(declarations.iter().enumerate().any(precedes).then_some(id));
        }
    }
    repeated
}
