//! Bundles of operations, casts, compares and selects, with almost identical lanes.

use lanehunt_ir::BinOp::{self, *};
use lanehunt_ir::{CastOp, Flags, Op, Value};

use super::{Generator, Lanes};
use crate::constants::identity;
use crate::features::Feature::{self, *};
use crate::operations::{Operation, Predicate};
use crate::ty::Ty;

/// What one lane of a bundle computes.
struct Lane {
    /// Without one, the lane is a bare copy of its first operand.
    operation: Option<Operation>,
    flags: Flags,
    operands: [Value; 3],
}

impl Generator<'_, '_> {
    pub(super) fn operation(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let first = self.bundle(ty, count, depth);
        self.operation_on(ty, &first, depth)
    }

    /// Applies one operation to every lane, give or take a few.
    pub(super) fn operation_on(&mut self, ty: Ty, first: &[Value], depth: usize) -> Lanes {
        let count = first.len();
        let operation = Operation::draw(&mut self.dice, ty, self.llvm);
        // The pass intersects flags, so only those that all lanes share survive to do harm.
        let flags = self.dice.flags(ty);
        let mut lanes: Vec<_> = first
            .iter()
            .map(|&value| Lane { operation: Some(operation), flags, operands: [value; 3] })
            .collect();
        for position in 1..operation.arity() {
            let values = match operation {
                Operation::Binary(op) => self.right_operands(op, ty, count, depth),
                _ => self.side_operand(ty, count, depth),
            };
            for (lane, value) in lanes.iter_mut().zip(values) {
                lane.operands[position] = value;
            }
        }
        self.vary(operation, ty, &mut lanes);
        let chained = self.lanes_for(ChainedLanes, 35, count);
        let mut results = Lanes::with_capacity(count);
        for (at, mut lane) in lanes.into_iter().enumerate() {
            if at > 0 && chained.contains(&at) {
                // A lane that uses another of its own bundle tests the pass's scheduler.
                lane.operands[0] = self.dice.pick(&results);
            }
            results.push(match lane.operation {
                Some(op) => op.emit(&mut self.b, ty, lane.flags, &lane.operands[..op.arity()]),
                None => lane.operands[0],
            });
        }
        results
    }

    fn right_operands(&mut self, op: BinOp, ty: Ty, count: usize, depth: usize) -> Lanes {
        if self.dice.chance(if is_shift(op) || is_division(op) { 70 } else { 40 }) {
            return self.splat_or_each(count, |g| g.right_constant(op, ty));
        }
        let (values, guard) = if is_division(op) {
            // A tree could be zero or poison on every input, so divisors come straight from inputs.
            let guarded = count > 4 || ty.is_vector() || self.dice.chance(70);
            (self.inputs(ty, count), guarded.then_some((Or, 1)))
        } else {
            let depth = self.dice.below(depth + 1);
            let in_range = (1 << ty.bits().ilog2()) - 1;
            let guarded = is_shift(op) && self.dice.chance(85);
            (self.bundle(ty, count, depth), guarded.then_some((And, in_range)))
        };
        let Some((op, constant)) = guard else { return values };
        values.into_iter().map(|value| self.b.binary_with(op, ty, value, constant)).collect()
    }

    fn right_constant(&mut self, op: BinOp, ty: Ty) -> Value {
        let bits = self.dice.right_operand(op, ty, self.narrow);
        self.b.number(ty, bits)
    }

    /// The lanes that `feature` changes in this bundle; often none.
    fn lanes_for(&mut self, feature: Feature, percent: usize, count: usize) -> Vec<usize> {
        if self.dice.uses(feature, percent) { self.some_lanes(count).collect() } else { Vec::new() }
    }

