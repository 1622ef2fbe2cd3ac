//! Calls of functions with a body, and what their attributes promise.
//!
//! A pointer that is passed under attributes gets a root of its own, which is based on its old one.
//! So the attributes follow it through arithmetic, selects and memory, as its provenance does.

use std::ops::Range;

use lanehunt_ir::{IntPredicate, MdId, ModRef};
use lanehunt_semantics::{Contract, Domain, Fields, PointerTerms, Promises, scalars};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::aliasing::{Claims, Instance};
use crate::case::{Case, Side, Stop, unsupported};
use crate::lanes::Lane;
use crate::program::Callee;
use crate::roots::Origin;
use crate::terms::{FALSE, TRUE, Term};

const MOST_NESTED: usize = 24;

/// One pointer parameter of one activation.
#[derive(Clone, Copy)]
pub struct Tag {
    activation: u32,
    terms: PointerTerms,
}

/// A call that has not yet returned.
#[derive(Clone, Default)]
pub struct Activation {
    /// Zero for the function that is being proved.
    pub number: u32,
    /// Its first stack object, which may be a `byval` copy, and its first alloca.
    first_local: usize,
    first_alloca: usize,
    /// The roots that its caller made, if it was called as `tail`.
    off_limits: Range<usize>,
    /// What `memory(...)` allows through arguments, and otherwise.
    allows: Option<[ModRef; 2]>,
    /// The metadata of the call.
    inherited: Claims,
    /// The tags of its `noalias` parameters.
    exclusive: Vec<usize>,
    /// When each declaration of each scope ran, the first first.
    pub declarations: FxHashMap<MdId, Vec<Term>>,
}

