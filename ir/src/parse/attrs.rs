//! Reads attributes and their groups.

use super::constant::{int_bits, is_constant_word, truncate};
use super::inst::is_opcode;
use super::lexer::Kind;
use super::types::is_type_word;
use super::{Parser, Result, fail};
use crate::spelling::{CAPTURED, FP_CLASSES, MOD_REF};
use crate::{
    Attr, Attrs, Captured, FpClass, GlobalId, GlobalKind, InstId, MemoryEffects, ModRef, Name, Op,
    OpaquePiece, Type,
};

/// A `#N`, which is defined only at the end of the file.
pub(super) struct GroupUse {
    number: u32,
    global: GlobalId,
    /// Set once the call has its handle.
    pub(super) call: Option<InstId>,
}

/// Any word may be an attribute that a later LLVM has added, save those that can follow one.
fn ends_attributes(word: &str) -> bool {
    matches!(word, "addrspace" | "to" | "section" | "partition" | "comdat" | "gc")
        || matches!(word, "prefix" | "prologue" | "personality")
        || matches!(word, "define" | "declare" | "attributes" | "module" | "source_filename")
        || is_type_word(word)
        || is_constant_word(word)
        || is_opcode(word)
}

impl<'s> Parser<'s> {
    fn at_attribute(&self) -> bool {
        match self.token.kind {
            Kind::String => true,
            Kind::Word => !ends_attributes(self.token.text),
            _ => false,
        }
    }

    /// Those of a parameter or a result.
    pub(super) fn attributes(&mut self) -> Result<Attrs> {
        let mut attrs = Vec::new();
        while self.at_attribute() {
            attrs.push(self.attribute()?);
        }
        Ok(attrs.into_iter().collect())
    }

    /// Whether an unknown word starts a line as a misspelled or truncated keyword would.
    fn at_broken_statement(&self) -> bool {
        let starts_line = self.token.kind == Kind::Word && self.token.line > self.previous_line;
        starts_line && {
            let next = self.peek();
            next.kind == Kind::End || next.line == self.token.line && is_type_word(next.text)
        }
    }

    /// Those of a function, a call or a variable.
    pub(super) fn function_attributes(&mut self) -> Result<Vec<Attr>> {
        let mut attrs = Vec::new();
        loop {
            let token = self.token;
            if token.kind == Kind::Hash && !token.body().starts_with("dbg_") {
                let number = self.number_in(Kind::Hash, "an attribute group")?;
                let global = self.module.globals.next_key();
                self.group_uses.push(GroupUse { number, global, call: None });
            } else if self.at_attribute() && !self.at_broken_statement() {
                attrs.push(self.attribute()?);
            } else {
                return Ok(attrs);
            }
        }
    }

    fn attribute(&mut self) -> Result<Attr> {
        if self.token.kind == Kind::String {
            let key = self.string()?;
            return Ok(Attr::String(
                key,
                if self.eat("=") { self.string()? } else { Name::default() },
            ));
        }
        let word = self.take(Kind::Word, "an attribute")?.text;
        if matches!(word, "align" | "alignstack") && !self.at("(") {
            self.eat("=");
            return Ok(Attr::Int(word.into(), self.alignment()?));
        }
        if !self.at("(") {
            return Ok(Attr::Flag(word.into()));
        }
        match word {
            "align" | "alignstack" => {
                Ok(Attr::Int(word.into(), self.parenthesized(Self::alignment)?))
            }
            "dereferenceable" | "dereferenceable_or_null" => {
                Ok(Attr::Int(word.into(), self.parenthesized(Self::integer)?))
            }
            "byval" | "byref" | "sret" | "inalloca" | "preallocated" | "elementtype" => {
                Ok(Attr::Type(word.into(), self.parenthesized(Self::any_type)?))
            }
            "range" => self.range(),
            "initializes" => {
                self.skip();
                let range = |p: &mut Self| {
                    let low = p.integer()?;
                    p.expect(",")?;
                    Ok((low, p.integer()?))
                };
                Ok(Attr::Initializes(self.list(")", |p| p.parenthesized(range))?))
            }
            "memory" => self.memory(),
            "captures" => self.captures(),
            "nofpclass" => self.parenthesized(Self::fp_classes),
            "vscale_range" => self.parenthesized(|p| {
                let min = p.integer()?;
                Ok(Attr::VScaleRange { min, max: if p.eat(",") { p.integer()? } else { min } })
            }),
            _ => Ok(Attr::Other(word.into(), self.raw_arguments()?.into())),
        }
    }

    fn range(&mut self) -> Result<Attr> {
        let start = (self.token, self.lexer);
        self.skip();
        let ty = self.ty()?;
        let Type::Int(width @ ..=128) = self.module.types[ty] else {
            (self.token, self.lexer) = start;
            return Ok(Attr::Other("range".into(), self.raw_arguments()?.into()));
        };
        let mut bound = |after| {
            let Some(bits) = int_bits(self.token.text) else { return self.expected("an integer") };
            self.skip();
            self.expect(after).map(|()| truncate(bits, width))
        };
        Ok(Attr::Range { ty, low: bound(",")?, high: bound(")")? })
    }