    fn vary(&mut self, operation: Operation, ty: Ty, lanes: &mut [Lane]) {
        let count = lanes.len();
        if let Operation::Binary(op) = operation {
            for percent in [55, 12] {
                self.alternate(op, ty, lanes, percent);
            }
            for at in self.lanes_for(NoOpLanes, 45, count) {
                let op = if self.dice.chance(50) { self.dice.pick(partners(op, true)) } else { op };
                lanes[at].operation = Some(Operation::Binary(op));
                lanes[at].operands[1] = self.b.number(ty, identity(op, ty));
            }
        } else if operation.arity() == 2 {
            let other = Operation::draw(&mut self.dice, ty, self.llvm);
            if !matches!(other, Operation::Binary(_)) {
                for at in self.lanes_for(AlternateOpcodes, 50, count) {
                    lanes[at].operation = Some(other);
                }
            }
        }
        for at in self.lanes_for(SwappedOperands, 50, count) {
            let lane = &mut lanes[at];
            if !matches!(lane.operation, Some(Operation::Binary(op)) if is_shift(op) || is_division(op))
            {
                lane.operands.swap(0, 1);
            }
        }
        for at in self.lanes_for(CopiedLanes, 45, count) {
            lanes[at].operation = None;
        }
        if !lanes[0].flags.is_empty() && self.dice.chance(25) {
            let flags = self.dice.flags(ty);
            self.some_lanes(count).for_each(|at| lanes[at].flags = flags);
        }
    }

    /// Gives some lanes another opcode.
    fn alternate(&mut self, op: BinOp, ty: Ty, lanes: &mut [Lane], percent: usize) {
        let chosen = self.lanes_for(AlternateOpcodes, percent, lanes.len());
        let Some(&first) = chosen.first() else { return };
        let constant = matches!(lanes[first].operands[1], Value::Const(_));
        let other = self.dice.pick(partners(op, constant));
        for at in chosen {
            if constant {
                lanes[at].operands[1] = self.right_constant(other, ty);
            }
            lanes[at].operation = Some(Operation::Binary(other));
        }
    }

    /// Computes wide, then truncates, masks, compares or converts, which lets the pass narrow it.
    pub(super) fn narrowed(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let wide = match ty.bits() {
            _ if ty.is_float() => self.dice.pick(&[32, 32, 64]),
            ..16 => self.dice.pick(&[32, 32, 32, 16, 64]),
            16..32 => self.dice.pick(&[32, 32, 32, 64]),
            32..64 if self.dice.chance(50) => 64,
            bits => {
                let mask =
                    u128::MAX >> (128 - self.dice.pick(&[8, 8, 16, 16, 1, 7, 9, 15, bits / 2]));
                let values = self.bundle(ty, count, depth);
                return values
                    .into_iter()
                    .map(|value| self.b.binary_with(And, ty, value, mask))
                    .collect();
            }
        };
        let values = self.bundle(ty.of_int(wide), count, depth);
        self.convert(&values, ty.of_int(wide), ty)
    }

    pub(super) fn cast(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let from = ty.of(self.dice.scalar());
        let values = self.bundle(from, count, depth);
        if from != ty && from.bits() == ty.bits() && self.dice.chance(40) {
            let cast = |value| self.b.emit(Op::Cast(CastOp::Bitcast), ty, Flags::empty(), &[value]);
            return values.into_iter().map(cast).collect();
        }
        if from.is_float() && !ty.is_float() && self.dice.chance(50) {
            let name = self.dice.pick(&["fptosi.sat", "fptoui.sat"]);
            let saturate = |value| self.b.intrinsic(name, &[ty, from], Flags::empty(), &[value]);
            return values.into_iter().map(saturate).collect();
        }
        self.convert(&values, from, ty)
    }

    /// Converts each lane, all as signed or all as unsigned, unless extensions are mixed.
    pub(super) fn convert(&mut self, values: &[Value], from: Ty, to: Ty) -> Lanes {
        let signed = self.dice.chance(45);
        let flags = self.dice.cast_flags(from);
        let extends = !from.is_float() && (to.is_float() || from.bits() < to.bits());
        let flipped =
            if extends { self.lanes_for(MixedExtensions, 45, values.len()) } else { Vec::new() };
        let convert =
            |(at, &value)| self.b.convert(value, from, to, signed != flipped.contains(&at), flags);
        values.iter().enumerate().map(convert).collect()
    }