impl<'m> Case<'_, 'm> {
    /// Turns the arguments in `lanes` into the result.
    pub fn call(
        &mut self,
        callee: &Callee<'m>,
        claims: usize,
        lanes: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        let (contract, program) = (&callee.contract, callee.program()?);
        self.t.work += program.function().insts.len() as u64;
        let inherited = self.memory[self.side as usize].claims[claims].clone();
        if self.activations.len() > MOST_NESTED {
            return unsupported("recursion, or calls that are nested deeply");
        }
        if inherited.tbaa.is_some() || inherited.excludes(&inherited) {
            return unsupported("`!tbaa` on a call, or scopes that rule out the call itself");
        }
        // Without that promise the source is only more defined.
        if self.side == Side::Target
            && contract.parameters.iter().any(|it| !it.initializes.is_empty())
        {
            return unsupported("`initializes` in a callee");
        }

        let first_local = self.roots.len();
        let mut returned = None;
        let mut rest = &mut lanes[..];
        for parameter in &contract.parameters {
            let lanes = rest.split_off_mut(..parameter.lanes).expect("a lane for each parameter's");
            self.keep(&parameter.promises, &parameter.fields, lanes)?;
            if let (Some((size, align)), [pointer]) = (parameter.byval, &mut *lanes) {
                *pointer = self.copy_argument(*pointer, size, align, claims)?;
            }
            returned = returned.or(parameter.returned.then(|| lanes.to_vec()));
        }
        let caller = self.activations.last().expect("a caller").first_local;
        self.calls += 1;
        self.activations.push(Activation {
            number: self.calls,
            first_local,
            first_alloca: self.roots.len(),
            off_limits: if callee.is_tail { caller..first_local } else { 0..0 },
            allows: contract.memory(),
            inherited,
            ..Activation::default()
        });
        self.tag_arguments(contract, lanes)?;

        let guard = self.guard;
        *lanes = self.body(program, lanes)?;
        self.guard = guard;

        self.demand(if contract.noreturn { FALSE } else { TRUE });
        let number = self.activations.last().expect("it was entered").number;
        for (_, &lane) in
            scalars(&contract.result).zip(&*lanes).filter(|(scalar, _)| scalar.is_ptr())
        {
            self.forbid_tags(lane, |tag, own| own.number == number && !tag.terms.may_be_returned);
        }
        self.activations.pop();
        self.free_from(first_local);
        for (&argument, &result) in returned.iter().flatten().zip(&*lanes) {
            self.demand_returned(argument, result);
        }
        self.keep(&contract.result_promises, &contract.result, lanes)
    }

    fn tag_arguments(&mut self, contract: &Contract, mut lanes: &mut [Lane]) -> Result<(), Stop> {
        for parameter in &contract.parameters {
            let lanes =
                lanes.split_off_mut(..parameter.lanes).expect("a lane for each parameter's");
            if contract.memory().is_none() && parameter.terms == PointerTerms::FREE {
                continue;
            }
            for (_, lane) in
                scalars(&parameter.fields).zip(lanes).filter(|(scalar, _)| scalar.is_ptr())
            {
                let activation = self.activations.last_mut().expect("it was entered");
                let tag = self.tags.len();
                self.tags.push(Tag { activation: activation.number, terms: parameter.terms });
                activation.exclusive.extend(parameter.terms.noalias.then_some(tag));
                *lane = self.base_on(*lane, tag)?;
            }
        }
        Ok(())
    }

    fn demand_returned(&mut self, argument: Lane, result: Lane) {
        let mut allowed =
            vec![self.t.equal(argument.bits, result.bits), result.poison, result.undef];
        if self.side == Side::Source {
            allowed.extend([
                argument.poison,
                argument.undef,
                argument.any_nan,
                argument.any_zero,
                result.any_nan,
                result.any_zero,
            ]);
        }
        let is_kept = self.t.any(&allowed);
        self.demand(is_kept);
    }

    /// The tags of running activations that a root has, each with its activation.
    fn live_tags(&self, mut root: usize) -> SmallVec<[(usize, &Activation); 4]> {
        let mut tags = SmallVec::new();
        while let Origin::Based { on, tag } = self.roots[root].origin {
            let is_its = |activation: &&Activation| activation.number == self.tags[tag].activation;
            tags.extend(self.activations.iter().find(is_its).map(|activation| (tag, activation)));
            root = on;
        }
        tags
    }

    /// Undefined behaviour if a pointer that is not poison has such a tag.
    fn forbid_tags(&mut self, pointer: Lane, is_forbidden: impl Fn(Tag, &Activation) -> bool) {
        for (condition, root) in self.roots_of(pointer) {
            if self.live_tags(root).iter().any(|&(tag, own)| is_forbidden(self.tags[tag], own)) {
                let is_usable = self.t.not(pointer.poison);
                let escapes = self.t.and(condition, is_usable);
                self.forbid(escapes);
            }
        }
    }

    /// Holds a pointer that is stored in an object to the `captures` of the running callees.
    pub fn demand_kept_in(&mut self, pointer: Lane, object: usize) {
        let is_stack = self.roots[object].origin == Origin::Stack;
        self.forbid_tags(pointer, |tag, own| {
            !(tag.terms.may_escape || is_stack && object >= own.first_local)
        });
    }

    /// What the running callees may do through a root.
    pub fn callees_allow(&self, root: usize) -> ModRef {
        let (object, tags) = (self.object_of(root), self.live_tags(root));
        let origin = &self.roots[object].origin;
        let mut allowed = tags
            .iter()
            .fold(ModRef::all(), |allowed, &(tag, _)| allowed & self.tags[tag].terms.allows);
        for activation in &self.activations {
            if *origin == Origin::Stack && activation.off_limits.contains(&object) {
                return ModRef::empty();
            }
            // For `memory(...)`, a `byval` copy belongs to the caller, and constants are exempt.
            let is_exempt = match origin {
                Origin::Stack => object >= activation.first_alloca,
                origin => matches!(origin, Origin::Global { constant: true, .. }),
            };
            if let Some([arguments, other]) = activation.allows.filter(|_| !is_exempt) {
                let is_argument = tags.iter().any(|(_, own)| own.number == activation.number);
                allowed &= if is_argument { arguments } else { other };
            }
        }
        allowed
    }

    /// An access's own claims, with those of the running calls. A `noalias` parameter is a scope
    /// that holds the accesses based on it, and that all others keep out of.
    pub fn claims_through(&mut self, root: usize, own: usize) -> usize {
        if self.activations.len() == 1 {
            return own;
        }
        let mut claims = self.memory[self.side as usize].claims[own].clone();
        let (object, tags) = (self.object_of(root), self.live_tags(root));
        for activation in &self.activations {
            if !(self.roots[object].origin == Origin::Stack && object >= activation.first_local) {
                claims.scopes.extend(&activation.inherited.scopes);
                claims.noalias.extend(&activation.inherited.noalias);
            }
            for &tag in &activation.exclusive {
                let is_based = tags.iter().any(|&(other, _)| other == tag);
                if is_based { &mut claims.scopes } else { &mut claims.noalias }
                    .push(Instance::Parameter(tag));
            }
        }
        drop(tags);
        self.memory[self.side as usize].claims.insert_full(claims).0
    }

    pub fn keep(
        &mut self,
        promises: &Promises,
        fields: &Fields,
        lanes: &mut [Lane],
    ) -> Result<(), Stop> {
        for (scalar, lane) in scalars(fields).zip(lanes) {
            *lane = promises.filter(self, scalar, *lane)?;
            if promises.noundef {
                self.settle(*lane);
                // Nothing after this matters unless that held.
                (lane.poison, lane.undef) = (FALSE, FALSE);
            }
            for (size, may_be_null) in
                [(promises.dereferenceable, false), (promises.dereferenceable_or_null, true)]
            {
                if size > 0 && scalar.is_ptr() {
                    if size >> (scalar.width() - 3) != 0 {
                        return unsupported("a vast `dereferenceable`");
                    }
                    let end = self.t.plus(lane.bits, size);
                    let (holds, is_null) = (
                        self.holds(*lane, &[lane.bits, end]),
                        self.t.compare_with(IntPredicate::Eq, scalar.width(), lane.bits, 0),
                    );
                    let is_there = self.is_allocated(*lane);
                    let holds = self.t.and(holds, is_there);
                    let kept = self.t.or(holds, if may_be_null { is_null } else { FALSE });
                    self.demand(kept);
                }
            }
        }
        Ok(())
    }
}
