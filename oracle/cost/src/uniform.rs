//! Counts, in the interpreter, how often one vector iteration loads or stores an invariant address.
//!
//! An address counts only if no phi of the loop leads to it, so indices that merely happen to be
//! equal raise no suspicion. One access for each interleaved part is what the vectorizer pays for.

use lanehunt_interpreter::{Input, Settings, Step, Stop};
use lanehunt_ir::{Cfg, Inst, InstId, Op, Type, Value, print_block_label};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::Loop;
use crate::sample::{self, Filler};
use crate::{Appraisal, Check, Code, Suspicion};

/// A traced run is slow, so it gets more fuel only while some loop has not been seen.
const FUELS: [u64; 3] = [1 << 11, 1 << 15, 1 << 18];
const ITERATIONS: usize = 3;

/// An address, and whether it is written.
type Place = (u64, bool);

/// A vector loop that may access one invariant address more than once.
struct Candidate {
    body: Loop,
    /// The fewest lanes of any vector in it.
    lanes: u32,
    /// The accesses with an invariant address, and whether each runs in every iteration.
    invariant: FxHashMap<InstId, bool>,
    /// The instructions of the loop.
    members: FxHashSet<InstId>,
}

fn check_of(writes: bool) -> Check {
    if writes { Check::ReplicatedUniformStore } else { Check::ReplicatedUniformLoad }
}

/// The pointer of a plain load or store, and whether it writes.
fn access_of(inst: &Inst) -> Option<(Value, bool)> {
    match &inst.op {
        Op::Load(access) if !access.volatile => Some((inst.operands[0], false)),
        Op::Store(access) if !access.volatile => Some((inst.operands[1], true)),
        _ => None,
    }
}

impl Candidate {
    fn new(code: Code, cfg: &Cfg, body: Loop) -> Option<Self> {
        let (mut varying, mut members) = (FxHashSet::default(), FxHashSet::default());
        let (mut invariant, mut lanes) = (FxHashMap::default(), None::<u32>);
        for &block in &body.blocks {
            for (id, inst) in code.insts_of(block) {
                let varies =
                    |value: &Value| matches!(value, Value::Inst(id) if varying.contains(id));
                if access_of(inst).is_some_and(|(pointer, _)| !varies(&pointer)) {
                    invariant.insert(id, cfg.dominates(block, body.latch));
                }
                let is_call = matches!(inst.op, Op::Call(_)) && code.intrinsic(inst).is_none();
                if is_call || matches!(inst.op, Op::Phi(_)) || inst.operands.iter().any(varies) {
                    varying.insert(id);
                }
                members.insert(id);
                let extracted = (inst.op == Op::ExtractElement).then(|| inst.operands[0]);
                let own = code.lanes_of(inst).or_else(|| code.lanes(code.type_of(extracted?)));
                lanes = lanes.into_iter().chain(own).min();
            }
        }
        let candidate = Self { body, lanes: lanes.filter(|&lanes| lanes > 1)?, invariant, members };
        candidate.repeated_kinds(code).next().is_some().then_some(candidate)
    }

    /// Whether they write, for loads and for stores if there are several.
    fn repeated_kinds(&self, code: Code) -> impl Iterator<Item = bool> + use<> {
        let accesses =
            self.invariant.keys().filter_map(|&id| access_of(&code.function().insts[id]));
        let stores = accesses.filter(|(_, writes)| *writes).count();
        let counts = [(false, self.invariant.len() - stores), (true, stores)];
        counts.into_iter().filter(|(_, count)| *count > 1).map(|(writes, _)| writes)
    }

    /// The first few whole iterations in a trace.
    fn iterations<'t>(&self, code: Code, steps: &'t [Step]) -> Vec<&'t [Step]> {
        let first = code.function().blocks[self.body.header].insts[0];
        let last = code.function().blocks[self.body.latch].insts.iter().rev().nth(1);
        let (mut iterations, mut start) = (Vec::new(), None);
        for (at, step) in steps.iter().enumerate().filter(|(_, step)| step.depth == 0) {
            if !self.members.contains(&step.site.inst) {
                start = None;
            } else if step.site.inst == first {
                start = Some(at);
            } else if Some(&step.site.inst) == last {
                iterations.extend(start.take().map(|start| &steps[start..=at]));
            }
            if iterations.len() == ITERATIONS {
                break;
            }
        }
        iterations
    }

    /// How many vectors of `lanes` an iteration does the work of, by its fastest counter.
    fn parts(&self, code: Code, iterations: &[&[Step]]) -> u64 {
        let counters = code.insts_of(self.body.header).filter_map(|(id, inst)| {
            let (Op::Phi(_), &Type::Int(bits @ ..=64)) = (&inst.op, &code.module.types[inst.ty])
            else {
                return None;
            };
            // A sum of data is no counter, however steadily it grows.
            let is_counter = |&next: &Value| {
                code.inst(next).is_some_and(|next| {
                    next.operands.contains(&Value::Inst(id))
                        && next.operands.iter().all(|&step| !reads_data(code, step))
                })
            };
            inst.operands.iter().any(is_counter).then_some(())?;
            let value = |steps: &[Step]| {
                Some(steps.iter().find(|step| step.site.inst == id)?.lanes.first()?.bits)
            };
            let step = value(iterations[1])?.wrapping_sub(value(iterations[0])?);
            Some(((step << (64 - bits)) as i64 >> (64 - bits)).unsigned_abs())
        });
        counters.max().unwrap_or(0).div_ceil(self.lanes.into()).max(1)
    }
}

