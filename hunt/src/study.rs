//! Turns a fault that a hunt has met into a finding: shows it again alone, reduces it and ranks it.

use lanehunt_generate::Target;
use lanehunt_passes::{Flags, Outcome, Runner};
use lanehunt_refine::{Judgement, Trail, Verdict};
use serde::{Deserialize, Serialize};

use crate::demo::Demo;
use crate::opinion::Panel;
use crate::rank::Impact;
use crate::reduction::{Case, Found, Sighting, locate};
use crate::report::Report;
use crate::signature::symptom;
use crate::store::{self, FINDING, Files};
use crate::triage::{Fate, Filed, Pick, Place};
use crate::trial::Trial;
use crate::{Compilers, Error, Finding, Known, Reducer, baseline};

/// All that a draft can have.
pub(crate) const OWN_FILES: [&str; 6] =
    [FINDING, "original.ll", "reduced.ll", "output.ll", "main.ll", "report.md"];

/// A fault that is to be studied. The ledger holds it meanwhile.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    pub place: Place,
    flags: Vec<String>,
    /// The module under its RUN line.
    text: String,
    pub features: Vec<String>,
    #[serde(default)]
    pub origin: Option<crate::Origin>,
    judgement: Judgement,
    pub symptom: String,
    /// Whether no earlier fault had its symptom.
    pub is_first: bool,
    /// Whether LLVM has failed on it alone, under the full limit, so that it need not run again.
    pub has_failed_alone: bool,
}

/// What all the studies of a hunt have in common.
pub(crate) struct Setting<'a> {
    pub reduces: bool,
    pub seed: u64,
    pub known: &'a Known,
}

/// A finding with what its folder is made from.
pub(crate) struct Draft {
    pub finding: Finding,
    flags: Flags,
    original: String,
    source: String,
    target: Option<String>,
    demo: Option<Demo>,
}

impl Draft {
    /// Most drafts are never stored, so only now does a referee get to see it.
    pub fn files(&mut self, panel: &Panel) -> Files {
        let Self { finding, flags, original, source, .. } = self;
        let (target, demo) = (self.target.as_deref(), self.demo.as_ref());
        finding.second_opinion =
            target.and_then(|it| panel.opinion(&finding.judgement, source, it));
        let report = Report { finding, flags, source, target, demo }.to_string();
        let mut texts =
            vec![("original.ll", &**original), ("reduced.ll", source), ("report.md", &report)];
        texts.extend(target.map(|target| ("output.ll", target)));
        texts.extend(demo.map(|demo| ("main.ll", &*demo.text)));
        let texts = texts.into_iter().map(|(name, text)| (name.into(), text.into()));
        texts.chain([(FINDING.into(), store::json(finding))]).collect()
    }
}

pub(crate) enum Studied {
    Found(Box<Draft>),
    NotShown,
    InBaseline,
    Dropped,
}

impl Studied {
    pub fn fate(&self) -> Fate {
        match self {
            Self::Found(draft) => {
                let Finding { group, id, known, judgement, .. } = draft.finding.clone();
                Fate::Found(Filed { group, id, known, verdict: judgement.verdict.name().into() })
            }
            Self::NotShown => Fate::NotShown,
            Self::InBaseline => Fate::InBaseline,
            Self::Dropped => Fate::Dropped,
        }
    }
}

impl Task {
    pub fn new(index: u64, trial: &Trial, judgement: Judgement, symptom: String) -> Self {
        Self {
            place: Place { index, target: trial.target },
            flags: trial.flags.words(),
            text: trial.text.clone(),
            features: trial.features.iter().map(|&it| it.to_owned()).collect(),
            origin: None,
            judgement,
            symptom,
            is_first: true,
            has_failed_alone: false,
        }
    }

    /// What triage needs of it, when the hunt has run for so many `seconds`.
    pub fn pick(&self, flags: &Flags, seconds: f64) -> Pick {
        let verdict = &self.judgement.verdict;
        Pick {
            place: self.place,
            verdict: verdict.name().to_owned(),
            impact: Impact::of(&self.judgement, flags, &self.text),
            // A suspicion keeps its symptom while it is reduced, so a repeat has nothing new to tell.
            is_dear: self.has_failed_alone || matches!(verdict, Verdict::Suspicious(_)),
            seconds,
            fate: None,
        }
    }

    fn trial(&self) -> Result<Trial, Error> {
        Ok(Trial::of_text(self.place.target, Flags::parse(&self.flags)?, self.text.clone()))
    }

    pub fn study(&self, setting: &Setting, compilers: &mut Compilers) -> Result<Studied, Error> {
        if !compilers.tested.is_interrupted() {
            let studied = match setting.reduces {
                true => self.reduce(setting, compilers),
                false => self.keep_unreduced(setting, compilers),
            };
            if !studied.as_ref().is_err_and(Error::is_interrupt) {
                return studied;
            }
        }
        self.rescue(setting, compilers)
    }

