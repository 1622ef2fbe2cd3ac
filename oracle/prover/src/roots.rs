//! The objects that pointers are based on.
//!
//! Each pointer argument has an object of its own, with unknown bounds. Nothing says that these are
//! apart, so a proof also covers arguments that lead into one object.

use lanehunt_interpreter::GlobalSetup;
use lanehunt_ir::{ConstKind, Flags, GlobalId, GlobalKind, IntPredicate, Name, Value};
use lanehunt_semantics::gep::Walk;
use lanehunt_semantics::{Domain, Gep, IntOp};

use crate::case::{Case, Side, Stop, unsupported};
use crate::lanes::Lane;
use crate::terms::{FALSE, Kind, TRUE, Term, Unknown, ones};

const ROOT_WIDTH: u32 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// That of null, which holds nothing.
    Nothing,
    /// By the parameter, and the lane among all the arguments.
    Argument {
        parameter: usize,
        lane: u32,
    },
    Global {
        name: Name,
        constant: bool,
    },
    /// A pointer in the initial memory, at this address.
    Loaded(Term),
    Stack,
    /// Another root, as a parameter of a callee has it.
    Based {
        on: usize,
        tag: usize,
    },
}

impl Origin {
    /// Whether a write through one of two roots leaves the other's bytes alone.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let is_private = |origin: &&Self| {
            matches!(origin, Self::Stack | Self::Nothing | Self::Global { constant: true, .. })
        };
        [self, other].iter().any(is_private)
            || [self, other].iter().all(|origin| matches!(origin, Self::Global { .. }))
    }
}

#[derive(Clone, Debug)]
pub struct Root {
    pub origin: Origin,
    pub start: Term,
    pub size: Term,
}

impl Case<'_, '_> {
    pub fn pointer_width(&self) -> u32 {
        self.program().shapes().pointer().width()
    }

    fn root_term(&mut self, index: usize) -> Term {
        self.t.constant(ROOT_WIDTH, index as u128)
    }

    pub fn no_root(&mut self) -> Term {
        self.root_term(0)
    }

    pub fn add_root(&mut self, origin: Origin, start: Term, size: Term) -> Result<Term, Stop> {
        if self.roots.len() >> ROOT_WIDTH != 0 {
            return Err(Stop::TooLarge);
        }
        // No object wraps, spans half the addresses, or holds null; null itself has an empty one.
        let width = self.pointer_width();
        let (wraps, is_vast) = (
            self.t.overflows(IntOp::Add, false, width, start, size),
            self.t.is_negative(width, size),
        );
        let (is_null, has_bytes) = (
            self.t.compare_with(IntPredicate::Eq, width, start, 0),
            self.t.compare_with(IntPredicate::Ne, width, size, 0),
        );
        let holds_null = self.t.and(is_null, has_bytes);
        let malformed = self.t.any(&[wraps, is_vast, holds_null]);
        let sound = self.t.not(malformed);
        self.facts.assume(self.t, TRUE, sound);
        self.roots.push(Root { origin, start, size });
        Ok(self.root_term(self.roots.len() - 1))
    }

    pub fn start_roots(&mut self) -> Result<(), Stop> {
        let zero = self.t.constant(self.pointer_width(), 0);
        self.add_root(Origin::Nothing, zero, zero).map(drop)
    }

    /// Whether the objects are the same whatever the source chooses.
    pub fn can_quantify(&self) -> bool {
        !self.roots.iter().any(|root| matches!(root.origin, Origin::Loaded(_) | Origin::Stack))
    }

    fn find_root(&mut self, origin: &Origin) -> Option<usize> {
        self.roots.iter().position(|root| root.origin == *origin)
    }

    /// The root of a pointer that the caller made.
    pub fn foreign_root(&mut self, origin: Origin, address: Term) -> Result<Term, Stop> {
        if let Some(index) = self.find_root(&origin) {
            return Ok(self.root_term(index));
        }
        let (index, width) = (self.roots.len() as u32, self.pointer_width());
        let (offset, size) = (
            self.t.var(Unknown::Offset(index), width, &[]),
            self.t.var(Unknown::Size(index), width, &[]),
        );
        // Measuring back from the pointer leaves its address out of every check of bounds.
        let start = self.t.int(IntOp::Sub, width, address, offset);
        self.add_root(origin, start, size)
    }

