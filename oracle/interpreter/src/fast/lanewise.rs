//! Kernels that apply one rule to each lane.

use lanehunt_ir::{Flags, IntPredicate};
use lanehunt_semantics::{
    Computed, Domain, FloatOp, Format, IntOp, LaneOp, NanRule, Pure, Rule, Scalar, Word64, compute,
    float, integer,
};

use super::{Fast, Kernel, UNUSUAL};
use crate::code::{Operation, Task};
use crate::machine::Core;
use crate::registers::CHUNK;

const WORD: Word64 = Word64 { fuses: false };

/// Applies `rule` to the first `N` lanes of each chunk. It gives a lane, and whether to decline.
#[inline(always)]
fn each<const N: usize>(
    core: &mut Core,
    fast: &Fast,
    rule: impl Fn(u64, u64) -> (Computed<Word64>, bool),
) -> bool {
    let chunks = &mut core.registers.0[..];
    for chunk in 0..if N == 1 { 1 } else { (fast.lanes as usize).div_ceil(CHUNK) } {
        let (a, b) =
            (&chunks[fast.from[0] as usize + chunk], &chunks[fast.from[1] as usize + chunk]);
        let (mut state, mut declined, mut bits) = (a.state | b.state, 0, [0; N]);
        for (lane, bits) in bits.iter_mut().enumerate() {
            let (computed, declines) = rule(a.bits[lane], b.bits[lane]);
            *bits = computed.bits;
            state |= u64::from(computed.poison) << (8 * lane);
            declined |= u32::from(declines) << lane;
        }
        let is_real = N == 1
            || declined == 0
            || chunk * CHUNK + (declined.trailing_zeros() as usize) < fast.lanes as usize;
        if state & UNUSUAL != 0 || (declined != 0 && is_real) {
            return false;
        }
        let result = &mut chunks[fast.to as usize + chunk];
        result.state = state;
        result.bits[..N].copy_from_slice(&bits);
    }
    true
}

/// A kernel for scalars or for vectors, as `$fast` needs. `$it` names its [`Fast`] in `$body`.
macro_rules! kernel {
    ($fast:ident, |$it:pat_param, $d:ident, $a:ident, $b:pat_param| $body:expr) => {{
        fn run<const N: usize>(core: &mut Core, operation: &Operation) -> bool {
            let $it = &operation.fast;
            each::<N>(
                core,
                &operation.fast,
                #[inline(always)]
                |$a, $b| {
                    let $d = &mut { WORD };
                    $body
                },
            )
        }
        if $fast.lanes == 1 { run::<1> as Kernel } else { run::<CHUNK> }
    }};
}

/// Kernels for an integer operation, with its commonest widths and flags known when compiling.
macro_rules! binary {
    ($fast:ident, $op:ident, $flags:expr, |$it:ident| $width:expr) => {
        kernel!($fast, |$it, d, a, b| (
            integer::binary(d, IntOp::$op, $it.flags & $flags.0 | $flags.1, $width, a, b),
            false
        ))
    };
    ($fast:ident, $op:ident, $flags:expr) => {
        match $fast.widths[0] {
            32 => binary!($fast, $op, $flags, |it| 32),
            64 => binary!($fast, $op, $flags, |it| 64),
            _ => binary!($fast, $op, $flags, |it| it.widths[0].into()),
        }
    };
    ($fast:ident, $op:ident) => {
        match $fast.flags {
            NONE => binary!($fast, $op, (NONE, NONE)),
            _ => binary!($fast, $op, (Flags::all(), NONE)),
        }
    };
}

macro_rules! wrapping {
    ($fast:ident, $op:ident) => {
        match $fast.flags {
            Flags::NSW => binary!($fast, $op, (NONE, Flags::NSW)),
            _ => binary!($fast, $op),
        }
    };
}

macro_rules! by_predicate {
    ($predicate:ident in $($name:ident)*: |$constant:ident| $kernel:expr) => {
        match $predicate {
            $(IntPredicate::$name => {
                const $constant: IntPredicate = IntPredicate::$name;
                $kernel
            })*
            #[allow(unreachable_patterns, reason = "a use may list every predicate")]
            _ => return None,
        }
    };
}

