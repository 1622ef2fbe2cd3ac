//! Access patterns. With small inputs no address is below the start of its array.

use lanehunt_ir::BinOp::{self, Add, And, LShr, Mul, Or, Shl, Sub, UDiv, URem};
use lanehunt_ir::{Flags, IntPredicate, Value};

use super::Generator;
use super::memory::Address;
use crate::builder::Place;
use crate::features::Feature::*;
use crate::operations::Operation;
use crate::records::{Field, Record};
use crate::ty::Ty;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Load,
    Store,
}

impl Generator<'_, '_> {
    /// Where one `ty` is loaded or stored in this iteration.
    pub(super) fn address(&mut self, ty: Ty, usage: Use) -> Address {
        self.requests += 1;
        if self.searching && self.dice.chance(95) {
            return self.consecutive(ty, usage);
        }
        let (uniform, indirect) = match usage {
            Use::Load => (UniformLoads, Gathers),
            Use::Store => (UniformStores, Scatters),
        };
        let room = usize::from(self.has_room());
        let make = self.dice.gated::<fn(&mut Self, Ty, Use) -> Address>(&[
            (10, None, Self::consecutive),
            (9, Some(uniform), Self::uniform_address),
            (12, Some(ReverseAccesses), |g, ty, _| {
                let (array, index) = (g.new_array(ty, false), g.mirrored_index());
                g.element(array, index)
            }),
            (12, Some(Strides), |g, ty, _| {
                let stride = g.dice.pick(&[2, 2, 3, 4, 5, 7, 8, 9, 16, 33]);
                let (array, index) = (g.new_array(ty, false), g.scaled_index(stride));
                g.element(array, index)
            }),
            (12, Some(RuntimeStrides), Self::runtime_strided),
            (12, Some(Structs), |g, ty, _| {
                let fields = g.fields(ty);
                g.dice.pick(&fields)
            }),
            (14 * room, Some(indirect), |g, ty, _| g.indirect(ty)),
            (12 * room, Some(ComputedIndices), Self::computed),
            (12, Some(HugeOffsets), Self::huge),
            (10 * room, Some(ForkedPointers), Self::forked),
            (10, Some(PointerInductions), Self::walked),
        ]);
        make(self, ty, usage)
    }

    fn element(&mut self, array: usize, index: Value) -> Address {
        let flags = self.dice.gep_flags(true);
        self.element_with(array, index, flags)
    }

    fn element_with(&mut self, array: usize, index: Value, flags: Flags) -> Address {
        let element = self.b.ty(self.memory.arrays[array].element);
        let pointer = self.b.gep(element, flags, &[self.memory.arrays[array].base, index]);
        self.at(array, pointer)
    }

    fn at(&self, array: usize, pointer: Value) -> Address {
        let align = self.memory.arrays[array].element.align();
        Address { place: Place { pointer, align }, array: Some(array), tag: None }
    }

    /// Arithmetic on an index, which small inputs never make wrap.
    fn index_step(&mut self, op: BinOp, left: Value, right: u128) -> Value {
        let (both, none) = (Flags::NUW | Flags::NSW, Flags::empty());
        let flags = self.dice.weighted([(6, both), (3, Flags::NSW), (1, Flags::NUW), (1, none)]);
        let right = self.b.number(Ty::I64, right);
        self.b.binary(op, flags, left, right)
    }

    fn scaled_index(&mut self, stride: u128) -> Value {
        let index =
            if self.dice.uses(ReverseAccesses, 50) { self.mirrored_index() } else { self.index };
        if stride.is_power_of_two() && self.dice.chance(70) {
            self.index_step(Shl, index, stride.ilog2().into())
        } else {
            self.index_step(Mul, index, stride)
        }
    }

    /// One of the arrays that are walked an element at a time.
    fn earlier_array(&mut self, ty: Ty) -> Option<usize> {
        let arrays = self.memory.arrays.iter().enumerate();
        let fitting: Vec<_> =
            arrays.filter(|(_, it)| it.consecutive && it.element == ty).map(|(at, _)| at).collect();
        (!fitting.is_empty()).then(|| self.dice.pick(&fitting))
    }

