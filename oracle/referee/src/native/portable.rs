//! Makes a module fit for `lli` on this machine, and able to reach nothing outside itself.

use lanehunt_ir::{
    Attr, AttrList, CastOp, ConstExpr, ConstId, ConstKind, Flags, Function, Global, GlobalId,
    GlobalKind, Inst, Linkage, Module, Op, Type, TypeId, Value,
};

use super::Arena;
use crate::shape::intrinsic_name;
use crate::{Failure, uncovered};

/// What the harness calls a global of the module.
pub fn symbol(id: GlobalId) -> String {
    format!("g.{}", id.as_u32())
}

/// The module without its target, flags, metadata and all attributes but those of the calling
/// convention. Its variables keep only their initializers: the code finds them in the arena.
pub fn portable(original: &Module, arena: &Arena, vscale: u32) -> Result<Module, Failure> {
    let mut module = original.clone();
    (module.triple, module.layout, module.assembly, module.comdats) = Default::default();
    (module.metadata, module.named_metadata) = Default::default();
    let mut mover = Mover { original, arena, module, vscale };
    for (id, global) in &original.globals {
        let is_intrinsic = is_intrinsic(global);
        let mut kind = global.kind.clone();
        match &mut kind {
            GlobalKind::Function(function) => mover.function(function, is_intrinsic)?,
            GlobalKind::Variable(variable) => {
                let zero = mover.module.constants.intern(variable.ty, ConstKind::Zero);
                variable.initializer = Some(mover.constant(variable.initializer.unwrap_or(zero))?);
            }
            _ => return uncovered("an alias"),
        }
        let linkage = if is_intrinsic { Linkage::External } else { Linkage::Internal };
        mover.module.globals[id] = Global { linkage, ..Global::new(global.name.clone(), kind) };
    }
    mover.module.rename_globals(|id, global| (!is_intrinsic(global)).then(|| symbol(id).into()));
    Ok(mover.module)
}

fn is_intrinsic(global: &Global) -> bool {
    global.function().is_some_and(Function::is_declaration) && global.name.starts_with("llvm.")
}

fn keep_convention(list: &mut AttrList, is_intrinsic: bool) {
    (list.function, list.ret) = Default::default();
    for attrs in &mut list.params {
        let keeps_align = is_intrinsic || attrs.ty("byval").is_some();
        let is_kept = |attr: &&Attr| match attr {
            Attr::Type(name, _) => name == "byval" || name == "elementtype",
            Attr::Int(name, _) => name == "align" && keeps_align,
            _ => false,
        };
        *attrs = attrs.iter().filter(is_kept).cloned().collect();
    }
}

struct Mover<'a> {
    original: &'a Module,
    arena: &'a Arena,
    module: Module,
    vscale: u32,
}

