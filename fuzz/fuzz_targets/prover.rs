#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lanehunt_hunt::audit::prover(bytes));
