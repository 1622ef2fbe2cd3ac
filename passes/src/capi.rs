//! What `opt`'s driver does, through LLVM's C API. Only a worker process calls this.
//!
//! Safety: each signature below is the one in LLVM's headers, a handle is used only between its
//! creation and its disposal, and the library is never unloaded.
#![allow(unsafe_code, non_snake_case)]

pub(crate) mod assembly;

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use libloading::Library;

use crate::frame::Tag;
use crate::{Flags, NO_TARGET};

type Handle = *mut c_void;
type Text = *const c_char;
/// A string that the caller must dispose of.
type Message = *mut c_char;
type Failure = (Tag, String);

#[repr(C)]
struct StringRef(Text, usize);

const RETURN_STATUS: c_int = 2;
const FUNCTION_INDEX: c_uint = !0;
/// From this release on, `opt` gives a module without a data layout the one of its target.
const INFERS_LAYOUT: c_uint = 18;
const TARGETS: &str = "AArch64 AMDGPU ARM AVR BPF Hexagon Lanai LoongArch M68k MSP430 Mips NVPTX \
    PowerPC RISCV SPIRV Sparc SystemZ VE WebAssembly X86 XCore Xtensa";

macro_rules! api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        struct Api {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            unsafe fn load(library: &Library) -> Result<Self, Failure> {
                Ok(Self {
                    $($name: unsafe { symbol(library, stringify!($name)) }.ok_or_else(|| {
                        (Tag::BadLibrary, concat!("it has no ", stringify!($name)).to_owned())
                    })?,)*
                })
            }
        }
    };
}

api! {
    LLVMRunPasses(Handle, Text, Handle, Handle) -> Handle;
    LLVMAddAttributeAtIndex(Handle, c_uint, Handle);
    LLVMContextCreate() -> Handle;
    LLVMContextDispose(Handle);
    LLVMCopyStringRepOfTargetData(Handle) -> Message;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Handle;
    LLVMCreatePassBuilderOptions() -> Handle;
    LLVMCreateStringAttribute(Handle, *const u8, c_uint, *const u8, c_uint) -> Handle;
    LLVMCreateTargetDataLayout(Handle) -> Handle;
    LLVMCreateTargetMachine(Handle, Text, Text, Text, c_int, c_int, c_int) -> Handle;
    LLVMDisposeErrorMessage(Message);
    LLVMDisposeMemoryBuffer(Handle);
    LLVMDisposeMessage(Message);
    LLVMDisposeTargetData(Handle);
    LLVMEnablePrettyStackTrace();
    LLVMGetBufferSize(Handle) -> usize;
    LLVMGetBufferStart(Handle) -> *const u8;
    LLVMGetDataLayoutStr(Handle) -> Text;
    LLVMGetErrorMessage(Handle) -> Message;
    LLVMGetFirstFunction(Handle) -> Handle;
    LLVMGetNextFunction(Handle) -> Handle;
    LLVMGetStringAttributeAtIndex(Handle, c_uint, *const u8, c_uint) -> Handle;
    LLVMGetStringAttributeValue(Handle, *mut c_uint) -> *const u8;
    LLVMGetTarget(Handle) -> Text;
    LLVMGetTargetFromTriple(Text, *mut Handle, *mut Message) -> c_int;
    LLVMNormalizeTargetTriple(Text) -> Message;
    LLVMParseIRInContext(Handle, Handle, *mut Handle, *mut Message) -> c_int;
    LLVMPassBuilderOptionsSetVerifyEach(Handle, c_int);
    LLVMPrintModuleToString(Handle) -> Message;
    LLVMSetDataLayout(Handle, Text);
    LLVMSetTarget(Handle, Text);
    LLVMTargetMachineEmitToMemoryBuffer(Handle, Handle, c_int, *mut Message, *mut Handle) -> c_int;
    LLVMVerifyModule(Handle, c_int, *mut Message) -> c_int;
}

unsafe fn symbol<F: Copy>(library: &Library, name: &str) -> Option<F> {
    unsafe { library.get::<F>(name.as_bytes()) }.ok().map(|symbol| *symbol)
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("flags hold no control characters")
}

/// A loaded library whose options are set for good.
pub(crate) struct Session {
    api: Api,
    /// Unknown before LLVM 16.
    version: Option<[c_uint; 3]>,
    flags: Flags,
    pass_options: Handle,
    /// By triple. Null where the module names no target.
    machines: HashMap<CString, Handle>,
}

