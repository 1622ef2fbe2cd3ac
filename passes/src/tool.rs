//! A compiler that is started for each module, and so is given many programs in one.

use crate::{Error, Limits, NO_TARGET, Outcome, batch};

pub(crate) trait Tool {
    /// The most programs in one module.
    const LARGEST_BATCH: usize = usize::MAX;
    /// A batch gets the limit of one program, and this much again for each of its members. One
    /// that takes longer is split.
    const TIME_FOR_A_MEMBER: f64 = 0.01;

    fn limits(&self) -> &Limits;

    fn attempt(&mut self, input: &[u8], limits: &Limits) -> Result<Outcome, Error>;

    fn run(&mut self, input: &[u8]) -> Result<Outcome, Error> {
        self.attempt(input, &self.limits().for_input(input.len()))
    }

    /// Each member's part of what a batch came to.
    fn split(output: &str, members: &[usize]) -> Option<Vec<String>> {
        batch::split(output, members)
    }

    /// Says that the last run gave these members their outcomes.
    fn finished(&mut self, _members: &[usize]) {}

    /// Fills in the outcome of each of `texts`. A failure is always that of one program run alone.
    fn run_all(&mut self, texts: &[&str], outcomes: &mut [Option<Outcome>]) -> Result<(), Error> {
        let all: Vec<usize> = (0..texts.len()).collect();
        let mut pending: Vec<_> = all.chunks(Self::LARGEST_BATCH).rev().map(Vec::from).collect();
        while let Some(mut members) = pending.pop() {
            let Some(&first) = members.first() else { continue };
            let merged = batch::merge(texts, &mut members, &mut pending);
            if members.len() == 1 {
                outcomes[first] = Some(self.run(texts[first].as_bytes())?);
                self.finished(&members);
                continue;
            }
            let mut limits = self.limits().clone();
            limits.time = limits.time.mul_f64(1.0 + Self::TIME_FOR_A_MEMBER * members.len() as f64);
            let suspects = match self.attempt(merged.as_bytes(), &limits)? {
                Outcome::Output(text) => match Self::split(&text, &members) {
                    Some(parts) => {
                        for (&member, part) in members.iter().zip(parts) {
                            outcomes[member] = Some(Outcome::Output(part));
                        }
                        self.finished(&members);
                        continue;
                    }
                    None => Vec::new(),
                },
                Outcome::Crash(crash) => batch::members_named_in(&crash.log).collect(),
                // All of a batch have one triple.
                Outcome::Rejected(reason) if reason.starts_with(NO_TARGET) => {
                    for member in members {
                        outcomes[member] = Some(Outcome::Rejected(reason.clone()));
                    }
                    continue;
                }
                Outcome::Rejected(reason) => batch::members_named_in(&reason).collect(),
            };
            let named = members.extract_if(.., |member| suspects.contains(member));
            let mut run_first: Vec<_> = named.map(|member| vec![member]).collect();
            if run_first.is_empty() {
                run_first.push(members.drain(..members.len() / 2).collect());
            }
            // The part that is pushed last runs first.
            pending.push(members);
            pending.extend(run_first.into_iter().rev());
        }
        Ok(())
    }
}
