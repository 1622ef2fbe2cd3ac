//! Lanes as terms.

use lanehunt_semantics::{Computed, Domain, LaneOp, Lanes, Rule, Scalar, apply};

use crate::case::{Case, Side, Stop, unsupported};
use crate::terms::{Choice, FALSE, TRUE, Term, Unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    /// Arbitrary where the lane is poison or undef.
    pub bits: Term,
    pub poison: Term,
    pub undef: Term,
    /// If it is a NaN, it may have any bits.
    pub any_nan: Term,
    /// If it is a zero, it may have either sign.
    pub any_zero: Term,
    /// For a pointer, which root it is based on: a number, or a choice among numbers.
    pub root: Option<Term>,
}

impl Lane {
    pub fn new(bits: Term, poison: Term) -> Self {
        Self { bits, poison, undef: FALSE, any_nan: FALSE, any_zero: FALSE, root: None }
    }
}

impl Case<'_, '_> {
    /// One lane or the other, by a condition that is not poison.
    pub fn merge(&mut self, condition: Term, mut then: Lane, mut otherwise: Lane) -> Lane {
        if condition == TRUE || then == otherwise {
            return then;
        }
        if condition == FALSE {
            return otherwise;
        }
        if then.poison == TRUE {
            then = Lane { poison: TRUE, ..otherwise };
        } else if otherwise.poison == TRUE {
            otherwise = Lane { poison: TRUE, ..then };
        }
        let roots = (then.root.is_some() || otherwise.root.is_some())
            .then(|| [then, otherwise].map(|lane| lane.root.unwrap_or_else(|| self.no_root())));
        let mut choose = |a, b| self.t.choose(condition, a, b);
        Lane {
            bits: choose(then.bits, otherwise.bits),
            poison: choose(then.poison, otherwise.poison),
            undef: choose(then.undef, otherwise.undef),
            any_nan: choose(then.any_nan, otherwise.any_nan),
            any_zero: choose(then.any_zero, otherwise.any_zero),
            root: roots.map(|[a, b]| choose(a, b)),
        }
    }

    pub fn undef(&mut self, scalar: Scalar) -> Lane {
        Lane { undef: TRUE, ..self.constant(scalar, 0) }
    }

    /// Gives undef a value for one use. What is made from undef may differ at each later use too,
    /// which no one value shows: the source is held to one, and the target is given poison.
    pub fn resolve(&mut self, lane: Lane) -> Lane {
        if lane.undef == FALSE {
            return lane;
        }
        if self.side == Side::Target {
            let perhaps = self.perhaps();
            let spoilt = self.t.and(lane.undef, perhaps);
            let chosen = self.choice(Choice::Undef, &[], self.t.width(lane.bits));
            return Lane {
                bits: self.t.choose(lane.undef, chosen, lane.bits),
                poison: self.t.or(lane.poison, spoilt),
                undef: FALSE,
                ..lane
            };
        }
        let chosen = self.choice(Choice::Undef, &[], self.t.width(lane.bits));
        Lane { bits: self.t.choose(lane.undef, chosen, lane.bits), undef: FALSE, ..lane }
    }

    /// The bits of a lane that it is undefined behaviour to leave poison or undef.
    pub fn settle(&mut self, lane: Lane) -> Term {
        let unusable = self.t.or(lane.poison, lane.undef);
        self.forbid(unusable);
        lane.bits
    }

    /// Applies a rule just as it is written.
    pub fn compute(&mut self, rule: &Rule, lanes: [Lane; 3]) -> Lane {
        let (result, undefined) = apply(
            self.t,
            rule,
            lanes.map(|lane| Computed { bits: lane.bits, poison: lane.poison }),
        );
        self.forbid(undefined);
        Lane::new(result.bits, result.poison)
    }
}

impl Lanes for Case<'_, '_> {
    type Lane = Lane;
    type Stop = Stop;

    fn constant(&mut self, scalar: Scalar, bits: u128) -> Lane {
        Lane::new(self.t.constant(scalar.width(), bits), FALSE)
    }

    fn poison(&mut self, scalar: Scalar) -> Lane {
        Lane { poison: TRUE, ..self.constant(scalar, 0) }
    }

    fn known(&self, _: Scalar, lane: Lane) -> Option<u128> {
        self.t.value(lane.bits).filter(|_| lane == Lane::new(lane.bits, FALSE))
    }

    fn apply(&mut self, rule: &Rule, operands: &[Lane]) -> Result<Lane, Stop> {
        let mut lanes = [operands[0]; 3];
        for (lane, &operand) in lanes.iter_mut().zip(operands) {
            *lane = self.resolve(operand);
        }
        if rule.input.format().or(rule.output.format()).is_some() {
            return Ok(self.float(rule, lanes));
        }
        if rule.input.is_ptr() && rule.op != LaneOp::LowBits {
            lanes[..operands.len()].iter().for_each(|&lane| self.note_address_read(lane));
        }
        let root = match rule.op {
            LaneOp::PtrMask => lanes[0].root,
            _ if rule.output.is_ptr() => return unsupported("`inttoptr`"),
            _ => None,
        };
        Ok(Lane { root, ..self.compute(rule, lanes) })
    }

    fn select(&mut self, condition: Lane, then: Lane, otherwise: Lane) -> Lane {
        let condition = self.resolve(condition);
        let chosen = self.merge(condition.bits, then, otherwise);
        Lane { poison: self.t.or(condition.poison, chosen.poison), ..chosen }
    }

    fn freeze(&mut self, scalar: Scalar, lane: Lane) -> Lane {
        let mut is_free = self.t.or(lane.poison, lane.undef);
        // The source's choice must not depend on how much is known of it so far.
        if self.side == Side::Target && self.rules_out(is_free) {
            is_free = FALSE;
        }
        let kept = Lane { poison: FALSE, undef: FALSE, ..lane };
        if is_free == FALSE {
            return kept;
        }
        let chosen = Lane::new(self.choice(Choice::Freeze, &[lane.bits], scalar.width()), FALSE);
        self.merge(is_free, chosen, kept)
    }

    fn require(&mut self, condition: Lane, _: &'static str) -> Result<(), Stop> {
        let holds = self.settle(condition);
        self.demand(holds);
        Ok(())
    }

    fn unspecified(&mut self, lane: Lane) -> Lane {
        if self.side == Side::Source {
            return lane;
        }
        let perhaps = self.perhaps();
        Lane { poison: self.t.or(lane.poison, perhaps), ..lane }
    }

    fn regroups(&mut self) -> bool {
        false
    }

    fn splits_evenly(&mut self) -> Lane {
        self.splits = true;
        let either = self.leg.is_some().then(|| self.t.var(Unknown::EvenSplit, 1, &[]));
        Lane::new(either.unwrap_or_else(|| self.t.truth(self.assumptions.even_split)), FALSE)
    }
}
