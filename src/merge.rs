//! `lanehunt merge`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use lanehunt_hunt::{Group, Merged, merge};

use crate::outcome::describe;
use crate::{Common, FAULT, print};

const SHARDS_NAMED: usize = 10;

#[derive(Args)]
pub struct Merge {
    /// The folder to write; what it holds already is merged too
    out: PathBuf,
    /// Folders of hunts, of earlier merges or of findings
    #[arg(required = true, value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// Exit with 1 if one of the hunts met a fault that it did not know
    #[arg(long)]
    fail_on_new: bool,
}

impl Merge {
    pub fn execute(self, common: &Common) -> Result<u8> {
        let Merged { summary, hunts, findings, missing, lost, spare } =
            merge(&self.out, &self.dirs)?;
        if !missing.is_empty() {
            let named = Vec::from_iter(missing.iter().take(SHARDS_NAMED).map(ToString::to_string));
            let more = if missing.len() > SHARDS_NAMED { ", ..." } else { "" };
            eprintln!("warning: no folder holds shard {}{more}", named.join(", "));
        }
        for id in &lost {
            eprintln!("warning: no folder holds the finding {id}");
        }
        if common.json {
            print(serde_json::to_string(&summary)?)?;
        } else {
            print(format!("{} holds {hunts} hunts and {findings} findings", self.out.display()))?;
            if hunts > 0 {
                print(describe(&summary, &self.out, false)?)?;
            }
            if !spare.is_empty() {
                let (count, folder) = (spare.len(), self.out.join("spare"));
                let why = "which an unsplit hunt counts as repeats";
                print(format!("{count} more, {why}, are in {}", folder.display()))?;
            }
        }
        // A spare finding that is not reduced has its symptom in a group.
        let has_news = summary.groups.values().any(Group::is_news)
            || spare.iter().any(|it| it.reduced && it.is_news());
        let is_whole = summary.finished && lost.is_empty();
        ensure!(
            !self.fail_on_new || has_news || is_whole,
            "cannot tell whether a fault is new: a hunt is unfinished, or a part of it is missing"
        );
        Ok(if self.fail_on_new && has_news { FAULT } else { 0 })
    }
}
