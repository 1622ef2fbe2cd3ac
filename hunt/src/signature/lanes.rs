//! Compares the operations that made the wrong lane with those that made the right one.

use std::collections::BTreeSet;

use lanehunt_ir::{BinOp, CastOp, Flags, Function, Inst, Module, Op, Type};
use lanehunt_refine::{Link, Miscompile, Pair, Trail};
use lanehunt_semantics::intrinsic_stem;

/// Operations whose low bits follow from the low bits of their operands, so that narrowing them is
/// seldom the mistake.
const MODULAR: [&str; 9] = ["freeze", "add", "sub", "mul", "and", "or", "xor", "shl", "select"];
/// Accesses whose addresses a vectorizer works out anew.
const COMPUTED_ACCESSES: [&str; 3] = ["strided", "expandload", "compressstore"];

/// Poison that no operation made, which says least about the cause.
pub const UNSET: &str = "a lane left unset";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Harm {
    /// Poison that the source has too, and keeps out of its results.
    SpreadsPoison,
    /// Poison that arises only in the target.
    MakesPoison,
    PoisonsUndef,
    Other,
}

#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub pair: Pair<'a>,
    pub trail: &'a Trail,
    /// Whether the pass is the loop vectorizer.
    pub is_in_loop: bool,
}

/// An instruction in a slice.
#[derive(Clone, Copy)]
struct Operation<'a> {
    module: &'a Module,
    function: &'a Function,
    inst: &'a Inst,
    link: &'a Link,
}

/// The same for an operation on scalars, on vectors and across one.
fn name_of<'a>(module: &'a Module, inst: &'a Inst) -> &'a str {
    let stem = module.callee(inst).and_then(|id| intrinsic_stem(&module.globals[id].name));
    let name = stem.unwrap_or(inst.op.keyword());
    let prefixes = ["experimental.", "vp.", "vector.", "reduce."];
    match prefixes.iter().fold(name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name)) {
        "sitofp" | "uitofp" => "conversion to float",
        name => name,
    }
}

pub fn operations_in(module: &Module) -> impl Iterator<Item = &str> {
    module.definitions().flat_map(|(_, it)| it.body()).map(|(_, inst)| name_of(module, inst))
}

