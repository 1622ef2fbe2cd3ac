//! What must hold once both sides have run: of the result, of memory, and of the target's claims.

use lanehunt_semantics::{Domain, Scalar, float, scalars};
use rustc_hash::FxHashSet;

use crate::aliasing::Span;
use crate::case::{Case, Goal, Side, Stop, unsupported};
use crate::lanes::Lane;
use crate::memory::{Access, Found};
use crate::roots::Origin;
use crate::terms::{FALSE, Kind, TRUE, Term, Unknown};

const BYTE: Scalar = Scalar::Int(8);
const CLASHES_A_GOAL: usize = 64;

impl Case<'_, '_> {
    pub fn arguments(&mut self) -> Result<Vec<(Scalar, Lane)>, Stop> {
        self.start_roots()?;
        let mut lanes = Vec::new();
        for (parameter, terms) in self.program().contract.parameters.iter().enumerate() {
            for scalar in scalars(&terms.fields) {
                let lane = lanes.len() as u32;
                let bits = match self.assumptions.arguments.iter().find(|fixed| fixed.0 == lane) {
                    Some(&(_, value)) => self.t.constant(scalar.width(), value),
                    None => self.t.var(Unknown::Argument(lane), scalar.width(), &[]),
                };
                let poison = self.t.var(Unknown::ArgumentPoison(lane), 1, &[]);
                let root = scalar
                    .is_ptr()
                    .then(|| self.foreign_root(Origin::Argument { parameter, lane }, bits))
                    .transpose()?;
                lanes.push((scalar, Lane { root, ..Lane::new(bits, poison) }));
            }
        }
        Ok(lanes)
    }

    /// Runs both sides, and gathers the goals.
    pub fn run(&mut self, arguments: &[(Scalar, Lane)]) -> Result<(), Stop> {
        let arguments: Vec<_> = arguments.iter().map(|&(_, lane)| lane).collect();
        let expected = self.execute(&arguments)?;
        if self.calls > 0 {
            // An inlined access may have another shape than its twin, so the claims are spelled out.
            for (guard, overlaps) in self.clashes(Side::Source)? {
                let is_apart = self.t.not(overlaps);
                self.facts.assume(self.t, guard, is_apart);
            }
        }
        if self.facts.is_absurd {
            return Ok(());
        }
        self.turn_to(Side::Target);
        let actual = self.execute(&arguments)?;
        for (scalar, (&expected, &actual)) in
            scalars(&self.program().contract.result).zip(expected.iter().zip(&actual))
        {
            self.refines(TRUE, scalar, expected, actual);
        }
        if self.source_reads_stack_addresses && self.target_reuses_stack {
            return unsupported("the addresses of stack objects that may share a place");
        }
        let [source, target] = &self.memory;
        if source.copied_out > 0
            && (target.copied < source.copied || target.copied_out < source.copied_out)
        {
            // Bytes carry no provenance here, so its loss would go unseen.
            return unsupported("a `memcpy` that has become loads and stores");
        }
        self.compare_events()?;
        self.compare_effects(&[])?;
        self.check_initializes(true)
    }

    /// What the source leaves in the `unsettled` bytes is not compared.
    pub fn compare_effects(&mut self, unsettled: &[Span]) -> Result<(), Stop> {
        self.compare_memory(unsettled)?;
        self.rule_out_new_writes();
        self.uphold_claims()
    }

