//! Copies part of a module into a new one, whose handles count up in order of first use.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::parse::lexer::{Kind, Lexer};
use crate::{
    Attachments, Attr, AttrList, Attrs, Block, BlockId, Call, ConstExpr, ConstId, ConstKind, Flags,
    Function, Global, GlobalId, GlobalKind, Inst, InstId, MdBody, MdId, MdNode, MdOperand, MdPiece,
    Module, Op, OpaquePiece, StructBody, Type, TypeId, Value, Variable,
};

impl Module {
    /// A module of `function` and all that it refers to, directly or not, in their present order.
    ///
    /// It keeps the module flags, and lists the compile units that it reaches.
    pub fn extract(&self, function: GlobalId) -> Module {
        self.extract_all([function])
    }

    /// As [`Module::extract`], from several globals.
    pub fn extract_all(&self, roots: impl IntoIterator<Item = GlobalId>) -> Module {
        let mut reach = Copier::new(self);
        for root in roots {
            reach.global(root);
        }
        reach.named_metadata(|name| name == "llvm.module.flags");
        reach.drain();
        if reach.source_globals.is_sorted() {
            return reach.finish_extract();
        }
        let mut copier = Copier::new(self);
        reach.source_globals.sort_unstable();
        for &global in &reach.source_globals {
            copier.global(global);
        }
        copier.named_metadata(|name| name == "llvm.module.flags");
        copier.drain();
        copier.finish_extract()
    }

    fn canonical(&self) -> Module {
        let mut copier = Copier::new(self);
        for global in self.globals.keys() {
            copier.global(global);
        }
        copier.named_metadata(|_| true);
        copier.drain();
        for global in copier.to.globals.values_mut() {
            if let GlobalKind::Function(function) = &mut global.kind {
                function.insts.values_mut().for_each(|inst| inst.line = 0);
            }
        }
        copier.to
    }
}

/// Whether two modules are equal but for their handles, line numbers and what nothing refers to.
pub fn same_structure(a: &Module, b: &Module) -> bool {
    a.canonical() == b.canonical()
}

struct Copier<'m> {
    from: &'m Module,
    to: Module,
    types: FxHashMap<TypeId, TypeId>,
    constants: FxHashMap<ConstId, ConstId>,
    globals: FxHashMap<GlobalId, GlobalId>,
    nodes: FxHashMap<MdId, MdId>,
    /// Indexed by the new handle. They are worklists, as chains of references have no bound.
    source_globals: Vec<GlobalId>,
    source_nodes: Vec<MdId>,
    /// The new handles within the function that is being copied.
    blocks: SecondaryMap<BlockId, Option<BlockId>>,
    insts: SecondaryMap<InstId, Option<InstId>>,
}

impl<'m> Copier<'m> {
    fn new(from: &'m Module) -> Self {
        let mut to = Module::default();
        to.source_filename = from.source_filename.clone();
        to.triple = from.triple.clone();
        to.layout = from.layout.clone();
        to.assembly = from.assembly.clone();
        Self {
            from,
            to,
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            globals: FxHashMap::default(),
            nodes: FxHashMap::default(),
            source_globals: Vec::new(),
            source_nodes: Vec::new(),
            blocks: SecondaryMap::new(),
            insts: SecondaryMap::new(),
        }
    }

    fn drain(&mut self) {
        loop {
            if let Some(&global) = self.source_globals.get(self.to.globals.len()) {
                let global = self.copy_global(&self.from.globals[global]);
                self.to.add_global(global);
                // A function's nodes come next, while its locals are still mapped.
                self.drain_nodes();
            } else if self.to.metadata.len() < self.source_nodes.len() {
                self.drain_nodes();
            } else {
                return;
            }
        }
    }

    fn drain_nodes(&mut self) {
        while let Some(&node) = self.source_nodes.get(self.to.metadata.len()) {
            let node = self.copy_node(&self.from.metadata[node]);
            self.to.metadata.push(node);
        }
    }

    fn finish_extract(mut self) -> Module {
        let is_unit = |node: &MdNode| {
            matches!(&node.body, MdBody::Specialized(pieces)
                if matches!(pieces.first(), Some(MdPiece::Text(text)) if text.starts_with("!DICompileUnit(")))
        };
        let units = self.to.metadata.iter().filter(|(_, node)| is_unit(node));
        let units: Vec<MdId> = units.map(|(id, _)| id).collect();
        if !units.is_empty() {
            self.to.named_metadata.push(("llvm.dbg.cu".into(), units));
        }
        self.to
    }

    fn named_metadata(&mut self, keep: impl Fn(&str) -> bool) {
        for (name, nodes) in self.from.named_metadata.iter().filter(|(name, _)| keep(name)) {
            let nodes = nodes.iter().map(|&node| self.node(node)).collect();
            self.to.named_metadata.push((name.clone(), nodes));
        }
    }

    fn global(&mut self, global: GlobalId) -> GlobalId {
        *self.globals.entry(global).or_insert_with(|| {
            self.source_globals.push(global);
            GlobalId::new(self.source_globals.len() - 1)
        })
    }

