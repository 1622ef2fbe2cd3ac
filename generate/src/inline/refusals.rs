//! What decides whether a callee is inlined at all.

use lanehunt_ir::{
    Attr, AttrList, Attrs, BinOp, ConstKind, Flags, IntPredicate, Op, OpaqueInst, OpaquePiece,
    StructBody, Type, TypeId, Value,
};

use super::Generator;
use super::effects::Roots;
use super::functions::Summary;
use super::pointers::Pointer;
use crate::features::Feature::*;
use crate::ty::Ty;

fn opaque(opcode: &str, pieces: impl IntoIterator<Item = OpaquePiece>) -> Op {
    let pieces = pieces.into_iter().collect();
    Op::Opaque(Box::new(OpaqueInst { opcode: opcode.into(), successors: Vec::new(), pieces }))
}

fn text(text: &str) -> OpaquePiece {
    OpaquePiece::Text(text.into())
}

impl Generator<'_, '_> {
    /// Starts the body of the callee `name` with what may keep it from being inlined. Returns the
    /// attribute that forbids or demands inlining, if it is to have one.
    pub fn inlining_attribute(&mut self, name: &str) -> Option<&'static str> {
        if self.dice.uses(Noinline, if self.callees.is_empty() { 70 } else { 15 }) {
            return Some("noinline");
        }
        // `musttail` needs the prototype to stay as it is.
        if self.body.twin.is_none() && self.dice.uses(Refusals, 60) {
            match self.dice.below(10) {
                0 => return Some("returns_twice"),
                1 => return Some("noduplicate"),
                2 => return Some("strictfp"),
                3 => return Some("presplitcoroutine"),
                4 => self.add_personality(),
                5 => self.call_what_returns_twice(),
                6 => self.take_block_address(name),
                7 => self.take_inalloca(),
                _ => self.become_variadic(),
            }
        }
        (self.needs_marks && !self.dice.chance(12)).then_some("alwaysinline")
    }

    fn call_what_returns_twice(&mut self) {
        let (flags, argument) = (["nounwind", "returns_twice", "willreturn"], self.defined_int());
        self.external("mark", &flags, TypeId::VOID, argument, AttrList::default());
        self.touch_outside(Roots::NONE);
    }

    fn take_block_address(&mut self, name: &str) {
        let (block, ptr) = (self.b.new_block("taken"), self.b.module.types.ptr());
        self.b.effect(Op::Br(block), &[]);
        self.b.enter(block);
        let label = lanehunt_ir::print_block_label(&self.b.function, block);
        let address = ConstKind::Opaque(format!("blockaddress(@{name}, {label})").into());
        let address = Value::Const(self.b.module.constants.intern(ptr, address));
        let slot = self.b.variable(ptr, 8);
        self.store_pointer(Pointer::new(address, Roots::NONE, 1), slot, Roots::PRIVATE);
        self.body.summary.must_not_run = true;
    }

    fn take_inalloca(&mut self) {
        self.b.pointer_param();
        self.body.summary.inalloca = Some(self.b.ty(Ty::I32));
        self.body.summary.must_not_run = true;
    }

    fn become_variadic(&mut self) {
        (self.b.function.variadic, self.body.summary.is_variadic) = (true, true);
        if self.dice.chance(50) {
            let list = Type::Array { element: self.b.ty(Ty::I64), len: 4 };
            let list = self.b.module.types.intern(list);
            let list = self.static_alloca(list, 16);
            for name in ["llvm.va_start", "llvm.va_end"] {
                self.b.call(&self.since(19, name), TypeId::VOID, Flags::empty(), &[list]);
            }
            self.body.summary.must_not_run = true;
        }
    }

    /// Adds the arguments that a callee takes beyond its signature.
    pub fn unusual_arguments(
        &mut self,
        callee: &Summary,
        arguments: &mut Vec<Value>,
        attrs: &mut AttrList,
    ) {
        if callee.is_variadic {
            arguments.push(self.defined_int());
        }
        if let Some(ty) = callee.inalloca {
            let alloca =
                opaque("alloca", [text(" inalloca "), OpaquePiece::Type(ty), text(", align 4")]);
            let ptr = self.b.module.types.ptr();
            attrs.set_param(arguments.len(), Attrs::from_iter([Attr::Type("inalloca".into(), ty)]));
            arguments.push(self.b.push(alloca, ptr, Flags::empty(), &[]));
        }
    }

    /// No square is 2 modulo 4, which no inliner knows.
    pub fn false_condition(&mut self) -> Value {
        let value = self.defined_int();
        let square = self.b.binary(BinOp::Mul, Flags::empty(), value, value);
        let low = self.b.binary_with(BinOp::And, Ty::I32, square, 3);
        self.b.compare_with(IntPredicate::Eq, Ty::I32, low, 2)
    }

    fn add_personality(&mut self) {
        let int = self.b.ty(Ty::I32);
        let (address, declared) = self.b.declare("personality", int, &[]);
        declared.variadic = true;
        if let Value::Const(address) = address {
            self.b.function.hooks = vec![("personality".into(), address)];
        }
    }

    /// Fills the block that an `invoke` unwinds to.
    pub fn landing_pad(&mut self) {
        self.add_personality();
        let fields = vec![self.b.module.types.ptr(), self.b.ty(Ty::I32)];
        let ty = self.b.module.types.intern(Type::Struct(StructBody { fields, packed: false }));
        let pad =
            opaque("landingpad", [text(" "), OpaquePiece::Type(ty), text(" "), text("cleanup")]);
        let exception = self.b.push(pad, ty, Flags::empty(), &[]);
        self.b.effect(opaque("resume", [text(" "), OpaquePiece::Operand]), &[exception]);
    }
}
