//! Chains of `getelementptr`, their siblings, and the phis and selects that join them.

use lanehunt_ir::{Attr, BinOp, ConstKind, Flags, IntPredicate, Op, Type, TypeId, Value, Variable};

use super::Generator;
use crate::features::Feature::*;
use crate::records::Record;
use crate::ty::Ty;

/// The bytes of a global. Few accessed pointers go further.
const GLOBAL_SIZE: u64 = 4096;

/// A `getelementptr` without its base and flags.
#[derive(Clone)]
struct Step {
    source: TypeId,
    indices: Vec<Value>,
    /// The position of an index into an array, which may be any value.
    free: usize,
}

impl Generator<'_, '_> {
    /// A pointer, or a vector of them if the statement is about vectors.
    pub(super) fn pointer(&mut self, depth: usize) -> Value {
        let pointer = self.chain(depth);
        self.widened(pointer)
    }

    pub(super) fn widened(&mut self, pointer: Value) -> Value {
        let is_vector = matches!(self.b.module.types[self.b.type_of(pointer)], Type::Vector { .. });
        if self.lanes == 1 || is_vector {
            return pointer;
        }
        let (byte, offsets) = (self.b.ty(Ty::I8), self.constant_index(Ty::I64.times(self.lanes)));
        self.b.gep(byte, self.dice.gep_flags(self.accessed), &[pointer, offsets])
    }

    fn chain(&mut self, depth: usize) -> Value {
        if depth == 0 || !self.has_room() {
            return self.base();
        }
        let make = self.dice.gated::<fn(&mut Self, usize) -> Value>(&[
            (10, None, |g, depth| {
                let (base, step) = (g.chain(depth), g.step());
                g.apply(base, &step)
            }),
            (7, Some(Phis), Self::phi),
            (6, Some(Selects), |g, depth| {
                let ([then, otherwise], condition) = (g.siblings(depth), g.argument(Ty::BOOL));
                g.b.select(condition, then, otherwise)
            }),
            (8, Some(EqualitySelects), Self::equality_select),
            (6, Some(Loops), Self::walk),
        ]);
        let pointer = make(self, depth - 1);
        if self.lanes == 1 {
            self.available.push((pointer, self.accessed));
        }
        pointer
    }

    fn base(&mut self) -> Value {
        let usable = self.available.iter().filter(|(_, accessible)| *accessible || !self.accessed);
        let earlier: Vec<_> = usable.map(|&(pointer, _)| pointer).collect();
        if !earlier.is_empty() && self.dice.chance(30) {
            return self.dice.pick(&earlier);
        }
        if !self.bases.is_empty() && self.dice.chance(45) {
            return self.dice.pick(&self.bases);
        }
        let ptr = self.b.module.types.ptr();
        if !self.accessed && self.dice.uses(EdgeConstants, 8) {
            return self.b.zero(ptr);
        }
        if !self.accessed && self.lanes > 1 && self.dice.chance(40) {
            let pointers = self.b.module.types.vector(ptr, self.lanes as u32);
            return self.b.param("p", pointers);
        }
        let base = if self.dice.uses(Globals, 50) {
            let byte = self.b.ty(Ty::I8);
            if !self.accessed {
                // Only a definition fixes the size, which bounds what `inbounds` allows.
                let ty = self.b.array(byte, self.dice.pick(&[800, 64, 128, 504, 512]));
                let initializer = Some(self.b.module.constants.intern(ty, ConstKind::Zero));
                return self.b.global(Variable { ty, constant: false, initializer }, 8);
            }
            let ty = self.b.array(byte, GLOBAL_SIZE);
            self.b.variable(ty, 8)
        } else {
            let param = self.b.pointer_param();
            if self.dice.chance(15) {
                self.b.promise(param, Attr::Flag(self.dice.pick(&["nonnull", "noundef"]).into()));
            }
            param
        };
        self.bases.push(base);
        base
    }

