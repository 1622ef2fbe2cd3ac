//! `gep-decompose`: lowers an index into an array of two-field structs to offset arithmetic, so
//! that an SVE gather can keep 32-bit offsets. docs/gep-decompose.md has the argument.

mod range;

use lanehunt_ir::{
    BinOp, CastOp, ConstKind, Flags, Function, GlobalId, GlobalKind, Inst, InstId, Module, Op,
    Type, TypeId, Value,
};

use self::range::{object_size, signed_range};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Scales in the narrow type only where that cannot overflow.
    Sound,
    /// Always scales in the narrow type.
    Unsound,
}

impl Form {
    pub fn named(pass: &str) -> Option<Self> {
        match pass {
            "gep-decompose" => Some(Self::Sound),
            "gep-decompose-unsound" => Some(Self::Unsound),
            _ => None,
        }
    }
}

/// A GEP that adds `sext(narrow) * scale` units to its base.
struct Candidate {
    narrow: Value,
    narrow_bits: u32,
    index_bits: u32,
    /// The type of both fields, or `None` for bytes.
    unit: Option<TypeId>,
    scale: u64,
    /// Whether `narrow * scale` fits `narrow_bits` wherever the GEP is not poison.
    fits: bool,
}

/// Rewrites every function of `module`, which has been verified.
pub(crate) fn decompose(module: &mut Module, form: Form) {
    let definitions: Vec<GlobalId> = module.definitions().map(|(id, _)| id).collect();
    for id in definitions {
        let mut function = module.globals[id].function().expect("it is defined").clone();
        for block in function.order.clone() {
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                if let Some(candidate) = candidate(module, &function, &function.insts[inst]) {
                    let added = rewrite(module, &mut function, inst, &candidate, form);
                    function.blocks[block].insts.extend(added);
                }
                function.blocks[block].insts.push(inst);
            }
        }
        module.globals[id].kind = GlobalKind::Function(Box::new(function));
    }
}

fn candidate(module: &Module, function: &Function, gep: &Inst) -> Option<Candidate> {
    let (types, layout) = (&module.types, &module.layout);
    let (&Op::Gep { source }, &[base, ref zeros @ .., Value::Inst(last)]) =
        (&gep.op, &*gep.operands)
    else {
        return None;
    };
    let extension = &function.insts[last];
    let is_zero = |&index: &Value| module.as_uniform_int(index) == Some(0);
    let is_vector = |ty: TypeId| types.scalar(ty) != ty;
    // Where only a zero index is a vector, dropping it would change the GEP's type.
    let keeps_type = is_vector(extension.ty) || module.type_of(function, base)? == gep.ty;
    if extension.op != Op::Cast(CastOp::SExt) || !zeros.iter().all(is_zero) || !keeps_type {
        return None;
    }

    let mut element = source;
    for _ in zeros {
        element = match types[element] {
            Type::Array { element, .. } => element,
            _ => types.member(element, 0)?,
        };
    }
    let mut pair = types.struct_body(element)?;
    while let [only] = pair.fields[..] {
        pair = types.struct_body(only)?;
    }
    let [first, second] = pair.fields[..] else { return None };
    let size = |ty| Some(layout.alloc_size(types, ty).filter(|size| !size.scalable)?.min);
    let stride = size(element).filter(|&stride| stride > 0)?;
    let unit = (first == second && size(first)?.checked_mul(2) == Some(stride)).then_some(first);
    let scale = if unit.is_some() { 2 } else { stride };

    let narrow = extension.operands[0];
    let (&Type::Int(narrow_bits), &Type::Ptr { address_space }) =
        (&types[types.scalar(module.type_of(function, narrow)?)], &types[types.scalar(gep.ty)])
    else {
        return None;
    };
    let index_bits = layout.index_bits(address_space);
    if narrow_bits >= index_bits || index_bits > 64 || stride >> (index_bits - 1) != 0 {
        return None;
    }

    let (mut low, mut high) = signed_range(module, function, narrow, narrow_bits);
    if gep.flags.contains(Flags::INBOUNDS)
        && let Some(bytes) = object_size(module, function, base)
    {
        (low, high) = (low.max(0), high.min((bytes / stride).into()));
    }
    let limit = 1i128 << (narrow_bits - 1);
    let fits =
        [low, high, 1].iter().all(|end| (-limit..limit).contains(&(end * i128::from(scale))));
    Some(Candidate { narrow, narrow_bits, index_bits, unit, scale, fits })
}

/// Changes `gep` in place, and returns the instructions that must precede it.
fn rewrite(
    module: &mut Module,
    function: &mut Function,
    gep: InstId,
    candidate: &Candidate,
    form: Form,
) -> [InstId; 2] {
    let &Candidate { narrow, narrow_bits, index_bits, unit, scale, fits } = candidate;
    let narrow_ty = module.type_of(function, narrow).expect("it is an integer");
    let index = module.types.int(index_bits);
    let wide_ty = match module.types[narrow_ty] {
        Type::Vector { lanes, scalable, .. } => {
            module.types.intern(Type::Vector { element: index, lanes, scalable })
        }
        _ => index,
    };
    // The GEP's own flags already say that scaling its index to bytes does not wrap.
    let promised = function.insts[gep].flags;
    let mut wraps = promised & Flags::NUW;
    wraps.set(Flags::NSW, promised.intersects(Flags::INBOUNDS | Flags::NUSW));

    let extend = |value| Inst::new(Op::Cast(CastOp::SExt), wide_ty, [value]);
    let added = if fits || form == Form::Unsound {
        let flags = if fits { Flags::NSW } else { wraps & Flags::NSW };
        let scaled =
            function.insts.push(scaled(module, narrow_ty, narrow_bits, narrow, scale, flags));
        [scaled, function.insts.push(extend(Value::Inst(scaled)))]
    } else {
        let wide = function.insts.push(extend(narrow));
        [
            wide,
            function.insts.push(scaled(
                module,
                wide_ty,
                index_bits,
                Value::Inst(wide),
                scale,
                wraps,
            )),
        ]
    };
    let gep = &mut function.insts[gep];
    gep.op = Op::Gep { source: unit.unwrap_or_else(|| module.types.int(8)) };
    gep.operands.truncate(1);
    gep.operands.push(Value::Inst(added[1]));
    added
}

fn scaled(
    module: &mut Module,
    ty: TypeId,
    bits: u32,
    value: Value,
    scale: u64,
    flags: Flags,
) -> Inst {
    let (op, operand) = match scale.is_power_of_two() {
        true => (BinOp::Shl, scale.ilog2().into()),
        false => (BinOp::Mul, u128::from(scale)),
    };
    let lane = module.types.scalar(ty);
    let mut operand = module.constants.intern(lane, ConstKind::Int(operand % (1 << bits)));
    if lane != ty {
        operand = module.constants.intern(ty, ConstKind::Splat(operand));
    }
    Inst { flags, ..Inst::new(Op::Binary(op), ty, [value, Value::Const(operand)]) }
}
