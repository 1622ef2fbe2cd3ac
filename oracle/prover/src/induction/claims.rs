//! Holds the target to its claims about aliasing between accesses of different segments.

use indexmap::IndexSet;
use lanehunt_ir::{MdOperand, Module};

use super::Halt;
use crate::aliasing::{Claims, Instance};
use crate::case::Case;
use crate::program::Program;
use crate::roots::Origin;

/// Accesses of the target that are alike but for their addresses.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Class {
    origin: Origin,
    writes: bool,
    own: Claims,
    /// Those of the source's accesses that they stand for.
    pub backing: Option<Claims>,
}

impl Case<'_, '_> {
    pub(super) fn classes(&self) -> impl Iterator<Item = Class> {
        // A scope that a loop declares binds only within a segment.
        let shared = |side: usize, claims: usize| {
            let mut claims = self.memory[side].claims[claims].clone();
            claims.noalias.retain(|instance| !matches!(instance, Instance::Declared { scope, .. } if self.programs[side].declared_in_loops.contains(&scope.node)));
            claims
        };
        self.memory[1].groups.values().map(move |group| Class {
            origin: self.roots[group.hull.root].origin.clone(),
            writes: group.members[0].writes,
            own: shared(1, group.members[0].claims),
            backing: group.hull.backing.map(|claims| shared(0, claims)),
        })
    }
}

/// The claims that hold from one entry to a loop to the next. The vectorizer's scopes are not held
/// to that, and run-time checks do not reach so far.
fn lasting(claims: &Claims, module: &Module) -> Claims {
    let lasts = |instance: &&Instance| match instance {
        Instance::Declared { scope, declaration: 0, .. } => !module.metadata[scope.domain]
            .operands()
            .contains(&MdOperand::String("LVerDomain".into())),
        Instance::Instruction(_) => false,
        _ => true,
    };
    Claims { noalias: claims.noalias.iter().filter(lasts).copied().collect(), ..claims.clone() }
}

pub fn check(classes: &IndexSet<Class>, [source, target]: &[Program; 2]) -> Result<(), Halt> {
    let is_nested = [source, target]
        .iter()
        .any(|program| (0..program.flow.loops.len()).any(|each| !program.flow.is_innermost(each)));
    let is_kept = |a: &Class, b: &Class, across_entries: bool| {
        let is_claimed = |program: &Program, claims: [&Claims; 2]| {
            let [first, second] = claims.map(|claims| {
                if across_entries {
                    lasting(claims, program.shapes().module)
                } else {
                    claims.clone()
                }
            });
            first.conflicts(&second, program.shapes().module)
        };
        let by_parameter = |program: &Program| {
            a.origin != b.origin && [a, b].iter().any(|class| program.is_noalias(&class.origin))
        };
        let backing = a.backing.as_ref().zip(b.backing.as_ref());
        !(by_parameter(target) || is_claimed(target, [&a.own, &b.own]))
            || (a.origin != b.origin && a.origin.is_apart_from(&b.origin))
            || backing.is_some_and(|(first, second)| {
                by_parameter(source) || (first != second && is_claimed(source, [first, second]))
            })
    };
    let mut pairs = classes
        .iter()
        .filter(|class| class.writes)
        .flat_map(|a| classes.iter().map(move |b| (a, b)));
    if pairs.all(|(a, b)| is_kept(a, b, false) && (!is_nested || is_kept(a, b, true))) {
        Ok(())
    } else {
        Err(Halt::failed(
            "it cannot show that the target's claims about aliasing hold between iterations",
        ))
    }
}
