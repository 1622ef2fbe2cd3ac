//! Writes types.

use crate::spelling::{is_number, write_name};
use crate::{StructBody, Type, TypeId, Types};

pub(crate) fn write_type(out: &mut String, types: &Types, ty: TypeId) {
    let number = |out: &mut String, before: &str, number: u64, after: &str| {
        out.push_str(before);
        out.push_str(itoa::Buffer::new().format(number));
        out.push_str(after);
    };
    match &types[ty] {
        Type::Void => out.push_str("void"),
        Type::Label => out.push_str("label"),
        Type::Metadata => out.push_str("metadata"),
        Type::Token => out.push_str("token"),
        Type::Target(text) => out.push_str(text),
        Type::Float(kind) => out.push_str(kind.keyword()),
        &Type::Int(bits) => number(out, "i", bits.into(), ""),
        Type::Ptr { address_space: 0 } => out.push_str("ptr"),
        &Type::Ptr { address_space } => number(out, "ptr addrspace(", address_space.into(), ")"),
        &Type::Vector { element, lanes, scalable } => {
            number(out, if scalable { "<vscale x " } else { "<" }, lanes.into(), " x ");
            write_type(out, types, element);
            out.push('>');
        }
        &Type::Array { element, len } => {
            number(out, "[", len, " x ");
            write_type(out, types, element);
            out.push(']');
        }
        Type::Struct(body) => write_struct(out, types, body),
        Type::Named(name) => {
            out.push('%');
            if is_number(name) { out.push_str(name) } else { write_name(out, name) }
        }
        Type::Function(signature) => {
            write_type(out, types, signature.ret);
            out.push_str(" (");
            write_list(out, types, &signature.params);
            out.push_str(close_params(signature.params.len(), signature.variadic));
        }
    }
}

pub(super) fn close_params(count: usize, variadic: bool) -> &'static str {
    match (variadic, count) {
        (false, _) => ")",
        (true, 0) => "...)",
        (true, _) => ", ...)",
    }
}

pub(super) fn braces(body: &StructBody) -> (&'static str, &'static str) {
    match (body.packed, body.fields.is_empty()) {
        (false, false) => ("{ ", " }"),
        (false, true) => ("{", "}"),
        (true, false) => ("<{ ", " }>"),
        (true, true) => ("<{", "}>"),
    }
}

pub(super) fn write_struct(out: &mut String, types: &Types, body: &StructBody) {
    let (open, close) = braces(body);
    out.push_str(open);
    write_list(out, types, &body.fields);
    out.push_str(close);
}

fn write_list(out: &mut String, types: &Types, list: &[TypeId]) {
    for (index, &ty) in list.iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write_type(out, types, ty);
    }
}
