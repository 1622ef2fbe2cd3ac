//! The values that a loop computes, from loads, invariants, inductions and recurrences.

use lanehunt_ir::BinOp::{self, *};
use lanehunt_ir::{Flags, IntPredicate, Value};

use super::addresses::Use;
use super::{Generator, Known};
use crate::constants::whole;
use crate::features::Feature::*;
use crate::operations::{Operation, Predicate};
use crate::ty::Ty;

impl Generator<'_, '_> {
    pub(super) fn expression(&mut self, ty: Ty, depth: usize) -> Value {
        self.requests += 1;
        if depth == 0 || !self.has_room() {
            return self.leaf(ty);
        }
        let branches = usize::from(self.guards < 2 && !self.searching && !self.uniform);
        let integer = usize::from(!ty.is_float() && ty.bits() > 1);
        let make = self.dice.gated::<fn(&mut Self, Ty, usize) -> Value>(&[
            (12, None, |g, ty, depth| {
                let left = g.expression(ty, depth);
                g.operation_on(ty, left, depth)
            }),
            (2, None, |g, ty, _| g.leaf(ty)),
            (7, Some(Casts), Self::cast),
            (12 * integer, Some(Narrowing), Self::narrowed),
            (7, Some(Compares), Self::selection),
            (4 * branches, Some(Conditionals), |g, ty, depth| {
                let direct = g.dice.chance(50).then(|| g.leaf(ty));
                let arm = |g: &mut Self, first: bool| match direct {
                    Some(direct) if !first => Some(direct),
                    _ => Some(g.expression(ty, depth)),
                };
                g.merge(arm, true).expect("every arm has a value")
            }),
            (5 * branches * integer, Some(Divisions), Self::guarded_division),
            (5, Some(UniformOperations), |g, ty, depth| {
                let outer = std::mem::replace(&mut g.uniform, true);
                let value = g.expression(ty, depth.max(1));
                g.uniform = outer;
                value
            }),
        ]);
        let value = make(self, ty, depth - 1);
        self.offer(ty, value, self.clean);
        value
    }

    /// An expression that is poison only if an input is.
    pub(super) fn clean_expression(&mut self, ty: Ty, depth: usize) -> Value {
        self.cleanly(|g| g.expression(ty, depth))
    }

    pub(super) fn cleanly(&mut self, make: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = std::mem::replace(&mut self.clean, true);
        let value = make(self);
        self.clean = outer;
        value
    }

    pub(super) fn offer(&mut self, ty: Ty, value: Value, clean: bool) {
        if matches!(value, Value::Inst(_)) {
            self.available.push(Known { ty, value, clean });
        }
    }

    pub(super) fn flags(&mut self, ty: Ty) -> Flags {
        if self.clean { Flags::empty() } else { self.dice.flags(ty) }
    }

    pub(super) fn operation_on(&mut self, ty: Ty, left: Value, depth: usize) -> Value {
        let operation = Operation::draw(&mut self.dice, ty, self.llvm);
        let mut operands = vec![left];
        for _ in 1..operation.arity() {
            operands.push(match operation {
                Operation::Binary(op) => self.right_operand(op, ty, depth),
                _ => self.expression(ty, depth),
            });
        }
        let flags = self.flags(ty);
        operation.emit(&mut self.b, ty, flags, &operands)
    }

    fn right_operand(&mut self, op: BinOp, ty: Ty, depth: usize) -> Value {
        let partial = matches!(op, Shl | LShr | AShr | UDiv | SDiv | URem | SRem);
        if self.dice.chance(if partial { 60 } else { 25 }) {
            let narrow = self.dice.allows(Narrowing).then_some(8);
            return self.b.number(ty, self.dice.right_operand(op, ty, narrow));
        }
        match op {
            Shl | LShr | AShr => {
                let amount = self.expression(ty, depth);
                self.b.binary_with(And, ty, amount, (1 << ty.bits().ilog2()) - 1)
            }
            UDiv | SDiv | URem | SRem => {
                let any = self.clean_expression(ty, 0);
                let positive = self.b.binary_with(And, ty, any, 63);
                self.b.binary_with(Or, ty, positive, 1)
            }
            _ => self.expression(ty, depth),
        }
    }

    /// A division that only the branch above it keeps defined.
    fn guarded_division(&mut self, ty: Ty, depth: usize) -> Value {
        let (dividend, divisor) = (self.expression(ty, depth), self.clean_expression(ty, 0));
        let op = self.dice.pick(&[UDiv, SDiv, URem, SRem]);
        let predicate =
            if matches!(op, UDiv | URem) { IntPredicate::Ne } else { IntPredicate::Sgt };
        let safe = self.b.compare_with(predicate, ty, divisor, 0);
        let divide = |g: &mut Self, first| {
            Some(if first { g.b.binary(op, Flags::empty(), dividend, divisor) } else { dividend })
        };
        self.branch(safe, 0, divide, true).expect("both arms have a value")
    }

