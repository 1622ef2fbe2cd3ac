//! The leaves of trees: loads, arguments, extracts, and scalars of other trees.

use lanehunt_ir::{Attr, Flags, Op, Value};

use super::{Generator, Lanes};
use crate::features::Feature::*;
use crate::operations::Predicate;
use crate::ty::Ty;

/// Arguments of one type are reused once there are this many.
const ARGUMENTS_OF_A_TYPE: usize = 4;

impl Generator<'_, '_> {
    pub(super) fn leaf(&mut self, ty: Ty, count: usize) -> Lanes {
        if let Some(lanes) = self.earlier(ty)
            && self.dice.uses(SharedScalars, 45)
        {
            return match lanes.len().checked_sub(count) {
                Some(spare) => lanes[self.dice.pick(&[0, spare, spare / 2])..][..count].to_vec(),
                None => self.spread(&lanes, count),
            };
        }
        if let Some(&(from, ref lanes)) = self.available.get(self.dice.below(self.available.len()))
            && (lanes.len(), from.elements, from.is_float()) == (count, ty.elements, ty.is_float())
            && self.dice.uses(SharedScalars, 20)
        {
            // The same values then have both a narrow and a wide user.
            return self.convert(&lanes.clone(), from, ty);
        }
        if let Some(narrow) = self.narrow.filter(|_| !ty.is_float()) {
            let narrow = if self.dice.chance(20) { self.dice.pick(&[8, 16, 1]) } else { narrow };
            if narrow < ty.bits() && self.dice.uses(Narrowing, 88) {
                let from = ty.of_int(narrow);
                let values = self.bundle(from, count, 0);
                return self.convert(&values, from, ty);
            }
        }
        if ty.bits() == 1 && self.dice.chance(85) {
            let compared = ty.of_int(self.dice.pick(&[32, 8, 16]));
            let [predicate, _] = Predicate::draw(&mut self.dice, compared);
            let left = self.inputs(compared, count);
            let right = self.splat_or_each(count, |g| g.constant(compared));
            let compare = |(a, b)| predicate.emit(&mut self.b, compared, Flags::empty(), a, b);
            return left.into_iter().zip(right).map(compare).collect();
        }
        self.inputs(ty, count)
    }

    /// Values that the caller controls, with no arithmetic on them.
    pub(super) fn inputs(&mut self, ty: Ty, count: usize) -> Lanes {
        let make = self.dice.gated::<fn(&mut Self, Ty, usize) -> Lanes>(&[
            (10, None, Self::loads),
            (4, Some(Arguments), |g, ty, count| g.splat_or_each(count, |g| g.argument(ty))),
            (14, Some(Extracts), Self::extracts),
        ]);
        make(self, ty, count)
    }

    fn loads(&mut self, ty: Ty, count: usize) -> Lanes {
        let stored = ty.in_memory();
        let places = self.places_to_load(stored, count);
        let load = |place| {
            let value = self.b.load(stored, place);
            self.b.convert(value, stored, ty, false, Flags::empty())
        };
        places.into_iter().map(load).collect()
    }

    pub(super) fn argument(&mut self, ty: Ty) -> Value {
        let chosen = self.dice.below(ARGUMENTS_OF_A_TYPE);
        if let Some(&(_, value)) =
            self.arguments.iter().filter(|(other, _)| *other == ty).nth(chosen)
        {
            return value;
        }
        let id = self.b.ty(ty);
        let value = self.b.param("x", id);
        if self.dice.uses(ParameterAttributes, 30) {
            self.b.promise(value, Attr::Flag("noundef".into()));
        }
        self.arguments.push((ty, value));
        value
    }

    /// Elements of one or two vectors, which may be longer or shorter than the bundle.
    fn extracts(&mut self, ty: Ty, count: usize) -> Lanes {
        let length =
            self.dice.pick(&[count, count, count, count * 2, count / 2, count + 1]).clamp(2, 64);
        let whole = ty.times(length);
        let mut vectors = [self.vector(whole); 2];
        if self.dice.chance(if length < count { 80 } else { 25 }) {
            vectors[1] = self.vector(whole);
        }
        let start = self.dice.pick(&[0, 0, length.saturating_sub(count), 1]);
        let step = self.dice.pick(&[1, 1, 1, 2]);
        let run = self.dice.pick(&[length.min(count.div_ceil(2)), 1]);
        let extract =
            |lane: usize| self.extract(vectors[lane / run % 2], ty, (start + lane * step) % length);
        let mut lanes: Lanes = (0..count).map(extract).collect();
        if !ty.is_vector() && self.dice.chance(8) {
            let index = self.control_bits((1 << length.ilog2()) - 1);
            let operands = [vectors[0], index];
            lanes[self.dice.below(count)] =
                self.b.emit(Op::ExtractElement, ty, Flags::empty(), &operands);
        }
        lanes
    }

    /// A vector that the program already has: an argument, a load or an earlier result. The pass
    /// looks through shuffles of those, and merges their masks with its own.
    pub(super) fn vector(&mut self, ty: Ty) -> Value {
        self.shuffled_vector(ty, 2)
    }

    fn shuffled_vector(&mut self, ty: Ty, depth: usize) -> Value {
        if depth == 0 || !self.dice.uses(Shuffles, 25 * depth) {
            return self.plain_vector(ty);
        }
        let elements = ty.elements as usize;
        let length = self.dice.pick(&[elements, elements, elements * 2, elements / 2]).clamp(2, 64);
        let source = ty.element().times(length);
        let first = self.shuffled_vector(source, depth - 1);
        let second = self.dice.chance(40).then(|| self.plain_vector(source));
        let reach = length * (1 + usize::from(second.is_some()));
        let mut mask: Vec<_> = (0..elements).map(|at| Some(at % reach)).collect();
        self.permute(&mut mask);
        for at in self.some_lanes(elements) {
            mask[at] = Some(self.dice.below(reach));
        }
        if self.dice.chance(25) {
            mask[self.dice.below(elements)] = None;
        }
        self.b.shuffle(ty, first, second, mask)
    }

    fn plain_vector(&mut self, ty: Ty) -> Value {
        if let Some(earlier) = self.earlier(ty)
            && self.dice.uses(SharedScalars, 70)
        {
            return self.dice.pick(&earlier);
        }
        if ty == ty.in_memory() && self.dice.chance(25) {
            let place = self.place_of_own(ty);
            return self.b.load(ty, place);
        }
        self.argument(ty)
    }

    /// Part number `index` of `vector`, in parts of type `ty`.
    fn extract(&mut self, vector: Value, ty: Ty, index: usize) -> Value {
        if !ty.is_vector() {
            let index = self.b.number(Ty::I32, index as u128);
            return self.b.emit(Op::ExtractElement, ty, Flags::empty(), &[vector, index]);
        }
        let elements = ty.elements as usize;
        self.b.shuffle(ty, vector, None, (index * elements..).take(elements).map(Some))
    }
}
