//! Runs both sides on one input, and decides what that input shows.

use lanehunt_interpreter::{
    Conflict, Input, Machine, READS_UNINITIALIZED, Settings, Site, Stop, Supplier,
};
use lanehunt_ir::{Attr, Function};
use lanehunt_semantics::{Shapes, Unsupported};

use crate::compare::{Comparer, Comparison, Difference, Place};
use crate::{Kind, Pair};

const MOST_COPY_SETS: usize = 32;
const COPY_DROPPED: &str = "a read-only callee's `byval` copy is dropped, as inliners do, which shows where its address is compared with the original's";

/// A machine for each side, at one vscale.
pub struct Rig<'m> {
    pub pair: Pair<'m>,
    pub source: Machine<'m>,
    pub target: Machine<'m>,
    addresses: Vec<u64>,
    dropped_copies: Vec<Site>,
    /// How the target broke a rule in a way that is not held against it.
    pub excused: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub struct Terms {
    pub fuel: u64,
    pub elastic: bool,
    pub trace: bool,
    /// How many of the source's choices to try, where the sides differ only by choice.
    pub choices: u32,
}

#[derive(Debug)]
pub enum Trial {
    /// The source is undefined or does not finish, so the input shows nothing.
    Void(Stop),
    Refines,
    /// The sides differ, but some choice of the source's that was not tried might match.
    Undecided,
    /// The input cannot be judged, for this reason.
    Inconclusive(String),
    Differs(Difference),
}

/// How a run ended, if it did: by returning, or else in a function that does not return.
type Returned = bool;

/// The `initializes` attributes of `function`, each with the number of its parameter.
fn initialized(function: &Function) -> impl Iterator<Item = (usize, &Attr)> {
    let params = function.attrs.params.iter().enumerate();
    let attrs = params.flat_map(|(index, attrs)| attrs.iter().map(move |attr| (index, attr)));
    attrs.filter(|(_, attr)| matches!(attr, Attr::Initializes(_)))
}

fn finish(outcome: Result<(), Stop>) -> Result<Returned, Stop> {
    match outcome {
        Ok(()) => Ok(true),
        Err(Stop::Exited) => Ok(false),
        Err(stop) => Err(stop),
    }
}

/// Why a side that stopped like this cannot be judged.
pub fn unjudged(side: &str, stop: Stop) -> String {
    match stop {
        Stop::Unsupported(unsupported) => {
            format!("the {side} uses {}, which lanehunt does not model", unsupported.0)
        }
        Stop::Limit(limit) => format!("the {side} passes the limit of {limit}"),
        _ => format!("the {side} runs out of fuel on an input on which the source finishes"),
    }
}

impl<'m> Rig<'m> {
    pub fn new(pair: Pair<'m>, vscale: u32) -> Self {
        let [source, target] = [pair.source, pair.target]
            .map(|subject| Machine::new(Shapes { module: subject.module, vscale }));
        Self {
            pair,
            source,
            target,
            addresses: Vec::new(),
            dropped_copies: Vec::new(),
            excused: None,
        }
    }

    pub fn trial(&mut self, input: &mut Input, supplier: &mut dyn Supplier, terms: Terms) -> Trial {
        let trial = self.run_both(input, supplier, terms);
        if !matches!(trial, Trial::Differs(_)) || self.source.choices.compared_copies.is_empty() {
            return trial;
        }
        let excuse = self.without_copies(input, supplier, terms);
        self.dropped_copies.clear();
        excuse.unwrap_or_else(|| self.run_both(input, supplier, terms))
    }

    /// Tries the source without the read-only `byval` copies whose addresses it has compared with
    /// their originals'. Returns `None` if the sides differ whichever are dropped.
    fn without_copies(
        &mut self,
        input: &mut Input,
        supplier: &mut dyn Supplier,
        terms: Terms,
    ) -> Option<Trial> {
        let mut sets: Vec<Vec<Site>> = vec![Vec::new()];
        for next in 1..MOST_COPY_SETS {
            for &call in &self.source.choices.compared_copies {
                let dropped = &self.dropped_copies;
                let is_same = |set: &Vec<Site>| {
                    set.len() == dropped.len() + 1
                        && set.contains(&call)
                        && dropped.iter().all(|call| set.contains(call))
                };
                if !dropped.contains(&call) && !sets.iter().any(is_same) {
                    sets.push([&dropped[..], &[call]].concat());
                }
            }
            self.dropped_copies.clone_from(sets.get(next)?);
            match self.run_both(input, supplier, terms) {
                Trial::Differs(_) => {}
                Trial::Refines | Trial::Void(Stop::Undefined(_)) => {
                    self.excused = Some(COPY_DROPPED);
                    return Some(Trial::Refines);
                }
                _ => break,
            }
        }
        Some(Trial::Undecided)
    }

