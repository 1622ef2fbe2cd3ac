//! The types that each operation takes and gives.

use rustc_hash::FxHashSet;

use crate::parse::quote;
use crate::{
    BinOp, Call, CastOp, ConstId, ConstKind, Flags, Function, Module, Op, Type, TypeId, Value,
    print_type,
};

/// Checks that `op` takes these `operands` and gives a `ty`, as an instruction or a constant.
pub(crate) fn check_operation(
    module: &Module,
    function: &Function,
    op: &Op,
    ty: TypeId,
    operands: &[Value],
) -> Result<(), String> {
    let rules = Rules { module, function };
    rules.check(op, ty, operands).map_err(|rule| {
        let name = |ty| quote(&print_type(&module.types, ty));
        let given: Vec<String> = operands.iter().take(6).map(|&v| name(rules.type_of(v))).collect();
        let given = if given.is_empty() { "nothing".to_owned() } else { given.join(", ") };
        let gives =
            if ty == TypeId::VOID { String::new() } else { format!(" and gives {}", name(ty)) };
        format!("`{}` {rule}; here it takes {given}{gives}", op.keyword())
    })
}

pub(crate) fn elements_fit(module: &Module, ty: TypeId, elements: &[ConstId]) -> bool {
    let mut given = elements.iter().map(|&element| module.constants[element].ty);
    let (element, count) = match module.types[ty] {
        Type::Vector { element, lanes, scalable: false } => (element, lanes.into()),
        Type::Array { element, len } => (element, len),
        _ => {
            return module
                .types
                .struct_body(ty)
                .is_some_and(|b| given.eq(b.fields.iter().copied()));
        }
    };
    elements.len() as u64 == count && given.all(|ty| ty == element)
}

/// The flags that `op` can have. A select, phi or call takes its own only if it gives floats.
pub fn allowed_flags(op: &Op) -> Flags {
    match op {
        Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl) | Op::Cast(CastOp::Trunc) => {
            Flags::NUW | Flags::NSW
        }
        Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::LShr | BinOp::AShr) => Flags::EXACT,
        Op::Binary(BinOp::Or) => Flags::DISJOINT,
        Op::Binary(op) if takes_floats(*op) => Flags::FAST,
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) => Flags::NNEG,
        Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => Flags::FAST,
        Op::FNeg | Op::FCmp(_) | Op::Select | Op::Phi(_) | Op::Call(_) => Flags::FAST,
        Op::ICmp(_) => Flags::SAMESIGN,
        Op::Gep { .. } => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        _ => Flags::empty(),
    }
}

fn takes_floats(op: BinOp) -> bool {
    matches!(op, BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv | BinOp::FRem)
}

/// The error is the rule that was broken.
type Checked = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(rule) }
}

struct Rules<'m> {
    module: &'m Module,
    function: &'m Function,
}

