//! What a look at the code says about which inputs are worth trying. Nothing here bears on a verdict.

use lanehunt_ir::{
    Attr, BinOp, ConstId, ConstKind, Function, GlobalId, GlobalKind, Module, Op, Type, Value,
};

use crate::roles::Roles;
use crate::{Pair, Subject};

const MOST_CONSTANTS: usize = 64;

pub struct Survey {
    pub roles: Roles,
    /// The integer constants of both sides, sign-extended.
    pub integers: Vec<i128>,
    pub floats: Vec<f64>,
    /// The most iterations that one turn of a loop of the target seems to stand for, at vscale 1.
    pub stride: u64,
    /// The variables that the source names and may write.
    pub variables: Vec<GlobalId>,
    /// The values of vscale to try, the least first; none where it plays no part.
    pub vscales: Vec<u32>,
    /// Whether the source compares addresses or makes integers of them.
    pub reads_addresses: bool,
}

impl Survey {
    pub fn new(pair: &Pair) -> Self {
        let mut survey = Self {
            roles: Roles::of(pair.source),
            integers: Vec::new(),
            floats: Vec::new(),
            stride: 4,
            variables: Vec::new(),
            vscales: vscales(pair),
            reads_addresses: false,
        };
        survey.harvest(pair.source, true);
        survey.harvest(pair.target, false);
        survey
    }

    fn harvest(&mut self, subject: Subject, is_source: bool) {
        let (module, function) = (subject.module, subject.function());
        let in_entry = function.blocks[function.order[0]].insts.len();
        for (position, (_, inst)) in function.body().enumerate() {
            let operands = match inst.op {
                Op::ShuffleVector | Op::InsertElement => &inst.operands[..2],
                Op::ExtractElement | Op::Gep { .. } => &inst.operands[..1],
                _ => &inst.operands[..],
            };
            for operand in operands {
                if let Value::Const(constant) = *operand {
                    self.harvest_constant(module, constant, is_source);
                }
            }
            if is_source && matches!(inst.op, Op::ICmp(_) | Op::Cast(_)) {
                let ty =
                    module.type_of(function, inst.operands[0]).map(|ty| module.types.scalar(ty));
                self.reads_addresses |=
                    ty.is_some_and(|ty| matches!(module.types[ty], Type::Ptr { .. }));
            }
            if let Type::Vector { lanes, .. } = module.types[inst.ty] {
                self.stride = self.stride.max(lanes.min(64).into());
            }
            // A pile on the stack shows only after more turns than the source has objects.
            if !is_source && matches!(inst.op, Op::Alloca { .. }) && position >= in_entry {
                self.stride = self.stride.max(16);
            }
            // The loop vectorizer rounds the trip count down with a remainder.
            if !is_source && inst.op == Op::Binary(BinOp::URem) {
                let step =
                    at_least_vscale(subject, inst.operands[1], 3).filter(|&step| step <= 256);
                self.stride = self.stride.max(step.unwrap_or(0));
            }
        }
    }

    fn harvest_constant(&mut self, module: &Module, id: ConstId, is_source: bool) {
        fn add<T: PartialEq>(list: &mut Vec<T>, value: T) {
            if list.len() < MOST_CONSTANTS && !list.contains(&value) {
                list.push(value);
            }
        }
        let constant = &module.constants[id];
        let scalar = || {
            lanehunt_semantics::Shapes { module, vscale: 1 }
                .shape(constant.ty)
                .ok()
                .map(|shape| shape.scalar)
        };
        match &constant.kind {
            ConstKind::Int(bits) => scalar()
                .into_iter()
                .for_each(|scalar| add(&mut self.integers, scalar.signed(*bits))),
            ConstKind::Float(bits) => {
                scalar()
                    .and_then(|scalar| scalar.format())
                    .into_iter()
                    .for_each(|format| add(&mut self.floats, format.widen(*bits as u64)));
            }
            ConstKind::Splat(element) => self.harvest_constant(module, *element, is_source),
            ConstKind::Aggregate(elements) if is_source => {
                elements.iter().for_each(|&element| self.harvest_constant(module, element, true))
            }
            ConstKind::Expr(expression) => {
                self.harvest_constant(module, expression.operands[0], is_source)
            }
            ConstKind::Global(id) if is_source && !module.globals[*id].linkage.is_local() => {
                if matches!(&module.globals[*id].kind, GlobalKind::Variable(variable) if !variable.constant)
                {
                    add(&mut self.variables, *id);
                }
            }
            _ => {}
        }
    }
}

/// A constant, or a multiple of vscale where that is 1, looking through `depth` instructions.
fn at_least_vscale(subject: Subject, value: Value, depth: u32) -> Option<u64> {
    let Value::Inst(inst) = value else { return subject.module.as_int(value)?.try_into().ok() };
    let inst = &subject.function().insts[inst];
    let operand =
        |index: usize| at_least_vscale(subject, inst.operands[index], depth.checked_sub(1)?);
    match inst.op {
        Op::Binary(BinOp::Mul) => operand(0)?.checked_mul(operand(1)?),
        Op::Binary(BinOp::Shl) => operand(0)?.checked_shl(operand(1)?.try_into().ok()?),
        Op::Call(_) if inst.operands.len() == 1 => Some(1),
        _ => None,
    }
}

pub fn vscale_range(function: &Function) -> Option<(u32, u32)> {
    function.attrs.function.iter().find_map(|attr| match *attr {
        Attr::VScaleRange { min, max } => Some((min.max(1), if max == 0 { u32::MAX } else { max })),
        _ => None,
    })
}

fn vscales(pair: &Pair) -> Vec<u32> {
    let is_scalable = |module: &Module| {
        module.types.iter().any(|(_, ty)| matches!(ty, Type::Vector { scalable: true, .. }))
            || module.globals.values().any(|global| {
                ["llvm.vscale.", "llvm.experimental.get.vector.length."]
                    .iter()
                    .any(|stem| global.name.starts_with(stem))
            })
    };
    if !is_scalable(pair.source.module) && !is_scalable(pair.target.module) {
        return Vec::new();
    }
    let (least, most) = vscale_range(pair.source.function()).unwrap_or((1, u32::MAX));
    let most = most.min(16).max(least);
    std::iter::successors(Some(least), |vscale| vscale.checked_mul(2))
        .take_while(|&vscale| vscale <= most)
        .collect()
}
