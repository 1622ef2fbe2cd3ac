//! The table of intrinsics: one entry each, with its signature and what it comes down to.

use std::sync::LazyLock;

use lanehunt_ir::{BinOp, IntPredicate};
use rustc_hash::FxHashMap;

use crate::lower::binary;
use crate::{BitOp, FloatOp, IntOp, LaneOp, LibraryFunction, NanRule, Rounding};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Intrinsic {
    Map(LaneOp),
    /// A map whose second argument says whether the edge case is poison.
    Abs,
    CountZeros(BitOp),
    IsFpClass,
    Compare,
    WithOverflow {
        op: IntOp,
        signed: bool,
    },
    Reduce(LaneOp),
    PartialReduce(LaneOp),
    Select {
        merge: bool,
    },
    Load(Layout),
    Store(Layout),
    Histogram(LaneOp),
    Reverse,
    /// The old `splice` takes a signed offset; the others count from the left or from the right.
    Splice {
        from_right: bool,
    },
    SpliceLengths,
    Interleave,
    Deinterleave,
    ExtractVector,
    InsertVector,
    Splat,
    VScale,
    StepVector,
    ActiveLaneMask,
    VectorLength,
    FirstNonZero,
    LastActive,
    Compress,
    DependenceMask {
        read_after_write: bool,
    },
    Copy {
        may_overlap: bool,
    },
    Fill,
    Lifetime {
        starts: bool,
    },
    StackSave,
    StackRestore,
    Assume,
    DeclareScope,
    Identity,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Contiguous,
    Compressed,
    Strided,
    Scattered,
}

/// A signature is a letter for the result, a colon, and a letter for each argument. The first `v`
/// is the intrinsic's main type, which other letters refer to.
///
/// | letter | type |
/// |---|---|
/// | `v`, `s` | the main type, and its element |
/// | `n`, `c` | any type with as many lanes, and `i1` lanes |
/// | `w` | any vector of the same element |
/// | `m`, `e` | the guard's mask and explicit length |
/// | `p`, `P` | a pointer, and one for each lane |
/// | `i`, `j`, `k` | a scalar integer, one of the same type as the last, and a constant one |
/// | `a` | a constant alignment, which LLVM 22 no longer has as an argument |
/// | `-`, `?`, `*` | void, anything, any arguments |
pub(crate) struct Entry {
    pub intrinsic: Intrinsic,
    pub signature: String,
}

