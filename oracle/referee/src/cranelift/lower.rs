//! Turns a function into Cranelift IR, with a value for each lane.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Opcode, TrapCode};
use lanehunt_ir::{
    BlockId, CastOp, Cfg, ConstId, ConstKind, Function, GlobalId, GlobalKind, Inst, Op, TypeId,
    Value,
};
use rustc_hash::FxHashMap;

use super::emit::{BYTE, Code, Emitter, Service, Word, block_arguments, values};
use super::integers::condition;
use crate::shape::{Shapes, intrinsic_name};
use crate::{Failure, uncovered};

/// A value of the LLVM IR.
#[derive(Clone)]
pub struct Operand {
    pub ty: TypeId,
    pub lanes: Vec<Word>,
    /// Where it is a constant.
    pub constant: Option<ConstId>,
}

pub struct Lowering<'m> {
    pub shapes: Shapes<'m>,
    pub out: Emitter,
    known: FxHashMap<Value, Result<Operand, Failure>>,
    blocks: FxHashMap<BlockId, Block>,
}

/// The code of a function, or that which gives a variable its initializer.
pub fn global(shapes: Shapes, id: GlobalId) -> Result<Code, Failure> {
    let new = |out| Lowering { shapes, out, known: Default::default(), blocks: Default::default() };
    match &shapes.module.globals[id].kind {
        GlobalKind::Function(function) if !function.is_declaration() => {
            let params: Result<Vec<_>, _> =
                function.params.iter().map(|it| shapes.lanes(it.ty)).collect();
            let (out, arguments) = Emitter::new(&params?.concat(), &shapes.lanes(function.ret)?);
            let mut lowering = new(out);
            lowering.function(function, &arguments)?;
            lowering.out.finish()
        }
        GlobalKind::Variable(variable) => {
            let mut lowering = new(Emitter::new(&[], &[]).0);
            let address = lowering.out.ask_for(Service::AddressOf(id), &[], lowering.pointer());
            variable.initializer.iter().try_for_each(|&it| lowering.initialize(address, it))?;
            lowering.out.cursor().ins().return_(&[]);
            lowering.out.finish()
        }
        _ => uncovered("a call of an external function"),
    }
}

pub fn malformed<T>() -> Result<T, Failure> {
    uncovered("operands that do not fit their operation")
}

impl Operand {
    /// A scalar stands for each lane.
    pub fn lane(&self, index: usize) -> Result<Word, Failure> {
        let index = if self.lanes.len() == 1 { 0 } else { index };
        self.lanes.get(index).copied().map_or_else(malformed, Ok)
    }
}

