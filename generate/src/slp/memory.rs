//! The addresses of a bundle's loads and stores.
//!
//! Each pointer holds elements of one type and no offset is negative, so a large enough object,
//! aligned as claimed, makes every access defined.

use lanehunt_ir::{Attr, BinOp, Flags, StructBody, Type, Value};

use super::Generator;
use crate::builder::Place;
use crate::features::Feature::*;
use crate::ty::Ty;

/// The elements of a global array.
const GLOBAL_LENGTH: usize = 96;

pub struct Array {
    base: Value,
    element: Ty,
    align: u64,
    /// One past the last element that is accessed at a constant index.
    extent: usize,
    written: bool,
}

impl Generator<'_, '_> {
    pub(super) fn places_to_load(&mut self, ty: Ty, count: usize) -> Vec<Place> {
        let make = self.dice.gated::<fn(&mut Self, Ty, usize) -> Vec<Place>>(&[
            (10, None, |g, ty, count| g.constant_places(ty, (0..count).collect(), false)),
            (18, Some(Strides), |g, ty, count| {
                let indices = g.strided_indices(count);
                g.constant_places(ty, indices, false)
            }),
            (18, Some(RuntimeStrides), Self::runtime_strided),
            (12, Some(Gathers), Self::gathered),
            (10, Some(Structs), Self::fields),
        ]);
        make(self, ty, count)
    }

    pub(super) fn places_to_store(&mut self, ty: Ty, count: usize) -> Vec<Place> {
        let make = self.dice.gated::<fn(&mut Self, Ty, usize) -> Vec<Place>>(&[
            (30, None, |g, ty, count| {
                let mut indices: Vec<_> = (0..count).collect();
                if g.dice.uses(PermutedScalars, 35) {
                    g.permute(&mut indices);
                }
                if count > 4 && g.dice.uses(RepeatedScalars, 15) {
                    indices[g.dice.below(count)] = g.dice.below(count);
                }
                g.constant_places(ty, indices, true)
            }),
            (2, Some(Strides), |g, ty, count| {
                let indices = g.strided_indices(count);
                g.constant_places(ty, indices, true)
            }),
            (1, Some(RuntimeStrides), Self::runtime_strided),
            (6, Some(Structs), Self::fields),
        ]);
        make(self, ty, count)
    }

    /// A place that a single value is stored to.
    pub(super) fn slot(&mut self, ty: Ty) -> Place {
        self.constant_places(ty, vec![0], true)[0]
    }

    /// The start of a new pointer's object.
    pub(super) fn place_of_own(&mut self, ty: Ty) -> Place {
        Place { pointer: self.pointer(), align: ty.align() }
    }

    fn pointer(&mut self) -> Value {
        let ptr = self.b.module.types.ptr();
        let pointer = self.b.param("p", ptr);
        // Stores between loads stop most trees unless the pass can tell the objects apart.
        let noalias = if self.dice.allows(Interleaving) { 70 } else { 30 };
        if self.dice.chance(noalias) {
            self.b.promise(pointer, Attr::Flag("noalias".into()));
        }
        if self.dice.uses(ParameterAttributes, 30) {
            self.b.promise(pointer, Attr::Flag("noundef".into()));
        }
        pointer
    }

    /// Groups of neighbours a stride apart, perhaps backwards, or with one lane off by one.
    fn strided_indices(&mut self, count: usize) -> Vec<usize> {
        let group = self.dice.pick(&[1, 1, 1, 2, 2, 4, 3]).min(count.div_ceil(2));
        let stride = group + self.dice.pick(&[1, 1, 2, 3, 4, 7, group, 15, 38]);
        let mut indices: Vec<_> = (0..count).map(|at| at / group * stride + at % group).collect();
        self.disturb(&mut indices, group);
        indices
    }

    fn disturb(&mut self, indices: &mut [usize], group: usize) {
        let count = indices.len();
        match self.dice.below(10) {
            0..4 => {}
            4 | 5 => indices.reverse(),
            6 => {
                indices.reverse();
                indices.chunks_mut(group).for_each(<[usize]>::reverse);
            }
            7 => self.permute(indices),
            8 => indices[self.dice.below(count)] += 1,
            _ => indices[self.dice.below(count)..].iter_mut().for_each(|index| *index += 1),
        }
    }

