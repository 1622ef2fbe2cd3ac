//! Judges a pair on a witness that is already known, and says what ran on the way to the fault.

use lanehunt_interpreter::{Flow, Input, Site};
use lanehunt_ir::{ConstKind, GlobalId, Inst, InstId, Module, Op};
use lanehunt_semantics::{Lowering, Scalar, Shapes, scalars};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compare::Place;
use crate::explain::Story;
use crate::literal::write_value;
use crate::search::DEFAULT_FUEL;
use crate::supply::Zeros;
use crate::trial::{Rig, Terms, Trial};
use crate::{Miscompile, Options, Pair, Witness, report};

/// A slice stops growing here. Each lane in it that was loaded costs a scan of the trace.
const MOST_LINKS: usize = 512;

/// One lane of one run of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub site: Site,
    /// `None` for an instruction that did not finish.
    pub scalar: Option<Scalar>,
    pub is_poison: bool,
    /// Whether it only passes on a lane that was made elsewhere.
    pub copies: bool,
    /// Whether any lane that it was made from is poison.
    pub meets_poison: bool,
}

/// What the two sides did on a witness.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// The lanes that the wrong one was made from, in the source and in the target. It comes first.
    pub slices: [Vec<Link>; 2],
    /// The last result of each instruction of the source that ran, as a witness spells it.
    pub results: FxHashMap<Site, String>,
    /// Those that made poison on some run.
    pub spoiled: FxHashSet<Site>,
}

fn terms(fuel: u64, trace: bool) -> Terms {
    Terms { fuel: fuel.min(DEFAULT_FUEL), elastic: false, trace, choices: 16 }
}

/// The miscompile that `witness` shows, if the source is defined on it and ends within `fuel`.
pub fn retry(pair: &Pair, witness: &Witness, fuel: u64, options: &Options) -> Option<Miscompile> {
    if !options.flags_are_local && report::has_only_known_callers(pair.source) {
        return None;
    }
    let mut rig = Rig::new(*pair, witness.vscale.unwrap_or(1));
    let mut input = witness.to_input(pair.source).ok()?;
    // Most tries show nothing, and a trace is dear.
    let trial = rig.trial(&mut input, &mut Zeros(*pair), terms(fuel, false));
    matches!(trial, Trial::Differs(_))
        .then(|| report::replay(&mut rig, witness.clone(), terms(fuel, false)))?
}

/// The fuel that the source takes on `witness`.
pub fn fuel_for(pair: &Pair, witness: &Witness) -> u64 {
    let mut rig = Rig::new(*pair, witness.vscale.unwrap_or(1));
    if let Ok(mut input) = witness.to_input(pair.source) {
        rig.trial(&mut input, &mut Zeros(*pair), terms(DEFAULT_FUEL, false));
    }
    rig.source.fuel_used
}

/// `None` if the witness shows no fault, or its run is too long to trace.
pub fn trail(pair: &Pair, witness: &Witness) -> Option<Trail> {
    let mut rig = Rig::new(*pair, witness.vscale.unwrap_or(1));
    let mut input: Input = witness.to_input(pair.source).ok()?;
    let terms = Terms { choices: 1 << 10, ..terms(DEFAULT_FUEL, true) };
    let Trial::Differs(difference) = rig.trial(&mut input, &mut Zeros(*pair), terms) else {
        return None;
    };
    let [source, target] =
        [&rig.source, &rig.target].map(|machine| Story { machine, input: &input });
    let last_runs: FxHashMap<Site, _> =
        source.steps().iter().map(|step| (step.site, step)).collect();
    let result = |(site, step)| (site, write_value(&input, &source.fields(step), &step.lanes));
    let place = &difference.place;
    let is_targets_alone = matches!(place, Place::Undefined(_) | Place::Conflict(_));
    Some(Trail {
        slices: [
            if is_targets_alone { Vec::new() } else { source.slice(place) },
            target.slice(place),
        ],
        results: last_runs.into_iter().map(result).collect(),
        spoiled: source
            .steps()
            .iter()
            .filter(|step| step.lanes.iter().any(|lane| lane.is_poison()))
            .map(|step| step.site)
            .collect(),
    })
}

/// The instructions at which a run stops for want of a model.
pub fn unmodelled(module: &Module) -> Vec<(GlobalId, InstId)> {
    let mut sites = Vec::new();
    for (id, function) in module.definitions() {
        let lowering = Lowering::new(Shapes { module, vscale: 1 }, function);
        let is_modelled = |inst: &Inst| match &inst.op {
            Op::Opaque(_) => false,
            Op::Call(_)
                if matches!(module.as_constant(inst.operands[0]), Some(ConstKind::Opaque(_))) =>
            {
                false
            }
            Op::Call(_) => lowering.lower(inst).is_ok(),
            op => op.is_terminator() || matches!(op, Op::Phi(_)) || lowering.lower(inst).is_ok(),
        };
        sites
            .extend(function.body().filter(|(_, it)| !is_modelled(it)).map(|(inst, _)| (id, inst)));
    }
    sites
}

impl Story<'_, '_> {
    fn slice(&self, place: &Place) -> Vec<Link> {
        let steps = self.steps();
        let last_run = |site| Some((steps.iter().rposition(|step| step.site == site)?, 0));
        let end = match place {
            Place::Result { lane } => steps.len().checked_sub(1).map(|step| (step, *lane)),
            Place::Memory { address } => self.writer(*address, steps.len()),
            Place::Event { number, .. } => {
                self.machine.events.get(*number).and_then(|event| last_run(event.site))
            }
            Place::Undefined(behaviour) => behaviour.site.and_then(last_run),
            Place::Conflict(conflict) => conflict.sites[1].and_then(last_run),
            Place::Stack => None,
        };
        let mut origins = Vec::from_iter(end);
        let mut seen: FxHashSet<_> = origins.iter().copied().collect();
        let mut links = Vec::new();
        while let Some(&(index, lane)) =
            origins.get(links.len()).filter(|_| links.len() < MOST_LINKS)
        {
            let (step, inputs) = (&steps[index], self.inputs((index, lane)));
            let value = scalars(&self.fields(step)).nth(lane).zip(step.lanes.get(lane));
            links.push(Link {
                site: step.site,
                scalar: value.map(|(scalar, _)| scalar),
                is_poison: value.is_some_and(|(_, lane)| lane.is_poison()),
                copies: matches!(step.flow, Flow::Passed | Flow::Picked(_) | Flow::Loaded),
                meets_poison: inputs.iter().any(|(_, lane)| lane.is_poison()),
            });
            let makers = inputs.into_iter().filter_map(|(origin, _)| origin);
            origins.extend(makers.filter(|&origin| seen.insert(origin)));
        }
        links
    }
}
