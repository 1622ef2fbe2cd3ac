//! Reads the prices and remarks that LLVM writes to standard error.

use std::fmt::{self, Display, Formatter};

use crate::Price;

/// Remarks do not name their function. This pass does, in one line, so it goes before the others.
pub const MARKER_PASS: &str = "print<assumptions>";
const MARKER: &str = "Cached assumptions for function: ";

/// What LLVM said about one function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub function: String,
    pub remarks: Vec<Remark>,
    /// One for each instruction, in their printed order.
    pub prices: Vec<Price>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remark {
    /// SLP vectorized a tree. A forced one can have a negative saving. A `list` is one whose
    /// roots are neither stores nor a reduction: they may be a chain of insertelements.
    Tree { saving: i64, list: bool },
    /// A loop was vectorized, or with a width of 1 only interleaved.
    Loop { width: Width, interleave: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Width {
    pub lanes: u32,
    pub scalable: bool,
}

impl Width {
    pub const SCALAR: Self = Self { lanes: 1, scalable: false };
}

impl Display for Width {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.scalable { "vscale x " } else { "" }, self.lanes)
    }
}

fn number_after<T: std::str::FromStr>(text: &str, words: &str) -> Option<T> {
    text.split_once(words)?.1.split([' ', ',', ')']).next()?.parse().ok()
}

impl Remark {
    pub fn vectorizes(&self) -> bool {
        !matches!(self, Self::Loop { width: Width::SCALAR, .. })
    }

    /// The remark on one line of LLVM's log, if it tells of a success.
    pub fn read(line: &str) -> Option<Self> {
        let text = line.strip_prefix("remark: ")?;
        if text.contains(" and with tree size ") {
            let cost: i64 = number_after(text, " with cost ")?;
            let list = text.contains(": SLP vectorized");
            return Some(Self::Tree { saving: cost.checked_neg()?, list });
        }
        let interleave = number_after(text, "interleaved count: ")?;
        let width = match number_after(text, "vectorization width: vscale x ") {
            Some(lanes) => Width { lanes, scalable: true },
            None => number_after(text, "vectorization width: ")
                .map_or(Width::SCALAR, |lanes| Width { lanes, scalable: false }),
        };
        Some(Self::Loop { width, interleave })
    }
}

fn read_price(line: &str) -> Option<Price> {
    let (cost, text) = line.strip_prefix("Cost Model: ")?.split_once(" for instruction: ")?;
    Some(Price { cost: number_after(cost, "cost of "), text: text.trim().to_owned() })
}

/// The listings of a run that began each function with [`MARKER_PASS`], in their order.
pub fn read_listings(log: &str) -> Vec<Listing> {
    let mut listings: Vec<Listing> = Vec::new();
    for line in log.lines() {
        if let Some(function) = line.strip_prefix(MARKER) {
            listings.push(Listing { function: function.to_owned(), ..Listing::default() });
        } else if let Some(listing) = listings.last_mut() {
            listing.prices.extend(read_price(line));
            listing.remarks.extend(Remark::read(line));
        }
    }
    listings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarks_and_prices_go_to_the_function_named_last() {
        let listings = read_listings(
            "Cached assumptions for function: f\n\
             remark: a.c:3:1: Stores SLP vectorized with cost -5 and with tree size 4\n\
             Cost Model: Found an estimated cost of 12 for instruction:   %x = load i8, ptr %p\n\
             Cached assumptions for function: g\n\
             remark: <unknown>:0:0: vectorized loop (vectorization width: vscale x 4, interleaved count: 2)\n\
             remark: <unknown>:0:0: interleaved loop (interleaved count: 4)\n\
             remark: <unknown>:0:0: loop not vectorized\n\
             Cost Model: Invalid cost for instruction:   ret void\n",
        );
        let [f, g] = &listings[..] else { panic!("{listings:?}") };
        assert_eq!(f.remarks, [Remark::Tree { saving: 5, list: false }]);
        assert_eq!(f.prices, [Price { cost: Some(12), text: "%x = load i8, ptr %p".into() }]);
        let scalable = Remark::Loop { width: Width { lanes: 4, scalable: true }, interleave: 2 };
        assert_eq!(g.remarks, [scalable, Remark::Loop { width: Width::SCALAR, interleave: 4 }]);
        assert_eq!(g.prices[0].cost, None);
    }
}
