//! Runs LLVM IR on Cranelift's interpreter.
//!
//! Each function becomes one Cranelift function on scalars, and Cranelift takes every step of
//! arithmetic and control flow. Its own memory is a stack with addresses of its choosing, so
//! memory and calls are [`Service`]s of this driver.

mod emit;
mod floats;
mod integers;
mod intrinsics;
mod lower;
mod memory;
mod predicated;
mod vectors;

use std::ops::Range;
use std::rc::Rc;

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{InstructionData, Type};
use cranelift_interpreter::instruction::DfgInstructionContext;
use cranelift_interpreter::interpreter::InterpreterState;
use cranelift_interpreter::state::State;
use cranelift_interpreter::step::{ControlFlow, step};
use cranelift_interpreter::value::DataValueExt;
use lanehunt_ir::{GlobalId, GlobalKind, Module};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::emit::{Code, Service};
use crate::shape::Shapes;
use crate::{Failure, Memory, Outcome, Run, read, uncovered};

/// Instructions of Cranelift's, and bytes that are copied or filled.
const FUEL: u64 = 1 << 23;
const DEEPEST_CALL: u32 = 256;
const STACK_BYTES: u64 = 1 << 22;
/// Between two objects of the referee's own, so that the end of one is not the start of the next.
const GAP: u64 = 16;

type Row = SmallVec<[u128; 4]>;

/// Runs the functions of one module, at one vscale. It lowers each of them once.
pub struct Cranelift<'m> {
    shapes: Shapes<'m>,
    /// For a variable, the code that writes its initializer.
    codes: FxHashMap<GlobalId, Result<Rc<Code>, Failure>>,
}

struct Machine<'a, 'm> {
    referee: &'a mut Cranelift<'m>,
    run: &'a Run,
    addresses: FxHashMap<GlobalId, u64>,
    memory: Memory,
    stack: Range<u64>,
    top: u64,
    fuel: u64,
    depth: u32,
}

impl<'m> Cranelift<'m> {
    /// The module must have passed the type checker.
    pub fn new(module: &'m Module, vscale: u32) -> Self {
        Self { shapes: Shapes { module, vscale }, codes: FxHashMap::default() }
    }

    pub fn run(&mut self, function: GlobalId, run: &Run) -> Result<Outcome, Failure> {
        let module = self.shapes.module;
        if module.layout.is_big_endian() {
            return uncovered("a big-endian data layout");
        }
        let stack = free_range(run, module.layout.pointer_bits(0))?;
        let mut machine = Machine {
            referee: self,
            run,
            addresses: FxHashMap::default(),
            memory: Memory::default(),
            top: stack.start,
            stack,
            fuel: FUEL,
            depth: 0,
        };
        let globals =
            run.objects.iter().filter_map(|it| Some((module.find(it.global.as_ref()?)?, it)));
        machine.addresses.extend(globals.clone().map(|(id, object)| (id, object.address)));
        // The run does not use the others, but the code may name them.
        for id in module.globals.keys() {
            if !machine.addresses.contains_key(&id) {
                let address = machine.allocate(0, 1)?;
                machine.addresses.insert(id, address);
            }
        }
        for (id, object) in globals {
            if object.initialized && matches!(module.globals[id].kind, GlobalKind::Variable(_)) {
                machine.call(id, &[])?;
            }
        }
        machine.memory.extend(&run.memory);
        let before = machine.memory.clone();
        let result = machine.call(function, &run.arguments)?.to_vec();
        let Machine { memory: mut after, stack, .. } = machine;
        after.retain(|address, _| !stack.contains(address));
        Ok(Outcome { result, before, after })
    }

    fn code(&mut self, id: GlobalId) -> Result<Rc<Code>, Failure> {
        self.codes.entry(id).or_insert_with(|| lower::global(self.shapes, id).map(Rc::new)).clone()
    }
}

/// Addresses for the stack, clear of all objects.
fn free_range(run: &Run, pointer_bits: u32) -> Result<Range<u64>, Failure> {
    let first: u64 = match pointer_bits {
        64 => 1 << 38,
        32 => STACK_BYTES,
        _ => return uncovered(format!("pointers of {pointer_bits} bits")),
    };
    let mut ranges = (0..512).map(|it| first + it * STACK_BYTES).map(|it| it..it + STACK_BYTES);
    let is_free = |range: &Range<u64>| {
        let mut objects = run.objects.iter();
        objects
            .all(|it| it.address >= range.end || it.address.saturating_add(it.size) < range.start)
    };
    ranges.find(is_free).map_or_else(|| uncovered("objects that leave no room for a stack"), Ok)
}

fn bits_of(value: &DataValue) -> Result<u128, Failure> {
    value.clone().into_int_unsigned().or_else(|error| uncovered(error.to_string()))
}

fn value_of(bits: u128, ty: Type) -> Result<DataValue, Failure> {
    DataValue::from_integer(bits as i128, ty).or_else(|error| uncovered(error.to_string()))
}

impl Machine<'_, '_> {
    fn spend(&mut self, fuel: u64) -> Result<(), Failure> {
        let Some(rest) = self.fuel.checked_sub(fuel) else {
            return uncovered(format!("a run of more than {FUEL} steps"));
        };
        self.fuel = rest;
        Ok(())
    }

    fn call(&mut self, id: GlobalId, arguments: &[u128]) -> Result<Row, Failure> {
        if self.depth == DEEPEST_CALL {
            return uncovered(format!("calls more than {DEEPEST_CALL} deep"));
        }
        let (code, top) = (self.referee.code(id)?, self.top);
        self.depth += 1;
        let result = self.interpret(&code, arguments);
        (self.depth, self.top) = (self.depth - 1, top);
        result
    }

