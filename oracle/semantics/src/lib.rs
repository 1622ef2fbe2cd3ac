//! What each LLVM operation computes, over any value domain.
