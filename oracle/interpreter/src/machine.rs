//! The machine, and the start and end of a run.

use std::borrow::Cow;
use std::rc::Rc;

use lanehunt_ir::{BlockId, GlobalId};
use lanehunt_semantics::{Contract, Shapes, Unsupported, scalars};
use rustc_hash::FxHashMap;

use crate::arithmetic::Arithmetic;
use crate::claims::Claims;
use crate::code::Code;
use crate::objects::{Object, Objects};
use crate::pages::Pages;
use crate::registers::Registers;
use crate::trace::Trace;
use crate::{
    AddressSpace, Byte, Choices, Conflict, Conflicts, Event, Input, Lane, ObjectName, Provenance,
    Site, StackUse, Step, Stop, Supplier, conflicts, decode,
};

/// What setting up a run, and an object or a cell of its memory, add to [`Machine::work`].
const RUN_WORK: u64 = 100;
const CELL_WORK: usize = 4;

/// How to make one run.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    pub fuel: u64,
    /// Whether the objects of the input grow to hold what the run touches.
    pub elastic: bool,
    pub trace: bool,
    /// The first choices, in place of those that the input's seed gives.
    pub script: &'a [u128],
    /// The events of a source. External functions then do just what they did there.
    pub follow: Option<&'a [Event]>,
    /// Conflicts of an earlier run on the same input, whose reads are to give poison.
    pub poisoned: &'a [Conflict],
    /// The calls whose read-only `byval` copies are to have the addresses of their originals.
    pub dropped_copies: &'a [Site],
}

/// What the fast forms of operations work on.
#[derive(Default)]
pub(crate) struct Core {
    pub registers: Registers,
    pub pages: Pages,
    pub objects: Objects,
    pub claims: Claims,
    pub even_split: bool,
}

/// Runs the functions of one module at one vscale. It keeps the state of its last run.
pub struct Machine<'m> {
    pub(crate) shapes: Shapes<'m>,
    pub(crate) space: AddressSpace,
    pub(crate) core: Core,
    codes: FxHashMap<GlobalId, Rc<Code>>,
    entry: Option<(GlobalId, Rc<Contract>)>,
    /// Whether some load is invariant, so that every write matters.
    has_invariants: bool,
    pub(crate) runs: u32,
    /// The input's objects that have a name.
    pub(crate) named: FxHashMap<ObjectName, Provenance>,
    /// The globals whose address the run has taken, in that order.
    pub(crate) used_globals: indexmap::IndexSet<Provenance, rustc_hash::FxBuildHasher>,
    /// How many of the input's objects the core has.
    known_objects: usize,
    /// How many of the input's cells are in memory.
    pub(crate) known_cells: usize,
    /// Spare rows of lanes.
    pub(crate) rows: Vec<Vec<Lane>>,
    pub(crate) trace: Trace,
    pub choices: Choices,
    /// The lanes that the last run returned.
    pub result: Vec<Lane>,
    pub events: Vec<Event>,
    /// Something that the last run met but does not model in full. A difference between two
    /// sides proves nothing then.
    pub doubt: Option<Cow<'static, str>>,
    /// The function that was run returned without writing all that its `initializes` names. Only
    /// a caller can rely on that, so the run is not undefined by itself.
    pub left_uninitialized: bool,
    /// Whether the last run called an external function, with or without an event.
    pub called_external: bool,
    pub fuel_used: u64,
    /// Roughly the time that all its runs have taken, in that of a fast operation.
    pub work: u64,
}

/// A run in progress.
pub(crate) struct Run<'r, 'm> {
    pub machine: &'r mut Machine<'m>,
    pub input: &'r mut Input,
    pub supplier: &'r mut dyn Supplier,
    pub settings: Settings<'r>,
    pub fuel: u64,
    pub depth: u32,
}

impl<'m> Machine<'m> {
    pub fn new(shapes: Shapes<'m>) -> Self {
        Self {
            shapes,
            space: AddressSpace::new(shapes.pointer()),
            core: Core::default(),
            codes: FxHashMap::default(),
            entry: None,
            has_invariants: false,
            runs: 0,
            named: FxHashMap::default(),
            used_globals: Default::default(),
            known_objects: 0,
            known_cells: 0,
            rows: Vec::new(),
            trace: Trace::default(),
            choices: Choices::default(),
            result: Vec::new(),
            events: Vec::new(),
            doubt: None,
            left_uninitialized: false,
            called_external: false,
            fuel_used: 0,
            work: 0,
        }
    }