    /// A pointer to a new object that starts at a multiple of `align`.
    fn identified(
        &mut self,
        origin: Origin,
        unaligned: Term,
        size: u64,
        align: u64,
        may_be_larger: bool,
    ) -> Result<Lane, Stop> {
        let width = self.pointer_width();
        if size == 0 || u128::from(size.max(align)) > ones(width) >> 2 {
            return unsupported("an object of no size, or of a vast one");
        }
        let (start, mut size) = (
            self.t.int_with(IntOp::Mul, width, unaligned, align.into()),
            self.t.constant(width, size.into()),
        );
        if may_be_larger {
            let actual = self.t.var(Unknown::Size(self.roots.len() as u32), width, &[]);
            let holds_it = self.t.compare(IntPredicate::Ule, width, size, actual);
            self.facts.assume(self.t, TRUE, holds_it);
            // Runs give it the declared size, so a model must too.
            self.stand_ins.push(self.t.compare(IntPredicate::Ne, width, size, actual));
            size = actual;
        }
        Ok(Lane { root: Some(self.add_root(origin, start, size)?), ..Lane::new(start, FALSE) })
    }

    pub fn global(&mut self, id: GlobalId) -> Result<Lane, Stop> {
        let global = &self.program().shapes().module.globals[id];
        let GlobalKind::Variable(variable) = &global.kind else {
            return unsupported("the address of a function or an alias");
        };
        let origin = Origin::Global { name: global.name.clone(), constant: variable.constant };
        if let Some(index) = self.find_root(&origin) {
            return Ok(Lane {
                root: Some(self.root_term(index)),
                ..Lane::new(self.roots[index].start, FALSE)
            });
        }
        let setups = self.programs.each_ref().map(|program| {
            let (shapes, module) = (program.shapes(), program.shapes().module);
            let twin = &module.globals[module.find(&global.name)?];
            let is_alike = matches!(&twin.kind, GlobalKind::Variable(twin) if twin.constant == variable.constant && shapes.alloc_size(twin.ty).is_ok_and(|size| size > 0));
            (is_alike && !twin.linkage.is_interposable()).then(|| GlobalSetup::of(shapes, twin))
        });
        let [Some(source), Some(target)] = setups else {
            return unsupported("a global that is weak, of no size, or not on both sides");
        };
        if (source.size, source.initialized) != (target.size, target.initialized)
            || (source.align != target.align && !source.initialized)
        {
            return unsupported("a global that differs between the sides");
        }
        // Cases share conditions on this, so it has the same name in all of them.
        let number =
            self.programs[0].shapes().module.find(&global.name).map_or(0, |id| id.as_u32());
        let place = self.t.var(Unknown::Start(number), self.pointer_width(), &[]);
        // The definition that a declaration resolves to may be larger.
        let (align, is_declared) = (source.align.max(target.align), variable.initializer.is_none());
        let pointer = self.identified(origin, place, source.size, align, is_declared)?;
        if variable.constant && source.initialized {
            self.preset(self.roots.len() - 1, &global.name, source)?;
        }
        Ok(pointer)
    }

