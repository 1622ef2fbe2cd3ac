//! Where a function may be changed, and the edits that mutations are made of.

use lanehunt_ir::{
    Attr, Attrs, BinOp, BlockId, Inst, InstId, Op, Param, Type, TypeId, Value, allowed_flags,
};

use super::Mutator;
use crate::operations::Operation;
use crate::ty::Ty;

const MOST_ARGUMENTS: usize = 12;

/// What a value is needed for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Data,
    /// Seldom changed, since a vectorizer gives up on most addresses.
    Address,
    /// It ends a loop. Only its flags are changed, since most changes make the loop endless.
    Control,
}

impl Mutator<'_, '_> {
    pub(super) fn inst(&self, id: InstId) -> &Inst {
        &self.b.function.insts[id]
    }

    pub(super) fn inst_mut(&mut self, id: InstId) -> &mut Inst {
        &mut self.b.function.insts[id]
    }

    pub(super) fn definition(&self, value: Value) -> Option<&Inst> {
        as_inst(value).map(|id| self.inst(id))
    }

    pub(super) fn home(&self, id: InstId) -> BlockId {
        self.homes[id].expect("only instructions that can run are changed")
    }

    pub(super) fn position(&self, id: InstId) -> usize {
        let insts = &self.b.function.blocks[self.home(id)].insts;
        insts.iter().position(|&other| other == id).expect("it is in its block")
    }

    pub(super) fn terminator(&self, block: BlockId) -> InstId {
        *self.b.function.blocks[block].insts.last().expect("a block has a terminator")
    }

    pub(super) fn number_type(&self, ty: TypeId) -> Option<Ty> {
        Ty::read(&self.b.module.types, ty)
    }

    /// The type of `value`, if it is a number or a fixed vector of them.
    pub(super) fn ty_of(&self, value: Value) -> Option<Ty> {
        self.number_type(self.b.module.type_of(&self.b.function, value)?)
    }

    pub(super) fn is_pointer(&self, ty: TypeId) -> bool {
        matches!(self.b.module.types[ty], Type::Ptr { .. })
    }

    /// A constant integer, or the one that all lanes share, sign-extended.
    pub(super) fn signed(&self, value: Value) -> Option<i128> {
        let spare = 128 - self.ty_of(value).filter(|ty| !ty.is_float())?.bits();
        Some((self.b.module.as_uniform_int(value)? << spare) as i128 >> spare)
    }

    pub(super) fn callee_name(&self, inst: &Inst) -> Option<&str> {
        Some(&self.b.module.globals[self.b.module.callee(inst)?].name)
    }