    /// The next element of a new array, or one at some distance in an array that is in use.
    pub(super) fn consecutive(&mut self, ty: Ty, _: Use) -> Address {
        let (array, offset) = match self.earlier_array(ty) {
            Some(array) if !self.is_global(array) && self.dice.uses(SymbolicDistances, 65) => {
                let distance = self.b.defined_param("distance", Ty::I64);
                let index = self.b.binary(Add, Flags::NSW, self.index, distance);
                return self.element_with(array, index, Flags::INBOUNDS);
            }
            Some(array) if self.dice.uses(Dependences, 60) => {
                (array, self.dice.pick(&[1, 2, 3, 4, 4, 5, 7, 8, 8, 16, 17, 32]))
            }
            Some(array) if self.dice.uses(InPlace, 60) => (array, 0),
            _ => {
                let ahead = if self.dice.allows(Dependences) { 8 } else { 0 };
                let offset = self.dice.weighted([(14, 0), (1, 1), (1, 3), (ahead, 8)]);
                (self.new_consecutive_array(ty), offset)
            }
        };
        if let Some(bound) = self.bound {
            let extent = &mut self.memory.arrays[array].extent;
            *extent = (bound + offset).max(*extent);
        }
        let index = match offset {
            // In the iterations that the guard leaves out, this index is poison or out of bounds.
            0 if self.floor > 0 => self.index_step(Sub, self.index, self.floor),
            0 => self.index,
            _ => self.index_step(Add, self.index, offset.into()),
        };
        self.element(array, index)
    }

    /// The same address in every iteration, computed before the loop or in it.
    pub(super) fn uniform_address(&mut self, ty: Ty, usage: Use) -> Address {
        match self.memory.slot {
            Some((stored, slot)) if stored == ty && self.dice.uses(Dependences, 40) => return slot,
            _ => {}
        }
        let array = match self.earlier_array(ty) {
            Some(array) if self.dice.uses(Dependences, 25) => array,
            _ => self.new_array(ty, false),
        };
        let offset = self.dice.pick(&[0, 0, 1, 5]);
        let extent = &mut self.memory.arrays[array].extent;
        *extent = (offset + 1).max(*extent);
        let index = self.b.number(Ty::I64, offset.into());
        let slot = match offset {
            0 => self.at(array, self.memory.arrays[array].base),
            _ if self.dice.chance(40) => return self.element(array, index),
            _ => self.within(self.preheader, |g| g.element(array, index)),
        };
        if usage == Use::Store {
            self.memory.slot = Some((ty, slot));
        }
        slot
    }

    fn runtime_strided(&mut self, ty: Ty, _: Use) -> Address {
        let irregular = self.dice.chance(60);
        let (array, width) = (self.new_array(ty, irregular), self.dice.pick(&[Ty::I64, Ty::I32]));
        let stride = self.b.defined_param("stride", width);
        let stride = self.within(self.preheader, |g| {
            // The pass versions the loop for a stride of one only if the stride is a bare value.
            let bare = g.dice.chance(60);
            let stride = if bare { stride } else { g.b.binary_with(And, width, stride, 7) };
            g.b.convert(stride, width, Ty::I64, true, Flags::empty())
        });
        let flags = self.dice.pick(&[Flags::NSW, Flags::NSW, Flags::empty()]);
        let (index, flags) =
            (self.b.binary(Mul, flags, self.index, stride), self.dice.gep_flags(false));
        self.element_with(array, index, flags)
    }

    /// The members of an interleave group, or the fields of a struct, perhaps with gaps.
    pub(super) fn group(&mut self, ty: Ty, factor: usize) -> Vec<Address> {
        let mut members =
            if self.dice.uses(Structs, 70) { self.fields(ty) } else { self.neighbours(ty, factor) };
        while members.len() > 1 && self.dice.uses(Gaps, 45) {
            members.remove(self.dice.below(members.len()));
        }
        members
    }

