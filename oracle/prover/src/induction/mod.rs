//! Proves a pair for every trip count, by induction over its loops.
//!
//! # Why a proof holds
//!
//! A run of the target is cut at its loop headers into *segments*. Each header is paired with one of
//! the source's and with a *relation*: the values of both sides' phis as terms over fresh unknowns,
//! one of which counts the turns, and some facts about that one. Memory is equal, but for what a sunk store
//! has yet to write (`cells`).
//!
//! From the entry, and from each header in any related state, the target runs to its next header or
//! to its return. The source runs as many iterations as that stands for. Wherever the source is
//! defined, the target must be; it must write nothing else, and leave memory refined; and either
//! both return refining values, or both are at paired headers in related states. Every run of the
//! target is a chain of such segments, each of which takes the source at least one block further.
//! So the source has a run that matches it, however long it is.
//!
//! A related state may be less poisonous than the source's real one, and more than the target's.
//! That is enough, since less poison never adds a behaviour. Memory at a header is the target's.
//!
//! The source is defined on the whole run, not only in one segment. What its first and last iterations
//! need is therefore assumed too, once it is shown that the loop runs exactly that far (`trip`).
//!
//! A claim about aliasing binds accesses in different segments. Each access of the target stands for
//! one of the source's, and two whose claims clash must stand for two that cannot meet (`claims`).
//!
//! In those iterations a counter is taken to have its start's poison and no more, and to be affine. That
//! is shown along with the count, since a phi that extends a narrower counter stops being affine where
//! that wraps. An index is widened only where the bounds on the turn keep it from wrapping (`leg`).
//!
//! A narrowed reduction relates only low bits and poison. The source's high bits are then any, so a
//! step that lets them reach a result, a store or a branch fails.
//!
//! Relations and trip counts are guesses (`guess`). Each is shown before anything relies on it, so a
//! wrong guess costs a proof and no more. A loop is proved anew for each path that leads to it.

mod arithmetic;
mod cells;
mod claims;
mod guess;
mod integers;
mod leg;
mod obligations;
mod probe;
mod relation;
mod stage;
mod steps;
mod trip;

use indexmap::IndexSet;
use lanehunt_interpreter::Input;
use lanehunt_ir::{MdOperand, Op};
use lanehunt_semantics::Action;

use self::arithmetic::Arithmetic;
use self::claims::Class;
pub use self::leg::{End, Leg};
use crate::case::{Mode, Stop};
use crate::goals::Asker;
use crate::program::Program;
use crate::terms::Terms;

/// What kept a proof from covering every trip count.
#[derive(Debug, Default)]
pub struct Failure {
    pub obligation: String,
    /// Inputs that may get as far as the step that failed.
    pub leads: Vec<Input>,
}

enum Halt {
    Failed(Failure),
    /// Only these bounds of the open loop at this depth were kept, so its proof starts again.
    Retry(usize, Vec<bool>),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::failed(stop.reason())
    }
}

impl Halt {
    fn failed(obligation: impl Into<String>) -> Self {
        Self::Failed(Failure { obligation: obligation.into(), leads: Vec::new() })
    }
}

struct Induction<'a, 'm> {
    t: &'a mut Terms,
    programs: &'a [Program<'m>; 2],
    mode: Mode,
    limit: u64,
    arithmetic: Arithmetic,
    classes: IndexSet<Class>,
    /// Whether a segment has depended on how `get.vector.length` splits.
    splits: bool,
    /// Whether a segment has returned without the source being plainly undefined.
    returns: bool,
}

/// Returns whether the proof depends on how `get.vector.length` splits.
pub fn prove<'a>(
    t: &'a mut Terms,
    programs: &'a [Program; 2],
    mode: Mode,
    limit: u64,
    asker: &mut Asker,
    seeks_leads: bool,
) -> Result<bool, Failure> {
    let refused =
        |what: &str| Failure { obligation: format!("it does not cover {what}"), leads: Vec::new() };
    if let Some(what) = programs.iter().find_map(obstacle) {
        return Err(refused(what));
    }
    if promises_to_end(&programs[1], false) && !promises_to_end(&programs[0], true) {
        return Err(refused("a new promise that a loop ends"));
    }
    let (arithmetic, classes) =
        (Arithmetic::new(std::mem::take(asker), seeks_leads), IndexSet::new());
    let mut induction =
        Induction { t, programs, mode, limit, arithmetic, classes, splits: false, returns: false };
    let outcome = induction.start().and_then(|()| claims::check(&induction.classes, programs));
    *asker = induction.arithmetic.asker;
    match outcome {
        Ok(()) if !induction.returns => Err(refused("a source that never returns")),
        Ok(()) => Ok(induction.splits),
        Err(Halt::Failed(failure)) => Err(failure),
        Err(Halt::Retry(..)) => unreachable!("the loop that is open catches it"),
    }
}

/// What would carry state from one segment to the next, other than phis and plain bytes.
fn obstacle(program: &Program) -> Option<&'static str> {
    let function = program.function();
    function.body().find_map(|(id, _)| {
        match (&function.insts[id].op, &program.steps[id].as_ref()?.as_ref().ok()?.lowered.action) {
            (_, Action::Call) => Some("calls"),
            (_, Action::Alloca { .. } | Action::StackSave) => Some("stack objects"),
            (_, Action::Copy { .. }) => Some("`memcpy`"),
            (Op::Load(access) | Op::Store(access), _)
                if access.volatile || access.atomic.is_some() =>
            {
                Some("volatile and atomic accesses")
            }
            (Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(_), _) => {
                Some("volatile and atomic accesses")
            }
            (_, Action::Load(transfer))
                if transfer.fields.iter().any(|field| field.shape.scalar.is_ptr()) =>
            {
                Some("loads of pointers")
            }
            _ => None,
        }
    })
}

/// Whether it is undefined for some loop never to end, or else for each.
fn promises_to_end(program: &Program, each: bool) -> bool {
    let (module, function, flow) = (program.shapes().module, program.function(), &program.flow);
    let must_progress = |operand: &MdOperand| matches!(operand, &MdOperand::Node(hint) if module.metadata[hint].operands() == [MdOperand::String("llvm.loop.mustprogress".into())]);
    let latches = flow.order.iter().filter(|&&block| {
        function.successors(block).iter().any(|&to| flow.closes(block, to).is_some())
    });
    let mut promises = latches.map(|&latch| {
        let hints = function.blocks[latch]
            .insts
            .last()
            .and_then(|&last| function.insts[last].metadata.get("llvm.loop"));
        hints.is_some_and(|hints| module.metadata[hints].operands().iter().any(must_progress))
    });
    ["mustprogress", "willreturn"].iter().any(|name| function.attrs.function.has(name))
        || if each { promises.all(|promise| promise) } else { promises.any(|promise| promise) }
}
