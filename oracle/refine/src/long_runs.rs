//! Runs a pair for trip counts that the search for inputs never draws.

use lanehunt_interpreter::{Input, Lane};

use crate::inputs::{InputMaker, Seeds};
use crate::roles::Uses;
use crate::survey::Survey;
use crate::trial::{Rig, Terms, Trial};
use crate::values::{Bans, Daring};
use crate::{Effort, Options, Pair, Verdict, report};

/// A little past where counters of 8 and 16 bits wrap, with a remainder at any usual width.
const TRIP_COUNTS: [u128; 2] = [(1 << 8) + (1 << 7) + 15, (1 << 16) + (1 << 9) + 15];
const RUNS_EACH: usize = 3;

/// Tries the trip counts of each lead, and then some fixed ones, on data of our own. A model says
/// only what its one step reads, and zeros elsewhere may hide the fault.
pub fn long_runs(
    pair: &Pair,
    leads: &[Input],
    vscale: Option<u32>,
    fuel: u64,
    options: &Options,
) -> Option<Verdict> {
    let survey = Survey::new(pair);
    let maker = InputMaker::new(*pair, &survey, vscale.unwrap_or(1)).ok()?;
    let slots = maker.slots.iter().enumerate();
    let counters: Vec<_> = slots
        .filter(|(_, slot)| {
            !slot.scalar.is_ptr() && slot.role.uses & (Uses::BOUND | Uses::STEP) == Uses::BOUND
        })
        .collect();
    let of_leads = leads
        .iter()
        .map(|lead| counters.iter().map(|&(lane, _)| lead.arguments[lane]).collect::<Vec<_>>());
    let fixed = TRIP_COUNTS.iter().take(if options.effort == Effort::Quick { 1 } else { 2 });
    let fixed = fixed.map(|&count| {
        counters.iter().map(|(_, slot)| Lane::new(count & slot.scalar.ones())).collect()
    });
    let (mut rig, mut rng) = (Rig::new(*pair, maker.vscale), fastrand::Rng::with_seed(0));
    for counts in of_leads.chain(fixed).filter(|counts| !counts.is_empty()) {
        let before = rig.work();
        for run in 0..RUNS_EACH {
            if rig.work() - before > fuel / 128 {
                break;
            }
            let (seeds, mut input) = (
                Seeds::fresh(
                    &maker,
                    if run == 0 { Daring::Plain } else { Daring::Varied },
                    &mut rng,
                ),
                Input::default(),
            );
            let mut supplier =
                maker.make(&seeds, Bans { poison: true, ..Bans::default() }, &mut input);
            counters
                .iter()
                .zip(&counts)
                .for_each(|(&(lane, _), &count)| input.arguments[lane] = count);
            let terms = Terms { fuel, elastic: true, trace: false, choices: 2 };
            if let Trial::Differs(difference) = rig.trial(&mut input, &mut supplier, terms) {
                let terms = Terms { elastic: false, ..terms };
                return Some(report::miscompile(
                    &mut rig,
                    input,
                    difference.kind,
                    vscale,
                    terms,
                    options,
                ));
            }
        }
    }
    None
}
