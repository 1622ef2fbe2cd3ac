//! Programs for the loop vectorizer.
//!
//! A program is one inner loop with a few statements: stores, reductions, branches and exits. Each
//! asks for expressions, whose leaves ask for addresses, inductions and recurrences, so any access
//! pattern can feed any statement under any kind of counter.

mod addresses;
mod control;
mod counters;
mod expressions;
mod memory;
mod options;
mod reductions;
mod statements;

use arbitrary::Unstructured;
use lanehunt_ir::{Attr, BlockId, LlvmVersion, Value};

use self::memory::Memory;
pub use self::options::KEEP_SUMS_IN_ORDER;
use self::options::Options;
use crate::Program;
use crate::builder::Builder;
use crate::dice::Dice;
use crate::features::Feature::{self, *};
use crate::machine::Machine;
use crate::schedule::{Order, schedule};
use crate::ty::Ty;

/// The percentage of programs that enable each feature.
pub const SHARES: &[(Feature, usize)] = &[
    (Floats, 25),
    (HalfFloats, 10),
    (OddWidths, 4),
    (Narrowing, 25),
    (Casts, 25),
    (Compares, 30),
    (MinMax, 25),
    (Intrinsics, 15),
    (Divisions, 14),
    (Freeze, 10),
    (PoisonFlags, 40),
    (FastMath, 40),
    (EdgeConstants, 50),
    (UniformLoads, 25),
    (UniformStores, 14),
    (ReverseAccesses, 15),
    (Strides, 18),
    (RuntimeStrides, 12),
    (InterleaveGroups, 20),
    (Gaps, 45),
    (Structs, 20),
    (Gathers, 12),
    (Scatters, 8),
    (Histograms, 0),
    (ComputedIndices, 10),
    (HugeOffsets, 5),
    (ForkedPointers, 10),
    (InPlace, 25),
    (Dependences, 16),
    (SymbolicDistances, 10),
    (AliasScopes, 8),
    (Tbaa, 15),
    (Globals, 15),
    (ParameterAttributes, 40),
    (Interleaving, 15),
    (KnownTripCounts, 28),
    (NarrowCounters, 18),
    (ReverseLoops, 14),
    (PointerInductions, 14),
    (Inductions, 30),
    (Steps, 10),
    (PoisonInvariants, 15),
    (UniformOperations, 15),
    (Recurrences, 18),
    (ChainedRecurrences, 40),
    (Reductions, 35),
    (FindLast, 7),
    (AnyOf, 8),
    (DotProducts, 6),
    (StoredReductions, 20),
    (Conditionals, 35),
    (Switches, 20),
    (ExternalUses, 22),
    (SeveralExits, 7),
    (EarlyExits, 6),
    (Nests, 10),
];

/// Past this many instructions, expressions end in leaves.
const INSTRUCTION_BUDGET: usize = 70;

/// Likewise for the expressions and addresses asked for. Each may ask for more before it emits.
const REQUEST_BUDGET: usize = 100;

/// A value that dominates the current block.
#[derive(Clone, Copy)]
struct Known {
    ty: Ty,
    value: Value,
    /// It is poison only if an input is.
    clean: bool,
}

/// A value that is used after the loop.
struct LiveOut {
    value: Value,
    /// How many of the loop's exits come before it is defined.
    after_exits: usize,
    /// Its type, and the narrower one that it is cut down to.
    truncated: Option<(Ty, Ty)>,
}

struct Generator<'a, 'data> {
    dice: Dice<'a, 'data>,
    b: Builder,
    llvm: LlvmVersion,
    options: Options,
    machine: Machine,
    /// The type that most of the loop computes in.
    ty: Ty,
    /// The loop only reads, and leaves early when it finds something.
    searching: bool,

    preheader: BlockId,
    header: BlockId,
    exit: BlockId,
    /// The `i64` that consecutive accesses follow. It is never negative.
    index: Value,
    /// An invariant `i64` that `index` never exceeds.
    limit: Value,
    /// A constant that `index` stays below.
    bound: Option<u64>,
    /// The counter of the outer loop.
    row: Option<Value>,
    /// Each phi of the header, and its value in the next iteration.
    carried: Vec<(Value, Value)>,
    /// Recurrences whose next value is yet to be made.
    open_recurrences: Vec<(Ty, Value)>,
    /// The blocks that branch to `exit`.
    exits: Vec<BlockId>,
    live_outs: Vec<LiveOut>,

