use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::LlvmVersion;
use lanehunt_refine::{Effort, pair_by_name};

use crate::judge;

#[test]
fn a_generated_program_refines_itself_the_same_way_each_time() {
    for target in Target::ALL {
        let mut tested = 0;
        for index in 0..200 {
            let program = from_seed(target, LlvmVersion::LATEST, 1, index);
            let pairs = pair_by_name(&program.module, &program.module).unwrap();
            let pair = *pairs.iter().find(|pair| pair.source.name() == "f").unwrap();
            let judgement = judge(&pair, Effort::Quick);
            assert!(!judgement.verdict.is_fault(), "{target} {index}: {judgement}");
            tested += u32::from(judgement.verdict.name() == "tested");
            if index < 20 {
                assert_eq!(judge(&pair, Effort::Quick), judgement);
            }
        }
        assert!(tested >= 198, "{target}: {tested} tested");
    }
}
