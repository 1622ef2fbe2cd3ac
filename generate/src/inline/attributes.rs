//! Attributes of definitions and of calls. Those that would make a run undefined follow from the
//! callee's summary. Those that only make poison are drawn freely, and may be false.

use lanehunt_ir::{Attr, AttrList, Attrs, Captured, FpClass, MemoryEffects, ModRef};

use super::Generator;
use super::data::{Datum, Kind};
use super::effects::Roots;
use super::functions::{CellParameter, Passing, Returns, Summary};
use super::pointers::CELL_BYTES;
use crate::features::Feature::*;
use crate::ty::Ty;

pub const NO_CAPTURE: Attr = Attr::Captures { other: Captured::empty(), ret: Captured::empty() };

/// They overlap in many ways, and each holds most small numbers.
const RANGES: [(i32, i32); 7] =
    [(0, 100), (0, 10), (1, 0), (-20, 20), (0, i32::MIN), (3, 300), (-1, 40)];

pub fn flag(name: &str) -> Attr {
    Attr::Flag(name.into())
}

fn access_to(summary: &Summary, roots: Roots) -> ModRef {
    let mut access = ModRef::empty();
    access.set(ModRef::READ, summary.effects.reads.meets(roots));
    access.set(ModRef::WRITE, summary.effects.writes.meets(roots));
    access
}

fn memory(summary: &Summary) -> Attr {
    let hidden = summary.signature.roots(|passing| matches!(passing, Passing::Through(_)));
    let default = access_to(summary, hidden | Roots::GLOBALS | Roots::PRIVATE);
    let mut arguments = access_to(summary, Roots::PARAMETERS - hidden);
    // Making the copy reads the original.
    arguments |= if summary.signature.copies().is_empty() { arguments } else { ModRef::READ };
    let locations =
        [("argmem", arguments), ("inaccessiblemem", access_to(summary, Roots::INACCESSIBLE))];
    let locations = locations.into_iter().filter(|&(_, access)| access != default);
    Attr::Memory(MemoryEffects {
        default,
        locations: locations.map(|(name, it)| (name.into(), it)).collect(),
    })
}

impl Generator<'_, '_> {
    /// With `says_all`, they bound what the function does, as its callers need if it is replaced.
    pub fn attributes_of_definition(&mut self, summary: &Summary, says_all: bool) -> AttrList {
        let mut list = self.attributes_of_cells(summary, 70, says_all);
        let first = summary.signature.listed().count();
        for (at, &(kind, is_defined)) in summary.signature.data.iter().enumerate() {
            let attrs = match is_defined {
                true if self.body.is_root || self.dice.uses(ParameterAttributes, 40) => {
                    vec![flag("noundef")]
                }
                false if self.dice.uses(ParameterAttributes, 40) => vec![self.narrowing(kind)],
                _ => Vec::new(),
            };
            list.set_param(first + at, attrs.into_iter().collect());
        }
        if let Some(ty) = summary.inalloca {
            let attrs = Attrs::from_iter([Attr::Type("inalloca".into(), ty)]);
            list.set_param(first + summary.signature.data.len(), attrs);
        }
        if self.dice.chance(40) {
            let is_loose;
            (list.ret, is_loose) = self.attributes_of_result(summary);
            self.body.summary.is_loose |= is_loose;
        }
        list
    }

    /// Also says whether they may make the result poison.
    pub fn attributes_of_call(&mut self, callee: &Summary, data: &[Datum]) -> (AttrList, bool) {
        let mut list = self.attributes_of_cells(callee, 25, false);
        let first = callee.signature.listed().count();
        for (at, (datum, &(kind, must_be_defined))) in
            data.iter().zip(&callee.signature.data).enumerate()
        {
            if self.dice.uses(ParameterAttributes, 40) {
                let narrowing = (!must_be_defined).then(|| self.narrowing(kind));
                let is_sure = datum.is_defined && (must_be_defined || self.dice.chance(10));
                let attrs = is_sure.then(|| flag("noundef")).into_iter().chain(narrowing);
                list.set_param(first + at, attrs.collect());
            }
        }
        if self.dice.uses(Noinline, 10) {
            list.function =
                [flag("noinline")].into_iter().chain(list.function.iter().cloned()).collect();
        }
        let is_loose;
        (list.ret, is_loose) = self.attributes_of_result(callee);
        (list, is_loose)
    }

