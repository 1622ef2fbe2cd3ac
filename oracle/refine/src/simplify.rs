//! Makes a witness easier to read: small numbers, little poison, short loops.

use lanehunt_interpreter::{Input, Lane, ObjectName};
use lanehunt_semantics::{Scalar, scalars};

use crate::Kind;
use crate::supply::Zeros;
use crate::trial::{Rig, Terms, Trial};

struct Simplifier<'a, 'm> {
    rig: &'a mut Rig<'m>,
    best: Input,
    kind: Kind,
    terms: Terms,
    /// The rig's work at which to stop.
    limit: u64,
}

/// An input that shows a fault of the same kind, found in about `work` units of fuel.
pub fn simplify(rig: &mut Rig, input: Input, kind: Kind, terms: Terms, work: u64) -> Input {
    // A simpler input takes no longer to run.
    let terms = Terms { elastic: true, fuel: 2 * rig.source.fuel_used + 1000, ..terms };
    let mut simplifier = Simplifier { limit: rig.work() + work, rig, best: input, kind, terms };
    simplifier.attempt(|input| (input.choices, input.even_split) = (0, false));
    simplifier.arguments();
    simplifier.cells();
    simplifier.arguments();
    // What is still read comes back as zeros of the right type, and the rest is gone.
    simplifier.limit = u64::MAX;
    simplifier.attempt(|input| input.cells.retain(|cell| cell.lane != Lane::default()));
    simplifier.best
}

/// Values to try in place of this one, the simplest first.
fn simpler(scalar: Scalar, lane: Lane) -> Vec<Lane> {
    let bits = match scalar {
        Scalar::Ptr(_) => vec![],
        Scalar::Float(format) => vec![0, format.narrow(1.0).into()],
        Scalar::Int(_) => {
            let value = lane.value(scalar);
            let smaller = [value / 8, value / 2, value / 4 * 3, value.saturating_sub(1)]
                .into_iter()
                .filter(|_| value < 1 << 12);
            [0, 1]
                .into_iter()
                .chain(smaller)
                .chain([scalar.ones()].into_iter().filter(|_| value >= 1 << 12))
                .collect()
        }
    };
    bits.into_iter().map(Lane::new).take_while(|&candidate| candidate != lane).collect()
}

impl Simplifier<'_, '_> {
    fn attempt(&mut self, change: impl FnOnce(&mut Input)) -> bool {
        if self.rig.work() > self.limit {
            return false;
        }
        let mut input = self.best.clone();
        change(&mut input);
        self.shrink_objects(&mut input);
        let trial = self.rig.trial(&mut input, &mut Zeros(self.rig.pair), self.terms);
        let is_kept = matches!(trial, Trial::Differs(difference) if difference.kind == self.kind);
        if is_kept {
            let Input { cells, objects, .. } = &mut input;
            cells.retain(|cell| objects.iter().any(|object| object.bytes.contains(&cell.address)));
            self.best = input;
        }
        is_kept
    }

    /// Lets each object grow afresh from the pointers that lead into it.
    fn shrink_objects(&self, input: &mut Input) {
        let pointers =
            input.arguments.iter().zip(self.argument_types()).map(|(&lane, scalar)| (scalar, lane));
        let pointers: Vec<_> = pointers
            .chain(input.cells.iter().map(|cell| (cell.scalar, cell.lane)))
            .filter(|(scalar, _)| scalar.is_ptr())
            .collect();
        let before = input.objects.clone();
        for object in input.objects.iter_mut().filter(|object| object.name == ObjectName::Anonymous)
        {
            (object.adrift, object.bytes.end) = (true, object.bytes.start);
        }
        for (_, pointer) in pointers {
            if let Some(index) = pointer.provenance().input().filter(|&index| {
                (before[index].bytes.start..=before[index].bytes.end).contains(&pointer.bits)
            }) {
                input.objects[index].grow(pointer.bits, 0);
            }
        }
    }

    fn argument_types(&self) -> Vec<Scalar> {
        let shapes = self.rig.source.shapes();
        let fields = self
            .rig
            .pair
            .source
            .function()
            .params
            .iter()
            .flat_map(|parameter| shapes.fields(parameter.ty).unwrap_or_default());
        scalars(&fields.collect::<Vec<_>>()).collect()
    }

    fn arguments(&mut self) {
        for (index, scalar) in self.argument_types().into_iter().enumerate() {
            while simpler(scalar, self.best.arguments[index])
                .into_iter()
                .any(|lane| self.attempt(|input| input.arguments[index] = lane))
            {}
        }
    }

    /// Zeroes ever shorter stretches of memory, then simplifies what is left.
    fn cells(&mut self) {
        let is_kept = |cell: &lanehunt_interpreter::Cell| {
            cell.lane == Lane::default() || (cell.scalar.is_ptr() && !cell.lane.is_poison())
        };
        let mut length = self.best.cells.len().next_power_of_two();
        while length > 0 && self.rig.work() <= self.limit {
            for start in (0..self.best.cells.len()).step_by(length) {
                if !self.best.cells.iter().skip(start).take(length).all(is_kept) {
                    self.attempt(|input| {
                        input
                            .cells
                            .iter_mut()
                            .skip(start)
                            .take(length)
                            .filter(|cell| !is_kept(cell))
                            .for_each(|cell| cell.lane = Lane::default());
                    });
                }
            }
            length /= 2;
        }
        for index in 0..self.best.cells.len() {
            let Some(&cell) = self.best.cells.get(index) else { break };
            simpler(cell.scalar, cell.lane)
                .into_iter()
                .skip(1)
                .any(|lane| self.attempt(|input| input.cells[index].lane = lane));
        }
    }
}
