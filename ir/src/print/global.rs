//! Writes a module's header and globals.

use rustc_hash::FxHashSet;

use super::types::{close_params, write_struct};
use super::version::OldOperand;
use super::{LlvmVersion, Printer};
use crate::spelling::is_number;
use crate::{Function, Global, GlobalKind, Linkage, UnnamedAddr, Value, Variable};

impl<'m> Printer<'m> {
    pub(super) fn module(&mut self) {
        let module = self.module;
        let numbered = module.globals.values().filter(|global| is_number(&global.name));
        self.quote_global_numbers =
            numbered.enumerate().any(|(number, global)| global.name.parse() != Ok(number));
        self.header();
        let mut after_function = true;
        for global in module.globals.values() {
            if global.undeclared && self.version >= LlvmVersion::LATEST {
                continue;
            }
            let is_function = global.function().is_some();
            if (is_function || after_function) && !self.out.is_empty() {
                self.text("\n");
            }
            after_function = is_function;
            match &global.kind {
                GlobalKind::Function(function) => self.function(global, function),
                GlobalKind::Variable(variable) => self.variable(global, variable),
                &GlobalKind::Alias { ty, target } | &GlobalKind::IFunc { ty, resolver: target } => {
                    let is_alias = matches!(global.kind, GlobalKind::Alias { .. });
                    self.global_name(&global.name).text(" =").linkage(global).unnamed_addr(global);
                    self.text(if is_alias { " alias " } else { " ifunc " }).ty(ty).text(", ");
                    self.alias_target(target).properties(global, ", ");
                    self.attachments(&global.metadata, ", ")
                }
            }
            .text("\n");
        }
        self.group_definitions();
        self.metadata_definitions();
    }

    fn header(&mut self) {
        let module = self.module;
        if let Some(name) = &module.source_filename {
            self.text("source_filename = ").string(name).text("\n");
        }
        if !module.layout.text().is_empty() {
            self.text("target datalayout = ").string(module.layout.text()).text("\n");
        }
        if let Some(triple) = &module.triple {
            self.text("target triple = ").string(triple).text("\n");
        }
        for line in &module.assembly {
            self.text("module asm ").string(line).text("\n");
        }
        for (ty, body) in module.types.named_structs() {
            self.ty(ty).text(" = type ");
            match body {
                Some(body) => write_struct(&mut self.out, &module.types, body),
                None => self.out.push_str("opaque"),
            }
            self.text("\n");
        }
        let mut written = FxHashSet::default();
        for comdat in module.globals.values().filter_map(|global| global.comdat.as_ref()) {
            if written.insert(comdat) {
                let kind = module.comdats.get(comdat).map_or("any", |kind| kind);
                self.text("$").name(comdat).text(" = comdat ").text(kind).text("\n");
            }
        }
    }

    fn linkage(&mut self, global: &Global) -> &mut Self {
        if global.linkage != Linkage::External {
            self.text(" ").text(global.linkage.keyword());
        }
        for qualifier in &global.qualifiers {
            self.text(" ").text(qualifier);
        }
        self
    }

    fn unnamed_addr(&mut self, global: &Global) -> &mut Self {
        self.text(match global.unnamed_addr {
            Some(UnnamedAddr::Global) => " unnamed_addr",
            Some(UnnamedAddr::Local) => " local_unnamed_addr",
            None => "",
        })
    }

    fn properties(&mut self, global: &Global, before: &str) -> &mut Self {
        for property in &global.properties {
            self.text(before).text(property);
        }
        if let Some(comdat) = &global.comdat {
            self.text(before).text("comdat($").name(comdat).text(")");
        }
        if let Some(align) = global.align {
            self.text(before).text("align ").number(align);
        }
        self
    }

    fn variable(&mut self, global: &'m Global, variable: &Variable) -> &mut Self {
        self.global_name(&global.name).text(" =");
        if variable.initializer.is_none() && global.linkage == Linkage::External {
            self.text(" external");
        }
        self.linkage(global).unnamed_addr(global);
        if global.address_space != 0 {
            self.text(" ").address_space(global.address_space);
        }
        if global.externally_initialized {
            self.text(" externally_initialized");
        }
        self.text(if variable.constant { " constant " } else { " global " }).ty(variable.ty);
        if let Some(initializer) = variable.initializer {
            self.text(" ").constant(initializer);
        }
        self.properties(global, ", ").attachments(&global.metadata, ", ");
        self.group_use(&global.variable_attrs)
    }

    fn function(&mut self, global: &Global, function: &'m Function) -> &mut Self {
        self.enter(function);
        if function.is_declaration() {
            self.text("declare").attachments(&global.metadata, " ");
        } else {
            self.text("define");
        }
        self.linkage(global);
        if let Some(convention) = &function.calling_convention {
            self.text(" ").text(convention);
        }
        self.attrs(&function.attrs.ret).text(" ").ty(function.ret).text(" ");
        self.global_name(&global.name).params(global, function).unnamed_addr(global);
        if global.address_space != 0 || self.module.layout.program_address_space() != 0 {
            self.text(" ").address_space(global.address_space);
        }
        self.group_use(&function.attrs.function).properties(global, " ");
        if let Some(collector) = &function.garbage_collector {
            self.text(" gc ").string(collector);
        }
        for (keyword, constant) in &function.hooks {
            self.text(" ").text(keyword).text(" ").typed_constant(*constant);
        }
        if function.is_declaration() {
            return self;
        }
        self.attachments(&global.metadata, " ").text(" {\n").body(function).text("}")
    }

    fn params(&mut self, global: &Global, function: &Function) -> &mut Self {
        let old = self.version.old_operand(&global.name, function.params.len());
        self.text(if old == Some(OldOperand::Size) { "(i64 immarg, " } else { "(" });
        self.commas(function.params.iter().enumerate(), |p, (index, param)| {
            p.ty(param.ty).attrs(function.attrs.param(index));
            if !function.is_declaration() || param.name.is_some() {
                p.text(" ").value(function, Value::Param(index as u32));
            }
            p.text(if old == Some(OldOperand::Alignment(index)) { ", i32 immarg" } else { "" })
        });
        self.text(close_params(function.params.len(), function.variadic))
    }
}
