//! Joins the prover to the runs.
//!
//! A few runs come first: they find most faults sooner than a solver does, and they show that the
//! source is defined on some input, without which a proof would say nothing.

use std::cell::{OnceCell, RefCell};

use lanehunt_interpreter::{Input, ObjectName};
use lanehunt_ir::{Op, Type};
use lanehunt_prover::{Failure, Limits, Outcome, Proof, Solver, Task, prove};

use crate::long_runs::long_runs;
use crate::roles::Uses;
use crate::search::{DEFAULT_FUEL, needs_poison};
use crate::supply::Zeros;
use crate::survey::{Survey, vscale_range};
use crate::trial::{Rig, Terms, Trial};
use crate::{Effort, Judgement, Options, Pair, Verdict, check, report};

/// The solver takes seconds over a larger function with a phi, and all the runs a hundredth of that.
const CHEAPLY_PROVED: usize = 32;

thread_local! {
    static SOLVER: RefCell<Solver> = RefCell::default();
}

/// The judges of a pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Oracle {
    /// Runs alone.
    Test,
    /// Runs and the prover.
    #[default]
    Prove,
    /// The same, and Z3 checks each rewrite that a proof relied on.
    Audit,
    /// The prover alone. Only its counterexamples are run.
    ProveOnly,
}

fn limits(effort: Effort, audit: bool) -> Limits {
    match effort {
        Effort::Glance | Effort::Quick => Limits {
            work: 400_000,
            query_effort: 300_000,
            solver_effort: if audit { 10_000_000 } else { 600_000 },
            induction_effort: 2_000_000,
            audit,
        },
        Effort::Thorough => Limits {
            work: 16_000_000,
            query_effort: 3_000_000,
            solver_effort: 10_000_000,
            induction_effort: 20_000_000,
            audit,
        },
    }
}

/// Z3's version, or else how to get it.
pub fn solver_version() -> Result<String, String> {
    SOLVER.with_borrow_mut(|solver| solver.version().map(str::to_owned))
}

/// Ends this thread's solver process, which a scoped thread may otherwise leave behind at exit.
pub fn stop_solver() {
    SOLVER.take();
}

fn attempt(pair: &Pair, limits: Limits) -> Proof {
    let (survey, function) = (Survey::new(pair), pair.source.function());
    let is_counter = |&index: &usize| {
        matches!(pair.source.module.types[function.params[index].ty], Type::Int(2..))
            && survey.roles.parameter(pair.source.id, index).uses.contains(Uses::BOUND)
    };
    let task = Task {
        source: (pair.source.module, function),
        target: (pair.target.module, pair.target.function()),
        counters: (0..function.params.len()).filter(is_counter).collect(),
        has_all_vscales: vscale_range(function)
            .is_some_and(|(_, most)| survey.vscales.last() == Some(&most)),
        vscales: survey.vscales.clone(),
    };
    SOLVER.with_borrow_mut(|solver| prove(&task, limits, solver))
}

/// The miscompile that an input from the prover shows, or else whether the interpreter finds the
/// target plainly right on it.
fn replay(
    pair: &Pair,
    input: &Input,
    vscale: Option<u32>,
    fuel: u64,
    options: &Options,
) -> Result<Verdict, bool> {
    let module = pair.source.module;
    let is_internal = |name: &ObjectName| matches!(name, ObjectName::Global(name) if module.find(name).is_some_and(|id| module.globals[id].linkage.is_local()));
    let terms = Terms { fuel, elastic: false, trace: false, choices: 1 << 10 };
    let mut rig = Rig::new(*pair, vscale.unwrap_or(1));
    let mut input = input.clone();
    // What a global of this module alone can hold depends on the rest of the module.
    for object in &mut input.objects {
        object.initialized |= is_internal(&object.name)
            || (pair.source.name() == "main" && object.name != ObjectName::Anonymous);
    }
    let Input { cells, objects, .. } = &mut input;
    cells.retain(|cell| {
        !objects.iter().any(|object| object.initialized && object.bytes.contains(&cell.address))
    });
    // A model's choices cannot be handed over, so several policies are tried.
    for choices in (0..64).map(|seed: u32| seed.wrapping_mul(0x9e37_79b9)) {
        if rig.work() > fuel {
            break;
        }
        let mut input = Input { choices, ..input.clone() };
        match rig.trial(&mut input, &mut Zeros(*pair), terms) {
            Trial::Differs(difference) => {
                return Ok(report::miscompile(
                    &mut rig,
                    input,
                    difference.kind,
                    vscale,
                    terms,
                    options,
                ));
            }
            _ if rig.excused.is_some() => break,
            trial if !rig.had_freedom() => {
                return Err(matches!(
                    trial,
                    Trial::Refines | Trial::Void(lanehunt_interpreter::Stop::Undefined(_))
                ));
            }
            _ => {}
        }
    }
    Err(false)
}

