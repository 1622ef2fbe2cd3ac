//! Writes attributes, each after a space.

use super::Printer;
use crate::spelling::{CAPTURED, FP_CLASSES, MOD_REF};
use crate::{Attr, Attrs, Captured, MemoryEffects, ModRef};

impl<'m> Printer<'m> {
    pub(super) fn attrs(&mut self, attrs: &Attrs) -> &mut Self {
        for attr in attrs.iter() {
            self.attr(attr);
        }
        self
    }

    pub(super) fn group_use(&mut self, attrs: &'m Attrs) -> &mut Self {
        // LLVM rejects an empty group.
        if !self.whole_module || !attrs.iter().any(|attr| self.writes_anything(attr)) {
            return self;
        }
        let number = self.groups.insert_full(attrs).0;
        self.text(" #").number(number)
    }

    fn writes_anything(&mut self, attr: &Attr) -> bool {
        let start = self.out.len();
        self.attr(attr);
        let wrote = self.out.len() > start;
        self.out.truncate(start);
        wrote
    }

    pub(super) fn group_definitions(&mut self) {
        for (number, attrs) in std::mem::take(&mut self.groups).into_iter().enumerate() {
            self.text(if number == 0 { "\nattributes #" } else { "attributes #" });
            self.number(number).text(" = {");
            for attr in attrs.iter() {
                match attr {
                    Attr::Int(name, value) if name.starts_with("align") => {
                        self.text(" ").text(name).text("=").number(*value)
                    }
                    _ => self.attr(attr),
                };
            }
            self.text(" }\n");
        }
    }

    pub(super) fn attr(&mut self, attr: &Attr) -> &mut Self {
        let version = self.version;
        match attr {
            Attr::Flag(name) if version.has_attribute(name) => self.text(" ").text(name),
            Attr::Int(name, value) if name == "align" => self.text(" align ").number(*value),
            Attr::Int(name, value) => self.text(" ").text(name).text("(").number(*value).text(")"),
            Attr::Type(name, ty) => self.text(" ").text(name).text("(").ty(*ty).text(")"),
            &Attr::Range { ty, low, high } if version.has_attribute("range") => {
                self.text(" range(").ty(ty).text(" ");
                self.signed(ty, low).text(", ").signed(ty, high).text(")")
            }
            Attr::Initializes(ranges) if version.has_attribute("initializes") => self
                .text(" initializes(")
                .commas(ranges, |p, &(low, high)| {
                    p.text("(").number(low).text(", ").number(high).text(")")
                })
                .text(")"),
            Attr::Memory(effects) => self.memory(effects),
            &Attr::Captures { other, ret } if version.has_attribute("captures") => {
                self.text(" captures(");
                if ret == other || !other.is_empty() {
                    self.captured(other).text(if ret == other { "" } else { ", " });
                }
                if ret != other {
                    self.text("ret: ").captured(ret);
                }
                self.text(")")
            }
            &Attr::Captures { other, ret } if (other | ret).is_empty() => self.text(" nocapture"),
            Attr::NoFpClass(classes) if version.has_attribute("nofpclass") => {
                self.text(" nofpclass(").set(&FP_CLASSES, classes.bits(), " ").text(")")
            }
            &Attr::VScaleRange { min, max } => {
                self.text(" vscale_range(").number(min).text(",").number(max).text(")")
            }
            Attr::String(key, value) if value.is_empty() => self.text(" ").string(key),
            Attr::String(key, value) => {
                self.text(" ").string(key).text("=").string(version.attribute_value(key, value))
            }
            Attr::Other(name, text) if version.has_attribute(name) => {
                self.text(" ").text(name).text("(").text(text).text(")")
            }
            _ => self,
        }
    }

    fn captured(&mut self, parts: Captured) -> &mut Self {
        if parts.is_empty() {
            return self.text("none");
        }
        self.set(&CAPTURED, parts.bits().into(), ", ")
    }

    fn set<T: Copy + Into<u16>>(
        &mut self,
        names: &[(&str, T)],
        all: u16,
        separator: &str,
    ) -> &mut Self {
        let mut left = all;
        for &(name, bits) in names {
            if left & bits.into() == bits.into() {
                self.text(if left == all { "" } else { separator }).text(name);
                left &= !bits.into();
            }
        }
        self
    }

    fn memory(&mut self, effects: &MemoryEffects) -> &mut Self {
        let version = self.version;
        let spell = |access: ModRef| MOD_REF[usize::from(access.bits())];
        let (arguments, mut hidden) = (effects.at("argmem"), effects.at("inaccessiblemem"));
        let mut other = effects.default;
        let mut locations: Vec<(&str, ModRef)> = Vec::new();
        for (location, access) in &effects.locations {
            // A location that the release lacks was then part of a wider one.
            match location.as_str() {
                known if version.has_memory_location(known) => locations.push((known, *access)),
                "errnomem" => other |= *access,
                _ => hidden |= *access,
            }
        }
        if !version.has_attribute("memory") {
            return self.memory_flags(arguments, hidden, other);
        }
        if locations.len() < effects.locations.len() {
            locations.retain(|(name, _)| *name == "errnomem");
            locations.extend([("argmem", arguments), ("inaccessiblemem", hidden)]);
        }
        self.text(" memory(");
        if locations.is_empty() || !other.is_empty() {
            self.text(spell(other)).text(if locations.is_empty() { "" } else { ", " });
        }
        self.commas(locations, |p, (name, access)| p.text(name).text(": ").text(spell(access)))
            .text(")")
    }

    /// The nearest that LLVM 15 can say without promising more.
    fn memory_flags(&mut self, arguments: ModRef, hidden: ModRef, other: ModRef) -> &mut Self {
        let access = arguments | hidden | other;
        self.text([" readnone", " readonly", " writeonly", ""][usize::from(access.bits())]);
        self.text(match (arguments.is_empty(), hidden.is_empty(), other.is_empty()) {
            (false, true, true) => " argmemonly",
            (true, false, true) => " inaccessiblememonly",
            (false, false, true) => " inaccessiblemem_or_argmemonly",
            _ => "",
        })
    }
}
