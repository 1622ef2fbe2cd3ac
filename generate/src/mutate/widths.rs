//! Mutations of the types that a function computes in.

use std::cmp::Ordering;

use lanehunt_ir::{
    Attrs, BinOp, CastOp, ConstId, ConstKind, Flags, FloatKind, Inst, Op, Type, TypeId, Value,
    allowed_flags,
};

use super::Mutator;
use super::edit::as_binary;
use crate::constants::whole;
use crate::operations::Operation;
use crate::ty::{Scalar, Ty};

/// One scalar type takes the place of another.
#[derive(Clone, Copy)]
struct Change {
    from: Ty,
    to: Ty,
}

impl Mutator<'_, '_> {
    /// A type of the same kind and shape as `ty`, and another width.
    pub(super) fn other_width(&mut self, ty: Ty) -> Ty {
        let (drawn, otherwise) = match ty.scalar {
            Scalar::Int(bits) => {
                (Scalar::Int(self.dice.width()), Scalar::Int(if bits == 8 { 16 } else { 8 }))
            }
            Scalar::Float(FloatKind::Float) => {
                (self.dice.float(), Scalar::Float(FloatKind::Double))
            }
            Scalar::Float(_) => (self.dice.float(), Scalar::Float(FloatKind::Float)),
        };
        ty.of(if ty.of(drawn).bits() == ty.bits() { otherwise } else { drawn })
    }

    /// Operations convert their operands, compute in another width, and convert back.
    pub(super) fn change_operation_widths(&mut self) -> Option<()> {
        let id = self.site(|m, inst| {
            m.operation(inst).is_some_and(|(it, _)| !matches!(it, Operation::Call("bswap", _)))
        })?;
        let ty = self.ty_of(Value::Inst(id))?;
        let (other, signed) = (self.other_width(ty), self.dice.chance(50));
        let is_mixed = self.dice.chance(20);
        for lane in self.lanes(id) {
            let inst = self.inst(lane).clone();
            let (operation, operands) = self.operation(&inst)?;
            let value = self.before(lane, |m| {
                let convert = |&operand: &Value| {
                    let signed = signed ^ (is_mixed && m.dice.chance(50));
                    match m.signed(operand) {
                        Some(number) => m.b.number(other, number as u128),
                        None => m.b.convert(operand, ty, other, signed, Flags::empty()),
                    }
                };
                let operands = operands.iter().map(convert).collect();
                let result = m.emit(operation, other, inst.flags, operands);
                m.b.convert(result, other, ty, signed, Flags::empty())
            });
            self.replace(lane, value);
        }
        Some(())
    }

    /// Every value of one type in the function gets another, if every instruction can take that.
    pub(super) fn change_type(&mut self) -> Option<()> {
        let id = self.site(|m, inst| m.number_type(inst.ty).is_some_and(|ty| ty.bits() >= 8))?;
        let from = self.ty_of(Value::Inst(id))?.element();
        let to = self.other_width(from).in_memory();
        if self.has_debug_values || from == to {
            return None;
        }
        let (change, mut new) = (Change { from, to }, self.b.function.clone());
        for &id in new.order.iter().flat_map(|&block| &new.blocks[block].insts) {
            self.retype(&mut new.insts[id], change)?;
        }
        for (index, param) in new.params.iter_mut().enumerate() {
            if let Some(ty) = self.changed(param.ty, change) {
                param.ty = self.is_open.then_some(ty)?;
                new.attrs.set_param(index, Attrs::default());
            }
        }
        if let Some(ty) = self.changed(new.ret, change) {
            (new.ret, new.attrs.ret) = (self.is_open.then_some(ty)?, Attrs::default());
        }
        self.b.function = new;
        Some(())
    }

    /// What becomes of a number or a vector of any kind; `None` if it stays.
    fn changed(&mut self, ty: TypeId, change: Change) -> Option<TypeId> {
        match self.b.module.types[ty] {
            Type::Vector { element, lanes, scalable } => {
                let element = self.changed(element, change)?;
                Some(self.b.module.types.intern(Type::Vector { element, lanes, scalable }))
            }
            _ => (self.number_type(ty)? == change.from).then(|| self.b.ty(change.to)),
        }
    }

    fn changed_in_memory(&mut self, ty: TypeId, change: Change) -> TypeId {
        let Type::Array { element, len } = self.b.module.types[ty] else {
            return self.changed(ty, change).unwrap_or(ty);
        };
        let element = self.changed_in_memory(element, change);
        self.b.module.types.intern(Type::Array { element, len })
    }

