//! Writes IR as text that a given release of LLVM can parse.

mod attrs;
mod constant;
mod global;
mod inst;
mod metadata;
mod types;
mod version;

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub(crate) use types::write_type;
pub use version::LlvmVersion;

use crate::spelling::{write_name, write_string};
use crate::{Attrs, BlockId, Function, InstId, MdId, Module, Name, TypeId, Types, Value};

/// Writes `module` without the flags, attributes and debug info that `version` lacks.
pub fn print_module(module: &Module, version: LlvmVersion) -> String {
    let mut printer = Printer::new(module, version);
    printer.out.reserve(4096);
    printer.whole_module = true;
    printer.strip_debug_info = !version.reads_debug_info_of(module);
    printer.module();
    printer.out
}

/// One instruction, without the metadata and attribute groups that only a module gives a number.
pub fn print_inst(module: &Module, function: &Function, inst: InstId) -> String {
    let mut printer = Printer::new(module, LlvmVersion::LATEST);
    printer.enter(function);
    printer.inst(function, inst);
    printer.out
}

pub fn print_type(types: &Types, ty: TypeId) -> String {
    let mut out = String::new();
    write_type(&mut out, types, ty);
    out
}

/// An operand without its type: `%x`, `@g` or `5`.
pub fn print_value(module: &Module, function: &Function, value: Value) -> String {
    let mut printer = Printer::new(module, LlvmVersion::LATEST);
    if !matches!(value, Value::Const(_)) {
        printer.enter(function);
    }
    printer.value(function, value);
    printer.out
}

/// A block as a branch names it: `%loop` or `%3`.
pub fn print_block_label(function: &Function, block: BlockId) -> String {
    let mut out = String::from("%");
    if let Some(name) = &function.blocks[block].name {
        write_name(&mut out, name);
        return out;
    }
    let mut number = function.params.iter().filter(|param| param.name.is_none()).count();
    for &earlier in function.order.iter().take_while(|&&earlier| earlier != block) {
        let earlier = &function.blocks[earlier];
        let insts = earlier.insts.iter().map(|&inst| &function.insts[inst]);
        number += usize::from(earlier.name.is_none());
        number += insts.filter(|inst| inst.name.is_none() && inst.ty != TypeId::VOID).count();
    }
    out + itoa::Buffer::new().format(number)
}

/// The number of a value that the function no longer holds.
const DETACHED: u32 = u32::MAX;

struct Printer<'m> {
    module: &'m Module,
    version: LlvmVersion,
    out: String,
    whole_module: bool,
    strip_debug_info: bool,
    /// Set if the unnamed globals no longer count up from zero, as old releases demand.
    quote_global_numbers: bool,
    param_numbers: Vec<u32>,
    block_numbers: Vec<u32>,
    inst_numbers: Vec<u32>,
    /// These two are numbered in order of first use.
    nodes: IndexSet<MdId, FxBuildHasher>,
    groups: IndexSet<&'m Attrs, FxBuildHasher>,
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module, version: LlvmVersion) -> Self {
        Self {
            module,
            version,
            out: String::new(),
            whole_module: false,
            strip_debug_info: false,
            quote_global_numbers: false,
            param_numbers: Vec::new(),
            block_numbers: Vec::new(),
            inst_numbers: Vec::new(),
            nodes: IndexSet::default(),
            groups: IndexSet::default(),
        }
    }

    /// Numbers the unnamed values of `function`.
    fn enter(&mut self, function: &Function) {
        let mut next = 0;
        let mut take = |unnamed: bool| {
            next += u32::from(unnamed);
            next.saturating_sub(1)
        };
        self.param_numbers.clear();
        self.param_numbers.extend(function.params.iter().map(|param| take(param.name.is_none())));
        self.block_numbers.clear();
        self.block_numbers.resize(function.blocks.len(), DETACHED);
        self.inst_numbers.clear();
        self.inst_numbers.resize(function.insts.len(), DETACHED);
        for &block in &function.order {
            self.block_numbers[block.index()] = take(function.blocks[block].name.is_none());
            for &id in &function.blocks[block].insts {
                let inst = &function.insts[id];
                self.inst_numbers[id.index()] =
                    take(inst.name.is_none() && inst.ty != TypeId::VOID);
            }
        }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    fn string(&mut self, text: &str) -> &mut Self {
        write_string(&mut self.out, text);
        self
    }

    fn name(&mut self, name: &str) -> &mut Self {
        write_name(&mut self.out, name);
        self
    }

    fn ty(&mut self, ty: TypeId) -> &mut Self {
        write_type(&mut self.out, &self.module.types, ty);
        self
    }

    fn commas<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            write(self, item);
        }
        self
    }

    fn local(&mut self, name: &Option<Name>, number: u32) -> &mut Self {
        match name {
            Some(name) => self.name(name),
            None => self.number(number),
        }
    }

    fn block(&mut self, function: &Function, block: BlockId) -> &mut Self {
        let number = self.block_numbers[block.index()];
        self.text("%").local(&function.blocks[block].name, number)
    }

    fn label(&mut self, function: &Function, block: BlockId) -> &mut Self {
        self.text("label ").block(function, block)
    }

    fn value(&mut self, function: &Function, value: Value) -> &mut Self {
        match value {
            Value::Param(index) => {
                let number = self.param_numbers[index as usize];
                self.text("%").local(&function.params[index as usize].name, number)
            }
            Value::Inst(inst) => {
                let number = self.inst_numbers[inst.index()];
                self.text("%").local(&function.insts[inst].name, number)
            }
            Value::Const(constant) => self.constant(constant),
            Value::Metadata(node) => self.node_use(Some(function), node),
        }
    }

    fn type_of(&mut self, function: &Function, value: Value) -> &mut Self {
        match self.module.type_of(function, value) {
            Some(ty) => self.ty(ty),
            None => self.text("metadata"),
        }
    }

    fn typed_value(&mut self, function: &Function, value: Value) -> &mut Self {
        self.type_of(function, value).text(" ").value(function, value)
    }

    fn typed_values(&mut self, function: &Function, values: &[Value]) -> &mut Self {
        self.commas(values, |p, &value| p.typed_value(function, value))
    }

    fn address_space(&mut self, space: u32) -> &mut Self {
        self.text("addrspace(").number(space).text(")")
    }
}
