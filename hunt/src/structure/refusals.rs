//! Calls that must stay calls.
//!
//! An inliner prunes only the bodies that it copies. So a function that has fewer calls of a callee
//! than it started with has had that callee inlined.

use lanehunt_ir::{Call, Cfg, ConstKind, Function, Global, Inst, Module, Op};
use rustc_hash::FxHashMap;

use super::Complaint;

/// The attributes with which MLIR's `isLegalToInline` refuses a callee, and LLVM may not.
const REFUSED_BY_MLIR: [&str; 4] =
    ["noduplicate", "presplitcoroutine", "returns_twice", "strictfp"];

/// A callee that `before` had to keep calling, and `after` calls too seldom.
pub(super) fn inlined(
    (source, before): (&Module, &Function),
    (target, after): (&Module, &Function),
    is_mlir: bool,
) -> Option<Complaint> {
    let mut left = FxHashMap::<&str, u32>::default();
    for (_, callee) in after.body().filter_map(|(_, inst)| direct_call(target, inst)) {
        *left.entry(&callee.name).or_default() += 1;
    }
    let cfg = Cfg::new(before);
    let blocks = before.order.iter().filter(|&&block| cfg.is_reachable(block));
    blocks.flat_map(|&block| &before.blocks[block].insts).find_map(|&inst| {
        let (call, callee) = direct_call(source, &before.insts[inst])?;
        let reason = refusal(source, call, callee, is_mlir)?;
        let left = left.entry(&callee.name).or_default();
        let is_missing = *left == 0;
        *left = left.saturating_sub(1);
        is_missing.then(|| Complaint {
            what: format!("inlined {reason}"),
            place: lanehunt_ir::print_inst(source, before, inst),
        })
    })
}

fn direct_call<'m>(module: &'m Module, inst: &'m Inst) -> Option<(&'m Call, &'m Global)> {
    let Op::Call(call) = &inst.op else { return None };
    Some((call, &module.globals[module.as_global(inst.operands[0])?]))
}

fn refusal(module: &Module, call: &Call, global: &Global, is_mlir: bool) -> Option<String> {
    let callee = global.function().filter(|callee| !callee.is_declaration())?;
    let (site, own) = (&call.attrs.function, &callee.attrs.function);
    // LLVM looks only at the blocks that the arguments leave alive, and the entry always is, up to
    // the first call that it may have inlined already.
    let entry = callee.blocks[callee.order[0]].insts.iter();
    let is_declared =
        |(_, it): &(&Call, &Global)| it.function().is_some_and(Function::is_declaration);
    let mut first_calls =
        entry.filter_map(|&inst| direct_call(module, &callee.insts[inst])).take_while(is_declared);
    let returns_twice = |(call, callee): (&Call, &Global)| {
        call.invoke.is_none()
            && callee.function().is_some_and(|it| it.attrs.function.has("returns_twice"))
    };
    let reason = if own.has("noinline") && !site.has("alwaysinline") {
        "a `noinline` callee"
    } else if global.linkage.is_interposable()
        && !site.has("alwaysinline")
        && !own.has("alwaysinline")
    {
        "an interposable callee"
    } else if site.has("noinline") {
        "a `noinline` call"
    } else if callee.variadic
        && (is_mlir || first_calls.clone().any(|(_, it)| it.name.starts_with("llvm.va_start")))
    {
        "a variadic callee"
    } else if has_block_address(module, global, callee, is_mlir) {
        "a callee with a block whose address is taken"
    } else if !is_mlir {
        let is_exposed = !own.has("returns_twice") && first_calls.any(returns_twice);
        is_exposed.then_some("a callee that calls a `returns_twice` function")?
    } else if let Some(attribute) = REFUSED_BY_MLIR.iter().find(|attribute| own.has(attribute)) {
        return Some(format!("a `{attribute}` callee"));
    } else if callee.attrs.params.iter().any(|attrs| attrs.ty("inalloca").is_some()) {
        "a callee with an `inalloca` parameter"
    } else if callee.hooks.iter().any(|(keyword, _)| keyword == "personality") {
        "a callee with a personality"
    } else {
        return None;
    };
    Some(reason.to_owned())
}

/// Whether the callee uses the address of a block of its own. LLVM sees only those blocks that the
/// arguments leave alive, so for it the block must follow the entry at once.
fn has_block_address(module: &Module, global: &Global, callee: &Function, is_mlir: bool) -> bool {
    let mut operands = callee.body().flat_map(|(_, inst)| &inst.operands);
    operands.any(|&operand| {
        let Some(ConstKind::Opaque(text)) = module.as_constant(operand) else { return false };
        let names = |block| {
            let label = lanehunt_ir::print_block_label(callee, block);
            *text == format!("blockaddress(@{}, {label})", global.name)
        };
        match *callee.successors(callee.order[0]) {
            _ if is_mlir => callee.order.iter().copied().any(names),
            [next] => names(next),
            _ => false,
        }
    })
}
