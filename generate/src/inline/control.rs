//! Branches, early returns, dead ends and loops.

use lanehunt_ir::{BinOp, Flags, IntPredicate, MdBody, MdId, MdNode, MdOperand, Op, Type, Value};

use super::Generator;
use super::data::{Datum, Kind};
use super::effects::Roots;
use super::pointers::{CELL_BYTES, Pointer};
use crate::builder::Place;
use crate::features::Feature::*;
use crate::ty::Ty;

const MOST_TRIPS: u64 = 4;
/// Enough for an alloca that is never freed to outgrow the rest of the stack.
const TRIPS_TO_OUTGROW: u128 = 12;

impl Generator<'_, '_> {
    /// Runs `build` on statements whose values do not dominate what follows them.
    fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let body = &mut self.body;
        let (pointers, data, cleanups) =
            (body.pointers.len(), body.data.len(), body.cleanups.len());
        body.depth += 1;
        let built = build(self);
        if self.b.is_ended() {
            self.body.cleanups.truncate(cleanups);
        }
        self.clean_up(cleanups);
        self.body.depth -= 1;
        self.body.pointers.truncate(pointers);
        self.body.data.truncate(data);
        built
    }

    fn statements(&mut self, most: usize) {
        for _ in 0..self.dice.between(1, most) {
            self.statement();
        }
    }

    fn sum_or_zero(&mut self) -> Value {
        self.body.sum.unwrap_or_else(|| self.b.number(Ty::I32, 0))
    }

    /// Has `build` fill a block that runs if `condition` holds, and that comes back.
    pub fn guarded(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let [then, join] = ["then", "join"].map(|name| self.b.new_block(name));
        let skipped = (self.b.block, self.sum_or_zero());
        self.b.effect(Op::CondBr([then, join]), &[condition]);
        self.b.enter(then);
        self.nested(build);
        let taken = (self.b.block, self.sum_or_zero());
        self.b.effect(Op::Br(join), &[]);
        self.b.enter(join);
        if taken.1 != skipped.1 {
            self.body.sum = Some(self.b.join([skipped, taken]));
        }
    }

    /// Two arms, each of which may run a statement, and gives a pointer.
    pub fn diamond(&mut self) {
        let condition = self.condition();
        let [left, right, join] = ["left", "right", "join"].map(|name| self.b.new_block(name));
        self.b.effect(Op::CondBr([left, right]), &[condition]);
        let before = self.body.sum;
        let arms = [left, right].map(|block| {
            self.b.enter(block);
            self.body.sum = before;
            let pointer = self.nested(|g| {
                if g.dice.chance(55) {
                    g.statement();
                }
                g.derived_pointer(Roots::ALL - g.body.short_lived, 1)
            });
            self.b.effect(Op::Br(join), &[]);
            (self.b.block, self.sum_or_zero(), pointer)
        });
        self.b.enter(join);
        self.body.sum = before;
        if arms[0].1 != arms[1].1 {
            self.body.sum = Some(self.b.join(arms.map(|(block, sum, _)| (block, sum))));
        }
        if let [(left, _, Some(first)), (right, _, Some(second))] = arms {
            let phi = self.b.join([(left, first.value), (right, second.value)]);
            let pointer = Pointer::either(phi, [first, second]);
            self.body.pointers.extend([pointer; 2]);
            if self.dice.chance(50) {
                self.statement();
            }
        }
    }

    /// Has `build` fill and end a block that runs if `condition` holds.
    fn side_exit(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let [out, on] = ["out", "on"].map(|name| self.b.new_block(name));
        self.b.effect(Op::CondBr([out, on]), &[condition]);
        self.b.enter(out);
        let sum = self.body.sum;
        self.nested(build);
        self.body.sum = sum;
        self.b.enter(on);
    }

    pub fn early_return(&mut self) {
        let condition = self.condition();
        self.side_exit(condition, |g| {
            if g.dice.chance(40) {
                g.statement();
            }
            g.leave();
        });
    }

    pub fn rare_condition(&mut self) -> Value {
        let (value, rare) = (self.defined_int(), self.dice.between(25, 40));
        self.b.compare_with(IntPredicate::Eq, Ty::I32, value, rare as u128)
    }

    pub fn rare_dead_end(&mut self) {
        let condition = self.rare_condition();
        self.side_exit(condition, Self::dead_end);
    }

    pub fn dead_end(&mut self) {
        if !self.dice.chance(40) {
            self.quit();
        }
        self.b.effect(Op::Unreachable, &[]);
        self.b.function.ret = self.type_of_result(self.body.summary.signature.returns);
    }

    pub fn plain_loop(&mut self) {
        self.counted_loop(None, |_, _| {});
    }

    /// Each iteration has a cell of its own in an array.
    pub fn parallel_loop(&mut self) {
        let element = self.cell_type();
        let array = self.b.module.types.intern(Type::Array { element, len: MOST_TRIPS });
        let (base, root) = (self.static_alloca(array, CELL_BYTES), self.new_root());
        self.fill(Place { pointer: base, align: CELL_BYTES }, MOST_TRIPS * CELL_BYTES);
        let group = MdNode { distinct: true, body: MdBody::Tuple(Vec::new()) };
        let group = self.b.module.metadata.push(group);
        let outer = self.body.parallel.replace((group, root));
        self.counted_loop(Some(group), |g, counter| {
            let cell = g.b.gep(element, Flags::INBOUNDS, &[base, counter]);
            g.body.pointers.extend([Pointer::new(cell, root, CELL_BYTES); 3]);
        });
        self.body.parallel = outer;
        self.load_from(Pointer::new(base, root, CELL_BYTES));
    }

    fn counted_loop(&mut self, group: Option<MdId>, start: impl FnOnce(&mut Self, Value)) {
        let can_pile_up = self.dice.allows(LateAllocas) || self.dice.allows(DynamicAllocas);
        let trips = if can_pile_up && group.is_none() && self.body.is_root && self.body.depth == 0 {
            self.b.number(Ty::I32, TRIPS_TO_OUTGROW)
        } else if self.dice.chance(50) {
            let seed = self.defined_int();
            let low = self.b.binary_with(BinOp::And, Ty::I32, seed, (MOST_TRIPS - 1).into());
            self.b.binary_with(BinOp::Add, Ty::I32, low, 1)
        } else {
            self.b.number(Ty::I32, self.dice.between(2, MOST_TRIPS as usize) as u128)
        };
        let mut pair = None;
        if self.dice.uses(SwappedPointers, 80) {
            let first = self.known_pointer(Roots::ALL, 1);
            let second = first.and_then(|first| self.known_pointer(Roots::ALL - first.roots, 1));
            pair = first.zip(second).map(<[Pointer; 2]>::from);
        }
        let [header, exit] = ["loop", "exit"].map(|name| self.b.new_block(name));
        let (before, zero, sum) = (self.b.block, self.b.number(Ty::I32, 0), self.sum_or_zero());
        self.b.effect(Op::Br(header), &[]);
        self.b.enter(header);
        let counter = self.b.join([(before, zero)]);
        let sum = (!self.body.is_root).then(|| self.b.join([(before, sum)]));
        self.body.sum = sum;
        let swapped = pair.map(|pair| {
            Pointer::opposites(pair.map(|pointer| self.b.join([(before, pointer.value)])), pair)
        });
        self.nested(|g| {
            g.body.data.push(Datum { value: counter, kind: Kind::Int, is_defined: true });
            g.body.pointers.extend(swapped.into_iter().flat_map(|pair| [pair; 2]).flatten());
            start(g, counter);
            // What held of one iteration's call is then false across two.
            if swapped.is_some() && !g.callees.is_empty() && !g.body.is_plain && g.dice.chance(60) {
                return g.any_call();
            }
            g.statements(2);
        });
        let next = self.b.binary_with(BinOp::Add, Ty::I32, counter, 1);
        self.b.add_incoming(counter, next);
        if let Some((phi, value)) = sum.zip(self.body.sum) {
            self.b.add_incoming(phi, value);
        }
        if let Some([first, second]) = swapped {
            self.b.add_incoming(first.value, second.value);
            self.b.add_incoming(second.value, first.value);
        }
        let goes_on = self.b.compare(IntPredicate::Ult, next, trips);
        self.b.effect(Op::CondBr([header, exit]), &[goes_on]);
        self.annotate_loop(group);
        self.b.enter(exit);
    }

    fn annotate_loop(&mut self, group: Option<MdId>) {
        let name = |name: &str| MdOperand::String(format!("llvm.loop.{name}").into());
        let mut properties = Vec::new();
        if self.dice.uses(LoopAnnotations, 80) {
            let property = self.dice.pick(&["mustprogress", "unroll.disable", "distribute.enable"]);
            let yes = property.ends_with("enable").then(|| self.b.element(Ty::BOOL, 1));
            properties
                .push(self.b.node([name(property)].into_iter().chain(yes.map(MdOperand::Const))));
        }
        if let Some(group) = group {
            properties.push(self.b.node([name("parallel_accesses"), MdOperand::Node(group)]));
        }
        if !properties.is_empty() || self.debug.is_some() {
            let annotation = self.b.identity_node(properties.into_iter().map(MdOperand::Node));
            self.b.attach(self.b.last(), "llvm.loop", annotation);
        }
    }
}
