//! Runs whose standard error is an answer: prices, remarks and dumps.

use crate::flags::split_flag;
use crate::opt::Opt;
use crate::tool::Tool;
use crate::{Error, Flags, Limits, Outcome, Route, Runner, batch};

/// An `opt` whose log is dealt out to the members of each batch.
struct Logged<'a> {
    opt: Opt<'a>,
    logs: Vec<String>,
}

impl Tool for Logged<'_> {
    /// To print one instruction, LLVM walks its whole module.
    const LARGEST_BATCH: usize = 64;

    fn limits(&self) -> &Limits {
        self.opt.limits()
    }

    fn attempt(&mut self, input: &[u8], limits: &Limits) -> Result<Outcome, Error> {
        self.opt.attempt(input, limits)
    }

    fn run(&mut self, input: &[u8]) -> Result<Outcome, Error> {
        self.opt.run(input)
    }

    fn finished(&mut self, members: &[usize]) {
        let log = std::mem::take(&mut self.opt.ledger.warnings);
        let parts = match members {
            [_] => vec![log],
            _ => batch::split_lines(&log, members),
        };
        members.iter().zip(parts).for_each(|(&member, part)| self.logs[member] = part);
    }
}

impl Runner {
    /// [`Runner::run_all`], with all that LLVM wrote to standard error about each program. Where
    /// there are several, the first thing that it writes about a function must name it.
    pub fn run_logged(
        &mut self,
        flags: &Flags,
        texts: &[&str],
    ) -> Result<Vec<(Outcome, String)>, Error> {
        self.take_warnings();
        self.limits().keeps_errors = true;
        let results = self.run_keeping_errors(flags, texts);
        self.limits().keeps_errors = false;
        results
    }

    fn run_keeping_errors(
        &mut self,
        flags: &Flags,
        texts: &[&str],
    ) -> Result<Vec<(Outcome, String)>, Error> {
        if self.llvm().route == Route::Library || texts.len() == 1 {
            let run = |text: &&str| Ok((self.run(flags, text.as_bytes())?, self.take_warnings()));
            return texts.iter().map(run).collect();
        }
        let mut outcomes = vec![None; texts.len()];
        let mut tool = Logged { opt: self.opt(flags), logs: vec![String::new(); texts.len()] };
        tool.run_all(texts, &mut outcomes)?;
        Ok(outcomes.into_iter().flatten().zip(tool.logs).collect())
    }
}

impl Flags {
    /// The passes of the pipeline, with their parameters, if it is a flat list.
    pub fn function_passes(&self) -> Option<Vec<&str>> {
        let passes = self.passes.as_deref().filter(|_| self.are_local())?.split([',', '(', ')']);
        Some(passes.filter(|pass| !matches!(*pass, "" | "function")).collect())
    }

    /// These flags without those that choose what LLVM prints, or where it writes remarks.
    pub fn muted(&self) -> Self {
        const LOUD: [&str; 6] =
            ["pass-remarks", "print-", "filter-print", "debug", "stats", "cost-kind"];
        let (mut muted, mut is_loud) = (self.clone(), false);
        muted.options.retain(|word| {
            // A word that is no flag is the value of the one before.
            if let Some((name, _)) = split_flag(word) {
                is_loud = LOUD.iter().any(|start| name.starts_with(start));
            }
            !is_loud
        });
        muted
    }
}
