//! The symbolic run of both sides on one case, and what it leaves to be shown.

use std::collections::BTreeMap;

use lanehunt_ir::Flags;
use lanehunt_semantics::{Domain, Unsupported};
use rustc_hash::FxHashMap;

use crate::aliasing::Apartness;
use crate::calls::{Activation, Tag};
use crate::facts::Facts;
use crate::induction::Leg;
use crate::memory::Memory;
use crate::program::Program;
use crate::roots::Root;
use crate::stack::Life;
use crate::terms::{Args, Choice, FALSE, Kind, TRUE, Term, Terms, Unknown};
use crate::volatile::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Source,
    Target,
}

/// How the source's choices are made. Any one way that matches the target is a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choosing {
    /// As the target chooses, where it faces the same choice.
    Alike,
    Zero,
    /// Left to the solver, under a quantifier.
    Freely,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub choosing: Choosing,
    /// Whether sums and products with `reassoc` are taken as bags of operands.
    pub regroups: bool,
}

/// What a case fixes.
#[derive(Clone, Default)]
pub struct Assumptions {
    /// Lanes of the arguments, each with its bits.
    pub arguments: Vec<(u32, u128)>,
    pub conditions: Vec<Term>,
    pub apart: Vec<Apartness>,
    /// The source is followed round a loop with an unknown trip count this many times.
    pub turns: u32,
    /// And round any loop this many.
    pub certain_turns: u32,
    pub even_split: bool,
}

pub enum Stop {
    Unsupported(Unsupported),
    /// The target branches on this before it loops, so each side of it is better made a case.
    Split(Term),
    TooLarge,
}

impl From<Unsupported> for Stop {
    fn from(unsupported: Unsupported) -> Self {
        Self::Unsupported(unsupported)
    }
}

impl Stop {
    pub fn reason(self) -> String {
        match self {
            Self::Unsupported(unsupported) => format!("it does not model {}", unsupported.0),
            Self::TooLarge | Self::Split(_) => "the pair is too large".into(),
        }
    }
}

pub fn unsupported<T>(what: &str) -> Result<T, Stop> {
    Err(Unsupported(what.into()).into())
}

/// The target is wrong if `wrong` and `context` can both hold. The context is seldom needed in full.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Goal {
    pub wrong: Term,
    pub context: Term,
}

pub type ChoiceCounts = FxHashMap<(Choice, Args), u32>;

pub struct Case<'a, 'm> {
    pub t: &'a mut Terms,
    pub programs: &'a [Program<'m>; 2],
    pub assumptions: &'a Assumptions,
    pub mode: Mode,
    /// The `work` of the terms at which to give up.
    pub limit: u64,
    pub side: Side,
    /// When the instruction at hand runs.
    pub guard: Term,
    pub facts: Facts,
    pub goals: Vec<Goal>,
    pub roots: Vec<Root>,
    pub memory: [Memory; 2],
    /// The outermost first.
    pub activations: Vec<Activation>,
    /// How many calls both sides have made.
    pub calls: u32,
    pub tags: Vec<Tag>,
    /// The stack objects, by root.
    pub lives: BTreeMap<usize, Life>,
    /// With both, the source may be unable to put its objects where the target does.
    pub source_reads_stack_addresses: bool,
    /// Or else an alloca has an unknown size.
    pub target_reuses_stack: bool,
    pub events: [Vec<Event>; 2],
    /// Whether either side has an atomic access or a fence.
    pub synchronizes: bool,
    /// Whether anything has depended on how `get.vector.length` splits.
    pub splits: bool,
    pub choice_counts: [ChoiceCounts; 2],
    pub choice_run: u32,
    pub apart: Vec<Apartness>,
    /// Names what memory held when the segment began, unless that is the function's entry.
    pub contents: Option<Term>,
    pub leg: Option<Leg<'a>>,
    pub source_choices: Vec<Term>,
    pub target_chooses: bool,
    /// The unknowns that stand for what is not encoded. With any, a model may be spurious.
    pub stand_ins: Vec<Term>,
    /// The rewrites that the source allows on each float result.
    pub licences: FxHashMap<Term, Flags>,
    /// The flags that all of the source's regrouped operations have, if it has any.
    pub regrouping: Option<Flags>,
    /// Whether a float minimum or maximum could be regrouped.
    pub has_extrema: bool,
    /// The fewest turns after which the source was cut short in a loop.
    pub cut_at: Option<u32>,
    /// The most times that a vector loop of the target ran.
    pub vector_turns: u32,
}

