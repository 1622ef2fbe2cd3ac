//! Reads constants.

use super::float::float_bits;
use super::inst::simple_op;
use super::lexer::{Kind, Token};
use super::{Parser, Result, fail, quote};
use crate::print::write_type;
use crate::spelling::is_number;
use crate::verify::check_operation;
use crate::{ConstExpr, ConstId, ConstKind, Op, Type, TypeId, Value};

pub(super) fn is_constant_word(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer")
        || matches!(word, "splat" | "c" | "asm")
        || matches!(word, "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth")
        || word.starts_with("u0x")
        || word.starts_with("s0x")
}

/// The low 128 bits of an integer literal.
pub(super) fn int_bits(text: &str) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("u0x") {
        return u128::from_str_radix(digits, 16).ok();
    }
    if let Some(digits) = text.strip_prefix("s0x") {
        // LLVM takes the highest set bit as the sign.
        let bits = u128::from_str_radix(digits, 16).ok()?;
        return Some(bits.checked_ilog2().map_or(0, |sign| bits | u128::MAX << sign));
    }
    let digits = text.strip_prefix('-').unwrap_or(text);
    let magnitude = is_number(digits).then(|| {
        digits
            .bytes()
            .fold(0u128, |sum, digit| sum.wrapping_mul(10).wrapping_add((digit - b'0').into()))
    })?;
    Some(if digits.len() < text.len() { magnitude.wrapping_neg() } else { magnitude })
}

pub(super) fn truncate(bits: u128, width: u32) -> u128 {
    bits & u128::MAX >> (128 - width)
}

