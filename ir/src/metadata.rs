//! Metadata nodes and their attachments.

use cranelift_entity::entity_impl;

use crate::{ConstId, Name};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MdId(u32);
entity_impl!(MdId, "md");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MdOperand {
    Null,
    Node(MdId),
    String(Name),
    Const(ConstId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MdNode {
    pub distinct: bool,
    pub body: MdBody,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MdBody {
    Tuple(Vec<MdOperand>),
    /// Debug info such as `!DILocation(...)`: its text, cut where it refers to something else.
    Specialized(Vec<MdPiece>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MdPiece {
    Text(Name),
    Operand(MdOperand),
}

impl MdNode {
    /// The operands of a tuple; debug info has none.
    pub fn operands(&self) -> &[MdOperand] {
        match &self.body {
            MdBody::Tuple(operands) => operands,
            MdBody::Specialized(_) => &[],
        }
    }
}

/// `!kind !node` pairs on an instruction or a global.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attachments(pub Vec<(Name, MdId)>);

impl Attachments {
    pub fn get(&self, kind: &str) -> Option<MdId> {
        self.0.iter().find(|(name, _)| name == kind).map(|&(_, node)| node)
    }
}
