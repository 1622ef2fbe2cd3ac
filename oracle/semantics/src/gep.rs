//! The address arithmetic of `getelementptr`. Each judge checks `inbounds` against its own memory.

use lanehunt_ir::{Flags, IntPredicate};

use crate::{Computed, Domain, IntOp, integer};

/// A `getelementptr` part of the way through its indices.
pub struct Walk<D: Domain> {
    /// Poison where the offsets break a flag, or else the address does.
    pub address: Computed<D>,
    /// The first of those causes alone, for a judge that knows the address to stay in one object.
    pub offsets_wrap: D::Bool,
    /// The sum of the offsets so far.
    total: Option<D::Bits>,
    width: u32,
    /// `nusw` and `nuw`, as the `nsw` and `nuw` that they put on the offset arithmetic.
    wrap: Flags,
}

impl<D: Domain> Walk<D> {
    #[inline(always)]
    pub fn new(d: &mut D, flags: Flags, width: u32, base: D::Bits) -> Self {
        let mut wrap = flags & Flags::NUW;
        wrap.set(Flags::NSW, flags.intersects(Flags::NUSW | Flags::INBOUNDS));
        Self {
            address: Computed::defined(d, base),
            offsets_wrap: d.truth(false),
            total: None,
            width,
            wrap,
        }
    }

    /// Adds `index * scale` to the address, and returns that offset.
    #[inline(always)]
    pub fn step(&mut self, d: &mut D, index: D::Bits, index_width: u32, scale: u64) -> D::Bits {
        let (width, wrap) = (self.width, self.wrap);
        let index = integer::resize(
            d,
            true,
            if index_width > width { wrap } else { Flags::empty() },
            index_width,
            width,
            index,
        );
        let scale = d.constant(width, scale.into());
        let offset = integer::binary(d, IntOp::Mul, wrap, width, index.bits, scale);
        let mut next = integer::binary(
            d,
            IntOp::Add,
            wrap & Flags::NUW,
            width,
            self.address.bits,
            offset.bits,
        );
        let (before, after) = (self.address.bits, next.bits);
        next.poison_if(d, wrap.contains(Flags::NSW), |d| {
            // The address is unsigned and the offset signed: it must move the way that the offset points.
            let fell = d.compare(IntPredicate::Ult, width, after, before);
            let negative = d.is_negative(width, offset.bits);
            let (fell, negative) = (d.bit(fell), d.bit(negative));
            d.compare(IntPredicate::Ne, 1, fell, negative)
        });
        let total = match self.total {
            Some(total) => integer::binary(d, IntOp::Add, wrap, width, total, offset.bits),
            None => offset,
        };
        for poison in [index.poison, offset.poison, total.poison] {
            self.offsets_wrap = d.or(self.offsets_wrap, poison);
        }
        for poison in [self.address.poison, self.offsets_wrap] {
            next.poison = d.or(next.poison, poison);
        }
        (self.address, self.total) = (next, Some(total.bits));
        offset.bits
    }
}