    fn cast(&mut self, ty: Ty, depth: usize) -> Value {
        let from = ty.of(self.dice.scalar());
        // Most floats are out of an integer's range.
        let from = if from.is_float() && !ty.is_float() && self.clean { Ty::I32 } else { from };
        let (value, signed) = (self.expression(from, depth), self.dice.chance(50));
        let flags = if self.clean { Flags::empty() } else { self.dice.cast_flags(ty) };
        self.b.convert(value, from, ty, signed, flags)
    }

    /// Extends, computes wide and truncates, so that the pass may compute in fewer bits.
    fn narrowed(&mut self, ty: Ty, depth: usize) -> Value {
        let (narrow, wide) = match ty.bits() {
            ..32 => (ty, Ty::int(self.dice.pick(&[32, 32, 64]))),
            _ => (Ty::int(self.dice.pick(&[8, 16])), ty),
        };
        let mut value = self.extended_leaf(narrow, wide);
        for _ in 0..=self.dice.below(depth + 2) {
            if self.dice.chance(40) {
                let (other, flags) = (self.extended_leaf(narrow, wide), self.flags(wide));
                let op = Operation::Binary(self.dice.pick(&[Add, Sub, Mul, Xor]));
                value = op.emit(&mut self.b, wide, flags, &[value, other]);
            } else {
                value = self.operation_on(wide, value, depth.min(1));
            }
        }
        if wide == ty {
            return self.b.binary_with(And, ty, value, (1 << narrow.bits()) - 1);
        }
        self.b.convert(value, wide, ty, false, Flags::empty())
    }

    pub(super) fn extended_leaf(&mut self, narrow: Ty, wide: Ty) -> Value {
        let value = self.leaf(narrow);
        self.b.convert(value, narrow, wide, self.dice.chance(40), Flags::empty())
    }

    fn selection(&mut self, ty: Ty, depth: usize) -> Value {
        let condition = self.comparison();
        if self.dice.chance(20) {
            return self.b.convert(condition, Ty::BOOL, ty, self.dice.chance(50), Flags::empty());
        }
        let (then, otherwise) = (self.expression(ty, depth), self.leaf(ty));
        self.b.select(condition, then, otherwise)
    }

    pub(super) fn comparison(&mut self) -> Value {
        let ty = self.some_type();
        let left = if self.uniform || self.dice.chance(30) {
            self.expression(ty, 1)
        } else {
            self.loaded(ty)
        };
        let right = if self.dice.chance(70) { self.invariant(ty) } else { self.leaf(ty) };
        let ([predicate, _], flags) = (Predicate::draw(&mut self.dice, ty), self.flags(ty));
        predicate.emit(&mut self.b, ty, flags, left, right)
    }

    /// An `i1` that a branch may take.
    pub(super) fn condition(&mut self) -> Value {
        self.cleanly(Self::predicate)
    }

    fn predicate(&mut self) -> Value {
        match self.dice.below(if self.has_room() { 12 } else { 2 }) {
            0 => self.argument(Ty::BOOL),
            1 => {
                let bits = self.b.binary_with(And, Ty::I64, self.index, self.dice.pick(&[1, 3, 4]));
                self.b.compare_with(IntPredicate::Eq, Ty::I64, bits, 0)
            }
            2 => {
                let operands = [self.comparison(), self.comparison()];
                let operation = self.dice.pick(&[Operation::LogicalAnd, Operation::LogicalOr]);
                operation.emit(&mut self.b, Ty::BOOL, Flags::empty(), &operands)
            }
            _ => self.comparison(),
        }
    }

    pub(super) fn leaf(&mut self, ty: Ty) -> Value {
        if self.uniform {
            if ty != ty.in_memory() || !self.dice.uses(UniformLoads, 50) {
                return self.argument(ty);
            }
            let address = self.uniform_address(ty, Use::Load);
            return self.load(ty, address);
        }
        let usable = |known: &&Known| known.ty == ty && (known.clean || !self.clean);
        let earlier: Vec<_> = self.available.iter().filter(usable).map(|it| it.value).collect();
        if !earlier.is_empty() && self.dice.chance(if self.has_room() { 25 } else { 90 }) {
            return self.dice.pick(&earlier);
        }
        let room = usize::from(self.has_room());
        // The pass gives up on a loop if it cannot order every one of its recurrences.
        let carries = match self.guards {
            _ if self.searching || self.clean || self.carried.len() > 3 => 0,
            0 => 14 * room,
            _ => room,
        };
        let make = self.dice.gated::<fn(&mut Self, Ty) -> Value>(&[
            (12 * room, None, Self::loaded),
            (2, None, Self::invariant),
            (1, None, Self::counted),
            (3, Some(Inductions), Self::counted),
            (5 * room, Some(Inductions), Self::induction),
            (carries, Some(Recurrences), Self::recurrence),
            (12 * room * usize::from(!self.searching), Some(InterleaveGroups), Self::group_sum),
        ]);
        make(self, ty)
    }