    fn run_both(&mut self, input: &mut Input, supplier: &mut dyn Supplier, terms: Terms) -> Trial {
        let settings = Settings {
            fuel: terms.fuel,
            elastic: terms.elastic,
            trace: terms.trace,
            ..Settings::default()
        };
        let expected = match self.run_source(input, supplier, settings) {
            Ok(returned) => returned,
            Err(stop @ Stop::Unsupported(_)) => {
                return Trial::Inconclusive(unjudged("source", stop));
            }
            Err(stop) => return Trial::Void(stop),
        };
        supplier.turn_to_target();
        let trial = self
            .judge(input, supplier, terms, expected)
            .unwrap_or_else(|stop| Trial::Inconclusive(unjudged("target", stop)));
        match (&trial, self.source.doubt.as_ref().or(self.target.doubt.as_ref())) {
            (Trial::Differs(_) | Trial::Undecided, Some(doubt)) => Trial::Inconclusive(format!(
                "the sides differ, but {doubt} is not modelled in full"
            )),
            _ => trial,
        }
    }

    /// Roughly the time that its trials have taken, in that of a fast operation.
    pub fn work(&self) -> u64 {
        self.source.work + self.target.work
    }

    /// Whether the last trial could have gone another way on the same arguments and memory.
    pub fn had_freedom(&self) -> bool {
        [&self.source, &self.target].iter().any(|machine| machine.choices.were_made())
    }

    fn run_source(
        &mut self,
        input: &mut Input,
        supplier: &mut dyn Supplier,
        settings: Settings,
    ) -> Result<Returned, Stop> {
        let settings = Settings { dropped_copies: &self.dropped_copies, ..settings };
        let outcome = self.source.run(self.pair.source.id, input, supplier, settings);
        let returned = finish(outcome)?;
        let conflicts = self.source.conflicts(true);
        if conflicts.incomplete {
            self.source.doubt = Some("aliasing among this many accesses".into());
        }
        match conflicts.found.first() {
            Some(conflict) => Err(conflict.as_stop()),
            None => conflicts.excused.map_or(Ok(returned), |how| Err(Stop::undefined(how))),
        }
    }

    fn run_target(
        &mut self,
        input: &mut Input,
        supplier: &mut dyn Supplier,
        trace: bool,
        poisoned: &[Conflict],
    ) -> Result<Returned, Stop> {
        // Ample for scalarised or wide code that does the same work.
        let fuel = self.source.fuel_used.saturating_mul(16).saturating_add(1 << 17);
        let settings = Settings {
            fuel,
            trace,
            poisoned,
            follow: Some(&self.source.events),
            ..Settings::default()
        };
        let outcome = self.target.run(self.pair.target.id, input, supplier, settings);
        let shares_initializes = || {
            initialized(self.pair.source.function()).eq(initialized(self.pair.target.function()))
        };
        let leaves_more = self.target.left_uninitialized && !self.source.left_uninitialized;
        match &outcome {
            // Bytes that are left unwritten become undef. Where the source names them too, it wrote
            // them, and the comparison of memory tells whether that store could be dropped.
            Ok(()) if leaves_more && !shares_initializes() => Err(Stop::left_uninitialized()),
            // The read gives poison, which a pass that has speculated it need not use.
            Err(Stop::Undefined(it)) if it.what == READS_UNINITIALIZED && shares_initializes() => {
                Err(Unsupported(READS_UNINITIALIZED.to_owned()).into())
            }
            _ => finish(outcome),
        }
    }

