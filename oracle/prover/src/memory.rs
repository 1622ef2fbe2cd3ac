//! Memory as the list of writes to it, and what a read makes of that list.

use indexmap::{IndexMap, IndexSet};
use lanehunt_interpreter::{GlobalSetup, Input, Machine, Site, State, Supplier};
use lanehunt_semantics::{Domain, Scalar};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::aliasing::{Claims, Span};
use crate::case::{Case, Side, Stop, unsupported};
use crate::lanes::Lane;
use crate::roots::Origin;
use crate::terms::{Args, FALSE, Kind, TRUE, Term};

const BYTE: Scalar = Scalar::Int(8);
/// The largest constant whose contents are encoded.
const MOST_PRESET: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Access {
    pub span: Span,
    pub guard: Term,
    /// This side's own claims.
    pub claims: usize,
    pub writes: bool,
}

#[derive(Clone, Copy)]
pub struct Write {
    pub access: Access,
    pub scalar: Scalar,
    pub lane: Lane,
    pub twin: Option<usize>,
    /// The lane as plain bits, once something has needed that.
    pub exposed: Option<Lane>,
}

/// Accesses that differ only in their offsets, and the span of them all.
pub struct Group {
    pub hull: Span,
    pub members: Vec<Access>,
}

/// A root, a base, the claims of this side and of the source, and whether it writes.
type GroupKey = (usize, Term, usize, Option<usize>, bool);

/// Accesses that start at one place, each with its position among the writes.
type Alike = SmallVec<[(Access, usize); 1]>;

#[derive(Default)]
pub struct Memory {
    pub writes: Vec<Write>,
    pub groups: IndexMap<GroupKey, Group, FxBuildHasher>,
    /// The places of the groups that write.
    written: Vec<usize>,
    /// The source's accesses by root, base and offset.
    pub by_start: FxHashMap<(usize, Term, i128), Alike>,
    pub claims: IndexSet<Claims, FxBuildHasher>,
    pub conflicts: FxHashMap<(usize, usize), bool>,
    /// How many of the target's reads and writes have started at each place.
    pub visits: FxHashMap<(usize, Term, i128, bool), usize>,
    /// How many bytes `memcpy` and `memmove` have moved.
    pub copied: u64,
    /// How many of them went to other than the stack.
    pub copied_out: u64,
    /// The bytes of constants, by root.
    pub presets: FxHashMap<usize, Vec<u8>>,
    /// The address and type of each read of the initial memory.
    pub initial_reads: IndexSet<(Term, Scalar), FxBuildHasher>,
}

/// How a read found its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    /// All its bytes are poison or none is.
    Whole,
    /// As one term over all the writes that may matter.
    Layered,
    Pieced,
}

/// An initializer needs no values from outside.
struct Unused;

impl Supplier for Unused {
    fn draw(&mut self, _: &mut Input, _: Option<Site>, _: Scalar) -> lanehunt_interpreter::Lane {
        lanehunt_interpreter::Lane::POISON
    }
}

impl Memory {
    pub fn record(&mut self, access: Access) {
        let Access { span, claims, writes, .. } = access;
        let entry = self.groups.entry((span.root, span.base, claims, span.backing, writes));
        self.written.extend(
            (writes && matches!(entry, indexmap::map::Entry::Vacant(_))).then_some(entry.index()),
        );
        let group = entry.or_insert(Group { hull: span, members: Vec::new() });
        (group.hull.start, group.hull.end) =
            (group.hull.start.min(span.start), group.hull.end.max(span.end));
        group.members.push(access);
    }
}

impl Case<'_, '_> {
    /// Notes the bytes of a constant, which must be the same plain ones on both sides.
    pub fn preset(&mut self, root: usize, name: &str, setup: GlobalSetup) -> Result<(), Stop> {
        let [source, target] = self.programs.each_ref().map(|program| {
            let (mut machine, mut input) = (Machine::new(program.shapes()), Input::default());
            input
                .add_global(
                    &lanehunt_interpreter::AddressSpace::new(program.shapes().pointer()),
                    name,
                    setup,
                )
                .filter(|_| setup.size <= MOST_PRESET)?;
            let bytes = input.objects[0].bytes.clone().map(|address| {
                machine
                    .final_byte(address, &mut input, &mut Unused)
                    .ok()
                    .filter(|byte| byte.state == State::empty())
            });
            bytes.map(|byte| Some(byte?.value)).collect::<Option<Vec<_>>>()
        });
        match source.filter(|source| Some(source) == target.as_ref()) {
            Some(bytes) => drop(self.memory[0].presets.insert(root, bytes)),
            None => return unsupported("a constant that is large, or holds padding or addresses"),
        }
        Ok(())
    }

