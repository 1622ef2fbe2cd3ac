//! Tells access patterns and VPlan recipes from the code that LLVM 22's loop vectorizer emits.

mod vector_loop;

use lanehunt_ir::{BinOp, Inst, Op, StructBody, Type, TypeId, parse};

use self::vector_loop::{Access, VectorLoop};

type Rule = (&'static str, fn(&VectorLoop) -> bool);

const RULES: &[Rule] = &[
    ("uniform load", |l| l.accesses(|a| !a.writes && a.uniform && !a.masked)),
    ("uniform load, masked", |l| l.accesses(|a| !a.writes && a.uniform && a.masked)),
    ("uniform store", |l| l.accesses(|a| a.writes && a.uniform && !a.masked)),
    ("uniform store, masked", |l| l.accesses(|a| a.writes && a.uniform && a.masked)),
    ("consecutive load", |l| l.accesses(|a| !a.writes && a.wide && !a.grouped)),
    ("consecutive store", |l| l.accesses(|a| a.writes && a.wide && !a.grouped)),
    ("consecutive, masked", |l| l.accesses(|a| a.wide && !a.grouped && a.masked)),
    ("reverse", |l| l.names("reverse") || l.names("vp.reverse")),
    ("constant stride, lane by lane", |l| strided(l, true)),
    ("run-time stride, lane by lane", |l| strided(l, false)),
    ("interleaved load, full", |l| l.any(|inst| coverage(l, inst) == Some(true))),
    ("interleaved load, with gaps", |l| l.any(|inst| coverage(l, inst) == Some(false))),
    ("interleaved store", |l| l.accesses(|a| a.writes && a.grouped && !a.masked)),
    ("interleaved, masked", |l| l.accesses(|a| a.grouped && a.masked)),
    ("interleaved, scalable", |l| l.calls("vector.deinterleave") || l.calls("vector.interleave")),
    ("array of complex numbers", |l| structs(l, is_complex)),
    ("array of nested structs", |l| structs(l, is_nested)),
    ("array of padded structs", |l| structs(l, is_padded)),
    ("array of packed structs", |l| structs(l, |_, _, body| body.packed)),
    ("indirect load", |l| l.accesses(|a| !a.writes && is_indirect(l, a))),
    ("indirect store", |l| l.accesses(|a| a.writes && is_indirect(l, a))),
    ("gather", |l| l.calls("masked.gather") || l.calls("vp.gather")),
    ("scatter", |l| l.calls("masked.scatter") || l.calls("vp.scatter")),
    ("histogram", |l| l.calls("experimental.vector.histogram")),
    ("widened arithmetic", |l| l.widens(|op| matches!(op, Op::Binary(_) | Op::FNeg))),
    ("widened compare", |l| l.widens(|op| matches!(op, Op::ICmp(_) | Op::FCmp(_)))),
    ("widened cast", |l| l.widens(|op| matches!(op, Op::Cast(_)))),
    ("widened call", |l| l.any(|inst| l.is_vector(inst.ty) && l.is_arithmetic_call(inst))),
    ("widened select", |l| l.widens(|op| *op == Op::Select)),
    ("widened GEP", |l| l.widens(|op| matches!(op, Op::Gep { .. }))),
    ("widened freeze", |l| l.widens(|op| *op == Op::Freeze)),
    ("replicated arithmetic", |l| {
        l.replicates(|op| matches!(op, Op::Binary(op) if !matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul)))
    }),
    ("replicated compare", |l| l.replicates(|op| matches!(op, Op::ICmp(_) | Op::FCmp(_)))),
    ("replicated cast", |l| l.replicates(|op| matches!(op, Op::Cast(_)))),
    ("replicated call", |l| l.any(|inst| !l.is_vector(inst.ty) && l.is_arithmetic_call(inst))),
    ("replicated select", |l| l.replicates(|op| *op == Op::Select)),
    ("replicated GEP", |l| l.accesses(|a| !a.wide && !a.uniform && l.is_scalar_gep(a.pointer))),
    ("replicated freeze", |l| l.replicates(|op| *op == Op::Freeze)),
    ("predicated load", |l| l.has_block("pred.load.if")),
    ("predicated store", |l| l.has_block("pred.store.if")),
    ("predicated division", |l| {
        ["udiv", "sdiv", "urem", "srem"].iter().any(|op| l.has_block(&format!("pred.{op}")))
    }),
    ("blend", |l| l.names("predphi")),
    ("first-order recurrence", |l| l.names("vector.recur")),
    ("integer induction", |l| induction(l, |ty| matches!(ty, Type::Int(_)))),
    ("narrow or truncated induction", |l| induction(l, |ty| matches!(ty, Type::Int(..64)))),
    ("float induction", |l| induction(l, |ty| matches!(ty, Type::Float(_)))),
    ("pointer induction", |l| l.names("pointer.phi")),
    ("derived induction", |l| l.names("offset.idx") || l.names("next.gep")),
    ("reduction", |l| l.any(|inst| l.is_named(inst, "vec.phi") && l.is_vector(inst.ty))),
    ("reduction in the loop", |l| {
        l.any(|inst| l.is_named(inst, "vec.phi") && !l.is_vector(inst.ty))
    }),
    ("ordered reduction", |l| {
        l.any(|inst| l.callee(inst).contains("reduce.fadd") && inst.flags.is_empty())
    }),
    ("partial reduction", |l| l.calls("vector.partial.reduce")),
    ("find-last reduction", |l| l.text.contains("%rdx.select.cmp")),
    ("any-of reduction", |l| l.text.contains("%rdx.select") && l.text.contains("reduce.or.")),
    ("active lane mask", |l| l.calls("get.active.lane.mask")),
    ("explicit vector length", |l| l.calls("experimental.get.vector.length")),
    ("scalable vectors", |l| l.text.contains("<vscale x")),
    ("early exit", |l| l.has_block("vector.early.exit")),
    ("vector epilogue", |l| l.has_block("vec.epilog.vector.body")),
    ("run-time alias check", |l| l.has_block("vector.memcheck")),
    ("run-time stride or wrap check", |l| l.has_block("vector.scevcheck")),
];

