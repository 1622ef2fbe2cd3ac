//! Constants, the addresses of globals, and their initializers.

use std::ops::Range;

use lanehunt_ir::{ConstId, ConstKind, Function, Global, GlobalId, GlobalKind, Type, Value};
use lanehunt_semantics::{
    Action, Field, Guard, Lowering, Scalar, Shapes, Unsupported, evaluate, repack,
};

use crate::access::in_memory;
use crate::machine::Run;
use crate::{Byte, GlobalSetup, InputObject, Lane, ObjectName, State, Stop};

/// How much of an initializer is laid out at a time.
const BLOCK: u64 = 256;

/// The size given to a declaration such as `[0 x i32]`, which stands for an object of any size.
const OPEN_ENDED: u64 = 1 << 16;

/// Appends the lanes of a constant, leaving addresses and expressions to `other`.
fn lanes_with<E: From<Unsupported>>(
    shapes: Shapes,
    id: ConstId,
    out: &mut Vec<Lane>,
    other: &mut impl FnMut(ConstId, &mut Vec<Lane>) -> Result<(), E>,
) -> Result<(), E> {
    let constant = &shapes.module.constants[id];
    let repeated = match &constant.kind {
        ConstKind::Int(bits) | ConstKind::Float(bits) => Lane::new(*bits),
        ConstKind::Zero => Lane::default(),
        ConstKind::Undef => Lane::UNDEF,
        ConstKind::Poison => Lane::POISON,
        ConstKind::Splat(element) => {
            lanes_with(shapes, *element, out, other)?;
            out.pop().unwrap_or_default()
        }
        ConstKind::Bytes(bytes) => {
            out.extend(bytes.iter().map(|&byte| Lane::new(byte.into())));
            return Ok(());
        }
        ConstKind::Aggregate(elements) => {
            return elements
                .iter()
                .try_for_each(|&element| lanes_with(shapes, element, out, other));
        }
        ConstKind::Global(_) | ConstKind::Expr(_) => return other(id, out),
        ConstKind::Opaque(text) => {
            let word = text
                .split(|c: char| !c.is_ascii_alphabetic() && c != '_')
                .next()
                .unwrap_or_default();
            return Err(Unsupported(format!("the constant `{word}`")).into());
        }
    };
    out.extend(std::iter::repeat_n(repeated, shapes.lanes(constant.ty)? as usize));
    Ok(())
}

/// Appends the lanes of a constant. Returns false if they depend on the run.
pub(crate) fn plain_lanes(
    shapes: Shapes,
    id: ConstId,
    out: &mut Vec<Lane>,
) -> Result<bool, Unsupported> {
    let mut is_plain = true;
    lanes_with::<Unsupported>(shapes, id, out, &mut |_, out| {
        is_plain = false;
        out.push(Lane::POISON);
        Ok(())
    })?;
    Ok(is_plain)
}

impl GlobalSetup {
    /// What a module says of a variable or a function.
    pub fn of(shapes: Shapes, global: &Global) -> Self {
        let GlobalKind::Variable(variable) = &global.kind else {
            return Self { size: 1, align: global.align.unwrap_or(16), initialized: false };
        };
        let module = shapes.module;
        let size = shapes.alloc_size(variable.ty).unwrap_or(0);
        let size = if size == 0 && variable.initializer.is_none() { OPEN_ENDED } else { size };
        // Without an alignment of its own, LLVM takes a large definition to be aligned to 16.
        let preferred = || {
            module.layout.preferred_align(&module.types, variable.ty).max(if size > 16 {
                16
            } else {
                1
            })
        };
        let is_final = !global.linkage.is_interposable() && !global.externally_initialized;
        Self {
            size,
            align: global.align.unwrap_or_else(preferred),
            initialized: is_final && variable.initializer.is_some(),
        }
    }
}

impl Run<'_, '_> {
    pub fn constant(&mut self, id: ConstId, out: &mut Vec<Lane>) -> Result<(), Stop> {
        let shapes = self.machine.shapes;
        lanes_with(shapes, id, out, &mut |id, out| match &shapes.module.constants[id].kind {
            ConstKind::Global(global) => self.address_of(*global, out),
            _ => self.expression(id, out),
        })
    }

    fn expression(&mut self, id: ConstId, out: &mut Vec<Lane>) -> Result<(), Stop> {
        let shapes = self.machine.shapes;
        let constant = &shapes.module.constants[id];
        let ConstKind::Expr(expression) = &constant.kind else { unreachable!("an expression") };
        let values: Vec<_> = expression.operands.iter().copied().map(Value::Const).collect();
        let nowhere = Function::new(constant.ty, Vec::new());
        let lowered = Lowering::new(shapes, &nowhere).operation(
            &expression.op,
            expression.flags,
            constant.ty,
            &values,
        )?;
        let mut rows = vec![Vec::new(); lowered.operands.len()];
        for (row, value) in rows.iter_mut().zip(&lowered.operands) {
            if let Value::Const(operand) = value {
                self.constant(*operand, row)?;
            }
        }
        let operands: Vec<_> = rows.iter().map(Vec::as_slice).collect();
        match &lowered.action {
            Action::Pure(pure) => {
                evaluate(&mut self.arithmetic(), pure, &operands, Guard::NONE, out)?
            }
            Action::Gep(gep) => self.gep(gep, shapes.lanes(constant.ty)? as usize, &operands, out),
            _ => return Err(Unsupported("a constant with an effect".into()).into()),
        }
        Ok(())
    }

