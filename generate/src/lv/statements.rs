//! What a loop's body does.

use lanehunt_ir::{BinOp, Flags};

use super::Generator;
use super::addresses::Use;
use crate::builder::Place;
use crate::features::Feature::*;
use crate::operations::Operation;
use crate::ty::Ty;

impl Generator<'_, '_> {
    pub(super) fn body(&mut self) {
        if self.searching {
            self.early_exit();
            if self.dice.chance(30) {
                self.external_use();
            }
            // The pass takes no search that writes, and must go on refusing or get it right.
            if self.dice.chance(4) {
                self.assignment();
            }
            return;
        }
        let mut count = self.dice.weighted([(5, 1), (5, 2), (2, 3)]);
        if self.dice.uses(Histograms, 100) {
            count -= 1;
            if self.dice.uses(Conditionals, 50) {
                let arm = |g: &mut Self, first| {
                    if first {
                        g.histogram();
                    }
                    None
                };
                self.merge(arm, false);
            } else {
                self.histogram();
            }
        }
        let exit_before = self.dice.uses(SeveralExits, 100).then(|| self.dice.below(count));
        for at in 0..count {
            if exit_before == Some(at) {
                self.counted_exit();
            }
            if at == 0 || self.has_room() {
                self.statement();
            }
        }
        if self.dice.uses(ExternalUses, 70) {
            self.external_use();
        }
        while let Some((ty, phi)) = self.open_recurrences.pop() {
            self.close_recurrence(ty, phi);
        }
    }

    fn statement(&mut self) {
        let top = usize::from(self.guards == 0);
        let branches = usize::from(self.guards < 2 && self.has_room());
        let make = self.dice.gated::<fn(&mut Self)>(&[
            (8, None, Self::assignment),
            (10, Some(InterleaveGroups), Self::group_assignment),
            (5, Some(Structs), Self::group_assignment),
            (10 * branches, Some(Conditionals), |g| {
                let exhaustive = g.dice.chance(30);
                let arm = |g: &mut Self, _| {
                    g.statement();
                    None
                };
                g.merge(arm, exhaustive);
            }),
            (2, Some(PointerInductions), Self::pointer_assignment),
            (16 * top, Some(Reductions), Self::reduction),
            (20 * top, Some(FindLast), Self::find_last),
            (20 * top, Some(AnyOf), Self::any_of),
            (24 * top, Some(DotProducts), Self::dot_product),
        ]);
        make(self);
    }

    fn assignment(&mut self) {
        let (ty, depth) = (self.some_type(), self.dice.pick(&[1, 2, 2, 3]));
        let value = self.expression(ty, depth);
        let (value, ty) = (self.b.fill_bytes(value), ty.in_memory());
        let address = self.address(ty, Use::Store);
        self.store(ty, value, address);
    }

    /// Stores to the members of a group: unrelated values, or another group's, all treated alike.
    fn group_assignment(&mut self) {
        let ty = if self.dice.chance(25) { Ty::I64 } else { self.ty.in_memory() };
        let factor = self.group_factor();
        let mut members = self.group(ty, factor);
        if self.dice.chance(15) {
            self.dice.shuffle(&mut members);
        }
        if self.dice.chance(35) {
            for member in members {
                let value = self.expression(ty, 1);
                self.store(ty, value, member);
            }
            return;
        }
        let sources =
            if self.dice.uses(InPlace, 70) { members.clone() } else { self.group(ty, factor) };
        let loaded: Vec<_> = sources.into_iter().map(|source| self.load(ty, source)).collect();
        let ops = match ty.is_float() {
            true => [BinOp::FAdd, BinOp::FSub, BinOp::FMul],
            false => [BinOp::Add, BinOp::Sub, BinOp::Mul],
        };
        let shared = self.dice.pick(&ops);
        let mut other = if self.dice.chance(30) { self.leaf(ty) } else { self.invariant(ty) };
        for (&value, member) in loaded.iter().cycle().zip(members) {
            if self.dice.chance(12) {
                other = self.dice.pick(&loaded);
            }
            let op = if self.dice.chance(12) { self.dice.pick(&ops) } else { shared };
            let flags = self.flags(ty);
            let value = Operation::Binary(op).emit(&mut self.b, ty, flags, &[value, other]);
            self.offer(ty, value, false);
            self.store(ty, value, member);
        }
    }

    /// Updates a bucket whose index is loaded, so iterations may meet in one.
    fn histogram(&mut self) {
        let ty = self.dice.pick(&[Ty::I32, Ty::I32, Ty::I64, Ty::int(16)]);
        let bucket = self.indirect(ty);
        let (old, flags) = (self.load(ty, bucket), self.flags(ty));
        let amount = if self.dice.chance(50) { self.b.number(ty, 1) } else { self.invariant(ty) };
        let op = Operation::Binary(self.dice.pick(&[BinOp::Add, BinOp::Add, BinOp::Sub]));
        let new = op.emit(&mut self.b, ty, flags, &[old, amount]);
        self.store(ty, new, bucket);
    }

    /// Stores an address, which makes the pass widen its `getelementptr` or its induction.
    fn pointer_assignment(&mut self) {
        let ty = self.ty.in_memory();
        let stored = if self.dice.chance(60) {
            self.walked(ty, Use::Load)
        } else {
            self.address(ty, Use::Load)
        };
        let (ptr, table) = (self.b.module.types.ptr(), self.new_array(Ty::I64, true));
        let pointer =
            self.b.gep(ptr, Flags::INBOUNDS, &[self.memory.arrays[table].base, self.index]);
        self.b.store(stored.place.pointer, Place { pointer, align: 8 });
    }

    /// Uses the last value of something after the loop.
    pub(super) fn external_use(&mut self) {
        let value = if self.available.is_empty() || self.dice.chance(25) {
            self.expression(self.ty, 1)
        } else {
            self.dice.pick(&self.available).value
        };
        self.keep(value);
    }
}
