//! Mutations of how lanes and statements stand to each other.

use lanehunt_ir::{Access, ConstKind, Inst, InstId, Op, Type, Value};

use super::Mutator;
use crate::ty::Ty;

impl Mutator<'_, '_> {
    /// Moves an instruction up to its last operand, or down to its first user, or part of the way.
    /// An access may pass another, since a mutant need not do what its seed does.
    pub(super) fn reorder(&mut self) -> Option<()> {
        let is_movable = |inst: &Inst| {
            !inst.op.is_terminator()
                && !matches!(inst.op, Op::Phi(_) | Op::Alloca { .. } | Op::Call(_) | Op::Opaque(_))
        };
        let id = self.site(|_, inst| is_movable(inst))?;
        let (block, from) = (self.home(id), self.position(id));
        let insts = &self.b.function.blocks[block].insts;
        let may_pass = |&&other: &&InstId| {
            let uses = |user, value| self.inst(user).operands.contains(&Value::Inst(value));
            let inst = self.inst(other);
            (is_movable(inst) || self.operation(inst).is_some())
                && !uses(id, other)
                && !uses(other, id)
        };
        let first = from - insts[..from].iter().rev().take_while(may_pass).count();
        let last = from + insts[from + 1..].iter().take_while(may_pass).count();
        let to = self.dice.choose(&Vec::from_iter((first..=last).filter(|&to| to != from)))?;
        let insts = &mut self.b.function.blocks[block].insts;
        insts.remove(from);
        insts.insert(to, id);
        Some(())
    }

    /// One lane passes its operand on, where the others compute.
    pub(super) fn copy_lane(&mut self) -> Option<()> {
        let (id, at) = self.operand_site(|m, inst, at| {
            (m.operation(inst).is_some() || inst.op == Op::Select)
                && m.b.type_of(inst.operands[at]) == inst.ty
                && !matches!(inst.operands[at], Value::Const(_))
        })?;
        self.replace(id, self.inst(id).operands[at]);
        Some(())
    }

    /// An earlier lane stands in for a later one.
    pub(super) fn repeat_lane(&mut self) -> Option<()> {
        let id =
            self.site(|m, inst| m.number_type(inst.ty).is_some() && !inst.op.is_terminator())?;
        let earlier = Vec::from_iter(self.kin(id).into_iter().take_while(|&lane| lane != id));
        let earlier = self.dice.choose(&earlier)?;
        self.replace(id, Value::Inst(earlier));
        Some(())
    }

    pub(super) fn drop_lane(&mut self) -> Option<()> {
        let id = self.site(|_, inst| matches!(inst.op, Op::Store(_) | Op::InsertElement))?;
        (self.kin(id).len() > 2).then(|| match self.inst(id).op {
            Op::Store(_) => self.remove(id),
            _ => self.replace(id, self.inst(id).operands[0]),
        })
    }

    /// The index of an insert or an extract, or an element of a shuffle's mask.
    pub(super) fn change_lane_number(&mut self) -> Option<()> {
        let id = self.site(|_, inst| {
            matches!(inst.op, Op::ExtractElement | Op::InsertElement | Op::ShuffleVector)
        })?;
        let operands = &self.inst(id).operands;
        let (at, old) = (operands.len() - 1, *operands.last()?);
        let Type::Vector { lanes, .. } = self.b.module.types[self.b.type_of(operands[0])] else {
            return None;
        };
        let (ty, lanes) = (self.ty_of(old)?, lanes as usize);
        let new = match self.b.module.as_constant(old) {
            Some(ConstKind::Aggregate(mask)) => {
                let mut mask = mask.clone();
                let (lane, source) = (self.dice.below(mask.len()), self.dice.below(2 * lanes));
                mask[lane] = match self.dice.chance(15) {
                    true => self.b.constant(Ty::I32, ConstKind::Poison),
                    false => self.b.element(ty, source as u128),
                };
                Value::Const(self.b.constant(ty, ConstKind::Aggregate(mask)))
            }
            _ => self.b.number(ty, self.dice.below(lanes) as u128),
        };
        self.set_operand(id, at, new);
        Some(())
    }

    /// A value from the midst of a tree or a loop is needed outside it too.
    pub(super) fn use_externally(&mut self) -> Option<()> {
        let values = self.all(|m, _, inst| m.is_observable(inst));
        let id = self.dice.choose(&values)?;
        self.observe(id)
    }

    pub(super) fn is_observable(&self, inst: &Inst) -> bool {
        let ty = self.number_type(inst.ty);
        (ty.is_some() || self.is_pointer(inst.ty))
            && !inst.op.is_terminator()
            && !matches!(inst.op, Op::Alloca { .. })
    }

    /// Stores the result of `id` through a new parameter: on the way out, if it is there by then.
    pub(super) fn observe(&mut self, id: InstId) -> Option<()> {
        let ptr = self.b.module.types.ptr();
        let (pointer, home) = (self.argument(ptr, &["noalias"])?, self.home(id));
        let returns =
            self.all(|m, ret, inst| inst.op == Op::Ret && m.cfg.dominates(home, m.home(ret)));
        self.before(returns.first().copied().unwrap_or(self.terminator(home)), |m| {
            let mut value = Value::Inst(id);
            if let Some(ty) = m.ty_of(value) {
                value = m.b.convert(value, ty, ty.in_memory(), false, Default::default());
            }
            m.b.effect(
                Op::Store(Access { align: Some(1), ..Access::default() }),
                &[value, pointer],
            );
        });
        self.allow_any_memory();
        Some(())
    }

    pub(super) fn swap_branch(&mut self) -> Option<()> {
        let branches = self.all(|m, id, inst| {
            matches!(inst.op, Op::CondBr(_)) && !m.loops.iter().any(|it| it.exits.contains(&id))
        });
        let id = self.dice.choose(&branches)?;
        self.inst_mut(id).op.successors_mut().swap(0, 1);
        Some(())
    }
}
