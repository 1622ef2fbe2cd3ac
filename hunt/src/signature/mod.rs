//! Names the cause of a fault, in words that its repeats share and other faults do not.
//!
//! One cause shows in many ways: as poison, as a wrong value after a `freeze`, or as undefined
//! behaviour at a branch; on any operation that happens to come next. So the name leaves out the
//! kind and the place, and says only what happened to the wrong lane, and to what sort of code.

mod lanes;
mod loops;
mod switches;

use std::collections::BTreeSet;

use lanehunt_ir::{Attr, Module};
use lanehunt_passes::Flags;
use lanehunt_refine::{Kind, Miscompile, Trail, Verdict};

pub(crate) use self::lanes::Harm;
use self::lanes::{Lanes, UNSET};
use self::loops::Carried;
pub(crate) use self::switches::switches_for;
use crate::reduction::Sighting;

/// The passes, without their parameters.
fn pass_of(flags: &Flags) -> String {
    match flags.pipeline() {
        Some(pipeline) if flags.are_several_passes() => pipeline.to_owned(),
        // They differ in what they choose to inline, and share the code that does it.
        Some(_) if flags.only_inlines() => "inline".to_owned(),
        Some(pass) => pass
            .rsplit('(')
            .next()
            .unwrap_or(pass)
            .split(['<', ')'])
            .next()
            .unwrap_or(pass)
            .to_owned(),
        None if flags.round_trip().is_none() => "mlir-translate".to_owned(),
        None => "mlir-opt".to_owned(),
    }
}

fn list<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let words: BTreeSet<String> = words.into_iter().map(|word| word.as_ref().to_owned()).collect();
    Vec::from_iter(words).join(", ")
}

/// What a module says of its functions and calls, which is what an inliner must carry over.
fn promises(module: &Module) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (_, function) in module.definitions() {
        let calls = function.body().filter_map(|(_, inst)| match &inst.op {
            lanehunt_ir::Op::Call(call) => Some(&call.attrs),
            _ => None,
        });
        for list in calls.chain([&function.attrs]) {
            let attrs = [&list.function, &list.ret].into_iter().chain(&list.params);
            names.extend(attrs.flat_map(|attrs| attrs.iter()).filter_map(|attr| match attr {
                Attr::Flag(name) if name.contains("inline") => None,
                Attr::Flag(name) | Attr::Int(name, _) | Attr::Type(name, _) => {
                    Some(name.to_string())
                }
                Attr::Range { .. } => Some("range".to_owned()),
                Attr::NoFpClass(_) => Some("nofpclass".to_owned()),
                _ => None,
            }));
        }
    }
    names
}

/// A miscompile, with what ran on the way to it.
struct Exhibit<'a> {
    lanes: Lanes<'a>,
    fault: &'a Miscompile,
    harm: Harm,
}

impl<'a> Exhibit<'a> {
    fn new(flags: &Flags, sighting: &'a Sighting, trail: &'a Trail) -> Option<Self> {
        let (pair, fault) = sighting.miscompile()?;
        let lanes = Lanes { pair, trail, is_in_loop: pass_of(flags) == "loop-vectorize" };
        Some(Self { lanes, fault, harm: lanes.harm(fault) })
    }