macro_rules! arithmetic {
    ($fast:ident, $op:ident, $format:ident) => {
        kernel!($fast, |it, d, a, b| {
            let bits = d.float(FloatOp::$op, Format::$format, [a, b, b]);
            let mut result = Computed::defined(d, bits);
            for value in [a, b, bits] {
                float::enforce_flags(
                    d,
                    &mut result,
                    it.flags & Flags::NINF,
                    Format::$format,
                    value,
                );
            }
            (
                result,
                Format::$format.is_nan(bits)
                    | (it.flags.contains(Flags::NSZ) & Format::$format.is_zero(bits)),
            )
        })
    };
    ($fast:ident, $op:ident in $format:ident) => {
        if $format == Format::Single {
            arithmetic!($fast, $op, Single)
        } else {
            arithmetic!($fast, $op, Double)
        }
    };
}

const NONE: Flags = Flags::empty();
const REWRITES: Flags = Flags::REASSOC.union(Flags::CONTRACT).union(Flags::ARCP).union(Flags::AFN);

pub(super) fn choose(fast: &mut Fast, rule: &Rule) -> Option<Kernel> {
    if rule.output.is_ptr() || rule.input.width().max(rule.output.width()) > 64 {
        return None;
    }
    if rule.input.is_ptr() {
        return Some(on_pointers);
    }
    (fast.flags, fast.widths) = (rule.flags, [rule.input.width() as u8, rule.output.width() as u8]);
    Some(match (rule.op, rule.input.format()) {
        (LaneOp::Int(IntOp::Add), _) => wrapping!(fast, Add),
        (LaneOp::Int(IntOp::Sub), _) => wrapping!(fast, Sub),
        (LaneOp::Int(IntOp::Mul), _) => wrapping!(fast, Mul),
        (LaneOp::Int(IntOp::Shl), _) => binary!(fast, Shl),
        (LaneOp::Int(IntOp::LShr), _) => binary!(fast, LShr),
        (LaneOp::Int(IntOp::AShr), _) => binary!(fast, AShr),
        (LaneOp::Int(IntOp::And), _) => binary!(fast, And, (NONE, NONE), |it| 64),
        (LaneOp::Int(IntOp::Or), _) => binary!(fast, Or, (Flags::DISJOINT, NONE), |it| 64),
        (LaneOp::Int(IntOp::Xor), _) => binary!(fast, Xor, (NONE, NONE), |it| 64),
        (LaneOp::ICmp(predicate), _) if rule.flags.is_empty() => {
            by_predicate!(predicate in Eq Ne Ugt Uge Ult Ule Sgt Sge Slt Sle: |PREDICATE| {
                kernel!(fast, |it, d, a, b| (integer::compare(d, PREDICATE, NONE, it.widths[0].into(), a, b), false))
            })
        }
        (LaneOp::Extremum(predicate), _) => {
            by_predicate!(predicate in Ugt Ult Sgt Slt: |PREDICATE| {
                kernel!(fast, |it, d, a, b| (integer::extremum(d, PREDICATE, it.widths[0].into(), a, b), false))
            })
        }
        (LaneOp::Resize { signed: true }, _) => {
            kernel!(fast, |it, d, a, _| (
                integer::resize(d, true, NONE, it.widths[0].into(), it.widths[1].into(), a),
                false
            ))
        }
        (LaneOp::Resize { signed: false }, _) => {
            kernel!(fast, |it, d, a, _| (
                integer::resize(d, false, it.flags, it.widths[0].into(), it.widths[1].into(), a),
                false
            ))
        }
        (LaneOp::Float(_), _) if rule.flags.intersects(REWRITES) => return None,
        (LaneOp::Float(FloatOp::Add), Some(format @ (Format::Single | Format::Double))) => {
            arithmetic!(fast, Add in format)
        }
        (LaneOp::Float(FloatOp::Sub), Some(format @ (Format::Single | Format::Double))) => {
            arithmetic!(fast, Sub in format)
        }
        (LaneOp::Float(FloatOp::Mul), Some(format @ (Format::Single | Format::Double))) => {
            arithmetic!(fast, Mul in format)
        }
        (LaneOp::FMulAdd, _) if rule.flags.intersects(REWRITES) => return None,
        _ if rule.latitude().approximate || rule.latitude().zero_operand => return None,
        _ => any_rule,
    })
}

