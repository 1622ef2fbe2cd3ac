//! Functions and their blocks.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{AttrList, ConstId, Inst, InstId, Name, TypeId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub name: Option<Name>,
    /// Phis first, the terminator last.
    pub insts: Vec<InstId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub ty: TypeId,
    pub name: Option<Name>,
}

/// A definition or a declaration. Its name and linkage are those of its [`Global`](crate::Global).
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub ret: TypeId,
    pub params: Vec<Param>,
    pub variadic: bool,
    pub attrs: AttrList,
    pub calling_convention: Option<Name>,
    pub garbage_collector: Option<Name>,
    /// The `prefix`, `prologue` and `personality` constants, each with its keyword.
    pub hooks: Vec<(Name, ConstId)>,
    /// The blocks in their printed order, the entry first. Empty in a declaration.
    pub order: Vec<BlockId>,
    pub blocks: PrimaryMap<BlockId, Block>,
    /// May hold instructions that no block lists any longer.
    pub insts: PrimaryMap<InstId, Inst>,
}

impl Function {
    pub fn new(ret: TypeId, params: Vec<Param>) -> Self {
        Self {
            ret,
            params,
            variadic: false,
            attrs: AttrList::default(),
            calling_convention: None,
            garbage_collector: None,
            hooks: Vec::new(),
            order: Vec::new(),
            blocks: PrimaryMap::new(),
            insts: PrimaryMap::new(),
        }
    }

    pub fn is_declaration(&self) -> bool {
        self.order.is_empty()
    }

    /// An empty block, last in the printed order.
    pub fn add_block(&mut self, name: Option<Name>) -> BlockId {
        let block = self.blocks.push(Block { name, insts: Vec::new() });
        self.order.push(block);
        block
    }

    /// To insert elsewhere, push to [`Self::insts`] and put the handle into [`Block::insts`].
    pub fn append(&mut self, block: BlockId, inst: Inst) -> InstId {
        let id = self.insts.push(inst);
        self.blocks[block].insts.push(id);
        id
    }

    /// The instructions in their printed order.
    pub fn body(&self) -> impl Iterator<Item = (InstId, &Inst)> {
        self.order
            .iter()
            .flat_map(|&block| &self.blocks[block].insts)
            .map(|&id| (id, &self.insts[id]))
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.blocks[block].insts.last().map_or(&[], |&last| self.insts[last].op.successors())
    }
}
