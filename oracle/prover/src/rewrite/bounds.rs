//! Bounds on the signed value of a term.

use lanehunt_semantics::{BitOp, IntOp};

use crate::terms::{Kind, Node, Term, Terms, ones, signed};

pub type Bounds = (i128, i128);

pub fn widest(width: u32) -> Bounds {
    let most = (ones(width) >> 1) as i128;
    (-most - 1, most)
}

/// Bounds on the exact sum, difference or product.
pub fn exact(op: IntOp, (a, b): Bounds, (c, d): Bounds) -> Option<Bounds> {
    match op {
        IntOp::Add => a.checked_add(c).zip(b.checked_add(d)),
        IntOp::Sub => a.checked_sub(d).zip(b.checked_sub(c)),
        _ => {
            let corners =
                [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
            corners.into_iter().min().zip(corners.into_iter().max())
        }
    }
}

impl Terms {
    pub(crate) fn signed_bounds(&self, term: Term) -> Bounds {
        (self.traits[term.index()].least, self.traits[term.index()].most)
    }

    /// `None` where they do not fit the type of bounds.
    pub(crate) fn unsigned_bounds(&self, term: Term) -> Option<Bounds> {
        let (bounds @ (least, most), all) =
            (self.signed_bounds(term), i128::try_from(ones(self.width(term))).ok());
        match (least >= 0, most < 0) {
            (true, _) => Some(bounds),
            (_, true) => all.map(|all| (least + all + 1, most + all + 1)),
            _ => all.map(|all| (0, all)),
        }
    }

    /// Whether a sum or a product cannot wrap.
    pub(crate) fn is_exact(&self, term: Term) -> bool {
        self.proven_bounds(&self[term]).is_some()
    }

    pub(crate) fn bounds(&self, node: &Node) -> Bounds {
        self.proven_bounds(node).unwrap_or_else(|| widest(node.width.into()))
    }

    fn proven_bounds(&self, Node { kind, width, args }: &Node) -> Option<Bounds> {
        let (width, of) = (u32::from(*width), |&arg: &Term| self.signed_bounds(arg));
        let hull =
            |args: &[Term]| args.iter().map(of).reduce(|(a, b), (c, d)| (a.min(c), b.max(d)));
        let found = match *kind {
            Kind::Const(low, high) => Some(signed(width, u128::from(high) << 64 | u128::from(low)))
                .map(|value| (value, value)),
            _ if width == 1 => None,
            Kind::Extend { signed: true } => Some(of(&args[0])),
            Kind::Extend { signed: false } => self.unsigned_bounds(args[0]),
            Kind::Extract { low } => {
                Some(of(&args[0])).map(|(least, most)| (least >> low, most >> low))
            }
            Kind::Ite => hull(&args[1..]),
            Kind::Extremum { signed: true, greatest } => {
                args.iter().map(of).reduce(|(a, b), (c, d)| {
                    if greatest { (a.max(c), b.max(d)) } else { (a.min(c), b.min(d)) }
                })
            }
            Kind::And | Kind::Extremum { signed: false, greatest: false } => args
                .iter()
                .map(of)
                .filter(|bounds| bounds.0 >= 0)
                .map(|bounds| bounds.1)
                .min()
                .map(|most| (0, most)),
            Kind::Extremum { .. } => hull(args),
            Kind::Or | Kind::Xor => hull(args)
                .filter(|bounds| bounds.0 >= 0)
                .map(|(_, most)| (0, i128::MAX >> (most.leading_zeros() - 1))),
            Kind::Bits(BitOp::CountOnes | BitOp::LeadingZeros | BitOp::TrailingZeros) => {
                Some((0, width.into()))
            }
            Kind::Product => args
                .iter()
                .map(of)
                .try_fold((1, 1), |product, factor| exact(IntOp::Mul, product, factor)),
            Kind::Sum => args[1..].chunks(2).try_fold(of(&args[0]), |sum, addend| {
                exact(IntOp::Add, sum, exact(IntOp::Mul, of(&addend[0]), of(&addend[1]))?)
            }),
            _ => None,
        };
        let (least, most) = widest(width);
        found.filter(|found| least <= found.0 && found.1 <= most)
    }
}
