//! Reads the blocks of a function, and keeps its local names.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::lexer::{Kind, Token};
use super::{Parser, Result, fail, quote, redefinition, reject_undefined};
use crate::{Block, BlockId, Function, Inst, InstId, Name, Op, Param, Type, TypeId, Value};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'s> {
    Named(Cow<'s, str>),
    Numbered(u32),
}

impl<'s> Key<'s> {
    #[inline]
    fn of(token: Token<'s>) -> Self {
        token.body().parse().map_or_else(|_| Self::Named(token.name()), Self::Numbered)
    }

    fn name(&self) -> Option<Name> {
        match self {
            Self::Named(name) => Some(name.as_ref().into()),
            Self::Numbered(_) => None,
        }
    }
}

#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    Block(BlockId),
}

/// The function that is being read.
pub(super) struct Body<'s> {
    pub function: Function,
    /// Whether the parser is between its braces.
    pub is_open: bool,
    /// Each local, with its index in `forward_uses` until it is defined.
    locals: FxHashMap<Key<'s>, (Local, Option<u32>)>,
    forward_uses: Vec<Option<Token<'s>>>,
    next_number: u32,
}

impl<'s> Body<'s> {
    pub fn new() -> Self {
        Self {
            function: Function::new(TypeId::VOID, Vec::new()),
            is_open: false,
            locals: FxHashMap::default(),
            forward_uses: Vec::new(),
            next_number: 0,
        }
    }

    pub fn reset(&mut self) {
        // Clearing costs the capacity, which one huge function must not set for all the rest.
        let last_size = self.locals.len();
        self.locals.clear();
        self.locals.shrink_to(4 * last_size + 128);
        self.forward_uses.clear();
        self.next_number = 0;
    }

    pub fn take_function(&mut self) -> Function {
        self.function.insts.shrink_to_fit();
        std::mem::replace(&mut self.function, Function::new(TypeId::VOID, Vec::new()))
    }

    /// The key of a definition. One with no name takes the next number.
    fn definition_key(&mut self, at: Token, name: Option<Token<'s>>) -> Result<Key<'s>> {
        let key = match name.map(Key::of) {
            Some(Key::Named(name)) if name.is_empty() => Key::Numbered(self.next_number),
            key => key.unwrap_or(Key::Numbered(self.next_number)),
        };
        if let Key::Numbered(number) = key {
            if number < self.next_number {
                return fail(at, format!("the next free number is {}", self.next_number));
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(key)
    }

    /// Defines `key` as `fresh`, unless a use has already given it a handle, which is returned.
    #[inline]
    fn define(&mut self, at: Token, key: Key<'s>, fresh: Local) -> Result<Option<Local>> {
        match self.locals.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert((fresh, None));
                Ok(None)
            }
            Entry::Occupied(mut entry) => {
                let Some(index) = entry.get_mut().1.take() else { return redefinition(at) };
                self.forward_uses[index as usize] = None;
                Ok(Some(entry.get().0))
            }
        }
    }

    #[inline]
    fn lookup(
        &mut self,
        name: Token<'s>,
        placeholder: impl FnOnce(&mut Function) -> Local,
    ) -> Local {
        let key = Key::of(name);
        if let Some(&(local, _)) = self.locals.get(&key) {
            return local;
        }
        let local = placeholder(&mut self.function);
        self.locals.insert(key, (local, Some(self.forward_uses.len() as u32)));
        self.forward_uses.push(Some(name));
        local
    }
}

fn mixed_up<T>(name: Token) -> Result<T> {
    fail(name, format!("{} is used both as a block and as a value", quote(name.text)))
}

impl<'s> Parser<'s> {
    pub(super) fn parameter(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let attrs = self.attributes()?;
        let at = self.token;
        let name = (at.kind == Kind::Local).then(|| self.advance());
        let key = self.body.definition_key(at, name)?;
        let function = &mut self.body.function;
        let value = Value::Param(function.params.len() as u32);
        function.attrs.set_param(function.params.len(), attrs);
        function.params.push(Param { ty, name: key.name() });
        self.body.define(at, key, Local::Value(value)).map(drop)
    }

    pub(super) fn function_body(&mut self) -> Result<()> {
        self.expect("{")?;
        self.body.is_open = true;
        self.block()?;
        while !self.eat("}") {
            match self.token.text {
                "uselistorder" => self.use_list_order()?,
                "" | "define" | "declare" | "attributes" => return self.expected("`}`"),
                _ => self.block()?,
            }
        }
        self.body.is_open = false;
        reject_undefined(self.body.forward_uses.iter().flatten().copied())
    }

