//! Turns a function into code. What has no model stops a run only when the run reaches it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use lanehunt_ir::{
    BlockId, Call, ConstId, ConstKind, Function, GlobalId, Inst, InstId, Module, Op, TailKind,
    Value,
};
use lanehunt_semantics::{
    Action, Claim, Contract, Guard, Lowered, Lowering, Promise, Promises, Pure, Shapes,
    Unsupported, marked_allocas, repeated_declarations, scope_list,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::code::{Block, CallSite, Code, Edge, Exit, Operation, Task};
use crate::constants::plain_lanes;
use crate::fast::Fast;
use crate::loops::Loops;
use crate::records::Declared;
use crate::registers::{Register, Registers};
use crate::{Lane, Site};

struct Decoder<'m> {
    module: &'m Module,
    id: GlobalId,
    function: &'m Function,
    lowering: Lowering<'m>,
    registers: Registers,
    parameters: Vec<Register>,
    results: SecondaryMap<InstId, Option<Register>>,
    constants: FxHashMap<ConstId, Register>,
    late_constants: Vec<(Register, ConstId)>,
    lanes: Vec<Lane>,
    /// The allocas that a `lifetime.start` names.
    marked: FxHashSet<InstId>,
    repeated: FxHashSet<InstId>,
    loops: Option<Loops>,
    wide_phis: FxHashMap<InstId, FxHashMap<BlockId, usize>>,
    steps: Vec<Operation>,
}

/// The most chunks in the registers of one function.
const MOST_CHUNKS: usize = 1 << 21;

pub(crate) fn decode(
    shapes: Shapes,
    id: GlobalId,
    function: &Function,
) -> Result<Code, Unsupported> {
    let module = shapes.module;
    let mut decoder = Decoder {
        module,
        id,
        function,
        lowering: Lowering::new(shapes, function),
        registers: Registers::with_capacity(function.insts.len() * 3 / 2),
        parameters: Vec::new(),
        results: SecondaryMap::with_capacity(function.insts.len()),
        constants: FxHashMap::default(),
        late_constants: Vec::new(),
        lanes: Vec::new(),
        marked: marked_allocas(module, function),
        repeated: repeated_declarations(module, function),
        loops: Loops::of(module, function),
        wide_phis: FxHashMap::default(),
        steps: Vec::new(),
    };
    for parameter in &function.params {
        let register = decoder.allocate(shapes.lanes(parameter.ty)?)?;
        decoder.parameters.push(register);
    }
    let mut blocks: Vec<Block> = function.blocks.keys().map(|_| Block::default()).collect();
    for &block in &function.order {
        blocks[block.index()] = decoder.block(block);
    }
    Ok(Code {
        function: id,
        parameters: decoder.parameters,
        blocks,
        entry: function.order[0],
        late_constants: decoder.late_constants,
        idle: RefCell::new(Some(decoder.registers)),
        spare: RefCell::new(None),
        prepared_for: Cell::new(0),
    })
}

impl<'m> Decoder<'m> {
    fn allocate(&mut self, lanes: u32) -> Result<Register, Unsupported> {
        if self.registers.0.len() > MOST_CHUNKS {
            return Err(Unsupported(format!("a function with over {MOST_CHUNKS} values")));
        }
        Ok(self.registers.allocate(lanes))
    }

    fn register(&mut self, value: Value) -> Result<Register, Unsupported> {
        let known = match value {
            Value::Param(index) => Some(self.parameters[index as usize]),
            Value::Inst(inst) => self.results[inst],
            Value::Const(constant) => self.constants.get(&constant).copied(),
            Value::Metadata(_) => None,
        };
        if let Some(register) = known {
            return Ok(register);
        }
        let shapes = self.lowering.shapes;
        let register = self.allocate(shapes.lanes(self.lowering.type_of(value)?)?)?;
        match value {
            Value::Inst(inst) => self.results[inst] = Some(register),
            Value::Const(constant) => {
                self.lanes.clear();
                if plain_lanes(shapes, constant, &mut self.lanes)? {
                    self.registers.write(register, &self.lanes);
                } else {
                    self.late_constants.push((register, constant));
                }
                self.constants.insert(constant, register);
            }
            Value::Param(_) | Value::Metadata(_) => {}
        }
        Ok(register)
    }

    fn block(&mut self, id: BlockId) -> Block {
        let function = self.function;
        let mut block =
            Block { terminator: function.blocks[id].insts.last().copied(), ..Block::default() };
        self.steps.reserve(function.blocks[id].insts.len());
        for &inst_id in &function.blocks[id].insts {
            let inst = &function.insts[inst_id];
            let decoded = match &inst.op {
                Op::Phi(_) => self.phi(inst_id, &mut block),
                op if op.is_terminator() && !matches!(op, Op::Call(_)) => Ok(()),
                _ => self.instruction(inst_id, inst),
            };
            if let Err(unsupported) = decoded {
                self.push(
                    inst_id,
                    Task::Unsupported(unsupported),
                    Register::default(),
                    SmallVec::new(),
                );
            }
            if inst.op.is_terminator() {
                block.exit = self.exit(id, inst).unwrap_or_else(Exit::Unsupported);
            }
        }
        block.steps = std::mem::take(&mut self.steps);
        for step in &mut block.steps {
            step.fast = Fast::choose(self.module, step);
            let widest =
                step.operands.iter().chain([&step.result]).map(|register| register.chunks()).max();
            block.cost += u64::from(widest.unwrap_or(0).max(1));
        }
        block.cost += block.phis.len() as u64 + 1;
        block
    }

