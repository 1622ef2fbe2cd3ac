//! Applies the lane rules to lanes that may be poison, undef or dependent on a choice.

use std::iter::successors;

use lanehunt_ir::IntPredicate;
use lanehunt_semantics::{Computed, IntOp, LaneOp, Lanes, Rule, Scalar, Word128, compute, integer};

use crate::objects::Objects;
use crate::{Choices, Lane, Provenance, State, Stop};

pub(crate) struct Arithmetic<'a> {
    pub choices: &'a mut Choices,
    pub objects: &'a Objects,
    pub even_split: bool,
}

impl Arithmetic<'_> {
    /// Gives undef a value, for this one use.
    pub fn resolve(&mut self, scalar: Scalar, lane: Lane) -> Lane {
        if !lane.state.contains(State::UNDEF) {
            return lane;
        }
        // Later uses of the result may each choose again, which one value cannot show.
        self.choices.open = true;
        self.freeze(scalar, lane)
    }

    /// The bits of a lane on which control or an address depends.
    pub fn settle(&mut self, lane: Lane, if_undefined: &'static str) -> Result<u64, Stop> {
        if lane.state.intersects(State::POISON | State::UNDEF) {
            return Err(Stop::undefined(if_undefined));
        }
        self.choices.unsettled |= lane.state.intersects(State::TAINT);
        Ok(lane.bits)
    }

    fn check_division(&mut self, op: IntOp, scalar: Scalar, a: Lane, b: Lane) -> Result<(), Stop> {
        self.settle(b, "a division by poison or undef")?;
        let computed = |lane: Lane, anything| Computed {
            bits: lane.value(scalar),
            poison: lane.state.intersects(anything),
        };
        let traps = |anything| {
            integer::division_traps(
                &mut Word128::default(),
                op,
                scalar.width(),
                computed(a, anything),
                computed(b, State::POISON),
            )
        };
        if traps(State::POISON | State::UNDEF) {
            return Err(Stop::undefined(if b.value(scalar) == 0 {
                "a division by zero"
            } else {
                "a signed division that overflows"
            }));
        }
        self.choices.unsettled |= traps(State::TAINT);
        Ok(())
    }

    /// Puts the original in place of each dropped `byval` copy among two pointers that are compared,
    /// and notes the copies that keep the two in different objects.
    fn look_through_copies(&mut self, pointers: &mut [Lane]) {
        let objects = self.objects;
        for pointer in &mut *pointers {
            while let Some(copy) = objects.copy_holding(*pointer).filter(|copy| copy.is_dropped) {
                let offset = pointer.bits.wrapping_sub(objects[copy.object].start);
                *pointer = Lane { bits: copy.original.bits.wrapping_add(offset), ..copy.original };
            }
        }
        let chain = |pointer| {
            successors(objects.copy_holding(pointer), |copy| objects.copy_holding(copy.original))
        };
        let source =
            |pointer| chain(pointer).last().map_or(pointer, |copy| copy.original).provenance();
        let [a, b] = [pointers[0], pointers[1]];
        if a.provenance() != b.provenance() && source(a) == source(b) {
            for copy in chain(a).chain(chain(b)) {
                let compared = &mut self.choices.compared_copies;
                compared.extend((!compared.contains(&copy.call)).then_some(copy.call));
            }
        }
    }

    /// Whether the result would change if a stack object had another address.
    fn reveals_address(&self, rule: &Rule, [a, b, _]: [Lane; 3]) -> bool {
        let LaneOp::ICmp(predicate) = rule.op else {
            let skew = self.objects[a.provenance()].skew;
            let read = match rule.op {
                LaneOp::LowBits => b.bits,
                LaneOp::PtrMask => !b.bits & rule.input.ones() as u64,
                _ => u64::MAX,
            };
            return a.provenance().is_local() && read >= skew;
        };
        if !a.provenance().is_local() && !b.provenance().is_local() {
            return false;
        }
        use IntPredicate::*;
        let is_equality = matches!(predicate, Eq | Ne);
        if a.provenance() == b.provenance() {
            let object = &self.objects[a.provenance()];
            let in_order = matches!(predicate, Ugt | Uge | Ult | Ule)
                && object.holds(a.bits, 0)
                && object.holds(b.bits, 0);
            return !(is_equality || in_order) || !rule.flags.is_empty();
        }
        let is_null = |lane: Lane| lane.provenance() == Provenance::NONE && lane.bits == 0;
        let is_apart = |lane: Lane, other: Lane| {
            let object = &self.objects[lane.provenance()];
            is_null(lane)
                || (is_null(other) && object.holds(lane.bits, 0))
                || (object.is_live() && object.holds(lane.bits, 1))
        };
        !(is_equality && is_apart(a, b) && is_apart(b, a) && rule.flags.is_empty())
    }
}