impl Lowering<'_> {
    fn define(&mut self, value: Value, ty: TypeId, lanes: Result<Vec<Word>, Failure>) {
        self.known.insert(value, lanes.map(|lanes| Operand { ty, lanes, constant: None }));
    }

    fn function(&mut self, function: &Function, mut arguments: &[Word]) -> Result<(), Failure> {
        for (index, param) in function.params.iter().enumerate() {
            let count = self.shapes.lanes(param.ty)?.len();
            let mut lanes = arguments.split_off(..count).unwrap_or_default().to_vec();
            let attrs = function.attrs.param(index);
            if let (Some(ty), [pointer]) = (attrs.ty("byval"), &mut lanes[..]) {
                let copy = self.alloca(ty, attrs.int("align"), None)?;
                let size = self.out.constant(copy.ty, self.shapes.stride(ty)?.into());
                self.out.ask(Service::Copy, &[copy, *pointer, size], &[]);
                *pointer = copy;
            }
            self.define(Value::Param(index as u32), param.ty, Ok(lanes));
        }
        let cfg = Cfg::new(function);
        for &id in cfg.reverse_post_order() {
            let block = if self.blocks.is_empty() { self.out.block } else { self.out.add_block() };
            self.blocks.insert(id, block);
            for &phi in &function.blocks[id].insts {
                if let Inst { op: Op::Phi(_), ty, .. } = function.insts[phi] {
                    let lanes = self.out.add_params(block, &self.shapes.lanes(ty)?);
                    self.define(Value::Inst(phi), ty, Ok(lanes));
                }
            }
        }
        cfg.reverse_post_order().iter().try_for_each(|&id| self.block(function, id))
    }

    /// What is not covered ends only the runs that reach it.
    fn block(&mut self, function: &Function, block: BlockId) -> Result<(), Failure> {
        self.out.block = self.blocks[&block];
        for &id in &function.blocks[block].insts {
            let inst = &function.insts[id];
            if matches!(inst.op, Op::Phi(_)) {
                continue;
            }
            if matches!(inst.op, Op::Call(_)) || !inst.op.is_terminator() {
                let lanes = self.instruction(inst).or_else(|failure| {
                    self.refuse(failure);
                    Ok(self.out.zeros(&self.shapes.lanes(inst.ty)?))
                });
                self.define(Value::Inst(id), inst.ty, lanes);
            }
            if inst.op.is_terminator()
                && let Err(failure) = self.terminator(function, block, inst)
            {
                self.refuse(failure);
                self.trap();
            }
        }
        Ok(())
    }

    fn refuse(&mut self, (Failure::Uncovered(what) | Failure::Trapped(what)): Failure) {
        self.out.ask(Service::Refuse(what), &[], &[]);
    }

    fn trap(&mut self) {
        self.out.cursor().ins().trap(TrapCode::unwrap_user(1));
    }

    /// The block that an edge leads to, and the values of its phis.
    fn edge(
        &mut self,
        function: &Function,
        from: BlockId,
        to: BlockId,
    ) -> Result<(Block, Vec<BlockArg>), Failure> {
        let mut lanes = Vec::new();
        for phi in function.blocks[to].insts.iter().map(|&id| &function.insts[id]) {
            let Op::Phi(blocks) = &phi.op else { break };
            let Some(index) = blocks.iter().position(|&it| it == from) else { return malformed() };
            lanes.extend(self.operand(phi.operands[index])?.lanes);
        }
        Ok((self.blocks[&to], block_arguments(&lanes)))
    }

    fn terminator(
        &mut self,
        function: &Function,
        block: BlockId,
        inst: &Inst,
    ) -> Result<(), Failure> {
        let edges = inst.op.successors().iter().map(|&to| self.edge(function, block, to));
        let edges: Vec<_> = edges.collect::<Result<_, _>>()?;
        let operands = if matches!(inst.op, Op::Call(_)) {
            Vec::new()
        } else {
            self.operands(&inst.operands)?
        };
        let lanes: Vec<_> = operands.into_iter().flat_map(|operand| operand.lanes).collect();
        match (&inst.op, &edges[..], &lanes[..]) {
            (Op::Ret, ..) => {
                self.out.cursor().ins().return_(&values(&lanes));
            }
            (Op::Br(_) | Op::Call(_), [(to, phis), ..], _) => {
                self.out.cursor().ins().jump(*to, phis);
            }
            (Op::CondBr(_), [yes, no], [condition]) => {
                self.out.cursor().ins().brif(condition.value, yes.0, &yes.1, no.0, &no.1);
            }
            (Op::Switch(_), [default, cases @ ..], [condition, constants @ ..]) => {
                for ((to, phis), &constant) in cases.iter().zip(constants) {
                    let (is_taken, next) = (
                        self.out.compare(IntCC::Equal, *condition, constant),
                        self.out.add_block(),
                    );
                    self.out.cursor().ins().brif(is_taken.value, *to, phis, next, &[]);
                    self.out.block = next;
                }
                self.out.cursor().ins().jump(default.0, &default.1);
            }
            (Op::Unreachable, ..) => self.trap(),
            (Op::Opaque(opaque), ..) => return uncovered(format!("`{}`", opaque.opcode)),
            _ => return malformed(),
        }
        Ok(())
    }

    pub fn operands(&mut self, values: &[Value]) -> Result<Vec<Operand>, Failure> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    pub fn operand(&mut self, value: Value) -> Result<Operand, Failure> {
        match (self.known.get(&value), value) {
            (Some(known), _) => known.clone(),
            (None, Value::Const(id)) => {
                let ty = self.shapes.module.constants[id].ty;
                Ok(Operand { ty, lanes: self.constant(id)?, constant: Some(id) })
            }
            (None, _) => uncovered("metadata as an operand"),
        }
    }

    fn constant(&mut self, id: ConstId) -> Result<Vec<Word>, Failure> {
        let module = self.shapes.module;
        let (ty, types) = (module.constants[id].ty, self.shapes.lanes(module.constants[id].ty)?);
        Ok(match &module.constants[id].kind {
            &(ConstKind::Int(bits) | ConstKind::Float(bits)) => {
                types.iter().map(|&ty| self.out.constant(ty, bits)).collect()
            }
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => self.out.zeros(&types),
            ConstKind::Aggregate(members) => {
                members.iter().map(|&it| self.constant(it)).collect::<Result<Vec<_>, _>>()?.concat()
            }
            ConstKind::Splat(lane) => self.constant(*lane)?.repeat(types.len()),
            ConstKind::Bytes(bytes) => {
                bytes.iter().map(|&it| self.out.constant(BYTE, it.into())).collect()
            }
            &ConstKind::Global(global) => match module.globals[global].kind {
                GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => {
                    return uncovered("an alias");
                }
                _ => self.out.ask(Service::AddressOf(global), &[], &types),
            },
            ConstKind::Expr(expression) => {
                let operands =
                    Vec::from_iter(expression.operands.iter().map(|&it| Value::Const(it)));
                let operands = self.operands(&operands)?;
                self.operation(&expression.op, ty, &operands)?
            }
            ConstKind::Opaque(_) => return uncovered("inline assembly or an opaque constant"),
        })
    }

    /// The value of an integer operand that must be a constant.
    pub fn immediate(&self, operand: &Operand) -> Result<u128, Failure> {
        let value =
            operand.constant.and_then(|it| self.shapes.module.as_uniform_int(Value::Const(it)));
        value.map_or_else(malformed, Ok)
    }

    fn instruction(&mut self, inst: &Inst) -> Result<Vec<Word>, Failure> {
        let module = self.shapes.module;
        let types = self.shapes.lanes(inst.ty)?;
        let lanes = match &inst.op {
            Op::Call(call) => {
                let arguments = call.arguments(&inst.operands);
                match module.callee(inst).and_then(|id| intrinsic_name(&module.globals[id].name)) {
                    Some(name) => self.intrinsic(name, inst.ty, arguments)?,
                    None => {
                        let operands = self.operands(&inst.operands[..=arguments.len()])?;
                        let lanes = Vec::from_iter(operands.into_iter().flat_map(|it| it.lanes));
                        self.out.ask(Service::Call, &lanes, &types)
                    }
                }
            }
            op => {
                let operands = self.operands(&inst.operands)?;
                self.operation(op, inst.ty, &operands)?
            }
        };
        // An intrinsic may be declared with any type.
        if lanes.iter().map(|it| it.ty).eq(types) { Ok(lanes) } else { malformed() }
    }

    /// Makes each lane of a result of type `ty` from that lane of each operand.
    pub fn lanewise(
        &mut self,
        ty: TypeId,
        operands: &[Operand],
        mut rule: impl FnMut(&mut Emitter, &[Word]) -> Result<Word, Failure>,
    ) -> Result<Vec<Word>, Failure> {
        let lane = |index| {
            let lanes: Result<Vec<_>, _> = operands.iter().map(|it| it.lane(index)).collect();
            rule(&mut self.out, &lanes?)
        };
        (0..self.shapes.lanes(ty)?.len()).map(lane).collect()
    }

    pub fn named(
        &mut self,
        name: &str,
        ty: TypeId,
        operands: &[Operand],
    ) -> Result<Vec<Word>, Failure> {
        let to = self.shapes.scalar(ty).or_else(|_| uncovered(format!("`{name}`")))?;
        self.lanewise(ty, operands, |out, lanes| out.lane(name, lanes, to))
    }

    pub fn operation(
        &mut self,
        op: &Op,
        ty: TypeId,
        operands: &[Operand],
    ) -> Result<Vec<Word>, Failure> {
        match (op, operands) {
            (Op::Binary(op), _) => self.named(op.keyword(), ty, operands),
            (Op::FNeg, _) => self.named("fneg", ty, operands),
            (Op::Cast(CastOp::Bitcast), [a]) => {
                Ok(self.out.regroup(&a.lanes, &self.shapes.lanes(ty)?))
            }
            (Op::Cast(op), _) => self.named(op.keyword(), ty, operands),
            (&Op::ICmp(predicate), [_, _]) => self.lanewise(ty, operands, |out, it| {
                Ok(out.compare(condition(predicate), it[0], it[1]))
            }),
            (&Op::FCmp(predicate), [_, _]) => self
                .lanewise(ty, operands, |out, it| Ok(out.compare_floats(predicate, it[0], it[1]))),
            (Op::Select, [_, _, _]) => {
                self.lanewise(ty, operands, |out, it| Ok(out.select(it[0], it[1], it[2])))
            }
            (Op::Freeze, [a]) => Ok(a.lanes.clone()),
            (&Op::Gep { source }, [base, indices @ ..]) => self.gep(source, ty, base, indices),
            (&Op::Alloca { allocated, align }, _) => {
                let count = operands.first().map(|count| count.lane(0)).transpose()?;
                Ok(vec![self.alloca(allocated, align, count)?])
            }
            (Op::Load(_), [pointer]) => self.load(ty, pointer.lane(0)?),
            (Op::Store(_), [value, pointer]) => {
                self.store(value.ty, &value.lanes, pointer.lane(0)?).map(|()| Vec::new())
            }
            (Op::AtomicRmw(name, _), [pointer, value]) => {
                self.update(name, pointer.lane(0)?, value)
            }
            (Op::CmpXchg { .. }, [pointer, expected, new]) => {
                let (address, on) = (pointer.lane(0)?, self.out.always());
                let old = self.out.load(new.lane(0)?.ty, address, on);
                let matches = self.out.compare(IntCC::Equal, old, expected.lane(0)?);
                self.out.store(new.lane(0)?, address, matches);
                Ok(vec![old, matches])
            }
            (Op::Fence(_), _) => Ok(Vec::new()),
            (Op::ExtractElement, [vector, index]) => match self.immediate(index) {
                Ok(index) => Ok(vec![vector.lane((index % vector.lanes.len() as u128) as usize)?]),
                Err(_) => Ok(self.out.pick(&vector.lanes, &index.lanes, self.pointer())),
            },
            (Op::InsertElement, [vector, element, index]) => {
                self.insert_element(vector, element.lane(0)?, index)
            }
            (Op::ShuffleVector, [a, b, mask]) => {
                self.shuffle(&[&a.lanes[..], &b.lanes].concat(), mask)
            }
            (Op::ExtractValue(path), [whole]) => {
                Ok(whole.lanes[self.member(whole.ty, path)?].to_vec())
            }
            (Op::InsertValue(path), [whole, part]) => {
                let mut lanes = whole.lanes.clone();
                lanes.splice(self.member(whole.ty, path)?, part.lanes.iter().copied());
                Ok(lanes)
            }
            (Op::Opaque(opaque), _) => uncovered(format!("`{}`", opaque.opcode)),
            _ => malformed(),
        }
    }

    /// The lanes of an aggregate that a path of indices leads to.
    fn member(&self, mut ty: TypeId, path: &[u32]) -> Result<std::ops::Range<usize>, Failure> {
        let mut start = 0;
        for &index in path {
            let members = self.shapes.members(ty)?.unwrap_or_default();
            let Some([before @ .., member]) = members.get(..=index as usize) else {
                return malformed();
            };
            for &skipped in before {
                start += self.shapes.lanes(skipped)?.len();
            }
            ty = *member;
        }
        Ok(start..start + self.shapes.lanes(ty)?.len())
    }

    /// `atomicrmw`, with one thread.
    fn update(&mut self, name: &str, address: Word, value: &Operand) -> Result<Vec<Word>, Failure> {
        let old = Operand { ty: value.ty, lanes: self.load(value.ty, address)?, constant: None };
        let operands = [old.clone(), value.clone()];
        let new = match name {
            "xchg" => value.lanes.clone(),
            "min" | "max" => self.named(&format!("s{name}"), value.ty, &operands)?,
            "nand" => self.lanewise(value.ty, &operands, |out, it| {
                let both = out.op(Opcode::Band, it[0], it[1]);
                Ok(out.op_with(Opcode::Bxor, both, both.ty.ones()))
            })?,
            _ => self.named(super::vectors::combiner(name), value.ty, &operands)?,
        };
        self.store(value.ty, &new, address)?;
        Ok(old.lanes)
    }
}
