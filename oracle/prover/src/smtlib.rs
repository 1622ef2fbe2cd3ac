//! Writes terms as SMT-LIB. Names follow the order of writing, so alike queries have the same text.

use std::fmt::Write;

use indexmap::IndexSet;
use lanehunt_ir::FloatPredicate;
use lanehunt_semantics::{BitOp, Conversion, FloatOp, Format, IntOp, Rounding};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::terms::{Kind, Node, Term, Terms, ones};

/// How much of their meaning terms keep. Less can only make a query satisfiable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// What is read from memory is unknown, and costly operations are just functions.
    Sketch,
    /// What is read from memory is unknown.
    Local,
    Whole,
}

#[derive(Default)]
pub struct Query<'a> {
    /// All of these hold,
    pub facts: &'a [Term],
    /// and these too, whatever `for_all` are.
    pub universal: &'a [Term],
    pub for_all: &'a [Term],
    /// Terms of at most 64 bits whose values are wanted.
    pub wanted: &'a [Term],
}

pub struct Script {
    /// One line.
    pub text: String,
    /// Whether an operation was written as a mere function, which more detail would spell out.
    pub is_sketchy: bool,
    /// Whether something has no exact encoding at all.
    pub is_inexact: bool,
}

struct Writer<'a> {
    terms: &'a Terms,
    detail: Detail,
    declarations: IndexSet<String>,
    names: FxHashMap<Term, usize>,
    bound: &'a [Term],
    is_sketchy: bool,
    is_inexact: bool,
}

/// Whether a term is an unknown of its own at less than whole detail.
pub fn is_leaf(kind: Kind) -> bool {
    matches!(kind, Kind::Var(_) | Kind::Read | Kind::ReadsPoison(_))
}

fn sort(width: u32) -> String {
    if width == 1 { "Bool".into() } else { format!("(_ BitVec {width})") }
}

fn number(width: u32, value: u128) -> String {
    format!("(_ bv{} {width})", value & ones(width))
}

fn as_truth(width: u32, bits: String) -> String {
    if width == 1 { format!("(= {bits} #b1)") } else { bits }
}

fn float_sort(format: Format) -> String {
    format!("{} {}", format.width() - format.fraction_bits() - 1, format.fraction_bits() + 1)
}

fn float_bits(format: Format, value: String) -> String {
    format!(
        "(let ((f {value})) (ite (fp.isNaN f) {} (fp.to_ieee_bv f)))",
        number(format.width(), format.quiet_nan().into())
    )
}

fn operator(op: IntOp) -> &'static str {
    [
        "bvadd", "bvsub", "bvmul", "bvudiv", "bvsdiv", "bvurem", "bvsrem", "bvshl", "bvlshr",
        "bvashr", "bvand", "bvor", "bvxor",
    ][op as usize]
}

pub fn write(terms: &Terms, query: &Query, detail: Detail) -> Script {
    let (declarations, names) = Default::default();
    let mut writer = Writer {
        terms,
        detail,
        declarations,
        names,
        bound: query.for_all,
        is_sketchy: false,
        is_inexact: false,
    };
    let mut body = String::new();
    let roots: Vec<_> = query.facts.iter().chain(query.wanted).copied().collect();
    let facts = writer.under_bindings(&roots, |writer| {
        let wanted = query.wanted.iter().enumerate().map(|(index, &term)| {
            writer.declarations.insert(format!("(declare-const w{index} (_ BitVec 64))"));
            format!(
                "(= w{index} ((_ zero_extend {}) {}))",
                64 - terms.width(term),
                writer.bits(term)
            )
        });
        let wanted = wanted.collect::<Vec<_>>().join(" ");
        format!("(and true {} {wanted})", writer.list(query.facts, Writer::name))
    });
    write!(body, "(assert {facts})").expect("a string grows");
    if !query.universal.is_empty() {
        let roots: Vec<_> = query.universal.iter().chain(query.for_all).copied().collect();
        let claim = writer.under_bindings(&roots, |writer| {
            format!("(and true {})", writer.list(query.universal, Writer::name))
        });
        let bound = writer.list(query.for_all, |writer, term| {
            format!("({} {})", writer.name(term), sort(terms.width(term)))
        });
        write!(body, "(assert (forall ({bound}) {claim}))").expect("a string grows");
    }
    let text = writer.declarations.into_iter().chain([body]).collect();
    Script { text, is_sketchy: writer.is_sketchy, is_inexact: writer.is_inexact }
}

