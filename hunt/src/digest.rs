//! A hash for what is stored, which may not change with a library's version or the machine.

/// The upper 48 bits of FNV-1a.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> u64 {
    let hash = bytes.as_ref().iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    hash >> 16
}

pub(crate) fn name(bytes: impl AsRef<[u8]>) -> String {
    format!("{:012x}", digest(bytes))
}
