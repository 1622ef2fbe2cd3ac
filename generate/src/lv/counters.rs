//! The frame of the loop: its trip count, its counter, the loop around it and what follows it.

use lanehunt_ir::BinOp::{Add, And, Mul, Sub};
use lanehunt_ir::IntPredicate::{self, Eq, Ne, Sgt, Slt, Ugt, Ule, Ult};
use lanehunt_ir::{Flags, Op, Value};

use super::Generator;
use crate::builder::Place;
use crate::features::Feature::*;
use crate::ty::Ty;

const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);

/// The bytes that each value used after the loop has in the output.
const SLOT: u128 = 16;

/// Makes the condition under which the loop goes on, at the end of the latch.
type Test<'a, 'data> = Box<dyn FnOnce(&mut Generator<'a, 'data>) -> (IntPredicate, Value, Value)>;

impl<'a, 'data> Generator<'a, 'data> {
    /// The whole function.
    pub(super) fn nest(&mut self) {
        let ty = if self.dice.chance(25) { Ty::I32 } else { Ty::I64 };
        let mut count = self.trip_count(ty);
        let entry = self.b.block;
        let first =
            if self.dice.uses(Nests, 100) { self.b.new_block("outer") } else { self.preheader };
        let skip = self.b.module.as_int(count).is_none().then(|| self.b.new_block("skip"));
        match skip {
            Some(skip) => {
                let runs = self.b.compare_with(Sgt, ty, count, 0);
                self.b.effect(Op::CondBr([first, skip]), &[runs]);
            }
            None => self.b.effect(Op::Br(first), &[]),
        }
        self.b.enter(first);
        if first != self.preheader {
            let zero = self.b.number(Ty::I64, 0);
            let row = *self.row.insert(self.b.join([(entry, zero)]));
            if self.bound.is_none() && self.dice.chance(30) {
                let row = self.b.convert(row, Ty::I64, ty, false, NO_WRAP);
                count = self.b.binary(Add, Flags::NSW, count, row);
            }
            self.b.effect(Op::Br(self.preheader), &[]);
            self.b.enter(self.preheader);
        }
        self.inner_loop(ty, count);
        let result = self.results();
        if let Some(row) = self.row {
            let next = self.b.binary_with(Add, Ty::I64, row, 1);
            self.b.add_incoming(row, next);
            let again = self.b.compare_with(Ult, Ty::I64, next, self.dice.between(2, 3) as u128);
            let done = self.b.new_block("done");
            self.b.effect(Op::CondBr([first, done]), &[again]);
            self.b.enter(done);
        }
        self.b.ret(result);
        if let Some(skip) = skip {
            self.b.enter(skip);
            let nothing = result.map(|result| self.b.zero(self.b.type_of(result)));
            self.b.ret(nothing);
        }
    }

    fn trip_count(&mut self, ty: Ty) -> Value {
        if self.dice.uses(KnownTripCounts, 100) || self.searching && self.dice.chance(70) {
            let counts =
                [64, 32, 16, 17, 33, 63, 65, 100, 128, 24, 40, 67, 31, 8, 4, 7, 19, 255, 256, 257];
            let count = self.dice.pick(&counts);
            self.bound = Some(count);
            return self.b.number(ty, count.into());
        }
        let count = self.b.defined_param("n", ty);
        if !self.searching && self.dice.chance(80) {
            return count;
        }
        let most = self.dice.pick(&[127, 255, 63]);
        self.bound = Some(most);
        self.b.binary_with(And, ty, count, most.into())
    }

