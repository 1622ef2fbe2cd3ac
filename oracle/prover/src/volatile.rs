//! Volatile accesses, which both sides must make in the same order.

use lanehunt_semantics::{Scalar, Transfer, scalars};

use crate::case::{Case, Stop, unsupported};
use crate::lanes::Lane;
use crate::terms::{FALSE, Term, Unknown};

pub struct Event {
    guard: Term,
    writes: bool,
    /// The address, then what memory held or is given.
    lanes: Vec<(Scalar, Lane)>,
}

impl Case<'_, '_> {
    /// Notes a volatile access. What a load gives may come from a device, and not from memory.
    pub fn volatile(
        &mut self,
        transfer: &Transfer,
        mut address: Lane,
        writes: bool,
        value: &mut [Lane],
    ) -> Result<(), Stop> {
        if !writes && scalars(&transfer.fields).any(Scalar::is_ptr) {
            return unsupported("a volatile load of a pointer");
        }
        // The sides have no stack object in common, so only its address can match.
        if self.objects_of(address).iter().all(|(_, object)| self.lives.contains_key(object)) {
            address.root = None;
        }
        let events = &mut self.events[self.side as usize];
        let number = events.len() as u32;
        let lanes = scalars(&transfer.fields).zip(value.iter().copied());
        let pointer = self.programs[0].shapes().pointer();
        events.push(Event {
            guard: self.guard,
            writes,
            lanes: [(pointer, address)].into_iter().chain(lanes).collect(),
        });
        if !writes {
            let [is_device, poison] =
                [0, 1].map(|part| self.t.var(Unknown::Device { number, part }, 1, &[]));
            self.stand_ins.push(is_device);
            for ((part, scalar), lane) in (2..).zip(scalars(&transfer.fields)).zip(value) {
                let bits = self.t.var(Unknown::Device { number, part }, scalar.width(), &[]);
                *lane = self.merge(is_device, Lane::new(bits, poison), *lane);
            }
        }
        Ok(())
    }

    pub fn compare_events(&mut self) -> Result<(), Stop> {
        let [source, target] = std::mem::take(&mut self.events);
        let shape = |event: &Event| {
            (event.writes, event.lanes.iter().map(|lane| lane.0).collect::<Vec<_>>())
        };
        if !source.iter().map(shape).eq(target.iter().map(shape)) {
            return unsupported("volatile accesses that do not pair off");
        }
        for (expected, actual) in source.iter().zip(&target) {
            // Those of two branches may have been paired crosswise.
            self.stand_ins.push(FALSE);
            self.show(expected.guard, actual.guard);
            self.show(actual.guard, expected.guard);
            for (&(scalar, source), &(_, target)) in expected.lanes.iter().zip(&actual.lanes) {
                self.refines(expected.guard, scalar, source, target);
            }
        }
        Ok(())
    }
}
