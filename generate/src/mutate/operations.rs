//! Mutations of what an instruction does.

use lanehunt_ir::{BinOp, CastOp, Flags, Inst, Op, Type, Value, allowed_flags};

use super::Mutator;
use crate::operations::{Operation, Predicate};
use crate::ty::Ty;

fn other_signedness(op: &Op) -> Option<CastOp> {
    use CastOp::*;
    let pairs = [[ZExt, SExt], [FpToUi, FpToSi], [UiToFp, SiToFp]];
    let both_ways = pairs.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]);
    both_ways.into_iter().find(|&[from, _]| *op == Op::Cast(from)).map(|[_, to]| to)
}

impl Mutator<'_, '_> {
    pub(super) fn change_opcodes(&mut self) -> Option<()> {
        let id = self
            .site(|m, inst| m.operation(inst).is_some() || other_signedness(&inst.op).is_some())?;
        if let Some(cast) = other_signedness(&self.inst(id).op) {
            self.lanes(id).into_iter().for_each(|lane| self.set_op(lane, Op::Cast(cast)));
            return Some(());
        }
        let ty = self.ty_of(Value::Inst(id))?;
        let (new, added) = (Operation::draw(&mut self.dice, ty, self.llvm), self.dice.flags(ty));
        for lane in self.lanes(id) {
            let inst = self.inst(lane);
            let (flags, operands) = (inst.flags | added, self.operation(inst)?.1.to_vec());
            let value = self.before(lane, |m| m.emit(new, ty, flags, operands));
            self.replace(lane, value);
        }
        Some(())
    }

    /// Emits `operation` on as many of `operands` as it takes, and on constants if they are too few.
    pub(super) fn emit(
        &mut self,
        operation: Operation,
        ty: Ty,
        flags: Flags,
        mut operands: Vec<Value>,
    ) -> Value {
        use BinOp::*;
        let op = if let Operation::Binary(op) = operation { Some(op) } else { None };
        // Most amounts make a shift poison, and a constant that suited another operation may be 0.
        let is_constant = matches!(operands.get(1), Some(Value::Const(_)));
        let is_picky = match op {
            Some(Shl | LShr | AShr) => is_constant || self.dice.chance(75),
            Some(UDiv | SDiv | URem | SRem) => is_constant,
            _ => false,
        };
        operands.truncate(if is_picky { 1 } else { operation.arity() });
        while operands.len() < operation.arity() {
            let bits = self.constant_for(op, operands.len(), ty);
            operands.push(self.b.number(ty, bits));
        }
        operation.emit(&mut self.b, ty, flags, &operands)
    }

    fn possible_flags(&self, inst: &Inst) -> Flags {
        let types = &self.b.module.types;
        let gives_floats = matches!(types[types.scalar(inst.ty)], Type::Float(_));
        match inst.op {
            Op::Select | Op::Phi(_) | Op::Call(_) if !gives_floats => Flags::empty(),
            _ => allowed_flags(&inst.op),
        }
    }

    pub(super) fn change_flags(&mut self) -> Option<()> {
        let sites = self.all(|m, _, inst| !m.possible_flags(inst).is_empty());
        let id = self.dice.choose(&sites)?;
        let (old, possible) = (self.inst(id).flags, self.possible_flags(self.inst(id)));
        let single = Vec::from_iter(possible.iter());
        let flags = if self.dice.chance(25) { possible } else { self.dice.pick(&single) };
        for lane in self.lanes(id) {
            self.inst_mut(lane).flags.set(flags, !old.contains(flags));
        }
        Some(())
    }

    pub(super) fn change_predicates(&mut self) -> Option<()> {
        let id = self.site(|_, inst| matches!(inst.op, Op::ICmp(_) | Op::FCmp(_)))?;
        let ty = match self.inst(id).op {
            Op::ICmp(_) => Ty::I64,
            _ => self.ty_of(self.inst(id).operands[0])?,
        };
        let op = match Predicate::draw(&mut self.dice, ty)[0] {
            Predicate::Int(predicate) => Op::ICmp(predicate),
            Predicate::Float(predicate) => Op::FCmp(predicate),
        };
        self.lanes(id).into_iter().for_each(|lane| self.set_op(lane, op.clone()));
        Some(())
    }

    /// Passes an operand through a freeze, a select, a narrower type or any operation.
    pub(super) fn insert_operations(&mut self) -> Option<()> {
        let is_computed = |m: &Self, inst: &Inst, at: usize| {
            let value = inst.operands[at];
            m.ty_of(value).is_some() && !matches!(value, Value::Const(_))
        };
        let (id, at) = self.operand_site(|m, inst, at| {
            !matches!(inst.op, Op::Phi(_)) && is_computed(m, inst, at)
        })?;
        let ty = self.ty_of(self.inst(id).operands[at])?;
        let (flags, cast_flags) = (self.dice.flags(ty), self.dice.cast_flags(ty));
        let (other, signed) = (self.other_width(ty), self.dice.chance(50));
        let operation = Operation::draw(&mut self.dice, ty, self.llvm);
        let [predicate, _] = Predicate::draw(&mut self.dice, ty);
        let kind = self.dice.below(8);
        for lane in self.lanes(id) {
            let value = self.inst(lane).operands[at];
            let peer = self.value_above(lane, self.b.type_of(value)).unwrap_or(value);
            let wrapped = self.before(lane, |m| match kind {
                0 => m.emit(Operation::Freeze, ty, flags, vec![value]),
                1 | 2 => {
                    let there = m.b.convert(value, ty, other, signed, cast_flags);
                    m.b.convert(there, other, ty, signed, cast_flags)
                }
                3 | 4 => {
                    let bits = m.constant_for(None, 0, ty);
                    let limit = m.b.number(ty, bits);
                    let condition = predicate.emit(&mut m.b, ty, flags, peer, limit);
                    m.b.select(condition, value, if signed { limit } else { peer })
                }
                5 => m.emit(operation, ty, flags, vec![value, peer]),
                _ => m.emit(operation, ty, flags, vec![value]),
            });
            self.set_operand(lane, at, wrapped);
        }
        Some(())
    }
}
