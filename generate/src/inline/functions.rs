//! Functions: their parameters, their statements and their returns.

use lanehunt_ir::{Attr, Attrs, Linkage, MdId, TypeId, Value};

use super::Generator;
use super::data::{Datum, Kind};
use super::effects::{Effects, PARAMETERS, Roots};
use super::pointers::{Cleanup, Pointer};
use crate::features::Feature::*;

/// Past this many instructions, a function gets no more nested statements.
const INSTRUCTION_BUDGET: usize = 36;

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Direct,
    /// The type, and whether the alignment is stated.
    Byval(TypeId, bool),
    /// The caller leaves the pointer in this global, which captures it.
    Through(Value),
}

/// A parameter that points to a cell.
#[derive(Clone, Copy)]
pub struct CellParameter {
    pub passing: Passing,
    /// What the callee relies on.
    pub align: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Returns {
    #[default]
    Nothing,
    Datum(Kind),
    Cell,
}

/// Cells come first in the list of parameters, and then data.
#[derive(Clone, Default)]
pub struct Signature {
    pub cells: Vec<CellParameter>,
    /// With whether each is never poison.
    pub data: Vec<(Kind, bool)>,
    pub returns: Returns,
}

impl Signature {
    /// The cells that have a place in the list of parameters, with their roots.
    pub fn listed(&self) -> impl Iterator<Item = (Roots, CellParameter)> {
        let cells = self.cells.iter().enumerate().map(|(at, &cell)| (Roots::parameter(at), cell));
        cells.filter(|(_, cell)| !matches!(cell.passing, Passing::Through(_)))
    }

    pub fn roots(&self, wanted: impl Fn(Passing) -> bool) -> Roots {
        let cells = self.cells.iter().enumerate().filter(|(_, cell)| wanted(cell.passing));
        cells.fold(Roots::NONE, |roots, (at, _)| roots | Roots::parameter(at))
    }

    pub fn copies(&self) -> Roots {
        self.roots(|passing| matches!(passing, Passing::Byval(..)))
    }
}

/// What a caller needs to know of a function.
#[derive(Clone, Default)]
pub struct Summary {
    pub signature: Signature,
    pub effects: Effects,
    /// The parameters that may be called `noalias`.
    pub exclusive: Roots,
    /// Where a returned pointer may come from.
    pub returned: Roots,
    /// Its result may be poison.
    pub is_loose: bool,
    pub seldom_returns: bool,
    /// It holds something that the judges do not model, so its calls are under a false condition.
    pub must_not_run: bool,
    pub is_variadic: bool,
    /// Its last parameter is an `inalloca` of this type.
    pub inalloca: Option<TypeId>,
}

pub struct Callee {
    pub address: Value,
    pub summary: Summary,
    pub is_called: bool,
}

#[derive(Default)]
pub struct Body {
    pub summary: Summary,
    /// Those that it may pick, and those that it stores to.
    pub usable: Roots,
    pub writable: Roots,
    /// The values that dominate the current block.
    pub pointers: Vec<Pointer>,
    pub data: Vec<Datum>,
    /// All that has been observed and not logged.
    pub sum: Option<Value>,
    pub locals: usize,
    /// Locals that end with the statements around them.
    pub short_lived: Roots,
    pub cleanups: Vec<Cleanup>,
    /// An alias scope for each of these roots.
    pub scopes: Vec<(Roots, MdId)>,
    /// The access group of the innermost parallel loop, and the cell of its current iteration.
    pub parallel: Option<(MdId, Roots)>,
    /// A callee with the same prototype, which `musttail` can call.
    pub twin: Option<usize>,
    pub depth: usize,
    pub is_root: bool,
    /// It calls nothing and reaches memory only through its parameters.
    pub is_plain: bool,
}

impl Generator<'_, '_> {
    pub fn callee(&mut self) {
        let name = format!("c{}", self.callees.len());
        let is_interposable = self.dice.uses(Interposable, 50);
        let stores =
            [(5, Roots::ALL), (2, Roots::NONE), (1, Roots::PARAMETERS), (2, Roots::GLOBALS)];
        self.body = Body {
            usable: if is_interposable { Roots::PARAMETERS | Roots::LOCALS } else { Roots::ALL },
            writable: self.dice.weighted(stores) | Roots::LOCALS,
            is_plain: is_interposable,
            ..Body::default()
        };
        self.open();
        let attribute = match is_interposable {
            true => (self.needs_marks && self.dice.chance(50)).then_some("alwaysinline"),
            false => self.inlining_attribute(&name),
        };
        for _ in 0..self.dice.between(1, 4) {
            self.statement();
        }
        self.use_idle_cells();
        if !is_interposable && self.dice.uses(Unreachable, 15) {
            self.body.summary.seldom_returns = true;
            self.dead_end();
        } else {
            self.leave();
        }
        let linkage = if is_interposable {
            self.dice.pick(&[Linkage::Weak, Linkage::LinkOnce])
        } else if self.dice.uses(Linkages, 60) {
            use Linkage::*;
            self.dice.pick(&[
                External,
                External,
                Private,
                LinkOnceOdr,
                WeakOdr,
                AvailableExternally,
            ])
        } else {
            Linkage::Internal
        };
        let address = self.close(&name, linkage, attribute);
        let summary = std::mem::take(&mut self.body.summary);
        self.callees.push(Callee { address, summary, is_called: false });
    }

