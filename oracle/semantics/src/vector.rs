//! How operations on whole values combine lanes.

use lanehunt_ir::Flags;
use lanehunt_ir::IntPredicate::{Eq, Ne, Sle, Ult};

use crate::{Guard, IntOp, LENGTH, LaneOp, Lanes, Pure, Rule, Scalar, Shape, scalars};

/// Appends the lanes of the result to `out`.
pub fn evaluate<L: Lanes>(
    l: &mut L,
    pure: &Pure,
    operands: &[&[L::Lane]],
    guard: Guard<&[L::Lane]>,
    out: &mut Vec<L::Lane>,
) -> Result<(), L::Stop> {
    let first = operands.first().copied().unwrap_or_default();
    if let Some(length) = guard.length
        && !matches!(pure, Pure::Select { merge: true, .. })
    {
        l.check_length(length[0], guard.mask.unwrap_or(first).len())?;
    }
    match *pure {
        Pure::Map(ref rule) => map(l, rule, operands, guard, out)?,
        Pure::Both(ref value, ref flag) => {
            map(l, value, operands, guard, out)?;
            map(l, flag, operands, guard, out)?;
        }
        Pure::Select { scalar, flags, merge } => {
            select(l, scalar, flags, merge, operands, guard, out)?
        }
        Pure::Freeze(ref fields) => {
            out.extend(scalars(fields).zip(first).map(|(scalar, &lane)| l.freeze(scalar, lane)))
        }
        Pure::Permute { ref fields, ref picks } => {
            out.extend(scalars(fields).zip(picks).map(|(scalar, pick)| match pick {
                Some(pick) => operands[pick.operand as usize][pick.lane as usize],
                None => l.poison(scalar),
            }))
        }
        Pure::Constant { scalar, ref lanes } => out.extend(lanes.iter().map(|lane| match *lane {
            Some(bits) => l.constant(scalar, bits),
            None => l.poison(scalar),
        })),
        Pure::Splat { scalar, lanes } => {
            for lane in 0..lanes as usize {
                out.push(or_poison(l, scalar, guard, lane, first[0])?);
            }
        }
        Pure::Extract { scalar, index } => {
            out.push(l.pick(scalar, first, index, operands[1][0])?)
        }
        Pure::Insert { scalar, index } => insert(l, scalar, index, operands, out)?,
        Pure::Repack { from, to, big_endian } => repack(l, from, to, big_endian, first, out)?,
        Pure::Reduce(ref rule) => out.push(reduce(l, rule, operands, guard)?),
        Pure::PartialReduce(ref rule) => {
            for (start, &lane) in first.iter().enumerate() {
                let mut addends = operands[1].iter().skip(start).step_by(first.len());
                let sum = addends.try_fold(lane, |sum, &addend| l.apply(rule, &[sum, addend]))?;
                out.push(l.unspecified(sum));
            }
        }
        Pure::ActiveLaneMask { counter, lanes } => {
            let left = Rule::plain(LaneOp::Saturating { op: IntOp::Sub, signed: false }, counter);
            let left = l.apply(&left, &[operands[1][0], first[0]])?;
            for lane in 0..lanes {
                out.push(l.exceeds(counter, left, lane.into())?);
            }
        }
        Pure::VectorLength { counter, most } => {
            out.push(vector_length(l, counter, most, first[0])?)
        }
        Pure::FirstNonZero { element, result, none_is_poison } => {
            let mut found = match guard.length {
                _ if none_is_poison => l.poison(result),
                Some(length) => l.resize(LENGTH, result, length[0])?,
                None => l.constant(result, first.len() as u128),
            };
            for (index, &lane) in first.iter().enumerate().rev() {
                let (is_set, position) =
                    (l.compare_with(Ne, element, lane, 0)?, l.constant(result, index as u128));
                let (if_on, on) = (l.select(is_set, position, found), l.is_on(guard, index)?);
                found = l.select(on, if_on, found);
            }
            out.push(found);
        }
        Pure::LastActive => {
            out.push(
                first
                    .iter()
                    .zip(operands[1])
                    .fold(operands[2][0], |last, (&lane, &on)| l.select(on, lane, last)),
            );
        }
        Pure::X86(ref intrinsic) => intrinsic.evaluate(l, first, operands[1], out)?,
        Pure::Compress(scalar) => compress(l, scalar, operands, out)?,
        Pure::Reverse(scalar) => {
            let length = guard.length.expect("a plain reverse is a permutation")[0];
            for lane in 0..first.len() {
                let index = l.int_with(IntOp::Sub, LENGTH, length, lane as u128 + 1)?;
                let picked = l.pick(scalar, first, LENGTH, index)?;
                out.push(or_poison(l, scalar, guard, lane, picked)?);
            }
        }
        Pure::Splice { scalar, offset } => splice(l, scalar, offset, operands, guard, out)?,
        Pure::DependenceMask { pointer, read_after_write, element_size, lanes } => {
            let int = pointer.as_int();
            let (a, b) =
                (l.resize(pointer, int, first[0])?, l.resize(pointer, int, operands[1][0])?);
            let mut distance = l.int(IntOp::Sub, int, b, a)?;
            if read_after_write {
                distance = l.apply(
                    &Rule::plain(LaneOp::Abs { minimum_is_poison: false }, int),
                    &[distance],
                )?;
            }
            let harmless =
                l.compare_with(if read_after_write { Eq } else { Sle }, int, distance, 0)?;
            for lane in 0..lanes {
                let apart =
                    l.exceeds(int, distance, u128::from(element_size) * u128::from(lane))?;
                out.push(l.int(IntOp::Or, Scalar::BOOL, harmless, apart)?);
            }
        }
    }
    Ok(())
}