    pub(super) fn loaded(&mut self, ty: Ty) -> Value {
        let stored = ty.in_memory();
        let address = self.address(stored, Use::Load);
        let value = self.load(stored, address);
        self.offer(stored, value, true);
        self.b.convert(value, stored, ty, false, Flags::empty())
    }

    /// All the members of a group, loaded and combined.
    fn group_sum(&mut self, ty: Ty) -> Value {
        let (stored, factor) = (ty.in_memory(), self.group_factor());
        let mut members = self.group(stored, factor);
        if self.dice.chance(25) {
            self.dice.shuffle(&mut members);
        }
        let values: Vec<_> = members.into_iter().map(|member| self.load(stored, member)).collect();
        let ops = if ty.is_float() { [FAdd, FSub, FMul] } else { [Add, Sub, Xor] };
        let combine = |sum, value| {
            self.offer(stored, value, true);
            self.b.binary(self.dice.pick(&ops), Flags::empty(), sum, value)
        };
        let sum = values.into_iter().reduce(combine).expect("a group has a member");
        self.b.convert(sum, stored, ty, false, Flags::empty())
    }

    pub(super) fn group_factor(&mut self) -> usize {
        self.dice.weighted([(10, 2), (4, 3), (4, 4), (1, 5), (1, 8)])
    }

    pub(super) fn argument(&mut self, ty: Ty) -> Value {
        match self.arguments.iter().rfind(|(known, _)| *known == ty) {
            Some(&(_, argument)) if self.dice.chance(50) => argument,
            _ => {
                let id = self.b.ty(ty);
                let argument = self.b.param("x", id);
                self.arguments.push((ty, argument));
                argument
            }
        }
    }

    /// A value from before the loop.
    pub(super) fn invariant(&mut self, ty: Ty) -> Value {
        if !ty.is_float() && !self.clean && self.dice.uses(PoisonInvariants, 60) {
            let operands = [self.argument(ty), self.b.number(ty, 1)];
            let operation = self.dice.pick(&[
                Operation::PartialCall("ctlz"),
                Operation::PartialCall("abs"),
                Operation::Binary(Add),
                Operation::Binary(Sub),
            ]);
            let flags = Flags::NSW | Flags::NUW;
            return self.within(self.preheader, |g| operation.emit(&mut g.b, ty, flags, &operands));
        }
        if self.dice.chance(50) {
            self.argument(ty)
        } else {
            self.b.number(ty, self.dice.constant(ty, None))
        }
    }

    /// The index as a number.
    pub(super) fn counted(&mut self, ty: Ty) -> Value {
        self.b.convert(self.index, Ty::I64, ty, self.dice.chance(50), Flags::empty())
    }

    /// A further counter, with a start and a step of its own.
    pub(super) fn induction(&mut self, ty: Ty) -> Value {
        let own =
            if !ty.is_float() && ty.bits() < 64 && self.dice.chance(30) { Ty::I64 } else { ty };
        let (start, step, op, flags) = if ty.is_float() {
            // Multiplying the step out is a reassociation, which small whole numbers survive.
            let [start, step] =
                [9, 3].map(|most| self.b.number(ty, whole(ty, self.dice.between(1, most))));
            let step = if self.dice.chance(25) { self.argument(ty) } else { step };
            (
                start,
                step,
                self.dice.pick(&[FAdd, FSub]),
                self.dice.pick(&[Flags::REASSOC, Flags::FAST]),
            )
        } else {
            let op = self.dice.pick(&[Add, Add, Add, Sub]);
            (self.invariant(own), self.invariant(own), op, self.flags(own))
        };
        let phi = self.header_phi(start);
        let next = self.within(self.header, |g| {
            Operation::Binary(op).emit(&mut g.b, own, flags, &[phi, step])
        });
        self.carried.push((phi, next));
        if self.dice.uses(ExternalUses, 40) {
            let value = self.dice.pick(&[next, phi]);
            self.keep(value);
        }
        self.b.convert(self.dice.pick(&[phi, phi, next]), own, ty, false, Flags::empty())
    }

    /// What some value was in the iteration before.
    fn recurrence(&mut self, ty: Ty) -> Value {
        let start = self.invariant(ty);
        let phi = self.header_phi(start);
        // Made later, the value obliges the pass to sink the phi's users or to hoist it.
        if self.guards > 0 || self.dice.chance(10) {
            self.open_recurrences.push((ty, phi));
        } else {
            self.close_recurrence(ty, phi);
        }
        if self.dice.uses(ExternalUses, 30) {
            self.keep(phi);
        }
        phi
    }

    pub(super) fn close_recurrence(&mut self, ty: Ty, phi: Value) {
        let mut next = if self.has_room() && self.dice.uses(ChainedRecurrences, 50) {
            self.recurrence(ty)
        } else {
            self.loaded(ty)
        };
        if self.dice.chance(35) {
            next = self.operation_on(ty, next, 0);
        }
        self.offer(ty, next, false);
        self.carried.push((phi, next));
    }
}
