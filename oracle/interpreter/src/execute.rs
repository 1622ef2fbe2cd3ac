//! The general form of each operation.

use lanehunt_ir::{Flags, ModRef};
use lanehunt_semantics::gep::Walk;
use lanehunt_semantics::{
    Action, Fields, Gep, Guard, Lanes, Promises, Scalar, Word128, evaluate, scalars,
};
use smallvec::SmallVec;

use crate::code::{Operation, Task};
use crate::machine::Run;
use crate::{Lane, Provenance, State, Stop};

/// The most steps in a trace.
const MOST_STEPS: usize = 1 << 18;
/// What the general form adds to the machine's work, beside one for each lane.
const GENERAL_WORK: u64 = 12;

impl Run<'_, '_> {
    pub fn take_row(&mut self) -> Vec<Lane> {
        let mut row = self.machine.rows.pop().unwrap_or_default();
        row.clear();
        row
    }

    #[inline(never)]
    pub fn execute(&mut self, operation: &Operation) -> Result<(), Stop> {
        if self.machine.trace.steps.len() > MOST_STEPS {
            return Err(Stop::Limit("262,144 steps in a trace"));
        }
        let step = self
            .settings
            .trace
            .then(|| self.machine.trace.begin(operation, &self.machine.core.registers));
        let (mut lanes, mut out) = (self.take_row(), self.take_row());
        let Guard { mask, length } = operation.guard;
        for &register in operation.operands.iter().chain(&mask).chain(&length) {
            lanes.extend(self.machine.core.registers.read(register));
        }
        self.machine.work += GENERAL_WORK + (lanes.len() + operation.result.lanes as usize) as u64;
        let mut rest = &lanes[..];
        let mut next = |register: crate::registers::Register| {
            rest.split_off(..register.lanes as usize).unwrap_or_default()
        };
        let operands: SmallVec<[&[Lane]; 4]> =
            operation.operands.iter().map(|&register| next(register)).collect();
        let outcome = self.perform(operation, &operands, operation.guard.map(next), &mut out);
        if outcome.is_ok() {
            self.machine.core.registers.write(operation.result, &out);
            if let Some(step) = step {
                self.machine.trace.finish(step, operation, &self.machine.core.registers);
            }
        }
        drop(operands);
        self.machine.rows.extend([lanes, out]);
        outcome
    }

    fn perform(
        &mut self,
        operation: &Operation,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        match &operation.task {
            Task::Do(action) => self.act(operation, action, operands, guard, out)?,
            Task::Keep(promises, fields) => {
                out.extend(operands[0]);
                self.keep(promises, fields, out)?;
            }
            &Task::AllocateDead { element_size, align } => {
                let pointer = self.alloca(operation, element_size, align, operands)?;
                self.machine.core.objects[pointer.provenance()].allows = ModRef::empty();
                out.push(pointer);
            }
            Task::Declare(scopes, how) => {
                scopes.iter().for_each(|&scope| self.machine.core.claims.declare(scope, *how))
            }
            Task::Call(site) => self.call(operation, site, operands, out)?,
            Task::Doubt(what) => self.doubt(*what),
            Task::Unsupported(unsupported) => return Err(unsupported.clone().into()),
        }
        Ok(())
    }

    fn act(
        &mut self,
        operation: &Operation,
        action: &Action,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        match action {
            Action::Pure(pure) => evaluate(&mut self.arithmetic(), pure, operands, guard, out)?,
            Action::Gep(gep) => self.gep(gep, operation.result.lanes as usize, operands, out),
            Action::Load(transfer) => self.load(operation, transfer, operands, guard, out)?,
            Action::Store(transfer) => self.store(operation, transfer, operands, guard)?,
            Action::Histogram(rule) => self.histogram(operation, rule, operands, guard)?,
            Action::Update(transfer, update) => {
                self.update(operation, transfer, *update, operands, out)?
            }
            &Action::Copy { may_overlap, aligns, volatile } => {
                self.copy(operation, may_overlap, aligns, operands)?;
                self.note_volatile_bytes(operation, volatile, operands);
            }
            &Action::Fill { align, volatile } => {
                self.fill(operation, align, operands)?;
                self.note_volatile_bytes(operation, volatile, operands);
            }
            &Action::Alloca { element_size, align } => {
                out.push(self.alloca(operation, element_size, align, operands)?)
            }
            &Action::Lifetime { starts } => self.lifetime(starts, operands[0][0])?,
            Action::StackSave => {
                // An empty object marks the place.
                out.push(self.allocate(0, 1)?);
            }
            Action::StackRestore => {
                let mark = operands[0][0];
                self.arithmetic().settle(mark, "a `stackrestore` of poison or undef")?;
                if !mark.provenance().is_local()
                    || self.machine.core.objects[mark.provenance()].freed
                {
                    return Err(Stop::undefined(
                        "a `stackrestore` to a place that is not on the stack",
                    ));
                }
                self.machine.core.objects.pop_to(mark.provenance().next());
            }
            Action::Assume => {
                self.arithmetic().require(operands[0][0], "an `assume` that does not hold")?
            }
            Action::DeclareScope | Action::Call | Action::Nothing => {
                unreachable!("these are decoded to tasks of their own")
            }
        }
        Ok(())
    }

