//! Turns an input that refutes a target into a miscompile that has been replayed from its witness.

use lanehunt_interpreter::Input;
use lanehunt_ir::Value;

use crate::simplify::simplify;
use crate::supply::Zeros;
use crate::trial::{Rig, Terms, Trial};
use crate::{Effort, Kind, Miscompile, Options, Side, Subject, Verdict, Witness, explain};

/// Whether only this module can call the function, and does.
pub fn has_only_known_callers(subject: Subject) -> bool {
    let module = subject.module;
    let names_it = |&operand: &Value| module.as_global(operand) == Some(subject.id);
    module.globals[subject.id].linkage.is_local()
        && module.definitions().any(|(id, function)| {
            id != subject.id && function.body().any(|(_, inst)| inst.operands.iter().any(names_it))
        })
}

pub fn miscompile(
    rig: &mut Rig,
    input: Input,
    kind: Kind,
    vscale: Option<u32>,
    terms: Terms,
    options: &Options,
) -> Verdict {
    let inconclusive = |reason: &str| Verdict::Inconclusive { reason: reason.into() };
    let pair = rig.pair;
    if !options.flags_are_local && has_only_known_callers(pair.source) {
        return inconclusive(
            "this internal function differs on some input, which its callers may never pass",
        );
    }
    let work = if options.effort == Effort::Thorough { 4_000_000 } else { 40_000 };
    let simpler = simplify(rig, input.clone(), kind, terms, work);
    let replayed = [simpler, input]
        .iter()
        .find_map(|input| replay(rig, Witness::of(pair.source, vscale, input), terms));
    replayed.map_or_else(
        || inconclusive("a difference did not replay from its witness, which is a bug in lanehunt"),
        |found| Verdict::Miscompile(Box::new(found)),
    )
}

pub fn replay(rig: &mut Rig, witness: Witness, terms: Terms) -> Option<Miscompile> {
    let pair = rig.pair;
    // A run that is too long to trace is reported without its instructions.
    let (difference, input) = [true, false].into_iter().find_map(|trace| {
        let mut input = witness.to_input(pair.source).ok()?;
        match rig.trial(&mut input, &mut Zeros(pair), Terms { trace, ..terms }) {
            Trial::Differs(difference) => Some((difference, input)),
            _ => None,
        }
    })?;
    let (place, [source, target]): (String, [Side; 2]) =
        explain::difference(rig, input, &difference.place);
    Some(Miscompile { kind: difference.kind, place, source, target, witness })
}