    fn push(
        &mut self,
        inst: InstId,
        task: Task,
        result: Register,
        operands: SmallVec<[Register; 3]>,
    ) -> &mut Operation {
        let site = Site { function: self.id, inst };
        let (fast, guard, last_record) = (Fast::default(), Guard::NONE, Cell::new(u32::MAX));
        self.steps.push_mut(Operation {
            fast,
            site,
            result,
            operands,
            guard,
            task,
            claim: None,
            is_tail: false,
            last_record,
        })
    }

    fn phi(&mut self, id: InstId, block: &mut Block) -> Result<(), Unsupported> {
        let register = self.register(Value::Inst(id))?;
        block.phis.push((id, register));
        self.apply_flags(id, register)
    }

    fn apply_flags(&mut self, id: InstId, register: Register) -> Result<(), Unsupported> {
        if let Some(rule) = self.lowering.passing_rule(&self.function.insts[id])? {
            self.push(id, Task::Do(Action::Pure(Pure::Map(rule))), register, [register][..].into());
        }
        Ok(())
    }

    /// The register that holds `value` once it is held to `promises`.
    fn keep(
        &mut self,
        id: InstId,
        value: Value,
        promises: Promises,
    ) -> Result<Register, Unsupported> {
        let from = self.register(value)?;
        if promises.is_empty() {
            return Ok(from);
        }
        let to = if value == Value::Inst(id) { from } else { self.allocate(from.lanes)? };
        let fields = self.lowering.shapes.fields(self.lowering.type_of(value)?)?;
        self.push(id, Task::Keep(Box::new(promises), fields), to, [from][..].into());
        Ok(to)
    }

    fn instruction(&mut self, id: InstId, inst: &'m Inst) -> Result<(), Unsupported> {
        let Lowered { action, operands: values, guard } = self.lowering.lower(inst)?;
        let call = if let Op::Call(call) = &inst.op { Some(&**call) } else { None };
        let result = self.register(Value::Inst(id))?;
        let mut promises = Promises::default();
        let mut operands = SmallVec::new();
        let task = match (action, call) {
            (Action::Nothing, _) => return Ok(()),
            (Action::DeclareScope, _) if self.repeated.contains(&id) => return Ok(()),
            (Action::DeclareScope, _) => {
                let lists = values.iter().filter_map(|value| {
                    if let Value::Metadata(list) = value { Some(*list) } else { None }
                });
                Task::Declare(
                    lists
                        .flat_map(|list| scope_list(self.module, list))
                        .map(|scope| scope.node)
                        .collect(),
                    if self.loops.as_ref().is_some_and(|loops| loops.any_vectorized) {
                        Declared::ForEachLane
                    } else {
                        Declared::Here
                    },
                )
            }
            (Action::Call, Some(call)) => self.call(inst, call, &mut operands)?,
            (action, call) => {
                for &value in &values {
                    let promises = call
                        .map(|call| argument_promises(call, inst, value, &action))
                        .unwrap_or_default();
                    operands.push(self.keep(id, value, promises)?);
                }
                if let Some(call) = call {
                    promises = Promises::of_attrs([&call.attrs.ret]);
                    self.assumptions(id, inst, call)?;
                }
                match action {
                    Action::Alloca { element_size, align } if self.marked.contains(&id) => {
                        Task::AllocateDead { element_size, align }
                    }
                    action => Task::Do(action),
                }
            }
        };
        let guard = Guard {
            mask: guard.mask.map(|mask| self.register(mask)).transpose()?,
            length: guard.length.map(|length| self.register(length)).transpose()?,
        };
        let mut claim = None;
        if !inst.metadata.0.is_empty() {
            claim = Claim::read(self.module, &inst.metadata)?.map(Rc::from);
            promises.add_metadata(self.module, &inst.metadata);
            for (kind, what) in [("tbaa.struct", "`!tbaa.struct`"), ("callees", "`!callees`")] {
                if inst.metadata.get(kind).is_some() {
                    self.push(id, Task::Doubt(what), Register::default(), SmallVec::new());
                }
            }
        }
        let is_call = matches!(task, Task::Call(_));
        let operation = self.push(id, task, result, operands);
        (operation.guard, operation.claim) = (guard, claim);
        operation.is_tail =
            call.is_some_and(|call| matches!(call.tail, Some(TailKind::Tail | TailKind::MustTail)));
        if is_call {
            self.apply_flags(id, result)?;
        }
        self.keep(id, Value::Inst(id), promises)?;
        Ok(())
    }

