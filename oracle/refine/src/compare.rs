//! Compares what two finished runs left behind: their events, results and memory.

use lanehunt_interpreter::{
    Byte, Conflict, Event, Input, Lane, Machine, ObjectName, Provenance, State, Stop, Supplier,
    UndefinedBehaviour,
};
use lanehunt_semantics::{Scalar, scalars};

use crate::{Kind, Pair};

/// Where the two sides part.
#[derive(Clone, Debug)]
pub enum Place {
    Result {
        lane: usize,
    },
    Memory {
        address: u64,
    },
    /// The event with this number, and the lane of its arguments or the byte that its callee reads.
    Event {
        number: usize,
        lane: Option<usize>,
        address: Option<u64>,
    },
    Undefined(UndefinedBehaviour),
    Conflict(Conflict),
    Stack,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub kind: Kind,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Comparison {
    Refines,
    /// The sides differ only where another choice might have given the source another value.
    Loose(Difference),
    Differs(Difference),
}

#[derive(Clone, Copy, PartialEq)]
enum Mismatch {
    Value,
    Poison,
}

/// How a lane or a byte of the target fails to match the source's, and whether under every choice.
type Verdict = Option<(Mismatch, bool)>;

fn by_state(source: State, target: State, is_same: impl FnOnce() -> bool) -> Verdict {
    if source.contains(State::POISON) {
        None
    } else if target.contains(State::POISON) {
        Some((Mismatch::Poison, !source.contains(State::MAYBE_POISON)))
    } else if source.contains(State::UNDEF) || (!target.contains(State::UNDEF) && is_same()) {
        None
    } else {
        Some((Mismatch::Value, !source.intersects(State::TAINT)))
    }
}

pub struct Comparer<'a, 'm> {
    pub pair: Pair<'m>,
    pub source: &'a mut Machine<'m>,
    pub target: &'a mut Machine<'m>,
    pub input: &'a mut Input,
    pub supplier: &'a mut dyn Supplier,
    pub addresses: &'a mut Vec<u64>,
    pub excused: &'a mut Option<&'static str>,
    pub found: Comparison,
}

impl Comparer<'_, '_> {
    /// Compares two runs that returned, or else only their events.
    pub fn compare(mut self, returned: bool) -> Result<Comparison, Stop> {
        self.events(usize::MAX);
        if returned {
            let fields = self.source.shapes().fields(self.pair.source.function().ret)?;
            for (lane, scalar) in scalars(&fields).enumerate() {
                let verdict =
                    self.lanes(scalar, self.source.result[lane], self.target.result[lane]);
                self.record(verdict, Kind::WrongValue, Place::Result { lane });
            }
            self.memory()?;
        }
        self.stack();
        Ok(self.found)
    }

    /// Hoisted allocas add a bounded amount, and never a second object from one alloca. A pile
    /// that outgrows all that the source has on its stack can only come from a trip count.
    fn stack(&mut self) {
        let [source, target] = [&self.source, &self.target].map(|machine| machine.stack_peak().0);
        if target.piled > (source.objects + 2) * (source.piled + 1) {
            self.record(Some((Mismatch::Value, true)), Kind::StackGrowth, Place::Stack);
        }
    }

    /// Compares the events of a target that went on to be undefined. Its external functions did
    /// what the source's did, which is only fair if they were called alike.
    pub fn compare_cut_short(mut self, undefined: Difference) -> Comparison {
        self.events(self.target.events.len());
        match self.found {
            Comparison::Refines => Comparison::Differs(undefined),
            found => found,
        }
    }

    fn is_settled(&self) -> bool {
        matches!(self.found, Comparison::Differs(_))
    }

    fn record(&mut self, verdict: Verdict, wrong: Kind, place: Place) {
        let Some((mismatch, is_certain)) = verdict else { return };
        let difference = Difference {
            kind: if mismatch == Mismatch::Poison { Kind::MorePoison } else { wrong },
            place,
        };
        match self.found {
            Comparison::Refines | Comparison::Loose(_) if is_certain => {
                self.found = Comparison::Differs(difference)
            }
            Comparison::Refines => self.found = Comparison::Loose(difference),
            _ => {}
        }
    }

