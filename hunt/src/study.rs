//! Turns a fault that a hunt has met into a finding: shows it again alone, reduces it and ranks it.

use lanehunt_generate::Target;
use lanehunt_passes::{Limits, Runner};
use lanehunt_refine::{Judgement, Trail, Verdict};

use crate::demo::Demo;
use crate::rank::Impact;
use crate::reduction::{Case, Found, Sighting, locate};
use crate::report::Report;
use crate::signature::symptom;
use crate::trial::Trial;
use crate::{Campaign, Compilers, Error, Finding, Reducer};

pub(crate) struct Task {
    /// Tasks are numbered in the order in which their faults were recorded.
    pub number: u64,
    pub index: u64,
    pub trial: Trial,
    pub judgement: Judgement,
    pub symptom: String,
    /// Whether no earlier fault had its symptom.
    pub is_first: bool,
    /// Whether LLVM has failed on it alone, under the full limit, so that it need not run again.
    pub has_failed_alone: bool,
}

/// A finding with the files of its folder, by name.
pub(crate) struct Draft {
    pub finding: Finding,
    pub files: Vec<(&'static str, String)>,
}

pub(crate) enum Studied {
    Found(Box<Draft>),
    /// It did not show when its program ran alone.
    NotShown,
    /// The hunt ended first, and it repeats a symptom that has a finding.
    Dropped,
}

impl Task {
    pub fn study(&self, campaign: &Campaign, compilers: &mut Compilers) -> Result<Studied, Error> {
        if !campaign.reduces {
            let again = match self.has_failed_alone {
                true => Some(self.judgement.clone()),
                false => self.trial.replay(&mut compilers.tested)?,
            };
            return self.keep_whole(campaign, &mut compilers.tested, again);
        }
        if !compilers.tested.is_interrupted() {
            match self.reduce(campaign, compilers) {
                Err(Error::Llvm(lanehunt_passes::Error::Interrupted)) => {}
                studied => return studied,
            }
        }
        self.rescue(campaign)
    }

    /// Keeps a fault that could not be reduced, if it may be a new one.
    pub fn rescue(&self, campaign: &Campaign) -> Result<Studied, Error> {
        if !self.is_first {
            return Ok(Studied::Dropped);
        }
        let runner = &mut Runner::new(&campaign.llvm, Limits::default());
        let again = self.show_again(runner)?.map(|(_, sighting)| sighting.judgement);
        self.keep_whole(campaign, runner, again)
    }

    fn show_again(&self, runner: &mut Runner) -> Result<Option<Found>, Error> {
        let case = Case { module: self.trial.input().parse()?, flags: self.trial.flags.clone() };
        if self.has_failed_alone {
            return Ok(Some((case, Sighting { judgement: self.judgement.clone(), modules: None })));
        }
        if self.trial.target == Target::Cost {
            return case.appraise(runner);
        }
        let outcome = runner.run(&case.flags, self.trial.text.as_bytes())?;
        Ok(locate(runner, &case, outcome)?.ok())
    }

    fn keep_whole(
        &self,
        campaign: &Campaign,
        runner: &mut Runner,
        again: Option<Judgement>,
    ) -> Result<Studied, Error> {
        let Some(judgement) = again else { return Ok(Studied::NotShown) };
        let Trial { flags, text, .. } = &self.trial;
        // An LLVM that reads freed memory may miscompile in one run and crash in the next.
        let group = if judgement.verdict.name() == self.judgement.verdict.name() {
            self.symptom.clone()
        } else {
            let sighting = Sighting { judgement: judgement.clone(), modules: None };
            symptom(flags, &sighting, &Trail::default())
        };
        let mut finding = Finding::new(self, campaign.seed, runner, flags, group, judgement)?;
        finding.name_after(text);
        finding.impact = Impact::of(&finding.judgement, flags, text);
        let report = Report { finding: &finding, flags, source: text, target: None, demo: None };
        let files = [
            ("original.ll", text.clone()),
            ("reduced.ll", text.clone()),
            ("report.md", report.to_string()),
        ];
        Ok(Studied::Found(Box::new(Draft { finding, files: files.into() })))
    }

    fn reduce(&self, campaign: &Campaign, compilers: &mut Compilers) -> Result<Studied, Error> {
        let Some(found) = self.show_again(&mut compilers.tested)? else {
            return Ok(Studied::NotShown);
        };
        let reduction =
            Reducer { compilers, on_best: &mut |_| {}, keeps_width: false }.reduce(found)?;
        let (runner, reduced) = (&mut compilers.tested, &reduction.reproducer);
        let (flags, text) = (&reduced.flags, &reduced.text);
        let (group, judgement) = (reduction.group.clone(), reduced.judgement.clone());
        let mut finding = Finding::new(self, campaign.seed, runner, flags, group, judgement)?;
        finding.name_after(&format!("{} {}", finding.llvm_version, finding.group));
        finding.reduced = true;
        finding.instructions = reduced.instructions;
        finding.cures.clone_from(&reduction.cures);
        let versions = campaign.releases.iter().map(|release| release.version.to_string());
        finding.releases = versions.zip(reduction.presences.iter().copied()).collect();
        finding.impact = Impact::of(&finding.judgement, flags, text);
        finding.impact.survives_o2 = reduction.survives("default<O2>", runner)?;

        let target = reduction.output(runner);
        let demo = match &finding.judgement.verdict {
            Verdict::Miscompile(fault) => Demo::new(runner, reduced, fault)?,
            _ => None,
        };
        let report = Report {
            finding: &finding,
            flags,
            source: text,
            target: target.as_deref(),
            demo: demo.as_ref(),
        };
        let mut files = vec![
            ("original.ll", self.trial.text.clone()),
            ("reduced.ll", text.clone()),
            ("report.md", report.to_string()),
        ];
        files.extend(target.map(|target| ("output.ll", target)));
        files.extend(demo.map(|demo| ("main.ll", demo.text)));
        Ok(Studied::Found(Box::new(Draft { finding, files })))
    }
}
