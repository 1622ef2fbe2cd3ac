//! Tries inputs until one refutes the target, or enough have not.

use std::ops::ControlFlow;

use lanehunt_interpreter::{Input, Stop};

use crate::coverage::Coverage;
use crate::inputs::{InputMaker, Seeds};
use crate::survey::Survey;
use crate::trial::{Rig, Terms, Trial, unjudged};
use crate::values::{Bans, Daring};
use crate::{Judgement, Pair, Verdict, report};

/// Enough for 100,000 iterations of a loop of 80 instructions.
pub const DEFAULT_FUEL: u64 = 1 << 23;
/// Most runs get only this, so that inputs on which a loop is endless cost little.
const SHORT_FUEL: u64 = 1 << 15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// As the next, but no run is tried again with full fuel. For a reducer, whose edits often make
    /// a loop endless.
    Glance,
    /// About as long as a pass takes on the function. For hunts.
    Quick,
    /// Starts with the same runs, and goes on for some tens of milliseconds.
    #[default]
    Thorough,
}

/// The default is thorough, and assumes nothing of the pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub effort: Effort,
    /// The passes are known to work on one function at a time, so an internal function must be
    /// right for any arguments, and not only for those that its callers pass.
    pub flags_are_local: bool,
}

/// A search ends at either of these, or at three times as much while blocks are still unreached.
#[derive(Clone, Copy)]
struct Budget {
    runs: u32,
    /// See [`Rig::work`].
    work: u64,
    /// See [`Terms::choices`].
    choices: u32,
    /// Whether to try full fuel for the sake of unreached blocks, when some runs need none.
    is_patient: bool,
}

const QUICK: Budget = Budget { runs: 64, work: 60_000, choices: 16, is_patient: false };
const THOROUGH: Budget = Budget { runs: 6000, work: 8_000_000, choices: 1 << 10, is_patient: true };

/// The most inputs that are kept to be run again with full fuel.
const MOST_CUT_SHORT: usize = 4;

/// One vscale, and what has been learnt at it.
struct Bench<'s, 'm> {
    rig: Rig<'m>,
    maker: InputMaker<'s, 'm>,
    /// The inputs that took an edge of the target first.
    corpus: Vec<Seeds>,
}

struct Search<'s, 'm> {
    pair: Pair<'m>,
    survey: &'s Survey,
    options: Options,
    rng: fastrand::Rng,
    /// One for each of the survey's vscales, made when it is first needed.
    benches: Vec<Option<Bench<'s, 'm>>>,
    coverage: Coverage<'m>,
    input: Input,
    tries: u32,
    work: u64,
    refined: u32,
    undecided: u32,
    bans: Bans,
    short_fuel: u64,
    /// Inputs for which short fuel was too little, each with its bench.
    cut_short: Vec<(usize, Seeds)>,
    /// A fault whose witness holds poison. One without is worth looking for.
    by_poison: Option<Verdict>,
    inconclusive: Option<String>,
    void: Option<Stop>,
}

/// Judges one pair. The same pair and options always give the same judgement.
pub fn check(pair: &Pair, options: &Options) -> Judgement {
    let survey = Survey::new(pair);
    let mut search = Search::new(*pair, &survey, *options);
    let budgets: &[_] =
        if options.effort == Effort::Thorough { &[QUICK, THOROUGH] } else { &[QUICK] };
    let found = layouts_differ(pair)
        .or_else(|| budgets.iter().find_map(|&budget| search.spend(budget).break_value()));
    let verdict = found.or_else(|| search.by_poison.take()).unwrap_or_else(|| search.verdict());
    let excused = search.benches.iter().flatten().find_map(|bench| bench.rig.excused);
    let notes = excused.into_iter().chain(needs_poison(&verdict).then_some(NEEDS_POISON));
    Judgement {
        function: pair.source.name().to_owned(),
        notes: notes.map(str::to_owned).collect(),
        verdict,
    }
}

const NEEDS_POISON: &str = "the fault showed only with poison among the arguments or in memory";

