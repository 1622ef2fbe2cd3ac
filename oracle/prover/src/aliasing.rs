//! When two accesses are known to share no byte.
//!
//! Where the source claims that two of its accesses do not alias, it is undefined if they do, so
//! they are taken not to. An access of the target has the benefit of that only if the source makes
//! the same one. The target's own claims are never assumed, and must be shown.

use lanehunt_ir::{InstId, IntPredicate, Module};
use lanehunt_semantics::tbaa::TypeTag;
use lanehunt_semantics::{Claim, Domain, IntOp, Scope};

use crate::case::{Case, Side, Stop, unsupported};
use crate::roots::Root;
use crate::terms::{Kind, Term, signed};

/// The difference of two bases of addresses is not in this range.
#[derive(Clone, Copy, Debug)]
pub struct Apartness {
    distance: Term,
    least: i128,
    most: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instance {
    /// A scope in an activation, and the last of its declarations that ran, counted from one.
    Declared { scope: Scope, activation: u32, declaration: usize },
    /// A `noalias` parameter of a callee, by its tag.
    Parameter(usize),
    /// An instruction of the source, which others have been shown never to meet.
    Instruction(InstId),
}

/// What metadata and the running calls claim of an access.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Claims {
    pub tbaa: Option<TypeTag>,
    pub scopes: Vec<Instance>,
    pub noalias: Vec<Instance>,
}

/// Bytes at constant offsets from a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub root: usize,
    pub base: Term,
    pub start: i128,
    pub end: i128,
    /// The source's claims on these bytes, if the source accesses them.
    pub backing: Option<usize>,
}

impl Span {
    pub fn size(self) -> u32 {
        (self.end - self.start) as u32
    }
}

impl Instance {
    fn shares_domain(self, other: Self) -> bool {
        match (self, other) {
            (
                Self::Declared { scope, activation, .. },
                Self::Declared { scope: other, activation: its, .. },
            ) => (scope.domain, activation) == (other.domain, its),
            _ => self == other,
        }
    }
}

impl Claims {
    /// Whether accesses with these claims may not share a byte.
    pub fn conflicts(&self, other: &Self, module: &Module) -> bool {
        let by_type = self.tbaa.zip(other.tbaa).is_some_and(|(a, b)| !a.may_alias(b, module));
        by_type || self.excludes(other) || other.excludes(self)
    }

    pub fn excludes(&self, other: &Self) -> bool {
        self.scopes.iter().any(|first| {
            let mut domain = self.scopes.iter().filter(|&&scope| first.shares_domain(scope));
            domain.all(|scope| other.noalias.contains(scope))
        })
    }
}

impl Case<'_, '_> {
    /// The number of what an instruction's metadata claims here.
    pub fn claims(&mut self, claim: Option<&Claim>) -> Result<usize, Stop> {
        let mut claims = Claims::default();
        if let Some(Claim { tbaa, scopes, noalias, .. }) = claim {
            let mut instances = |scopes: &[Scope]| {
                scopes.iter().map(|&scope| self.instance(scope)).collect::<Result<_, _>>()
            };
            claims =
                Claims { tbaa: *tbaa, scopes: instances(scopes)?, noalias: instances(noalias)? };
        }
        self.add_exclusions(&mut claims);
        Ok(self.memory[self.side as usize].claims.insert_full(claims).0)
    }

    fn instance(&mut self, scope: Scope) -> Result<Instance, Stop> {
        let activation = self.activations.last().expect("a function is running");
        let guards = activation.declarations.get(&scope.node).map_or(&[][..], Vec::as_slice);
        let declared =
            |declaration| Instance::Declared { scope, activation: activation.number, declaration };
        for (index, &guard) in guards.iter().enumerate().rev() {
            let elsewhere = self.t.not(guard);
            if self.facts.implies(self.t, self.guard, guard) {
                return Ok(declared(index + 1));
            } else if !self.facts.implies(self.t, self.guard, elsewhere) {
                return unsupported("an alias scope that is declared only on some paths");
            }
        }
        Ok(declared(0))
    }

    /// Whether a side claims that accesses through these roots, with these claims, do not alias.
    pub fn is_claimed_apart(&mut self, side: Side, a: (usize, usize), b: (usize, usize)) -> bool {
        let program = &self.programs[side as usize];
        let is_noalias = |root: usize| program.is_noalias(&self.roots[root].origin);
        if a.0 != b.0 && (is_noalias(a.0) || is_noalias(b.0)) {
            return true;
        }
        // These may stand for one access of the source, which does not conflict with itself.
        if side == Side::Source && a.1 == b.1 {
            return false;
        }
        let memory = &mut self.memory[side as usize];
        let (first, second) = (&memory.claims[a.1], &memory.claims[b.1]);
        *memory
            .conflicts
            .entry((a.1, b.1))
            .or_insert_with(|| first.conflicts(second, program.shapes().module))
    }

