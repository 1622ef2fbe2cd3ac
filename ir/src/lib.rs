//! LLVM IR: types, data layout, parser, printer and type checker.
//!
//! A [`Module`] owns its types, constants, globals and metadata, and hands out 32-bit handles to
//! them. Handles mean nothing in another module.
//!
//! [`parse`] reads a module, [`verify`] checks it and [`print_module`] writes it for a release of
//! LLVM. In between, its fields are yours to change.
//!
//! ```
//! use lanehunt_ir::{Flags, LlvmVersion, parse, print_module, verify};
//!
//! let mut module = parse("define i8 @f(i8 %x) { %y = add nsw i8 %x, 1  ret i8 %y }")?;
//! let id = module.find("f").unwrap();
//! for inst in module.globals[id].function_mut().unwrap().insts.values_mut() {
//!     inst.flags -= Flags::NSW;
//! }
//! verify(&module)?;
//! assert!(print_module(&module, LlvmVersion(22)).contains("%y = add i8 %x, 1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
pub use verify::{VerifyError, allowed_flags, verify, verify_function};

/// How deep types, constants and metadata may nest inside one another.
pub const MAX_NESTING: usize = 256;

/// An identifier, without its sigil, quotes or escapes.
pub type Name = compact_str::CompactString;
