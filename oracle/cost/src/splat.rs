//! Finds gathers whose lanes all have one address, whatever the input.

use lanehunt_ir::{CastOp, Cfg, ConstKind, Inst, InstId, Op, Value, print_type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Appraisal, Check, Code, Suspicion};

struct Splats<'m> {
    code: Code<'m>,
    known: FxHashSet<InstId>,
    /// For a chain of insertelements of one scalar: that scalar, and a bit for each lane that has it.
    filled: FxHashMap<InstId, (Value, u128)>,
}

impl Splats<'_> {
    /// A scalar counts, since a GEP or a select repeats it.
    fn contains(&self, value: Value) -> bool {
        match (value, self.code.module.as_constant(value)) {
            _ if self.code.lanes(self.code.type_of(value)).is_none() => true,
            (Value::Inst(id), _) => self.known.contains(&id),
            (_, Some(ConstKind::Zero | ConstKind::Splat(_))) => true,
            (_, Some(ConstKind::Aggregate(lanes))) => lanes.iter().all(|lane| *lane == lanes[0]),
            _ => false,
        }
    }

    fn visit(&mut self, id: InstId, inst: &Inst, lanes: u32) {
        let module = self.code.module;
        let is_splat = match inst.op {
            Op::ShuffleVector => module.as_uniform_int(inst.operands[2]).is_some(),
            Op::Cast(CastOp::Bitcast) => {
                self.code.lanes(self.code.type_of(inst.operands[0])) == Some(lanes)
                    && self.contains(inst.operands[0])
            }
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Select | Op::Gep { .. } => {
                inst.operands.iter().all(|&operand| self.contains(operand))
            }
            Op::InsertElement => {
                let Some(lane) = module.as_int(inst.operands[2]).filter(|&lane| lane < 128) else {
                    return;
                };
                let earlier = match inst.operands[0] {
                    Value::Inst(vector) => self.filled.get(&vector),
                    _ => None,
                };
                let earlier = earlier.filter(|(scalar, _)| *scalar == inst.operands[1]);
                let filled = earlier.map_or(0, |(_, filled)| *filled) | 1 << lane;
                self.filled.insert(id, (inst.operands[1], filled));
                filled.trailing_ones() >= lanes
            }
            _ => false,
        };
        self.known.extend(is_splat.then_some(id));
    }
}

pub fn check(code: Code, appraisal: &mut Appraisal) {
    if !code.has_gather() {
        return;
    }
    let mut splats = Splats { code, known: FxHashSet::default(), filled: FxHashMap::default() };
    let mut reachable = FxHashSet::default();
    for &block in Cfg::new(code.function()).reverse_post_order() {
        for (id, inst) in code.insts_of(block) {
            reachable.insert(id);
            if let Some(lanes) = code.lanes(inst.ty) {
                splats.visit(id, inst, lanes);
            }
        }
    }
    let mut found = code.gathers().filter(|gather| {
        reachable.contains(&gather.inst)
            && code.lanes(code.type_of(gather.pointers)) > Some(1)
            && splats.contains(gather.pointers)
    });
    let Some(first) = found.next() else { return };
    let data = print_type(&code.module.types, code.function().insts[first.inst].ty);
    let reason = match found.count() {
        0 => format!("every lane of a gather of {data} has the same address"),
        more => format!(
            "in each of {} gathers, such as one of {data}, every lane has the same address",
            more + 1
        ),
    };
    let (check, pattern) = (Check::SplatGather, "one address".to_owned());
    appraisal.add(Suspicion { check, advisory: true, reason, pattern });
}
