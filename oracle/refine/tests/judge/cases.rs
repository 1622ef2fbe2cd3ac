//! The labelled cases of `corpora/regressions`.

use lanehunt_ir::Module;
use lanehunt_refine::{
    Effort, Judgement, Kind, Outcome, Pair, RunInput, Subject, Verdict, pair_by_name, pair_within,
    run,
};

use crate::{assert_none, corpus, judge, module, run_with};

/// Each comment that starts with `label`, and the name of the function defined below it.
pub fn labelled<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.match_indices(label).map(move |(start, _)| {
        let (comment, rest) = text[start + label.len()..].split_once('\n').unwrap();
        let after_sigil = rest.split_once("define ").unwrap().1.split_once('@').unwrap().1;
        (comment.trim(), after_sigil.split_once('(').unwrap().0)
    })
}

/// The pair whose source has this name.
pub fn rule<'m>(module: &'m Module, name: &str) -> Pair<'m> {
    let [source, target] =
        [name, &name.replacen("src", "tgt", 1)].map(|name| Subject::find(module, name).unwrap());
    Pair::new(source, target).unwrap()
}

/// A miscompile must survive JSON, and its witness must show on a run of each side.
pub fn assert_replays(pair: &Pair, judgement: &Judgement) {
    let json = serde_json::to_string(judgement).unwrap();
    let read: Judgement = serde_json::from_str(&json).unwrap();
    assert_eq!(&read, judgement);
    let Verdict::Miscompile(fault) = read.verdict else { return };
    let [source, target] = [pair.source, pair.target]
        .map(|side| run(side, RunInput::Witness(&fault.witness), None, false).unwrap());
    assert!(matches!(source.outcome, Outcome::Returned { .. }), "{judgement}\n{source}");
    let is_shown = match fault.kind {
        Kind::NewUb => matches!(target.outcome, Outcome::Undefined { .. }),
        Kind::WrongValue => source.outcome != target.outcome,
        Kind::MorePoison => source.outcome != target.outcome || source.written != target.written,
        Kind::WrongMemory | Kind::NewWrite => source.written != target.written,
        // A run does not report its stack.
        Kind::StackGrowth => fault.source.value != fault.target.value,
        // The report of a run does not list the bytes that a callee reads.
        _ => source.events != target.events || fault.place.contains("during event"),
    };
    assert!(is_shown, "{judgement}\n{source}\n{target}");
}

#[test]
fn each_run_reports_what_its_comment_says() {
    let mut failures = Vec::new();
    for (_, text) in corpus("runs") {
        let module = module(&text);
        for (comment, name) in labelled(&text, "; run:") {
            let (arguments, expected) = comment.split_once("=> ").unwrap();
            let arguments: Vec<_> = arguments.split_terminator('|').map(str::trim).collect();
            let report = run_with(&module, name, &arguments).to_string();
            if !report.lines().any(|line| line.ends_with(expected)) {
                failures.push(format!("{comment}\n{report}"));
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn each_rule_gives_the_verdict_in_its_comment() {
    let mut failures = Vec::new();
    for (_, text) in corpus("rules") {
        let module = module(&text);
        for (expected, name) in labelled(&text, "; expect:") {
            let pair = rule(&module, name);
            let judgement = judge(&pair, Effort::Quick);
            assert_replays(&pair, &judgement);
            if !judgement.to_string().contains(expected) {
                failures.push(format!("expected {expected}\n{judgement}"));
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn pairs_that_mislead_a_naive_checker_are_judged_rightly() {
    let mut failures = Vec::new();
    for (path, text) in corpus("pairs") {
        let module = module(&text);
        let pair = pair_within(&module).unwrap()[0];
        let judgement = judge(&pair, Effort::Thorough);
        assert_replays(&pair, &judgement);
        let expected = if text.starts_with("; expect: valid") { "tested" } else { "miscompile" };
        if judgement.verdict.name() != expected {
            failures.push(format!("{}\n{judgement}", path.display()));
        }
    }
    assert_none(&failures);
}

/// Judges each file of a folder that ends in `output` against the one that ends in `input`.
fn judge_outputs(
    folder: &str,
    [input, output]: [&str; 2],
    effort: Effort,
) -> Vec<(String, Vec<Verdict>)> {
    let cases = corpus(folder).into_iter().filter_map(|(path, text)| {
        let stem = path.to_str()?.strip_suffix(output)?;
        let source = module(&std::fs::read_to_string(format!("{stem}{input}")).unwrap());
        let target = module(&text);
        let verdicts = pair_by_name(&source, &target).unwrap().into_iter().map(|pair| {
            let judgement = judge(&pair, effort);
            assert_replays(&pair, &judgement);
            judgement.verdict
        });
        Some((stem.to_owned(), verdicts.collect()))
    });
    let cases: Vec<_> = cases.collect();
    assert!(!cases.is_empty());
    cases
}

#[test]
fn known_faults_are_found() {
    for (name, verdicts) in judge_outputs("faults", [".ll", ".bad.ll"], Effort::Thorough) {
        assert!(verdicts.iter().any(Verdict::is_fault), "{name}: {verdicts:?}");
    }
}

#[test]
fn a_hunt_finds_nine_in_ten_known_faults() {
    let mut missed = judge_outputs("faults", [".ll", ".bad.ll"], Effort::Quick);
    let all = missed.len();
    missed.retain(|(_, verdicts)| !verdicts.iter().any(Verdict::is_fault));
    assert!(missed.len() * 10 <= all, "{missed:?}");
}

#[test]
fn fixed_faults_raise_no_alarm() {
    for (name, verdicts) in judge_outputs("faults", [".ll", ".good.ll"], Effort::Quick) {
        assert!(verdicts.iter().all(|verdict| verdict.name() == "tested"), "{name}: {verdicts:?}");
    }
}

#[test]
fn a_hunt_reaches_the_vector_body_of_each_kernel() {
    for (name, verdicts) in judge_outputs("kernels", [".src.ll", ".tgt.ll"], Effort::Quick) {
        let is_covered = |verdict: &Verdict| match verdict {
            Verdict::Tested { unreached, .. } => {
                !unreached.iter().any(|block| block.contains("vector.body"))
            }
            _ => false,
        };
        assert!(verdicts.iter().all(is_covered), "{name}: {verdicts:?}");
    }
}
