//! Programs for instcombine's rewrites of `getelementptr`.
//!
//! Most of those rewrites need two pointers that are nearly the same. So a pointer is a chain of
//! steps, and its sibling repeats the last step with another base, index, type or flags.

mod indices;
mod masked;
mod pointers;
mod uses;

use arbitrary::Unstructured;
use lanehunt_ir::{LlvmVersion, Value};

use crate::Program;
use crate::builder::Builder;
use crate::dice::Dice;
use crate::features::Feature::{self, *};
use crate::machine::Machine;
use crate::schedule::{Order, schedule};
use crate::ty::Ty;

/// The percentage of programs that enable each feature.
pub const SHARES: &[(Feature, usize)] = &[
    (Floats, 20),
    (OddWidths, 12),
    (EdgeConstants, 40),
    (PoisonFlags, 60),
    (Structs, 45),
    (PairArrays, 18),
    (NarrowIndices, 45),
    (IndexArithmetic, 45),
    (VectorGeps, 18),
    (Globals, 20),
    (Phis, 30),
    (Selects, 30),
    (Loops, 8),
    (EqualitySelects, 12),
    (Compares, 45),
    (Differences, 30),
    (Accesses, 35),
    (MaskedAccesses, 18),
    (ConstantTables, 8),
];

/// Past this many instructions, chains end in parameters.
const INSTRUCTION_BUDGET: usize = 50;

struct Generator<'a, 'data> {
    dice: Dice<'a, 'data>,
    b: Builder,
    /// The pointer being made will be accessed, so its offsets are small and not negative.
    accessed: bool,
    /// The lanes of the vectors in the statement being made, or one.
    lanes: usize,
    bases: Vec<Value>,
    arguments: Vec<(Ty, Value)>,
    /// The pointers that dominate the current block, and whether each may be accessed.
    available: Vec<(Value, bool)>,
    results: Vec<Value>,
}

pub fn generate(llvm: LlvmVersion, bytes: &mut Unstructured) -> Program {
    let mut dice = Dice::new(bytes);
    dice.enable_some(SHARES.iter().copied());
    let machine = dice.pick(&[Machine::X86V3, Machine::ScalableSve]);
    let mut g = Generator {
        dice,
        b: Builder::new(machine.module(llvm), machine.attributes(llvm)),
        accessed: false,
        lanes: 1,
        bases: Vec::new(),
        arguments: Vec::new(),
        available: Vec::new(),
        results: Vec::new(),
    };
    for _ in 0..g.dice.weighted([(5, 1), (4, 2), (2, 3)]) {
        g.statement();
    }
    g.finish();
    schedule(&mut g.b.function, Order::AsBuilt, &mut g.dice);
    // From LLVM 18, `opt` aborts if a second round would change more, which is no miscompile.
    let pass = if llvm.0 >= 18 { "instcombine<no-verify-fixpoint>" } else { "instcombine" };
    Program {
        flags: vec![format!("-passes={pass}")],
        features: g.dice.used().names(),
        module: g.b.finish(),
    }
}

impl Generator<'_, '_> {
    fn has_room(&self) -> bool {
        self.b.function.insts.len() < INSTRUCTION_BUDGET
    }

    fn argument(&mut self, ty: Ty) -> Value {
        match self.arguments.iter().rfind(|(known, _)| *known == ty) {
            Some(&(_, argument)) if self.dice.chance(45) => argument,
            _ => {
                let id = self.b.ty(ty);
                let argument = self.b.param("x", id);
                self.arguments.push((ty, argument));
                argument
            }
        }
    }

    fn scalar_type(&mut self) -> Ty {
        Ty { scalar: self.dice.scalar(), elements: 1 }
    }
}
