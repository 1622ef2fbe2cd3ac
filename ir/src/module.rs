//! Modules and their globals.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{
    Attachments, Attrs, ConstId, ConstKind, Constants, DataLayout, Function, Inst, MdId, MdNode,
    Name, Op, TypeId, Types, Value,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// Whether the linker may put a different definition in this one's place.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::Common | Self::ExternWeak)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// An unnamed global has its number as its name.
    pub name: Name,
    pub linkage: Linkage,
    /// `unnamed_addr` or `local_unnamed_addr`: the address is not significant in this module.
    pub unnamed_addr: Option<UnnamedAddr>,
    pub align: Option<u64>,
    pub metadata: Attachments,
    pub kind: GlobalKind,
    /// Preemption, visibility, DLL storage and thread-locality, as they are spelled.
    pub qualifiers: Vec<Name>,
    pub address_space: u32,
    pub externally_initialized: bool,
    /// `section "name"`, `partition "name"`, `no_sanitize_address` and the like, as spelled.
    pub properties: Vec<Name>,
    /// A key of [`Module::comdats`].
    pub comdat: Option<Name>,
    /// Those of a variable. A function has its own.
    pub variable_attrs: Attrs,
    /// An intrinsic that is called without a declaration. It has the signature of its first call.
    pub undeclared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnnamedAddr {
    Local,
    Global,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GlobalKind {
    Function(Box<Function>),
    Variable(Variable),
    Alias { ty: TypeId, target: ConstId },
    IFunc { ty: TypeId, resolver: ConstId },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub ty: TypeId,
    pub constant: bool,
    pub initializer: Option<ConstId>,
}

impl Global {
    pub fn new(name: impl Into<Name>, kind: GlobalKind) -> Self {
        Self {
            name: name.into(),
            linkage: Linkage::External,
            unnamed_addr: None,
            align: None,
            metadata: Attachments::default(),
            kind,
            qualifiers: Vec::new(),
            address_space: 0,
            externally_initialized: false,
            properties: Vec::new(),
            comdat: None,
            variable_attrs: Attrs::default(),
            undeclared: false,
        }
    }

    pub fn function(&self) -> Option<&Function> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn function_mut(&mut self) -> Option<&mut Function> {
        match &mut self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }
}

/// `==` compares handles too; [`same_structure`](crate::same_structure) does not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub source_filename: Option<Name>,
    /// The lines of `module asm`.
    pub assembly: Vec<Name>,
    /// The selection kind of each comdat.
    pub comdats: FxHashMap<Name, Name>,
    pub triple: Option<String>,
    pub layout: DataLayout,
    pub types: Types,
    pub constants: Constants,
    /// Add to this through [`Module::add_global`], which indexes the name.
    pub globals: PrimaryMap<GlobalId, Global>,
    pub metadata: PrimaryMap<MdId, MdNode>,
    pub named_metadata: Vec<(Name, Vec<MdId>)>,
    by_name: FxHashMap<Name, GlobalId>,
}

impl Module {
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        self.by_name.insert(global.name.clone(), self.globals.next_key());
        self.globals.push(global)
    }

    /// Gives each global the name that `new_name` returns for it. The names must stay distinct.
    pub fn rename_globals(&mut self, mut new_name: impl FnMut(GlobalId, &Global) -> Option<Name>) {
        self.by_name.clear();
        for (id, global) in &mut self.globals {
            if let Some(name) = new_name(id, global) {
                global.name = name;
            }
            self.by_name.insert(global.name.clone(), id);
        }
    }

    /// The global of that name, which has no `@`.
    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.by_name.get(name).copied()
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = (GlobalId, &Function)> {
        self.globals.iter().filter_map(|(id, global)| {
            Some((id, global.function().filter(|f| !f.is_declaration())?))
        })
    }

    /// The type of an operand of `function`; metadata has none.
    pub fn type_of(&self, function: &Function, value: Value) -> Option<TypeId> {
        match value {
            Value::Param(index) => Some(function.params[index as usize].ty),
            Value::Inst(inst) => Some(function.insts[inst].ty),
            Value::Const(constant) => Some(self.constants[constant].ty),
            Value::Metadata(_) => None,
        }
    }

    /// The global that `value` is the address of.
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        match self.as_constant(value)? {
            ConstKind::Global(global) => Some(*global),
            _ => None,
        }
    }

    /// The global that `inst` calls by name.
    pub fn callee(&self, inst: &Inst) -> Option<GlobalId> {
        self.as_global(*inst.operands.first().filter(|_| matches!(inst.op, Op::Call(_)))?)
    }

    /// The bits of a scalar integer constant.
    pub fn as_int(&self, value: Value) -> Option<u128> {
        match self.as_constant(value)? {
            ConstKind::Int(bits) => Some(*bits),
            _ => None,
        }
    }

    /// The bits of a constant integer, or those that all lanes of a constant vector share.
    pub fn as_uniform_int(&self, value: Value) -> Option<u128> {
        match self.as_constant(value)? {
            ConstKind::Int(bits) => Some(*bits),
            ConstKind::Zero => Some(0),
            ConstKind::Splat(lane) => self.as_uniform_int(Value::Const(*lane)),
            ConstKind::Aggregate(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => {
                self.as_uniform_int(Value::Const(*lanes.first()?))
            }
            _ => None,
        }
    }

    pub fn as_constant(&self, value: Value) -> Option<&ConstKind> {
        match value {
            Value::Const(constant) => Some(&self.constants[constant].kind),
            _ => None,
        }
    }
}
