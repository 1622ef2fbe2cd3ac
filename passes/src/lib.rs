//! The compilers under test, text in and text out.