fn or_poison<L: Lanes>(
    l: &mut L,
    scalar: Scalar,
    guard: Guard<&[L::Lane]>,
    lane: usize,
    value: L::Lane,
) -> Result<L::Lane, L::Stop> {
    let (on, poison) = (l.is_on(guard, lane)?, l.poison(scalar));
    Ok(l.select(on, value, poison))
}

fn map<L: Lanes>(
    l: &mut L,
    rule: &Rule,
    operands: &[&[L::Lane]],
    guard: Guard<&[L::Lane]>,
    out: &mut Vec<L::Lane>,
) -> Result<(), L::Stop> {
    for lane in 0..operands[0].len() {
        let mut row: [L::Lane; 3] =
            std::array::from_fn(|index| operands[index.min(operands.len() - 1)][lane]);
        if guard.is_none() {
            out.push(l.apply(rule, &row[..operands.len()])?);
            continue;
        }
        let on = l.is_on(guard, lane)?;
        if rule.is_division() {
            let (zero, one) = (l.constant(rule.input, 0), l.constant(rule.input, 1));
            (row[0], row[1]) = (l.select(on, row[0], zero), l.select(on, row[1], one));
        }
        let (value, poison) = (l.apply(rule, &row[..operands.len()])?, l.poison(rule.output));
        out.push(l.select(on, value, poison));
    }
    Ok(())
}

fn select<L: Lanes>(
    l: &mut L,
    scalar: Scalar,
    flags: Flags,
    merge: bool,
    operands: &[&[L::Lane]],
    guard: Guard<&[L::Lane]>,
    out: &mut Vec<L::Lane>,
) -> Result<(), L::Stop> {
    let conditions = operands[0].iter().cycle();
    for (lane, (&condition, (&then, &otherwise))) in
        conditions.zip(operands[1].iter().zip(operands[2])).enumerate()
    {
        let mut value = l.select(condition, then, otherwise);
        if !guard.is_none() {
            let (on, beyond) =
                (l.is_on(guard, lane)?, if merge { otherwise } else { l.poison(scalar) });
            value = l.select(on, value, beyond);
        }
        if !flags.is_empty() {
            value = l.apply(&Rule { flags, ..Rule::plain(LaneOp::FCopy, scalar) }, &[value])?;
        }
        out.push(value);
    }
    Ok(())
}

fn insert<L: Lanes>(
    l: &mut L,
    scalar: Scalar,
    index_type: Scalar,
    operands: &[&[L::Lane]],
    out: &mut Vec<L::Lane>,
) -> Result<(), L::Stop> {
    let (row, element, index) = (operands[0], operands[1][0], operands[2][0]);
    let (beyond, poison) = (l.exceeds(index_type, index, row.len() as u128 - 1)?, l.poison(scalar));
    for (position, mut lane) in (0..).zip(row.iter().copied()) {
        if position <= index_type.ones() {
            let here = l.compare_with(Eq, index_type, index, position)?;
            lane = l.select(here, element, lane);
        }
        out.push(l.select(beyond, poison, lane));
    }
    Ok(())
}

/// Reads a row of lanes as one long integer, and cuts that into lanes of another width.
pub fn repack<L: Lanes>(
    l: &mut L,
    from: Scalar,
    to: Shape,
    big_endian: bool,
    row: &[L::Lane],
    out: &mut Vec<L::Lane>,
) -> Result<(), L::Stop> {
    let (old, new) = (from.width() as usize, to.scalar.width() as usize);
    let (old_int, new_int) = (from.as_int(), to.scalar.as_int());
    let by_significance =
        |lane: usize, lanes: usize| if big_endian { lanes - 1 - lane } else { lane };
    for lane in 0..to.lanes as usize {
        let start = by_significance(lane, to.lanes as usize) * new;
        let mut value = None;
        for part in start / old..(start + new).div_ceil(old).min(row.len()) {
            let mut piece = l.resize(from, old_int, row[by_significance(part, row.len())])?;
            if start > part * old {
                piece = l.int_with(IntOp::LShr, old_int, piece, (start - part * old) as u128)?;
            }
            piece = l.resize(old_int, new_int, piece)?;
            if part * old > start {
                piece = l.int_with(IntOp::Shl, new_int, piece, (part * old - start) as u128)?;
            }
            value = Some(value.map_or(Ok(piece), |value| l.int(IntOp::Or, new_int, value, piece))?);
        }
        let value = value.unwrap_or_else(|| l.constant(new_int, 0));
        out.push(l.resize(new_int, to.scalar, value)?);
    }
    Ok(())
}

