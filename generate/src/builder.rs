//! Builds a function, and the parameters, globals and declarations that it needs.

use std::cmp::Ordering;

use lanehunt_ir::{
    Access, Attr, Attrs, BinOp, Block, BlockId, Call, CastOp, ConstId, ConstKind, Flags, Function,
    FunctionType, Global, GlobalId, GlobalKind, Inst, InstId, IntPredicate, MdBody, MdId, MdNode,
    MdOperand, Module, Op, Param, Type, TypeId, Value, Variable,
};

use crate::ty::{Scalar, Ty};

pub struct Builder {
    pub module: Module,
    pub function: Function,
    /// The block that instructions are added to.
    pub block: BlockId,
}

impl Builder {
    pub fn new(mut module: Module, attributes: Attrs) -> Self {
        let mut function = Function::new(module.types.void(), Vec::new());
        function.attrs.function = attributes;
        let block = function.add_block(Some("entry".into()));
        Self { module, function, block }
    }

    pub fn finish(mut self) -> Module {
        self.define("f");
        self.module
    }

    /// Adds the function to the module, and starts another.
    pub fn define(&mut self, name: &str) -> GlobalId {
        let function =
            std::mem::replace(&mut self.function, Function::new(TypeId::VOID, Vec::new()));
        self.block = self.function.add_block(Some("entry".into()));
        self.module.add_global(Global::new(name, GlobalKind::Function(Box::new(function))))
    }

    pub fn ty(&mut self, ty: Ty) -> TypeId {
        let types = &mut self.module.types;
        let scalar = match ty.scalar {
            Scalar::Int(bits) => types.int(bits),
            Scalar::Float(kind) => types.float(kind),
        };
        if ty.is_vector() { types.vector(scalar, ty.elements) } else { scalar }
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(&self.function, value).expect("only calls take metadata")
    }

    pub fn param(&mut self, prefix: &str, ty: TypeId) -> Value {
        let index = self.function.params.len() as u32;
        self.function.params.push(Param { ty, name: Some(format!("{prefix}{index}").into()) });
        self.function.attrs.params.push(Attrs::default());
        Value::Param(index)
    }

    pub fn pointer_param(&mut self) -> Value {
        let ptr = self.module.types.ptr();
        self.param("p", ptr)
    }

    /// A parameter that is never poison, so it may decide a branch or an address.
    pub fn defined_param(&mut self, prefix: &str, ty: Ty) -> Value {
        let ty = self.ty(ty);
        let param = self.param(prefix, ty);
        self.promise(param, Attr::Flag("noundef".into()));
        param
    }

    /// Adds an attribute to `value`, if it is a parameter.
    pub fn promise(&mut self, value: Value, attr: Attr) {
        if let Value::Param(index) = value {
            let attrs = &mut self.function.attrs.params[index as usize];
            *attrs = attrs.iter().cloned().chain([attr]).collect();
        }
    }

    /// The address of a new external variable, whose contents are an input.
    pub fn variable(&mut self, ty: TypeId, align: u64) -> Value {
        self.global(Variable { ty, constant: false, initializer: None }, align)
    }

    pub fn global(&mut self, variable: Variable, align: u64) -> Value {
        let kind = GlobalKind::Variable(variable);
        let mut global = Global::new(format!("g{}", self.module.globals.len()), kind);
        global.align = Some(align);
        let id = self.module.add_global(global);
        self.address(id)
    }

    pub fn address(&mut self, global: GlobalId) -> Value {
        let ptr = self.module.types.ptr();
        Value::Const(self.module.constants.intern(ptr, ConstKind::Global(global)))
    }

    pub fn constant(&mut self, ty: Ty, kind: ConstKind) -> ConstId {
        let ty = self.ty(ty);
        self.module.constants.intern(ty, kind)
    }

    /// The constant whose every element has these low bits.
    pub fn number(&mut self, ty: Ty, bits: u128) -> Value {
        let element = self.element(ty, bits);
        if !ty.is_vector() {
            return Value::Const(element);
        }
        Value::Const(self.constant(ty, ConstKind::Aggregate(vec![element; ty.elements as usize])))
    }

    /// One element of a constant of type `ty`.
    pub fn element(&mut self, ty: Ty, bits: u128) -> ConstId {
        let bits = bits & u128::MAX >> (128 - ty.bits());
        let kind = if ty.is_float() { ConstKind::Float(bits) } else { ConstKind::Int(bits) };
        self.constant(ty.element(), kind)
    }

    pub fn poison(&mut self, ty: Ty) -> Value {
        Value::Const(self.constant(ty, ConstKind::Poison))
    }

    /// A block that takes its place in the function when it is entered.
    pub fn new_block(&mut self, prefix: &str) -> BlockId {
        let name = format!("{prefix}{}", self.function.blocks.len());
        self.function.blocks.push(Block { name: Some(name.into()), insts: Vec::new() })
    }

    pub fn enter(&mut self, block: BlockId) {
        self.function.order.push(block);
        self.block = block;
    }