    /// Makes the lanes that break a promise poison, or stops where that is undefined behaviour.
    pub fn keep(
        &mut self,
        promises: &Promises,
        fields: &Fields,
        lanes: &mut [Lane],
    ) -> Result<(), Stop> {
        let is_met = |lane: &Lane| lane.state.is_empty() || !promises.noundef;
        let bytes = promises.dereferenceable | promises.dereferenceable_or_null;
        if promises.lanes.is_empty() && bytes == 0 && lanes.iter().all(is_met) {
            return Ok(());
        }
        for (scalar, lane) in scalars(fields).zip(lanes) {
            let was_poison = lane.is_poison();
            *lane = promises.filter(&mut self.arithmetic(), scalar, *lane)?;
            if promises.noundef && lane.is_poison() && !was_poison {
                return Err(Stop::undefined(
                    "a broken `align`, `nonnull`, `range` or `nofpclass`, under `noundef` or `assume`",
                ));
            }
            if promises.noundef {
                self.arithmetic().settle(*lane, "poison or undef where `noundef` is promised")?;
            }
            let size = promises.dereferenceable.max(if lane.bits == 0 {
                0
            } else {
                promises.dereferenceable_or_null
            });
            if size > 0
                && scalar.is_ptr()
                && self
                    .locate(*lane, size)
                    .is_none_or(|object| self.machine.core.objects[object].freed)
            {
                return Err(Stop::undefined(
                    "a pointer that is not as `dereferenceable` as promised",
                ));
            }
        }
        Ok(())
    }

    pub fn gep(&mut self, gep: &Gep, lanes: usize, operands: &[&[Lane]], out: &mut Vec<Lane>) {
        let d = &mut Word128::default();
        for lane in 0..lanes {
            let mut operands = operands.iter().map(|operand| operand[lane.min(operand.len() - 1)]);
            let base = operands.next().expect("a base");
            let base = self.arithmetic().resolve(Scalar::Ptr(gep.width as u8), base);
            let (mut state, mut walk) =
                (base.state, Walk::new(d, gep.flags, gep.width, base.bits.into()));
            let (mut low, mut high) = (base.bits, base.bits);
            for step in &gep.steps {
                let scalar = Scalar::Int(step.width as u8);
                let index = step.constant.map_or_else(
                    || operands.next().expect("an index"),
                    |bits| Lane::new(bits.into()),
                );
                let index = self.arithmetic().resolve(scalar, index);
                state |= index.state;
                walk.step(d, index.value(scalar), step.width, step.scale);
                (low, high) =
                    (low.min(walk.address.bits as u64), high.max(walk.address.bits as u64));
            }
            let poison = state.contains(State::POISON)
                || walk.address.poison
                || (gep.flags.contains(Flags::INBOUNDS)
                    && low != high
                    && self.locate(Lane { bits: low, ..base }, high - low).is_none());
            // Whether an address wraps depends on where a stack object is, once it leaves the object.
            let object = &self.machine.core.objects[base.provenance()];
            if !gep.flags.is_empty()
                && base.provenance().is_local()
                && !object.holds(low, high - low)
            {
                self.machine.choices.open = true;
                state |= State::MAYBE_POISON;
            }
            if !gep.flags.is_empty() && state.contains(State::LOOSE) {
                state |= State::MAYBE_POISON;
            }
            out.push(if poison {
                Lane::POISON
            } else {
                Lane { bits: walk.address.bits as u64, aux: base.aux, state }
            });
        }
    }

    fn alloca(
        &mut self,
        operation: &Operation,
        element_size: u64,
        align: u64,
        operands: &[&[Lane]],
    ) -> Result<Lane, Stop> {
        let count = operands.first().map_or(Ok(1), |count| {
            self.arithmetic().settle(count[0], "an alloca of a poison size")
        })?;
        let pointer = self.allocate(element_size.saturating_mul(count), align)?;
        self.machine.core.objects.made_by(pointer.provenance(), operation.site, self.depth);
        Ok(pointer)
    }

    pub fn allocate(&mut self, size: u64, align: u64) -> Result<Lane, Stop> {
        let machine = &mut *self.machine;
        let provenance = machine
            .core
            .objects
            .push(&machine.space, size, align)
            .ok_or(Stop::Limit("the size of the stack"))?;
        let start = machine.core.objects[provenance].start;
        machine.core.pages.forget(start, size);
        Ok(Lane::pointer(start, provenance))
    }

    fn lifetime(&mut self, starts: bool, pointer: Lane) -> Result<(), Stop> {
        if pointer.state.intersects(State::POISON | State::UNDEF) {
            return Ok(());
        }
        let core = &mut self.machine.core;
        let object = &mut core.objects[pointer.provenance()];
        if !pointer.provenance().is_local()
            || object.freed
            || object.start != pointer.bits
            || !pointer.state.is_empty()
        {
            return Err(lanehunt_semantics::Unsupported(
                "a lifetime marker on other than a whole alloca".into(),
            )
            .into());
        }
        object.allows = if starts { ModRef::all() } else { ModRef::empty() };
        object.life += 1;
        core.pages.forget(object.start, object.size);
        Ok(())
    }

    /// The object that holds `size` bytes at a pointer, grown to them if it can be.
    pub fn locate(&mut self, pointer: Lane, size: u64) -> Option<Provenance> {
        let (address, objects) = (pointer.bits, &mut self.machine.core.objects);
        let mut provenance = pointer.provenance();
        if provenance == Provenance::ANY {
            let input =
                self.input.objects.iter().position(|object| object.has_room_for(address, size));
            provenance = objects.local_holding(address, size).or(input.map(Provenance::of_input))?;
        }
        (provenance != Provenance::NONE && objects[provenance].stretches_to(address, size))
            .then_some(provenance)
    }
}