    fn inner_loop(&mut self, ty: Ty, count: Value) {
        self.limit = match self.b.module.as_int(count) {
            Some(count) => self.b.number(Ty::I64, count),
            None => self.b.convert(count, ty, Ty::I64, false, Flags::NNEG),
        };
        self.b.effect(Op::Br(self.header), &[]);
        self.b.enter(self.header);
        // The pass takes few searches that do not count up by one.
        let other = if self.searching { 1 } else { 7 };
        let counter = self.dice.gated::<fn(&mut Self, Ty, Value) -> Test<'a, 'data>>(&[
            (3, None, Self::rising),
            (3 * other, Some(ReverseLoops), Self::falling),
            (2 * other, Some(NarrowCounters), Self::extended),
            (other, Some(NarrowCounters), Self::truncated),
            (3 * other, Some(Steps), Self::stepping),
            (other / 2, Some(PointerInductions), Self::walking),
        ]);
        let test = counter(self, ty, count);
        self.body();
        let (predicate, left, right) = test(self);
        for (phi, next) in std::mem::take(&mut self.carried) {
            self.b.add_incoming(phi, next);
        }
        let (predicate, targets) = match predicate {
            Ne if self.dice.chance(80) => (Eq, [self.exit, self.header]),
            _ => (predicate, [self.header, self.exit]),
        };
        let condition = self.b.compare(predicate, left, right);
        self.b.effect(Op::CondBr(targets), &[condition]);
        if let Some(hints) = self.hints() {
            self.b.attach(self.b.last(), "llvm.loop", hints);
        }
        self.exits.push(self.b.block);
    }

    /// Adds `step` to `phi` for the next iteration.
    fn advance(&mut self, phi: Value, step: Value, flags: Flags) -> Value {
        let next = self.b.binary(Add, flags, phi, step);
        self.carried.push((phi, next));
        if self.dice.uses(ExternalUses, 20) {
            let value = self.dice.pick(&[next, phi]);
            self.keep(value);
        }
        next
    }

    fn counter(&mut self, ty: Ty, start: Value) -> Value {
        let phi = self.header_phi(start);
        self.index = self.b.convert(phi, ty, Ty::I64, self.dice.chance(50), Flags::empty());
        phi
    }

    fn counter_flags(&mut self) -> Flags {
        self.dice.weighted([(6, NO_WRAP), (2, Flags::NSW), (1, Flags::NUW), (2, Flags::empty())])
    }

    fn rising(&mut self, ty: Ty, count: Value) -> Test<'a, 'data> {
        let first = self.dice.weighted([(12, 0), (2, 1), (1, 3)]);
        let start = self.b.number(ty, first);
        let phi = self.counter(ty, start);
        Box::new(move |g| {
            let (one, flags) = (g.b.number(ty, 1), g.counter_flags());
            let next = g.advance(phi, one, flags);
            let exact = if first == 0 { 6 } else { 0 };
            (g.dice.weighted([(exact, Ne), (2, Ult), (2, Slt)]), next, count)
        })
    }

    fn falling(&mut self, ty: Ty, count: Value) -> Test<'a, 'data> {
        let (phi, down) = (self.header_phi(count), self.b.number(ty, u128::MAX));
        let flags = self.counter_flags() - Flags::NUW;
        let next = self.advance(phi, down, flags);
        self.index = self.b.convert(next, ty, Ty::I64, self.dice.chance(50), Flags::empty());
        Box::new(move |g| {
            let (predicate, left, right) =
                g.dice.pick(&[(Ne, next, 0), (Sgt, next, 0), (Ugt, phi, 1)]);
            (predicate, left, g.b.number(ty, right))
        })
    }

    /// A narrow counter that is extended to be compared and to index.
    fn extended(&mut self, _: Ty, _: Value) -> Test<'a, 'data> {
        let fits_a_byte = self.bound.is_some_and(|bound| bound < 256);
        let narrow = Ty::int(self.dice.pick(&[16, 32, if fits_a_byte { 8 } else { 16 }]));
        let first = self.dice.pick(&[0, 0, 1]);
        let (start, wide_start) = (self.b.number(narrow, first), self.b.number(Ty::I64, first));
        let phi = self.header_phi(start);
        let wide = self.dice.chance(40).then(|| self.header_phi(wide_start));
        self.index =
            wide.unwrap_or_else(|| self.b.convert(phi, narrow, Ty::I64, false, Flags::empty()));
        Box::new(move |g| {
            let one = g.b.number(narrow, 1);
            let next = g.advance(phi, one, Flags::empty());
            let next = g.b.convert(next, narrow, Ty::I64, false, Flags::empty());
            if let Some(wide) = wide {
                g.carried.push((wide, next));
                if g.dice.uses(ExternalUses, 60) {
                    g.keep(wide);
                }
            }
            (g.dice.pick(&[Ult, Slt]), next, g.limit)
        })
    }

