//! A UB-aware interpreter for LLVM IR.
