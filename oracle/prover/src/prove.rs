//! Splits a proof into cases, and tries each in the ways that suit it.

use lanehunt_interpreter::Input;
use lanehunt_ir::{Function, Module, Value, print_value};
use lanehunt_semantics::{Domain, Shapes};

use crate::case::{Assumptions, Case, Choosing, Mode, Stop};
use crate::goals::{Asker, Decision, Goals};
use crate::program::Program;
use crate::smtlib::{self, Detail, Query};
use crate::solver::Answer;
use crate::terms::{Term, Terms};
use crate::{Solver, bounds};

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
    /// Whether Z3 checks the rewrites that the proof relied on.
    pub audit: bool,
}

#[derive(Debug)]
pub enum Outcome {
    Proved,
    /// Proved within these bounds.
    Bounded(String),
    /// An input that may refute the target. If the encoding was exact, it must.
    Suspect {
        input: Input,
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
}

struct Prover<'a, 'm> {
    task: &'a Task<'m>,
    t: Terms,
    asker: Asker<'a>,
    limit: u64,
    vscale: Option<u32>,
    /// The mode that last worked.
    mode: Mode,
    cut_at: Option<u32>,
    is_vacuous: bool,
    vector_turns: u32,
    splits: bool,
}

pub fn prove(task: &Task, limits: Limits, solver: &mut Solver) -> Proof {
    let mut t = Terms::default();
    t.audit = limits.audit.then(Vec::new);
    let mut prover = Prover {
        task,
        t,
        asker: Asker::new(solver, limits.query_effort, limits.solver_effort),
        limit: limits.work,
        vscale: None,
        mode: Mode { choosing: Choosing::Alike, regroups: false },
        cut_at: None,
        is_vacuous: true,
        vector_turns: 0,
        splits: false,
    };
    let outcome = prover.at_each_vscale().unwrap_or_else(|outcome| outcome);
    let queries = prover.asker.count;
    let is_claimed = matches!(outcome, Outcome::Proved | Outcome::Bounded(_));
    let flaw = is_claimed.then(|| audit(&mut prover.t, &mut prover.asker)).flatten();
    Proof { outcome: flaw.map_or(outcome, Outcome::Unsound), queries }
}

/// A rewrite among those listed that Z3 refutes, as SMT-LIB.
pub(crate) fn audit(t: &mut Terms, asker: &mut Asker) -> Option<String> {
    let mut rewrites = t.audit.take()?;
    rewrites.sort_unstable();
    rewrites.dedup();
    rewrites.into_iter().find_map(|(asked, made)| {
        let is_same = t.intern(crate::terms::Kind::Equal, 1, &[asked, made]);
        let differs = t.intern(crate::terms::Kind::Not, 1, &[is_same]);
        let script =
            smtlib::write(t, &Query { facts: &[differs], ..Query::default() }, Detail::Local);
        (!script.is_inexact
            && matches!(asker.ask(&script.text, 0, asker.effort / 8), Answer::Satisfiable(_)))
        .then_some(script.text)
    })
}

fn gave_up(stop: Stop) -> Outcome {
    Outcome::GaveUp(match stop {
        Stop::Unsupported(unsupported) => format!("it does not model {}", unsupported.0),
        Stop::TooLarge | Stop::Split(_) => "the pair is too large".into(),
    })
}

impl<'m> Prover<'_, 'm> {
    fn at_each_vscale(&mut self) -> Result<Outcome, Outcome> {
        let task = self.task;
        let (mut covered, mut bounds) = (Vec::new(), Vec::new());
        let (limit, mut last_cost) = (self.limit, 0);
        for vscale in
            task.vscales.iter().copied().map(Some).chain(task.vscales.is_empty().then_some(None))
        {
            // Twice the lanes take twice the cases, each twice as long. Those past the first are a bonus.
            let started = self.t.work;
            if !covered.is_empty() && started + 4 * last_cost > limit / 8 {
                break;
            }
            self.vscale = vscale;
            match self.at_vscale() {
                Ok(reached) => bounds.push(reached),
                Err(Outcome::GaveUp(_)) if !covered.is_empty() => break,
                Err(outcome) => return Err(outcome),
            }
            covered.extend(vscale);
            last_cost = self.t.work - started;
        }
        if self.is_vacuous {
            return Err(Outcome::GaveUp("the source is never defined within the bounds".into()));
        }
        let policies = self
            .splits
            .then(|| "`get.vector.length` taking the most or splitting evenly".to_owned());
        if bounds.iter().all(Option::is_none) {
            let is_all =
                covered.len() == task.vscales.len() && (task.has_all_vscales || covered.is_empty());
            let list = covered.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
            let parts: Vec<_> =
                (!is_all).then(|| format!("vscale {list}")).into_iter().chain(policies).collect();
            return Ok(if parts.is_empty() {
                Outcome::Proved
            } else {
                Outcome::Bounded(parts.join("; "))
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

    /// Returns the bounds of the proof, if it has any.
    fn at_vscale(&mut self) -> Result<Option<String>, Outcome> {
        let Task { source, target, counters, .. } = self.task;
        let lower = |&(module, function): &(&'m Module, &'m Function)| {
            Program::new(Shapes { module, vscale: self.vscale.unwrap_or(1) }, function)
        };
        let programs = lower(source)
            .and_then(|source| Ok([source, lower(target)?]))
            .map_err(|unsupported| gave_up(unsupported.into()))?;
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

    /// Runs a case in one mode. Returns its goals, and the other modes that might do better.
    fn encode(
        &mut self,
        programs: &[Program<'m>; 2],
        assumptions: &Assumptions,
        mode: Mode,
    ) -> Result<(Option<Goals>, Vec<Mode>), (Stop, [Assumptions; 2])> {
        let mut case = Case::new(&mut self.t, programs, assumptions, mode, self.limit);
        let ran = case.arguments().and_then(|arguments| case.run(&arguments).map(|()| arguments));
        let arguments = match ran {
            Ok(arguments) => arguments,
            Err(Stop::Split(condition)) => {
                let branches = [condition, case.t.not(condition)]
                    .map(|condition| narrower(&mut case, condition));
                return Err((Stop::Split(condition), branches));
            }
            Err(stop) => return Err((stop, Default::default())),
        };
        if mode.choosing == Choosing::Freely && !case.can_quantify() {
            return Err((Stop::TooLarge, Default::default()));
        }
        self.cut_at = self.cut_at.into_iter().chain(case.cut_at).min();
        self.splits |= case.splits;
        self.is_vacuous &= case.facts.is_absurd;
        self.vector_turns = self.vector_turns.max(case.vector_turns);
        if case.goals.is_empty() || case.facts.is_absurd {
            return Ok((None, Vec::new()));
        }
        let choosings = [Choosing::Alike, Choosing::Zero, Choosing::Freely].into_iter().take(
            if case.source_choices.is_empty() {
                1
            } else if case.can_quantify() {
                3
            } else {
                2
            },
        );
        let regroupings =
            [false, true].into_iter().take(if case.regrouping.is_some() { 2 } else { 1 });
        let modes = choosings.flat_map(|choosing| {
            regroupings.clone().map(move |regroups| Mode { choosing, regroups })
        });
        let for_all = if mode.choosing == Choosing::Freely {
            case.source_choices.clone()
        } else {
            Vec::new()
        };
        let goals = Goals {
            goals: case.goals.iter().copied().collect(),
            premises: case.facts.premises(),
            for_all,
            frame: case.frame(arguments),
        };
        Ok((Some(goals), modes.filter(|&other| other != mode).collect()))
    }

    fn case(
        &mut self,
        programs: &[Program<'m>; 2],
        assumptions: Assumptions,
    ) -> Result<(), Outcome> {
        let (first, others) = match self.encode(programs, &assumptions, self.mode) {
            Ok((None, _)) => return Ok(()),
            Ok((Some(goals), others)) => (goals, others),
            Err((Stop::Split(_), branches)) => {
                return branches.into_iter().try_for_each(|branch| self.case(programs, branch));
            }
            Err((stop, _)) => return Err(gave_up(stop)),
        };
        let mut attempts = vec![(self.mode, first)];
        for mode in others {
            match self.encode(programs, &assumptions, mode) {
                Ok((Some(goals), _)) => attempts.push((mode, goals)),
                Ok((None, _)) => {
                    self.mode = mode;
                    return Ok(());
                }
                Err(_) => {}
            }
        }
        attempts
            .sort_by_key(|(mode, goals)| (mode.choosing == Choosing::Freely, goals.goals.len()));
        let mut outcome = None;
        for (mode, goals) in attempts {
            match goals.decide(&mut self.t, &mut self.asker) {
                Decision::Shown => {
                    self.mode = if mode.choosing == Choosing::Freely { self.mode } else { mode };
                    return Ok(());
                }
                Decision::Model(input, is_exact) => {
                    outcome = Some(Outcome::Suspect { input, vscale: self.vscale, is_exact })
                }
                Decision::Open(reason) => drop(outcome.get_or_insert_with(|| {
                    Outcome::GaveUp(self.asker.solver.failure.clone().unwrap_or(reason.into()))
                })),
            }
        }
        Err(outcome.expect("there was an attempt"))
    }
}

/// The case at hand, where `condition` holds too.
fn narrower(case: &mut Case, condition: Term) -> Assumptions {
    let mut assumptions = case.assumptions.clone();
    assumptions.conditions.push(condition);
    assumptions.apart.extend(case.apartness(condition));
    // An argument that is checked against a constant, as a stride is against one, is fixed to it.
    for part in case.t.parts(crate::terms::Kind::And, condition) {
        let node = &case.t[part];
        for pair in [[0, 1], [1, 0]].into_iter().filter(|_| node.kind == crate::terms::Kind::Equal)
        {
            let [argument, constant] = pair.map(|index| node.args[index]);
            if let (crate::terms::Kind::Var(crate::terms::Unknown::Argument(lane)), Some(value)) =
                (case.t[argument].kind, case.t.value(constant))
            {
                assumptions.arguments.push((lane, value));
            }
        }
    }
    assumptions
}
