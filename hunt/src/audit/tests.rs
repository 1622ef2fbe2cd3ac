//! `LANEHUNT_PROGRAMS`, `LANEHUNT_INPUTS` and `LANEHUNT_SEED` make a longer or a different run.

use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::{LlvmVersion, parse};
use lanehunt_passes::{Lli, Llvm};
use lanehunt_refine::{Examiner, Options, Pair, Samples, Subject, Verdict, check};

use super::{Auditor, Specimen, interpreter, operations, prover};
use crate::referee::Referee;
use crate::report::Report;
use crate::{Finding, Opinion, Stance};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Each with a seed of its own.
fn specimens(target: Target, programs: u64) -> impl Iterator<Item = (Specimen, u64)> {
    let (seed, mut runner) = (setting("LANEHUNT_SEED", 0), Auditor::new().unwrap().runner);
    (0..setting("LANEHUNT_PROGRAMS", programs)).map(move |index| {
        let program = from_seed(target, LlvmVersion::LATEST, seed, index);
        (Specimen::new(&mut runner, target, program).unwrap(), seed << 32 | index)
    })
}

fn lli() -> Referee {
    Referee::Lli(Lli::of(&Llvm::of_toolchain().unwrap()).expect("the tests need lli"))
}

fn every_referee() -> impl Iterator<Item = Referee> {
    Referee::built_in().into_iter().chain([lli()])
}

fn agrees_with_the_interpreter(referee: &Referee, programs: u64) {
    let (inputs, mut disagreements) = (setting("LANEHUNT_INPUTS", 16) as u32, Vec::new());
    for target in [Target::Slp, Target::Lv, Target::Gep, Target::Inline] {
        let mut tally = interpreter::Tally::default();
        specimens(target, programs).for_each(|(it, seed)| tally.add(referee, &it, seed, inputs));
        let ([sources, outputs], left_out) = (tally.compared, tally.left_out.values().sum::<u64>());
        println!(
            "{referee}, {target}: {sources} runs of programs and {outputs} of outputs, {left_out} left out"
        );
        tally.left_out.iter().for_each(|(reason, runs)| println!("{runs:>10}  {reason}"));
        disagreements.append(&mut tally.disagreements);
        assert!(outputs > 0 && sources + outputs > left_out, "too little was compared");
    }
    disagreements.sort_by_key(String::len);
    assert!(
        disagreements.is_empty(),
        "in {} modules:\n{}",
        disagreements.len(),
        disagreements.join("\n")
    );
}

#[cfg(feature = "cranelift")]
#[test]
fn cranelift_agrees_with_the_interpreter() {
    agrees_with_the_interpreter(&Referee::Cranelift, 100);
}

#[test]
fn lli_agrees_with_the_interpreter() {
    agrees_with_the_interpreter(&lli(), 10);
}

