//! Reads instructions.

use smallvec::SmallVec;

use super::lexer::{Kind, Token};
use super::opaque::is_opaque_opcode;
use super::{Parser, Result, fail};
use crate::spelling::FLAGS;
use crate::{
    Access, BinOp, CastOp, Flags, FloatPredicate, Inst, IntPredicate, Name, Op, StructBody, Type,
    TypeId, Value,
};

pub(super) type Operands = SmallVec<[Value; 3]>;

/// An operation that a constant expression may have too, with its details still to be read.
pub(super) fn simple_op(word: &str) -> Option<Op> {
    Some(match word {
        "getelementptr" => Op::Gep { source: TypeId::VOID },
        "icmp" => Op::ICmp(IntPredicate::Eq),
        "fcmp" => Op::FCmp(FloatPredicate::False),
        "select" => Op::Select,
        "fneg" => Op::FNeg,
        "freeze" => Op::Freeze,
        "extractelement" => Op::ExtractElement,
        "insertelement" => Op::InsertElement,
        "shufflevector" => Op::ShuffleVector,
        "extractvalue" => Op::ExtractValue(Vec::new()),
        "insertvalue" => Op::InsertValue(Vec::new()),
        _ => match BinOp::from_keyword(word) {
            Some(op) => Op::Binary(op),
            None => Op::Cast(CastOp::from_keyword(word)?),
        },
    })
}

pub(super) fn is_opcode(word: &str) -> bool {
    matches!(word, "load" | "store" | "alloca" | "atomicrmw" | "cmpxchg" | "fence" | "phi")
        || matches!(word, "call" | "invoke" | "tail" | "musttail" | "notail")
        || matches!(word, "ret" | "br" | "switch" | "unreachable")
        || is_opaque_opcode(word)
        || simple_op(word).is_some()
}

#[inline]
pub(super) fn inst(op: Op, ty: TypeId, flags: Flags, operands: Operands) -> Inst {
    Inst { flags, operands, ..Inst::new(op, ty, []) }
}

