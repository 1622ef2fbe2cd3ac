//! What each release of LLVM can read.

use crate::{CastOp, Flags, MdBody, MdOperand, MdPiece, Module, Op, Type};

/// A major release of LLVM, from 15 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LlvmVersion(pub u32);

/// The operand that an intrinsic had before LLVM 22.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OldOperand {
    /// An `i32` after the pointer at this index, in place of its `align`.
    Alignment(usize),
    /// An `i64` before the pointer.
    Size,
}

impl LlvmVersion {
    pub const LATEST: Self = Self(22);

    /// The flags that this release lacks on `op`, whose result is a `ty`.
    pub(super) fn missing_flags(self, op: &Op, ty: &Type) -> Flags {
        let (since, flags) = match op {
            Op::Binary(_) => (18, Flags::DISJOINT),
            Op::Cast(CastOp::ZExt) => (18, Flags::NNEG),
            Op::Cast(CastOp::UiToFp) => (19, Flags::NNEG),
            Op::Cast(CastOp::Trunc) => (19, Flags::NUW | Flags::NSW),
            Op::Gep { .. } => (19, Flags::NUW | Flags::NUSW),
            Op::Cast(_) => (20, Flags::FAST),
            Op::ICmp(_) => (20, Flags::SAMESIGN),
            _ if matches!(ty, Type::Struct(_)) => (20, Flags::FAST),
            _ => return Flags::empty(),
        };
        if self.0 < since { flags } else { Flags::empty() }
    }

    pub(super) fn has_attribute(self, name: &str) -> bool {
        let since = match name {
            "memory" | "skipprofile" => 16,
            "nofpclass" => 17,
            "writable" | "dead_on_unwind" | "optdebug" | "coro_only_destroy_when_complete" => 18,
            "range" | "initializes" | "hybrid_patchable" | "sanitize_numerical_stability" => 19,
            "noext" | "nodivergencesource" | "coro_elide_safe" | "sanitize_type" => 20,
            "sanitize_realtime" | "sanitize_realtime_blocking" => 20,
            "captures" | "dead_on_return" => 21,
            "nocreateundeforpoison" | "sanitize_alloc_token" => 22,
            _ => return true,
        };
        self.0 >= since
    }

    /// The nearest value of a string attribute that this release accepts.
    pub(super) fn attribute_value<'a>(self, key: &str, value: &'a str) -> &'a str {
        match (key, value) {
            ("frame-pointer", "non-leaf-no-reserve") if self.0 < 22 => "non-leaf",
            ("frame-pointer", "reserved") if self.0 < 19 => "none",
            _ => value,
        }
    }

    /// Whether these are branch weights with a mark of their origin, which came with LLVM 19.
    pub(super) fn lacks_second_operand(self, operands: &[MdOperand]) -> bool {
        self.0 < 19
            && matches!(operands, [MdOperand::String(kind), MdOperand::String(_), ..]
                if kind == "branch_weights")
    }

    pub(super) fn has_memory_location(self, location: &str) -> bool {
        match location {
            "argmem" | "inaccessiblemem" => true,
            "errnomem" => self.0 >= 21,
            _ => self.0 >= 22,
        }
    }

    pub(super) fn has_splat(self) -> bool {
        self.0 >= 18
    }

    /// Whether the intrinsic `llvm.{name}` is still `llvm.experimental.{name}`.
    pub(super) fn is_experimental(self, name: &str) -> bool {
        let moved = [
            ("vector.reverse.", 19),
            ("vector.splice.", 19),
            ("vector.interleave2.", 19),
            ("vector.deinterleave2.", 19),
            ("stepvector.", 20),
        ];
        moved.iter().any(|&(prefix, since)| self.0 < since && name.starts_with(prefix))
    }

    /// What this release wants added to `callee` when it is given so many `arguments`.
    pub(super) fn old_operand(self, callee: &str, arguments: usize) -> Option<OldOperand> {
        if self.0 >= 22 {
            return None;
        }
        let mut words = callee.strip_prefix("llvm.")?.split('.');
        match (words.next()?, words.next()?, arguments) {
            ("masked", "load" | "gather", 3) => Some(OldOperand::Alignment(0)),
            ("masked", "store" | "scatter", 3) => Some(OldOperand::Alignment(1)),
            ("lifetime", "start" | "end", 1) => Some(OldOperand::Size),
            _ => None,
        }
    }

    pub(super) fn reads_debug_info_of(self, module: &Module) -> bool {
        const ADDITIONS: [(&str, u32); 14] = [
            ("DIAssignID", 16),
            ("DW_LANG_C11", 16),
            ("DW_LANG_C17", 16),
            ("DW_OP_LLVM_extract_bits", 19),
            ("ptrAuthKey", 19),
            ("num_extra_inhabitants", 20),
            ("specification", 20),
            ("DISubrangeType", 21),
            ("DIFixedPointType", 21),
            ("keyInstructions", 21),
            ("atomGroup", 21),
            ("coroSuspendIdx", 21),
            ("sourceLanguage", 22),
            ("dataSize", 22),
        ];
        if self >= Self::LATEST {
            return true;
        }
        let is_newer = |piece: &MdPiece| {
            matches!(piece, MdPiece::Text(text)
                if ADDITIONS.iter().any(|&(word, since)| self.0 < since && text.contains(word)))
        };
        let mut insts = module.definitions().flat_map(|(_, function)| function.insts.values());
        (self.0 >= 19 || insts.all(|inst| inst.debug_records.is_empty()))
            && module.metadata.values().all(|node| match &node.body {
                MdBody::Tuple(_) => true,
                MdBody::Specialized(pieces) | MdBody::Inline(pieces) => {
                    !pieces.iter().any(is_newer)
                }
            })
    }
}
