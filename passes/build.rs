//! Records where the building toolchain lives, so that its libLLVM is found without running rustc.

use std::process::Command;

fn main() {
    let rustc = std::env::var_os("RUSTC").expect("cargo sets RUSTC");
    let output = Command::new(rustc).args(["--print", "sysroot"]).output().expect("rustc runs");
    let sysroot = String::from_utf8_lossy(&output.stdout);
    println!("cargo::rustc-env=LANEHUNT_SYSROOT={}", sysroot.trim());
    println!("cargo::rerun-if-changed=build.rs");
}