    /// Whether a pass may give this object's pointers another address and provenance: a stack
    /// object, or a global of this module alone that it may merge or replace.
    fn is_movable(&self, provenance: Provenance) -> bool {
        let module = self.pair.source.module;
        match provenance.input().map(|index| &self.input.objects[index].name) {
            Some(ObjectName::Global(name)) => {
                let global = module.find(name).map(|id| &module.globals[id]);
                global
                    .is_none_or(|global| global.unnamed_addr.is_some() || global.linkage.is_local())
                    && !self.pair.shares_variable(name)
            }
            _ => provenance.is_local(),
        }
    }

    fn provenance_refines(source: Provenance, target: Provenance) -> bool {
        source == target || source <= Provenance::ANY || target == Provenance::ANY
    }

    fn lanes(&mut self, scalar: Scalar, source: Lane, target: Lane) -> Verdict {
        let is_same = || match scalar {
            Scalar::Ptr(_) if source.provenance().is_local() => target.provenance().is_local(),
            // LLVM puts null for a pointer that equals it.
            Scalar::Ptr(_) => {
                source.bits == target.bits
                    && (source.bits == 0
                        || Self::provenance_refines(source.provenance(), target.provenance()))
            }
            Scalar::Float(format)
                if source.state.contains(State::SOFT) && format.is_nan(source.bits) =>
            {
                format.is_nan(target.bits)
            }
            Scalar::Float(format)
                if source.state.contains(State::SOFT) && format.is_zero(source.bits) =>
            {
                format.is_zero(target.bits)
            }
            _ => source.value(scalar) == target.value(scalar),
        };
        let verdict = by_state(source.state, target.state, is_same);
        self.unless_moved(verdict, scalar.is_ptr().then(|| source.provenance()))
    }

    fn unless_moved(&mut self, verdict: Verdict, provenance: Option<Provenance>) -> Verdict {
        if verdict.is_some_and(|(mismatch, _)| mismatch == Mismatch::Value)
            && provenance.is_some_and(|provenance| self.is_movable(provenance))
        {
            self.source.choices.open = true;
            return Some((Mismatch::Value, false));
        }
        verdict
    }

    fn bytes(&mut self, source: Byte, target: Byte) -> Verdict {
        let is_same = || match (source.provenance(), target.provenance()) {
            (Some(source), Some(target)) if source.is_local() => target.is_local(),
            (Some(from), Some(to)) => {
                source.value == target.value && Self::provenance_refines(from, to)
            }
            _ => source.value == target.value,
        };
        let verdict = by_state(source.state, target.state, is_same);
        match verdict {
            Some((Mismatch::Value, _)) if source.state.contains(State::SOFT) => {
                self.source.choices.open = true;
                Some((Mismatch::Value, false))
            }
            _ => self.unless_moved(verdict, source.provenance()),
        }
    }

    fn events(&mut self, most: usize) {
        let (source, target) =
            (std::mem::take(&mut self.source.events), std::mem::take(&mut self.target.events));
        for number in 0..source.len().max(target.len()).min(most) {
            match (source.get(number), target.get(number)) {
                (Some(expected), Some(actual)) if is_same_call(expected, actual) => {
                    self.event(number, expected, actual)
                }
                _ => {
                    self.record(
                        Some((Mismatch::Value, true)),
                        Kind::WrongCall,
                        Place::Event { number, lane: None, address: None },
                    );
                    break;
                }
            }
        }
        let may_be_reordered = source.len() > 1 || source.len() != target.len();
        if self.is_settled()
            && may_be_reordered
            && source.iter().chain(&target).any(|event| event.movable)
        {
            self.source.doubt.get_or_insert("a call that may be moved or dropped".into());
        }
        (self.source.events, self.target.events) = (source, target);
    }

    fn event(&mut self, number: usize, expected: &Event, actual: &Event) {
        for (lane, (&(scalar, source), &(_, target))) in
            expected.arguments.iter().zip(&actual.arguments).enumerate()
        {
            let verdict = self.lanes(scalar, source, target);
            self.record(
                verdict,
                Kind::WrongCall,
                Place::Event { number, lane: Some(lane), address: None },
            );
        }
        for (&(address, source), &(_, target)) in expected.seen.iter().zip(&actual.seen) {
            let verdict = self.bytes(source, target);
            self.record(
                verdict,
                Kind::WrongCall,
                Place::Event { number, lane: None, address: Some(address) },
            );
        }
    }

