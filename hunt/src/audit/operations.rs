//! Functions that between them use each operation that the referees cover.

/// One instruction a line. `T` is the type under test, `V` four lanes of it, and `S` their suffix.
/// The operands are `%a`, `%b` and `%c`; `%u` and `%v`; a mask `%m` and a length `%n`.
const INTEGERS: &str = "
    T: add T %a, %b | sub T %a, %b | mul T %a, %b | shl T %a, %b | lshr T %a, %b | ashr T %a, %b
    T: call T @llvm.{smin,smax,umin,umax,sadd.sat,uadd.sat,ssub.sat,usub.sat,sshl.sat,ushl.sat}.T(T %a, T %b)
    T: call T @llvm.{fshl,fshr}.T(T %a, T %b, T %c)
    T: call T @llvm.{abs,ctlz,cttz}.T(T %a, i1 false) | call T @llvm.{ctpop,bitreverse}.T(T %a)
    i1: icmp {eq,ne,ult,ule,ugt,uge,slt,sle,sgt,sge} T %a, %b
    i3: call i3 @llvm.{scmp,ucmp}.i3.T(T %a, T %b)
    (T,i1): call (T,i1) @llvm.{sadd,uadd,ssub,usub}.with.overflow.T(T %a, T %b)
    float: {sitofp,uitofp} T %a to float
    half: {sitofp,uitofp} T %a to half
    T: call T @llvm.vector.reduce.{add,mul,and,or,xor,smin,smax,umin,umax}.v4T(V %u)
    T: call T @llvm.vp.reduce.{add,smin,umax}.v4T(T %a, V %u, M %m, i32 %n)";

const DIVISIONS: &str = "T: {udiv,sdiv,urem,srem} T %a, %b";

const NARROW_INTEGERS: &str = "
    (T,i1): call (T,i1) @llvm.{smul,umul}.with.overflow.T(T %a, T %b)
    M: call M @llvm.get.active.lane.mask.v4i1.T(T %a, T %b)";

const FLOATS: &str = "
    T: {fadd,fsub,fmul,fdiv,frem} T %a, %b | fneg T %a
    T: call T @llvm.{fabs,sqrt,floor,ceil,trunc,round,roundeven,rint,nearbyint}.S(T %a)
    T: call T @llvm.{copysign,minnum,maxnum,minimum,maximum,minimumnum,maximumnum}.S(T %a, T %b)
    T: call T @llvm.fmuladd.S(T %a, T %b, T %c)
    i1: fcmp {oeq,ogt,oge,olt,ole,one,ord,uno,ueq,ugt,uge,ult,ule,une} T %a, %b
    i1: call i1 @llvm.is.fpclass.S(T %a, i32 {1,2,36,72,144,768})
    i13: {fptosi,fptoui} T %a to i13 | call i13 @llvm.{fptosi,fptoui}.sat.i13.S(T %a)
    i64: call i64 @llvm.{fptosi,fptoui}.sat.i64.S(T %a)
    T: call T @llvm.vector.reduce.{fadd,fmul}.v4S(T %a, V %u)
    T: call T @llvm.vector.reduce.{fmin,fmax,fminimum,fmaximum}.v4S(V %u)";

const DOUBLES: &str = "
    T: call T @llvm.fma.S(T %a, T %b, T %c)
    float: fptrunc T %a to float
    half: fptrunc T %a to half";

const VECTORS: &str = "
    V: call V @llvm.vector.reverse.v4T(V %u) | call V @llvm.vector.splice.{left,right}.v4T(V %u, V %v, i32 1)
    V: call V @llvm.experimental.vector.compress.v4T(V %u, M %m, V %v)
    V: call V @llvm.vp.{merge,select}.v4T(M %m, V %u, V %v, i32 %n) | insertelement V %u, T %a, i32 %n
    V: call V @llvm.vp.{add,ashr,smax}.v4T(V %u, V %v, M %m, i32 %n)
    T: call T @llvm.experimental.vector.extract.last.active.v4T(V %u, M %m, T %a) | extractelement V %u, i32 %n
    <8 x T>: call <8 x T> @llvm.vector.interleave2.v8T(V %u, V %v)
    i32: call i32 @llvm.experimental.cttz.elts.i32.v4i1(M %m, i1 false)
    <16 x i4>: bitcast V %u to <16 x i4>";

const ACCESSES: &str = "
    V: call V @llvm.masked.expandload.v4T(ptr %p, M %m, V %u) | call V @llvm.vp.load.v4T.p0(ptr align 1 %p, M %m, i32 %n)
    void: call void @llvm.masked.compressstore.v4T(V %u, ptr %p, M %m)
    T: atomicrmw {xchg,sub,nand,min,umax} ptr %p, T %a monotonic
    (T,i1): cmpxchg ptr %p, T %a, T %b monotonic monotonic
    <8 x i3>: load <8 x i3>, ptr %p, align 1";

const FAMILIES: [(&str, &[&str]); 7] = [
    (INTEGERS, &["i3", "i16", "i37", "i128"]),
    (DIVISIONS, &["i3", "i37", "i64"]),
    (NARROW_INTEGERS, &["i13", "i64"]),
    (FLOATS, &["half", "float", "double"]),
    (DOUBLES, &["double"]),
    (VECTORS, &["i16"]),
    (ACCESSES, &["i16"]),
];

/// `x{a,b}` is `xa` and `xb`.
fn expanded(text: &str) -> Vec<String> {
    let Some((before, rest)) = text.split_once('{') else { return vec![text.to_owned()] };
    let (choices, after) = rest.split_once('}').unwrap();
    choices.split(',').map(|choice| format!("{before}{choice}{after}")).collect()
}

/// Each result goes to a place of its own in `%out`.
fn function(number: usize, lines: &str, ty: &str) -> String {
    let mut body = String::new();
    let lines = lines.trim().lines().map(|line| line.trim().split_once(": ").unwrap());
    let each =
        lines.flat_map(|(ty, all)| all.split(" | ").flat_map(expanded).map(move |it| (ty, it)));
    for (index, (result, instruction)) in each.enumerate() {
        body += &match result {
            "void" => format!("  {instruction}\n"),
            _ => format!(
                "  %r{index} = {instruction}\n  %at{index} = getelementptr [32 x i8], ptr %out, i64 {index}\n  \
                 store {result} %r{index}, ptr %at{index}, align 1\n"
            ),
        };
    }
    let suffix = match ty {
        "half" => "f16",
        "float" => "f32",
        "double" => "f64",
        _ => ty,
    };
    let params = "ptr noalias %out, ptr noalias %p, T %a, T %b, T %c, V %u, V %v, M %m, i32 %k";
    format!("define void @f{number}.T({params}) {{\n  %n = urem i32 %k, 5\n{body}  ret void\n}}\n")
        .replace("(T,i1)", "{ T, i1 }")
        .replace('V', "<4 x T>")
        .replace('M', "<4 x i1>")
        .replace('S', suffix)
        .replace('T', ty)
}

pub fn module() -> String {
    let families = FAMILIES.iter().enumerate();
    let functions = families.flat_map(|(number, (lines, types))| {
        types.iter().map(move |ty| function(number, lines, ty))
    });
    "target datalayout = \"e-i64:64-i128:128\"\n".to_owned() + &String::from_iter(functions)
}