/// What the generators and the passes seldom or never write.
#[test]
fn every_referee_agrees_on_each_operation() {
    let module = parse(&operations::module()).unwrap();
    lanehunt_ir::verify(&module).unwrap();
    let mut disagreements = Vec::new();
    for (id, _) in module.definitions() {
        let own = module.extract(id);
        let subject = Subject::find(&own, &module.globals[id].name).unwrap();
        let pair = Pair { source: subject, target: subject };
        let samples =
            Samples::draw(pair, setting("LANEHUNT_SEED", 0), setting("LANEHUNT_INPUTS", 48) as u32);
        for referee in every_referee() {
            let mut tally = interpreter::Tally::default();
            let compared = tally.compare(&referee, pair, [subject; 2], &samples);
            if compared == 0 {
                disagreements.push(format!(
                    "{referee} ran no @{}: {:?}",
                    subject.name(),
                    tally.left_out
                ));
            }
            disagreements.append(&mut tally.disagreements);
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

/// Arithmetic may pass a signalling NaN on, as Cranelift's `fmax` does, and `minnum` may heed that.
#[test]
fn minnum_is_certain_of_a_computed_nan_only_if_that_cannot_signal() {
    for (nan, is_open) in [("0x7FF0000000000001", true), ("0x7FF8000000000000", false)] {
        let text = format!(
            "define double @f() {{
               %nan = call double @llvm.maximum.f64(double {nan}, double 0.0)
               %least = call double @llvm.minnum.f64(double %nan, double 1.0)
               ret double %least
             }}"
        );
        let module = parse(&text).unwrap();
        let f = Subject::find(&module, "f").unwrap();
        let pair = Pair { source: f, target: f };
        let question = Examiner::new(pair, f, 1).ask(&Samples::draw(pair, 0, 1).inputs[0]).unwrap();
        assert_eq!(question.expected.is_vacuous(), is_open);
    }
}

const VARIANTS: &str = "
define i8 @right(ptr %p, i8 %x) { store i8 %x, ptr %p  ret i8 %x }
define i8 @result(ptr %p, i8 %x) { store i8 %x, ptr %p  %y = xor i8 %x, 1  ret i8 %y }
define i8 @memory(ptr %p, i8 %x) { %y = xor i8 %x, 1  store i8 %y, ptr %p  ret i8 %x }
define i8 @stops(ptr %p, i8 %x) { store i8 %x, ptr inttoptr (i64 8 to ptr)  ret i8 %x }
";

#[test]
fn a_referee_that_runs_another_function_disagrees() {
    let module = parse(VARIANTS).unwrap();
    let subject = |name| Subject::find(&module, name).unwrap();
    let pair = Pair { source: subject("right"), target: subject("right") };
    let samples = Samples::draw(pair, 0, 8);
    for referee in every_referee() {
        for (played, sign) in
            [("result", "of the result"), ("memory", "memory at"), ("stops", "stopped at")]
        {
            let mut tally = interpreter::Tally::default();
            tally.compare(&referee, pair, [pair.source, subject(played)], &samples);
            assert!(tally.disagreements.concat().contains(sign), "{referee} on @{played}");
        }
    }
}

#[test]
fn a_second_opinion_needs_both_sides_right_and_a_difference() {
    let module = parse(VARIANTS).unwrap();
    let [right, result, memory] =
        ["right", "result", "memory"].map(|it| Subject::find(&module, it).unwrap());
    for (referee, target) in every_referee().flat_map(|it| [(it.clone(), result), (it, memory)]) {
        let pair = Pair { source: right, target };
        let verdict = check(&pair, &Options::default()).verdict;
        let Verdict::Miscompile(fault) = &verdict else { panic!("{verdict}") };
        let stance = |pair, played| referee.opinion(pair, played, &fault.witness).stance;
        assert_eq!(stance(pair, [right, target]), Stance::Agrees);
        assert_eq!(stance(pair, [right, right]), Stance::Disagrees);
        assert_eq!(stance(pair, [target, target]), Stance::Disagrees);
        assert_eq!(stance(Pair { target: right, ..pair }, [right, right]), Stance::Unable);
        assert!(prover::contradict(&Verdict::Proved { queries: 0 }, &verdict));
    }
}

#[test]
fn a_report_opens_with_a_disagreement() {
    let mut finding =
        Finding::load("../corpora/known/slp-miscompile-27f91731d6f8".as_ref()).unwrap();
    let mut report = |stance| {
        finding.second_opinion =
            Some(Opinion { referee: "lli".into(), stance, detail: "why".into() });
        let flags = &Default::default();
        Report { finding: &finding, flags, source: "", target: None, demo: None }.to_string()
    };
    assert!(report(Stance::Disagrees).lines().take(5).any(|it| it.contains(Finding::DISPUTED)));
    let unable = report(Stance::Unable);
    assert!(unable.contains("lli could not tell: why") && !unable.contains(Finding::DISPUTED));
}

#[test]
fn a_referee_names_what_it_does_not_cover() {
    let module = parse(
        "define i8 @plain(i8 %x) { ret i8 %x }
         define i8 @odd(i8 %x) { call void asm \"nop\", \"\"()  ret i8 %x }",
    );
    let module = module.unwrap();
    let [plain, odd] = ["plain", "odd"].map(|it| Subject::find(&module, it).unwrap());
    let pair = Pair { source: plain, target: plain };
    for referee in every_referee() {
        let mut tally = interpreter::Tally::default();
        assert_eq!(tally.compare(&referee, pair, [plain, odd], &Samples::draw(pair, 0, 4)), 0);
        assert!(tally.left_out.keys().any(|it| it.contains("inline assembly")), "{referee}");
    }
}

#[test]
fn no_run_contradicts_the_prover() {
    for (target, programs) in [(Target::Slp, 150), (Target::Lv, 25), (Target::Gep, 60)] {
        let mut tally = prover::Tally::default();
        specimens(target, programs).for_each(|(specimen, seed)| tally.add(&specimen, seed));
        println!("{target} (planted, prover, runs): {:?}", tally.verdicts);
        assert!(tally.contradictions.is_empty(), "{}", tally.contradictions.join("\n"));
        let has = |planted, proof| tally.verdicts.keys().any(|it| (it.0, it.1) == (planted, proof));
        assert!((has(false, "proved") || has(false, "bounded")) && has(true, "miscompile"));
    }
}
