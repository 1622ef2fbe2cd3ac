//! Small changes to a given function, which leave it valid.
//!
//! Most of the function stays, so that a pass that fired on it still does. What a mutation does
//! not know to be safe to change, such as an operand of an unknown intrinsic, it leaves alone.

mod addresses;
mod attributes;
mod edit;
mod lanes;
mod loops;
mod operands;
mod operations;
mod repair;
mod widths;

use arbitrary::Unstructured;
use cranelift_entity::SecondaryMap;
use lanehunt_ir::{
    BlockId, Cfg, ConstKind, Function, GlobalId, Inst, InstId, LlvmVersion, MdBody, MdNode,
    MdPiece, Module, Op, TailKind, TypeId,
};

use crate::builder::Builder;
use crate::dice::Dice;
use crate::features::Feature;
use crate::{KEEP_SUMS_IN_ORDER, Program, Target};
use edit::Role;
use loops::Loop;

/// It gives `None`, and changes nothing, if the function has no place for it.
type Mutation = fn(&mut Mutator) -> Option<()>;

const MUTATIONS: &[(usize, &str, Mutation)] = &[
    (14, "opcodes", |m| m.change_opcodes()),
    (10, "flags", |m| m.change_flags()),
    (6, "predicates", |m| m.change_predicates()),
    (8, "inserted-operations", |m| m.insert_operations()),
    (12, "constants", |m| m.change_constants()),
    (4, "constant-operands", |m| m.make_constant()),
    (4, "arguments", |m| m.make_argument()),
    (6, "zeros", |m| m.replace_zeros()),
    (5, "swapped-operands", |m| m.swap_operands()),
    (6, "replaced-operands", |m| m.replace_operands()),
    (4, "operation-widths", |m| m.change_operation_widths()),
    (4, "types", |m| m.change_type()),
    (5, "offsets", |m| m.change_offset()),
    (4, "strides", |m| m.change_stride()),
    (2, "gep-types", |m| m.change_gep_type()),
    (4, "order", |m| m.reorder()),
    (4, "copied-lanes", |m| m.copy_lane()),
    (2, "repeated-lanes", |m| m.repeat_lane()),
    (2, "dropped-lanes", |m| m.drop_lane()),
    (4, "lane-numbers", |m| m.change_lane_number()),
    (4, "external-uses", |m| m.use_externally()),
    (6, "trip-counts", |m| m.change_trip_count()),
    (6, "loop-hints", |m| m.change_loop_hint()),
    (2, "swapped-branches", |m| m.swap_branch()),
    (5, "attributes", |m| m.change_attribute()),
];

/// In how many mutants each kind of new operation or constant may be drawn.
const SHARES: [(Feature, usize); 9] = [
    (Feature::EdgeConstants, 85),
    (Feature::PoisonFlags, 60),
    (Feature::FastMath, 40),
    (Feature::Divisions, 25),
    (Feature::MinMax, 30),
    (Feature::Intrinsics, 20),
    (Feature::Freeze, 20),
    (Feature::OddWidths, 20),
    (Feature::HalfFloats, 20),
];

/// Mutations that find no place are drawn again, up to this many in all.
const MOST_DRAWS: usize = 24;

/// Every name that [`mutate`] can return.
pub fn mutations() -> Vec<&'static str> {
    let repairs = repair::REPAIRS.iter().map(|&(name, _)| name);
    repairs.chain(MUTATIONS.iter().map(|&(_, name, _)| name)).collect()
}

/// Mends what keeps `function` from having defined runs, and then changes it in a few places.
/// Returns the names of what it did. If the release `llvm` accepts `module`, it accepts the mutant.
///
/// The function may get more parameters or other types, unless the module refers to it.
pub fn mutate(
    module: &mut Module,
    function: GlobalId,
    llvm: LlvmVersion,
    u: &mut Unstructured,
) -> Vec<&'static str> {
    let is_mutable = |body: &Function| !body.is_declaration() && !is_delicate(module, body);
    if !module.globals[function].function().is_some_and(is_mutable) {
        return Vec::new();
    }
    let mut mutator = Mutator::new(std::mem::take(module), function, llvm, Dice::new(u));
    let mut done = mutator.repair();
    mutator.assign_roles();
    let mut wanted = mutator.dice.weighted([(4, 1), (4, 2), (3, 3), (2, 5), (1, 8)]);
    for _ in 0..MOST_DRAWS {
        let (name, mutation) = mutator.dice.weighted(MUTATIONS.iter().map(|m| (m.0, (m.1, m.2))));
        if mutation(&mut mutator).is_some() {
            done.extend((!done.contains(&name)).then_some(name));
            wanted -= 1;
        }
        if wanted == 0 {
            break;
        }
    }
    *module = mutator.b.module;
    *module.globals[function].function_mut().expect("it is a function") = mutator.b.function;
    done
}