impl Session {
    /// On an unknown option LLVM says so and ends the process, as it does in `opt`.
    pub fn start(path: &Path, flags: Flags) -> Result<Self, Failure> {
        let needs_opt =
            |what| (Tag::BadFlags, format!("{what} needs an opt: name one with --llvm"));
        if flags.cpu.as_deref() == Some("native") {
            return Err(needs_opt("-mcpu=native"));
        }
        unsafe {
            let library = Library::new(path).map_err(|e| (Tag::BadLibrary, e.to_string()))?;
            let library = &*Box::leak(Box::new(library));
            let api = Api::load(library)?;
            initialize(library, &api);
            parse_options(library, &flags.options).ok_or_else(|| needs_opt("this LLVM"))?;

            let pass_options = (api.LLVMCreatePassBuilderOptions)();
            (api.LLVMPassBuilderOptionsSetVerifyEach)(pass_options, flags.verify_each.into());
            if let Some(pipeline) = &flags.aa_pipeline {
                let set: unsafe extern "C" fn(Handle, Text) =
                    symbol(library, "LLVMPassBuilderOptionsSetAAPipeline")
                        .ok_or_else(|| needs_opt("-aa-pipeline"))?;
                set(pass_options, c_string(pipeline).into_raw());
            }
            type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
            let version = symbol::<GetVersion>(library, "LLVMGetVersion").map(|get| {
                let (mut major, mut minor, mut patch) = (0, 0, 0);
                get(&mut major, &mut minor, &mut patch);
                [major, minor, patch]
            });
            Ok(Self { api, version, flags, pass_options, machines: HashMap::new() })
        }
    }

    pub fn version(&self) -> String {
        self.version
            .map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"))
            .unwrap_or_default()
    }

    /// Each module gets a context of its own, so none sees what an earlier one left behind.
    pub fn run(&mut self, input: &[u8]) -> Result<String, Failure> {
        unsafe {
            let context = (self.api.LLVMContextCreate)();
            let result = self.run_in(context, input);
            // This frees the context's modules too.
            (self.api.LLVMContextDispose)(context);
            result
        }
    }

    unsafe fn run_in(&mut self, context: Handle, input: &[u8]) -> Result<String, Failure> {
        unsafe {
            let mut module = self.parse(context, input)?;
            let triple = match &self.flags.triple {
                Some(triple) => c_string(
                    &self.take((self.api.LLVMNormalizeTargetTriple)(c_string(triple).as_ptr())),
                ),
                None => CStr::from_ptr((self.api.LLVMGetTarget)(module)).to_owned(),
            };
            let machine = self.machine(&triple)?;
            let api = &self.api;
            if !machine.is_null()
                && *(api.LLVMGetDataLayoutStr)(module) == 0
                && self.version.is_some_and(|[major, ..]| major >= INFERS_LAYOUT)
            {
                let data = (api.LLVMCreateTargetDataLayout)(machine);
                let layout = self.take((api.LLVMCopyStringRepOfTargetData)(data));
                (api.LLVMDisposeTargetData)(data);
                // The parser takes missing alignments from the layout, so text is read again.
                if !crate::is_bitcode(input) {
                    let line = format!("target datalayout = \"{layout}\" ");
                    module = self.parse(context, &[line.as_bytes(), input].concat())?;
                }
                (api.LLVMSetDataLayout)(module, c_string(&layout).as_ptr());
            }
            (api.LLVMSetTarget)(module, triple.as_ptr());
            self.verify(module).map_err(|message| (Tag::Rejected, message))?;
            self.set_target_attributes(context, module);
            if self.assembles() {
                return self.assemble(module, machine);
            }

            if let Some(passes) = self.flags.passes.as_deref().filter(|passes| !passes.is_empty()) {
                let passes = c_string(passes);
                let error =
                    (api.LLVMRunPasses)(module, passes.as_ptr(), machine, self.pass_options);
                if !error.is_null() {
                    let message = (api.LLVMGetErrorMessage)(error);
                    let text = CStr::from_ptr(message).to_string_lossy().into_owned();
                    (api.LLVMDisposeErrorMessage)(message);
                    return Err((Tag::BadFlags, text));
                }
                self.verify(module).map_err(|message| (Tag::InvalidOutput, message))?;
            }
            Ok(self.take((api.LLVMPrintModuleToString)(module)))
        }
    }

