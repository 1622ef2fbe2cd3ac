//! Faults to test the judges with.

use lanehunt_ir::{BinOp, ConstKind, Flags, Module, Op, Value};

/// Changes one instruction of `@f` as a faulty pass might. The result may be harmless, or not valid.
pub fn plant(module: &mut Module, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let Some(function) = module.find("f").and_then(|id| module.globals[id].function_mut()) else {
        return;
    };
    let insts: Vec<_> = function.body().map(|(id, _)| id).collect();
    for _ in 0..100 {
        let inst = &mut function.insts[insts[rng.usize(..insts.len())]];
        let before = inst.clone();
        let last = inst.operands.len().wrapping_sub(1);
        match (&mut inst.op, rng.u8(..3)) {
            (Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl), 0) => {
                inst.flags |= if rng.bool() { Flags::NSW } else { Flags::NUW }
            }
            (Op::Binary(BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv), 0) => {
                inst.flags |= rng.choice([Flags::NNAN, Flags::NINF, Flags::NSZ]).unwrap();
            }
            (Op::Binary(op @ BinOp::Add), 1) => *op = BinOp::Sub,
            (Op::Binary(op @ BinOp::FAdd), 1) => *op = BinOp::FSub,
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select, 2) => {
                inst.operands.swap(last - 1, last)
            }
            (Op::ShuffleVector, 2) => inst.operands.swap(0, 1),
            (Op::Gep { .. }, 0) => {
                inst.flags |= if rng.bool() { Flags::INBOUNDS } else { Flags::NUW }
            }
            (Op::Load(access) | Op::Store(access), 0) => {
                access.align = access.align.map(|align| 2 * align)
            }
            (Op::Freeze, _) => inst.op = Op::Cast(lanehunt_ir::CastOp::Bitcast),
            (
                Op::Binary(_)
                | Op::Gep { .. }
                | Op::ICmp(_)
                | Op::InsertElement
                | Op::ExtractElement,
                1,
            ) => {
                if let Value::Const(constant) = inst.operands[last]
                    && let ConstKind::Int(bits) = module.constants[constant].kind
                {
                    inst.operands[last] = Value::Const(
                        module
                            .constants
                            .intern(module.constants[constant].ty, ConstKind::Int(bits ^ 1)),
                    );
                }
            }
            _ => {}
        }
        if *inst != before {
            return;
        }
    }
}
