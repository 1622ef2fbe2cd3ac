//! The roots of trees, where the pass starts looking, and how results stay live.

use lanehunt_ir::{ConstKind, Flags, Op, StructBody, Type, Value};

use super::{Generator, Lanes};
use crate::features::Feature::*;
use crate::ty::Ty;

impl Generator<'_, '_> {
    pub(super) fn tree(&mut self, ty: Ty, count: usize) {
        let scalar = usize::from(!ty.is_vector());
        let make = self.dice.gated::<fn(&mut Self, Ty, usize)>(&[
            (4, None, |g, ty, count| {
                let lanes = g.root(ty, count);
                g.store_all(ty, &lanes);
            }),
            (14, Some(Reductions), Self::reduction),
            (30 * scalar, Some(BoolTrees), Self::bool_tree),
            (30 * scalar, Some(Packing), Self::packing),
            (14 * scalar, Some(PointerLanes), Self::store_pointers),
            (14 * scalar, Some(InsertElements), Self::build_vector),
            (14 * usize::from(self.result.is_none()), Some(InsertValues), Self::build_aggregate),
        ]);
        make(self, ty, count);
    }

    /// The top bundle of a tree.
    pub(super) fn root(&mut self, ty: Ty, count: usize) -> Lanes {
        let depth = self.dice.weighted([(6, 1), (8, 2), (4, 3), (1, 4), (1, 0)]);
        let depth = if count >= 16 { depth.min(2) } else { depth };
        if self.dice.uses(Narrowing, if ty.is_float() { 25 } else { 65 }) {
            self.narrowed(ty, count, depth)
        } else {
            self.bundle(ty, count, depth)
        }
    }

    pub(super) fn store_all(&mut self, ty: Ty, lanes: &[Value]) {
        let lanes = self.convert(lanes, ty, ty.in_memory());
        let places = self.places_to_store(ty.in_memory(), lanes.len());
        for (value, place) in lanes.into_iter().zip(places) {
            self.b.store(value, place);
        }
    }

    /// Returns or stores `value`, which must dominate the function's end.
    pub(super) fn keep(&mut self, ty: Ty, value: Value) {
        if self.result.is_none() && self.dice.chance(75) {
            self.result = Some(value);
            return;
        }
        let stored = ty.in_memory();
        let value = self.b.convert(value, ty, stored, false, Flags::empty());
        let place = self.slot(stored);
        self.b.store(value, place);
    }

    /// Gives a lane inside some tree a user outside it, which the pass must extract for.
    pub(super) fn external_use(&mut self) {
        let Some((ty, lanes)) = self.available.get(self.dice.below(self.available.len())) else {
            return;
        };
        let (mut ty, mut value) = (*ty, self.dice.pick(lanes));
        match self.dice.below(4) {
            0 | 1 => {}
            2 => value = self.operation_on(ty, &[value], 0)[0],
            _ => {
                let to = ty.of(self.dice.scalar());
                (value, ty) = (self.convert(&[value], ty, to)[0], to);
            }
        }
        self.keep(ty, value);
    }

    /// A chain of `insertelement`, which may leave some of its base showing.
    fn build_vector(&mut self, ty: Ty, count: usize) {
        let lanes = self.root(ty, count);
        let length =
            self.dice.pick(&[count, count, count, count + 1, count * 2]).min(count.max(16));
        let whole = ty.times(length);
        let start = self.dice.pick(&[0, length - count]);
        let mut inserts: Vec<_> = (start..).zip(lanes).collect();
        if self.dice.uses(PermutedScalars, 50) {
            self.permute(&mut inserts);
        }
        if count > 2 && self.dice.uses(RepeatedScalars, 20) {
            inserts[self.dice.below(count)].0 = self.dice.below(length);
        }
        let observed = self.dice.uses(ExternalUses, 35).then(|| self.dice.below(count));
        let mut vector = self.base_vector(whole);
        for (step, (index, value)) in inserts.into_iter().enumerate() {
            let index = self.b.number(Ty::I32, index as u128);
            vector = self.b.emit(Op::InsertElement, whole, Flags::empty(), &[vector, value, index]);
            if observed == Some(step) {
                self.keep(whole, vector);
            }
        }
        self.offer(whole, &[vector]);
        self.keep(whole, vector);
    }

    fn base_vector(&mut self, ty: Ty) -> Value {
        let kind = if self.dice.uses(UndefBases, 35) {
            ConstKind::Undef
        } else if self.dice.uses(UndefBases, 70) {
            let element = |_| match self.dice.below(4) {
                0 => self.b.constant(ty.element(), ConstKind::Undef),
                1 => self.b.constant(ty.element(), ConstKind::Poison),
                _ => self.b.element(ty, self.dice.constant(ty, None)),
            };
            ConstKind::Aggregate((0..ty.elements).map(element).collect())
        } else {
            match self.dice.below(4) {
                0 | 1 => ConstKind::Poison,
                2 => ConstKind::Zero,
                _ => return self.vector(ty),
            }
        };
        Value::Const(self.b.constant(ty, kind))
    }

    /// Returns a chain of `insertvalue` into an array or a struct, flat or of pairs.
    fn build_aggregate(&mut self, ty: Ty, count: usize) {
        let lanes = self.root(ty, count);
        let paired = count > 2 && count.is_multiple_of(2) && self.dice.chance(30);
        let mut aggregate = self.b.ty(ty);
        for &len in if paired { vec![2, count / 2] } else { vec![count] }.iter() {
            aggregate = self.b.module.types.intern(if len <= 8 && self.dice.chance(50) {
                Type::Struct(StructBody { fields: vec![aggregate; len], packed: false })
            } else {
                Type::Array { element: aggregate, len: len as u64 }
            });
        }
        let base =
            if self.dice.uses(UndefBases, 50) { ConstKind::Undef } else { ConstKind::Poison };
        let mut value = Value::Const(self.b.module.constants.intern(aggregate, base));
        let mut inserts: Vec<_> = (0u32..).zip(lanes).collect();
        if self.dice.uses(PermutedScalars, 50) {
            self.permute(&mut inserts);
        }
        for (index, lane) in inserts {
            let path = if paired { vec![index / 2, index % 2] } else { vec![index] };
            value = self.b.push(Op::InsertValue(path), aggregate, Flags::empty(), &[value, lane]);
        }
        self.result = Some(value);
    }
}