    fn block(&mut self) -> Result<()> {
        let at = self.token;
        let label = (at.kind == Kind::Label).then(|| self.advance());
        let key = self.body.definition_key(at, label)?;
        let name = key.name();
        let fresh = Local::Block(self.body.function.blocks.next_key());
        let block = match self.body.define(at, key, fresh)? {
            Some(Local::Block(block)) => block,
            Some(Local::Value(_)) => return mixed_up(at),
            None => self.body.function.blocks.push(Block::default()),
        };
        self.body.function.order.push(block);
        let mut insts = Vec::new();
        loop {
            let inst = self.statement()?;
            insts.push(inst);
            if self.body.function.insts[inst].op.is_terminator() {
                self.body.function.blocks[block] = Block { name, insts };
                return Ok(());
            }
        }
    }

    /// An instruction, with its debug records, name and metadata.
    fn statement(&mut self) -> Result<InstId> {
        let mut debug_records = Vec::new();
        while self.token.kind == Kind::Hash {
            debug_records.push(self.debug_record()?);
        }
        let start = self.token;
        let name = (start.kind == Kind::Local).then(|| self.advance());
        if name.is_some() {
            self.expect("=")?;
        } else if start.kind == Kind::Label || self.at("}") {
            return self.expected("a terminator such as `br` or `ret`");
        }
        let earlier_group_uses = self.group_uses.len();
        let mut inst = self.instruction()?;
        while self.eat(",") || self.token.kind == Kind::MetadataName {
            self.attachment(&mut inst.metadata)?;
        }
        inst.line = start.line;
        inst.debug_records = debug_records;
        let id = self.add_inst(start, name, inst)?;
        self.group_uses[earlier_group_uses..].iter_mut().for_each(|used| used.call = Some(id));
        Ok(id)
    }

    #[inline]
    fn add_inst(&mut self, at: Token, name: Option<Token<'s>>, mut inst: Inst) -> Result<InstId> {
        if inst.ty == TypeId::VOID {
            return match name {
                Some(_) => fail(at, "this instruction has no result to name"),
                None => Ok(self.body.function.insts.push(inst)),
            };
        }
        let key = self.body.definition_key(at, name)?;
        inst.name = key.name();
        let fresh = Local::Value(Value::Inst(self.body.function.insts.next_key()));
        match self.body.define(at, key, fresh)? {
            None => Ok(self.body.function.insts.push(inst)),
            Some(Local::Value(Value::Inst(id))) => {
                let used_as = self.body.function.insts[id].ty;
                if used_as != inst.ty {
                    return self.wrong_type(at, inst.ty, used_as);
                }
                self.body.function.insts[id] = inst;
                Ok(id)
            }
            Some(_) => mixed_up(at),
        }
    }

    pub(super) fn value(&mut self, ty: TypeId) -> Result<Value> {
        if self.token.kind != Kind::Local {
            return self.constant(ty).map(Value::Const);
        }
        let name = self.advance();
        let placeholder = |function: &mut Function| {
            Local::Value(Value::Inst(function.insts.push(Inst::new(Op::Unreachable, ty, []))))
        };
        let Local::Value(value) = self.body.lookup(name, placeholder) else {
            return mixed_up(name);
        };
        match self.type_of(value) {
            actual if actual == ty => Ok(value),
            actual => self.wrong_type(name, actual, ty),
        }
    }

    /// A value that may also be metadata.
    pub(super) fn argument(&mut self, ty: TypeId) -> Result<Value> {
        match self.module.types[ty] {
            Type::Metadata => self.metadata_value().map(Value::Metadata),
            _ => self.value(ty),
        }
    }

    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    pub(super) fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(&self.body.function, value).unwrap_or(TypeId::VOID)
    }

    pub(super) fn block_name(&mut self) -> Result<BlockId> {
        let name = self.take(Kind::Local, "the name of a block")?;
        match self
            .body
            .lookup(name, |function| Local::Block(function.blocks.push(Block::default())))
        {
            Local::Block(block) => Ok(block),
            Local::Value(_) => mixed_up(name),
        }
    }

    pub(super) fn label(&mut self) -> Result<BlockId> {
        self.expect("label")?;
        self.block_name()
    }
}
