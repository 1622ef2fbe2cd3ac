//! Puts the interpreter's runs in the terms of `lanehunt-referee`, so that others can check them.

use lanehunt_interpreter::{
    Byte, Input, InputObject, Lane, Machine, ObjectName, Settings, State, Stop, Supplier,
};
use lanehunt_referee::{Allowed, Expected, Object, Run};
use lanehunt_semantics::{Scalar, Shapes, scalars};

use crate::inputs::{InputMaker, Seeds};
use crate::search::DEFAULT_FUEL;
use crate::supply::Zeros;
use crate::survey::Survey;
use crate::values::{Bans, Daring};
use crate::{InputError, Pair, Subject, Witness};

/// A referee is some hundred times slower than the interpreter.
const SAMPLE_FUEL: u64 = 1 << 13;

/// Inputs for both sides of a pair.
pub struct Samples {
    pub vscale: u32,
    pub inputs: Vec<Sample>,
}

#[derive(Clone)]
pub struct Sample(Input);

impl Samples {
    /// Those of so many `tries` on which the source is defined. They are made as a check's are.
    pub fn draw(pair: Pair, seed: u64, tries: u32) -> Self {
        let (survey, mut rng) = (Survey::new(&pair), fastrand::Rng::with_seed(seed));
        let rank = rng.u32(..).trailing_zeros() as usize % survey.vscales.len().max(1);
        let vscale = survey.vscales.get(rank).copied().unwrap_or(1);
        let Ok(maker) = InputMaker::new(pair, &survey, vscale) else {
            return Self { vscale, inputs: Vec::new() };
        };
        let mut machine = Machine::new(Shapes { module: pair.source.module, vscale });
        let settings = Settings { fuel: SAMPLE_FUEL, elastic: true, ..Settings::default() };
        let draw = |index| {
            let daring = match index % 8 {
                1 => Daring::Plain,
                2 => Daring::Wild,
                _ => Daring::Varied,
            };
            let (seeds, mut input) = (Seeds::fresh(&maker, daring, &mut rng), Input::default());
            let supplier = &mut maker.make(&seeds, Bans::default(), &mut input);
            machine.run(pair.source.id, &mut input, supplier, settings).ok()?;
            Some(Sample(input))
        };
        Self { vscale, inputs: (0..tries).filter_map(draw).collect() }
    }

    pub fn of_witness(pair: Pair, witness: &Witness) -> Result<Self, InputError> {
        let inputs = vec![Sample(witness.to_input(pair.source)?)];
        Ok(Self { vscale: witness.vscale.unwrap_or(1), inputs })
    }
}

/// A defined run, and what the interpreter says of it.
pub struct Question {
    pub run: Run,
    pub expected: Expected,
    input: Input,
}

/// Why a run cannot be put to a referee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    #[error("the run is undefined")]
    Undefined,
    #[error("the interpreter cannot finish the run")]
    Unfinished,
    #[error("the run calls an external function")]
    External,
    #[error("a choice that LLVM leaves open steers the run")]
    Steered,
}

/// Makes questions of the runs of one side.
pub struct Examiner<'m> {
    pair: Pair<'m>,
    side: Subject<'m>,
    machine: Machine<'m>,
}

fn allowed(scalar: Scalar, lane: Lane) -> Allowed {
    let is_free = lane.state.intersects(State::POISON | State::UNDEF | State::TAINT);
    match scalar {
        _ if is_free => Allowed::Anything,
        Scalar::Ptr(_) if lane.provenance().is_local() => Allowed::Anything,
        Scalar::Float(format) if lane.state.contains(State::SOFT) => match format.is_nan(lane.bits)
        {
            true => Allowed::Nan { bits: format.width(), fraction: format.fraction_bits() },
            false => Allowed::Zero { bits: format.width() },
        },
        _ if lane.state.contains(State::SOFT) => Allowed::Anything,
        _ => Allowed::Exactly(lane.value(scalar)),
    }
}

/// What the first of some consecutive bytes allows, with those that make one soft float with it.
fn allowed_in_memory(bytes: &[Byte]) -> (Allowed, usize) {
    let first = bytes[0];
    if let Some((format, 0)) = first.float_part().filter(|_| first.state.contains(State::SOFT))
        && let Some(float) = bytes.get(..format.width() as usize / 8)
        && float.iter().zip(0..).all(|(byte, index)| byte.float_part() == Some((format, index)))
        && let whole = allowed(Scalar::Float(format), Byte::join(Scalar::Float(format), float))
        && matches!(whole, Allowed::Nan { .. } | Allowed::Zero { .. })
    {
        return (whole, float.len());
    }
    if first.provenance().is_some_and(|it| it.is_local()) {
        return (Allowed::Anything, 1);
    }
    (allowed(Scalar::Int(8), Lane { state: first.state, ..Lane::new(first.value.into()) }), 1)
}

