//! Loads and stores, lane by lane: a lane that is off touches nothing, and lanes go in order.

use std::cmp::Reverse;

use lanehunt_ir::{IntPredicate, ModRef};
use lanehunt_semantics::{
    Addressing, Domain, Field, Guard, IntOp, Lanes, Rule, Scalar, Shape, Transfer, Update,
};

use crate::aliasing::{Claims, Span};
use crate::case::{Case, Side, Stop, unsupported};
use crate::lanes::Lane;
use crate::memory::Access;
use crate::roots::Origin;
use crate::stack::Life;
use crate::terms::{FALSE, Kind, TRUE, Term};

/// The source's access that one of the target's stands for.
struct Twin {
    claims: usize,
    /// When the source makes it.
    guard: Term,
    write: Option<usize>,
}

/// One lane of a load or a store.
#[derive(Clone, Copy)]
struct Element {
    index: usize,
    scalar: Scalar,
    pointer: Lane,
    on: Term,
}

impl Case<'_, '_> {
    /// Runs `body` for the runs in which `condition` holds too.
    fn when<T>(
        &mut self,
        condition: Term,
        body: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<Option<T>, Stop> {
        let (outer, inner) = (self.guard, self.t.and(self.guard, condition));
        if inner == FALSE {
            return Ok(None);
        }
        self.guard = inner;
        let outcome = body(self);
        self.guard = outer;
        outcome.map(Some)
    }

    fn demand_alignment(&mut self, address: Term, align: u64) {
        if align > 1 {
            let low = self.t.extract(0, align.ilog2().min(self.pointer_width()), address);
            let is_aligned = self.t.compare_with(IntPredicate::Eq, self.t.width(low), low, 0);
            self.demand(is_aligned);
        }
    }

    /// Checks each lane's pointer, and calls `each` for those that may be on, under their guard.
    fn each_element(
        &mut self,
        transfer: &Transfer,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
        mut each: impl FnMut(&mut Self, Element) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let stored: u64 = transfer.fields.iter().map(|field| field.shape.store_size()).sum();
        if stored != transfer.size
            || transfer.fields.iter().any(|field| !field.shape.scalar.width().is_multiple_of(8))
        {
            return unsupported("an access that has padding");
        }
        let (base, width) = (operands[0][0], self.pointer_width());
        let (mut index, mut taken) = (0, self.t.constant(width, 0));
        for &Field { shape: Shape { scalar, lanes }, offset } in &transfer.fields {
            if let Some(length) = guard.length {
                self.check_length(length[0], lanes as usize)?;
            }
            for lane in 0..u64::from(lanes) {
                let (on, size) = (self.is_on(guard, index)?, u64::from(scalar.bytes()));
                let on = self.settle(on);
                self.when(on, |case| {
                    let pointer = match transfer.addressing {
                        Addressing::Scattered => operands[0][index],
                        Addressing::Contiguous => {
                            Lane { bits: case.t.plus(base.bits, offset + lane * size), ..base }
                        }
                        Addressing::Compressed => Lane {
                            bits: case.t.combine(width, &[(base.bits, 1), (taken, size.into())], 0),
                            ..base
                        },
                        Addressing::Strided(stride) => {
                            let bytes = case.settle(operands[1][0]);
                            let bytes = case.t.resize(stride.width(), width, true, bytes);
                            Lane {
                                bits: case.t.combine(
                                    width,
                                    &[(base.bits, 1), (bytes, lane.into())],
                                    0,
                                ),
                                ..base
                            }
                        }
                    };
                    if index == 0 || !guard.is_none() {
                        let is_whole = matches!(
                            transfer.addressing,
                            Addressing::Contiguous | Addressing::Compressed
                        );
                        case.settle(pointer);
                        case.demand_alignment(
                            if is_whole { base.bits } else { pointer.bits },
                            transfer.align,
                        );
                    }
                    each(case, Element { index, scalar, pointer, on })
                })?;
                if transfer.addressing == Addressing::Compressed {
                    let step = self.t.resize(1, width, false, on);
                    taken = self.t.int(IntOp::Add, width, taken, step);
                }
                index += 1;
            }
        }
        Ok(())
    }

    /// The source's access of the same bytes through the same root.
    fn twin(&mut self, span: Span, writes: bool, bits: Option<Term>) -> Option<Twin> {
        let mut whole: Option<Twin> = None;
        let mut next = span.start;
        // An inliner keeps accesses in their order, and each call has claims of its own.
        let visits =
            self.memory[1].visits.entry((span.root, span.base, span.start, writes)).or_default();
        let visit = std::mem::replace(visits, *visits + 1);
        while next < span.end {
            let starts = (next - 15..=next)
                .rev()
                .filter_map(|start| self.memory[0].by_start.get(&(span.root, span.base, start)));
            let mut fits = starts.map(|accesses| {
                accesses
                    .iter()
                    .copied()
                    .filter(|(access, _)| access.span.end > next && (access.writes || !writes))
                    .collect::<Vec<_>>()
            });
            let mut candidates = fits.find(|candidates| !candidates.is_empty())?;
            candidates.sort_by_key(|&(access, write)| {
                let is_same = access.writes && Some(self.memory[0].writes[write].lane.bits) == bits;
                // A store that is sunk out of a loop stands for the last of the source's.
                let is_sunk = writes && !is_same && self.leg.is_some();
                (!is_same, is_sunk.then_some(Reverse(write)))
            });
            let mut alike = self.memory[0]
                .by_start
                .get(&(span.root, span.base, span.start))
                .into_iter()
                .flatten()
                .filter(|(access, _)| access.writes == writes);
            if let Some(&same) = alike.nth(visit).filter(|(access, _)| {
                self.calls > 0 && next == span.start && access.span.end >= span.end
            }) {
                candidates.insert(0, same);
            }
            let certain = candidates
                .iter()
                .copied()
                .find(|(access, _)| self.facts.implies(self.t, self.guard, access.guard));
            let (access, write) = certain.unwrap_or(candidates[0]);
            let guard = if certain.is_some() { TRUE } else { access.guard };
            whole = Some(match whole {
                None => Twin {
                    claims: access.claims,
                    guard,
                    write: (access.writes
                        && (access.span.start, access.span.end) == (span.start, span.end))
                        .then_some(write),
                },
                Some(first) if first.claims == access.claims => {
                    Twin { guard: self.t.and(first.guard, guard), ..first }
                }
                Some(_) => return None,
            });
            next = access.span.end;
        }
        whole
    }

    /// An address without the choices between pointers that the guard has made.
    fn as_guarded(&mut self, address: Term) -> Term {
        let (width, (constant, addends)) = (self.t.width(address), self.t.addends(address));
        if self.guard == TRUE || addends.iter().all(|&(term, _)| self.t[term].kind != Kind::Ite) {
            return address;
        }
        let decided = addends.into_iter().map(|(term, factor)| {
            let (Kind::Ite, &[condition, then, otherwise]) =
                (self.t[term].kind, &self.t[term].args[..])
            else {
                return (term, factor);
            };
            let opposite = self.t.not(condition);
            let arm = [(opposite, then), (condition, otherwise)]
                .into_iter()
                .find(|&(other, _)| self.rules_out(other));
            (arm.map_or(term, |(_, arm)| self.as_guarded(arm)), factor)
        });
        let decided: Vec<_> = decided.collect();
        self.t.combine(width, &decided, constant)
    }

    /// Holds an access to the bounds of its object and to the attributes that govern it.
    fn validate(
        &mut self,
        root: usize,
        address: Term,
        scalar: Scalar,
        writes: bool,
    ) -> Result<Span, Stop> {
        let (size, contract) = (u64::from(scalar.bytes()), &self.program().contract);
        let address = self.as_guarded(address);
        let (callees_allow, root) = (self.callees_allow(root), self.object_of(root));
        if let Some(&Life { is_freed, is_dead }) = self.lives.get(&root) {
            self.forbid(is_freed);
            self.forbid(if writes { is_dead } else { FALSE });
        }
        let end = self.t.plus(address, size);
        for address in [address, end] {
            let is_within = self.within(root, address);
            self.demand(is_within);
        }
        let allows = match self.roots[root].origin {
            Origin::Argument { parameter, .. } => {
                contract.parameters[parameter].terms.allows & contract.through_arguments
            }
            Origin::Global { constant: true, .. } => ModRef::READ,
            Origin::Global { .. } | Origin::Loaded(_) => contract.elsewhere,
            Origin::Nothing | Origin::Based { .. } => ModRef::empty(),
            Origin::Stack => ModRef::all(),
        } & callees_allow;
        if !writes && allows == ModRef::WRITE {
            return unsupported("a read of memory that is `writeonly`");
        }
        self.demand(if allows.contains(if writes { ModRef::WRITE } else { ModRef::READ }) {
            TRUE
        } else {
            FALSE
        });
        let (base, start) = self.base_and_offset(address);
        Ok(Span { root, base, start, end: start + i128::from(size), backing: None })
    }

    pub fn record(&mut self, span: Span, claims: usize, writes: bool) -> Access {
        let access = Access { span, guard: self.guard, claims, writes };
        let memory = &mut self.memory[self.side as usize];
        memory.record(access);
        if self.side == Side::Source {
            memory
                .by_start
                .entry((span.root, span.base, span.start))
                .or_default()
                .push((access, memory.writes.len()));
        }
        access
    }

    fn load_element(&mut self, element: Element, claims: usize) -> Result<Lane, Stop> {
        let mut result = None;
        for (condition, root) in self.roots_of(element.pointer) {
            let lane = self.when(condition, |case| {
                let span = case.validate(root, element.pointer.bits, element.scalar, false)?;
                let claims = case.claims_through(root, claims);
                let lane = if case.side == Side::Target {
                    case.load_in_target(span, element.scalar, claims)?
                } else {
                    case.load_span(Span { backing: Some(claims), ..span }, element.scalar, claims)?
                };
                let is_dead = case.lives.get(&span.root).map_or(FALSE, |life| life.is_dead);
                let is_dead = if case.rules_out(is_dead) { FALSE } else { is_dead };
                Ok(Lane { poison: case.t.or(lane.poison, is_dead), ..lane })
            })?;
            if let Some(lane) = lane {
                result = Some(result.map_or(lane, |others| self.merge(condition, lane, others)));
            }
        }
        Ok(result.unwrap_or_else(|| self.poison(element.scalar)))
    }

    fn load_span(&mut self, span: Span, scalar: Scalar, claims: usize) -> Result<Lane, Stop> {
        self.record(span, claims, false);
        Ok(self.read(self.side, span, self.guard, scalar)?.0)
    }

    /// A read that breaks one of the target's claims gives poison. Where the source does not make
    /// the same read, that is taken to be possible; elsewhere it must be shown not to happen.
    fn load_in_target(&mut self, span: Span, scalar: Scalar, claims: usize) -> Result<Lane, Stop> {
        self.check_initialized(span)?;
        let twin = self.twin(span, false, None);
        let has_claims =
            self.program().has_noalias || self.memory[1].claims[claims] != Claims::default();
        let is_writable = !matches!(
            self.roots[span.root].origin,
            Origin::Global { constant: true, .. } | Origin::Stack
        );
        let backed = Span { backing: twin.as_ref().map(|twin| twin.claims), ..span };
        let made = twin.map_or(FALSE, |twin| twin.guard);
        if made == TRUE {
            return self.load_span(backed, scalar, claims);
        }
        if !has_claims
            || !is_writable
            || (self.memory[0].writes.is_empty()
                && !(self.leg.is_some() && self.programs[0].may_write()))
        {
            return self.load_span(span, scalar, claims);
        }
        let lane = match self.when(made, |case| case.load_span(backed, scalar, claims))? {
            Some(lane) => lane,
            None => self.read(Side::Target, span, self.guard, scalar)?.0,
        };
        let (perhaps, unmade) = (self.perhaps(), self.t.not(made));
        let spoilt = self.t.and(perhaps, unmade);
        Ok(Lane { poison: self.t.or(lane.poison, spoilt), ..lane })
    }

    fn store_element(&mut self, element: Element, lane: Lane, claims: usize) -> Result<(), Stop> {
        for (condition, root) in self.roots_of(element.pointer) {
            self.when(condition, |case| {
                let mut span = case.validate(root, element.pointer.bits, element.scalar, true)?;
                let claims = case.claims_through(root, claims);
                if element.scalar.is_ptr() {
                    case.demand_kept_in(lane, span.root);
                    if case.roots[span.root].origin != Origin::Stack {
                        case.demand_uncaptured(lane, false);
                    }
                }
                let mut twin = None;
                if case.side == Side::Source {
                    span.backing = Some(claims);
                } else if let Some(found) = case.twin(span, true, Some(lane.bits)) {
                    // A write that the source does not make is wrong in any case.
                    case.show(case.guard, found.guard);
                    (span.backing, twin) = (Some(found.claims), found.write);
                }
                let access = case.record(span, claims, true);
                case.write(access, element.scalar, lane, twin);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Undefined behaviour if a pointer that is returned, or else stored, is one that `captures` keeps in.
    pub fn demand_uncaptured(&mut self, pointer: Lane, is_returned: bool) {
        for (condition, root) in self.objects_of(pointer) {
            if let Origin::Argument { parameter, .. } = self.roots[root].origin {
                let terms = self.program().contract.parameters[parameter].terms;
                if !(if is_returned { terms.may_be_returned } else { terms.may_escape }) {
                    let is_usable = self.t.not(pointer.poison);
                    let escapes = self.t.and(condition, is_usable);
                    self.forbid(escapes);
                }
            }
        }
    }

    pub fn load(
        &mut self,
        transfer: &Transfer,
        claims: usize,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        match operands.get(1).filter(|_| guard.length.is_none()) {
            Some(kept) => out.extend(*kept),
            None => out.extend(
                lanehunt_semantics::scalars(&transfer.fields).map(|scalar| self.poison(scalar)),
            ),
        }
        self.each_element(transfer, operands, guard, |case, element| {
            let lane = case.load_element(element, claims)?;
            out[element.index] = case.merge(element.on, lane, out[element.index]);
            Ok(())
        })?;
        if transfer.volatile { self.volatile(transfer, operands[0][0], false, out) } else { Ok(()) }
    }

    pub fn store(
        &mut self,
        transfer: &Transfer,
        claims: usize,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
    ) -> Result<(), Stop> {
        let value = operands[operands.len() - 1];
        if transfer.volatile {
            self.volatile(transfer, operands[0][0], true, &mut value.to_vec())?;
        }
        self.each_element(transfer, operands, guard, |case, element| {
            case.store_element(element, value[element.index], claims)
        })
    }

    pub fn update(
        &mut self,
        transfer: &Transfer,
        update: Update,
        claims: usize,
        operands: &[&[Lane]],
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        self.load(transfer, claims, &operands[..1], Guard::NONE, out)?;
        let mut new = Vec::new();
        let writes =
            update.apply(self, transfer.fields[0].shape.scalar, &operands[1..], out, &mut new)?;
        let may_write = self.t.or(writes.bits, writes.poison);
        self.when(may_write, |case| case.store(transfer, claims, &[operands[0], &new], Guard::NONE))
            .map(drop)
    }

    pub fn histogram(
        &mut self,
        rule: &Rule,
        claims: usize,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
    ) -> Result<(), Stop> {
        self.each_element(
            &Transfer::of_histogram(rule, operands[0].len()),
            operands,
            guard,
            |case, element| {
                let old = case.load_element(element, claims)?;
                let new = case.apply(rule, &[old, operands[1][0]])?;
                case.store_element(element, new, claims)
            },
        )
    }
}