    /// A claim about a parameter that is never accessed cannot be wrong.
    fn use_idle_cells(&mut self) {
        for at in 0..self.body.summary.signature.cells.len() {
            let cell = self.body.pointers[at];
            if self.body.summary.effects.accessed().meets(cell.roots) || self.dice.chance(25) {
                continue;
            }
            match self.body.writable.meets(cell.roots) && self.dice.chance(50) {
                true => self.store_to(cell),
                false => self.load_from(cell),
            }
        }
    }

    /// Builds `@f`, from which every callee is reached.
    pub fn root(&mut self) {
        self.body =
            Body { usable: Roots::ALL, writable: Roots::ALL, is_root: true, ..Body::default() };
        self.open();
        for _ in 0..self.dice.between(1, 3) {
            self.statement();
        }
        while let Some(index) = self.callees.iter().rposition(|callee| !callee.is_called) {
            self.call_statement(index);
        }
        self.leave();
        self.close("f", Linkage::External, None);
    }

    fn open(&mut self) {
        let can_be_twin = |callee: &Callee| {
            let Summary { signature, .. } = &callee.summary;
            callee.summary.is_ordinary() && signature.listed().count() == signature.cells.len()
        };
        let twin = self.callees.iter().rposition(can_be_twin);
        self.body.twin = twin.filter(|_| !self.body.is_plain && self.dice.uses(MustTail, 60));
        let signature = match self.body.twin {
            Some(twin) => self.callees[twin].summary.signature.clone(),
            None => self.signature(),
        };
        for (at, cell) in signature.cells.iter().enumerate() {
            let value = match cell.passing {
                Passing::Through(slot) => self.load_pointer(slot, Roots::PRIVATE),
                _ => self.b.pointer_param(),
            };
            let root = Roots::parameter(at);
            self.body.pointers.push(Pointer::new(value, root, cell.align));
            if cell.passing == Passing::Direct && self.dice.uses(Noalias, 65) {
                self.body.summary.exclusive |= root;
            }
        }
        for &(kind, is_defined) in &signature.data {
            let ty = self.type_of_kind(kind);
            self.body.data.push(Datum { value: self.b.param("x", ty), kind, is_defined });
        }
        self.body.summary.signature = signature;
        if self.dice.uses(AliasScopes, 60) {
            self.open_scopes();
        }
    }

    fn signature(&mut self) -> Signature {
        let cells = self.dice.weighted([(4, 1), (6, 2), (2, 3), (1, PARAMETERS), (1, 0)]);
        let cells = (0..cells).map(|_| self.cell_parameter()).collect();
        let mut data = vec![(Kind::Int, true)];
        for _ in 0..self.dice.weighted([(3, 0), (2, 1), (1, 2)]) {
            data.push((self.kind(), self.dice.chance(30)));
        }
        let returns = if !self.body.is_plain && self.dice.uses(ReturnedPointers, 50) {
            Returns::Cell
        } else if self.dice.chance(20) && self.body.writable.meets(Roots::PRIVATE) {
            Returns::Nothing
        } else {
            Returns::Datum(self.kind())
        };
        Signature { cells, data, returns }
    }

    fn cell_parameter(&mut self) -> CellParameter {
        let is_inner = !self.body.is_root && !self.body.is_plain;
        if is_inner && self.dice.uses(Byval, 45) {
            let align = self.dice.weighted([(4, 4), (3, 8), (3, 16), (1, 64), (2, 1)]);
            let passing = Passing::Byval(self.cell_type(), align > 1 || self.dice.chance(50));
            return CellParameter { passing, align };
        }
        if is_inner && self.dice.uses(Captures, 40) {
            let ptr = self.b.module.types.ptr();
            return CellParameter { passing: Passing::Through(self.b.variable(ptr, 8)), align: 4 };
        }
        let is_aligned = self.dice.allows(Byval) || self.dice.allows(ParameterAttributes);
        let align = if is_aligned && self.dice.chance(35) { 16 } else { 4 };
        CellParameter { passing: Passing::Direct, align }
    }

