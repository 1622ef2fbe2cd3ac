//! Prints the share of LLVM 22's vector loops that has each access pattern and VPlan recipe.
//!
//! Usage: `cargo run --release -p lanehunt-generate --example recipes -- PROGRAMS`

#[path = "../tests/opt/mod.rs"]
mod opt;
#[path = "../tests/recipes/mod.rs"]
mod recipes;

use lanehunt_generate::{Target, from_seed};
use lanehunt_ir::LlvmVersion;

fn main() {
    let Some(count) = std::env::args().nth(1).and_then(|word| word.parse().ok()) else {
        eprintln!("usage: recipes PROGRAMS");
        std::process::exit(2);
    };
    let llvm = LlvmVersion::LATEST;
    let programs: Vec<_> = (0..count).map(|index| from_seed(Target::Lv, llvm, 1, index)).collect();
    let outputs = opt::outputs(&programs, llvm).into_iter().flatten();
    let vectorized = outputs.filter(|output| opt::changed(Target::Lv, output));
    let (loops, counts) = recipes::count(vectorized.map(|output| output.after));
    println!("{loops} vector loops from {count} programs");
    for (name, count) in counts {
        println!("{:5.1}%  {name}", 100.0 * count as f64 / loops as f64);
    }
}
