//! Reads through writes that may or may not overlap them.
//!
//! Z3 is slow to see through such layers, so the two sides are given the same ones wherever that
//! is sound.

use lanehunt_semantics::{Domain, Scalar};
use rustc_hash::FxHashSet;

use crate::aliasing::Span;
use crate::case::{Case, Choosing, Side, Stop, unsupported};
use crate::lanes::Lane;
use crate::memory::Write;
use crate::roots::Origin;
use crate::terms::{Args, FALSE, Kind, TRUE};

impl Case<'_, '_> {
    /// A read through the `visible` writes, of which the newest is first.
    pub fn layered(
        &mut self,
        side: Side,
        span: Span,
        scalar: Scalar,
        visible: &[usize],
    ) -> Result<Lane, Stop> {
        if scalar.is_ptr() || self.roots[span.root].origin == Origin::Stack {
            return unsupported(
                "a read of a pointer or of the stack that may or may not see a write",
            );
        }
        let mut below = self.contents;
        for index in self.in_one_order(side, visible) {
            let (access, lane) =
                (self.memory[side as usize].writes[index].access, self.exposed(side, index)?);
            if lane.undef != FALSE {
                return unsupported("undef in memory that a read may or may not see");
            }
            let args: Args = [access.guard, self.address(access.span), lane.bits, lane.poison]
                .into_iter()
                .chain(below)
                .collect();
            below = Some(self.t.intern(Kind::Layer, 1, &args));
        }
        let address = self.address(span);
        self.memory[0].initial_reads.insert((address, scalar));
        Ok(self.through(address, below, scalar))
    }

    /// Some writes from the oldest up, less those that a later one hides. Only writes that are apart
    /// change places, and they end in one order whichever order a side made them in.
    fn in_one_order(&mut self, side: Side, newest_first: &[usize]) -> Vec<usize> {
        let (mut hidden, mut shown) = (FxHashSet::default(), Vec::new());
        for &index in newest_first {
            let access = self.memory[side as usize].writes[index].access;
            let place = (access.span.base, access.span.start, access.span.end);
            if !hidden.contains(&(place, TRUE)) && hidden.insert((place, access.guard)) {
                shown.push((index, access.span));
            }
        }
        let mut ordered: Vec<(usize, Span)> = Vec::new();
        for (index, span) in shown.into_iter().rev() {
            let comes_after = |other: Span| (other.base, other.start) > (span.base, span.start);
            let first = ordered.iter().position(|&(_, other)| comes_after(other));
            let mut place = ordered.len();
            for at in (first.unwrap_or(place)..place).rev() {
                self.t.work += 1;
                if !self.is_apart(ordered[at].1, span) {
                    break;
                }
                if comes_after(ordered[at].1) {
                    place = at;
                }
            }
            ordered.insert(place, (index, span));
        }
        ordered.into_iter().map(|(index, _)| index).collect()
    }

    /// The source's write of the same bytes, if the target's refines it. Other reads may as well see
    /// that: it only makes the target worse, and it makes the two sides' terms equal. Where the bits
    /// differ, the source's are poison, or a NaN or a zero whose bits are an unknown choice.
    pub fn stand_in(&mut self, write: Write) -> Option<usize> {
        let (twin, lane, guard) = (write.twin?, write.lane, write.access.guard);
        let theirs = self.memory[0].writes[twin];
        let is_float = write.scalar.format().is_some();
        if (theirs.scalar, theirs.lane.undef) != (write.scalar, lane.undef)
            || !(self.mode.choosing == Choosing::Alike
                || self.source_choices.is_empty() && !is_float)
        {
            return None;
        }
        let freedoms = |lane: Lane| [lane.poison, lane.any_nan, lane.any_zero];
        let is_plain = theirs.lane.bits == lane.bits
            && freedoms(lane).into_iter().zip(freedoms(theirs.lane)).all(|(own, theirs)| {
                let here = self.t.and(guard, own);
                self.facts.implies(self.t, here, theirs)
            });
        // A segment has a solver at hand. Its counters and reductions seldom have the source's terms.
        let refines = is_plain
            || (self.leg.is_some()
                && lane.undef == FALSE
                && self.can_show(|case| case.refines(guard, write.scalar, theirs.lane, lane)));
        self.stand_ins.extend((refines && theirs.lane != lane).then_some(FALSE));
        refines.then_some(twin)
    }
}
