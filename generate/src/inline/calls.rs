//! Calls, with arguments that keep the callee's claims true.

use lanehunt_ir::{
    Attr, AttrList, Attrs, Flags, MemoryEffects, ModRef, Op, TailKind, TypeId, Value,
};

use super::Generator;
use super::attributes::flag;
use super::data::{Datum, Kind};
use super::effects::Roots;
use super::functions::{Passing, Returns, Summary};
use super::pointers::Pointer;
use crate::features::Feature::*;

/// After so many sets of arguments that overlap where they must not, fresh locals are passed.
const TRIES: usize = 4;

/// What a call gave.
enum Given {
    Nothing,
    Datum(Datum),
    Cell(Pointer),
}

/// The caller's roots that must not overlap if `callee` is given `cells`.
fn to_keep_apart<'a>(
    callee: &'a Summary,
    cells: &'a [Pointer],
) -> impl Iterator<Item = [Roots; 2]> + 'a {
    let roots = roots_seen_by(callee, cells);
    let argument =
        |root| (0..cells.len()).find(|&at| Roots::parameter(at) == root).map(|at| cells[at]);
    let pairs = callee.effects.pairs_apart();
    pairs.map(move |pair| match pair.map(argument) {
        [Some(Pointer { opposite: Some((value, sources)), .. }), Some(other)]
            if other.value == value =>
        {
            sources
        }
        _ => pair.map(|root| root.seen_through(&roots)),
    })
}

/// What the callee reaches through each parameter. Through a copy, that is nothing of the caller's.
fn roots_seen_by(callee: &Summary, cells: &[Pointer]) -> Vec<Roots> {
    let seen =
        |(cell, parameter): (&Pointer, &super::functions::CellParameter)| match parameter.passing {
            Passing::Byval(..) => Roots::NONE,
            _ => cell.roots,
        };
    cells.iter().zip(&callee.signature.cells).map(seen).collect()
}

fn suits(callee: &Summary, cells: &[Pointer]) -> bool {
    cells.iter().zip(&callee.signature.cells).all(|(cell, wanted)| cell.align >= wanted.align)
        && to_keep_apart(callee, cells).all(|[first, second]| !first.meets(second))
}

impl Generator<'_, '_> {
    pub fn any_call(&mut self) {
        let last = self.callees.len() - 1;
        let index = if self.dice.chance(35) { self.dice.below(last + 1) } else { last };
        self.call_statement(index);
    }

    pub fn call_statement(&mut self, index: usize) {
        let callee = self.callees[index].summary.clone();
        if callee.is_ordinary() {
            if !callee.signature.copies().is_empty() && self.dice.chance(5) {
                let condition = self.rare_condition();
                self.guarded(condition, |g| g.call_with_too_little_alignment(index, &callee));
            }
            return self.repeated_call(index, &callee);
        }
        let condition = match callee.must_not_run {
            true => self.false_condition(),
            false if callee.seldom_returns => self.rare_condition(),
            false => self.condition(),
        };
        self.guarded(condition, |g| g.repeated_call(index, &callee));
    }

    /// Inliners raise the alignment of an alloca to spare a copy. They get to do that only where
    /// the source may be undefined, as it is on this path.
    fn call_with_too_little_alignment(&mut self, index: usize, callee: &Summary) {
        let cells: Vec<_> = callee.signature.cells.iter().map(|_| self.local(4)).collect();
        let given = self.call(index, callee, &cells, None);
        self.take(given);
    }

    /// A second call gets the same pointers in another order, so that claims about one are false of
    /// the other.
    fn repeated_call(&mut self, index: usize, callee: &Summary) {
        let mut cells = self.cells_for(callee, Roots::ALL).unwrap_or_else(|| {
            callee.signature.cells.iter().map(|wanted| self.local(wanted.align)).collect()
        });
        let given = self.call(index, callee, &cells, None);
        self.take(given);
        if self.dice.uses(RepeatedCalls, 55) {
            let turned = usize::from(!cells.is_empty());
            cells.rotate_left(turned);
            if !suits(callee, &cells) {
                cells.rotate_right(turned);
            }
            let given = self.call(index, callee, &cells, None);
            self.take(given);
        }
        // What a callee leaves in a local would otherwise go unseen.
        let written = callee.effects.writes.seen_through(&roots_seen_by(callee, &cells));
        if let Some(&cell) = cells.iter().find(|cell| cell.roots.meets(written & self.frame())) {
            self.load_from(cell);
        }
    }

    fn take(&mut self, given: Given) {
        match given {
            Given::Nothing => {}
            Given::Datum(datum) => self.observe(datum),
            Given::Cell(cell) => {
                self.body.pointers.extend([cell; 2]);
                self.load_from(cell);
            }
        }
    }