impl<'s> Parser<'s> {
    pub(super) fn instruction(&mut self) -> Result<Inst> {
        let start = self.token;
        let read: fn(&mut Self) -> Result<Inst> = match start.text {
            "load" | "store" | "atomicrmw" | "cmpxchg" => return self.memory_access(),
            "call" | "invoke" | "tail" | "musttail" | "notail" => return self.call(),
            "br" => Self::branch,
            "phi" => Self::phi,
            "ret" => Self::ret,
            "alloca" => Self::alloca,
            "switch" => Self::switch,
            "unreachable" => |_| Ok(Inst::new(Op::Unreachable, TypeId::VOID, [])),
            "fence" => |p| Ok(Inst::new(Op::Fence(p.ordering()?), TypeId::VOID, [])),
            word => {
                return match simple_op(word) {
                    Some(op) => self.simple(op),
                    None if is_opaque_opcode(word) => self.opaque_instruction(),
                    None => self.expected("an instruction"),
                };
            }
        };
        self.skip();
        read(self)
    }

    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while let Some(&(_, flag)) = FLAGS.iter().find(|(word, _)| self.at(word)) {
            self.skip();
            flags |= flag;
        }
        flags
    }

    pub(super) fn predicate(&mut self, op: &mut Op) -> Result<()> {
        let word = self.token.text;
        let with_predicate = match op {
            Op::ICmp(_) => IntPredicate::from_keyword(word).map(Op::ICmp),
            Op::FCmp(_) => FloatPredicate::from_keyword(word).map(Op::FCmp),
            _ => return Ok(()),
        };
        let Some(with_predicate) = with_predicate else { return self.expected("a predicate") };
        *op = with_predicate;
        self.skip();
        Ok(())
    }

    /// Takes a comma, and tells whether more than metadata follows it.
    pub(super) fn more(&mut self) -> bool {
        self.eat(",") && self.token.kind != Kind::MetadataName
    }

    fn typed_values(&mut self, count: usize) -> Result<Operands> {
        let mut operands = Operands::new();
        for index in 0..count {
            if index > 0 {
                self.expect(",")?;
            }
            operands.push(self.typed_value()?);
        }
        Ok(operands)
    }

    fn simple(&mut self, mut op: Op) -> Result<Inst> {
        let start = self.advance();
        let flags = self.flags();
        self.predicate(&mut op)?;
        if let Op::Gep { source } = &mut op {
            *source = self.any_type()?;
            self.expect(",")?;
        }
        let mut operands = self.typed_values(match op {
            Op::Select | Op::InsertElement | Op::ShuffleVector => 3,
            Op::ExtractElement | Op::InsertValue(_) => 2,
            _ => 1,
        })?;
        match &mut op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                self.expect(",")?;
                operands.push(self.value(self.type_of(operands[0]))?);
            }
            Op::Gep { .. } => {
                while self.more() {
                    operands.push(self.typed_value()?);
                }
            }
            Op::ExtractValue(path) | Op::InsertValue(path) => {
                while self.more() || path.is_empty() {
                    path.push(self.integer()?);
                }
            }
            _ => {}
        }
        let ty = self.result_type(start, &op, &operands)?;
        Ok(inst(op, ty, flags, operands))
    }

    /// Works out the type of a result, or reads it in the case of a cast.
    pub(super) fn result_type(&mut self, at: Token, op: &Op, operands: &[Value]) -> Result<TypeId> {
        let (first, last) = (self.type_of(operands[0]), self.type_of(operands[operands.len() - 1]));
        let types = &self.module.types;
        let (element, shape) = match op {
            Op::Cast(_) => {
                self.expect("to")?;
                return self.ty();
            }
            Op::Select => return Ok(last),
            Op::ExtractElement => return Ok(types.scalar(first)),
            Op::ExtractValue(path) => {
                let member =
                    path.iter().try_fold(first, |ty, &index| types.member(ty, index.into()));
                return member.map_or_else(
                    || fail(at, format!("{} has no such member", self.type_name(first))),
                    Ok,
                );
            }
            Op::ICmp(_) | Op::FCmp(_) => (self.module.types.int(1), first),
            Op::ShuffleVector => (types.scalar(first), last),
            Op::Gep { .. } => {
                let mut operand_types = operands.iter().map(|&operand| self.type_of(operand));
                let vector = operand_types.find(|&ty| matches!(types[ty], Type::Vector { .. }));
                (types.scalar(first), vector.unwrap_or(first))
            }
            _ => return Ok(first),
        };
        Ok(match self.module.types[shape] {
            Type::Vector { lanes, scalable, .. } => {
                self.intern(Type::Vector { element, lanes, scalable })
            }
            _ => element,
        })
    }

    fn memory_access(&mut self) -> Result<Inst> {
        let opcode = self.advance().text;
        let atomic = matches!(opcode, "atomicrmw" | "cmpxchg") || self.eat("atomic");
        let weak = opcode == "cmpxchg" && self.eat("weak");
        let mut access = Access { volatile: self.eat("volatile"), ..Access::default() };
        let (mut ty, mut operation) = (TypeId::VOID, "");
        let count = match opcode {
            "load" => {
                ty = self.ty()?;
                self.expect(",")?;
                1
            }
            "atomicrmw" => {
                operation = self.take(Kind::Word, "an operation such as `add`")?.text;
                2
            }
            "store" => 2,
            _ => 3,
        };
        let operands = self.typed_values(count)?;
        if atomic {
            access.atomic = Some(self.ordering()?);
        }
        if self.more() {
            self.expect("align")?;
            access.align = Some(self.alignment()?);
        }
        let (op, ty) = match opcode {
            "load" => (Op::Load(access), ty),
            "store" => (Op::Store(access), ty),
            "atomicrmw" => {
                (Op::AtomicRmw(Box::new(operation.into()), access), self.type_of(operands[1]))
            }
            _ => {
                let fields = vec![self.type_of(operands[1]), self.module.types.int(1)];
                let pair = self.intern(Type::Struct(StructBody { fields, packed: false }));
                (Op::CmpXchg { access, weak }, pair)
            }
        };
        Ok(inst(op, ty, Flags::empty(), operands))
    }

    fn ordering(&mut self) -> Result<Box<Name>> {
        let is_ordering = |word| {
            matches!(
                word,
                "unordered" | "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst"
            )
        };
        let mut text = if self.at("syncscope") { self.raw_word()?.into() } else { String::new() };
        if !is_ordering(self.token.text) {
            return self.expected("an ordering such as `monotonic`");
        }
        while is_ordering(self.token.text) {
            self.copy_token(&mut text)?;
        }
        Ok(Box::new(text.into()))
    }

    fn alloca(&mut self) -> Result<Inst> {
        let mut markers = String::new();
        while matches!(self.token.text, "inalloca" | "swifterror") {
            self.copy_token(&mut markers)?;
        }
        let allocated = self.ty()?;
        let (mut count, mut align, mut space) = (None, None, None);
        while self.more() {
            if align.is_none() && self.eat("align") {
                align = Some(self.alignment()?);
            } else if space.is_none() && self.at("addrspace") {
                space = self.address_space()?;
            } else if count.is_none() {
                count = Some(self.typed_value()?);
            } else {
                return self.expected("`align` or `addrspace`");
            }
        }
        let op = match markers.is_empty() {
            true => Op::Alloca { allocated, align },
            false => {
                super::opaque::marked_alloca(&markers, allocated, count.is_some(), align, space)
            }
        };
        Ok(Inst::new(op, self.pointer(space.unwrap_or(0)), count))
    }

    fn phi(&mut self) -> Result<Inst> {
        let flags = self.flags();
        let ty = self.ty()?;
        let (mut operands, mut blocks) = (Operands::new(), Vec::new());
        let mut more = self.at("[");
        while more {
            self.expect("[")?;
            operands.push(self.value(ty)?);
            self.expect(",")?;
            blocks.push(self.block_name()?);
            self.expect("]")?;
            more = self.more();
        }
        Ok(inst(Op::Phi(blocks), ty, flags, operands))
    }

    fn ret(&mut self) -> Result<Inst> {
        let result = match self.any_type()? {
            TypeId::VOID => None,
            ty => Some(self.value(ty)?),
        };
        Ok(Inst::new(Op::Ret, TypeId::VOID, result))
    }

    fn branch(&mut self) -> Result<Inst> {
        if self.at("label") {
            return Ok(Inst::new(Op::Br(self.label()?), TypeId::VOID, []));
        }
        let condition = self.typed_value()?;
        let mut target = || self.expect(",").and_then(|()| self.label());
        Ok(Inst::new(Op::CondBr([target()?, target()?]), TypeId::VOID, [condition]))
    }

    fn switch(&mut self) -> Result<Inst> {
        let (mut operands, mut targets) = (Operands::new(), Vec::new());
        while operands.is_empty() || !self.eat("]") {
            operands.push(self.typed_value()?);
            self.expect(",")?;
            targets.push(self.label()?);
            if operands.len() == 1 {
                self.expect("[")?;
            }
        }
        Ok(inst(Op::Switch(targets), TypeId::VOID, Flags::empty(), operands))
    }
}
