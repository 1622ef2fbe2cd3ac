//! JUnit XML: a case for each fault, and one for the hunt.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::Report;
use crate::folder::{Fault, Standing};
use crate::text::{counted, one_line, visible};

impl Report {
    /// A new fault fails, advice and a known or earlier one are skipped, and an unreadable file is an error.
    pub fn junit(&self) -> String {
        let mut suite = TestSuite::new("lanehunt");
        for (label, fact) in self.facts() {
            suite.add_property((label.to_lowercase(), xml(&fact)));
        }
        if let Some(summary) = &self.summary {
            suite.time = Duration::try_from_secs_f64(summary.wall_seconds).ok();
            let mut status = TestCaseStatus::success();
            if let Some(caveat) = self.caveat() {
                status = TestCaseStatus::skipped();
                status.set_message(caveat);
            }
            let mut hunt = case("hunt", "hunt", status);
            hunt.set_system_out(self.headline());
            suite.add_test_case(hunt);
        }
        suite.add_test_cases(self.faults.iter().map(fault));
        for (id, group) in self.summary.iter().flat_map(|summary| &summary.gone) {
            let mut gone = case("gone", &format!("{group} [{id}]"), TestCaseStatus::success());
            gone.set_system_out("This known fault no longer reproduces.");
            suite.add_test_case(gone);
        }
        for problem in &self.problems {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message(xml(problem));
            suite.add_test_case(case("unreadable", problem, status));
        }
        let mut report = quick_junit::Report::new("lanehunt");
        report.time = suite.time;
        report.add_test_suite(suite).to_string().expect("a string takes all that is written")
    }
}

/// quick-junit would drop control characters and tabs, and keep U+FFFF, which XML forbids.
fn xml(text: &str) -> String {
    visible(text).replace('\t', "    ")
}

fn case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(xml(&one_line(name)), status);
    case.set_classname(xml(&one_line(&format!("lanehunt.{class}"))));
    case
}

fn fault(fault: &Fault) -> TestCase {
    let mut status = match fault.standing.is_news() {
        true => TestCaseStatus::non_success(NonSuccessKind::Failure),
        false => TestCaseStatus::skipped(),
    };
    let hits =
        if fault.hits > 0 { format!("; {}", counted(fault.hits, "hit")) } else { String::new() };
    status.set_message(xml(&match fault.standing {
        Standing::New => format!("new: {}{hits}", fault.impact),
        Standing::Stored => format!("stored, and in no summary: {}", fault.impact),
        Standing::Advisory => "advice, which fails no build".to_owned(),
        Standing::Known => {
            format!("known as {}{hits}", fault.known.as_deref().unwrap_or_default())
        }
        Standing::Earlier => "from an earlier hunt, and not met in this one".to_owned(),
    }));
    if let Some(example) = fault.examples.first().filter(|_| fault.standing.is_news()) {
        status.set_type(example.finding.judgement.verdict.name());
        status.set_description(xml(&example.blocks().map(|(_, text)| text).join("\n\n")));
    }
    // A group's name is the same from night to night, so a CI server can follow it. Only among
    // findings that no summary lists can two share one.
    let name = match fault.id().filter(|_| fault.hits == 0) {
        Some(id) => format!("{} [{id}]", fault.name),
        None => fault.name.clone(),
    };
    case("faults", &name, status)
}