    unsafe fn take(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.api.LLVMDisposeMessage)(message);
            text
        }
    }

    unsafe fn parse(&self, context: Handle, input: &[u8]) -> Result<Handle, Failure> {
        let (mut module, mut message) = (null_mut(), null_mut());
        unsafe {
            let copy = self.api.LLVMCreateMemoryBufferWithMemoryRangeCopy;
            let buffer = copy(input.as_ptr(), input.len(), c"<stdin>".as_ptr());
            // The parser frees the buffer.
            match (self.api.LLVMParseIRInContext)(context, buffer, &mut module, &mut message) {
                0 => Ok(module),
                _ => Err((Tag::Rejected, self.take(message))),
            }
        }
    }

    unsafe fn verify(&self, module: Handle) -> Result<(), String> {
        let mut message = null_mut();
        unsafe {
            let broken = (self.api.LLVMVerifyModule)(module, RETURN_STATUS, &mut message);
            let complaint = self.take(message);
            if broken == 0 { Ok(()) } else { Err(complaint) }
        }
    }

    unsafe fn machine(&mut self, triple: &CStr) -> Result<Handle, Failure> {
        if let Some(&machine) = self.machines.get(triple) {
            return Ok(machine);
        }
        let name = triple.to_string_lossy();
        if matches!(name.split('-').next(), Some("" | "unknown")) {
            return Ok(null_mut());
        }
        let (mut target, mut message) = (null_mut(), null_mut());
        unsafe {
            if (self.api.LLVMGetTargetFromTriple)(triple.as_ptr(), &mut target, &mut message) != 0 {
                self.take(message);
                return Err((Tag::Rejected, format!("{NO_TARGET} '{name}'")));
            }
            let cpu = c_string(self.flags.cpu.as_deref().unwrap_or_default());
            let features = c_string(&self.flags.features.join(","));
            // Zeros are opt's defaults: no relocation model or code model.
            let (create, level) = (self.api.LLVMCreateTargetMachine, self.code_generation_level());
            let machine =
                create(target, triple.as_ptr(), cpu.as_ptr(), features.as_ptr(), level, 0, 0);
            self.machines.insert(triple.to_owned(), machine);
            Ok(machine)
        }
    }

    /// `-mcpu` goes to the functions that name no CPU, and `-mattr` after each one's own features.
    unsafe fn set_target_attributes(&self, context: Handle, module: Handle) {
        let api = &self.api;
        let features = self.flags.features.join(",");
        let get = |function, key: &str| unsafe {
            let find = api.LLVMGetStringAttributeAtIndex;
            let attribute = find(function, FUNCTION_INDEX, key.as_ptr(), key.len() as c_uint);
            let mut length = 0;
            let value = (api.LLVMGetStringAttributeValue)(attribute.as_mut()?, &mut length);
            let bytes = (length > 0).then(|| std::slice::from_raw_parts(value, length as usize));
            Some(String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned())
        };
        let set = |function, key: &str, value: &str| unsafe {
            let (key_length, length) = (key.len() as c_uint, value.len() as c_uint);
            let create = api.LLVMCreateStringAttribute;
            let attribute = create(context, key.as_ptr(), key_length, value.as_ptr(), length);
            (api.LLVMAddAttributeAtIndex)(function, FUNCTION_INDEX, attribute);
        };
        let mut function = unsafe { (api.LLVMGetFirstFunction)(module) };
        while !function.is_null() {
            if let Some(cpu) = &self.flags.cpu
                && get(function, "target-cpu").is_none()
            {
                set(function, "target-cpu", cpu);
            }
            if !features.is_empty() {
                match get(function, "target-features").filter(|own| !own.is_empty()) {
                    Some(own) => set(function, "target-features", &format!("{own},{features}")),
                    None => set(function, "target-features", &features),
                }
            }
            function = unsafe { (api.LLVMGetNextFunction)(function) };
        }
    }
}

/// Registers every target that the library has, and the handlers that print a stack dump.
unsafe fn initialize(library: &Library, api: &Api) {
    unsafe {
        for target in TARGETS.split(' ') {
            for part in ["TargetInfo", "Target", "TargetMC", "AsmParser", "AsmPrinter"] {
                let name = format!("LLVMInitialize{target}{part}");
                if let Some(initialize) = symbol::<unsafe extern "C" fn()>(library, &name) {
                    initialize();
                }
            }
        }
        (api.LLVMEnablePrettyStackTrace)();
        let name = "_ZN4llvm3sys28PrintStackTraceOnErrorSignalENS_9StringRefEb";
        if let Some(install) = symbol::<unsafe extern "C" fn(StringRef, bool)>(library, name) {
            install(StringRef(c"opt".as_ptr(), 3), false);
        }
    }
}

/// Calls `cl::ParseCommandLineOptions` itself, since the C API's wrapper hides its errors.
unsafe fn parse_options(library: &Library, options: &[String]) -> Option<()> {
    const NAME: &str =
        "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamE";
    type Before22 = unsafe extern "C" fn(c_int, *const Text, StringRef, Handle, Text, bool) -> bool;
    type From22 =
        unsafe extern "C" fn(c_int, *const Text, StringRef, Handle, Handle, Text, bool) -> bool;
    if options.is_empty() {
        return Some(());
    }
    let words = ["opt"].into_iter().chain(options.iter().map(String::as_str));
    let argv: Vec<Text> = words.map(|word| c_string(word).into_raw().cast_const()).collect();
    let (argc, overview) = (argv.len() as c_int, StringRef(c"".as_ptr(), 0));
    unsafe {
        match symbol::<From22>(library, &format!("{NAME}PNS_3vfs10FileSystemES2_b")) {
            Some(parse) => {
                parse(argc, argv.as_ptr(), overview, null_mut(), null_mut(), null(), false)
            }
            None => {
                let parse = symbol::<Before22>(library, &format!("{NAME}S2_b"))?;
                parse(argc, argv.as_ptr(), overview, null_mut(), null(), false)
            }
        }
    }
    .then_some(())
}
