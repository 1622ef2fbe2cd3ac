//! Decides conditions on counters and addresses, with only the premises that bear on them.

use std::rc::Rc;

use lanehunt_semantics::Domain;
use rustc_hash::{FxHashMap, FxHashSet};

use super::integers::{self, WORD};
use crate::goals::{Asker, leaves};
use crate::roots::Root;
use crate::solver::Answer;
use crate::terms::{FALSE, Kind, TRUE, Term, Terms, Unknown};

/// How many models may each show that a few more conditions are open.
const MOST_ROUNDS: usize = 4;

pub struct Arithmetic {
    pub asker: Asker,
    pub seeks_leads: bool,
    leaves: FxHashMap<Term, Rc<FxHashSet<Term>>>,
}

/// What a query may assume.
#[derive(Clone, Copy)]
pub struct Premises<'a> {
    pub facts: &'a [Term],
    pub roots: &'a [Root],
    /// The unknowns, other than integer arguments, that bound loops. Any query may speak of them.
    pub counters: &'a FxHashSet<Term>,
}

impl Arithmetic {
    pub fn new(asker: Asker, seeks_leads: bool) -> Self {
        Self { asker, seeks_leads, leaves: FxHashMap::default() }
    }

    pub fn leaves(&mut self, t: &Terms, term: Term) -> Rc<FxHashSet<Term>> {
        self.leaves.entry(term).or_insert_with(|| Rc::new(leaves(t, &[term]))).clone()
    }

    /// Whether a term depends on a count of turns, and on nothing that a loop loads or carries.
    pub fn follows_a_counter(&mut self, t: &Terms, term: Term, counters: &FxHashSet<Term>) -> bool {
        let leaves = self.leaves(t, term);
        let is_fixed = |leaf: &Term| {
            use Unknown::*;
            counters.contains(leaf)
                || matches!(
                    t[*leaf].kind,
                    Kind::Var(Turn(_) | Argument(_) | ArgumentPoison(_) | Start(_))
                )
        };
        leaves.iter().all(is_fixed) && leaves.iter().any(|&leaf| t.is_turn(leaf))
    }

    /// The premises that speak only of counters, and of the data and the objects of `subjects`.
    fn relevant(&mut self, t: &Terms, premises: Premises, subjects: &[Term]) -> Vec<Term> {
        let mut own = premises.counters.clone();
        subjects.iter().for_each(|&subject| own.extend(self.leaves(t, subject).iter()));
        let mut others = FxHashSet::<Term>::default();
        for root in premises.roots {
            let parts = [root.start, root.size].map(|term| self.leaves(t, term));
            let parts = parts.iter().flat_map(|leaves| leaves.iter());
            if parts.clone().any(|leaf| own.contains(leaf)) {
                own.extend(parts)
            } else {
                others.extend(parts)
            }
        }
        let is_relevant = |leaf: &Term| {
            use Unknown::*;
            own.contains(leaf)
                || (!others.contains(leaf)
                    && matches!(
                        t[*leaf].kind,
                        Kind::Var(Turn(_) | Argument(_) | ArgumentPoison(_) | EvenSplit)
                    ))
        };
        premises
            .facts
            .iter()
            .copied()
            .filter(|&fact| self.leaves(t, fact).iter().all(is_relevant))
            .collect()
    }

    fn ask(&mut self, t: &mut Terms, facts: &[Term], wanted: &[Term]) -> Answer {
        let script = integers::write(t, facts, wanted);
        t.work += script.len() as u64 / 16;
        self.asker.ask(&script, wanted.len().div_ceil(WORD), self.asker.effort / 4)
    }

    /// Whether the premises rule a condition out. False says nothing.
    pub fn excludes(&mut self, t: &mut Terms, premises: Premises, condition: Term) -> bool {
        if condition == FALSE {
            return true;
        }
        let facts = [self.relevant(t, premises, &[condition]), vec![condition]].concat();
        self.ask(t, &facts, &[]) == Answer::Unsatisfiable
    }

    /// Those of `claims` that the premises are shown to imply.
    pub fn implied(
        &mut self,
        t: &mut Terms,
        premises: Premises,
        mut claims: Vec<Term>,
    ) -> Vec<Term> {
        let facts = self.relevant(t, premises, &claims);
        for _ in 0..MOST_ROUNDS {
            let all = t.all(&claims);
            if all == TRUE {
                return claims;
            }
            let facts = [&facts[..], &[t.not(all)]].concat();
            match self.ask(t, &facts, if claims.len() == 1 { &[] } else { &claims }) {
                Answer::Unsatisfiable => return claims,
                Answer::Satisfiable(words) => {
                    claims = holding(&claims, &words)
                        .filter(|&(_, holds)| holds)
                        .map(|(claim, _)| claim)
                        .collect()
                }
                Answer::Unknown => break,
            }
        }
        Vec::new()
    }

    /// Each of `conditions`, or its negation, that the premises are shown to imply; or else
    /// falsehood, if they cannot hold.
    pub fn decided(&mut self, t: &mut Terms, premises: Premises, conditions: &[Term]) -> Vec<Term> {
        let facts = self.relevant(t, premises, conditions);
        let words = match self.ask(t, &facts, conditions) {
            Answer::Satisfiable(words) => words,
            Answer::Unsatisfiable => return vec![FALSE],
            Answer::Unknown => return Vec::new(),
        };
        let claims = holding(conditions, &words)
            .map(|(condition, holds)| if holds { condition } else { t.not(condition) })
            .collect();
        self.implied(t, premises, claims)
    }
}

/// Each condition, and whether a model has it hold.
fn holding<'a>(conditions: &'a [Term], words: &'a [u64]) -> impl Iterator<Item = (Term, bool)> {
    let holds =
        |index: usize| words.get(index / WORD).is_some_and(|word| word >> (index % WORD) & 1 == 1);
    conditions.iter().enumerate().map(move |(index, &condition)| (condition, holds(index)))
}
