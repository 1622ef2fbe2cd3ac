//! Takes a given module apart into one program for each of its functions.

use std::fmt;

use lanehunt_ir::{
    Cfg, Function, GlobalId, Linkage, LlvmVersion, MdOperand, Module, parse, print_module,
    print_type,
};
use serde::{Deserialize, Serialize};

use crate::trial::FUNCTION;

/// With its callees. A larger one would take the time of all the others.
const MOST_INSTRUCTIONS: usize = 10_000;

/// The given function that a program was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub file: String,
    pub function: String,
    /// Whether the program is a mutant, and not the function as it was given.
    pub mutated: bool,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mutant = if self.mutated { "a mutant of " } else { "" };
        write!(f, "{mutant}@{} in {}", self.function.escape_debug(), self.file)
    }
}

pub(super) struct Seed {
    pub origin: Origin,
    /// The triple and the data layout.
    pub machine: String,
    pub has_loop: bool,
    pub has_callee: bool,
    /// Text takes far less memory than a module, and is quick to read again.
    pub text: String,
}

/// The seed of each function that `module` defines, or why it has none.
pub(super) fn split(file: &str, mut module: Module) -> Vec<Result<Seed, String>> {
    drop_linking_details(&mut module);
    let machine = format!("{:?} {}", module.triple, module.layout.text());
    let seed = |(id, body): (GlobalId, &Function)| {
        let cfg = Cfg::new(body);
        let leads_back =
            |&block: &_| body.successors(block).iter().any(|&to| cfg.dominates(to, block));
        let has_loop = cfg.reverse_post_order().iter().any(leads_back);
        let mut callees =
            body.body().filter_map(|(_, it)| module.globals[module.callee(it)?].function());
        let has_callee = callees.any(|callee| !callee.is_declaration());
        let function = module.globals[id].name.to_string();
        let origin = Origin { file: file.to_owned(), function, mutated: false };
        match text_of(&module, id) {
            Ok(text) => Ok(Seed { origin, machine: machine.clone(), has_loop, has_callee, text }),
            Err(reason) => Err(format!("{origin}: {reason}")),
        }
    };
    module.definitions().map(seed).collect()
}

/// Leaves out what is there for the linker, and would keep programs from sharing a module.
fn drop_linking_details(module: &mut Module) {
    module.source_filename = None;
    module.assembly.clear();
    module.comdats.clear();
    for global in module.globals.values_mut() {
        global.comdat = None;
        if global.function().is_some_and(Function::is_declaration) {
            global.metadata.0.retain(|(kind, _)| kind != "dbg");
        }
    }
    let debug_version = MdOperand::String("Debug Info Version".into());
    for (_, nodes) in &mut module.named_metadata {
        nodes.retain(|&node| module.metadata[node].operands().contains(&debug_version));
    }
    module.named_metadata.retain(|(_, nodes)| !nodes.is_empty());
}

fn text_of(module: &Module, function: GlobalId) -> Result<String, String> {
    let mut part = module.extract(function);
    if part.definitions().map(|(_, it)| it.insts.len()).sum::<usize>() > MOST_INSTRUCTIONS {
        return Err(format!("with its callees it is past {MOST_INSTRUCTIONS} instructions"));
    }
    let root = part.find(&module.globals[function].name).expect("it was extracted");
    // Without its callers, a pass could delete it.
    part.globals[root].linkage = Linkage::External;
    // Only programs with plain names can share a module.
    let is_plain = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-$".contains(c))
    };
    let mut unused = (0..).map(|n| format!("given.{n}")).filter(|it| module.find(it).is_none());
    part.rename_globals(|id, global| match id == root {
        true => Some(FUNCTION.into()),
        false if global.name != FUNCTION && is_plain(&global.name) => None,
        false => unused.next().map(Into::into),
    });
    let mut text = print_module(&part, LlvmVersion::LATEST);
    for (number, (ty, _)) in part.types.named_structs().enumerate() {
        let name = print_type(&part.types, ty);
        if name.starts_with("%\"") {
            text = text.replace(&name, &format!("%given.type.{number}"));
        }
    }
    parse(&text).map_err(|error| format!("it cannot stand alone: {}", error.message))?;
    Ok(text)
}
