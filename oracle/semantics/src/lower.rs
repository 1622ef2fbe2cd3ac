//! Lowers instructions and constant expressions to actions.

use lanehunt_ir::{
    Access, Attrs, BinOp, CastOp, ConstId, ConstKind, Flags, Function, Inst, Op, Type, TypeId,
    Value,
};
use smallvec::{SmallVec, smallvec};

use crate::{
    Action, Addressing, FloatOp, Gep, GepStep, Guard, IntOp, LaneOp, Lowered, Pick, Pure, Rule,
    Scalar, Shape, Shapes, Transfer, Unsupported, Update,
};

/// Lowers the instructions of one function, at one vscale.
#[derive(Clone, Copy)]
pub struct Lowering<'m> {
    pub shapes: Shapes<'m>,
    pub function: &'m Function,
    /// The fast-math flags that the function's attributes put on all its operations.
    pub implied: Flags,
}

impl Lowered {
    pub(crate) fn new(action: Action, operands: &[Value]) -> Self {
        Self { action, operands: operands.into(), guard: Guard::NONE }
    }

    pub(crate) fn pure(pure: Pure, operands: &[Value]) -> Self {
        Self::new(Action::Pure(pure), operands)
    }
}

fn implied_flags(attrs: &Attrs) -> Flags {
    let licences = [
        ("no-nans-fp-math", Flags::NNAN),
        ("no-infs-fp-math", Flags::NINF),
        ("no-signed-zeros-fp-math", Flags::NSZ),
        ("approx-func-fp-math", Flags::AFN),
        (
            "unsafe-fp-math",
            Flags::REASSOC | Flags::ARCP | Flags::CONTRACT | Flags::AFN | Flags::NSZ,
        ),
    ];
    licences
        .into_iter()
        .filter(|(name, _)| attrs.string(name) == Some("true"))
        .map(|(_, flags)| flags)
        .collect()
}

pub(crate) fn binary(op: BinOp) -> LaneOp {
    match op {
        BinOp::Add => LaneOp::Int(IntOp::Add),
        BinOp::Sub => LaneOp::Int(IntOp::Sub),
        BinOp::Mul => LaneOp::Int(IntOp::Mul),
        BinOp::UDiv => LaneOp::Int(IntOp::UDiv),
        BinOp::SDiv => LaneOp::Int(IntOp::SDiv),
        BinOp::URem => LaneOp::Int(IntOp::URem),
        BinOp::SRem => LaneOp::Int(IntOp::SRem),
        BinOp::Shl => LaneOp::Int(IntOp::Shl),
        BinOp::LShr => LaneOp::Int(IntOp::LShr),
        BinOp::AShr => LaneOp::Int(IntOp::AShr),
        BinOp::And => LaneOp::Int(IntOp::And),
        BinOp::Or => LaneOp::Int(IntOp::Or),
        BinOp::Xor => LaneOp::Int(IntOp::Xor),
        BinOp::FAdd => LaneOp::Float(FloatOp::Add),
        BinOp::FSub => LaneOp::Float(FloatOp::Sub),
        BinOp::FMul => LaneOp::Float(FloatOp::Mul),
        BinOp::FDiv => LaneOp::Float(FloatOp::Div),
        BinOp::FRem => LaneOp::Float(FloatOp::Rem),
    }
}

fn cast(op: CastOp) -> Result<LaneOp, Unsupported> {
    Ok(match op {
        CastOp::SExt => LaneOp::Resize { signed: true },
        CastOp::Trunc
        | CastOp::ZExt
        | CastOp::PtrToInt
        | CastOp::PtrToAddr
        | CastOp::IntToPtr
        | CastOp::Bitcast => LaneOp::Resize { signed: false },
        CastOp::FpTrunc | CastOp::FpExt => LaneOp::FResize,
        CastOp::FpToUi | CastOp::FpToSi => LaneOp::ToInt { signed: op == CastOp::FpToSi },
        CastOp::UiToFp | CastOp::SiToFp => LaneOp::FromInt { signed: op == CastOp::SiToFp },
        CastOp::AddrSpaceCast => return Err(Unsupported("`addrspacecast`".into())),
    })
}

pub(crate) fn lanes_of(
    operand: u32,
    lanes: std::ops::Range<u32>,
) -> impl Iterator<Item = Option<Pick>> {
    lanes.map(move |lane| Some(Pick { operand, lane }))
}

