//! The worker process, which runs modules through a libLLVM under one set of flags.
//!
//! A worker is the calling program run again. It takes over before `main`, so the command, a test
//! and a fuzz target all serve without a line of their own.

use std::io::{self, Write};
use std::path::Path;

use crate::capi::Session;
use crate::frame::{self, Tag};
use crate::{Flags, sys};

/// Set, to the library's path, only in a worker.
pub(crate) const LIBRARY_VARIABLE: &str = "LANEHUNT_WORKER_LIBRARY";

#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = serve_if_worker;

extern "C" fn serve_if_worker() {
    if let Some(library) = std::env::var_os(LIBRARY_VARIABLE) {
        // Serving ends only when the parent has gone, so nobody is left to tell why.
        _ = serve(Path::new(&library));
        std::process::exit(0);
    }
}

fn serve(library: &Path) -> io::Result<()> {
    let mut requests = io::stdin().lock();
    let mut replies = sys::take_stdout()?;
    let mut buffer = Vec::new();
    let mut reply = |tag, body: &[u8]| {
        buffer.clear();
        frame::encode(&mut buffer, tag, sys::own_cpu_time(), body);
        replies.write_all(&buffer)
    };
    let words = frame::into_text(frame::read(&mut requests)?.body);
    let flags = Flags::parse(words.lines()).map_err(io::Error::other)?;
    let mut session = match Session::start(library, flags) {
        Ok(session) => session,
        Err((tag, message)) => return reply(tag, message.as_bytes()),
    };
    reply(Tag::Version, session.version().as_bytes())?;
    loop {
        let module = frame::read(&mut requests)?.body;
        let (tag, text) =
            session.run(&module).map_or_else(|failure| failure, |text| (Tag::Module, text));
        reply(tag, text.as_bytes())?;
    }
}