    /// Gives a root to each variable that either side names, so that all segments number them alike.
    pub fn name_all_globals(&mut self) -> Result<(), Stop> {
        for side in [Side::Source, Side::Target] {
            self.turn_to(side);
            let (module, function) = (self.program().shapes().module, self.program().function());
            let mut waiting: Vec<_> =
                function.body().flat_map(|(_, inst)| inst.operands.iter().copied()).collect();
            while let Some(value) = waiting.pop() {
                match module.as_constant(value) {
                    Some(&ConstKind::Global(id)) if module.globals[id].function().is_none() => {
                        _ = self.global(id)?
                    }
                    Some(ConstKind::Splat(element)) => waiting.push(Value::Const(*element)),
                    Some(ConstKind::Aggregate(parts)) => {
                        waiting.extend(parts.iter().copied().map(Value::Const))
                    }
                    Some(ConstKind::Expr(expression)) => {
                        waiting.extend(expression.operands.iter().copied().map(Value::Const))
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Each root that a pointer may have, and when it has it.
    pub fn roots_of(&mut self, pointer: Lane) -> Vec<(Term, usize)> {
        let Some(root) = pointer.root else { return vec![(TRUE, 0)] };
        if let Some(index) = self.t.value(root) {
            return vec![(TRUE, index as usize)];
        }
        let (least, most) = self.t.signed_bounds(root);
        let candidates = if least < 0 {
            0..self.roots.len()
        } else {
            least as usize..self.roots.len().min(most as usize + 1)
        };
        let cases = candidates.map(|index| {
            (self.t.compare_with(IntPredicate::Eq, ROOT_WIDTH, root, index as u128), index)
        });
        cases.filter(|&(condition, _)| condition != FALSE).collect()
    }

    /// The root that a root is in the end based on.
    pub fn object_of(&self, mut root: usize) -> usize {
        while let Origin::Based { on, .. } = self.roots[root].origin {
            root = on;
        }
        root
    }

    /// Each object that a pointer may lead into, and when it does.
    pub fn objects_of(&mut self, pointer: Lane) -> Vec<(Term, usize)> {
        let roots = self.roots_of(pointer).into_iter();
        roots.map(|(condition, root)| (condition, self.object_of(root))).collect()
    }

    /// The pointer with each root that it may have replaced.
    fn map_roots(
        &mut self,
        pointer: Lane,
        mut new: impl FnMut(&mut Self, usize) -> Result<Term, Stop>,
    ) -> Result<Lane, Stop> {
        let mut root = None;
        for (condition, old) in self.roots_of(pointer) {
            let new = new(self, old)?;
            root = Some(root.map_or(new, |others| self.t.choose(condition, new, others)));
        }
        Ok(Lane { root, ..pointer })
    }

    pub fn base_on(&mut self, pointer: Lane, tag: usize) -> Result<Lane, Stop> {
        self.map_roots(pointer, |case, on| {
            let Root { start, size, .. } = case.roots[on];
            case.add_root(Origin::Based { on, tag }, start, size)
        })
    }

    /// A lane without the tags that calls have put on it.
    pub fn untagged(&mut self, lane: Lane) -> Lane {
        if lane.root.is_none() || self.tags.is_empty() {
            return lane;
        }
        self.map_roots(lane, |case, root| Ok(case.root_term(case.object_of(root)))).unwrap_or(lane)
    }

    /// Whether an address is in an object, or at its end.
    pub fn within(&mut self, root: usize, address: Term) -> Term {
        let Root { start, size, .. } = self.roots[root];
        if self.t.value(size).is_none() {
            return self.t.intern(Kind::Within, 1, &[address, start, size]);
        }
        let width = self.pointer_width();
        let offset = self.t.int(IntOp::Sub, width, address, start);
        self.t.compare(IntPredicate::Ule, width, offset, size)
    }

    /// Whether the object of a pointer holds all of these addresses.
    pub fn holds(&mut self, pointer: Lane, addresses: &[Term]) -> Term {
        let mut holds = TRUE;
        for (condition, root) in self.objects_of(pointer) {
            let each: Vec<_> =
                addresses.iter().map(|&address| self.within(root, address)).collect();
            let (all, unless) = (self.t.all(&each), self.t.not(condition));
            let here = self.t.or(unless, all);
            holds = self.t.and(holds, here);
        }
        holds
    }

    pub fn gep(&mut self, gep: &Gep, mut operands: impl Iterator<Item = Lane>) -> Lane {
        let base = operands.next().expect("a base");
        let base = self.resolve(base);
        let (mut walk, mut poison) =
            (Walk::new(self.t, gep.flags, gep.width, base.bits), base.poison);
        let (mut addresses, mut moves, mut falls) = (vec![base.bits], FALSE, FALSE);
        for step in &gep.steps {
            let index = match step.constant {
                Some(index) => Lane::new(self.t.constant(step.width, index.into()), FALSE),
                None => operands.next().expect("an index"),
            };
            let mut index = self.resolve(index);
            if step.width < gep.width {
                index = self.widened_index(index, gep.width);
            }
            let offset = walk.step(self.t, index.bits, self.t.width(index.bits), step.scale);
            let (is_nonzero, is_negative) = (
                self.t.compare_with(IntPredicate::Ne, gep.width, offset, 0),
                self.t.is_negative(gep.width, offset),
            );
            (poison, moves, falls) = (
                self.t.or(poison, index.poison),
                self.t.or(moves, is_nonzero),
                self.t.or(falls, is_negative),
            );
            addresses.push(walk.address.bits);
        }
        let breaks = if gep.flags.contains(Flags::INBOUNDS) {
            // Within one object no address wraps, and `nuw` only rules out a step down.
            let holds = self.holds(base, &addresses);
            let leaves = self.t.not(holds);
            let strays = self.t.and(moves, leaves);
            self.t.any(&[
                walk.offsets_wrap,
                strays,
                if gep.flags.contains(Flags::NUW) { falls } else { FALSE },
            ])
        } else {
            walk.address.poison
        };
        Lane { root: base.root, ..Lane::new(walk.address.bits, self.t.or(poison, breaks)) }
    }
}
