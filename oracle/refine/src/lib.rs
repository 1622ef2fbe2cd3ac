//! Decides whether a target function refines its source.

mod pair;
mod verdict;
mod witness;

pub use pair::*;
pub use verdict::*;
pub use witness::*;