impl<'a, 'm> Case<'a, 'm> {
    pub fn new(
        t: &'a mut Terms,
        programs: &'a [Program<'m>; 2],
        assumptions: &'a Assumptions,
        mode: Mode,
        limit: u64,
    ) -> Self {
        let mut facts = Facts::default();
        assumptions.conditions.iter().for_each(|&condition| facts.assume(t, TRUE, condition));
        Self {
            splits: false,
            t,
            programs,
            assumptions,
            mode,
            limit,
            side: Side::Source,
            guard: TRUE,
            facts,
            goals: Vec::new(),
            roots: Vec::new(),
            memory: Default::default(),
            activations: Vec::new(),
            calls: 0,
            tags: Vec::new(),
            lives: BTreeMap::new(),
            source_reads_stack_addresses: false,
            target_reuses_stack: false,
            events: Default::default(),
            synchronizes: false,
            choice_counts: Default::default(),
            choice_run: 0,
            apart: assumptions.apart.clone(),
            contents: None,
            leg: None,
            source_choices: Vec::new(),
            target_chooses: false,
            stand_ins: Vec::new(),
            licences: FxHashMap::default(),
            regrouping: None,
            has_extrema: false,
            cut_at: None,
            vector_turns: 0,
        }
    }

    /// The function that is being proved, on the side at hand.
    pub fn program(&self) -> &'a Program<'m> {
        &self.programs[self.side as usize]
    }

    pub fn turn_to(&mut self, side: Side) {
        (self.side, self.guard) = (side, TRUE);

        self.facts.reconsider();
    }

    /// Undefined behaviour unless `condition` holds here: assumed of the source, and to be shown
    /// of the target.
    pub fn demand(&mut self, condition: Term) {
        match self.side {
            _ if condition == TRUE => {}
            Side::Source => self.facts.assume(self.t, self.guard, condition),
            Side::Target => self.show(self.guard, condition),
        }
    }

    pub fn forbid(&mut self, condition: Term) {
        let allowed = self.t.not(condition);
        self.demand(allowed);
    }

    /// Leaves to the solver each part of `claim` that does not plainly follow from `context`.
    pub fn show(&mut self, context: Term, claim: Term) {
        for part in self.t.parts(Kind::And, claim) {
            if !self.facts.implies(self.t, context, part) {
                let wrong = self.t.not(part);
                self.goals.push(if wrong == TRUE {
                    Goal { wrong: context, context: TRUE }
                } else {
                    Goal { wrong, context }
                });
            }
        }
    }

    /// Whether `condition` is plainly false wherever the instruction at hand runs.
    pub fn rules_out(&mut self, condition: Term) -> bool {
        let never = self.t.not(condition);
        condition == FALSE || self.facts.implies(self.t, self.guard, never)
    }

    /// A choice about `subject`. The target's are all independent, and all of them must be right.
    pub fn choice(&mut self, what: Choice, subject: &[Term], width: u32) -> Term {
        let of_source = self.side == Side::Source && self.mode.choosing == Choosing::Freely;
        if of_source && matches!(what, Choice::NanBits | Choice::ZeroSign) {
            // These are made where a value is used, and all the uses of one value must agree.
            let shared =
                self.t.var(Unknown::Choice { what, run: 0, count: 0, of_source }, width, &[]);
            self.source_choices.extend((!self.source_choices.contains(&shared)).then_some(shared));
            return shared;
        }
        let counter =
            self.choice_counts[self.side as usize].entry((what, subject.into())).or_default();
        let count = std::mem::replace(counter, *counter + 1);
        let choice = self.t.var(
            Unknown::Choice { what, run: self.choice_run, count, of_source },
            width,
            subject,
        );
        if self.side == Side::Target {
            self.target_chooses = true;
            return choice;
        }
        self.source_choices.push(choice);
        if self.mode.choosing == Choosing::Zero && what != Choice::StackAddress {
            self.t.constant(width, 0)
        } else {
            choice
        }
    }

    /// A truth value about which nothing is known, for something that the target might do.
    pub fn perhaps(&mut self) -> Term {
        let unknown = self.t.var(Unknown::Anything(self.stand_ins.len() as u32), 1, &[]);
        self.stand_ins.push(unknown);
        unknown
    }
}