    fn step(&mut self) -> Step {
        let ty = if self.dice.chance(25) { Ty::I8 } else { self.scalar_type() };
        let scalar = self.b.ty(ty);
        if self.dice.uses(PairArrays, 70) {
            let mut source = self.b.structure(&[scalar, scalar], false);
            if self.dice.chance(50) {
                source = self.b.structure(&[source], false);
            }
            let mut indices = Vec::new();
            if self.dice.chance(60) {
                source = self.b.array(source, 100);
                indices.push(self.b.number(Ty::I64.times(self.dice.pick(&[1, self.lanes])), 0));
            }
            indices.push(self.extended_index());
            return Step { source, free: indices.len() - 1, indices };
        }
        let mut step = Step { source: scalar, indices: vec![self.index()], free: 0 };
        if self.dice.uses(Structs, 55) {
            let record = Record::draw(&mut self.dice, &mut self.b, ty);
            let path = &record.fields[self.dice.below(record.fields.len())].path;
            let path = &path[..path.len() - self.dice.below(2)];
            step.source = record.ty;
            step.indices.extend(path.iter().map(|&at| self.b.number(Ty::I32, at.into())));
        }
        if self.dice.chance(25) {
            step.source = self.b.array(step.source, self.dice.pick(&[4, 2, 3, 10, 0, 1]));
            let outer = if self.dice.chance(60) { self.b.number(Ty::I64, 0) } else { self.index() };
            step.indices.insert(0, outer);
            step.free = 1;
        }
        step
    }

    fn apply(&mut self, base: Value, step: &Step) -> Value {
        let flags = self.dice.gep_flags(true);
        self.b.gep(step.source, flags, &[&[base], &step.indices[..]].concat())
    }

    /// `step` from `base`, with one thing changed, or with only its flags drawn afresh.
    fn variation(&mut self, mut base: Value, step: &Step) -> Value {
        let mut step = step.clone();
        match self.dice.below(12) {
            0..5 => step.indices[step.free] = self.index(),
            5..8 => base = self.base(),
            8 => step = self.step(),
            9 => return base,
            10 => (base, step) = (self.apply(base, &step), self.step()),
            _ => {}
        }
        self.apply(base, &step)
    }

    pub(super) fn siblings(&mut self, depth: usize) -> [Value; 2] {
        let (base, step) = (self.chain(depth), self.step());
        let mut pair = [self.apply(base, &step), self.variation(base, &step)];
        self.dice.shuffle(&mut pair);
        pair.map(|pointer| self.widened(pointer))
    }

    fn phi(&mut self, depth: usize) -> Value {
        let (base, step) = (self.chain(depth), self.step());
        let [left, right, join] = ["left", "right", "join"].map(|name| self.b.new_block(name));
        let condition = self.b.defined_param("c", Ty::BOOL);
        self.b.effect(Op::CondBr([left, right]), &[condition]);
        let incoming = [left, right].map(|block| {
            self.b.enter(block);
            let pointer =
                if block == left { self.apply(base, &step) } else { self.variation(base, &step) };
            let pointer = self.widened(pointer);
            self.b.effect(Op::Br(join), &[]);
            (block, pointer)
        });
        self.b.enter(join);
        let phi = self.b.join(incoming);
        // A phi of steps is merged only for the sake of a further step.
        if self.dice.chance(50) { self.apply(phi, &step) } else { phi }
    }

    /// Equal addresses need not be in the same object.
    fn equality_select(&mut self, depth: usize) -> Value {
        let [left, mut right] = self.siblings(depth);
        if self.dice.chance(50) {
            right = self.pointer(0);
        }
        let condition =
            self.b.compare(self.dice.pick(&[IntPredicate::Eq, IntPredicate::Ne]), left, right);
        let mut arms = [left, right];
        if self.dice.chance(25) {
            let step = self.step();
            arms = arms.map(|arm| self.apply(arm, &step));
        }
        self.dice.shuffle(&mut arms);
        self.b.select(condition, arms[0], arms[1])
    }

    /// A pointer that takes the same step one to four times.
    fn walk(&mut self, depth: usize) -> Value {
        let (start, step) = (self.pointer(depth), self.step());
        let count = self.b.defined_param("n", Ty::I8);
        let (last, zero) =
            (self.b.binary_with(BinOp::And, Ty::I8, count, 3), self.b.number(Ty::I8, 0));
        let (from, header, exit) =
            (self.b.block, self.b.new_block("loop"), self.b.new_block("exit"));
        self.b.effect(Op::Br(header), &[]);
        self.b.enter(header);
        let [phi, counter] = [start, zero].map(|first| self.b.join([(from, first)]));
        let (next, one) = (self.apply(phi, &step), self.b.number(Ty::I8, 1));
        let counted = self.b.binary(BinOp::Add, Flags::NUW, counter, one);
        self.b.add_incoming(phi, next);
        self.b.add_incoming(counter, counted);
        let done = self.b.compare(IntPredicate::Eq, counter, last);
        self.b.effect(Op::CondBr([exit, header]), &[done]);
        self.b.enter(exit);
        self.dice.pick(&[next, phi])
    }
}
