//! Where both sides stand between two segments, and what is known there.

use lanehunt_ir::{BlockId, Flags, InstId};
use lanehunt_semantics::Scalar;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::Pin;
use super::leg::End;
use super::trip::Trip;
use super::{Induction, Leg};
use crate::calls::Activation;
use crate::case::{Assumptions, Case, ChoiceCounts, Side, Stop};
use crate::execute::Frame;
use crate::facts::Facts;
use crate::lanes::Lane;
use crate::program::Program;
use crate::roots::Root;
use crate::terms::{TRUE, Term, Unknown};

/// What a path has fixed.
#[derive(Clone, Default)]
pub struct Context {
    /// Terms that are constants, with their values.
    pub known: FxHashMap<Term, Term>,
    pub counters: FxHashSet<Term>,
    /// For an access of the source's loop, the others that it meets in no two iterations.
    pub exclusions: FxHashMap<InstId, Vec<InstId>>,
    /// The outcomes of the branches that led here.
    pub conditions: Vec<Term>,
    /// The facts from the turn just before, which are many, and are left out of a first question.
    pub incidental: FxHashSet<Term>,
    pub trip: Option<Trip>,
    pub pins: Vec<Pin>,
}

#[derive(Clone)]
pub struct Stage<'a, 'm> {
    pub frames: [Frame<'a, 'm>; 2],
    pub blocks: [BlockId; 2],
    pub phis: [Vec<Lane>; 2],
    /// Whether the source has just entered its loop.
    pub is_first: bool,
    pub arguments: Vec<(Scalar, Lane)>,
    pub context: Context,
    pub facts: Facts,
    pub carried: Carried,
}

/// The parts of a case that outlive its segment.
#[derive(Clone, Default)]
pub struct Carried {
    roots: Vec<Root>,
    pub activations: [Activation; 2],
    choice_counts: ChoiceCounts,
    stand_ins: Vec<Term>,
    licences: FxHashMap<Term, Flags>,
    regrouping: Option<Flags>,
    presets: FxHashMap<usize, Vec<u8>>,
    /// Names the contents of memory.
    contents: Option<Term>,
    /// Sets the choices of a trial iteration apart from all others.
    choice_run: u32,
}

impl<'a, 'm> Stage<'a, 'm> {
    /// At the entries, with no arguments yet.
    pub fn new(programs: &'a [Program<'m>; 2]) -> Self {
        Self {
            frames: programs.each_ref().map(|program| Frame::new(program, &[])),
            blocks: programs.each_ref().map(|program| program.flow.order[0]),
            phis: Default::default(),
            is_first: false,
            arguments: Vec::new(),
            context: Context::default(),
            facts: Facts::default(),
            carried: Carried::default(),
        }
    }

    /// Whether the source has lost no freedom over floats that the target may have used earlier.
    pub fn has_lost_no_licence(&self, case: &Case) -> bool {
        let Carried { licences, regrouping, .. } = &self.carried;
        regrouping.is_none_or(|flags| case.regrouping == Some(flags))
            && licences.iter().all(|(term, flags)| case.licences.get(term) == Some(flags))
    }

    /// `unique` is a number that no other stage has been given.
    pub fn forget_choices(&mut self, unique: u32) {
        self.carried.choice_run = unique;
    }

    /// Takes over what a case has come to know.
    pub fn absorb(&mut self, case: &mut Case) {
        // Each later choice must be a new one, and have the same name on both sides.
        let mut choice_counts = std::mem::take(&mut case.choice_counts[0]);
        for (choice, count) in case.choice_counts[1].drain() {
            let most = choice_counts.entry(choice).or_default();
            *most = count.max(*most);
        }
        for (activation, program) in self.carried.activations.iter_mut().zip(case.programs) {
            // Whether such a scope's last declaration is the one that earlier segments saw is not known.
            for &scope in &program.declared_in_loops {
                activation.declarations.insert(scope, vec![case.t.fresh(Unknown::State, 1)]);
            }
        }
        self.context = case.leg().context.clone();
        self.facts = case.facts.without_memos();
        self.carried = Carried {
            roots: case.roots.clone(),
            activations: self.carried.activations.clone(),
            choice_counts,
            stand_ins: case.stand_ins.clone(),
            licences: std::mem::take(&mut case.licences),
            regrouping: case.regrouping,
            presets: std::mem::take(&mut case.memory[0].presets),
            contents: case.contents,
            choice_run: 0,
        };
    }
}

