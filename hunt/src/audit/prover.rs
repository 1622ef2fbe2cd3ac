//! Holds the prover against the interpreter, on LLVM's output and on that with a fault planted.

use std::collections::BTreeMap;

use lanehunt_generate::plant;
use lanehunt_ir::{LlvmVersion, print_module, verify};
use lanehunt_refine::{Effort, Miscompile, Options, Oracle, Verdict, judge};

use super::Specimen;

const OPTIONS: Options = Options { effort: Effort::Quick, flags_are_local: true };

#[derive(Default)]
pub(super) struct Tally {
    /// By whether a fault was planted, the prover's verdict and that of the runs.
    pub verdicts: BTreeMap<(bool, &'static str, &'static str), u32>,
    pub contradictions: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, specimen: &Specimen, seed: u64) {
        let Some(right) = &specimen.output else { return };
        let mut wrong = right.clone();
        plant(&mut wrong, seed);
        for (is_planted, target) in [(false, right), (true, &wrong)] {
            let Some(pair) = specimen.pair_with(target).filter(|_| verify(target).is_ok()) else {
                return;
            };
            let [proof, runs] =
                [Oracle::ProveOnly, Oracle::Test].map(|it| judge(&pair, &OPTIONS, it).verdict);
            if contradict(&proof, &runs) {
                let (source, target) = (&specimen.text, print_module(target, LlvmVersion::LATEST));
                self.contradictions.push(format!(
                    "=== {proof}, but {runs}\n--- source\n{source}\n--- target\n{target}"
                ));
            }
            *self.verdicts.entry((is_planted, proof.name(), runs.name())).or_default() += 1;
        }
    }
}

pub(super) fn contradict(proof: &Verdict, runs: &Verdict) -> bool {
    match (proof, runs) {
        (Verdict::Proved { .. }, Verdict::Miscompile(_)) => true,
        (Verdict::Bounded { bounds, .. }, Verdict::Miscompile(fault)) => is_within(fault, bounds),
        // This is what becomes of a model that does not replay.
        (Verdict::Inconclusive { reason }, _) => reason.contains("bug in lanehunt"),
        _ => false,
    }
}

/// Whether a witness is surely within bounds that read "%a, %b from 0 to N" and no more.
fn is_within(fault: &Miscompile, bounds: &str) -> bool {
    if let Some(rest) = bounds.strip_prefix("every trip count, with ") {
        let vscales = rest.split("; ").next().unwrap().strip_prefix("vscale ");
        return vscales
            .zip(fault.witness.vscale)
            .is_none_or(|(all, own)| all.split(", ").any(|one| one == own.to_string()));
    }
    let first = bounds.split("; ").next().unwrap();
    let (first, vscale) = first
        .split_once(" at vscale ")
        .map_or((first, None), |(first, vscale)| (first, vscale.parse().ok()));
    let (first, turns) =
        first.split_once(" and at most ").map_or((first, u32::MAX), |(first, rest)| {
            (first, rest.split(' ').next().unwrap().parse().unwrap())
        });
    let Some((names, most)) = first.split_once(" from 0 to ") else { return false };
    let most: u32 = most.parse().unwrap();
    let mut fixed = fault
        .witness
        .arguments
        .iter()
        .filter(|argument| names.split(", ").any(|name| name == argument.name));
    let least = u32::from(turns != u32::MAX);
    fault.witness.vscale == vscale
        && turns > most
        && fixed.all(|argument| {
            argument.value.parse().is_ok_and(|value| (least..=most).contains(&value))
        })
}
