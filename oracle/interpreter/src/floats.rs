//! The freedom that LLVM has in float arithmetic, and what it makes uncertain.

use lanehunt_ir::Flags;
use lanehunt_semantics::{FloatOp, Format, LaneOp, Lanes, NanRule, Rule, Word128, compute};

use crate::arithmetic::Arithmetic;
use crate::{Lane, State};

/// A bound on every partial result of an expression, in any order and with products distributed
/// over sums: each is a multiple of 2^-`fraction`, and at most `units` of those.
///
/// While `units` fits the significand, no regrouping rounds, so `reassoc` cannot change the value.
#[derive(Clone, Copy)]
struct Span {
    units: u64,
    fraction: u32,
}

/// In a lane's history: the low bits are a [`Span`].
const HAS_SPAN: u64 = 1 << 31;
/// In a lane's history: a product that was rounded, and need not be if it is contracted.
const ROUNDED_PRODUCT: u64 = 1 << 30;

impl Span {
    const BITS: u32 = 24;

    fn checked(self, format: Format) -> Option<Self> {
        (self.units < 1 << Self::BITS.min(format.fraction_bits() + 1)).then_some(self)
    }

    fn of(format: Format, lane: Lane) -> Option<Self> {
        if lane.state.contains(State::NOTED) && lane.aux & HAS_SPAN != 0 {
            return Some(Self {
                units: lane.aux & ((1 << Self::BITS) - 1),
                fraction: (lane.aux >> Self::BITS) as u32 & 31,
            });
        }
        let scaled = format.widen(lane.bits).abs() * f64::from(1 << Self::BITS);
        let whole = scaled as u64;
        if whole as f64 != scaled || whole >> (2 * Self::BITS) != 0 {
            return None;
        }
        // Counting small factors as one keeps the bound above every part of a product.
        let spare = whole.trailing_zeros().min(Self::BITS);
        Self { units: whole.max(1 << Self::BITS) >> spare, fraction: Self::BITS - spare }
            .checked(format)
    }

    fn sum(self, other: Self, format: Format) -> Option<Self> {
        let fraction = self.fraction.max(other.fraction);
        let units = (self.units << (fraction - self.fraction))
            + (other.units << (fraction - other.fraction));
        Self { units, fraction }.checked(format)
    }

    fn product(self, other: Self, format: Format) -> Option<Self> {
        Self { units: self.units * other.units, fraction: self.fraction + other.fraction }
            .checked(format)
    }

    fn after(op: LaneOp, format: Format, [a, b, c]: [Lane; 3]) -> Option<Self> {
        let (a, b) = (Self::of(format, a)?, Self::of(format, b)?);
        match op {
            LaneOp::Float(FloatOp::Add | FloatOp::Sub) => a.sum(b, format),
            LaneOp::Float(FloatOp::Mul) => a.product(b, format),
            LaneOp::Float(FloatOp::Fma) | LaneOp::FMulAdd => {
                a.product(b, format)?.sum(Self::of(format, c)?, format)
            }
            _ => None,
        }
    }

    fn history(self) -> u64 {
        HAS_SPAN | u64::from(self.fraction) << Self::BITS | self.units
    }
}

fn evaluate(rule: &Rule, lanes: [Lane; 3], fuses: bool) -> Lane {
    let computed = compute(&mut Word128 { fuses }, rule, lanes.map(|lane| lane.value(rule.input)));
    if computed.poison { Lane::POISON } else { Lane::new(computed.bits) }
}

/// What `result` must be marked with, given that `other` is allowed too.
fn widen_to(rule: &Rule, result: Lane, other: Lane) -> State {
    match rule.output.format() {
        _ if other.is_poison() => State::TAINT,
        _ if other.value(rule.output) == result.value(rule.output) => State::empty(),
        Some(format) if format.is_nan(other.bits) && format.is_nan(result.bits) => State::SOFT,
        Some(format) if format.is_zero(other.bits) && format.is_zero(result.bits) => State::SOFT,
        _ => State::LOOSE,
    }
}