pub fn needs_poison(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Miscompile(fault) if fault.witness.holds_poison())
}

fn layouts_differ(pair: &Pair) -> Option<Verdict> {
    let [source, target] = [pair.source, pair.target]
        .map(|subject| &subject.module.layout)
        .map(|layout| (layout.pointer_bits(0), layout.is_big_endian()));
    let reason = if source != target {
        "the data layouts differ in the size of pointers or in byte order"
    } else if !matches!(source.0, 32 | 64) {
        "the data layout has pointers of neither 32 nor 64 bits"
    } else {
        return None;
    };
    Some(Verdict::Inconclusive { reason: reason.into() })
}

impl<'s, 'm> Search<'s, 'm> {
    fn new(pair: Pair<'m>, survey: &'s Survey, options: Options) -> Self {
        Self {
            pair,
            survey,
            options,
            rng: fastrand::Rng::with_seed(0),
            benches: (0..survey.vscales.len().max(1)).map(|_| None).collect(),
            coverage: Coverage::new(pair.target),
            input: Input::default(),
            tries: 0,
            work: 0,
            refined: 0,
            undecided: 0,
            bans: Bans::default(),
            short_fuel: SHORT_FUEL,
            cut_short: Vec::new(),
            by_poison: None,
            inconclusive: None,
            void: None,
        }
    }

    /// Breaks only where there is no point in going on.
    fn spend(&mut self, budget: Budget) -> ControlFlow<Verdict> {
        self.bans = Bans { poison: self.by_poison.is_some(), ..Bans::default() };
        loop {
            let is_lacking = self.refined < 4 || !self.coverage.is_complete();
            let is_open = self.inconclusive.is_none() && self.by_poison.is_none();
            let times = if is_lacking && is_open { 3 } else { 1 };
            if self.tries >= budget.runs * times || self.work >= budget.work * u64::from(times) {
                break;
            }
            let (bench, seeds) = self.choose()?;
            let vscale = self.survey.vscales.get(bench).copied().unwrap_or(1);
            if seeds.style.daring == Daring::Wild {
                self.attempt(bench, &seeds, self.short_fuel / 16, budget)?;
            } else if self.attempt(bench, &seeds, self.short_fuel * u64::from(vscale), budget)? {
                self.bans.long_loops = !budget.is_patient;
                self.cut_short.truncate(MOST_CUT_SHORT - 1);
                self.cut_short.push((bench, seeds));
            }
        }
        // Short fuel may be all that has kept runs from finishing.
        let mut endless = 0;
        while endless < 2
            && self.options.effort != Effort::Glance
            && (self.refined == 0 || (budget.is_patient && !self.coverage.is_complete()))
            && let Some((bench, seeds)) = self.cut_short.pop()
        {
            endless += u32::from(self.attempt(bench, &seeds, DEFAULT_FUEL, budget)?);
        }
        ControlFlow::Continue(())
    }

    /// The next input to try, and its bench.
    fn choose(&mut self) -> ControlFlow<Verdict, (usize, Seeds)> {
        // Small values of vscale are cheaper, and are what most machines have.
        let index = (self.rng.u32(..).trailing_zeros() as usize) % self.benches.len();
        let vscale = self.survey.vscales.get(index).copied().unwrap_or(1);
        let bench = match &mut self.benches[index] {
            Some(bench) => bench,
            empty => match InputMaker::new(self.pair, self.survey, vscale) {
                Ok(maker) => empty.insert(Bench {
                    rig: Rig::new(self.pair, vscale),
                    maker,
                    corpus: Vec::new(),
                }),
                Err(unsupported) => {
                    let reason = unjudged("source", unsupported.into());
                    return ControlFlow::Break(Verdict::Inconclusive { reason });
                }
            },
        };
        let is_easy =
            self.pair.target.function().order.len() == 1 && self.refined * 2 >= self.tries;
        let daring = match self.rng.u8(..6) {
            _ if !is_easy && self.tries < 2 => Daring::Plain,
            0 => Daring::Wild,
            1 if !self.coverage.is_complete() => Daring::Plain,
            _ => Daring::Varied,
        };
        let varies = self.rng.u8(..8) < if self.coverage.is_complete() { 2 } else { 4 };
        let seeds = match self.rng.choice(&bench.corpus) {
            Some(known) if !is_easy && daring != Daring::Plain && varies => {
                known.varied(daring, &mut self.rng)
            }
            _ => Seeds::fresh(&bench.maker, daring, &mut self.rng),
        };
        ControlFlow::Continue((index, seeds))
    }