    /// Compares the target's last run, which ended as `actual`, with the source's.
    fn compare(
        &mut self,
        input: &mut Input,
        supplier: &mut dyn Supplier,
        expected: Returned,
        actual: &Result<Returned, Stop>,
    ) -> Result<Comparison, Stop> {
        let Self { pair, source, target, addresses, excused, .. } = self;
        let found = Comparison::Refines;
        let comparer =
            Comparer { pair: *pair, source, target, input, supplier, addresses, excused, found };
        let comparison = match actual {
            Err(Stop::Undefined(behaviour)) => comparer.compare_cut_short(Difference {
                kind: Kind::NewUb,
                place: Place::Undefined((**behaviour).clone()),
            }),
            Err(stop) => return Err(stop.clone()),
            Ok(actual) => comparer.compare(expected && *actual)?,
        };
        Ok(match comparison {
            Comparison::Differs(difference) if self.source.choices.unsettled => {
                Comparison::Loose(difference)
            }
            comparison => comparison,
        })
    }

    fn judge(
        &mut self,
        input: &mut Input,
        supplier: &mut dyn Supplier,
        terms: Terms,
        expected: Returned,
    ) -> Result<Trial, Stop> {
        let mut actual = self.run_target(input, supplier, terms.trace, &[]);
        let mut comparison = self.compare(input, supplier, expected, &actual)?;
        let mut blamed = None;
        if !matches!(comparison, Comparison::Differs(_)) && actual.is_ok() {
            let conflicts = self.target.conflicts(false);
            self.excused = self.excused.or(conflicts.excused);
            if let Some(conflict) =
                conflicts.found.iter().find(|conflict| conflict.is_between_writes())
            {
                (actual, blamed) = (Err(conflict.as_stop()), Some(conflict.clone()));
            } else if let Some(conflict) = conflicts.found.first() {
                // Such a read gives poison, which is harmless where its lanes go unused.
                actual = self.run_target(input, supplier, terms.trace, &conflicts.found);
                blamed = Some(conflict.clone());
            }
            if blamed.is_some() {
                comparison = self.compare(input, supplier, expected, &actual)?;
            }
        }
        let trial = match comparison {
            Comparison::Refines => Trial::Refines,
            Comparison::Differs(difference) => Trial::Differs(difference),
            Comparison::Loose(difference) => {
                self.enumerate(input, supplier, terms, &actual, difference)?
            }
        };
        Ok(match (trial, blamed) {
            (Trial::Differs(_), Some(conflict)) => {
                Trial::Differs(Difference { kind: Kind::NewUb, place: Place::Conflict(conflict) })
            }
            (trial, _) => trial,
        })
    }

    /// Tries the source's other choices against the target's last run.
    fn enumerate(
        &mut self,
        input: &mut Input,
        supplier: &mut dyn Supplier,
        terms: Terms,
        actual: &Result<Returned, Stop>,
        difference: Difference,
    ) -> Result<Trial, Stop> {
        let bits: u32 = self.source.choices.widths.iter().sum();
        let is_hopeless = self.source.choices.open && bits == 0;
        if is_hopeless || !self.source.events.is_empty() {
            return Ok(Trial::Undecided);
        }
        let tries = if 1u32.checked_shl(bits).is_some_and(|all| all <= terms.choices) {
            terms.choices
        } else {
            2
        };
        let settings = Settings { fuel: terms.fuel, ..Settings::default() };
        let mut script = vec![0; lanehunt_interpreter::Choices::MOST_LISTED];
        let mut is_complete = true;
        for _ in 0..tries {
            let expected =
                match self.run_source(input, supplier, Settings { script: &script, ..settings }) {
                    Ok(returned) => returned,
                    Err(Stop::Undefined(_)) => return Ok(Trial::Refines),
                    Err(_) => return Ok(Trial::Undecided),
                };
            if matches!(self.compare(input, supplier, expected, actual)?, Comparison::Refines) {
                return Ok(Trial::Refines);
            }
            let choices = &self.source.choices;
            is_complete &=
                !choices.open && self.source.doubt.is_none() && self.source.events.is_empty();
            // Count up, the last choice fastest.
            let is_spent =
                |index: usize| script[index] == u128::MAX >> (128 - choices.widths[index]);
            let Some(next) = (0..choices.widths.len()).rfind(|&index| !is_spent(index)) else {
                // The source's run is put back as the witness shows it.
                let is_back = self
                    .run_source(input, supplier, Settings { trace: terms.trace, ..settings })
                    .is_ok();
                return Ok(if is_complete && is_back {
                    Trial::Differs(difference)
                } else {
                    Trial::Undecided
                });
            };
            script[next] += 1;
            script[next + 1..].fill(0);
        }
        Ok(Trial::Undecided)
    }
}