impl<'m> Lowering<'m> {
    pub fn new(shapes: Shapes<'m>, function: &'m Function) -> Self {
        Self { shapes, function, implied: implied_flags(&function.attrs.function) }
    }

    /// Lowers anything but a phi or a terminator other than `invoke`.
    pub fn lower(&self, inst: &Inst) -> Result<Lowered, Unsupported> {
        match &inst.op {
            Op::Call(call) => self.call(call, inst),
            op => self.operation(op, inst.flags, inst.ty, &inst.operands),
        }
    }

    /// The rule that the fast-math flags of a phi, or of a call of a function, apply to its result.
    pub fn passing_rule(&self, inst: &Inst) -> Result<Option<Rule>, Unsupported> {
        let (scalar, flags) = self.value_flags(inst.ty, inst.flags)?;
        Ok((!flags.is_empty()).then(|| Rule { flags, ..Rule::plain(LaneOp::FCopy, scalar) }))
    }

    /// The first lane's type, and those of `flags` that change a value which is only passed on.
    pub(crate) fn value_flags(
        &self,
        ty: TypeId,
        flags: Flags,
    ) -> Result<(Scalar, Flags), Unsupported> {
        let fields = self.shapes.fields(ty)?;
        let scalar = fields.first().map_or(Scalar::BOOL, |field| field.shape.scalar);
        let is_float =
            scalar.format().is_some() && fields.iter().all(|field| field.shape.scalar == scalar);
        Ok((
            scalar,
            if is_float {
                (flags | self.implied) & (Flags::NNAN | Flags::NINF | Flags::NSZ)
            } else {
                Flags::empty()
            },
        ))
    }

    pub fn type_of(&self, value: Value) -> Result<TypeId, Unsupported> {
        self.shapes
            .module
            .type_of(self.function, value)
            .ok_or_else(|| Unsupported("metadata as a value".into()))
    }

    pub fn shape_of(&self, value: Value) -> Result<Shape, Unsupported> {
        self.shapes.shape(self.type_of(value)?)
    }

    pub(crate) fn rule(&self, op: LaneOp, mut flags: Flags, input: Scalar, output: Scalar) -> Rule {
        use LaneOp::*;
        if matches!(op, Float(_) | FCmp(_) | FMulAdd | FNeg | FAbs | CopySign | FExtremum { .. }) {
            flags |= self.implied;
        }
        Rule { op, flags, input, output }
    }

    pub(crate) fn map(
        &self,
        op: LaneOp,
        flags: Flags,
        ty: TypeId,
        operands: &[Value],
    ) -> Result<Lowered, Unsupported> {
        let rule =
            self.rule(op, flags, self.shape_of(operands[0])?.scalar, self.shapes.shape(ty)?.scalar);
        Ok(Lowered::pure(Pure::Map(rule), &operands[..rule.arity()]))
    }

    pub(crate) fn permute(
        &self,
        ty: TypeId,
        picks: impl IntoIterator<Item = Option<Pick>>,
        operands: &[Value],
    ) -> Result<Lowered, Unsupported> {
        Ok(Lowered::pure(
            Pure::Permute { fields: self.shapes.fields(ty)?, picks: picks.into_iter().collect() },
            operands,
        ))
    }

    pub(crate) fn identity(&self, ty: TypeId, operand: Value) -> Result<Lowered, Unsupported> {
        self.permute(ty, lanes_of(0, 0..self.shapes.lanes(ty)?), &[operand])
    }

