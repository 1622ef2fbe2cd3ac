//! What the phis of two paired headers hold after some number of the target's turns.

use std::ops::Range;

use lanehunt_ir::IntPredicate;
use lanehunt_semantics::{Domain, IntOp, LENGTH, Lanes, Scalar};

use super::trip::Counter;
use crate::aliasing::Span;
use crate::case::Case;
use crate::lanes::Lane;
use crate::terms::{Args, FALSE, Kind, TRUE, Term, Terms, ones};

/// A lane of the target's phis.
#[derive(Clone, Copy)]
pub enum Given {
    Any,
    /// By the number of turns.
    Counter(Counter),
    /// Whether the iteration this far ahead is one that the source runs.
    Active(u32),
    /// An explicit vector length, from one to this.
    Length(u32),
}

/// A lane of the source's.
#[derive(Clone)]
pub enum Derived {
    Any,
    /// By the number of iterations.
    Counter(Counter),
    Same(usize),
    /// The last of these lanes that was on, where another holds how many were.
    Last {
        lanes: Range<usize>,
        length: usize,
    },
    /// Its low bits are these lanes, combined. Under `nsz` a zero of either sign adds nothing.
    Fold {
        kind: Kind,
        width: u32,
        lanes: Range<usize>,
        nsz: bool,
    },
}

/// A claim about the number of iterations so far.
#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    NoWrap,
    AtMost(Term),
    Below(Term),
}

#[derive(Clone)]
pub struct Relation {
    pub target: Vec<Given>,
    pub source: Vec<Derived>,
    /// The type of each lane and its root, on each side.
    pub types: [Vec<(Scalar, Option<Term>)>; 2],
    /// How many iterations come before the first turn, and how many each turn stands for.
    pub first: Term,
    pub stride: u32,
    pub bounds: Vec<Bound>,
    /// The number of the source's last iteration.
    pub last: Option<Term>,
    /// The bytes that the target may have yet to store.
    pub unsettled: Vec<Span>,
}

impl Relation {
    pub fn width(&self, t: &Terms) -> u32 {
        t.width(self.first)
    }

    fn iteration(&self, t: &mut Terms, turn: Term) -> Term {
        t.combine(self.width(t), &[(self.first, 1), (turn, self.stride.into())], 0)
    }

    /// How many iterations the source has left after the one at hand, if the relation says.
    pub fn remaining(&self, t: &mut Terms, turn: Term) -> Option<Term> {
        let (last, iteration) = (
            self.last.filter(|&last| self.bounds.contains(&Bound::AtMost(last)))?,
            self.iteration(t, turn),
        );
        Some(t.int(IntOp::Sub, self.width(t), last, iteration))
    }

    pub fn bounds(&self, t: &mut Terms, turn: Term) -> Vec<Term> {
        let (iteration, width) = (self.iteration(t, turn), self.width(t));
        let claims = self.bounds.iter().map(|bound| match *bound {
            Bound::NoWrap => {
                let fits = t.compare_with(
                    IntPredicate::Ule,
                    width,
                    turn,
                    ones(width) / u128::from(self.stride),
                );
                let rose = t.compare(IntPredicate::Uge, width, iteration, self.first);
                t.and(fits, rose)
            }
            Bound::AtMost(most) => t.compare(IntPredicate::Ule, width, iteration, most),
            Bound::Below(end) => t.compare(IntPredicate::Ult, width, iteration, end),
        });
        claims.collect()
    }

    /// Drops the bounds that are not marked.
    pub fn keep_bounds(&mut self, kept: &[bool]) {
        let mut kept = kept.iter();
        self.bounds.retain(|_| kept.next() == Some(&true));
    }

    /// Gives the source's counters in terms of the count that the loop has ended on, as the target has them.
    pub fn restate_counters(&self, case: &mut Case, turn: Term, source: &mut [Lane]) {
        let iteration = self.iteration(case.t, turn);
        for bound in &self.bounds {
            let &Bound::Below(end) = bound else { continue };
            let has_ended = case.t.equal(iteration, end);
            for (lane, derived) in source.iter_mut().zip(&self.source) {
                if let Derived::Counter(counter) = derived
                    && case.facts.is_true(case.t, has_ended)
                    && counter.at(case.t, iteration).bits == lane.bits
                {
                    lane.bits = counter.at(case.t, end).bits;
                }
            }
        }
    }

