//! What each LLVM operation computes, over any value domain.
//!
//! There are three layers, and every judge uses all of them:
//!
//! - [`Lowering`] turns an instruction or an intrinsic call into an [`Action`];
//! - [`evaluate`] says how a [`Pure`] action combines lanes, over any [`Lanes`];
//! - [`apply`] says what one lane computes and when it is poison, over any [`Domain`].
//!
//! Control flow and memory are left to each judge.

mod action;
mod atomic;
mod claim;
mod contract;
mod domain;
pub mod float;
pub mod gep;
pub mod integer;
mod intrinsics;
mod lanes;

mod lower;
mod lower_call;
mod markers;
mod promise;
mod rule;
mod shape;
mod softfloat;
pub mod tbaa;
mod vector;
mod word;
mod x86;

pub use action::*;
pub use atomic::Update;
pub use claim::*;
pub use contract::*;
pub use domain::*;
pub use intrinsics::{intrinsic_stem, intrinsic_stems};
pub use lanes::*;
pub use lower::Lowering;
pub use markers::{marked_allocas, repeated_declarations};
pub use promise::{Promise, Promises};
pub use rule::*;
pub use shape::*;
pub use vector::{evaluate, repack};
pub use word::{Word64, Word128};
pub use x86::X86;

/// A construct that has no model, by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported(pub String);