    fn node(&mut self, node: MdId) -> MdId {
        *self.nodes.entry(node).or_insert_with(|| {
            self.source_nodes.push(node);
            MdId::new(self.source_nodes.len() - 1)
        })
    }

    fn ty(&mut self, id: TypeId) -> TypeId {
        if let Some(&copy) = self.types.get(&id) {
            return copy;
        }
        let mut ty = self.from.types[id].clone();
        match &mut ty {
            Type::Vector { element, .. } | Type::Array { element, .. } => {
                *element = self.ty(*element);
            }
            Type::Struct(body) => *body = self.struct_body(body),
            Type::Function(signature) => {
                signature.ret = self.ty(signature.ret);
                signature.params.iter_mut().for_each(|param| *param = self.ty(*param));
            }
            Type::Named(name) => {
                let body = self.from.types.struct_body(id).map(|body| self.struct_body(body));
                self.to.types.define_struct(name.clone(), body);
            }
            _ => {}
        }
        let copy = self.to.types.intern(ty);
        self.types.insert(id, copy);
        copy
    }

    fn struct_body(&mut self, body: &StructBody) -> StructBody {
        StructBody { fields: body.fields.iter().map(|&field| self.ty(field)).collect(), ..*body }
    }

    fn constant(&mut self, id: ConstId) -> ConstId {
        if let Some(&copy) = self.constants.get(&id) {
            return copy;
        }
        let constant = &self.from.constants[id];
        let kind = match &constant.kind {
            ConstKind::Aggregate(elements) => ConstKind::Aggregate(self.constant_list(elements)),
            &ConstKind::Splat(element) => ConstKind::Splat(self.constant(element)),
            &ConstKind::Global(global) => ConstKind::Global(self.global(global)),
            ConstKind::Expr(expr) => ConstKind::Expr(Box::new(ConstExpr {
                op: self.op(&expr.op),
                flags: canonical_flags(expr.flags),
                operands: self.constant_list(&expr.operands),
            })),
            ConstKind::Opaque(text) => {
                self.mentions(text);
                constant.kind.clone()
            }
            other => other.clone(),
        };
        let ty = self.ty(constant.ty);
        let copy = self.to.constants.intern(ty, kind);
        self.constants.insert(id, copy);
        copy
    }

    /// Brings along the globals and structs that the text of an opaque constant names.
    fn mentions(&mut self, text: &str) {
        let mut lexer = Lexer::new(text);
        let tokens = std::iter::repeat_with(|| lexer.next_token());
        for token in tokens.take_while(|token| token.kind != Kind::End) {
            if token.kind == Kind::Global
                && let Some(global) = self.from.find(&token.name())
            {
                self.global(global);
            } else if token.kind == Kind::Local
                && let Some(ty) = self.from.types.find(&Type::Named(token.name().into()))
            {
                self.ty(ty);
            }
        }
    }

    fn constant_list(&mut self, list: &[ConstId]) -> Vec<ConstId> {
        list.iter().map(|&constant| self.constant(constant)).collect()
    }

    fn attrs(&mut self, attrs: &Attrs) -> Attrs {
        if !attrs.iter().any(|attr| matches!(attr, Attr::Type(..) | Attr::Range { .. })) {
            return attrs.clone();
        }
        let copy = |mut attr: Attr| {
            if let Attr::Type(_, ty) | Attr::Range { ty, .. } = &mut attr {
                *ty = self.ty(*ty);
            }
            attr
        };
        attrs.iter().cloned().map(copy).collect()
    }

    fn attr_list(&mut self, list: &AttrList) -> AttrList {
        let used =
            list.params.iter().rposition(|attrs| !attrs.is_empty()).map_or(0, |last| last + 1);
        AttrList {
            function: self.attrs(&list.function),
            ret: self.attrs(&list.ret),
            params: list.params[..used].iter().map(|attrs| self.attrs(attrs)).collect(),
        }
    }

    fn attachments(&mut self, attachments: &Attachments) -> Attachments {
        Attachments(
            attachments.0.iter().map(|(kind, node)| (kind.clone(), self.node(*node))).collect(),
        )
    }

    fn copy_node(&mut self, node: &MdNode) -> MdNode {
        let mut node = node.clone();
        match &mut node.body {
            MdBody::Tuple(operands) => operands.iter_mut().for_each(|o| self.remap_operand(o)),
            MdBody::Specialized(pieces) | MdBody::Inline(pieces) => {
                pieces.iter_mut().for_each(|piece| self.remap_piece(piece));
            }
        }
        node
    }

    fn remap_piece(&mut self, piece: &mut MdPiece) {
        match *piece {
            MdPiece::Text(_) => {}
            MdPiece::Operand(ref mut operand) => self.remap_operand(operand),
            MdPiece::Local(ty, Value::Inst(inst)) if self.insts[inst].is_none() => {
                let ty = self.ty(ty);
                let poison = self.to.constants.intern(ty, ConstKind::Poison);
                *piece = MdPiece::Operand(MdOperand::Const(poison));
            }
            MdPiece::Local(ty, value) => *piece = MdPiece::Local(self.ty(ty), self.value(value)),
        }
    }