/// The lane, unless the rule traps or leaves any freedom on these operands.
#[inline(always)]
fn certain(rule: &Rule, operands: [u64; 3]) -> Option<Computed<Word64>> {
    let d = &mut { WORD };
    if let (LaneOp::Int(op), true) = (rule.op, rule.is_division()) {
        let [a, b, _] = operands.map(|bits| Computed::defined(d, bits));
        if integer::division_traps(d, op, rule.input.width(), a, b) {
            return None;
        }
    }
    let result = compute(d, rule, operands);
    let Scalar::Float(format) = rule.output else { return Some(result) };
    let is_uncertain = match rule.op {
        LaneOp::FMulAdd => compute(&mut Word64 { fuses: true }, rule, operands).bits != result.bits,
        LaneOp::FExtremum { nan: NanRule::IgnoreQuiet, .. } => {
            format.is_nan(operands[0])
                || format.is_nan(operands[1])
                || format.is_zero(operands[0] | operands[1])
        }
        _ => false,
    };
    let is_soft = format.is_nan(result.bits)
        || (rule.flags.contains(Flags::NSZ) && format.is_zero(result.bits));
    (!is_uncertain && !is_soft).then_some(result)
}

/// A compare or a cast of pointers, unless it could show where a stack object is.
fn on_pointers(core: &mut Core, operation: &Operation) -> bool {
    let is_plain =
        |&operand| core.registers.read(operand).all(|lane| !lane.provenance().is_local());
    operation.operands.iter().all(is_plain) && any_rule(core, operation)
}

fn any_rule(core: &mut Core, operation: &Operation) -> bool {
    let (fast, chunks) = (&operation.fast, &mut core.registers.0[..]);
    let Task::Do(lanehunt_semantics::Action::Pure(Pure::Map(rule))) = &operation.task else {
        return false;
    };
    for (chunk, first) in (0..fast.lanes as usize).step_by(CHUNK).enumerate() {
        let [a, b, c] = fast.from.map(|at| &chunks[at as usize + chunk]);
        let (mut state, mut bits) = (a.state | b.state | c.state, [0; CHUNK]);
        let lanes = CHUNK.min(fast.lanes as usize - first);
        let poison_traps = rule.is_division() && state << (64 - 8 * lanes) != 0;
        if state & UNUSUAL != 0 || poison_traps {
            return false;
        }
        for (lane, bits) in bits[..lanes].iter_mut().enumerate() {
            let Some(computed) = certain(rule, [a.bits[lane], b.bits[lane], c.bits[lane]]) else {
                return false;
            };
            *bits = computed.bits;
            state |= u64::from(computed.poison) << (8 * lane);
        }
        let result = &mut chunks[fast.to as usize + chunk];
        (result.state, result.bits) = (state, bits);
    }
    true
}

pub(super) fn choose_reduction(
    fast: &mut Fast,
    operation: &Operation,
    rule: &Rule,
) -> Option<Kernel> {
    let [vector] = operation.operands[..] else { return None };
    let Scalar::Int(width @ ..=64) = rule.input else { return None };
    (fast.lanes, fast.widths[0]) = (vector.lanes, width);
    Some(match rule.op {
        LaneOp::Int(IntOp::Add) => |core, operation| {
            fold(core, &operation.fast, |a, b| {
                { WORD }.int(IntOp::Add, operation.fast.widths[0].into(), a, b)
            })
        },
        _ => |core, operation| {
            let Task::Do(lanehunt_semantics::Action::Pure(Pure::Reduce(rule))) = &operation.task
            else {
                return false;
            };
            fold(core, &operation.fast, |a, b| compute(&mut { WORD }, rule, [a, b, b]).bits)
        },
    })
}

#[inline(always)]
fn fold(core: &mut Core, fast: &Fast, combine: impl Fn(u64, u64) -> u64) -> bool {
    let mut total = core.registers.lane(fast.from[0], 0);
    for lane in (1..fast.lanes as usize).map(|lane| core.registers.lane(fast.from[0], lane)) {
        (total.bits, total.state) = (combine(total.bits, lane.bits), total.state | lane.state);
    }
    core.registers.0[fast.to as usize].set_scalar(total);
    u64::from(total.state.bits()) & UNUSUAL == 0
}
