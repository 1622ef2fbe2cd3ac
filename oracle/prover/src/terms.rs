//! Hash-consed bit-vector terms. A term of one bit is a truth value.

use std::ops::Index;

use indexmap::IndexSet;
use lanehunt_ir::{FloatPredicate, IntPredicate};
use lanehunt_semantics::{BitOp, Conversion, Domain, FloatOp, Format, IntOp, Scalar};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

pub const FALSE: Term = Term(0);
pub const TRUE: Term = Term(1);

impl Term {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Args = SmallVec<[Term; 4]>;

/// What a variable stands for. With its arguments, which only name it, this makes it unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknown {
    Argument(u32),
    ArgumentPoison(u32),

    /// Where a global starts.
    Start(u32),
    /// How far into its object a pointer is, and the object's size.
    Offset(u32),
    Size(u32),
    /// The how-manieth choice of its kind, and whether it is the source's alone.
    Choice {
        what: Choice,
        /// Tells apart the runs of an iteration that are not part of one another.
        run: u32,
        count: u32,
        of_source: bool,
    },
    /// A part of what a volatile load finds, by the number of that access.
    Device {
        number: u32,
        part: u32,
    },
    /// A count of turns or iterations, and anything else that a loop may have come to hold.
    Turn(u32),
    State(u32),
    /// The policy of `get.vector.length`.
    EvenSplit,
    /// Stands in for something that is not encoded.
    Anything(u32),
    /// Whether some order of some sum breaks a flag, by the flag's bits.
    RegroupingBreaks(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Choice {
    Freeze,
    Undef,
    NanBits,
    ZeroSign,
    Fusion,
    Signalling,
    StackAddress,
    /// A lane of a partial reduction.
    Share,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The low and high halves.
    Const(u64, u64),
    Var(Unknown),
    /// A constant, then a coefficient and a term for each addend.
    Sum,
    Product,
    And,
    Or,
    Xor,
    Not,
    Extremum {
        signed: bool,
        greatest: bool,
    },
    /// Any operation before it is rewritten; afterwards, divisions and variable shifts.
    Binary(IntOp),
    Overflows {
        op: IntOp,
        signed: bool,
    },
    Equal,
    Less {
        signed: bool,
    },
    Ite,
    Extract {
        low: u8,
    },
    Extend {
        signed: bool,
    },
    /// The high part, then the low.
    Concat,
    Bits(BitOp),
    /// A NaN result is the preferred quiet one.
    Float(FloatOp, Format),
    /// `Oeq`, `Olt` or `Uno`.
    FloatCompare(FloatPredicate, Format),
    Convert(Conversion),
    /// A sum or product of floats in whichever order LLVM picks.
    Regrouped(FloatOp, Format),
    /// `minimum` or `maximum` of any number of floats, or their forms that ignore a NaN.
    FloatExtremum {
        greatest: bool,
        propagates: bool,
        format: Format,
    },
    /// Address, start, size: whether the address is in the object or at its end.
    Within,
    /// Guard, address, bits, poison, then the layer below if there is one: memory after a store.
    Layer,
    /// Address, then the top layer if there is one. The lowest may be an unknown, which names other
    /// contents than the first.
    Read,
    /// Whether any of this many bytes that a `Read` of the same arguments gives is poison.
    ReadsPoison(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub width: u8,
    pub args: Args,
}

/// What is worked out for each term when it is made.
#[derive(Clone, Copy)]
pub struct Traits {
    /// Bounds on its signed value.
    pub least: i128,
    pub most: i128,
    pub negation: Option<Term>,
}

pub struct Terms {
    nodes: IndexSet<Node, FxBuildHasher>,
    pub(crate) traits: Vec<Traits>,
    depths: Vec<u32>,
    pub deepest: u32,
    /// Grows with the time spent.
    pub work: u64,
    pub(crate) extracts: FxHashMap<(Term, u8, u8), Term>,
    /// When set, each rewrite is listed here: the term as it was asked for, and what it became.
    pub audit: Option<Vec<(Term, Term)>>,
    /// What the next `fmuladd` takes for [`Domain::fuses`].
    pub fusion: Term,
}

impl Default for Terms {
    fn default() -> Self {
        let mut terms = Self {
            nodes: IndexSet::with_capacity_and_hasher(1024, FxBuildHasher),
            traits: Vec::with_capacity(1024),
            depths: Vec::with_capacity(1024),
            deepest: 0,
            work: 0,
            extracts: FxHashMap::default(),
            audit: None,
            fusion: FALSE,
        };
        for bit in [0, 1] {
            terms.intern(Kind::Const(bit, 0), 1, &[]);
        }
        terms
    }
}

impl Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }
}

pub fn ones(width: u32) -> u128 {
    Scalar::Int(width as u8).ones()
}

pub fn signed(width: u32, bits: u128) -> i128 {
    Scalar::Int(width as u8).signed(bits)
}

impl Terms {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn width(&self, term: Term) -> u32 {
        self[term].width.into()
    }

