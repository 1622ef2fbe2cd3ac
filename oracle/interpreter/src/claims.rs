//! Records each access with the claims that it is made under: `noalias` and other attributes of
//! the parameters that its pointer is based on, alias scopes, `!tbaa` and parallel loops.
//!
//! What one access may do is checked here. Pairs are checked after the run, in `conflicts`.

use std::ops::Range;

use lanehunt_ir::{MdId, ModRef};
use lanehunt_semantics::{Claim, PointerTerms, Scope, tbaa::TypeTag};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::objects::Object;
use crate::{Lane, Provenance, Site};

/// The most strides in one run.
pub(crate) const MOST_RECORDED: usize = 1 << 21;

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
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layer {
    /// The stamp of the call, or zero.
    pub call: u64,
    pub tbaa: Option<TypeTag>,
    pub scopes: Vec<Instance>,
    pub noalias: Vec<Instance>,
    pub iterations: Vec<Iteration>,
    pub invariant: bool,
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
    pub fn span(self) -> Range<u64> {
        self.first.min(self.last)..self.first.max(self.last) + self.size
    }

    pub fn ranges(self) -> impl Iterator<Item = Range<u64>> {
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
    /// The `noalias` parameters of the activations that it ran in.
    pub exclusive: SmallVec<[u32; 4]>,
    pub layers: SmallVec<[Layer; 1]>,
    /// How many times a loop that is not vectorized had gone round.
    pub outer_turns: u64,
    pub strides: SmallVec<[Stride; 1]>,
    /// Whether it needs more care than adding to `strides`.
    special: bool,
    stamp: u64,
}

/// One pointer parameter of one activation.
pub(crate) struct Tag {
    /// The tag that the argument already had.
    parent: u32,
    pub parameter: usize,
    pub terms: PointerTerms,
    activation: u64,
    live: bool,
    /// The bytes of `initializes` that are not yet written.
    pending: Vec<Range<u64>>,
}

struct Activation {
    stamp: u64,
    first_local: Provenance,
    first_tag: usize,
    /// What `memory(...)` allows through arguments, and otherwise.
    allows: Option<[ModRef; 2]>,
    /// The metadata of the call that made it.
    inherited: Option<Layer>,
    declared: FxHashMap<MdId, (u64, Declared)>,
    /// By access group, for the parallel loops that are running.
    iterations: Vec<(MdId, MdId, Iteration)>,
    was_watching: bool,
}

impl Activation {
    /// Whether an object is other than one of the activation's own allocas.
    fn is_outlived_by(&self, object: Provenance) -> bool {
        !(object.is_local() && object >= self.first_local)
    }
}

#[derive(Default)]
pub(crate) struct Claims {
    /// Whether even an access without metadata must be recorded.
    pub watching: bool,
    pub records: Vec<Record>,
    pub recorded: usize,
    pub tags: Vec<Tag>,
    pub outer_turns: u64,
    /// Changes whenever the same instruction would make a different record; never repeats.
    stamp: u64,
    activations: Vec<Activation>,
}

/// An access that is about to be made.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub site: Option<Site>,
    pub claim: Option<&'a Claim>,
    /// The record that this instruction last added to.
    pub last_record: &'a std::cell::Cell<u32>,
    pub writes: bool,
}

/// How to go on with a read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Admitted {
    pub record: usize,
    /// Memory that may only be written shows nothing but what was written.
    pub blind: bool,
}

impl Claims {
    pub fn clear(&mut self, watching: bool) {
        self.records.clear();
        self.tags.clear();
        self.activations.clear();
        (self.watching, self.recorded, self.outer_turns) = (watching, 0, 0);
        self.advance();
    }

    fn advance(&mut self) -> u64 {
        self.stamp += 1;
        self.stamp
    }

    pub fn enter(
        &mut self,
        first_local: Provenance,
        allows: Option<[ModRef; 2]>,
        claim: Option<&Claim>,
    ) {
        let stamp = self.advance();
        let inherited = claim.map(|claim| Layer { call: stamp, ..self.layer(claim) });
        let was_watching = self.watching;
        self.watching |= allows.is_some() || inherited.is_some();
        let (first_tag, declared, iterations) = (self.tags.len(), FxHashMap::default(), Vec::new());
        self.activations.push(Activation {
            stamp,
            first_local,
            first_tag,
            allows,
            inherited,
            declared,
            iterations,
            was_watching,
        });
    }

    /// Bases a pointer on a parameter of the activation just entered.
    pub fn tag(
        &mut self,
        pointer: Lane,
        parameter: usize,
        terms: PointerTerms,
        initializes: &[(i64, i64)],
    ) -> Lane {
        let parent =
            self.chain(pointer.tag()).find(|&tag| self.tags[tag as usize - 1].live).unwrap_or(0);
        let offset = |offset| pointer.bits.wrapping_add_signed(offset);
        let pending = initializes.iter().map(|&(low, high)| offset(low)..offset(high)).collect();
        self.watching |= terms.noalias || terms.allows != ModRef::all() || !initializes.is_empty();
        let activation = self.activations.last().map_or(0, |activation| activation.stamp);
        self.tags.push(Tag { parent, parameter, terms, activation, live: true, pending });
        pointer.with_tag(self.tags.len() as u32)
    }