    fn remap_operand(&mut self, operand: &mut MdOperand) {
        match operand {
            MdOperand::Node(node) => *node = self.node(*node),
            MdOperand::Const(constant) => *constant = self.constant(*constant),
            MdOperand::Null | MdOperand::String(_) => {}
        }
    }

    fn copy_global(&mut self, global: &Global) -> Global {
        let kind = match &global.kind {
            GlobalKind::Function(function) => {
                GlobalKind::Function(Box::new(self.function(function)))
            }
            GlobalKind::Variable(variable) => GlobalKind::Variable(Variable {
                ty: self.ty(variable.ty),
                constant: variable.constant,
                initializer: variable.initializer.map(|constant| self.constant(constant)),
            }),
            &GlobalKind::Alias { ty, target } => {
                GlobalKind::Alias { ty: self.ty(ty), target: self.constant(target) }
            }
            &GlobalKind::IFunc { ty, resolver } => {
                GlobalKind::IFunc { ty: self.ty(ty), resolver: self.constant(resolver) }
            }
        };
        if let Some(comdat) = &global.comdat
            && let Some(kind) = self.from.comdats.get(comdat)
        {
            self.to.comdats.insert(comdat.clone(), kind.clone());
        }
        Global {
            name: global.name.clone(),
            metadata: self.attachments(&global.metadata),
            kind,
            qualifiers: global.qualifiers.clone(),
            properties: global.properties.clone(),
            comdat: global.comdat.clone(),
            variable_attrs: self.attrs(&global.variable_attrs),
            ..*global
        }
    }

    fn function(&mut self, function: &Function) -> Function {
        self.blocks.clear();
        self.insts.clear();
        for (position, &block) in function.order.iter().enumerate() {
            self.blocks[block] = Some(BlockId::new(position));
        }
        let mut count = 0;
        for (inst, _) in function.body() {
            self.insts[inst] = Some(InstId::new(count));
            count += 1;
        }
        let mut copy = Function::new(self.ty(function.ret), function.params.clone());
        copy.params.iter_mut().for_each(|param| param.ty = self.ty(param.ty));
        copy.variadic = function.variadic;
        copy.attrs = self.attr_list(&function.attrs);
        copy.calling_convention = function.calling_convention.clone();
        copy.garbage_collector = function.garbage_collector.clone();
        copy.hooks = function.hooks.iter().map(|(k, c)| (k.clone(), self.constant(*c))).collect();
        copy.insts = PrimaryMap::with_capacity(count);
        for &block in &function.order {
            let Block { name, insts } = &function.blocks[block];
            let block = copy.add_block(name.clone());
            for &inst in insts {
                copy.append(block, self.inst(&function.insts[inst]));
            }
        }
        copy
    }

    fn inst(&mut self, inst: &Inst) -> Inst {
        let mut debug_records = inst.debug_records.clone();
        for node in debug_records.iter_mut().flat_map(|record| &mut record.operands) {
            *node = self.node(*node);
        }
        Inst {
            op: self.op(&inst.op),
            ty: self.ty(inst.ty),
            flags: canonical_flags(inst.flags),
            operands: inst.operands.iter().map(|&value| self.value(value)).collect(),
            name: inst.name.clone(),
            metadata: self.attachments(&inst.metadata),
            debug_records,
            line: inst.line,
        }
    }

    fn value(&mut self, value: Value) -> Value {
        match value {
            Value::Param(_) => value,
            Value::Inst(inst) => Value::Inst(self.insts[inst].expect("an operand is in a block")),
            Value::Const(constant) => Value::Const(self.constant(constant)),
            Value::Metadata(node) => Value::Metadata(self.node(node)),
        }
    }

    fn op(&mut self, op: &Op) -> Op {
        let mut op = op.clone();
        match &mut op {
            Op::Gep { source: ty } | Op::Alloca { allocated: ty, .. } => *ty = self.ty(*ty),
            Op::Phi(blocks) | Op::Switch(blocks) => self.remap_blocks(blocks),
            Op::Br(block) => self.remap_blocks(std::slice::from_mut(block)),
            Op::CondBr(blocks) => self.remap_blocks(blocks),
            Op::Call(call) => self.remap_call(call),
            Op::Opaque(opaque) => {
                self.remap_blocks(&mut opaque.successors);
                for piece in &mut opaque.pieces {
                    match piece {
                        OpaquePiece::Type(ty) => *ty = self.ty(*ty),
                        OpaquePiece::Call(call) => self.remap_call(call),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        op
    }

    fn remap_call(&mut self, call: &mut Call) {
        call.signature = self.ty(call.signature);
        call.attrs = self.attr_list(&call.attrs);
        if let Some(blocks) = &mut call.invoke {
            self.remap_blocks(blocks);
        }
    }

    fn remap_blocks(&self, blocks: &mut [BlockId]) {
        for block in blocks {
            *block = self.blocks[*block].expect("a block that is used is in the function");
        }
    }
}

fn canonical_flags(flags: Flags) -> Flags {
    if flags.contains(Flags::INBOUNDS) { flags - Flags::NUSW } else { flags }
}