    fn interpret(&mut self, code: &Code, arguments: &[u128]) -> Result<Row, Failure> {
        let (dfg, layout) = (&code.function.dfg, &code.function.layout);
        let mut state = InterpreterState::default();
        state.push_frame(&code.function);
        let assign = |state: &mut InterpreterState, names: &[_], row: &[u128]| {
            if names.len() > row.len() {
                return uncovered("a call of a function of another type");
            }
            names.iter().zip(row).try_for_each(|(&name, &bits)| {
                state.current_frame_mut().set(name, value_of(bits, dfg.value_type(name))?);
                Ok(())
            })
        };
        assign(&mut state, dfg.block_params(code.entry), arguments)?;
        let mut next = layout.first_inst(code.entry);
        while let Some(inst) = next {
            self.spend(1)?;
            next = layout.next_inst(inst);
            if let InstructionData::CallIndirect { sig_ref, .. } = dfg.insts[inst] {
                let operands = dfg.inst_args(inst)[1..].iter();
                let row: Result<Row, _> =
                    operands.map(|&name| bits_of(state.current_frame().get(name))).collect();
                let row = self.serve(code.service(sig_ref), &row?)?;
                assign(&mut state, dfg.inst_results(inst), &row)?;
                continue;
            }
            let (names, values) = match step(&mut state, DfgInstructionContext::new(inst, dfg)) {
                Ok(ControlFlow::Assign(values)) => (dfg.inst_results(inst), values),
                Ok(ControlFlow::ContinueAt(block, values)) => {
                    next = layout.first_inst(block);
                    (dfg.block_params(block), values)
                }
                Ok(ControlFlow::Return(values)) => return values.iter().map(bits_of).collect(),
                Ok(ControlFlow::Trap(trap)) => {
                    return Err(Failure::Trapped(format!("`{}` ({trap})", dfg.display_inst(inst))));
                }
                _ => return uncovered(format!("Cranelift's {}", dfg.insts[inst].opcode())),
            };
            for (&name, value) in names.iter().zip(values) {
                state.current_frame_mut().set(name, value);
            }
        }
        uncovered("a block without an end")
    }

    fn serve(&mut self, service: &Service, operands: &[u128]) -> Result<Row, Failure> {
        let result = match (service, operands) {
            (&Service::Load(size), &[address, 1]) => {
                read(&self.memory, self.check(address, size.into())?, size)
            }
            (&Service::Store(size), &[address, bits, 1]) => {
                self.write(address, bits.to_le_bytes().into_iter().take(size as usize))?
            }
            (Service::Load(_) | Service::Store(_), [.., 0])
            | (Service::Copy | Service::Fill, [_, _, 0]) => 0,
            (Service::Copy, &[to, from, size]) => {
                let from = self.check(from, size)?;
                self.spend(size as u64)?;
                let bytes = (from..from + size as u64).map(|it| read(&self.memory, it, 1) as u8);
                self.write(to, Vec::from_iter(bytes).into_iter())?
            }
            (Service::Fill, &[to, byte, size]) => {
                self.spend(size.try_into().unwrap_or(u64::MAX))?;
                self.write(to, std::iter::repeat_n(byte as u8, size as usize))?
            }
            (&Service::Allocate { align }, &[size]) => self.allocate(size as u64, align)?.into(),
            (Service::StackSave, []) => self.top.into(),
            (Service::StackRestore, &[top]) => {
                self.top = top as u64;
                0
            }
            (Service::AddressOf(id), []) => self.addresses[id].into(),
            (Service::IsSplitEven, []) => self.run.even_split.into(),
            (Service::Remainder, &[a, b]) => {
                (f64::from_bits(a as u64) % f64::from_bits(b as u64)).to_bits().into()
            }
            (Service::Call, [address, arguments @ ..]) => {
                let globals = &self.referee.shapes.module.globals;
                let is_callee = |id: &GlobalId| {
                    u128::from(self.addresses[id]) == *address && globals[*id].function().is_some()
                };
                return match globals.keys().find(is_callee) {
                    Some(callee) => self.call(callee, arguments),
                    None => uncovered("a call through a pointer from outside"),
                };
            }
            (Service::Refuse(what), _) => return uncovered(what),
            _ => return uncovered(format!("these operands of {service:?}")),
        };
        Ok(smallvec![result])
    }

    fn allocate(&mut self, size: u64, align: u64) -> Result<u64, Failure> {
        let start = self.top.saturating_add(GAP).checked_next_multiple_of(align);
        match start.and_then(|start| Some(start..start.checked_add(size)?)) {
            Some(object) if self.stack.contains(&object.end) => {
                self.top = object.end;
                Ok(object.start)
            }
            _ => uncovered(format!("more than {STACK_BYTES} bytes of stack")),
        }
    }

    /// The address, if one object or the stack holds all these bytes.
    fn check(&self, address: u128, size: u128) -> Result<u64, Failure> {
        let objects =
            self.run.objects.iter().map(|it| it.address..it.address.saturating_add(it.size));
        let mut ranges = objects.chain(std::iter::once(self.stack.start..self.top));
        let end = address.saturating_add(size);
        match ranges.any(|it| address >= it.start.into() && end <= it.end.into()) {
            true => Ok(address as u64),
            false => {
                Err(Failure::Trapped(format!("an access outside all objects, at {address:#x}")))
            }
        }
    }

    fn write(
        &mut self,
        address: u128,
        bytes: impl ExactSizeIterator<Item = u8>,
    ) -> Result<u128, Failure> {
        let address = self.check(address, bytes.len() as u128)?;
        self.memory.extend(bytes.zip(0..).map(|(byte, index)| (address + index, byte)));
        Ok(0)
    }
}
