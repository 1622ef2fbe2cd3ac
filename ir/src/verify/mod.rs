//! Checks types and the rules of SSA form.
//!
//! It demands what an interpreter needs, and nothing that LLVM's own verifier does not. The
//! signatures of intrinsics and the contents of attributes and metadata are not checked.

mod operation;
mod structure;

use std::fmt;

use rustc_hash::FxHashSet;

pub use operation::allowed_flags;
pub(crate) use operation::{check_operation, elements_fit};

use crate::parse::quote;
use crate::spelling::FLAGS;
use crate::{
    ConstId, ConstKind, Function, GlobalId, GlobalKind, Inst, MAX_NESTING, Module, Name, Op, Type,
    TypeId, Value, print_type,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct VerifyError {
    /// The name of the function, or of the variable whose initializer is at fault.
    pub function: Name,
    /// Of the instruction at fault; zero if it was not parsed.
    pub line: u32,
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.line > 0 {
            write!(f, "line {}, ", self.line)?;
        }
        write!(f, "in @{}: {}", self.function.escape_debug(), self.message)
    }
}

impl VerifyError {
    /// As [`ParseError::render`](crate::ParseError::render), with the caret at the instruction.
    pub fn render(&self, file_name: impl fmt::Display, source: &str) -> String {
        let message = format!("in @{}: {}", self.function.escape_debug(), self.message);
        let Some(text) =
            self.line.checked_sub(1).and_then(|line| source.lines().nth(line as usize))
        else {
            return format!("{file_name}: error: {message}");
        };
        let column = (text.len() - text.trim_ascii_start().len()) as u32 + 1;
        crate::ParseError { line: self.line, column, message }.render(file_name, source)
    }
}

/// Checks types and the form of each function, up to the first error. The judges need that.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let mut checker = Checker::new(module);
    module.globals.keys().try_for_each(|global| checker.global(global))
}

/// Checks one global, and not those that it refers to.
pub fn verify_function(module: &Module, function: GlobalId) -> Result<(), VerifyError> {
    Checker::new(module).global(function)
}

/// A line and a message.
type Fault = (u32, String);

struct Checker<'m> {
    module: &'m Module,
    sound_constants: FxHashSet<ConstId>,
    sized_structs: FxHashSet<TypeId>,
}

impl<'m> Checker<'m> {
    fn new(module: &'m Module) -> Self {
        Self { module, sound_constants: FxHashSet::default(), sized_structs: FxHashSet::default() }
    }

    fn global(&mut self, global: GlobalId) -> Result<(), VerifyError> {
        let global = &self.module.globals[global];
        let checked = match &global.kind {
            GlobalKind::Function(function) => self.function(function),
            GlobalKind::Variable(variable) => match variable.initializer {
                Some(value) if self.module.constants[value].ty != variable.ty => {
                    Err((0, "the initializer does not have the type of the variable".into()))
                }
                Some(value) => self.constant(value).map_err(|message| (0, message)),
                None => Ok(()),
            },
            GlobalKind::Alias { target, .. } | GlobalKind::IFunc { resolver: target, .. } => {
                self.constant(*target).map_err(|message| (0, message))
            }
        };
        checked.map_err(|(line, message)| VerifyError {
            function: global.name.clone(),
            line,
            message,
        })
    }

    fn function(&mut self, function: &Function) -> Result<(), Fault> {
        if function.is_declaration() {
            return Ok(());
        }
        let places = structure::check_blocks(function)?;
        for (_, inst) in function.body() {
            self.inst(function, &places, inst).map_err(|message| (inst.line, message))?;
        }
        structure::check_flow(self.module, function, &places)
    }