impl Writer<'_> {
    fn is_unknown(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Var(_)) || (self.detail != Detail::Whole && is_leaf(kind))
    }

    /// Writes `body` where each term under `roots` has a name.
    fn under_bindings(&mut self, roots: &[Term], body: impl FnOnce(&mut Self) -> String) -> String {
        let (mut text, mut open, mut seen) = (String::new(), 0, FxHashSet::default());
        let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((term, is_ready)) = stack.pop() {
            let node = &self.terms[term];
            if matches!(node.kind, Kind::Const(..)) || (!is_ready && !seen.insert(term)) {
                continue;
            }
            if !is_ready && !self.is_unknown(node.kind) {
                stack.push((term, true));
                stack.extend(node.args.iter().rev().map(|&arg| (arg, false)));
                continue;
            }
            let next = self.names.len();
            let name = *self.names.entry(term).or_insert(next);
            if self.is_unknown(node.kind) && !self.bound.contains(&term) {
                self.declarations
                    .insert(format!("(declare-const t{name} {})", sort(node.width.into())));
            } else if !self.is_unknown(node.kind) && node.kind != Kind::Layer {
                let value = self.expression(node);
                write!(text, "(let ((t{name} {value})) ").expect("a string grows");
                open += 1;
            }
        }
        text + &body(self) + &")".repeat(open)
    }

    /// A term in its own sort.
    fn name(&self, term: Term) -> String {
        match (self.terms.value(term), self.terms.width(term)) {
            (Some(value), 1) => (value == 1).to_string(),
            (Some(value), width) => number(width, value),
            (None, _) => format!("t{}", self.names[&term]),
        }
    }

    /// A term as a bit vector, even if it is a truth value.
    fn bits(&self, term: Term) -> String {
        if self.terms.width(term) == 1 {
            format!("(ite {} #b1 #b0)", self.name(term))
        } else {
            self.name(term)
        }
    }

    fn float(&self, format: Format, term: Term) -> String {
        format!("((_ to_fp {}) {})", float_sort(format), self.name(term))
    }

    fn list(&self, terms: &[Term], each: impl Fn(&Self, Term) -> String) -> String {
        terms.iter().map(|&term| each(self, term)).collect::<Vec<_>>().join(" ")
    }

    fn function(&mut self, Node { kind, width, args }: &Node) -> String {
        let sorts = self.list(args, |writer, arg| sort(writer.terms.width(arg)));
        let name = format!("|{kind:?} {sorts} {width}|");
        self.declarations
            .insert(format!("(declare-fun {name} ({sorts}) {})", sort((*width).into())));
        format!("({name} {})", self.list(args, Self::name))
    }

    fn expression(&mut self, node: &Node) -> String {
        let (width, args) = (u32::from(node.width), &node.args[..]);
        let is_varied = args.iter().all(|&arg| self.terms.value(arg).is_none());
        match node.kind {
            Kind::Regrouped(..)
            | Kind::FloatExtremum { .. }
            | Kind::Float(FloatOp::Library(_) | FloatOp::Rem, _) => {
                self.is_inexact = true;
                return self.function(node);
            }
            Kind::Float(..)
            | Kind::Convert(_)
            | Kind::Binary(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem)
            | Kind::Product
            | Kind::Overflows { op: IntOp::Mul, .. }
                if self.detail == Detail::Sketch
                    && (is_varied || !matches!(node.kind, Kind::Overflows { .. })) =>
            {
                self.is_sketchy = true;
                return self.function(node);
            }
            _ => {}
        }
        let (names, bits) = (|| self.list(args, Self::name), || self.list(args, Self::bits));
        match node.kind {
            Kind::And if width == 1 => format!("(and true {})", names()),
            Kind::Or if width == 1 => format!("(or false {})", names()),
            Kind::Xor if width == 1 => format!("(xor false {})", names()),
            Kind::Not => format!("(not {})", names()),
            Kind::And => format!("(bvand {} {})", number(width, u128::MAX), names()),
            Kind::Or => format!("(bvor {} {})", number(width, 0), names()),
            Kind::Xor => format!("(bvxor {} {})", number(width, 0), names()),
            Kind::Product => as_truth(width, format!("(bvmul {} {})", number(width, 1), bits())),
            Kind::Sum => {
                let addends: Vec<_> = args[1..]
                    .chunks(2)
                    .map(|pair| format!("(bvmul {})", self.list(pair, Self::name)))
                    .collect();
                format!("(bvadd {} {})", self.name(args[0]), addends.join(" "))
            }
            Kind::Binary(op) => as_truth(width, format!("({} {})", operator(op), bits())),
            Kind::Extremum { signed, greatest } => {
                let order = format!(
                    "bv{}{}t",
                    if signed { 's' } else { 'u' },
                    if greatest { 'g' } else { 'l' }
                );
                let pick = |best, &next| {
                    format!("(let ((m {best})) (ite ({order} m {0}) m {0}))", self.bits(next))
                };
                as_truth(width, args[1..].iter().fold(self.bits(args[0]), pick))
            }
            Kind::Overflows { op, signed } => self.overflows(op, signed, args[0], args[1]),
            Kind::Equal => format!("(= {})", names()),
            Kind::Less { signed } => {
                format!("({} {})", if signed { "bvslt" } else { "bvult" }, bits())
            }
            Kind::Ite => format!("(ite {})", names()),
            Kind::Extract { low } => as_truth(
                width,
                format!("((_ extract {} {low}) {})", u32::from(low) + width - 1, bits()),
            ),
            Kind::Extend { signed } => extend(signed, width - self.terms.width(args[0]), &bits()),
            Kind::Concat => format!("(concat {})", bits()),
            Kind::Bits(op) => as_truth(width, count(op, width, &bits())),
            Kind::Within => format!(
                "(bvule (bvsub {}) {})",
                self.list(&args[..2], Self::name),
                self.name(args[2])
            ),
            Kind::Float(op, format) => self.arithmetic(op, format, args),
            Kind::FloatCompare(predicate, format) => {
                let [a, b] = [0, 1].map(|index| self.float(format, args[index]));
                match predicate {
                    FloatPredicate::Oeq => format!("(fp.eq {a} {b})"),
                    FloatPredicate::Olt => format!("(fp.lt {a} {b})"),
                    _ => format!("(or (fp.isNaN {a}) (fp.isNaN {b}))"),
                }
            }
            Kind::Convert(conversion) => self.conversion(conversion, args[0]),
            Kind::Read | Kind::ReadsPoison(_) => self.read(node),
            Kind::Const(..)
            | Kind::Var(_)
            | Kind::Layer
            | Kind::Regrouped(..)
            | Kind::FloatExtremum { .. } => {
                unreachable!("these have no expression")
            }
        }
    }

    fn overflows(&self, op: IntOp, signed: bool, a: Term, b: Term) -> String {
        let (width, operator) = (self.terms.width(a), operator(op));
        let (a, b, more) = (self.bits(a), self.bits(b), if op == IntOp::Mul { width } else { 1 });
        let wide = |bits: &str| extend(signed, more, bits);
        format!(
            "(distinct ({operator} {} {}) {})",
            wide(&a),
            wide(&b),
            wide(&format!("({operator} {a} {b})"))
        )
    }

    fn arithmetic(&self, op: FloatOp, format: Format, args: &[Term]) -> String {
        let head = match op {
            FloatOp::Add => "add RNE",
            FloatOp::Sub => "sub RNE",
            FloatOp::Mul => "mul RNE",
            FloatOp::Div => "div RNE",
            FloatOp::Fma => "fma RNE",
            FloatOp::Sqrt => "sqrt RNE",
            FloatOp::Round(Rounding::Down) => "roundToIntegral RTN",
            FloatOp::Round(Rounding::Up) => "roundToIntegral RTP",
            FloatOp::Round(Rounding::TowardZero) => "roundToIntegral RTZ",
            FloatOp::Round(Rounding::NearestEven) => "roundToIntegral RNE",
            FloatOp::Round(Rounding::NearestAway) => "roundToIntegral RNA",
            FloatOp::Rem | FloatOp::Library(_) => unreachable!("these are functions"),
        };
        float_bits(
            format,
            format!("(fp.{head} {})", self.list(args, |writer, arg| writer.float(format, arg))),
        )
    }

    fn conversion(&self, conversion: Conversion, a: Term) -> String {
        match conversion {
            Conversion::Float { from, to } => float_bits(
                to,
                format!("((_ to_fp {}) RNE {})", float_sort(to), self.float(from, a)),
            ),
            Conversion::FromInt { signed, to, .. } => float_bits(
                to,
                format!("((_ to_fp {}) RNE {})", float_sort(to), extend(signed, 2, &self.bits(a))),
            ),
            Conversion::ToInt { from, width, signed } => {
                let (value, magnitude) = (self.float(from, a), width - u32::from(signed));
                let limit = format!(
                    "((_ to_fp {}) {})",
                    float_sort(from),
                    number(from.width(), from.narrow(2f64.powi(magnitude as i32)).into())
                );
                let most = ones(width) >> u32::from(signed);
                let (floor, least) = if signed {
                    (format!("(fp.neg {limit})"), !most)
                } else {
                    (format!("(_ +zero {})", float_sort(from)), 0)
                };
                let exact = format!(
                    "((_ extract {} 0) ((_ fp.to_sbv {}) RTZ {value}))",
                    width - 1,
                    width + 2
                );
                let [zero, most, least] = [0, most, least].map(|value| number(width, value));
                as_truth(
                    width,
                    format!(
                        "(ite (fp.isNaN {value}) {zero} (ite (fp.geq {value} {limit}) {most} (ite (fp.leq {value} {floor}) {least} {exact})))"
                    ),
                )
            }
        }
    }

    /// Each byte is that of the newest layer that holds it, or else the initial one.
    fn read(&mut self, Node { kind, width, args }: &Node) -> String {
        let terms = self.terms;
        let pointer = terms.width(args[0]);
        let (size, function, result) = match *kind {
            Kind::ReadsPoison(size) => (size, "poisoned", 1),
            _ => (width / 8, "memory", 8),
        };
        let mut layers: Vec<_> =
            std::iter::successors(args.get(1), |&&layer| terms[layer].args.get(4)).collect();
        let contents = layers.pop_if(|lowest| terms[**lowest].kind != Kind::Layer);
        let function =
            function.to_owned() + &contents.map_or(String::new(), |&contents| self.name(contents));
        self.declarations.insert(format!(
            "(declare-fun {function} ({}) {})",
            sort(pointer),
            sort(result)
        ));
        let bytes = (0..size).rev().map(|index| {
            let mut text = format!(
                "(let ((a (bvadd {} {}))) ",
                self.name(args[0]),
                number(pointer, index.into())
            );
            let mut open = 1;
            for &&layer in &layers {
                let [guard, address, bits, poison] =
                    [0, 1, 2, 3].map(|index| self.name(terms[layer].args[index]));
                let stored = terms.width(terms[layer].args[2]) / 8;
                let mut case = |test: String, value: &str| {
                    write!(text, "(ite (and {guard} {test}) {value} ").expect("a string grows");
                    open += 1;
                };
                if result == 1 {
                    case(
                        format!("(bvult (bvsub a {address}) {})", number(pointer, stored.into())),
                        &poison,
                    );
                    continue;
                }
                for byte in 0..stored {
                    case(
                        format!("(= (bvsub a {address}) {})", number(pointer, byte.into())),
                        &format!("((_ extract {} {}) {bits})", 8 * byte + 7, 8 * byte),
                    );
                }
            }
            format!("{text}({function} a){}", ")".repeat(open))
        });
        let bytes = bytes.collect::<Vec<_>>().join(" ");
        if size == 1 {
            bytes
        } else {
            format!("({} {bytes})", if result == 1 { "or" } else { "concat" })
        }
    }
}

