//! Reads variables, aliases and the headers of functions.

use std::borrow::Cow;

use cranelift_entity::EntityRef;

use super::lexer::{Kind, Token};
use super::{Parser, Result, fail, quote, redefinition};
use crate::{
    Attr, ConstKind, Function, Global, GlobalId, GlobalKind, Linkage, Name, Param, Type, TypeId,
    UnnamedAddr, Variable,
};

pub(super) struct GlobalSlot<'s> {
    pub first_use: Token<'s>,
    pub definition: Option<GlobalId>,
    /// The pointer type that it has been used as or defined with.
    ty: Option<TypeId>,
    /// Of its first call, from which an undeclared intrinsic gets its declaration.
    pub signature: Option<TypeId>,
}

impl<'s> Parser<'s> {
    pub(super) fn global_slot(&mut self, name: Token<'s>) -> usize {
        let entry = self.globals.entry(name.name());
        let index = entry.index();
        entry.or_insert(GlobalSlot {
            first_use: name,
            definition: None,
            ty: None,
            signature: None,
        });
        index
    }

    fn typed_global_slot(&mut self, name: Token<'s>, ty: TypeId) -> Result<usize> {
        let index = self.global_slot(name);
        match *self.globals[index].ty.get_or_insert(ty) {
            known if known == ty => Ok(index),
            known => self.wrong_type(name, known, ty),
        }
    }

    pub(super) fn global_address(&mut self, ty: TypeId) -> Result<ConstKind> {
        let name = self.advance();
        if !matches!(self.module.types[ty], Type::Ptr { .. }) {
            let (text, ty) = (quote(name.text), self.type_name(ty));
            return fail(name, format!("{text} is a pointer, but is used as {ty}"));
        }
        Ok(ConstKind::Global(GlobalId::new(self.typed_global_slot(name, ty)?)))
    }

    fn define_global(&mut self, name: Token<'s>, mut global: Global) -> Result<()> {
        let ty = self.pointer(global.address_space);
        let index = self.typed_global_slot(name, ty)?;
        if self.globals[index].definition.is_some() {
            return redefinition(name);
        }
        global.name = name.name().into();
        self.globals[index].definition = Some(self.module.add_global(global));
        Ok(())
    }

    pub(super) fn declare_intrinsics(&mut self) {
        for (name, slot) in &mut self.globals {
            if slot.definition.is_none()
                && name.starts_with("llvm.")
                && let Some(Type::Function(signature)) =
                    slot.signature.map(|ty| &self.module.types[ty])
            {
                let params = signature.params.iter().map(|&ty| Param { ty, name: None }).collect();
                let mut function = Function::new(signature.ret, params);
                function.variadic = signature.variadic;
                let mut global =
                    Global::new(Cow::as_ref(name), GlobalKind::Function(function.into()));
                global.undeclared = true;
                slot.definition = Some(self.module.add_global(global));
            }
        }
    }

    /// Gives constants the handles that the globals got in order of definition.
    pub(super) fn renumber_globals(&mut self) {
        let definitions: Vec<GlobalId> =
            self.globals.values().filter_map(|slot| slot.definition).collect();
        if !definitions.is_sorted() {
            self.module.constants.permute_globals(&definitions);
        }
    }

    /// The linkage and qualifiers, in a global that has no name or contents yet.
    fn global_prefix(&mut self) -> Result<(Global, bool)> {
        let empty = Variable { ty: TypeId::VOID, constant: false, initializer: None };
        let mut global = Global::new("", GlobalKind::Variable(empty));
        let linkage = Linkage::from_keyword(self.token.text);
        if let Some(linkage) = linkage {
            self.skip();
            global.linkage = linkage;
        }
        while matches!(
            self.token.text,
            "dso_local"
                | "dso_preemptable"
                | "default"
                | "hidden"
                | "protected"
                | "dllimport"
                | "dllexport"
                | "thread_local"
        ) {
            global.qualifiers.push(self.raw_word()?);
        }
        Ok((global, matches!(linkage, Some(Linkage::External | Linkage::ExternWeak))))
    }

    fn unnamed_addr(&mut self) -> Option<UnnamedAddr> {
        if self.eat("unnamed_addr") {
            return Some(UnnamedAddr::Global);
        }
        self.eat("local_unnamed_addr").then_some(UnnamedAddr::Local)
    }

