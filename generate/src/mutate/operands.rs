//! Mutations of what an instruction is given.

use lanehunt_ir::{ConstKind, Inst, InstId, Op, TypeId, Value};

use super::Mutator;
use super::edit::{Role, as_binary, is_bound_by_abi};
use crate::constants::identity;

impl Mutator<'_, '_> {
    fn has_constant(&self, inst: &Inst, at: usize) -> bool {
        matches!(inst.operands[at], Value::Const(_)) && self.ty_of(inst.operands[at]).is_some()
    }

    pub(super) fn change_constants(&mut self) -> Option<()> {
        let (id, at) = self.operand_site(Self::has_constant)?;
        let mut lanes = self.lanes(id);
        lanes.retain(|&lane| self.has_constant(self.inst(lane), at));
        let mut shared = None;
        for (lane, is_uniform) in lanes.into_iter().zip(std::iter::repeat(self.dice.chance(50))) {
            let value = shared.unwrap_or_else(|| self.changed_constant(lane, at));
            shared = is_uniform.then_some(value);
            self.set_operand(lane, at, value);
        }
        Some(())
    }

    /// A constant for operand `at`, which is a number. A vector may differ in one element.
    fn changed_constant(&mut self, id: InstId, at: usize) -> Value {
        let (op, old) = (as_binary(self.inst(id)), self.inst(id).operands[at]);
        let ty = self.ty_of(old).expect("it is a number");
        let bits = match (self.dice.below(10), op, self.signed(old)) {
            (0, Some(op), _) => identity(op, ty),
            (1, _, Some(old)) => old.wrapping_add(self.dice.pick(&[1, -1])) as u128,
            _ => self.constant_for(op, at, ty),
        };
        match self.b.module.as_constant(old) {
            Some(ConstKind::Aggregate(elements)) if self.dice.chance(60) => {
                let mut elements = elements.clone();
                let lane = self.dice.below(elements.len());
                elements[lane] = match self.dice.chance(15) {
                    true => self.b.constant(ty.element(), ConstKind::Poison),
                    false => self.b.element(ty, bits),
                };
                Value::Const(self.b.constant(ty, ConstKind::Aggregate(elements)))
            }
            _ => self.b.number(ty, bits),
        }
    }

    pub(super) fn make_constant(&mut self) -> Option<()> {
        let (id, at) = self.operand_site(|m, inst, at| m.ty_of(inst.operands[at]).is_some())?;
        let ty = self.ty_of(self.inst(id).operands[at])?;
        if self.dice.chance(10) {
            let poison = self.b.poison(ty);
            self.set_operand(id, at, poison);
            return Some(());
        }
        // All lanes of a store or a cast would leave the pass nothing to compute.
        let has_other = as_binary(self.inst(id)).is_some();
        for lane in if has_other { self.lanes(id) } else { vec![id] } {
            let value = self.changed_constant(lane, at);
            self.set_operand(lane, at, value);
        }
        Some(())
    }

    pub(super) fn make_argument(&mut self) -> Option<()> {
        let (id, at) = self.operand_site(Self::has_constant)?;
        let ty = self.b.type_of(self.inst(id).operands[at]);
        let (mut argument, is_shared) = (self.argument(ty, &[])?, self.dice.chance(50));
        for (count, lane) in self.lanes(id).into_iter().enumerate() {
            if count > 0 && !is_shared {
                argument = self.argument(ty, &[])?;
            }
            self.set_operand(lane, at, argument);
        }
        Some(())
    }

    /// A reducer leaves zeros wherever it can, and they hide wrong values. Where there are many,
    /// most become arguments or other constants.
    pub(super) fn replace_zeros(&mut self) -> Option<()> {
        let is_zero = |inst: &Inst, at: usize| {
            let kind = self.b.module.as_constant(inst.operands[at]);
            matches!(kind, Some(ConstKind::Int(0) | ConstKind::Float(0) | ConstKind::Zero))
                && self.is_free(inst, at)
                && self.ty_of(inst.operands[at]).is_some_and(|ty| ty.bits() > 1)
        };
        let sites = self.all(|m, id, _| m.roles[id] == Role::Data).into_iter();
        let uses = sites.flat_map(|id| (0..self.inst(id).operands.len()).map(move |at| (id, at)));
        let zeros = Vec::from_iter(uses.filter(|&(id, at)| is_zero(self.inst(id), at)));
        zeros.get(2)?;
        let (percent_of_arguments, mut made) = (self.dice.pick(&[50, 100, 0]), Vec::new());
        for (id, at) in zeros {
            if self.dice.chance(80) {
                let ty = self.b.type_of(self.inst(id).operands[at]);
                let is_argument = self.dice.chance(percent_of_arguments);
                let argument = is_argument.then(|| self.pooled_argument(ty, &[], &mut made));
                let value = argument.flatten().unwrap_or_else(|| self.changed_constant(id, at));
                self.set_operand(id, at, value);
            }
        }
        Some(())
    }

    /// Two neighbouring operands of one type.
    pub(super) fn swap_operands(&mut self) -> Option<()> {
        let (id, at) = self.operand_site(|m, inst, at| {
            !matches!(inst.op, Op::Phi(_))
                && inst.operands.get(at + 1).is_some_and(|&next| {
                    m.is_free(inst, at + 1) && m.b.type_of(next) == m.b.type_of(inst.operands[at])
                })
        })?;
        self.lanes(id).into_iter().for_each(|lane| self.inst_mut(lane).operands.swap(at, at + 1));
        Some(())
    }

    pub(super) fn replace_operands(&mut self) -> Option<()> {
        let (id, at) = self.operand_site(|m, inst, at| {
            let ty = m.b.type_of(inst.operands[at]);
            !matches!(inst.op, Op::Phi(_)) && (m.number_type(ty).is_some() || m.is_pointer(ty))
        })?;
        let value = self.value_above(id, self.b.type_of(self.inst(id).operands[at]))?;
        (value != self.inst(id).operands[at]).then(|| self.set_operand(id, at, value))
    }

    /// A parameter or an instruction of type `ty` that `user` may use; most often a near one.
    pub(super) fn value_above(&mut self, user: InstId, ty: TypeId) -> Option<Value> {
        let (function, home) = (&self.b.function, self.home(user));
        let insts = |block| function.blocks[block].insts.iter().rev();
        let dominators = std::iter::successors(self.cfg.immediate_dominator(home), |&block| {
            self.cfg.immediate_dominator(block)
        });
        let above =
            insts(home).skip_while(|&&id| id != user).skip(1).chain(dominators.flat_map(insts));
        // The result of an `invoke` is not there on its way out.
        let above =
            above.filter(|&&id| self.inst(id).ty == ty && !self.inst(id).op.is_terminator());
        let params = (0..function.params.len()).filter(|&index| {
            function.params[index].ty == ty && !is_bound_by_abi(function.attrs.param(index))
        });
        let values =
            above.map(|&id| Value::Inst(id)).chain(params.map(|it| Value::Param(it as u32)));
        let values = Vec::from_iter(values);
        let reach = self.dice.pick(&[4, values.len()]).min(values.len());
        self.dice.choose(&values[..reach])
    }
}
