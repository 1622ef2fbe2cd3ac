//! Valid LLVM programs from arbitrary bytes.