    /// Tries one input. Returns whether the source ran out of fuel.
    fn attempt(
        &mut self,
        index: usize,
        seeds: &Seeds,
        fuel: u64,
        budget: Budget,
    ) -> ControlFlow<Verdict, bool> {
        let Bench { rig, maker, corpus } =
            self.benches[index].as_mut().expect("it has been chosen");
        let vscale = self.survey.vscales.get(index).copied();
        // Enumeration is dear, so it is given up where it keeps failing.
        let choices = if self.undecided < 8 { budget.choices } else { 2 };
        let mut supplier = maker.make(seeds, self.bans, &mut self.input);
        let before = rig.work();
        let terms = Terms { fuel, elastic: true, trace: false, choices };
        let trial = rig.trial(&mut self.input, &mut supplier, terms);
        self.work += rig.work() - before;
        self.tries += 1;
        match trial {
            Trial::Refines => {
                self.refined += 1;
                if fuel == DEFAULT_FUEL {
                    self.short_fuel = self.short_fuel.max(2 * rig.source.fuel_used);
                }
                if self.coverage.add(rig.target.edges(self.pair.target.id)) || corpus.is_empty() {
                    corpus.push(seeds.clone());
                }
                let is_the_only_run = maker.slots.is_empty()
                    && self.input.cells.is_empty()
                    && !rig.had_freedom()
                    && vscale.is_none()
                    && self.survey.variables.is_empty();
                if is_the_only_run && self.by_poison.is_none() {
                    return ControlFlow::Break(self.verdict());
                }
            }
            Trial::Undecided => self.undecided += 1,
            Trial::Inconclusive(reason) => drop(self.inconclusive.get_or_insert(reason)),
            Trial::Void(stop) => {
                let is_cut_short = stop == Stop::OutOfFuel;
                let is_telling =
                    seeds.style.daring != Daring::Wild && !matches!(stop, Stop::Undefined(_));
                if self.void.is_none() || is_telling {
                    self.void = Some(stop);
                }
                return ControlFlow::Continue(is_cut_short);
            }
            Trial::Differs(difference) => {
                let terms = Terms {
                    fuel: DEFAULT_FUEL,
                    elastic: false,
                    trace: false,
                    choices: THOROUGH.choices,
                };
                let input = self.input.clone();
                let verdict =
                    report::miscompile(rig, input, difference.kind, vscale, terms, &self.options);
                if !needs_poison(&verdict) {
                    return ControlFlow::Break(verdict);
                }
                (self.by_poison, self.bans.poison) = (Some(verdict), true);
            }
        }
        ControlFlow::Continue(false)
    }

    fn verdict(&self) -> Verdict {
        let reason = match (&self.inconclusive, &self.void) {
            (Some(reason), _) => reason.clone(),
            _ if self.refined > 0 => {
                return Verdict::Tested { runs: self.refined, unreached: self.coverage.unreached() };
            }
            _ if self.undecided > 0 => {
                "the sides differ only where the source is free to choose (undef, freeze or fast-math), in too many ways to try".into()
            }
            (_, Some(Stop::OutOfFuel)) => "the source runs out of fuel: its loops or its recursion may be endless".into(),
            (_, Some(Stop::Limit(limit))) => format!("the source passes the limit of {limit}"),
            (_, Some(Stop::Undefined(behaviour))) => format!("no input was found on which the source is defined; one had {}", behaviour.what),
            _ => "no input was found on which the source is defined".into(),
        };
        Verdict::Inconclusive { reason }
    }
}
