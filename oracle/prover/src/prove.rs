//! Proves a pair at each vscale and for each value of its loop bounds.

use lanehunt_interpreter::Input;
use lanehunt_ir::{Function, Module, Value, print_value};
use lanehunt_semantics::Shapes;

use crate::audit::audit;
use crate::case::{Assumptions, Choosing, Mode, Stop};
use crate::goals::Asker;
use crate::program::Program;
use crate::terms::Terms;
use crate::{Failure, Solver, bounds, induction};

/// The most cases that several loop bounds are combined into.
const MOST_TUPLES: u32 = 400;
/// The longest loop with a constant trip count that is unrolled.
const MOST_TURNS: u32 = 1100;

/// Two functions of one signature, in modules that have passed the type checker.
pub struct Task<'m> {
    pub source: (&'m Module, &'m Function),
    pub target: (&'m Module, &'m Function),
    /// The integer parameters on which the source's loops seem to end.
    pub counters: Vec<usize>,
    /// The values of vscale to try, the least first; none where it plays no part.
    pub vscales: Vec<u32>,
    /// Whether those are all that the source allows.
    pub has_all_vscales: bool,
}

/// Limits that do not depend on the machine, so that a proof ends the same way everywhere.
#[derive(Clone, Copy)]
pub struct Limits {
    /// In steps of the prover's own, each some tens of nanoseconds.
    pub work: u64,
    /// In Z3's units, for one query and for all.
    pub query_effort: u32,
    pub solver_effort: u64,
    /// The same for proofs by induction, which have their own share of `work` too.
    pub induction_effort: u64,
    /// Whether Z3 checks the rewrites that the proof relied on.
    pub audit: bool,
}

#[derive(Debug)]
pub enum Outcome {
    Proved,
    /// Proved within these bounds.
    Bounded(String),
    /// Inputs that may refute the target. If the encoding was exact, they must.
    Suspect {
        inputs: Vec<Input>,
        vscale: Option<u32>,
        is_exact: bool,
    },
    GaveUp(String),
    /// Z3 found one of the prover's own rewrites wrong.
    Unsound(String),
}

#[derive(Debug)]
pub struct Proof {
    pub outcome: Outcome,
    /// How many distinct queries it put to the solver.
    pub queries: u32,
    /// Why it does not cover every trip count, and the vscale at which that showed.
    pub failure: Option<(Failure, Option<u32>)>,
}

pub(crate) struct Prover<'a, 'm> {
    task: &'a Task<'m>,
    pub t: Terms,
    pub asker: Asker,
    /// The work that induction may still do, and the solver's.
    induction: (u64, u64),
    failure: Option<(Failure, Option<u32>)>,
    pub limit: u64,
    pub vscale: Option<u32>,
    /// The mode that last worked.
    pub mode: Mode,
    /// The fewest turns at which a case has cut a loop of the source short.
    pub cut_at: Option<u32>,
    /// Whether every case so far has an undefined source.
    pub is_vacuous: bool,
    pub vector_turns: u32,
    /// Whether a case has depended on how `get.vector.length` splits.
    pub splits: bool,
    /// Whether a case has met an atomic access or a fence.
    pub synchronizes: bool,
}

/// Proves a pair at its first vscale by induction alone, so that tests can hold that to faults which
/// unrolling would find first. The error says what is left open.
pub fn prove_by_induction(task: &Task, limits: Limits, solver: &mut Solver) -> Result<(), String> {
    let programs =
        lower(task, task.vscales.first().copied()).map_err(|outcome| format!("{outcome:?}"))?;
    let mut asker =
        Asker::new(std::mem::take(solver), limits.query_effort, limits.induction_effort);
    let mode = Mode { choosing: Choosing::Alike, regroups: true };
    let outcome =
        induction::prove(&mut Terms::default(), &programs, mode, limits.work, &mut asker, false);
    *solver = asker.solver;
    outcome.map(drop).map_err(|failure| failure.obligation)
}

