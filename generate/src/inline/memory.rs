//! Accesses, and the scopes and access groups that are true of them.

use lanehunt_ir::{Access, BinOp, Flags, IntPredicate, MdId, MdOperand, Op, TypeId, Value};

use super::Generator;
use super::data::Kind;
use super::effects::{PARAMETERS, Roots};
use super::pointers::{CELL_BYTES, Pointer};
use crate::builder::Place;
use crate::features::Feature::*;
use crate::ty::Ty;

impl Generator<'_, '_> {
    /// Notes what the last instruction accesses, and gives it the metadata that says so.
    pub fn touch(&mut self, reads: Roots, writes: Roots) {
        let effects = &mut self.body.summary.effects;
        effects.reads |= reads;
        effects.writes |= writes;
        let (inst, accessed) = (self.b.last(), reads | writes);
        if !self.body.scopes.is_empty() && !self.dice.chance(10) {
            let scoped = self.body.scopes.iter().fold(Roots::NONE, |all, &(root, _)| all | root);
            let (inside, outside): (Vec<_>, Vec<_>) =
                self.body.scopes.iter().partition(|(root, _)| root.meets(accessed));
            let inside = if (accessed - scoped).is_empty() { inside } else { Vec::new() };
            for (kind, scopes) in [("alias.scope", inside), ("noalias", outside)] {
                if !scopes.is_empty() {
                    let list =
                        scopes.iter().map(|&(_, scope): &(Roots, MdId)| MdOperand::Node(scope));
                    let list = self.b.node(list);
                    self.b.attach(inst, kind, list);
                }
            }
        }
        // Each iteration writes only its own cell, so these carry nothing round the loop.
        if let Some((group, own)) = self.body.parallel
            && (writes - own).is_empty()
        {
            self.b.attach(inst, "llvm.access.group", group);
        }
    }

    /// Gives some parameters and a global a scope each, as an earlier inlining would have.
    pub fn open_scopes(&mut self) {
        let domain = self.b.identity_node([]);
        let cells = self.body.summary.signature.cells.len().min(PARAMETERS);
        let global = self.dice.allows(Globals).then_some(Roots::global(0));
        for root in (0..cells).map(Roots::parameter).chain(global) {
            if !self.dice.chance(35) {
                self.body.scopes.push((root, self.b.identity_node([MdOperand::Node(domain)])));
            }
        }
        if !self.dice.chance(20) {
            self.declare_scopes();
        }
    }

    fn declare_scopes(&mut self) {
        for (_, scope) in self.body.scopes.clone() {
            let list = Value::Metadata(self.b.node([MdOperand::Node(scope)]));
            self.b.call(
                "llvm.experimental.noalias.scope.decl",
                TypeId::VOID,
                Flags::empty(),
                &[list],
            );
        }
    }

    /// A word of the cell: mostly the first, so that accesses meet.
    fn word_of(&mut self, cell: Pointer) -> Place {
        let (pointer, align) = match self.dice.weighted([(14, 0), (2, 4), (1, 12), (1, -1)]) {
            0 => (cell.value, if self.dice.chance(50) { cell.align } else { 4 }),
            -1 => {
                let (word, seed) = (self.b.ty(Ty::I32), self.defined_int());
                let index = self.b.binary_with(BinOp::And, Ty::I32, seed, 3);
                (self.b.gep(word, Flags::INBOUNDS, &[cell.value, index]), 4)
            }
            bytes => (self.offset(cell.value, bytes), 4),
        };
        Place { pointer, align: align.min(cell.align) }
    }

    fn access(&mut self, place: Place, ordering: &str) -> Access {
        let volatile = !self.body.is_plain && self.dice.uses(Volatile, 40);
        let atomic =
            (!self.body.is_plain && place.align >= 4 && self.dice.uses(Atomics, 40)).then(|| {
                Box::new(self.dice.pick(&["unordered", "monotonic", ordering, "seq_cst"]).into())
            });
        self.body.summary.effects.is_ordered |= volatile || atomic.is_some();
        Access { align: Some(place.align), volatile, atomic }
    }

    pub fn load(&mut self) {
        let cell = self.pointer(Roots::ALL);
        self.load_from(cell);
    }

    pub fn load_from(&mut self, cell: Pointer) {
        let place = self.word_of(cell);
        let access = self.access(place, "acquire");
        let value = self.b.emit(Op::Load(access), Ty::I32, Flags::empty(), &[place.pointer]);
        self.touch(cell.roots, Roots::NONE);
        self.observe_int(value);
    }

