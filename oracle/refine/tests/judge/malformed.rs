//! Calls of intrinsics with the wrong types pass our type checker, and must not bring the judge down.

use lanehunt_refine::{Effort, pair_by_name};
use lanehunt_semantics::intrinsic_stems;

use crate::judge;

const TYPES: [&str; 12] = [
    "i1",
    "i32",
    "i128",
    "float",
    "ptr",
    "<2 x i1>",
    "<2 x i32>",
    "<4 x i32>",
    "<2 x float>",
    "<2 x ptr>",
    "{}",
    "{ <2 x i32>, <2 x i1> }",
];

#[test]
fn an_intrinsic_with_any_signature_is_never_a_panic_or_a_fault() {
    let mut stems: Vec<_> = intrinsic_stems().collect();
    stems.sort_unstable();
    let (mut rng, mut judged) = (fastrand::Rng::with_seed(1), 0);
    for stem in stems.iter().flat_map(|stem| [stem; 120]) {
        // Few types in one call, so that it often comes close to a real signature.
        let few: [_; 3] = std::array::from_fn(|_| TYPES[rng.usize(..TYPES.len())]);
        let types: Vec<_> = (0..rng.usize(..6)).map(|_| few[rng.usize(..5) / 2]).collect();
        let parameters = types.iter().enumerate().map(|(index, ty)| format!("{ty} %a{index}"));
        let parameters: Vec<_> = parameters.collect();
        let arguments = parameters.iter().zip(&types).map(|(parameter, ty)| match rng.u8(..3) {
            0 if ty.starts_with('i') => format!("{ty} {}", rng.i8(-1..=1)),
            _ => parameter.clone(),
        });
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        let (ret, name, result) =
            if rng.u8(..4) == 0 { ("void", "", "") } else { (few[rng.usize(..2)], "%r = ", "%r") };
        let text = format!(
            "define {ret} @f({}) {{\n{name}call {ret} @llvm.{stem}({arguments})\nret {ret} {result}\n}}",
            parameters.join(", ")
        );
        let parsed = lanehunt_ir::parse(&text).ok();
        let Some(module) = parsed.filter(|module| lanehunt_ir::verify(module).is_ok()) else {
            continue;
        };
        let pair = pair_by_name(&module, &module).unwrap()[0];
        let judgement =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| judge(&pair, Effort::Quick)));
        assert!(judgement.is_ok_and(|judgement| !judgement.verdict.is_fault()), "{text}");
        judged += 1;
    }
    assert!(judged > 10_000, "{judged}");
}
