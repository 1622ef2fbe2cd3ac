//! What attributes and metadata promise about a value.

use lanehunt_ir::IntPredicate::{Eq, Ne, Ult};
use lanehunt_ir::{Attachments, Attr, Attrs, FpClass, MdOperand, Module, Value};

use crate::{IntOp, LaneOp, Lanes, Rule, Scalar, Unsupported};

/// A claim about each lane. A lane that breaks it is poison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Promise {
    NonNull,
    Aligned(u64),
    /// In one of these half-open, wrapping ranges.
    Within(Vec<(u128, u128)>),
    NotInClass(FpClass),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Promises {
    pub lanes: Vec<Promise>,
    /// Poison or undef is undefined behaviour.
    pub noundef: bool,
    /// Bytes that can be read at the pointer, or else it is undefined behaviour.
    pub dereferenceable: u64,
    pub dereferenceable_or_null: u64,
}

impl Promises {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn of_attrs<'a>(sets: impl IntoIterator<Item = &'a Attrs>) -> Self {
        let mut promises = Self::default();
        for attrs in sets {
            for attr in attrs.iter() {
                match attr {
                    Attr::Flag(name) => promises.add(name, 0),
                    Attr::Int(name, value) => promises.add(name, *value),
                    Attr::Range { low, high, .. } => {
                        promises.lanes.push(Promise::Within(vec![(*low, *high)]))
                    }
                    Attr::NoFpClass(classes) => promises.lanes.push(Promise::NotInClass(*classes)),
                    _ => {}
                }
            }
        }
        promises
    }

    pub fn add_metadata(&mut self, module: &Module, attachments: &Attachments) {
        for (kind, node) in &attachments.0 {
            let mut numbers =
                module.metadata[*node].operands().iter().filter_map(|operand| match operand {
                    MdOperand::Const(constant) => module.as_int(Value::Const(*constant)),
                    _ => None,
                });
            match kind.as_str() {
                "range" => self.lanes.push(Promise::Within(
                    std::iter::from_fn(|| numbers.next().zip(numbers.next())).collect(),
                )),
                "nofpclass" => self.lanes.extend(
                    numbers
                        .map(|bits| Promise::NotInClass(FpClass::from_bits_truncate(bits as u16))),
                ),
                kind => self.add(kind, numbers.next().unwrap_or(0) as u64),
            }
        }
    }

    /// The value that an operand bundle of `llvm.assume` is about, and what it says of it.
    pub fn of_bundle(
        module: &Module,
        tag: &str,
        operands: &[Value],
    ) -> Result<Option<(Value, Self)>, Unsupported> {
        let unsupported = || Unsupported(format!("the operand bundle `{tag}`"));
        let (value, amount) = match (tag, operands) {
            ("ignore" | "cold", _) => return Ok(None),
            ("nonnull" | "noundef", &[value]) => (value, Some(0)),
            ("align", &[value, amount]) => {
                (value, module.as_int(amount).filter(|amount| amount.is_power_of_two()))
            }
            ("dereferenceable", &[value, amount]) => (value, module.as_int(amount)),
            _ => return Err(unsupported()),
        };
        let mut promises = Self { noundef: true, ..Self::default() };
        promises.add(tag, amount.ok_or_else(unsupported)? as u64);
        Ok(Some((value, promises)))
    }

    fn add(&mut self, name: &str, value: u64) {
        match name {
            "noundef" => self.noundef = true,
            "nonnull" => self.lanes.push(Promise::NonNull),
            "align" if value > 1 => self.lanes.push(Promise::Aligned(value)),
            "dereferenceable" => self.dereferenceable = self.dereferenceable.max(value),
            "dereferenceable_or_null" => {
                self.dereferenceable_or_null = self.dereferenceable_or_null.max(value)
            }
            _ => return,
        }
        self.noundef |= name.starts_with("dereferenceable");
    }

    /// The lane, or poison where it breaks a promise about lanes.
    pub fn filter<L: Lanes>(
        &self,
        l: &mut L,
        scalar: Scalar,
        mut lane: L::Lane,
    ) -> Result<L::Lane, L::Stop> {
        for promise in &self.lanes {
            let kept = match (promise, scalar) {
                (Promise::NonNull, Scalar::Ptr(_)) => l.compare_with(Ne, scalar, lane, 0)?,
                (Promise::Aligned(align), Scalar::Ptr(_)) => {
                    let mask = l.constant(scalar.as_int(), (align - 1).into());
                    let low = l.apply(
                        &Rule::plain(LaneOp::LowBits, scalar).with_output(scalar.as_int()),
                        &[lane, mask],
                    )?;
                    l.compare_with(Eq, scalar.as_int(), low, 0)?
                }
                (Promise::Within(ranges), Scalar::Int(_)) => {
                    let mut inside = l.constant(Scalar::BOOL, 0);
                    for &(low, high) in ranges {
                        let offset = l.int_with(IntOp::Sub, scalar, lane, low)?;
                        let here = l.compare_with(Ult, scalar, offset, high.wrapping_sub(low))?;
                        inside = l.int(IntOp::Or, Scalar::BOOL, inside, here)?;
                    }
                    inside
                }
                (Promise::NotInClass(classes), Scalar::Float(_)) => l.apply(
                    &Rule::plain(LaneOp::IsFpClass(classes.complement()), scalar)
                        .with_output(Scalar::BOOL),
                    &[lane],
                )?,
                _ => continue,
            };
            let poison = l.poison(scalar);
            lane = l.select(kept, lane, poison);
        }
        Ok(lane)
    }
}
