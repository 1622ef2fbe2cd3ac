//! Records each access with the claims that it is made under: `noalias` and other attributes of
//! the parameters that its pointer is based on, alias scopes, `!tbaa` and parallel loops.
//!
//! What one access may do is checked here. Pairs are checked after the run, in `conflicts`.

use std::ops::Range;
use std::rc::Rc;

use lanehunt_ir::{MdId, ModRef};
use lanehunt_semantics::{Claim, PointerTerms, Scope};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::objects::Object;
use crate::records::{Declared, Instance, Iteration, Layer, Record};
use crate::{Lane, Provenance, Site};

/// The most strides in one run.
pub(crate) const MOST_RECORDED: usize = 1 << 21;

pub(crate) const TAIL_BROKEN: &str = "an access by a `tail` call to the stack of its caller";

/// One pointer parameter of one activation.
pub(crate) struct Tag {
    /// The tag that the argument already had.
    parent: u32,
    /// The newest `noalias` parameter before this one.
    outer_exclusive: u32,
    pub parameter: usize,
    pub terms: PointerTerms,
    activation: u64,
    /// The first stack object of that activation.
    first_local: Provenance,
    live: bool,
    /// The bytes of `initializes` that are not yet written.
    pending: Vec<Range<u64>>,
}

struct Activation {
    stamp: u64,
    /// Its first stack object, which may be a `byval` copy, and its first alloca.
    first_local: Provenance,
    first_alloca: Provenance,
    /// The stack objects of its caller, if it was called as `tail`.
    off_limits: Range<Provenance>,
    first_tag: usize,
    /// What `memory(...)` allows through arguments, and otherwise.
    allows: Option<[ModRef; 2]>,
    /// The metadata of the call that made it.
    inherited: Option<Layer>,
    declared: FxHashMap<MdId, (u64, Declared)>,
    /// By access group, for the parallel loops that are running.
    iterations: Vec<(MdId, MdId, Iteration)>,
    was_watching: bool,
    outer_exclusive: u32,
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
    outer_turns: u64,
    /// The tag of the newest `noalias` parameter of the running activations, or zero.
    exclusive: u32,
    /// Changes whenever the same instruction would make a different record; never repeats.
    stamp: u64,
    activations: Vec<Activation>,
}

/// An access that is about to be made.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub site: Option<Site>,
    pub claim: Option<&'a Rc<Claim>>,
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
        (self.watching, self.recorded, self.outer_turns, self.exclusive) = (watching, 0, 0, 0);
        self.advance();
    }

    fn advance(&mut self) -> u64 {
        self.stamp += 1;
        self.stamp
    }

    pub fn enter(
        &mut self,
        [first_local, first_alloca]: [Provenance; 2],
        is_tail: bool,
        allows: Option<[ModRef; 2]>,
        claim: Option<&Rc<Claim>>,
    ) {
        let stamp = self.advance();
        let inherited = claim.map(|claim| Layer { call: stamp, ..self.layer(claim) });
        let was_watching = self.watching;
        let caller = self.activations.last().filter(|_| is_tail);
        let off_limits = caller.map_or(first_local, |caller| caller.first_local)..first_local;
        self.watching |= allows.is_some() || inherited.is_some() || !off_limits.is_empty();
        let (first_tag, declared, iterations) = (self.tags.len(), FxHashMap::default(), Vec::new());
        self.activations.push(Activation {
            stamp,
            first_local,
            first_alloca,
            off_limits,
            first_tag,
            allows,
            inherited,
            declared,
            iterations,
            was_watching,
            outer_exclusive: self.exclusive,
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
        let &Activation { stamp: activation, first_local, .. } =
            self.activations.last().expect("one was entered");
        let outer_exclusive = self.exclusive;
        self.tags.push(Tag {
            parent,
            outer_exclusive,
            parameter,
            terms,
            activation,
            first_local,
            live: true,
            pending,
        });
        if terms.noalias {
            self.exclusive = self.tags.len() as u32;
        }
        pointer.with_tag(self.tags.len() as u32)
    }

    /// Returns whether all that `initializes` names was written.
    pub fn leave(&mut self) -> bool {
        self.advance();
        let Some(activation) = self.activations.pop() else { return true };
        (self.watching, self.exclusive) = (activation.was_watching, activation.outer_exclusive);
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

    /// The `noalias` parameters of the activations that a record's accesses ran in.
    pub fn exclusives(&self, record: &Record) -> impl Iterator<Item = u32> {
        let outer =
            |&tag: &u32| Some(self.tags.get((tag as usize).checked_sub(1)?)?.outer_exclusive);
        std::iter::successors(Some(record.exclusive), outer).take_while(|&tag| tag != 0)
    }

    fn live_tags(&self, tag: u32) -> impl Iterator<Item = &Tag> {
        self.chain(tag).map(|tag| &self.tags[tag as usize - 1]).filter(|tag| tag.live)
    }

    /// Whether `captures` lets this pointer be left in `object`.
    pub fn may_store(&self, pointer: Lane, object: Provenance) -> bool {
        let is_own = |tag: &Tag| object.is_local() && object >= tag.first_local;
        self.live_tags(pointer.tag()).all(|tag| tag.terms.may_escape || is_own(tag))
    }

    /// Whether `captures` lets the current activation return this pointer.
    pub fn may_return(&self, pointer: Lane) -> bool {
        let current = self.activations.last().map_or(0, |activation| activation.stamp);
        self.live_tags(pointer.tag())
            .all(|tag| tag.activation != current || tag.terms.may_be_returned)
    }

    /// Whether an object is on the stack of the current activation.
    pub fn is_own(&self, object: Provenance) -> bool {
        self.activations.last().is_some_and(|activation| !activation.is_outlived_by(object))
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

    fn layer(&self, claim: &Rc<Claim>) -> Layer {
        let (declared, iterations) = (Vec::new(), Vec::new());
        let mut layer =
            Layer { call: 0, claim: claim.clone(), activation: 0, declared, iterations };
        let Some(activation) = self.activations.last() else { return layer };
        if layer.has_scopes() {
            layer.activation = activation.stamp;
        }
        if !activation.declared.is_empty() {
            let instance = |&scope: &Scope| {
                let &(stamp, declared) = activation.declared.get(&scope.node)?;
                Some(Instance { scope, stamp, declared })
            };
            layer.declared.extend(claim.scopes.iter().chain(&claim.noalias).filter_map(instance));
        }
        for (_, group, iteration) in &activation.iterations {
            layer.iterations.extend(claim.groups.contains(group).then_some(*iteration));
        }
        layer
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
        let is_off_limits = |activation: &Activation| activation.off_limits.contains(&object.0);
        if object.0.is_local() && self.activations.iter().any(is_off_limits) {
            return Err(TAIL_BROKEN);
        }
        // For `memory(...)`, a `byval` copy belongs to the caller.
        let outlives =
            |activation: &&Activation| !object.0.is_local() || object.0 < activation.first_alloca;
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
        let mut layers = SmallVec::<[Layer; 1]>::new();
        if let Some(claim) = access.claim {
            layers.push(self.layer(claim));
        }
        for activation in &self.activations {
            if let Some(inherited) = &activation.inherited
                && activation.is_outlived_by(object.0)
            {
                layers.push(inherited.clone());
            }
        }
        let exclusive = self.exclusive;
        let is_alike = |last: &Record| {
            (&last.layers, last.exclusive) == (&layers, exclusive)
                && (exclusive == 0 || last.tag == tag)
                && (last.outer_turns == self.outer_turns || !layers.iter().any(Layer::has_scopes))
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
                    return Err(crate::READS_UNINITIALIZED);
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
