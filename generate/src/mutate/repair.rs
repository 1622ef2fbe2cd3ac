//! Makes a function runnable. A lit test is only ever compiled, and one that was reduced from a
//! crash loads from `null`, branches on `undef`, loops for ever and throws its results away.

use cranelift_entity::EntitySet;
use lanehunt_ir::{
    BinOp, CastOp, Cfg, ConstId, ConstKind, Flags, Inst, InstId, IntPredicate, Op, TypeId, Value,
};

use super::edit::{as_binary, as_inst};
use super::loops::Loop;
use super::{Mutation, Mutator};
use crate::ty::Ty;

pub const REPAIRS: &[(&str, Mutation)] = &[
    ("repaired-ends", |m| m.return_from_dead_ends()),
    ("repaired-loops", |m| m.end_endless_loops()),
    ("repaired-trip-counts", |m| m.shorten_long_loops()),
    ("repaired-operands", |m| m.define_operands()),
    ("repaired-results", |m| m.observe_unused_results()),
];

/// A loop that is known to go on longer than this costs time and shows nothing more.
const MOST_TRIPS: i128 = 130;
const MOST_OBSERVED: usize = 8;

impl Mutator<'_, '_> {
    pub(super) fn repair(&mut self) -> Vec<&'static str> {
        // A mutant may divide by zero where its seed could not.
        self.drop_function_attributes(&["speculatable"]);
        REPAIRS.iter().filter_map(|&(name, repair)| repair(self).map(|()| name)).collect()
    }

    fn return_zero(&mut self) -> Option<Inst> {
        let ty = self.b.function.ret;
        if ty != TypeId::VOID && !self.is_pointer(ty) {
            self.number_type(ty)?;
        }
        self.drop_function_attributes(&["noreturn"]);
        Some(Inst::new(Op::Ret, TypeId::VOID, (ty != TypeId::VOID).then(|| self.b.zero(ty))))
    }

    /// In a function that never returns, `unreachable` does.
    fn return_from_dead_ends(&mut self) -> Option<()> {
        self.all(|_, _, inst| inst.op == Op::Ret).is_empty().then_some(())?;
        let ends = self.all(|_, _, inst| inst.op == Op::Unreachable);
        ends.first()?;
        let ret = self.return_zero()?;
        ends.into_iter().for_each(|end| *self.inst_mut(end) = ret.clone());
        Some(())
    }

    fn end_endless_loops(&mut self) -> Option<()> {
        let mut done = None;
        for at in 0..self.loops.len() {
            let endless = self.loops[at].clone();
            let varies = |&exit: &InstId| {
                let inst = self.inst(exit);
                matches!(inst.op, Op::CondBr(_) | Op::Switch(_))
                    && self.varies_in(inst.operands[0], &endless)
            };
            if !endless.exits.iter().any(varies) {
                done = self.add_counter(&endless).or(done);
            }
        }
        done
    }

    /// Gives a loop that runs once or for ever a counter, and an exit if it has none.
    fn add_counter(&mut self, endless: &Loop) -> Option<()> {
        let latches = Vec::from_iter(endless.latches.iter().map(|&it| self.terminator(it)));
        let is_branch = |&&exit: &&InstId| matches!(self.inst(exit).op, Op::CondBr(_));
        let exits = || endless.exits.iter().filter(is_branch);
        let exit = match exits().find(|it| latches.contains(it)).or(exits().next()) {
            Some(&exit) => exit,
            None => {
                let latch =
                    latches.into_iter().find(|&it| matches!(self.inst(it).op, Op::Br(_)))?;
                let (ret, out) = (self.return_zero()?, self.b.function.add_block(None));
                self.b.function.append(out, ret);
                self.set_op(latch, Op::CondBr([endless.header, out]));
                latch
            }
        };
        let trips = self.dice.pick(&[19, 3, 8, 33]);
        let (zero, first) =
            (self.b.number(Ty::I32, 0), self.b.function.blocks[endless.header].insts[0]);
        let edges = self.cfg.predecessors(endless.header).to_vec();
        let counter = self.before(first, |m| m.b.phi(Ty::I32, edges.iter().map(|&it| (it, zero))));
        let next = self.before(self.terminator(endless.header), |m| {
            m.b.binary_with(BinOp::Add, Ty::I32, counter, 1)
        });
        for at in (0..edges.len()).filter(|&at| endless.latches.contains(&edges[at])) {
            self.set_operand(as_inst(counter)?, at, next);
        }
        let stays_if_true = endless.blocks.contains(self.inst(exit).op.successors()[0]);
        let predicate = if stays_if_true { IntPredicate::Ult } else { IntPredicate::Uge };
        let test = self.before(exit, |m| m.b.compare_with(predicate, Ty::I32, next, trips));
        self.inst_mut(exit).operands = [test].into_iter().collect();
        self.cfg = Cfg::new(&self.b.function);
        self.survey();
        Some(())
    }

    fn shorten_long_loops(&mut self) -> Option<()> {
        let mut done = None;
        for count in Vec::from_iter(self.loops.iter().flat_map(|it| self.counts(it))) {
            let bound = self.signed(self.inst(count.test).operands[count.bound]);
            let distance =
                bound.zip(self.signed(count.start)).map(|(to, from)| to.wrapping_sub(from));
            if let Some(trips) = distance.and_then(|it| it.checked_div(count.step))
                && !(0..=MOST_TRIPS).contains(&trips)
            {
                // What is left after the vector loop stays the same.
                let whole = if self.loops.len() > 1 { 32 } else { 64 };
                done = self.set_trips(count, (whole + trips.rem_euclid(32)) as usize).or(done);
            }
        }
        done
    }

    /// Whether `constant` is undefined, or points to no object.
    fn is_void(&self, constant: ConstId) -> bool {
        let constant = &self.b.module.constants[constant];
        match &constant.kind {
            ConstKind::Undef | ConstKind::Poison => true,
            ConstKind::Zero => self.is_pointer(constant.ty),
            ConstKind::Expr(expr) if self.is_pointer(constant.ty) => match expr.op {
                Op::Gep { .. } => self.is_void(expr.operands[0]),
                ref op => *op == Op::Cast(CastOp::IntToPtr),
            },
            _ => false,
        }
    }

    /// Whether the constant operand `at` gives way to an argument, and if that must not be poison.
    fn needs_argument(&self, id: InstId, at: usize, in_data: bool) -> Option<bool> {
        let inst = self.inst(id);
        let Value::Const(constant) = inst.operands[at] else { return None };
        let (ty, is_void) = (self.b.module.constants[constant].ty, self.is_void(constant));
        let divides =
            matches!(as_binary(inst), Some(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem));
        let ends_a_loop = || self.loops.iter().any(|it| it.exits.contains(&id));
        if !self.is_pointer(ty) {
            self.number_type(ty)?;
        }
        match inst.op {
            Op::CondBr(_) => (is_void || in_data && !ends_a_loop()).then_some(true),
            Op::Switch(_) => (is_void && at == 0).then_some(true),
            Op::Binary(_) if divides && at == 1 => {
                (is_void || self.signed(inst.operands[at]) == Some(0)).then_some(true)
            }
            Op::Load(_) | Op::Store(_) if at + 1 == inst.operands.len() => is_void.then_some(true),
            // Only what an access goes through must be an object.
            Op::Gep { .. } => {
                (is_void && (in_data || at > 0 || self.has_accesses())).then_some(true)
            }
            // An undefined vector is the usual start of one that is being built.
            Op::InsertElement | Op::ShuffleVector if self.number_type(ty)?.is_vector() => None,
            Op::ICmp(_) if self.b.module.constants[constant].kind == ConstKind::Zero => None,
            _ => (is_void && in_data && self.is_free(inst, at)).then_some(false),
        }
    }

    fn has_accesses(&self) -> bool {
        self.b.function.body().any(|(_, inst)| matches!(inst.op, Op::Load(_) | Op::Store(_)))
    }

    /// Undefined operands become arguments. Some mutants keep those that only make poison, since
    /// passes go wrong on those too.
    fn define_operands(&mut self) -> Option<()> {
        let (in_data, mut made) = (!self.dice.chance(20), Vec::new());
        for id in self.all(|_, _, _| true) {
            for at in 0..self.inst(id).operands.len() {
                if let Some(is_noundef) = self.needs_argument(id, at, in_data) {
                    let old = self.inst(id).operands[at];
                    let new = self.stand_in(old, is_noundef, &mut made)?;
                    self.set_operand(id, at, new);
                }
            }
        }
        made.first().map(drop)
    }

    /// An argument in place of `old`. All pointers to nothing become offsets from one argument, so
    /// that the accesses that were adjacent still are.
    fn stand_in(&mut self, old: Value, is_noundef: bool, made: &mut Vec<Value>) -> Option<Value> {
        let ty = self.b.type_of(old);
        let argument =
            self.pooled_argument(ty, if is_noundef { &["noundef"] } else { &[] }, made)?;
        if !self.is_pointer(ty) {
            return Some(argument);
        }
        self.allow_any_memory();
        let Some(ConstKind::Expr(expr)) = self.b.module.as_constant(old).cloned() else {
            return Some(argument);
        };
        let mut operands = Vec::from_iter(expr.operands.iter().map(|&it| Value::Const(it)));
        let source = if let Op::Gep { source } = expr.op {
            operands[0] = self.stand_in(operands[0], is_noundef, made)?;
            source
        } else {
            operands.insert(0, argument);
            self.b.ty(Ty::I8)
        };
        // After the offsets that it may start from, and before all else.
        let entry = &self.b.function.blocks[self.b.function.order[0]].insts;
        let base = entry.iter().position(|&it| Value::Inst(it) == operands[0]);
        let place = entry[base.map_or(0, |at| at + 1)];
        Some(self.before(place, |m| m.b.gep(source, Flags::empty(), &operands)))
    }

    fn observe_unused_results(&mut self) -> Option<()> {
        let mut used = EntitySet::new();
        for (_, inst) in self.b.function.body() {
            used.extend(inst.operands.iter().copied().filter_map(as_inst));
        }
        let unused = self.all(|m, id, inst| {
            !used.contains(id) && m.is_observable(inst) && !matches!(inst.op, Op::Gep { .. })
        });
        unused.last()?;
        unused.into_iter().rev().take(MOST_OBSERVED).try_for_each(|id| self.observe(id))
    }
}
