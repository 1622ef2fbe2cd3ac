//! The machines that programs are made for. The cost model decides what a vectorizer does, so
//! each one reaches different code.

use lanehunt_ir::{Attr, Attrs, LlvmVersion, Module};

use crate::dice::Dice;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    X86V1,
    X86V3,
    X86Avx512,
    Neon,
    Sve,
    RiscV,
    RiscVUnaligned,
    NeonDot,
    ScalableSve,
    ScalableSve2,
    ScalableRiscV,
}

impl Machine {
    /// Only RISC-V has strided accesses, so it takes most of the programs that are `strided`.
    pub fn draw(dice: &mut Dice, llvm: LlvmVersion, strided: bool) -> Self {
        let riscv = match llvm.0 {
            // These releases leave SLP vectorization off for RISC-V.
            ..17 => 0,
            _ if strided => 12,
            _ => 2,
        };
        dice.weighted([
            (4, Self::X86V3),
            (2, Self::X86V1),
            (3, Self::X86Avx512),
            (2, Self::Neon),
            (2, Self::Sve),
            (riscv, Self::RiscV),
            (riscv, Self::RiscVUnaligned),
        ])
    }

    pub fn is_scalable(self) -> bool {
        matches!(self, Self::Sve | Self::ScalableSve | Self::ScalableSve2 | Self::ScalableRiscV)
    }

    pub fn is_x86(self) -> bool {
        matches!(self, Self::X86V1 | Self::X86V3 | Self::X86Avx512)
    }

    /// An empty module with the triple, and the data layout that `llvm` gives it.
    pub fn module(self, llvm: LlvmVersion) -> Module {
        const MIXED_POINTERS: &str = "-p270:32:32-p271:32:32-p272:64:64";
        let since = |release, part| if llvm.0 >= release { part } else { "" };
        let (arch, layout) = match self {
            Self::X86V1 | Self::X86V3 | Self::X86Avx512 => {
                let i128 = since(18, "-i128:128");
                ("x86_64", format!("e-m:e{MIXED_POINTERS}-i64:64{i128}-f80:128-n8:16:32:64-S128"))
            }
            Self::Neon | Self::NeonDot | Self::Sve | Self::ScalableSve | Self::ScalableSve2 => {
                let (pointers, functions) = (since(20, MIXED_POINTERS), since(19, "-Fn32"));
                let rest = "-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128";
                ("aarch64", format!("e-m:e{pointers}{rest}{functions}"))
            }
            Self::RiscV | Self::RiscVUnaligned | Self::ScalableRiscV => {
                ("riscv64", format!("e-m:e-p:64:64-i64:64-i128:128-n{}64-S128", since(16, "32:")))
            }
        };
        let mut module = Module::default();
        module.triple = Some(format!("{arch}-unknown-linux-gnu"));
        module.layout = layout.parse().expect("the layouts above are well formed");
        module
    }

    /// The function attributes that select the CPU.
    pub fn attributes(self, llvm: LlvmVersion) -> Attrs {
        let cpu = |name: &str| Attr::String("target-cpu".into(), name.into());
        let features = |list: &str| Attr::String("target-features".into(), list.into());
        match self {
            Self::X86V1 => Attrs::from_iter([cpu("x86-64")]),
            Self::X86V3 => Attrs::from_iter([cpu("x86-64-v3")]),
            Self::X86Avx512 => Attrs::from_iter([
                Attr::String("prefer-vector-width".into(), "512".into()),
                cpu("x86-64-v4"),
            ]),
            Self::Neon => Attrs::from_iter([features("+neon")]),
            // Fixed vectors use SVE only when its registers are known to be wider than NEON's.
            Self::Sve => Attrs::from_iter([
                Attr::VScaleRange { min: 2, max: 2 },
                features("+neon,+fullfp16,+sve"),
            ]),
            Self::NeonDot => Attrs::from_iter([features("+neon,+dotprod,+i8mm,+fullfp16")]),
            Self::ScalableSve => Attrs::from_iter([
                Attr::VScaleRange { min: 1, max: 16 },
                features("+neon,+fullfp16,+sve"),
            ]),
            Self::ScalableSve2 => Attrs::from_iter([
                Attr::VScaleRange { min: 1, max: 16 },
                features("+neon,+dotprod,+i8mm,+fullfp16,+sve,+sve2"),
            ]),
            Self::ScalableRiscV => Attrs::from_iter([
                Attr::VScaleRange { min: 2, max: 1024 },
                features("+64bit,+m,+f,+d,+v"),
            ]),
            Self::RiscVUnaligned if llvm.0 >= 19 => {
                Attrs::from_iter([features("+64bit,+m,+v,+zvfh,+unaligned-vector-mem")])
            }
            Self::RiscV | Self::RiscVUnaligned => Attrs::from_iter([features("+64bit,+m,+v")]),
        }
    }
}
