//! Turns a model into an input for the interpreter.

use lanehunt_interpreter::{Cell, Input, InputObject, ObjectName, Provenance};
use lanehunt_ir::IntPredicate;
use lanehunt_semantics::{Domain, IntOp, Scalar};

use crate::case::{Case, Side};
use crate::lanes::Lane;
use crate::roots::{Origin, Root};
use crate::terms::{FALSE, Term, Terms};

/// Pairs of accesses past this many are not kept apart in a model.
const MOST_PAIRS: usize = 2000;

/// The terms that make up an input.
pub struct Frame {
    arguments: Vec<(Scalar, Lane)>,
    roots: Vec<Root>,
    /// With their addresses.
    cells: Vec<(Term, Scalar, Lane)>,
    even_split: bool,
    /// What must be false for the source's claims to hold, and for the encoding to be exact.
    spurious: Vec<Term>,
    /// Whether every model is one on which the interpreter must find a fault.
    pub is_exact: bool,
}

impl Case<'_, '_> {
    /// Whether the case leaves out nothing that the interpreter models, and makes no choices.
    fn is_exact(&self) -> bool {
        let (source, memory) =
            (&self.programs[Side::Source as usize], &self.memory[Side::Source as usize]);
        let has_claims = source.has_noalias
            || memory.claims.iter().any(|claims| *claims != Default::default())
            || source.contract.parameters.iter().any(|parameter| !parameter.initializes.is_empty())
            || source.function().attrs.params.iter().any(|attrs| attrs.has("writable"));
        let gives_pointers = source.contract.result.iter().any(|field| field.shape.scalar.is_ptr())
            || memory.writes.iter().any(|write| write.scalar.is_ptr());
        let has_choices = self.target_chooses
            || !self.source_choices.is_empty()
            || !self.licences.is_empty()
            || self.regrouping.is_some()
            || self.has_extrema;
        let has_plain_objects = self
            .roots
            .iter()
            .all(|root| matches!(root.origin, Origin::Nothing | Origin::Argument { .. }));
        self.stand_ins.is_empty()
            && has_plain_objects
            && !(has_claims || gives_pointers || has_choices)
    }

    pub fn frame(&mut self, arguments: Vec<(Scalar, Lane)>) -> Frame {
        let reads: Vec<_> = self.memory[0].initial_reads.iter().copied().collect();
        let cells = reads
            .into_iter()
            .map(|(address, scalar)| (address, scalar, self.through(address, None, scalar)))
            .collect();
        let mut spurious = self.stand_ins.clone();
        let groups: Vec<_> = self.memory[0]
            .groups
            .values()
            .map(|group| (group.hull, group.members[0].writes))
            .collect();
        let pairs = groups
            .iter()
            .filter(|group| group.1)
            .flat_map(|a| groups.iter().map(move |b| (a.0, b.0)))
            .filter(|(a, b)| a != b);
        for (a, b) in pairs.take(MOST_PAIRS) {
            if a.base != b.base && self.source_forbids(a, b) {
                spurious.push(self.overlap(a, b));
            }
        }
        let is_exact = self.is_exact();
        Frame {
            arguments,
            roots: self.roots.clone(),
            cells,
            even_split: self.assumptions.even_split,
            spurious,
            is_exact,
        }
    }
}

impl Frame {
    fn objects(&self) -> impl Iterator<Item = &Root> {
        self.roots.iter().filter(|root| {
            !matches!(root.origin, Origin::Nothing | Origin::Stack | Origin::Based { .. })
        })
    }

    /// The terms whose values [`Frame::input`] takes, in its order.
    pub fn wanted(&self, t: &mut Terms) -> Vec<Term> {
        let mut wanted: Vec<_> = self.objects().flat_map(|root| [root.start, root.size]).collect();
        wanted.extend(self.cells.iter().map(|cell| cell.0));
        for (scalar, lane) in self
            .arguments
            .iter()
            .copied()
            .chain(self.cells.iter().map(|&(_, scalar, lane)| (scalar, lane)))
        {
            let wide = t.resize(scalar.width(), 128, false, lane.bits);
            wanted.extend([t.extract(0, 64, wide), t.extract(64, 64, wide), lane.poison]);
        }
        wanted
    }

