//! A function, lowered once for all the cases at a vscale.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use lanehunt_ir::{Function, Inst, InstId, MdId, Op, TailKind, Type, Value};
use lanehunt_semantics::{
    Action, Claim, Contract, Fields, Lowered, Lowering, Promise, Promises, Rule, Shapes,
    Unsupported, marked_allocas, repeated_declarations, scope_list,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::Flow;
use crate::roots::Origin;

#[derive(Clone)]
pub struct Step {
    pub lowered: Lowered,
    pub claim: Option<Box<Claim>>,
    /// What is promised of each operand that has promises, by its place.
    pub of_operands: Vec<(usize, Promises, Fields)>,
    pub of_result: Option<(Promises, Fields)>,
}

pub struct Program<'m> {
    pub lowering: Lowering<'m>,
    pub contract: Contract,
    pub flow: Flow,
    /// A construct with no model ends a proof only where a path reaches it.
    pub steps: SecondaryMap<InstId, Option<Result<Step, Unsupported>>>,
    pub passing_rules: SecondaryMap<InstId, Option<Rule>>,
    /// Whether a read might break some claim of this side's about aliasing.
    pub has_noalias: bool,
    has_locals: bool,
    /// Its calls of functions that have a body.
    pub callees: FxHashMap<InstId, Callee<'m>>,
    /// The allocas that are dead until a marker starts their lifetime.
    pub marked: FxHashSet<InstId>,
    /// The alias scopes that a loop declares.
    pub declared_in_loops: Vec<MdId>,
}

pub struct Callee<'m> {
    /// With the attributes of the call.
    pub contract: Contract,
    pub is_tail: bool,
    shapes: Shapes<'m>,
    function: &'m Function,
    /// Lowered when a path first gets there.
    program: OnceCell<Result<Program<'m>, Unsupported>>,
}

impl<'m> Callee<'m> {
    fn new(shapes: Shapes<'m>, caller: &Function, inst: &Inst) -> Result<Self, Unsupported> {
        let id = shapes.module.as_global(inst.operands[0]);
        let contract = Contract::of_call(shapes, caller, inst, id)?;
        let function =
            id.and_then(|id| contract.body(&shapes.module.globals[id])).ok_or_else(|| {
                Unsupported("a call that is indirect, or of a function outside the module".into())
            })?;
        match contract.doubt {
            Some(what) => Err(Unsupported(what.into())),
            None => Ok(Self {
                contract,
                is_tail: is_tail(inst),
                shapes,
                function,
                program: OnceCell::new(),
            }),
        }
    }

    pub fn program(&self) -> Result<&Program<'m>, Unsupported> {
        let program = self.program.get_or_init(|| Program::new(self.shapes, self.function));
        program.as_ref().map_err(Clone::clone)
    }
}

fn is_tail(inst: &Inst) -> bool {
    matches!(&inst.op, Op::Call(call) if matches!(call.tail, Some(TailKind::Tail | TailKind::MustTail)))
}

impl<'m> Program<'m> {
    /// The function that is to be proved.
    pub fn outermost(shapes: Shapes<'m>, function: &'m Function) -> Result<Self, Unsupported> {
        let program = Self::new(shapes, function)?;
        let Contract { parameters, noreturn, doubt, .. } = &program.contract;
        let is_special = *noreturn
            || parameters.iter().any(|parameter| parameter.byval.is_some() || parameter.returned);
        if let Some(what) = doubt
            .or(is_special.then_some("`byval`, `returned` or `noreturn` on the function itself"))
        {
            return Err(Unsupported(what.into()));
        }
        let is_in_another_space = |ty: &Type| matches!(ty, Type::Ptr { address_space: 1.. });
        if shapes.module.types.iter().any(|(_, ty)| is_in_another_space(ty))
            || shapes.module.layout.is_big_endian()
        {
            return Err(Unsupported("a big-endian target, or an address space".into()));
        }
        Ok(program)
    }

