//! Names that follow from what things are, so that nothing of the input's shows.

use lanehunt_ir::{Cfg, Function, Inst, Module, Name, Op, Type, TypeId};
use rustc_hash::FxHashMap;

/// What is renamed. LLVM knows library functions by name, and a fault may depend on any global's.
#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    All,
    /// All but the functions that are only declared.
    Defined,
    Local,
}

/// A stem that occurs once is its own name, and the others are numbered.
fn number(stems: Vec<&str>) -> std::vec::IntoIter<Name> {
    let mut counts = FxHashMap::<&str, (usize, usize)>::default();
    stems.iter().for_each(|stem| counts.entry(stem).or_default().0 += 1);
    let name = |&stem| {
        let (total, next) = counts.get_mut(&stem).expect("it was counted");
        *next += 1;
        if *total == 1 { Name::from(stem) } else { format!("{stem}{}", *next - 1).into() }
    };
    stems.iter().map(name).collect::<Vec<_>>().into_iter()
}

fn stem_of<'m>(module: &'m Module, inst: &'m Inst) -> &'m str {
    let callee = module.callee(inst).map(|callee| module.globals[callee].name.as_str());
    let words = callee.and_then(|name| name.strip_prefix("llvm.")).unwrap_or_default().split('.');
    // The words of an intrinsic's name end where those of its types begin.
    let words =
        words.take_while(|word| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase()));
    match inst.op {
        Op::Gep { .. } => "gep",
        Op::InsertElement | Op::InsertValue(_) => "insert",
        Op::ExtractElement | Op::ExtractValue(_) => "extract",
        Op::ShuffleVector => "shuffle",
        Op::Opaque(_) => "value",
        _ => words.last().unwrap_or(inst.op.keyword()),
    }
}

fn local_names(module: &Module, function: &Function) -> std::vec::IntoIter<Name> {
    let cfg = Cfg::new(function);
    let params = function.params.iter().map(|param| match module.types[param.ty] {
        Type::Ptr { .. } => "p",
        Type::Int(1) => "c",
        _ => "x",
    });
    let blocks = function.order.iter().map(|&block| match cfg.predecessors(block) {
        _ if block == function.order[0] => "entry",
        _ if !cfg.is_reachable(block) => "dead",
        from if from.iter().any(|&from| cfg.is_reachable(from) && cfg.dominates(block, from)) => {
            "loop"
        }
        _ if function.successors(block).is_empty() => "exit",
        _ => "bb",
    });
    let results = function.body().filter(|(_, inst)| inst.ty != TypeId::VOID);
    number(params.chain(blocks).chain(results.map(|(_, inst)| stem_of(module, inst))).collect())
}

pub fn tidy(original: &Module, names: Names) -> Module {
    let mut module = original.clone();
    for (id, function) in original.definitions() {
        let mut names = local_names(original, function);
        let own = module.globals[id].function_mut().expect("it is a copy");
        own.params.iter_mut().for_each(|param| param.name = names.next());
        function.order.iter().for_each(|&block| own.blocks[block].name = names.next());
        for (inst, _) in function.body().filter(|(_, inst)| inst.ty != TypeId::VOID) {
            own.insts[inst].name = names.next();
        }
    }
    let stem = |global: &lanehunt_ir::Global| match global.function() {
        _ if names == Names::Local || global.name.starts_with("llvm.") => None,
        Some(function) if function.is_declaration() => (names == Names::All).then_some("external"),
        Some(_) => Some("f"),
        None => Some("g"),
    };
    let mut new = number(original.globals.values().filter_map(stem).collect());
    module.rename_globals(|_, global| stem(global).and_then(|_| new.next()));
    module
}