impl Mover<'_> {
    fn function(&mut self, function: &mut Function, is_intrinsic: bool) -> Result<(), Failure> {
        keep_convention(&mut function.attrs, is_intrinsic);
        (function.calling_convention, function.garbage_collector) = Default::default();
        // Landing pads need one, though nothing throws.
        function.hooks.retain(|(kind, _)| kind == "personality");
        if function.is_declaration() && !is_intrinsic {
            let block = function.add_block(None);
            function.append(block, Inst::new(Op::Unreachable, TypeId::VOID, []));
        }
        let original = function.clone();
        let takes_metadata =
            |inst: &Inst| inst.operands.iter().any(|it| matches!(it, Value::Metadata(_)));
        for (id, inst) in original.body() {
            if !takes_metadata(inst) {
                function.insts[id] = self.instruction(&original, inst.clone())?;
            } else if inst.ty != TypeId::VOID {
                return uncovered("metadata as an operand");
            }
        }
        for block in function.blocks.values_mut() {
            block.insts.retain(|&id| !takes_metadata(&original.insts[id]));
        }
        Ok(())
    }

    fn instruction(&mut self, function: &Function, mut inst: Inst) -> Result<Inst, Failure> {
        (inst.flags, inst.metadata, inst.debug_records) = Default::default();
        let callee = self.original.callee(&inst).map(|id| &self.original.globals[id].name);
        let intrinsic = callee.and_then(|name| intrinsic_name(name));
        if let Op::Call(call) = &mut inst.op {
            inst.operands.truncate(1 + call.arguments(&inst.operands).len());
            keep_convention(&mut call.attrs, intrinsic.is_some());
            (call.tail, call.calling_convention, call.bundles) = Default::default();
        }
        let is_scalable =
            |ty| matches!(self.original.types[ty], Type::Vector { scalable: true, .. });
        match (intrinsic.unwrap_or_default(), &mut inst.operands[..]) {
            ("vscale", _) => {
                let vscale = self.integer(inst.ty, self.vscale.into());
                return Ok(Inst { name: inst.name, ..Inst::new(Op::Freeze, inst.ty, [vscale]) });
            }
            ("get.vector.length", [_, _, factor, scales])
                if self.original.as_int(*scales) == Some(1) =>
            {
                (*factor, *scales) = (self.times(*factor, self.vscale), self.times(*scales, 0));
            }
            ("vector.extract", [.., index]) if is_scalable(inst.ty) => {
                *index = self.times(*index, self.vscale)
            }
            ("vector.insert", [.., part, index])
                if self.original.type_of(function, *part).is_some_and(is_scalable) =>
            {
                *index = self.times(*index, self.vscale);
            }
            _ => {}
        }
        for operand in &mut inst.operands {
            if let Value::Const(constant) = operand {
                *constant = self.constant(*constant)?;
            }
        }
        Ok(inst)
    }

    fn integer(&mut self, ty: TypeId, value: u128) -> Value {
        Value::Const(self.module.constants.intern(ty, ConstKind::Int(value)))
    }

    fn times(&mut self, value: Value, factor: u32) -> Value {
        match (value, self.original.as_int(value)) {
            (Value::Const(id), Some(bits)) => {
                self.integer(self.original.constants[id].ty, bits.wrapping_mul(factor.into()))
            }
            _ => value,
        }
    }

    /// The same, with each variable's address in the arena in place of its name.
    fn constant(&mut self, id: ConstId) -> Result<ConstId, Failure> {
        let mut kind = self.module.constants[id].kind.clone();
        let members = match &mut kind {
            ConstKind::Aggregate(members) => members,
            ConstKind::Splat(lane) => std::slice::from_mut(lane),
            ConstKind::Expr(expression) => {
                expression.flags = Flags::empty();
                &mut expression.operands
            }
            ConstKind::Opaque(_) => return uncovered("inline assembly or an opaque constant"),
            &mut ConstKind::Global(global) => {
                let Some(address) = self.arena.of_variable(&self.original.globals[global].name)
                else {
                    return Ok(id);
                };
                let long = self.module.types.int(64);
                let operands =
                    vec![self.module.constants.intern(long, ConstKind::Int(address.into()))];
                let cast =
                    ConstExpr { op: Op::Cast(CastOp::IntToPtr), flags: Flags::empty(), operands };
                kind = ConstKind::Expr(cast.into());
                &mut []
            }
            _ => return Ok(id),
        };
        for member in members {
            *member = self.constant(*member)?;
        }
        Ok(self.module.constants.intern(self.module.constants[id].ty, kind))
    }
}

/// Writes each `<vscale x N x` in a module's text as the fixed type that it is at this vscale.
/// LLVM renames the intrinsics to suit as it reads them.
pub fn with_fixed_vectors(text: &str, vscale: u32) -> String {
    let mut pieces = text.split("<vscale x ");
    let mut fixed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .split_once(' ')
            .and_then(|(lanes, rest)| Some((lanes.parse::<u32>().ok()?, rest)))
        {
            Some((lanes, rest)) => {
                fixed += &format!("<{} {rest}", u64::from(lanes) * u64::from(vscale))
            }
            None => fixed += &format!("<vscale x {piece}"),
        }
    }
    fixed
}
