//! Finds the pairs of accesses that share a byte although something claims that they do not.

use std::ops::{ControlFlow, Range};

use lanehunt_ir::{MdOperand, Module};
use lanehunt_semantics::Scope;
use lanehunt_semantics::tbaa::TypeTag;
use smallvec::SmallVec;

use crate::claims::Claims;
use crate::records::{Declared, Instance, Layer, Record};
use crate::{Site, Stop};

/// The most pairs of records, and ranges of bytes, to compare in one run.
const MOST_PAIRS: usize = 1 << 22;
/// This many records of one object are quicker to compare than to group.
const FEW: usize = 48;

#[derive(Clone, Debug)]
pub struct Conflict {
    /// The claim that the accesses break, such as "`!tbaa`".
    pub claim: String,
    /// `None` is an access by an external function.
    pub sites: [Option<Site>; 2],
    /// The bytes that they share.
    pub bytes: Vec<Range<u64>>,
    /// The record of the access that reads, unless both write.
    pub(crate) reader: Option<usize>,
}

impl Conflict {
    /// The undefined behaviour that it is, unless a read that gives poison will do.
    pub fn as_stop(&self) -> Stop {
        Stop::undefined(format!("two accesses that overlap, against {}", self.claim))
            .at(self.sites[1])
    }