impl<'a, 'm> Induction<'a, 'm> {
    /// Lets memory hold anything, the same on both sides.
    pub(super) fn forget_memory(&mut self, stage: &mut Stage) {
        stage.carried.contents = Some(self.t.fresh(Unknown::State, 1));
    }

    /// Calls `run` with a case that starts at a stage, where `conditions` hold too, and with a copy of the stage.
    pub(super) fn at<T>(
        &mut self,
        stage: &Stage<'a, 'm>,
        conditions: &[Term],
        run: impl FnOnce(&mut Case<'_, 'm>, Stage<'a, 'm>) -> T,
    ) -> T {
        let mut stage = stage.clone();
        stage.context.conditions.extend(conditions);
        let (facts, context) =
            (std::mem::take(&mut stage.facts), std::mem::take(&mut stage.context));
        let Carried {
            roots,
            choice_counts,
            stand_ins,
            licences,
            regrouping,
            presets,
            contents,
            choice_run,
            ..
        } = stage.carried.clone();
        let assumptions = Assumptions::default();
        let mut case = Case::new(self.t, self.programs, &assumptions, self.mode, self.limit);
        (case.facts, case.roots, case.stand_ins, case.contents) =
            (facts, roots, stand_ins, contents);
        (case.licences, case.regrouping, case.memory[0].presets) = (licences, regrouping, presets);
        (case.choice_counts, case.choice_run) =
            ([choice_counts.clone(), choice_counts], choice_run);
        let (core, asked, path) = (Vec::new(), FxHashMap::default(), context.conditions.clone());
        let arithmetic = &mut self.arithmetic;
        case.leg = Some(Leg {
            arithmetic,
            core,
            context,
            asked,
            rewritten: FxHashSet::default(),
            region: None,
            course: None,
            inst: None,
        });
        for &condition in conditions {
            case.facts.assume(case.t, TRUE, condition);
            case.learn(condition);
        }
        case.apart = path.into_iter().flat_map(|condition| case.apartness(condition)).collect();
        let mut core = case.facts.premises();
        core.retain(|fact| !case.leg().context.incidental.contains(fact));
        case.leg().core = core;
        let result = run(&mut case, stage);
        self.splits |= case.splits;
        result
    }
}

impl<'m> Case<'_, 'm> {
    /// Runs one side from where a stage has it to the next headers, or the returns.
    pub(super) fn run_leg(
        &mut self,
        stage: &mut Stage<'_, 'm>,
        side: Side,
    ) -> Result<Vec<End>, Stop> {
        if self.side != side {
            self.turn_to(side);
        }
        let side = side as usize;
        (self.guard, self.activations) = (TRUE, vec![stage.carried.activations[side].clone()]);
        let ends = self.run_from(&mut stage.frames[side], stage.blocks[side], &stage.phis[side]);
        (self.guard, self.leg().inst) = (TRUE, None);
        stage.carried.activations[side] = self.activations[0].clone();
        ends
    }

    /// Runs one iteration of the loop whose header a side is at, with all its exits left open.
    pub(super) fn run_iteration(
        &mut self,
        stage: &mut Stage<'_, 'm>,
        side: Side,
    ) -> Result<Vec<End>, Stop> {
        self.leg().region =
            self.programs[side as usize].flow.innermost[stage.blocks[side as usize]];
        let ends = self.run_leg(stage, side);
        self.leg().region = None;
        ends
    }
}
