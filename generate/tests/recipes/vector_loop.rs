//! The main vector loop of a function, found by the names that the vectorizer gives.

use std::collections::{BTreeSet, HashSet};

use lanehunt_ir::{Function, Inst, InstId, Module, Op, Type, TypeId, Value};

pub struct VectorLoop<'a> {
    pub module: &'a Module,
    pub text: &'a str,
    function: &'a Function,
    insts: BTreeSet<InstId>,
    /// Those in blocks that run for one lane, if its mask is set.
    predicated: HashSet<*const Inst>,
    accesses: Vec<Access>,
}

pub struct Access {
    pub pointer: Value,
    pub writes: bool,
    /// One pointer for a whole vector.
    pub wide: bool,
    pub uniform: bool,
    pub masked: bool,
    pub grouped: bool,
}

impl<'a> VectorLoop<'a> {
    pub fn find(module: &'a Module, text: &'a str) -> Option<Self> {
        let (_, function) = module.definitions().next()?;
        let name = |block| function.blocks[block].name.as_deref().unwrap_or_default();
        let blocks =
            function.order.iter().copied().skip_while(|&block| name(block) != "vector.body");
        let mut found = Self {
            module,
            text,
            function,
            insts: BTreeSet::new(),
            predicated: HashSet::new(),
            accesses: Vec::new(),
        };
        for block in blocks.take_while(|&block| !name(block).starts_with("middle.")) {
            found.insts.extend(&function.blocks[block].insts);
            if name(block).contains(".if") {
                let insts = function.blocks[block].insts.iter();
                found.predicated.extend(insts.map(|&inst| &raw const function.insts[inst]));
            }
        }
        found.accesses = found.all().filter_map(|inst| found.access(inst)).collect();
        let has_vector = |inst: &Inst| {
            let mut types = inst.operands.iter().filter_map(|&it| module.type_of(function, it));
            types.any(|ty| found.is_vector(ty))
        };
        found.any(has_vector).then_some(found)
    }

    fn all(&self) -> impl Iterator<Item = &'a Inst> {
        self.insts.iter().map(|&inst| &self.function.insts[inst])
    }

    pub fn any(&self, holds: impl FnMut(&Inst) -> bool) -> bool {
        self.all().any(holds)
    }

    fn inside(&self, value: Value) -> Option<&'a Inst> {
        let Value::Inst(inst) = value else { return None };
        self.insts.contains(&inst).then(|| &self.function.insts[inst])
    }

    pub fn users(&self, used: &Inst) -> impl Iterator<Item = &'a Inst> {
        let is_used = move |&operand| self.inside(operand).is_some_and(|it| std::ptr::eq(it, used));
        self.all().filter(move |inst| inst.operands.iter().any(is_used))
    }

    /// Whether `value` is computed, in this iteration, from an instruction that `holds`.
    pub fn feeds(&self, value: Value, holds: impl Fn(&Inst) -> bool) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![value]);
        while let Some(value) = pending.pop() {
            let Some(inst) = self.inside(value) else { continue };
            if holds(inst) {
                return true;
            }
            if !matches!(inst.op, Op::Phi(_)) {
                pending.extend(inst.operands.iter().filter(|&&operand| seen.insert(operand)));
            }
        }
        false
    }

    pub fn is_vector(&self, ty: TypeId) -> bool {
        matches!(self.module.types[ty], Type::Vector { .. })
    }

    pub fn is_named(&self, inst: &Inst, prefix: &str) -> bool {
        inst.name.as_ref().is_some_and(|name| name.starts_with(prefix))
    }

    pub fn names(&self, prefix: &str) -> bool {
        self.any(|inst| self.is_named(inst, prefix))
    }

    pub fn has_block(&self, prefix: &str) -> bool {
        self.text.contains(&format!("\n{prefix}"))
    }

    /// The name of the intrinsic that `inst` calls, after `llvm.`, or nothing.
    pub fn callee(&self, inst: &Inst) -> &str {
        let callee =
            matches!(inst.op, Op::Call(_)).then(|| self.module.as_global(inst.operands[0]));
        callee.flatten().map_or("", |callee| &self.module.globals[callee].name["llvm.".len()..])
    }

    pub fn calls(&self, prefix: &str) -> bool {
        self.any(|inst| self.callee(inst).starts_with(prefix))
    }

    pub fn is_arithmetic_call(&self, inst: &Inst) -> bool {
        const OWN: [&str; 8] =
            ["masked.", "vp.", "vector.", "experimental.", "get.", "vscale", "stepvector", "umin"];
        let callee = self.callee(inst);
        !callee.is_empty() && !OWN.iter().any(|prefix| callee.starts_with(prefix))
    }

    pub fn is_scalar_gep(&self, value: Value) -> bool {
        self.inside(value)
            .is_some_and(|it| matches!(it.op, Op::Gep { .. }) && !self.is_vector(it.ty))
    }

    /// What the vectorizer makes for its own ends mostly has a name; a copy of the source has none.
    pub fn widens(&self, is_wanted: fn(&Op) -> bool) -> bool {
        self.any(|inst| inst.name.is_none() && self.is_vector(inst.ty) && is_wanted(&inst.op))
    }

    /// Leaves out the test that ends the loop.
    pub fn replicates(&self, is_wanted: fn(&Op) -> bool) -> bool {
        self.any(|inst| {
            inst.name.is_none()
                && !self.is_vector(inst.ty)
                && is_wanted(&inst.op)
                && !self.is_bookkeeping(inst)
                && self.users(inst).all(|user| !user.op.is_terminator())
        })
    }

    fn is_bookkeeping(&self, inst: &Inst) -> bool {
        let is_own = |it: &Inst| {
            self.is_named(it, "index.next")
                || ["vscale", "vector.reduce", "experimental.get"]
                    .iter()
                    .any(|own| self.callee(it).starts_with(own))
        };
        inst.operands.iter().any(|&operand| self.feeds(operand, is_own))
    }

    fn access(&self, inst: &Inst) -> Option<Access> {
        let mut words = self.callee(inst).split('.');
        let (writes, pointer, mask) = match (&inst.op, words.next(), words.next()) {
            (Op::Load(_), ..) => (false, 0, None),
            (Op::Store(_), ..) => (true, 1, None),
            (_, Some("masked" | "vp"), Some("load" | "gather")) => (false, 1, Some(2)),
            (_, Some("masked" | "vp"), Some("store" | "scatter")) => (true, 2, Some(3)),
            _ => return None,
        };
        let type_of = |value| self.module.type_of(self.function, value).unwrap();
        let stored = writes.then(|| inst.operands[pointer - 1]);
        let pointer = inst.operands[pointer];
        let data = stored.map_or(Some(inst), |stored| self.inside(stored));
        let group_names = ["wide.vec", "wide.masked.vec", "wide.vp.load", "interleaved.vec"];
        Some(Access {
            pointer,
            writes,
            wide: self.is_vector(stored.map_or(inst.ty, type_of))
                && !self.is_vector(type_of(pointer)),
            uniform: !self.feeds(pointer, |it| matches!(it.op, Op::Phi(_))),
            masked: mask
                .is_some_and(|mask| self.module.as_uniform_int(inst.operands[mask]).is_none())
                || self.predicated.contains(&std::ptr::from_ref(inst)),
            grouped: data
                .is_some_and(|data| group_names.iter().any(|name| self.is_named(data, name))),
        })
    }

    pub fn accesses(&self, holds: impl Fn(&Access) -> bool) -> bool {
        self.accesses.iter().any(holds)
    }
}