    /// Returns whether all that `initializes` names was written.
    pub fn leave(&mut self) -> bool {
        self.advance();
        let Some(activation) = self.activations.pop() else { return true };
        self.watching = activation.was_watching;
        let mut is_initialized = true;
        for tag in self.tags[activation.first_tag..]
            .iter_mut()
            .take_while(|tag| tag.activation == activation.stamp)
        {
            tag.live = false;
            is_initialized &= std::mem::take(&mut tag.pending).is_empty();
        }
        is_initialized
    }

    /// The tags that a pointer with this tag has.
    pub fn chain(&self, tag: u32) -> impl Iterator<Item = u32> {
        let parent =
            |&tag: &u32| Some(self.tags[tag as usize - 1].parent).filter(|&parent| parent != 0);
        std::iter::successors(Some(tag).filter(|&tag| tag != 0), parent)
    }

    fn live_tags(&self, tag: u32) -> impl Iterator<Item = &Tag> {
        self.chain(tag).map(|tag| &self.tags[tag as usize - 1]).filter(|tag| tag.live)
    }

    /// Whether `captures` lets this pointer be left in `object`, which is not local to its callee.
    pub fn may_store(&self, pointer: Lane, object: Provenance) -> bool {
        object.is_local() || self.live_tags(pointer.tag()).all(|tag| tag.terms.may_escape)
    }

    /// Whether `captures` lets the current activation return this pointer.
    pub fn may_return(&self, pointer: Lane) -> bool {
        let current = self.activations.last().map_or(0, |activation| activation.stamp);
        self.live_tags(pointer.tag())
            .all(|tag| tag.activation != current || tag.terms.may_be_returned)
    }

    pub fn declare(&mut self, scope: MdId, how: Declared) {
        let stamp = self.advance();
        if let Some(activation) = self.activations.last_mut() {
            activation.declared.insert(scope, (stamp, how));
        }
    }

    pub fn turn_outer_loop(&mut self) {
        self.advance();
        self.outer_turns += 1;
    }

    /// Starts an iteration of the parallel loop `id`, the first or a later one.
    pub fn iterate(&mut self, id: MdId, groups: &[MdId], first: bool) {
        let stamp = self.advance();
        let Some(activation) = self.activations.last_mut() else { return };
        if first {
            activation.iterations.retain(|&(running, ..)| running != id);
            activation
                .iterations
                .extend(groups.iter().map(|&group| (id, group, Iteration { entry: stamp, stamp })));
        }
        for (_, _, iteration) in
            activation.iterations.iter_mut().filter(|(running, ..)| *running == id)
        {
            iteration.stamp = stamp;
        }
    }

    /// Ends the parallel loop `id`: another copy of the loop may use its access groups next.
    pub fn exit_loop(&mut self, id: MdId) {
        self.advance();
        if let Some(activation) = self.activations.last_mut() {
            activation.iterations.retain(|&(running, ..)| running != id);
        }
    }

    fn layer(&self, claim: &Claim) -> Layer {
        let Some(activation) = self.activations.last() else { return Layer::default() };
        let instance = |&scope: &Scope| {
            let (stamp, declared) = activation
                .declared
                .get(&scope.node)
                .copied()
                .unwrap_or((activation.stamp, Declared::Never));
            Instance { scope, stamp, declared }
        };
        let iterations =
            activation.iterations.iter().filter(|(_, group, _)| claim.groups.contains(group));
        Layer {
            call: 0,
            tbaa: claim.tbaa,
            scopes: claim.scopes.iter().map(instance).collect(),
            noalias: claim.noalias.iter().map(instance).collect(),
            iterations: iterations.map(|&(.., iteration)| iteration).collect(),
            invariant: claim.invariant,
        }
    }

    /// Adds to the record that the instruction last used, if that still applies and is plain.
    #[inline(always)]
    pub fn extend(
        &mut self,
        last_record: u32,
        site: Site,
        pointer: Lane,
        life: u32,
        size: u64,
    ) -> bool {
        let applies = |record: &&mut Record| {
            record.stamp == self.stamp
                && record.site == Some(site)
                && record.object == (pointer.provenance(), life)
                && record.tag == pointer.tag()
                && !record.special
        };
        let Some(record) = self.records.get_mut(last_record as usize).filter(applies) else {
            return false;
        };
        self.recorded += record.add(pointer.bits, size);
        self.recorded < MOST_RECORDED
    }

