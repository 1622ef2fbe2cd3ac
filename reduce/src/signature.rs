//! Changes the parameters of a function, and keeps its calls in step.

use lanehunt_ir::{
    Attrs, Function, FunctionType, GlobalId, MdBody, MdPiece, Module, Name, Op, Param, Type,
    TypeId, Value,
};

use crate::Site;
use crate::edit::zero_of;

/// A function, with the number of parameters and the result type that its calls know of.
pub struct Retyped(GlobalId, usize, TypeId);

impl Retyped {
    pub fn of(module: &Module, id: GlobalId) -> Self {
        Self(id, function(module, id).params.len(), function(module, id).ret)
    }
}

fn function(module: &Module, id: GlobalId) -> &Function {
    module.globals[id].function().expect("it is a function")
}

fn function_mut(module: &mut Module, id: GlobalId) -> &mut Function {
    module.globals[id].function_mut().expect("it is a function")
}

pub fn calls_of(module: &Module, callee: GlobalId) -> Vec<Site> {
    let mut calls = Vec::new();
    for (id, caller) in module.definitions() {
        let own = caller.body().filter(|(_, inst)| module.callee(inst) == Some(callee));
        calls.extend(own.map(|(inst, _)| (id, inst)));
    }
    calls
}

fn signature_of(module: &mut Module, id: GlobalId) -> TypeId {
    let Function { ret, params, variadic, .. } = function(module, id);
    let params = params.iter().map(|param| param.ty).collect();
    module.types.intern(Type::Function(FunctionType { ret: *ret, params, variadic: *variadic }))
}

/// A new last parameter. `name` must be free.
pub fn add_param(function: &mut Function, ty: TypeId, name: Option<Name>) -> Value {
    function.params.push(Param { ty, name });
    Value::Param(function.params.len() as u32 - 1)
}

/// `name`, or else the first of `name.1`, `name.2` and so on that nothing in `function` has.
pub fn free_name(function: &Function, name: &str) -> Name {
    let is_free = |name: &Name| {
        let params = function.params.iter().map(|param| &param.name);
        let insts = function.insts.values().map(|inst| &inst.name);
        let blocks = function.blocks.values().map(|block| &block.name);
        params.chain(insts).chain(blocks).all(|other| other.as_ref() != Some(name))
    };
    let numbered = (1..).map(|number| format!("{name}.{number}").into());
    [name.into()].into_iter().chain(numbered).find(is_free).expect("there is no end of names")
}

/// Has each call pass the function's new parameters, from new parameters of its own function.
pub fn update_callers(module: &mut Module, changed: Retyped) {
    let mut extended = vec![changed.0];
    let mut pending = vec![changed];
    while let Some(Retyped(callee, known, old_ret)) = pending.pop() {
        let added = function(module, callee).params[known..].to_vec();
        let ret = function(module, callee).ret;
        if added.is_empty() && ret == old_ret {
            continue;
        }
        let signature = signature_of(module, callee);
        let calls = calls_of(module, callee);
        for calls in calls.chunk_by(|a, b| a.0 == b.0) {
            let caller = calls[0].0;
            // Zeros end what would go round a cycle of calls for ever.
            let is_first = !extended.contains(&caller);
            if is_first {
                extended.push(caller);
                pending.push(Retyped::of(module, caller));
            }
            let value = |param: &Param| {
                if !is_first {
                    let zero = zero_of(&module.types[param.ty]);
                    return Value::Const(module.constants.intern(param.ty, zero));
                }
                let caller = function_mut(module, caller);
                let name = param.name.as_ref().map(|name| free_name(caller, name));
                add_param(caller, param.ty, name)
            };
            let values: Vec<Value> = added.iter().map(value).collect();
            for &(_, inst) in calls {
                let caller = function_mut(module, caller);
                let is_used =
                    caller.body().any(|(_, user)| user.operands.contains(&Value::Inst(inst)));
                let inst = &mut caller.insts[inst];
                let Op::Call(call) = &mut inst.op else { continue };
                // A result that is used keeps its type, so that the type checker refuses the change.
                if ret != old_ret && !is_used {
                    (inst.ty, inst.name, call.attrs.ret) = (ret, None, Attrs::default());
                }
                if call.arguments(&inst.operands).len() == known {
                    call.signature = signature;
                    inst.operands.insert_from_slice(1 + known, &values);
                }
            }
        }
    }
}

/// Whether each parameter is used. All count as used while debug info may name them by number.
pub fn used_params(module: &Module, function: &Function) -> Vec<bool> {
    let names_params = module.metadata.values().any(|node| {
        matches!(&node.body, MdBody::Inline(pieces) | MdBody::Specialized(pieces)
            if pieces.iter().any(|piece| matches!(piece, MdPiece::Local(_, Value::Param(_)))))
    });
    let mut used = vec![names_params; function.params.len()];
    for operand in function.body().flat_map(|(_, inst)| &inst.operands) {
        if let Value::Param(index) = operand {
            used[*index as usize] = true;
        }
    }
    used
}

fn retain_used<T>(items: &mut Vec<T>, used: &[bool]) {
    let mut used = used.iter();
    items.retain(|_| used.next() != Some(&false));
}

pub fn drop_unused_params(module: &mut Module, id: GlobalId) {
    if function(module, id).is_declaration() {
        return;
    }
    let used = used_params(module, function(module, id));
    let own = function_mut(module, id);
    retain_used(&mut own.params, &used);
    retain_used::<Attrs>(&mut own.attrs.params, &used);
    let count =
        |before: &mut u32, &used: &bool| Some(std::mem::replace(before, *before + u32::from(used)));
    let numbers: Vec<u32> = used.iter().scan(0, count).collect();
    for operand in own.insts.values_mut().flat_map(|inst| &mut inst.operands) {
        // An instruction that no block lists may name a parameter that is long gone.
        if let Value::Param(index) = operand {
            *index = numbers.get(*index as usize).copied().unwrap_or(0);
        }
    }
    let signature = signature_of(module, id);
    for (caller, inst) in calls_of(module, id) {
        let inst = &mut function_mut(module, caller).insts[inst];
        let Op::Call(call) = &mut inst.op else { continue };
        if call.arguments(&inst.operands).len() >= used.len() {
            call.signature = signature;
            retain_used(&mut call.attrs.params, &used);
            let mut kept = [true].iter().chain(&used);
            inst.operands.retain(|_| kept.next() != Some(&false));
        }
    }
}
