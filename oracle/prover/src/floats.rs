//! The freedom that LLVM has in float arithmetic.
//!
//! Flags that allow rewrites define no set of values. So the target may have one only on an
//! operation that the source has too, with that flag; or, where sums are regrouped, on the same
//! bag of operands. As in the interpreter, inputs on which regrouping overflows are left out.

use lanehunt_ir::{Flags, FpClass};
use lanehunt_semantics::{Computed, Domain, FloatOp, Format, IntOp, LaneOp, NanRule, Rule, float};

use crate::case::{Case, Choosing, Side};
use crate::lanes::Lane;
use crate::terms::{Args, Choice, FALSE, Kind, TRUE, Term, Terms, Unknown};

const REWRITES: Flags = Flags::REASSOC.union(Flags::CONTRACT).union(Flags::ARCP).union(Flags::AFN);
const FINITE: Flags = Flags::NNAN.union(Flags::NINF);

impl Case<'_, '_> {
    pub fn is_zero(&mut self, format: Format, bits: Term) -> Term {
        let magnitude = float::magnitude(self.t, format, bits);
        self.t.compare_with(lanehunt_ir::IntPredicate::Eq, format.width(), magnitude, 0)
    }

    /// Chooses the sign of a zero that may have either. `key` tells this choice from others.
    fn fix_zero(&mut self, format: Format, lane: Lane, key: Term) -> Lane {
        if lane.any_zero == FALSE {
            return lane;
        }
        let (flips, is_zero) =
            (self.choice(Choice::ZeroSign, &[lane.bits, key], 1), self.is_zero(format, lane.bits));
        let flips = self.t.all(&[flips, is_zero, lane.any_zero]);
        let flipped =
            self.t.int_with(IntOp::Xor, format.width(), lane.bits, format.sign_bit().into());
        Lane { bits: self.t.choose(flips, flipped, lane.bits), any_zero: FALSE, ..lane }
    }

    /// Chooses all the bits of a float that are left open.
    pub fn expose(&mut self, format: Format, lane: Lane, key: Term) -> Lane {
        let lane = self.fix_zero(format, lane, key);
        if lane.any_nan == FALSE {
            return lane;
        }
        let chosen = self.choice(Choice::NanBits, &[lane.bits, key], format.width());
        let (is_fit, is_nan) =
            (float::is_nan(self.t, format, chosen), float::is_nan(self.t, format, lane.bits));
        let (preferred, is_open) = (
            self.t.constant(format.width(), format.quiet_nan().into()),
            self.t.and(lane.any_nan, is_nan),
        );
        let nan = self.t.choose(is_fit, chosen, preferred);
        Lane { bits: self.t.choose(is_open, nan, lane.bits), any_nan: FALSE, ..lane }
    }

    /// Chooses as much of each operand as the rule can tell.
    fn fix_operands(&mut self, rule: &Rule, format: Format, lanes: &mut [Lane; 3]) {
        let latitude = rule.latitude();
        for (index, operand) in lanes.iter_mut().enumerate().take(rule.arity()) {
            let lane = Lane {
                any_zero: if latitude.zero_operand { TRUE } else { operand.any_zero },
                ..*operand
            };
            *operand = match rule.op {
                LaneOp::Resize { .. } => self.expose(format, lane, FALSE),
                LaneOp::CopySign if index == 1 => self.expose(format, lane, FALSE),
                // These set the sign of a NaN, which is then no longer open.
                LaneOp::FAbs | LaneOp::CopySign if !rule.flags.contains(Flags::NNAN) => {
                    self.expose(format, Lane { any_zero: FALSE, ..lane }, FALSE)
                }
                LaneOp::IsFpClass(classes)
                    if classes.contains(FpClass::SNAN) != classes.contains(FpClass::QNAN) =>
                {
                    self.expose(format, lane, FALSE)
                }
                LaneOp::FCmp(_)
                | LaneOp::ToInt { .. }
                | LaneOp::ToIntSaturating { .. }
                | LaneOp::FNeg
                | LaneOp::FCopy
                | LaneOp::FAbs
                | LaneOp::CopySign => lane,
                _ if latitude.zero_result && !latitude.zero_operand => lane,
                _ => self.fix_zero(format, lane, FALSE),
            };
        }
    }

