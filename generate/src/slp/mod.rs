//! Programs for the SLP vectorizer.
//!
//! The generator runs the vectorizer backwards. It starts at a sink, such as a run of stores, and
//! asks for a *bundle*: one value a lane, all made in the same way from further bundles. Each
//! mechanism is a way to make a bundle or to disturb some of its lanes, so any of them can stand
//! above or below any other.

mod arithmetic;
mod bundles;
mod control;
mod memory;
mod options;
mod reductions;
mod sinks;
mod sources;

use arbitrary::Unstructured;
use lanehunt_ir::{LlvmVersion, Value};

use self::memory::Array;
use self::options::Options;
use crate::Program;
use crate::builder::Builder;
use crate::dice::Dice;
use crate::features::Feature::{self, *};
use crate::machine::Machine;
use crate::schedule::{Order, schedule};
use crate::ty::Ty;

/// The percentage of programs that enable each feature: under the stock cost model, and under a
/// negative threshold, where the pass also takes on what is expensive.
pub const SHARES: &[(Feature, [usize; 2])] = &[
    (Floats, [22, 22]),
    (HalfFloats, [15, 30]),
    (OddWidths, [4, 12]),
    (VectorLanes, [0, 0]),
    (OddLaneCounts, [15, 22]),
    (ManyLanes, [6, 6]),
    (Narrowing, [45, 45]),
    (MixedExtensions, [20, 35]),
    (Casts, [25, 35]),
    (Compares, [30, 35]),
    (MinMax, [30, 30]),
    (Intrinsics, [18, 25]),
    (Divisions, [10, 22]),
    (Freeze, [12, 15]),
    (PoisonFlags, [40, 40]),
    (FastMath, [50, 50]),
    (EdgeConstants, [60, 60]),
    (AlternateOpcodes, [25, 30]),
    (NoOpLanes, [10, 10]),
    (CopiedLanes, [20, 25]),
    (SwappedOperands, [25, 30]),
    (ConstantLanes, [20, 35]),
    (PoisonLanes, [4, 8]),
    (StrayLanes, [10, 30]),
    (ChainedLanes, [10, 20]),
    (SplitBundles, [12, 25]),
    (RepeatedScalars, [25, 35]),
    (PermutedScalars, [30, 35]),
    (SharedScalars, [50, 55]),
    (Arguments, [20, 40]),
    (Extracts, [18, 22]),
    (Shuffles, [50, 50]),
    (Globals, [8, 8]),
    (Strides, [14, 20]),
    (RuntimeStrides, [6, 8]),
    (Gathers, [5, 12]),
    (Structs, [10, 12]),
    (InPlace, [20, 20]),
    (Interleaving, [20, 25]),
    (ParameterAttributes, [40, 40]),
    (Reductions, [35, 35]),
    (BoolTrees, [5, 5]),
    (Packing, [3, 3]),
    (PointerLanes, [2, 5]),
    (InsertElements, [18, 18]),
    (UndefBases, [50, 50]),
    (InsertValues, [6, 8]),
    (ExternalUses, [25, 35]),
    (SeveralTrees, [30, 30]),
    (Phis, [15, 22]),
    (DuplicateEdges, [40, 40]),
    (DeadBlocks, [30, 30]),
    (Loops, [8, 12]),
];

/// Past this many instructions, trees end in leaves.
const INSTRUCTION_BUDGET: usize = 140;

/// One value for each lane.
type Lanes = Vec<Value>;

struct Generator<'a, 'data> {
    dice: Dice<'a, 'data>,
    b: Builder,
    llvm: LlvmVersion,
    options: Options,
    /// The width that integer leaves are extended from.
    narrow: Option<u32>,
    /// The bundles that dominate the current block.
    available: Vec<(Ty, Lanes)>,
    arrays: Vec<Array>,
    arguments: Vec<(Ty, Value)>,
    /// The `noundef` parameter that branches, trip counts and run-time strides come from.
    control: Option<Value>,
    /// The counter of the enclosing loop.
    counter: Option<Value>,
    result: Option<Value>,
}

pub fn generate(llvm: LlvmVersion, bytes: &mut Unstructured) -> Program {
    let mut dice = Dice::new(bytes);
    let options = Options::draw(&mut dice, llvm);
    let column = usize::from(options.is_forced());
    dice.enable_some(SHARES.iter().map(|&(feature, shares)| (feature, shares[column])));
    if options.takes_vector_lanes() {
        dice.enable(VectorLanes);
    }
    if options.takes_any_lane_count() {
        dice.enable(OddLaneCounts);
    }
    let strided = dice.allows(Strides) || dice.allows(RuntimeStrides);
    let machine = Machine::draw(&mut dice, llvm, strided);
    let narrow = dice.weighted([(5, 8), (4, 16), (2, 1), (1, 32)]);
    Generator {
        narrow: dice.allows(Narrowing).then_some(narrow),
        dice,
        b: Builder::new(machine.module(llvm), machine.attributes(llvm)),
        llvm,
        options,
        available: Vec::new(),
        arrays: Vec::new(),
        arguments: Vec::new(),
        control: None,
        counter: None,
        result: None,
    }
    .program()
}

impl Generator<'_, '_> {
    fn program(mut self) -> Program {
        let order = self.dice.gated(&[
            (2, None, Order::AsBuilt),
            (1, None, Order::LoadsFirst),
            (12, Some(Interleaving), Order::StoreByStore),
            (12, Some(Interleaving), Order::Jittered),
        ]);
        let (mut ty, mut lanes) = (self.lane_type(), self.lane_count());
        self.tree(ty, lanes);
        for percent in [100, 35] {
            if self.has_room() && self.dice.uses(SeveralTrees, percent) {
                if self.dice.chance(35) {
                    ty = ty.of(self.dice.scalar());
                }
                if self.dice.chance(35) {
                    lanes = self.lane_count();
                }
                self.tree(ty, lanes);
            }
        }
        for percent in [100, 50, 30] {
            if self.dice.uses(ExternalUses, percent) {
                self.external_use();
            }
        }
        self.b.ret(self.result);
        self.promise_extents();
        schedule(&mut self.b.function, order, &mut self.dice);
        Program {
            flags: self.options.flags(),
            features: self.dice.used().names(),
            module: self.b.finish(),
        }
    }

    fn lane_type(&mut self) -> Ty {
        let ty = Ty { scalar: self.dice.scalar(), elements: 1 };
        if self.dice.uses(VectorLanes, 90) { ty.times(self.dice.pick(&[2, 4, 4, 8])) } else { ty }
    }

    fn lane_count(&mut self) -> usize {
        if self.dice.allows(VectorLanes) {
            self.dice.weighted([(5, 2), (4, 4), (1, 3), (1, 8)])
        } else if self.dice.uses(ManyLanes, 80) {
            self.dice.weighted([(8, 16), (2, 24), (3, 32), (1, 64), (1, 17), (1, 31)])
        } else if self.dice.uses(OddLaneCounts, 85) {
            self.dice.weighted([(4, 3), (2, 5), (4, 6), (4, 7), (1, 9), (2, 12), (1, 15)])
        } else {
            let pairs = if self.options.is_forced() { 4 } else { 1 };
            self.dice.weighted([(12, 4), (5, 8), (pairs, 2)])
        }
    }

    fn has_room(&self) -> bool {
        self.b.function.insts.len() < INSTRUCTION_BUDGET
    }
}