/// Operations on lanes that are intrinsics by these names, and under `vp.` too.
fn lane_intrinsics() -> Vec<(&'static str, &'static str, Intrinsic)> {
    use Intrinsic::{CountZeros, Map};
    use LaneOp::*;
    let saturating = |op, signed| Map(Saturating { op, signed });
    let count = |op| Map(Count { op, zero_is_poison: false });
    let round = |mode| Map(Float(FloatOp::Round(mode)));
    let library = |function| Map(Float(FloatOp::Library(function)));
    let extremum = |greatest, nan| Map(FExtremum { greatest, nan });
    vec![
        ("smin", "v:vv", Map(Extremum(IntPredicate::Slt))),
        ("smax", "v:vv", Map(Extremum(IntPredicate::Sgt))),
        ("umin", "v:vv", Map(Extremum(IntPredicate::Ult))),
        ("umax", "v:vv", Map(Extremum(IntPredicate::Ugt))),
        ("abs", "v:vk", Intrinsic::Abs),
        ("sadd.sat", "v:vv", saturating(IntOp::Add, true)),
        ("uadd.sat", "v:vv", saturating(IntOp::Add, false)),
        ("ssub.sat", "v:vv", saturating(IntOp::Sub, true)),
        ("usub.sat", "v:vv", saturating(IntOp::Sub, false)),
        ("sshl.sat", "v:vv", saturating(IntOp::Shl, true)),
        ("ushl.sat", "v:vv", saturating(IntOp::Shl, false)),
        ("fshl", "v:vvv", Map(FunnelShift { left: true })),
        ("fshr", "v:vvv", Map(FunnelShift { left: false })),
        ("ctpop", "v:v", count(BitOp::CountOnes)),
        ("bswap", "v:v", count(BitOp::SwapBytes)),
        ("bitreverse", "v:v", count(BitOp::ReverseBits)),
        ("ctlz", "v:vk", CountZeros(BitOp::LeadingZeros)),
        ("cttz", "v:vk", CountZeros(BitOp::TrailingZeros)),
        ("scmp", "n:vv", Map(ThreeWay { signed: true })),
        ("ucmp", "n:vv", Map(ThreeWay { signed: false })),
        ("ptrmask", "v:vn", Map(PtrMask)),
        ("fabs", "v:v", Map(FAbs)),
        ("copysign", "v:vv", Map(CopySign)),
        ("sqrt", "v:v", Map(Float(FloatOp::Sqrt))),
        ("fma", "v:vvv", Map(Float(FloatOp::Fma))),
        ("fmuladd", "v:vvv", Map(FMulAdd)),
        ("canonicalize", "v:v", Map(FResize)),
        ("floor", "v:v", round(Rounding::Down)),
        ("ceil", "v:v", round(Rounding::Up)),
        ("round", "v:v", round(Rounding::NearestAway)),
        ("roundeven", "v:v", round(Rounding::NearestEven)),
        ("rint", "v:v", round(Rounding::NearestEven)),
        ("nearbyint", "v:v", round(Rounding::NearestEven)),
        ("minnum", "v:vv", extremum(false, NanRule::IgnoreQuiet)),
        ("maxnum", "v:vv", extremum(true, NanRule::IgnoreQuiet)),
        ("minimum", "v:vv", extremum(false, NanRule::Propagate)),
        ("maximum", "v:vv", extremum(true, NanRule::Propagate)),
        ("minimumnum", "v:vv", extremum(false, NanRule::Ignore)),
        ("maximumnum", "v:vv", extremum(true, NanRule::Ignore)),
        ("fptosi.sat", "n:v", Map(ToIntSaturating { signed: true })),
        ("fptoui.sat", "n:v", Map(ToIntSaturating { signed: false })),
        ("is.fpclass", "c:vk", Intrinsic::IsFpClass),
        ("sin", "v:v", library(LibraryFunction::Sin)),
        ("cos", "v:v", library(LibraryFunction::Cos)),
        ("tan", "v:v", library(LibraryFunction::Tan)),
        ("exp", "v:v", library(LibraryFunction::Exp)),
        ("exp2", "v:v", library(LibraryFunction::Exp2)),
        ("log", "v:v", library(LibraryFunction::Log)),
        ("log2", "v:v", library(LibraryFunction::Log2)),
        ("log10", "v:v", library(LibraryFunction::Log10)),
        ("pow", "v:vv", library(LibraryFunction::Pow)),
    ]
}

/// Instructions, which are intrinsics only under `vp.`.
fn predicated_instructions() -> Vec<(&'static str, &'static str, Intrinsic)> {
    use BinOp::*;
    use Intrinsic::Map;
    let binaries = [
        ("add", Add),
        ("sub", Sub),
        ("mul", Mul),
        ("udiv", UDiv),
        ("sdiv", SDiv),
        ("urem", URem),
        ("srem", SRem),
        ("shl", Shl),
        ("lshr", LShr),
        ("ashr", AShr),
        ("and", And),
        ("or", Or),
        ("xor", Xor),
        ("fadd", FAdd),
        ("fsub", FSub),
        ("fmul", FMul),
        ("fdiv", FDiv),
        ("frem", FRem),
    ];
    let casts = [
        ("trunc", LaneOp::Resize { signed: false }),
        ("zext", LaneOp::Resize { signed: false }),
        ("sext", LaneOp::Resize { signed: true }),
        ("ptrtoint", LaneOp::Resize { signed: false }),
        ("inttoptr", LaneOp::Resize { signed: false }),
        ("fptrunc", LaneOp::FResize),
        ("fpext", LaneOp::FResize),
        ("fptosi", LaneOp::ToInt { signed: true }),
        ("fptoui", LaneOp::ToInt { signed: false }),
        ("sitofp", LaneOp::FromInt { signed: true }),
        ("uitofp", LaneOp::FromInt { signed: false }),
    ];
    let mut entries = vec![
        ("fneg", "v:v", Map(LaneOp::FNeg)),
        ("roundtozero", "v:v", Map(LaneOp::Float(FloatOp::Round(Rounding::TowardZero)))),
        ("icmp", "c:vv?", Intrinsic::Compare),
        ("fcmp", "c:vv?", Intrinsic::Compare),
    ];
    entries.extend(binaries.map(|(name, op)| (name, "v:vv", Map(binary(op)))));
    entries.extend(casts.map(|(name, op)| (name, "n:v", Map(op))));
    entries
}