impl Arithmetic<'_> {
    /// Applies a rule that reads or makes floats to lanes that are neither poison nor undef.
    pub fn float(&mut self, rule: &Rule, lanes: [Lane; 3]) -> Lane {
        let (mut result, mut fuses) = (evaluate(rule, lanes, false), false);
        if rule.op == LaneOp::FMulAdd {
            let fused = evaluate(rule, lanes, true);
            if result.is_poison() != fused.is_poison()
                || widen_to(rule, result, fused) == State::LOOSE
            {
                fuses = self.choices.fuses();
                result = if fuses { fused } else { result };
                result.state.set(State::LOOSE, !result.is_poison());
            } else if !result.is_poison() {
                result.state |= widen_to(rule, result, fused);
            }
        }
        if result.is_poison() {
            return result;
        }
        if let Some(format) = rule.input.format() {
            let freedom = soft_operands(rule, format, lanes, result, fuses)
                | rewrites(rule, format, lanes, &mut result, self.choices.may_signal);
            self.choices.may_signal |=
                lanes[..rule.arity()].iter().any(|it| signals(format, it.bits));
            self.choices.open |= freedom.intersects(State::TAINT);
            result.state |= freedom;
        }
        if let Some(format) = rule.output.format() {
            self.choose_bits(rule, format, lanes, &mut result);
        }
        if rule.latitude().approximate { self.unspecified(result) } else { result }
    }

    /// Picks the bits of a NaN, or the sign of a zero, where the rule leaves them open.
    fn choose_bits(&mut self, rule: &Rule, format: Format, lanes: [Lane; 3], result: &mut Lane) {
        let latitude = rule.latitude();
        let negates = if latitude.nan_bits && format.is_nan(result.bits) {
            let is_nan = |lane: &&Lane| rule.input == rule.output && format.is_nan(lane.bits);
            let payload = lanes
                .iter()
                .find(is_nan)
                .filter(|_| self.choices.keeps_payloads())
                .map_or(0, |lane| lane.bits);
            result.bits = format.quiet_nan() | payload & !format.sign_bit();
            self.choices.negates_nans()
        } else if latitude.zero_result && format.is_zero(result.bits) {
            self.choices.negates_zeros()
        } else {
            return;
        };
        result.bits ^= if negates { format.sign_bit() } else { 0 };
        result.state |= State::SOFT;
    }
}

fn signals(format: Format, bits: u64) -> bool {
    format.is_nan(bits) && bits & format.quiet_bit() == 0
}

/// What follows from reading each soft operand with other bits.
fn soft_operands(
    rule: &Rule,
    format: Format,
    lanes: [Lane; 3],
    result: Lane,
    fuses: bool,
) -> State {
    let signless = rule.latitude().zero_operand;
    let is_soft =
        |lane: Lane| lane.state.contains(State::SOFT) || (signless && format.is_zero(lane.bits));
    let soft: u32 = (0..rule.arity()).map(|index| u32::from(is_soft(lanes[index])) << index).sum();
    let mut state = State::empty();
    for changed in (1..=soft).filter(|changed| changed & !soft == 0) {
        let others = std::array::from_fn(|index| {
            let Lane { bits, .. } = lanes[index];
            // Arithmetic may also pass a signalling NaN on, but is never bound to make one.
            let other = match format.is_nan(bits) {
                true => (bits ^ format.sign_bit() ^ format.quiet_bit()) | 1,
                false => bits ^ format.sign_bit(),
            };
            Lane::new(if changed >> index & 1 == 0 { bits } else { other }.into())
        });
        state |= widen_to(rule, result, evaluate(rule, others, fuses));
    }
    if soft != 0 && matches!(rule.op, LaneOp::Resize { .. }) {
        // Soft bits read as another float type are not that type's NaN or zero.
        state = State::LOOSE;
    }
    state
}

/// What follows from the rewrites that the rule allows. Notes the result's history.
fn rewrites(
    rule: &Rule,
    format: Format,
    lanes: [Lane; 3],
    result: &mut Lane,
    soft_may_signal: bool,
) -> State {
    let has = |flags| rule.flags.intersects(flags);
    let is_rounded =
        |lane: &Lane| lane.state.contains(State::NOTED) && lane.aux & ROUNDED_PRODUCT != 0;
    match rule.op {
        LaneOp::FNeg | LaneOp::FAbs | LaneOp::FCopy => {
            result.aux = lanes[0].aux;
            lanes[0].state & State::NOTED
        }
        LaneOp::FExtremum { nan: NanRule::IgnoreQuiet, .. } => {
            let [a, b, _] = lanes.map(|lane| lane.bits);
            let may_signal = |lane: &Lane| {
                let is_soft_nan = lane.state.contains(State::SOFT) && format.is_nan(lane.bits);
                signals(format, lane.bits) || (is_soft_nan && soft_may_signal)
            };
            // Releases before 21 leave the order of the zeros open.
            let zeros = a != b && format.is_zero(a | b);
            if lanes[..2].iter().any(may_signal) {
                State::LOOSE
            } else if zeros {
                State::SOFT
            } else {
                State::empty()
            }
        }
        LaneOp::Float(FloatOp::Div) if has(Flags::ARCP | Flags::REASSOC) => State::LOOSE,
        LaneOp::Float(FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::Fma)
        | LaneOp::FMulAdd
            if has(Flags::REASSOC) =>
        {
            let Some(span) =
                Span::after(rule.op, format, lanes).filter(|_| !lanes.iter().any(is_rounded))
            else {
                return State::LOOSE;
            };
            result.aux = span.history();
            if format.is_zero(result.bits) { State::NOTED | State::SOFT } else { State::NOTED }
        }
        LaneOp::Float(FloatOp::Mul)
            if has(Flags::CONTRACT) && Span::after(rule.op, format, lanes).is_none() =>
        {
            result.aux = ROUNDED_PRODUCT;
            State::NOTED
        }
        LaneOp::Float(FloatOp::Add | FloatOp::Sub)
            if has(Flags::CONTRACT) && lanes.iter().any(is_rounded) =>
        {
            State::LOOSE
        }
        _ => State::empty(),
    }
}