    /// A wide counter that is truncated to be compared, so the loop may end at a wrap.
    fn truncated(&mut self, _: Ty, _: Value) -> Test<'a, 'data> {
        let zero = self.b.number(Ty::I64, 0);
        let phi = self.counter(Ty::I64, zero);
        Box::new(move |g| {
            let narrow = Ty::int(g.dice.pick(&[32, 16, 8]));
            let (one, flags) = (g.b.number(Ty::I64, 1), g.counter_flags());
            let next = g.advance(phi, one, flags);
            let cut =
                |g: &mut Self, value| g.b.convert(value, Ty::I64, narrow, false, Flags::empty());
            (Ne, cut(g, next), g.within(g.preheader, |g| cut(g, g.limit)))
        })
    }

    /// A step above one, which may be known only at run time.
    fn stepping(&mut self, ty: Ty, count: Value) -> Test<'a, 'data> {
        let step = if self.dice.chance(35) {
            let raw = self.invariant(ty);
            self.within(self.preheader, |g| {
                let (small, one) = (g.b.binary_with(And, ty, raw, 3), g.b.number(ty, 1));
                g.b.binary(Add, NO_WRAP, small, one)
            })
        } else {
            self.b.number(ty, self.dice.pick(&[2, 2, 3, 4]))
        };
        let zero = self.b.number(ty, 0);
        let phi = self.counter(ty, zero);
        Box::new(move |g| {
            let inclusive = usize::from(g.bound.is_none());
            (
                g.dice.weighted([(2, Ult), (2, Slt), (inclusive, Ule)]),
                g.advance(phi, step, NO_WRAP),
                count,
            )
        })
    }

    /// A pointer that walks to the end of an array, beside the index.
    fn walking(&mut self, _: Ty, _: Value) -> Test<'a, 'data> {
        let ty = self.ty.in_memory();
        let (element, start) = (self.b.ty(ty), self.b.pointer_param());
        let end =
            self.within(self.preheader, |g| g.b.gep(element, Flags::INBOUNDS, &[start, g.limit]));
        let (zero, one) = (self.b.number(Ty::I64, 0), self.b.number(Ty::I64, 1));
        let (pointer, phi) = (self.header_phi(start), self.counter(Ty::I64, zero));
        let value = self.b.load(ty, Place { pointer, align: ty.align() });
        self.offer(ty, value, true);
        Box::new(move |g| {
            g.advance(phi, one, NO_WRAP);
            let next = g.b.gep(element, Flags::INBOUNDS, &[pointer, one]);
            g.carried.push((pointer, next));
            (g.dice.pick(&[Ne, Ne, Ult]), next, end)
        })
    }

    /// Stores the values that leave the loop, but for one that is returned.
    fn results(&mut self) -> Option<Value> {
        self.b.enter(self.exit);
        let mut results = Vec::new();
        for live in std::mem::take(&mut self.live_outs) {
            let missing = self.b.zero(self.b.type_of(live.value));
            let on_edge =
                |(at, &from)| (from, if at < live.after_exits { missing } else { live.value });
            let result = self.b.join(self.exits.iter().enumerate().map(on_edge));
            results.push(match live.truncated {
                Some((from, to)) => self.b.convert(result, from, to, false, Flags::empty()),
                None => result,
            });
        }
        let returned = if self.row.is_none() { results.pop() } else { None };
        if results.is_empty() {
            return returned;
        }
        let (byte, mut output) = (self.b.ty(Ty::I8), self.b.pointer_param());
        if let Some(row) = self.row {
            let offset = self.b.binary_with(Mul, Ty::I64, row, SLOT * results.len() as u128);
            output = self.b.gep(byte, Flags::INBOUNDS, &[output, offset]);
        }
        for (at, result) in (0..).zip(results) {
            let offset = self.b.number(Ty::I64, at * SLOT);
            let pointer = self.b.gep(byte, Flags::INBOUNDS, &[output, offset]);
            let result = self.b.fill_bytes(result);
            self.b.store(result, Place { pointer, align: 1 });
        }
        returned
    }

    /// An index that moves against the loop's own.
    pub(super) fn mirrored_index(&mut self) -> Value {
        let flags = self.counter_flags() - Flags::NUW;
        let top = match self.b.module.as_int(self.limit) {
            Some(limit) => self.b.number(Ty::I64, limit + 2),
            None => self.within(self.preheader, |g| g.b.binary_with(Add, Ty::I64, g.limit, 2)),
        };
        self.b.binary(Sub, flags, top, self.index)
    }
}