impl Rules<'_> {
    /// Metadata counts as `void`, which no rule takes.
    fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.function, value).unwrap_or(TypeId::VOID)
    }

    fn kind(&self, ty: TypeId) -> &Type {
        &self.module.types[ty]
    }

    fn scalar(&self, ty: TypeId) -> &Type {
        self.kind(self.module.types.scalar(ty))
    }

    fn lanes(&self, ty: TypeId) -> Option<(u32, bool)> {
        match *self.kind(ty) {
            Type::Vector { lanes, scalable, .. } => Some((lanes, scalable)),
            _ => None,
        }
    }

    fn has_ints(&self, ty: TypeId) -> bool {
        matches!(self.scalar(ty), Type::Int(_))
    }

    fn has_floats(&self, ty: TypeId) -> bool {
        matches!(self.scalar(ty), Type::Float(_))
    }

    fn has_pointers(&self, ty: TypeId) -> bool {
        matches!(self.scalar(ty), Type::Ptr { .. })
    }

    fn is_int(&self, value: Value) -> bool {
        matches!(self.kind(self.type_of(value)), Type::Int(_))
    }

    fn is_pointer(&self, value: Value) -> bool {
        matches!(self.kind(self.type_of(value)), Type::Ptr { .. })
    }

    /// Whether `mask` has an `i1` for each lane of `ty`.
    fn is_mask_of(&self, mask: TypeId, ty: TypeId) -> bool {
        *self.scalar(mask) == Type::Int(1) && self.lanes(mask) == self.lanes(ty)
    }

    fn is_vector_of(&self, vector: TypeId, element: TypeId) -> bool {
        self.lanes(vector).is_some() && self.module.types.scalar(vector) == element
    }

    fn member(&self, aggregate: Value, path: &[u32]) -> Option<TypeId> {
        let step = |ty, &index: &u32| self.module.types.member(ty, index.into());
        path.iter().try_fold(self.type_of(aggregate), step).filter(|_| !path.is_empty())
    }

    fn check(&self, op: &Op, ty: TypeId, operands: &[Value]) -> Checked {
        let of = |value| self.type_of(value);
        let gives_nothing = matches!(op, Op::Store(_) | Op::Fence(_))
            || op.is_terminator() && !matches!(op, Op::Call(_) | Op::Opaque(_));
        match op {
            Op::Call(_) | Op::Opaque(_) => {}
            _ if gives_nothing => require(ty == TypeId::VOID, "has no result")?,
            _ => require(ty != TypeId::VOID, "has a result")?,
        }
        match (op, operands) {
            (&Op::Binary(op), &[a, b]) if takes_floats(op) => require(
                of(a) == ty && of(b) == ty && self.has_floats(ty),
                "takes floats of one type",
            ),
            (Op::Binary(_), &[a, b]) => require(
                of(a) == ty && of(b) == ty && self.has_ints(ty),
                "takes integers of one type",
            ),
            (Op::FNeg, &[a]) => require(of(a) == ty && self.has_floats(ty), "takes floats"),
            (Op::ICmp(_), &[a, b]) => require(
                of(a) == of(b)
                    && (self.has_ints(of(a)) || self.has_pointers(of(a)))
                    && self.is_mask_of(ty, of(a)),
                "takes integers or pointers of one type, and gives an `i1` a lane",
            ),
            (Op::FCmp(_), &[a, b]) => require(
                of(a) == of(b) && self.has_floats(of(a)) && self.is_mask_of(ty, of(a)),
                "takes floats of one type, and gives an `i1` a lane",
            ),
            (&Op::Cast(op), &[a]) => {
                require(self.can_cast(op, of(a), ty), "cannot make this conversion")
            }
            (Op::Select, &[condition, a, b]) => require(
                (*self.kind(of(condition)) == Type::Int(1) || self.is_mask_of(of(condition), ty))
                    && of(a) == ty
                    && of(b) == ty,
                "takes an `i1`, or one a lane, and two values of one type",
            ),
            (Op::Freeze, &[a]) => require(of(a) == ty, "keeps the type"),
            (Op::Phi(blocks), _) => require(
                blocks.len() == operands.len() && operands.iter().all(|&value| of(value) == ty),
                "takes a value of its own type for each block",
            ),
            (&Op::Gep { source }, [base, indices @ ..]) => self.gep(source, ty, of(*base), indices),
            (Op::Alloca { .. }, [] | [_]) => require(
                operands.iter().all(|&count| self.is_int(count))
                    && matches!(self.kind(ty), Type::Ptr { .. }),
                "takes an integer count and gives a pointer",
            ),
            (Op::Load(_), &[pointer]) | (Op::Store(_), &[_, pointer]) => {
                require(self.is_pointer(pointer), "takes a pointer as its address")
            }
            (Op::AtomicRmw(..), &[pointer, value]) => {
                require(self.is_pointer(pointer) && of(value) == ty, "takes a pointer and a value")
            }
            (Op::CmpXchg { .. }, &[pointer, expected, new]) => require(
                self.is_pointer(pointer)
                    && of(expected) == of(new)
                    && matches!(self.kind(ty), Type::Struct(pair) if matches!(pair.fields[..],
                        [old, success] if old == of(new) && *self.kind(success) == Type::Int(1))),
                "takes a pointer and two values of one type",
            ),
            (Op::ExtractElement, &[vector, index]) => require(
                self.is_vector_of(of(vector), ty) && self.is_int(index),
                "takes a vector and an integer",
            ),
            (Op::InsertElement, &[vector, element, index]) => require(
                of(vector) == ty && self.is_vector_of(ty, of(element)) && self.is_int(index),
                "takes a vector, an element of it and an integer",
            ),
            (Op::ShuffleVector, &[a, b, mask]) => self.shuffle(ty, of(a), of(b), mask),
            (Op::ExtractValue(path), &[aggregate]) => {
                require(self.member(aggregate, path) == Some(ty), "gives the member that it names")
            }
            (Op::InsertValue(path), &[aggregate, member]) => require(
                of(aggregate) == ty && self.member(aggregate, path) == Some(of(member)),
                "takes a value of the type of the member that it names",
            ),
            (Op::Call(call), _) => self.call(call, ty, operands),
            (Op::Ret, [] | [_]) => require(
                operands.first().map(|&value| of(value))
                    == Some(self.function.ret).filter(|&ret| ret != TypeId::VOID),
                "takes what the function returns",
            ),
            (Op::CondBr(_), &[condition]) => {
                require(*self.kind(of(condition)) == Type::Int(1), "takes an `i1`")
            }
            (Op::Switch(targets), [condition, cases @ ..]) if targets.len() == operands.len() => {
                self.switch(*condition, cases)
            }
            (Op::Br(_) | Op::Unreachable | Op::Fence(_), []) | (Op::Opaque(_), _) => Ok(()),
            _ => Err("takes another number of operands"),
        }
    }

    fn can_cast(&self, op: CastOp, from: TypeId, to: TypeId) -> bool {
        use Type::{Float, Int, Ptr};
        if op == CastOp::Bitcast {
            return self.can_bitcast(from, to);
        }
        self.lanes(from) == self.lanes(to)
            && match (op, self.scalar(from), self.scalar(to)) {
                (CastOp::Trunc, Int(from), Int(to)) => from > to,
                (CastOp::ZExt | CastOp::SExt, Int(from), Int(to)) => from < to,
                (CastOp::FpTrunc, Float(from), Float(to)) => from.bits() > to.bits(),
                (CastOp::FpExt, Float(from), Float(to)) => from.bits() < to.bits(),
                (CastOp::FpToUi | CastOp::FpToSi, Float(_), Int(_))
                | (CastOp::UiToFp | CastOp::SiToFp, Int(_), Float(_))
                | (CastOp::PtrToInt | CastOp::PtrToAddr, Ptr { .. }, Int(_))
                | (CastOp::IntToPtr, Int(_), Ptr { .. }) => true,
                (CastOp::AddrSpaceCast, from @ Ptr { .. }, to @ Ptr { .. }) => from != to,
                _ => false,
            }
    }

    fn can_bitcast(&self, from: TypeId, to: TypeId) -> bool {
        let lanes = |ty| self.lanes(ty).unwrap_or((1, false));
        let size = |ty| {
            let bits = match *self.scalar(ty) {
                Type::Int(bits) => bits,
                Type::Float(kind) => kind.bits(),
                _ => return None,
            };
            Some((u64::from(bits) * u64::from(lanes(ty).0), lanes(ty).1))
        };
        match (self.scalar(from), self.scalar(to)) {
            (Type::Target(_), _) | (_, Type::Target(_)) => true,
            (pointer @ Type::Ptr { .. }, other) => pointer == other && lanes(from) == lanes(to),
            _ => size(from).is_some() && size(from) == size(to),
        }
    }

    fn gep(&self, source: TypeId, ty: TypeId, base: TypeId, indices: &[Value]) -> Checked {
        require(
            self.has_pointers(base) && self.scalar(ty) == self.scalar(base),
            "takes and gives pointers",
        )?;
        let mut lanes = self.lanes(base);
        let mut current = source;
        for (position, &index) in indices.iter().enumerate() {
            require(self.has_ints(self.type_of(index)), "takes integer indices")?;
            if let Some(index_lanes) = self.lanes(self.type_of(index)) {
                require(
                    *lanes.get_or_insert(index_lanes) == index_lanes,
                    "takes vectors of one length",
                )?;
            }
            current = match *self.kind(current) {
                _ if position == 0 => current,
                Type::Array { element, .. } | Type::Vector { element, .. } => element,
                Type::Struct(_) | Type::Named(_) => self.field(current, index).ok_or(
                    "takes the number of a field, as a constant `i32`, to step into a struct",
                )?,
                _ => return Err("has more indices than its type has levels"),
            };
        }
        require(self.lanes(ty) == lanes, "gives a pointer for each lane")
    }

    fn field(&self, struct_ty: TypeId, index: Value) -> Option<TypeId> {
        let number = self.module.as_uniform_int(index)?;
        let is_i32 = *self.scalar(self.type_of(index)) == Type::Int(32);
        self.module.types.member(struct_ty, number.try_into().ok()?).filter(|_| is_i32)
    }

    fn shuffle(&self, ty: TypeId, a: TypeId, b: TypeId, mask: Value) -> Checked {
        let rule = "takes two vectors of one type and a constant vector of `i32`";
        let mask_ty = self.type_of(mask);
        let (Some((lanes, scalable)), Some(mask_lanes), Some(mask)) =
            (self.lanes(a), self.lanes(mask_ty), self.module.as_constant(mask))
        else {
            return Err(rule);
        };
        require(
            a == b && scalable == mask_lanes.1 && *self.scalar(mask_ty) == Type::Int(32),
            rule,
        )?;
        require(
            self.lanes(ty) == Some(mask_lanes) && self.scalar(ty) == self.scalar(a),
            "gives an element for each lane of its mask",
        )?;
        let limit = if scalable { 1 } else { 2 * u128::from(lanes) };
        let in_range = |lane: &ConstId| match self.module.constants[*lane].kind {
            ConstKind::Int(lane) => lane < limit,
            ref other => matches!(other, ConstKind::Undef | ConstKind::Poison | ConstKind::Zero),
        };
        let all_in_range = match mask {
            ConstKind::Aggregate(lanes) => lanes.iter().all(in_range),
            ConstKind::Splat(lane) => in_range(lane),
            other => matches!(other, ConstKind::Undef | ConstKind::Poison | ConstKind::Zero),
        };
        require(all_in_range, "takes a mask that names lanes of its operands")
    }

    fn call(&self, call: &Call, ty: TypeId, operands: &[Value]) -> Checked {
        let Type::Function(signature) = self.kind(call.signature) else {
            return Err("has a function type as its signature");
        };
        let bundled: usize = call.bundles.iter().map(|&(_, count)| count as usize).sum();
        require(
            operands.len() > bundled && self.is_pointer(operands[0]),
            "takes a pointer as its callee",
        )?;
        let arguments = call.arguments(operands);
        let fits = |(&argument, &param): (&Value, &TypeId)| match argument {
            Value::Metadata(_) => *self.kind(param) == Type::Metadata,
            _ => self.type_of(argument) == param,
        };
        let count = signature.params.len();
        require(
            (arguments.len() == count || signature.variadic && arguments.len() > count)
                && arguments.iter().zip(&signature.params).all(fits)
                && signature.ret == ty,
            "takes and gives what its signature says",
        )
    }

    fn switch(&self, condition: Value, cases: &[Value]) -> Checked {
        let mut seen = FxHashSet::default();
        let is_case = |&case: &Value| {
            self.type_of(case) == self.type_of(condition)
                && matches!(
                    self.module.as_constant(case),
                    Some(ConstKind::Int(_) | ConstKind::Zero | ConstKind::Opaque(_))
                )
                && seen.insert(case)
        };
        require(
            self.is_int(condition) && cases.iter().all(is_case),
            "takes an integer, and distinct constants of its type",
        )
    }
}
