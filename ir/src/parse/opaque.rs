//! Reads the instructions that are kept but not understood.

use super::inst::{Operands, inst};
use super::{Parser, Result};
use crate::{Flags, Inst, Op, OpaqueInst, OpaquePiece, Type, TypeId};

pub(super) fn is_opaque_opcode(word: &str) -> bool {
    matches!(word, "va_arg" | "indirectbr" | "callbr" | "landingpad" | "resume")
        || matches!(word, "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret")
}

/// An `alloca` that is `inalloca` or `swifterror`.
pub(super) fn marked_alloca(
    markers: &str,
    allocated: TypeId,
    has_count: bool,
    align: Option<u64>,
    address_space: Option<u32>,
) -> Op {
    let text = |text: String| OpaquePiece::Text(text.into());
    let mut pieces = vec![text(format!(" {markers} ")), OpaquePiece::Type(allocated)];
    if has_count {
        pieces.extend([text(", ".into()), OpaquePiece::Operand]);
    }
    pieces.extend(align.map(|align| text(format!(", align {align}"))));
    pieces.extend(address_space.map(|space| text(format!(", addrspace({space})"))));
    Op::Opaque(Box::new(OpaqueInst { opcode: "alloca".into(), successors: Vec::new(), pieces }))
}

impl Parser<'_> {
    pub(super) fn opaque_instruction(&mut self) -> Result<Inst> {
        let opcode = self.advance().text;
        let mut recorder = Recorder {
            parser: self,
            inst: OpaqueInst { opcode: opcode.into(), successors: Vec::new(), pieces: Vec::new() },
            operands: Operands::new(),
        };
        let ty = recorder.read(opcode)?;
        Ok(inst(Op::Opaque(Box::new(recorder.inst)), ty, Flags::empty(), recorder.operands))
    }
}

/// Reads the parts of an instruction, and notes how to print them again.
struct Recorder<'p, 's> {
    parser: &'p mut Parser<'s>,
    inst: OpaqueInst,
    operands: Operands,
}

impl Recorder<'_, '_> {
    /// Returns the type of the result.
    fn read(&mut self, opcode: &str) -> Result<TypeId> {
        match opcode {
            "va_arg" => return self.operand()?.word(",")?.ty(),
            "landingpad" => {
                let ty = self.ty()?;
                if self.parser.at("cleanup") {
                    self.word("cleanup")?;
                }
                while let clause @ ("catch" | "filter") = self.parser.token.text {
                    self.word(clause)?.operand()?;
                }
                return Ok(ty);
            }
            "callbr" => {
                let (call, ty, operands) = self.parser.call_site()?;
                self.inst.pieces.push(OpaquePiece::Call(call));
                self.operands = operands;
                self.word("to")?.successor()?.bracketed(Self::successor)?;
                return Ok(ty);
            }
            "catchswitch" => {
                self.word("within")?.pad()?.bracketed(Self::successor)?.unwind()?;
                return Ok(self.parser.intern(Type::Token));
            }
            "catchpad" | "cleanuppad" => {
                self.word("within")?.pad()?.bracketed(Self::operand)?;
                return Ok(self.parser.intern(Type::Token));
            }
            "catchret" => self.word("from")?.pad()?.word("to")?.successor()?,
            "cleanupret" => self.word("from")?.pad()?.unwind()?,
            "indirectbr" => self.operand()?.word(",")?.bracketed(Self::successor)?,
            _ => self.operand()?,
        };
        Ok(TypeId::VOID)
    }

    fn push(&mut self, piece: OpaquePiece) -> &mut Self {
        let is = |piece: Option<&OpaquePiece>, words: &[&str]| matches!(piece, Some(OpaquePiece::Text(text)) if words.contains(&text.as_str()));
        if !is(Some(&piece), &[",", "]"]) && !is(self.inst.pieces.last(), &["["]) {
            self.inst.pieces.push(OpaquePiece::Text(" ".into()));
        }
        self.inst.pieces.push(piece);
        self
    }

    fn word(&mut self, word: &str) -> Result<&mut Self> {
        self.parser.expect(word)?;
        Ok(self.push(OpaquePiece::Text(word.into())))
    }

    fn ty(&mut self) -> Result<TypeId> {
        let ty = self.parser.ty()?;
        self.push(OpaquePiece::Type(ty));
        Ok(ty)
    }

    fn operand(&mut self) -> Result<&mut Self> {
        let ty = self.parser.ty()?;
        self.operands.push(self.parser.argument(ty)?);
        Ok(self.push(OpaquePiece::Operand))
    }

    fn pad(&mut self) -> Result<&mut Self> {
        let token = self.parser.intern(Type::Token);
        self.operands.push(self.parser.value(token)?);
        Ok(self.push(OpaquePiece::Pad))
    }

    fn successor(&mut self) -> Result<&mut Self> {
        self.inst.successors.push(self.parser.label()?);
        Ok(self.push(OpaquePiece::Successor))
    }

    fn unwind(&mut self) -> Result<&mut Self> {
        self.word("unwind")?;
        if self.parser.at("to") { self.word("to")?.word("caller") } else { self.successor() }
    }

    fn bracketed(&mut self, item: fn(&mut Self) -> Result<&mut Self>) -> Result<&mut Self> {
        self.word("[")?;
        if !self.parser.at("]") {
            while item(self)?.parser.at(",") {
                self.word(",")?;
            }
        }
        self.word("]")
    }
}
