//! The solver's process: the calling program run again, taken over before `main`.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::{Query, locate};

/// Set only in the solver's process.
pub const VARIABLE: &str = "LANEHUNT_WORKER_SOLVER";
/// Starts the first line, unless that line says why there is no Z3.
pub const READY: &str = "ready ";
/// The reply to a script that Z3 does not parse.
pub const UNREADABLE: &str = "error";
/// Z3 recurses over terms.
const STACK_BYTES: usize = 256 << 20;

#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = serve_if_solver;

extern "C" fn serve_if_solver() {
    if std::env::var_os(VARIABLE).is_some() {
        // The parent waits for an answer or for the end of this process.
        std::panic::set_hook(Box::new(|_| leave()));
        serve();
        leave();
    }
}

/// Unlike `exit`, runs none of Z3's destructors under a query that is still going.
#[allow(unsafe_code)]
fn leave() -> ! {
    // SAFETY: the call touches no memory.
    unsafe { libc::_exit(0) }
}

fn serve() {
    let z3 = match locate::load() {
        Ok((z3, path)) => {
            println!("{READY}Z3 {} ({})", z3.version(), path.to_string_lossy().replace('\n', " "));
            z3
        }
        Err(reason) => return println!("{}", reason.replace('\n', " ")),
    };
    let (read, queries) = mpsc::channel();
    // The end of the input is the parent's death, which is noticed even during a query.
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines.map_while(|line| Query::decode(&line)).for_each(|query| _ = read.send(query));
        leave()
    });
    let (begin, begun) = mpsc::channel::<(Query, mpsc::Sender<()>)>();
    let solve = move || {
        for (query, _done) in begun {
            let reply = z3.solve(&query).map(|(answer, used)| answer.encode(used));
            println!("{}", reply.as_deref().unwrap_or(UNREADABLE));
        }
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(solve).expect("a thread starts");
    for query in queries {
        let (limit, (done, finished)) =
            (Duration::from_secs(query.seconds.into()), mpsc::channel());
        // Z3 does not heed its own time limit everywhere, so the process ends instead.
        if begin.send((query, done)).is_err()
            || finished.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)
        {
            return;
        }
    }
}