    /// Keeps a fault that could not be reduced, if it may be a new one.
    pub fn rescue(&self, setting: &Setting, compilers: &Compilers) -> Result<Studied, Error> {
        if !self.is_first {
            return Ok(Studied::Dropped);
        }
        let compilers = &mut compilers.afresh();
        let again = self.show_again(&mut compilers.tested)?.map(|(_, it)| it.judgement);
        self.keep_whole(setting, compilers, again)
    }

    fn keep_unreduced(
        &self,
        setting: &Setting,
        compilers: &mut Compilers,
    ) -> Result<Studied, Error> {
        let again = match self.has_failed_alone {
            true => Some(self.judgement.clone()),
            false => self.trial()?.replay(&mut compilers.tested)?,
        };
        self.keep_whole(setting, compilers, again)
    }

    fn show_again(&self, runner: &mut Runner) -> Result<Option<Found>, Error> {
        let trial = self.trial()?;
        let case = Case { module: trial.input().parse()?, flags: trial.flags };
        if self.has_failed_alone {
            return Ok(Some((case, Sighting { judgement: self.judgement.clone(), modules: None })));
        }
        if trial.target == Target::Cost {
            return case.appraise(runner);
        }
        let outcome = runner.run(&case.flags, self.text.as_bytes())?;
        Ok(locate(runner, &case, outcome)?.ok())
    }

    fn keep_whole(
        &self,
        setting: &Setting,
        compilers: &mut Compilers,
        again: Option<Judgement>,
    ) -> Result<Studied, Error> {
        let Some(judgement) = again else { return Ok(Studied::NotShown) };
        let trial @ Trial { flags, text, .. } = &self.trial()?;
        if is_in_baseline(compilers, trial)? {
            return Ok(Studied::InBaseline);
        }
        // An LLVM that reads freed memory may miscompile in one run and crash in the next.
        let group = if judgement.verdict.name() == self.judgement.verdict.name() {
            self.symptom.clone()
        } else {
            let sighting = Sighting { judgement: judgement.clone(), modules: None };
            symptom(flags, &sighting, &Trail::default())
        };
        let runner = &mut compilers.tested;
        let mut finding = Finding::new(self, setting.seed, runner, flags, group, judgement)?;
        finding.name_after(text);
        finding.impact = Impact::of(&finding.judgement, flags, text);
        setting.known.recognise(&mut finding, compilers)?;
        let mut target = None;
        if let Verdict::Miscompile(_) = finding.judgement.verdict
            && let Outcome::Output(output) = compilers.tested.run(flags, text.as_bytes())?
        {
            target = Some(output);
        }
        Ok(self.draft(finding, flags, text, target, None))
    }

    fn reduce(&self, setting: &Setting, compilers: &mut Compilers) -> Result<Studied, Error> {
        if is_in_baseline(compilers, &self.trial()?)? {
            return Ok(Studied::InBaseline);
        }
        let Some(found) = self.show_again(&mut compilers.tested)? else {
            return Ok(Studied::NotShown);
        };
        let unreduced = found.1.judgement.clone();
        let reduction =
            Reducer { compilers, on_best: &mut |_| {}, keeps_width: false }.reduce(found)?;
        let reduced = &reduction.reproducer;
        let (flags, text) = (&reduced.flags, &reduced.text);
        // Each step only glances at the baseline, and may have slipped to a fault that it has.
        if is_in_baseline(
            compilers,
            &Trial::of_text(self.place.target, flags.clone(), text.clone()),
        )? {
            return self.keep_whole(setting, compilers, Some(unreduced));
        }
        let (group, judgement) = (reduction.group.clone(), reduced.judgement.clone());
        let runner = &mut compilers.tested;
        let mut finding = Finding::new(self, setting.seed, runner, flags, group, judgement)?;
        finding.name_after(&format!("{} {}", finding.llvm_version, finding.group));
        finding.reduced = true;
        finding.instructions = reduced.instructions;
        finding.cures.clone_from(&reduction.cures);
        finding.impact = Impact::of(&finding.judgement, flags, text);
        finding.impact.survives_o2 = reduction.survives("default<O2>", runner)?;
        let presences = reduction.presences.iter().enumerate();
        finding.releases = presences.map(|(at, &it)| (compilers.name_of(at), it)).collect();
        setting.known.recognise(&mut finding, compilers)?;

        let target = reduction.output(&compilers.tested);
        let demo = match &finding.judgement.verdict {
            Verdict::Miscompile(fault) => Demo::new(&mut compilers.tested, reduced, fault)?,
            _ => None,
        };
        Ok(self.draft(finding, flags, text, target, demo))
    }

    fn draft(
        &self,
        finding: Finding,
        flags: &Flags,
        source: &str,
        target: Option<String>,
        demo: Option<Demo>,
    ) -> Studied {
        let (flags, original, source) = (flags.clone(), self.text.clone(), source.to_owned());
        Studied::Found(Box::new(Draft { finding, flags, original, source, target, demo }))
    }
}

fn is_in_baseline(compilers: &mut Compilers, trial: &Trial) -> Result<bool, Error> {
    compilers.baseline().map_or(Ok(false), |it| baseline::on_a_full_check(it, trial))
}