    /// Applies a rule that reads or makes floats to lanes that are not undef.
    pub fn float(&mut self, rule: &Rule, mut lanes: [Lane; 3]) -> Lane {
        if let Some(format) = rule.input.format() {
            self.fix_operands(rule, format, &mut lanes);
        }
        if let Some(index) = self.passed_on(rule, lanes) {
            let copied = self.float(&Rule { op: LaneOp::FCopy, ..*rule }, [lanes[index]; 3]);
            return Lane {
                any_nan: TRUE,
                poison: self.t.or(copied.poison, lanes[1 - index].poison),
                ..copied
            };
        }
        let regrouped = self.extremum(rule, lanes).or_else(|| self.regrouped(rule, lanes));
        let mut result = regrouped.unwrap_or_else(|| self.as_written(rule, lanes));
        let latitude = rule.latitude();
        let keeps_nan =
            matches!(rule.op, LaneOp::FNeg | LaneOp::FCopy | LaneOp::FAbs | LaneOp::CopySign);
        result.any_nan = if latitude.nan_bits {
            TRUE
        } else if keeps_nan {
            lanes[0].any_nan
        } else {
            FALSE
        };
        let keeps_zero = matches!(rule.op, LaneOp::FNeg | LaneOp::FCopy);
        result.any_zero = if latitude.zero_result {
            TRUE
        } else if keeps_zero {
            lanes[0].any_zero
        } else {
            FALSE
        };
        result
    }

    /// The operand that an addition of -0 or a multiplication by 1 gives back.
    fn passed_on(&self, rule: &Rule, lanes: [Lane; 3]) -> Option<usize> {
        let format = rule
            .input
            .format()
            .filter(|_| !(self.mode.regroups && rule.flags.contains(Flags::REASSOC)))?;
        let neutral = match rule.op {
            LaneOp::Float(FloatOp::Add) => format.sign_bit(),
            LaneOp::Float(FloatOp::Mul) => format.narrow(1.0),
            _ => return None,
        };
        (0..2).find(|index| self.t.value(lanes[1 - index].bits) == Some(neutral.into()))
    }

    /// Poison that stands for a regrouped result, or any part of one, breaking these flags.
    fn breaks_regrouped(&mut self, flags: Flags, poison: Term) -> Term {
        (flags & FINITE).iter().fold(poison, |poison, flag| {
            let breaks = self.t.var(Unknown::RegroupingBreaks(flag.bits()), 1, &[]);
            self.t.or(poison, breaks)
        })
    }

    fn as_written(&mut self, rule: &Rule, lanes: [Lane; 3]) -> Lane {
        let [a, b, c] = lanes.map(|lane| lane.bits);
        if rule.op == LaneOp::FMulAdd {
            self.t.fusion = self.choice(Choice::Fusion, &[a.min(b), a.max(b), c], 1);
        }
        let mut result = self.compute(rule, lanes);
        if let (LaneOp::FExtremum { nan: NanRule::IgnoreQuiet, .. }, Some(format), false) =
            (rule.op, rule.input.format(), rule.flags.contains(Flags::NNAN))
        {
            let signalling = lanes.map(|lane| {
                // A NaN with open bits may signal too.
                let (signals, is_nan) = (
                    float::is_in_class(self.t, format, FpClass::SNAN, lane.bits),
                    float::is_nan(self.t, format, lane.bits),
                );
                let may_signal = self.t.and(lane.any_nan, is_nan);
                if self.side == Side::Target || self.mode.choosing == Choosing::Alike {
                    self.t.or(signals, may_signal)
                } else {
                    signals
                }
            });
            let (signals, heeds) = (
                self.t.or(signalling[0], signalling[1]),
                self.choice(Choice::Signalling, &[a.min(b), a.max(b)], 1),
            );
            let (gives_nan, nan) = (
                self.t.and(signals, heeds),
                self.t.constant(format.width(), format.quiet_nan().into()),
            );
            result.bits = self.t.choose(gives_nan, nan, result.bits);
        }
        let rewrites = if matches!(rule.op, LaneOp::Float(_) | LaneOp::FMulAdd) {
            rule.flags & REWRITES
        } else {
            return result;
        };
        if self.side == Side::Source {
            *self.licences.entry(result.bits).or_insert(rewrites) &= rewrites;
            let flags = rewrites | rule.flags & FINITE;
            self.regrouping = self.regrouping.or(flags.contains(Flags::REASSOC).then_some(flags));
        } else if !self.licences.get(&result.bits).copied().unwrap_or_default().contains(rewrites) {
            result = lanehunt_semantics::Lanes::unspecified(self, result);
        }
        result
    }

    /// An extremum that is the same in any order, as a set of operands.
    fn extremum(&mut self, rule: &Rule, [a, b, _]: [Lane; 3]) -> Option<Lane> {
        let LaneOp::FExtremum { greatest, nan: nan @ (NanRule::Propagate | NanRule::Ignore) } =
            rule.op
        else {
            return None;
        };
        if rule.flags.intersects(FINITE | Flags::NSZ) {
            return None;
        }
        self.has_extrema = true;
        let kind = Kind::FloatExtremum {
            greatest,
            propagates: nan == NanRule::Propagate,
            format: rule.input.format()?,
        };
        self.mode.regroups.then(|| {
            Lane::new(self.t.float_extremum(kind, &[a.bits, b.bits]), self.t.or(a.poison, b.poison))
        })
    }

