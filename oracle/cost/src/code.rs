//! A function with LLVM's prices for it, and the things in it that the checks look for.

use lanehunt_ir::{
    Attr, BlockId, Cfg, Function, GlobalId, Inst, InstId, Linkage, Module, Op, Type, TypeId, Value,
};
use lanehunt_semantics::intrinsic_stem;
use rustc_hash::FxHashSet;

use crate::{Listing, Price};

/// The name of a function once it has been taken out of its module.
pub(crate) const ISOLATED: &str = "lanehunt_subject";

/// A function with a body, in a module that has passed the type checker.
#[derive(Clone, Copy)]
pub struct Code<'m> {
    pub module: &'m Module,
    pub id: GlobalId,
    pub listing: &'m Listing,
}

#[derive(Clone, Copy)]
pub(crate) struct Gather {
    pub inst: InstId,
    pub pointers: Value,
}

impl Gather {
    /// The operand of the call that has the pointers.
    pub const POINTERS: usize = 1;
}

/// A loop with no other inside it.
pub(crate) struct Loop {
    pub header: BlockId,
    pub latch: BlockId,
    /// In reverse post-order.
    pub blocks: Vec<BlockId>,
}

impl<'m> Code<'m> {
    pub fn name(self) -> &'m str {
        &self.module.globals[self.id].name
    }

    pub fn function(self) -> &'m Function {
        self.module.globals[self.id].function().expect("code is a function")
    }

    /// The architecture in the triple.
    pub fn architecture(self) -> &'m str {
        self.module.triple.as_deref().unwrap_or_default().split('-').next().unwrap_or_default()
    }

    pub fn attribute(self, key: &str) -> Option<&'m str> {
        self.function().attrs.function.string(key).filter(|value| !value.is_empty())
    }

    /// The least vscale, and whether it is the only one.
    pub(crate) fn vscale(self) -> (u32, bool) {
        let range = self.function().attrs.function.iter().find_map(|attr| match *attr {
            Attr::VScaleRange { min, max } => Some((min.max(1), min == max)),
            _ => None,
        });
        range.unwrap_or((1, false))
    }

    /// Each instruction with its cost, if LLVM gave all of them a valid one.
    pub(crate) fn costs(self) -> Result<Vec<(InstId, i64)>, String> {
        let (function, prices) = (self.function(), &self.listing.prices);
        if function.body().count() != prices.len() {
            return Err("LLVM did not price every instruction".to_owned());
        }
        let cost = |((id, _), Price { cost, text }): (_, &Price)| {
            cost.map(|cost| (id, cost))
                .ok_or_else(|| format!("LLVM has no valid cost for `{text}`"))
        };
        function.body().zip(prices).map(cost).collect()
    }

    pub(crate) fn inst(self, value: Value) -> Option<&'m Inst> {
        match value {
            Value::Inst(id) => Some(&self.function().insts[id]),
            _ => None,
        }
    }

    pub(crate) fn insts_of(self, block: BlockId) -> impl Iterator<Item = (InstId, &'m Inst)> {
        let function = self.function();
        function.blocks[block].insts.iter().map(move |&id| (id, &function.insts[id]))
    }

    pub(crate) fn type_of(self, value: Value) -> TypeId {
        self.module.type_of(self.function(), value).unwrap_or(TypeId::VOID)
    }

    /// The lanes of a vector, at the least vscale.
    pub(crate) fn lanes(self, ty: TypeId) -> Option<u32> {
        match self.module.types[ty] {
            Type::Vector { lanes, scalable: true, .. } => {
                Some(lanes.saturating_mul(self.vscale().0))
            }
            Type::Vector { lanes, .. } => Some(lanes),
            _ => None,
        }
    }

    /// The lanes of the vector that `inst` makes or stores.
    pub(crate) fn lanes_of(self, inst: &Inst) -> Option<u32> {
        let stored = matches!(inst.op, Op::Store(_)).then(|| self.type_of(inst.operands[0]));
        self.lanes(stored.unwrap_or(inst.ty))
    }

    pub fn vector_instructions(self) -> usize {
        self.function().body().filter(|(_, inst)| self.lanes_of(inst).is_some()).count()
    }

    /// `masked.gather`, for a call of that intrinsic.
    pub(crate) fn intrinsic(self, inst: &Inst) -> Option<&'m str> {
        let callee = matches!(inst.op, Op::Call(_)).then(|| inst.operands[0])?;
        intrinsic_stem(&self.module.globals[self.module.as_global(callee)?].name)
    }

    pub(crate) fn gathers(self) -> impl Iterator<Item = Gather> {
        self.function().body().filter_map(move |(id, inst)| {
            matches!(self.intrinsic(inst)?, "masked.gather" | "vp.gather").then_some(())?;
            Some(Gather { inst: id, pointers: *inst.operands.get(Gather::POINTERS)? })
        })
    }

    pub fn has_gather(self) -> bool {
        self.gathers().next().is_some()
    }

    pub(crate) fn innermost_loops(self, cfg: &Cfg) -> Vec<Loop> {
        let order = cfg.reverse_post_order();
        let latch_of = |header| {
            let is_latch = |&from: &BlockId| cfg.is_reachable(from) && cfg.dominates(header, from);
            cfg.predecessors(header).iter().copied().find(is_latch)
        };
        let latches: Vec<_> = order.iter().map(|&header| latch_of(header)).collect();
        let headers: FxHashSet<_> =
            order.iter().zip(&latches).filter_map(|(&header, it)| it.map(|_| header)).collect();
        let innermost = |(at, latch): (usize, Option<BlockId>)| {
            let (header, latch) = (order[at], latch?);
            let (mut body, mut waiting) = (FxHashSet::from_iter([header]), vec![latch]);
            while let Some(block) = waiting.pop() {
                if cfg.is_reachable(block) && body.insert(block) {
                    (!headers.contains(&block)).then_some(())?;
                    waiting.extend(cfg.predecessors(block));
                }
            }
            let blocks = order[at..].iter().copied().filter(|block| body.contains(block));
            Some(Loop { header, latch, blocks: blocks.take(body.len()).collect() })
        };
        latches.iter().copied().enumerate().filter_map(innermost).collect()
    }

    /// A module of its own, in which it is external and called [`ISOLATED`].
    pub(crate) fn isolate(self) -> (Module, GlobalId) {
        let mut module = self.module.extract(self.id);
        let id = module.find(self.name()).expect("it was extracted");
        let global = &mut module.globals[id];
        (global.name, global.linkage, global.comdat) = (ISOLATED.into(), Linkage::External, None);
        (module, id)
    }
}