impl Lanes for Arithmetic<'_> {
    type Lane = Lane;
    type Stop = Stop;

    fn constant(&mut self, scalar: Scalar, bits: u128) -> Lane {
        Lane::new(bits & scalar.ones())
    }

    fn poison(&mut self, _: Scalar) -> Lane {
        Lane::POISON
    }

    fn known(&self, scalar: Scalar, lane: Lane) -> Option<u128> {
        lane.state.is_empty().then(|| lane.value(scalar))
    }

    fn apply(&mut self, rule: &Rule, operands: &[Lane]) -> Result<Lane, Stop> {
        if let (LaneOp::Int(op), true) = (rule.op, rule.is_division()) {
            self.check_division(op, rule.input, operands[0], operands[1])?;
        }
        let mut lanes = [Lane::default(); 3];
        let mut taint = State::empty();
        for (lane, &operand) in lanes.iter_mut().zip(operands) {
            if operand.is_poison() {
                return Ok(Lane::POISON);
            }
            *lane = self.resolve(rule.input, operand);
            taint |= lane.state & State::TAINT;
        }
        if rule.input.is_ptr() && matches!(rule.op, LaneOp::ICmp(_)) {
            self.look_through_copies(&mut lanes[..2]);
        }
        let mut result = if rule.input.format().or(rule.output.format()).is_some() {
            self.float(rule, lanes)
        } else {
            let computed =
                compute(&mut Word128::default(), rule, lanes.map(|lane| lane.value(rule.input)));
            if computed.poison { Lane::POISON } else { Lane::new(computed.bits) }
        };
        if result.is_poison() {
            return Ok(result);
        }
        if rule.input.is_ptr() && self.reveals_address(rule, lanes) {
            result = self.unspecified(result);
        }
        if rule.output.is_ptr() {
            result.aux = if rule.input.is_ptr() {
                lanes[0].aux
            } else {
                Lane::from_address(result.bits).aux
            };
        }
        result.state |= taint;
        if result.state.contains(State::LOOSE) && rule.can_make_poison() {
            result.state |= State::MAYBE_POISON;
        }
        Ok(result)
    }

    fn select(&mut self, condition: Lane, then: Lane, otherwise: Lane) -> Lane {
        if condition.is_poison() {
            return Lane::POISON;
        }
        let condition = self.resolve(Scalar::BOOL, condition);
        let (mut chosen, other) =
            if condition.bits != 0 { (then, otherwise) } else { (otherwise, then) };
        if !condition.state.is_empty() && !chosen.is_poison() {
            chosen.state |= condition.state;
            if other.state.intersects(State::POISON | State::MAYBE_POISON) {
                chosen.state |= State::MAYBE_POISON;
            }
        }
        chosen
    }

    fn freeze(&mut self, scalar: Scalar, lane: Lane) -> Lane {
        if lane.state.intersects(State::POISON | State::UNDEF) {
            // A frozen pointer may also have any provenance.
            self.choices.open |= scalar.is_ptr();
            Lane::new(self.choices.pick(scalar.width())).with(State::LOOSE)
        } else if lane.state.contains(State::MAYBE_POISON) {
            Lane { state: State::LOOSE, ..lane }
        } else {
            lane
        }
    }

    fn require(&mut self, condition: Lane, otherwise: &'static str) -> Result<(), Stop> {
        match self.settle(condition, otherwise)? {
            0 => Err(Stop::undefined(otherwise)),
            _ => Ok(()),
        }
    }

    fn unspecified(&mut self, lane: Lane) -> Lane {
        self.choices.open = true;
        if lane.is_poison() { lane } else { lane.with(State::LOOSE) }
    }

    fn regroups(&mut self) -> bool {
        self.choices.regroups()
    }

    fn splits_evenly(&mut self) -> Lane {
        Lane::new(self.even_split.into())
    }
}
