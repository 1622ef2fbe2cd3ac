//! `lanehunt replay`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use lanehunt_hunt::{Finding, Presence, Replayed, finding_folders, replay};
use lanehunt_passes::{Flags, Runner};
use serde::Serialize;

use crate::{Common, FAULT, print};

/// What `git bisect run` takes for "this commit cannot be tested".
const CANNOT_TELL: u8 = 125;

#[derive(Args)]
#[command(after_help = "\
Example:
  git bisect run sh -c 'ninja -C build opt || exit 125; lanehunt replay --llvm build FINDING'

Exit status: 0 all are absent, 1 one is present, 125 cannot tell, 2 bad usage or no findings")]
pub struct Replay {
    /// A hunt's folder, or the folder of one finding
    dir: PathBuf,
    /// Flags for opt, in place of the RUN lines; a plugin is loaded only from here
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Serialize)]
struct Line {
    id: String,
    presence: Presence,
    group: String,
    llvm: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    reason: String,
}

fn replay_one(runner: &mut Runner, folder: &Path, flags: Option<&Flags>) -> Line {
    let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (presence, llvm) = (Presence::Unknown, runner.llvm().to_string());
    let mut line = Line { id, presence, group: String::new(), llvm, reason: String::new() };
    let answer = Finding::load(folder).and_then(|finding| {
        (line.id, line.group) = (finding.id.clone(), finding.group.clone());
        replay(runner, &finding, folder, flags)
    });
    let replayed = answer.unwrap_or_else(|it| Replayed::unknown(it.to_string()));
    (line.presence, line.reason) = (replayed.presence, replayed.reason);
    line
}

impl Replay {
    pub fn execute(self, common: &Common) -> Result<u8> {
        let flags = (!self.flags.is_empty()).then(|| Flags::parse(&self.flags)).transpose()?;
        let folders = finding_folders(&self.dir)?;
        ensure!(!folders.is_empty(), "{} holds no finding", self.dir.display());
        let mut runner = match common.runner() {
            Ok(runner) => runner,
            // A commit that does not build is not a bad one.
            Err(error) => {
                eprintln!("error: {error:#}");
                return Ok(CANNOT_TELL);
            }
        };
        if !common.json {
            print(runner.llvm())?;
        }
        let mut seen = Vec::new();
        for folder in &folders {
            let line = replay_one(&mut runner, folder, flags.as_ref());
            seen.push(line.presence);
            let detail = if line.reason.is_empty() { &line.group } else { &line.reason };
            let detail = detail.lines().next().unwrap_or_default();
            print(match common.json {
                true => serde_json::to_string(&line)?,
                false => format!("{:<8} {}  {detail}", line.presence.name(), line.id),
            })?;
        }
        let count = |presence| seen.iter().filter(|&&other| other == presence).count();
        let all = [Presence::Present, Presence::Absent, Presence::Unknown];
        if !common.json && seen.len() > 1 {
            print(format!(
                "In all: {}",
                all.map(|it| format!("{} {}", count(it), it.name())).join(", ")
            ))?;
        }
        Ok(match all.map(count) {
            [0, _, 0] => 0,
            [0, ..] => CANNOT_TELL,
            _ => FAULT,
        })
    }
}
