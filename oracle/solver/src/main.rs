//! Answers SMT-LIB queries with Z3, in a process of its own: one that runs away costs that query
//! alone, and lanehunt starts and builds without Z3.
//!
//! It first prints Z3's version. A request is one line: Z3's resource limit, the seconds allowed,
//! how many of the 64-bit constants `w0`, `w1`, ... to report, then the script. The answer is one
//! line too: `unsat`, `unknown` or `sat`, the resources used, and after `sat` those values.

use std::io;
use std::process::exit;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use z3::ast::BV;
use z3::{Config, Params, SatResult, StatisticsValue, Tactic};

const MEMORY_MEGABYTES: &str = "768";

fn solve(effort: u32, wanted: u32, script: &str) -> String {
    // On queries about addresses this is many times faster than bit-blasting them whole.
    let tactic =
        Tactic::new("simplify").and_then(&Tactic::new("solve-eqs")).and_then(&Tactic::new("smt"));
    let (solver, mut params) = (tactic.solver(), Params::new());
    params.set_u32("rlimit", effort);
    solver.set_params(&params);
    solver.from_string(script);
    // Z3 drops a script that it cannot parse, and an empty one is satisfiable.
    if solver.get_assertions().is_empty() {
        return "error".into();
    }
    let result = solver.check();
    let used = match solver.get_statistics().value("rlimit count") {
        Some(StatisticsValue::UInt(used)) => used,
        _ => effort,
    };
    let values = match result {
        SatResult::Unsat => return format!("unsat {used}"),
        SatResult::Unknown => None,
        SatResult::Sat => solver.get_model().and_then(|model| {
            let value = |index| model.eval(&BV::new_const(format!("w{index}"), 64), true)?.as_u64();
            (0..wanted).map(|index| Some(format!(" {}", value(index)?))).collect::<Option<String>>()
        }),
    };
    values.map_or(format!("unknown {used}"), |values| format!("sat {used}{values}"))
}

fn main() {
    // The prover waits for an answer or for the end of this process.
    std::panic::set_hook(Box::new(|_| exit(1)));
    z3::set_global_param("memory_max_size", MEMORY_MEGABYTES);
    println!("{}", z3::full_version());
    let (requests, waiting) = mpsc::channel::<(u32, u32, String, mpsc::Sender<()>)>();
    thread::Builder::new()
        .stack_size(256 << 20)
        .spawn(move || {
            for (effort, wanted, script, _done) in waiting {
                println!(
                    "{}",
                    z3::with_z3_config(&Config::new(), || solve(effort, wanted, &script))
                );
            }
        })
        .expect("a thread starts");
    for line in io::stdin().lines().map_while(Result::ok) {
        let mut parts = line.splitn(4, ' ');
        let mut number = || parts.next()?.parse().ok();
        let (Some(effort), Some(seconds), Some(wanted), Some(script)) =
            (number(), number(), number(), parts.next())
        else {
            exit(2)
        };
        let (done, finished) = mpsc::channel();
        // Z3 does not heed its own time limit everywhere, so the process ends instead.
        if requests.send((effort, wanted, script.to_owned(), done)).is_err()
            || finished.recv_timeout(Duration::from_secs(seconds.into()))
                == Err(RecvTimeoutError::Timeout)
        {
            exit(1);
        }
    }
}