    pub fn is_between_writes(&self) -> bool {
        self.reader.is_none()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Conflicts {
    pub found: Vec<Conflict>,
    /// A scope was broken in a way that right output of the loop vectorizer does, described.
    pub excused: Option<&'static str>,
    /// There were too many accesses to compare them all.
    pub incomplete: bool,
}

enum Broken {
    Claim(String),
    Excused(&'static str),
}

fn text(module: &Module, node: lanehunt_ir::MdId) -> Option<&str> {
    module.metadata[node].operands().iter().find_map(|operand| match operand {
        MdOperand::String(text) => Some(text.as_str()),
        _ => None,
    })
}

/// A scope by its name, or else by its place in the `!alias.scope` of `holder`.
fn describe(module: &Module, holder: &Layer, scope: Scope) -> String {
    let position = holder.claim.scopes.iter().take_while(|&&other| other != scope).count() + 1;
    let named = text(module, scope.node).map(|name| format!("the alias scope {name:?}"));
    let carrier = if holder.call == 0 { "" } else { ", on a call that one of them is in" };
    named.unwrap_or_else(|| format!("the alias scope in place {position} of `!alias.scope`"))
        + carrier
}

/// An instance of `a` in a domain in which `b` lists all of `a`'s as not aliasing.
fn excluded<'a>(a: &'a Layer, b: &'a Layer) -> impl Iterator<Item = Instance> {
    let is_listed = move |&scope: &Scope| {
        b.claim.noalias.contains(&scope) && a.instance(scope) == b.instance(scope)
    };
    let whole_domain = move |first: &&Scope| {
        a.claim.scopes.iter().filter(|other| other.domain == first.domain).all(is_listed)
    };
    a.claim.scopes.iter().filter(whole_domain).map(|&scope| a.instance(scope))
}

fn broken_claim(claims: &Claims, module: &Module, a: &Record, b: &Record) -> Option<Broken> {
    let is_based = |record: &Record, tag| claims.chain(record.tag).any(|own| own == tag);
    if a.tag != b.tag
        && let Some(tag) = claims.exclusives(a).find(|&tag| {
            is_based(a, tag) != is_based(b, tag) && claims.exclusives(b).any(|other| other == tag)
        })
    {
        return Some(Broken::Claim(format!(
            "`noalias` on parameter {}",
            claims.tags[tag as usize - 1].parameter + 1
        )));
    }
    if [a, b]
        .iter()
        .any(|record| !record.writes && record.layers.iter().any(|layer| layer.claim.invariant))
    {
        return Some(Broken::Claim("`!invariant.load`".into()));
    }
    let mut excused = None;
    let layers = a.layers.iter().flat_map(|x| b.layers.iter().map(move |y| (x, y)));
    for (x, y) in layers.filter(|(x, y)| x.call == 0 || x.call != y.call) {
        if x.claim.tbaa.zip(y.claim.tbaa).is_some_and(|(x, y)| !x.may_alias(y, module)) {
            return Some(Broken::Claim("`!tbaa`".into()));
        }
        if x.iterations
            .iter()
            .any(|i| y.iterations.iter().any(|j| i.entry == j.entry && i.stamp != j.stamp))
        {
            return Some(Broken::Claim("`llvm.loop.parallel_accesses`".into()));
        }
        for instance in excluded(x, y).chain(excluded(y, x)) {
            if instance.declared == Declared::ForEachLane {
                excused = Some(Broken::Excused(
                    "an alias scope that is declared in a vectorized loop holds for each lane, but not between lanes",
                ));
            } else if instance.declared == Declared::Never
                && a.outer_turns != b.outer_turns
                && text(module, instance.scope.domain) == Some("LVerDomain")
            {
                excused = Some(Broken::Excused(
                    "the loop vectorizer's alias scopes hold for each entry to its loop, but not between entries",
                ));
            } else {
                let holder = if x.claim.scopes.contains(&instance.scope) { x } else { y };
                return Some(Broken::Claim(describe(module, holder, instance.scope)));
            }
        }
    }
    excused
}

fn shared_bytes(a: &[Range<u64>], b: &[Range<u64>]) -> Vec<Range<u64>> {
    let (mut i, mut j, mut shared) = (0, 0, Vec::new());
    while let Some((x, y)) = a.get(i).zip(b.get(j)) {
        shared.extend(Some(x.start.max(y.start)..x.end.min(y.end)).filter(|both| !both.is_empty()));
        if x.end < y.end { i += 1 } else { j += 1 }
    }
    shared
}

/// What two records must have in common to conflict.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    /// Types and invariance hold for a whole run.
    Always,
    /// The activation of a `noalias` parameter, by its tag.
    Parameter(u32),
    /// An instance of a scope or an execution of a loop, by its stamp.
    Stamp(u64),
}

fn grounds(claims: &Claims, record: &Record, is_invariant: bool) -> impl Iterator<Item = Ground> {
    let instances = record.layers.iter().flat_map(|layer| {
        layer
            .declared
            .iter()
            .map(|instance| instance.stamp)
            .chain(layer.has_scopes().then_some(layer.activation))
    });
    let loops =
        record.layers.iter().flat_map(|layer| &layer.iterations).map(|iteration| iteration.entry);
    let always = (is_invariant || record.layers.iter().any(|layer| layer.claim.tbaa.is_some()))
        .then_some(Ground::Always);
    always
        .into_iter()
        .chain(claims.exclusives(record).map(Ground::Parameter))
        .chain(instances.chain(loops).map(Ground::Stamp))
}

/// Whether any two of these records could conflict on this ground, wherever their bytes are.
fn is_contested<'a>(
    claims: &Claims,
    module: &Module,
    ground: Ground,
    records: impl Iterator<Item = &'a Record> + Clone,
) -> bool {
    if !records.clone().any(|record| record.writes) {
        return false;
    }
    match ground {
        Ground::Always => {
            let mut tags = SmallVec::<[TypeTag; 4]>::new();
            records.flat_map(|record| &record.layers).any(|layer| {
                let new = layer.claim.tbaa.filter(|tag| !tags.contains(tag));
                tags.extend(new);
                layer.claim.invariant
                    || new.is_some_and(|new| tags.iter().any(|tag| !tag.may_alias(new, module)))
            })
        }
        Ground::Parameter(tag) => {
            let mut based = records.map(|record| claims.chain(record.tag).any(|own| own == tag));
            based.next().is_some_and(|first| based.any(|other| other != first))
        }
        Ground::Stamp(_) => true,
    }
}

/// A record, by its span and its index.
type Entry = ((u64, u64), usize);

