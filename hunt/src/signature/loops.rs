//! Sorts out what a loop carries from one iteration to the next, and how it finds its addresses.

use lanehunt_ir::{BlockId, Cfg, Function, InstId, Op, Type, Value};
use lanehunt_refine::{Subject, Trail};
use rustc_hash::{FxHashMap, FxHashSet};

/// The rarest comes first, since a loop that needs it is likely to have some of the others too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carried {
    FindLast,
    AnyOf,
    MinMax,
    Recurrence,
    FloatInduction,
    Reduction,
    VariableStep,
    Counter,
}

impl Carried {
    pub fn name(self) -> &'static str {
        match self {
            Self::FindLast => "find-last reduction",
            Self::AnyOf => "any-of reduction",
            Self::MinMax => "min or max reduction",
            Self::Recurrence => "recurrence",
            Self::FloatInduction => "floating-point induction",
            Self::Reduction => "reduction",
            Self::VariableStep => "induction with a variable step",
            Self::Counter => "induction",
        }
    }
}

struct Loops<'a> {
    subject: Subject<'a>,
    function: &'a Function,
    cfg: Cfg,
    blocks: FxHashMap<InstId, BlockId>,
}

impl<'a> Loops<'a> {
    fn new(subject: Subject<'a>) -> Self {
        let function = subject.function();
        let insts =
            |&block: &BlockId| function.blocks[block].insts.iter().map(move |&it| (it, block));
        let blocks = function.order.iter().flat_map(insts).collect();
        Self { subject, function, cfg: Cfg::new(function), blocks }
    }

    /// What a phi at the head of a loop becomes in the next iteration.
    fn next_value(&self, phi: InstId) -> Option<Value> {
        let Op::Phi(from) = &self.function.insts[phi].op else { return None };
        let back = from.iter().position(|&from| self.cfg.dominates(self.blocks[&phi], from))?;
        Some(self.function.insts[phi].operands[back])
    }

    /// The instructions under `header` that `value` is computed from in one iteration.
    fn makers(&self, value: Value, header: BlockId) -> FxHashSet<InstId> {
        let (mut makers, mut pending) = (FxHashSet::default(), vec![value]);
        while let Some(value) = pending.pop() {
            if let Value::Inst(inst) = value
                && self.cfg.dominates(header, self.blocks[&inst])
                && makers.insert(inst)
                && self.next_value(inst).is_none()
                && !matches!(self.function.insts[inst].op, Op::Load(_))
            {
                pending.extend(&self.function.insts[inst].operands);
            }
        }
        makers
    }

    fn varies(&self, inst: InstId) -> bool {
        matches!(self.function.insts[inst].op, Op::Load(_) | Op::Phi(_))
    }

    fn sort(&self, phi: InstId) -> Option<Carried> {
        let (next, header) = (self.next_value(phi)?, self.blocks[&phi]);
        let makers = self.makers(next, header);
        if !makers.contains(&phi) {
            // A counter is often widened into a phi of its own.
            let widens = matches!(next, Value::Inst(it) if matches!(self.function.insts[it].op, Op::Cast(_)));
            let reads = makers.iter().any(|&it| matches!(self.function.insts[it].op, Op::Load(_)));
            return Some(if widens && !reads { Carried::Counter } else { Carried::Recurrence });
        }
        if let Value::Inst(next) = next
            && let select = &self.function.insts[next]
            && select.op == Op::Select
            && let Some(kept) = select.operands[1..].iter().position(|&it| it == Value::Inst(phi))
        {
            let taken = self.makers(select.operands[2 - kept], header);
            return Some(match () {
                _ if self.makers(select.operands[0], header).contains(&phi) => Carried::MinMax,
                _ if taken.contains(&phi) => Carried::Reduction,
                _ if taken.iter().any(|&inst| self.varies(inst)) => Carried::FindLast,
                _ => Carried::AnyOf,
            });
        }
        let module = self.subject.module;
        let is_known = |value: &Value| match value {
            Value::Inst(inst) => makers.contains(inst),
            other => module.as_constant(*other).is_some(),
        };
        let mut steps =
            makers.iter().filter(|&&inst| inst != phi).map(|&it| &self.function.insts[it]);
        Some(match module.types[self.function.insts[phi].ty] {
            _ if makers.iter().any(|&inst| inst != phi && self.varies(inst)) => Carried::Reduction,
            Type::Float(_) => Carried::FloatInduction,
            _ if steps.all(|step| step.operands.iter().all(is_known)) => Carried::Counter,
            _ => Carried::VariableStep,
        })
    }
}

/// The most telling value that a loop carries: among those that the wrong lane is made from, and in
/// a module that `is_reduced` among all but its plain counters.
pub fn carried_value(subject: Subject, trail: &Trail, is_reduced: bool) -> Option<Carried> {
    let loops = Loops::new(subject);
    let own = trail.slices[0].iter().filter(|link| link.site.function == subject.id);
    let slice: FxHashSet<InstId> = own.map(|link| link.site.inst).collect();
    let sorted = subject.function().body().filter_map(|(inst, _)| {
        let carried = loops.sort(inst)?;
        (slice.contains(&inst) || (is_reduced && carried != Carried::Counter)).then_some(carried)
    });
    sorted.min()
}

pub fn has_early_exit(subject: Subject) -> bool {
    let (function, cfg) = (subject.function(), Cfg::new(subject.function()));
    let latches = function.order.iter().flat_map(|&from| {
        let back = function.successors(from).iter().filter(|&&to| cfg.dominates(to, from));
        back.map(|&header| (header, from)).collect::<Vec<_>>()
    });
    latches.into_iter().any(|(header, latch)| {
        let (mut body, mut pending) = (FxHashSet::from_iter([header]), vec![latch]);
        while let Some(block) = pending.pop() {
            if body.insert(block) {
                pending.extend(cfg.predecessors(block));
            }
        }
        let leaves =
            |block: &&BlockId| function.successors(**block).iter().any(|to| !body.contains(to));
        body.iter().filter(leaves).count() > 1
    })
}

/// What makes the loop's accesses hard to tell apart: the first that it has of several things.
pub fn odd_address(subject: Subject) -> Option<&'static str> {
    let (loops, function) = (Loops::new(subject), subject.function());
    let mut found = FxHashSet::default();
    for (_, inst) in function.body() {
        let pointer = match inst.op {
            Op::Load(_) => inst.operands[0],
            Op::Store(_) => inst.operands[1],
            _ => continue,
        };
        found.extend(inst.metadata.get("alias.scope").map(|_| "alias scopes"));
        for maker in loops.makers(pointer, function.order[0]) {
            found.insert(match function.insts[maker].op.keyword() {
                "select" => "an address from a select",
                "phi" if loops.next_value(maker).is_none() => "an address from a phi",
                "udiv" | "sdiv" | "urem" | "srem" => "a divided index",
                "and" => "a masked index",
                "load" => "a loaded index",
                _ => continue,
            });
        }
    }
    let order = [
        "alias scopes",
        "an address from a select",
        "an address from a phi",
        "a divided index",
        "a masked index",
        "a loaded index",
    ];
    order.into_iter().find(|it| found.contains(it))
}
