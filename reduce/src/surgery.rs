//! Applies edits to the body of one function, and then mends it.

use cranelift_entity::SecondaryMap;
use lanehunt_ir::{
    AttrList, Attrs, BlockId, Cfg, ConstId, ConstKind, Function, GlobalId, Inst, InstId, Module,
    Op, TypeId, Value,
};

use crate::edit::{Local, zero_of};
use crate::flow::{address_of, as_inst, is_free_operand, live};
use crate::signature::{add_param, free_name};

struct Surgery<'m> {
    /// Its own copy of the function is taken out meanwhile.
    module: &'m mut Module,
    function: Function,
    /// The block of each instruction that is still there.
    places: SecondaryMap<InstId, Option<BlockId>>,
    /// What stands for one that is not. Without an entry, a new argument does.
    replaced: SecondaryMap<InstId, Option<Value>>,
    /// Dead code that was there before may be what the fault needs, so it is not swept unasked.
    sweeps: bool,
    was_reachable: SecondaryMap<BlockId, bool>,
}

pub fn operate(module: &mut Module, id: GlobalId, edits: &[&Local]) {
    let Some(own) = module.globals[id].function_mut().filter(|it| !it.is_declaration()) else {
        return;
    };
    let function = std::mem::replace(own, Function::new(TypeId::VOID, Vec::new()));
    let (mut places, mut was_reachable) = (SecondaryMap::new(), SecondaryMap::new());
    let (cfg, live) = (Cfg::new(&function), live(module, &function));
    for &block in &function.order {
        was_reachable[block] = cfg.is_reachable(block);
        function.blocks[block].insts.iter().for_each(|&inst| places[inst] = Some(block));
    }
    let sweeps = function.body().all(|(inst, _)| live[inst]);
    let replaced = SecondaryMap::new();
    let mut surgery = Surgery { module, function, places, replaced, sweeps, was_reachable };
    for edit in edits {
        surgery.apply(edit);
    }
    let function = surgery.finish();
    *module.globals[id].function_mut().expect("it is a function") = function;
}

