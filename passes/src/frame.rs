//! The messages between a worker and its parent.
//!
//! The parent sends `Flags` and gets `Version`. Then each `Module` gets one reply.

use std::io::{self, Read};
use std::time::Duration;

const HEADER: usize = 17;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tag {
    /// One word a line.
    Flags,
    /// Empty if the library does not know its own.
    Version,
    Module,
    Rejected,
    InvalidOutput,
    BadFlags,
    BadLibrary,
}

const TAGS: [Tag; 7] = [
    Tag::Flags,
    Tag::Version,
    Tag::Module,
    Tag::Rejected,
    Tag::InvalidOutput,
    Tag::BadFlags,
    Tag::BadLibrary,
];

pub(crate) struct Frame {
    pub tag: Tag,
    /// What the worker has spent since it started.
    pub cpu: Duration,
    pub body: Vec<u8>,
}

pub(crate) fn encode(into: &mut Vec<u8>, tag: Tag, cpu: Duration, body: &[u8]) {
    into.push(tag as u8);
    into.extend((cpu.as_nanos() as u64).to_le_bytes());
    into.extend((body.len() as u64).to_le_bytes());
    into.extend(body);
}

fn number(header: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(header[at..at + 8].try_into().expect("eight bytes"))
}

/// Whether `bytes` start with a whole frame.
pub(crate) fn is_complete(bytes: &[u8]) -> bool {
    bytes.len() >= HEADER && (bytes.len() - HEADER) as u64 >= number(bytes, 9)
}

pub(crate) fn read(from: &mut impl Read) -> io::Result<Frame> {
    let mut header = [0; HEADER];
    from.read_exact(&mut header)?;
    let tag = *TAGS.get(usize::from(header[0])).ok_or(io::ErrorKind::InvalidData)?;
    let mut body = vec![0; number(&header, 9) as usize];
    from.read_exact(&mut body)?;
    Ok(Frame { tag, cpu: Duration::from_nanos(number(&header, 1)), body })
}

/// LLVM escapes what is not ASCII, so only garbage loses anything here.
pub(crate) fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|e| String::from_utf8_lossy(e.as_bytes()).into_owned())
}
