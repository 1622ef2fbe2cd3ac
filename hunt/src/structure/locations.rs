//! Debug locations. LLVM's verifier checks that each chain of `inlinedAt` ends in the function that
//! holds it. This checks that its links are the source's own lines and calls.

use lanehunt_ir::{Function, Inst, MdBody, MdId, MdOperand, MdPiece, Module, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Complaint;

/// A subprogram is known by its first line, which survives any renaming.
type Subprogram = u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Location {
    line: u64,
    column: u64,
    subprogram: Subprogram,
}

#[derive(Default)]
pub(super) struct Known {
    locations: FxHashSet<Location>,
    /// What is called from each location, or has been inlined at it. `None` may be anything.
    callees: FxHashMap<Location, Vec<Option<Subprogram>>>,
}

impl Known {
    pub fn of(source: &Module) -> Self {
        let mut known = Self::default();
        for node in source.metadata.keys() {
            let mut chain = chain(source, node);
            let Some(inner) = chain.next() else { continue };
            known.locations.insert(inner);
            if let Some(site) = chain.next() {
                known.callees.entry(site).or_default().push(Some(inner.subprogram));
            }
        }
        for (_, inst) in source.definitions().flat_map(|(_, function)| function.body()) {
            if let Op::Call(_) = inst.op
                && let Some(site) = inst.metadata.get("dbg").and_then(|it| chain(source, it).next())
            {
                let callee = source.as_global(inst.operands[0]);
                let scope = callee.and_then(|callee| source.globals[callee].metadata.get("dbg"));
                known
                    .callees
                    .entry(site)
                    .or_default()
                    .push(scope.and_then(|it| subprogram(source, it)));
            }
        }
        known
    }

    /// A location in `function` that inlining cannot have made of the source's.
    pub fn stranger(&self, module: &Module, function: &Function) -> Option<Complaint> {
        if self.locations.is_empty() {
            return None;
        }
        function.body().find_map(|(id, inst)| {
            let what = locations_of(module, inst).find_map(|node| self.fault(module, node))?;
            Some(Complaint {
                what: what.into(),
                place: lanehunt_ir::print_inst(module, function, id),
            })
        })
    }

    fn fault(&self, module: &Module, node: MdId) -> Option<&'static str> {
        let is_called = |(inner, site): (Location, Location)| {
            let mut callees = self.callees.get(&site).into_iter().flatten();
            site.line == 0 || callees.any(|it| it.is_none_or(|it| it == inner.subprogram))
        };
        // Line 0 says that no line fits, and the inliner's own code may take a function's first line.
        let is_known =
            |it: Location| it.line == 0 || it.line == it.subprogram || self.locations.contains(&it);
        if !chain(module, node).all(is_known) {
            Some("a debug location is none of the source's")
        } else if !chain(module, node).zip(chain(module, node).skip(1)).all(is_called) {
            Some("a debug location is inlined at no call of its function")
        } else {
            None
        }
    }
}

/// An instruction's own, and the start and end in its loop annotation, among other nodes.
fn locations_of(module: &Module, inst: &Inst) -> impl Iterator<Item = MdId> {
    let annotation = inst.metadata.get("llvm.loop").into_iter();
    let of_loop = annotation.flat_map(|node| module.metadata[node].operands()).filter_map(as_node);
    inst.metadata.get("dbg").into_iter().chain(of_loop)
}

/// A location, and then each call that it is inlined at. Nothing for any other node.
fn chain(module: &Module, node: MdId) -> impl Iterator<Item = Location> {
    links(module, node, "inlinedAt:").map_while(|node| {
        Some(Location {
            line: is(module, node, "!DILocation(").then(|| number(module, node, "line: "))?,
            column: number(module, node, "column: "),
            subprogram: subprogram(module, node)?,
        })
    })
}

fn subprogram(module: &Module, scope: MdId) -> Option<Subprogram> {
    let node = links(module, scope, "scope:").find(|&node| is(module, node, "!DISubprogram("))?;
    Some(number(module, node, " line: "))
}

/// `node`, what its `field` names, and so on. A circle ends too.
fn links(module: &Module, node: MdId, field: &str) -> impl Iterator<Item = MdId> {
    let next = move |&node: &MdId| {
        pieces(module, node).windows(2).find_map(|pair| match pair {
            [MdPiece::Text(text), MdPiece::Operand(operand)]
                if text.trim_end().ends_with(field) =>
            {
                as_node(operand)
            }
            _ => None,
        })
    };
    std::iter::successors(Some(node), next).take(lanehunt_ir::MAX_NESTING)
}

fn is(module: &Module, node: MdId, kind: &str) -> bool {
    matches!(pieces(module, node).first(), Some(MdPiece::Text(text)) if text.starts_with(kind))
}

/// A field that is left out is zero.
fn number(module: &Module, node: MdId, field: &str) -> u64 {
    let value = |piece: &MdPiece| {
        let MdPiece::Text(text) = piece else { return None };
        text.split_once(field)?.1.split([',', ')']).next()?.parse().ok()
    };
    pieces(module, node).iter().find_map(value).unwrap_or(0)
}

fn pieces(module: &Module, node: MdId) -> &[MdPiece] {
    match &module.metadata[node].body {
        MdBody::Specialized(pieces) => pieces,
        _ => &[],
    }
}

fn as_node(operand: &MdOperand) -> Option<MdId> {
    if let MdOperand::Node(node) = *operand { Some(node) } else { None }
}
