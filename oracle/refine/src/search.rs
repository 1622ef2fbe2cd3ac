//! Tries inputs until one refutes the target, or enough have not.

use cranelift_entity::SecondaryMap;
use lanehunt_interpreter::{Input, Stop};
use lanehunt_ir::{BlockId, Cfg, Op, print_block_label};

use crate::recipe::{Kitchen, Recipe};
use crate::survey::Survey;
use crate::trial::{Rig, Terms, Trial};
use crate::{Judgement, Pair, Verdict, report};

/// Enough for 100,000 iterations of a loop of 80 instructions.
pub const DEFAULT_FUEL: u64 = 1 << 23;
/// Most runs get only this, so that inputs on which a loop is endless cost little.
const SHORT_FUEL: u64 = 1 << 15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// About as long as a pass takes on the function. For hunts.
    Quick,
    /// Starts with the same runs, and goes on for some tens of milliseconds.
    #[default]
    Thorough,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub effort: Effort,
    /// The passes are known to work on one function at a time, so an internal function must be
    /// right for any arguments, and not only for those that its callers pass.
    pub flags_are_local: bool,
}

/// A search ends at either of these, or at four times as much while blocks are still unreached.
#[derive(Clone, Copy)]
struct Budget {
    runs: u32,
    work: u64,
    /// See [`Terms::choices`].
    choices: u32,
}

const QUICK: Budget = Budget { runs: 48, work: 60_000, choices: 16 };
const THOROUGH: Budget = Budget { runs: 6000, work: 6_000_000, choices: 1 << 10 };

/// One vscale, and what has been learnt at it.
struct Bench<'s, 'm> {
    rig: Rig<'m>,
    kitchen: Kitchen<'s, 'm>,
    /// Recipes that took an edge of the target first.
    corpus: Vec<Recipe>,
}

struct Search<'s, 'm> {
    pair: Pair<'m>,
    survey: &'s Survey,
    rng: fastrand::Rng,
    benches: Vec<Option<Bench<'s, 'm>>>,
    input: Input,
    tries: u32,
    work: u64,
    refined: u32,
    undecided: u32,
    /// Runs that were given full fuel and used it up.
    exhausted: u32,
    out_of_fuel: u32,
    needs_full_fuel: bool,
    taken: Vec<bool>,
    reached: SecondaryMap<BlockId, bool>,
    /// The blocks of the target that a defined run might reach.
    wanted: Vec<BlockId>,
    inconclusive: Option<String>,
    void: Option<Stop>,
}