    pub fn value(&self, term: Term) -> Option<u128> {
        match self[term].kind {
            Kind::Const(low, high) => Some(u128::from(high) << 64 | u128::from(low)),
            _ => None,
        }
    }

    /// The term exactly as given.
    pub fn intern(&mut self, kind: Kind, width: u32, args: &[Term]) -> Term {
        self.work += 1 + args.len() as u64 / 8;
        let (index, is_new) =
            self.nodes.insert_full(Node { kind, width: width as u8, args: Args::from_slice(args) });
        if is_new {
            let (least, most) = self.bounds(&self.nodes[index]);
            self.traits.push(Traits { least, most, negation: None });
            let depth = args.iter().map(|arg| self.depths[arg.index()] + 1).max().unwrap_or(0);
            self.depths.push(depth);
            self.deepest = self.deepest.max(depth);
        }
        Term(index as u32)
    }

    /// A term equal to the one given, in a form that equal terms tend to share.
    pub fn make(&mut self, kind: Kind, width: u32, args: &[Term]) -> Term {
        let rewritten = self.rewrite(kind, width, args);
        if self.audit.is_some() {
            let asked = self.intern(kind, width, args);
            self.audit
                .iter_mut()
                .filter(|_| asked != rewritten)
                .for_each(|audit| audit.push((asked, rewritten)));
        }
        rewritten
    }

    pub fn var(&mut self, unknown: Unknown, width: u32, name: &[Term]) -> Term {
        self.intern(Kind::Var(unknown), width, name)
    }

    /// An unknown that no term holds yet.
    pub fn fresh(&mut self, kind: fn(u32) -> Unknown, width: u32) -> Term {
        self.var(kind(self.len() as u32), width, &[])
    }

    /// Whether an unknown stands for a choice, which may have an old name and yet be made anew.
    pub fn is_chosen(&self, leaf: Term) -> bool {
        matches!(self[leaf].kind, Kind::Var(Unknown::Choice { .. } | Unknown::Anything(_)))
    }

    pub fn is_turn(&self, term: Term) -> bool {
        matches!(self[term].kind, Kind::Var(Unknown::Turn(_)))
    }

    pub fn all(&mut self, conditions: &[Term]) -> Term {
        self.make(Kind::And, 1, conditions)
    }

    pub fn any(&mut self, conditions: &[Term]) -> Term {
        self.make(Kind::Or, 1, conditions)
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        self.make(Kind::Equal, 1, &[a, b])
    }

    pub fn extract(&mut self, low: u32, width: u32, a: Term) -> Term {
        self.make(Kind::Extract { low: low as u8 }, width, &[a])
    }

    pub fn plus(&mut self, a: Term, offset: u64) -> Term {
        if offset == 0 { a } else { self.int_with(IntOp::Add, self.width(a), a, offset.into()) }
    }

    /// The parts of a term that is an `And` or an `Or` of truth values, or else the term alone.
    pub fn parts(&self, kind: Kind, term: Term) -> Args {
        let neutral = if kind == Kind::And { TRUE } else { FALSE };
        match &self[term] {
            _ if term == neutral => Args::new(),
            node if node.kind == kind => node.args.clone(),
            _ => Args::from_slice(&[term]),
        }
    }
}

impl Domain for Terms {
    type Bits = Term;
    type Bool = Term;

