//! Writes terms as linear arithmetic on integers, in which Z3 settles counters and addresses far sooner
//! than in bits. A term is its unsigned value, and every wrap is spelled out. What is not linear is
//! an unknown, which can only make a query satisfiable.

use std::fmt::Write;

use lanehunt_semantics::{Domain, IntOp};
use rustc_hash::FxHashMap;

use crate::terms::{Kind, Term, Terms, ones, signed};

/// How many truth values one wanted word holds.
pub const WORD: usize = 64;

/// Z3 spends much time on these cuts, does not count it as work, and gains nothing here.
const OPTIONS: &str = "(set-option :smt.arith.enable_hnf false)";

struct Writer<'a> {
    t: &'a mut Terms,
    text: String,
    names: FxHashMap<Term, String>,
    count: usize,
}

/// A script that asserts `facts`, and packs the truth values of `wanted` into words, the first lowest.
pub fn write(t: &mut Terms, facts: &[Term], wanted: &[Term]) -> String {
    let mut writer = Writer { t, text: OPTIONS.into(), names: FxHashMap::default(), count: 0 };
    for &fact in facts {
        let fact = writer.name(fact);
        writer.assert(fact);
    }
    for (index, word) in wanted.chunks(WORD).enumerate() {
        let bits: String =
            word.iter().rev().map(|&bit| format!(" (ite {} #b1 #b0)", writer.name(bit))).collect();
        writer.text += &format!("(declare-const w{index} (_ BitVec 64))");
        writer.assert(format!("(= w{index} ((_ extract 63 0) (concat (_ bv0 64){bits})))"));
    }
    writer.text + "(assert true)"
}

fn power(width: u32) -> String {
    1u128
        .checked_shl(width)
        .map_or("340282366920938463463374607431768211456".into(), |power| power.to_string())
}