    /// An array that has room for `span` elements, and the index to start at.
    fn array(&mut self, ty: Ty, span: usize, writes: bool) -> (usize, usize) {
        let in_place = self.dice.uses(InPlace, 60);
        let fits = |array: &Array| {
            let bounded = matches!(array.base, Value::Const(_));
            array.element == ty
                && (in_place || array.written == writes)
                && !(bounded && array.extent + span + 1 > GLOBAL_LENGTH)
        };
        if let Some(found) = self.arrays.iter().rposition(fits)
            && (in_place || self.dice.chance(50))
        {
            let extent = self.arrays[found].extent;
            let overlapping = self.dice.pick(&[0, 0, 1, extent / 2, extent - 1]);
            let overlaps = in_place || !writes && self.dice.chance(40);
            return (found, if overlaps { overlapping } else { extent });
        }
        let start = self.dice.pick(&[0, 0, 0, 0, 1, 3, 4]);
        let mut align = ty.align();
        let base = if start + span <= GLOBAL_LENGTH && self.dice.uses(Globals, 60) {
            let element = self.b.ty(ty);
            let array =
                self.b.module.types.intern(Type::Array { element, len: GLOBAL_LENGTH as u64 });
            align = 16;
            self.b.variable(array, align)
        } else {
            let pointer = self.pointer();
            if self.dice.uses(ParameterAttributes, 35) {
                align = self.dice.pick(&[16, 32, 64]);
                self.b.promise(pointer, Attr::Int("align".into(), align));
            } else if self.dice.chance(6) {
                align = 1;
            }
            pointer
        };
        self.arrays.push(Array { base, element: ty, align, extent: 0, written: writes });
        (self.arrays.len() - 1, start)
    }

    fn constant_places(&mut self, ty: Ty, indices: Vec<usize>, writes: bool) -> Vec<Place> {
        let span = indices.iter().max().map_or(1, |last| last + 1);
        let (array, start) = self.array(ty, span, writes);
        let array = &mut self.arrays[array];
        array.extent = array.extent.max(start + span);
        let (mut base, mut align) = (array.base, array.align);
        let flags = self.gep_flags();
        if let (Some(counter), Value::Param(_)) = (self.counter, base) {
            let step = self.dice.pick(&[span, span, 1]);
            let offset = self.b.binary_with(BinOp::Mul, Ty::I64, counter, step as u128);
            base = self.element_at(ty, flags, base, offset);
            align = align.min(ty.align());
        }
        let (unit, scale) = if self.dice.chance(30) { (Ty::I8, ty.size()) } else { (ty, 1) };
        let place = |index: usize| {
            let index = (start + index) as u64;
            if index == 0 {
                return Place { pointer: base, align };
            }
            let offset = self.b.number(Ty::I64, (index * scale).into());
            let pointer = self.element_at(unit, flags, base, offset);
            Place { pointer, align: align.min(1 << (index * ty.size()).trailing_zeros()) }
        };
        indices.into_iter().map(place).collect()
    }

    fn runtime_strided(&mut self, ty: Ty, count: usize) -> Vec<Place> {
        const STRIDES: u128 = 16;
        let Place { pointer: mut base, align } = self.place_of_own(ty);
        let flags = self.gep_flags();
        let mut stride = self.control_bits(STRIDES - 1);
        if self.dice.chance(25) {
            // The stride may now be negative, so start far enough in.
            stride = self.b.binary_with(BinOp::Sub, Ty::I64, stride, STRIDES / 2);
            let middle = self.b.number(Ty::I64, STRIDES / 2 * (count as u128 + 1));
            base = self.element_at(ty, flags, base, middle);
        }
        let group = self.dice.pick(&[1, 1, 1, 2, 2, 4]).min(count.div_ceil(2));
        let mut indices: Vec<_> = (0..count).collect();
        self.disturb(&mut indices, group);
        let mut rows = vec![base];
        let chained = self.dice.chance(35);
        for row in 1..=count / group {
            rows.push(if chained {
                self.element_at(ty, flags, rows[row - 1], stride)
            } else {
                let offset = self.b.binary_with(BinOp::Mul, Ty::I64, stride, row as u128);
                self.element_at(ty, flags, base, offset)
            });
        }
        let place = |index: usize| {
            let mut pointer = rows[index / group];
            if !index.is_multiple_of(group) {
                let column = self.b.number(Ty::I64, (index % group) as u128);
                pointer = self.element_at(ty, flags, pointer, column);
            }
            Place { pointer, align }
        };
        indices.into_iter().map(place).collect()
    }

