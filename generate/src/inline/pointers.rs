//! Pointers to cells: where they come from, and the ways in which they travel.

use lanehunt_ir::{Access, BinOp, Flags, Op, StructBody, Type, TypeId, Value};

use super::Generator;
use super::effects::{GLOBALS, Roots};
use crate::builder::Place;
use crate::features::Feature::*;
use crate::ty::Ty;

pub const CELL_BYTES: u64 = 16;

/// The address of a cell, all of whose bytes have been written.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub value: Value,
    pub roots: Roots,
    pub align: u64,
    /// Another pointer. Whenever this is the first of two others, that is the second, and the
    /// other way round.
    pub opposite: Option<(Value, [Roots; 2])>,
}

impl Pointer {
    pub fn new(value: Value, roots: Roots, align: u64) -> Self {
        Self { value, roots, align, opposite: None }
    }

    /// `value`, which is one of these two.
    pub fn either(value: Value, [first, second]: [Self; 2]) -> Self {
        Self::new(value, first.roots | second.roots, first.align.min(second.align))
    }

    /// `values`, which are `pair` in either order.
    pub fn opposites(values: [Value; 2], pair: [Self; 2]) -> [Self; 2] {
        [0, 1].map(|at| Self {
            opposite: Some((values[1 - at], pair.map(|pointer| pointer.roots))),
            ..Self::either(values[at], pair)
        })
    }
}

/// What ends a local when the statements around it end.
pub enum Cleanup {
    EndLifetime(Value),
    RestoreStack(Value),
}

impl Generator<'_, '_> {
    /// A type that fills a cell. Padding is copied too.
    pub fn cell_type(&mut self) -> TypeId {
        let [byte, word, long] = [Ty::I8, Ty::I32, Ty::I64].map(|ty| self.b.ty(ty));
        let record =
            |fields: &[TypeId]| Type::Struct(StructBody { fields: fields.into(), packed: false });
        let ty = match self.dice.below(5) {
            0 | 1 => Type::Array { element: word, len: 4 },
            2 => Type::Array { element: byte, len: CELL_BYTES },
            3 => record(&[word, word, long]),
            _ => record(&[long, byte]),
        };
        self.b.module.types.intern(ty)
    }

    /// A pointer from among `allowed`, with at least this alignment.
    pub fn known_pointer(&mut self, allowed: Roots, align: u64) -> Option<Pointer> {
        let allowed = allowed & self.body.usable;
        if allowed.meets(Roots::GLOBALS) && align <= CELL_BYTES && self.dice.uses(Globals, 30) {
            return Some(self.global_cell());
        }
        let fits =
            |pointer: &&Pointer| (pointer.roots - allowed).is_empty() && pointer.align >= align;
        let mut fitting = self.body.pointers.iter().filter(fits);
        let count = fitting.clone().count();
        fitting.nth(self.dice.below(count)).copied()
    }

    /// Like [`Self::known_pointer`], but it may have gone through selects, arithmetic or memory.
    pub fn derived_pointer(&mut self, allowed: Roots, align: u64) -> Option<Pointer> {
        let mut pointer = self.known_pointer(allowed, align)?;
        if self.dice.uses(Selects, 30) {
            let pair = [pointer, self.known_pointer(allowed, align).unwrap_or(pointer)];
            let condition = self.condition();
            let mut select =
                |at: usize| self.b.select(condition, pair[at].value, pair[1 - at].value);
            let first = select(0);
            pointer = Pointer::either(first, pair);
            if self.dice.uses(SwappedPointers, 60) {
                let opposites = Pointer::opposites([first, select(1)], pair);
                self.body.pointers.push(opposites[1]);
                pointer = opposites[0];
            }
            self.body.pointers.push(pointer);
        }
        if self.dice.chance(8) {
            let inside = self.offset(pointer.value, 4);
            pointer = Pointer::new(self.offset(inside, -4), pointer.roots, pointer.align);
        }
        if !self.body.is_plain && self.dice.uses(Captures, 12) {
            let ptr = self.b.module.types.ptr();
            let (slot, root) = (self.static_alloca(ptr, 8), self.new_root());
            self.store_pointer(pointer, slot, root);
            pointer = Pointer::new(self.load_pointer(slot, root), pointer.roots, pointer.align);
            self.body.pointers.push(pointer);
        }
        Some(pointer)
    }

    pub fn pointer(&mut self, allowed: Roots) -> Pointer {
        self.derived_pointer(allowed, 1).unwrap_or_else(|| self.local(4))
    }

    /// The roots that end when the function returns.
    pub fn frame(&self) -> Roots {
        Roots::LOCALS | self.body.summary.signature.copies()
    }

    /// A pointer that outlives the function.
    pub fn outer_pointer(&mut self) -> Pointer {
        self.derived_pointer(Roots::ALL - self.frame(), 4).unwrap_or_else(|| self.global_cell())
    }