fn integer(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

impl Writer<'_> {
    fn assert(&mut self, fact: String) {
        write!(self.text, "(assert {fact})").expect("a string grows");
    }

    fn declare(&mut self, sort: &str) -> String {
        self.count += 1;
        write!(self.text, "(declare-const t{} {sort})", self.count).expect("a string grows");
        format!("t{}", self.count)
    }

    fn define(&mut self, sort: &str, value: String) -> String {
        self.count += 1;
        write!(self.text, "(define-fun t{} () {sort} {value})", self.count)
            .expect("a string grows");
        format!("t{}", self.count)
    }

    /// An unknown of so many bits.
    fn unknown(&mut self, width: u32) -> String {
        let name = self.declare("Int");
        self.assert(format!("(<= 0 {name} {})", ones(width)));
        name
    }

    fn name(&mut self, term: Term) -> String {
        if let Some(name) = self.names.get(&term) {
            return name.clone();
        }
        let name = match (self.t.value(term), self.t.width(term)) {
            (Some(value), 1) => (value == 1).to_string(),
            (Some(value), _) => value.to_string(),
            (None, 1) => match self.truth(term) {
                Some(value) => self.define("Bool", value),
                None => self.declare("Bool"),
            },
            (None, width) => self.number(term).unwrap_or_else(|| {
                let name = self.unknown(width);
                if let Some((least, most)) = self
                    .t
                    .unsigned_bounds(term)
                    .filter(|&bounds| bounds != (0, ones(width) as i128))
                {
                    self.assert(format!("(<= {least} {name} {most})"));
                }
                name
            }),
        };
        self.names.insert(term, name.clone());
        name
    }

    fn list(&mut self, terms: &[Term]) -> String {
        terms.iter().map(|&term| self.name(term)).collect::<Vec<_>>().join(" ")
    }

    /// A term of any width as a number.
    fn value(&mut self, term: Term, is_signed: bool) -> String {
        let (name, width) = (self.name(term), self.t.width(term));
        match self.t.value(term) {
            Some(value) if is_signed => integer(signed(width, value)),
            _ if width == 1 => format!("(ite {name} {} 0)", if is_signed { "(- 1)" } else { "1" }),
            _ if is_signed && self.t.signed_bounds(term).0 < 0 => {
                format!("(ite (< {name} {}) {name} (- {name} {}))", power(width - 1), power(width))
            }
            _ => name,
        }
    }

    fn truth(&mut self, term: Term) -> Option<String> {
        let (kind, args) = (self.t[term].kind, self.t[term].args.clone());
        Some(match kind {
            Kind::And => format!("(and {})", self.list(&args)),
            Kind::Or => format!("(or {})", self.list(&args)),
            Kind::Xor => format!("(xor {})", self.list(&args)),
            Kind::Not => format!("(not {})", self.list(&args)),
            Kind::Equal => format!("(= {})", self.list(&args)),
            Kind::Less { signed } => {
                format!("(< {} {})", self.value(args[0], signed), self.value(args[1], signed))
            }
            Kind::Overflows { op: op @ (IntOp::Add | IntOp::Sub), signed } => {
                let (width, sign) =
                    (self.t.width(args[0]), if op == IntOp::Add { '+' } else { '-' });
                let (least, most) =
                    (if signed { -1 << (width - 1) } else { 0 }, ones(width) >> u32::from(signed));
                let [a, b] = [0, 1].map(|index| self.value(args[index], signed));
                format!("(not (<= {} ({sign} {a} {b}) {most}))", integer(least))
            }
            Kind::Within => {
                let offset = self.t.int(IntOp::Sub, self.t.width(args[0]), args[0], args[1]);
                format!("(<= {})", self.list(&[offset, args[2]]))
            }
            Kind::Extract { low } => format!("(= 1 {})", self.bits(args[0], low.into(), 1)),
            _ => return None,
        })
    }

    /// Some bits of a term.
    fn bits(&mut self, whole: Term, low: u32, width: u32) -> String {
        let [below, part, above] = [low, width, self.t.width(whole) - low - width]
            .map(|width| if width == 0 { "0".into() } else { self.unknown(width) });
        let whole = self.name(whole);
        self.assert(format!(
            "(= {whole} (+ {below} (* {} {part}) (* {} {above})))",
            power(low),
            power(low + width)
        ));
        part
    }

    fn number(&mut self, term: Term) -> Option<String> {
        let (kind, args, width) =
            (self.t[term].kind, self.t[term].args.clone(), self.t.width(term));
        let constant = |index: usize| args.get(index).and_then(|&arg| self.t.value(arg));
        let value = match (kind, constant(0), constant(1)) {
            (Kind::Sum, Some(0), _) => {
                let addends = self.t.addends(term).1.into_iter();
                let addends: String = addends
                    .map(|(term, factor)| {
                        format!(" (* {} {})", integer(signed(width, factor)), self.name(term))
                    })
                    .collect();
                let (name, wraps) = (self.unknown(width), self.declare("Int"));
                self.assert(format!("(= {name} (+ (* {} {wraps}){addends}))", power(width)));
                return Some(name);
            }
            (Kind::Sum, ..) => {
                let (base, offset) = self.t.split(term);
                let (base, room) = (self.name(base), offset.wrapping_neg() & ones(width));
                format!("(ite (< {base} {room}) (+ {base} {offset}) (- {base} {room}))")
            }
            (Kind::Extract { low }, ..) => return Some(self.bits(args[0], low.into(), width)),
            (Kind::Extend { signed: false }, ..) => self.value(args[0], false),
            (Kind::Extend { signed: true }, ..) => {
                let value = self.value(args[0], true);
                format!("(let ((v {value})) (ite (< v 0) (+ v {}) v))", power(width))
            }
            (Kind::Concat, ..) => {
                let [high, low] = [0, 1].map(|index| self.value(args[index], false));
                format!("(+ (* {} {high}) {low})", power(self.t.width(args[1])))
            }
            (Kind::Ite, ..) => format!("(ite {})", self.list(&args)),
            (Kind::Extremum { signed, greatest }, ..) => {
                let best = self.unknown(width);
                let best_value = format!(
                    "(ite (and {signed} (>= {best} {})) (- {best} {}) {best})",
                    power(width - 1),
                    power(width)
                );
                let order = if greatest { ">=" } else { "<=" };
                let bounds: String = args
                    .iter()
                    .map(|&arg| format!(" ({order} {best_value} {})", self.value(arg, signed)))
                    .collect();
                let cases: String =
                    args.iter().map(|&arg| format!(" (= {best} {})", self.name(arg))).collect();
                self.assert(format!("(and{bounds} (or{cases}))"));
                return Some(best);
            }
            (Kind::Binary(op @ (IntOp::UDiv | IntOp::URem)), _, Some(divisor @ 1..)) => {
                format!(
                    "({} {} {divisor})",
                    if op == IntOp::UDiv { "div" } else { "mod" },
                    self.name(args[0])
                )
            }
            (Kind::Xor, Some(mask), _) if args.len() == 2 && mask == ones(width) => {
                format!("(- {mask} {})", self.name(args[1]))
            }
            // A mask that is one run of ones.
            (Kind::And, Some(mask), _)
                if args.len() == 2
                    && mask.count_ones() + mask.trailing_zeros() + mask.leading_zeros() == 128 =>
            {
                let part = self.bits(args[1], mask.trailing_zeros(), mask.count_ones());
                format!("(* {} {part})", power(mask.trailing_zeros()))
            }
            _ => return None,
        };
        Some(self.define("Int", value))
    }
}
