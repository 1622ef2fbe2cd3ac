//! Mutations of `getelementptr`.

use lanehunt_ir::{BinOp, Flags, Inst, InstId, Op, Type, Value};

use super::Mutator;
use super::edit::Role;
use crate::ty::Ty;

impl Mutator<'_, '_> {
    /// The position of the last index of a GEP that steps over elements, and names no field.
    fn element_index(&self, inst: &Inst) -> Option<usize> {
        let Op::Gep { source: mut ty } = inst.op else { return None };
        let mut last = 1;
        while let Type::Array { element, .. } = self.b.module.types[ty]
            && last + 1 < inst.operands.len()
        {
            (ty, last) = (element, last + 1);
        }
        self.ty_of(*inst.operands.get(last)?).filter(|ty| ty.bits() >= 8).map(|_| last)
    }

    fn gep_site(&mut self) -> Option<(InstId, usize)> {
        let sites =
            self.all(|m, id, inst| m.roles[id] != Role::Control && m.element_index(inst).is_some());
        let id = self.dice.choose(&sites)?;
        Some((id, self.element_index(self.inst(id))?))
    }

    /// The GEPs that step over the same type from the same base as `id`.
    fn siblings(&self, id: InstId) -> Vec<InstId> {
        let model = self.inst(id);
        self.all(|m, other, inst| {
            inst.op == model.op
                && m.roles[other] != Role::Control
                && inst.operands[0] == model.operands[0]
                && m.element_index(inst) == m.element_index(model)
        })
    }

    /// Applies `op` with `amount` to an index. A constant is folded, as a front end would have it.
    fn adjust_index(&mut self, id: InstId, at: usize, op: BinOp, amount: i128, flags: Flags) {
        let index = self.inst(id).operands[at];
        let ty = self.ty_of(index).expect("an index is a number");
        let new = match self.signed(index) {
            Some(old) if op == BinOp::Mul => self.b.number(ty, old.wrapping_mul(amount) as u128),
            Some(old) => self.b.number(ty, old.wrapping_add(amount) as u128),
            None => self.before(id, |m| {
                let amount = m.b.number(ty, amount as u128);
                m.b.binary(op, flags, index, amount)
            }),
        };
        self.set_operand(id, at, new);
        if amount < 0 && self.roles[id] == Role::Address {
            self.inst_mut(id).flags -= Flags::NUW;
        }
    }

    fn index_flags(&mut self) -> Flags {
        self.dice.weighted([(3, Flags::NSW), (1, Flags::empty())])
    }

    pub(super) fn change_offset(&mut self) -> Option<()> {
        let (id, at) = self.gep_site()?;
        let (index, flags) = (self.inst(id).operands[at], self.index_flags());
        let (ty, siblings) = (self.ty_of(index)?, self.siblings(id));
        let sibling = self.dice.choose(&siblings)?;
        let other = self.inst(sibling).operands[at];
        if other != index && self.signed(other).and(self.signed(index)).is_some() {
            // Two lanes trade places, or meet.
            self.set_operand(id, at, other);
            if self.dice.chance(70) && self.ty_of(other) == Some(ty) {
                self.set_operand(sibling, at, index);
            }
        } else if self.roles[id] == Role::Data && self.dice.chance(50) {
            let edge = self.constant_for(None, 0, ty);
            self.adjust_index(id, at, BinOp::Add, edge as i128, flags);
        } else {
            let elements = self.dice.pick(&[1, -1, 2, -2, 3, 4, -4, 8]);
            self.adjust_index(id, at, BinOp::Add, elements * self.aligned_step(id), flags);
        }
        Some(())
    }

    /// The step in the index of `gep` that keeps its accesses aligned, where it counts bytes.
    fn aligned_step(&self, gep: InstId) -> i128 {
        let counts_bytes = matches!(self.inst(gep).op, Op::Gep { source }
            if self.number_type(source) == Some(Ty::I8));
        let align = |(_, inst): (_, &Inst)| match &inst.op {
            Op::Load(access) | Op::Store(access) if counts_bytes => {
                access.align.filter(|_| inst.operands.last() == Some(&Value::Inst(gep)))
            }
            _ => None,
        };
        self.b.function.body().filter_map(align).max().unwrap_or(1).into()
    }

    pub(super) fn change_stride(&mut self) -> Option<()> {
        let (id, at) = self.gep_site()?;
        let (factor, flags) = (self.dice.pick(&[2, -1, 3, 4, -2, 2, -1, 8]), self.index_flags());
        for gep in self.siblings(id) {
            self.adjust_index(gep, at, BinOp::Mul, factor, flags);
        }
        Some(())
    }

    /// Steps over another type, or by a narrower index.
    pub(super) fn change_gep_type(&mut self) -> Option<()> {
        let (id, at) = self.gep_site()?;
        let index = self.inst(id).operands[at];
        let ty = self.ty_of(index)?;
        if self.inst(id).operands.len() == 2 && self.roles[id] == Role::Data && self.dice.chance(60)
        {
            let element = self.b.ty(Ty::int(self.dice.pick(&[8, 16, 32, 64, 24])));
            let source = match self.dice.pick(&[1, 1, 2, 3]) {
                1 => element,
                len => self.b.module.types.intern(Type::Array { element, len }),
            };
            self.set_op(id, Op::Gep { source });
        } else {
            let (narrow, flags) =
                (ty.of_int(self.dice.pick(&[32, 16, 8])), self.dice.cast_flags(ty));
            if narrow == ty || matches!(index, Value::Const(_)) {
                return None;
            }
            let new = self.before(id, |m| m.b.convert(index, ty, narrow, true, flags));
            self.set_operand(id, at, new);
        }
        Some(())
    }
}