    /// The operation that `inst` is, with its operands, if the generators have it too.
    pub(super) fn operation<'i>(&self, inst: &'i Inst) -> Option<(Operation, &'i [Value])> {
        let (operation, first) = match &inst.op {
            Op::Binary(op) => (Operation::Binary(*op), 0),
            Op::FNeg => (Operation::FNeg, 0),
            Op::Freeze => (Operation::Freeze, 0),
            Op::Call(call) if call.invoke.is_none() => {
                (Operation::calling(self.callee_name(inst)?)?, 1)
            }
            _ => return None,
        };
        self.number_type(inst.ty)?;
        Some((operation, inst.operands.get(first..first + operation.arity())?))
    }

    /// Whether any value of its type is valid as operand `at`. That of a phi must come from above.
    pub(super) fn is_free(&self, inst: &Inst, at: usize) -> bool {
        match &inst.op {
            Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) => true,
            Op::Select | Op::Freeze | Op::Phi(_) | Op::InsertValue(_) | Op::Ret => true,
            Op::Store(_) | Op::ExtractElement => at == 0,
            Op::InsertElement | Op::ShuffleVector => at < 2,
            Op::Call(call) if (1..=call.arguments(&inst.operands).len()).contains(&at) => {
                self.callee_name(inst).is_some_and(|name| match Operation::calling(name) {
                    Some(operation) => at <= operation.arity(),
                    None if name.starts_with("llvm.") => name.starts_with("llvm.vector.reduce."),
                    None => !is_bound_by_abi(call.attrs.param(at - 1)),
                })
            }
            _ => false,
        }
    }

    /// The instructions that can run and that `fits`, in an order in which they could.
    pub(super) fn all(&self, fits: impl Fn(&Self, InstId, &Inst) -> bool) -> Vec<InstId> {
        let blocks = self.cfg.reverse_post_order().iter();
        let insts = blocks.flat_map(|&block| &self.b.function.blocks[block].insts).copied();
        insts.filter(|&id| fits(self, id, self.inst(id))).collect()
    }

    /// An instruction that `fits`, and whose role lets it change.
    pub(super) fn site(&mut self, fits: impl Fn(&Self, &Inst) -> bool) -> Option<InstId> {
        let also = if self.dice.chance(15) { Role::Address } else { Role::Data };
        let sites =
            self.all(|m, id, inst| [Role::Data, also].contains(&m.roles[id]) && fits(m, inst));
        self.dice.choose(&sites)
    }

    /// A free operand that `fits`, as a site and a position.
    pub(super) fn operand_site(
        &mut self,
        fits: impl Fn(&Self, &Inst, usize) -> bool,
    ) -> Option<(InstId, usize)> {
        let fits = |m: &Self, inst: &Inst, at| m.is_free(inst, at) && fits(m, inst, at);
        let id = self.site(|m, inst| (0..inst.operands.len()).any(|at| fits(m, inst, at)))?;
        let inst = self.inst(id);
        let positions = Vec::from_iter((0..inst.operands.len()).filter(|&at| fits(self, inst, at)));
        Some((id, self.dice.choose(&positions)?))
    }

    /// The instructions of its block that do what `id` does, on the same types; it is among them.
    pub(super) fn kin(&self, id: InstId) -> Vec<InstId> {
        let (model, Self { b, roles, .. }) = (self.inst(id), self);
        let type_of = |&value: &Value| b.module.type_of(&b.function, value);
        let is_kin = |&other: &InstId| {
            let inst = self.inst(other);
            let is_alike = match (&inst.op, &model.op) {
                (Op::Load(_), Op::Load(_)) | (Op::Store(_), Op::Store(_)) => true,
                (op, model) => op == model,
            };
            is_alike
                && (inst.ty, roles[other]) == (model.ty, roles[id])
                && b.module.callee(inst) == b.module.callee(model)
                && inst.operands.iter().map(type_of).eq(model.operands.iter().map(type_of))
        };
        b.function.blocks[self.home(id)].insts.iter().copied().filter(is_kin).collect()
    }

    /// The lanes that a mutation changes together: `id` alone, all its kin, or every other one.
    pub(super) fn lanes(&mut self, id: InstId) -> Vec<InstId> {
        match self.dice.weighted([(4, 0), (4, 1), (1, 2)]) {
            0 => vec![id],
            step => self.kin(id).into_iter().step_by(step).collect(),
        }
    }

    /// Puts what `emit` builds in front of `id`.
    pub(super) fn before<T>(&mut self, id: InstId, emit: impl FnOnce(&mut Self) -> T) -> T {
        let (block, at) = (self.home(id), self.position(id));
        let rest = self.b.function.blocks[block].insts.split_off(at);
        self.b.block = block;
        let built = emit(self);
        let insts = &mut self.b.function.blocks[block].insts;
        for &new in &insts[at..] {
            (self.homes[new], self.roles[new]) = (Some(block), self.roles[id]);
        }
        insts.extend(rest);
        built
    }

    /// Two edges from one block must bring a phi the same value.
    pub(super) fn set_operand(&mut self, id: InstId, at: usize, value: Value) {
        let Inst { op, operands, .. } = self.inst_mut(id);
        operands[at] = value;
        if let Op::Phi(blocks) = op {
            (0..blocks.len())
                .filter(|&it| blocks[it] == blocks[at])
                .for_each(|it| operands[it] = value);
        }
    }

    pub(super) fn set_op(&mut self, id: InstId, op: Op) {
        let inst = self.inst_mut(id);
        inst.flags &= allowed_flags(&op);
        inst.op = op;
    }

    /// Gives `value` to the users of `id`, which goes.
    pub(super) fn replace(&mut self, id: InstId, value: Value) {
        for inst in self.b.function.insts.values_mut() {
            inst.operands
                .iter_mut()
                .filter(|it| **it == Value::Inst(id))
                .for_each(|it| *it = value);
        }
        if !self.has_debug_values {
            self.remove(id);
        }
    }

    pub(super) fn remove(&mut self, id: InstId) {
        let (block, at) = (self.home(id), self.position(id));
        self.b.function.blocks[block].insts.remove(at);
        self.homes[id] = None;
    }

    /// A new parameter with these attributes, if the signature may change.
    pub(super) fn argument(&mut self, ty: TypeId, flags: &[&str]) -> Option<Value> {
        let function = self.is_open.then_some(&mut self.b.function)?;
        let index = function.params.len();
        function.params.push(Param { ty, name: None });
        function.attrs.set_param(index, flags.iter().map(|&it| Attr::Flag(it.into())).collect());
        Some(Value::Param(index as u32))
    }

    /// A new parameter, or one of those already `made`: always for a pointer, and for another type
    /// once there are many.
    pub(super) fn pooled_argument(
        &mut self,
        ty: TypeId,
        flags: &[&str],
        made: &mut Vec<Value>,
    ) -> Option<Value> {
        let is_shared = self.is_pointer(ty) || made.len() >= MOST_ARGUMENTS;
        let same_type = Vec::from_iter(made.iter().copied().filter(|&it| self.b.type_of(it) == ty));
        is_shared.then(|| self.dice.choose(&same_type)).flatten().or_else(|| {
            made.push(self.argument(ty, flags)?);
            made.last().copied()
        })
    }

    /// A new constant for operand `at` of `op`, with which that is not always undefined or poison.
    pub(super) fn constant_for(&mut self, op: Option<BinOp>, at: usize, ty: Ty) -> u128 {
        let narrow = Some(self.dice.pick(&[8, 16, 32])).filter(|&bits| bits < ty.bits());
        match op {
            Some(op) if at == 1 && ty.bits() > 1 => self.dice.right_operand(op, ty, narrow),
            _ => self.dice.constant(ty, narrow),
        }
    }

    pub(super) fn assign_roles(&mut self) {
        let accesses = self.all(|_, _, inst| matches!(inst.op, Op::Load(_) | Op::Store(_)));
        let addresses = accesses.iter().filter_map(|&id| self.inst(id).operands.last().copied());
        let addresses = addresses.collect();
        for (role, mut values) in [(Role::Address, addresses), (Role::Control, self.loop_ends())] {
            while let Some(value) = values.pop() {
                let Some(id) = as_inst(value).filter(|&id| self.roles[id] != role) else {
                    continue;
                };
                self.roles[id] = role;
                if !matches!(self.inst(id).op, Op::Load(_)) {
                    values.extend(&self.inst(id).operands);
                }
            }
        }
    }
}

pub fn as_inst(value: Value) -> Option<InstId> {
    if let Value::Inst(id) = value { Some(id) } else { None }
}

pub fn as_binary(inst: &Inst) -> Option<BinOp> {
    if let Op::Binary(op) = inst.op { Some(op) } else { None }
}

/// Whether a parameter with these attributes takes only special values.
pub fn is_bound_by_abi(attrs: &Attrs) -> bool {
    attrs.has("swifterror")
        || ["inalloca", "preallocated"].iter().any(|key| attrs.ty(key).is_some())
}