    /// Reads a section, comdat, alignment or the like, if there is one.
    fn property(&mut self, name: Token<'s>, global: &mut Global) -> Result<bool> {
        let token = self.token;
        match token.text {
            "section" | "partition" | "code_model" => {
                self.skip();
                let value = self.take(Kind::String, "a string")?.text;
                global.properties.push(format!("{} {value}", token.text).into());
            }
            "no_sanitize_address"
            | "no_sanitize_hwaddress"
            | "sanitize_address_dyninit"
            | "sanitize_memtag" => global.properties.push(self.advance().text.into()),
            "comdat" => {
                self.skip();
                let comdat = match self.at("(") {
                    true => self.parenthesized(|p| p.take(Kind::Comdat, "a comdat"))?,
                    false => name,
                };
                let comdat = Name::from(comdat.name());
                self.comdat_uses.push((token, comdat.clone()));
                global.comdat = Some(comdat);
            }
            "align" => {
                self.skip();
                global.align = Some(self.alignment()?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn variable_or_alias(&mut self) -> Result<()> {
        let name = self.advance();
        self.expect("=")?;
        let (mut global, is_external) = self.global_prefix()?;
        global.unnamed_addr = self.unnamed_addr();
        global.address_space = self.address_space()?.unwrap_or(0);
        global.externally_initialized = self.eat("externally_initialized");
        global.kind = match self.token.text {
            "global" | "constant" => {
                let constant = self.advance().text == "constant";
                let ty = self.ty()?;
                let initializer = if is_external { None } else { Some(self.constant(ty)?) };
                GlobalKind::Variable(Variable { ty, constant, initializer })
            }
            "alias" | "ifunc" => self.alias(&mut global)?,
            _ => return self.expected("`global`, `constant`, `alias` or `ifunc`"),
        };
        while self.eat(",") {
            if !self.property(name, &mut global)? {
                self.attachment(&mut global.metadata)?;
            }
        }
        if matches!(global.kind, GlobalKind::Variable(_)) {
            global.variable_attrs = self.function_attributes()?.into_iter().collect();
        }
        self.define_global(name, global)
    }

    fn alias(&mut self, global: &mut Global) -> Result<GlobalKind> {
        let is_alias = self.advance().text == "alias";
        let ty = self.any_type()?;
        self.expect(",")?;
        let start = self.token;
        let target = if self.at_type() { self.typed_constant()? } else { self.expression()? };
        let Type::Ptr { address_space } = self.module.types[self.module.constants[target].ty]
        else {
            return fail(start, "the target of an alias or ifunc is a pointer");
        };
        global.address_space = address_space;
        Ok(if is_alias {
            GlobalKind::Alias { ty, target }
        } else {
            GlobalKind::IFunc { ty, resolver: target }
        })
    }

    pub(super) fn function(&mut self) -> Result<()> {
        let is_definition = self.advance().text == "define";
        let mut attachments = Default::default();
        while !is_definition && self.token.kind == Kind::MetadataName {
            self.attachment(&mut attachments)?;
        }
        let (mut global, _) = self.global_prefix()?;
        global.metadata = attachments;
        self.body.reset();
        self.body.function.calling_convention = self.calling_convention()?;
        self.body.function.attrs.ret = self.attributes()?;
        self.body.function.ret = if self.at("void") && self.peek().kind == Kind::Global {
            self.any_type()?
        } else {
            self.ty()?
        };
        let name = self.take(Kind::Global, "the name of the function")?;
        self.global_slot(name);
        self.expect("(")?;
        self.body.function.variadic = self.parameters(Self::parameter)?;
        self.function_suffix(name, &mut global)?;
        if is_definition {
            while self.token.kind == Kind::MetadataName {
                self.attachment(&mut global.metadata)?;
            }
            self.function_body()?;
        }
        global.kind = GlobalKind::Function(Box::new(self.body.take_function()));
        self.define_global(name, global)
    }

    fn function_suffix(&mut self, name: Token<'s>, global: &mut Global) -> Result<()> {
        global.unnamed_addr = self.unnamed_addr();
        global.address_space =
            self.address_space()?.unwrap_or(self.module.layout.program_address_space());
        let mut attrs = self.function_attributes()?;
        attrs.retain(|attr| match attr {
            Attr::Int(name, align) if name == "align" => {
                global.align = Some(*align);
                false
            }
            _ => true,
        });
        self.body.function.attrs.function = attrs.into_iter().collect();
        while self.property(name, global)? {}
        if self.eat("gc") {
            self.body.function.garbage_collector = Some(self.string()?);
        }
        while matches!(self.token.text, "prefix" | "prologue" | "personality") {
            let hook = (self.advance().text.into(), self.typed_constant()?);
            self.body.function.hooks.push(hook);
        }
        Ok(())
    }
}
