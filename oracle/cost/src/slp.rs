//! Sets the savings in SLP's remarks against the prices of its input and output.

use lanehunt_ir::{CastOp, ConstKind, Inst, Op, Value};

use crate::code::Gather;
use crate::{Appraisal, Balance, Check, Code, Remark};

/// Honest claims leave a residual of up to 2, since the printer and SLP price some things apart.
const LEAST_RESIDUAL: i64 = 3;
const LEAST_LOSS: i64 = 2;
const CHECKS: [Check; 2] = [Check::Overclaim, Check::NetLoss];

/// Both sides are priced without their dead code, and `after` has SLP's remarks.
pub fn check(before: Code, after: Code, appraisal: &mut Appraisal) {
    let savings = after.listing.remarks.iter().filter_map(|remark| match *remark {
        Remark::Tree { saving, .. } => Some(saving),
        Remark::Loop { .. } => None,
    });
    let claimed = savings.reduce(i64::saturating_add);
    let has_new_gather = after.gathers().count() > before.gathers().count();
    let balance = claimed
        .ok_or_else(|| "SLP made no remark".to_owned())
        .and_then(|claimed| balance(claimed, before, after));
    appraisal.slp = balance.as_ref().ok().copied();
    if !has_new_gather {
        return;
    }
    let Balance { claimed, before: old, after: new, residual, .. } = match balance {
        Ok(_) if has_insert_chain(after) => {
            let reason = "the printer and SLP price a chain of insertelements differently";
            return CHECKS.into_iter().for_each(|check| appraisal.skip(check, reason));
        }
        Ok(balance) => balance,
        Err(reason) => return CHECKS.into_iter().for_each(|check| appraisal.skip(check, &reason)),
    };
    // A tree that SLP was forced into is not counted as profitable.
    if claimed <= 0 {
        return;
    }
    let doubtful = doubtful_cost(after);
    let is_list = |remark: &Remark| matches!(remark, Remark::Tree { list: true, .. });
    let unaccounted = format!("and {residual} of that is unaccounted for");
    let rises = format!("but the cost rises from {old} to {new}");
    for (check, figure, least, reason) in [
        (Check::Overclaim, residual, LEAST_RESIDUAL, unaccounted),
        (Check::NetLoss, new - old, LEAST_LOSS, rises),
    ] {
        if figure < least {
            continue;
        }
        if figure.saturating_sub(doubtful) < least {
            appraisal.skip(check, "on RISC-V the printer overprices permutations and constants");
        } else if check == Check::Overclaim && after.listing.remarks[1..].iter().any(is_list) {
            // The two trees price that chain differently, so their claims do not add up.
            appraisal.skip(check, "one tree may have replaced another's chain of insertelements");
        } else {
            let reason = format!("SLP claims to save {claimed}, {reason}");
            appraisal.suspect(check, pattern(after), reason);
        }
    }
}

/// The prices on which SLP gets the benefit of the doubt. On RISC-V the printer charges 22 for a
/// shuffle that becomes one narrowing shift, and a load for each use of a vector of constants.
fn doubtful_cost(code: Code) -> i64 {
    let is_mixed = |&value: &Value| {
        matches!(code.module.as_constant(value), Some(ConstKind::Aggregate(lanes))
            if lanes.iter().any(|lane| *lane != lanes[0]))
    };
    let is_doubtful = |inst: &Inst| {
        matches!(inst.op, Op::ShuffleVector | Op::Binary(_)) && inst.operands.iter().any(is_mixed)
    };
    let costs = code.costs().ok().filter(|_| code.architecture().starts_with("riscv"));
    let costs = costs.into_iter().flatten();
    costs.filter(|&(id, _)| is_doubtful(&code.function().insts[id])).map(|(_, cost)| cost).sum()
}

fn balance(claimed: i64, before: Code, after: Code) -> Result<Balance, String> {
    let ((before, free_before), (after, free_after)) = (totals(before)?, totals(after)?);
    let free_addresses = (free_before - free_after).max(0);
    let residual = claimed.saturating_sub(before - after).saturating_sub(free_addresses);
    Ok(Balance { claimed, before, after, free_addresses, residual })
}

/// The cost of a function, and its number of free scalar GEPs with a variable index.
fn totals(code: Code) -> Result<(i64, i64), String> {
    let (mut total, mut free) = (0_i64, 0);
    for (id, cost) in code.costs()? {
        let inst = &code.function().insts[id];
        total = total.saturating_add(cost);
        free += i64::from(cost == 0 && code.lanes(inst.ty).is_none() && has_variable_index(inst));
    }
    Ok((total, free))
}

fn has_variable_index(inst: &Inst) -> bool {
    matches!(inst.op, Op::Gep { .. })
        && inst.operands[1..].iter().any(|index| !matches!(index, Value::Const(_)))
}

/// Whether a vector is built piece by piece. A shuffle of two vectors can be such a piece, but the
/// single insert of a splat is no chain.
fn has_insert_chain(code: Code) -> bool {
    let adds_piece = |inst: &Inst| {
        inst.op == Op::InsertElement
            || inst.op == Op::ShuffleVector && code.inst(inst.operands[1]).is_some()
    };
    let is_link =
        |inst: &Inst| adds_piece(inst) && code.inst(inst.operands[0]).is_some_and(adds_piece);
    code.function().body().any(|(_, inst)| is_link(inst))
}

/// How the gathers are indexed. The rarest way that is present names them all.
fn pattern(after: Code) -> String {
    let kind = |gather: Gather| match after.inst(gather.pointers) {
        Some(address) if matches!(address.op, Op::Gep { .. }) => {
            let mut indices = address.operands[1..].iter().filter_map(|&index| after.inst(index));
            match indices.any(|index| index.op == Op::Cast(CastOp::ZExt)) {
                true => 3,
                false => usize::from(has_variable_index(address)),
            }
        }
        _ => 2,
    };
    let names = ["constant indices", "variable indices", "whole pointers", "zero-extended indices"];
    format!("gather with {}", names[after.gathers().map(kind).max().unwrap_or(0)])
}