    /// Checks and records an access.
    pub fn admit(
        &mut self,
        access: Access,
        pointer: Lane,
        object: &Object,
        size: u64,
    ) -> Result<Admitted, &'static str> {
        // Constants are exempt from `memory(...)`.
        let immutable = object.allows == ModRef::READ;
        let (object, tag, range) =
            ((pointer.provenance(), object.life), pointer.tag(), pointer.bits..pointer.bits + size);
        let outlives = |activation: &&Activation| activation.is_outlived_by(object.0);
        let mut allowed =
            self.live_tags(tag).fold(ModRef::all(), |allowed, tag| allowed & tag.terms.allows);
        for activation in self.activations.iter().filter(outlives).filter(|_| !immutable) {
            if let Some([arguments, other]) = activation.allows {
                let is_argument = self.live_tags(tag).any(|tag| tag.activation == activation.stamp);
                allowed &= if is_argument { arguments } else { other };
            }
        }
        if allowed.is_empty() || (access.writes && !allowed.contains(ModRef::WRITE)) {
            return Err("an access that `memory`, `readonly` or `readnone` rules out");
        }
        let blind = !access.writes && !allowed.contains(ModRef::READ);
        let special = self.initialize(tag, &range, access.writes)? || blind;

        let record = self.record_for(access, object, tag);
        self.recorded += self.records[record].add(pointer.bits, size);
        self.records[record].special = special;
        Ok(Admitted { record, blind })
    }

    /// The record that an access belongs in: the instruction's last, if its claims are the same.
    fn record_for(&mut self, access: Access, object: (Provenance, u32), tag: u32) -> usize {
        let (index, stamp) = (access.last_record.get() as usize, self.stamp);
        let is_same = |record: &&Record| {
            (record.site, record.object, record.writes) == (access.site, object, access.writes)
        };
        let last = self.records.get(index).filter(is_same);
        if last.is_some_and(|last| (last.stamp, last.tag) == (stamp, tag)) {
            return index;
        }
        let own = access.claim.map(|claim| self.layer(claim));
        let inherited =
            self.activations.iter().filter(|activation| activation.is_outlived_by(object.0));
        let layers: SmallVec<[Layer; 1]> = own
            .into_iter()
            .chain(inherited.filter_map(|activation| activation.inherited.clone()))
            .collect();
        let exclusive = self.activations.iter().flat_map(|activation| {
            let own = self.tags[activation.first_tag..]
                .iter()
                .take_while(|tag| tag.activation == activation.stamp);
            (activation.first_tag as u32 + 1..)
                .zip(own)
                .filter(|(_, tag)| tag.terms.noalias)
                .map(|(id, _)| id)
        });
        let exclusive: SmallVec<[u32; 4]> = exclusive.collect();
        let has_scopes =
            layers.iter().any(|layer| !layer.scopes.is_empty() || !layer.noalias.is_empty());
        let is_alike = |last: &Record| {
            (&last.layers, &last.exclusive) == (&layers, &exclusive)
                && (exclusive.is_empty() || last.tag == tag)
                && (!has_scopes || last.outer_turns == self.outer_turns)
        };
        if last.is_some_and(is_alike) {
            (self.records[index].stamp, self.records[index].tag) = (stamp, tag);
            return index;
        }
        let Access { site, writes, .. } = access;
        let (outer_turns, strides) = (self.outer_turns, SmallVec::new());
        self.records.push(Record {
            site,
            object,
            writes,
            tag,
            exclusive,
            layers,
            outer_turns,
            strides,
            special: false,
            stamp,
        });
        // A record weighs as much as this many strides.
        self.recorded += 8;
        access.last_record.set(self.records.len() as u32 - 1);
        self.records.len() - 1
    }

    /// Holds an access to `initializes`. Returns whether any bytes are still to be written.
    fn initialize(
        &mut self,
        mut tag: u32,
        range: &Range<u64>,
        writes: bool,
    ) -> Result<bool, &'static str> {
        let mut any_pending = false;
        while let Some(Tag { parent, pending, .. }) =
            (tag as usize).checked_sub(1).map(|index| &mut self.tags[index])
        {
            if pending.iter().any(|bytes| bytes.start < range.end && range.start < bytes.end) {
                if !writes {
                    return Err("a read of bytes that `initializes` says are written first");
                }
                let around = |bytes: &Range<u64>| {
                    [bytes.start..bytes.end.min(range.start), bytes.start.max(range.end)..bytes.end]
                };
                *pending =
                    pending.iter().flat_map(around).filter(|bytes| !bytes.is_empty()).collect();
            }
            any_pending |= !pending.is_empty();
            tag = *parent;
        }
        Ok(any_pending)
    }
}

impl Record {
    /// Returns how many strides that added: none, where the access continues the last one.
    #[inline(always)]
    fn add(&mut self, address: u64, size: u64) -> usize {
        if let Some(stride) = self.strides.last_mut().filter(|stride| stride.size == size) {
            let step = address.wrapping_sub(stride.last) as i64;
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
