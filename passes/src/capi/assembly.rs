//! What `llc` does, through the C API.

use std::ffi::c_int;
use std::ptr::null_mut;

use super::{Failure, Handle, Session};
use crate::NO_TARGET;
use crate::frame::Tag;

/// In place of a pipeline, this has a worker print assembly. No pass can have such a name.
pub(crate) const PIPELINE: &str = "<assembly>";

const ASSEMBLY_FILE: c_int = 0;
const LEVEL_OF_OPT: c_int = 0;
const LEVEL_OF_LLC: c_int = 2;

impl Session {
    pub(super) fn assembles(&self) -> bool {
        self.flags.passes.as_deref() == Some(PIPELINE)
    }

    pub(super) fn code_generation_level(&self) -> c_int {
        if self.assembles() { LEVEL_OF_LLC } else { LEVEL_OF_OPT }
    }

    pub(super) unsafe fn assemble(
        &self,
        module: Handle,
        machine: Handle,
    ) -> Result<String, Failure> {
        if machine.is_null() {
            return Err((Tag::Rejected, format!("{NO_TARGET} a module without a triple")));
        }
        let (api, mut message, mut buffer) = (&self.api, null_mut(), null_mut());
        unsafe {
            let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
            if emit(machine, module, ASSEMBLY_FILE, &mut message, &mut buffer) != 0 {
                return Err((Tag::Rejected, self.take(message)));
            }
            let (start, size) = ((api.LLVMGetBufferStart)(buffer), (api.LLVMGetBufferSize)(buffer));
            let text =
                String::from_utf8_lossy(std::slice::from_raw_parts(start, size)).into_owned();
            (api.LLVMDisposeMemoryBuffer)(buffer);
            Ok(text)
        }
    }
}
