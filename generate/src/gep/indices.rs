//! The indices of a `getelementptr`.

use lanehunt_ir::BinOp::*;
use lanehunt_ir::{ConstKind, Flags, Value};

use super::Generator;
use crate::features::Feature::*;
use crate::operations::Operation;
use crate::ty::Ty;

impl Generator<'_, '_> {
    /// An index of any width: a vector, at times, if the statement is about vectors.
    pub(super) fn index(&mut self) -> Value {
        let wide = Ty::I64.times(self.dice.pick(&[self.lanes, self.lanes, 1]));
        if self.dice.chance(35) {
            return self.constant_index(wide);
        }
        if !self.dice.uses(NarrowIndices, 60) {
            return self.variable_index(wide, 2);
        }
        let narrow = wide.of_int(self.dice.pick(&[32, 32, 32, 16, 8, 128]));
        let index = self.variable_index(narrow, 2);
        match self.dice.below(4) {
            0 => index,
            1 => self.b.convert(index, narrow, wide, false, self.dice.cast_flags(narrow)),
            _ => self.b.convert(index, narrow, wide, true, Flags::empty()),
        }
    }

    /// The `sext` of a narrow value.
    pub(super) fn extended_index(&mut self) -> Value {
        let narrow = Ty::int(self.dice.pick(&[32, 32, 16, 8])).times(self.lanes);
        let mut index = self.variable_index(narrow, 1);
        if self.dice.chance(25) {
            // Small enough to be scaled in its own type, or just too large.
            let spare = self.dice.between(1, 6) as u32;
            index = match self.dice.below(3) {
                0 => self.b.binary_with(And, narrow, index, (1 << (narrow.bits() - spare)) - 1),
                1 => self.b.binary_with(LShr, narrow, index, spare.into()),
                _ => self.b.binary_with(AShr, narrow, index, spare.into()),
            };
        }
        self.b.convert(index, narrow, narrow.of_int(64), true, Flags::empty())
    }

    pub(super) fn constant_index(&mut self, ty: Ty) -> Value {
        let draw = |g: &mut Self| match g.dice.below(10) {
            0..2 if !g.accessed => (g.dice.between(1, 8) as u128).wrapping_neg(),
            2..4 if !g.accessed => g.dice.constant(ty, Some(32)),
            _ => g.dice.pick(&[1, 0, 1, 2, 3, 4, 8, 12]),
        };
        if !ty.is_vector() || self.dice.chance(50) {
            let bits = draw(self);
            return self.b.number(ty, bits);
        }
        let lane = |_| {
            let bits = draw(self);
            self.b.element(ty, bits)
        };
        let lanes = ConstKind::Aggregate((0..ty.elements).map(lane).collect());
        Value::Const(self.b.constant(ty, lanes))
    }

    fn variable_index(&mut self, ty: Ty, depth: usize) -> Value {
        if depth == 0 || !self.has_room() || !self.dice.uses(IndexArithmetic, 55) {
            let argument = self.argument(ty);
            return if self.accessed { self.b.binary_with(And, ty, argument, 7) } else { argument };
        }
        if self.dice.chance(12) {
            let condition = self.argument(Ty::BOOL);
            let (then, otherwise) = (self.constant_index(ty), self.constant_index(ty));
            return self.b.select(condition, then, otherwise);
        }
        let ops = [Add, Add, Add, Shl, Mul, Or, Sub, Sub, AShr, LShr, SDiv, UDiv, Xor];
        let op = self.dice.pick(if self.accessed { &ops[..5] } else { &ops });
        let mut operands = [self.variable_index(ty, depth - 1); 2];
        operands[1] = match op {
            Shl | AShr | LShr => self.b.number(ty, self.dice.between(1, 2) as u128),
            Mul if self.accessed => self.b.number(ty, 3),
            SDiv | UDiv => self.b.number(ty, self.dice.pick(&[2, 4, 3, 8, 12])),
            Add | Sub if self.dice.chance(35) => self.variable_index(ty, 0),
            _ => self.constant_index(ty),
        };
        if op == Sub {
            self.dice.shuffle(&mut operands);
        }
        let flags = self.dice.flags(ty);
        Operation::Binary(op).emit(&mut self.b, ty, flags, &operands)
    }
}