pub fn prove(task: &Task, limits: Limits, solver: &mut Solver) -> Proof {
    let mut t = Terms::default();
    t.audit = limits.audit.then(Vec::new);
    let mut prover = Prover {
        task,
        t,
        asker: Asker::new(std::mem::take(solver), limits.query_effort, limits.solver_effort),
        induction: (limits.work, limits.induction_effort),
        failure: None,
        limit: limits.work,
        vscale: None,
        mode: Mode { choosing: Choosing::Alike, regroups: false },
        cut_at: None,
        is_vacuous: true,
        vector_turns: 0,
        splits: false,
        synchronizes: false,
    };
    let outcome = prover.at_each_vscale().unwrap_or_else(|outcome| outcome);
    let queries = prover.asker.count;
    let is_claimed = matches!(outcome, Outcome::Proved | Outcome::Bounded(_));
    let flaw = is_claimed.then(|| audit(&mut prover.t, &mut prover.asker)).flatten();
    *solver = prover.asker.solver;
    Proof { outcome: flaw.map_or(outcome, Outcome::Unsound), queries, failure: prover.failure }
}

fn lower<'m>(task: &Task<'m>, vscale: Option<u32>) -> Result<[Program<'m>; 2], Outcome> {
    let lower = |(module, function): (&'m Module, &'m Function)| {
        Program::outermost(Shapes { module, vscale: vscale.unwrap_or(1) }, function)
            .map_err(|unsupported| gave_up(unsupported.into()))
    };
    let programs = [lower(task.source)?, lower(task.target)?];
    if programs[0].shapes().pointer() != programs[1].shapes().pointer() {
        return Err(Outcome::GaveUp("the sides have pointers of different widths".into()));
    }
    Ok(programs)
}

pub(crate) fn gave_up(stop: Stop) -> Outcome {
    Outcome::GaveUp(stop.reason())
}

