//! Calls of functions with no body, and volatile accesses: the events that both sides must show.
//!
//! A run plays one of the many things that such a function might be. By the run's choices it reads
//! what was written so far, and changes a byte here and there. Its accesses obey the same rules as
//! any other, so a part that the attributes rule out makes the source undefined, not the target wrong.

use std::sync::LazyLock;

use lanehunt_ir::{GlobalId, ModRef, Name};
use lanehunt_semantics::{Contract, Field, Scalar, scalars};
use rustc_hash::FxHashSet;

use crate::calls::CALL_FUEL;
use crate::choices::mix;
use crate::claims::Access;
use crate::code::Operation;
use crate::machine::Run;
use crate::{Byte, InputObject, Lane, ObjectName, Site, State, Stop};

const MOST_EVENTS: usize = 1 << 16;
/// Only this many calls of a run touch memory, each at most this many bytes at a time.
const MOST_TOUCHED: usize = 64;

/// The functions whose meaning LLVM knows by name, so that it may fold, move or replace calls.
static LIBRARY: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| include_str!("library_functions.txt").split_whitespace().collect());

#[derive(Clone, Debug)]
pub struct Event {
    pub site: Site,
    /// Such as "a call of @f" or "a volatile load".
    pub what: Name,
    pub arguments: Vec<(Scalar, Lane)>,
    /// The address and value of each byte that the callee read.
    pub seen: Vec<(u64, Byte)>,
    /// Whether a pass may drop or reorder it, since it keeps no state of its own.
    pub movable: bool,
    touches: Vec<Touch>,
}

/// An access to one byte by an external function.
#[derive(Clone, Copy, Debug)]
struct Touch {
    base: Base,
    offset: u64,
    writes: bool,
}

#[derive(Clone, Copy, Debug)]
enum Base {
    /// A lane of the arguments.
    Argument(usize),
    /// A pointer that it had from before.
    Known(Lane),
}

impl Run<'_, '_> {
    pub fn volatile(
        &mut self,
        operation: &Operation,
        what: &'static str,
        pointer: Lane,
        fields: &[Field],
        value: &[Lane],
    ) {
        if self.machine.events.len() == MOST_EVENTS {
            return self.doubt("too many volatile accesses");
        }
        let arguments = [(self.machine.shapes.pointer(), pointer)]
            .into_iter()
            .chain(scalars(fields).zip(value.iter().copied()))
            .collect();
        let (seen, touches) = (Vec::new(), Vec::new());
        self.machine.events.push(Event {
            site: operation.site,
            what: what.into(),
            arguments,
            seen,
            movable: false,
            touches,
        });
    }

    /// Calls a function that is known by name, or else only by `pointer`.
    pub fn external(
        &mut self,
        operation: &Operation,
        callee: Option<GlobalId>,
        pointer: Option<Lane>,
        contract: &Contract,
        row: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        self.machine.called_external = true;
        let name = callee.map(|callee| self.machine.shapes.module.globals[callee].name.as_str());
        if let Some(name) = name.filter(|name| LIBRARY.contains(name) || name.starts_with("_ZGV")) {
            self.doubt(format!("the library function `@{name}`"));
        }
        let types = contract.parameters.iter().flat_map(|parameter| scalars(&parameter.fields));
        let pointer = pointer
            .filter(|_| name.is_none())
            .map(|pointer| (self.machine.shapes.pointer(), pointer));
        let arguments: Vec<_> = types.zip(row.iter().copied()).chain(pointer).collect();
        self.spend(2 * CALL_FUEL)?;
        let traps = matches!(name, Some("llvm.trap" | "llvm.ubsantrap"));
        let exits = contract.noreturn || traps;
        let writes_beyond_arguments =
            contract.writes_hidden || contract.elsewhere.contains(ModRef::WRITE);

        let (mut key, mut state) = (
            name.unwrap_or_default().bytes().fold(0, |key, byte| mix(key, byte.into())),
            State::empty(),
        );
        if exits || writes_beyond_arguments || contract.through_arguments.contains(ModRef::WRITE) {
            let number = self.machine.events.len();
            if number == MOST_EVENTS {
                return Err(Stop::Limit("65,536 external calls"));
            }
            key = mix(key, number as u64);
            let what =
                name.map_or("an indirect call".into(), |name| format!("a call of @{name}").into());
            let touches = match self.settings.follow {
                Some(events) => events
                    .get(number)
                    .filter(|event| event.what == what)
                    .map(|event| event.touches.clone())
                    .unwrap_or_default(),
                None if traps => Vec::new(),
                None => self.plan(contract, row, number),
            };
            let movable = !exits && !contract.keeps_state;
            let event = Event {
                site: operation.site,
                what,
                arguments,
                seen: Vec::new(),
                movable,
                touches: touches.clone(),
            };
            self.machine.events.push(event);
            self.touch(&touches, row, key)?;
        } else {
            // Without an event the call may be moved or merged, so the result follows from the arguments.
            for &(scalar, lane) in &arguments {
                let is_local = scalar.is_ptr() && lane.provenance().is_local();
                key = mix(
                    key,
                    lane.bits.wrapping_sub(if is_local {
                        self.machine.core.objects[lane.provenance()].start
                    } else {
                        0
                    }),
                );
                state |= if is_local || !(lane.state - State::NOTED).is_empty() {
                    lane.state & State::POISON | State::TAINT
                } else {
                    State::empty()
                };
            }
            self.machine.choices.open |= !state.is_empty();
        }
        if exits {
            return Err(Stop::Exited);
        }

        let mut first = 0;
        for parameter in &contract.parameters {
            // What `initializes` promises is written, with a value that the callee chooses.
            for offset in parameter.initializes.iter().flat_map(|&(low, high)| low..high) {
                self.spend(1)?;
                self.touch(
                    &[Touch { base: Base::Argument(first), offset: offset as u64, writes: true }],
                    row,
                    key,
                )?;
            }
            if parameter.returned {
                *row = row[first..first + parameter.lanes].to_vec();
                return Ok(());
            }
            first += parameter.lanes;
        }
        row.clear();
        for (index, scalar) in scalars(&contract.result).enumerate() {
            let lane = self.invent(mix(key, index as u64), scalar)?;
            row.push(if state.contains(State::POISON) { Lane::POISON } else { lane.with(state) });
        }
        Ok(())
    }