    /// Lowers an instruction other than a call, or a constant expression.
    pub fn operation(
        &self,
        op: &Op,
        flags: Flags,
        ty: TypeId,
        operands: &[Value],
    ) -> Result<Lowered, Unsupported> {
        let shapes = self.shapes;
        match op {
            Op::Binary(op) => self.map(binary(*op), flags, ty, operands),
            Op::FNeg => self.map(LaneOp::FNeg, flags, ty, operands),
            Op::ICmp(predicate) => self.map(LaneOp::ICmp(*predicate), flags, ty, operands),
            Op::FCmp(predicate) => self.map(LaneOp::FCmp(*predicate), flags, ty, operands),
            Op::Cast(op) => {
                let (from, to) = (self.shape_of(operands[0])?, shapes.shape(ty)?);
                if from == to && *op == CastOp::Bitcast {
                    self.identity(ty, operands[0])
                } else if from.lanes == to.lanes {
                    self.map(cast(*op)?, flags, ty, operands)
                } else {
                    let big_endian = shapes.module.layout.is_big_endian();
                    Ok(Lowered::pure(Pure::Repack { from: from.scalar, to, big_endian }, operands))
                }
            }
            Op::Select => {
                let (scalar, flags) = self.value_flags(ty, flags)?;
                Ok(Lowered::pure(Pure::Select { scalar, flags, merge: false }, operands))
            }
            Op::Freeze => Ok(Lowered::pure(Pure::Freeze(shapes.fields(ty)?), operands)),
            Op::Gep { source } => self.gep(*source, flags, shapes.shape(ty)?.lanes, operands),
            Op::Alloca { allocated, align } => {
                let align = align.unwrap_or_else(|| {
                    shapes.module.layout.preferred_align(&shapes.module.types, *allocated)
                });
                Ok(Lowered::new(
                    Action::Alloca { element_size: shapes.alloc_size(*allocated)?, align },
                    operands,
                ))
            }
            Op::Load(access) => {
                Ok(Lowered::new(Action::Load(self.transfer(access, ty)?), operands))
            }
            Op::Store(access) => Ok(Lowered::new(
                Action::Store(self.transfer(access, self.type_of(operands[0])?)?),
                &[operands[1], operands[0]],
            )),
            Op::ExtractElement | Op::InsertElement => self.element(ty, operands),
            Op::ShuffleVector => self.shuffle(ty, operands),
            Op::ExtractValue(path) => {
                let start = self.first_lane(self.type_of(operands[0])?, path)?;
                self.permute(ty, lanes_of(0, start..start + shapes.lanes(ty)?), operands)
            }
            Op::InsertValue(path) => self.replace(ty, self.first_lane(ty, path)?, operands),
            Op::AtomicRmw(name, access) => {
                let update = Update::named(name, shapes.shape(ty)?.scalar)
                    .ok_or_else(|| Unsupported(format!("`atomicrmw {name}`")))?;
                self.update(access, update, operands)
            }
            Op::CmpXchg { access, .. } => self.update(access, Update::CompareExchange, operands),
            Op::Fence(_) => Ok(Lowered::new(Action::Nothing, &[])),
            Op::Opaque(opaque) => Err(Unsupported(format!("`{}`", opaque.opcode))),
            Op::Call(_)
            | Op::Phi(_)
            | Op::Ret
            | Op::Br(_)
            | Op::CondBr(_)
            | Op::Switch(_)
            | Op::Unreachable => Err(Unsupported("control flow in a constant".into())),
        }
    }

    fn transfer(&self, access: &Access, ty: TypeId) -> Result<Transfer, Unsupported> {
        let align = access.align.unwrap_or_else(|| self.shapes.abi_align(ty));
        let (module, fields) = (self.shapes.module, self.shapes.fields(ty)?);
        let size = module
            .layout
            .store_size(&module.types, ty)
            .map_or(0, |size| size.at(self.shapes.vscale.into()));
        Ok(Transfer {
            fields,
            size,
            addressing: Addressing::Contiguous,
            align,
            volatile: access.volatile,
        })
    }

    fn update(
        &self,
        access: &Access,
        update: Update,
        operands: &[Value],
    ) -> Result<Lowered, Unsupported> {
        let transfer = self.transfer(access, self.type_of(operands[1])?)?;
        let align = access.align.unwrap_or(transfer.size.next_power_of_two());
        Ok(Lowered::new(Action::Update(Transfer { align, ..transfer }, update), operands))
    }

    /// The first operand, with the second in place of its lanes from `start`.
    pub(crate) fn replace(
        &self,
        ty: TypeId,
        start: u32,
        operands: &[Value],
    ) -> Result<Lowered, Unsupported> {
        let (all, part) = (self.shapes.lanes(ty)?, self.shapes.lanes(self.type_of(operands[1])?)?);
        let picks =
            lanes_of(0, 0..start).chain(lanes_of(1, 0..part)).chain(lanes_of(0, start + part..all));
        self.permute(ty, picks, &operands[..2])
    }

