//! Shows the goals of a segment, or else makes a lead of one that fails.

use indexmap::{IndexMap, IndexSet};
use lanehunt_interpreter::Input;
use lanehunt_ir::IntPredicate;
use lanehunt_semantics::Domain;

use super::stage::Stage;
use super::{Failure, Halt};
use crate::case::{Case, Goal};
use crate::goals::{Decision, Goals, leaves};
use crate::solver::Answer;
use crate::terms::{Kind, TRUE, Term, Unknown, ones};

/// A lead is sought within each of these trip counts and sizes of object in turn, since a short run
/// makes a better witness.
const LIMITS: [(u128, u128); 3] = [(1 << 10, 1 << 16), (1 << 17, 1 << 24), (1 << 21, u128::MAX)];
const LONG_CONTEXT: usize = 12;

impl Case<'_, '_> {
    /// Shows all the goals so far, which together say `obligation`.
    pub(super) fn discharge(&mut self, stage: &Stage, obligation: &str) -> Result<(), Halt> {
        let goals = std::mem::take(&mut self.goals);
        let Some(goal) = self.first_open(goals).filter(|_| !self.is_impossible(TRUE)) else {
            return Ok(());
        };
        let failure = self.t.and(goal.context, goal.wrong);
        let lead = self.leg().arithmetic.seeks_leads.then(|| self.lead(stage, failure));
        let leads = lead.flatten().into_iter().collect();
        Err(Halt::Failed(Failure {
            obligation: format!("it cannot show that {obligation}"),
            leads,
        }))
    }

    /// Whether the goals that `add` adds can be shown now. They are not kept.
    pub fn can_show(&mut self, add: impl FnOnce(&mut Self)) -> bool {
        let earlier = self.goals.len();
        add(self);
        let goals = self.goals.split_off(earlier);
        self.first_open(goals).is_none()
    }

    fn first_open(&mut self, goals: Vec<Goal>) -> Option<Goal> {
        // Those about the same counters and objects go to the solver together.
        let mut groups = IndexMap::<Option<Vec<Term>>, IndexSet<Goal>>::new();
        for goal in goals {
            let leg = self.leg.as_mut().expect("the case is a segment");
            let leaves = leg.arithmetic.leaves(self.t, goal.wrong);
            let is_data = |leaf: &Term| {
                matches!(self.t[*leaf].kind, Kind::Read | Kind::Var(Unknown::State(_)))
                    && self.t.width(*leaf) > 1
                    && !leg.context.counters.contains(leaf)
            };
            let mut objects: Vec<_> = leaves
                .iter()
                .copied()
                .filter(|&leaf| matches!(self.t[leaf].kind, Kind::Var(Unknown::Size(_))))
                .collect();
            objects.sort_unstable();
            groups
                .entry((!leaves.iter().any(is_data)).then_some(objects))
                .or_default()
                .insert(goal);
        }
        let mut left = Vec::new();
        for (objects, goals) in groups {
            // A context that lists what each iteration needs slows the solver, and seldom helps it.
            if objects.is_some()
                && goals
                    .iter()
                    .any(|goal| self.t.parts(Kind::And, goal.context).len() > LONG_CONTEXT)
            {
                let any = self.t.any(&goals.iter().map(|goal| goal.wrong).collect::<Vec<_>>());
                if self.core_excludes(any) {
                    continue;
                }
            }
            let failures: Vec<_> =
                goals.iter().map(|goal| self.t.and(goal.context, goal.wrong)).collect();
            let any = self.t.any(&failures);
            if objects.is_none() || !self.is_impossible(any) {
                left.extend(goals);
            }
        }
        if left.is_empty() {
            return None;
        }
        let premises = Goals::index(self.t, &self.facts.premises());
        left.into_iter().find(|&goal| {
            let failure = self.t.and(goal.context, goal.wrong);
            let asker = &mut self.leg.as_mut().expect("the case is a segment").arithmetic.asker;
            Goals::try_locally(self.t, asker, goal, &premises) != Answer::Unsatisfiable
                && !self.is_impossible(failure)
        })
    }

    /// An input that may run as far as a step that fails like this.
    fn lead(&mut self, stage: &Stage, failure: Term) -> Option<Input> {
        let (premises, frame) = (self.facts.premises(), self.frame(stage.arguments.clone()));
        let goals = Goals { goals: Default::default(), premises, for_all: Vec::new(), frame };
        let facts = [&goals.premises[..], &[failure]].concat();
        let mut unknowns = Vec::from_iter(leaves(self.t, &facts));
        unknowns.sort_unstable();
        let leg = self.leg.as_mut().expect("the case is a segment");
        let last = leg.context.trip.as_ref().and_then(|trip| trip.last);
        LIMITS.into_iter().find_map(|(count, size)| {
            let limits = unknowns.iter().filter_map(|&leaf| match self.t[leaf].kind {
                Kind::Var(Unknown::Turn(_)) => Some((leaf, count)),
                Kind::Var(Unknown::Size(_)) => Some((leaf, size)),
                _ => None,
            });
            let limits: Vec<_> = limits.chain(last.map(|last| (last, count))).collect();
            let within = limits.into_iter().map(|(term, most)| {
                let width = self.t.width(term);
                self.t.compare_with(IntPredicate::Ule, width, term, most.min(ones(width)))
            });
            let facts: Vec<_> = within.chain(facts.iter().copied()).collect();
            match goals.model(self.t, &mut leg.arithmetic.asker, &facts, &[]) {
                Decision::Model(input, _) => Some(input),
                _ => None,
            }
        })
    }
}
