//! Sets the cost that the loop vectorizer reckons for a vector body against the body's prices.
//!
//! Remarks do not hold that cost. But a loop is interleaved just when `-small-loop-cost` is at
//! least twice its cost, once nothing else limits interleaving, so a [`Search`] can bisect it.

use lanehunt_ir::{BlockId, Op, print_block_label};
use rustc_hash::FxHashSet;

use crate::{Appraisal, Check, Code, LoopBalance, Remark, Width};

/// The most that a search looks for. A body that costs more is not interleaved for being small.
const MOST_COST: i64 = 1 << 12;

/// The flags under which a loop is interleaved if it is reckoned to cost at most `cost`.
pub fn probe_flags(cost: i64) -> [String; 6] {
    [
        "-force-vector-interleave=0".to_owned(),
        "-enable-loadstore-runtime-interleave=false".to_owned(),
        "-force-target-max-vector-interleave=2".to_owned(),
        "-force-target-num-vector-regs=256".to_owned(),
        "-force-target-num-scalar-regs=256".to_owned(),
        format!("-small-loop-cost={}", 2 * cost),
    ]
}

/// The search for one loop's claimed cost.
pub struct Search {
    /// Which of the function's vectorized loops it is, and how many there are.
    place: (usize, usize),
    width: Width,
    block: String,
    recomputed: i64,
    pattern: &'static str,
    /// The claim is above this, and at most that.
    above: Option<i64>,
    at_most: Option<i64>,
    /// Whether to stop as soon as the claim is known to be honest.
    hasty: bool,
    /// A probe led to other vector loops than the ones in question.
    derailed: bool,
}

fn vectorized(remarks: &[Remark]) -> impl Iterator<Item = (Width, u32)> {
    interleaved(remarks).filter(|(width, _)| *width != Width::SCALAR)
}

fn interleaved(remarks: &[Remark]) -> impl Iterator<Item = (Width, u32)> {
    remarks.iter().filter_map(|remark| match *remark {
        Remark::Loop { width, interleave } => Some((width, interleave)),
        Remark::Tree { .. } => None,
    })
}

/// The new vector bodies in the order in which they were made, which is that of their numbers.
fn new_bodies(before: Code, after: Code) -> Vec<BlockId> {
    let old: FxHashSet<_> = before.function().blocks.values().map(|block| &block.name).collect();
    let mut bodies: Vec<_> = (after.function().blocks.iter())
        .filter(|(_, block)| !old.contains(&block.name))
        .filter_map(|(id, block)| {
            let number = block.name.as_ref()?.strip_prefix("vector.body")?;
            Some((if number.is_empty() { 0 } else { number.parse::<u64>().ok()? }, id))
        })
        .collect();
    bodies.sort_unstable();
    bodies.into_iter().map(|(_, id)| id).collect()
}

/// Why the prices of a body say nothing about the vectorizer's own reckoning, if they do not.
fn obstacle(after: Code, body: BlockId) -> Option<&'static str> {
    let insts = || after.insts_of(body).map(|(_, inst)| inst);
    let regroups = |inst: &lanehunt_ir::Inst| match inst.op {
        Op::ShuffleVector => inst.ty != after.type_of(inst.operands[0]),
        _ => after.intrinsic(inst).is_some_and(|name| name.contains("interleave")),
    };
    let successors = after.function().successors(body);
    if successors.len() > 1 && !successors.contains(&body) {
        Some("the vector body has branches")
    } else if insts().any(regroups) {
        Some("the printer prices an interleave group shuffle by shuffle, and not as a whole")
    } else {
        None
    }
}

/// A search for each loop that the remarks of `after` tell of. A `hasty` one only looks for an
/// over-claim, and gives no figure for an honest loop.
pub fn searches(before: Code, after: Code, hasty: bool, appraisal: &mut Appraisal) -> Vec<Search> {
    let remarks = &after.listing.remarks;
    let (count, bodies) = (vectorized(remarks).count(), new_bodies(before, after));
    let costs = match after.costs() {
        _ if count == 0 => return Vec::new(),
        Ok(costs) if bodies.len() == interleaved(remarks).count() => costs,
        costs => {
            let reason = costs.err().unwrap_or("the remarks do not match the vector bodies".into());
            appraisal.skip(Check::LoopOverclaim, reason);
            return Vec::new();
        }
    };
    let costs: rustc_hash::FxHashMap<_, _> = costs.into_iter().collect();
    let loops = interleaved(remarks).zip(bodies).filter(|((width, _), _)| *width != Width::SCALAR);
    let search = |(at, ((width, interleave), body)): (usize, ((Width, u32), BlockId))| {
        if let Some(reason) = obstacle(after, body) {
            appraisal.skip(Check::LoopOverclaim, reason);
            return None;
        }
        let total = after.insts_of(body).map(|(id, _)| costs[&id]).fold(0, i64::saturating_add);
        let (_, dearest) = after.insts_of(body).max_by_key(|(id, _)| costs[id])?;
        let is_scalarized = after.insts_of(body).any(|(_, inst)| inst.op == Op::ExtractElement);
        Some(Search {
            place: (at, count),
            width,
            block: print_block_label(after.function(), body),
            recomputed: total / i64::from(interleave.max(1)),
            pattern: match after.intrinsic(dearest) {
                Some(name) if name.ends_with("gather") => "body with a gather",
                Some(name) if name.ends_with("scatter") => "body with a scatter",
                _ if is_scalarized => "partly scalarized body",
                _ => "vector body",
            },
            above: None,
            at_most: None,
            hasty,
            derailed: false,
        })
    };
    loops.enumerate().filter_map(search).collect()
}

