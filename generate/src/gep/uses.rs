//! What is done with pointers: they are returned, compared, subtracted and accessed.

use lanehunt_ir::{BinOp, CastOp, ConstKind, Flags, Op, Type, Value, Variable};

use super::Generator;
use crate::builder::Place;
use crate::features::Feature::*;
use crate::operations::{Operation, Predicate};
use crate::ty::Ty;

/// The bytes that each result has in the output.
const SLOT: u128 = 64;

impl Generator<'_, '_> {
    pub(super) fn statement(&mut self) {
        self.lanes = if self.dice.uses(VectorGeps, 70) { self.dice.pick(&[2, 4]) } else { 1 };
        self.accessed = false;
        let make = self.dice.gated::<fn(&mut Self) -> Value>(&[
            (5, None, |g| {
                let depth = g.dice.between(2, 3);
                g.pointer(depth)
            }),
            (12, Some(Compares), Self::comparison),
            (12, Some(Differences), Self::difference),
            (10, Some(Accesses), Self::accesses),
            (20, Some(MaskedAccesses), Self::masked_accesses),
            (20, Some(ConstantTables), Self::table_lookup),
        ]);
        let result = make(self);
        self.results.push(result);
    }

    fn related_pointers(&mut self) -> [Value; 2] {
        let depth = self.dice.below(3);
        let mut pair = self.siblings(depth);
        if self.dice.chance(12) {
            pair[1] = self.b.zero(self.b.type_of(pair[1]));
        } else if self.dice.chance(12) {
            pair[1] = self.pointer(1);
        }
        pair
    }

    fn addresses(&mut self, pointers: [Value; 2], ty: Ty) -> [Value; 2] {
        pointers
            .map(|pointer| self.b.emit(Op::Cast(CastOp::PtrToInt), ty, Flags::empty(), &[pointer]))
    }

    fn comparison(&mut self) -> Value {
        let (mut pair, ty) = (self.related_pointers(), Ty::I64.times(self.lanes));
        if self.dice.chance(12) {
            pair = self.addresses(pair, ty);
        }
        let ([predicate, _], flags) =
            (Predicate::draw(&mut self.dice, ty), self.dice.cast_flags(ty));
        predicate.emit(&mut self.b, ty, flags, pair[0], pair[1])
    }

    fn difference(&mut self) -> Value {
        let ty = Ty::int(self.dice.weighted([(8, 64), (1, 32)])).times(self.lanes);
        let pointers = self.related_pointers();
        let (addresses, flags) = (self.addresses(pointers, ty), self.dice.flags(ty));
        let bytes = Operation::Binary(BinOp::Sub).emit(&mut self.b, ty, flags, &addresses);
        let (op, by) = self.dice.pick(&[(BinOp::AShr, 2), (BinOp::SDiv, 4), (BinOp::LShr, 2)]);
        let by = self.b.number(ty, by);
        let (element, distance) = match self.dice.chance(30) {
            true => (Ty::I32, self.b.binary(op, Flags::EXACT, bytes, by)),
            false => (Ty::I8, bytes),
        };
        if self.dice.chance(75) {
            return distance;
        }
        // This has the address of the first pointer, in the object of the second.
        let element = self.b.ty(element);
        self.b.gep(element, self.dice.gep_flags(false), &[pointers[1], distance])
    }

    /// A load, around stores to an address that may or may not be the same.
    fn accesses(&mut self) -> Value {
        (self.accessed, self.lanes) = (true, 1);
        let (ty, depth) = (self.scalar_type().in_memory(), self.dice.below(3));
        let places = self.siblings(depth).map(|pointer| Place { pointer, align: 1 });
        for place in places {
            if self.dice.chance(50) {
                let value = self.argument(ty);
                self.b.store(value, place);
            }
        }
        let pointer = if self.dice.chance(40) { self.pointer(2) } else { places[0].pointer };
        let loaded = self.b.load(ty, Place { pointer, align: 1 });
        if self.dice.chance(30) {
            self.b.store(loaded, places[1]);
        }
        loaded
    }

    /// A compare of an element of a constant array, which can become one of the index.
    fn table_lookup(&mut self) -> Value {
        (self.accessed, self.lanes) = (true, 1);
        let ty = Ty::int(self.dice.pick(&[32, 16, 64]));
        let (element, len) = (self.b.ty(ty), self.dice.pick(&[8, 16, 12, 40]));
        let values =
            (0..len).map(|_| self.b.element(ty, self.dice.between(1, 4) as u128)).collect();
        let array = self.b.array(element, len);
        let initializer = Some(self.b.module.constants.intern(array, ConstKind::Aggregate(values)));
        let table = self.b.global(Variable { ty: array, constant: true, initializer }, ty.align());
        let width = Ty::int(self.dice.pick(&[64, 64, 32, 8]));
        let (index, zero) = (self.argument(width), self.b.number(Ty::I64, 0));
        let pointer = self.b.gep(array, self.dice.gep_flags(true), &[table, zero, index]);
        let value = self.b.load(ty, Place { pointer, align: ty.align() });
        let key = self.b.number(ty, self.dice.between(1, 4) as u128);
        Predicate::draw(&mut self.dice, ty)[0].emit(&mut self.b, ty, Flags::empty(), value, key)
    }

    /// Returns the last result and stores the others.
    pub(super) fn finish(&mut self) {
        let returned = self.results.pop();
        let output = (!self.results.is_empty()).then(|| self.b.pointer_param());
        for (at, mut result) in (0..).zip(std::mem::take(&mut self.results)) {
            let types = &self.b.module.types;
            result = match types[self.b.type_of(result)] {
                Type::Vector { element, lanes, .. } if types[element] == Type::Int(1) => {
                    let mask = Ty::BOOL.times(lanes as usize);
                    self.b.convert(result, mask, mask.of_int(8), false, Flags::empty())
                }
                _ => self.b.fill_bytes(result),
            };
            let (byte, offset) = (self.b.ty(Ty::I8), self.b.number(Ty::I64, at * SLOT));
            let operands: Vec<_> = output.into_iter().chain([offset]).collect();
            let pointer = self.b.gep(byte, Flags::INBOUNDS, &operands);
            self.b.store(result, Place { pointer, align: 1 });
        }
        self.b.ret(returned);
    }
}
