//! Builds random terms at small widths, and has Z3 check every rewrite that they go through.

use lanehunt_ir::{FloatPredicate, IntPredicate};
use lanehunt_semantics::{BitOp, Conversion, Domain, FloatOp, Format, IntOp, Rounding};

use crate::Solver;
use crate::audit::audit;
use crate::goals::Asker;
use crate::terms::{Kind, Term, Terms, Unknown};

const WIDTHS: [u32; 4] = [1, 2, 4, 7];

struct Builder {
    t: Terms,
    rng: fastrand::Rng,
    /// Rules fire where terms share parts, so parts are used again.
    made: Vec<Term>,
}

impl Builder {
    fn new(seed: u64) -> Self {
        let mut t = Terms::default();
        t.audit = Some(Vec::new());
        Self { t, rng: fastrand::Rng::with_seed(seed), made: Vec::new() }
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn term(&mut self, width: u32, depth: u32) -> Term {
        let earlier: Vec<_> = self
            .made
            .iter()
            .copied()
            .rev()
            .filter(|&term| self.t.width(term) == width)
            .take(4)
            .collect();
        let term = match self.rng.u8(..8) {
            0 | 1 if !earlier.is_empty() => self.pick(&earlier),
            2 => {
                let (any, power) = (self.rng.u128(..), 1 << self.rng.u32(..width));
                let value = self.pick(&[0, 1, u128::MAX, any, power, power - 1]);
                self.t.constant(width, value)
            }
            _ if depth == 0 => self.t.var(Unknown::Argument(self.rng.u32(..3)), width, &[]),
            _ => self.operation(width, depth - 1),
        };
        self.made.push(term);
        term
    }

    fn operation(&mut self, width: u32, depth: u32) -> Term {
        use IntOp::*;
        use IntPredicate::*;
        let (other, signed) = (self.pick(&WIDTHS), self.rng.bool());
        let predicate = self.pick(&[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]);
        let kind = self.rng.u8(..if width == 1 { 15 } else { 11 });
        let [a, b] = [(); 2].map(|()| self.term(if kind >= 8 { other } else { width }, depth));
        match kind {
            0..=4 => {
                let op = self.pick(&[
                    Add, Add, Sub, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, UDiv, SDiv, URem, SRem,
                ]);
                self.t.int(op, width, a, b)
            }
            5 => {
                let condition = self.term(1, depth);
                self.t.choose(condition, a, b)
            }
            6 => {
                let condition = self.t.compare(predicate, width, a, b);
                self.t.choose(condition, a, b)
            }
            7 => {
                let op = self.pick(&[
                    BitOp::CountOnes,
                    BitOp::LeadingZeros,
                    BitOp::TrailingZeros,
                    BitOp::ReverseBits,
                ]);
                self.t.bits(op, width, a)
            }
            8 | 9 => self.t.resize(other, width, signed, a),
            10 => {
                let joined = self.t.make(Kind::Concat, 2 * other, &[a, b]);
                let low = self.rng.u32(..2 * other);
                let part = self.t.extract(low, 2 * other - low, joined);
                self.t.resize(2 * other - low, width, signed, part)
            }
            11 => {
                let op = self.pick(&[Add, Sub, Mul]);
                self.t.overflows(op, signed, other, a, b)
            }
            _ => self.t.compare(predicate, other, a, b),
        }
    }
}

fn flaw(t: &mut Terms, solver: &mut Solver) -> Option<String> {
    solver.version().unwrap();
    let mut asker = Asker::new(std::mem::take(solver), 80_000_000, u64::MAX);
    let flaw = audit(t, &mut asker);
    *solver = asker.solver;
    flaw
}

#[test]
fn rewrites_of_integers_are_identities() {
    let mut solver = Solver::default();
    let rounds = std::env::var("LANEHUNT_PROGRAMS").map_or(40, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mut builder = Builder::new(seed);
        for width in WIDTHS.repeat(6) {
            builder.term(width, 3);
        }
        assert!(builder.t.audit.as_ref().unwrap().len() > 10);
        assert_eq!(flaw(&mut builder.t, &mut solver), None, "seed {seed}");
    }
}

/// Folding uses the interpreter's arithmetic, so this also holds that against Z3's.
#[test]
fn rewrites_of_floats_are_identities() {
    let (mut builder, format) = (Builder::new(0), Format::Half);
    let unknowns = [0, 1].map(|index| builder.t.var(Unknown::Argument(index), 16, &[]));
    let edges = [
        0, 0x8000, 1, 0x3c00, 0x4100, 0xd800, 0x57f8, 0x5bfc, 0x7bff, 0x7c00, 0xfc00, 0x7d00,
        0x7e00,
    ];
    for round in 0..200 {
        let [a, b, c] = [(); 3].map(|()| {
            let (edge, any) = (builder.pick(&edges), builder.rng.u128(..));
            let bits = builder.pick(&[edge, edge, any]);
            builder.t.constant(16, bits)
        });
        let op = builder.pick(&[
            FloatOp::Add,
            FloatOp::Sub,
            FloatOp::Mul,
            FloatOp::Div,
            FloatOp::Fma,
            FloatOp::Sqrt,
            FloatOp::Round(Rounding::NearestAway),
        ]);
        let (t, signed) = (&mut builder.t, round % 2 == 0);
        t.float(op, format, [a, b, c]);
        t.float_compare(FloatPredicate::Ule, format, a, b);
        t.convert(
            Conversion::ToInt {
                from: format,
                width: [8, 8, 1, 32][round % 4],
                signed: round % 3 == 0,
            },
            a,
        );
        t.convert(Conversion::FromInt { width: 16, signed, to: format }, b);
        t.convert(Conversion::Float { from: format, to: Format::BFloat }, c);
    }
    let t = &mut builder.t;
    t.float_compare(FloatPredicate::Oeq, format, unknowns[1], unknowns[0]);
    t.float(FloatOp::Sub, format, [unknowns[1], unknowns[0], unknowns[0]]);
    for (extends, signed) in [(false, false), (false, true), (true, false), (true, true)] {
        let narrow = t.extract(0, 5, unknowns[0]);
        let wide = t.resize(5, 9, extends, narrow);
        t.convert(Conversion::FromInt { width: 9, signed, to: format }, wide);
    }
    assert_eq!(flaw(t, &mut Solver::default()), None);
}

#[test]
fn the_audit_refutes_a_wrong_rewrite() {
    let mut t = Terms::default();
    let x = t.var(Unknown::Argument(0), 4, &[]);
    let [logical, arithmetic] = [IntOp::LShr, IntOp::AShr].map(|op| t.int_with(op, 4, x, 1));
    t.audit = Some(vec![(logical, arithmetic)]);
    assert!(flaw(&mut t, &mut Solver::default()).is_some());
}
