//! Picks the values of loop bounds to prove a pair for.

use lanehunt_ir::{BinOp, CastOp, Op, Value};
use lanehunt_semantics::{Action, Pure};

use crate::program::Program;

/// The longest step of a vector loop that bounds are fitted to.
const MOST_STRIDE: u128 = 1 << 12;

/// The most that a value can be, if it follows from constants, vscale and a vector length.
fn extent(program: &Program, value: Value, depth: u32) -> Option<u128> {
    let Value::Inst(id) = value else { return program.shapes().module.as_int(value) };
    let inst = &program.function().insts[id];
    let operand = |index: usize| extent(program, inst.operands[index], depth.checked_sub(1)?);
    match (&inst.op, program.steps[id].as_ref()?.as_ref().ok().map(|step| &step.lowered.action)) {
        (_, Some(Action::Pure(Pure::Constant { lanes, .. }))) => lanes[0],
        (_, Some(Action::Pure(Pure::VectorLength { most, .. }))) => Some((*most).into()),
        (Op::Binary(BinOp::Mul), _) => operand(0)?.checked_mul(operand(1)?),
        (Op::Binary(BinOp::Shl), _) => operand(0)?.checked_shl(operand(1)?.try_into().ok()?),
        (Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc), _) => operand(0),
        _ => None,
    }
}

/// How many iterations one turn of a program's widest loop stands for, by the step of its counter.
pub fn stride(program: &Program) -> u32 {
    let function = program.function();
    let steps = program.flow.loops.iter().filter_map(|each| {
        let phis = function.blocks[each.header]
            .insts
            .iter()
            .copied()
            .filter(|&id| matches!(function.insts[id].op, Op::Phi(_)));
        // The vectorizer puts its own counter first.
        phis.into_iter().find_map(|phi| {
            function.insts[phi].operands.iter().find_map(|&incoming| {
                let Value::Inst(next) = incoming else { return None };
                let next = &function.insts[next];
                let own = next
                    .operands
                    .iter()
                    .position(|&operand| operand == Value::Inst(phi))
                    .filter(|_| next.op == Op::Binary(BinOp::Add))?;
                extent(program, next.operands[1 - own], 4).filter(|&step| step <= MOST_STRIDE)
            })
        })
    });
    steps.max().unwrap_or(1).max(1) as u32
}

/// Each way to give `counters` values from 0 to `most`.
pub fn tuples(counters: usize, most: u32) -> impl Iterator<Item = Vec<u128>> {
    let radix = u128::from(most) + 1;
    (0..radix.pow(counters as u32)).map(move |number| {
        (0..counters as u32).map(|place| number / radix.pow(place) % radix).collect()
    })
}
