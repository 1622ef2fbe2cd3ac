//! The flags that a given file is hunted under.

use lanehunt_generate::{KEEP_SUMS_IN_ORDER, Target};
use lanehunt_passes::{Flags, each_run_line};

use super::Sources;
use super::seeds::Seed;
use crate::Input;

/// The targets that a given file can be hunted for, each with its pass in `opt`.
const PASSES: [(Target, &str); 4] = [
    (Target::Slp, "slp-vectorizer"),
    (Target::Lv, "loop-vectorize"),
    (Target::Gep, "instcombine"),
    (Target::Inline, "inline"),
];

/// Options that only make LLVM print more, and that a build without assertions may lack.
const CHATTER: [&str; 6] =
    ["debug", "pass-remarks", "print-", "stats", "time-passes", "vplan-print"];

/// Without a target machine there are no vector registers, and a vectorizer does nothing.
const SOME_MACHINE: [&str; 2] = ["-mtriple=x86_64-unknown-linux-gnu", "-mcpu=x86-64-v3"];

/// Flags, and the place that a complaint about them names.
pub(super) struct Run {
    pub place: String,
    pub flags: Flags,
    /// Whether the flags are our guess, for want of a RUN line, a target or a pipeline.
    pub is_guessed: bool,
}

/// Whether the pass of guessed `flags` has anything to work on in `seed`.
pub(super) fn suits(flags: &Flags, seed: &Seed) -> bool {
    (seed.has_loop || !flags.may_run("loop-vectorize")) && (seed.has_callee || !flags.inlines())
}

fn flags<const N: usize>(words: [&str; N]) -> Flags {
    Flags::parse(words).expect("our own flags are well formed")
}

impl Sources<'_> {
    /// The runs of `input`. Those that cannot be followed come with the reason.
    pub(super) fn runs(&self, input: &Input, has_triple: bool) -> Vec<Result<Run, String>> {
        let lines = each_run_line(input.text().unwrap_or_default());
        let at = |line| format!("{}:{line}", input.name);
        let (mut runs, mut refusals) = (Vec::new(), Vec::new());
        for line in lines {
            match line {
                Ok((line, flags)) => runs.push(Run { place: at(line), flags, is_guessed: false }),
                Err(error) => refusals.push(Err(format!("{}: {error}", at(error.line)))),
            }
        }
        runs.retain(|run| run.flags.has_passes());
        if runs.is_empty() && (refusals.is_empty() || self.flags.has_passes()) {
            let is_guessed = self.names_no_pass() && !self.flags.has_passes();
            let run = |flags| Run { place: input.name.clone(), flags, is_guessed };
            runs.extend(self.defaults(input, has_triple).into_iter().map(run));
            refusals.clear();
        } else {
            let had_runs = !runs.is_empty();
            runs.retain(|run| self.wants(&run.flags));
            if had_runs && runs.is_empty() {
                refusals
                    .push(Err(format!("{}: no RUN line runs a pass that is hunted", input.name)));
            }
        }
        refusals.into_iter().chain(runs.into_iter().map(|run| self.finish(run))).collect()
    }

    fn names_no_pass(&self) -> bool {
        self.targets.iter().all(|&target| target == Target::Mutants)
    }

    fn is_named(&self, target: Target) -> bool {
        self.names_no_pass() || self.targets.contains(&target)
    }

    fn wants(&self, own: &Flags) -> bool {
        let runs = |&(target, pass): &(Target, &str)| {
            self.is_named(target)
                && (own.may_run(pass) || target == Target::Inline && own.inlines())
        };
        let is_for_its_tool =
            *self.flags == Flags::default() || self.flags.is_mlir() == own.is_mlir();
        is_for_its_tool
            && match own.is_mlir() {
                true => self.is_named(Target::MlirInline),
                false => self.names_no_pass() || PASSES.iter().any(runs),
            }
    }

    /// What stands for the RUN lines of a file that has none.
    fn defaults(&self, input: &Input, has_triple: bool) -> Vec<Flags> {
        if self.flags.is_mlir() {
            return vec![self.flags.clone()];
        }
        let has_machine = has_triple || self.flags.names_a_machine();
        let machine = if has_machine { Flags::default() } else { flags(SOME_MACHINE) };
        if self.flags.has_passes() {
            return vec![machine];
        }
        let is_mlirs = input.is_mlir() && self.names_no_pass();
        let of_opt = PASSES.iter().filter(|&&(target, _)| self.is_named(target) && !is_mlirs);
        let of_mlir = is_mlirs || self.targets.contains(&Target::MlirInline);
        let of_opt = of_opt.map(|(_, pass)| machine.with_pipeline(pass));
        of_opt.chain(of_mlir.then(Flags::mlir_inliner)).collect()
    }

    fn finish(&self, Run { place, flags: own, is_guessed }: Run) -> Result<Run, String> {
        let own = own.retain_options(|name| !CHATTER.iter().any(|it| name.starts_with(it)));
        let mut all = own.with(self.flags);
        if all.may_run("loop-vectorize") {
            all = own.with(&flags([KEEP_SUMS_IN_ORDER])).with(self.flags);
        }
        if all.retain_options(|name| name != "enable-vplan-native-path") != all {
            let reason = "takes a loop hint's word that the turns of a loop are independent";
            return Err(format!("{place}: -enable-vplan-native-path {reason}"));
        }
        Ok(Run { place, flags: all, is_guessed })
    }
}
