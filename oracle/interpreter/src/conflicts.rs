//! Finds the pairs of accesses that share a byte although something claims that they do not.

use std::ops::Range;

use lanehunt_ir::{MdOperand, Module};

use crate::claims::{Claims, Instance, Layer, Record};
use crate::{Site, Stop};

/// The most pairs of records to compare in one run.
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
    /// The loop vectorizer's scopes were broken, but only between two entries to its loop.
    pub across_loop_entries: bool,
    /// There were too many accesses to compare them all.
    pub incomplete: bool,
}

enum Broken {
    Claim(String),
    AcrossLoopEntries,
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
            if !instance.declared
                && a.outer_turns != b.outer_turns
                && text(module, instance.scope.domain) == Some("LVerDomain")
            {
                excused = Some(Broken::AcrossLoopEntries);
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

fn sorted(ranges: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut ranges = ranges.to_vec();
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

fn shared_bytes(a: &Record, b: &Record) -> Vec<Range<u64>> {
    let (a, b) = (sorted(&a.ranges), sorted(&b.ranges));
    let (mut i, mut j, mut shared) = (0, 0, Vec::new());
    while let Some((x, y)) = a.get(i).zip(b.get(j)) {
        shared.extend(Some(x.start.max(y.start)..x.end.min(y.end)).filter(|both| !both.is_empty()));
        if x.end < y.end { i += 1 } else { j += 1 }
    }
    shared
}

/// Sweeps the records of each object by the span of their bytes. With `first_only`, stops at the
/// first conflict.
pub(crate) fn find(claims: &Claims, module: &Module, first_only: bool) -> Conflicts {
    let mut conflicts = Conflicts::default();
    let records = &claims.records;
    let mut written: Vec<_> =
        records.iter().filter(|record| record.writes).map(|record| record.object).collect();
    written.dedup();
    written.sort_unstable();
    let span = |record: &Record| {
        record
            .ranges
            .iter()
            .fold((u64::MAX, 0), |(low, high), range| (low.min(range.start), high.max(range.end)))
    };
    let relevant = records
        .iter()
        .enumerate()
        .filter(|(_, record)| written.binary_search(&record.object).is_ok());
    let mut order: Vec<_> =
        relevant.map(|(index, record)| (record.object, span(record), index)).collect();
    order.sort_unstable();

    let mut budget = MOST_PAIRS;
    for (position, &(object, (_, end), i)) in order.iter().enumerate() {
        for &(.., j) in order[position + 1..]
            .iter()
            .take_while(|(other, (start, _), _)| *other == object && *start < end)
        {
            let (i, j) = (i.min(j), i.max(j));
            let (a, b) = (&records[i], &records[j]);
            let broken =
                if a.writes || b.writes { broken_claim(claims, module, a, b) } else { None };
            let cost = if broken.is_some() { a.ranges.len() + b.ranges.len() } else { 1 };
            let Some(left) = budget.checked_sub(cost) else {
                return Conflicts { incomplete: true, ..conflicts };
            };
            budget = left;
            let Some(broken) = broken else { continue };
            match (broken, shared_bytes(a, b)) {
                (_, bytes) if bytes.is_empty() => {}
                (Broken::AcrossLoopEntries, _) => conflicts.across_loop_entries = true,
                (Broken::Claim(claim), bytes) => {
                    let reader = [i, j].into_iter().find(|&index| !records[index].writes);
                    conflicts.found.push(Conflict {
                        claim,
                        sites: [a.site, b.site],
                        bytes,
                        reader,
                    });
                    if first_only {
                        return conflicts;
                    }
                }
            }
        }
    }
    conflicts
}
