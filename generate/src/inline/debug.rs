//! Debug info: a subprogram for most functions, and a line for each of their instructions.

use lanehunt_ir::{InstId, MdBody, MdId, MdNode, MdOperand, MdPiece, Module, Op};

use super::Generator;
use crate::builder::Builder;
use crate::ty::Ty;

pub struct DebugInfo {
    file: MdId,
    unit: MdId,
    routine_type: MdId,
    /// No two things share one, so that a misplaced location shows.
    lines: u32,
}

/// A node such as `!DILocation(...)`, with one of `nodes` in the place of each `{}`.
fn specialized(module: &mut Module, distinct: bool, text: &str, nodes: &[MdId]) -> MdId {
    let mut nodes = nodes.iter().map(|&node| MdPiece::Operand(MdOperand::Node(node)));
    let pieces = text.split("{}").flat_map(|text| [Some(MdPiece::Text(text.into())), nodes.next()]);
    module.metadata.push(MdNode { distinct, body: MdBody::Specialized(pieces.flatten().collect()) })
}

impl DebugInfo {
    pub fn new(b: &mut Builder) -> Self {
        let no_types = b.node([]);
        let [behaviour, version] = [2, 3].map(|bits| MdOperand::Const(b.element(Ty::I32, bits)));
        let version = b.node([behaviour, MdOperand::String("Debug Info Version".into()), version]);
        let module = &mut b.module;
        let file = specialized(module, false, "!DIFile(filename: \"f.c\", directory: \"\")", &[]);
        let unit = "!DICompileUnit(language: DW_LANG_C99, file: {}, emissionKind: LineTablesOnly)";
        let unit = specialized(module, true, unit, &[file]);
        let routine_type = specialized(module, false, "!DISubroutineType(types: {})", &[no_types]);
        module.named_metadata.push(("llvm.dbg.cu".into(), vec![unit]));
        module.named_metadata.push(("llvm.module.flags".into(), vec![version]));
        Self { file, unit, routine_type, lines: 0 }
    }

    fn location(&mut self, module: &mut Module, scope: MdId) -> MdId {
        self.lines += 1;
        specialized(
            module,
            false,
            &format!("!DILocation(line: {}, scope: {{}})", self.lines),
            &[scope],
        )
    }
}

impl Generator<'_, '_> {
    /// Gives the finished function its locations. Returns its subprogram, if it has one.
    pub fn locate(&mut self, name: &str) -> Option<MdId> {
        let debug = self.debug.as_mut().filter(|_| !self.dice.chance(12))?;
        let Builder { module, function, .. } = &mut self.b;
        debug.lines += 1;
        let text = format!(
            "!DISubprogram(name: \"{name}\", file: {{}}, line: {}, type: {{}}, \
             spFlags: DISPFlagDefinition, unit: {{}})",
            debug.lines
        );
        let subprogram =
            specialized(module, true, &text, &[debug.file, debug.routine_type, debug.unit]);
        let block = specialized(
            module,
            true,
            "!DILexicalBlock(scope: {}, file: {})",
            &[subprogram, debug.file],
        );
        let insts: Vec<InstId> = function.body().map(|(id, _)| id).collect();
        for inst in insts {
            let inst = &mut function.insts[inst];
            let scope = self.dice.pick(&[subprogram, subprogram, block]);
            if matches!(inst.op, Op::Call(_)) || self.dice.chance(50) {
                inst.metadata.0.insert(0, ("dbg".into(), debug.location(module, scope)));
            }
            if let Some(annotation) = inst.metadata.get("llvm.loop") {
                let ends = [(); 2].map(|()| MdOperand::Node(debug.location(module, scope)));
                if let MdBody::Tuple(operands) = &mut module.metadata[annotation].body {
                    operands.splice(1..1, ends);
                }
            }
        }
        Some(subprogram)
    }
}
