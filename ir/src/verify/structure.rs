//! The shape of blocks, the edges of phis, and dominance.

use cranelift_entity::EntityRef;

use super::Fault;
use crate::parse::quote;
use crate::{
    BlockId, Cfg, ConstKind, Function, Inst, InstId, Module, Op, Value, print_block_label,
    print_value,
};

/// The block of each instruction, and its position there.
pub(super) struct Places(Vec<Option<(BlockId, u32)>>);

impl Places {
    pub fn holds(&self, inst: InstId) -> bool {
        matches!(self.0.get(inst.index()), Some(Some(_)))
    }
}

fn label(function: &Function, block: BlockId) -> String {
    quote(&print_block_label(function, block))
}

pub(super) fn check_blocks(function: &Function) -> Result<Places, Fault> {
    let mut listed = vec![false; function.blocks.len()];
    for block in &function.order {
        if std::mem::replace(&mut listed[block.index()], true) {
            return Err((0, format!("{} is listed twice", label(function, *block))));
        }
    }
    let mut places = vec![None; function.insts.len()];
    for &block in &function.order {
        let insts = &function.blocks[block].insts;
        if insts.is_empty() {
            return Err((0, format!("{} is empty", label(function, block))));
        }
        let mut among_phis = true;
        for (position, &id) in insts.iter().enumerate() {
            let inst = &function.insts[id];
            let is_phi = matches!(inst.op, Op::Phi(_));
            among_phis &= is_phi;
            let successors = inst.op.successors();
            let problem = if places[id.index()].replace((block, position as u32)).is_some() {
                "holds an instruction that is listed twice"
            } else if is_phi && !among_phis {
                "has a phi after another instruction"
            } else if inst.op.is_terminator() != (position + 1 == insts.len()) {
                "must have one terminator, at its end"
            } else if successors.iter().any(|to| listed.get(to.index()) != Some(&true)) {
                "branches to a block that is not in the function"
            } else if successors.contains(&function.order[0]) {
                "branches to the entry block"
            } else {
                continue;
            };
            return Err((inst.line, format!("{} {problem}", label(function, block))));
        }
    }
    Ok(Places(places))
}

pub(super) fn check_flow(
    module: &Module,
    function: &Function,
    places: &Places,
) -> Result<(), Fault> {
    let flow = Flow { module, function, places, cfg: Cfg::new(function) };
    let (mut predecessors, mut incoming) = (Vec::new(), Vec::new());
    for &block in &function.order {
        for (position, &id) in function.blocks[block].insts.iter().enumerate() {
            let inst = &function.insts[id];
            let Op::Phi(blocks) = &inst.op else {
                for &operand in &inst.operands {
                    if !flow.is_available(operand, block, position as u32) {
                        return flow.not_dominated(inst, operand);
                    }
                }
                continue;
            };
            if position == 0 {
                flow.cfg.predecessors(block).clone_into(&mut predecessors);
                predecessors.sort_unstable();
            }
            incoming.clear();
            incoming.extend(blocks.iter().copied().zip(inst.operands.iter().copied()));
            incoming.sort_unstable_by_key(|&(from, _)| from);
            flow.phi(inst, block, &incoming, &predecessors)?;
        }
    }
    Ok(())
}

struct Flow<'m> {
    module: &'m Module,
    function: &'m Function,
    places: &'m Places,
    cfg: Cfg,
}

impl Flow<'_> {
    /// Both lists are sorted by block.
    fn phi(
        &self,
        phi: &Inst,
        block: BlockId,
        incoming: &[(BlockId, Value)],
        predecessors: &[BlockId],
    ) -> Result<(), Fault> {
        if !incoming.iter().map(|(from, _)| from).eq(predecessors) {
            let block = label(self.function, block);
            return Err((
                phi.line,
                format!("a phi must have one entry for each edge into {block}"),
            ));
        }
        for pair in incoming.windows(2) {
            if pair[0].0 == pair[1].0 && self.surely_differ(pair[0].1, pair[1].1) {
                let from = label(self.function, pair[0].0);
                return Err((phi.line, format!("a phi has two different values for {from}")));
            }
        }
        for &(from, value) in incoming {
            let is_made_on_edge = self.invoke_edge(value) == Some((from, block));
            if !is_made_on_edge && !self.is_available(value, from, u32::MAX) {
                return self.not_dominated(phi, value);
            }
        }
        Ok(())
    }

    /// Other constants than integers have several spellings that LLVM takes to be one.
    fn surely_differ(&self, a: Value, b: Value) -> bool {
        match (self.module.as_constant(a), self.module.as_constant(b)) {
            (Some(ConstKind::Int(a)), Some(ConstKind::Int(b))) => a != b,
            (Some(_), Some(_)) => false,
            _ => a != b,
        }
    }

    /// The edge on which an `invoke` gives its result.
    fn invoke_edge(&self, value: Value) -> Option<(BlockId, BlockId)> {
        let Value::Inst(inst) = value else { return None };
        let Op::Call(call) = &self.function.insts[inst].op else { return None };
        Some((self.places.0[inst.index()]?.0, call.invoke?[0]))
    }

    fn is_available(&self, value: Value, block: BlockId, position: u32) -> bool {
        let Value::Inst(inst) = value else { return true };
        let cfg = &self.cfg;
        if !cfg.is_reachable(block) {
            return true;
        }
        if let Some((from, to)) = self.invoke_edge(value) {
            let is_edge_or_loop = |&other: &BlockId| other == from || cfg.dominates(to, other);
            return cfg.dominates(to, block) && cfg.predecessors(to).iter().all(is_edge_or_loop);
        }
        self.places.0[inst.index()].is_some_and(|(home, defined_at)| {
            if home == block { defined_at < position } else { cfg.dominates(home, block) }
        })
    }

    fn not_dominated(&self, user: &Inst, value: Value) -> Result<(), Fault> {
        let name = quote(&print_value(self.module, self.function, value));
        Err((user.line, format!("the definition of {name} does not dominate this use")))
    }
}
