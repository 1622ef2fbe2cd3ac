//! What must stay the same about a fault while its module changes, and how to look for it cheaply.

use lanehunt_ir::Module;
use lanehunt_passes::{CrashKind, Flags, Outcome, Runner};
use lanehunt_refine::{
    Effort, Judgement, Kind, Miscompile, Options, Oracle, Pair, Subject, Trail, Verdict, Witness,
    WitnessArgument, check, fuel_for, retry, trail,
};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::output::{Failure, judge, read_output};
use crate::unchanged::is_unchanged;

/// A smaller module runs no longer on the same witness, unless an edit has made a loop endless.
const FUEL_MARGIN: u64 = 1 << 12;

/// A new kind of finding needs a variant here, and arms in [`Fault::of`] and [`Fault::sight`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fault {
    Miscompile { kind: Kind, needs_poison: bool },
    Crash { reason: String },
}

/// A fault as one module showed it.
#[derive(Clone)]
pub(crate) struct Sighting {
    pub judgement: Judgement,
    /// The module as it was judged and what LLVM made of it, unless LLVM failed.
    pub modules: Option<Box<[Module; 2]>>,
}

/// What is known of an input that showed the fault on a module much like the next.
#[derive(Clone, Default)]
pub(crate) struct Lead {
    pub function: String,
    witness: Option<Witness>,
    /// What each parameter and instruction was, by name, for those that become parameters.
    values: FxHashMap<String, String>,
    fuel: u64,
    pub trail: Trail,
}

impl Sighting {
    pub fn fault(&self) -> Fault {
        Fault::of(&self.judgement).expect("a sighting is of a fault")
    }

    pub fn miscompile(&self) -> Option<(Pair<'_>, &Miscompile)> {
        let (Some([source, target]), Verdict::Miscompile(fault)) =
            (self.modules.as_deref(), &self.judgement.verdict)
        else {
            return None;
        };
        Some((pair_of(source, target, &self.judgement.function)?, fault))
    }

    /// The kind of the miscompile that runs find without its witness.
    pub fn kind_found_by_runs(&self, flags: &Flags) -> Option<Kind> {
        let options = Options { effort: Effort::Thorough, flags_are_local: flags.are_local() };
        match check(&self.miscompile()?.0, &options).verdict {
            Verdict::Miscompile(fault) => Some(fault.kind),
            _ => None,
        }
    }

    /// True of any fault but a miscompile.
    pub fn is_found_by_runs(&self, flags: &Flags) -> bool {
        self.miscompile()
            .is_none_or(|(_, fault)| self.kind_found_by_runs(flags) == Some(fault.kind))
    }

    pub fn lead(&self) -> Lead {
        let mut lead = Lead { function: self.judgement.function.clone(), ..Lead::default() };
        let Some((pair, Miscompile { witness, .. })) = self.miscompile() else { return lead };
        lead.trail = trail(&pair, witness).unwrap_or_default();
        // In order, so that it is always the same one of two functions that gives a name its value.
        let mut results: Vec<_> = lead.trail.results.iter().collect();
        results.sort_by_key(|(site, _)| (site.function == pair.source.id, site.function));
        for (site, value) in results {
            let function = pair.source.module.globals[site.function].function();
            let name = function.and_then(|function| function.insts[site.inst].name.as_ref());
            lead.values.extend(name.map(|name| (format!("%{name}"), value.clone())));
        }
        let arguments = witness.arguments.iter();
        lead.values
            .extend(arguments.map(|argument| (argument.name.clone(), argument.value.clone())));
        Lead {
            witness: Some(witness.clone()),
            fuel: 2 * fuel_for(&pair, witness) + FUEL_MARGIN,
            ..lead
        }
    }
}

fn pair_of<'m>(source: &'m Module, target: &'m Module, name: &str) -> Option<Pair<'m>> {
    Pair::new(Subject::find(source, name)?, Subject::find(target, name)?).ok()
}

impl Lead {
    pub fn of_witness(function: &str, witness: &Witness) -> Self {
        let (function, witness) = (function.to_owned(), Some(witness.clone()));
        Self { function, witness, fuel: u64::MAX, ..Self::default() }
    }

    pub fn of_function(function: &str) -> Self {
        Self { function: function.to_owned(), ..Self::default() }
    }

    pub fn without_witness(&self) -> Self {
        Self::of_function(&self.function)
    }

