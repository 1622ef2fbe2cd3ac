//! Runs the steps to a fixed point, and puts their candidates to the predicate in batches.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use lanehunt_ir::{Module, verify};
use rustc_hash::FxHashSet;

use crate::edit::{Edit, apply};
use crate::steps::{self, Change, Step};
use crate::tidy::{Names, tidy};
use crate::{Candidate, Predicate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Only drop whole functions, for a predicate that is too dear for more.
    Functions,
    Full,
}

struct Search<'p, P> {
    predicate: &'p mut P,
    best: Candidate,
    /// `best` with the handles that it had when the step began, which queued changes refer to.
    working: Module,
    /// The hashes of the texts that the predicate has refused.
    refused: FxHashSet<u64>,
}

/// The smallest module found that has the property. `start` is taken to have it.
pub fn reduce<P: Predicate>(
    start: Module,
    depth: Depth,
    predicate: &mut P,
) -> Result<Candidate, P::Error> {
    let best = Candidate::new(start, predicate.version());
    let working = Module::default();
    let mut search = Search { predicate, best, working, refused: FxHashSet::default() };
    search.run(steps::functions)?;
    if depth == Depth::Full {
        search.rename()?;
        for step in steps::IN_ORDER {
            search.run(step)?;
        }
        while search.run(steps::all)? {}
        search.rename()?;
    }
    Ok(search.best)
}

fn hash(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

impl<P: Predicate> Search<'_, P> {
    fn rename(&mut self) -> Result<(), P::Error> {
        for names in [Names::All, Names::Defined, Names::Local] {
            let renamed = Candidate::new(tidy(&self.best.module, names), self.predicate.version());
            if renamed.text == self.best.text {
                break;
            }
            if self.refused.insert(hash(&renamed.text))
                && let Some(evidence) =
                    self.predicate.test(std::slice::from_ref(&renamed))?.remove(0)
            {
                self.refused.remove(&hash(&renamed.text));
                return self.adopt(renamed, evidence);
            }
        }
        Ok(())
    }

    fn adopt(&mut self, best: Candidate, evidence: P::Evidence) -> Result<(), P::Error> {
        self.best = best;
        self.predicate.adopt(&self.best, evidence)
    }

    /// Returns whether the step made the module smaller.
    fn run(&mut self, step: Step) -> Result<bool, P::Error> {
        self.working = self.best.module.clone();
        let mut queue = VecDeque::from(step(&self.working, &self.predicate.hints()));
        let mut has_shrunk = false;
        // What worked beside the change that was adopted, and is likely to work on top of it.
        let mut promising = Vec::new();
        while !queue.is_empty() {
            let (changes, candidates) = self.fill_batch(&mut queue, &promising);
            let answers = if candidates.is_empty() {
                Vec::new()
            } else {
                self.predicate.test(&candidates)?
            };
            let mut accepted = Vec::new();
            let mut halves = Vec::new();
            for ((change, candidate), answer) in changes.into_iter().zip(candidates).zip(answers) {
                match answer {
                    Some(evidence) => accepted.push((change, candidate, evidence)),
                    None => {
                        self.refused.insert(hash(&candidate.text));
                        halves.extend(change.0.halves());
                    }
                }
            }
            halves.into_iter().rev().for_each(|half| queue.push_front(half));
            promising.clear();
            accepted.sort_by_cached_key(|(_, candidate, _)| candidate.instructions());
            let mut accepted = accepted.into_iter();
            let Some(((_, working), best, evidence)) = accepted.next() else { continue };
            (self.working, has_shrunk) = (working, true);
            self.adopt(best, evidence)?;
            let others = Change::any(accepted.map(|((change, _), ..)| change.edits()));
            promising = others.edits();
            queue.push_front(others);
        }
        Ok(has_shrunk)
    }

    /// The next changes that make a new module, each with that module before and after it is
    /// cleared of what nothing refers to.
    fn fill_batch(
        &self,
        queue: &mut VecDeque<Change>,
        promising: &[Edit],
    ) -> (Vec<(Change, Module)>, Vec<Candidate>) {
        let size = self.predicate.batch_size(self.best.text.len()).max(1);
        let likely = (!promising.is_empty()).then(|| apply(&self.working, promising)).flatten();
        let (mut changes, mut candidates) =
            (Vec::<(Change, Module)>::new(), Vec::<Candidate>::new());
        let (mut is_first, mut twins) = (true, Vec::new());
        while candidates.len() < size {
            // With room to spare, halves need not wait to hear that the whole has failed.
            if queue.is_empty() {
                queue.extend(changes.iter_mut().flat_map(|(change, _)| change.take_halves()));
            }
            let Some(change) = queue.pop_front() else { break };
            let edits = change.edits();
            let is_moot = |module| !edits.iter().any(|edit| edit.is_due(module));
            if !std::mem::take(&mut is_first) && likely.as_ref().is_some_and(is_moot) {
                continue;
            }
            let Some(working) = apply(&self.working, &edits) else { continue };
            let module = working.extract_all(working.definitions().map(|(id, _)| id));
            let is_valid = module.definitions().next().is_some() && verify(&module).is_ok();
            match is_valid.then(|| Candidate::new(module, self.predicate.version())) {
                Some(new) if new.text == self.best.text => {}
                Some(new) if candidates.iter().any(|other| other.text == new.text) => {
                    twins.push(change)
                }
                Some(new) if !self.refused.contains(&hash(&new.text)) => {
                    changes.push((change, working));
                    candidates.push(new);
                }
                _ => change.halves().rev().for_each(|half| queue.push_front(half)),
            }
        }
        // Their halves may differ, so they wait for the answer.
        twins.into_iter().rev().for_each(|twin| queue.push_front(twin));
        (changes, candidates)
    }
}