fn reductions() -> [(&'static str, LaneOp); 15] {
    let extremum = |greatest, nan| LaneOp::FExtremum { greatest, nan };
    [
        ("add", LaneOp::Int(IntOp::Add)),
        ("mul", LaneOp::Int(IntOp::Mul)),
        ("and", LaneOp::Int(IntOp::And)),
        ("or", LaneOp::Int(IntOp::Or)),
        ("xor", LaneOp::Int(IntOp::Xor)),
        ("smin", LaneOp::Extremum(IntPredicate::Slt)),
        ("smax", LaneOp::Extremum(IntPredicate::Sgt)),
        ("umin", LaneOp::Extremum(IntPredicate::Ult)),
        ("umax", LaneOp::Extremum(IntPredicate::Ugt)),
        ("fadd", LaneOp::Float(FloatOp::Add)),
        ("fmul", LaneOp::Float(FloatOp::Mul)),
        ("fmin", extremum(false, NanRule::IgnoreQuiet)),
        ("fmax", extremum(true, NanRule::IgnoreQuiet)),
        ("fminimum", extremum(false, NanRule::Propagate)),
        ("fmaximum", extremum(true, NanRule::Propagate)),
    ]
}

/// The rest. Names are without `llvm.` and `experimental.`, which comes and goes between releases.
fn others() -> Vec<(&'static str, &'static str, Intrinsic)> {
    use Intrinsic::*;
    use Layout::*;
    vec![
        ("trunc", "v:v", Map(LaneOp::Float(FloatOp::Round(Rounding::TowardZero)))),
        ("sadd.with.overflow", "?:vv", WithOverflow { op: IntOp::Add, signed: true }),
        ("uadd.with.overflow", "?:vv", WithOverflow { op: IntOp::Add, signed: false }),
        ("ssub.with.overflow", "?:vv", WithOverflow { op: IntOp::Sub, signed: true }),
        ("usub.with.overflow", "?:vv", WithOverflow { op: IntOp::Sub, signed: false }),
        ("smul.with.overflow", "?:vv", WithOverflow { op: IntOp::Mul, signed: true }),
        ("umul.with.overflow", "?:vv", WithOverflow { op: IntOp::Mul, signed: false }),
        ("masked.load", "v:pamv", Load(Contiguous)),
        ("masked.gather", "v:Pamv", Load(Scattered)),
        ("masked.expandload", "v:pmv", Load(Compressed)),
        ("masked.store", "-:vpam", Store(Contiguous)),
        ("masked.scatter", "-:vPam", Store(Scattered)),
        ("masked.compressstore", "-:vpm", Store(Compressed)),
        ("vp.load", "v:pme", Load(Contiguous)),
        ("vp.gather", "v:Pme", Load(Scattered)),
        ("vp.strided.load", "v:pime", Load(Strided)),
        ("vp.store", "-:vpme", Store(Contiguous)),
        ("vp.scatter", "-:vPme", Store(Scattered)),
        ("vp.strided.store", "-:vpime", Store(Strided)),
        ("vp.select", "v:cvve", Select { merge: false }),
        ("vp.merge", "v:cvve", Select { merge: true }),
        ("vp.reverse", "v:vme", Reverse),
        ("vp.splice", "v:vvkmie", SpliceLengths),
        ("vp.splat", "v:sme", Splat),
        ("vp.cttz.elts", "i:vkme", FirstNonZero),
        ("vector.reverse", "v:v", Reverse),
        ("vector.splice", "v:vvk", Splice { from_right: false }),
        ("vector.splice.left", "v:vvk", Splice { from_right: false }),
        ("vector.splice.right", "v:vvk", Splice { from_right: true }),
        ("vector.extract", "v:wk", ExtractVector),
        ("vector.insert", "v:vwk", InsertVector),
        ("vector.partial.reduce.add", "v:vw", PartialReduce(LaneOp::Int(IntOp::Add))),
        ("vector.partial.reduce.fadd", "v:vw", PartialReduce(LaneOp::Float(FloatOp::Add))),
        ("vector.extract.last.active", "s:vcs", LastActive),
        ("vector.compress", "v:vcv", Compress),
        ("vector.histogram.add", "-:vim", Histogram(LaneOp::Int(IntOp::Add))),
        (
            "vector.histogram.uadd.sat",
            "-:vim",
            Histogram(LaneOp::Saturating { op: IntOp::Add, signed: false }),
        ),
        ("vector.histogram.umax", "-:vim", Histogram(LaneOp::Extremum(IntPredicate::Ugt))),
        ("vector.histogram.umin", "-:vim", Histogram(LaneOp::Extremum(IntPredicate::Ult))),
        ("vscale", "i:", VScale),
        ("stepvector", "v:", StepVector),
        ("get.active.lane.mask", "v:ij", ActiveLaneMask),
        ("get.vector.length", "i:ikk", VectorLength),
        ("cttz.elts", "i:vk", FirstNonZero),
        ("loop.dependence.war.mask", "v:ppk", DependenceMask { read_after_write: false }),
        ("loop.dependence.raw.mask", "v:ppk", DependenceMask { read_after_write: true }),
        ("memcpy", "-:ppik", Copy { may_overlap: false }),
        ("memcpy.inline", "-:ppik", Copy { may_overlap: false }),
        ("memmove", "-:ppik", Copy { may_overlap: true }),
        ("memset", "-:piik", Fill),
        ("memset.inline", "-:piik", Fill),
        ("lifetime.start", "-:ap", Lifetime { starts: true }),
        ("lifetime.end", "-:ap", Lifetime { starts: false }),
        ("stacksave", "p:", StackSave),
        ("stackrestore", "-:p", StackRestore),
        ("assume", "-:i", Assume),
        ("noalias.scope.decl", "-:?", DeclareScope),
        ("expect", "v:vv", Identity),
        ("expect.with.probability", "v:vv?", Identity),
        ("ssa.copy", "v:v", Identity),
        ("arithmetic.fence", "v:v", Identity),
        ("threadlocal.address", "v:v", Identity),
    ]
}

const WITHOUT_EFFECT: [&str; 9] = [
    "dbg.value",
    "dbg.declare",
    "dbg.assign",
    "dbg.label",
    "donothing",
    "sideeffect",
    "prefetch",
    "pseudoprobe",
    "fake.use",
];

static TABLE: LazyLock<FxHashMap<String, Entry>> = LazyLock::new(|| {
    let mut table = FxHashMap::default();
    let mut add = |name: &str, signature: &str, intrinsic| {
        table.insert(name.to_owned(), Entry { intrinsic, signature: signature.to_owned() });
    };
    for (name, signature, intrinsic) in lane_intrinsics().into_iter().chain(others()) {
        add(name, signature, intrinsic);
    }
    for (name, signature, intrinsic) in
        lane_intrinsics().into_iter().chain(predicated_instructions())
    {
        add(&format!("vp.{name}"), &format!("{signature}me"), intrinsic);
    }
    for (name, op) in reductions() {
        let has_start = matches!(op, LaneOp::Float(_));
        add(
            &format!("vector.reduce.{name}"),
            if has_start { "s:sv" } else { "s:v" },
            Intrinsic::Reduce(op),
        );
        add(&format!("vp.reduce.{name}"), "s:svme", Intrinsic::Reduce(op));
    }
    for factor in 2..=8 {
        add(
            &format!("vector.interleave{factor}"),
            &format!("?:{}", "v".repeat(factor)),
            Intrinsic::Interleave,
        );
        add(&format!("vector.deinterleave{factor}"), "?:v", Intrinsic::Deinterleave);
    }
    for name in WITHOUT_EFFECT {
        add(name, "-:*", Intrinsic::Nothing);
    }
    table
});

/// Whether a part of a name spells a type, as `v4i32` and `p0` do.
fn is_type_suffix(part: &str) -> bool {
    let rest =
        ["nxv", "v", "i", "f", "bf", "p"].iter().filter_map(|prefix| part.strip_prefix(prefix));
    rest.into_iter().any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// `masked.load` for `llvm.masked.load.v4i32.p0`.
pub fn intrinsic_stem(name: &str) -> Option<&str> {
    let name = name.strip_prefix("llvm.")?;
    let name = name.strip_prefix("experimental.").unwrap_or(name);
    let stem: usize =
        name.split('.').take_while(|part| !is_type_suffix(part)).map(|part| part.len() + 1).sum();
    Some(&name[..stem.saturating_sub(1)])
}

/// The stem of every intrinsic that has a model.
pub fn intrinsic_stems() -> impl Iterator<Item = &'static str> {
    TABLE.keys().map(String::as_str)
}

pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    TABLE.get(intrinsic_stem(name)?)
}

/// The intrinsic that LLVM takes a function of the C library for, when it does not touch `errno`.
pub(crate) fn find_in_libm(name: &str) -> Option<&'static Entry> {
    let stem = match name.strip_suffix('f').unwrap_or(name) {
        "fmin" => "minnum",
        "fmax" => "maxnum",
        stem @ ("fabs" | "copysign" | "sqrt" | "floor" | "ceil" | "trunc" | "round"
        | "roundeven" | "rint" | "nearbyint") => stem,
        stem @ ("sin" | "cos" | "tan" | "exp" | "exp2" | "log" | "log2" | "log10" | "pow") => stem,
        _ => return None,
    };
    TABLE.get(stem)
}