    pub fn refines(&mut self, guard: Term, scalar: Scalar, source: Lane, target: Lane) {
        let [source, target] = [source, target].map(|lane| self.untagged(lane));
        if source == target {
            return;
        }
        let is_usable = self.t.not(source.poison);
        for cause in self.t.parts(Kind::Or, target.poison) {
            let here = self.t.and(guard, cause);
            if !self.facts.implies(self.t, here, source.poison) {
                let context = self.t.and(guard, is_usable);
                self.goals.push(Goal { wrong: cause, context });
            }
        }
        let mut is_same = self.t.equal(source.bits, target.bits);
        if let Scalar::Float(format) = scalar {
            let are_nan = [source, target].map(|lane| float::is_nan(self.t, format, lane.bits));
            let are_zero = [source, target].map(|lane| self.is_zero(format, lane.bits));
            for (are, [may, does]) in [
                (are_nan, [source.any_nan, target.any_nan]),
                (are_zero, [source.any_zero, target.any_zero]),
            ] {
                // The source's freedom excuses other bits, and must cover any that the target has.
                let (is_excused, is_free) =
                    (self.t.all(&[may, are[0], are[1]]), self.t.and(does, are[1]));
                let is_fixed = self.t.not(is_free);
                let is_covered = if self.facts.implies(self.t, does, may) {
                    TRUE
                } else {
                    self.t.or(is_fixed, is_excused)
                };
                let matches = self.t.or(is_same, is_excused);
                is_same = self.t.and(matches, is_covered);
            }
        }
        if let Some(root) = source.root {
            let none = self.no_root();
            let (is_same_root, is_bare) =
                (self.t.equal(root, target.root.unwrap_or(none)), self.t.equal(root, none));
            let is_as_good = self.t.or(is_same_root, is_bare);
            is_same = self.t.and(is_same, is_as_good);
        }
        let (is_open, is_defined) = (source.undef, self.t.not(target.undef));
        let matches = self.t.and(is_defined, is_same);
        if matches != TRUE {
            let is_fixed = self.t.not(is_open);
            let context = self.t.all(&[guard, is_usable, is_fixed]);
            self.show(context, matches);
        }
    }

    /// Every byte that the source writes must end up refined. The target writes no others.
    fn compare_memory(&mut self, unsettled: &[Span]) -> Result<(), Stop> {
        let mut compared: FxHashSet<_> =
            unsettled.iter().map(|span| (span.base, span.start, span.end, TRUE)).collect();
        for index in (0..self.memory[0].writes.len()).rev() {
            let write = self.memory[0].writes[index];
            let Access { span, guard, .. } = write.access;
            if self.roots[span.root].origin == Origin::Stack
                || !compared.insert((span.base, span.start, span.end, guard))
            {
                continue;
            }
            if self.t.work > self.limit {
                return Err(Stop::TooLarge);
            }
            let (source, found) = self.read(Side::Source, span, guard, write.scalar)?;
            let (target, _) = self.read(Side::Target, span, guard, write.scalar)?;
            if found == Found::Whole {
                self.refines(guard, write.scalar, source, target);
            } else if found == Found::Pieced || source != target {
                // One poison byte in the source must not excuse its neighbours.
                for start in span.start..span.end {
                    let byte = Span { start, end: start + 1, ..span };
                    let (source, target) = (
                        self.read(Side::Source, byte, guard, BYTE)?.0,
                        self.read(Side::Target, byte, guard, BYTE)?.0,
                    );
                    self.refines(guard, BYTE, source, target);
                }
            }
        }
        Ok(())
    }

    fn rule_out_new_writes(&mut self) {
        for index in 0..self.memory[1].writes.len() {
            let Access { span, guard, .. } = self.memory[1].writes[index].access;
            if span.backing.is_some() || self.roots[span.root].origin == Origin::Stack {
                continue;
            }
            for start in span.start..span.end {
                let byte = Span { start, end: start + 1, ..span };
                let mut covers = Vec::new();
                for theirs in 0..self.memory[0].writes.len() {
                    let theirs = self.memory[0].writes[theirs].access;
                    if !self.is_apart(theirs.span, byte) {
                        let overlaps = self.overlap(theirs.span, byte);
                        covers.push(self.t.and(theirs.guard, overlaps));
                    }
                }
                let is_covered = self.t.any(&covers);
                self.show(guard, is_covered);
            }
        }
    }

    /// No two accesses of the target may overlap against its claims, unless the source's would too.
    fn uphold_claims(&mut self) -> Result<(), Stop> {
        let mut clashes = Vec::new();
        for (guard, overlaps) in self.clashes(Side::Target)? {
            let is_apart = self.t.not(overlaps);
            if !self.facts.implies(self.t, guard, is_apart) {
                clashes.push(self.t.and(guard, overlaps));
            }
        }
        for clashes in clashes.chunks(CLASHES_A_GOAL) {
            let wrong = self.t.any(clashes);
            self.goals.extend((wrong != FALSE).then_some(Goal { wrong, context: TRUE }));
        }
        Ok(())
    }