    pub fn shapes(&self) -> Shapes<'m> {
        self.shapes
    }

    /// Runs a function that has a body and has passed the type checker. The input must have a lane
    /// for each of its parameters'; the run adds to it whatever else it needs.
    pub fn run(
        &mut self,
        function: GlobalId,
        input: &mut Input,
        supplier: &mut dyn Supplier,
        settings: Settings,
    ) -> Result<(), Stop> {
        self.runs += 1;
        self.core.pages.clear();
        self.core.objects.clear();
        self.core.even_split = input.even_split;
        self.choices.reset(input.choices, settings.script);
        self.named.clear();
        self.used_globals.clear();
        self.events.clear();
        self.trace.clear();
        (self.known_objects, self.doubt) = (0, None);
        let mut run =
            Run { machine: self, input, supplier, settings, fuel: settings.fuel, depth: 0 };
        let outcome = run.start(function);
        self.fuel_used = settings.fuel - run.fuel;
        let kept =
            CELL_WORK * (input.cells.len() + input.objects.len()) + self.core.claims.recorded;
        self.work += RUN_WORK + self.fuel_used + kept as u64;
        for (index, object) in input.objects.iter_mut().enumerate().take(self.known_objects) {
            self.core.objects[Provenance::of_input(index)].publish(object);
        }
        outcome
    }

    /// The claims about aliasing that the last run broke.
    pub fn conflicts(&self, first_only: bool) -> Conflicts {
        conflicts::find(&self.core.claims, self.shapes.module, first_only)
    }

    /// Each edge of a function that has run, and whether the last run took it.
    pub fn edges(&self, function: GlobalId) -> impl Iterator<Item = (BlockId, bool)> {
        let blocks = self.codes.get(&function).into_iter().flat_map(|code| &code.blocks);
        blocks
            .flat_map(|block| block.exit.edges())
            .map(|edge| (edge.to, edge.taken_in.get() == self.runs))
    }

    /// The most stack that the last run used, and an alloca whose objects piled up, if any did.
    pub fn stack_peak(&self) -> (StackUse, Option<Site>) {
        (self.core.objects.peak, self.core.objects.piler)
    }

    /// The steps of the last run, if it was traced.
    pub fn steps(&self) -> &[Step] {
        &self.trace.steps
    }

    /// Lists, in order, the bytes outside the stack that the last run of either machine wrote,
    /// unless both plainly wrote the same.
    pub fn written_unlike(&self, other: Option<&Self>, addresses: &mut Vec<u64>) {
        addresses.clear();
        self.core.pages.written_unlike(
            other.map(|other| &other.core.pages),
            &self.space.stack,
            addresses,
        );
        if let Some(other) = other {
            other.core.pages.written_unlike(Some(&self.core.pages), &self.space.stack, addresses);
        }
        addresses.sort_unstable();
        addresses.dedup();
    }

    /// A byte of an input object, as the last run left it.
    pub fn final_byte(
        &mut self,
        address: u64,
        input: &mut Input,
        supplier: &mut dyn Supplier,
    ) -> Result<Byte, Stop> {
        let object = input.object_at(address).map_or(Provenance::NONE, Provenance::of_input);
        let mut run = Run {
            machine: self,
            input,
            supplier,
            settings: Settings::default(),
            fuel: 0,
            depth: 0,
        };
        run.adopt_objects();
        run.adopt_cells();
        run.byte(None, object, address)
    }

    /// The pointers among the arguments of the function being run.
    pub(crate) fn entry_pointers(&self, input: &Input) -> Vec<Lane> {
        let parameters = self.entry.iter().flat_map(|(_, contract)| &contract.parameters);
        let lanes =
            parameters.flat_map(|parameter| scalars(&parameter.fields)).zip(&input.arguments);
        lanes.filter(|(scalar, _)| scalar.is_ptr()).map(|(_, &lane)| lane).collect()
    }

    pub(crate) fn code(&mut self, function: GlobalId) -> Result<Rc<Code>, Unsupported> {
        if let Some(code) = self.codes.get(&function) {
            return Ok(code.clone());
        }
        let body = self.shapes.module.globals[function].function().expect("only a function is run");
        let code = Rc::new(decode::decode(self.shapes, function, body)?);
        let mut claims = code
            .blocks
            .iter()
            .flat_map(|block| &block.steps)
            .filter_map(|step| step.claim.as_ref());
        self.has_invariants |= claims.any(|claim| claim.invariant);
        self.codes.insert(function, code.clone());
        Ok(code)
    }

    fn entry_contract(&mut self, id: GlobalId) -> Result<Rc<Contract>, Unsupported> {
        if let Some((_, contract)) = self.entry.as_ref().filter(|(cached, _)| *cached == id) {
            return Ok(contract.clone());
        }
        let function = self.shapes.module.globals[id].function().expect("only a function is run");
        let types = function.params.iter().map(|param| param.ty);
        let contract =
            Rc::new(Contract::new(self.shapes, &[&function.attrs], types, function.ret)?);
        self.entry = Some((id, contract.clone()));
        Ok(contract)
    }
}

impl Run<'_, '_> {
    fn start(&mut self, function: GlobalId) -> Result<(), Stop> {
        self.machine.core.claims.clear(false);
        self.machine.called_external = false;
        let contract = self.machine.entry_contract(function)?;
        self.machine.code(function)?;
        self.machine.core.claims.watching = self.machine.has_invariants;
        self.adopt_objects();
        for index in 0..self.input.cells.len() {
            let cell = self.input.cells[index];
            self.put(cell.address, cell.scalar, cell.lane);
        }
        self.machine.known_cells = self.input.cells.len();
        let mut row = std::mem::take(&mut self.machine.result);
        row.clone_from(&self.input.arguments);
        let outcome = self.under(&contract, None, &mut row, |run, row| run.activate(function, row));
        self.machine.result = row;
        outcome
    }

    /// Takes in the objects that the input has gained.
    pub fn adopt_objects(&mut self) {
        let machine = &mut *self.machine;
        for (index, object) in self.input.objects.iter().enumerate().skip(machine.known_objects) {
            machine
                .core
                .objects
                .set(Provenance::of_input(index), Object::of_input(object, self.settings.elastic));
            if object.name != ObjectName::Anonymous {
                machine.named.insert(object.name.clone(), Provenance::of_input(index));
            }
        }
        machine.known_objects = self.input.objects.len();
    }

    pub fn arithmetic(&mut self) -> Arithmetic<'_> {
        let Machine { choices, core, .. } = &mut *self.machine;
        Arithmetic { choices, objects: &core.objects, even_split: core.even_split }
    }

    pub fn doubt(&mut self, what: impl Into<Cow<'static, str>>) {
        self.machine.doubt.get_or_insert_with(|| what.into());
    }

    pub fn spend(&mut self, fuel: u64) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Stop::OutOfFuel)?;
        Ok(())
    }
}
