//! Decides whether a target function refines its source.
//!
//! [`check`] searches for an input on which the source is defined and the target does something
//! that no choice of the source's allows. Such an input is simplified, written out as a
//! [`Witness`], read back and run again before it is reported.
//!
//! [`judge`] adds the prover to that search, and is the one to call. It takes a [`Pair`], from
//! [`pair_by_name`] for two modules or [`pair_within`] for one. [`run`] runs a single function.
//!
//! ```
//! use lanehunt_refine::{Kind, Options, Oracle, Verdict, judge, pair_by_name};
//!
//! let source = lanehunt_ir::parse("define i8 @f(i8 %x) { %y = add i8 %x, 1  ret i8 %y }")?;
//! let target = lanehunt_ir::parse("define i8 @f(i8 %x) { %y = add nsw i8 %x, 1  ret i8 %y }")?;
//! lanehunt_ir::verify(&source)?;
//! lanehunt_ir::verify(&target)?;
//! let pair = pair_by_name(&source, &target)?[0];
//! let verdict = judge(&pair, &Options::default(), Oracle::Prove).verdict;
//! let Verdict::Miscompile(fault) = verdict else { panic!("{verdict}") };
//! assert_eq!((fault.kind, &*fault.witness.arguments[0].value), (Kind::MorePoison, "127"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
mod samples;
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
pub use samples::{Examiner, Question, Sample, Samples, Unfit};
pub use search::{Effort, Options, check};
pub use verdict::*;
pub use witness::*;