/// How many of these modules have a vector loop, and how many of those have each kind of code.
pub fn count(outputs: impl Iterator<Item = String>) -> (usize, Vec<(&'static str, usize)>) {
    let mut counts: Vec<_> = RULES.iter().map(|&(name, _)| (name, 0)).collect();
    let mut loops = 0;
    for text in outputs {
        let module = parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let Some(vector_loop) = VectorLoop::find(&module, &text) else { continue };
        loops += 1;
        for ((_, count), (_, holds)) in counts.iter_mut().zip(RULES) {
            *count += usize::from(holds(&vector_loop));
        }
    }
    (loops, counts)
}

fn is_indirect(l: &VectorLoop, access: &Access) -> bool {
    !access.uniform
        && l.feeds(access.pointer, |inst| {
            matches!(inst.op, Op::Load(_))
                || ["load", "gather"].iter().any(|it| l.callee(inst).contains(it))
        })
}

fn strided(l: &VectorLoop, constant: bool) -> bool {
    let scales = |inst: &Inst| {
        let is_constant = |&operand| l.module.as_constant(operand).is_some();
        matches!(inst.op, Op::Binary(BinOp::Mul | BinOp::Shl))
            && inst.operands.iter().any(is_constant) == constant
    };
    l.accesses(|a| !a.wide && !a.uniform && !is_indirect(l, a) && l.feeds(a.pointer, scales))
}

/// Whether all the lanes of a fixed interleaved load are used, if `load` is one.
fn coverage(l: &VectorLoop, load: &Inst) -> Option<bool> {
    let lanes = |ty: TypeId| match l.module.types[ty] {
        Type::Vector { lanes, scalable: false, .. } => lanes,
        _ => 0,
    };
    if !l.is_named(load, "wide.") {
        return None;
    }
    let members = l.users(load).filter(|user| l.is_named(user, "strided.vec"));
    let used: u32 = members.map(|member| lanes(member.ty)).sum();
    (used > 0).then(|| used == lanes(load.ty))
}

fn induction(l: &VectorLoop, is_wanted: fn(&Type) -> bool) -> bool {
    let types = &l.module.types;
    l.any(|inst| l.is_named(inst, "vec.ind") && is_wanted(&types[types.scalar(inst.ty)]))
}

fn structs(l: &VectorLoop, is_wanted: fn(&VectorLoop, TypeId, &StructBody) -> bool) -> bool {
    l.any(|inst| {
        let Op::Gep { source } = inst.op else { return false };
        let ty = match l.module.types[source] {
            Type::Array { element, .. } => element,
            _ => source,
        };
        l.module.types.struct_body(ty).is_some_and(|body| is_wanted(l, ty, body))
    })
}

fn is_complex(l: &VectorLoop, _: TypeId, body: &StructBody) -> bool {
    let types = &l.module.types;
    match body.fields[..] {
        [only] => types.struct_body(only).is_some_and(|inner| is_complex(l, only, inner)),
        [real, imaginary] => real == imaginary && matches!(types[real], Type::Float(_)),
        _ => false,
    }
}

fn is_nested(l: &VectorLoop, _: TypeId, body: &StructBody) -> bool {
    body.fields.iter().any(|&field| l.module.types.member(field, 0).is_some())
}

fn is_padded(l: &VectorLoop, ty: TypeId, body: &StructBody) -> bool {
    let size = |&ty: &TypeId| l.module.layout.alloc_size(&l.module.types, ty).unwrap().at(1);
    body.fields.iter().map(size).sum::<u64>() < size(&ty)
}