    fn address_of(&mut self, id: GlobalId, out: &mut Vec<Lane>) -> Result<(), Stop> {
        let shapes = self.machine.shapes;
        let global = &shapes.module.globals[id];
        let constant = match &global.kind {
            GlobalKind::Alias { target, .. } if !global.linkage.is_interposable() => {
                return match shapes
                    .module
                    .as_global(Value::Const(*target))
                    .map(|target| &shapes.module.globals[target].kind)
                {
                    Some(GlobalKind::Function(_) | GlobalKind::Variable(_)) => {
                        self.constant(*target, out)
                    }
                    _ => Err(Unsupported(
                        "an alias of other than a whole function or variable".into(),
                    )
                    .into()),
                };
            }
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => {
                return Err(Unsupported("an interposable alias or `ifunc`".into()).into());
            }
            GlobalKind::Variable(variable) => variable.constant,
            GlobalKind::Function(_) => true,
        };
        let name = ObjectName::Global(global.name.clone());
        if !self.machine.named.contains_key(&name) {
            let setup = self.supplier.global(&global.name, GlobalSetup::of(shapes, global));
            self.input
                .add_global(&self.machine.space, &global.name, setup)
                .ok_or(Stop::Limit("the room for globals"))?;
            self.adopt_objects();
        }
        let provenance = self.machine.named[&name];
        self.machine.used_globals.insert(provenance);
        let object = &mut self.machine.core.objects[provenance];
        if constant {
            object.allows = lanehunt_ir::ModRef::READ;
        }
        out.push(Lane::pointer(object.start, provenance));
        Ok(())
    }

    /// Lays out the part of a global's initializer that is around `address`.
    pub fn initialize(&mut self, object: usize, address: u64) -> Result<(), Stop> {
        let module = self.machine.shapes.module;
        let InputObject { name, bytes, .. } = &self.input.objects[object];
        let (start, block) = (bytes.start, address - address % BLOCK);
        let wanted = block.max(start)..(block + BLOCK).min(bytes.end);
        let global = if let ObjectName::Global(name) = name { module.find(name) } else { None };
        if let Some(GlobalKind::Variable(variable)) =
            global.map(|global| &module.globals[global].kind)
            && let Some(initializer) = variable.initializer
        {
            self.lay_out(initializer, start, &wanted)?;
        }
        self.set_unborn(wanted, |_| Byte::new(0, State::UNDEF));
        Ok(())
    }

    fn set_unborn(&mut self, addresses: Range<u64>, byte: impl Fn(u64) -> Byte) {
        let pages = &mut self.machine.core.pages;
        for address in addresses {
            if pages.get(address).state.contains(State::UNBORN) {
                pages.set(address, byte(address));
            }
        }
    }

    /// Writes the unborn bytes among `wanted` of a lane at `start`.
    pub fn set_unborn_lane(&mut self, start: u64, scalar: Scalar, lane: Lane, wanted: &Range<u64>) {
        let (size, big_endian) = (u64::from(scalar.bytes()), self.is_big_endian());
        self.set_unborn(start.max(wanted.start)..(start + size).min(wanted.end), |address| {
            Byte::of(
                scalar,
                lane,
                if big_endian { start + size - 1 - address } else { address - start } as u32,
            )
        });
    }

    /// Writes the unborn bytes among `wanted` of a constant that starts at `start`.
    fn lay_out(&mut self, id: ConstId, start: u64, wanted: &Range<u64>) -> Result<(), Stop> {
        let shapes = self.machine.shapes;
        let (constant, types) = (&shapes.module.constants[id], &shapes.module.types);
        let range =
            start.max(wanted.start)..(start + shapes.alloc_size(constant.ty)?).min(wanted.end);
        match (&constant.kind, &types[constant.ty]) {
            _ if range.is_empty() => {}
            (ConstKind::Zero, _) => self.set_unborn(range, |_| Byte::new(0, State::empty())),
            (ConstKind::Undef, _) => self.set_unborn(range, |_| Byte::new(0, State::UNDEF)),
            (ConstKind::Poison, _) => self.set_unborn(range, |_| Byte::new(0, State::POISON)),
            (ConstKind::Bytes(bytes), _) => self.set_unborn(range, |address| {
                Byte::new(bytes[(address - start) as usize], State::empty())
            }),
            (ConstKind::Aggregate(elements), &Type::Array { element, .. }) => {
                let stride = shapes.alloc_size(element)?;
                for index in (range.start - start) / stride..(range.end - start).div_ceil(stride) {
                    self.lay_out(elements[index as usize], start + index * stride, wanted)?;
                }
            }
            (ConstKind::Aggregate(elements), Type::Struct(_) | Type::Named(_)) => {
                for (index, &element) in elements.iter().enumerate() {
                    self.lay_out(
                        element,
                        start + shapes.field_offset(constant.ty, index)?,
                        wanted,
                    )?;
                }
            }
            _ => {
                let (mut lanes, big_endian) = (Vec::new(), shapes.module.layout.is_big_endian());
                self.constant(id, &mut lanes)?;
                let Field { shape, .. } = shapes.fields(constant.ty)?[0];
                let stored = in_memory(shape);
                if stored != shape {
                    let packed = std::mem::take(&mut lanes);
                    repack(
                        &mut self.arithmetic(),
                        shape.scalar,
                        stored,
                        big_endian,
                        &packed,
                        &mut lanes,
                    )?;
                }
                let size = u64::from(stored.scalar.bytes());
                for (index, lane) in (0..).zip(lanes) {
                    self.set_unborn_lane(start + index * size, stored.scalar, lane, wanted);
                }
            }
        }
        Ok(())
    }
}