    /// Whether the side at hand may have written to an object.
    pub fn is_written(&self, object: usize) -> bool {
        let memory = &self.memory[self.side as usize];
        memory.written.iter().any(|&group| memory.groups[group].hull.root == object)
    }

    /// The lane of a write as plain bits.
    pub fn exposed(&mut self, side: Side, index: usize) -> Result<Lane, Stop> {
        let write = self.memory[side as usize].writes[index];
        if let Some(exposed) = write.exposed {
            return Ok(exposed);
        }
        if write.scalar.is_ptr() {
            return unsupported(
                "a pointer in memory that is read as something else, or that may be",
            );
        }
        if let Some(twin) = self.stand_in(write) {
            let exposed = self.exposed(Side::Source, twin)?;
            return Ok(*self.memory[side as usize].writes[index].exposed.insert(exposed));
        }
        let (running, address) =
            (std::mem::replace(&mut self.side, side), self.address(write.access.span));
        let exposed = write
            .scalar
            .format()
            .map_or(write.lane, |format| self.expose(format, write.lane, address));
        self.side = running;
        self.memory[side as usize].writes[index].exposed = Some(exposed);
        Ok(exposed)
    }

    /// The writes that a read may see, the newest first, and whether the last hides all before it.
    fn visible(&mut self, side: Side, span: Span, guard: Term) -> (Vec<usize>, bool) {
        let side = side as usize;
        let groups = 0..self.memory[side].written.len();
        if groups.into_iter().all(|group| {
            self.is_apart(self.memory[side].groups[self.memory[side].written[group]].hull, span)
        }) {
            return (Vec::new(), false);
        }
        let mut visible = Vec::new();
        self.t.work += self.memory[side].writes.len() as u64 / 16;
        for index in (0..self.memory[side].writes.len()).rev() {
            let written = self.memory[side].writes[index].access;
            if self.is_apart(written.span, span) {
                continue;
            }
            visible.push(index);
            let covers = written.span.base == span.base
                && written.span.start <= span.start
                && span.end <= written.span.end;
            if covers && self.facts.implies(self.t, guard, written.guard) {
                return (visible, true);
            }
        }
        (visible, false)
    }

    /// What a side's memory holds in a span, for runs in which `guard` holds.
    pub fn read(
        &mut self,
        side: Side,
        span: Span,
        guard: Term,
        scalar: Scalar,
    ) -> Result<(Lane, Found), Stop> {
        let (mut visible, is_covered) = self.visible(side, span, guard);
        let spans: Vec<_> = visible
            .iter()
            .map(|&index| self.memory[side as usize].writes[index].access.span)
            .collect();
        if spans.iter().any(|written| written.base != span.base) {
            return Ok((self.layered(side, span, scalar, &visible)?, Found::Layered));
        }
        if spans.iter().any(|written| written.start > span.start || written.end < span.end) {
            return Ok((self.pieced(side, span, guard, scalar)?, Found::Pieced));
        }
        let mut lane = match visible.pop_if(|_| is_covered) {
            Some(oldest) => self.part_of(side, oldest, span, scalar)?,
            None => self.initial(span, scalar)?,
        };
        for &index in visible.iter().rev() {
            let (written, newer) = (
                self.memory[side as usize].writes[index].access.guard,
                self.part_of(side, index, span, scalar)?,
            );
            let condition = self.relative(guard, written);
            lane = self.merge(condition, newer, lane);
        }
        Ok((lane, if is_covered || span.size() == 1 { Found::Whole } else { Found::Pieced }))
    }

    /// `condition`, less what `guard` already says.
    pub fn relative(&mut self, guard: Term, condition: Term) -> Term {
        let (given, mut parts) =
            (self.t.parts(Kind::And, guard), self.t.parts(Kind::And, condition));
        parts.retain(|part| given.binary_search(part).is_err());
        self.t.all(&parts)
    }

