//! An appraisal as text. It follows the name of the verdict.

use std::fmt::{self, Display, Formatter};

use crate::{Appraisal, Balance, Cycles, LoopBalance, Measured, Modelled, NotRun, Price};

impl Display for Appraisal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut checks: Vec<_> = self.suspicions.iter().map(|it| it.check.name()).collect();
        checks.dedup();
        if !checks.is_empty() {
            write!(f, " ({})", checks.join(", "))?;
        }
        if !self.vectorized {
            f.write_str(": not vectorized")?;
        }
        for suspicion in &self.suspicions {
            let weight = if suspicion.advisory { " (advisory)" } else { "" };
            write!(f, "\n  {}{weight}: {}", suspicion.check.name(), suspicion.reason)?;
        }
        self.slp.iter().try_for_each(|slp| write!(f, "\n  SLP: {slp}"))?;
        self.loops.iter().try_for_each(|body| write!(f, "\n  loop {body}"))?;
        self.modelled.iter().try_for_each(|modelled| write!(f, "\n  llvm-mca, {modelled}"))?;
        self.measured.iter().try_for_each(|measured| write!(f, "\n  measured on {measured}"))?;
        for same in self.not_run.chunk_by(|a, b| a.reason == b.reason) {
            let checks: Vec<_> = same.iter().map(|NotRun { check, .. }| check.name()).collect();
            write!(f, "\n  not run: {}: {}", checks.join(", "), same[0].reason)?;
        }
        if self.suspicions.is_empty() {
            return Ok(());
        }
        if self.before != self.after {
            write_prices(f, "before", &self.before)?;
        }
        write_prices(f, "after", &self.after)
    }
}

fn write_prices(f: &mut Formatter, side: &str, prices: &[Price]) -> fmt::Result {
    if !prices.is_empty() {
        write!(f, "\n  costs {side}:")?;
    }
    prices.iter().try_for_each(|Price { cost, text }| match cost {
        Some(cost) => write!(f, "\n  {cost:5}  {text}"),
        None => write!(f, "\n      ?  {text}"),
    })
}

impl Display for Balance {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { claimed, before, after, free_addresses, residual } = self;
        write!(
            f,
            "claimed saving {claimed}; cost {before} before and {after} after; \
             {free_addresses} free GEPs removed; residual {residual}"
        )
    }
}

impl Display for LoopBalance {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { block, width, claimed, recomputed } = self;
        write!(f, "{block}, width {width}: claimed cost {claimed}, recomputed {recomputed}")
    }
}

impl Display for Modelled {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { cpu, per, before, after, slower } = self;
        let verdict = if *slower { "slower" } else { "not clearly slower" };
        write!(f, "{cpu}: {verdict}; cycles a {per} {before} before and {after} after")
    }
}

impl Display for Cycles {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{:.1} (block throughput {:.1})", self.cycles, self.block_throughput)
    }
}

impl Display for Measured {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { cpu, rounds, ratio, spread: [low, high], .. } = self;
        write!(
            f,
            "{cpu}: {ratio:.2} times as long (quartiles {low:.2} to {high:.2} in {rounds} rounds); \
             {:.1} ns before and {:.1} ns after",
            self.before_nanoseconds, self.after_nanoseconds
        )
    }
}