/// A mutant of a generated program.
pub(crate) fn generate(llvm: LlvmVersion, u: &mut Unstructured) -> Program {
    let target = Dice::new(u).pick(&[Target::Slp, Target::Lv, Target::Gep, Target::Inline]);
    let Program { mut module, mut flags, .. } = crate::generate(target, llvm, u);
    let functions = Vec::from_iter(module.definitions().map(|(id, _)| id));
    let function = Dice::new(u).pick(&functions);
    let features = mutate(&mut module, function, llvm, u);
    if target == Target::Lv && !flags.iter().any(|flag| flag == KEEP_SUMS_IN_ORDER) {
        flags.push(KEEP_SUMS_IN_ORDER.to_owned());
    }
    Program { module, flags, features }
}

/// Whether the verifier has rules about what may stand between the instructions of `function`.
fn is_delicate(module: &Module, function: &Function) -> bool {
    let ends_its_block = |inst: &Inst| {
        module.callee(inst).is_some_and(|callee| {
            module.globals[callee].name.starts_with("llvm.experimental.deoptimize")
        })
    };
    function.attrs.function.has("naked")
        || function.body().any(|(_, inst)| match &inst.op {
            Op::Call(call) => call.tail == Some(TailKind::MustTail) || ends_its_block(inst),
            Op::Opaque(opaque) => !["landingpad", "resume", "va_arg"].contains(&&*opaque.opcode),
            _ => false,
        })
}

struct Mutator<'a, 'data> {
    /// Holds the module, and the function, which is taken out of it meanwhile.
    b: Builder,
    dice: Dice<'a, 'data>,
    llvm: LlvmVersion,
    cfg: Cfg,
    loops: Vec<Loop>,
    /// The block of each instruction that can run.
    homes: SecondaryMap<InstId, Option<BlockId>>,
    roles: SecondaryMap<InstId, Role>,
    /// Whether the function's signature may change.
    is_open: bool,
    /// Whether debug info names values, which must then stay and keep their types.
    has_debug_values: bool,
}

impl<'a, 'data> Mutator<'a, 'data> {
    fn new(mut module: Module, id: GlobalId, llvm: LlvmVersion, mut dice: Dice<'a, 'data>) -> Self {
        dice.enable_some(SHARES);
        let own = module.globals[id].function_mut().expect("it is a function");
        let function = std::mem::replace(own, Function::new(TypeId::VOID, Vec::new()));
        let is_open = matches!(function.calling_convention.as_deref(), None | Some("fastcc"))
            && module.constants.iter().all(|constant| constant.kind != ConstKind::Global(id))
            && !function.attrs.params.iter().any(|attrs| attrs.ty("inalloca").is_some());
        let names_a_value = |node: &MdNode| {
            matches!(&node.body, MdBody::Inline(pieces) | MdBody::Specialized(pieces)
                if pieces.iter().any(|piece| matches!(piece, MdPiece::Local(..))))
        };
        let mut mutator = Self {
            dice,
            llvm,
            cfg: Cfg::new(&function),
            loops: Vec::new(),
            homes: SecondaryMap::new(),
            roles: SecondaryMap::new(),
            is_open,
            has_debug_values: module.metadata.values().any(names_a_value),
            b: Builder { block: function.order[0], module, function },
        };
        mutator.survey();
        mutator
    }

    /// Finds each instruction's block and the loops of the present `cfg`.
    fn survey(&mut self) {
        for &block in self.cfg.reverse_post_order() {
            for &inst in &self.b.function.blocks[block].insts {
                self.homes[inst] = Some(block);
            }
        }
        self.loops = loops::find(&self.b.function, &self.cfg);
    }
}
