//! Straight code for the SLP vectorizer, and the lane that loops share with it.

use lanehunt_ir::{BinOp, Value};

use super::Generator;
use super::addresses::{Gather, Lane};
use crate::builder::Place;
use crate::features::Feature::*;
use crate::ty::Ty;

/// What a gathered value is combined with.
enum Operand {
    Contiguous(Value),
    Invariant(Value),
    Gathered(Gather),
}

/// What each lane computes.
pub struct Kernel {
    gather: Gather,
    /// Combines two fields of the element, where it has them.
    fields: Option<BinOp>,
    steps: Vec<(BinOp, Operand)>,
}

impl Generator<'_, '_> {
    pub(super) fn kernel(&mut self, lanes: Option<usize>) -> Kernel {
        let gather = self.gather(lanes);
        let fields = self.dice.chance(20).then(|| self.operation());
        let count = self.dice.weighted([(3, 0), (4, 1), (2, 2), (1, 4)]);
        let step = |_| {
            let operand = match self.dice.weighted([(6, 0), (2, 1), (1, 2)]) {
                0 => Operand::Contiguous(self.array()),
                1 => Operand::Invariant(self.b.defined_param("x", self.ty)),
                _ => Operand::Gathered(self.gather(lanes)),
            };
            (self.operation(), operand)
        };
        Kernel { gather, fields, steps: (0..count).map(step).collect() }
    }

    /// The value of one lane, and the place that it was gathered from.
    pub(super) fn compute(&mut self, kernel: &Kernel, lane: Lane) -> (Value, Place) {
        let index = self.index_of(&kernel.gather, lane);
        let places = self.places(&kernel.gather, index, 2);
        let mut value = self.b.load(self.ty, places[0]);
        if let (Some(op), Some(&second)) = (kernel.fields, places.get(1)) {
            let second = self.b.load(self.ty, second);
            value = self.apply(op, value, second);
        }
        for (op, operand) in &kernel.steps {
            let operand = match operand {
                Operand::Invariant(value) => *value,
                Operand::Contiguous(array) => {
                    let index = self.scaled(lane, 1);
                    self.load_element(self.ty, *array, index)
                }
                Operand::Gathered(gather) => {
                    let index = self.index_of(gather, lane);
                    let place = self.places(gather, index, 1)[0];
                    self.b.load(self.ty, place)
                }
            };
            value = self.apply(*op, value, operand);
        }
        (value, places[0])
    }

    pub(super) fn unrolled(&mut self) {
        let lanes = self.dice.weighted([(8, 8), (4, 4), (3, 16), (1, 2)]);
        let kernel = self.kernel(Some(lanes));
        let (values, places): (Vec<_>, Vec<_>) =
            (0..lanes).map(|lane| self.compute(&kernel, Lane::Unrolled(lane))).unzip();
        let result = if self.dice.uses(Reductions, 100) {
            let op = self.reduction();
            values.iter().copied().reduce(|sum, value| self.apply(op, sum, value))
        } else {
            let out = self.array();
            for (lane, &value) in values.iter().enumerate() {
                let index = self.index(lane);
                let place = self.element(self.ty, out, index);
                self.b.store(value, place);
            }
            None
        };
        if self.dice.uses(ExternalUses, 100) {
            let count = self.dice.pick(&[1, 2, lanes]);
            self.use_again(&places[lanes - count..]);
        }
        self.b.ret(result);
    }

    /// Gives GEPs a second use, so that a gather does not save them.
    fn use_again(&mut self, places: &[Place]) {
        let out = self.dice.chance(40).then(|| self.array());
        for (number, &place) in places.iter().enumerate() {
            if let Some(out) = out {
                let index = self.index(2 * number);
                let slot = self.element(Ty::I64, out, index);
                self.b.store(place.pointer, slot);
            } else {
                let zero = self.b.number(self.ty, 0);
                self.b.store(zero, place);
            }
        }
    }
}
