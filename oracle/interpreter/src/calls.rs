//! Calls, and what their attributes promise.

use lanehunt_ir::{GlobalId, ModRef};
use lanehunt_semantics::{Contract, PointerTerms, scalars};

use crate::claims::Access;
use crate::code::{CallSite, Operation};
use crate::machine::Run;
use crate::objects::ReadOnlyCopy;
use crate::{Lane, ObjectName, State, Stop};

/// A call takes about as long as this many instructions.
pub(crate) const CALL_FUEL: u64 = 16;

impl Run<'_, '_> {
    pub fn call(
        &mut self,
        operation: &Operation,
        site: &CallSite,
        operands: &[&[Lane]],
        row: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        self.spend(if site.callee.is_some() { CALL_FUEL } else { 4 * CALL_FUEL })?;
        let shapes = self.machine.shapes;
        let (arguments, pointer) = operands.split_at(site.contract.parameters.len());
        row.extend(arguments.iter().copied().flatten());
        let (mut callee, mut contract, mut resolved) = (site.callee, &site.contract, None);
        if let [[pointer]] = pointer {
            callee = self.function_at(*pointer)?;
            if callee.is_some() {
                let caller = shapes.module.globals[operation.site.function]
                    .function()
                    .expect("a caller is a function");
                contract = resolved.insert(Contract::of_call(
                    shapes,
                    caller,
                    &caller.insts[operation.site.inst],
                    callee,
                )?);
            }
        }
        let body = callee.filter(|&callee| contract.body(&shapes.module.globals[callee]).is_some());
        self.under(contract, Some(operation), row, |run, row| match body {
            Some(body) => run.activate(body, row),
            None => run.external(
                operation,
                callee,
                pointer.first().map(|pointer| pointer[0]),
                contract,
                row,
            ),
        })
    }

    /// The function of this module that a pointer leads to. Any other input is an external one.
    fn function_at(&mut self, pointer: Lane) -> Result<Option<GlobalId>, Stop> {
        let module = self.machine.shapes.module;
        self.arithmetic().settle(pointer, "a call of poison or undef")?;
        let object = pointer.provenance().input().map(|index| &self.input.objects[index]);
        let not_a_function = || Stop::undefined("a call of something that is not a function");
        match object.map(|object| (&object.name, object.bytes.start)).ok_or_else(not_a_function)? {
            (ObjectName::Global(name), start) => {
                let function = module
                    .find(name)
                    .filter(|&id| start == pointer.bits && module.globals[id].function().is_some());
                function.map(Some).ok_or_else(not_a_function)
            }
            _ => Ok(None),
        }
    }

    /// Runs `body`, which turns the arguments in `row` into the result, and holds both to a contract.
    pub fn under(
        &mut self,
        contract: &Contract,
        call: Option<&Operation>,
        row: &mut Vec<Lane>,
        body: impl FnOnce(&mut Self, &mut Vec<Lane>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if let Some(what) = contract.doubt {
            self.doubt(what);
        }
        let first_local = self.machine.core.objects.next_local();
        let mut returned = None;
        let mut rest = &mut row[..];
        for parameter in &contract.parameters {
            let lanes =
                rest.split_off_mut(..parameter.lanes).expect("an argument for each parameter");
            self.keep(&parameter.promises, &parameter.fields, lanes)?;
            if let (Some((size, align)), [pointer]) = (parameter.byval, &mut *lanes) {
                let original = *pointer;
                *pointer = self.copy_argument(call, original, size, align)?;
                let allows = parameter.terms.allows & contract.through_arguments;
                if let Some(call) = call.filter(|_| !allows.contains(ModRef::WRITE)) {
                    let (object, call) = (pointer.provenance(), call.site);
                    let is_dropped = self.settings.dropped_copies.contains(&call);
                    let copy = ReadOnlyCopy { object, original, call, is_dropped };
                    self.machine.core.objects.copies.push(copy);
                }
            }
            returned = returned
                .or(lanes.first().copied().filter(|_| parameter.returned && parameter.lanes == 1));
        }

        let locals = [first_local, self.machine.core.objects.next_local()];
        let claims = &mut self.machine.core.claims;
        claims.enter(
            locals,
            call.is_some_and(|call| call.is_tail),
            contract.memory(),
            call.and_then(|call| call.claim.as_ref()),
        );
        let mut first = 0;
        for (index, parameter) in contract.parameters.iter().enumerate() {
            let is_bound = contract.memory().is_some()
                || parameter.terms != PointerTerms::FREE
                || !parameter.initializes.is_empty();
            if is_bound {
                for (_, lane) in scalars(&parameter.fields)
                    .zip(&mut row[first..])
                    .filter(|(scalar, _)| scalar.is_ptr())
                {
                    *lane = claims.tag(*lane, index, parameter.terms, &parameter.initializes);
                }
            }
            first += parameter.lanes;
        }

        match body(self, row) {
            Err(Stop::Exited) if contract.must_return => {
                return Err(Stop::undefined("no return from a `willreturn nounwind` function"));
            }
            outcome => outcome?,
        }

        if contract.noreturn {
            return Err(Stop::undefined("a return from a `noreturn` function"));
        }
        let claims = &mut self.machine.core.claims;
        if scalars(&contract.result)
            .zip(&*row)
            .any(|(scalar, lane)| scalar.is_ptr() && !lane.is_poison() && !claims.may_return(*lane))
        {
            return Err(Stop::undefined("a return of a pointer that `captures` keeps in"));
        }
        self.machine.left_uninitialized = !claims.leave();
        if self.machine.left_uninitialized && call.is_some() {
            return Err(Stop::left_uninitialized());
        }
        self.machine.core.objects.pop_to(first_local);
        if let (Some(argument), [result]) = (returned, &row[..]) {
            let state = argument.state | result.state;
            self.machine.choices.unsettled |= state.intersects(State::TAINT);
            if state.is_empty() && argument.bits != result.bits {
                return Err(Stop::undefined("a result other than the `returned` argument"));
            }
        }
        self.keep(&contract.result_promises, &contract.result, row)
    }

    fn copy_argument(
        &mut self,
        call: Option<&Operation>,
        pointer: Lane,
        size: u64,
        align: u64,
    ) -> Result<Lane, Stop> {
        let copy = self.allocate(size, align)?;
        if size > 0 {
            self.spend(size)?;
            let unrecorded = std::cell::Cell::new(u32::MAX);
            let access = call.map_or(
                Access { site: None, claim: None, last_record: &unrecorded, writes: false },
                |call| call.access(false),
            );
            let original = self.reach(access, pointer, size, 1)?;
            self.copy_bytes(original, copy.provenance(), copy.bits, size)?;
        }
        Ok(copy)
    }
}
