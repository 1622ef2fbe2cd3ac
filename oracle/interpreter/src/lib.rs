//! A UB-aware interpreter for LLVM IR.
//!
//! A [`Machine`] decodes each function once and runs it on many [`Input`]s. Most operations have
//! a fast form for operands that are plain bits or poison; anything else takes the general form,
//! which alone decides undefined behaviour and tracks what depends on a choice.
//!
//! A run makes one choice wherever LLVM allows several, and marks what follows from it as
//! [`State::LOOSE`]. So a lane without that mark, in a run that is not [`Choices::unsettled`], is
//! the same under every choice: that is what lets one run of the source refute a target.
//!
//! Make a machine from a module's [`Shapes`](lanehunt_semantics::Shapes), and call [`Machine::run`].
//! `lanehunt_refine::run` does that for arguments that are written as text.

mod access;
mod arithmetic;
mod bulk;
mod calls;
mod cells;
mod choices;
mod claims;
mod code;
mod conflicts;
mod constants;
mod decode;
mod execute;
mod external;
mod fast;
mod floats;
mod input;
mod lane;
mod loops;
mod machine;
mod objects;
mod pages;
mod records;
mod registers;
mod stop;
mod trace;
mod walk;

pub use choices::Choices;
pub use conflicts::{Conflict, Conflicts};
pub use external::Event;
pub use input::*;
pub use lane::{Lane, Provenance, State};
pub use machine::{Machine, Settings};
pub use objects::StackUse;
pub use pages::Byte;
pub use stop::*;
pub use trace::{Flow, Step};