impl<'m> Prover<'_, 'm> {
    fn at_each_vscale(&mut self) -> Result<Outcome, Outcome> {
        let task = self.task;
        let (mut covered, mut bounds) = (Vec::new(), Vec::new());
        let (limit, mut last_cost) = (self.limit, 0);
        let vscales: Vec<_> = task
            .vscales
            .iter()
            .copied()
            .map(Some)
            .chain(task.vscales.is_empty().then_some(None))
            .collect();
        let mut is_inductive = false;
        for &vscale in &vscales {
            // Twice the lanes take twice the cases, each twice as long. Those past the first are a bonus.
            let started = self.t.work;
            if !covered.is_empty() && started + 4 * last_cost > limit / 2 {
                break;
            }
            self.vscale = vscale;
            let reached = self.at_vscale();
            last_cost = self.t.work - started;
            // A source with a long constant trip count never gets to its end within the bounds.
            let has_bounds = matches!(reached, Ok(Some(_)) if !self.is_vacuous || self.cut_at.is_some())
                || matches!(reached, Err(Outcome::GaveUp(_)));
            if bounds.is_empty()
                && has_bounds
                && let reach @ 1.. = self.by_induction(&vscales)
            {
                (covered, bounds, is_inductive) =
                    (vscales[..reach].iter().flatten().copied().collect(), vec![None], true);
                self.is_vacuous = false;
                break;
            }
            match reached {
                Ok(reached) => bounds.push(reached),
                Err(Outcome::GaveUp(_)) if !covered.is_empty() => break,
                Err(outcome) => return Err(outcome),
            }
            covered.extend(vscale);
        }
        if self.is_vacuous {
            return Err(Outcome::GaveUp("the source is never defined within the bounds".into()));
        }
        let policies = self
            .splits
            .then(|| "`get.vector.length` taking the most or splitting evenly".to_owned())
            .into_iter()
            .chain(self.synchronizes.then(|| "one thread".to_owned()));
        if bounds.iter().all(Option::is_none) {
            let is_all =
                covered.len() == task.vscales.len() && (task.has_all_vscales || covered.is_empty());
            let list = covered.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
            let parts: Vec<_> =
                (!is_all).then(|| format!("vscale {list}")).into_iter().chain(policies).collect();
            return Ok(if parts.is_empty() {
                Outcome::Proved
            } else {
                Outcome::Bounded(
                    if is_inductive { "every trip count, with " } else { "" }.to_owned()
                        + &parts.join("; "),
                )
            });
        }
        let at = covered.iter().map(|vscale| format!(" at vscale {vscale}")).chain([String::new()]);
        let parts: Vec<_> = bounds
            .into_iter()
            .zip(at)
            .map(|(bound, at)| bound.unwrap_or_else(|| "any input".into()) + &at)
            .chain(policies)
            .collect();
        Ok(Outcome::Bounded(parts.join("; ")))
    }

    /// At how many of these values of vscale, from the first, the pair is proved for every trip count.
    fn by_induction(&mut self, vscales: &[Option<u32>]) -> usize {
        // Unrolling may have left terms that are too many or too deep to go on with.
        let unrolled = std::mem::take(&mut self.t);
        self.t.audit = unrolled.audit.as_ref().map(|_| Vec::new());
        let (work, effort) = self.induction;
        let left = std::mem::replace(&mut self.asker.left, effort);
        let mut reach = 0;
        for &vscale in vscales {
            let Ok(programs) = lower(self.task, vscale) else { break };
            if programs[1].flow.loops.is_empty() {
                break;
            }
            let (started, had) = (self.t.work, self.asker.left);
            match induction::prove(&mut self.t, &programs, self.mode, work, &mut self.asker, true) {
                Ok(splits) => (reach, self.splits) = (reach + 1, self.splits || splits),
                Err(failure) => {
                    // A proof at the first vscale stands, unless a lead refutes the next.
                    self.failure = Some((failure, vscale))
                        .filter(|(failure, _)| reach == 0 || !failure.leads.is_empty());
                    break;
                }
            }
            // The next has twice the lanes. It is worth much only if it can lead to `proved`.
            let share = if self.task.has_all_vscales && !self.splits { 2 } else { 16 };
            let spent = [
                (self.t.work, self.t.work - started, work),
                (effort - self.asker.left, had - self.asker.left, effort),
            ];
            if spent.iter().any(|(so_far, last, most)| so_far + 2 * last > most / share) {
                break;
            }
        }
        self.asker.left = left;
        if reach == 0 {
            self.t = unrolled;
        }
        reach
    }

    /// Returns the bounds of the proof, if it has any.
    fn at_vscale(&mut self) -> Result<Option<String>, Outcome> {
        let (Task { source, counters, .. }, programs) = (self.task, lower(self.task, self.vscale)?);
        let stride = bounds::stride(&programs[1]);
        let mut most = 2 * stride.max(2) + 1;
        let first_lane = |parameter: usize| {
            programs[0].contract.parameters[..parameter]
                .iter()
                .map(|earlier| earlier.lanes as u32)
                .sum()
        };
        let counters = &counters[..counters.len().min(4)];
        (self.cut_at, self.vector_turns) = (None, 0);
        let with = |prover: &mut Self, values: Vec<u128>, turns| {
            let arguments = counters
                .iter()
                .zip(values)
                .map(|(&counter, value)| (first_lane(counter), value))
                .collect();
            let certain_turns = if counters.is_empty() { MOST_TURNS } else { 4 * turns + 64 };
            let assumptions =
                Assumptions { arguments, turns, certain_turns, ..Assumptions::default() };
            let split_before = std::mem::take(&mut prover.splits);
            prover.case(&programs, assumptions.clone())?;
            if prover.splits {
                prover.case(&programs, Assumptions { even_split: true, ..assumptions })?;
            }
            prover.splits |= split_before;
            Ok(())
        };
        while counters.len() > 1 && (most + 1).saturating_pow(counters.len() as u32) > MOST_TUPLES {
            most -= 1;
        }
        let turns = 2 * stride.max(2) + 1;
        bounds::tuples(counters.len(), most).try_for_each(|values| with(self, values, turns))?;
        // A vector loop may start late, or leave a scalar turn for the end.
        let has_vector_loop = programs[1].flow.loops.iter().any(|each| each.lanes > 1);
        while counters.len() == 1
            && has_vector_loop
            && self.vector_turns < 2
            && most < 4 * stride + 32
        {
            most += 1;
            with(self, vec![most.into()], most)?;
        }
        let names: Vec<_> = counters
            .iter()
            .map(|&counter| print_value(source.0, source.1, Value::Param(counter as u32)))
            .collect();
        let fixed = (!names.is_empty()).then(|| format!("{} from 0 to {most}", names.join(", ")));
        let cut = self.cut_at.map(|turns| format!("at most {turns} iterations of each loop"));
        Ok(fixed.into_iter().chain(cut).reduce(|fixed, cut| format!("{fixed} and {cut}")))
    }
}
