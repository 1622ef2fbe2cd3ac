//! Mutations of what parameters and results promise.

use lanehunt_ir::{Attr, AttrList, Attrs, FpClass, Op, TypeId};

use super::Mutator;

/// Whether the two are the same attribute, whatever their values.
fn is_same_kind(a: &Attr, b: &Attr) -> bool {
    match (a, b) {
        (Attr::Flag(a), Attr::Flag(b)) | (Attr::Int(a, _), Attr::Int(b, _)) => a == b,
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}

impl Mutator<'_, '_> {
    /// Adds or drops one, on the function or on one of its calls to a function with a body.
    pub(super) fn change_attribute(&mut self) -> Option<()> {
        let calls = self.all(|m, _, inst| {
            let callee = m.b.module.callee(inst).and_then(|it| m.b.module.globals[it].function());
            callee.is_some_and(|callee| !callee.is_declaration())
        });
        let site = self.dice.choose(&calls).filter(|_| self.dice.chance(70));
        // The result comes first.
        let types: Vec<TypeId> = match site.map(|id| self.inst(id)) {
            Some(inst) => {
                let Op::Call(call) = &inst.op else { return None };
                let arguments = call.arguments(&inst.operands).iter();
                [inst.ty].into_iter().chain(arguments.map(|&it| self.b.type_of(it))).collect()
            }
            None => {
                let function = &self.b.function;
                [function.ret].into_iter().chain(function.params.iter().map(|it| it.ty)).collect()
            }
        };
        let slot = self.dice.below(types.len());
        let attr = self.attribute_for(types[slot], slot > 0)?;
        let list: &mut AttrList = match site.map(|id| &mut self.b.function.insts[id].op) {
            Some(Op::Call(call)) => &mut call.attrs,
            _ => &mut self.b.function.attrs,
        };
        let old = slot.checked_sub(1).map_or(&list.ret, |index| list.param(index));
        // The alignment of a `byval` and its like is part of the calling convention.
        if old.iter().any(|it| matches!(it, Attr::Type(..))) {
            return None;
        }
        let new: Attrs = match old.iter().any(|it| is_same_kind(it, &attr)) {
            true => old.iter().filter(|it| !is_same_kind(it, &attr)).cloned().collect(),
            false => old.iter().cloned().chain([attr]).collect(),
        };
        match slot.checked_sub(1) {
            Some(index) => list.set_param(index, new),
            None => list.ret = new,
        }
        Some(())
    }

    fn attribute_for(&mut self, ty: TypeId, is_param: bool) -> Option<Attr> {
        let flag = |name: &str| Attr::Flag(name.into());
        if self.is_pointer(ty) {
            return Some(match self.dice.below(8) {
                0..=3 if is_param => flag("noalias"),
                4 => Attr::Int("dereferenceable".into(), self.dice.pick(&[16, 8, 64, 1024])),
                5 => Attr::Int("align".into(), self.dice.pick(&[4, 8, 16])),
                0 | 6 => flag("noundef"),
                _ => flag("nonnull"),
            });
        }
        let number = self.number_type(ty)?;
        Some(if number.bits() < 8 || self.dice.chance(40) {
            flag("noundef")
        } else if number.is_float() {
            let (nans, infinities) =
                (FpClass::SNAN | FpClass::QNAN, FpClass::POS_INF | FpClass::NEG_INF);
            Attr::NoFpClass(self.dice.pick(&[nans, infinities, FpClass::NEG_ZERO]))
        } else {
            let sign = 1 << (number.bits() - 1);
            let (low, high) = self.dice.pick(&[(0, sign), (1, 0), (0, 100), (sign + 1, sign)]);
            Attr::Range { ty: self.b.module.types.scalar(ty), low, high }
        })
    }

    /// Takes back what the function promised of its accesses, once it has new ones.
    pub(super) fn allow_any_memory(&mut self) {
        self.drop_function_attributes(&[
            "argmemonly",
            "inaccessiblemem_or_argmemonly",
            "inaccessiblememonly",
            "readnone",
            "readonly",
            "speculatable",
            "writeonly",
        ]);
        let attrs = &mut self.b.function.attrs.function;
        *attrs = attrs.iter().filter(|it| !matches!(it, Attr::Memory(_))).cloned().collect();
    }

    pub(super) fn drop_function_attributes(&mut self, names: &[&str]) {
        let attrs = &mut self.b.function.attrs.function;
        let stays =
            |attr: &&Attr| !matches!(attr, Attr::Flag(name) if names.contains(&name.as_str()));
        *attrs = attrs.iter().filter(stays).cloned().collect();
    }
}
