//! Measures how often a pass changes the programs made for it, by flags and by feature.
//!
//! Usage: `cargo run --release -p lanehunt-generate --example rates -- TARGET RELEASE PROGRAMS`

#[path = "../tests/opt/mod.rs"]
mod opt;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::LlvmVersion;

const PROGRAMS_AT_ONCE: u64 = 5000;

#[derive(Default)]
struct Tally {
    programs: u32,
    changed: u32,
    crashed: u32,
    instructions: usize,
}

fn main() {
    let target = std::env::args().nth(1).and_then(|word| word.parse::<Target>().ok());
    let numbers: Result<Vec<u32>, _> = std::env::args().skip(2).map(|word| word.parse()).collect();
    let (Some(target), Ok(&[release, count @ 1..=u32::MAX])) = (target, numbers.as_deref()) else {
        eprintln!("usage: rates TARGET RELEASE PROGRAMS");
        std::process::exit(2);
    };
    let llvm = LlvmVersion(release);
    let mut tallies: BTreeMap<String, Tally> = BTreeMap::new();
    let mut generating = Duration::ZERO;
    for first in (0..count.into()).step_by(PROGRAMS_AT_ONCE as usize) {
        let indices = first..u64::from(count).min(first + PROGRAMS_AT_ONCE);
        let start = Instant::now();
        let programs: Vec<_> = indices.map(|index| from_seed(target, llvm, 1, index)).collect();
        generating += start.elapsed();
        for (program, output) in programs.iter().zip(opt::outputs(&programs, llvm)) {
            let changed = output.map(|output| opt::changed(target, &output));
            let functions = program.module.definitions();
            let instructions: usize = functions.map(|(_, function)| function.body().count()).sum();
            let flags = program.flags.join(" ");
            let triple = program.module.triple.as_deref();
            for &key in ["(all)", &flags].iter().chain(&triple).chain(&program.features) {
                let tally = tallies.entry(key.to_owned()).or_default();
                tally.programs += 1;
                tally.changed += u32::from(changed == Some(true));
                tally.crashed += u32::from(changed.is_none());
                tally.instructions += instructions;
            }
        }
    }
    println!("programs changed crashed instructions");
    for (key, Tally { programs, changed, crashed, instructions }) in tallies {
        let percent = 100.0 * f64::from(changed) / f64::from(programs);
        let size = instructions / programs as usize;
        println!("{programs:8} {percent:6.1}% {crashed:7} {size:12}  {key}");
    }
    println!("{:.1?} to generate a program", generating / count);
}