    /// Any related state, the source's lanes first.
    pub fn any_state(&self, case: &mut Case, turn: Term) -> [Vec<Lane>; 2] {
        let [source, mut target] = self.types.each_ref().map(|types| {
            types.iter().map(|&(scalar, root)| case.any_lane(scalar, root)).collect::<Vec<_>>()
        });
        for derived in &self.source {
            // A partial sum breaks a flag as the whole does, and not as an operand.
            if let Derived::Fold { kind: kind @ Kind::Regrouped(..), lanes, .. } = derived {
                for lane in &mut target[lanes.clone()] {
                    lane.bits = case.t.intern(*kind, case.t.width(lane.bits), &[lane.bits]);
                }
            }
        }
        self.state(case, turn, [&source, &target])
    }

    /// Adds the goals that say that these lanes are related, for some values of the unknowns.
    pub fn demand(&self, case: &mut Case, turn: Term, [source, target]: [&[Lane]; 2]) {
        let [least, most] = self.state(case, turn, [source, target]);
        for (lane, &(scalar, _)) in self.types[0].iter().enumerate() {
            case.refines(TRUE, scalar, source[lane], least[lane]);
        }
        for (lane, &(scalar, _)) in self.types[1].iter().enumerate() {
            case.refines(TRUE, scalar, most[lane], target[lane]);
            if scalar.is_ptr() {
                // More provenance is no worse in a result, but in a phi it may break `captures`.
                let [expected, actual] = [most[lane], target[lane]]
                    .map(|lane| lane.root.unwrap_or_else(|| case.no_root()));
                let (is_usable, is_same) =
                    (case.t.not(most[lane].poison), case.t.equal(expected, actual));
                case.show(is_usable, is_same);
            }
        }
    }

    /// The related state that takes all that is free in it from `free`.
    fn state(&self, case: &mut Case, turn: Term, free: [&[Lane]; 2]) -> [Vec<Lane>; 2] {
        let free = |side: usize, lane: usize| Lane {
            undef: FALSE,
            root: self.types[side][lane].1,
            ..free[side][lane]
        };
        let t = &mut *case.t;
        let iteration = self.iteration(t, turn);
        let target = self.target.iter().enumerate().map(|(lane, given)| match *given {
            Given::Any => free(1, lane),
            Given::Length(most) => {
                let limits = [1, most.into()].map(|limit| t.constant(32, limit));
                let at_least = t.make(
                    Kind::Extremum { signed: false, greatest: true },
                    32,
                    &[free(1, lane).bits, limits[0]],
                );
                Lane::new(
                    t.make(
                        Kind::Extremum { signed: false, greatest: false },
                        32,
                        &[at_least, limits[1]],
                    ),
                    FALSE,
                )
            }
            Given::Counter(counter) => counter.at(t, turn),
            Given::Active(ahead) => {
                let left = t.int(
                    IntOp::Sub,
                    self.width(t),
                    self.last.expect("a mask has an end"),
                    iteration,
                );
                Lane::new(
                    t.compare_with(IntPredicate::Uge, t.width(left), left, ahead.into()),
                    FALSE,
                )
            }
        });
        let target: Vec<_> = target.collect();
        let source = self.source.iter().enumerate().map(|(lane, derived)| match derived {
            Derived::Any => free(0, lane),
            Derived::Counter(counter) => counter.at(case.t, iteration),
            Derived::Same(other) => target[*other],
            Derived::Last { lanes, length } => {
                let index = case.t.int_with(IntOp::Sub, 32, target[*length].bits, 1);
                let (scalar, index) =
                    (self.types[0][lane].0, Lane { bits: index, ..target[*length] });
                case.pick(scalar, &target[lanes.clone()], LENGTH, index)
                    .unwrap_or_else(|_| case.poison(scalar))
            }
            Derived::Fold { kind, width, lanes, nsz } => {
                fold(case.t, (*kind, *width), *nsz, &target[lanes.clone()], free(0, lane).bits)
            }
        });
        [source.collect(), target]
    }
}

/// Combines lanes, and takes any higher bits from `wide`.
fn fold(t: &mut Terms, (kind, width): (Kind, u32), nsz: bool, lanes: &[Lane], wide: Term) -> Lane {
    let (parts, poisons): (Args, Args) =
        lanes.iter().map(|lane| (t.extract(0, width, lane.bits), lane.poison)).unzip();
    let mut bits = match kind {
        Kind::Sum => t.combine(width, &parts.iter().map(|&part| (part, 1)).collect::<Vec<_>>(), 0),
        Kind::Regrouped(op, format) => t.bag(op, format, nsz, &parts),
        Kind::FloatExtremum { .. } => t.float_extremum(kind, &parts),
        _ => t.make(kind, width, &parts),
    };
    if t.extract(0, width, wide) == bits {
        bits = wide;
    } else if t.width(wide) > width {
        let high = t.extract(width, t.width(wide) - width, wide);
        bits = t.make(Kind::Concat, t.width(wide), &[high, bits]);
    }
    Lane::new(bits, t.any(&poisons))
}
