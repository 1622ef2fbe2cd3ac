//! The reducer under predicates that need no LLVM.

use std::convert::Infallible;

use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::{LlvmVersion, Module, parse, verify};
use lanehunt_reduce::{Candidate, Depth, Predicate, reduce};

/// Holds of a module whose text has all these pieces.
struct Has<'a> {
    pieces: &'a [&'a str],
    batch_size: usize,
    batches: usize,
}

impl Predicate for Has<'_> {
    type Evidence = ();
    type Error = Infallible;

    fn version(&self) -> LlvmVersion {
        LlvmVersion::LATEST
    }

    fn batch_size(&self, _: usize) -> usize {
        self.batch_size
    }

    fn test(&mut self, candidates: &[Candidate]) -> Result<Vec<Option<()>>, Infallible> {
        self.batches += 1;
        let holds = |Candidate { text, .. }: &Candidate| {
            let module = parse(text).unwrap_or_else(|error| panic!("{error:?} in\n{text}"));
            verify(&module).unwrap_or_else(|error| panic!("{error} in\n{text}"));
            self.pieces.iter().all(|piece| text.contains(piece)).then_some(())
        };
        Ok(candidates.iter().map(holds).collect())
    }
}

/// The result, and how many batches it took.
fn keeping(module: Module, pieces: &[&str], batch_size: usize) -> (Candidate, usize) {
    let mut predicate = Has { pieces, batch_size, batches: 0 };
    let Ok(best) = reduce(module, Depth::Full, &mut predicate);
    (best, predicate.batches)
}

#[test]
fn generated_programs_come_down_to_what_is_asked_for_and_stay_there() {
    let (mut reduced, mut batches) = (0, [0, 0]);
    for (target, index) in Target::ALL.into_iter().flat_map(|it| (0..25).map(move |at| (it, at))) {
        let module = from_seed(target, LlvmVersion::LATEST, 1, index).module;
        let pieces = ["= add ", "= load "];
        let text = Candidate::new(module.clone(), LlvmVersion::LATEST).text;
        if !pieces.iter().all(|piece| text.contains(piece)) {
            continue;
        }
        reduced += 1;
        for (size, total) in [1, 16].into_iter().zip(&mut batches) {
            let (best, count) = keeping(module.clone(), &pieces, size);
            *total += count;
            assert!(best.instructions() <= 12, "{target} {index}:\n{}", best.text);
            assert_eq!(keeping(module.clone(), &pieces, size).0.text, best.text);
            assert_eq!(keeping(best.module, &pieces, size).0.text, best.text);
        }
    }
    assert!(reduced >= 20 && batches[1] < batches[0], "{reduced} programs, {batches:?}");
}

#[test]
fn values_become_arguments_through_calls_and_get_tidy_names() {
    let module = parse(
        "@table = internal global [2 x i32] [i32 7, i32 9]\n\
         define internal fastcc i32 @helper(i32 %unused) nounwind {\n\
           %a = load i32, ptr @table\n  %b = xor i32 %a, undef\n  %c = udiv exact i32 %b, 1000\n\
           ret i32 %c\n}\n\
         define i32 @main() {\n  %r = call fastcc i32 @helper(i32 1)\n  ret i32 %r\n}\n",
    );
    let (best, _) = keeping(module.unwrap(), &["= udiv", "call "], 1);
    assert_eq!(
        best.text.trim(),
        "define i32 @f0(i32 %x) {\nentry:\n  %udiv = udiv i32 %x, 2\n  ret i32 %udiv\n}\n\n\
         define void @f1(i32 %x) {\nentry:\n  %call = call i32 @f0(i32 %x)\n  ret void\n}"
    );
}

#[test]
fn exceptions_atomics_assembly_and_debug_info_go_unless_they_are_needed() {
    for fixture in ["common.ll", "latest.ll"] {
        let path = format!("{}/../ir/tests/fixtures/{fixture}", env!("CARGO_MANIFEST_DIR"));
        let module = parse(&std::fs::read_to_string(path).unwrap()).unwrap();
        let text = Candidate::new(module.clone(), LlvmVersion::LATEST).text;
        let pieces =
            ["= landingpad", "= cmpxchg", " asm ", "= va_arg", "#dbg_value", "= getelementptr"];
        let pieces: Vec<_> = pieces.into_iter().filter(|piece| text.contains(piece)).collect();
        assert!(!pieces.is_empty());
        for piece in pieces {
            let (best, _) = keeping(module.clone(), &[piece], 4);
            assert!(best.instructions() <= 6, "{piece}:\n{}", best.text);
        }
    }
}
