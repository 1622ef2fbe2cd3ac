//! Shows a hunt's folder as a web page, as JUnit XML and as a Markdown job summary.
//!
//! It needs no LLVM: all that it says is in the folder.
//!
//! ```no_run
//! let report = lanehunt_report::Report::read("lanehunt-out".as_ref())?;
//! std::fs::write("report.html", report.html())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod example;
mod folder;
mod html;
mod junit;
mod listing;
mod markdown;
mod plot;
mod reach;
mod text;

pub use folder::Report;
