//! Reads what a code generator printed for x86, AArch64 or RISC-V.

use crate::code::ISOLATED;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Line<'a> {
    Label(&'a str),
    Instruction(&'a str),
}

/// The labels and instructions of the isolated function.
pub(crate) fn read(assembly: &str) -> Vec<Line<'_>> {
    let lines = assembly.lines().filter_map(|line| {
        // An AArch64 immediate has no space after its `#`.
        let code = ["//", "# ", "; "]
            .iter()
            .fold(line, |code, comment| code.split_once(comment).map_or(code, |(code, _)| code));
        let code = code.trim().trim_end_matches('#').trim_end();
        match code.strip_suffix(':') {
            Some(label) => Some(Line::Label(label)),
            None if code.is_empty() || code.starts_with(['.', '#']) => None,
            None => Some(Line::Instruction(code)),
        }
    });
    let is_local = |label: &str| label.starts_with(['.', 'L']) && !label.contains("func_end");
    lines
        .skip_while(|line| !matches!(line, Line::Label(label) if label.ends_with(ISOLATED)))
        .skip(1)
        .take_while(|line| !matches!(line, Line::Label(label) if !is_local(label)))
        .filter(|line| !matches!(line, Line::Label(label) if !label.contains("BB")))
        .collect()
}

pub(crate) fn instructions<'a>(lines: &[Line<'a>]) -> impl Iterator<Item = &'a str> {
    lines.iter().filter_map(|line| match line {
        Line::Instruction(text) => Some(*text),
        Line::Label(_) => None,
    })
}

pub(crate) fn mnemonic(instruction: &str) -> &str {
    instruction.split_whitespace().next().unwrap_or_default()
}

pub(crate) fn is_gather(instruction: &str) -> bool {
    let name = mnemonic(instruction);
    let has_vector_address = || {
        let address = instruction.rsplit_once('[').map_or("", |(_, address)| address);
        address.split(',').any(|part| part.trim().starts_with('z'))
    };
    ["vgather", "vpgather", "vluxei", "vloxei"].iter().any(|start| name.starts_with(start))
        || name.starts_with("ld") && has_vector_address()
}

/// The loops of one block each, with their branches.
pub(crate) fn simple_loops<'l, 'a>(lines: &'l [Line<'a>]) -> Vec<&'l [Line<'a>]> {
    let body = |(at, line): (usize, &Line)| {
        let Line::Label(label) = *line else { return None };
        let rest = &lines[at + 1..];
        let mut block = rest.iter().map_while(|line| match line {
            Line::Instruction(text) => Some(*text),
            Line::Label(_) => None,
        });
        let branch = block.position(|text| text.contains("BB"))?;
        let Line::Instruction(text) = rest[branch] else { return None };
        text.ends_with(label).then(|| &rest[..=branch])
    };
    lines.iter().enumerate().filter_map(body).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gathers_are_told_from_other_loads() {
        for gather in [
            "vpgatherqd\t%xmm2, (%rdi,%ymm1,4), %xmm3",
            "ld1w\t{ z0.d }, p1/z, [x0, z1.d, lsl #3]",
            "ld1d\t{ z0.d }, p0/z, [z0.d]",
            "vluxei64.v\tv8, (a0), v12",
        ] {
            assert!(is_gather(gather), "{gather}");
        }
        for other in ["ld1w\t{ z0.s }, p0/z, [x0, x8, lsl #2]", "vrgather.vi\tv8, v9, 0"] {
            assert!(!is_gather(other), "{other}");
        }
    }

    #[test]
    fn only_the_isolated_function_is_read() {
        let lines = read(
            "callee:\n\tnop\n.Lfunc_end0:\nlanehunt_subject: // @x\n\t.cfi_startproc\n// %bb.0:\n\
             \tmov\tx8, #0 // =0x0\n.LBB1_1: // =>Loop\n\tadd\tx8, x8, #1\n\tb.ne\t.LBB1_1\n\tret\n\
             .Lfunc_end1:\nother:\n\tnop\n",
        );
        let all: Vec<_> = instructions(&lines).collect();
        assert_eq!(all, ["mov\tx8, #0", "add\tx8, x8, #1", "b.ne\t.LBB1_1", "ret"]);
        assert_eq!(instructions(simple_loops(&lines)[0]).collect::<Vec<_>>(), all[1..3]);
    }
}
