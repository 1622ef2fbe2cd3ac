//! Stack objects: when each is there, and when it is within its lifetime.

use lanehunt_ir::IntPredicate;
use lanehunt_semantics::{Domain, IntOp, Scalar};

use crate::aliasing::Span;
use crate::case::{Case, Side, Stop, unsupported};
use crate::lanes::Lane;
use crate::memory::Access;
use crate::roots::Origin;
use crate::terms::{Choice, FALSE, TRUE, Term};

/// What holds of a stack object at the instruction at hand.
#[derive(Clone, Copy)]
pub struct Life {
    pub is_freed: Term,
    pub is_dead: Term,
}

impl Case<'_, '_> {
    /// A new object of `count` elements.
    pub fn alloca(&mut self, count: Term, element_size: u64, align: u64) -> Result<Lane, Stop> {
        let width = self.pointer_width();
        let most = (1 << (width - 3)) / u128::from(element_size.max(1));
        if self.t.width(count) > width || u128::from(align) > most {
            return unsupported("a vast alloca");
        }
        // An alloca that the stack cannot hold is undefined.
        let count = self.t.resize(self.t.width(count), width, false, count);
        let fits = self.t.compare_with(IntPredicate::Ule, width, count, most);
        self.demand(fits);
        let (size, zero) = (
            self.t.int_with(IntOp::Mul, width, count, element_size.into()),
            self.t.constant(width, 0),
        );
        let size = self.t.choose(fits, size, zero);
        self.target_reuses_stack |= self.t.value(size).is_none();
        let name = [self.t.value(size).unwrap_or(u128::MAX), align.into()]
            .map(|number| self.t.constant(64, number & u128::from(u64::MAX)));
        let place = self.choice(Choice::StackAddress, &name, width);
        let start = self.t.int_with(IntOp::Mul, width, place, align.into());
        self.lives.insert(self.roots.len(), Life { is_freed: FALSE, is_dead: FALSE });
        Ok(Lane {
            root: Some(self.add_root(Origin::Stack, start, size)?),
            ..Lane::new(start, FALSE)
        })
    }

    /// An empty object marks the place.
    pub fn save_stack(&mut self) -> Result<Lane, Stop> {
        let one = self.t.constant(self.pointer_width(), 1);
        self.alloca(one, 0, 1)
    }

    pub fn restore_stack(&mut self, mark: Lane) -> Result<(), Stop> {
        let mark = self.whole_object(mark)?;
        self.forbid(self.lives[&mark].is_freed);
        self.free_from(mark + 1);
        Ok(())
    }

    /// Frees the stack objects from a root on, in the runs that get here.
    pub fn free_from(&mut self, first: usize) {
        for (_, life) in self.lives.range_mut(first..) {
            life.is_freed = self.t.or(life.is_freed, self.guard);
            self.target_reuses_stack |= self.side == Side::Target;
        }
    }

    /// The stack object that a pointer is certain to be the start of.
    fn whole_object(&mut self, pointer: Lane) -> Result<usize, Stop> {
        match self.objects_of(pointer)[..] {
            [(TRUE, object)]
                if self.lives.contains_key(&object)
                    && (pointer.bits, pointer.poison, pointer.undef)
                        == (self.roots[object].start, FALSE, FALSE) =>
            {
                Ok(object)
            }
            _ => unsupported("a lifetime marker or `stackrestore` on other than one whole alloca"),
        }
    }

    pub fn mark_lifetime(&mut self, pointer: Lane, starts: bool) -> Result<(), Stop> {
        let object = self.whole_object(pointer)?;
        let (life, elsewhere) = (self.lives[&object], self.t.not(self.guard));
        if !self.rules_out(life.is_freed) {
            return unsupported("a lifetime marker on an object that is gone");
        }
        let is_dead = if starts {
            self.t.and(life.is_dead, elsewhere)
        } else {
            self.t.or(life.is_dead, self.guard)
        };
        self.lives.insert(object, Life { is_dead, ..life });
        self.target_reuses_stack |= self.side == Side::Target;
        if starts && self.is_written(object) {
            let Some(size) = self.t.value(self.roots[object].size) else {
                return unsupported("a second lifetime of an alloca of unknown size");
            };
            let (base, start) = self.base_and_offset(pointer.bits);
            let span = Span { root: object, base, start, end: start + size as i128, backing: None };
            let access =
                Access { span, guard: self.guard, claims: self.claims(None)?, writes: true };
            let undef = self.undef(Scalar::Int(8));
            self.memory[self.side as usize].record(access);
            self.write(access, Scalar::Int(8), undef, None);
        }
        Ok(())
    }

    /// Whether the object of a pointer is not a freed one.
    pub fn is_allocated(&mut self, pointer: Lane) -> Term {
        let mut is_freed = FALSE;
        for (condition, object) in self.objects_of(pointer) {
            let here =
                self.lives.get(&object).map_or(FALSE, |life| self.t.and(condition, life.is_freed));
            is_freed = self.t.or(is_freed, here);
        }
        self.t.not(is_freed)
    }

    /// Notes that the source's result may depend on where a stack object is.
    pub fn note_address_read(&mut self, pointer: Lane) {
        if self.side == Side::Source && !self.lives.is_empty() {
            let objects = self.objects_of(pointer);
            self.source_reads_stack_addresses |=
                objects.iter().any(|(_, object)| self.lives.contains_key(object));
        }
    }
}