    fn memory(&mut self) -> Result<(), Stop> {
        let mut addresses = std::mem::take(self.addresses);
        self.source.written_unlike(Some(self.target), &mut addresses);
        for &address in &addresses {
            if self.is_settled() {
                break;
            }
            let Some(object) = self.input.object_at(address) else { continue };
            if matches!(&self.input.objects[object].name, ObjectName::Global(name) if !self.pair.shares_variable(name))
            {
                continue;
            }
            let (source, target) = self.final_bytes(address)?;
            if target.state.contains(State::WRITTEN)
                && !source.state.contains(State::WRITTEN)
                && !self.is_private(object, address)
            {
                let is_same = self.bytes(source, target).is_none();
                self.record(
                    Some((Mismatch::Value, true)),
                    if is_same { Kind::NewWrite } else { Kind::WrongMemory },
                    Place::Memory { address },
                );
                continue;
            }
            if source.state.contains(State::UNDEF) && target.state == State::POISON {
                *self.excused = Some(
                    "a store of undef is dropped, as LLVM is known to do, although that may leave poison",
                );
                continue;
            }
            let verdict = match self.soft_float(address, source)? {
                Some((scalar, source, target)) => self.lanes(scalar, source, target),
                None => self.bytes(source, target),
            };
            self.record(verdict, Kind::WrongMemory, Place::Memory { address });
        }
        *self.addresses = addresses;
        Ok(())
    }

    fn final_bytes(&mut self, address: u64) -> Result<(Byte, Byte), Stop> {
        Ok((
            self.source.final_byte(address, self.input, self.supplier)?,
            self.target.final_byte(address, self.input, self.supplier)?,
        ))
    }

    /// The float on each side that holds this byte, if the source's is soft and whole.
    fn soft_float(
        &mut self,
        address: u64,
        byte: Byte,
    ) -> Result<Option<(Scalar, Lane, Lane)>, Stop> {
        let Some((format, index)) = byte.float_part().filter(|_| byte.state.contains(State::SOFT))
        else {
            return Ok(None);
        };
        let scalar = Scalar::Float(format);
        let step: i64 = if self.pair.source.module.layout.is_big_endian() { -1 } else { 1 };
        let parts = (0..scalar.bytes()).map(|part| {
            self.final_bytes(
                address.wrapping_add_signed(step * (i64::from(part) - i64::from(index))),
            )
        });
        let (source, target): (smallvec::SmallVec<[Byte; 8]>, smallvec::SmallVec<[Byte; 8]>) =
            parts.collect::<Result<_, _>>()?;
        let source = Byte::join(scalar, &source);
        Ok(source
            .state
            .contains(State::SOFT)
            .then(|| (scalar, source, Byte::join(scalar, &target))))
    }

    /// Whether no other thread can see a byte while the function runs. A `writable` pointer is as
    /// good as written on entry, which covers the whole run unless that can synchronise.
    fn is_private(&self, object: usize, address: u64) -> bool {
        let (function, shapes) = (self.pair.source.function(), self.source.shapes());
        let mut lane = 0;
        function.params.iter().enumerate().any(|(index, parameter)| {
            let (attrs, argument) = (function.attrs.param(index), self.input.arguments.get(lane));
            lane += shapes.lanes(parameter.ty).unwrap_or(0) as usize;
            let covers = |argument: &Lane| {
                argument.provenance().input() == Some(object)
                    && address.wrapping_sub(argument.bits)
                        < attrs.int("dereferenceable").unwrap_or(0)
            };
            attrs.has("writable")
                && (attrs.has("noalias") || self.source.events.is_empty())
                && argument.is_some_and(covers)
        })
    }
}

fn is_same_call(a: &Event, b: &Event) -> bool {
    let types =
        |event: &Event| event.arguments.iter().map(|&(scalar, _)| scalar).collect::<Vec<_>>();
    a.what == b.what && types(a) == types(b)
}
