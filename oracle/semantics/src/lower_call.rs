//! Lowers calls, by the table of intrinsics.

use lanehunt_ir::{
    Attr, Call, FloatPredicate, FpClass, Inst, IntPredicate, ModRef, Type, TypeId, Value,
};
use smallvec::SmallVec;

use crate::intrinsics::{self, Entry, Intrinsic, Layout};
use crate::lower::lanes_of;
use crate::{
    Action, Addressing, Field, Guard, LENGTH, LaneOp, Lowered, Lowering, Pick, Pure, Rule, Scalar,
    Shape, Transfer, Unsupported, X86, scalars,
};

/// A call of an intrinsic, matched against its signature.
struct Matched<'a> {
    inst: &'a Inst,
    call: &'a Call,
    /// The arguments, less the guard and the alignment.
    values: SmallVec<[Value; 4]>,
    /// The arguments that must be constant, which are among the values too.
    constants: SmallVec<[u128; 2]>,
    guard: Guard<Value>,
    align: Option<u64>,
    main: Option<(TypeId, Shape)>,
}

impl Lowering<'_> {
    pub(crate) fn call(&self, call: &Call, inst: &Inst) -> Result<Lowered, Unsupported> {
        let module = self.shapes.module;
        let callee = module.as_global(inst.operands[0]).map(|callee| &module.globals[callee]);
        let name = callee.map_or("", |callee| &callee.name);
        if name.starts_with("llvm.")
            && !matches!(name, "llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap")
        {
            let lowered = intrinsics::find(name)
                .map(|entry| self.intrinsic(entry, call, inst))
                .transpose()?
                .flatten();
            return lowered
                .or_else(|| self.x86(name, call, inst))
                .ok_or_else(|| Unsupported(format!("`@{name}`")));
        }
        if let Some((tag, _)) = call.bundles.first() {
            return Err(Unsupported(format!("the operand bundle `{tag}`")));
        }
        if let Some(declared) =
            callee.and_then(|callee| callee.function()).filter(|callee| callee.is_declaration())
            && [&call.attrs.function, &declared.attrs.function]
                .iter()
                .flat_map(|attrs| attrs.iter())
                .any(forbids_writes)
            && let Some(entry) = intrinsics::find_in_libm(name)
            && let Some(lowered) = self.intrinsic(entry, call, inst)?
        {
            return Ok(lowered);
        }
        Ok(Lowered::new(Action::Call, &inst.operands))
    }

    fn x86(&self, name: &str, call: &Call, inst: &Inst) -> Option<Lowered> {
        let arguments @ &[left, right] = call.arguments(&inst.operands) else { return None };
        let intrinsic = X86::find(
            name,
            self.shape_of(left).ok()?,
            self.shape_of(right).ok()?,
            self.shapes.shape(inst.ty).ok()?,
        )?;
        Some(Lowered::pure(Pure::X86(intrinsic), arguments))
    }

    /// `None` where the call does not fit the intrinsic.
    fn intrinsic(
        &self,
        entry: &Entry,
        call: &Call,
        inst: &Inst,
    ) -> Result<Option<Lowered>, Unsupported> {
        let Some(matched) = self.match_signature(&entry.signature, call, inst)? else {
            return Ok(None);
        };
        let lowered = match matched.main {
            Some((ty, shape)) => self.vector_intrinsic(entry.intrinsic, &matched, ty, shape)?,
            None => self.scalar_intrinsic(entry.intrinsic, &matched)?,
        };
        let lowered = lowered.map(|lowered| Lowered { guard: matched.guard, ..lowered });
        Ok(lowered.filter(|lowered| match &lowered.action {
            Action::Pure(
                Pure::Map(rule)
                | Pure::Both(rule, _)
                | Pure::Reduce(rule)
                | Pure::PartialReduce(rule),
            ) => is_well_typed(rule),
            _ => true,
        }))
    }

    fn match_signature<'a>(
        &self,
        signature: &str,
        call: &'a Call,
        inst: &'a Inst,
    ) -> Result<Option<Matched<'a>>, Unsupported> {
        let module = self.shapes.module;
        let arguments = call.arguments(&inst.operands);
        let mut matched = Matched {
            inst,
            call,
            values: SmallVec::new(),
            constants: SmallVec::new(),
            guard: Guard::NONE,
            align: None,
            main: None,
        };
        if signature.ends_with('*') {
            return Ok(Some(matched));
        }
        let has_all = signature.len() - 2 == arguments.len();
        let letters =
            || signature.bytes().filter(|&letter| letter != b':' && (has_all || letter != b'a'));
        if letters().count() != arguments.len() + 1 {
            return Ok(None);
        }
        let operands = || std::iter::once(None).chain(arguments.iter().copied().map(Some));
        let type_of =
            |operand: Option<Value>| operand.map_or(Ok(inst.ty), |value| self.type_of(value));
        if let Some((_, operand)) = letters().zip(operands()).find(|&(letter, _)| letter == b'v') {
            let ty = type_of(operand)?;
            matched.main = Some((ty, self.shapes.shape(ty)?));
        }
        let main =
            matched.main.map_or(Shape { scalar: Scalar::BOOL, lanes: 1 }, |(_, shape)| shape);
        let mut last = main;
        for (letter, operand) in letters().zip(operands()) {
            let fits = match letter {
                b'?' => true,
                b'-' => module.types[inst.ty] == Type::Void,
                _ => {
                    let shape = self.shapes.shape(type_of(operand)?)?;
                    fits(letter, shape, main, std::mem::replace(&mut last, shape))
                }
            };
            let constant = operand.and_then(|value| module.as_int(value));
            if !fits || (matches!(letter, b'k' | b'a') && constant.is_none()) {
                return Ok(None);
            }
            matched.constants.extend(constant.filter(|_| letter == b'k'));
            match letter {
                b'm' => matched.guard.mask = operand,
                b'e' => matched.guard.length = operand,
                b'a' => matched.align = constant.map(|align| align as u64),
                _ => matched.values.extend(operand),
            }
        }
        Ok(Some(matched))
    }

    fn scalar_intrinsic(
        &self,
        intrinsic: Intrinsic,
        matched: &Matched,
    ) -> Result<Option<Lowered>, Unsupported> {
        let Matched { inst, call, values, constants, .. } = matched;
        let align = |argument| call.attrs.param(argument).int("align").unwrap_or(1);
        let (action, used) = match intrinsic {
            Intrinsic::VScale => {
                let scalar = self.shapes.shape(inst.ty)?.scalar;
                let vscale =
                    Some(self.shapes.vscale.into()).filter(|&vscale| vscale <= scalar.ones());
                (Action::Pure(Pure::Constant { scalar, lanes: vec![vscale] }), 0)
            }
            Intrinsic::VectorLength
                if self.shapes.shape(inst.ty)?.scalar == LENGTH && constants[0] < 1 << 16 =>
            {
                let most =
                    constants[0] as u32 * if constants[1] == 0 { 1 } else { self.shapes.vscale };
                (
                    Action::Pure(Pure::VectorLength {
                        counter: self.shape_of(values[0])?.scalar,
                        most,
                    }),
                    1,
                )
            }
            Intrinsic::Copy { .. } | Intrinsic::Fill
                if self.shape_of(values[2])?.scalar.width() > 64 =>
            {
                return Ok(None);
            }
            Intrinsic::Copy { may_overlap } => (
                Action::Copy {
                    may_overlap,
                    aligns: [align(0), align(1)],
                    volatile: constants[0] != 0,
                },
                3,
            ),
            Intrinsic::Fill => (Action::Fill { align: align(0), volatile: constants[0] != 0 }, 3),
            Intrinsic::Lifetime { starts } => (Action::Lifetime { starts }, 1),
            Intrinsic::StackSave => (Action::StackSave, 0),
            Intrinsic::StackRestore => (Action::StackRestore, 1),
            Intrinsic::Assume => (Action::Assume, 1),
            Intrinsic::DeclareScope if matches!(values[0], Value::Metadata(_)) => {
                (Action::DeclareScope, 1)
            }
            Intrinsic::Nothing => (Action::Nothing, 0),
            _ => return Ok(None),
        };
        Ok(Some(Lowered::new(action, &values[..used])))
    }

    /// Lowers an intrinsic whose main type is `main`.
    fn vector_intrinsic(
        &self,
        intrinsic: Intrinsic,
        matched: &Matched,
        main: TypeId,
        shape: Shape,
    ) -> Result<Option<Lowered>, Unsupported> {
        let Matched { inst, values, constants, guard, .. } = matched;
        let Shape { scalar, lanes } = shape;
        let map = |op| self.map(op, inst.flags, inst.ty, values);
        let rule = |op| self.rule(op, inst.flags, scalar, scalar);
        let pure = |pure, used: usize| Ok(Lowered::pure(pure, &values[..used]));
        match intrinsic {
            Intrinsic::Map(op) => map(op),
            Intrinsic::Abs => map(LaneOp::Abs { minimum_is_poison: constants[0] != 0 }),
            Intrinsic::CountZeros(op) => {
                map(LaneOp::Count { op, zero_is_poison: constants[0] != 0 })
            }
            Intrinsic::IsFpClass => {
                map(LaneOp::IsFpClass(FpClass::from_bits_truncate(constants[0] as u16)))
            }
            Intrinsic::Compare => match self.named_predicate(values[2], scalar) {
                Some(op) => map(op),
                None => return Ok(None),
            },
            Intrinsic::WithOverflow { op, signed } => {
                let parts = self.shapes.fields(inst.ty)?.into_iter().map(|field| field.shape);
                if !parts.eq([shape, Shape { scalar: Scalar::BOOL, lanes }]) {
                    return Ok(None);
                }
                pure(
                    Pure::Both(
                        rule(LaneOp::Int(op)),
                        rule(LaneOp::Overflows { op, signed }).with_output(Scalar::BOOL),
                    ),
                    2,
                )
            }
            Intrinsic::Reduce(op) => pure(Pure::Reduce(rule(op)), values.len()),
            Intrinsic::PartialReduce(op) => pure(Pure::PartialReduce(rule(op)), 2),
            Intrinsic::Select { merge } => pure(
                Pure::Select { scalar, flags: self.value_flags(main, inst.flags)?.1, merge },
                3,
            ),
            Intrinsic::Load(layout) => self.masked_access(matched, layout, main, false),
            Intrinsic::Store(layout) => self.masked_access(matched, layout, main, true),
            Intrinsic::Histogram(op) if scalar.is_ptr() => {
                let rule = Rule::plain(op, self.shape_of(values[1])?.scalar);
                Ok(Lowered::new(Action::Histogram(rule), values))
            }
            Intrinsic::Reverse if !guard.is_none() => pure(Pure::Reverse(scalar), 1),
            Intrinsic::SpliceLengths if self.shape_of(values[3])?.scalar == LENGTH => {
                Ok(Lowered::pure(
                    Pure::Splice { scalar, offset: constants[0] as i32 },
                    &[values[0], values[1], values[3]],
                ))
            }
            Intrinsic::Splat => pure(Pure::Splat { scalar, lanes }, 1),
            Intrinsic::StepVector => {
                let steps = (0..u128::from(lanes)).map(|step| Some(step & scalar.ones()));
                pure(Pure::Constant { scalar, lanes: steps.collect() }, 0)
            }
            Intrinsic::ActiveLaneMask if scalar == Scalar::BOOL => {
                pure(Pure::ActiveLaneMask { counter: self.shape_of(values[0])?.scalar, lanes }, 2)
            }
            Intrinsic::FirstNonZero => {
                let result = self.shapes.shape(inst.ty)?.scalar;
                if u128::from(lanes) > result.ones() {
                    return Ok(None);
                }
                pure(
                    Pure::FirstNonZero {
                        element: scalar,
                        result,
                        none_is_poison: constants[0] != 0,
                    },
                    1,
                )
            }
            Intrinsic::LastActive => pure(Pure::LastActive, 3),
            Intrinsic::Compress => pure(Pure::Compress(scalar), 3),
            Intrinsic::DependenceMask { read_after_write } if scalar == Scalar::BOOL => {
                let (pointer, element_size) = (self.shapes.pointer(), constants[0] as u64);
                pure(Pure::DependenceMask { pointer, read_after_write, element_size, lanes }, 2)
            }
            Intrinsic::Identity => self.identity(main, values[0]),
            _ => return self.permutation(intrinsic, matched, shape),
        }
        .map(Some)
    }

    /// Lowers an intrinsic that only moves lanes, in a way that vscale fixes.
    fn permutation(
        &self,
        intrinsic: Intrinsic,
        matched: &Matched,
        Shape { scalar, lanes }: Shape,
    ) -> Result<Option<Lowered>, Unsupported> {
        let Matched { inst, values, constants, .. } = matched;
        let fields = self.shapes.fields(inst.ty)?;
        let pick = |operand, lane| Some(Pick { operand, lane });
        let poison = || vec![None; lanes as usize];
        // The index of a subvector counts in units of vscale where the subvector is scalable.
        let start_of = |part: TypeId| {
            match self.shapes.module.types[part] {
                Type::Vector { scalable: true, .. } => {
                    constants[0].saturating_mul(self.shapes.vscale.into())
                }
                _ => constants[0],
            }
            .min(u32::MAX as u128 / 2) as u32
        };
        let picks: Vec<_> = match intrinsic {
            Intrinsic::Reverse => (0..lanes).rev().map(|lane| pick(0, lane)).collect(),
            Intrinsic::Splice { from_right } => {
                let offset = i64::from(constants[0] as i32);
                let start =
                    if from_right || offset < 0 { i64::from(lanes) - offset.abs() } else { offset };
                match u32::try_from(start) {
                    Ok(start) if start <= lanes => {
                        lanes_of(0, start..lanes).chain(lanes_of(1, 0..start)).collect()
                    }
                    _ => poison(),
                }
            }
            Intrinsic::Interleave => (0..lanes)
                .flat_map(|lane| (0..values.len() as u32).map(move |operand| pick(operand, lane)))
                .collect(),
            Intrinsic::Deinterleave => {
                let factor = fields.len();
                (0..factor as u32)
                    .flat_map(|first| (first..lanes).step_by(factor))
                    .map(|lane| pick(0, lane))
                    .collect()
            }
            Intrinsic::ExtractVector => {
                let start = start_of(inst.ty);
                if start + lanes <= self.shape_of(values[0])?.lanes {
                    lanes_of(0, start..start + lanes).collect()
                } else {
                    poison()
                }
            }
            Intrinsic::InsertVector => {
                let start = start_of(self.type_of(values[1])?);
                if start + self.shape_of(values[1])?.lanes <= lanes {
                    return self.replace(inst.ty, start, values).map(Some);
                }
                poison()
            }
            _ => return Ok(None),
        };
        let fits = scalars(&fields).eq(std::iter::repeat_n(scalar, picks.len()));
        Ok(fits.then(|| {
            Lowered::pure(
                Pure::Permute { fields, picks },
                &values[..values.len() - constants.len()],
            )
        }))
    }

    fn masked_access(
        &self,
        matched: &Matched,
        layout: Layout,
        ty: TypeId,
        stores: bool,
    ) -> Result<Lowered, Unsupported> {
        let shape = self.shapes.shape(ty)?;
        if !shape.scalar.width().is_multiple_of(8)
            && matches!(layout, Layout::Contiguous | Layout::Compressed)
        {
            return Err(Unsupported(format!("a masked access to `{}` lanes", shape.scalar)));
        }
        let mut operands = matched.values.clone();
        if stores {
            operands.rotate_left(1);
        }
        let (addressing, default_align) = match layout {
            Layout::Contiguous => (Addressing::Contiguous, self.shapes.abi_align(ty)),
            Layout::Compressed => (Addressing::Compressed, 1),
            Layout::Strided | Layout::Scattered => {
                let element = self.shapes.abi_align(self.shapes.module.types.scalar(ty));
                match layout {
                    Layout::Strided => {
                        (Addressing::Strided(self.shape_of(operands[1])?.scalar), element)
                    }
                    _ => (Addressing::Scattered, element),
                }
            }
        };
        // Only the `vp.` forms, and an old alignment argument of zero, fall back on the type.
        let align = match matched.align.or(matched.call.attrs.param(stores.into()).int("align")) {
            Some(0) => default_align,
            Some(align) => align,
            None if matched.guard.length.is_some() => default_align,
            None => 1,
        };
        let transfer = Transfer {
            fields: [Field { shape, offset: 0 }].into(),
            size: shape.store_size(),
            addressing,
            align,
            volatile: false,
        };
        Ok(Lowered::new(
            if stores { Action::Store(transfer) } else { Action::Load(transfer) },
            &operands,
        ))
    }

    /// The predicate of `vp.icmp` or `vp.fcmp`, which is a metadata string.
    fn named_predicate(&self, argument: Value, scalar: Scalar) -> Option<LaneOp> {
        let Value::Metadata(node) = argument else { return None };
        let name = self.shapes.module.metadata[node].as_string()?;
        match scalar {
            Scalar::Float(_) => FloatPredicate::from_keyword(name).map(LaneOp::FCmp),
            _ => IntPredicate::from_keyword(name).map(LaneOp::ICmp),
        }
    }
}