    /// `extractelement` or `insertelement`.
    fn element(&self, ty: TypeId, operands: &[Value]) -> Result<Lowered, Unsupported> {
        let Shape { scalar, lanes } = self.shape_of(operands[0])?;
        let position = operands[operands.len() - 1];
        let index = self.shape_of(position)?.scalar;
        let constant = self
            .shapes
            .module
            .as_int(position)
            .filter(|&lane| lane < lanes.into())
            .map(|lane| lane as u32);
        match (operands.len(), constant) {
            (2, Some(lane)) => self.permute(ty, lanes_of(0, lane..lane + 1), &operands[..1]),
            (2, None) => Ok(Lowered::pure(Pure::Extract { scalar, index }, operands)),
            (_, Some(lane)) => self.replace(ty, lane, operands),
            (_, None) => Ok(Lowered::pure(Pure::Insert { scalar, index }, operands)),
        }
    }

    fn shuffle(&self, ty: TypeId, operands: &[Value]) -> Result<Lowered, Unsupported> {
        let (width, lanes) = (self.shape_of(operands[0])?.lanes, self.shapes.shape(ty)?.lanes);
        let pick = |lane| {
            let Value::Const(mask) = operands[2] else { return None };
            let index = u32::try_from(self.constant_lane(mask, lane)?)
                .ok()
                .filter(|&index| index < 2 * width)?;
            Some(Pick { operand: index / width, lane: index % width })
        };
        self.permute(ty, (0..lanes as usize).map(pick), &operands[..2])
    }

    /// One lane of an integer constant, unless it is undef, poison or an expression.
    fn constant_lane(&self, constant: ConstId, lane: usize) -> Option<u128> {
        match &self.shapes.module.constants[constant].kind {
            ConstKind::Int(bits) => Some(*bits),
            ConstKind::Zero => Some(0),
            ConstKind::Splat(element) => self.constant_lane(*element, 0),
            ConstKind::Aggregate(elements) => self.constant_lane(*elements.get(lane)?, 0),
            _ => None,
        }
    }

    /// Where the member at `path` starts among the lanes of an aggregate.
    fn first_lane(&self, mut ty: TypeId, path: &[u32]) -> Result<u32, Unsupported> {
        let types = &self.shapes.module.types;
        self.shapes.lanes(ty)?;
        let mut start = 0;
        for &index in path {
            if let Some(body) = types.struct_body(ty) {
                for &field in &body.fields[..index as usize] {
                    start += self.shapes.lanes(field)?;
                }
                ty = body.fields[index as usize];
            } else if let Type::Array { element, .. } = types[ty] {
                start += index * self.shapes.lanes(element)?;
                ty = element;
            }
        }
        Ok(start)
    }

    fn gep(
        &self,
        source: TypeId,
        flags: Flags,
        lanes: u32,
        operands: &[Value],
    ) -> Result<Lowered, Unsupported> {
        let (shapes, types) = (self.shapes, &self.shapes.module.types);
        let width = self.shape_of(operands[0])?.scalar.width();
        let malformed = || Unsupported("a malformed `getelementptr`".into());
        let mut gep = Gep { flags, width, lanes, steps: SmallVec::new() };
        let mut used: SmallVec<[Value; 3]> = smallvec![operands[0]];
        let mut ty = source;
        for (position, &index) in operands[1..].iter().enumerate() {
            let step = if let Some(body) = types.struct_body(ty).filter(|_| position > 0) {
                let Value::Const(index) = index else { return Err(malformed()) };
                let field = self.constant_lane(index, 0).ok_or_else(malformed)? as usize;
                let offset = shapes.field_offset(ty, field)?;
                ty = *body.fields.get(field).ok_or_else(malformed)?;
                GepStep { constant: Some(offset), width, scale: 1 }
            } else {
                let scale = match types[ty] {
                    _ if position == 0 => shapes.alloc_size(ty)?,
                    Type::Array { element, .. } => {
                        ty = element;
                        shapes.alloc_size(ty)?
                    }
                    Type::Vector { element, .. } => {
                        ty = element;
                        shapes.shape(ty)?.store_size()
                    }
                    _ => return Err(malformed()),
                };
                let width = self.shape_of(index)?.scalar.width();
                let constant =
                    shapes.module.as_int(index).filter(|_| width <= 64).map(|bits| bits as u64);
                used.extend(constant.is_none().then_some(index));
                GepStep { constant, width, scale }
            };
            gep.steps.extend((step.constant != Some(0)).then_some(step));
        }
        Ok(Lowered::new(Action::Gep(gep), &used))
    }
}