    fn neighbours(&mut self, ty: Ty, factor: usize) -> Vec<Address> {
        let (array, first) = (self.new_array(ty, false), self.scaled_index(factor as u128));
        let start = self.element(array, first);
        let (byte, style) = (self.b.ty(Ty::I8), self.dice.below(3));
        let member = |at: u128| match style {
            0 => {
                let index = self.index_step(Add, first, at);
                self.element(array, index)
            }
            1 if factor.is_power_of_two() => {
                let at = self.b.number(Ty::I64, at);
                let index = self.b.binary(Or, Flags::DISJOINT, first, at);
                self.element(array, index)
            }
            _ => {
                let offset = self.b.number(Ty::I64, at * u128::from(ty.size()));
                let pointer =
                    self.b.gep(byte, self.dice.gep_flags(true), &[start.place.pointer, offset]);
                self.at(array, pointer)
            }
        };
        [start].into_iter().chain((1..factor as u128).map(member)).collect()
    }

    /// The fields of type `ty` in this iteration's element of an array of structs.
    fn fields(&mut self, ty: Ty) -> Vec<Address> {
        let record = Record::draw(&mut self.dice, &mut self.b, ty);
        let indirect = self.has_room() && self.dice.uses(Gathers, 50);
        let index = match indirect {
            true => self.loaded_index(),
            false if self.dice.uses(ReverseAccesses, 40) => self.mirrored_index(),
            false => self.index,
        };
        let array = self.new_array(ty, indirect);
        let (mut source, mut start) = (record.ty, vec![self.memory.arrays[array].base]);
        if self.dice.chance(30) {
            source = self.b.array(source, 100);
            start.push(self.b.number(Ty::I64, 0));
        }
        start.push(index);
        let offsets = record.fields.iter().map(|field| field.offset);
        let node = self.dice.allows(Tbaa).then(|| self.record_node(ty, offsets));
        let address = |field: &Field| {
            let mut operands = start.clone();
            operands.extend(field.path.iter().map(|&at| self.b.number(Ty::I32, at.into())));
            let pointer = self.b.gep(source, self.dice.gep_flags(true), &operands);
            let place = Place { pointer, align: if record.packed { 1 } else { ty.align() } };
            let tag = node.map(|node| self.tag(node, ty, field.offset));
            Address { place, array: Some(array), tag }
        };
        record.fields.iter().map(address).collect()
    }

    fn loaded_index(&mut self) -> Value {
        let ty = Ty::int(self.dice.pick(&[32, 32, 64, 16, 8]));
        let array = self.new_array(ty, true);
        let address = self.element(array, self.index);
        let mut index = self.load(ty, address);
        if ty != Ty::I8 && self.dice.chance(60) {
            index = self.b.binary_with(And, ty, index, self.dice.pick(&[63, 7, 255]));
        }
        self.b.convert(index, ty, Ty::I64, ty != Ty::I8 && self.dice.chance(60), Flags::empty())
    }

    pub(super) fn indirect(&mut self, ty: Ty) -> Address {
        let (index, array) = (self.loaded_index(), self.new_array(ty, true));
        self.element(array, index)
    }

    /// An index that repeats, wraps, or is any expression at all.
    fn computed(&mut self, ty: Ty, _: Use) -> Address {
        let index = match self.dice.below(8) {
            0 => self.b.binary_with(And, Ty::I64, self.index, self.dice.pick(&[3, 1, 7, 15])),
            1 => self.b.binary_with(LShr, Ty::I64, self.index, self.dice.pick(&[1, 2, 3])),
            2 => {
                let op = self.dice.pick(&[UDiv, URem]);
                self.b.binary_with(op, Ty::I64, self.index, self.dice.pick(&[2, 3, 4, 8]))
            }
            3 => {
                let narrow = self.b.convert(self.index, Ty::I64, Ty::I8, false, Flags::empty());
                let ahead = self.b.binary_with(Add, Ty::I8, narrow, self.dice.pick(&[0, 100, 200]));
                self.b.convert(ahead, Ty::I8, Ty::I64, false, Flags::empty())
            }
            _ => {
                let any = self.clean_expression(Ty::I64, 2);
                self.b.binary_with(And, Ty::I64, any, 31)
            }
        };
        // Only the lanes of this are needed, so the pass tends to replicate it.
        let index = if self.dice.chance(35) {
            let any = match self.dice.chance(30) {
                true => Operation::Freeze.emit(&mut self.b, Ty::I64, Flags::empty(), &[index]),
                false => self.cleanly(|g| g.operation_on(Ty::I64, index, 0)),
            };
            self.b.binary_with(And, Ty::I64, any, 63)
        } else {
            index
        };
        let array = self.new_array(ty, true);
        self.element(array, index)
    }

