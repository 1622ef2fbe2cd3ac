//! Reads types.

use rustc_hash::FxHashMap;

use super::lexer::{Kind, Token};
use super::{Parser, Result, Slot, fail, quote, redefinition, too_deep};
use crate::spelling::is_number;
use crate::{FloatKind, FunctionType, MAX_NESTING, StructBody, Type, TypeId, Types, print_type};

const MAX_INT_BITS: u32 = 1 << 23;

/// An alias is spelled out at each use, so a chain of them could grow exponentially.
const MAX_ALIAS_SPELLING: usize = 1024;

pub(super) fn is_type_word(word: &str) -> bool {
    matches!(
        word,
        "ptr" | "void" | "label" | "metadata" | "token" | "target" | "x86_mmx" | "x86_amx"
    ) || word.strip_prefix('i').is_some_and(is_number)
        || FloatKind::from_keyword(word).is_some()
}

impl<'s> Parser<'s> {
    pub(super) fn at_type(&self) -> bool {
        self.token.kind == Kind::Local
            || matches!(self.token.text, "<" | "[" | "{")
            || is_type_word(self.token.text)
    }

    pub(super) fn intern(&mut self, ty: Type) -> TypeId {
        self.module.types.intern(ty)
    }

    pub(super) fn pointer(&mut self, address_space: u32) -> TypeId {
        self.intern(Type::Ptr { address_space })
    }

    /// Any type, `void` and functions included.
    pub(super) fn any_type(&mut self) -> Result<TypeId> {
        let mut ty = self.base_type()?;
        loop {
            ty = match self.token.text {
                "*" => {
                    self.skip();
                    self.pointer(0)
                }
                "addrspace" => {
                    let space = self.address_space()?.unwrap_or(0);
                    self.expect("*")?;
                    self.pointer(space)
                }
                "(" => self.nested(|p| p.function_type(ty))?,
                _ => return Ok(ty),
            };
        }
    }

    /// A type that a value can have.
    pub(super) fn ty(&mut self) -> Result<TypeId> {
        let start = self.token;
        let ty = self.any_type()?;
        if matches!(self.module.types[ty], Type::Void | Type::Function(_)) {
            return fail(start, format!("no value has the type {}", self.type_name(ty)));
        }
        Ok(ty)
    }

    fn base_type(&mut self) -> Result<TypeId> {
        let token = self.token;
        let ty = match token.text {
            "i32" => Type::Int(32),
            "i64" => Type::Int(64),
            "ptr" => {
                self.skip();
                let space = self.address_space()?.unwrap_or(0);
                return Ok(self.pointer(space));
            }
            "<" | "[" | "{" => return self.nested(Self::composite_type),
            "void" => Type::Void,
            "label" => Type::Label,
            "metadata" => Type::Metadata,
            "token" => Type::Token,
            "x86_mmx" | "x86_amx" => Type::Target(token.text.into()),
            "target" => {
                let text = self.raw_word()?;
                return Ok(self.intern(Type::Target(text)));
            }
            _ if token.kind == Kind::Local => return Ok(self.named_type()),
            word => match (word.strip_prefix('i').filter(|bits| is_number(bits)), word) {
                (Some(bits), _) => match bits.parse() {
                    Ok(bits @ 1..=MAX_INT_BITS) => Type::Int(bits),
                    _ => return fail(token, format!("an integer has 1 to {MAX_INT_BITS} bits")),
                },
                (None, word) => match FloatKind::from_keyword(word) {
                    Some(kind) => Type::Float(kind),
                    None => return self.expected("a type"),
                },
            },
        };
        self.skip();
        Ok(self.intern(ty))
    }

    fn named_type(&mut self) -> TypeId {
        let token = self.advance();
        let types = &mut self.module.types;
        let slot = self.type_names.entry(token.name()).or_insert_with_key(|name| Slot {
            handle: types.intern(Type::Named(name.as_ref().into())),
            undefined: Some(token),
        });
        slot.handle
    }

    fn at_struct(&self) -> bool {
        self.at("{") || self.at("<") && self.peek().text == "{"
    }

    fn composite_type(&mut self) -> Result<TypeId> {
        let open = self.advance();
        let ty = if open.text == "[" {
            let len = self.integer()?;
            self.expect("x")?;
            let element = self.ty()?;
            self.expect("]")?;
            Type::Array { element, len }
        } else if open.text == "{" || self.eat("{") {
            Type::Struct(self.struct_fields(open.text == "<")?)
        } else {
            let scalable = self.eat("vscale");
            if scalable {
                self.expect("x")?;
            }
            let lanes = self.integer()?;
            self.expect("x")?;
            let element = self.ty()?;
            self.expect(">")?;
            let is_scalar = matches!(
                self.module.types[element],
                Type::Int(_) | Type::Float(_) | Type::Ptr { .. } | Type::Target(_)
            );
            if lanes == 0 || !is_scalar {
                return fail(open, "a vector has one or more integers, floats or pointers");
            }
            Type::Vector { element, lanes, scalable }
        };
        Ok(self.intern(ty))
    }

