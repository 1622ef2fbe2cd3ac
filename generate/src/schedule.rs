//! Drops unused instructions and orders the rest of each block.
//!
//! Only operands constrain the order. Moving a store past a load makes another program, as valid
//! as the first, and one whose dependences the vectorizer must respect.

use cranelift_entity::EntitySet;
use lanehunt_ir::{Function, InstId, Op, TypeId, Value};

use crate::dice::Dice;

#[derive(Clone, Copy)]
pub enum Order {
    AsBuilt,
    /// All the loads, then each store after its own arithmetic.
    LoadsFirst,
    /// Each store after its own loads and arithmetic, as in unrolled source.
    StoreByStore,
    /// As built, but for a few accesses that move up.
    Jittered,
}

pub fn schedule(function: &mut Function, order: Order, dice: &mut Dice) {
    let live = live_instructions(function);
    let mut pending = EntitySet::new();
    for block in function.order.clone() {
        let mut wishes = std::mem::take(&mut function.blocks[block].insts);
        wishes.retain(|&inst| live.contains(inst));
        let op = |inst: InstId| &function.insts[inst].op;
        // A generator may add to a block that it has already ended.
        wishes.sort_by_key(|&inst| (!matches!(op(inst), Op::Phi(_)), op(inst).is_terminator()));
        let terminator = wishes.pop();
        let phis = wishes.iter().take_while(|&&inst| matches!(op(inst), Op::Phi(_))).count();
        let mut placed: Vec<_> = wishes.drain(..phis).collect();
        match order {
            Order::AsBuilt => {}
            Order::LoadsFirst => wishes.sort_by_key(|&inst| match op(inst) {
                Op::Load(_) => 0,
                Op::Store(_) => 1,
                _ => 2,
            }),
            Order::StoreByStore => wishes.sort_by_key(|&inst| !matches!(op(inst), Op::Store(_))),
            Order::Jittered => {
                for at in 0..wishes.len() {
                    if matches!(op(wishes[at]), Op::Load(_) | Op::Store(_)) && dice.chance(15) {
                        wishes[at - dice.below(at + 1)..=at].rotate_right(1);
                    }
                }
            }
        }
        for &inst in &wishes {
            pending.insert(inst);
        }
        for inst in wishes {
            place(function, inst, &mut pending, &mut placed);
        }
        placed.extend(terminator);
        function.blocks[block].insts = placed;
    }
}

fn place(
    function: &Function,
    inst: InstId,
    pending: &mut EntitySet<InstId>,
    placed: &mut Vec<InstId>,
) {
    if pending.contains(inst) {
        pending.remove(inst);
        for operand in operands(function, inst) {
            place(function, operand, pending, placed);
        }
        placed.push(inst);
    }
}

fn live_instructions(function: &Function) -> EntitySet<InstId> {
    let mut live = EntitySet::with_capacity(function.insts.len());
    let effects = function.body().filter(|(_, inst)| inst.ty == TypeId::VOID);
    let mut work: Vec<_> = effects.map(|(id, _)| id).collect();
    while let Some(inst) = work.pop() {
        if live.insert(inst) {
            work.extend(operands(function, inst));
        }
    }
    live
}

fn operands(function: &Function, inst: InstId) -> impl Iterator<Item = InstId> {
    function.insts[inst].operands.iter().filter_map(|operand| match operand {
        Value::Inst(inst) => Some(*inst),
        _ => None,
    })
}
