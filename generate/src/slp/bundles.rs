//! Chooses how a bundle is made, and rearranges and disturbs its lanes.

use lanehunt_ir::Value;

use super::{Generator, Lanes};
use crate::features::Feature::*;
use crate::ty::Ty;

impl Generator<'_, '_> {
    /// `count` values of type `ty`, at most about `depth` operations away from their leaves.
    pub(super) fn bundle(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let mut lanes = if count > 1 && self.dice.uses(RepeatedScalars, 18) {
            self.repeated(ty, count, depth)
        } else if count > 2 && self.dice.uses(SplitBundles, 20) {
            self.split(ty, count, depth)
        } else {
            self.uniform(ty, count, depth)
        };
        if self.dice.uses(PermutedScalars, 22) {
            self.permute(&mut lanes);
        }
        if self.dice.uses(ConstantLanes, 25) {
            // Whatever uses this bundle becomes an unfolded constant in those lanes.
            for lane in self.some_lanes(count) {
                lanes[lane] =
                    if self.dice.chance(40) { self.b.number(ty, 0) } else { self.constant(ty) };
            }
        }
        if self.dice.uses(StrayLanes, 20) {
            for lane in self.some_lanes(count).take(3) {
                lanes[lane] = self.stray(ty);
            }
        }
        if count > 2 && self.dice.uses(PoisonLanes, 20) {
            lanes[self.dice.below(count)] = self.b.poison(ty);
        }
        lanes
    }

    /// A bundle whose lanes are made in the same way.
    fn uniform(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        type Maker<G> = fn(&mut G, Ty, usize, usize) -> Lanes;
        let lanes = if depth == 0 || !self.has_room() {
            self.leaf(ty, count)
        } else {
            let is_bool = usize::from(ty.bits() == 1);
            let outside_loops = usize::from(self.counter.is_none());
            let make = self.dice.gated::<Maker<Self>>(&[
                (20, None, Self::operation),
                (50 * is_bool, None, Self::compare),
                (2, Some(Narrowing), Self::narrowed),
                (6, Some(Casts), Self::cast),
                (5, Some(Compares), Self::select),
                (2, Some(Compares), Self::extended_compare),
                (10, Some(Phis), Self::merge),
                (12 * outside_loops, Some(Loops), Self::recurrence),
            ]);
            make(self, ty, count, depth - 1)
        };
        self.offer(ty, &lanes);
        lanes
    }

    /// Lets later bundles use these lanes.
    pub(super) fn offer(&mut self, ty: Ty, lanes: &[Value]) {
        self.available.push((ty, lanes.to_vec()));
    }

    fn repeated(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let distinct = self.dice.pick(&[count / 2, count / 2, count / 4, count - 1, 2, 1]).max(1);
        let values = self.uniform(ty, distinct, depth);
        self.spread(&values, count)
    }

    /// `count` lanes out of `values`: cycling, in runs, or at random.
    pub(super) fn spread(&mut self, values: &[Value], count: usize) -> Lanes {
        let pattern = self.dice.below(3);
        let lane = |lane| match pattern {
            0 => values[lane % values.len()],
            1 => values[lane * values.len() / count],
            _ => self.dice.pick(values),
        };
        (0..count).map(lane).collect()
    }

    /// Two unrelated bundles, side by side or alternating.
    fn split(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let first = if self.dice.chance(25) { self.dice.between(1, count - 1) } else { count / 2 };
        let mut lanes = self.uniform(ty, first, depth);
        let rest = self.uniform(ty, count - first, depth);
        let alternate = self.dice.chance(35);
        for (at, value) in rest.into_iter().enumerate() {
            lanes.insert(if alternate { lanes.len().min(2 * at + 1) } else { lanes.len() }, value);
        }
        lanes
    }

    pub(super) fn permute<T>(&mut self, lanes: &mut [T]) {
        let count = lanes.len();
        match self.dice.below(6) {
            0 => lanes.reverse(),
            1 => lanes.rotate_left(self.dice.below(count)),
            2 => lanes.chunks_mut(self.dice.pick(&[2, 4])).for_each(<[T]>::reverse),
            3 => lanes.swap(self.dice.below(count), self.dice.below(count)),
            4 => lanes.rotate_left(count / 2),
            _ => self.dice.shuffle(lanes),
        }
    }

    /// The lanes to disturb: one, every other one, half, or a random few. At most 64 can be.
    pub(super) fn some_lanes(&mut self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let count = count.min(64);
        let mask: u64 = match self.dice.below(8) {
            0..4 => 1 << self.dice.below(count),
            4 => 0x5555_5555_5555_5555 << self.dice.below(2),
            5 => u64::MAX << (count / 2),
            _ => u64::from(self.dice.byte()) * 0x0101_0101_0101_0101,
        };
        (0..count).filter(move |lane| mask >> lane & 1 == 1)
    }

    /// One value that has nothing to do with its neighbours.
    pub(super) fn stray(&mut self, ty: Ty) -> Value {
        match self.dice.below(3) {
            0 => self.argument(ty),
            1 => self.leaf(ty, 1)[0],
            _ => match self.earlier(ty) {
                Some(lanes) => self.dice.pick(&lanes),
                None => self.argument(ty),
            },
        }
    }

    /// A bundle of this type that was made before.
    pub(super) fn earlier(&mut self, ty: Ty) -> Option<Lanes> {
        let mut matching = self.available.iter().rev().filter(|(other, _)| *other == ty);
        let chosen = self.dice.below(matching.clone().count());
        matching.nth(chosen).map(|(_, lanes)| lanes.clone())
    }

    pub(super) fn constant(&mut self, ty: Ty) -> Value {
        let bits = self.dice.constant(ty, self.narrow);
        self.b.number(ty, bits)
    }

    /// The same value in every lane, or one each.
    pub(super) fn splat_or_each(
        &mut self,
        count: usize,
        mut make: impl FnMut(&mut Self) -> Value,
    ) -> Lanes {
        if self.dice.chance(55) {
            (0..count).map(|_| make(self)).collect()
        } else {
            vec![make(self); count]
        }
    }

    /// An operand other than the first: constants, or a tree that is usually shallower.
    pub(super) fn side_operand(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        if self.dice.chance(30) {
            return self.splat_or_each(count, |g| g.constant(ty));
        }
        let depth = self.dice.below(depth + 1);
        self.bundle(ty, count, depth)
    }
}
