mod errors;
mod layout;
mod llvm;
mod properties;
mod reading;

use lanehunt_ir::{LlvmVersion, Module, parse, print_module, verify};

const COMMON: &str = include_str!("../fixtures/common.ll");
const LATEST: &str = include_str!("../fixtures/latest.ll");
const TYPED_POINTERS: &str = include_str!("../fixtures/typed_pointers.ll");
const FIXTURES: [&str; 3] = [COMMON, LATEST, TYPED_POINTERS];

fn read(source: &str) -> Module {
    let module = parse(source).unwrap_or_else(|error| panic!("{}", error.render("test", source)));
    verify(&module).unwrap_or_else(|error| panic!("{}", error.render("test", source)));
    module
}

fn reprint(source: &str, version: u32) -> String {
    print_module(&read(source), LlvmVersion(version))
}