impl<'m> Examiner<'m> {
    pub fn new(pair: Pair<'m>, side: Subject<'m>, vscale: u32) -> Self {
        Self { pair, side, machine: Machine::new(Shapes { module: side.module, vscale }) }
    }

    pub fn ask(&mut self, sample: &Sample) -> Result<Question, Unfit> {
        let (mut input, supplier) = (sample.0.clone(), &mut Zeros(self.pair));
        let settings = Settings { fuel: DEFAULT_FUEL, ..Settings::default() };
        let machine = &mut self.machine;
        match machine.run(self.side.id, &mut input, supplier, settings) {
            Err(Stop::Undefined(_)) => return Err(Unfit::Undefined),
            _ if machine.called_external => return Err(Unfit::External),
            Ok(()) if machine.doubt.is_none() => {}
            _ => return Err(Unfit::Unfinished),
        }
        if machine.choices.unsettled {
            return Err(Unfit::Steered);
        }
        let expected = self.expected(&mut input, supplier).or(Err(Unfit::Unfinished))?;
        Ok(Question { run: self.run(&input), expected, input })
    }

    fn expected(
        &mut self,
        input: &mut Input,
        supplier: &mut dyn Supplier,
    ) -> Result<Expected, Stop> {
        let (machine, mut addresses, mut written) = (&mut self.machine, Vec::new(), Vec::new());
        machine.written_unlike(None, &mut addresses);
        for addresses in addresses.chunk_by(|a, b| a + 1 == *b) {
            let bytes = addresses.iter().map(|&it| machine.final_byte(it, input, supplier));
            let (bytes, mut index) = (bytes.collect::<Result<Vec<_>, _>>()?, 0);
            while index < bytes.len() {
                let (allowed, size) = allowed_in_memory(&bytes[index..]);
                written.push((addresses[index], allowed));
                index += size;
            }
        }
        let fields = machine.shapes().fields(self.side.function().ret)?;
        let result =
            scalars(&fields).zip(&machine.result).map(|(scalar, &lane)| allowed(scalar, lane));
        Ok(Expected { result: result.collect(), written })
    }

    fn parameters(&self) -> Vec<Scalar> {
        let params = self.side.function().params.iter();
        let fields = params.flat_map(|it| self.machine.shapes().fields(it.ty).unwrap_or_default());
        scalars(&Vec::from_iter(fields)).collect()
    }

    fn run(&self, input: &Input) -> Run {
        let object = |object: &InputObject| Object {
            address: object.bytes.start,
            size: object.size(),
            global: match &object.name {
                ObjectName::Global(name) => Some(name.clone()),
                _ => None,
            },
            initialized: object.initialized,
        };
        let bytes = input.cells.iter().flat_map(|cell| {
            let bytes = cell.lane.value(cell.scalar).to_le_bytes();
            (0..cell.scalar.bytes())
                .map(move |it| (cell.address + u64::from(it), bytes[it as usize]))
        });
        let arguments = input.arguments.iter().zip(self.parameters());
        Run {
            arguments: arguments.map(|(lane, scalar)| lane.value(scalar)).collect(),
            objects: input.objects.iter().map(object).collect(),
            memory: bytes.filter(|&(address, _)| input.object_at(address).is_some()).collect(),
            even_split: input.even_split,
        }
    }

    /// The same input with its objects at these addresses, and the longest vectors that there can be.
    pub fn moved(&self, question: &Question, addresses: &[u64]) -> Sample {
        let old = &question.input;
        let shift = |object: usize, address: u64| {
            address.wrapping_sub(old.objects[object].bytes.start).wrapping_add(addresses[object])
        };
        let follow = |scalar: Scalar, lane: &mut Lane| {
            if let Some(object) = lane.provenance().input().filter(|_| scalar.is_ptr()) {
                lane.bits = shift(object, lane.bits);
            }
        };
        let mut input = Input { even_split: false, ..old.clone() };
        for (object, &start) in input.objects.iter_mut().zip(addresses) {
            let moved = InputObject::fixed(object.name.clone(), start..start + object.size());
            *object = InputObject { initialized: object.initialized, ..moved };
        }
        input.arguments.iter_mut().zip(self.parameters()).for_each(|(lane, it)| follow(it, lane));
        input.cells.retain_mut(|cell| {
            follow(cell.scalar, &mut cell.lane);
            old.object_at(cell.address).map(|it| cell.address = shift(it, cell.address)).is_some()
        });
        Sample(input)
    }

    /// The input of a question, as people read it.
    pub fn witness(&self, question: &Question) -> Witness {
        Witness::of(self.side, Some(self.machine.shapes().vscale), &question.input)
    }
}
