//! What is kept of the accesses of a run: their bytes, and the claims that they were made under.

use std::ops::Range;
use std::rc::Rc;

use lanehunt_semantics::{Claim, Scope};
use smallvec::SmallVec;

use crate::{Provenance, Site};

/// A scope from one run of its declaration to the next. An undeclared one lasts its activation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instance {
    pub scope: Scope,
    pub stamp: u64,
    pub declared: Declared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Declared {
    Never,
    Here,
    /// In a vectorized loop, where one declaration stands for those of several iterations.
    ForEachLane,
}

/// One iteration of one execution of a parallel loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Iteration {
    pub entry: u64,
    pub stamp: u64,
}

/// The claims of an access itself, or of a call that it is made in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layer {
    /// The stamp of the call, or zero.
    pub call: u64,
    pub claim: Rc<Claim>,
    /// The stamp of those of its scopes that have not been declared.
    pub activation: u64,
    pub declared: Vec<Instance>,
    pub iterations: Vec<Iteration>,
}

impl Layer {
    pub fn has_scopes(&self) -> bool {
        !self.claim.scopes.is_empty() || !self.claim.noalias.is_empty()
    }

    pub fn instance(&self, scope: Scope) -> Instance {
        let declared = self.declared.iter().find(|instance| instance.scope == scope);
        *declared.unwrap_or(&Instance { scope, stamp: self.activation, declared: Declared::Never })
    }
}

/// Accesses of one size at evenly spaced addresses.
#[derive(Clone, Copy)]
pub(crate) struct Stride {
    first: u64,
    last: u64,
    step: i64,
    size: u64,
}

impl Stride {
    fn span(self) -> Range<u64> {
        self.first.min(self.last)..self.first.max(self.last) + self.size
    }

    fn ranges(self) -> impl Iterator<Item = Range<u64>> {
        let (span, step) = (self.span(), self.step.unsigned_abs());
        let (step, size) = if step > self.size {
            (step, self.size)
        } else {
            (span.end - span.start, span.end - span.start)
        };
        span.step_by(step as usize).map(move |start| start..start + size)
    }
}

/// Accesses by one instruction to one object, all under the same claims.
pub(crate) struct Record {
    pub site: Option<Site>,
    pub object: (Provenance, u32),
    pub writes: bool,
    pub tag: u32,
    /// The tag of the newest `noalias` parameter of the activations that it ran in, or zero.
    pub exclusive: u32,
    pub layers: SmallVec<[Layer; 1]>,
    /// How many times a loop that is not vectorized had gone round.
    pub outer_turns: u64,
    pub strides: SmallVec<[Stride; 1]>,
    /// Whether it needs more care than adding to `strides`.
    pub special: bool,
    pub stamp: u64,
}

impl Record {
    /// From its lowest byte to past its highest.
    pub fn span(&self) -> (u64, u64) {
        let spans = self.strides.iter().map(|stride| stride.span());
        spans.fold((u64::MAX, 0), |(low, high), span| (low.min(span.start), high.max(span.end)))
    }

    /// Its bytes, in order.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        let mut ranges: Vec<_> = self.strides.iter().flat_map(|stride| stride.ranges()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        ranges
    }

    /// Returns how many strides that added: none, where the access continues the last one.
    #[inline(always)]
    pub fn add(&mut self, address: u64, size: u64) -> usize {
        if let Some(stride) = self.strides.last_mut().filter(|stride| stride.size == size) {
            let step = address.wrapping_sub(stride.last) as i64;
            if step == 0 {
                return 0;
            }
            if step == stride.step || stride.first == stride.last {
                (stride.last, stride.step) = (address, step);
                return 0;
            }
        }
        self.start_stride(address, size)
    }

    #[inline(never)]
    fn start_stride(&mut self, address: u64, size: u64) -> usize {
        self.strides.push(Stride { first: address, last: address, step: 0, size });
        1
    }
}