    pub fn push(&mut self, op: Op, ty: TypeId, flags: Flags, operands: &[Value]) -> Value {
        let inst = Inst { flags, ..Inst::new(op, ty, operands.iter().copied()) };
        Value::Inst(self.function.append(self.block, inst))
    }

    pub fn emit(&mut self, op: Op, ty: Ty, flags: Flags, operands: &[Value]) -> Value {
        let ty = self.ty(ty);
        self.push(op, ty, flags, operands)
    }

    /// An instruction without a result.
    pub fn effect(&mut self, op: Op, operands: &[Value]) {
        let void = self.module.types.void();
        self.push(op, void, Flags::empty(), operands);
    }

    pub fn binary(&mut self, op: BinOp, flags: Flags, left: Value, right: Value) -> Value {
        self.push(Op::Binary(op), self.type_of(left), flags, &[left, right])
    }

    pub fn binary_with(&mut self, op: BinOp, ty: Ty, left: Value, right: u128) -> Value {
        let right = self.number(ty, right);
        self.binary(op, Flags::empty(), left, right)
    }

    pub fn compare_with(
        &mut self,
        predicate: IntPredicate,
        ty: Ty,
        left: Value,
        right: u128,
    ) -> Value {
        let right = self.number(ty, right);
        self.emit(Op::ICmp(predicate), ty.of_int(1), Flags::empty(), &[left, right])
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.push(Op::Select, self.type_of(then), Flags::empty(), &[condition, then, otherwise])
    }

    /// A `shufflevector`. A missing operand or mask element is poison.
    pub fn shuffle(
        &mut self,
        ty: Ty,
        first: Value,
        second: Option<Value>,
        mask: impl IntoIterator<Item = Option<usize>>,
    ) -> Value {
        let element = |index: Option<usize>| match index {
            Some(index) => self.element(Ty::I32, index as u128),
            None => self.constant(Ty::I32, ConstKind::Poison),
        };
        let mask = ConstKind::Aggregate(mask.into_iter().map(element).collect());
        let mask = Value::Const(self.constant(ty.of_int(32), mask));
        let second = second.unwrap_or_else(|| {
            Value::Const(self.module.constants.intern(self.type_of(first), ConstKind::Poison))
        });
        self.emit(Op::ShuffleVector, ty, Flags::empty(), &[first, second, mask])
    }

    /// Converts the number in `value` to another type.
    pub fn convert(&mut self, value: Value, from: Ty, to: Ty, signed: bool, flags: Flags) -> Value {
        if from == to {
            return value;
        }
        let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
        let op = match (from.is_float(), to.is_float(), from.bits().cmp(&to.bits())) {
            (false, false, Ordering::Less) => by_sign(CastOp::SExt, CastOp::ZExt),
            (false, false, _) => CastOp::Trunc,
            (false, true, _) => by_sign(CastOp::SiToFp, CastOp::UiToFp),
            (true, false, _) => by_sign(CastOp::FpToSi, CastOp::FpToUi),
            (true, true, Ordering::Less) => CastOp::FpExt,
            (true, true, Ordering::Greater) => CastOp::FpTrunc,
            (true, true, Ordering::Equal) => CastOp::Bitcast,
        };
        let allowed = match op {
            CastOp::Trunc => Flags::NUW | Flags::NSW,
            CastOp::ZExt | CastOp::UiToFp => Flags::NNEG,
            _ => Flags::empty(),
        };
        self.emit(Op::Cast(op), to, flags & allowed, &[value])
    }

    /// `value`, extended if it is an integer that does not fill whole bytes.
    pub fn fill_bytes(&mut self, value: Value) -> Value {
        let Type::Int(bits) = self.module.types[self.type_of(value)] else { return value };
        self.convert(value, Ty::int(bits), Ty::int(bits).in_memory(), false, Flags::empty())
    }

    /// Calls `llvm.NAME`, overloaded on these types, of which the first is the result's.
    pub fn intrinsic(
        &mut self,
        name: &str,
        overloads: &[Ty],
        flags: Flags,
        arguments: &[Value],
    ) -> Value {
        let name =
            overloads.iter().fold(format!("llvm.{name}"), |name, ty| name + "." + &ty.mangled());
        let ret = self.ty(overloads[0]);
        self.call(&name, ret, flags, arguments)
    }

    /// Calls the function `name`, and declares it if it is new.
    pub fn call(&mut self, name: &str, ret: TypeId, flags: Flags, arguments: &[Value]) -> Value {
        let (callee, _) = self.declare(name, ret, arguments);
        self.call_of(callee, flags, arguments)
    }

    /// The function `name`, which takes such `arguments`, and its address.
    pub fn declare(
        &mut self,
        name: &str,
        ret: TypeId,
        arguments: &[Value],
    ) -> (Value, &mut Function) {
        let id = self.module.find(name).unwrap_or_else(|| {
            let param = |&argument| {
                let ty = self.module.type_of(&self.function, argument);
                Param {
                    ty: ty.unwrap_or_else(|| self.module.types.intern(Type::Metadata)),
                    name: None,
                }
            };
            let declaration = Function::new(ret, arguments.iter().map(param).collect());
            self.module.add_global(Global::new(name, GlobalKind::Function(Box::new(declaration))))
        });
        let address = self.address(id);
        let GlobalKind::Function(function) = &mut self.module.globals[id].kind else {
            unreachable!("variables are named by number")
        };
        (address, function)
    }