    fn constant(&mut self, width: u32, value: u128) -> Term {
        let value = value & ones(width);
        if width == 1 {
            Term(value as u32)
        } else {
            self.intern(Kind::Const(value as u64, (value >> 64) as u64), width, &[])
        }
    }

    fn truth(&mut self, value: bool) -> Term {
        Term(value.into())
    }

    fn not(&mut self, a: Term) -> Term {
        self.traits[a.index()].negation.unwrap_or_else(|| self.make(Kind::Not, 1, &[a]))
    }

    fn and(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            (TRUE, other) | (other, TRUE) => other,
            _ => self.all(&[a, b]),
        }
    }

    fn or(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            (FALSE, other) | (other, FALSE) => other,
            _ => self.any(&[a, b]),
        }
    }

    fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if then == otherwise {
            then
        } else {
            self.make(Kind::Ite, self.width(then), &[condition, then, otherwise])
        }
    }

    fn bit(&mut self, condition: Term) -> Term {
        condition
    }

    fn int(&mut self, op: IntOp, width: u32, a: Term, b: Term) -> Term {
        self.make(Kind::Binary(op), width, &[a, b])
    }

    fn overflows(&mut self, op: IntOp, signed: bool, _: u32, a: Term, b: Term) -> Term {
        self.make(Kind::Overflows { op, signed }, 1, &[a, b])
    }

    fn compare(&mut self, predicate: IntPredicate, _: u32, a: Term, b: Term) -> Term {
        use IntPredicate::*;
        let less = Kind::Less { signed: matches!(predicate, Slt | Sle | Sgt | Sge) };
        let holds = match predicate {
            Eq | Ne => self.equal(a, b),
            Ult | Slt | Uge | Sge => self.make(less, 1, &[a, b]),
            Ugt | Sgt | Ule | Sle => self.make(less, 1, &[b, a]),
        };
        if matches!(predicate, Ne | Uge | Sge | Ule | Sle) { self.not(holds) } else { holds }
    }

    fn resize(&mut self, from: u32, to: u32, signed: bool, a: Term) -> Term {
        match to.cmp(&from) {
            std::cmp::Ordering::Less => self.extract(0, to, a),
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Greater => self.make(Kind::Extend { signed }, to, &[a]),
        }
    }

    fn bits(&mut self, op: BitOp, width: u32, a: Term) -> Term {
        self.make(Kind::Bits(op), width, &[a])
    }

    fn float(&mut self, op: FloatOp, format: Format, operands: [Term; 3]) -> Term {
        let rule = lanehunt_semantics::Rule::plain(
            lanehunt_semantics::LaneOp::Float(op),
            Scalar::Float(format),
        );
        self.make(Kind::Float(op, format), format.width(), &operands[..rule.arity()])
    }

    fn float_compare(
        &mut self,
        predicate: FloatPredicate,
        format: Format,
        a: Term,
        b: Term,
    ) -> Term {
        // One that accepts unordered operands is the negation of one that does not.
        let is_negated = predicate as u8 & 8 != 0;
        let accepted = if is_negated { !(predicate as u8) & 7 } else { predicate as u8 };
        let mut relation =
            |predicate, args: [Term; 2]| self.make(Kind::FloatCompare(predicate, format), 1, &args);
        let holds = if accepted == 7 {
            let unordered = relation(FloatPredicate::Uno, [a, b]);
            self.not(unordered)
        } else {
            let relations = [
                (1, FloatPredicate::Oeq, [a, b]),
                (2, FloatPredicate::Olt, [b, a]),
                (4, FloatPredicate::Olt, [a, b]),
            ];
            let cases: Args = relations
                .into_iter()
                .filter(|(bit, ..)| accepted & bit != 0)
                .map(|(_, predicate, args)| relation(predicate, args))
                .collect();
            self.any(&cases)
        };
        if is_negated { self.not(holds) } else { holds }
    }

    fn convert(&mut self, conversion: Conversion, a: Term) -> Term {
        let width = match conversion {
            Conversion::Float { to, .. } | Conversion::FromInt { to, .. } => to.width(),
            Conversion::ToInt { width, .. } => width,
        };
        self.make(Kind::Convert(conversion), width, &[a])
    }

    fn fuses(&mut self) -> Term {
        self.fusion
    }
}
