//! The loops of a function, where claims about memory depend on them.

use lanehunt_ir::{BlockId, Cfg, Function, MdId, MdOperand, Module};
use lanehunt_semantics::tbaa;
use rustc_hash::FxHashSet;

use crate::code::Crossing;

struct Parallel {
    id: MdId,
    header: BlockId,
    latch: BlockId,
    groups: Vec<MdId>,
    body: FxHashSet<BlockId>,
}

#[derive(Default)]
pub(crate) struct Loops {
    /// The edges that close loops which are not vectorized.
    outer_turns: FxHashSet<(BlockId, BlockId)>,
    parallel: Vec<Parallel>,
    pub any_vectorized: bool,
}

/// The arguments of a property of a loop, such as `llvm.loop.isvectorized`.
fn property<'m>(module: &'m Module, id: MdId, name: &str) -> Option<&'m [MdOperand]> {
    module.metadata[id].operands().iter().filter_map(tbaa::node).find_map(|node| {
        match module.metadata[node].operands() {
            [MdOperand::String(key), arguments @ ..] if key == name => Some(arguments),
            _ => None,
        }
    })
}

fn body(cfg: &Cfg, header: BlockId, latch: BlockId) -> FxHashSet<BlockId> {
    let (mut body, mut waiting) = (FxHashSet::from_iter([header]), vec![latch]);
    while let Some(block) = waiting.pop() {
        if body.insert(block) {
            waiting.extend(cfg.predecessors(block));
        }
    }
    body
}

impl Loops {
    /// `None` where no claim of the function can depend on a loop.
    pub fn of(module: &Module, function: &Function) -> Option<Self> {
        let mut kinds = function.body().flat_map(|(_, inst)| &inst.metadata.0);
        kinds.find(|(kind, _)| kind == "alias.scope" || kind == "llvm.access.group")?;
        let cfg = Cfg::new(function);
        let mut loops = Self::default();
        for &latch in cfg.reverse_post_order() {
            let id = function.blocks[latch]
                .insts
                .last()
                .and_then(|&last| function.insts[last].metadata.get("llvm.loop"));
            for &header in
                function.successors(latch).iter().filter(|&&header| cfg.dominates(header, latch))
            {
                let parallel = id.and_then(|id| {
                    let groups = property(module, id, "llvm.loop.parallel_accesses")?
                        .iter()
                        .filter_map(tbaa::node)
                        .collect();
                    Some(Parallel { id, header, latch, groups, body: body(&cfg, header, latch) })
                });
                let is_vectorized =
                    id.and_then(|id| property(module, id, "llvm.loop.isvectorized")).is_some();
                loops.parallel.extend(parallel);
                loops.outer_turns.extend((!is_vectorized).then_some((latch, header)));
                loops.any_vectorized |= is_vectorized;
            }
        }
        // The vectorizer leaves only this block of a loop that would run once.
        loops.any_vectorized |=
            function.blocks.values().any(|block| block.name.as_deref() == Some("vector.body"));
        Some(loops)
    }

    pub fn crossings(&self, from: BlockId, to: BlockId) -> Vec<Crossing> {
        let mut crossings =
            Vec::from_iter(self.outer_turns.contains(&(from, to)).then_some(Crossing::OuterTurn));
        for &Parallel { id, header, latch, ref groups, ref body } in &self.parallel {
            if to == header {
                crossings.push(Crossing::Iterate {
                    id,
                    groups: groups.clone(),
                    first: from != latch,
                });
            } else if body.contains(&from) && !body.contains(&to) {
                crossings.push(Crossing::Exit(id));
            }
        }
        crossings
    }
}