fn extend(signed: bool, by: u32, bits: &str) -> String {
    format!("((_ {}_extend {by}) {bits})", if signed { "sign" } else { "zero" })
}

fn count(op: BitOp, width: u32, a: &str) -> String {
    let bit = |index: u32| format!("((_ extract {index} {index}) {a})");
    let first_set = |rest: String, (position, index): (u32, u32)| {
        format!("(ite (= {} #b1) {} {rest})", bit(index), number(width, position.into()))
    };
    let joined = |parts: Vec<String>| {
        if parts.len() == 1 { parts.concat() } else { format!("(concat {})", parts.join(" ")) }
    };
    match op {
        BitOp::CountOnes => (0..width).fold(number(width, 0), |sum, index| {
            format!("(bvadd {sum} {})", extend(false, width - 1, &bit(index)))
        }),
        BitOp::LeadingZeros => (0..width)
            .map(|index| (width - 1 - index, index))
            .fold(number(width, width.into()), first_set),
        BitOp::TrailingZeros => (0..width)
            .rev()
            .map(|index| (index, index))
            .fold(number(width, width.into()), first_set),
        BitOp::SwapBytes => joined(
            (0..width / 8)
                .map(|byte| format!("((_ extract {} {}) {a})", 8 * byte + 7, 8 * byte))
                .collect(),
        ),
        BitOp::ReverseBits => joined((0..width).map(bit).collect()),
    }
}
