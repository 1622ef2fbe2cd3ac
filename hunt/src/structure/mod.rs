//! What an inliner's output must look like, whatever it computes. No run can show these faults.

mod locations;
mod refusals;

use std::collections::BTreeMap;

use lanehunt_ir::{Function, MdOperand, Module};
use lanehunt_passes::{Crash, CrashKind, Flags};
use lanehunt_refine::Subject;

/// What is wrong, in words that repeats of it share, and where.
struct Complaint {
    what: String,
    place: String,
}

/// The first fault in the structure of each function that has one.
pub(crate) fn faults_in_structure<'m>(
    source: &Module,
    target: &'m Module,
    flags: &Flags,
) -> BTreeMap<&'m str, Crash> {
    // Other passes may delete a call, or merge two locations.
    if !flags.only_inlines() {
        return BTreeMap::new();
    }
    let locations = locations::Known::of(source);
    let had_bad_loop = source.definitions().any(|(_, it)| bad_loop(source, it).is_some());
    let fault = |(id, after)| {
        let name = target.globals[id].name.as_str();
        let before = Subject::find(source, name)?.function();
        let Complaint { what, place } =
            (refusals::inlined((source, before), (target, after), flags.is_mlir()))
                .or_else(|| bad_loop(target, after).filter(|_| !had_bad_loop))
                .or_else(|| locations.stranger(target, after))?;
        let log = format!("in @{name}: {place}");
        Some((name, Crash { kind: CrashKind::WrongStructure, signature: what, log }))
    };
    target.definitions().filter_map(fault).collect()
}

/// LLVM's verifier lets these pass, and its loop passes then ignore the annotation.
fn bad_loop(module: &Module, function: &Function) -> Option<Complaint> {
    function.body().find_map(|(id, inst)| {
        let node = inst.metadata.get("llvm.loop")?;
        let what = if inst.op.successors().is_empty() {
            "a loop annotation is on no branch"
        } else if module.metadata[node].operands().first() != Some(&MdOperand::Node(node)) {
            "a loop annotation does not start with itself"
        } else {
            return None;
        };
        Some(Complaint { what: what.into(), place: lanehunt_ir::print_inst(module, function, id) })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(source: &str, target: &str, flags: &str) -> Option<String> {
        let [source, target] = [source, target].map(|text| lanehunt_ir::parse(text).unwrap());
        let flags = Flags::parse([flags]).unwrap();
        faults_in_structure(&source, &target, &flags).pop_first().map(|(_, crash)| crash.signature)
    }

    const MLIR: &str = "--inline=default-pipeline=";

    #[test]
    fn a_call_that_must_stay_is_missed() {
        let start = "call void @llvm.va_start.p0(ptr null)";
        for (header, body, site, reason, in_llvm_too) in [
            ("void @c(ptr %p) noinline", "", "", "`noinline`", true),
            ("void @c(ptr %p)", "", "noinline", "`noinline`", true),
            ("weak void @c(ptr %p)", "", "", "interposable", true),
            ("void @c(ptr %p, ...)", "", "", "variadic", false),
            ("void @c(ptr %p, ...)", start, "", "variadic", true),
            ("void @c(ptr %p) returns_twice", "", "", "`returns_twice`", false),
            ("void @c(ptr %p) noduplicate", "", "", "`noduplicate`", false),
            ("void @c(ptr %p) strictfp", "", "", "`strictfp`", false),
            ("void @c(ptr %p) presplitcoroutine", "", "", "`presplitcoroutine`", false),
            ("void @c(ptr inalloca(i8) %p)", "", "", "`inalloca`", false),
            ("void @c(ptr %p) personality ptr null", "", "", "personality", false),
            (
                "void @c(ptr %p)",
                "br label %b\nb: store ptr blockaddress(@c, %b), ptr %p",
                "",
                "block",
                true,
            ),
        ] {
            let module = |call: &str| {
                format!(
                    "define {header} {{\n{body}\nret void\n}}\ndefine void @f() {{\n{call}\nret void\n}}"
                )
            };
            let source = module(&format!("call void @c(ptr null) {site}"));
            assert!(complaint(&source, &module(""), MLIR).unwrap().contains(reason), "{header}");
            assert_eq!(
                complaint(&source, &module(""), "-inline").is_some(),
                in_llvm_too,
                "{header}"
            );
            assert_eq!(complaint(&source, &source, MLIR), None);
            assert_eq!(complaint(&source, &module(""), "-passes=inline,dce"), None);
        }
    }

    #[test]
    fn a_location_must_follow_a_call_of_the_source() {
        let module = |body: &str, extra: &str| {
            format!(
                "define void @c() !dbg !1 {{\nret void, !dbg !DILocation(line: 2, scope: !1)\n}}\n\
                 define void @f() !dbg !2 {{\n{body}\nret void, !dbg !4\n}}\n\
                 !1 = distinct !DISubprogram(name: \"c\", line: 1)\n\
                 !2 = distinct !DISubprogram(name: \"f\", line: 5)\n\
                 !3 = !DILocation(line: 6, scope: !2)\n!4 = !DILocation(line: 7, scope: !2)\n{extra}"
            )
        };
        let source = module("call void @c(), !dbg !3", "");
        for (fields, is_right) in [
            ("line: 2, scope: !1, inlinedAt: !3", true),
            ("line: 0, scope: !1, inlinedAt: !3", true),
            ("line: 2, scope: !1, inlinedAt: !4", false),
            ("line: 7, scope: !2, inlinedAt: !3", false),
            ("line: 2, scope: !2", false),
        ] {
            let target = module("fence seq_cst, !dbg !5", &format!("!5 = !DILocation({fields})"));
            assert_eq!(complaint(&source, &target, "-inline").is_none(), is_right, "{fields}");
        }
    }

    #[test]
    fn a_copied_loop_annotation_must_name_itself() {
        let module = |nodes| {
            format!("define void @f() {{\nbr label %l\nl: br label %l, !llvm.loop !0\n}}\n{nodes}")
        };
        let source = module("!0 = distinct !{!0}");
        let target = module("!0 = distinct !{!1}\n!1 = distinct !{!1}");
        assert!(complaint(&source, &target, MLIR).unwrap().contains("itself"));
        assert_eq!(complaint(&target, &target, MLIR), None);
    }
}
