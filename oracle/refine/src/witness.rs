//! An input in the form in which people read it and findings store it.

use std::fmt::{self, Display, Formatter};

use lanehunt_interpreter::{AddressSpace, Cell, Input, InputObject, ObjectName};
use lanehunt_ir::{Value, print_value};
use lanehunt_semantics::{Shapes, scalars};
use serde::{Deserialize, Serialize};

use crate::literal::{
    object_name, read_hex, read_lane, read_scalar, read_value, write_lane, write_value,
};
use crate::{InputError, Subject};

/// An input, as text that lasts. [`run`](crate::run) takes it back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub arguments: Vec<WitnessArgument>,
    pub objects: Vec<WitnessObject>,
    /// Present where the functions use scalable vectors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vscale: Option<u32>,
    /// Whether `get.vector.length` splits the last two iterations evenly.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub even_split: bool,
    /// The seed of every choice: freeze, undef, NaN bits, and what external functions do.
    pub choices: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WitnessArgument {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WitnessObject {
    /// `obj1`, or `@name` for a global.
    pub name: String,
    /// In hexadecimal, since JSON readers round large numbers.
    pub address: String,
    pub size: u64,
    /// Whether a global holds its initializer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub initialized: bool,
    /// Otherwise, bytes that no entry covers are zero.
    pub contents: Vec<WitnessValues>,
}

/// Consecutive values of one type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WitnessValues {
    pub offset: u64,
    #[serde(rename = "type")]
    pub ty: String,
    pub values: Vec<String>,
}

impl WitnessObject {
    /// An object of `input`, with those of `cells` that lie in it. They must be in order of address.
    pub(crate) fn of(input: &Input, index: usize, cells: &[Cell]) -> Self {
        let object = &input.objects[index];
        let [first, last] = [object.bytes.start, object.bytes.end]
            .map(|address| cells.partition_point(|cell| cell.address < address));
        let follows = |a: &Cell, b: &Cell| {
            a.scalar == b.scalar && a.address + u64::from(a.scalar.bytes()) == b.address
        };
        let contents = cells[first..last].chunk_by(follows).map(|run| WitnessValues {
            offset: run[0].address - object.bytes.start,
            ty: run[0].scalar.to_string(),
            values: run.iter().map(|cell| write_lane(input, cell.scalar, cell.lane)).collect(),
        });
        let address = format!("{:#x}", object.bytes.start);
        Self {
            name: object_name(index, object),
            address,
            size: object.size(),
            initialized: object.initialized,
            contents: contents.collect(),
        }
    }

    fn to_object(&self, space: &AddressSpace) -> Option<InputObject> {
        let start = u64::try_from(read_hex(&self.address)?).ok()?;
        let end = start
            .checked_add(self.size)
            .filter(|&end| end <= space.stack.start || start >= space.stack.end)?;
        let name = match (self.name.strip_prefix('@'), self.name.strip_prefix("returned.")) {
            (Some(name), _) => ObjectName::Global(name.into()),
            (_, Some(key)) => ObjectName::Returned(u64::from_str_radix(key, 16).ok()?),
            _ => ObjectName::Anonymous,
        };
        Some(InputObject { initialized: self.initialized, ..InputObject::fixed(name, start..end) })
    }
}

impl Witness {
    pub fn holds_poison(&self) -> bool {
        let cells =
            self.objects.iter().flat_map(|object| &object.contents).flat_map(|run| &run.values);
        let mut values = self.arguments.iter().map(|argument| &argument.value).chain(cells);
        values.any(|value| value.split(['<', '>', ',', ' ']).any(|lane| lane == "poison"))
    }

    pub(crate) fn of(subject: Subject, vscale: Option<u32>, input: &Input) -> Self {
        let (module, function) = (subject.module, subject.function());
        let shapes = Shapes { module, vscale: vscale.unwrap_or(1) };
        let mut lanes = &input.arguments[..];
        let arguments = (0..).zip(&function.params).map(|(index, parameter)| {
            let fields = shapes.fields(parameter.ty).unwrap_or_default();
            let value = write_value(
                input,
                &fields,
                lanes.split_off(..scalars(&fields).count()).unwrap_or_default(),
            );
            WitnessArgument { name: print_value(module, function, Value::Param(index)), value }
        });
        let mut cells = input.cells.clone();
        cells.sort_unstable_by_key(|cell| cell.address);
        let objects =
            (0..input.objects.len()).map(|index| WitnessObject::of(input, index, &cells)).collect();
        Self {
            arguments: arguments.collect(),
            objects,
            vscale,
            even_split: input.even_split,
            choices: input.choices,
        }
    }

    pub(crate) fn to_input(&self, subject: Subject) -> Result<Input, InputError> {
        let shapes = Shapes { module: subject.module, vscale: self.vscale.unwrap_or(1) };
        let mut input =
            Input { even_split: self.even_split, choices: self.choices, ..Input::default() };
        for object in &self.objects {
            let placed = object.to_object(&AddressSpace::new(shapes.pointer()));
            input.objects.push(placed.ok_or_else(|| {
                InputError(format!("{} cannot lie at {}", object.name, object.address))
            })?);
        }
        for (index, run) in self
            .objects
            .iter()
            .enumerate()
            .flat_map(|(index, object)| object.contents.iter().map(move |run| (index, run)))
        {
            let scalar = read_scalar(&run.ty, shapes.pointer())
                .ok_or_else(|| InputError(format!("`{}` is not a scalar type", run.ty)))?;
            if run.offset > self.objects[index].size {
                return Err(InputError(format!(
                    "offset {} is outside {}",
                    run.offset, self.objects[index].name
                )));
            }
            let addresses = (input.objects[index].bytes.start + run.offset..u64::MAX - 16)
                .step_by(scalar.bytes() as usize);
            for (address, text) in addresses.zip(&run.values) {
                input.cells.push(Cell { address, scalar, lane: read_lane(&input, scalar, text)? });
            }
        }
        for (fields, argument) in
            subject.parameters(shapes, self.arguments.len())?.iter().zip(&self.arguments)
        {
            input.arguments.extend(read_value(&input, fields, &argument.value)?);
        }
        Ok(input)
    }
}

impl Display for WitnessObject {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        /// The JSON form has them all.
        const SHOWN: usize = 32;
        writeln!(
            f,
            "{}: {} bytes at {}{}",
            self.name,
            self.size,
            self.address,
            if self.initialized { ", as initialized" } else { "" }
        )?;
        for run in self.contents.iter().take(SHOWN) {
            let shown = run.values[..run.values.len().min(SHOWN)].join(", ");
            writeln!(
                f,
                "  +{}: {} [{shown}{}]",
                run.offset,
                run.ty,
                if run.values.len() > SHOWN { ", ..." } else { "" }
            )?;
        }
        if self.contents.len() > SHOWN {
            writeln!(f, "  ...")?;
        }
        Ok(())
    }
}

impl Display for Witness {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for argument in &self.arguments {
            writeln!(f, "{} = {}", argument.name, argument.value)?;
        }
        self.objects.iter().try_for_each(|object| object.fmt(f))?;
        if let Some(vscale) = self.vscale {
            writeln!(f, "vscale = {vscale}")?;
        }
        if self.even_split {
            writeln!(f, "get.vector.length splits evenly")?;
        }
        if self.arguments.is_empty() && self.objects.is_empty() {
            writeln!(f, "no input needed")?;
        }
        Ok(())
    }
}