    fn close(&mut self, name: &str, linkage: Linkage, attribute: Option<&str>) -> Value {
        let Body { summary, scopes, .. } = &mut self.body;
        let scoped = scopes.iter().map(|&(root, _)| root);
        let exclusive = summary.exclusive;
        let exclusive = (0..PARAMETERS).map(|at| Roots::parameter(at) & exclusive);
        exclusive.chain(scoped).for_each(|root| summary.effects.make_exclusive(root));
        if linkage.is_interposable() {
            summary.widen();
        }
        let summary = summary.clone();
        let mut attrs = self.attributes_of_definition(&summary, linkage.is_interposable());
        let attribute = attribute.map(|name| Attr::Flag(name.into()));
        attrs.function =
            attribute.into_iter().chain(attrs.function.iter().cloned()).collect::<Attrs>();
        self.b.function.attrs = attrs;
        let subprogram = self.locate(name);
        let id = self.b.define(name);
        self.b.module.globals[id].linkage = linkage;
        self.b.module.globals[id].metadata.0.extend(subprogram.map(|node| ("dbg".into(), node)));
        self.b.address(id)
    }

    pub fn statement(&mut self) {
        let nests =
            usize::from(self.body.depth < 2 && self.b.function.insts.len() < INSTRUCTION_BUDGET);
        let calls = match &self.callees[..] {
            _ if self.body.is_plain => 0,
            [] => 0,
            _ if self.body.is_root => 14,
            [.., last] if !last.is_called => 14,
            _ => 5,
        };
        let own = if self.body.is_root { 1 } else { 3 };
        let impure = usize::from(!self.body.is_plain);
        let statement = self.dice.gated(&[
            (3 * own, None, Self::store as fn(&mut Self)),
            (2 * own, None, Self::load),
            (calls, None, Self::any_call),
            (own, Some(MemoryIntrinsics), Self::bulk),
            (own * impure, Some(Atomics), Self::update),
            (own * impure, Some(Compares), Self::compare_addresses),
            (own * impure, Some(Externals), Self::external_call),
            (3, Some(Allocas), Self::use_local),
            (3, Some(LateAllocas), Self::use_local),
            (3, Some(DynamicAllocas), Self::use_local),
            (4 * nests, Some(Phis), Self::diamond),
            (2 * own * nests, Some(SeveralReturns), Self::early_return),
            (2 * nests * impure, Some(Unreachable), Self::rare_dead_end),
            ((8 - own) * nests, Some(Loops), Self::plain_loop),
            ((8 - own) * nests, Some(ParallelLoops), Self::parallel_loop),
        ]);
        statement(self);
    }

    /// Ends the current block with a return.
    pub fn leave(&mut self) {
        if self.return_through_call() {
            return;
        }
        let result = match self.body.summary.signature.returns {
            Returns::Datum(kind) => {
                let datum = self.result(kind);
                self.body.summary.is_loose |= !datum.is_defined;
                Some(datum.value)
            }
            Returns::Cell => {
                self.flush();
                let pointer = self.outer_pointer();
                self.note_returned(pointer.roots);
                Some(pointer.value)
            }
            Returns::Nothing => {
                self.flush();
                None
            }
        };
        if self.body.depth == 0 {
            self.clean_up(0);
        }
        self.b.ret(result);
    }

    pub fn note_returned(&mut self, roots: Roots) {
        self.body.summary.returned |= roots;
        self.body.summary.effects.captured |= roots;
    }
}

impl Summary {
    /// Whether it can be called anywhere, with just the arguments of its signature.
    pub fn is_ordinary(&self) -> bool {
        !self.seldom_returns && !self.must_not_run && !self.is_variadic
    }

    /// Another definition may take its place, and do all that `memory(...)` allows.
    fn widen(&mut self) {
        let all = self.signature.roots(|_| true);
        let Effects { reads, writes, .. } = &mut self.effects;
        for roots in [reads, writes].into_iter().filter(|roots| roots.meets(all)) {
            *roots |= all;
        }
        // Nor may a pass then move or drop its calls.
        (self.effects.may_exit, self.effects.may_unwind, self.is_loose) = (true, true, true);
    }
}
