//! Finds the pairs of accesses that share a byte although something claims that they do not.

use std::ops::Range;

use lanehunt_ir::{MdOperand, Module};
use lanehunt_semantics::tbaa::TypeTag;
use smallvec::SmallVec;

use crate::claims::{Claims, Declared, Instance, Layer, Record};
use crate::{Site, Stop};

/// The most pairs of records, and ranges of bytes, to compare in one run.
const MOST_PAIRS: usize = 1 << 22;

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

/// An instance of `a` in a domain in which `b` lists all of `a`'s as not aliasing.
fn excluded<'a>(a: &'a Layer, b: &Layer) -> impl Iterator<Item = &'a Instance> {
    let in_domain = |first: &Instance| {
        a.scopes
            .iter()
            .filter(|other| other.scope.domain == first.scope.domain)
            .all(|other| b.noalias.contains(other))
    };
    a.scopes.iter().filter(move |first| in_domain(first))
}

fn broken_claim(claims: &Claims, module: &Module, a: &Record, b: &Record) -> Option<Broken> {
    let is_based = |record: &Record, tag| claims.chain(record.tag).any(|own| own == tag);
    if let Some(tag) = a
        .exclusive
        .iter()
        .find(|&&tag| b.exclusive.contains(&tag) && is_based(a, tag) != is_based(b, tag))
    {
        return Some(Broken::Claim(format!(
            "`noalias` on parameter {}",
            claims.tags[*tag as usize - 1].parameter + 1
        )));
    }
    if [a, b]
        .iter()
        .any(|record| !record.writes && record.layers.iter().any(|layer| layer.invariant))
    {
        return Some(Broken::Claim("`!invariant.load`".into()));
    }
    let mut excused = None;
    let layers = a.layers.iter().flat_map(|x| b.layers.iter().map(move |y| (x, y)));
    for (x, y) in layers.filter(|(x, y)| x.call == 0 || x.call != y.call) {
        if x.tbaa.zip(y.tbaa).is_some_and(|(x, y)| !x.may_alias(y, module)) {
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
                let name = text(module, instance.scope.node);
                return Some(Broken::Claim(
                    name.map_or("an alias scope".into(), |name| {
                        format!("the alias scope {name:?}")
                    }),
                ));
            }
        }
    }
    excused
}

fn sorted(record: &Record) -> Vec<Range<u64>> {
    let mut ranges: Vec<_> = record.strides.iter().flat_map(|stride| stride.ranges()).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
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

fn grounds(record: &Record, is_invariant: bool) -> impl Iterator<Item = Ground> {
    let instances = record
        .layers
        .iter()
        .flat_map(|layer| layer.scopes.iter().chain(&layer.noalias))
        .map(|instance| instance.stamp);
    let loops =
        record.layers.iter().flat_map(|layer| &layer.iterations).map(|iteration| iteration.entry);
    let always = (is_invariant || record.layers.iter().any(|layer| layer.tbaa.is_some()))
        .then_some(Ground::Always);
    always
        .into_iter()
        .chain(record.exclusive.iter().map(|&tag| Ground::Parameter(tag)))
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
                let new = layer.tbaa.filter(|tag| !tags.contains(tag));
                tags.extend(new);
                layer.invariant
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

/// With `first_only`, stops at the first conflict.
pub(crate) fn find(claims: &Claims, module: &Module, first_only: bool) -> Conflicts {
    let records = &claims.records;
    let any_invariant =
        records.iter().flat_map(|record| &record.layers).any(|layer| layer.invariant);
    let mut entries = Vec::with_capacity(records.len());
    for (index, record) in records.iter().enumerate() {
        let spans = record.strides.iter().map(|stride| stride.span());
        let span = spans
            .fold((u64::MAX, 0), |(low, high), span| (low.min(span.start), high.max(span.end)));
        entries.extend(
            grounds(record, any_invariant).map(|ground| ((record.object, ground), span, index)),
        );
    }
    entries.sort_unstable();
    entries.dedup();

    let (mut conflicts, mut budget) = (Conflicts::default(), MOST_PAIRS);
    let groups = entries.chunk_by(|a, b| a.0 == b.0);
    for group in groups.filter(|group| {
        is_contested(claims, module, group[0].0.1, group.iter().map(|entry| &records[entry.2]))
    }) {
        for (position, &(_, (_, end), i)) in group.iter().enumerate() {
            for &(.., j) in
                group[position + 1..].iter().take_while(|(_, (start, _), _)| *start < end)
            {
                budget =
                    budget.saturating_sub(conflicts.compare(claims, module, [i.min(j), i.max(j)]));
                conflicts.incomplete = budget == 0;
                if conflicts.incomplete || (first_only && !conflicts.found.is_empty()) {
                    return conflicts;
                }
            }
        }
    }
    conflicts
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
        let (first, second) = (sorted(a), sorted(b));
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
