//! Runs one function on inputs that a user gives.

use std::fmt::{self, Display, Formatter};

use lanehunt_interpreter::{
    AddressSpace, Byte, Cell, Input, InputObject, Lane, Machine, ObjectName, Settings, State, Stop,
};
use lanehunt_semantics::{Field, Scalar, Shapes};
use serde::Serialize;

use crate::explain::Story;
use crate::literal::{read_lane, read_scalar, read_value, write_lane, write_value};
use crate::search::DEFAULT_FUEL;
use crate::supply::Zeros;
use crate::{Executed, InputError, Pair, Subject, Witness, WitnessObject};

/// The most elements in an object that is given as an argument.
const MOST_ELEMENTS: usize = 1 << 22;

pub enum RunInput<'a> {
    /// One text for each parameter: `5`, `poison`, `<1.5, 2>`, or for a pointer `null`,
    /// `i32[1, 2]`, `float[0; 64]` or `obj1+4`, which leads into the first such object.
    Arguments {
        values: &'a [String],
        vscale: Option<u32>,
    },
    Witness(&'a Witness),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    /// The value is empty for `void`, and where an external function ended the program.
    Returned {
        value: String,
    },
    Undefined {
        reason: String,
        at: Option<Executed>,
    },
    Inconclusive {
        reason: String,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct RunReport {
    pub function: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The objects that it wrote to, with what it wrote.
    pub written: Vec<WitnessObject>,
    /// Its calls of external functions and its volatile accesses.
    pub events: Vec<String>,
    /// Whether LLVM allows other outcomes too, as after a `freeze` of poison.
    pub made_choices: bool,
    pub fuel_used: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<Executed>,
}

/// Reads `i32[1, 2]` or `i32[0; 64]` as a new object.
fn read_object(
    input: &mut Input,
    pointer: Scalar,
    ty: &str,
    list: &str,
) -> Result<Lane, InputError> {
    if ty.trim().is_empty() {
        return Err(InputError(format!("`[{list}]` needs its element type, as in `i32[{list}]`")));
    }
    let scalar = read_scalar(ty.trim(), pointer)
        .ok_or_else(|| InputError(format!("`{ty}` is not a scalar type")))?;
    let (list, times) = list.split_once(';').unwrap_or((list, "1"));
    let lanes: Vec<_> = list
        .split_terminator(',')
        .map(|text| read_lane(input, scalar, text))
        .collect::<Result<_, _>>()?;
    let count = times
        .trim()
        .parse()
        .ok()
        .and_then(|times| lanes.len().checked_mul(times))
        .filter(|&count| count <= MOST_ELEMENTS);
    let count = count.ok_or_else(|| {
        InputError(format!("`{}` is not a count of at most {MOST_ELEMENTS} elements", times.trim()))
    })?;
    let room = AddressSpace::new(pointer).free_room(input);
    let mut object = InputObject::elastic(
        ObjectName::Anonymous,
        room.ok_or_else(|| InputError("there are too many objects".into()))?,
    );
    let (start, size) = (object.bytes.start, u64::from(scalar.bytes()));
    if !object.grow(start, count as u64 * size) {
        return Err(InputError("the object is too large for these pointers".into()));
    }
    input.cells.extend((0..count as u64).zip(lanes.iter().cycle()).map(|(index, &lane)| Cell {
        address: start + index * size,
        scalar,
        lane,
    }));
    Ok(Lane::pointer(start, input.add_object(object)))
}

fn read_arguments(
    subject: Subject,
    shapes: Shapes,
    values: &[String],
) -> Result<Input, InputError> {
    let mut input = Input::default();
    for (fields, text) in subject.parameters(shapes, values.len())?.iter().zip(values) {
        let lanes = match (
            &fields[..],
            text.trim().strip_suffix(']').and_then(|text| text.split_once('[')),
        ) {
            ([Field { shape, .. }], Some((ty, list)))
                if shape.scalar.is_ptr() && shape.lanes == 1 =>
            {
                vec![read_object(&mut input, shape.scalar, ty, list)?]
            }
            _ => read_value(&input, fields, text)?,
        };
        input.arguments.extend(lanes);
    }
    Ok(input)
}

/// What the run wrote, in the type that its object was given in, or else in bytes.
fn written(
    machine: &mut Machine,
    input: &mut Input,
    supplier: &mut Zeros,
) -> Result<Vec<WitnessObject>, Stop> {
    let mut addresses = Vec::new();
    machine.written_unlike(None, &mut addresses);
    let given = |object: &InputObject| {
        input.cells.iter().find(|cell| object.bytes.contains(&cell.address)).map(|cell| cell.scalar)
    };
    let types: Vec<_> =
        input.objects.iter().map(|object| given(object).unwrap_or(Scalar::Int(8))).collect();
    let mut cells: Vec<Cell> = Vec::new();
    for address in addresses {
        let Some(object) = input.object_at(address) else { continue };
        let (scalar, size) = (types[object], u64::from(types[object].bytes()));
        let address = address - (address - input.objects[object].bytes.start) % size;
        if cells.last().is_none_or(|last| last.address != address) {
            let mut bytes: Vec<_> = (address..address + size)
                .map(|at| machine.final_byte(at, input, supplier))
                .collect::<Result<_, _>>()?;
            if machine.shapes().module.layout.is_big_endian() {
                bytes.reverse();
            }
            cells.push(Cell { address, scalar, lane: Byte::join(scalar, &bytes) });
        }
    }
    let objects = (0..input.objects.len()).map(|index| WitnessObject {
        initialized: false,
        ..WitnessObject::of(input, index, &cells)
    });
    Ok(objects.filter(|object| !object.contents.is_empty()).collect())
}

/// Runs a function. External functions change no memory and return arbitrary values.
pub fn run(
    subject: Subject,
    input: RunInput,
    fuel: Option<u64>,
    trace: bool,
) -> Result<RunReport, InputError> {
    let vscale = match input {
        RunInput::Arguments { vscale, .. } => {
            vscale.or(crate::survey::vscale_range(subject.function()).map(|(least, _)| least))
        }
        RunInput::Witness(witness) => witness.vscale,
    };
    let shapes = Shapes { module: subject.module, vscale: vscale.unwrap_or(1) };
    if !(1..=1024).contains(&shapes.vscale) {
        return Err(InputError("vscale must be from 1 to 1024".into()));
    }
    let mut input = match input {
        RunInput::Arguments { values, .. } => read_arguments(subject, shapes, values)?,
        RunInput::Witness(witness) => witness.to_input(subject)?,
    };
    let (mut machine, mut supplier) =
        (Machine::new(shapes), Zeros(Pair { source: subject, target: subject }));
    let settings = Settings { fuel: fuel.unwrap_or(DEFAULT_FUEL), trace, ..Settings::default() };
    let stop = machine.run(subject.id, &mut input, &mut supplier, settings).err();
    let stop =
        stop.or_else(|| machine.conflicts(true).found.first().map(|conflict| conflict.as_stop()));
    let written = written(&mut machine, &mut input, &mut supplier).unwrap_or_default();

    let story = Story { machine: &machine, input: &input };
    let inconclusive = |reason| Outcome::Inconclusive { reason };
    let outcome = match stop {
        None if machine.result.is_empty() => Outcome::Returned { value: String::new() },
        None => Outcome::Returned {
            value: write_value(
                &input,
                &shapes.fields(subject.function().ret).unwrap_or_default(),
                &machine.result,
            ),
        },
        Some(Stop::Exited) => Outcome::Returned { value: String::new() },
        Some(Stop::Undefined(behaviour)) => Outcome::Undefined {
            reason: behaviour.what.into(),
            at: behaviour.site.map(|site| story.executed(site, String::new())),
        },
        Some(Stop::OutOfFuel) => {
            inconclusive("it runs out of fuel: its loops or its recursion may be endless".into())
        }
        Some(Stop::Limit(limit)) => inconclusive(format!("it passes the limit of {limit}")),
        Some(Stop::Unsupported(unsupported)) => {
            inconclusive(format!("it uses {}, which lanehunt does not model", unsupported.0))
        }
    };
    let events = machine.events.iter().map(|event| {
        let arguments: Vec<_> = event
            .arguments
            .iter()
            .map(|&(scalar, lane)| write_lane(&input, scalar, lane))
            .collect();
        format!("{} ({})", event.what, arguments.join(", "))
    });
    let is_soft =
        machine.result.iter().any(|lane| lane.state.intersects(State::SOFT | State::TAINT));
    Ok(RunReport {
        function: subject.name().to_owned(),
        outcome,
        written,
        events: events.collect(),
        made_choices: is_soft || machine.choices.open || !machine.choices.widths.is_empty(),
        fuel_used: machine.fuel_used,
        trace: story.all(),
    })
}

impl Display for RunReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.trace.iter().try_for_each(|executed| writeln!(f, "  {executed}"))?;
        self.events.iter().try_for_each(|event| writeln!(f, "{event}"))?;
        self.written.iter().try_for_each(|object| write!(f, "wrote to {object}"))?;
        write!(f, "@{}: ", self.function.escape_debug())?;
        match &self.outcome {
            Outcome::Returned { value } if value.is_empty() => f.write_str("finished")?,
            Outcome::Returned { value } => write!(f, "returned {value}")?,
            Outcome::Undefined { reason, at: None } => write!(f, "undefined behaviour: {reason}")?,
            Outcome::Undefined { reason, at: Some(at) } => {
                write!(f, "undefined behaviour: {reason}\n  line {}: {at}", at.line)?
            }
            Outcome::Inconclusive { reason } => write!(f, "inconclusive: {reason}")?,
        }
        if self.made_choices {
            f.write_str("\n  note: LLVM allows other outcomes too")?;
        }
        Ok(())
    }
}