    fn cells_for(&mut self, callee: &Summary, allowed: Roots) -> Option<Vec<Pointer>> {
        let opposites = match self.body.pointers.iter().rfind(|it| it.opposite.is_some()) {
            Some(&last) if (last.roots - allowed).is_empty() && self.dice.chance(70) => {
                let is_other = |it: &&Pointer| it.opposite.is_some_and(|(of, _)| of == last.value);
                [Some(last), self.body.pointers.iter().find(is_other).copied()]
            }
            _ => [None; 2],
        };
        (0..TRIES).find_map(|attempt| {
            let mut cells: Vec<Pointer> = Vec::new();
            for wanted in &callee.signature.cells {
                let opposite = opposites.get(cells.len()).copied().flatten();
                // Later tries avoid the roots that are passed already.
                let taken = cells.iter().fold(Roots::NONE, |all, cell| all | cell.roots);
                let cell = match attempt {
                    0 => opposite.or_else(|| self.derived_pointer(allowed, wanted.align)),
                    _ => self.known_pointer(allowed - taken, wanted.align),
                };
                let may_be_new = attempt == TRIES - 1 && allowed.meets(Roots::LOCALS);
                cells.push(cell.or_else(|| may_be_new.then(|| self.local(wanted.align)))?);
            }
            suits(callee, &cells).then_some(cells)
        })
    }

    fn call(
        &mut self,
        index: usize,
        callee: &Summary,
        cells: &[Pointer],
        tail: Option<TailKind>,
    ) -> Given {
        self.callees[index].is_called = true;
        let (mut arguments, mut slots, mut copied) = (Vec::new(), Vec::new(), Roots::NONE);
        for (&cell, wanted) in cells.iter().zip(&callee.signature.cells) {
            if let Passing::Through(slot) = wanted.passing {
                self.store_pointer(cell, slot, Roots::PRIVATE);
                slots.push(slot);
                continue;
            }
            copied |= if wanted.passing == Passing::Direct { Roots::NONE } else { cell.roots };
            arguments.push(cell.value);
        }
        let data =
            callee.signature.data.iter().map(|&(kind, is_defined)| self.datum(kind, is_defined));
        let data: Vec<Datum> = data.collect();
        arguments.extend(data.iter().map(|datum| datum.value));
        let (mut attrs, mut is_loose) = self.attributes_of_call(callee, &data);
        is_loose |= callee.is_loose;
        self.unusual_arguments(callee, &mut arguments, &mut attrs);

        let roots = roots_seen_by(callee, cells);
        let passes_frame =
            roots.iter().any(|root| root.meets(self.frame())) || callee.inalloca.is_some();
        let tail = tail.or_else(|| {
            let kind = self.dice.weighted([(6, TailKind::Tail), (1, TailKind::NoTail)]);
            (!passes_frame && self.dice.uses(TailCalls, 70)).then_some(kind)
        });
        let address = self.callees[index].address;
        let value = self.emit_call(address, &arguments, attrs, tail);
        let seen = |own: Roots| own.seen_through(&roots);
        self.touch(seen(callee.effects.reads) | copied, seen(callee.effects.writes));
        self.go_on_after_call();

        let effects = &mut self.body.summary.effects;
        to_keep_apart(callee, cells).for_each(|[first, second]| effects.keep_apart(first, second));
        effects.captured |= seen(callee.effects.captured);
        effects.is_ordered |= callee.effects.is_ordered;
        effects.may_unwind |= callee.effects.may_unwind;
        effects.may_exit |= callee.effects.may_exit;
        for slot in slots {
            let null = self.b.zero(self.b.type_of(slot));
            self.store_pointer(Pointer::new(null, Roots::NONE, 1), slot, Roots::PRIVATE);
        }
        match callee.signature.returns {
            Returns::Nothing => Given::Nothing,
            Returns::Datum(kind) => Given::Datum(Datum { value, kind, is_defined: !is_loose }),
            // One that never returns gives nothing to point to.
            Returns::Cell if callee.returned.is_empty() => Given::Nothing,
            Returns::Cell => Given::Cell(Pointer::new(value, seen(callee.returned), 4)),
        }
    }

    /// Adds a call or an `invoke`. [`Self::go_on_after_call`] must follow.
    fn emit_call(
        &mut self,
        callee: Value,
        arguments: &[Value],
        attrs: AttrList,
        tail: Option<TailKind>,
    ) -> Value {
        let is_invoke = tail.is_none() && self.dice.uses(Invokes, 60);
        let invoke = is_invoke.then(|| ["next", "pad"].map(|name| self.b.new_block(name)));
        let value = self.b.call_of(callee, Flags::empty(), arguments);
        let last = self.b.last();
        let Op::Call(call) = &mut self.b.function.insts[last].op else {
            unreachable!("it is a call")
        };
        (call.attrs, call.tail, call.invoke) = (attrs, tail, invoke);
        value
    }

