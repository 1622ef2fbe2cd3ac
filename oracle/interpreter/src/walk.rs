//! One activation of a function: its registers, and the loop over its blocks.

use cranelift_entity::EntityRef;
use lanehunt_ir::GlobalId;

use crate::code::{Block, Code, Crossing, Edge, Exit};
use crate::machine::Run;
use crate::registers::{Register, Registers};
use crate::{Lane, Site, Stop, decode};

/// The deepest nesting of calls.
const MOST_CALLS: u32 = 256;

impl Run<'_, '_> {
    /// Runs a function's body on the arguments in `row`, and leaves its result there.
    pub fn activate(&mut self, function: GlobalId, row: &mut Vec<Lane>) -> Result<(), Stop> {
        if self.depth == MOST_CALLS {
            return Err(Stop::OutOfFuel);
        }
        let code = self.machine.code(function)?;
        let idle = code.idle.take();
        let is_outermost = idle.is_some();
        let registers = match idle {
            Some(registers) => registers,
            None => self.spare_registers(&code)?,
        };
        let outer = std::mem::replace(&mut self.machine.core.registers, registers);
        self.depth += 1;
        self.machine.trace.enter(self.settings.trace);
        let outcome = self.prepare(&code, is_outermost, row).and_then(|()| self.blocks(&code));
        self.machine.trace.leave(self.settings.trace);
        self.depth -= 1;
        let registers = std::mem::replace(&mut self.machine.core.registers, outer);
        row.clear();
        row.extend(registers.read(outcome.clone().unwrap_or_default()));
        if is_outermost {
            code.idle.replace(Some(registers));
        }
        outcome.map(drop)
    }

    /// Registers for a function that is already running.
    fn spare_registers(&mut self, code: &Code) -> Result<Registers, Stop> {
        let mut spare = code.spare.borrow_mut();
        if spare.is_none() {
            let function = self.machine.shapes.module.globals[code.function]
                .function()
                .expect("code is of a function");
            *spare = decode::decode(self.machine.shapes, code.function, function)?.idle.take();
        }
        let registers = spare.clone().unwrap_or_default();
        self.spend(registers.0.len() as u64)?;
        Ok(registers)
    }

    fn prepare(
        &mut self,
        code: &Code,
        is_outermost: bool,
        mut arguments: &[Lane],
    ) -> Result<(), Stop> {
        if !is_outermost || code.prepared_for.get() != self.machine.runs {
            let mut lanes = Vec::new();
            for &(register, constant) in &code.late_constants {
                lanes.clear();
                self.constant(constant, &mut lanes)?;
                self.machine.core.registers.write(register, &lanes);
            }
            code.prepared_for.set(self.machine.runs);
        }
        for &parameter in &code.parameters {
            let lanes = arguments
                .split_off(..parameter.lanes as usize)
                .expect("an argument for each parameter");
            self.machine.core.registers.write(parameter, lanes);
        }
        Ok(())
    }

    /// Returns the register that holds the result.
    fn blocks(&mut self, code: &Code) -> Result<Register, Stop> {
        if self.settings.trace || !self.settings.poisoned.is_empty() {
            self.walk::<true>(code)
        } else {
            self.walk::<false>(code)
        }
    }

    /// A careful walk takes the general form of every operation.
    fn walk<const CAREFUL: bool>(&mut self, code: &Code) -> Result<Register, Stop> {
        let mut block = &code.blocks[code.entry.index()];
        let run = self.machine.runs;
        loop {
            self.spend(block.cost)?;
            for step in &block.steps {
                if CAREFUL
                    || !((step.fast.run)(&mut self.machine.core, step)
                        || self.transfer_plainly(step))
                {
                    self.execute(step).map_err(|stop| stop.at(Some(step.site)))?;
                }
            }
            let edge = match &block.exit {
                Exit::Jump(edge) => edge,
                Exit::Branch(condition, edges)
                    if !CAREFUL
                        && self.machine.core.registers.0[condition.at as usize].state as u8
                            == 0 =>
                {
                    // A branch, so that the next block's work need not wait for the condition.
                    if self.machine.core.registers.0[condition.at as usize].bits[0] != 0 {
                        &edges[0]
                    } else {
                        std::hint::black_box(&edges[1])
                    }
                }
                _ => match self.exit(code, block)? {
                    Ok(edge) => edge,
                    Err(result) => return Ok(result),
                },
            };
            edge.taken_in.set(run);
            for &(to, from) in &edge.moves {
                self.machine.core.registers.copy(to, from);
            }
            if !edge.crossings.is_empty() {
                self.cross(&edge.crossings);
            }
            block = &code.blocks[edge.to.index()];
            if CAREFUL && self.settings.trace {
                self.machine.trace.cross(code.function, edge, block, &self.machine.core.registers);
            }
        }
    }

    /// The edge that a block leaves by, or else the register that it returns.
    #[inline(never)]
    fn exit<'c>(
        &mut self,
        code: &Code,
        block: &'c Block,
    ) -> Result<Result<&'c Edge, Register>, Stop> {
        let site = block.terminator.map(|inst| Site { function: code.function, inst });
        let operand = match block.exit {
            Exit::Branch(register, _)
            | Exit::Switch { on: register, .. }
            | Exit::Return(register) => register,
            _ => Register::default(),
        };
        if let Some(site) = site.filter(|_| self.settings.trace) {
            self.machine.trace.exit(site, operand, &self.machine.core.registers);
        }
        let lane =
            self.machine.core.registers.lane(if operand.lanes == 0 { 0 } else { operand.at }, 0);
        let mut settle = || {
            self.arithmetic()
                .settle(lane, "a branch on poison or undef")
                .map_err(|stop| stop.at(site))
        };
        Ok(Ok(match &block.exit {
            Exit::Jump(edge) => edge,
            Exit::Branch(_, edges) => &edges[usize::from(settle()? == 0)],
            Exit::Switch { scalar, cases, edges, .. } => {
                settle()?;
                &edges[cases
                    .iter()
                    .position(|&case| case == lane.value(*scalar))
                    .map_or(0, |case| case + 1)]
            }
            Exit::Return(result) => return Ok(Err(*result)),
            Exit::Unreachable => return Err(Stop::undefined("`unreachable` is reached").at(site)),
            Exit::Unsupported(unsupported) => return Err(unsupported.clone().into()),
        }))
    }

    #[inline(never)]
    fn cross(&mut self, crossings: &[Crossing]) {
        let claims = &mut self.machine.core.claims;
        for crossing in crossings {
            match crossing {
                Crossing::OuterTurn => claims.turn_outer_loop(),
                Crossing::Iterate { id, groups, first } => claims.iterate(*id, groups, *first),
                Crossing::Exit(id) => claims.exit_loop(*id),
            }
        }
    }
}