    /// A result that is the same on both sides. It is mostly small, as counts and flags are.
    fn invent(&mut self, key: u64, scalar: Scalar) -> Result<Lane, Stop> {
        let random = self.machine.choices.hash(key);
        let number = if random.is_multiple_of(4) { random } else { random >> 61 };
        Ok(match scalar {
            Scalar::Int(_) => Lane::new(u128::from(number) & scalar.ones()),
            Scalar::Float(format) => Lane::new(format.narrow((random >> 59) as f64 - 16.0).into()),
            Scalar::Ptr(_) => {
                let name = ObjectName::Returned(key);
                if !self.machine.named.contains_key(&name) {
                    let room = self
                        .machine
                        .space
                        .free_room(self.input)
                        .ok_or(Stop::Limit("the number of objects"))?;
                    self.input.add_object(InputObject::elastic(name.clone(), room));
                    self.adopt_objects();
                }
                let provenance = self.machine.named[&name];
                let start = self.machine.core.objects[provenance].start;
                Lane::pointer(self.machine.space.middle_of_room(start), provenance)
            }
        })
    }

    /// Decides which bytes the callee of an event touches.
    fn plan(&mut self, contract: &Contract, row: &[Lane], number: usize) -> Vec<Touch> {
        let choices = &self.machine.choices;
        let mut wanted = ModRef::empty();
        wanted.set(ModRef::READ, choices.callees_read() && number < MOST_TOUCHED);
        wanted.set(ModRef::WRITE, choices.callees_write() && number < MOST_TOUCHED);
        let (roams, spot) = (choices.callees_roam(), choices.hash(number as u64) % 32);

        let mut bases = Vec::new();
        let mut first = 0;
        for parameter in &contract.parameters {
            if parameter.is_pointer() && parameter.initializes.is_empty() {
                bases.push((
                    Base::Argument(first),
                    row[first],
                    parameter.terms.allows & contract.through_arguments,
                ));
            }
            first += parameter.lanes;
        }
        if roams {
            let known =
                self.machine.entry_pointers(self.input).into_iter().chain(self.exported_globals());
            bases.extend(known.map(|pointer| (Base::Known(pointer), pointer, contract.elsewhere)));
        }

        let mut touches = Vec::new();
        for (base, pointer, allows) in
            bases.into_iter().filter(|(_, pointer, _)| pointer.state.is_empty())
        {
            let object = self.machine.core.objects[pointer.provenance()];
            let allows = allows & wanted & object.allows;
            for offset in (0..MOST_TOUCHED as u64).filter(|_| allows.contains(ModRef::READ)) {
                let address = pointer.bits.wrapping_add(offset);
                if object.holds(address, 1)
                    && self.machine.core.pages.get(address).state.contains(State::WRITTEN)
                {
                    touches.push(Touch { base, offset, writes: false });
                }
            }
            let fits = |offset: &u64| {
                self.locate(Lane { bits: pointer.bits.wrapping_add(*offset), ..pointer }, 1)
                    .is_some()
            };
            let offset =
                [spot, 0].into_iter().filter(|_| allows.contains(ModRef::WRITE)).find(fits);
            touches.extend(offset.map(|offset| Touch { base, offset, writes: true }));
        }
        touches
    }

    /// The variables that other modules can name, among those that the function being run names.
    fn exported_globals(&self) -> Vec<Lane> {
        let module = self.machine.shapes.module;
        let is_exported = |name: &ObjectName| matches!(name, ObjectName::Global(name) if module.find(name).is_some_and(|id| !module.globals[id].linkage.is_local()));
        let objects =
            self.machine.used_globals.iter().filter_map(|&provenance| {
                Some((provenance, &self.input.objects[provenance.input()?]))
            });
        objects
            .filter(|(_, object)| is_exported(&object.name))
            .map(|(provenance, object)| Lane::pointer(object.bytes.start, provenance))
            .collect()
    }

    fn touch(&mut self, touches: &[Touch], row: &[Lane], key: u64) -> Result<(), Stop> {
        let last_record = std::cell::Cell::new(u32::MAX);
        for &Touch { base, offset, writes } in touches {
            let base = match base {
                Base::Argument(lane) => row.get(lane).copied().unwrap_or(Lane::POISON),
                Base::Known(pointer) => pointer,
            };
            let pointer = Lane { bits: base.bits.wrapping_add(offset), ..base };
            let place = self.reach(
                Access { site: None, claim: None, last_record: &last_record, writes },
                pointer,
                1,
                1,
            )?;
            if writes {
                let value = self.machine.choices.hash(mix(key, offset)) as u8 % 4;
                self.machine.core.pages.set(place.address, Byte::new(value, State::WRITTEN));
            } else {
                let byte = self.byte(None, place.object, place.address)?;
                self.machine
                    .events
                    .last_mut()
                    .expect("a callee reads during its event")
                    .seen
                    .push((place.address, byte));
            }
        }
        Ok(())
    }
}