fn reads_data(code: Code, value: Value) -> bool {
    code.inst(value).is_some_and(|inst| {
        matches!(inst.op, Op::Load(_) | Op::ExtractElement)
            || code.intrinsic(inst).is_some_and(|name| name.contains("reduce"))
    })
}

/// The most accesses of each place in one iteration of a loop of the source.
fn scalar_counts(code: Code, steps: &[Step]) -> FxHashMap<Place, u64> {
    let function = code.function();
    let loops = code.innermost_loops(&Cfg::new(function));
    let starts: FxHashSet<_> = loops.iter().map(|it| function.blocks[it.header].insts[0]).collect();
    let inside: FxHashSet<_> =
        loops.iter().flat_map(|it| &it.blocks).flat_map(|&it| &function.blocks[it].insts).collect();
    let (mut most, mut current) = (FxHashMap::default(), FxHashMap::default());
    for step in steps {
        if step.depth == 0
            && (starts.contains(&step.site.inst) || !inside.contains(&step.site.inst))
        {
            current.clear();
        }
        for &(_, address, _, writes) in &step.accesses {
            let count = current.entry((address, writes)).or_insert(0);
            *count += 1;
            let most = most.entry((address, writes)).or_insert(0);
            *most = (*count).max(*most);
        }
    }
    most
}

/// Judges one loop. Returns false if these runs do not show enough of it.
fn judge(
    after: Code,
    candidate: &Candidate,
    steps: &[Step],
    scalar: &mut dyn FnMut(Place) -> Option<u64>,
    appraisal: &mut Appraisal,
) -> bool {
    let iterations = candidate.iterations(after, steps);
    if iterations.len() < 2 {
        return false;
    }
    let parts = candidate.parts(after, &iterations);
    let mut repeats = Vec::new();
    for iteration in iterations {
        let mut counts = FxHashMap::<Place, (u64, u64)>::default();
        for step in iteration.iter().filter(|step| step.depth == 0) {
            if let (Some(&always), Some(&(_, address, _, writes))) =
                (candidate.invariant.get(&step.site.inst), step.accesses.first())
            {
                let (all, unconditional) = counts.entry((address, writes)).or_default();
                *all += 1;
                *unconditional += u64::from(always);
            }
        }
        for (place, (all, unconditional)) in counts.into_iter().filter(|(_, it)| it.0 > parts) {
            let Some(due) = scalar(place).map(|count| count * parts) else { return false };
            repeats.extend((all > due).then_some((place.1, unconditional > due, all, due)));
        }
    }
    repeats.sort_unstable();
    for same_kind in repeats.chunk_by(|a, b| a.0 == b.0) {
        let (writes, unconditional, count, due) = same_kind[same_kind.len() - 1];
        let block = print_block_label(after.function(), candidate.body.header);
        let verb = if writes { "stores to" } else { "loads from" };
        appraisal.add(Suspicion {
            check: check_of(writes),
            // The vectorizer pays for each lane of a predicated access.
            advisory: !unconditional,
            reason: format!(
                "an iteration of {block} {verb} one invariant address {count} times, where {due} \
                 would do"
            ),
            pattern: if unconditional { "in every iteration" } else { "under a condition" }.into(),
        });
    }
    true
}

pub fn check(before: Code, after: Code, appraisal: &mut Appraisal) {
    let cfg = Cfg::new(after.function());
    // An epilogue is a narrower copy of the main loop, and seldom goes round twice.
    let name =
        |body: &Loop| after.function().blocks[body.header].name.as_deref().unwrap_or_default();
    let loops = after.innermost_loops(&cfg).into_iter();
    let loops = loops.filter(|body| !name(body).starts_with("vec.epilog."));
    let mut unseen: Vec<_> = loops.filter_map(|body| Candidate::new(after, &cfg, body)).collect();
    if unseen.is_empty() {
        return;
    }
    let stop = watch(before, after, &mut unseen, appraisal).err();
    for candidate in unseen {
        let block = print_block_label(after.function(), candidate.body.header);
        let mut reason = format!("no run went round {block} twice");
        reason.extend(stop.as_ref().map(|stop| format!(": it {}", sample::explain(stop))));
        for writes in candidate.repeated_kinds(after) {
            appraisal.skip(check_of(writes), &reason);
        }
    }
}

/// Runs both sides until every loop has been judged. The error is what stopped the last run.
fn watch(
    before: Code,
    after: Code,
    unseen: &mut Vec<Candidate>,
    appraisal: &mut Appraisal,
) -> Result<(), Stop> {
    let (vscale, _) = after.vscale();
    let (mut source, mut target) =
        (sample::machine(before, vscale), sample::machine(after, vscale));
    let mut inputs: Vec<Input> = sample::inputs(after, vscale)?;
    let (mut filler, mut last) = (Filler::new(), Ok(()));
    for fuel in FUELS {
        let settings = Settings { fuel, elastic: true, trace: true, ..Settings::default() };
        inputs.retain_mut(|input| {
            if unseen.is_empty() {
                return false;
            }
            last = target.run(after.id, input, &mut filler, settings);
            let (mut counts, mut source_was_cut) = (None, false);
            let mut scalar = |place| {
                let counts = counts.get_or_insert_with(|| {
                    let ended = source.run(before.id, input, &mut filler, settings);
                    source_was_cut = ended == Err(Stop::OutOfFuel);
                    scalar_counts(before, source.steps())
                });
                counts.get(&place).copied()
            };
            unseen.retain(|it| !judge(after, it, target.steps(), &mut scalar, appraisal));
            source_was_cut || last == Err(Stop::OutOfFuel)
        });
    }
    last
}
