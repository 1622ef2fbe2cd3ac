//! Writes constants.

use std::fmt::Write;

use super::Printer;
use super::types::braces;
use crate::parse::lexer::Lexer;
use crate::spelling::{is_number, is_plain_in_string, write_bytes};
use crate::{ConstExpr, ConstId, ConstKind, FloatKind, Op, Type, TypeId};

/// A longer splat is written as a shuffle for a release that has no `splat`.
const MAX_SPELLED_LANES: u32 = 1024;

impl Printer<'_> {
    pub(super) fn typed_constant(&mut self, id: ConstId) -> &mut Self {
        self.ty(self.module.constants[id].ty).text(" ").constant(id)
    }

    fn typed_constants(&mut self, ids: &[ConstId]) -> &mut Self {
        self.commas(ids, |p, &id| p.typed_constant(id))
    }

    pub(super) fn constant(&mut self, id: ConstId) -> &mut Self {
        let module = self.module;
        let ty = module.constants[id].ty;
        match (&module.constants[id].kind, &module.types[ty]) {
            (ConstKind::Int(0), Type::Int(1)) => self.text("false"),
            (ConstKind::Int(_), Type::Int(1)) => self.text("true"),
            (&ConstKind::Float(bits), &Type::Float(kind)) => self.float(kind, bits),
            (&ConstKind::Int(bits) | &ConstKind::Float(bits), _) => self.signed(ty, bits),
            (ConstKind::Zero, Type::Ptr { .. }) => self.text("null"),
            (ConstKind::Zero, Type::Token) => self.text("none"),
            (ConstKind::Zero, _) => self.text("zeroinitializer"),
            (ConstKind::Undef, _) => self.text("undef"),
            (ConstKind::Poison, _) => self.text("poison"),
            (ConstKind::Aggregate(elements), shape) => {
                let (open, close) = match (module.types.struct_body(ty), shape) {
                    (Some(body), _) => braces(body),
                    (None, Type::Vector { .. }) => ("<", ">"),
                    (None, _) => ("[", "]"),
                };
                self.text(open).typed_constants(elements).text(close)
            }
            (&ConstKind::Splat(element), &Type::Vector { lanes, scalable, .. })
                if !self.version.has_splat() =>
            {
                if !scalable && lanes <= MAX_SPELLED_LANES {
                    return self
                        .text("<")
                        .commas(0..lanes, |p, _| p.typed_constant(element))
                        .text(">");
                }
                self.text("shufflevector (").ty(ty).text(" insertelement (").ty(ty);
                self.text(" poison, ").typed_constant(element).text(", i64 0), ").ty(ty);
                self.text(if scalable { " poison, <vscale x " } else { " poison, <" });
                self.number(lanes).text(" x i32> zeroinitializer)")
            }
            (&ConstKind::Splat(element), _) => {
                self.text("splat (").typed_constant(element).text(")")
            }
            (ConstKind::Bytes(bytes), _) => {
                self.text("c\"");
                write_bytes(&mut self.out, bytes, is_plain_in_string);
                self.text("\"")
            }
            (&ConstKind::Global(global), _) => self.global_name(&module.globals[global].name),
            (ConstKind::Expr(expr), _) => self.expr(expr, ty),
            (ConstKind::Opaque(text), _) if text.starts_with("getelementptr") => {
                self.ranged_gep(text)
            }
            (ConstKind::Opaque(text), _) => self.text(text),
        }
    }

    /// LLVM 19 moved `inrange` from an index to the front. Each release reads only its own form.
    fn ranged_gep(&mut self, text: &str) -> &mut Self {
        let is_new = self.version.0 >= 19;
        let mut lexer = Lexer::new(text);
        let mut copied = 0;
        loop {
            let token = lexer.next_token();
            let end = match token.text {
                "" => return self.text(&text[copied..]),
                "nuw" | "nusw" if !is_new => token.end() as usize,
                "inrange" => {
                    let rest = &text[token.end() as usize..];
                    let bounds = rest.find(')').filter(|_| rest.trim_start().starts_with('('));
                    if bounds.is_some() == is_new {
                        continue;
                    }
                    token.end() as usize + bounds.map_or(0, |close| close + 1)
                }
                _ => continue,
            };
            self.text(text.get(copied..token.offset as usize).unwrap_or_default());
            copied = end;
        }
    }

    pub(super) fn global_name(&mut self, name: &str) -> &mut Self {
        match name.strip_prefix("llvm.") {
            Some(rest) if self.version.is_experimental(rest) => {
                self.text("@").name(&format!("llvm.experimental.{rest}"))
            }
            None if is_number(name) && !self.quote_global_numbers => self.text("@").text(name),
            _ => self.text("@").name(name),
        }
    }

    /// LLVM takes no type before these expressions.
    pub(super) fn alias_target(&mut self, target: ConstId) -> &mut Self {
        match &self.module.constants[target].kind {
            ConstKind::Expr(expr) if matches!(expr.op, Op::Cast(_) | Op::Gep { .. }) => {
                self.constant(target)
            }
            _ => self.typed_constant(target),
        }
    }

    fn expr(&mut self, expr: &ConstExpr, ty: TypeId) -> &mut Self {
        self.opcode(&expr.op, expr.flags, ty).text(" (");
        if let Op::Gep { source } = expr.op {
            self.ty(source).text(", ");
        }
        self.typed_constants(&expr.operands).operand_suffix(&expr.op, ty).text(")")
    }

    pub(super) fn signed(&mut self, ty: TypeId, bits: u128) -> &mut Self {
        let Type::Int(width @ 1..=128) = self.module.types[self.module.types.scalar(ty)] else {
            return self.number(bits);
        };
        let value = (bits << (128 - width)).cast_signed() >> (128 - width);
        match i64::try_from(value) {
            Ok(narrow) => self.number(narrow),
            Err(_) => self.number(value),
        }
    }

    fn float(&mut self, kind: FloatKind, bits: u128) -> &mut Self {
        let (low, high) = (bits as u64, (bits >> 64) as u64);
        let _ = match kind {
            FloatKind::Half => write!(self.out, "0xH{bits:04X}"),
            FloatKind::BFloat => write!(self.out, "0xR{bits:04X}"),
            FloatKind::X86Fp80 => write!(self.out, "0xK{bits:020X}"),
            FloatKind::Fp128 => write!(self.out, "0xL{low:016X}{high:016X}"),
            FloatKind::PpcFp128 => write!(self.out, "0xM{low:016X}{high:016X}"),
            FloatKind::Float | FloatKind::Double => {
                let double = if kind == FloatKind::Float { widen(bits as u32) } else { low };
                let value = f64::from_bits(double);
                if value.abs() < 1e9 && (value * 256.0).fract() == 0.0 {
                    write!(self.out, "{value:?}")
                } else {
                    write!(self.out, "0x{double:016X}")
                }
            }
        };
        self
    }
}

/// The bits of the `double` that spells a `float`. A conversion would quiet a signalling NaN.
fn widen(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
}
