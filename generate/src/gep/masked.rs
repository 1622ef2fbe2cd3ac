//! Masked loads, stores, gathers and scatters, with the selects and stores that fold into them.

use lanehunt_ir::{Attr, Attrs, BinOp, ConstKind, Flags, Op, TypeId, Value};

use super::Generator;
use crate::builder::Place;
use crate::ty::Ty;

impl Generator<'_, '_> {
    pub(super) fn masked_accesses(&mut self) -> Value {
        let lanes = self.dice.pick(&[4, 2, 4]);
        let ty = Ty::int(self.dice.pick(&[32, 16, 64, 8])).times(lanes);
        let scattered = self.dice.chance(40);
        (self.accessed, self.lanes) = (true, 1);
        let [first, second] = self.siblings(0);
        let pointer = if scattered { self.spread(first, lanes) } else { first };
        let mask = self.mask(lanes);
        if self.dice.chance(30) {
            let (value, mask) = (self.argument(ty), self.related_mask(mask, lanes));
            self.masked(ty, scattered, true, &[value, pointer, mask]);
        }
        let rest = match self.dice.below(3) {
            0 => self.b.poison(ty),
            1 => self.b.number(ty, 0),
            _ => self.argument(ty),
        };
        let mut value = self.masked(ty, scattered, false, &[pointer, mask, rest]);
        if self.dice.chance(45) {
            let (stored, pointer) = (self.argument(ty.element()), self.dice.pick(&[first, second]));
            self.b.store(stored, Place { pointer, align: 1 });
        }
        if self.dice.chance(70) {
            let other = if self.dice.chance(30) { self.b.number(ty, 0) } else { self.argument(ty) };
            let mask = self.related_mask(mask, lanes);
            let [then, otherwise] =
                if self.dice.chance(20) { [other, value] } else { [value, other] };
            value = self.b.select(mask, then, otherwise);
        }
        if self.dice.chance(35) {
            let target = self.dice.pick(&[first, second]);
            let target = if scattered { self.spread(target, lanes) } else { target };
            let mask = self.related_mask(mask, lanes);
            self.masked(ty, scattered, true, &[value, target, mask]);
        }
        value
    }

    /// A vector of pointers near `pointer`, or of `pointer` itself.
    fn spread(&mut self, pointer: Value, lanes: usize) -> Value {
        if self.dice.chance(60) {
            self.lanes = lanes;
            let (element, index) = (self.b.ty(Ty::I32), self.index());
            let pointers = self.b.gep(element, self.dice.gep_flags(true), &[pointer, index]);
            return self.widened(pointers);
        }
        let ptr = self.b.module.types.ptr();
        let ty = self.b.module.types.vector(ptr, lanes as u32);
        let poison = Value::Const(self.b.module.constants.intern(ty, ConstKind::Poison));
        let (zero, zeros) = (self.b.number(Ty::I64, 0), self.b.number(Ty::I32.times(lanes), 0));
        let first = self.b.push(Op::InsertElement, ty, Flags::empty(), &[poison, pointer, zero]);
        self.b.push(Op::ShuffleVector, ty, Flags::empty(), &[first, poison, zeros])
    }

    fn mask(&mut self, lanes: usize) -> Value {
        let ty = Ty::BOOL.times(lanes);
        match self.dice.below(8) {
            0..4 => self.b.defined_param("mask", ty),
            4 => self.b.number(ty, self.dice.pick(&[1, 1, 0])),
            _ => {
                let bits = (0..lanes).map(|_| self.b.element(ty, self.dice.below(2) as u128));
                let bits = ConstKind::Aggregate(bits.collect());
                Value::Const(self.b.constant(ty, bits))
            }
        }
    }

    fn related_mask(&mut self, mask: Value, lanes: usize) -> Value {
        match self.dice.below(8) {
            0..5 => mask,
            5 => self.b.binary_with(BinOp::Xor, Ty::BOOL.times(lanes), mask, 1),
            6 => {
                let other = self.mask(lanes);
                self.b.binary(self.dice.pick(&[BinOp::And, BinOp::Or]), Flags::empty(), mask, other)
            }
            _ => self.mask(lanes),
        }
    }

    fn masked(&mut self, ty: Ty, scattered: bool, writes: bool, arguments: &[Value]) -> Value {
        let name = match (scattered, writes) {
            (false, false) => "load",
            (false, true) => "store",
            (true, false) => "gather",
            (true, true) => "scatter",
        };
        let pointers = if scattered { format!("v{}p0", ty.elements) } else { "p0".to_owned() };
        let name = format!("llvm.masked.{name}.{}.{pointers}", ty.mangled());
        let ret = if writes { TypeId::VOID } else { self.b.ty(ty) };
        let (result, inst) = (self.b.call(&name, ret, Flags::empty(), arguments), self.b.last());
        if let Op::Call(call) = &mut self.b.function.insts[inst].op {
            call.attrs.set_param(writes.into(), Attrs::from_iter([Attr::Int("align".into(), 1)]));
        }
        result
    }
}
