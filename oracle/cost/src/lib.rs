//! Judges a vectorizer's cost model from outside.
//!
//! Nothing here runs LLVM. Each check takes what LLVM printed (IR, prices, remarks, assembly or a
//! machine model's figures) and adds to an [`Appraisal`]. A check that needs more of LLVM's word
//! writes the input to ask with, and reads the answer.
//!
//! [`read_listings`] reads LLVM's log, and a [`Code`] joins a function to its [`Listing`]. The checks,
//! such as [`slp::check`], take one from before the pass and one from after it.
//! `lanehunt_hunt::Appraiser` runs LLVM and all of them.

mod appraisal;
mod assembly;
mod code;
mod display;
mod log;
pub mod loops;
pub mod model;
pub mod native;
mod sample;
pub mod slp;
pub mod splat;
pub mod split;
pub mod uniform;

pub use appraisal::*;
pub use code::Code;
pub use log::{Listing, MARKER_PASS, Remark, Width, read_listings};
