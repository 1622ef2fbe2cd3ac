//! The loops of a function, where claims about memory depend on them.

use lanehunt_ir::{BlockId, Cfg, Function, MdId, MdOperand, Module};
use lanehunt_semantics::tbaa;
use rustc_hash::FxHashSet;

use crate::code::Crossing;

struct Loop {
    header: BlockId,
    latch: BlockId,
    is_vectorized: bool,
    parallel: Option<Parallel>,
}

struct Parallel {
    id: MdId,
    groups: Vec<MdId>,
    body: FxHashSet<BlockId>,
}

pub(crate) struct Loops {
    all: Vec<Loop>,
    /// The vectorizer leaves only this block of a loop that would run once.
    has_vector_body: bool,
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
        let mut loops = Vec::new();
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
                    Some(Parallel { id, groups, body: body(&cfg, header, latch) })
                });
                let is_vectorized =
                    id.and_then(|id| property(module, id, "llvm.loop.isvectorized")).is_some();
                loops.push(Loop { header, latch, is_vectorized, parallel });
            }
        }
        let has_vector_body =
            function.blocks.values().any(|block| block.name.as_deref() == Some("vector.body"));
        Some(Self { all: loops, has_vector_body })
    }

    pub fn any_vectorized(&self) -> bool {
        self.has_vector_body || self.all.iter().any(|each| each.is_vectorized)
    }

    pub fn crossings(&self, from: BlockId, to: BlockId) -> Vec<Crossing> {
        let mut crossings = Vec::new();
        for each in &self.all {
            let closes = (from, to) == (each.latch, each.header);
            crossings.extend((closes && !each.is_vectorized).then_some(Crossing::OuterTurn));
            match &each.parallel {
                Some(Parallel { id, groups, .. }) if to == each.header => {
                    crossings.push(Crossing::Iterate {
                        id: *id,
                        groups: groups.clone(),
                        first: !closes,
                    });
                }
                Some(Parallel { id, body, .. }) if body.contains(&from) && !body.contains(&to) => {
                    crossings.push(Crossing::Exit(*id))
                }
                _ => {}
            }
        }
        crossings
    }
}
