//! Decides whether a target function refines its source.
