//! `lanehunt doctor`.

use std::process::Command;

use anyhow::Result;
use lanehunt_generate::{Target, from_seed};
use lanehunt_hunt::dialect;
use lanehunt_passes::{Flags, Limits, Llvm, Mlir, Outcome, Runner};
use serde_json::json;

use crate::{BAD_INPUT, Common, print};

/// Enough programs to meet every triple and every set of flags that is not rare.
const SAMPLE: u64 = 24;

pub fn execute(common: &Common) -> Result<u8> {
    let show = |what: &str, found: Result<String, String>| {
        let (ok, text) = (found.is_ok(), found.unwrap_or_else(|advice| advice));
        print(match common.json {
            true => json!({ "item": what, "ok": ok, "detail": text }).to_string(),
            false => format!("{:<8}{what:<12}{text}", if ok { "ok" } else { "missing" }),
        })
    };
    let under_test = common.llvm().and_then(|llvm| try_out(&llvm).map(|()| llvm.to_string()));
    let status = if under_test.is_ok() { 0 } else { BAD_INPUT };
    let reason =
        |error: anyhow::Error| error.to_string().split("; `").next().unwrap_or_default().into();
    show("under test", under_test.map_err(reason))?;

    let advice = "optional: a Rust toolchain from https://rustup.rs has a libLLVM";
    show("toolchain", Llvm::of_toolchain().map(|llvm| llvm.to_string()).ok_or(advice.to_owned()))?;
    let installed = Llvm::installed();
    for llvm in &installed {
        let remark = if dialect(llvm).is_ok() { "" } else { ": too old to hunt" };
        show("opt", Ok(format!("{llvm}{remark}")))?;
    }
    if !installed.iter().any(|llvm| dialect(llvm).is_ok()) {
        let need = if status == 0 { "optional: " } else { "" };
        let advice = "`apt install llvm-22`, or give --llvm your own build folder";
        show("opt", Err(format!("{need}{advice}")))?;
    }
    if let Ok(llvm) = common.llvm() {
        let mlir = Mlir::of(&llvm).map(|mlir| mlir.to_string());
        show("mlir", mlir.map_err(|error| format!("optional: {error}")))?;
    }
    show("solver", lanehunt_refine::solver_version())?;
    let fuzz = Command::new("cargo-fuzz").arg("--version").output();
    let fuzz = fuzz.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
    show(
        "cargo-fuzz",
        fuzz.map_err(|_| "optional: `cargo install --locked cargo-fuzz`".to_owned()),
    )?;
    Ok(status)
}

/// Fails if `llvm` refuses what a hunt would give it.
fn try_out(llvm: &Llvm) -> Result<()> {
    let version = dialect(llvm)?;
    let mut runner = Runner::new(llvm, Limits::default());
    for target in Target::ALL.into_iter().filter(|&target| target != Target::MlirInline) {
        for program in (0..SAMPLE).map(|index| from_seed(target, version, 0, index)) {
            let flags = Flags::parse(&program.flags)?;
            if let Outcome::Rejected(reason) =
                runner.run(&flags, program.text(version).as_bytes())?
            {
                anyhow::bail!(
                    "{llvm} refuses some programs: {}",
                    reason.lines().next().unwrap_or("")
                );
            }
        }
    }
    Ok(())
}