    fn global_cell(&mut self) -> Pointer {
        let index = self.dice.weighted([(6, 0), (2, 1), (1, GLOBALS - 1)]);
        let value = self.globals[index].unwrap_or_else(|| {
            let ty = self.cell_type();
            self.b.variable(ty, CELL_BYTES)
        });
        self.globals[index] = Some(value);
        Pointer::new(value, Roots::global(index), CELL_BYTES)
    }

    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        let (byte, bytes) = (self.b.ty(Ty::I8), self.b.number(Ty::I64, bytes as u128));
        let flags = self.dice.pick(&[Flags::INBOUNDS, Flags::empty()]);
        self.b.gep(byte, flags, &[base, bytes])
    }

    pub fn store_pointer(&mut self, pointer: Pointer, slot: Value, slot_root: Roots) {
        self.b.store(pointer.value, Place { pointer: slot, align: 8 });
        self.touch(Roots::NONE, slot_root);
        self.body.summary.effects.captured |= pointer.roots;
    }

    pub fn load_pointer(&mut self, slot: Value, slot_root: Roots) -> Value {
        let (ptr, access) =
            (self.b.module.types.ptr(), Access { align: Some(8), ..Access::default() });
        let value = self.b.push(Op::Load(access), ptr, Flags::empty(), &[slot]);
        self.touch(slot_root, Roots::NONE);
        value
    }

    pub fn new_root(&mut self) -> Roots {
        self.body.locals += 1;
        Roots::local(self.body.locals - 1)
    }

    fn alloca(&mut self, allocated: TypeId, align: u64, count: &[Value]) -> Value {
        let ptr = self.b.module.types.ptr();
        self.b.push(Op::Alloca { allocated, align: Some(align) }, ptr, Flags::empty(), count)
    }

    /// An alloca at the start of the function.
    pub fn static_alloca(&mut self, allocated: TypeId, align: u64) -> Value {
        let value = self.alloca(allocated, align, &[]);
        let (function, block) = (&mut self.b.function, self.b.block);
        let inst = function.blocks[block].insts.pop().expect("it was just added");
        function.blocks[function.order[0]].insts.insert(0, inst);
        value
    }

    /// A new cell on the stack. It may be the second of its alloca, and the first is offered too.
    pub fn local(&mut self, align: u64) -> Pointer {
        let align = align.max(self.dice.weighted([(4, 4), (1, 8), (2, 16), (1, 32)]));
        let cells = if align <= CELL_BYTES && self.dice.chance(20) { 2 } else { 1 };
        let mut ty = self.cell_type();
        if cells > 1 {
            ty = self.b.module.types.intern(Type::Array { element: ty, len: cells });
        }
        let (value, is_short_lived) = self.stack_space(ty, align);
        self.fill(Place { pointer: value, align }, cells * CELL_BYTES);
        let first = self.body.pointers.len();
        for cell in 0..cells {
            let value = if cell == 0 { value } else { self.offset(value, CELL_BYTES as i64) };
            let pointer = Pointer::new(value, self.new_root(), align);
            self.body.short_lived |= if is_short_lived { pointer.roots } else { Roots::NONE };
            self.body.pointers.push(pointer);
        }
        self.body.pointers[first + cells as usize - 1]
    }

    /// Room for a `ty`, and whether it lasts only as long as the statements around it.
    fn stack_space(&mut self, ty: TypeId, align: u64) -> (Value, bool) {
        if self.dice.uses(DynamicAllocas, 60) {
            if self.dice.chance(40) {
                let (name, ptr) = (self.since(18, "llvm.stacksave"), self.b.module.types.ptr());
                let saved = self.b.call(&name, ptr, Flags::empty(), &[]);
                self.body.cleanups.push(Cleanup::RestoreStack(saved));
            }
            let seed = self.defined_int();
            let bit = self.b.binary_with(BinOp::And, Ty::I32, seed, 1);
            let count = self.b.binary_with(BinOp::Add, Ty::I32, bit, 1);
            return (self.alloca(ty, align, &[count]), true);
        }
        if self.dice.uses(LateAllocas, 70) {
            return (self.alloca(ty, align, &[]), true);
        }
        let value = self.static_alloca(ty, align);
        let has_markers = self.dice.uses(Lifetimes, 60);
        if has_markers {
            self.b.call("llvm.lifetime.start.p0", TypeId::VOID, Flags::empty(), &[value]);
            self.body.cleanups.push(Cleanup::EndLifetime(value));
        }
        (value, has_markers)
    }

    /// The name of an intrinsic that is overloaded on its pointer from `release` on.
    pub fn since(&self, release: u32, name: &str) -> String {
        format!("{name}{}", if self.llvm.0 >= release { ".p0" } else { "" })
    }

    /// Ends the locals that have been made since there were so many cleanups.
    pub fn clean_up(&mut self, kept: usize) {
        for cleanup in self.body.cleanups.split_off(kept).into_iter().rev() {
            let (name, value) = match cleanup {
                Cleanup::EndLifetime(local) => ("llvm.lifetime.end.p0".to_owned(), local),
                Cleanup::RestoreStack(saved) => (self.since(18, "llvm.stackrestore"), saved),
            };
            self.b.call(&name, TypeId::VOID, Flags::empty(), &[value]);
        }
    }
}