    /// How many conditions guard the current block.
    guards: usize,
    /// Those conditions keep `index` from being below this.
    floor: u128,
    /// The expression being made decides a branch, an address or a divisor.
    clean: bool,
    /// The expression being made is the same in every iteration.
    uniform: bool,
    requests: usize,
    available: Vec<Known>,
    arguments: Vec<(Ty, Value)>,
    memory: Memory,
}

pub fn generate(llvm: LlvmVersion, bytes: &mut Unstructured) -> Program {
    let mut dice = Dice::new(bytes);
    let options = Options::draw(&mut dice, llvm);
    let machine = options.machine(&mut dice, llvm);
    dice.enable_some(SHARES.iter().copied());
    dice.enable_some(options.favourites().iter().copied());
    let searching = dice.uses(EarlyExits, if llvm.0 >= 21 { 100 } else { 15 });
    // Without these, what is dereferenceable at the entry need not be so in the loop.
    let mut attributes = ["nofree", "nosync"].map(|flag| Attr::Flag(flag.into())).to_vec();
    if !options.is_stock() && dice.chance(3) {
        attributes.push(Attr::Flag("optsize".into()));
    }
    attributes.extend(machine.attributes(llvm).iter().cloned());
    let mut b = Builder::new(machine.module(llvm), attributes.into_iter().collect());
    let zero = b.number(Ty::I64, 0);
    Generator {
        ty: Ty { scalar: dice.scalar(), elements: 1 },
        memory: Memory::draw(&mut dice),
        preheader: b.new_block("preheader"),
        header: b.new_block("loop"),
        exit: b.new_block("exit"),
        dice,
        b,
        llvm,
        options,
        machine,
        searching,
        index: zero,
        limit: zero,
        bound: None,
        row: None,
        carried: Vec::new(),
        open_recurrences: Vec::new(),
        exits: Vec::new(),
        live_outs: Vec::new(),
        guards: 0,
        floor: 0,
        clean: false,
        uniform: false,
        requests: 0,
        available: Vec::new(),
        arguments: Vec::new(),
    }
    .program()
}

impl Generator<'_, '_> {
    fn program(mut self) -> Program {
        self.nest();
        self.describe_memory();
        // An access must stay below the declaration of its scope.
        let order = if !self.dice.allows(AliasScopes) && self.dice.uses(Interleaving, 100) {
            self.dice.pick(&[Order::Jittered, Order::LoadsFirst, Order::StoreByStore])
        } else {
            Order::AsBuilt
        };
        schedule(&mut self.b.function, order, &mut self.dice);
        Program {
            flags: self.options.flags(self.llvm),
            features: self.dice.used().names(),
            module: self.b.finish(),
        }
    }

    /// Has `make` add its instructions to `block`.
    fn within<T>(&mut self, block: BlockId, make: impl FnOnce(&mut Self) -> T) -> T {
        let current = std::mem::replace(&mut self.b.block, block);
        let made = make(self);
        self.b.block = current;
        made
    }

    /// A phi of the header that is `start` in the first iteration.
    fn header_phi(&mut self, start: Value) -> Value {
        self.within(self.header, |g| g.b.join([(g.preheader, start)]))
    }

    fn keep(&mut self, value: Value) {
        self.live_outs.push(LiveOut { value, after_exits: self.exits.len(), truncated: None });
    }

    fn some_type(&mut self) -> Ty {
        if self.dice.chance(25) { self.ty.of(self.dice.scalar()) } else { self.ty }
    }

    fn some_integer(&mut self) -> Ty {
        if self.ty.is_float() { Ty::int(self.dice.width()) } else { self.ty }
    }

    fn has_room(&self) -> bool {
        self.b.function.insts.len() < INSTRUCTION_BUDGET && self.requests < REQUEST_BUDGET
    }
}