    /// The `name` of `name:`, which may have a blank before its colon.
    fn key(&mut self) -> Option<&'s str> {
        if self.token.kind == Kind::Label {
            return Some(self.advance().body());
        }
        (self.peek().text == ":").then(|| (self.advance().text, self.skip()).0)
    }

    fn one_of<T: Copy>(&mut self, table: &[(&str, T)], what: &str) -> Result<T> {
        let Some(&(_, value)) = table.iter().find(|(word, _)| self.at(word)) else {
            return self.expected(what);
        };
        self.skip();
        Ok(value)
    }

    fn memory(&mut self) -> Result<Attr> {
        let kinds =
            [0, 1, 2, 3].map(|bits| (MOD_REF[usize::from(bits)], ModRef::from_bits_retain(bits)));
        let mut effects = MemoryEffects { default: ModRef::empty(), locations: Vec::new() };
        self.skip();
        self.each(")", |p| {
            let location = p.key();
            let access = p.one_of(&kinds, "`none`, `read`, `write` or `readwrite`")?;
            match location {
                Some(location) => effects.locations.push((location.into(), access)),
                None => effects.default = access,
            }
            Ok(())
        })?;
        Ok(Attr::Memory(effects))
    }

    fn captures(&mut self) -> Result<Attr> {
        let (mut other, mut ret) = (Captured::empty(), None);
        self.skip();
        self.each(")", |p| {
            let token = p.token;
            match p.key() {
                Some("ret") => ret = Some(Captured::empty()),
                Some(_) => return fail(token, "the only location of `captures` is `ret`"),
                None => {}
            }
            if !p.eat("none") {
                let part = p.one_of(&CAPTURED, "a part of a pointer, such as `address`")?;
                *ret.as_mut().unwrap_or(&mut other) |= Captured::from_bits_retain(part);
            }
            Ok(())
        })?;
        Ok(Attr::Captures { other, ret: ret.unwrap_or(other) })
    }

    fn fp_classes(&mut self) -> Result<Attr> {
        let token = self.token;
        let mut bits = if token.kind == Kind::Number { self.integer()? } else { 0 };
        while bits == 0 || !self.at(")") {
            bits |= self.one_of(&FP_CLASSES, "a class of floats, such as `nan`")?;
        }
        match FpClass::from_bits(bits) {
            Some(classes) => Ok(Attr::NoFpClass(classes)),
            None => fail(token, "a mask of float classes is at most 1023"),
        }
    }

    pub(super) fn group_definition(&mut self) -> Result<()> {
        let number = self.number_in(Kind::Hash, "an attribute group")?;
        self.expect("=")?;
        self.expect("{")?;
        let mut attrs = Vec::new();
        while !self.eat("}") {
            if !self.at_attribute() {
                return self.expected("an attribute or `}`");
            }
            attrs.push(self.attribute()?);
        }
        // As in LLVM, a second definition replaces the first.
        self.groups.insert(number, attrs.into_iter().collect());
        Ok(())
    }

    /// Like LLVM, this takes a group that is never defined to be empty.
    pub(super) fn expand_groups(&mut self) {
        let same_owner = |a: &GroupUse, b: &GroupUse| (a.global, a.call) == (b.global, b.call);
        for uses in self.group_uses.chunk_by(same_owner) {
            let global = &mut self.module.globals[uses[0].global];
            let attrs = match (&mut global.kind, uses[0].call) {
                (GlobalKind::Function(function), None) => &mut function.attrs.function,
                (GlobalKind::Function(function), Some(call)) => {
                    match &mut function.insts[call].op {
                        Op::Call(call) => &mut call.attrs.function,
                        Op::Opaque(opaque) => match opaque.pieces.first_mut() {
                            Some(OpaquePiece::Call(call)) => &mut call.attrs.function,
                            _ => continue,
                        },
                        _ => continue,
                    }
                }
                _ => &mut global.variable_attrs,
            };
            let mut groups = uses.iter().filter_map(|used| self.groups.get(&used.number));
            *attrs = if attrs.is_empty() && uses.len() == 1 {
                groups.next().cloned().unwrap_or_default()
            } else {
                attrs.iter().chain(groups.flat_map(Attrs::iter)).cloned().collect()
            };
        }
    }

    pub(super) fn calling_convention(&mut self) -> Result<Option<Name>> {
        const TARGETS: [&str; 6] = ["aarch64_", "amdgpu_", "cc", "ptx_", "spir_", "riscv_"];
        let word = self.token.text;
        if self.token.kind != Kind::Word
            || !(word.ends_with("cc") || TARGETS.iter().any(|target| word.starts_with(target)))
        {
            return Ok(None);
        }
        let name = match self.raw_word()? {
            name if name == "cc" => format!("cc{}", self.integer::<u32>()?).into(),
            name => name,
        };
        Ok(Some(name).filter(|name| !matches!(name.as_str(), "ccc" | "cc0")))
    }
}
