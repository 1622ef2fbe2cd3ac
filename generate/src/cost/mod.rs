//! Gathers for the cost models, at the vectorizers' default thresholds.
//!
//! These are kernels as people write them: defined on ordinary inputs, and with nothing in them
//! but a gather, a little arithmetic and a use. A lane is one statement of unrolled code for SLP,
//! or one iteration for the loop vectorizer; both make their addresses in the same ways.

mod addresses;
mod cpus;
mod looped;
mod unrolled;

use arbitrary::Unstructured;
use lanehunt_ir::{Attr, BinOp, Flags, LlvmVersion, Value};

use crate::Program;
use crate::builder::{Builder, Place};
use crate::dice::Dice;
use crate::features::Feature::{self, *};
use crate::schedule::{Order, schedule};
use crate::ty::Ty;

/// The percentage of programs that enable each feature.
pub const SHARES: &[(Feature, usize)] = &[
    (Loops, 30),
    (Floats, 50),
    (Gathers, 85),
    (Strides, 55),
    (RuntimeStrides, 30),
    (Structs, 35),
    (PairArrays, 25),
    (NarrowIndices, 85),
    (ComputedIndices, 25),
    (ExternalUses, 25),
    (Reductions, 55),
    (UniformLoads, 35),
    (UniformStores, 20),
    (Conditionals, 25),
];

struct Generator<'a, 'data> {
    dice: Dice<'a, 'data>,
    b: Builder,
    /// The type that is gathered.
    ty: Ty,
}

pub fn generate(llvm: LlvmVersion, bytes: &mut Unstructured) -> Program {
    let mut dice = Dice::new(bytes);
    dice.enable_some(SHARES.iter().copied());
    let is_loop = dice.uses(Loops, 100);
    let b = cpus::builder(&mut dice, llvm, is_loop);
    let ty = match dice.uses(Floats, 100) {
        true => Ty::I32.of(dice.float()),
        false => Ty::int(dice.weighted([(12, 32), (5, 64), (1, 16), (1, 8)])),
    };
    let mut g = Generator { dice, b, ty };
    let (pass, order) = if is_loop {
        g.looped();
        ("loop-vectorize", Order::AsBuilt)
    } else {
        g.unrolled();
        ("slp-vectorizer", g.dice.pick(&[Order::AsBuilt, Order::LoadsFirst]))
    };
    schedule(&mut g.b.function, order, &mut g.dice);
    Program {
        flags: vec![format!("-passes={pass},dce")],
        features: g.dice.used().names(),
        module: g.b.finish(),
    }
}

impl Generator<'_, '_> {
    fn array(&mut self) -> Value {
        let pointer = self.b.pointer_param();
        self.b.promise(pointer, Attr::Flag("noalias".into()));
        pointer
    }

    fn index(&mut self, number: usize) -> Value {
        self.b.number(Ty::I64, number as u128)
    }

    fn element(&mut self, ty: Ty, array: Value, index: Value) -> Place {
        let source = self.b.ty(ty);
        Place { pointer: self.b.gep(source, Flags::INBOUNDS, &[array, index]), align: ty.align() }
    }

    fn load_element(&mut self, ty: Ty, array: Value, index: Value) -> Value {
        let place = self.element(ty, array, index);
        self.b.load(ty, place)
    }

    fn operation(&mut self) -> BinOp {
        match self.ty.is_float() {
            true => self.dice.pick(&[BinOp::FMul, BinOp::FAdd, BinOp::FSub, BinOp::FDiv]),
            false => self.dice.pick(&[BinOp::Mul, BinOp::Add, BinOp::Sub, BinOp::Xor, BinOp::And]),
        }
    }

    fn reduction(&mut self) -> BinOp {
        match self.ty.is_float() {
            true => BinOp::FAdd,
            false => self.dice.weighted([(4, BinOp::Add), (1, BinOp::Xor), (1, BinOp::Or)]),
        }
    }

    fn apply(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        let flags = if self.ty.is_float() { Flags::FAST } else { Flags::empty() };
        self.b.binary(op, flags, left, right)
    }
}
