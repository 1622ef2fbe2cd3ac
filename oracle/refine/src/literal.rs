//! Values as text, both ways.

use lanehunt_interpreter::{Input, InputObject, Lane, ObjectName, Provenance, State};
use lanehunt_semantics::{Field, Format, Scalar, scalars};

/// Inputs that do not fit a function.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub String);

pub fn object_name(index: usize, object: &InputObject) -> String {
    match &object.name {
        ObjectName::Anonymous => format!("obj{}", index + 1),
        ObjectName::Global(name) => format!("@{name}"),
        ObjectName::Returned(key) => format!("returned.{key:x}"),
    }
}

fn write_offset(input: &Input, object: usize, address: u64) -> String {
    let offset = address.wrapping_sub(input.objects[object].bytes.start) as i64;
    format!("{}{offset:+}", object_name(object, &input.objects[object]))
}

pub fn write_address(input: &Input, address: u64) -> String {
    input
        .object_at(address)
        .map_or_else(|| format!("{address:#x}"), |object| write_offset(input, object, address))
}

pub fn write_lane(input: &Input, scalar: Scalar, lane: Lane) -> String {
    let bits = lane.value(scalar);
    match scalar {
        _ if lane.is_poison() => "poison".into(),
        _ if lane.state.contains(State::UNDEF) => "undef".into(),
        Scalar::Int(1) => (bits != 0).to_string(),
        Scalar::Int(_) => scalar.signed(bits).to_string(),
        Scalar::Float(format) if format.is_nan(lane.bits) => format!("nan:{bits:#x}"),
        Scalar::Float(Format::Double) => format!("{:?}", f64::from_bits(lane.bits)),
        Scalar::Float(format) => format!("{:?}", format.widen(lane.bits) as f32),
        Scalar::Ptr(_) => match lane.provenance().input() {
            Some(object) => write_offset(input, object, lane.bits),
            None if lane.provenance().is_local() => format!("stack:{bits:#x}"),
            None if lane.provenance() == Provenance::ANY => format!("{bits:#x}"),
            None if bits == 0 => "null".into(),
            None => format!("null{:+}", lane.bits as i64),
        },
    }
}

pub fn write_value(input: &Input, fields: &[Field], lanes: &[Lane]) -> String {
    let lanes: Vec<_> =
        scalars(fields).zip(lanes).map(|(scalar, &lane)| write_lane(input, scalar, lane)).collect();
    if let [only] = &lanes[..] { only.clone() } else { format!("<{}>", lanes.join(", ")) }
}

pub fn read_scalar(text: &str, pointer: Scalar) -> Option<Scalar> {
    let named = [Format::Half, Format::BFloat, Format::Single, Format::Double]
        .map(Scalar::Float)
        .into_iter()
        .chain([pointer]);
    let integer = text
        .strip_prefix('i')
        .and_then(|width| width.parse().ok())
        .filter(|width| (1..=128).contains(width));
    integer.map(Scalar::Int).or_else(|| named.into_iter().find(|scalar| scalar.to_string() == text))
}

pub fn read_hex(text: &str) -> Option<u128> {
    u128::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

fn read_integer(text: &str, scalar: Scalar) -> Option<u128> {
    let unsigned =
        read_hex(text).or_else(|| text.parse().ok()).filter(|&bits| bits <= scalar.ones());
    let signed = text.parse::<i128>().ok().filter(|&value| scalar.signed(value as u128) == value);
    unsigned.or(signed.map(|value| value as u128 & scalar.ones()))
}

fn read_pointer(input: &Input, text: &str) -> Option<Lane> {
    if let Some(address) = read_hex(text) {
        return Some(Lane::from_address(address.try_into().ok()?));
    }
    let split =
        text.rfind(['+', '-']).and_then(|at| Some((&text[..at], text[at..].parse::<i64>().ok()?)));
    let (name, offset) = split.unwrap_or((text, 0));
    if name == "null" {
        return Some(Lane::pointer(offset as u64, Provenance::NONE));
    }
    let (index, object) = input
        .objects
        .iter()
        .enumerate()
        .find(|&(index, object)| object_name(index, object) == name)?;
    Some(Lane::pointer(object.bytes.start.wrapping_add_signed(offset), Provenance::of_input(index)))
}

pub fn read_lane(input: &Input, scalar: Scalar, text: &str) -> Result<Lane, InputError> {
    let lane = match (text.trim(), scalar) {
        ("poison", _) => Some(Lane::POISON),
        ("undef", _) => Some(Lane::UNDEF),
        (text @ ("true" | "false"), Scalar::Int(1)) => Some(Lane::new((text == "true").into())),
        (text, Scalar::Int(_)) => read_integer(text, scalar).map(Lane::new),
        (text, Scalar::Float(format)) => match text.strip_prefix("nan:") {
            Some(bits) => read_integer(bits, scalar).filter(|&bits| format.is_nan(bits as u64)),
            None if format == Format::Single => {
                text.parse::<f32>().ok().map(|value| value.to_bits().into())
            }
            None => text.parse().ok().map(|value| format.narrow(value).into()),
        }
        .map(Lane::new),
        (text, Scalar::Ptr(_)) => read_pointer(input, text)
            .map(|lane| Lane { bits: lane.bits & scalar.ones() as u64, ..lane }),
    };
    lane.ok_or_else(|| InputError(format!("`{}` is not a value of type {scalar}", text.trim())))
}

/// Reads `<a, b>` or the like, or one value for every lane.
pub fn read_value(input: &Input, fields: &[Field], text: &str) -> Result<Vec<Lane>, InputError> {
    let count = scalars(fields).count();
    if count == 1 && !text.starts_with('<') {
        return scalars(fields).map(|scalar| read_lane(input, scalar, text)).collect();
    }
    let parts: Vec<_> = text
        .split([',', '<', '>', '{', '}', '[', ']'])
        .filter(|part| !part.trim().is_empty())
        .collect();
    if parts.len() != count && parts.len() != 1 {
        return Err(InputError(format!(
            "`{text}` has {} lanes where {count} are needed",
            parts.len()
        )));
    }
    scalars(fields)
        .zip(parts.iter().cycle())
        .map(|(scalar, part)| read_lane(input, scalar, part))
        .collect()
}
