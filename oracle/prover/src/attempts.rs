//! Tries one case in the ways that suit it, splitting it at the target's run-time checks.

use lanehunt_semantics::Domain;

use crate::case::{Assumptions, Case, Choosing, Mode, Stop};
use crate::goals::{Decision, Goals};
use crate::program::Program;
use crate::prove::{Outcome, Prover, gave_up};
use crate::terms::{Kind, Term, Unknown};

enum Encoding {
    Shown,
    /// With the other modes that might do better.
    Left(Box<Goals>, Vec<Mode>),
    Split(Vec<Assumptions>),
    Failed(Stop),
}

/// The modes that differ in something that the case has met.
fn modes(case: &Case) -> impl Iterator<Item = Mode> {
    let chooses = !case.source_choices.is_empty();
    let choosings = [
        (Choosing::Alike, true),
        (Choosing::Zero, chooses),
        (Choosing::Freely, chooses && case.can_quantify()),
    ];
    let regroupings = [false, true]
        .into_iter()
        .take(1 + usize::from(case.regrouping.is_some() || case.has_extrema));
    let choosings = choosings.into_iter().filter(|&(_, applies)| applies);
    choosings.flat_map(move |(choosing, _)| {
        regroupings.clone().map(move |regroups| Mode { choosing, regroups })
    })
}

/// The case at hand, where `condition` holds too.
fn narrower(case: &mut Case, condition: Term) -> Assumptions {
    let mut assumptions = case.assumptions.clone();
    assumptions.conditions.push(condition);
    assumptions.apart.extend(case.apartness(condition));
    // An argument that is checked against a constant, as a stride is against one, is fixed to it.
    let t = &*case.t;
    for equality in t
        .parts(Kind::And, condition)
        .into_iter()
        .map(|part| &t[part])
        .filter(|node| node.kind == Kind::Equal)
    {
        for [argument, constant] in
            [[0, 1], [1, 0]].map(|order| order.map(|index| equality.args[index]))
        {
            if let (Kind::Var(Unknown::Argument(lane)), Some(value)) =
                (t[argument].kind, t.value(constant))
            {
                assumptions.arguments.push((lane, value));
            }
        }
    }
    assumptions
}

impl<'m> Prover<'_, 'm> {
    fn encode(
        &mut self,
        programs: &[Program<'m>; 2],
        assumptions: &Assumptions,
        mode: Mode,
    ) -> Encoding {
        let mut case = Case::new(&mut self.t, programs, assumptions, mode, self.limit);
        let is_quantified = mode.choosing == Choosing::Freely;
        let arguments =
            match case.arguments().and_then(|arguments| case.run(&arguments).map(|()| arguments)) {
                Ok(_) if is_quantified && !case.can_quantify() => {
                    return Encoding::Failed(Stop::TooLarge);
                }
                Ok(arguments) => arguments,
                Err(Stop::Split(condition)) => {
                    let branches = [condition, case.t.not(condition)];
                    return Encoding::Split(
                        branches.map(|condition| narrower(&mut case, condition)).into(),
                    );
                }
                Err(stop) => return Encoding::Failed(stop),
            };
        self.cut_at = self.cut_at.into_iter().chain(case.cut_at).min();
        self.splits |= case.splits;
        self.synchronizes |= case.synchronizes;
        self.is_vacuous &= case.facts.is_absurd;
        self.vector_turns = self.vector_turns.max(case.vector_turns);
        if case.goals.is_empty() || case.facts.is_absurd {
            return Encoding::Shown;
        }
        let others = modes(&case).filter(|&other| other != mode).collect();
        let for_all = if is_quantified { case.source_choices.clone() } else { Vec::new() };
        let (goals, premises) = (case.goals.iter().copied().collect(), case.facts.premises());
        Encoding::Left(
            Box::new(Goals { goals, premises, for_all, frame: case.frame(arguments) }),
            others,
        )
    }

    /// Every mode is tried without the solver before any is tried with it.
    pub(crate) fn case(
        &mut self,
        programs: &[Program<'m>; 2],
        assumptions: Assumptions,
    ) -> Result<(), Outcome> {
        let (mut attempts, others) = match self.encode(programs, &assumptions, self.mode) {
            Encoding::Shown => return Ok(()),
            Encoding::Left(goals, others) => (vec![(self.mode, goals)], others),
            Encoding::Split(branches) => {
                return branches.into_iter().try_for_each(|branch| self.case(programs, branch));
            }
            Encoding::Failed(stop) => return Err(gave_up(stop)),
        };
        for mode in others {
            match self.encode(programs, &assumptions, mode) {
                Encoding::Shown => {
                    self.prefer(mode);
                    return Ok(());
                }
                Encoding::Left(goals, _) => attempts.push((mode, goals)),
                Encoding::Split(_) | Encoding::Failed(_) => {}
            }
        }
        attempts
            .sort_by_key(|(mode, goals)| (mode.choosing == Choosing::Freely, goals.goals.len()));
        let (mut suspects, mut reason) = (Vec::new(), "its encoding is too coarse for this pair");
        for (mode, goals) in attempts {
            match goals.decide(&mut self.t, &mut self.asker) {
                Decision::Shown => {
                    self.prefer(mode);
                    return Ok(());
                }
                Decision::Model(input, is_exact) => suspects.push((input, is_exact)),
                Decision::Open(open) => reason = open,
            }
        }
        if suspects.is_empty() {
            return Err(Outcome::GaveUp(
                self.asker.solver.failure.clone().unwrap_or(reason.into()),
            ));
        }
        let is_exact = suspects.iter().all(|&(_, is_exact)| is_exact);
        Err(Outcome::Suspect {
            inputs: suspects.into_iter().map(|(input, _)| input).collect(),
            vscale: self.vscale,
            is_exact,
        })
    }

    /// Has the next case start with a mode that worked, unless that is the costly one.
    fn prefer(&mut self, mode: Mode) {
        if mode.choosing != Choosing::Freely {
            self.mode = mode;
        }
    }
}