    /// The result as a bag of operands, where the mode and the flags allow that.
    fn regrouped(&mut self, rule: &Rule, [a, b, c]: [Lane; 3]) -> Option<Lane> {
        if rule.op == LaneOp::FCopy
            && matches!(self.t[a.bits].kind, Kind::Regrouped(..))
            && self.regrouping.unwrap_or_default().contains(rule.flags & FINITE)
        {
            return Some(Lane::new(a.bits, self.breaks_regrouped(rule.flags, a.poison)));
        }
        let format = rule
            .input
            .format()
            .filter(|_| self.mode.regroups && rule.flags.contains(Flags::REASSOC))?;
        let result = match rule.op {
            LaneOp::Float(op @ (FloatOp::Add | FloatOp::Mul)) => {
                self.bag(op, format, rule.flags, [a, b])
            }
            LaneOp::Float(FloatOp::Sub) => {
                let negated = Lane {
                    bits: self.t.int_with(
                        IntOp::Xor,
                        format.width(),
                        b.bits,
                        format.sign_bit().into(),
                    ),
                    ..b
                };
                self.bag(FloatOp::Add, format, rule.flags, [a, negated])
            }
            LaneOp::FMulAdd => {
                let product = self.bag(FloatOp::Mul, format, rule.flags, [a, b]);
                self.bag(FloatOp::Add, format, rule.flags, [product, c])
            }
            _ => return None,
        };
        // A `fmuladd` may be fused, which is what `contract` allows. One unknown stands for every
        // breach of `nnan` or `ninf`, so the target may have those only if the source always does.
        let rewrites = rule.flags & (REWRITES | FINITE)
            | if rule.op == LaneOp::FMulAdd { Flags::CONTRACT } else { Flags::empty() };
        if self.side == Side::Source {
            *self.regrouping.get_or_insert(rewrites) &= rewrites;
        } else if !self.regrouping.unwrap_or_default().contains(rewrites) {
            return Some(lanehunt_semantics::Lanes::unspecified(self, result));
        }
        Some(result)
    }

    fn bag(&mut self, op: FloatOp, format: Format, flags: Flags, lanes: [Lane; 2]) -> Lane {
        let (parts, nsz) = (lanes.map(|lane| lane.bits), flags.contains(Flags::NSZ));
        let mut result =
            Computed { bits: parts[0], poison: self.t.or(lanes[0].poison, lanes[1].poison) };
        for part in parts {
            if self.t[part].kind != Kind::Regrouped(op, format) {
                float::enforce_flags(self.t, &mut result, flags, format, part);
            }
        }
        Lane::new(self.t.bag(op, format, nsz, &parts), self.breaks_regrouped(flags, result.poison))
    }
}

impl Terms {
    /// The bits of a NaN result are left to the lane that holds it.
    pub fn float_extremum(&mut self, kind: Kind, parts: &[Term]) -> Term {
        let Kind::FloatExtremum { greatest, propagates, format } = kind else {
            unreachable!("{kind:?} is no extremum")
        };
        let neutral = if propagates {
            format.narrow(if greatest { f64::NEG_INFINITY } else { f64::INFINITY })
        } else {
            format.quiet_nan()
        };
        let flat = parts.iter().flat_map(|part| {
            if self[*part].kind == kind {
                &self[*part].args[..]
            } else {
                std::slice::from_ref(part)
            }
        });
        let mut operands: Args =
            flat.copied().filter(|&part| self.value(part) != Some(neutral.into())).collect();
        operands.sort();
        operands.dedup();
        match operands[..] {
            [] => parts[0],
            [only] => only,
            _ => self.intern(kind, format.width(), &operands),
        }
    }

    /// The sum or product of some floats in whichever order LLVM picks.
    pub fn bag(&mut self, op: FloatOp, format: Format, nsz: bool, parts: &[Term]) -> Term {
        let kind = Kind::Regrouped(op, format);
        let neutral = if op == FloatOp::Mul { format.narrow(1.0) } else { format.sign_bit() };
        let is_neutral =
            |bits: u128| bits == neutral.into() || (op == FloatOp::Add && bits == 0 && nsz);
        let mut operands = Args::new();
        for &part in parts {
            if self[part].kind == kind {
                operands.extend_from_slice(&self[part].args);
            } else if !self.value(part).is_some_and(is_neutral) {
                operands.push(part);
            }
        }
        operands.sort();
        match operands[..] {
            [] => parts[0],
            [only] if !parts.iter().any(|&part| self[part].kind == kind) => only,
            _ => self.intern(kind, format.width(), &operands),
        }
    }
}
