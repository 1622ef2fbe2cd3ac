//! The CPUs whose cost models are judged. Unlike a feature level, each has its own prices.

use lanehunt_ir::{Attr, LlvmVersion};

use crate::builder::Builder;
use crate::dice::Dice;
use crate::machine::Machine;

/// A builder for a function on one of the CPUs that `llvm` knows.
pub fn builder(dice: &mut Dice, llvm: LlvmVersion, is_loop: bool) -> Builder {
    let string = |key: &str, value: &str| Attr::String(key.into(), value.into());
    let vscale = |min, max| Some(Attr::VScaleRange { min, max });
    let wide = Some(string("prefer-vector-width", "512"));
    let since = |release, weight| if llvm.0 >= release { weight } else { 0 };
    // Older releases leave SLP vectorization off for RISC-V.
    let riscv = since(if is_loop { 16 } else { 17 }, 1);
    let (machine, cpu, extra) = dice.weighted([
        (5, (Machine::X86V3, "skylake", None)),
        (3, (Machine::X86V3, "skylake-avx512", None)),
        (2, (Machine::X86V3, "skylake-avx512", wide.clone())),
        (1, (Machine::X86V3, "icelake-server", wide)),
        (1, (Machine::X86V3, "znver3", None)),
        (since(16, 2), (Machine::X86V3, "znver4", None)),
        (3, (Machine::Sve, "neoverse-v1", vscale(2, 2))),
        (1, (Machine::Sve, "neoverse-n2", vscale(1, 16))),
        (2 * riscv, (Machine::RiscV, "generic-rv64", vscale(2, 1024))),
        (since(17, 1), (Machine::RiscV, "sifive-x280", vscale(8, 1024))),
    ]);
    let features =
        (machine == Machine::RiscV).then(|| string("target-features", "+64bit,+m,+f,+d,+v"));
    let attributes = [Attr::Flag("nounwind".into())].into_iter().chain(extra);
    let attributes = attributes.chain([string("target-cpu", cpu)]).chain(features);
    Builder::new(machine.module(llvm), attributes.collect())
}
