//! Writes blocks and instructions.

use cranelift_entity::EntityRef;

use super::Printer;
use super::types::close_params;
use super::version::OldOperand;
use crate::spelling::FLAGS;
use crate::{
    Access, Attr, Call, CastOp, Flags, Function, Inst, InstId, Op, OpaqueInst, OpaquePiece,
    TailKind, Type, TypeId, Value,
};

impl Op {
    /// The opcode as LLVM spells it.
    pub fn keyword(&self) -> &str {
        match self {
            Self::Binary(op) => op.keyword(),
            Self::Cast(op) => op.keyword(),
            Self::FNeg => "fneg",
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::Select => "select",
            Self::Freeze => "freeze",
            Self::Phi(_) => "phi",
            Self::Gep { .. } => "getelementptr",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::AtomicRmw(..) => "atomicrmw",
            Self::CmpXchg { .. } => "cmpxchg",
            Self::Fence(_) => "fence",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector => "shufflevector",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::Call(call) if call.invoke.is_some() => "invoke",
            Self::Call(_) => "call",
            Self::Ret => "ret",
            Self::Br(_) | Self::CondBr(_) => "br",
            Self::Switch(_) => "switch",
            Self::Unreachable => "unreachable",
            Self::Opaque(opaque) => &opaque.opcode,
        }
    }
}

impl<'m> Printer<'m> {
    pub(super) fn body(&mut self, function: &'m Function) -> &mut Self {
        for (position, &id) in function.order.iter().enumerate() {
            let block = &function.blocks[id];
            if position > 0 || block.name.is_some() {
                let number = self.block_numbers[id.index()];
                self.text(if position > 0 { "\n" } else { "" });
                self.local(&block.name, number).text(":\n");
            }
            for &id in &block.insts {
                let inst = &function.insts[id];
                if !self.strip_debug_info {
                    self.debug_records(function, inst);
                } else if self.is_debug_intrinsic(inst) {
                    continue;
                }
                self.text("  ").inst(function, id).attachments(&inst.metadata, ", ").text("\n");
            }
        }
        self
    }

    fn debug_records(&mut self, function: &Function, inst: &Inst) {
        for record in &inst.debug_records {
            self.text("    #").text(&record.kind).text("(");
            self.commas(&record.operands, |p, &node| p.node_use(Some(function), node)).text(")\n");
        }
    }