impl Surgery<'_> {
    /// `None` if the edit no longer fits the function.
    fn apply(&mut self, edit: &Local) -> Option<()> {
        match *edit {
            Local::Sweep => {
                (self.sweeps, self.was_reachable) = (true, SecondaryMap::with_default(true))
            }
            Local::Remove(inst) => _ = self.places[inst].take()?,
            Local::Forward(inst, first, second) => {
                let mut value = self.operand(inst, first)?;
                if let Some(second) = second {
                    value = self.operand(as_inst(&value)?, second)?;
                }
                if self.type_of(value)? == self.function.insts[inst].ty {
                    self.replace(inst, value);
                }
            }
            Local::StoreOperand(store, position) => self.store_operand(store, position)?,
            Local::Return(value) => self.return_instead(value)?,
            Local::Branch(block, to) => {
                let successors = self.function.successors(block);
                if successors.len() > 1 && successors.contains(&to) {
                    self.end_with(block, Inst::new(Op::Br(to), TypeId::VOID, []))?;
                }
            }
            Local::Leave(block) => {
                let ret = self.function.ret;
                let value = (ret != TypeId::VOID).then(|| self.zero(ret));
                self.end_with(block, Inst::new(Op::Ret, TypeId::VOID, value))?;
            }
            Local::Dissolve(block) => self.dissolve(block)?,
            Local::DropBlock(block) => self.was_reachable[block] = true,
            Local::Commute(inst) => {
                self.module.as_constant(self.operand(inst, 0)?)?;
                self.function.insts[inst].operands.swap(0, 1);
            }
            Local::DropFlags(inst, flags) => self.function.insts[inst].flags -= flags,
            Local::DropAttachment(inst, ref kind) => {
                self.function.insts[inst].metadata.0.retain(|(other, _)| other != kind);
            }
            Local::MakePlain(inst) => match &mut self.function.insts[inst].op {
                Op::Call(call) => (call.attrs, call.tail) = (AttrList::default(), None),
                Op::Load(access) | Op::Store(access) => {
                    (access.volatile, access.atomic) = (false, None);
                }
                _ => {}
            },
            Local::ReplaceConstant(old, ref new) => self.replace_constant(old, new.clone()),
        }
        Some(())
    }

    fn type_of(&self, value: Value) -> Option<TypeId> {
        self.module.type_of(&self.function, value)
    }

    fn constant(&mut self, ty: TypeId, kind: ConstKind) -> Value {
        Value::Const(self.module.constants.intern(ty, kind))
    }

    fn zero(&mut self, ty: TypeId) -> Value {
        self.constant(ty, zero_of(&self.module.types[ty]))
    }

    fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = as_inst(&value).and_then(|inst| self.replaced[inst]) {
            value = next;
        }
        value
    }

    fn operand(&self, inst: InstId, position: usize) -> Option<Value> {
        self.places[inst]?;
        Some(self.resolve(*self.function.insts[inst].operands.get(position)?))
    }

    fn replace(&mut self, inst: InstId, value: Value) {
        let value = self.resolve(value);
        if value != Value::Inst(inst) {
            (self.places[inst], self.replaced[inst]) = (None, Some(value));
        }
    }

    fn insert(&mut self, block: BlockId, before: InstId, inst: Inst) -> Option<InstId> {
        let at = self.function.blocks[block].insts.iter().position(|&other| other == before)?;
        let id = self.function.insts.push(inst);
        self.function.blocks[block].insts.insert(at, id);
        self.places[id] = Some(block);
        Some(id)
    }

    fn end_with(&mut self, block: BlockId, terminator: Inst) -> Option<()> {
        let last = *self.function.blocks[block].insts.last()?;
        match &mut self.function.insts[last].op {
            Op::Call(call) => call.invoke = None,
            _ => self.places[last] = None,
        }
        let id = self.function.append(block, terminator);
        self.places[id] = Some(block);
        Some(())
    }

    fn store_operand(&mut self, store: InstId, position: usize) -> Option<()> {
        let stored = as_inst(&self.operand(store, 0)?)?;
        let (value, pointer) = (self.operand(stored, position)?, self.operand(store, 1)?);
        let (old, new) = (self.function.insts[stored].ty, self.type_of(value)?);
        let size = self.module.layout.alloc_size(&self.module.types, old)?.min as i64;
        let (base, offset) = address_of(self.module, &self.function, pointer);
        let gep =
            as_inst(&pointer).filter(|&gep| matches!(self.function.insts[gep].op, Op::Gep { .. }));
        if offset != 0 {
            let index_type = self.module.types.int(64);
            let index = ConstKind::Int(u128::from(offset.checked_div(size)? as u64));
            let operands = [base, self.constant(index_type, index)];
            let mut moved = Inst::new(Op::Gep { source: new }, self.type_of(pointer)?, operands);
            moved.name = Some(free_name(&self.function, "at"));
            let moved = self.insert(self.places[store]?, store, moved)?;
            self.function.insts[store].operands[1] = Value::Inst(moved);
        } else if let Some(gep) = gep
            && self.function.insts[gep].op == (Op::Gep { source: old })
        {
            self.function.insts[gep].op = Op::Gep { source: new };
        }
        let store = &mut self.function.insts[store];
        store.operands[0] = value;
        if let Op::Store(access) = &mut store.op {
            access.align = None;
        }
        Some(())
    }

    fn return_instead(&mut self, value: Option<InstId>) -> Option<()> {
        let (ty, home) = match value {
            Some(inst) => (self.function.insts[inst].ty, Some(self.places[inst]?)),
            None => (TypeId::VOID, None),
        };
        let cfg = Cfg::new(&self.function);
        (self.function.ret, self.function.attrs.ret) = (ty, Attrs::default());
        let zero = home.map(|_| self.zero(ty));
        for &block in &self.function.order {
            let last = &mut self.function.insts[*self.function.blocks[block].insts.last()?];
            if last.op == Op::Ret {
                let is_known = home.is_some_and(|home| cfg.dominates(home, block));
                let result = if is_known { value.map(Value::Inst) } else { zero };
                last.operands = result.into_iter().collect();
            }
        }
        Some(())
    }

    fn phis(&self, block: BlockId) -> Vec<InstId> {
        let is_phi = |&inst: &InstId| {
            self.places[inst].is_some() && matches!(self.function.insts[inst].op, Op::Phi(_))
        };
        self.function.blocks[block].insts.iter().copied().filter(is_phi).collect()
    }

    fn dissolve(&mut self, block: BlockId) -> Option<()> {
        let cfg = Cfg::new(&self.function);
        let predecessors = cfg.predecessors(block);
        if predecessors.is_empty() || predecessors.contains(&block) {
            return None;
        }
        let last = |block: BlockId| self.function.blocks[block].insts.last().copied();
        let successors = self.function.successors(block).to_vec();
        if let [only] = *predecessors
            && let Op::Br(_) = self.function.insts[last(only)?].op
        {
            for phi in self.phis(block) {
                let Op::Phi(from) = &self.function.insts[phi].op else { continue };
                let position = from.iter().position(|&from| from == only)?;
                self.replace(phi, self.function.insts[phi].operands[position]);
            }
            let branch = self.function.blocks[only].insts.pop()?;
            self.places[branch] = None;
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                self.places[inst] = self.places[inst].and(Some(only));
                self.function.blocks[only].insts.push(inst);
            }
        } else if let [only] = self.function.blocks[block].insts[..]
            && let Op::Br(next) = self.function.insts[only].op
        {
            for &from in predecessors {
                let last = *self.function.blocks[from].insts.last()?;
                let targets = self.function.insts[last].op.successors_mut();
                targets.iter_mut().filter(|to| **to == block).for_each(|to| *to = next);
            }
            self.function.blocks[block].insts.clear();
        } else {
            return None;
        }
        self.function.order.retain(|&other| other != block);
        for phi in successors.iter().flat_map(|&next| self.phis(next)).collect::<Vec<_>>() {
            let Inst { op: Op::Phi(from), operands, .. } = &mut self.function.insts[phi] else {
                continue;
            };
            while let Some(position) = from.iter().position(|&from| from == block) {
                from.remove(position);
                let value = operands.remove(position);
                from.extend(predecessors);
                operands.extend(predecessors.iter().map(|_| value));
            }
        }
        Some(())
    }

    fn replace_constant(&mut self, old: ConstId, new: Option<ConstKind>) {
        let mut uses = Vec::new();
        for (id, inst) in self.function.body() {
            let is_use =
                |&at: &usize| inst.operands[at] == Value::Const(old) && is_free_operand(inst, at);
            uses.extend((0..inst.operands.len()).filter(is_use).map(|at| (id, at)));
        }
        if uses.is_empty() {
            return;
        }
        let ty = self.module.constants[old].ty;
        let value = match new {
            Some(kind) => self.constant(ty, kind),
            None => {
                let name = free_name(&self.function, "given");
                add_param(&mut self.function, ty, Some(name))
            }
        };
        for (inst, position) in uses {
            self.function.insts[inst].operands[position] = value;
        }
    }

    fn finish(mut self) -> Function {
        self.drop_lost_blocks();
        self.drop_unplaced();
        self.fit_phis();
        let body: Vec<InstId> = self.function.body().map(|(inst, _)| inst).collect();
        for &inst in &body {
            for position in 0..self.function.insts[inst].operands.len() {
                let value = self.resolve(self.function.insts[inst].operands[position]);
                self.function.insts[inst].operands[position] = value;
            }
        }
        // What only a removed instruction used must go before arguments are made for the rest.
        if self.sweeps {
            self.function.insts.iter_mut().for_each(|(id, inst)| {
                if self.places[id].is_none() {
                    inst.operands.clear();
                }
            });
            let live = live(self.module, &self.function);
            body.iter().filter(|&&inst| !live[inst]).for_each(|&inst| self.places[inst] = None);
            self.drop_unplaced();
        }
        for inst in body {
            for position in
                0..self.places[inst].map_or(0, |_| self.function.insts[inst].operands.len())
            {
                let operand = as_inst(&self.function.insts[inst].operands[position]);
                if let Some(gone) = operand.filter(|&operand| self.places[operand].is_none()) {
                    self.function.insts[inst].operands[position] = self.argument_for(gone);
                }
            }
        }
        self.function
    }

    fn argument_for(&mut self, inst: InstId) -> Value {
        *self.replaced[inst].get_or_insert_with(|| {
            let Inst { ty, name, .. } = &mut self.function.insts[inst];
            let (ty, name) = (*ty, name.take());
            add_param(&mut self.function, ty, name)
        })
    }

    fn drop_unplaced(&mut self) {
        for block in self.function.blocks.values_mut() {
            block.insts.retain(|&inst| self.places[inst].is_some());
        }
    }

    /// Removes the blocks that the edits have cut off.
    fn drop_lost_blocks(&mut self) {
        let cfg = Cfg::new(&self.function);
        let is_lost = |block: BlockId| self.was_reachable[block] && !cfg.is_reachable(block);
        let (lost, kept): (Vec<_>, Vec<_>) =
            self.function.order.iter().partition(|&&it| is_lost(it));
        let leads_to_lost =
            |block: &BlockId| self.function.successors(*block).iter().any(|&to| is_lost(to));
        for block in kept.iter().copied().filter(leads_to_lost).collect::<Vec<_>>() {
            self.end_with(block, Inst::new(Op::Unreachable, TypeId::VOID, []));
        }
        for block in lost {
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                self.places[inst] = None;
            }
        }
        self.function.order = kept;
    }

    /// Leaves each phi one value for each edge that remains.
    fn fit_phis(&mut self) {
        let cfg = Cfg::new(&self.function);
        for block in self.function.order.clone() {
            for phi in self.phis(block) {
                let Inst { op: Op::Phi(from), operands, .. } = &mut self.function.insts[phi] else {
                    continue;
                };
                let mut edges = cfg.predecessors(block).to_vec();
                let mut take = |from: &BlockId| {
                    edges.iter().position(|edge| edge == from).map(|at| edges.swap_remove(at))
                };
                let entries = from.iter().zip(operands.iter());
                (*from, *operands) =
                    entries.filter_map(|(from, &value)| Some((take(from)?, value))).unzip();
                if operands.is_empty() {
                    self.places[phi] = None;
                }
            }
        }
        self.drop_unplaced();
    }
}
