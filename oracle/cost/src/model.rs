//! Asks `llvm-mca` about both versions of a function. Its word only corroborates.

use lanehunt_ir::{BinOp, Cfg, LlvmVersion, Op, Value, print_module};

use crate::assembly::{self, Line, instructions, is_gather, mnemonic, simple_loops};
use crate::code::Loop;
use crate::{Code, Cycles, Modelled, Remark};

/// Either figure alone misleads: a false dependency inflates the cycles, and the block throughput
/// knows no latency.
const LEAST_SLOWDOWN: f64 = 1.2;

pub struct Question {
    /// Both versions, to be compiled.
    pub modules: [String; 2],
    /// The flags for `llvm-mca`.
    pub flags: Vec<String>,
    cpu: String,
    /// How far one iteration of each side's loop counts, if there is a loop.
    steps: Option<[f64; 2]>,
}

/// The constant step of the first counter of a loop.
fn step_of(code: Code, body: &Loop) -> Option<f64> {
    let constant = |value| {
        let bits = code.module.as_int(value)?;
        let &lanehunt_ir::Type::Int(width @ ..=64) = &code.module.types[code.type_of(value)] else {
            return None;
        };
        Some(lanehunt_semantics::Scalar::Int(width as u8).signed(bits).unsigned_abs() as f64)
    };
    let scaled = |value| {
        let (inst, (vscale, true)) = (code.inst(value)?, code.vscale()) else { return None };
        (code.intrinsic(code.inst(*inst.operands.first()?)?)? == "vscale").then_some(())?;
        match inst.op {
            Op::Binary(BinOp::Mul) => Some(f64::from(vscale) * constant(inst.operands[1])?),
            Op::Binary(BinOp::Shl) => Some(f64::from(vscale) * constant(inst.operands[1])?.exp2()),
            _ => None,
        }
    };
    let phis = code.insts_of(body.header).filter(|(_, inst)| matches!(inst.op, Op::Phi(_)));
    phis.flat_map(|(id, phi)| phi.operands.iter().map(move |&next| (id, next))).find_map(
        |(id, next)| {
            let next = code.inst(next).filter(|next| next.op == Op::Binary(BinOp::Add))?;
            (next.operands[0] == Value::Inst(id)).then_some(())?;
            constant(next.operands[1])
                .or_else(|| scaled(next.operands[1]))
                .filter(|&step| step > 0.0)
        },
    )
}

fn steps(before: Code, after: Code) -> Result<Option<[f64; 2]>, &'static str> {
    let [old, new] = [before, after].map(|code| code.innermost_loops(&Cfg::new(code.function())));
    let is_loop = |remark: &Remark| matches!(remark, Remark::Loop { .. });
    let is_vector =
        |body: &&Loop| after.insts_of(body.header).any(|(_, inst)| after.lanes_of(inst).is_some());
    match (&old[..], new.iter().find(is_vector)) {
        ([], _) if new.is_empty() => Ok(None),
        ([scalar], Some(vector)) => match (step_of(before, scalar), step_of(after, vector)) {
            // The loop vectorizer counts scalar iterations, and SLP leaves the counter alone.
            (_, Some(new)) if after.listing.remarks.iter().any(is_loop) => Ok(Some([1.0, new])),
            (Some(1.0), Some(new)) => Ok(Some([1.0, new])),
            (Some(old), Some(new)) if old == new && !is_vector_body(after, vector) => {
                Ok(Some([1.0; 2]))
            }
            _ => Err("it is not known how many scalar iterations a vector one stands for"),
        },
        _ => Err("it models straight code or a single loop"),
    }
}

fn is_vector_body(code: Code, body: &Loop) -> bool {
    code.function().blocks[body.header]
        .name
        .as_ref()
        .is_some_and(|name| name.starts_with("vector.body"))
}

/// `vpcmpeqd` of a register with itself makes ones, but the models have it wait for that register.
fn without_false_dependency(instruction: &str) -> String {
    let operands = instruction[mnemonic(instruction).len()..].trim();
    match operands.split(", ").collect::<Vec<_>>()[..] {
        [a, b, to]
            if mnemonic(instruction).starts_with("vpcmpeq") && a == b && to.contains("mm") =>
        {
            format!("vpxor {operands}")
        }
        _ => instruction.to_owned(),
    }
}