    /// What a proof does without, and an input needs: objects are the same or apart, and lie above
    /// the interpreter's stack.
    pub fn realism(&self, t: &mut Terms) -> Vec<Term> {
        let mut facts: Vec<_> =
            self.spurious.iter().filter(|&&term| term != FALSE).map(|&term| t.not(term)).collect();
        let objects: Vec<_> = self.objects().collect();
        for (index, a) in objects.iter().enumerate() {
            let width = t.width(a.start);
            let floor = lanehunt_interpreter::AddressSpace::new(Scalar::Ptr(width as u8)).stack.end;
            let (is_high, is_null) = (
                t.compare_with(IntPredicate::Uge, width, a.start, floor.into()),
                t.compare_with(IntPredicate::Eq, width, a.start, 0),
            );
            facts.push(t.or(is_high, is_null));
            for b in &objects[..index] {
                let mut precedes = |first: &Root, second: &Root| {
                    let end = t.int(IntOp::Add, width, first.start, first.size);
                    t.compare(IntPredicate::Ule, width, end, second.start)
                };
                let mut cases = vec![precedes(a, b), precedes(b, a)];
                if [a, b].iter().any(|root| !matches!(root.origin, Origin::Global { .. })) {
                    let alike = [t.equal(a.start, b.start), t.equal(a.size, b.size)];
                    cases.push(t.all(&alike));
                }
                facts.push(t.any(&cases));
            }
        }
        facts
    }

    pub fn input(&self, values: &[u64]) -> Input {
        let mut values = values.iter().copied();
        let mut next = || values.next().unwrap_or(0);
        let mut input = Input { even_split: self.even_split, ..Input::default() };
        let mut provenances = Vec::new();
        for root in self.objects() {
            let (start, size) = (next(), next());
            let bytes = start..start.saturating_add(size);
            let index =
                input.objects.iter().position(|object| object.bytes == bytes).or_else(|| {
                    (start != 0)
                        .then(|| input.add_object(InputObject::fixed(ObjectName::Anonymous, bytes)))
                        .and_then(Provenance::input)
                });
            if let (Some(index), Origin::Global { name, constant }) = (index, &root.origin) {
                (input.objects[index].name, input.objects[index].initialized) =
                    (ObjectName::Global(name.clone()), *constant);
            }
            provenances.push((&root.origin, index.map_or(Provenance::NONE, Provenance::of_input)));
        }
        let addresses: Vec<_> = self.cells.iter().map(|_| next()).collect();
        let mut lane = |is_its_origin: &dyn Fn(&Origin) -> bool| {
            let (low, high, is_poison) = (next(), next(), next() != 0);
            match provenances.iter().find(|(origin, _)| is_its_origin(origin)) {
                _ if is_poison => lanehunt_interpreter::Lane::POISON,
                Some(&(_, provenance)) => lanehunt_interpreter::Lane::pointer(low, provenance),
                None => lanehunt_interpreter::Lane::new(u128::from(high) << 64 | u128::from(low)),
            }
        };
        input.arguments = (0..self.arguments.len() as u32)
            .map(|index| {
                lane(&|origin| matches!(origin, Origin::Argument { lane, .. } if *lane == index))
            })
            .collect();
        let cells = self.cells.iter().zip(addresses).map(|(&(term, scalar, _), address)| Cell {
            address,
            scalar,
            lane: lane(&|origin| scalar.is_ptr() && *origin == Origin::Loaded(term)),
        });
        let cells: Vec<_> = cells.collect();
        input.cells = without_overlaps(&input, cells);
        input
    }
}

/// The cells that lie in objects, cut into bytes where they overlap. One poison byte makes a wider
/// read poison, so what is not poison goes first.
fn without_overlaps(input: &Input, mut cells: Vec<Cell>) -> Vec<Cell> {
    cells.sort_by_key(|cell| (cell.lane.is_poison(), !cell.scalar.is_ptr()));
    let (mut taken, mut kept) = (rustc_hash::FxHashSet::default(), Vec::new());
    for cell in cells {
        let addresses = (0..u64::from(cell.scalar.bytes()))
            .map(|index| (index, cell.address.wrapping_add(index)));
        let is_open = |address| {
            input.object_at(address).is_some_and(|object| !input.objects[object].initialized)
        };
        let free: Vec<_> =
            addresses.filter(|&(_, address)| is_open(address) && taken.insert(address)).collect();
        if free.len() == cell.scalar.bytes() as usize {
            kept.push(cell);
            continue;
        }
        kept.extend(free.into_iter().map(|(index, address)| {
            let bits = (cell.lane.value(cell.scalar) >> (8 * index)) as u8;
            Cell {
                address,
                scalar: Scalar::Int(8),
                lane: lanehunt_interpreter::Lane { bits: bits.into(), aux: 0, ..cell.lane },
            }
        }));
    }
    kept
}