/// Judges one pair. The same pair and options always give the same judgement.
pub fn check(pair: &Pair, options: &Options) -> Judgement {
    let survey = Survey::new(pair);
    let mut search = Search::new(*pair, &survey);
    let budgets: &[_] = if options.effort == Effort::Quick { &[QUICK] } else { &[QUICK, THOROUGH] };
    let found = layouts_differ(pair)
        .or_else(|| budgets.iter().find_map(|&budget| search.spend(budget, options)));
    let notes =
        search.benches.iter().flatten().find_map(|bench| bench.rig.excused).map(str::to_owned);
    Judgement {
        function: pair.source.name().to_owned(),
        verdict: found.unwrap_or_else(|| search.verdict()),
        notes: Vec::from_iter(notes),
    }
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
    fn new(pair: Pair<'m>, survey: &'s Survey) -> Self {
        let function = pair.target.function();
        let is_dead_end = |block: BlockId| {
            function.blocks[block]
                .insts
                .last()
                .is_some_and(|&last| function.insts[last].op == Op::Unreachable)
        };
        let mut wanted = function.order[1..].to_vec();
        if !wanted.is_empty() {
            let cfg = Cfg::new(function);
            wanted.retain(|&block| {
                cfg.is_reachable(block)
                    && !(is_dead_end(block) && function.blocks[block].insts.len() == 1)
            });
        }
        Self {
            pair,
            survey,
            rng: fastrand::Rng::with_seed(0),
            benches: (0..survey.vscales.len().max(1)).map(|_| None).collect(),
            input: Input::default(),
            tries: 0,
            work: 0,
            refined: 0,
            undecided: 0,
            exhausted: 0,
            out_of_fuel: 0,
            needs_full_fuel: false,
            taken: Vec::new(),
            reached: SecondaryMap::new(),
            wanted,
            inconclusive: None,
            void: None,
        }
    }

    /// Returns a verdict only where there is no point in going on.
    fn spend(&mut self, budget: Budget, options: &Options) -> Option<Verdict> {
        loop {
            let is_lacking =
                self.refined < 4 || self.wanted.iter().any(|&block| !self.reached[block]);
            let times = if is_lacking && self.inconclusive.is_none() { 4 } else { 1 };
            let is_spent =
                self.tries >= budget.runs * times || self.work >= budget.work * u64::from(times);
            // Short fuel may be all that has kept every run from finishing.
            if is_spent
                && self.refined == 0
                && self.out_of_fuel > 0
                && self.exhausted < 2
                && self.tries < 8 * budget.runs
            {
                self.needs_full_fuel = true;
            } else if is_spent || (self.refined == 0 && self.exhausted >= 4) {
                return None;
            }
            match self.attempt(budget, options) {
                Ok(None) => {}
                Ok(Some(verdict)) => return Some(verdict),
                Err(reason) => return Some(Verdict::Inconclusive { reason }),
            }
        }
    }

    fn attempt(&mut self, budget: Budget, options: &Options) -> Result<Option<Verdict>, String> {
        // Small values of vscale are cheaper, and are what most machines have.
        let index = (self.rng.u32(..).trailing_zeros() as usize) % self.benches.len();
        let vscale = self.survey.vscales.get(index).copied();
        let bench = match &mut self.benches[index] {
            Some(bench) => bench,
            empty => {
                let kitchen = Kitchen::new(self.pair, self.survey, vscale.unwrap_or(1)).map_err(
                    |unsupported| {
                        format!("the source uses {}, which lanehunt does not model", unsupported.0)
                    },
                )?;
                empty.insert(Bench {
                    rig: Rig::new(self.pair, vscale.unwrap_or(1)),
                    kitchen,
                    corpus: Vec::new(),
                })
            }
        };
        let is_easy = self.wanted.is_empty() && self.refined * 2 >= self.tries;
        let recipe = match self.rng.choice(&bench.corpus) {
            Some(known) if !is_easy && self.rng.bool() => known.varied(&mut self.rng),
            _ => Recipe::fresh(&bench.kitchen, &mut self.rng),
        };
        let is_long = self.needs_full_fuel || !self.survey.has_loops;
        let fuel = if is_long && self.exhausted < 4 {
            DEFAULT_FUEL
        } else {
            SHORT_FUEL * u64::from(vscale.unwrap_or(1))
        };
        // Enumeration is dear, so it is given up where it keeps failing.
        let choices = if self.undecided < 8 { budget.choices } else { 2 };

        let mut pantry = bench.kitchen.cook(&recipe, &mut self.input);
        let before = bench.rig.work;
        let trial = bench.rig.trial(
            &mut self.input,
            &mut pantry,
            Terms { fuel, elastic: true, trace: false, choices },
        );
        self.work += bench.rig.work - before;
        self.tries += 1;
        match trial {
            Trial::Refines => {
                self.refined += 1;
                let mut is_new = bench.corpus.is_empty();
                for (edge, (block, taken)) in
                    bench.rig.target.edges(self.pair.target.id).enumerate()
                {
                    self.taken.resize(self.taken.len().max(edge + 1), false);
                    is_new |= taken && !std::mem::replace(&mut self.taken[edge], true);
                    self.reached[block] |= taken;
                }
                bench.corpus.extend(is_new.then_some(recipe));
                if !bench.kitchen.has_arguments()
                    && self.input.cells.is_empty()
                    && !bench.rig.had_freedom()
                    && vscale.is_none()
                    && self.survey.variables.is_empty()
                {
                    return Ok(Some(self.verdict()));
                }
            }
            Trial::Undecided => self.undecided += 1,
            Trial::Inconclusive(reason) => drop(self.inconclusive.get_or_insert(reason)),
            Trial::Void(stop) => {
                if stop == Stop::OutOfFuel {
                    self.out_of_fuel += 1;
                    self.exhausted += u32::from(fuel == DEFAULT_FUEL);
                }
                if self.void.is_none() || stop == Stop::OutOfFuel {
                    self.void = Some(stop);
                }
            }
            Trial::Differs(difference) => {
                let terms = Terms {
                    fuel: DEFAULT_FUEL,
                    elastic: false,
                    trace: false,
                    choices: THOROUGH.choices,
                };
                return Ok(Some(report::miscompile(
                    &mut bench.rig,
                    self.input.clone(),
                    difference.kind,
                    vscale,
                    terms,
                    options,
                )));
            }
        }
        Ok(None)
    }

    fn verdict(&self) -> Verdict {
        let reason = match (&self.inconclusive, &self.void) {
            (Some(reason), _) => reason.clone(),
            _ if self.refined > 0 => {
                let unreached = self.wanted.iter().filter(|&&block| !self.reached[block]);
                let unreached = unreached.map(|&block| print_block_label(self.pair.target.function(), block)).collect();
                return Verdict::Tested { runs: self.refined, unreached };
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