impl<'s> Parser<'s> {
    pub(super) fn typed_constant(&mut self) -> Result<ConstId> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: TypeId) -> Result<ConstId> {
        let token = self.token;
        let kind = match (token.kind, token.text) {
            (Kind::Global, _) => self.global_address(ty)?,
            (Kind::Punctuation, "<" | "[" | "{") => self.nested(|p| p.aggregate(ty))?,
            (Kind::Word, "splat") => self.nested(|p| p.splat(ty))?,
            (Kind::Word, "c") => self.bytes(ty)?,
            (
                Kind::Word,
                "asm" | "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth",
            ) => self.opaque_constant()?,
            (Kind::Word, word) if !is_constant_word(word) => {
                let constant = self.expression()?;
                return match self.module.constants[constant].ty {
                    actual if actual == ty => Ok(constant),
                    actual => self.wrong_type(token, actual, ty),
                };
            }
            (Kind::Word | Kind::Number, _) => {
                let Some(kind) = literal(token, &self.module.types[ty]) else {
                    let (text, ty) = (quote(token.text), self.type_name(ty));
                    return fail(token, format!("{text} is not a value of type {ty}"));
                };
                self.skip();
                kind
            }
            _ => return self.expected("a value"),
        };
        Ok(self.module.constants.intern(ty, kind))
    }

    fn not_of_type<T>(&self, start: Token, ty: TypeId) -> Result<T> {
        fail(start, format!("this constant does not have the type {}", self.type_name(ty)))
    }

    fn aggregate(&mut self, ty: TypeId) -> Result<ConstKind> {
        let open = self.advance();
        let packed = open.text == "<" && self.eat("{");
        let close = match open.text {
            "[" => "]",
            "<" if !packed => ">",
            _ => "}",
        };
        let elements = self.list(close, Self::typed_constant)?;
        if packed {
            self.expect(">")?;
        }
        let types = &self.module.types;
        let brackets_fit = match (&types[ty], types.struct_body(ty)) {
            (_, Some(body)) => close == "}" && packed == body.packed,
            (Type::Array { .. }, _) => close == "]",
            _ => close == ">",
        };
        if !brackets_fit || !crate::verify::elements_fit(&self.module, ty, &elements) {
            return self.not_of_type(open, ty);
        }
        Ok(ConstKind::Aggregate(elements))
    }

    fn splat(&mut self, ty: TypeId) -> Result<ConstKind> {
        let start = self.advance();
        let value = self.parenthesized(Self::typed_constant)?;
        match self.module.types[ty] {
            Type::Vector { element, .. } if element == self.module.constants[value].ty => {
                Ok(ConstKind::Splat(value))
            }
            _ => self.not_of_type(start, ty),
        }
    }

    fn bytes(&mut self, ty: TypeId) -> Result<ConstKind> {
        let start = self.advance();
        let bytes = self.take(Kind::String, "a string")?.bytes();
        let element = self.module.types.int(8);
        if self.module.types[ty] != (Type::Array { element, len: bytes.len() as u64 }) {
            return self.not_of_type(start, ty);
        }
        Ok(ConstKind::Bytes(bytes.into()))
    }

    /// A constant expression, whose type follows from its operands.
    pub(super) fn expression(&mut self) -> Result<ConstId> {
        self.nested(Self::unguarded_expression)
    }

    fn unguarded_expression(&mut self) -> Result<ConstId> {
        let (start, lexer) = (self.token, self.lexer);
        let Some(mut op) = simple_op(start.text) else { return self.expected("a value") };
        self.skip();
        let flags = self.flags();
        self.predicate(&mut op)?;
        let mut in_range = self.at("inrange");
        if in_range {
            self.raw_word()?;
        }
        self.expect("(")?;
        if let Op::Gep { source } = &mut op {
            *source = self.any_type()?;
            self.expect(",")?;
        }
        let mut operands = vec![self.typed_constant()?];
        while self.eat(",") {
            in_range |= self.eat("inrange");
            match &mut op {
                Op::ExtractValue(path) | Op::InsertValue(path)
                    if self.token.kind == Kind::Number =>
                {
                    path.push(self.integer()?);
                }
                _ => operands.push(self.typed_constant()?),
            }
        }
        let values: Vec<Value> = operands.iter().map(|&operand| Value::Const(operand)).collect();
        let ty = self.result_type(start, &op, &values)?;
        self.expect(")")?;
        if let Err(message) = check_operation(&self.module, &self.body.function, &op, ty, &values) {
            return fail(start, message);
        }
        let kind = if in_range {
            // `inrange` makes some accesses undefined, so this is no plain `getelementptr`.
            (self.token, self.lexer) = (start, lexer);
            self.opaque_constant()?
        } else {
            ConstKind::Expr(Box::new(ConstExpr { op, flags, operands }))
        };
        Ok(self.module.constants.intern(ty, kind))
    }

    fn opaque_constant(&mut self) -> Result<ConstKind> {
        let mut text = String::new();
        let keyword = self.token.text;
        while self.token.kind == Kind::Word {
            let in_range = self.at("inrange");
            self.copy_token(&mut text)?;
            if in_range {
                self.opaque_arguments(&mut text, false)?;
            }
        }
        match keyword {
            "asm" => {
                let code = self.take(Kind::String, "a string")?.text;
                self.expect(",")?;
                let constraints = self.take(Kind::String, "a string")?.text;
                text = format!("{text} {code}, {constraints}");
            }
            "dso_local_equivalent" | "no_cfi" => {
                let global = self.take(Kind::Global, "a global")?;
                self.global_slot(global);
                text = format!("{text} {}", global.text);
            }
            _ => self.opaque_arguments(&mut text, keyword != "blockaddress")?,
        }
        Ok(ConstKind::Opaque(text.into()))
    }

    /// Copies `(...)`. Types are respelled, since typed pointers do not mix with `ptr`.
    fn opaque_arguments(&mut self, text: &mut String, typed: bool) -> Result<()> {
        if !self.at("(") {
            return self.expected("`(`");
        }
        let (mut open, mut type_may_follow) = (0usize, false);
        loop {
            if typed && type_may_follow && self.at_type() {
                self.copy_blank(text);
                let ty = self.any_type()?;
                write_type(text, &self.module.types, ty);
            }
            if self.token.kind == Kind::Global {
                self.global_slot(self.token);
            }
            type_may_follow = matches!(self.token.text, "(" | "," | "to" | "inrange");
            open = open + usize::from(self.at("(")) - usize::from(self.at(")"));
            self.copy_token(text)?;
            if open == 0 {
                return Ok(());
            }
        }
    }
}

fn literal(token: Token, ty: &Type) -> Option<ConstKind> {
    Some(match (token.text, ty) {
        (_, Type::Label | Type::Metadata) => return None,
        ("poison", _) => ConstKind::Poison,
        ("undef", _) => ConstKind::Undef,
        ("true", Type::Int(1)) => ConstKind::Int(1),
        ("false", Type::Int(1)) | ("zeroinitializer", Type::Int(..=128)) => ConstKind::Int(0),
        ("zeroinitializer", Type::Float(_)) => ConstKind::Float(0),
        ("zeroinitializer", _) | ("null", Type::Ptr { .. }) | ("none", Type::Token) => {
            ConstKind::Zero
        }
        (text, &Type::Int(width @ ..=128)) => ConstKind::Int(truncate(int_bits(text)?, width)),
        (text, Type::Int(_)) => int_bits(text).map(|_| ConstKind::Opaque(text.into()))?,
        (text, &Type::Float(kind)) => ConstKind::Float(float_bits(text, kind)?),
        _ => return None,
    })
}