    fn struct_fields(&mut self, packed: bool) -> Result<StructBody> {
        let fields = self.list("}", Self::ty)?;
        if packed {
            self.expect(">")?;
        }
        Ok(StructBody { fields, packed })
    }

    fn function_type(&mut self, ret: TypeId) -> Result<TypeId> {
        if matches!(self.module.types[ret], Type::Function(_)) {
            return fail(self.token, "a function cannot return a function");
        }
        self.expect("(")?;
        let mut params = Vec::new();
        let variadic = self.parameters(|p| p.ty().map(|ty| params.push(ty)))?;
        Ok(self.intern(Type::Function(FunctionType { ret, params, variadic })))
    }

    /// Calls `item` for each parameter up to `)`, and tells whether `...` ends them.
    pub(super) fn parameters(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<bool> {
        let mut variadic = false;
        self.each(")", |p| {
            variadic = p.eat("...");
            match variadic {
                true if !p.at(")") => p.expected("`)`"),
                true => Ok(()),
                false => item(p),
            }
        })?;
        Ok(variadic)
    }

    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat("addrspace") {
            return Ok(None);
        }
        self.parenthesized(|p| {
            let space = match p.token.text {
                "\"A\"" => p.module.layout.alloca_address_space(),
                "\"G\"" => p.module.layout.globals_address_space(),
                "\"P\"" => p.module.layout.program_address_space(),
                _ => return p.integer().map(Some),
            };
            p.skip();
            Ok(Some(space))
        })
    }

    pub(super) fn type_definition(&mut self) -> Result<()> {
        let name = self.advance();
        self.expect("=")?;
        self.expect("type")?;
        let earlier = self.type_names.get(&name.name()).copied();
        if earlier.is_some_and(|slot| slot.undefined.is_none()) {
            return redefinition(name);
        }
        let handle = if self.eat("opaque") {
            self.module.types.define_struct(name.name().into(), None)
        } else if self.at_struct() {
            let packed = self.eat("<");
            self.skip();
            let body = self.struct_fields(packed)?;
            self.module.types.define_struct(name.name().into(), Some(body))
        } else {
            self.type_alias(name)?
        };
        self.type_names.insert(name.name(), Slot { handle, undefined: None });
        self.type_definitions.push((name, handle));
        Ok(())
    }

    fn type_alias(&mut self, name: Token<'s>) -> Result<TypeId> {
        let ty = self.any_type()?;
        if self.type_names.contains_key(&name.name()) {
            return fail(name, "only a struct type can be used before its definition");
        }
        if print_type(&self.module.types, ty).len() > MAX_ALIAS_SPELLING {
            let limit = format!("the limit of {MAX_ALIAS_SPELLING} characters");
            return fail(name, format!("spelled out, this alias is longer than {limit}"));
        }
        Ok(ty)
    }

    /// Names let types nest deeper than their text does, or without end.
    pub(super) fn check_type_nesting(&self) -> Result<()> {
        let mut heights = FxHashMap::default();
        for &(name, ty) in &self.type_definitions {
            match height(&self.module.types, ty, MAX_NESTING, &mut heights) {
                Ok(_) => {}
                Err(Nesting::TooDeep) => return too_deep(name),
                Err(Nesting::Endless) => {
                    return fail(
                        name,
                        format!("{} holds a type that holds itself", quote(name.text)),
                    );
                }
            }
        }
        Ok(())
    }
}

enum Nesting {
    TooDeep,
    Endless,
}

/// `heights` has `None` for the types that are being measured.
fn height(
    types: &Types,
    ty: TypeId,
    room: usize,
    heights: &mut FxHashMap<TypeId, Option<usize>>,
) -> std::result::Result<usize, Nesting> {
    let members = match (&types[ty], types.struct_body(ty)) {
        (Type::Array { element, .. }, _) => std::slice::from_ref(element),
        (_, Some(body)) => &body.fields,
        _ => return Ok(0),
    };
    match heights.get(&ty) {
        Some(None) => return Err(Nesting::Endless),
        Some(&Some(known)) if known <= room => return Ok(known),
        None if room > 0 => {}
        _ => return Err(Nesting::TooDeep),
    }
    heights.insert(ty, None);
    let mut tallest = 0;
    for &member in members {
        tallest = tallest.max(height(types, member, room - 1, heights)?);
    }
    heights.insert(ty, Some(tallest + 1));
    Ok(tallest + 1)
}