    /// Mostly a constant of its own, so that a store that is lost or misplaced shows.
    fn stored_value(&mut self) -> Value {
        match self.dice.chance(40) {
            true => self.datum(Kind::Int, false).value,
            false => self.small_constant(),
        }
    }

    pub fn store(&mut self) {
        match self.derived_pointer(self.body.writable, 1) {
            Some(cell) => self.store_to(cell),
            None => self.load(),
        }
    }

    pub fn store_to(&mut self, cell: Pointer) {
        let (value, place) = (self.stored_value(), self.word_of(cell));
        let access = self.access(place, "release");
        self.b.effect(Op::Store(access), &[value, place.pointer]);
        self.touch(Roots::NONE, cell.roots);
    }

    /// An `atomicrmw` or a `cmpxchg`.
    pub fn update(&mut self) {
        let Some(cell) = self.derived_pointer(self.body.writable, 4) else { return self.load() };
        let (value, place) = (self.small_constant(), self.word_of(cell));
        let access = |orderings: &str| Access {
            align: Some(place.align),
            volatile: false,
            atomic: Some(Box::new(orderings.into())),
        };
        self.body.summary.effects.is_ordered = true;
        if self.dice.chance(30) {
            let fields = vec![self.b.ty(Ty::I32), self.b.ty(Ty::BOOL)];
            let pair = lanehunt_ir::Type::Struct(lanehunt_ir::StructBody { fields, packed: false });
            let (ty, expected) = (self.b.module.types.intern(pair), self.small_constant());
            let op = Op::CmpXchg { access: access("seq_cst monotonic"), weak: false };
            self.b.push(op, ty, Flags::empty(), &[place.pointer, expected, value]);
            return self.touch(cell.roots, cell.roots);
        }
        let name = Box::new(self.dice.pick(&["add", "xchg", "xor", "umax"]).into());
        let op = Op::AtomicRmw(name, access("acq_rel"));
        let old = self.b.emit(op, Ty::I32, Flags::empty(), &[place.pointer, value]);
        self.touch(cell.roots, cell.roots);
        self.observe_int(old);
    }

    /// A `memcpy`, `memmove` or `memset`.
    pub fn bulk(&mut self) {
        let (from, to) = (self.pointer(Roots::ALL), self.pointer(self.body.writable));
        let bytes = self.dice.pick(&[CELL_BYTES, 4, 8]);
        if self.dice.chance(25) {
            self.fill(Place { pointer: to.value, align: to.align }, bytes);
            return self.touch(Roots::NONE, to.roots);
        }
        // Cells are the same or apart, and `memcpy` allows both.
        let name = self.dice.pick(&["llvm.memcpy.p0.p0.i64", "llvm.memmove.p0.p0.i64"]);
        let (bytes, no) = (self.b.number(Ty::I64, bytes.into()), self.b.number(Ty::BOOL, 0));
        self.b.call(name, TypeId::VOID, Flags::empty(), &[to.value, from.value, bytes, no]);
        self.touch(from.roots, to.roots);
    }

    pub fn fill(&mut self, place: Place, bytes: u64) {
        let byte = self.dice.below(4) as u128;
        let [byte, bytes, no] = [(Ty::I8, byte), (Ty::I64, bytes.into()), (Ty::BOOL, 0)]
            .map(|(ty, bits)| self.b.number(ty, bits));
        self.b.call(
            "llvm.memset.p0.i64",
            TypeId::VOID,
            Flags::empty(),
            &[place.pointer, byte, bytes, no],
        );
    }

    pub fn use_local(&mut self) {
        let cell = self.local(4);
        if self.dice.chance(60) {
            self.store_to(cell);
        }
        if !self.body.is_root || self.dice.chance(30) {
            self.load_from(cell);
        }
    }

    pub fn compare_addresses(&mut self) {
        let [left, right] = [(); 2].map(|()| self.pointer(Roots::ALL));
        self.body.summary.effects.captured |= left.roots | right.roots;
        let predicate = self.dice.pick(&[IntPredicate::Eq, IntPredicate::Ne]);
        let answer = self.b.compare(predicate, left.value, right.value);
        let answer = self.b.convert(answer, Ty::BOOL, Ty::I32, false, Flags::empty());
        self.observe_int(answer);
    }
}