    fn callee_name(&self, inst: &Inst) -> &'m str {
        let callee = inst.operands.first().and_then(|&callee| self.module.as_global(callee));
        callee.map_or("", |callee| &self.module.globals[callee].name)
    }

    fn is_debug_intrinsic(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Call(_)) && self.callee_name(inst).starts_with("llvm.dbg.")
    }

    /// The opcode, its flags and its predicate.
    pub(super) fn opcode(&mut self, op: &Op, mut flags: Flags, ty: TypeId) -> &mut Self {
        self.text(match op {
            Op::Cast(CastOp::PtrToAddr) if self.version.0 < 22 => "ptrtoint",
            _ => op.keyword(),
        });
        if !flags.is_empty() {
            flags -= self.version.missing_flags(op, &self.module.types[ty]);
            if flags.contains(Flags::INBOUNDS) {
                flags -= Flags::NUSW;
            }
            for (name, flag) in FLAGS {
                if flags.contains(flag) {
                    self.text(" ").text(name);
                    flags -= flag;
                }
            }
        }
        match op {
            Op::ICmp(predicate) => self.text(" ").text(predicate.keyword()),
            Op::FCmp(predicate) => self.text(" ").text(predicate.keyword()),
            _ => self,
        }
    }

    /// What follows the operands, in an instruction and a constant expression alike.
    pub(super) fn operand_suffix(&mut self, op: &Op, ty: TypeId) -> &mut Self {
        match op {
            Op::Cast(_) => self.text(" to ").ty(ty),
            Op::ExtractValue(path) | Op::InsertValue(path) => {
                self.text(", ").commas(path, |p, &index| p.number(index))
            }
            _ => self,
        }
    }

    pub(super) fn inst(&mut self, function: &'m Function, id: InstId) -> &mut Self {
        let inst = &function.insts[id];
        let operands = inst.operands.as_slice();
        if inst.ty != TypeId::VOID {
            self.value(function, Value::Inst(id)).text(" = ");
        }
        if let Op::Call(call) = &inst.op
            && let Some(tail) = call.tail
        {
            self.text(tail.keyword()).text(" ");
        }
        self.opcode(&inst.op, inst.flags, inst.ty);
        match (&inst.op, operands) {
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                self.text(" ").typed_value(function, left).text(", ").value(function, right)
            }
            (Op::Phi(blocks), _) => {
                self.text(" ").ty(inst.ty).text(" ");
                self.commas(operands.iter().zip(blocks), |p, (&value, &block)| {
                    p.text("[ ").value(function, value).text(", ").block(function, block).text(" ]")
                })
            }
            (&Op::Gep { source }, _) => {
                self.text(" ").ty(source).text(", ").typed_values(function, operands)
            }
            (&Op::Alloca { allocated, align }, _) => {
                self.text(" ").ty(allocated).text(if operands.is_empty() { "" } else { ", " });
                self.typed_values(function, operands).align(align);
                match self.module.types[inst.ty] {
                    Type::Ptr { address_space: space @ 1.. } => {
                        self.text(", ").address_space(space)
                    }
                    _ => self,
                }
            }
            (
                Op::Load(access)
                | Op::Store(access)
                | Op::AtomicRmw(_, access)
                | Op::CmpXchg { access, .. },
                _,
            ) => self.access(function, inst, access),
            (Op::Fence(ordering), _) => self.text(" ").text(ordering),
            (Op::Call(call), _) => {
                self.call(function, inst, call);
                let Some([normal, unwind]) = call.invoke else { return self };
                self.text(" to ").label(function, normal).text(" unwind ").label(function, unwind)
            }
            (Op::Ret, []) => self.text(" void"),
            (&Op::Br(target), _) => self.text(" ").label(function, target),
            (Op::CondBr(targets), _) => {
                self.text(" ").typed_values(function, operands).text(", ");
                self.commas(targets, |p, &target| p.label(function, target))
            }
            (Op::Switch(targets), _) => {
                for (index, (&value, &target)) in operands.iter().zip(targets).enumerate() {
                    self.text(if index == 0 { " " } else { "    " }).typed_value(function, value);
                    self.text(", ").label(function, target);
                    self.text(if index == 0 { " [\n" } else { "\n" });
                }
                self.text("  ]")
            }
            (Op::Unreachable, _) => self,
            (Op::Opaque(opaque), _) => self.opaque(function, inst, opaque),
            (op, _) => self.text(" ").typed_values(function, operands).operand_suffix(op, inst.ty),
        }
    }

    fn align(&mut self, align: Option<u64>) -> &mut Self {
        match align {
            Some(align) => self.text(", align ").number(align),
            None => self,
        }
    }

    fn access(&mut self, function: &Function, inst: &Inst, access: &Access) -> &mut Self {
        self.text(match inst.op {
            Op::Load(_) | Op::Store(_) if access.atomic.is_some() => " atomic",
            Op::CmpXchg { weak: true, .. } => " weak",
            _ => "",
        });
        self.text(if access.volatile { " volatile " } else { " " });
        match &inst.op {
            Op::Load(_) => self.ty(inst.ty).text(", "),
            Op::AtomicRmw(operation, _) => self.text(operation).text(" "),
            _ => self,
        }
        .typed_values(function, &inst.operands);
        if let Some(ordering) = &access.atomic {
            self.text(" ").text(ordering);
        }
        self.align(access.align)
    }

    fn call(&mut self, function: &Function, inst: &Inst, call: &'m Call) -> &mut Self {
        let module = self.module;
        let callee = inst.operands[0];
        if let Some(convention) = &call.calling_convention {
            self.text(" ").text(convention);
        }
        self.attrs(&call.attrs.ret).text(" ");
        if let Some(ty) = module.type_of(function, callee)
            && let Type::Ptr { address_space } = module.types[ty]
            && address_space != module.layout.program_address_space()
        {
            self.address_space(address_space).text(" ");
        }
        let variadic = matches!(&module.types[call.signature], Type::Function(f) if f.variadic);
        self.ty(if variadic { call.signature } else { inst.ty }).text(" ").value(function, callee);

        let arguments = call.arguments(&inst.operands);
        let old = self.version.old_operand(self.callee_name(inst), arguments.len());
        self.text(if old == Some(OldOperand::Size) { "(i64 -1, " } else { "(" });
        self.commas(arguments.iter().enumerate(), |p, (index, &argument)| {
            let attrs = call.attrs.param(index);
            p.type_of(function, argument);
            if old != Some(OldOperand::Alignment(index)) {
                return p.attrs(attrs).text(" ").value(function, argument);
            }
            for attr in attrs.iter().filter(|a| !matches!(a, Attr::Int(name, _) if name == "align"))
            {
                p.attr(attr);
            }
            p.text(" ").value(function, argument);
            p.text(", i32 ").number(attrs.int("align").unwrap_or(1))
        });
        let forwards_varargs = call.tail == Some(TailKind::MustTail) && function.variadic;
        self.text(close_params(arguments.len(), forwards_varargs)).group_use(&call.attrs.function);
        if call.bundles.is_empty() {
            return self;
        }
        let mut bundled = inst.operands[1 + arguments.len()..].iter();
        self.text(" [ ").commas(&call.bundles, |p, (tag, count)| {
            let operands = bundled.by_ref().take(*count as usize);
            p.string(tag).text("(");
            p.commas(operands, |p, &value| p.typed_value(function, value)).text(")")
        });
        self.text(" ]")
    }

    fn opaque(&mut self, function: &Function, inst: &Inst, opaque: &'m OpaqueInst) -> &mut Self {
        let (mut operands, mut successors) = (inst.operands.iter(), opaque.successors.iter());
        for piece in &opaque.pieces {
            match piece {
                OpaquePiece::Text(text) => Some(self.text(text)),
                &OpaquePiece::Type(ty) => Some(self.ty(ty)),
                OpaquePiece::Operand => operands.next().map(|&v| self.typed_value(function, v)),
                OpaquePiece::Pad => operands.next().map(|&pad| self.value(function, pad)),
                OpaquePiece::Successor => successors.next().map(|&to| self.label(function, to)),
                OpaquePiece::Call(call) => Some(self.call(function, inst, call)),
            };
        }
        self
    }
}
