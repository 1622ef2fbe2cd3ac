//! Hands the goals of a case to the solver, each with as little as will do.

use indexmap::IndexSet;
use lanehunt_semantics::Domain;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::case::Goal;
use crate::model::Frame;
use crate::smtlib::{self, Detail, Query, is_leaf};
use crate::solver::{Answer, Solver};
use crate::terms::{Kind, Term, Terms, Unknown};

/// What a script costs to write and parse, in Z3's units of work for each byte.
const COST_OF_A_BYTE: u64 = 2;
const COST_OF_A_QUERY: u64 = 5_000;
const GAVE_UP: &str = "Z3 reached its limit";

/// What is left to show of one case.
pub struct Goals {
    pub goals: IndexSet<Goal, FxBuildHasher>,
    pub premises: Vec<Term>,
    /// The source's choices, where any that matches the target will do.
    pub for_all: Vec<Term>,
    pub frame: Frame,
}

pub enum Decision {
    Shown,
    /// An input on which the encoding says that the target is wrong, and whether it is exact.
    Model(lanehunt_interpreter::Input, bool),
    Open(&'static str),
}

/// The solver, and how much work it may still be given.
#[derive(Default)]
pub struct Asker {
    pub solver: Solver,
    /// For one query.
    pub effort: u32,
    pub left: u64,
    asked: FxHashSet<u64>,
    pub count: u32,
}

/// The unknowns under some terms, taking what is read from memory as unknown.
pub fn leaves(t: &Terms, roots: &[Term]) -> FxHashSet<Term> {
    let (mut seen, mut waiting) = (FxHashSet::default(), roots.to_vec());
    while let Some(term) = waiting.pop() {
        if seen.insert(term) && !is_leaf(t[term].kind) {
            waiting.extend(&t[term].args);
        }
    }
    seen.retain(|&term| is_leaf(t[term].kind));
    seen
}

impl Asker {
    pub fn new(solver: Solver, effort: u32, total: u64) -> Self {
        Self { solver, effort, left: total, asked: FxHashSet::default(), count: 0 }
    }

    /// A query is charged the same whether or not the solver remembers it from another proof.
    pub fn ask(&mut self, script: &str, wanted: usize, effort: u32) -> Answer {
        let is_new = self.asked.insert(std::hash::BuildHasher::hash_one(&FxBuildHasher, script));
        let bytes = script.len() as u64;
        let cost = if is_new { bytes * COST_OF_A_BYTE + COST_OF_A_QUERY } else { bytes / 8 };
        let Some(left) = self.left.checked_sub(cost) else {
            self.left = 0;
            return Answer::Unknown;
        };
        let (answer, used) = self.solver.check(script, wanted, effort);
        self.count += u32::from(is_new);
        self.left = left.saturating_sub(if is_new { used } else { 0 });
        answer
    }
}

impl Goals {
    pub fn decide(&self, t: &mut Terms, asker: &mut Asker) -> Decision {
        if !self.for_all.is_empty() {
            return self.decide_at_once(t, asker);
        }
        let mut premises = None;
        for goal in &self.goals {
            let premises = premises.get_or_insert_with(|| Self::index(t, &self.premises));
            match Self::try_locally(t, asker, *goal, premises) {
                Answer::Unsatisfiable => continue,
                // More premises seldom make a query easier.
                Answer::Unknown => return Decision::Open(GAVE_UP),
                Answer::Satisfiable(_) => {}
            }
            let mut facts = self.premises.clone();
            facts.extend([goal.context, goal.wrong]);
            match self.search(t, asker, &facts, &[]) {
                Decision::Shown => {}
                decision => return decision,
            }
        }
        Decision::Shown
    }

    /// Each premise with its unknowns.
    pub fn index(t: &Terms, premises: &[Term]) -> Vec<(Term, FxHashSet<Term>)> {
        premises.iter().map(|&premise| (premise, leaves(t, &[premise]))).collect()
    }