    fn new(shapes: Shapes<'m>, function: &'m Function) -> Result<Self, Unsupported> {
        let params = function.params.iter().map(|param| param.ty);
        let contract = Contract::new(shapes, &[&function.attrs], params, function.ret)?;
        if function.attrs.function.has("null_pointer_is_valid") {
            return Err(Unsupported("memory that may be at null".into()));
        }
        let mut program = Self {
            lowering: Lowering::new(shapes, function),
            has_noalias: contract.parameters.iter().any(|parameter| parameter.terms.noalias),
            has_locals: contract.parameters.iter().any(|parameter| parameter.byval.is_some())
                || function.body().any(|(_, inst)| matches!(inst.op, Op::Alloca { .. })),
            callees: FxHashMap::default(),
            declared_in_loops: Vec::new(),
            marked: marked_allocas(shapes.module, function),
            contract,
            flow: Flow::new(shapes, function)?,
            steps: SecondaryMap::with_capacity(function.insts.len()),
            passing_rules: SecondaryMap::new(),
        };
        for (id, inst) in function.body() {
            match &inst.op {
                Op::Phi(_) => program.passing_rules[id] = program.lowering.passing_rule(inst)?,
                op if op.is_terminator() && !matches!(op, Op::Call(_)) => {}
                _ => program.steps[id] = Some(program.step(id)),
            }
        }
        for id in repeated_declarations(shapes.module, function) {
            program.steps[id]
                .iter_mut()
                .flatten()
                .for_each(|step| step.lowered.action = Action::Nothing);
        }
        let looping =
            program.flow.order.iter().filter(|&&block| program.flow.innermost[block].is_some());
        for step in looping
            .flat_map(|&block| &function.blocks[block].insts)
            .flat_map(|&id| &program.steps[id])
            .flatten()
        {
            if let (Action::DeclareScope, &[Value::Metadata(list)]) =
                (&step.lowered.action, &step.lowered.operands[..])
            {
                program
                    .declared_in_loops
                    .extend(scope_list(shapes.module, list).map(|scope| scope.node));
            }
        }
        Ok(program)
    }

    pub fn function(&self) -> &'m Function {
        self.lowering.function
    }

    pub fn is_noalias(&self, origin: &Origin) -> bool {
        matches!(origin, &Origin::Argument { parameter, .. } if self.contract.parameters[parameter].terms.noalias)
    }

    pub fn may_write(&self) -> bool {
        let mut steps = self.steps.values().flatten().flatten();
        steps.any(|step| {
            !matches!(
                step.lowered.action,
                Action::Pure(_)
                    | Action::Gep(_)
                    | Action::Load(_)
                    | Action::Assume
                    | Action::Nothing
            )
        })
    }

    pub fn shapes(&self) -> Shapes<'m> {
        self.lowering.shapes
    }

    fn step(&mut self, id: InstId) -> Result<Step, Unsupported> {
        let (shapes, inst) = (self.shapes(), &self.function().insts[id]);
        let lowered = self.lowering.lower(inst)?;
        let claim = Claim::read(shapes.module, &inst.metadata)?;
        if claim.as_ref().is_some_and(|claim| claim.invariant || !claim.groups.is_empty())
            || inst.metadata.get("tbaa.struct").is_some()
        {
            return Err(Unsupported("an invariant load, an access group or `!tbaa.struct`".into()));
        }
        match lowered.action {
            Action::Call => {
                self.callees.insert(id, Callee::new(shapes, self.function(), inst)?);
                self.passing_rules[id] = self.lowering.passing_rule(inst)?;
            }
            Action::Copy { volatile: true, .. } | Action::Fill { volatile: true, .. } => {
                return Err(Unsupported("a volatile `memcpy` or `memset`".into()));
            }
            Action::Copy { .. } | Action::Fill { .. } if self.has_locals && is_tail(inst) => {
                return Err(Unsupported("a `tail` call that may access the stack".into()));
            }
            _ => {}
        }
        let (mut of_operands, mut of_result) = (Vec::new(), Promises::default());
        if let Op::Call(call) = &inst.op
            && !matches!(lowered.action, Action::Nothing | Action::Call)
        {
            if !call.bundles.is_empty() {
                return Err(Unsupported("an operand bundle".into()));
            }
            of_result = Promises::of_attrs([&call.attrs.ret]);
            for (index, &argument) in call.arguments(&inst.operands).iter().enumerate() {
                let mut promises = Promises::of_attrs([call.attrs.param(index)]);
                promises.lanes.retain(|promise| {
                    matches!(lowered.action, Action::Pure(_))
                        || !matches!(promise, Promise::Aligned(_))
                });
                if !promises.is_empty() && !matches!(argument, Value::Metadata(_)) {
                    let place = lowered.operands.iter().position(|&operand| operand == argument);
                    let place =
                        place.filter(|&place| !lowered.operands[place + 1..].contains(&argument));
                    let place = place.ok_or_else(|| {
                        Unsupported("an attribute on this argument of an intrinsic".into())
                    })?;
                    of_operands.push((
                        place,
                        promises,
                        shapes.fields(self.lowering.type_of(argument)?)?,
                    ));
                }
            }
        }
        of_result.add_metadata(shapes.module, &inst.metadata);
        let of_result = (!of_result.is_empty())
            .then(|| shapes.fields(inst.ty).map(|fields| (of_result, fields)))
            .transpose()?;
        Ok(Step { lowered, claim, of_operands, of_result })
    }
}
