//! Drops flags, attributes, target features and metadata, and simplifies constants.

use indexmap::IndexSet;
use lanehunt_ir::{
    Attr, BinOp, ConstId, ConstKind, Flags, FloatKind, GlobalId, GlobalKind, MdOperand, Module, Op,
    Type, Value,
};

use super::{Change, Scope};
use crate::Hints;
use crate::edit::{Edit, Local, Slot};
use crate::flow::is_free_operand;

/// An integer that is further from zero than this is tried at each of [`SMALL`].
const LARGE: u128 = 16;
/// The last is a trip count that still leaves a vector loop something to do.
const SMALL: [u128; 2] = [2, LARGE];

pub fn propose(module: &Module, hints: &Hints) -> Vec<Change> {
    let mut changes = vec![Change::any_of(module.globals.keys().map(Edit::MakePlain))];
    let holds_data = |&id: &GlobalId| matches!(&module.globals[id].kind, GlobalKind::Variable(it) if it.initializer.is_some());
    changes
        .push(Change::any_of(module.globals.keys().filter(holds_data).map(Edit::ZeroInitializer)));
    for scope in Scope::each(module, hints) {
        changes.extend(scope.decorations());
        changes.extend(scope.constants());
    }
    for id in module.globals.keys() {
        changes.extend(attributes(module, id));
    }
    changes.extend(Scope::each(module, hints).filter_map(Scope::drop_unused_params));
    changes
}

fn attributes(module: &Module, id: GlobalId) -> Vec<Change> {
    let Some(function) = module.globals[id].function() else { return Vec::new() };
    let attrs = &function.attrs;
    let params = attrs.params.iter().enumerate().map(|(index, attrs)| (Slot::Param(index), attrs));
    let slots = [(Slot::Function, &attrs.function), (Slot::Result, &attrs.ret)];
    let all = (slots.into_iter().chain(params))
        .flat_map(|(slot, attrs)| attrs.iter().map(move |attr| (slot, attr)));
    let (machine, others): (Vec<_>, Vec<_>) = all
        .partition(|(_, attr)| matches!(attr, Attr::String(key, _) if key.starts_with("target-")));
    let drop = |attrs: Vec<(Slot, &Attr)>| {
        Change::any_of(attrs.into_iter().map(|(slot, attr)| Edit::DropAttr(id, slot, attr.clone())))
    };
    let features = attrs.function.string("target-features").unwrap_or_default();
    let features = features.split_terminator(',').map(|it| Edit::DropTargetFeature(id, it.into()));
    vec![drop(others), drop(machine), Change::any_of(features)]
}

impl Scope<'_> {
    fn decorations(self) -> Vec<Change> {
        let (mut flags, mut others) = ([Vec::new(), Vec::new()], Vec::new());
        let mut single_flags = Vec::new();
        let mut hints = IndexSet::new();
        for (id, inst) in self.function.body() {
            if !inst.flags.is_empty() {
                let is_suspect = self.hints.slice.contains(&(self.id, id));
                flags[usize::from(is_suspect)].push(Local::DropFlags(id, Flags::all()));
            }
            single_flags.extend(inst.flags.iter().map(|flag| (flag.bits(), id)));
            others.extend(inst.metadata.0.iter().map(|it| Local::DropAttachment(id, it.0.clone())));
            if matches!(inst.op, Op::Call(_) | Op::Load(_) | Op::Store(_)) {
                others.push(Local::MakePlain(id));
            }
            if matches!(
                inst.op,
                Op::Binary(BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor)
            ) && let [Value::Const(_), Value::Inst(_) | Value::Param(_)] = inst.operands[..]
            {
                others.push(Local::Commute(id));
            }
            if let Some(node) = inst.metadata.get("llvm.loop") {
                let own = self.module.metadata[node].operands().iter();
                let own = own.filter(|&operand| *operand != MdOperand::Node(node));
                hints.extend(own.map(|operand| Edit::DropNodeOperand(node, operand.clone())));
            }
        }
        let mut changes: Vec<_> = flags.into_iter().map(|edits| self.any_of(edits)).collect();
        // A vector operation keeps the flags that all its lanes have, so each goes from all at once.
        single_flags.sort();
        for same in single_flags.chunk_by(|a, b| a.0 == b.0) {
            let drop = |&(bits, inst)| Local::DropFlags(inst, Flags::from_bits_retain(bits));
            changes.push(self.all(same.iter().map(drop)));
        }
        changes.extend([self.any_of(others), Change::any_of(hints)]);
        changes
    }

    fn constants(self) -> Vec<Change> {
        let mut used = IndexSet::<ConstId>::new();
        for (_, inst) in self.function.body() {
            for (position, operand) in inst.operands.iter().enumerate() {
                if let Value::Const(constant) = operand
                    && is_free_operand(inst, position)
                {
                    used.insert(*constant);
                }
            }
        }
        let mut changes = Vec::new();
        for id in used {
            let constant = &self.module.constants[id];
            let simpler = match (&constant.kind, &self.module.types[constant.ty]) {
                (&ConstKind::Int(bits), &Type::Int(width)) => {
                    let negated = bits.wrapping_neg() & (u128::MAX >> (128 - width));
                    let smaller = SMALL.map(|small| Some(ConstKind::Int(small)));
                    if bits.min(negated) > LARGE { smaller.to_vec() } else { Vec::new() }
                }
                (&ConstKind::Float(bits), Type::Float(kind)) => {
                    let (two, low_bits) = match kind {
                        FloatKind::Float => (2f32.to_bits().into(), 20),
                        FloatKind::Double => (2f64.to_bits().into(), 49),
                        _ => continue,
                    };
                    let is_round = bits.trailing_zeros() >= low_bits;
                    if is_round { Vec::new() } else { vec![Some(ConstKind::Float(two))] }
                }
                (ConstKind::Undef | ConstKind::Poison | ConstKind::Global(_), _)
                | (ConstKind::Expr(_), _) => vec![None],
                _ => Vec::new(),
            };
            changes
                .extend(simpler.into_iter().map(|new| self.all([Local::ReplaceConstant(id, new)])));
        }
        changes
    }
}