    /// Tries a goal with only the premises that speak of nothing but its own unknowns and of
    /// objects' bounds. Lanes and iterations then give the same query, which is answered once.
    pub fn try_locally(
        t: &mut Terms,
        asker: &mut Asker,
        goal: Goal,
        premises: &[(Term, FxHashSet<Term>)],
    ) -> Answer {
        let context: Vec<_> = t
            .parts(Kind::And, goal.context)
            .into_iter()
            .map(|part| (part, leaves(t, &[part])))
            .collect();
        let mut own = leaves(t, &[goal.wrong]);
        let mut last = 0;
        for is_wider in [false, true] {
            let is_bound = |leaf: &Term| {
                matches!(t[*leaf].kind, Kind::Var(Unknown::Offset(_) | Unknown::Size(_)))
            };
            if is_wider {
                let touching: Vec<_> = context
                    .iter()
                    .chain(premises)
                    .filter(|(_, leaves)| {
                        leaves.iter().any(|leaf| own.contains(leaf) && !is_bound(leaf))
                    })
                    .collect();
                own.extend(touching.iter().flat_map(|(_, leaves)| leaves));
            }
            let relevant = context
                .iter()
                .chain(premises)
                .filter(|(_, leaves)| leaves.is_subset(&own))
                .map(|&(premise, _)| premise);
            let facts: Vec<_> = [goal.wrong].into_iter().chain(relevant).collect();
            if std::mem::replace(&mut last, facts.len()) == facts.len() {
                break;
            }
            for detail in [Detail::Sketch, Detail::Local] {
                let script = smtlib::write(t, &Query { facts: &facts, ..Query::default() }, detail);
                match asker.ask(
                    &script.text,
                    0,
                    if script.is_sketchy { asker.effort / 8 } else { asker.effort },
                ) {
                    Answer::Unsatisfiable => return Answer::Unsatisfiable,
                    Answer::Unknown if !script.is_sketchy => return Answer::Unknown,
                    _ if script.is_sketchy => {}
                    _ => break,
                }
            }
        }
        Answer::Satisfiable(Vec::new())
    }

    /// The target is wrong where every choice of the source's is defined and fails some goal.
    fn decide_at_once(&self, t: &mut Terms, asker: &mut Asker) -> Decision {
        let failures: Vec<_> =
            self.goals.iter().map(|goal| t.and(goal.context, goal.wrong)).collect();
        let mut universal = self.premises.clone();
        universal.push(t.any(&failures));
        self.search(t, asker, &[], &universal)
    }

    fn search(
        &self,
        t: &mut Terms,
        asker: &mut Asker,
        facts: &[Term],
        universal: &[Term],
    ) -> Decision {
        let query = Query { facts, universal, for_all: &self.for_all, wanted: &[] };
        match asker.ask(&smtlib::write(t, &query, Detail::Whole).text, 0, asker.effort) {
            Answer::Unsatisfiable => return Decision::Shown,
            Answer::Unknown => return Decision::Open(GAVE_UP),
            Answer::Satisfiable(_) => {}
        }
        self.model(t, asker, facts, universal)
    }

    /// An input on which these facts hold.
    pub fn model(
        &self,
        t: &mut Terms,
        asker: &mut Asker,
        facts: &[Term],
        universal: &[Term],
    ) -> Decision {
        let query = Query { facts, universal, for_all: &self.for_all, wanted: &[] };
        let (wanted, real) = (self.frame.wanted(t), self.frame.realism(t));
        let facts: Vec<_> = facts.iter().copied().chain(real).collect();
        let script =
            smtlib::write(t, &Query { facts: &facts, wanted: &wanted, ..query }, Detail::Whole);
        match asker.ask(&script.text, wanted.len(), asker.effort) {
            Answer::Satisfiable(values) => Decision::Model(
                self.frame.input(&values),
                self.frame.is_exact && !script.is_inexact,
            ),
            _ => Decision::Open("its encoding is too coarse for this pair"),
        }
    }
}
