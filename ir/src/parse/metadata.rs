//! Reads metadata.

use super::lexer::Kind;
use super::{Parser, Result, Slot, fail, redefinition};
use crate::{Attachments, DebugRecord, MdBody, MdId, MdNode, MdOperand, MdPiece, Name, Value};

const EMPTY: MdNode = MdNode { distinct: false, body: MdBody::Tuple(Vec::new()) };

impl<'s> Parser<'s> {
    fn node_slot(&mut self) -> Result<&mut Slot<'s, MdId>> {
        let undefined = Some(self.token);
        let number = self.number_in(Kind::MetadataNumber, "a node such as `!0`")?;
        let nodes = &mut self.module.metadata;
        Ok(self
            .node_numbers
            .entry(number)
            .or_insert_with(|| Slot { handle: nodes.push(EMPTY), undefined }))
    }

    pub(super) fn node_definition(&mut self) -> Result<()> {
        let name = self.token;
        let slot = self.node_slot()?;
        let id = slot.handle;
        if slot.undefined.take().is_none() {
            return redefinition(name);
        }
        self.expect("=")?;
        let distinct = self.eat("distinct");
        self.module.metadata[id] = MdNode { distinct, body: self.node_body()? };
        Ok(())
    }

    pub(super) fn named_metadata(&mut self) -> Result<()> {
        let name = self.advance().name().into();
        for text in ["=", "!", "{"] {
            self.expect(text)?;
        }
        let nodes = self.list("}", Self::node)?;
        self.module.named_metadata.push((name, nodes));
        Ok(())
    }

    /// `!0`, or a node that is spelled in place.
    fn node(&mut self) -> Result<MdId> {
        if self.token.kind == Kind::MetadataNumber {
            return Ok(self.node_slot()?.handle);
        }
        let body = self.nested(Self::node_body)?;
        Ok(self.add_node(body))
    }

    fn add_node(&mut self, body: MdBody) -> MdId {
        let is_shared = matches!(&body, MdBody::Inline(pieces)
            if !pieces.iter().any(|piece| matches!(piece, MdPiece::Local(..))));
        let node = MdNode { distinct: false, body };
        let nodes = &mut self.module.metadata;
        if !is_shared {
            return nodes.push(node);
        }
        *self.inline_nodes.entry(node).or_insert_with_key(|node| nodes.push(node.clone()))
    }

    fn node_body(&mut self) -> Result<MdBody> {
        if self.token.kind == Kind::MetadataName {
            return self.specialized();
        }
        if !self.eat("!") {
            return self.expected("metadata");
        }
        self.expect("{")?;
        Ok(MdBody::Tuple(self.list("}", Self::metadata_operand)?))
    }

    fn at_metadata_string(&self) -> bool {
        self.at("!") && self.peek().kind == Kind::String
    }

    fn at_metadata(&self) -> bool {
        matches!(self.token.kind, Kind::MetadataNumber | Kind::MetadataName) || self.at("!")
    }

    fn metadata_operand(&mut self) -> Result<MdOperand> {
        Ok(if self.at_metadata_string() {
            self.skip();
            MdOperand::String(self.string()?)
        } else if self.at_metadata() {
            MdOperand::Node(self.node()?)
        } else if self.eat("null") {
            MdOperand::Null
        } else {
            MdOperand::Const(self.typed_constant()?)
        })
    }

    fn wrapped_value(&mut self) -> Result<MdPiece> {
        let ty = self.ty()?;
        Ok(match self.value(ty)? {
            Value::Const(constant) => MdPiece::Operand(MdOperand::Const(constant)),
            local => MdPiece::Local(ty, local),
        })
    }

    /// Debug info is kept as text, whatever its fields, cut where it refers to something else.
    fn specialized(&mut self) -> Result<MdBody> {
        let name = self.advance();
        let is_inline = matches!(name.text, "!DIExpression" | "!DIArgList");
        self.expect("(")?;
        let (mut pieces, mut text) = (Vec::new(), String::with_capacity(128));
        text.push_str(name.text);
        text.push('(');
        while !self.eat(")") {
            let token = self.token;
            let is_list = self.at("{") && text.ends_with("operands:");
            if self.at_metadata() && is_inline || self.at("(") {
                return fail(token, format!("this cannot stand inside `{}`", name.text));
            }
            if is_list || !(self.at_metadata() || self.at_type()) {
                self.copy_token(&mut text)?;
                continue;
            }
            self.copy_blank(&mut text);
            pieces.push(MdPiece::Text(text.as_str().into()));
            text.clear();
            pieces.push(if is_inline && self.body.is_open {
                self.wrapped_value()?
            } else {
                MdPiece::Operand(self.metadata_operand()?)
            });
            if !matches!(self.token.text, "," | ")" | "}") {
                return self.expected("`,` or `)`");
            }
        }
        text.push(')');
        pieces.push(MdPiece::Text(text.as_str().into()));
        Ok(if is_inline { MdBody::Inline(pieces) } else { MdBody::Specialized(pieces) })
    }

    /// What follows the type `metadata`.
    pub(super) fn metadata_value(&mut self) -> Result<MdId> {
        let piece = if self.at_metadata_string() {
            MdPiece::Operand(self.metadata_operand()?)
        } else if self.at_metadata() {
            return self.node();
        } else {
            self.nested(Self::wrapped_value)?
        };
        Ok(self.add_node(MdBody::Inline(vec![piece])))
    }

    pub(super) fn attachment(&mut self, attachments: &mut Attachments) -> Result<()> {
        let kind: Name = self.take(Kind::MetadataName, "metadata such as `!dbg`")?.name().into();
        // Only a call's argument or a debug record may wrap a local.
        let is_open = std::mem::replace(&mut self.body.is_open, false);
        attachments.0.push((kind, self.node()?));
        self.body.is_open = is_open;
        Ok(())
    }

    pub(super) fn debug_record(&mut self) -> Result<DebugRecord> {
        if !self.token.body().starts_with("dbg_") {
            return self.expected("an instruction");
        }
        let kind = self.advance().body().into();
        self.expect("(")?;
        Ok(DebugRecord { kind, operands: self.list(")", Self::metadata_value)? })
    }
}