    /// `None` if `inst` has a value of the old type, and cannot have the new one.
    fn retype(&mut self, inst: &mut Inst, change: Change) -> Option<()> {
        let result = self.changed(inst.ty, change);
        let mut is_touched = result.is_some();
        for at in 0..inst.operands.len() {
            let ty = self.b.module.type_of(&self.b.function, inst.operands[at]);
            if ty.and_then(|ty| self.changed(ty, change)).is_none() {
                continue;
            }
            match inst.operands[at] {
                // Indices and masks keep their types.
                Value::Const(_) if !self.is_free(inst, at) && !matches!(inst.op, Op::Switch(_)) => {
                    is_touched |= !matches!(inst.op, Op::Gep { .. } | Op::Alloca { .. });
                    continue;
                }
                Value::Const(old) => {
                    let is_shift =
                        matches!(as_binary(inst), Some(BinOp::Shl | BinOp::LShr | BinOp::AShr));
                    inst.operands[at] =
                        Value::Const(self.converted(old, change, is_shift && at == 1)?);
                }
                _ => {}
            }
            is_touched = true;
        }
        inst.ty = result.unwrap_or(inst.ty);
        match &mut inst.op {
            Op::Gep { source }
                if self.number_type(*source) == Some(Ty::I8) && change.from != Ty::I8 =>
            {
                // An offset in bytes most likely counted elements of the old type.
                let (from, to) = (i128::from(change.from.size()), i128::from(change.to.size()));
                if let [_, index] = &mut inst.operands[..]
                    && let Some(bytes) = self.signed(*index).filter(|it| it % from == 0)
                {
                    *index =
                        self.b.number(self.ty_of(*index)?, (bytes / from).wrapping_mul(to) as u128);
                }
            }
            Op::Gep { source: ty } | Op::Alloca { allocated: ty, .. } => {
                *ty = self.changed_in_memory(*ty, change);
            }
            _ if !is_touched => {}
            Op::Load(access) | Op::Store(access) if access.atomic.is_none() => {
                access.align = access.align.map(|align| align.min(change.to.size()));
                inst.metadata.0.retain(|(kind, _)| kind != "range");
            }
            Op::Cast(op) => {
                let from = self.b.type_of(inst.operands[0]);
                let from = self.changed(from, change).unwrap_or(from);
                *op = recast(*op, self.number_type(from)?, self.number_type(inst.ty)?)?;
                inst.flags &= allowed_flags(&inst.op);
            }
            Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze => {}
            Op::Phi(_) | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector | Op::Ret => {}
            _ => return None,
        }
        Some(())
    }

    /// The same constant always becomes the same, as the edges of a phi need.
    fn converted(&mut self, old: ConstId, change: Change, is_shift: bool) -> Option<ConstId> {
        let ty = self.changed(self.b.module.constants[old].ty, change)?;
        let kind = match self.b.module.constants[old].kind.clone() {
            ConstKind::Int(bits) if is_shift => {
                return Some(self.b.element(change.to, bits % u128::from(change.to.bits())));
            }
            ConstKind::Int(_) => {
                return Some(self.b.element(change.to, self.signed(Value::Const(old))? as u128));
            }
            ConstKind::Float(bits @ 1..) => {
                ConstKind::Float(whole(change.to, bits as usize % 13 + 1))
            }
            ConstKind::Splat(element) => {
                ConstKind::Splat(self.converted(element, change, is_shift)?)
            }
            ConstKind::Aggregate(elements) => {
                let elements = elements.iter().map(|&it| self.converted(it, change, is_shift));
                ConstKind::Aggregate(elements.collect::<Option<_>>()?)
            }
            kind @ (ConstKind::Float(_)
            | ConstKind::Zero
            | ConstKind::Undef
            | ConstKind::Poison) => kind,
            _ => return None,
        };
        Some(self.b.module.constants.intern(ty, kind))
    }
}

/// The cast that does between new types what `op` did.
fn recast(op: CastOp, from: Ty, to: Ty) -> Option<CastOp> {
    use CastOp::*;
    Some(match (op, from.bits().cmp(&to.bits())) {
        (FpToUi | FpToSi | UiToFp | SiToFp, _) => op,
        (Trunc | ZExt | SExt | FpTrunc | FpExt, Ordering::Equal) => Bitcast,
        (Trunc | ZExt | SExt, Ordering::Greater) => Trunc,
        (Trunc | ZExt, Ordering::Less) => ZExt,
        (SExt, Ordering::Less) => SExt,
        (FpTrunc | FpExt, Ordering::Greater) => FpTrunc,
        (FpTrunc | FpExt, Ordering::Less) => FpExt,
        _ => return None,
    })
}
