//! What steers the pass: flags, which are global to a process and so come in few sets, and hints
//! on the loop, which are free to vary.

use lanehunt_ir::{LlvmVersion, MdId, MdOperand};

use super::Generator;
use crate::dice::Dice;
use crate::features::Feature::{
    self, DotProducts, Floats, Histograms, InterleaveGroups, Reductions,
};
use crate::machine::Machine;
use crate::ty::Ty;

/// A flag, and the first release that has it.
type Flag = (&'static str, u32);

/// Without this flag, a forced width or a loop hint lets the pass reorder strict floating-point sums.
pub const KEEP_SUMS_IN_ORDER: &str = "-hints-allow-reordering=false";

const STRICT: Flag = (KEEP_SUMS_IN_ORDER, 0);
const ORDERED: Flag = ("-force-ordered-reductions", 0);
const IN_LOOP: Flag = ("-prefer-inloop-reductions", 0);
const GROUPS: Flag = ("-enable-interleaved-mem-accesses", 0);
const MASKED_GROUPS: Flag = ("-enable-masked-interleaved-mem-accesses", 0);
const FOLD: Flag = ("-prefer-predicate-over-epilogue=predicate-else-scalar-epilogue", 0);
const EPILOGUE: Flag = ("-epilogue-vectorization-force-VF=2", 0);
const SCALABLE: Flag = ("-scalable-vectorization=on", 0);
const EVL: Flag = ("-force-tail-folding-style=data-with-evl", 19);

/// A weight, the first release that gets the set, and its flags.
const SETS: [(usize, u32, &[Flag]); 12] = [
    (20, 0, &[]),
    (22, 0, &[STRICT]),
    (9, 0, &[STRICT, ("-force-vector-width=4", 0), GROUPS, MASKED_GROUPS, ORDERED]),
    (9, 0, &[STRICT, ("-force-vector-width=4", 0), EPILOGUE]),
    (6, 0, &[STRICT, ("-force-vector-interleave=2", 0), IN_LOOP, ORDERED]),
    (6, 0, &[STRICT, FOLD]),
    (3, 17, &[STRICT, FOLD, ("-force-tail-folding-style=data", 17), IN_LOOP]),
    (
        3,
        17,
        &[
            STRICT,
            FOLD,
            ("-force-tail-folding-style=data-without-lane-mask", 17),
            ("-force-widen-divrem-via-safe-divisor", 16),
            GROUPS,
            MASKED_GROUPS,
        ],
    ),
    (
        4,
        17,
        &[
            STRICT,
            FOLD,
            ("-force-tail-folding-style=data-and-control", 17),
            ("-enable-wide-lane-mask", 22),
        ],
    ),
    (2, 17, &[STRICT, FOLD, ("-force-tail-folding-style=data-and-control-without-rt-check", 17)]),
    (7, 19, &[STRICT, FOLD, EVL]),
    (
        9,
        0,
        &[
            STRICT,
            SCALABLE,
            ("-vectorizer-maximize-bandwidth", 0),
            ("-enable-histogram-loop-vectorization", 20),
        ],
    ),
];

#[derive(Clone, Copy)]
pub struct Options(&'static [Flag]);

impl Options {
    pub fn draw(dice: &mut Dice, llvm: LlvmVersion) -> Self {
        let known = SETS.iter().filter(|(_, since, _)| llvm.0 >= *since);
        Self(dice.weighted(known.map(|&(weight, _, flags)| (weight, flags))))
    }

    /// Whether every choice is left to the cost model.
    pub fn is_stock(self) -> bool {
        self.0.is_empty()
    }

    pub fn keeps_sums_in_order(self, machine: Machine) -> bool {
        self.0.contains(&ORDERED) || !machine.is_x86()
    }

    /// The features that these flags are for, and how many more programs get them.
    pub fn favourites(self) -> &'static [(Feature, usize)] {
        match self.0 {
            flags if flags.contains(&SCALABLE) => &[(Histograms, 15), (DotProducts, 35)],
            flags if flags.contains(&IN_LOOP) && flags.contains(&ORDERED) => {
                &[(Reductions, 70), (Floats, 35)]
            }
            flags if flags.contains(&GROUPS) => &[(InterleaveGroups, 40)],
            flags if flags.contains(&IN_LOOP) => &[(Reductions, 70)],
            _ => &[],
        }
    }

    pub fn machine(self, dice: &mut Dice, llvm: LlvmVersion) -> Machine {
        if self.0.contains(&EVL) {
            return Machine::ScalableRiscV;
        }
        let scalable = self.0.contains(&SCALABLE);
        let fixed = usize::from(!scalable);
        dice.weighted([
            (4 * fixed, Machine::X86V3),
            (fixed, Machine::X86V1),
            (3 * fixed, Machine::X86Avx512),
            (2 * fixed, Machine::Neon),
            (2 * fixed, Machine::NeonDot),
            (fixed, Machine::Sve),
            (2, Machine::ScalableSve),
            (if scalable { 8 } else { 2 }, Machine::ScalableSve2),
            // LLVM 15 leaves vectorization off for RISC-V.
            (if llvm.0 >= 16 { 3 } else { 0 }, Machine::ScalableRiscV),
        ])
    }

    pub fn flags(self, llvm: LlvmVersion) -> Vec<String> {
        let known = self.0.iter().filter(|(_, since)| llvm.0 >= *since).map(|&(flag, _)| flag);
        ["-passes=loop-vectorize"].into_iter().chain(known).map(str::to_owned).collect()
    }
}

impl Generator<'_, '_> {
    /// The `!llvm.loop` node of the inner loop.
    pub(super) fn hints(&mut self) -> Option<MdId> {
        if self.options.is_stock() {
            return None;
        }
        let has = |flag| self.options.0.contains(&flag);
        let mut hints = Vec::new();
        if self.dice.chance(85) {
            hints.push(("vectorize.enable", Ty::BOOL, 1));
        }
        if self.dice.chance(if has(SCALABLE) { 40 } else { 80 }) {
            let narrow = if has(EPILOGUE) { 0 } else { 8 };
            let width = self.dice.weighted([(12, 4), (narrow, 2), (4, 8), (1, 16)]);
            hints.push(("vectorize.width", Ty::I32, width));
            let percent = if has(SCALABLE) || has(EVL) { 100 } else { 55 };
            if self.machine.is_scalable() && self.dice.chance(percent) {
                hints.push(("vectorize.scalable.enable", Ty::BOOL, 1));
            }
        }
        if self.dice.chance(70) {
            let count = self.dice.weighted([(8, 1), (6, 2), (1, 3), (1, 4)]);
            hints.push(("interleave.count", Ty::I32, if has(EVL) { 1 } else { count }));
        }
        if !has(EPILOGUE) && self.dice.chance(12) {
            hints.push(("vectorize.predicate.enable", Ty::BOOL, 1));
        }
        let node = |(name, ty, value)| {
            let name = MdOperand::String(format!("llvm.loop.{name}").into());
            let value = MdOperand::Const(self.b.element(ty, value));
            MdOperand::Node(self.b.node([name, value]))
        };
        let nodes: Vec<_> = hints.into_iter().map(node).collect();
        Some(self.b.identity_node(nodes))
    }
}