    /// For each two accesses that a side claims not to alias, and that are not known to be apart:
    /// when both are made, and whether they overlap.
    fn clashes(&mut self, side: Side) -> Result<Vec<(Term, Term)>, Stop> {
        // The source's claims must not be taken as the reason why they hold.
        let bare =
            |span: Span| Span { backing: span.backing.filter(|_| side == Side::Target), ..span };
        let groups: Vec<_> = self.memory[side as usize]
            .groups
            .values()
            .map(|group| (bare(group.hull), group.members[0]))
            .collect();
        let mut clashes = Vec::new();
        for (i, &(hull, first)) in groups.iter().enumerate().filter(|(_, group)| group.1.writes) {
            self.t.work += groups.len() as u64 / 4;
            for (j, &(other, second)) in
                groups.iter().enumerate().filter(|&(j, group)| j >= i || !group.1.writes)
            {
                let is_claimed = self.is_claimed_apart(
                    side,
                    (hull.root, first.claims),
                    (other.root, second.claims),
                );
                if !is_claimed || self.source_forbids(hull, other) || self.is_apart(hull, other) {
                    continue;
                }
                if self.t.work > self.limit {
                    return Err(Stop::TooLarge);
                }
                // A read in conflict only gives poison, so a model of these goals may be harmless.
                self.stand_ins.extend((!second.writes).then_some(FALSE));
                let [firsts, seconds] =
                    [i, j].map(|group| self.memory[side as usize].groups[group].members.clone());
                for (index, a) in firsts.iter().enumerate() {
                    for b in &seconds[if i == j { index + 1 } else { 0 }..] {
                        if !self.is_apart(bare(a.span), bare(b.span)) {
                            clashes
                                .push((self.t.and(a.guard, b.guard), self.overlap(a.span, b.span)));
                        }
                    }
                }
            }
        }
        Ok(clashes)
    }

    /// The offsets that the target's `initializes` names for a root, and that a side has not
    /// certainly written.
    fn unwritten(&mut self, side: Side, root: usize) -> Result<Vec<i128>, Stop> {
        let Origin::Argument { parameter, lane } = self.roots[root].origin else {
            return Ok(Vec::new());
        };
        let named = &self.programs[1].contract.parameters[parameter].initializes;
        if named.iter().any(|(low, high)| high.abs_diff(*low) > 1 << 12) {
            return unsupported("a long range of `initializes`");
        }
        let base = self.t.var(Unknown::Argument(lane), self.pointer_width(), &[]);
        let writes = self.memory[side as usize].writes.iter().map(|write| write.access);
        let spans: Vec<_> = writes
            .filter(|write| {
                !named.is_empty()
                    && (write.span.root, write.span.base, write.guard) == (root, base, TRUE)
            })
            .map(|write| write.span)
            .collect();
        let offsets = named.iter().flat_map(|&(low, high)| low..high).map(i128::from);
        Ok(offsets
            .filter(|offset| !spans.iter().any(|span| (span.start..span.end).contains(offset)))
            .collect())
    }

    /// The target may not read what `initializes` says it writes first.
    pub fn check_initialized(&mut self, span: Span) -> Result<(), Stop> {
        // The first segment of an induction has written it all.
        if self.contents.is_some() {
            return Ok(());
        }
        let is_direct = matches!(self.t[span.base].kind, Kind::Var(Unknown::Argument(own)) if matches!(self.roots[span.root].origin, Origin::Argument { lane, .. } if lane == own));
        if self
            .unwritten(Side::Target, span.root)?
            .iter()
            .any(|offset| !is_direct || (span.start..span.end).contains(offset))
        {
            return unsupported("a read that may come before what `initializes` promises");
        }
        Ok(())
    }

    /// Unless the run `ends` here, the source may yet write what it promises to.
    pub fn check_initializes(&mut self, ends: bool) -> Result<(), Stop> {
        for root in 0..self.roots.len() {
            let Origin::Argument { parameter, .. } = self.roots[root].origin else { continue };
            let [source, target] = self
                .programs
                .each_ref()
                .map(|program| &program.contract.parameters[parameter].initializes);
            let is_unused =
                self.memory[0].writes.iter().all(|write| write.access.span.root != root);
            if !(self.unwritten(Side::Target, root)?.is_empty()
                || (ends && source == target && is_unused))
            {
                return unsupported("an `initializes` that the target does not plainly keep");
            }
        }
        Ok(())
    }
}