    /// Offsets and strides that overflow the pass's own arithmetic.
    fn huge(&mut self, ty: Ty, _: Use) -> Address {
        let array = self.new_array(ty, false);
        let power = 1u128 << self.dice.pick(&[60, 31, 32, 33, 61, 62, 63]);
        let huge = self.dice.pick(&[power, power.wrapping_neg(), power - 1]);
        let index = match self.dice.below(6) {
            0 | 1 => {
                let back = self.b.number(Ty::I64, huge.wrapping_neg());
                let far =
                    self.within(self.preheader, |g| g.element_with(array, back, Flags::empty()));
                self.memory.arrays[array].base = far.place.pointer;
                self.b.binary_with(Add, Ty::I64, self.index, huge)
            }
            2 | 3 => {
                let flags = self.new_array(Ty::I8, true);
                let flag = self.element(flags, self.index);
                let flag = self.load(Ty::I8, flag);
                let near = self.b.compare_with(IntPredicate::Ne, Ty::I8, flag, 0xa7);
                let offsets =
                    [self.dice.below(9) as u128, huge].map(|it| self.b.number(Ty::I64, it));
                let offset = self.b.select(near, offsets[0], offsets[1]);
                self.b.binary(Add, Flags::empty(), self.index, offset)
            }
            // In bytes this stride wraps around to a small one.
            4 => {
                let stride = (1 << 64) / u128::from(ty.size()) + self.dice.between(1, 2) as u128;
                self.b.binary_with(Mul, Ty::I64, self.index, stride)
            }
            _ => {
                let shift = self.dice.pick(&[16, 28, 31, 32]);
                self.index_step(Shl, self.index, shift)
            }
        };
        self.element_with(array, index, Flags::empty())
    }

    /// One of two addresses, by a select or a phi.
    fn forked(&mut self, ty: Ty, usage: Use) -> Address {
        let arm = |g: &mut Self| {
            let uniform = usage == Use::Load && g.dice.chance(30);
            let address =
                if uniform { g.uniform_address(ty, usage) } else { g.consecutive(ty, usage) };
            address.place.pointer
        };
        let pointer = if self.guards < 2 && self.dice.chance(50) {
            self.merge(|g, _| Some(arm(g)), true).expect("every arm has a pointer")
        } else {
            let (condition, then, otherwise) = (self.condition(), arm(self), arm(self));
            self.b.select(condition, then, otherwise)
        };
        Address { place: Place { pointer, align: ty.align() }, array: None, tag: None }
    }

    /// A pointer that is itself an induction.
    pub(super) fn walked(&mut self, ty: Ty, _: Use) -> Address {
        let array = self.new_array(ty, false);
        let step = self.dice.weighted([(6, 1), (2, u128::MAX), (1, 2), (1, 3)]);
        let mut start = self.memory.arrays[array].base;
        if step == u128::MAX {
            start = self.within(self.preheader, |g| g.element(array, g.limit)).place.pointer;
        }
        let (phi, element) = (self.header_phi(start), self.b.ty(ty));
        let (flags, step) = (self.dice.gep_flags(step != u128::MAX), self.b.number(Ty::I64, step));
        let next = self.within(self.header, |g| g.b.gep(element, flags, &[phi, step]));
        self.carried.push((phi, next));
        if self.dice.uses(ExternalUses, 40) {
            let value = self.dice.pick(&[next, phi]);
            self.keep(value);
        }
        let pointer = self.dice.pick(&[phi, phi, next]);
        self.at(array, pointer)
    }
}