    /// Elements at indices that are themselves a small tree.
    fn gathered(&mut self, ty: Ty, count: usize) -> Vec<Place> {
        let loaded = Ty::int(self.dice.pick(&[8, 32, 16, 64]));
        let index = Ty::int(self.dice.pick(&[64, 64, 32, 16]).max(loaded.bits()));
        // A fresh array, since a store of poison to it would make the gather undefined.
        let table = self.place_of_own(loaded);
        let Place { pointer: base, align } = self.place_of_own(ty);
        let flags = self.gep_flags();
        // A mask of 255 sets the sign bit of an index that the pass narrows to a byte.
        let mask = self.dice.pick(&[255, 15, 63, 255]);
        let scale =
            self.dice.pick(&[None, None, Some(BinOp::Add), Some(BinOp::Shl), Some(BinOp::Mul)]);
        let constant_lane = self.dice.uses(ConstantLanes, 40).then(|| self.dice.below(count));
        let place = |lane: usize| {
            let entry = self.nth(table, loaded, lane);
            let value = self.b.load(loaded, entry);
            let mut value = self.b.convert(value, loaded, index, false, Flags::empty());
            if (loaded.bits(), mask) != (8, 255) {
                value = self.b.binary_with(BinOp::And, index, value, mask);
            }
            if let Some(op) = scale {
                value = self.b.binary_with(op, index, value, lane as u128 % 3 + 1);
            }
            if constant_lane == Some(lane) {
                value = self.b.number(Ty::I64, lane as u128);
            }
            Place { pointer: self.element_at(ty, flags, base, value), align }
        };
        (0..count).map(place).collect()
    }

    /// Fields of an array of structs, in which other fields may leave gaps.
    fn fields(&mut self, ty: Ty, count: usize) -> Vec<Place> {
        let Place { pointer: base, align } = self.place_of_own(ty);
        let flags = self.gep_flags();
        let run = self.dice.pick(&[count, count, count.div_ceil(2), 2, 1]).min(8);
        let (element, nested) = (self.b.ty(ty), self.dice.chance(30));
        let mut fields = if nested {
            vec![self.b.module.types.intern(Type::Array { element, len: run as u64 })]
        } else {
            vec![element; run]
        };
        let other = self.b.ty(Ty::int(self.dice.pick(&[8, 16, 32, 64])));
        let first = usize::from(self.dice.chance(40));
        fields.splice(..0, vec![other; first]);
        fields.extend(self.dice.chance(30).then_some(other));
        let packed = self.dice.chance(15);
        let record = self.b.module.types.intern(Type::Struct(StructBody { fields, packed }));
        let place = |lane: usize| {
            let mut operands = vec![base, self.b.number(Ty::I64, (lane / run) as u128)];
            let path: &[usize] = if nested { &[first, lane % run] } else { &[first + lane % run] };
            operands.extend(path.iter().map(|&step| self.b.number(Ty::I32, step as u128)));
            Place {
                pointer: self.b.gep(record, flags, &operands),
                align: if packed { 1 } else { align },
            }
        };
        (0..count).map(place).collect()
    }

    /// Stores a bundle of addresses, which become one `getelementptr` of vectors.
    pub(super) fn store_pointers(&mut self, ty: Ty, count: usize) {
        let index = Ty::int(self.dice.pick(&[64, 64, 32, 16]));
        let mut indices = self.root(index, count);
        if self.dice.uses(ConstantLanes, 60) {
            for at in self.some_lanes(count) {
                let offset = self.dice.below(4);
                indices[at] = self.b.number(Ty::I64, offset as u128);
            }
        }
        let bases = [self.pointer(), self.pointer()];
        let mut bases = self.splat_or_each(count, |g| g.dice.pick(&bases));
        // Nothing is read through these, so nothing would keep `inbounds` from making poison.
        let flags = self.dice.pick(&[Flags::empty(), Flags::empty(), Flags::NUW, Flags::NUSW]);
        let copied = self.dice.uses(CopiedLanes, 60).then(|| self.dice.below(count));
        for at in (0..count).filter(|&at| copied != Some(at)) {
            bases[at] = self.element_at(ty, flags, bases[at], indices[at]);
        }
        // An array of their own, so that no pointer is read back as an integer.
        let table = self.place_of_own(Ty::I64);
        for (at, address) in bases.into_iter().enumerate() {
            let place = self.nth(table, Ty::I64, at);
            self.b.store(address, place);
        }
    }

    fn nth(&mut self, first: Place, ty: Ty, index: usize) -> Place {
        let index = self.b.number(Ty::I64, index as u128);
        Place { pointer: self.element_at(ty, Flags::INBOUNDS, first.pointer, index), ..first }
    }

    fn gep_flags(&mut self) -> Flags {
        self.dice.weighted([(3, Flags::INBOUNDS), (1, Flags::empty())])
    }

    fn element_at(&mut self, ty: Ty, flags: Flags, base: Value, index: Value) -> Value {
        let source = self.b.ty(ty);
        self.b.gep(source, flags, &[base, index])
    }

    /// Marks some arrays dereferenceable, which lets the pass load their gaps and beyond.
    pub(super) fn promise_extents(&mut self) {
        for array in &self.arrays {
            if self.dice.uses(ParameterAttributes, 50) {
                let extent = array.extent;
                let elements =
                    self.dice.pick(&[extent, extent + 1, extent.next_power_of_two(), extent * 2]);
                let bytes = elements as u64 * array.element.size();
                self.b.promise(array.base, Attr::Int("dereferenceable".into(), bytes));
            }
        }
    }
}