fn reduce<L: Lanes>(
    l: &mut L,
    rule: &Rule,
    operands: &[&[L::Lane]],
    guard: Guard<&[L::Lane]>,
) -> Result<L::Lane, L::Stop> {
    if let [start, row] = operands
        && !guard.is_none()
    {
        return row.iter().enumerate().try_fold(start[0], |total, (index, &lane)| {
            let on = l.is_on(guard, index)?;
            let next = if l.known(Scalar::BOOL, on) == Some(0) {
                total
            } else {
                l.apply(rule, &[total, lane])?
            };
            Ok(l.select(on, next, total))
        });
    }
    let mut lanes = operands.iter().flat_map(|row| row.iter().copied());
    let backwards = rule.flags.contains(Flags::REASSOC) && l.regroups();
    let mut next = || if backwards { lanes.next_back() } else { lanes.next() };
    let mut total = next().expect("a vector has a lane");
    while let Some(lane) = next() {
        total = l.apply(rule, &[total, lane])?;
    }
    Ok(total)
}

fn vector_length<L: Lanes>(
    l: &mut L,
    counter: Scalar,
    most: u32,
    left: L::Lane,
) -> Result<L::Lane, L::Stop> {
    let (needs_two, needs_three) =
        (l.exceeds(counter, left, most.into())?, l.exceeds(counter, left, 2 * u128::from(most))?);
    let (all, most) = (l.resize(counter, LENGTH, left)?, l.constant(LENGTH, most.into()));
    let rounded_up = l.int_with(IntOp::Add, LENGTH, all, 1)?;
    let half = l.int_with(IntOp::LShr, LENGTH, rounded_up, 1)?;
    // The policy is asked for only where it can matter.
    let is_moot = l.known(Scalar::BOOL, needs_two) == Some(0)
        || l.known(Scalar::BOOL, needs_three) == Some(1);
    let evenly = if is_moot { l.constant(Scalar::BOOL, 0) } else { l.splits_evenly() };
    let first_of_two = l.select(evenly, half, most);
    let first_of_several = l.select(needs_three, most, first_of_two);
    Ok(l.select(needs_two, first_of_several, all))
}

fn compress<L: Lanes>(
    l: &mut L,
    scalar: Scalar,
    operands: &[&[L::Lane]],
    out: &mut Vec<L::Lane>,
) -> Result<(), L::Stop> {
    let mut result = operands[2].to_vec();
    let mut taken = l.constant(LENGTH, 0);
    for (&lane, &on) in operands[0].iter().zip(operands[1]) {
        let kept = std::mem::take(&mut result);
        insert(l, scalar, LENGTH, &[&kept, &[lane], &[taken]], &mut result)?;
        for (new, &old) in result.iter_mut().zip(&kept) {
            *new = l.select(on, *new, old);
        }
        let step = l.resize(Scalar::BOOL, LENGTH, on)?;
        taken = l.int(IntOp::Add, LENGTH, taken, step)?;
    }
    out.extend(result);
    Ok(())
}

fn splice<L: Lanes>(
    l: &mut L,
    scalar: Scalar,
    offset: i32,
    operands: &[&[L::Lane]],
    guard: Guard<&[L::Lane]>,
    out: &mut Vec<L::Lane>,
) -> Result<(), L::Stop> {
    let (left, right, left_length) = (operands[0], operands[1], operands[2][0]);
    l.check_length(left_length, left.len())?;
    let in_range =
        l.exceeds(LENGTH, left_length, if offset < 0 { !offset } else { offset } as u128)?;
    l.require(in_range, "a splice offset outside the first vector")?;
    let origin = if offset < 0 { left_length } else { l.constant(LENGTH, 0) };
    for lane in 0..left.len() {
        let index =
            l.int_with(IntOp::Add, LENGTH, origin, (i128::from(offset) + lane as i128) as u128)?;
        let in_left = l.apply(
            &Rule::plain(LaneOp::ICmp(Ult), LENGTH).with_output(Scalar::BOOL),
            &[index, left_length],
        )?;
        let right_index = l.int(IntOp::Sub, LENGTH, index, left_length)?;
        let (from_left, from_right) =
            (l.pick(scalar, left, LENGTH, index)?, l.pick(scalar, right, LENGTH, right_index)?);
        let picked = l.select(in_left, from_left, from_right);
        out.push(or_poison(l, scalar, guard, lane, picked)?);
    }
    Ok(())
}
