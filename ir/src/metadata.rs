//! Metadata nodes and their attachments.

use cranelift_entity::entity_impl;

use crate::{ConstId, Name, TypeId, Value};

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
    /// What is spelled where it is used and has no number: `!DIExpression(...)`,
    /// `!DIArgList(...)`, or a lone string or value as in `metadata !"oeq"`. Refers to no node.
    Inline(Vec<MdPiece>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MdPiece {
    Text(Name),
    Operand(MdOperand),
    /// A parameter or instruction of the one function that uses this node.
    Local(TypeId, Value),
}

impl MdNode {
    /// The operands of a tuple; debug info has none.
    pub fn operands(&self) -> &[MdOperand] {
        match &self.body {
            MdBody::Tuple(operands) => operands,
            MdBody::Specialized(_) | MdBody::Inline(_) => &[],
        }
    }

    /// The text of a `metadata !"text"` argument.
    pub fn as_string(&self) -> Option<&str> {
        match &self.body {
            MdBody::Inline(pieces) => match pieces.as_slice() {
                [MdPiece::Operand(MdOperand::String(text))] => Some(text),
                _ => None,
            },
            _ => None,
        }
    }
}

/// `#dbg_value(...)` and the like.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DebugRecord {
    /// Such as `dbg_value`.
    pub kind: Name,
    pub operands: Vec<MdId>,
}

/// `!kind !node` pairs on an instruction or a global.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attachments(pub Vec<(Name, MdId)>);

impl Attachments {
    pub fn get(&self, kind: &str) -> Option<MdId> {
        self.0.iter().find(|(name, _)| name == kind).map(|&(_, node)| node)
    }
}