    fn effect(&self) -> &'static str {
        match (self.harm, self.fault.kind) {
            (Harm::SpreadsPoison, _) => "spreads poison",
            (Harm::MakesPoison | Harm::PoisonsUndef, _) => "makes poison",
            (_, Kind::WrongValue | Kind::WrongMemory) => "wrong value",
            (_, Kind::NewUb) if self.fault.target.value.contains("two accesses share") => {
                "false alias claim"
            }
            (_, kind) => kind.name(),
        }
    }

    fn carried(&self, is_reduced: bool) -> Option<String> {
        let Lanes { pair, trail, is_in_loop } = self.lanes;
        let carried =
            is_in_loop.then(|| loops::carried_value(pair.source, trail, is_reduced))??;
        let is_nan = self.harm != Harm::Other || self.fault.target.value.contains("nan");
        let exits =
            is_reduced && self.fault.kind == Kind::NewUb && loops::has_early_exit(pair.source);
        let (effect, carried) = match carried {
            Carried::FloatInduction if is_nan => ("makes NaN or poison", carried),
            // Flags are put on the vector of an induction in one place, whatever its step.
            Carried::VariableStep if self.harm == Harm::MakesPoison => {
                (self.effect(), Carried::Counter)
            }
            _ => (self.effect(), carried),
        };
        Some(format!(
            "{effect}: {}{}",
            carried.name(),
            if exits { ", with an early exit" } else { "" }
        ))
    }

    fn of_inliner(&self) -> String {
        let module = self.lanes.pair.source.module;
        // Whatever its body then does is the same mistake.
        if module.definitions().any(|(id, _)| module.globals[id].linkage.is_interposable()) {
            return "needs an interposable function".to_owned();
        }
        let mut needs = promises(module);
        // Other promises only make the poison show, or sway what an external function returns.
        if needs.contains("range") && matches!(self.effect(), "makes poison" | "new-ub") {
            return "makes poison: range".to_owned();
        }
        let is_telling = |name: &&str| {
            matches!(
                (*name, self.fault.kind),
                ("select", Kind::NewUb) | ("alloca", Kind::StackGrowth)
            )
        };
        needs.extend(lanes::operations_in(module).filter(is_telling).map(str::to_owned));
        format!("{}: {}", self.effect(), list(needs))
    }

    fn describe(&self) -> String {
        let Lanes { pair, is_in_loop, .. } = self.lanes;
        let address = is_in_loop.then(|| loops::odd_address(pair.source)).flatten();
        let rewrite =
            || self.lanes.rewrite(self.harm).filter(|it| address.is_none() || !it.ends_with(UNSET));
        if let Some(known) = self.carried(true).or_else(rewrite) {
            return known;
        }
        // Whatever lies at a wrong address, or beyond an object, it is the same mistake.
        if let Some(address) = address {
            return format!("wrong access: {address}");
        }
        if let Some(what) = self.fault.target.value.strip_prefix("undefined behaviour: ")
            && self.harm == Harm::Other
        {
            let general = what.split(|c: char| c.is_ascii_digit()).next().unwrap_or(what);
            return format!("{}: {}", self.effect(), general.trim_end());
        }
        match list(self.lanes.operations(self.harm)) {
            operations if operations.is_empty() => format!("{}: only moves data", self.effect()),
            operations => format!("{}: {operations}", self.effect()),
        }
    }
}

/// The cause, from a reduced module, which holds only what the fault needs, and from the switches
/// that cure it.
pub(crate) fn cause(flags: &Flags, sighting: &Sighting, trail: &Trail, cures: &[String]) -> String {
    let (pass, mut cures) = (pass_of(flags), cures.to_vec());
    let cause = match (Exhibit::new(flags, sighting, trail), &sighting.judgement.verdict) {
        (Some(exhibit), _) if flags.inlines() || flags.is_mlir() => exhibit.of_inliner(),
        (Some(exhibit), _) => {
            // Copies in other lanes may be all that makes the tree worth vectorizing.
            cures.retain(|cure| cure != switches::NO_COPIES || exhibit.lanes.on_a_copy().is_some());
            exhibit.describe()
        }
        (None, Verdict::Crash { reason }) => reason.clone(),
        (None, Verdict::Suspicious(it)) => return crate::cost::signature(it).unwrap_or_default(),
        (None, other) => other.name().to_owned(),
    };
    let cures =
        if cures.is_empty() { String::new() } else { format!("; cured by {}", cures.join(" ")) };
    format!("{pass}: {}{cures}", cause.trim_end_matches(": "))
}

/// What can be told of the cause before a module is reduced. It is finer than [`cause`], since not
/// all that the wrong lane passes through is to blame.
pub(crate) fn symptom(flags: &Flags, sighting: &Sighting, trail: &Trail) -> String {
    let Some(exhibit) = Exhibit::new(flags, sighting, trail) else {
        return cause(flags, sighting, trail, &[]);
    };
    let mut signs = Vec::from_iter(exhibit.carried(false));
    if signs.is_empty() || exhibit.harm == Harm::Other {
        signs.extend(exhibit.lanes.rewrite(exhibit.harm));
    }
    if signs.is_empty() {
        let operation = exhibit.fault.target.origin.split(' ').next().unwrap_or_default();
        signs.push(format!("{}: at `{operation}`", exhibit.effect()));
    }
    // Each of these options turns on code that nothing else reaches.
    signs.extend(switches::turned_on(flags).map(str::to_owned));
    format!("{}: {}", pass_of(flags), signs.join("; "))
}

pub(crate) fn harm_of(flags: &Flags, sighting: &Sighting, trail: &Trail) -> Option<Harm> {
    Exhibit::new(flags, sighting, trail).map(|exhibit| exhibit.harm)
}
