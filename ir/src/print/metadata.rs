//! Writes metadata.

use cranelift_entity::EntityRef;

use super::{DETACHED, Printer};
use crate::spelling::{is_name_byte, write_bytes, write_escaped};
use crate::{Attachments, Function, MdBody, MdId, MdOperand, MdPiece, TypeId, Value};

impl Printer<'_> {
    fn is_stripped(&self, node: MdId) -> bool {
        self.strip_debug_info && !matches!(self.module.metadata[node].body, MdBody::Tuple(_))
    }

    pub(super) fn attachments(&mut self, attachments: &Attachments, before: &str) -> &mut Self {
        for (kind, node) in &attachments.0 {
            if !self.is_stripped(*node) {
                self.text(before).metadata_name(kind).text(" ").node_use(None, *node);
            }
        }
        self
    }

    fn metadata_name(&mut self, name: &str) -> &mut Self {
        let rest = name.trim_start_matches(|first: char| first.is_ascii_digit());
        self.text("!");
        write_bytes(&mut self.out, &name.as_bytes()[..name.len() - rest.len()], |_| false);
        write_escaped(&mut self.out, rest, is_name_byte);
        self
    }

    pub(super) fn node_use(&mut self, function: Option<&Function>, node: MdId) -> &mut Self {
        match &self.module.metadata[node].body {
            MdBody::Inline(pieces) => self.pieces(function, pieces),
            _ => {
                let number = self.nodes.insert_full(node).0;
                self.text("!").number(number)
            }
        }
    }

    fn pieces(&mut self, function: Option<&Function>, pieces: &[MdPiece]) -> &mut Self {
        for piece in pieces {
            match piece {
                MdPiece::Text(text) => self.text(text),
                MdPiece::Operand(operand) => self.metadata_operand(operand),
                &MdPiece::Local(ty, value) => self.wrapped_local(function, ty, value),
            };
        }
        self
    }

    /// Debug info does not keep a value alive, so it may name one that has been deleted.
    fn wrapped_local(
        &mut self,
        function: Option<&Function>,
        ty: TypeId,
        value: Value,
    ) -> &mut Self {
        let number = match value {
            Value::Param(index) => self.param_numbers.get(index as usize),
            Value::Inst(inst) => self.inst_numbers.get(inst.index()),
            _ => None,
        };
        match (function, number) {
            (Some(function), Some(&number)) if number != DETACHED => {
                self.typed_value(function, value)
            }
            _ => self.ty(ty).text(" poison"),
        }
    }

    fn metadata_operand(&mut self, operand: &MdOperand) -> &mut Self {
        match operand {
            MdOperand::Null => self.text("null"),
            &MdOperand::Node(node) => self.node_use(None, node),
            MdOperand::String(text) => self.text("!").string(text),
            &MdOperand::Const(constant) => self.typed_constant(constant),
        }
    }

    pub(super) fn metadata_definitions(&mut self) {
        let module = self.module;
        if !module.named_metadata.is_empty() || !self.nodes.is_empty() {
            self.text("\n");
        }
        for (name, nodes) in &module.named_metadata {
            if !nodes.iter().any(|&node| self.is_stripped(node)) {
                self.metadata_name(name).text(" = !{");
                self.commas(nodes, |p, &node| p.node_use(None, node)).text("}\n");
            }
        }
        let mut number = 0;
        while let Some(&node) = self.nodes.get_index(number) {
            let node = &module.metadata[node];
            self.text("!").number(number).text(if node.distinct { " = distinct " } else { " = " });
            match &node.body {
                MdBody::Tuple(operands) => self.tuple(operands),
                MdBody::Specialized(pieces) | MdBody::Inline(pieces) => self.pieces(None, pieces),
            }
            .text("\n");
            number += 1;
        }
    }

    fn tuple(&mut self, operands: &[MdOperand]) -> &mut Self {
        let mut separator = "";
        self.text("!{");
        for (index, operand) in operands.iter().enumerate() {
            let is_dropped = matches!(operand, &MdOperand::Node(node) if self.is_stripped(node))
                || index == 1 && self.version.lacks_second_operand(operands);
            if !is_dropped {
                self.text(separator).metadata_operand(operand);
                separator = ", ";
            }
        }
        self.text("}")
    }
}