/// With `first_only`, stops at the first conflict.
pub(crate) fn find(claims: &Claims, module: &Module, first_only: bool) -> Conflicts {
    let records = &claims.records;
    // Only objects that are written matter. A bit may stand for several.
    let bit = |record: &Record| 1u64 << (record.object.0.index() % 64);
    let written = records.iter().filter(|record| record.writes).map(bit).fold(0, |a, b| a | b);
    let mut entries = Vec::with_capacity(records.len());
    for (index, record) in records.iter().enumerate() {
        entries.extend((written & bit(record) != 0).then(|| (record.object, record.span(), index)));
    }
    entries.sort_unstable_by_key(|&((object, life), (start, _), _)| {
        (object.index() as u128) << 96 | u128::from(life) << 64 | u128::from(start)
    });

    let mut search =
        Search { claims, module, first_only, budget: MOST_PAIRS, conflicts: Conflicts::default() };
    let _ = entries.chunk_by(|a, b| a.0 == b.0).try_for_each(|object| {
        let entries = object.iter().map(|&(_, span, index)| (span, index));
        if object.len() <= FEW { search.sweep(entries) } else { search.by_ground(entries) }
    });
    search.conflicts
}

struct Search<'a> {
    claims: &'a Claims,
    module: &'a Module,
    first_only: bool,
    budget: usize,
    conflicts: Conflicts,
}

impl Search<'_> {
    /// Compares only the records of one object that have a ground in common.
    fn by_ground(&mut self, entries: impl Iterator<Item = Entry> + Clone) -> ControlFlow<()> {
        let Self { claims, module, .. } = *self;
        let record = |(_, index): Entry| &claims.records[index];
        let mut layers = entries.clone().flat_map(|entry| &record(entry).layers);
        let any_invariant = layers.any(|layer| layer.claim.invariant);
        let mut grounded: Vec<_> = entries
            .flat_map(|entry| {
                grounds(claims, record(entry), any_invariant).map(move |ground| (ground, entry))
            })
            .collect();
        grounded.sort_unstable();
        grounded.dedup();
        grounded.chunk_by(|a, b| a.0 == b.0).try_for_each(|group| {
            let entries = group.iter().map(|&(_, entry)| entry);
            if is_contested(claims, module, group[0].0, entries.clone().map(record)) {
                self.sweep(entries)?;
            }
            ControlFlow::Continue(())
        })
    }

    /// Compares the records whose spans overlap. They come in order of their first byte.
    fn sweep(&mut self, mut entries: impl Iterator<Item = Entry> + Clone) -> ControlFlow<()> {
        while let Some(((_, end), i)) = entries.next() {
            for (_, j) in entries.clone().take_while(|&((start, _), _)| start < end) {
                let cost = self.conflicts.compare(self.claims, self.module, [i.min(j), i.max(j)]);
                self.budget = self.budget.saturating_sub(cost);
                self.conflicts.incomplete = self.budget == 0;
                if self.budget == 0 || (self.first_only && !self.conflicts.found.is_empty()) {
                    return ControlFlow::Break(());
                }
            }
        }
        ControlFlow::Continue(())
    }
}

impl Conflicts {
    /// Adds the conflict between two records, if they have one. Returns what that cost.
    fn compare(&mut self, claims: &Claims, module: &Module, indices: [usize; 2]) -> usize {
        let [a, b] = indices.map(|index| &claims.records[index]);
        let Some(broken) =
            (a.writes || b.writes).then(|| broken_claim(claims, module, a, b)).flatten()
        else {
            return 1;
        };
        let (first, second) = (a.ranges(), b.ranges());
        match (broken, shared_bytes(&first, &second)) {
            (_, bytes) if bytes.is_empty() => {}
            (Broken::Excused(how), _) => self.excused = Some(how),
            (Broken::Claim(claim), bytes) => {
                let reader = indices.into_iter().find(|&index| !claims.records[index].writes);
                self.found.push(Conflict { claim, sites: [a.site, b.site], bytes, reader });
            }
        }
        first.len() + second.len()
    }
}