impl Question {
    pub fn of(before: Code, after: Code, version: LlvmVersion) -> Result<Self, &'static str> {
        let cpu = after.attribute("target-cpu").ok_or("the function names no CPU")?;
        let triple = after.module.triple.as_deref().ok_or("the module has no triple")?;
        let mut flags = vec![format!("-mtriple={triple}"), format!("-mcpu={cpu}")];
        if cpu.starts_with("generic") {
            return Err("a generic CPU has no machine model");
        }
        flags.extend(after.attribute("target-features").map(|list| format!("-mattr={list}")));
        flags.push("-resource-pressure=false".to_owned());
        let steps = steps(before, after)?;
        let modules = [before, after].map(|code| print_module(&code.isolate().0, version));
        Ok(Self { modules, flags, cpu: cpu.to_owned(), steps })
    }

    /// The input for `llvm-mca`, from the assembly of both versions.
    pub fn regions(&self, assembly: [&str; 2]) -> Result<String, &'static str> {
        let mut text = String::new();
        for lines in assembly.map(assembly::read) {
            let region = match self.steps {
                // The main vector loop is the longest, and a scalar one has no rival.
                Some(_) => simple_loops(&lines).into_iter().max_by_key(|body| {
                    (instructions(body).filter(|it| is_gather(it)).count(), body.len())
                }),
                None => Some(&lines[..])
                    .filter(|all| !all.iter().any(|it| matches!(it, Line::Label(_)))),
            };
            let region = region.ok_or("the assembly has branches")?;
            if instructions(region)
                .any(|it| matches!(mnemonic(it), "call" | "callq" | "bl" | "blr"))
            {
                return Err("the assembly has a call");
            }
            // On AArch64 too, only `#` starts a marker.
            text += "# LLVM-MCA-BEGIN\n";
            for instruction in instructions(region).filter(|it| !mnemonic(it).starts_with("ret")) {
                text += &(without_false_dependency(instruction) + "\n");
            }
            text += "# LLVM-MCA-END\n";
        }
        Ok(text)
    }

    /// Reads this question's part of what `llvm-mca` printed.
    pub fn conclude(&self, report: &str) -> Result<Modelled, String> {
        if report.lines().any(is_unpriced_gather) {
            return Err(format!("the model of {} takes a gather for one load", self.cpu));
        }
        let figures = |label: &'static str| {
            report
                .lines()
                .filter_map(move |line| line.strip_prefix(label)?.trim().parse::<f64>().ok())
        };
        let regions = figures("Iterations:").zip(figures("Total Cycles:"));
        let regions =
            regions.zip(figures("Block RThroughput:")).zip(self.steps.unwrap_or([1.0; 2]));
        let cycles = regions.map(|(((iterations, cycles), throughput), step)| Cycles {
            cycles: cycles / iterations / step,
            block_throughput: throughput / step,
        });
        let [before, after] = cycles.collect::<Vec<_>>()[..] else {
            return Err("llvm-mca did not report on both versions".to_owned());
        };
        let slower = after.cycles >= LEAST_SLOWDOWN * before.cycles
            && after.block_throughput >= LEAST_SLOWDOWN * before.block_throughput;
        let per = if self.steps.is_some() { "scalar iteration" } else { "call" }.to_owned();
        Ok(Modelled { cpu: self.cpu.clone(), per, before, after, slower })
    }
}

/// The parts of a report on the regions of several questions, in their order.
pub fn parts_of(report: &str) -> Vec<String> {
    let regions: Vec<_> = report.split("] Code Region").skip(1).collect();
    regions.chunks(2).map(<[_]>::concat).collect()
}

/// A row of the table of instructions: micro-ops, latency, reciprocal throughput, marks and text.
fn is_unpriced_gather(row: &str) -> bool {
    let Some(start) = row.find(|c: char| c.is_ascii_lowercase()) else { return false };
    let figures: Vec<f64> =
        row[..start].split_whitespace().map_while(|it| it.parse().ok()).collect();
    is_gather(&row[start..])
        && matches!(figures[..], [ops, _, throughput, ..] if ops <= 1.0 && throughput <= 1.0)
}
