//! LLVM IR: types, data layout, parser, printer and type checker.
//!
//! A [`Module`] owns its types, constants, globals and metadata, and hands out 32-bit handles to
//! them. Handles mean nothing in another module.

mod attrs;
mod cfg;
mod constant;
mod copy;
mod function;
pub mod fuzz;
mod inst;
mod layout;
mod metadata;
mod module;
mod parse;
mod print;
mod spelling;
mod types;
mod verify;

pub use attrs::*;
pub use cfg::Cfg;
pub use constant::*;
pub use copy::same_structure;
pub use function::*;
pub use inst::*;
pub use layout::*;
pub use metadata::*;
pub use module::*;
pub use parse::{MAX_SOURCE_BYTES, ParseError, parse};
pub use print::*;
pub use types::*;
pub use verify::{VerifyError, verify, verify_function};

/// How deep types, constants and metadata may nest inside one another.
pub const MAX_NESTING: usize = 256;

/// An identifier, without its sigil, quotes or escapes.
pub type Name = compact_str::CompactString;
