//! Proves that a target function refines its source.
//!
//! # Why a proof holds
//!
//! Both sides are run on terms, with the interpreter's own lane rules. What the source needs in
//! order to be defined is assumed. What the target needs, and that its result and memory refine the
//! source's, are goals. A goal is shown by the shape of its terms, or else by Z3.
//!
//! Wherever the encoding is not exact, it errs one way: the source is given fewer behaviours and
//! more defined inputs, the target more behaviours, and a query fewer premises. Each of those can
//! lose a proof, and can give a model that is no fault, but cannot make a wrong target right. So a
//! proof stands by itself, and a model counts only once the interpreter has replayed it.
//!
//! Calls are followed into their bodies, each side into its own. Loops are unrolled.
//! The integer arguments that bound them are fixed to each small value in turn,
//! which makes addresses a base and a constant; the result then says which values those were. The
//! module `induction` then tries to cover every trip count, and has an argument of its own.

mod access;
mod actions;
mod aliasing;
mod attempts;
mod audit;
mod bounds;
mod bulk;
mod calls;
mod case;
mod execute;
mod facts;
mod floats;
mod flow;
mod goals;
mod induction;
mod lanes;
mod layers;
mod memory;
mod model;
mod program;
mod prove;
mod refinement;
mod rewrite;
mod roots;
mod smtlib;
mod solver;
mod stack;
mod terms;
mod volatile;

pub use induction::Failure;
pub use prove::{Limits, Outcome, Proof, Task, prove, prove_by_induction};
pub use solver::{Solver, keep_queries_in};