impl<'a> Operation<'a> {
    fn name(self) -> &'a str {
        name_of(self.module, self.inst)
    }

    fn computes(self) -> bool {
        let resizes = matches!(
            self.inst.op,
            Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Bitcast)
        );
        let moves = matches!(
            self.inst.op,
            Op::ExtractElement | Op::InsertElement | Op::Ret | Op::Store(_) | Op::Load(_)
        );
        !self.link.copies && !resizes && !moves
    }

    /// The width of the integers that it works on.
    fn width(self) -> Option<u32> {
        let position = usize::from(matches!(self.inst.op, Op::Call(_) | Op::Select));
        let ty = self.module.type_of(self.function, *self.inst.operands.get(position)?)?;
        match self.module.types[self.module.types.scalar(ty)] {
            Type::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// Whether a constant operand makes it pass on the other unchanged.
    fn does_nothing(self) -> bool {
        let (Op::Binary(op), Some(width)) = (&self.inst.op, self.width()) else { return false };
        let identity = match op {
            BinOp::Mul | BinOp::UDiv | BinOp::SDiv => 1,
            BinOp::And => u128::MAX >> 128u32.saturating_sub(width),
            _ => 0,
        };
        self.module.as_uniform_int(self.inst.operands[1]) == Some(identity)
    }

    /// With the flags that can make poison.
    fn spelling(self) -> String {
        let flags = self.inst.flags - (Flags::FAST - Flags::NNAN - Flags::NINF) - Flags::NUSW;
        let names = flags.iter_names().map(|(name, _)| format!(" {}", name.to_lowercase()));
        self.name().to_owned() + &names.collect::<String>()
    }
}

impl<'a> Lanes<'a> {
    fn side(self, index: usize) -> impl DoubleEndedIterator<Item = Operation<'a>> + Clone {
        let module = [self.pair.source, self.pair.target][index].module;
        self.trail.slices[index].iter().map(move |link| {
            let function = module.globals[link.site.function].function().expect("it ran");
            Operation { module, function, inst: &function.insts[link.site.inst], link }
        })
    }

    fn source(self) -> impl DoubleEndedIterator<Item = Operation<'a>> + Clone {
        self.side(0).filter(|it| it.computes())
    }

    fn target(self) -> impl DoubleEndedIterator<Item = Operation<'a>> + Clone {
        self.side(1).filter(|it| it.computes())
    }

    /// The operation at which poison arose that the source does not have.
    fn birth(self) -> Option<Operation<'a>> {
        let module = self.pair.source.module;
        // In a loop, the poison of another iteration is not in the slice.
        let is_in_source = |birth: &Operation| match self.is_in_loop {
            false => self.side(0).any(|it| it.link.is_poison && it.name() == birth.name()),
            true => self.trail.spoiled.iter().any(|site| {
                let function = module.globals[site.function].function().expect("it ran");
                name_of(module, &function.insts[site.inst]) == birth.name()
            }),
        };
        self.target().find(|it| it.link.is_poison && !it.link.meets_poison && !is_in_source(it))
    }

    pub fn harm(self, fault: &Miscompile) -> Harm {
        if !self.side(1).any(|it| it.link.is_poison || it.link.meets_poison) {
            Harm::Other
        } else if fault.source.value.ends_with(" undef") {
            Harm::PoisonsUndef
        } else if self.birth().is_none()
            && (fault.witness.holds_poison() || !self.trail.spoiled.is_empty())
        {
            Harm::SpreadsPoison
        } else {
            Harm::MakesPoison
        }
    }

    /// The operations that the target does on fewer bits than the source, the earliest first.
    fn narrowed(self) -> Vec<&'a str> {
        let is_narrowed = |after: &Operation| {
            let alike = self.source().any(|it| it.name() == after.name());
            let before = self.source().filter(|it| !alike || it.name() == after.name());
            let least = before.filter_map(Operation::width).min();
            after.width().zip(least).is_some_and(|(width, least)| width < least)
                && (alike || !MODULAR.contains(&after.name()))
        };
        self.target().filter(is_narrowed).map(Operation::name).rev().collect()
    }

    /// The binary operations of one side whose opcode the other has less of.
    fn surplus(self, side: usize) -> Vec<Operation<'a>> {
        let count = |side, name| self.side(side).filter(|it| it.name() == name).count();
        let is_surplus = |it: &Operation<'a>| {
            matches!(it.inst.op, Op::Binary(_))
                && count(side, it.name()) > count(1 - side, it.name())
        };
        // A loop's counters and masks are all new.
        self.side(side).filter(|_| !self.is_in_loop).filter(is_surplus).collect()
    }

    /// The operation that the target puts a lane through where the source only copies it.
    pub fn on_a_copy(self) -> Option<&'a Inst> {
        self.surplus(1).pop().map(|it| it.inst).filter(|_| self.surplus(0).is_empty())
    }

    /// What the pass did to the lane that may have broken it, the likeliest first.
    pub fn rewrite(self, harm: Harm) -> Option<String> {
        let (birth, narrowed, lost) = (self.birth(), self.narrowed(), self.surplus(0));
        let exact = narrowed.iter().find(|name| !MODULAR.contains(name));
        let is_constant =
            |it: &Operation, at: usize| it.module.as_constant(it.inst.operands[at]).is_some();
        let is_flagged =
            |it: &Operation| matches!(it.inst.op, Op::Binary(_)) && it.spelling() != it.name();
        let is_float = |inst: &Inst| inst.op.keyword().starts_with('f');
        let flagged = |it: Operation| match is_float(it.inst) && is_flagged(&it) {
            true => "fast-math flags".to_owned(),
            false => it.spelling(),
        };
        let accesses = self.side(1).map(Operation::name).filter(|_| !self.is_in_loop);
        let mut accesses =
            accesses.filter(|name| COMPUTED_ACCESSES.iter().any(|it| name.contains(it)));
        let changes_values = harm != Harm::SpreadsPoison;
        Some(if harm == Harm::PoisonsUndef {
            "turns undef into poison".to_owned()
        } else if let Some(birth) = birth.filter(|it| is_flagged(it) && !self.surplus(1).is_empty())
        {
            format!(
                "makes poison: {} on a lane that had another operation, or none",
                flagged(birth)
            )
        } else if changes_values && lost.iter().any(|it| is_constant(it, 0) && !is_constant(it, 1))
        {
            "wrong value: a constant on the left, under another opcode".to_owned()
        } else if changes_values && lost.iter().any(|it| it.does_nothing()) {
            "wrong value: an operation that does nothing, under another opcode".to_owned()
        } else if let Some(name) = exact.filter(|_| changes_values) {
            let is_extreme = name.ends_with("min") || name.ends_with("max");
            format!("wrong value: narrowed {}", if is_extreme { "min or max" } else { name })
        } else if let Some(inst) =
            self.on_a_copy().filter(|inst| is_float(inst) && harm == Harm::Other)
        {
            let flags = if inst.flags.contains(Flags::NSZ) { " with nsz" } else { "" };
            format!("wrong value: float arithmetic{flags} on a copied lane")
        } else if let Some(access) = accesses.next() {
            format!("wrong access: {access}")
        } else if changes_values && !narrowed.is_empty() {
            "wrong value: narrowed arithmetic".to_owned()
        } else if harm == Harm::MakesPoison {
            format!("makes poison: {}", birth.map_or(UNSET.to_owned(), flagged))
        } else {
            return None;
        })
    }

    /// What the source computes on the way to the wrong lane; or the target, if it is undefined.
    pub fn operations(self, harm: Harm) -> BTreeSet<&'a str> {
        let side = usize::from(self.trail.slices[0].is_empty());
        let operations = self.side(side).filter(|it| {
            it.computes() || it.link.scalar.is_none() || it.name().starts_with("masked.")
        });
        let last = operations.clone().next().and_then(|it| it.link.scalar);
        // Poison spreads among values of one type, whatever they were made from.
        let matters = |it: &Operation| {
            harm != Harm::SpreadsPoison
                || (it.link.scalar == last && !matches!(it.inst.op, Op::ICmp(_) | Op::FCmp(_)))
        };
        let family = |it: Operation<'a>| match it.name() {
            "and" | "or" | "xor" => "bitwise",
            "add" | "sub" | "mul" | "shl" => "arithmetic",
            "fadd" | "fsub" | "fmul" | "fdiv" => "float arithmetic",
            name => name,
        };
        let names: BTreeSet<_> = operations.filter(matters).map(family).collect();
        // How its mask is made, and where its lanes go, differ from one repeat to the next.
        names.get("masked.load").map_or(names.clone(), |&load| [load].into())
    }
}