    pub fn call_of(&mut self, callee: Value, flags: Flags, arguments: &[Value]) -> Value {
        let function =
            self.module.as_global(callee).and_then(|id| self.module.globals[id].function());
        let &Function { ret, ref params, variadic, .. } = function.expect("calls are direct");
        let params = params.iter().map(|param| param.ty).collect();
        let signature = Type::Function(FunctionType { ret, params, variadic });
        let call = Call::new(self.module.types.intern(signature));
        self.push(Op::Call(Box::new(call)), ret, flags, &[&[callee], arguments].concat())
    }

    pub fn gep(&mut self, source: TypeId, flags: Flags, operands: &[Value]) -> Value {
        let mut ty = self.type_of(operands[0]);
        for &index in &operands[1..] {
            if let Type::Vector { lanes, .. } = self.module.types[self.type_of(index)] {
                ty = self.module.types.vector(self.module.types.scalar(ty), lanes);
            }
        }
        self.push(Op::Gep { source }, ty, flags, operands)
    }

    pub fn load(&mut self, ty: Ty, place: Place) -> Value {
        self.emit(Op::Load(place.access()), ty, Flags::empty(), &[place.pointer])
    }

    pub fn store(&mut self, value: Value, place: Place) {
        self.effect(Op::Store(place.access()), &[value, place.pointer]);
    }

    /// The instruction that was added last.
    pub fn last(&self) -> InstId {
        *self.function.blocks[self.block].insts.last().expect("the block has an instruction")
    }

    /// Whether the current block has its terminator.
    pub fn is_ended(&self) -> bool {
        let last = self.function.blocks[self.block].insts.last();
        last.is_some_and(|&inst| self.function.insts[inst].op.is_terminator())
    }

    /// Equal nodes are one node, as they are to LLVM.
    pub fn node(&mut self, operands: impl IntoIterator<Item = MdOperand>) -> MdId {
        let node = MdNode { distinct: false, body: MdBody::Tuple(operands.into_iter().collect()) };
        let equal = self.module.metadata.iter().find(|(_, other)| **other == node);
        equal.map(|(id, _)| id).unwrap_or_else(|| self.module.metadata.push(node))
    }

    /// A distinct node that starts with itself, as those of loops and alias scopes do.
    pub fn identity_node(&mut self, rest: impl IntoIterator<Item = MdOperand>) -> MdId {
        let itself = MdOperand::Node(self.module.metadata.next_key());
        let body = MdBody::Tuple([itself].into_iter().chain(rest).collect());
        self.module.metadata.push(MdNode { distinct: true, body })
    }

    pub fn attach(&mut self, inst: InstId, kind: &str, node: MdId) {
        self.function.insts[inst].metadata.0.push((kind.into(), node));
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = match self.module.types[self.type_of(left)] {
            Type::Vector { lanes, .. } => Ty::BOOL.times(lanes as usize),
            _ => Ty::BOOL,
        };
        self.emit(Op::ICmp(predicate), ty, Flags::empty(), &[left, right])
    }

    pub fn zero(&mut self, ty: TypeId) -> Value {
        let kind = match self.module.types[ty] {
            Type::Int(_) => ConstKind::Int(0),
            Type::Float(_) => ConstKind::Float(0),
            _ => ConstKind::Zero,
        };
        Value::Const(self.module.constants.intern(ty, kind))
    }

    /// A phi of the type that its values have.
    pub fn join(&mut self, incoming: impl IntoIterator<Item = (BlockId, Value)>) -> Value {
        let (blocks, values): (_, Vec<_>) = incoming.into_iter().unzip();
        self.push(Op::Phi(blocks), self.type_of(values[0]), Flags::empty(), &values)
    }

    pub fn phi(&mut self, ty: Ty, incoming: impl IntoIterator<Item = (BlockId, Value)>) -> Value {
        let (blocks, values): (_, Vec<_>) = incoming.into_iter().unzip();
        self.emit(Op::Phi(blocks), ty, Flags::empty(), &values)
    }

    /// Gives `phi` its value for the edge from the current block.
    pub fn add_incoming(&mut self, phi: Value, value: Value) {
        let Value::Inst(phi) = phi else { unreachable!("a phi is an instruction") };
        let Inst { op: Op::Phi(blocks), operands, .. } = &mut self.function.insts[phi] else {
            unreachable!("only phis have incoming values")
        };
        blocks.push(self.block);
        operands.push(value);
    }

    pub fn ret(&mut self, result: Option<Value>) {
        if let Some(result) = result {
            self.function.ret = self.type_of(result);
        }
        self.effect(Op::Ret, result.as_slice());
    }
}

/// An address, and the alignment that an access to it may claim.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Value,
    pub align: u64,
}

impl Place {
    fn access(self) -> Access {
        Access { align: Some(self.align), ..Access::default() }
    }
}
