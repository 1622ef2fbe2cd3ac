//! Decides whether a target function refines its source.
//!
//! [`check`] searches for an input on which the source is defined and the target does something
//! that no choice of the source's allows. Such an input is simplified, written out as a
//! [`Witness`], read back and run again before it is reported.

mod compare;
mod coverage;
mod explain;
mod globals;
mod inputs;
mod literal;
mod long_runs;
mod pair;
mod placement;
mod proof;
mod report;
mod retrace;
mod roles;
mod run;
mod search;
mod simplify;
mod supply;
mod survey;
#[cfg(test)]
mod tests;
mod trial;
mod values;
mod verdict;
mod witness;

pub use lanehunt_prover::keep_queries_in;
pub use literal::InputError;
pub use pair::*;
pub use proof::{Oracle, judge, solver_version, stop_solver};
pub use retrace::*;
pub use run::*;
pub use search::{Effort, Options, check};
pub use verdict::*;
pub use witness::*;