fn forbids_writes(attr: &Attr) -> bool {
    match attr {
        Attr::Flag(name) => name == "readnone" || name == "readonly",
        Attr::Memory(effects) => effects
            .locations
            .iter()
            .map(|(_, access)| access)
            .chain([&effects.default])
            .all(|access| !access.contains(ModRef::WRITE)),
        _ => false,
    }
}

/// Whether an operand of this shape suits its letter in a signature.
fn fits(letter: u8, shape: Shape, main: Shape, previous: Shape) -> bool {
    match letter {
        b'v' => shape == main,
        b's' => shape == Shape { lanes: 1, ..main },
        b'n' => shape.lanes == main.lanes,
        b'c' | b'm' => shape == Shape { scalar: Scalar::BOOL, ..main },
        b'w' => shape.scalar == main.scalar,
        b'e' => shape == Shape { scalar: LENGTH, lanes: 1 },
        b'p' => shape.scalar.is_ptr() && shape.lanes == 1,
        b'P' => shape.scalar.is_ptr() && shape.lanes == main.lanes,
        b'j' => shape == previous,
        _ => matches!(shape, Shape { scalar: Scalar::Int(_), lanes: 1 }),
    }
}

/// Whether floats stand where the rule reads or makes them, and nowhere else.
fn is_well_typed(rule: &Rule) -> bool {
    use LaneOp::*;
    let floats = match rule.op {
        Float(_) | FMulAdd | FNeg | FAbs | CopySign | FCopy | FExtremum { .. } | FResize => {
            (true, true)
        }
        FCmp(_) | IsFpClass(_) | ToInt { .. } | ToIntSaturating { .. } => (true, false),
        FromInt { .. } => (false, true),
        _ => (false, false),
    };
    floats == (rule.input.format().is_some(), rule.output.format().is_some())
}
