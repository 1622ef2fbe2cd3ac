//! `lanehunt report`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use crate::save::{is_stdout, save};
use crate::{Common, print};

#[derive(Args)]
#[command(after_help = "\
With no option it writes report.html, junit.xml and summary.md into DIR. With any, it writes the
page and what they name. A FILE of `-` is standard output.")]
pub struct Report {
    /// A hunt's folder, or the folder of one finding
    #[arg(default_value = "lanehunt-out")]
    dir: PathBuf,
    /// Where the HTML page goes [default: DIR/report.html]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write JUnit XML, in which each new fault is a failure
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a Markdown summary that fits a GitHub job's
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

type Render = fn(&lanehunt_report::Report) -> String;

impl Report {
    /// The name, the path and the maker of each file to write.
    fn outputs(self) -> Vec<(&'static str, PathBuf, Render)> {
        use lanehunt_report::Report as Made;
        let Self { dir, out, junit, markdown } = self;
        let wants_all = out.is_none() && junit.is_none() && markdown.is_none();
        let default = |name| wants_all.then(|| dir.join(name));
        let outputs: [(_, _, Render); 3] = [
            ("html", out.or_else(|| Some(dir.join("report.html"))), Made::html),
            ("junit", junit.or_else(|| default("junit.xml")), Made::junit),
            ("markdown", markdown.or_else(|| default("summary.md")), Made::markdown),
        ];
        outputs.into_iter().filter_map(|(name, path, render)| Some((name, path?, render))).collect()
    }

    pub fn execute(self, common: &Common) -> Result<u8> {
        let report = lanehunt_report::Report::read(&self.dir)?;
        let outputs = self.outputs();
        let mut taken = BTreeSet::new();
        for (_, path, _) in &outputs {
            ensure!(
                taken.insert(std::path::absolute(path)?),
                "two formats cannot both go to {}",
                path.display()
            );
        }
        report.problems().iter().for_each(|problem| eprintln!("warning: {problem}"));
        let is_stdout_taken = outputs.iter().any(|(_, path, _)| is_stdout(path));
        for (format, path, render) in outputs {
            save(&path, &render(&report))?;
            let line = match common.json {
                true => json!({ "format": format, "path": path.to_string_lossy() }).to_string(),
                false => path.display().to_string(),
            };
            if !is_stdout_taken {
                print(line)?;
            } else if !is_stdout(&path) {
                eprintln!("{line}");
            }
        }
        Ok(0)
    }
}