    fn go_on_after_call(&mut self) {
        if let &[next, pad] = self.b.function.successors(self.b.block) {
            self.b.enter(pad);
            self.landing_pad();
            self.b.enter(next);
        }
    }

    /// Returns what a call gives, if there is a callee that fits. Inliners carry the attributes of
    /// the outer call over to such a one.
    pub fn return_through_call(&mut self) -> bool {
        let (returns, outer) = (self.body.summary.signature.returns, Roots::ALL - self.frame());
        let fits =
            |summary: &Summary| summary.is_ordinary() && summary.signature.returns == returns;
        let is_wanted = self.dice.allows(ReturnAttributes) || self.dice.allows(TailCalls);
        if self.body.is_plain || (self.body.twin.is_none() && !(is_wanted && self.dice.chance(65)))
        {
            return false;
        }
        let index = self.body.twin.or_else(|| self.callees.iter().position(|it| fits(&it.summary)));
        let given = if let Some(index) = index {
            let callee = self.callees[index].summary.clone();
            let Some(cells) = self.cells_for(&callee, outer) else { return false };
            self.flush();
            self.call(index, &callee, &cells, self.body.twin.map(|_| TailKind::MustTail))
        } else if let Returns::Datum(kind) = returns
            && self.dice.uses(Externals, 80)
        {
            self.flush();
            Given::Datum(self.external_datum(kind))
        } else {
            return false;
        };
        let result = match given {
            Given::Nothing => None,
            Given::Datum(datum) => {
                self.body.summary.is_loose |= !datum.is_defined;
                Some(datum.value)
            }
            Given::Cell(cell) => {
                self.note_returned(cell.roots);
                Some(cell.value)
            }
        };
        self.b.ret(result);
        true
    }

    pub fn type_of_result(&mut self, returns: Returns) -> TypeId {
        match returns {
            Returns::Nothing => TypeId::VOID,
            Returns::Datum(kind) => self.type_of_kind(kind),
            Returns::Cell => self.b.module.types.ptr(),
        }
    }

    /// Calls an external function, which has a state of its own and may access a cell that it is given.
    pub fn external(
        &mut self,
        name: &str,
        flags: &[&str],
        ret: TypeId,
        argument: Value,
        attrs: AttrList,
    ) -> Value {
        let is_pointer = self.b.type_of(argument) == self.b.module.types.ptr();
        let locations = ["argmem", "inaccessiblemem"].into_iter().skip(usize::from(!is_pointer));
        let locations = locations.map(|name| (name.into(), ModRef::all())).collect();
        let memory = Attr::Memory(MemoryEffects { default: ModRef::empty(), locations });
        let (callee, declared) = self.b.declare(name, ret, &[argument]);
        let flags_of = flags.iter().map(|name| flag(name));
        declared.attrs.function = flags_of.chain([memory]).collect();
        if is_pointer {
            declared.attrs.set_param(0, Attrs::from_iter([super::attributes::NO_CAPTURE]));
        }
        let tail = (!is_pointer && self.dice.uses(TailCalls, 50)).then_some(TailKind::Tail);
        let effects = &mut self.body.summary.effects;
        effects.may_unwind |= !flags.contains(&"nounwind");
        effects.may_exit |= !flags.contains(&"willreturn");
        self.emit_call(callee, &[argument], attrs, tail)
    }

    /// Follows [`Self::external`].
    pub fn touch_outside(&mut self, cell: Roots) {
        self.touch(cell | Roots::INACCESSIBLE, cell | Roots::INACCESSIBLE);
        self.go_on_after_call();
    }

    fn external_datum(&mut self, kind: Kind) -> Datum {
        let name = ["next", "next.float", "next.address"][kind as usize];
        let (ty, argument) = (self.type_of_kind(kind), self.defined_int());
        let attrs = AttrList { ret: self.result_attributes(kind, false).0, ..AttrList::default() };
        let value = self.external(name, &["nounwind", "willreturn"], ty, argument, attrs);
        self.touch_outside(Roots::NONE);
        Datum { value, kind, is_defined: false }
    }

    pub fn external_call(&mut self) {
        if self.dice.chance(50) {
            let datum = self.external_datum(Kind::Int);
            return self.observe(datum);
        }
        let cell = self.pointer(self.body.writable);
        self.external("change", &["willreturn"], TypeId::VOID, cell.value, AttrList::default());
        self.touch_outside(cell.roots);
    }

    pub fn quit(&mut self) {
        let status = self.defined_int();
        self.external("quit", &["noreturn", "nounwind"], TypeId::VOID, status, AttrList::default());
        self.touch_outside(Roots::NONE);
    }
}