    fn inst(
        &mut self,
        function: &Function,
        places: &structure::Places,
        inst: &Inst,
    ) -> Result<(), String> {
        for &operand in &inst.operands {
            match operand {
                Value::Const(constant) => self.constant(constant)?,
                Value::Param(index) if (index as usize) < function.params.len() => {}
                Value::Inst(id) if places.holds(id) && function.insts[id].ty != TypeId::VOID => {}
                Value::Metadata(_) => {}
                _ => {
                    return Err(format!(
                        "an operand of `{}` is no value of this function",
                        inst.op.keyword()
                    ));
                }
            }
        }
        check_operation(self.module, function, &inst.op, inst.ty, &inst.operands)?;
        let stray = inst.flags - allowed_flags(&inst.op);
        if !stray.is_empty()
            && let Some((flag, _)) = FLAGS.iter().find(|(_, flag)| stray.contains(*flag))
        {
            return Err(format!("`{}` cannot be `{flag}`", inst.op.keyword()));
        }
        let in_memory = match inst.op {
            Op::Load(_) => inst.ty,
            Op::Store(_) => self.module.type_of(function, inst.operands[0]).unwrap_or(TypeId::VOID),
            Op::Alloca { allocated, .. } => allocated,
            Op::Gep { source } if inst.operands.len() > 1 => source,
            _ => return Ok(()),
        };
        if self.is_sized(in_memory, 0) {
            return Ok(());
        }
        let name = quote(&print_type(&self.module.types, in_memory));
        Err(format!("`{}` needs a size, and {name} has none", inst.op.keyword()))
    }

    fn is_sized(&mut self, ty: TypeId, depth: usize) -> bool {
        let types = &self.module.types;
        match types[ty] {
            Type::Int(_)
            | Type::Float(_)
            | Type::Ptr { .. }
            | Type::Vector { .. }
            | Type::Target(_) => true,
            _ if depth > 2 * MAX_NESTING => false,
            Type::Array { element, .. } => self.is_sized(element, depth + 1),
            _ if self.sized_structs.contains(&ty) => true,
            _ => types.struct_body(ty).is_some_and(|body| {
                body.fields.iter().all(|&field| self.is_sized(field, depth + 1))
                    && self.sized_structs.insert(ty)
            }),
        }
    }

    fn constant(&mut self, id: ConstId) -> Result<(), String> {
        let module = self.module;
        let ty = module.constants[id].ty;
        let fits = match (&module.constants[id].kind, &module.types[ty]) {
            (ConstKind::Int(bits), &Type::Int(width)) => {
                width <= 128 && 128 - bits.leading_zeros() <= width
            }
            (ConstKind::Float(bits), Type::Float(kind)) => {
                128 - bits.leading_zeros() <= kind.bits()
            }
            (ConstKind::Global(_), shape) => matches!(shape, Type::Ptr { .. }),
            (ConstKind::Zero | ConstKind::Undef | ConstKind::Poison | ConstKind::Opaque(_), _) => {
                true
            }
            (ConstKind::Bytes(bytes), &Type::Array { element, len }) => {
                module.types[element] == Type::Int(8) && bytes.len() as u64 == len
            }
            (&ConstKind::Splat(value), &Type::Vector { element, .. }) => {
                self.constant(value)?;
                module.constants[value].ty == element
            }
            (ConstKind::Aggregate(_) | ConstKind::Expr(_), _)
                if !self.sound_constants.insert(id) =>
            {
                true
            }
            (ConstKind::Aggregate(elements), _) => {
                elements.iter().try_for_each(|&element| self.constant(element))?;
                elements_fit(module, ty, elements)
            }
            (ConstKind::Expr(expr), _) => {
                expr.operands.iter().try_for_each(|&operand| self.constant(operand))?;
                let operands: Vec<Value> = expr.operands.iter().map(|&c| Value::Const(c)).collect();
                let no_function = Function::new(TypeId::VOID, Vec::new());
                return check_operation(module, &no_function, &expr.op, ty, &operands);
            }
            _ => false,
        };
        if fits {
            return Ok(());
        }
        Err(format!("a constant does not fit its type, {}", quote(&print_type(&module.types, ty))))
    }
}