/// The miscompile behind a step of an induction that failed, if a whole run gets there.
fn follow(
    pair: &Pair,
    failure: &Failure,
    vscale: Option<u32>,
    options: &Options,
    oracle: Oracle,
) -> Option<Verdict> {
    let fuel = if options.effort == Effort::Quick { DEFAULT_FUEL / 16 } else { 16 * DEFAULT_FUEL };
    let exact =
        failure.leads.iter().find_map(|lead| replay(pair, lead, vscale, fuel, options).ok());
    exact
        .or_else(|| {
            (oracle != Oracle::ProveOnly)
                .then(|| long_runs(pair, &failure.leads, vscale, fuel, options))?
        })
        .filter(Verdict::is_fault)
}

fn is_dear_to_prove(pair: &Pair) -> bool {
    let body = || pair.source.function().body();
    body().count() > CHEAPLY_PROVED && body().any(|(_, inst)| matches!(inst.op, Op::Phi(_)))
}

/// Judges one pair. The same arguments always give the same judgement.
pub fn judge(pair: &Pair, options: &Options, oracle: Oracle) -> Judgement {
    let run = |effort| check(pair, &Options { effort, ..*options });
    let with =
        |verdict| Judgement { function: pair.source.name().to_owned(), verdict, notes: Vec::new() };
    let mut judgement = match oracle {
        Oracle::Test => return check(pair, options),
        Oracle::ProveOnly => with(Verdict::Tested { runs: 0, unreached: Vec::new() }),
        Oracle::Prove | Oracle::Audit => run(Effort::Quick),
    };
    let all_runs = OnceCell::new();
    let run_on = |judgement| {
        if options.effort == Effort::Thorough && oracle != Oracle::ProveOnly {
            all_runs.get_or_init(|| run(options.effort)).clone()
        } else {
            judgement
        }
    };
    if !matches!(judgement.verdict, Verdict::Tested { .. }) || is_dear_to_prove(pair) {
        judgement = run_on(judgement);
        if !matches!(judgement.verdict, Verdict::Tested { .. }) {
            return judgement;
        }
    }
    // Longer runs may find a fault on plain inputs, which matters more.
    let gravest = |verdict, judgement| {
        let by_runs = needs_poison(&verdict).then(|| run_on(judgement));
        by_runs.filter(|it| it.verdict.is_fault()).unwrap_or_else(|| with(verdict))
    };
    let Proof { outcome, queries, failure } =
        attempt(pair, limits(options.effort, oracle == Oracle::Audit));
    if let Some(verdict) = failure
        .as_ref()
        .and_then(|(failure, vscale)| follow(pair, failure, *vscale, options, oracle))
    {
        return gravest(verdict, judgement);
    }
    let own_bug = |what: &str| {
        with(Verdict::Inconclusive { reason: format!("{what}, which is a bug in lanehunt") })
    };
    let reason = match outcome {
        Outcome::Proved => return Judgement { verdict: Verdict::Proved { queries }, ..judgement },
        Outcome::Bounded(bounds) => {
            // Runs go past the bounds.
            let judgement = run_on(judgement);
            let Verdict::Tested { runs, .. } = judgement.verdict else { return judgement };
            let open =
                failure.filter(|_| !bounds.starts_with("every trip count")).map(|(failure, _)| {
                    format!("no proof for every trip count: {}", failure.obligation)
                });
            let notes = judgement.notes.into_iter().chain(open).collect();
            return Judgement {
                verdict: Verdict::Bounded { bounds, runs, queries },
                notes,
                ..judgement
            };
        }
        Outcome::Suspect { inputs, vscale, mut is_exact } => {
            for input in &inputs {
                match replay(pair, input, vscale, DEFAULT_FUEL, options) {
                    Ok(verdict) => return gravest(verdict, judgement),
                    Err(is_plainly_right) => is_exact &= is_plainly_right,
                }
            }
            if is_exact {
                return own_bug("a counterexample of the prover's did not replay");
            }
            "its encoding is too coarse for this pair".to_owned()
        }
        Outcome::Unsound(script) => {
            return Judgement {
                notes: vec![script],
                ..own_bug("Z3 refutes one of the prover's rewrites")
            };
        }
        Outcome::GaveUp(reason) => reason,
    };
    if oracle == Oracle::ProveOnly {
        return with(Verdict::Inconclusive { reason: format!("the prover gave up: {reason}") });
    }
    let mut judgement = run_on(judgement);
    judgement
        .notes
        .extend((!judgement.verdict.is_fault()).then(|| format!("the prover gave up: {reason}")));
    judgement
}