    /// Whether two spans share no byte, given that both are valid and one of them is written.
    pub fn is_apart(&mut self, a: Span, b: Span) -> bool {
        if a.root != b.root && self.roots[a.root].origin.is_apart_from(&self.roots[b.root].origin) {
            return true;
        }
        if a.base == b.base {
            return a.end <= b.start || b.end <= a.start;
        }
        let is_checked = !self.apart.is_empty()
            && [(a, b), (b, a)].into_iter().any(|(a, b)| {
                let distance = self.t.int(IntOp::Sub, self.t.width(a.base), a.base, b.base);
                self.apart.iter().any(|known| {
                    known.distance == distance
                        && known.least <= b.start - a.end + 1
                        && b.end - a.start - 1 <= known.most
                })
            });
        is_checked || self.source_forbids(a, b)
    }

    /// Whether the source is undefined if these spans overlap.
    pub fn source_forbids(&mut self, a: Span, b: Span) -> bool {
        a.backing.zip(b.backing).is_some_and(|(first, second)| {
            self.is_claimed_apart(Side::Source, (a.root, first), (b.root, second))
        })
    }

    pub fn address(&mut self, span: Span) -> Term {
        self.t.int_with(IntOp::Add, self.pointer_width(), span.base, span.start as u128)
    }

    pub fn overlap(&mut self, a: Span, b: Span) -> Term {
        // Either order gives the same term.
        let [a, b] = if a.base <= b.base { [a, b] } else { [b, a] };
        let width = self.pointer_width();
        let distance = self.t.combine(
            width,
            &[(a.base, 1), (b.base, u128::MAX)],
            (a.end - b.start - 1) as u128,
        );
        self.t.compare_with(
            IntPredicate::Ult,
            width,
            distance,
            (a.end - a.start + b.end - b.start - 1) as u128,
        )
    }

    /// An address as a base and an offset. An offset that is not small stays in the base.
    pub fn base_and_offset(&mut self, address: Term) -> (Term, i128) {
        let (width, (base, offset)) = (self.t.width(address), self.t.split(address));
        Some((base, signed(width, offset)))
            .filter(|(_, offset)| offset.unsigned_abs() < 1 << (width - 3))
            .unwrap_or((address, 0))
    }

    /// What a run-time check that has passed says about distances, in the two forms that LLVM emits.
    pub fn apartness(&mut self, condition: Term) -> Vec<Apartness> {
        self.t
            .parts(Kind::And, condition)
            .into_iter()
            .filter_map(|part| self.by_distance(part).or_else(|| self.by_bounds(part)))
            .collect()
    }

    /// The operands of `!(a < b)`, unsigned.
    fn not_below(&self, condition: Term) -> Option<[Term; 2]> {
        let less = &self.t
            [*self.t[condition].args.first().filter(|_| self.t[condition].kind == Kind::Not)?];
        (less.kind == Kind::Less { signed: false }
            && self.t.width(less.args[0]) == self.pointer_width())
        .then(|| [less.args[0], less.args[1]])
    }

    /// `first - second + k >= limit`.
    fn by_distance(&mut self, condition: Term) -> Option<Apartness> {
        let ([distance, limit], width) = (self.not_below(condition)?, self.pointer_width());
        let limit = self.t.value(limit).filter(|&limit| limit < 1 << (width - 3))? as i128;
        let (constant, addends) = self.t.addends(distance);
        let least = signed(width, constant).checked_neg()?;
        Some(Apartness {
            distance: self.t.combine(width, &addends, 0),
            least,
            most: least + limit - 1,
        })
    }

    /// `p >= q_end || q >= p_end`, where neither range can wrap since the source stays in it.
    fn by_bounds(&mut self, condition: Term) -> Option<Apartness> {
        let [first, second] = self.t.parts(Kind::Or, condition)[..] else { return None };
        let ([p, q_end], [q, p_end]) = (self.not_below(first)?, self.not_below(second)?);
        let [p, p_end, q, q_end] =
            [p, p_end, q, q_end].map(|address| self.base_and_offset(address));
        for (start, end) in [(p, p_end), (q, q_end)] {
            let is_global = |root: &Root| {
                root.start == start.0
                    && start.1 >= 0
                    && self.t.value(root.size).is_some_and(|size| end.1 <= size as i128)
            };
            if start.0 != end.0
                || start.1 >= end.1
                || !(self.facts.spans(start.0, [start.1, end.1])
                    || self.roots.iter().any(is_global))
            {
                return None;
            }
        }
        Some(Apartness {
            distance: self.t.int(IntOp::Sub, self.pointer_width(), p.0, q.0),
            least: q.1 - p_end.1 + 1,
            most: q_end.1 - p.1 - 1,
        })
    }
}