    /// Booleans of the shape of `ty`.
    pub(super) fn compare(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let compared = ty.of(self.dice.scalar());
        self.compare_as(compared, count, depth)
    }

    fn compare_as(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let left = self.bundle(ty, count, depth);
        let right = self.side_operand(ty, count, depth);
        let flags = self.dice.flags(ty);
        let mut predicates = vec![Predicate::draw(&mut self.dice, ty); count];
        let other = Predicate::draw(&mut self.dice, ty);
        for at in self.lanes_for(AlternateOpcodes, 40, count) {
            predicates[at] = other;
        }
        let swapped = self.lanes_for(SwappedOperands, 70, count);
        let compare = |at: usize| {
            if swapped.contains(&at) {
                predicates[at][1].emit(&mut self.b, ty, flags, right[at], left[at])
            } else {
                predicates[at][0].emit(&mut self.b, ty, flags, left[at], right[at])
            }
        };
        let lanes: Lanes = (0..count).map(compare).collect();
        self.offer(ty.of_int(1), &lanes);
        lanes
    }

    fn conditions(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let depth = self.dice.below(depth + 1);
        if self.dice.chance(35) {
            self.bundle(ty.of_int(1), count, depth)
        } else {
            self.compare_as(ty, count, depth)
        }
    }

    pub(super) fn extended_compare(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        let conditions = self.conditions(ty, count, depth);
        self.convert(&conditions, ty.of_int(1), ty)
    }

    pub(super) fn select(&mut self, ty: Ty, count: usize, depth: usize) -> Lanes {
        // Vector lanes may be selected whole, by one boolean each.
        let shape = if self.dice.chance(25) { ty.element() } else { ty };
        let conditions = self.conditions(shape, count, depth);
        let mut arms = [self.side_operand(ty, count, depth), self.side_operand(ty, count, depth)];
        for at in self.lanes_for(SwappedOperands, 30, count) {
            (arms[0][at], arms[1][at]) = (arms[1][at], arms[0][at]);
        }
        let flags = if ty.is_float() { self.dice.flags(ty) } else { Flags::empty() };
        let select = |at: usize| {
            self.b.emit(Op::Select, ty, flags, &[conditions[at], arms[0][at], arms[1][at]])
        };
        (0..count).map(select).collect()
    }
}

fn is_shift(op: BinOp) -> bool {
    matches!(op, Shl | LShr | AShr)
}

fn is_division(op: BinOp) -> bool {
    matches!(op, UDiv | SDiv | URem | SRem)
}

/// The opcodes that can stand beside `op`. More can when the right operand is a constant, which
/// is then drawn again to suit.
fn partners(op: BinOp, constant: bool) -> &'static [BinOp] {
    match op {
        Add if constant => &[Sub, Sub, Sub, Mul, Shl, Or, Xor, And],
        Sub if constant => &[Add, Add, Add, Mul, Shl, Xor],
        Mul if constant => &[Shl, Shl, Shl, Add, Sub, And],
        Shl if constant => &[Mul, Mul, Mul, Add, LShr, AShr],
        LShr | AShr if constant => &[LShr, AShr, Shl, And, Add, Mul],
        And | Or | Xor if constant => &[And, Or, Xor, Add, Mul, Shl],
        UDiv | SDiv | URem | SRem if constant => &[UDiv, SDiv, URem, SRem, LShr, AShr, Mul, Add],
        Add => &[Sub, Sub, Sub, Mul, Xor],
        Sub | Mul => &[Add, Add, Add, Or],
        And | Or | Xor => &[And, Or, Xor, Add],
        Shl | LShr | AShr => &[Shl, LShr, AShr],
        UDiv | SDiv | URem | SRem => &[UDiv, SDiv, URem, SRem],
        FAdd => &[FSub, FSub, FMul],
        FSub => &[FAdd, FAdd, FMul],
        FMul | FDiv | FRem => &[FAdd, FSub, FMul, FDiv],
    }
}
