//! Ordinary inputs: separate arrays of small numbers, and counts that get a vector loop going.

use lanehunt_interpreter::{
    AddressSpace, Input, InputObject, Lane, Machine, ObjectName, Site, Stop, Supplier,
};
use lanehunt_semantics::{Format, Scalar, Shapes, scalars};

use crate::Code;

/// A trip count that fills several iterations of the widest loop.
const LONG: u128 = 512;
/// Only the first few integers take turns at being the trip count.
const MOST_COUNTS: usize = 6;

/// Fills memory. Its integers are good indices, and its floats neither vanish nor turn subnormal.
pub(crate) struct Filler(fastrand::Rng);

impl Filler {
    pub fn new() -> Self {
        Self(fastrand::Rng::with_seed(0))
    }
}

impl Supplier for Filler {
    fn draw(&mut self, input: &mut Input, _: Option<Site>, scalar: Scalar) -> Lane {
        let one = |format: Format| (format.infinity() >> 1) & format.infinity();
        match scalar.format() {
            Some(format) => {
                Lane::new((one(format) | self.0.u64(..8) << (format.fraction_bits() - 3)).into())
            }
            None if scalar.is_ptr() => {
                let Some(room) = AddressSpace::new(scalar).free_room(input) else {
                    return Lane::default();
                };
                let object = InputObject::elastic(ObjectName::Anonymous, room);
                Lane::pointer(object.bytes.start, input.add_object(object))
            }
            None => Lane::new(u128::from(self.0.u8(..64)) & scalar.ones()),
        }
    }
}

pub(crate) fn machine<'m>(code: Code<'m>, vscale: u32) -> Machine<'m> {
    Machine::new(Shapes { module: code.module, vscale })
}

/// Inputs for `code` that differ in their integer arguments. Which of those is a count, a start or
/// a stride is not known, so each in turn is long while the others are small.
pub(crate) fn inputs(code: Code, vscale: u32) -> Result<Vec<Input>, Stop> {
    let shapes = Shapes { module: code.module, vscale };
    let (mut base, mut filler, mut integers) = (Input::default(), Filler::new(), Vec::new());
    for param in &code.function().params {
        let fields = shapes.fields(param.ty)?;
        for scalar in scalars(&fields) {
            if matches!(scalar, Scalar::Int(2..)) && code.lanes(param.ty).is_none() {
                integers.push((base.arguments.len(), scalar));
            }
            let lane = filler.draw(&mut base, None, scalar);
            base.arguments.push(lane);
        }
    }
    let input = |value_of: &dyn Fn(usize) -> u128| {
        let mut input = base.clone();
        for (number, &(at, scalar)) in integers.iter().enumerate() {
            input.arguments[at] = Lane::new(value_of(number).min(scalar.ones() >> 1));
        }
        input
    };
    let mut inputs = vec![input(&|_| 3)];
    for small in [3, 1, 0] {
        for long in 0..integers.len().min(MOST_COUNTS) {
            inputs.push(input(&|number| if number == long { LONG } else { small }));
        }
    }
    inputs.push(input(&|_| LONG));
    inputs.dedup_by(|a, b| a.arguments == b.arguments);
    Ok(inputs)
}

/// Why a run gave no result, in words that follow "it".
pub(crate) fn explain(stop: &Stop) -> String {
    match stop {
        Stop::Undefined(behaviour) => format!("has undefined behaviour: {}", behaviour.what),
        Stop::Exited => "does not return".to_owned(),
        Stop::OutOfFuel => "runs for too long".to_owned(),
        Stop::Limit(limit) => format!("passes the limit of {limit}"),
        Stop::Unsupported(what) => format!("uses {}, which lanehunt does not model", what.0),
    }
}
