//! Joins the generator, the compilers and the judge: checks of files, campaigns, and their findings.
//!
//! - [`check_pass`] judges what an LLVM makes of an [`Input`], and [`Reducer`] shrinks a fault.
//! - [`Campaign::run`] hunts into a folder, and [`merge()`] joins such folders.
//! - [`finding_folders`], [`Finding::load`] and [`replay()`] read what is stored.

pub mod audit;
mod backlog;
mod baseline;
mod campaign;
mod check;
mod chunk;
mod cost;
mod damage;
mod demo;
mod digest;
mod finding;
pub mod fuzz;
mod given;
mod input;
mod job;
mod known;
mod ledger;
mod merge;
mod opinion;
mod output;
mod parallel;
mod patience;
#[cfg(test)]
mod planted;
mod programs;
mod proofs;
mod rank;
mod recorder;
mod reduction;
mod referee;
mod replay;
mod report;
mod resume;
mod shard;
mod signature;
mod steering;
mod store;
mod structure;
mod study;
mod summary;
mod triage;
mod trial;
mod unchanged;

use std::path::PathBuf;

pub use campaign::{Budget, Campaign, Event};
pub use check::check_pass;
pub use cost::{Appraiser, Detail};
pub use finding::Finding;
pub use given::{Corpus, Origin, Sources};
pub use input::Input;
pub use known::Known;
pub use merge::{Merged, merge};
pub use opinion::{Opinion, Stance};
pub use parallel::check_all;
pub use rank::{Gravity, Impact};
pub use reduction::{Compilers, NoFault, Presence, Reducer, Reduction, Reproducer};
pub use replay::{Replayed, replay};
pub use report::{fenced, showing};
pub use resume::Start;
pub use shard::Shard;
pub use store::finding_folders;
pub use summary::{Group, Reach, Reached, Summary};
pub use trial::{dialect, runnable};

/// The version of the files in a hunt's folder. New fields do not raise it: readers skip them.
pub const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The message names the input and the place in it.
    #[error("{0}")]
    Input(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: std::io::Error },
    #[error("another hunt is writing to {}", .0.display())]
    FolderInUse(PathBuf),
    #[error("programs are generated for LLVM 15 and later, and this is {0}")]
    TooOld(lanehunt_passes::Llvm),
    #[error(transparent)]
    Llvm(#[from] lanehunt_passes::Error),
}

impl Error {
    fn is_interrupt(&self) -> bool {
        matches!(self, Self::Llvm(lanehunt_passes::Error::Interrupted))
    }

    fn file(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::File { action, path: path.into(), cause }
    }
}
