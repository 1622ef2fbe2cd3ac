//! The prover alone, on the labelled cases of `corpora/regressions`.

use lanehunt_refine::{
    Judgement, Options, Oracle, Pair, Verdict, judge, pair_by_name, pair_within,
};

use crate::cases::{assert_replays, labelled, rule};
use crate::{assert_none, corpus, module};

fn prove(pair: &Pair) -> Judgement {
    let judgement =
        judge(pair, &Options { flags_are_local: true, ..Options::default() }, Oracle::ProveOnly);
    assert_replays(pair, &judgement);
    assert!(!judgement.to_string().contains("bug in lanehunt"), "{judgement}");
    judgement
}

/// Counts the pairs that the prover decides, and lists those that it gets wrong.
#[derive(Default)]
struct Score {
    decided: usize,
    failures: Vec<String>,
}

impl Score {
    fn add(&mut self, name: &str, pair: &Pair, is_right: bool) {
        let judgement = prove(pair);
        match &judgement.verdict {
            Verdict::Proved { .. } if !is_right => {
                self.failures.push(format!("{name}: a false proof"))
            }
            Verdict::Miscompile(_) if is_right => {
                self.failures.push(format!("{name}: {judgement}"))
            }
            // The fault may lie past the bounds of a loop, a length or vscale.
            Verdict::Bounded { bounds, .. } if !is_right && bounds != "one thread" => {}
            Verdict::Bounded { .. } if !is_right => {
                self.failures.push(format!("{name}: a false proof"))
            }
            verdict => self.decided += usize::from(verdict.name() != "inconclusive"),
        }
    }
}

#[test]
fn no_pair_is_proved_or_refuted_wrongly() {
    let mut score = Score::default();
    for (path, text) in corpus("pairs") {
        let module = module(&text);
        score.add(
            &path.to_string_lossy(),
            &pair_within(&module).unwrap()[0],
            text.starts_with("; expect: valid"),
        );
    }
    assert_none(&score.failures);
    assert!(score.decided >= 80, "{}", score.decided);
}

#[test]
fn no_rule_is_proved_or_refuted_wrongly() {
    let mut score = Score::default();
    for (_, text) in corpus("rules") {
        let module = module(&text);
        for (_, name) in labelled(&text, "; expect:") {
            let pair = rule(&module, name);
            match crate::judge(&pair, lanehunt_refine::Effort::Thorough).verdict {
                Verdict::Inconclusive { .. } => drop(prove(&pair)),
                verdict => score.add(name, &pair, !verdict.is_fault()),
            }
        }
    }
    assert_none(&score.failures);
    assert!(score.decided >= 20, "{}", score.decided);
}

#[test]
fn each_rule_gives_the_prover_the_verdict_in_its_comment() {
    let mut failures = Vec::new();
    for (_, text) in corpus("rules") {
        let module = module(&text);
        for (expected, name) in labelled(&text, "; prover:") {
            let judgement = prove(&rule(&module, name));
            failures.extend(
                (!judgement.to_string().contains(expected))
                    .then(|| format!("expected {expected}\n{judgement}")),
            );
        }
    }
    assert_none(&failures);
}

#[test]
fn wrong_targets_are_not_proved_even_within_bounds() {
    let module = module(include_str!("../../../../corpora/regressions/rules/unprovable.ll"));
    let judgements = pair_within(&module).unwrap().into_iter().map(|pair| prove(&pair));
    let proofs = judgements.filter(|judgement| {
        matches!(judgement.verdict, Verdict::Proved { .. } | Verdict::Bounded { .. })
    });
    assert_none(&proofs.map(|judgement| judgement.to_string()).collect::<Vec<_>>());
}

fn outputs(folder: &str, [input, output]: [&str; 2], mut each: impl FnMut(&str, &Pair)) {
    for (path, text) in corpus(folder) {
        let Some(stem) = path.to_str().unwrap().strip_suffix(output) else { continue };
        let (source, target) =
            (module(&std::fs::read_to_string(format!("{stem}{input}")).unwrap()), module(&text));
        pair_by_name(&source, &target).unwrap().iter().for_each(|pair| each(stem, pair));
    }
}

#[test]
fn known_faults_are_refuted() {
    let mut score = Score::default();
    outputs("faults", [".ll", ".bad.ll"], |name, pair| {
        // A fault of an inliner leaves the callees right.
        let is_right = pair.source.module.definitions().count() > 1
            && !crate::judge(pair, lanehunt_refine::Effort::Thorough).verdict.is_fault();
        score.add(name, pair, is_right)
    });
    assert_none(&score.failures);
    assert!(score.decided >= 20, "{}", score.decided);
}

#[test]
fn kernels_are_proved_for_every_trip_count() {
    let mut failures = Vec::new();
    outputs("kernels", [".src.ll", ".tgt.ll"], |name, pair| {
        let judgement = prove(pair);
        let is_whole = match &judgement.verdict {
            Verdict::Bounded { bounds, .. } => bounds.starts_with("every trip count"),
            verdict => verdict.name() == "proved",
        };
        failures.extend((!is_whole).then(|| format!("{name}: {judgement}")));
    });
    assert_none(&failures);
}
