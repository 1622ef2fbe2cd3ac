//! The data layout: sizes, alignments and field offsets.

#[derive(Clone, Debug, Default)]
pub struct DataLayout;
