//! What each argument and each loaded value of the source is used for. Nothing here bears on a verdict.

use bitflags::bitflags;
use cranelift_entity::SecondaryMap;
use lanehunt_interpreter::Site;
use lanehunt_ir::{BinOp, Cfg, Function, GlobalId, Inst, InstId, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::Subject;

/// Callees past this many are given inputs blindly.
const MOST_FUNCTIONS: usize = 64;

bitflags! {
    /// What a value is used for, in the end.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Uses: u8 {
        /// Poison here is undefined behaviour.
        const STRICT = 1;
        /// It decides when a loop ends, or how much is copied.
        const BOUND = 1 << 1;
        const INDEX = 1 << 2;
        const DIVISOR = 1 << 3;
        const SHIFT = 1 << 4;
        /// It is added to a loop's counter.
        const STEP = 1 << 5;
        /// A `select` may keep its poison from the result.
        const SHIELDED = 1 << 6;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Role {
    pub uses: Uses,
    /// For a pointer, the most that an access through it claims.
    pub align: u32,
}

impl Role {
    fn of(uses: Uses) -> Self {
        Self { uses, align: 0 }
    }

    fn join(self, other: Self) -> Self {
        Self { uses: self.uses | other.uses, align: self.align.max(other.align) }
    }
}

#[derive(Clone, Default)]
struct FunctionRoles {
    parameters: Vec<Role>,
    results: SecondaryMap<InstId, Role>,
    /// For an alloca, the role of what is loaded from it.
    contents: SecondaryMap<InstId, Role>,
    changed: bool,
}

/// The roles in a function and in those that it calls.
#[derive(Default)]
pub struct Roles {
    functions: FxHashMap<GlobalId, FunctionRoles>,
}

impl Roles {
    pub fn of(subject: Subject) -> Self {
        let mut roles = Self::default();
        roles.visit(subject.module, subject.id);
        roles
    }

    pub fn parameter(&self, function: GlobalId, index: usize) -> Role {
        self.functions
            .get(&function)
            .and_then(|roles| roles.parameters.get(index).copied())
            .unwrap_or_default()
    }

    /// Whether the function calls another that has a body.
    pub fn follows_calls(&self) -> bool {
        self.functions.len() > 1
    }

    /// The role of what an instruction of the source loads.
    pub fn result(&self, site: Site) -> Role {
        self.functions.get(&site.function).map(|roles| roles.results[site.inst]).unwrap_or_default()
    }

    /// Works out the roles in a function, from its uses back to its parameters and loads.
    fn visit(&mut self, module: &Module, id: GlobalId) {
        let Some(function) =
            module.globals[id].function().filter(|function| !function.is_declaration())
        else {
            return;
        };
        if self.functions.contains_key(&id) || self.functions.len() == MOST_FUNCTIONS {
            return;
        }
        self.functions.insert(id, FunctionRoles::default());
        let mut roles = FunctionRoles {
            parameters: vec![Role::default(); function.params.len()],
            ..FunctionRoles::default()
        };
        for exit in loop_exits(function) {
            function.insts[exit]
                .operands
                .iter()
                .take(1)
                .for_each(|&condition| roles.add(condition, Role::of(Uses::BOUND)));
        }
        for (_, inst) in function.body().filter(|(_, inst)| matches!(inst.op, Op::Call(_))) {
            module
                .as_global(inst.operands[0])
                .into_iter()
                .for_each(|callee| self.visit(module, callee));
        }
        // FunctionRoles only grow, and each round carries them over one more back edge.
        for _ in 0..8 {
            roles.changed = false;
            for &inst in function
                .order
                .iter()
                .rev()
                .flat_map(|&block| function.blocks[block].insts.iter().rev())
            {
                self.propagate(module, function, &mut roles, inst);
            }
            if !roles.changed || function.order.len() == 1 {
                break;
            }
        }
        self.functions.insert(id, roles);
    }

    fn propagate(
        &self,
        module: &Module,
        function: &Function,
        roles: &mut FunctionRoles,
        id: InstId,
    ) {
        let Inst { op, operands, .. } = &function.insts[id];
        let role = roles.results[id];
        let strict = Role::of(role.uses & (Uses::STRICT | Uses::SHIELDED));
        let accessed = |align: Option<u64>| Role {
            uses: Uses::STRICT,
            align: align.unwrap_or(16).min(1 << 12) as u32,
        };
        let natural =
            |value| Some(module.layout.abi_align(&module.types, module.type_of(function, value)?));
        let slot = |pointer: Value| match pointer {
            Value::Inst(slot) if matches!(function.insts[slot].op, Op::Alloca { .. }) => Some(slot),
            _ => None,
        };
        let is_phi = |value: Value| matches!(value, Value::Inst(inst) if matches!(function.insts[inst].op, Op::Phi(_)));
        match op {
            Op::Load(access) => {
                roles.add(operands[0], accessed(access.align.or(natural(Value::Inst(id)))));
                if let Some(slot) = slot(operands[0]) {
                    roles.contents[slot] = roles.contents[slot].join(role);
                }
            }
            Op::Store(access) => {
                roles.add(operands[1], accessed(access.align.or(natural(operands[0]))));
                roles.add(
                    operands[0],
                    slot(operands[1]).map(|slot| roles.contents[slot]).unwrap_or_default(),
                );
            }
            Op::Gep { .. } => {
                roles.add(operands[0], role);
                operands[1..]
                    .iter()
                    .for_each(|&index| roles.add(index, Role::of(role.uses | Uses::INDEX)));
            }
            Op::CondBr(_) | Op::Switch(_) => roles.add(operands[0], Role::of(Uses::STRICT)),
            Op::Alloca { .. } => operands
                .iter()
                .for_each(|&count| roles.add(count, Role::of(Uses::STRICT | Uses::BOUND))),
            Op::Select => {
                roles.add(operands[0], strict);
                operands[1..]
                    .iter()
                    .for_each(|&arm| roles.add(arm, role.join(Role::of(Uses::SHIELDED))));
            }
            Op::Freeze => roles.add(operands[0], Role { uses: role.uses - Uses::STRICT, ..role }),
            Op::Binary(op) => {
                let extra = match op {
                    BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem => {
                        Uses::DIVISOR | Uses::STRICT
                    }
                    BinOp::Shl | BinOp::LShr | BinOp::AShr => Uses::SHIFT,
                    BinOp::Add | BinOp::Sub
                        if role.uses.contains(Uses::BOUND) && is_phi(operands[0]) =>
                    {
                        Uses::STEP
                    }
                    _ => Uses::empty(),
                };
                roles.add(operands[0], role);
                roles.add(operands[1], role.join(Role::of(extra)));
            }
            Op::Call(call) => {
                let callee = module.as_global(operands[0]);
                let name = callee.map_or("", |callee| &module.globals[callee].name);
                for (index, &argument) in call.arguments(operands).iter().enumerate() {
                    let attrs = call.attrs.param(index);
                    let own = Role {
                        uses: if attrs.has("noundef") { Uses::STRICT } else { Uses::empty() },
                        align: attrs.int("align").unwrap_or(0) as u32,
                    };
                    let inner = match callee {
                        _ if name.starts_with("llvm.mem") && index == 2 => {
                            Role::of(Uses::STRICT | Uses::BOUND)
                        }
                        _ if name.contains(".vp.") && index + 2 == operands.len() => {
                            Role::of(Uses::STRICT | Uses::STEP)
                        }
                        _ if name.starts_with("llvm.masked")
                            || name.contains(".vp.")
                            || name == "llvm.assume" =>
                        {
                            accessed(attrs.int("align"))
                        }
                        _ if name.starts_with("llvm.") => role,
                        Some(callee) => self.parameter(callee, index),
                        None => Role::default(),
                    };
                    roles.add(argument, own.join(inner));
                }
            }
            _ => operands.iter().for_each(|&operand| roles.add(operand, role)),
        }
    }
}

impl FunctionRoles {
    fn add(&mut self, value: Value, role: Role) {
        let known = match value {
            Value::Param(index) => &mut self.parameters[index as usize],
            Value::Inst(inst) => &mut self.results[inst],
            _ => return,
        };
        let joined = known.join(role);
        self.changed |= std::mem::replace(known, joined) != joined;
    }
}

/// The terminators that can leave a loop.
fn loop_exits(function: &Function) -> Vec<InstId> {
    if function.order.len() == 1 {
        return Vec::new();
    }
    let cfg = Cfg::new(function);
    let mut exits = Vec::new();
    let mut member = SecondaryMap::new();
    for &header in cfg.reverse_post_order() {
        let mut body: Vec<_> = cfg
            .predecessors(header)
            .iter()
            .copied()
            .filter(|&latch| cfg.is_reachable(latch) && cfg.dominates(header, latch))
            .collect();
        if body.is_empty() {
            continue;
        }
        member[header] = Some(header);
        let mut next = 0;
        while let Some(&block) = body.get(next) {
            next += 1;
            if member[block].replace(header) != Some(header) {
                body.extend(cfg.predecessors(block));
            }
        }
        let leaves = |&block: &_| {
            function.successors(block).iter().any(|&successor| member[successor] != Some(header))
        };
        // The header's is listed too if none leaves, since the loop is there all the same.
        let mut leaving: Vec<_> = body.iter().copied().chain([header]).filter(leaves).collect();
        leaving.extend(leaving.is_empty().then_some(header));
        exits.extend(leaving.iter().filter_map(|&block| function.blocks[block].insts.last()));
    }
    exits
}
