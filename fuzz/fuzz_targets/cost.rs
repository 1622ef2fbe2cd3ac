#![no_main]

use lanehunt_hunt::fuzz::{Target, run};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(Target::Cost, bytes));