impl Search {
    /// The most that can be claimed and still be an over-claim.
    fn half(&self) -> i64 {
        self.recomputed / 2
    }

    /// The cost to probe next. These are round numbers, so that many loops share a run of LLVM.
    pub fn next_probe(&self) -> Option<i64> {
        let round = |cost: i64| (cost.clamp(1, MOST_COST) as u64).next_power_of_two() as i64;
        match (self.above, self.at_most) {
            _ if self.derailed => None,
            (Some(above), _) if self.hasty && above >= self.half() => None,
            (None, None) => Some(round(self.half())),
            (Some(above), None) => (above < MOST_COST).then(|| round(4 * above)),
            (None, Some(at_most)) => (at_most > 0).then_some(0),
            (Some(above), Some(at_most)) => (at_most - above > 1).then(|| above.midpoint(at_most)),
        }
    }

    /// Takes in the function's remarks under [`probe_flags`] for `cost`.
    pub fn learn(&mut self, cost: i64, remarks: &[Remark]) {
        let (at, count) = self.place;
        match vectorized(remarks).nth(at).filter(|_| vectorized(remarks).count() == count) {
            Some((width, 1)) if width == self.width => self.above = Some(cost),
            Some((width, _)) if width == self.width => self.at_most = Some(cost),
            _ => self.derailed = true,
        }
    }

    pub fn conclude(self, appraisal: &mut Appraisal) {
        let claimed = match (self.above, self.at_most) {
            _ if self.derailed => Err("the probes for the claim change how the loop is vectorized"),
            (Some(above), _) if self.hasty && above >= self.half() => return,
            (Some(_), Some(claimed)) => Ok(claimed),
            (None, _) => Err("the loop is interleaved whatever it costs, so its claim is hidden"),
            (_, None) => Err("the loop is never interleaved, so its claim is hidden"),
        };
        let claimed = match claimed {
            Ok(claimed) => claimed,
            Err(reason) => return appraisal.skip(Check::LoopOverclaim, reason),
        };
        let is_overclaim = claimed <= self.half();
        let Self { block, width, recomputed, pattern, .. } = self;
        if is_overclaim {
            let reason = format!("{block} is reckoned to cost {claimed}, and costs {recomputed}");
            appraisal.suspect(Check::LoopOverclaim, pattern.to_owned(), reason);
        }
        appraisal.loops.push(LoopBalance { block, width: width.to_string(), claimed, recomputed });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches a loop that is interleaved whenever `interleaves` says so.
    fn search(recomputed: i64, hasty: bool, interleaves: impl Fn(i64) -> bool) -> (Appraisal, u32) {
        let width = Width { lanes: 4, scalable: false };
        let mut search = Search {
            place: (0, 1),
            width,
            block: String::new(),
            recomputed,
            pattern: "",
            above: None,
            at_most: None,
            hasty,
            derailed: false,
        };
        let (mut appraisal, mut probes) = (Appraisal::default(), 0);
        while let Some(cost) = search.next_probe() {
            let interleave = 1 + u32::from(interleaves(cost));
            search.learn(cost, &[Remark::Loop { width, interleave }]);
            probes += 1;
        }
        search.conclude(&mut appraisal);
        (appraisal, probes)
    }

    #[test]
    fn every_claim_is_found_and_flagged_from_twice_on() {
        for (claimed, recomputed) in (1..70).flat_map(|a| (0..70).map(move |b| (a, b))) {
            for hasty in [false, true] {
                let (appraisal, probes) = search(recomputed, hasty, |cost| cost >= claimed);
                let is_overclaim = recomputed >= 2 * claimed;
                assert_eq!(appraisal.suspects(Check::LoopOverclaim), is_overclaim);
                assert!(probes <= 13, "{probes} probes for {claimed} and {recomputed}");
                if is_overclaim || !hasty {
                    assert_eq!(appraisal.loops[0].claimed, claimed);
                }
            }
        }
    }

    #[test]
    fn a_loop_that_ignores_the_threshold_is_not_judged() {
        for always in [false, true] {
            let (appraisal, _) = search(30, false, |_| always);
            assert!(appraisal.suspicions.is_empty() && appraisal.loops.is_empty());
            assert_eq!(appraisal.not_run[0].check, Check::LoopOverclaim);
        }
    }
}
