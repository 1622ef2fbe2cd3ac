//! An input in the form in which people read it and findings store it.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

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
    /// Bytes that no entry covers are zero.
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

impl Display for Witness {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        /// The JSON form has them all.
        const SHOWN: usize = 32;
        for argument in &self.arguments {
            writeln!(f, "{} = {}", argument.name, argument.value)?;
        }
        for object in &self.objects {
            writeln!(f, "{}: {} bytes at {}", object.name, object.size, object.address)?;
            for run in object.contents.iter().take(SHOWN) {
                let shown = run.values[..run.values.len().min(SHOWN)].join(", ");
                let more = if run.values.len() > SHOWN { ", ..." } else { "" };
                writeln!(f, "  +{}: {} [{shown}{more}]", run.offset, run.ty)?;
            }
            if object.contents.len() > SHOWN {
                writeln!(f, "  ...")?;
            }
        }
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
