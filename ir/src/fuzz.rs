//! The body of the `parse` fuzz target.

use crate::{LlvmVersion, print_inst, print_module, same_structure, verify};

/// Reads `bytes` as a module. Panics if a module that passes the type checker does not survive
/// printing and extraction.
pub fn parse(bytes: &[u8]) {
    let source = String::from_utf8_lossy(bytes);
    let module = match crate::parse(&source) {
        Ok(module) => module,
        Err(error) => return assert_eq!(error.render("input", &source).lines().count(), 3),
    };
    let printed = print_module(&module, LlvmVersion::LATEST);
    print_module(&module, LlvmVersion(15));
    if let Err(error) = verify(&module) {
        return assert!(error.render("input", &source).contains("error: "));
    }
    let again =
        crate::parse(&printed).unwrap_or_else(|e| panic!("{}", e.render("printed", &printed)));
    // The `inrange` of LLVM 18 and before has no spelling in later releases.
    let is_same = same_structure(&module, &again) || source.contains("inrange");
    assert!(is_same, "printing changed the module:\n{printed}");
    if let Some((id, function)) = module.definitions().last() {
        assert_eq!(verify(&module.extract(id)), Ok(()));
        let (first, _) = function.body().next().expect("a block has a terminator");
        assert!(!print_inst(&module, function, first).is_empty());
    }
}
