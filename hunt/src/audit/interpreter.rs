//! Holds the interpreter against a referee.

use std::collections::BTreeMap;

use lanehunt_ir::{LlvmVersion, print_module};
use lanehunt_refine::{Examiner, Pair, Samples, Subject, Unfit};

use super::Specimen;
use crate::referee::Referee;
use crate::referee::Unheard;
use crate::unchanged::is_unchanged;

/// A run is one function on one input. Only defined runs count.
#[derive(Default)]
pub(super) struct Tally {
    /// The runs that were compared: of generated programs, and of LLVM's outputs.
    pub compared: [u64; 2],
    /// The others, by reason.
    pub left_out: BTreeMap<String, u64>,
    /// Each is a module, under comments that give the input and the difference.
    pub disagreements: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, referee: &Referee, specimen: &Specimen, seed: u64, inputs: u32) {
        let output = specimen.output.as_ref().filter(|it| !is_unchanged(&specimen.source, it));
        let Some(pair) = specimen.pair_with(output.unwrap_or(&specimen.source)) else { return };
        let samples = Samples::draw(pair, seed, inputs);
        self.compared[0] += self.compare(referee, pair, [pair.source; 2], &samples);
        if output.is_some() {
            self.compared[1] += self.compare(referee, pair, [pair.target; 2], &samples);
        }
    }

    /// Returns how many runs it compared.
    pub fn compare<'m>(
        &mut self,
        referee: &Referee,
        pair: Pair<'m>,
        sides @ [side, _]: [Subject<'m>; 2],
        samples: &Samples,
    ) -> u64 {
        let (mut compared, mut first) = (0, None);
        for hearing in referee.hear(pair, sides, samples) {
            let reason = match hearing {
                Err(Unheard::Unfit(Unfit::Undefined)) => continue,
                Err(unheard) => unheard.to_string(),
                Ok(hearing) => {
                    let is_vacuous = hearing.question.expected.is_vacuous();
                    first = first.or_else(|| Some((hearing.disagreement()?, hearing.question)));
                    if !is_vacuous {
                        compared += 1;
                        continue;
                    }
                    "the run leaves no value that LLVM's rules fix".to_owned()
                }
            };
            *self.left_out.entry(reason).or_default() += 1;
        }
        if let Some((how, question)) = first {
            let witness = Examiner::new(pair, side, samples.vscale).witness(&question);
            let story = format!("{referee} disagrees with the interpreter: {how}\n{witness}");
            let comments = String::from_iter(story.lines().map(|line| format!("; {line}\n")));
            self.disagreements.push(comments + &print_module(side.module, LlvmVersion::LATEST));
        }
        compared
    }
}