    /// Checks what the operand bundles of an `assume` say.
    fn assumptions(&mut self, id: InstId, inst: &Inst, call: &Call) -> Result<(), Unsupported> {
        let mut rest = &inst.operands[1 + call.arguments(&inst.operands).len()..];
        for (tag, count) in &call.bundles {
            let operands = rest.split_off(..*count as usize).unwrap_or_default();
            if let Some((value, promises)) = Promises::of_bundle(self.module, tag, operands)? {
                self.keep(id, value, promises)?;
            }
        }
        Ok(())
    }

    fn call(
        &mut self,
        inst: &Inst,
        call: &Call,
        operands: &mut SmallVec<[Register; 3]>,
    ) -> Result<Task, Unsupported> {
        if let Some(ConstKind::Opaque(_)) = self.module.as_constant(inst.operands[0]) {
            return Err(Unsupported("inline assembly".into()));
        }
        let callee = self
            .module
            .as_global(inst.operands[0])
            .filter(|&callee| self.module.globals[callee].function().is_some());
        let indirect = callee.is_none().then_some(&inst.operands[0]);
        for &value in call.arguments(&inst.operands).iter().chain(indirect) {
            operands.push(self.register(value)?);
        }
        let contract = Contract::of_call(self.lowering.shapes, self.function, inst, callee)?;
        Ok(Task::Call(Box::new(CallSite { callee, contract })))
    }

    fn exit(&mut self, from: BlockId, inst: &Inst) -> Result<Exit, Unsupported> {
        Ok(match &inst.op {
            Op::Ret => Exit::Return(
                inst.operands
                    .first()
                    .map_or(Ok(Register::default()), |&value| self.register(value))?,
            ),
            Op::Br(_) | Op::Call(_) => Exit::Jump(self.edge(from, inst.op.successors()[0])?),
            Op::CondBr([then, otherwise]) => Exit::Branch(
                self.register(inst.operands[0])?,
                [self.edge(from, *then)?, self.edge(from, *otherwise)?],
            ),
            Op::Switch(targets) => Exit::Switch {
                on: self.register(inst.operands[0])?,
                scalar: self.lowering.shape_of(inst.operands[0])?.scalar,
                cases: inst.operands[1..]
                    .iter()
                    .map(|&case| self.module.as_int(case).unwrap_or(0))
                    .collect(),
                edges: targets.iter().map(|&to| self.edge(from, to)).collect::<Result<_, _>>()?,
            },
            Op::Opaque(opaque) => return Err(Unsupported(format!("`{}`", opaque.opcode))),
            _ => Exit::Unreachable,
        })
    }

    /// Where a phi lists the block `from`.
    fn incoming(&mut self, phi: InstId, blocks: &[BlockId], from: BlockId) -> Option<usize> {
        if blocks.len() <= 32 {
            return blocks.iter().position(|&block| block == from);
        }
        let index = || blocks.iter().copied().zip(0..).collect();
        self.wide_phis.entry(phi).or_insert_with(index).get(&from).copied()
    }

    fn edge(&mut self, from: BlockId, to: BlockId) -> Result<Edge, Unsupported> {
        let function = self.function;
        let (mut moves, mut saves) = (Vec::new(), Vec::new());
        let mut overwritten = FxHashSet::default();
        for &id in &function.blocks[to].insts {
            let Inst { op: Op::Phi(blocks), operands, .. } = &function.insts[id] else { break };
            let Some(position) = self.incoming(id, blocks, from) else { continue };
            let (phi, mut value) =
                (self.register(Value::Inst(id))?, self.register(operands[position])?);
            if overwritten.contains(&operands[position]) {
                let saved = self.allocate(value.lanes)?;
                saves.push((saved.at, value));
                value = saved;
            }
            overwritten.insert(Value::Inst(id));
            moves.push((phi.at, value));
        }
        let crossings =
            self.loops.as_ref().map(|loops| loops.crossings(from, to)).unwrap_or_default();
        Ok(Edge {
            to,
            moves: saves.into_iter().chain(moves).collect(),
            crossings,
            taken_in: Cell::new(0),
        })
    }
}

/// What a call of an intrinsic promises of the argument `value`.
fn argument_promises(call: &Call, inst: &Inst, value: Value, action: &Action) -> Promises {
    let arguments = call.arguments(&inst.operands).iter().enumerate();
    let mut promises = Promises::of_attrs(
        arguments
            .filter(|(_, argument)| **argument == value)
            .take(1)
            .map(|(index, _)| call.attrs.param(index)),
    );
    if !matches!(action, Action::Pure(_)) {
        // Here it is the alignment of the access, which binds only if there is one.
        promises.lanes.retain(|promise| !matches!(promise, Promise::Aligned(_)));
    }
    promises
}
