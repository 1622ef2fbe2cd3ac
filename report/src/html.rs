//! The page. The templates escape all that they are given, and its script reads only the DOM, so
//! nothing from the folder ever stands inside a script or a style.

use std::collections::BTreeSet;

use askama::Template;
use lanehunt_cost::{Appraisal, Price};
use lanehunt_hunt::{Gravity, Summary};
use lanehunt_refine::{Executed, Miscompile, Side, Verdict};

use crate::Report;
use crate::example::Example;
use crate::folder::{Fault, Standing, by_count};
use crate::listing::Listing;
use crate::plot::Plot;
use crate::reach::{TargetReach, reach};
use crate::text::{self, clipped, visible};

/// The first faults get long listings. The rest get short ones, so that the page stays quick.
const FAULTS_IN_FULL: usize = 100;
const LINES_IN_FULL: usize = 2000;
const LINES_IN_BRIEF: usize = 30;
const MOST_BYTES_IN_LOG: usize = 30_000;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    report: &'a Report,
    summary: Option<&'a Summary>,
    plot: Option<Plot>,
    reach: Vec<TargetReach<'a>>,
    targets: BTreeSet<&'a str>,
    rows: Vec<Row<'a>>,
}

#[derive(Template)]
#[template(path = "fault.html")]
struct Row<'a> {
    fault: &'a Fault,
    /// From 1.
    rank: usize,
}

#[derive(Template)]
#[template(path = "example.html")]
struct Exhibit<'a> {
    example: &'a Example,
    room: usize,
}

/// One side of a pair.
#[derive(Template)]
#[template(path = "pane.html")]
struct Pane<'a> {
    title: &'static str,
    file: &'static str,
    /// Or why there is none.
    listing: Result<Listing<'a>, String>,
    /// The steps, where the listing cannot show them all.
    steps: Option<Listing<'a>>,
}

impl Report {
    /// One page that needs no other file and no network.
    pub fn html(&self) -> String {
        let summary = self.summary.as_ref();
        let page = Page {
            report: self,
            summary,
            plot: Plot::of(self),
            reach: summary.map(reach).unwrap_or_default(),
            targets: self.faults.iter().filter_map(Fault::target).collect(),
            rows: (1..).zip(&self.faults).map(|(rank, fault)| Row { fault, rank }).collect(),
        };
        visible(&page.render().expect("nothing in the templates can fail"))
    }
}

impl Page<'_> {
    fn rows_with(&self, standing: &Standing) -> Vec<&Row<'_>> {
        self.rows.iter().filter(|row| row.fault.standing == *standing).collect()
    }

    fn tone(&self) -> &'static str {
        match self.report {
            report if report.has_news() => "bad",
            report if report.caveat().is_some() || !report.problems.is_empty() => "unsure",
            _ => "good",
        }
    }
}

impl Row<'_> {
    fn exhibits(&self) -> Vec<Exhibit<'_>> {
        let room = if self.rank <= FAULTS_IN_FULL { LINES_IN_FULL } else { LINES_IN_BRIEF };
        self.fault.examples.iter().map(|example| Exhibit { example, room }).collect()
    }

    /// The gravity, and then what it takes to meet the fault. Old findings were not ranked.
    fn impact(&self) -> Vec<String> {
        match self.fault.impact.gravity {
            Gravity::Other => vec!["unranked".to_owned()],
            _ => self.fault.impact.to_string().split(", ").map(str::to_owned).collect(),
        }
    }

    fn tone(&self) -> &'static str {
        match self.fault.impact.gravity {
            Gravity::WrongValue | Gravity::UndefinedBehaviour | Gravity::Crash => "bad",
            Gravity::Poison | Gravity::NeedsPoison => "unsure",
            _ => "mild",
        }
    }
}

impl<'a> Exhibit<'a> {
    fn pane(&self, title: &'static str, file: &'static str, steps: &'a [Executed]) -> Pane<'a> {
        let listing = match self.example.file(file) {
            Ok(text) => Ok(Listing::new(&text, steps, self.room)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Err(format!("{file} is not stored with this finding."))
            }
            Err(error) => Err(format!("Cannot read {file}: {error}")),
        };
        let are_shown = steps.is_empty() || listing.as_ref().is_ok_and(|it| it.has_all_steps);
        Pane { title, file, listing, steps: (!are_shown).then(|| Listing::of_steps(steps)) }
    }

    fn source(&self) -> Pane<'a> {
        let steps = self.miscompile().map(|it| &it.source.instructions[..]);
        self.pane("Source", "reduced.ll", steps.unwrap_or_default())
    }

    fn target(&self, side: &'a Side) -> Pane<'a> {
        self.pane("Target", "output.ll", &side.instructions)
    }

    fn miscompile(&self) -> Option<&'a Miscompile> {
        match &self.example.finding.judgement.verdict {
            Verdict::Miscompile(fault) => Some(fault),
            _ => None,
        }
    }

    /// Each check's figures, with its name.
    fn figures(&self, appraisal: &Appraisal) -> Vec<(&'static str, String)> {
        let Appraisal { slp, loops, modelled, measured, not_run, .. } = appraisal;
        let skipped = not_run.iter().map(|it| format!("{}: {}", it.check.name(), it.reason));
        (slp.iter().map(|it| ("SLP", it.to_string())))
            .chain(loops.iter().map(|it| ("Loop", it.to_string())))
            .chain(modelled.iter().map(|it| ("llvm-mca", it.to_string())))
            .chain(measured.iter().map(|it| ("Measured", it.to_string())))
            .chain(skipped.map(|it| ("Not run", it)))
            .collect()
    }

    /// The instructions, each after its cost.
    fn priced(&self, prices: &[Price]) -> Listing<'static> {
        let line = |Price { cost, text }: &Price| match cost {
            Some(cost) => format!("{cost}\t{text}\n"),
            None => format!("?\t{text}\n"),
        };
        Listing::new(&String::from_iter(prices.iter().map(line)), &[], self.room)
    }

    fn log(&self, text: &str) -> String {
        clipped(text.trim_end(), MOST_BYTES_IN_LOG).into_owned()
    }
}
