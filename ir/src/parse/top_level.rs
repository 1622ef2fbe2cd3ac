//! Reads the statements of a module, and settles what they left open.

use super::lexer::Kind;
use super::{Parser, Result, fail, quote, redefinition, reject_undefined};

impl Parser<'_> {
    pub(super) fn top_level(&mut self) -> Result<()> {
        loop {
            let token = self.token;
            match (token.kind, token.text) {
                (Kind::End, _) => return Ok(()),
                (Kind::MetadataNumber, _) => self.node_definition()?,
                (Kind::MetadataName, _) => self.named_metadata()?,
                (Kind::Global, _) => self.variable_or_alias()?,
                (Kind::Local, _) => self.type_definition()?,
                (Kind::Comdat, _) => self.comdat_definition()?,
                (Kind::Summary, _) => self.summary_entry()?,
                (_, "define" | "declare") => self.function()?,
                (_, "uselistorder" | "uselistorder_bb") => self.use_list_order()?,
                _ if self.eat("attributes") => self.group_definition()?,
                _ if self.eat("target") => self.target()?,
                _ if self.eat("source_filename") => {
                    self.expect("=")?;
                    self.module.source_filename = Some(self.string()?);
                }
                _ if self.eat("module") => {
                    self.expect("asm")?;
                    let line = self.string()?;
                    self.module.assembly.push(line);
                }
                _ => return self.expected("a definition or a declaration"),
            }
        }
    }

    fn target(&mut self) -> Result<()> {
        let is_triple = self.eat("triple");
        if !is_triple && !self.eat("datalayout") {
            return self.expected("`triple` or `datalayout`");
        }
        self.expect("=")?;
        let token = self.token;
        let text = self.string()?;
        if is_triple {
            self.module.triple = Some(text.into());
        } else {
            self.module.layout = text.parse().or_else(|error| fail(token, format!("{error}")))?;
        }
        Ok(())
    }

    fn comdat_definition(&mut self) -> Result<()> {
        let name = self.advance();
        self.expect("=")?;
        self.expect("comdat")?;
        let kind = self.take(Kind::Word, "a selection kind such as `any`")?.text;
        match self.module.comdats.insert(name.name().into(), kind.into()) {
            Some(_) => redefinition(name),
            None => Ok(()),
        }
    }

    /// A ThinLTO summary describes the module and is no part of it.
    fn summary_entry(&mut self) -> Result<()> {
        self.skip();
        self.expect("=")?;
        self.take(Kind::Label, "a kind of summary entry")?;
        if self.at("(") { self.raw_arguments().map(drop) } else { self.integer::<u64>().map(drop) }
    }

    /// The order of a value's uses has no meaning.
    pub(super) fn use_list_order(&mut self) -> Result<()> {
        if self.advance().text == "uselistorder_bb" {
            self.take(Kind::Global, "a function")?;
            self.expect(",")?;
            self.take(Kind::Local, "a block")?;
        } else if !self.body.is_open {
            self.typed_constant()?;
        } else if self.at("label") {
            self.label()?;
        } else {
            self.typed_value()?;
        }
        self.expect(",")?;
        self.expect("{")?;
        self.each("}", |p| p.integer::<u32>().map(drop))
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.declare_intrinsics();
        let types = self.type_names.values().filter_map(|slot| slot.undefined);
        let nodes = self.node_numbers.values().filter_map(|slot| slot.undefined);
        let globals = self.globals.values().filter(|slot| slot.definition.is_none());
        reject_undefined(types.chain(nodes).chain(globals.map(|slot| slot.first_use)))?;
        let comdats = &self.module.comdats;
        if let Some((token, name)) =
            self.comdat_uses.iter().find(|(_, name)| !comdats.contains_key(name))
        {
            return fail(*token, format!("the comdat {} is never defined", quote(name)));
        }
        self.check_type_nesting()?;
        self.expand_groups();
        self.renumber_globals();
        Ok(())
    }
}
