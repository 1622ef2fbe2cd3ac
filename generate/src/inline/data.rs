//! Values that are passed and returned, but never used as an address.

use lanehunt_ir::{BinOp, CastOp, Flags, FloatKind, IntPredicate, Op, Type, TypeId, Value};

use super::Generator;
use super::effects::Roots;
use crate::builder::Place;
use crate::features::Feature::*;
use crate::ty::Ty;

const LOG_LENGTH: u32 = 32;

/// Each has attributes of its own that make poison.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Int,
    Float,
    /// A pointer that may be null or misaligned.
    Address,
}

#[derive(Clone, Copy)]
pub struct Datum {
    pub value: Value,
    pub kind: Kind,
    /// It is never poison, so it may decide a branch.
    pub is_defined: bool,
}

impl Generator<'_, '_> {
    pub fn kind(&mut self) -> Kind {
        self.dice.gated(&[
            (6, None, Kind::Int),
            (4, Some(Floats), Kind::Float),
            (1, Some(ReturnAttributes), Kind::Address),
            (1, Some(ParameterAttributes), Kind::Address),
        ])
    }

    pub fn type_of_kind(&mut self, kind: Kind) -> TypeId {
        let types = &mut self.b.module.types;
        match kind {
            Kind::Int => types.int(32),
            Kind::Float => types.float(FloatKind::Float),
            Kind::Address => types.ptr(),
        }
    }

    fn available(&mut self, kind: Kind, must_be_defined: bool) -> Option<Datum> {
        let fits = |datum: &&Datum| datum.kind == kind && (datum.is_defined || !must_be_defined);
        let mut fitting = self.body.data.iter().rev().filter(fits);
        let count = fitting.clone().count();
        fitting.nth(self.dice.below(count)).copied()
    }

    pub fn small_constant(&mut self) -> Value {
        let bits = self.dice.below(24);
        self.b.number(Ty::I32, bits as u128)
    }

    /// An `i32` that is never poison, and is no constant.
    pub fn defined_int(&mut self) -> Value {
        self.available(Kind::Int, true).expect("every function takes one").value
    }

    pub fn datum(&mut self, kind: Kind, must_be_defined: bool) -> Datum {
        if self.dice.uses(ConstantArguments, 35) {
            let value = match kind {
                Kind::Int => self.small_constant(),
                _ => {
                    let ty = self.type_of_kind(kind);
                    self.b.zero(ty)
                }
            };
            return Datum { value, kind, is_defined: true };
        }
        match self.available(kind, must_be_defined) {
            Some(datum) if self.dice.chance(30) && kind == Kind::Int => {
                let (op, right) =
                    (self.dice.pick(&[BinOp::Add, BinOp::Xor]), self.small_constant());
                Datum { value: self.b.binary(op, Flags::empty(), datum.value, right), ..datum }
            }
            Some(datum) => datum,
            None => {
                let value = self.defined_int();
                self.convert(Datum { value, kind: Kind::Int, is_defined: true }, kind)
            }
        }
    }

    fn convert(&mut self, from: Datum, kind: Kind) -> Datum {
        let (ty, none) = (self.type_of_kind(kind), Flags::empty());
        let value = match (from.kind, kind) {
            _ if from.kind == kind => from.value,
            (Kind::Address, _) => {
                let null = self.b.zero(self.b.type_of(from.value));
                let is_null = self.b.compare(IntPredicate::Eq, from.value, null);
                self.b.convert(is_null, Ty::BOOL, Ty::I32, false, none)
            }
            (_, Kind::Address) => {
                let (byte, base) = (self.b.ty(Ty::I8), self.log_address(0));
                let offset = self.b.binary_with(BinOp::And, Ty::I32, from.value, 6);
                let inside = self.b.gep(byte, none, &[base, offset]);
                let is_null = self.b.compare_with(IntPredicate::Eq, Ty::I32, offset, 6);
                let null = self.b.zero(ty);
                self.b.select(is_null, null, inside)
            }
            _ => self.b.push(Op::Cast(CastOp::Bitcast), ty, none, &[from.value]),
        };
        Datum { value, kind, ..from }
    }

    pub fn condition(&mut self) -> Value {
        let value = self.defined_int();
        if self.dice.chance(50) {
            let bound = self.dice.between(1, 12);
            return self.b.compare_with(IntPredicate::Slt, Ty::I32, value, bound as u128);
        }
        let bit = self.b.binary_with(BinOp::And, Ty::I32, value, 1 << self.dice.below(3));
        self.b.compare_with(IntPredicate::Eq, Ty::I32, bit, 0)
    }

    /// Makes the function's results depend on `datum`, and offers it to later statements.
    pub fn observe(&mut self, datum: Datum) {
        self.body.data.push(datum);
        let value = self.convert(datum, Kind::Int).value;
        if self.body.is_root {
            return self.write_to_log(value);
        }
        let add = |sum| self.b.binary(BinOp::Add, Flags::empty(), sum, value);
        self.body.sum = Some(self.body.sum.map_or(value, add));
    }

    pub fn observe_int(&mut self, value: Value) {
        self.observe(Datum { value, kind: Kind::Int, is_defined: false });
    }

    /// What the function returns.
    pub fn result(&mut self, kind: Kind) -> Datum {
        match self.body.sum {
            Some(value) => self.convert(Datum { value, kind: Kind::Int, is_defined: false }, kind),
            None => self.datum(kind, false),
        }
    }

    /// Logs the sum, for a return that does not give it.
    pub fn flush(&mut self) {
        if let Some(sum) = self.body.sum
            && (self.body.writable & self.body.usable).meets(Roots::PRIVATE)
        {
            self.write_to_log(sum);
        }
    }

    fn write_to_log(&mut self, value: Value) {
        let entries = self.log.map_or(0, |(_, entries)| entries);
        let pointer = self.log_address(entries % LOG_LENGTH);
        self.log = self.log.map(|(log, _)| (log, entries + 1));
        self.b.store(value, Place { pointer, align: 4 });
        self.touch(Roots::NONE, Roots::PRIVATE);
    }

    fn log_address(&mut self, entry: u32) -> Value {
        let element = self.b.ty(Ty::I32);
        let (log, _) = *self.log.get_or_insert_with(|| {
            let ty = self.b.module.types.intern(Type::Array { element, len: LOG_LENGTH.into() });
            (self.b.variable(ty, 16), 0)
        });
        if entry == 0 { log } else { self.offset(log, 4 * i64::from(entry)) }
    }
}