    /// The witness, for a function whose parameters have changed or else only their names.
    fn witnesses(&self, subject: Subject) -> Vec<Witness> {
        let Some(known) = &self.witness else { return Vec::new() };
        let params = &subject.function().params;
        let names = params.iter().map(|param| format!("%{}", param.name.as_deref().unwrap_or("")));
        let by_name = names.clone().map(|name| Some(self.values.get(&name)?.clone()));
        let by_name: Option<Vec<String>> = by_name.collect();
        let in_order = known.arguments.iter().map(|argument| argument.value.clone()).collect();
        let mut choices = Vec::from_iter(by_name);
        choices.extend(Some(in_order).filter(|values: &Vec<_>| values.len() == params.len()));
        choices.dedup();
        let with = |values: Vec<String>| {
            let arguments = names.clone().zip(values);
            let arguments = arguments.map(|(name, value)| WitnessArgument { name, value });
            Witness { arguments: arguments.collect(), ..known.clone() }
        };
        choices.into_iter().map(with).collect()
    }
}

impl Fault {
    pub fn of(judgement: &Judgement) -> Option<Self> {
        match &judgement.verdict {
            Verdict::Miscompile(fault) => Some(Self::Miscompile {
                kind: fault.kind,
                needs_poison: fault.witness.holds_poison(),
            }),
            Verdict::Crash { reason } => Some(Self::Crash { reason: reason.clone() }),
            _ => None,
        }
    }

    pub fn is_hang(&self) -> bool {
        matches!(self, Self::Crash { reason } if reason.starts_with(CrashKind::Hang.name()))
    }

    /// A fault that showed on plain inputs must go on doing so.
    pub fn is_shown_by(&self, judgement: &Judgement) -> bool {
        match (self, Self::of(judgement)) {
            (
                &Self::Miscompile { kind, needs_poison: true },
                Some(Self::Miscompile { kind: other, .. }),
            ) => kind == other,
            (_, other) => other.as_ref() == Some(self),
        }
    }

    /// This fault, if `outcome` of `source` shows it.
    pub fn sight(
        &self,
        runner: &mut Runner,
        flags: &Flags,
        source: &Module,
        outcome: Outcome,
        lead: &Lead,
    ) -> Result<Option<Sighting>, Error> {
        let runs = matches!(self, Self::Miscompile { .. });
        sight(runner, flags, source, outcome, lead, runs, &|it| self.is_shown_by(it))
    }
}

/// The first fault of `outcome` that is `wanted`: on the lead's witness, or else on a few others.
/// Without `runs`, only LLVM's own failures and faults in the output's structure are looked for.
pub(crate) fn sight(
    runner: &mut Runner,
    flags: &Flags,
    source: &Module,
    outcome: Outcome,
    lead: &Lead,
    runs: bool,
    wanted: &dyn Fn(&Judgement) -> bool,
) -> Result<Option<Sighting>, Error> {
    let mut names: Vec<&str> =
        source.definitions().map(|(id, _)| &*source.globals[id].name).collect();
    if names.contains(&&*lead.function) {
        names = vec![&lead.function];
    }
    let failed = |failure: Failure| {
        let judgement = failure.judgement(names.first().unwrap_or(&""));
        wanted(&judgement).then_some(Sighting { judgement, modules: None })
    };
    let text = match outcome {
        Outcome::Output(text) => text,
        Outcome::Rejected(_) => return Ok(None),
        Outcome::Crash(crash) => return Ok(failed(Failure::Crash(crash))),
    };
    let mut judged = source.clone();
    let target = match read_output(runner, &mut judged, &text)? {
        Ok(target) if (runs || flags.inlines()) && !is_unchanged(&judged, &target) => target,
        Ok(_) => return Ok(None),
        Err(failure) => return Ok(failed(failure)),
    };
    let options = Options { effort: Effort::Quick, flags_are_local: flags.are_local() };
    let look = |name: &&str| {
        let pair = pair_of(&judged, &target, name)?;
        let witnesses = lead.witnesses(pair.source);
        let mut found =
            witnesses.iter().filter_map(|it| retry(&pair, it, lead.fuel, &options)).map(|fault| {
                let verdict = Verdict::Miscompile(Box::new(fault));
                Judgement { function: (*name).to_owned(), verdict, notes: Vec::new() }
            });
        found.find(wanted).or_else(|| {
            let mut found = None;
            let keep = &mut |judgement| found = Some(judgement);
            judge(&judged, &target, Some(name), flags, Effort::Glance, Oracle::Test, keep).ok()?;
            found.filter(wanted)
        })
    };
    let judgement = names.iter().find_map(look);
    Ok(judgement.map(|judgement| Sighting { judgement, modules: Some(Box::new([judged, target])) }))
}
