//! How a gather finds the address of each lane.

use lanehunt_ir::{BinOp, Flags, TypeId, Value};

use super::Generator;
use crate::builder::Place;
use crate::features::Feature::*;
use crate::records::Record;
use crate::ty::Ty;

/// Which lane an address is for.
#[derive(Clone, Copy)]
pub enum Lane {
    Unrolled(usize),
    Counter(Value),
}

enum Indices {
    /// `lane * stride`.
    Strided(usize),
    StridedBy(Value),
    /// A constant for each lane, in no pattern.
    Irregular(Vec<usize>),
    /// `table[lane * stride]`, perhaps computed on and extended.
    Loaded {
        table: Value,
        stride: usize,
        ty: Ty,
        step: Option<(BinOp, u128)>,
        signed: Option<bool>,
    },
}

pub struct Gather {
    base: Value,
    indices: Indices,
    /// What an index counts, and the paths from there to its fields of the gathered type.
    element: TypeId,
    fields: Vec<Vec<u32>>,
    align: u64,
    /// The field has a GEP of its own.
    in_two_steps: bool,
}

impl Generator<'_, '_> {
    /// `lanes` is the number of unrolled lanes, if it is not for a loop.
    pub(super) fn gather(&mut self, lanes: Option<usize>) -> Gather {
        let base = self.array();
        let kinds = [
            (1, None, 0),
            (4, Some(Strides), 1),
            (3, Some(RuntimeStrides), 2),
            (9, Some(Gathers), 3),
        ];
        let indices = match (self.dice.gated(&kinds), lanes) {
            (0, Some(lanes)) => {
                Indices::Irregular((0..lanes).map(|lane| lane * 8 + self.dice.below(20)).collect())
            }
            (0 | 1, _) => Indices::Strided(self.dice.pick(&[5, 2, 3, 4, 7, 9, 16, 33])),
            (2, _) => Indices::StridedBy(self.b.defined_param("stride", Ty::I64)),
            _ => self.loaded_indices(),
        };
        let own = self.b.ty(self.ty);
        let (mut element, mut fields, mut align) = (own, vec![Vec::new()], self.ty.align());
        if self.dice.uses(Structs, 80) {
            let record = Record::draw(&mut self.dice, &mut self.b, self.ty);
            (element, align) = (record.ty, if record.packed { 1 } else { align });
            fields = record.fields.into_iter().map(|field| field.path).collect();
        } else if self.dice.uses(PairArrays, 60) {
            (element, fields) = (self.b.array(own, 2), vec![vec![0], vec![1]]);
        }
        self.dice.shuffle(&mut fields);
        Gather { base, indices, element, fields, align, in_two_steps: self.dice.chance(30) }
    }

    fn loaded_indices(&mut self) -> Indices {
        let narrow = |weight, bits| (weight, Some(NarrowIndices), bits);
        let bits = self.dice.gated(&[(3, None, 64), narrow(12, 32), narrow(2, 16), narrow(2, 8)]);
        let steps = [(BinOp::And, 31), (BinOp::Add, 1), (BinOp::LShr, 2), (BinOp::Shl, 1)];
        Indices::Loaded {
            table: self.array(),
            stride: self.dice.weighted([(6, 1), (1, 2), (1, 3)]),
            ty: Ty::int(bits),
            step: self.dice.uses(ComputedIndices, 80).then(|| self.dice.pick(&steps)),
            // With neither, the GEP extends it.
            signed: self.dice.weighted([(4, Some(true)), (2, Some(false)), (1, None)]),
        }
    }

    pub(super) fn scaled(&mut self, lane: Lane, stride: usize) -> Value {
        match lane {
            Lane::Unrolled(lane) => self.index(lane * stride),
            Lane::Counter(counter) if stride == 1 => counter,
            Lane::Counter(counter) => {
                let stride = self.index(stride);
                self.b.binary(BinOp::Mul, Flags::NSW | Flags::NUW, counter, stride)
            }
        }
    }

    pub(super) fn index_of(&mut self, gather: &Gather, lane: Lane) -> Value {
        match (&gather.indices, lane) {
            (Indices::Strided(stride), _) => self.scaled(lane, *stride),
            (Indices::StridedBy(_), Lane::Unrolled(0)) => self.index(0),
            (Indices::StridedBy(stride), Lane::Unrolled(1)) => *stride,
            (Indices::StridedBy(stride), _) => {
                let lane = self.scaled(lane, 1);
                self.b.binary(BinOp::Mul, Flags::NSW, *stride, lane)
            }
            (Indices::Irregular(indices), Lane::Unrolled(lane)) => self.index(indices[lane]),
            (Indices::Irregular(_), Lane::Counter(_)) => unreachable!("a loop has no such gather"),
            (&Indices::Loaded { table, stride, ty, step, signed }, _) => {
                let at = self.scaled(lane, stride);
                let index = self.load_element(ty, table, at);
                let index = step.map_or(index, |(op, by)| self.b.binary_with(op, ty, index, by));
                signed.map_or(index, |it| self.b.convert(index, ty, Ty::I64, it, Flags::empty()))
            }
        }
    }

    /// The first `count` fields of element `index`. With two steps they share the element's GEP.
    pub(super) fn places(&mut self, gather: &Gather, index: Value, count: usize) -> Vec<Place> {
        let mut start = [gather.base, index];
        if gather.in_two_steps && !gather.fields[0].is_empty() {
            start = [self.b.gep(gather.element, Flags::INBOUNDS, &start), self.index(0)];
        }
        let place = |path: &Vec<u32>| {
            let path = path.iter().map(|&field| self.b.number(Ty::I32, field.into()));
            let operands: Vec<_> = start.into_iter().chain(path).collect();
            let pointer = self.b.gep(gather.element, Flags::INBOUNDS, &operands);
            Place { pointer, align: gather.align }
        };
        gather.fields.iter().take(count).map(place).collect()
    }
}
