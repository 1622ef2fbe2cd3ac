//! How keywords, names and strings are spelled.

use std::fmt::Write;

use crate::{BinOp, CastOp, Flags, FloatKind, FloatPredicate, IntPredicate, Linkage, TailKind};

macro_rules! keywords {
    ($type:ty { $($variant:ident = $keyword:literal,)* }) => {
        impl $type {
            pub const fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $keyword,)*
                }
            }

            pub fn from_keyword(keyword: &str) -> Option<Self> {
                match keyword {
                    $($keyword => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

keywords!(BinOp {
    Add = "add",
    Sub = "sub",
    Mul = "mul",
    UDiv = "udiv",
    SDiv = "sdiv",
    URem = "urem",
    SRem = "srem",
    Shl = "shl",
    LShr = "lshr",
    AShr = "ashr",
    And = "and",
    Or = "or",
    Xor = "xor",
    FAdd = "fadd",
    FSub = "fsub",
    FMul = "fmul",
    FDiv = "fdiv",
    FRem = "frem",
});

keywords!(CastOp {
    Trunc = "trunc",
    ZExt = "zext",
    SExt = "sext",
    FpTrunc = "fptrunc",
    FpExt = "fpext",
    FpToUi = "fptoui",
    FpToSi = "fptosi",
    UiToFp = "uitofp",
    SiToFp = "sitofp",
    PtrToInt = "ptrtoint",
    PtrToAddr = "ptrtoaddr",
    IntToPtr = "inttoptr",
    Bitcast = "bitcast",
    AddrSpaceCast = "addrspacecast",
});

keywords!(IntPredicate {
    Eq = "eq",
    Ne = "ne",
    Ugt = "ugt",
    Uge = "uge",
    Ult = "ult",
    Ule = "ule",
    Sgt = "sgt",
    Sge = "sge",
    Slt = "slt",
    Sle = "sle",
});

keywords!(FloatPredicate {
    False = "false",
    Oeq = "oeq",
    Ogt = "ogt",
    Oge = "oge",
    Olt = "olt",
    Ole = "ole",
    One = "one",
    Ord = "ord",
    Uno = "uno",
    Ueq = "ueq",
    Ugt = "ugt",
    Uge = "uge",
    Ult = "ult",
    Ule = "ule",
    Une = "une",
    True = "true",
});

keywords!(FloatKind {
    Half = "half",
    BFloat = "bfloat",
    Float = "float",
    Double = "double",
    X86Fp80 = "x86_fp80",
    Fp128 = "fp128",
    PpcFp128 = "ppc_fp128",
});

keywords!(TailKind {
    Tail = "tail",
    MustTail = "musttail",
    NoTail = "notail",
});

keywords!(Linkage {
    External = "external",
    Private = "private",
    Internal = "internal",
    AvailableExternally = "available_externally",
    LinkOnce = "linkonce",
    LinkOnceOdr = "linkonce_odr",
    Weak = "weak",
    WeakOdr = "weak_odr",
    Common = "common",
    Appending = "appending",
    ExternWeak = "extern_weak",
});

/// In the order that LLVM prints them.
pub(crate) const FLAGS: [(&str, Flags); 16] = [
    ("inbounds", Flags::INBOUNDS),
    ("nusw", Flags::NUSW),
    ("nuw", Flags::NUW),
    ("nsw", Flags::NSW),
    ("exact", Flags::EXACT),
    ("disjoint", Flags::DISJOINT),
    ("nneg", Flags::NNEG),
    ("samesign", Flags::SAMESIGN),
    ("fast", Flags::FAST),
    ("reassoc", Flags::REASSOC),
    ("nnan", Flags::NNAN),
    ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ),
    ("arcp", Flags::ARCP),
    ("contract", Flags::CONTRACT),
    ("afn", Flags::AFN),
];

/// The unions come before their parts.
pub(crate) const FP_CLASSES: [(&str, u16); 16] = [
    ("all", 0x3ff),
    ("nan", 0x3),
    ("snan", 0x1),
    ("qnan", 0x2),
    ("inf", 0x204),
    ("ninf", 0x4),
    ("pinf", 0x200),
    ("zero", 0x60),
    ("nzero", 0x20),
    ("pzero", 0x40),
    ("sub", 0x90),
    ("nsub", 0x10),
    ("psub", 0x80),
    ("norm", 0x108),
    ("nnorm", 0x8),
    ("pnorm", 0x100),
];

/// The unions come before their parts.
pub(crate) const CAPTURED: [(&str, u8); 4] =
    [("address", 3), ("address_is_null", 1), ("provenance", 12), ("read_provenance", 4)];

/// Indexed by the bits of a [`ModRef`](crate::ModRef).
pub(crate) const MOD_REF: [&str; 4] = ["none", "read", "write", "readwrite"];

/// LLVM's names are bytes. One that is not UTF-8 is kept as this private-use code point plus itself.
const RAW_BYTE_BASE: u32 = 0x10_ff00;

pub(crate) fn name_from_bytes(bytes: &[u8]) -> String {
    let raw = |byte: &u8| char::from_u32(RAW_BYTE_BASE + u32::from(*byte));
    let mut name = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if u32::from(character) < RAW_BYTE_BASE {
                name.push(character);
            } else {
                name.extend(character.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(raw));
            }
        }
        name.extend(chunk.invalid().iter().filter_map(raw));
    }
    name
}

pub(crate) const fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_')
}

pub(crate) fn is_number(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}

/// Writes a name, in quotes if it needs them.
pub(crate) fn write_name(out: &mut String, name: &str) {
    if name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && name.bytes().all(is_name_byte)
    {
        out.push_str(name);
    } else {
        write_string(out, name);
    }
}

pub(crate) fn write_string(out: &mut String, text: &str) {
    out.push('"');
    write_escaped(out, text, is_plain_in_string);
    out.push('"');
}

pub(crate) fn is_plain_in_string(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\'
}

pub(crate) fn write_escaped(out: &mut String, text: &str, is_plain: fn(u8) -> bool) {
    if text.bytes().all(is_plain) {
        return out.push_str(text);
    }
    for character in text.chars() {
        match u32::from(character).checked_sub(RAW_BYTE_BASE) {
            Some(raw) => write_bytes(out, &[raw as u8], is_plain),
            None => write_bytes(out, character.encode_utf8(&mut [0; 4]).as_bytes(), is_plain),
        }
    }
}

pub(crate) fn write_bytes(out: &mut String, bytes: &[u8], is_plain: fn(u8) -> bool) {
    for &byte in bytes {
        if is_plain(byte) {
            out.push(byte.into());
        } else {
            let _ = write!(out, "\\{byte:02X}");
        }
    }
}