    /// What a write leaves in a span that it covers.
    fn part_of(
        &mut self,
        side: Side,
        index: usize,
        span: Span,
        scalar: Scalar,
    ) -> Result<Lane, Stop> {
        let write = self.memory[side as usize].writes[index];
        if write.scalar == scalar {
            return Ok(write.lane);
        }
        if (write.lane.undef, write.lane.poison) == (TRUE, FALSE) {
            return Ok(self.undef(scalar));
        }
        if scalar.is_ptr() {
            return unsupported("a pointer that is read from other bytes");
        }
        let lane = self.exposed(side, index)?;
        Ok(Lane {
            bits: self.t.extract(
                8 * (span.start - write.access.span.start) as u32,
                scalar.width(),
                lane.bits,
            ),
            ..lane
        })
    }

    fn pieced(
        &mut self,
        side: Side,
        span: Span,
        guard: Term,
        scalar: Scalar,
    ) -> Result<Lane, Stop> {
        if scalar.is_ptr() {
            return unsupported("a pointer that is read from other bytes");
        }
        let mut whole: Option<Lane> = None;
        for start in span.start..span.end {
            let (byte, _) = self.read(side, Span { start, end: start + 1, ..span }, guard, BYTE)?;
            let running = std::mem::replace(&mut self.side, side);
            let byte = self.resolve(byte);
            self.side = running;
            whole = Some(whole.map_or(byte, |low| {
                let bits =
                    self.t.make(Kind::Concat, self.t.width(low.bits) + 8, &[byte.bits, low.bits]);
                Lane::new(bits, self.t.or(low.poison, byte.poison))
            }));
        }
        Ok(whole.expect("a span has bytes"))
    }

    fn initial(&mut self, span: Span, scalar: Scalar) -> Result<Lane, Stop> {
        if self.roots[span.root].origin == Origin::Stack {
            return Ok(self.undef(scalar));
        }
        if let Some(lane) = self.pinned(span, scalar) {
            return Ok(lane);
        }
        let address = self.address(span);
        if self.memory[0].presets.contains_key(&span.root) {
            return self.of_constant(span, address, scalar);
        }
        self.memory[0].initial_reads.insert((address, scalar));
        let lane = self.through(address, None, scalar);
        let root = scalar
            .is_ptr()
            .then(|| self.foreign_root(Origin::Loaded(address), lane.bits))
            .transpose()?;
        Ok(Lane { root, ..lane })
    }

    fn of_constant(&mut self, span: Span, address: Term, scalar: Scalar) -> Result<Lane, Stop> {
        if scalar.is_ptr() {
            return unsupported("a pointer in a constant");
        }
        let offset = self.t.int(
            lanehunt_semantics::IntOp::Sub,
            self.pointer_width(),
            address,
            self.roots[span.root].start,
        );
        let mut bits = self.t.constant(scalar.width(), 0);
        for (position, window) in
            self.memory[0].presets[&span.root].windows(span.size() as usize).enumerate()
        {
            let here = self.t.compare_with(
                lanehunt_ir::IntPredicate::Eq,
                self.t.width(offset),
                offset,
                position as u128,
            );
            if here != FALSE {
                let value = self.t.constant(
                    scalar.width(),
                    window.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte)),
                );
                bits = self.t.choose(here, value, bits);
            }
        }
        Ok(Lane::new(bits, FALSE))
    }

    /// A read at an address, and through a layer if one is given.
    pub fn through(&mut self, address: Term, layer: Option<Term>, scalar: Scalar) -> Lane {
        let args: &Args = &[address].into_iter().chain(layer.or(self.contents)).collect();
        Lane::new(
            self.t.intern(Kind::Read, scalar.width(), args),
            self.t.intern(Kind::ReadsPoison(scalar.bytes() as u8), 1, args),
        )
    }

    /// `twin` is the source's write of the same bytes, if it has one.
    pub fn write(&mut self, access: Access, scalar: Scalar, lane: Lane, twin: Option<usize>) {
        self.memory[self.side as usize].writes.push(Write {
            access,
            scalar,
            lane,
            twin,
            exposed: None,
        });
    }
}