    /// Those of the function and of its cells. One that is optional is stated so many times in 100.
    fn attributes_of_cells(
        &mut self,
        summary: &Summary,
        percent: usize,
        says_all: bool,
    ) -> AttrList {
        let mut list = AttrList::default();
        let effects = &summary.effects;
        let says_effects = !effects.is_ordered && !summary.must_not_run;
        let mut function = Vec::new();
        if says_all || (says_effects && self.dice.uses(MemoryAttributes, percent)) {
            function.push(memory(summary));
        }
        if says_all || self.dice.uses(MemoryAttributes, percent) {
            function.extend((!effects.may_unwind).then(|| flag("nounwind")));
            function.extend((!effects.may_exit).then(|| flag("willreturn")));
        }
        list.function = function.into_iter().collect();
        let is_definition = percent > 50;
        for (at, (root, CellParameter { passing, align })) in summary.signature.listed().enumerate()
        {
            let mut attrs = Vec::new();
            if summary.exclusive.meets(root) && (is_definition || self.dice.chance(percent)) {
                attrs.push(flag("noalias"));
            }
            if says_effects && self.dice.uses(MemoryAttributes, percent / 2) {
                let name = ["readnone", "readonly", "writeonly"]
                    .get(access_to(summary, root).bits() as usize);
                let is_copied = passing != Passing::Direct;
                attrs.extend(
                    name.filter(|&&name| !is_copied || name == "readonly").map(|name| flag(name)),
                );
            }
            if says_all
                || (!effects.captured.meets(root) && self.dice.uses(MemoryAttributes, percent / 2))
            {
                attrs.push(NO_CAPTURE);
            }
            let mut states_alignment = is_definition && align > 4 && !self.dice.chance(25);
            if let Passing::Byval(ty, is_aligned) = passing {
                attrs.push(Attr::Type("byval".into(), ty));
                states_alignment = is_aligned;
            } else if self.dice.uses(ParameterAttributes, percent) {
                attrs.extend(self.facts_of_cell());
                states_alignment |= self.dice.chance(50);
            }
            attrs.extend(states_alignment.then(|| Attr::Int("align".into(), align)));
            list.set_param(at, attrs.into_iter().collect());
        }
        list
    }

    fn facts_of_cell(&mut self) -> Vec<Attr> {
        let mut attrs: Vec<Attr> =
            ["noundef", "nonnull"].into_iter().filter(|_| self.dice.chance(40)).map(flag).collect();
        if self.dice.chance(60) {
            let name = self.dice.weighted([(3, "dereferenceable"), (1, "dereferenceable_or_null")]);
            attrs.push(Attr::Int(name.into(), self.dice.pick(&[CELL_BYTES, 4, 8])));
        }
        attrs
    }

    fn attributes_of_result(&mut self, summary: &Summary) -> (Attrs, bool) {
        match summary.signature.returns {
            Returns::Datum(kind) => self.result_attributes(kind, !summary.is_loose),
            Returns::Cell if self.dice.uses(ReturnAttributes, 60) => {
                (self.facts_of_cell().into_iter().collect(), false)
            }
            _ => (Attrs::default(), false),
        }
    }

    /// Also says whether they may make poison.
    pub fn result_attributes(&mut self, kind: Kind, is_defined: bool) -> (Attrs, bool) {
        let narrowing = self.dice.uses(ReturnAttributes, 55).then(|| self.narrowing(kind));
        let is_narrowed = narrowing.is_some();
        let percent = if is_defined && !is_narrowed { 50 } else { 1 };
        let noundef = self.dice.uses(ReturnAttributes, percent).then(|| flag("noundef"));
        (noundef.into_iter().chain(narrowing).collect(), is_narrowed)
    }

    /// An attribute that makes poison of some values.
    fn narrowing(&mut self, kind: Kind) -> Attr {
        match kind {
            Kind::Int => {
                let (low, high) = self.dice.pick(&RANGES);
                let [low, high] = [low, high].map(|bound| u128::from(bound as u32));
                Attr::Range { ty: self.b.ty(Ty::I32), low, high }
            }
            Kind::Float => Attr::NoFpClass(self.dice.pick(&[
                FpClass::SNAN | FpClass::QNAN,
                FpClass::POS_ZERO,
                FpClass::NEG_NORMAL | FpClass::POS_INF,
                FpClass::POS_NORMAL,
            ])),
            Kind::Address if self.dice.chance(40) => {
                Attr::Int("align".into(), self.dice.pick(&[2, 4, 8]))
            }
            Kind::Address => flag("nonnull"),
        }
    }
}
