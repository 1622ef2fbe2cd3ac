//! One query, through Z3's C API. Only the solver's process calls this.
//!
//! Safety: each signature below is the one in `z3_api.h`, a handle is checked for null and used only
//! while its context lives, and the library is never unloaded.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::{NonNull, null};

use libloading::Library;

use crate::{Answer, Query};

type Handle = NonNull<c_void>;
/// Null where the call failed.
type Made = Option<Handle>;
type Text = *const c_char;

/// The oldest release that has been tried.
const OLDEST: [c_uint; 3] = [4, 13, 3];
const MEMORY_MEGABYTES: &CStr = c"768";
/// On queries about addresses this is many times faster than bit-blasting them whole.
const TACTICS: [&CStr; 3] = [c"simplify", c"solve-eqs", c"smt"];
const OK: c_int = 0;
const UNSATISFIABLE: c_int = -1;
const SATISFIABLE: c_int = 1;

macro_rules! z3 {
    ($($name:ident: fn $parameters:tt $(-> $result:ty)?,)*) => {
        pub struct Z3 {
            $($name: unsafe extern "C" fn $parameters $(-> $result)?,)*
        }

        unsafe fn bind(path: &Path) -> Result<Z3, libloading::Error> {
            let library = Box::leak(Box::new(unsafe { Library::new(path) }?));
            Ok(Z3 { $($name: *unsafe { library.get(stringify!($name).as_bytes()) }?,)* })
        }
    };
}

z3! {
    Z3_del_config: fn(Handle),
    Z3_del_context: fn(Handle),
    Z3_get_error_code: fn(Handle) -> c_int,
    Z3_get_numeral_uint64: fn(Handle, Handle, &mut u64) -> bool,
    Z3_get_version: fn(&mut c_uint, &mut c_uint, &mut c_uint, &mut c_uint),
    Z3_global_param_set: fn(Text, Text),
    Z3_mk_bv_sort: fn(Handle, c_uint) -> Made,
    Z3_mk_config: fn() -> Made,
    Z3_mk_const: fn(Handle, Handle, Handle) -> Made,
    Z3_mk_context: fn(Handle) -> Made,
    Z3_mk_params: fn(Handle) -> Made,
    Z3_mk_solver_from_tactic: fn(Handle, Handle) -> Made,
    Z3_mk_string_symbol: fn(Handle, Text) -> Made,
    Z3_mk_tactic: fn(Handle, Text) -> Made,
    Z3_model_eval: fn(Handle, Handle, Handle, bool, &mut Made) -> bool,
    Z3_model_inc_ref: fn(Handle, Handle),
    Z3_params_inc_ref: fn(Handle, Handle),
    Z3_params_set_uint: fn(Handle, Handle, Handle, c_uint),
    Z3_set_error_handler: fn(Handle, *const c_void),
    Z3_solver_check: fn(Handle, Handle) -> c_int,
    Z3_solver_from_string: fn(Handle, Handle, Text),
    Z3_solver_get_model: fn(Handle, Handle) -> Made,
    Z3_solver_get_statistics: fn(Handle, Handle) -> Made,
    Z3_solver_inc_ref: fn(Handle, Handle),
    Z3_solver_set_params: fn(Handle, Handle, Handle),
    Z3_stats_get_key: fn(Handle, Handle, c_uint) -> Text,
    Z3_stats_get_uint_value: fn(Handle, Handle, c_uint) -> c_uint,
    Z3_stats_inc_ref: fn(Handle, Handle),
    Z3_stats_is_uint: fn(Handle, Handle, c_uint) -> bool,
    Z3_stats_size: fn(Handle, Handle) -> c_uint,
    Z3_tactic_and_then: fn(Handle, Handle, Handle) -> Made,
    Z3_tactic_inc_ref: fn(Handle, Handle),
}

fn dotted(release: [c_uint; 3]) -> String {
    release.map(|part| part.to_string()).join(".")
}

impl Z3 {
    pub fn load(path: &Path) -> Result<Self, String> {
        let z3 = unsafe { bind(path) }.map_err(|error| error.to_string())?;
        if z3.release() < OLDEST {
            let (path, found, oldest) = (path.display(), z3.version(), dotted(OLDEST));
            return Err(format!("{path} is Z3 {found}, which is older than {oldest}"));
        }
        unsafe { (z3.Z3_global_param_set)(c"memory_max_size".as_ptr(), MEMORY_MEGABYTES.as_ptr()) };
        Ok(z3)
    }

    fn release(&self) -> [c_uint; 3] {
        let [mut major, mut minor, mut patch] = [0; 3];
        unsafe { (self.Z3_get_version)(&mut major, &mut minor, &mut patch, &mut 0) };
        [major, minor, patch]
    }

    pub fn version(&self) -> String {
        dotted(self.release())
    }

    /// The answer and the work that it took, or `None` if Z3 cannot read the script.
    pub fn solve(&self, query: &Query) -> Option<(Answer, u64)> {
        // A context of its own makes the answer independent of the queries before it.
        let context = Context::new(self)?;
        let solver = context.solver(query)?;
        let status = unsafe { (self.Z3_solver_check)(context.handle, solver) };
        let used = context.work(solver).unwrap_or(query.effort);
        let answer = match status {
            UNSATISFIABLE => Some(Answer::Unsatisfiable),
            SATISFIABLE => context.values(solver, query.wanted).map(Answer::Satisfiable),
            _ => None,
        };
        Some((answer.unwrap_or(Answer::Unknown), used.into()))
    }
}

/// Owns all that is made in it.
struct Context<'a> {
    z3: &'a Z3,
    handle: Handle,
}

impl<'a> Context<'a> {
    fn new(z3: &'a Z3) -> Option<Self> {
        unsafe {
            let config = (z3.Z3_mk_config)()?;
            let handle = (z3.Z3_mk_context)(config);
            (z3.Z3_del_config)(config);
            // The default handler ends the process.
            (z3.Z3_set_error_handler)(handle?, null());
            Some(Self { z3, handle: handle? })
        }
    }

    /// Without a reference, an object lasts only until the next is made.
    fn keep(&self, made: Made, refer: unsafe extern "C" fn(Handle, Handle)) -> Made {
        made.inspect(|&object| unsafe { refer(self.handle, object) })
    }

    /// A solver that holds the query's assertions.
    fn solver(&self, query: &Query) -> Made {
        let (z3, context) = (self.z3, self.handle);
        let script = CString::new(query.script.as_str()).ok()?;
        unsafe {
            let keep = |tactic| self.keep(tactic, z3.Z3_tactic_inc_ref);
            let steps = TACTICS.map(|name| keep((z3.Z3_mk_tactic)(context, name.as_ptr())));
            let then =
                |first: Made, next: Made| keep((z3.Z3_tactic_and_then)(context, first?, next?));
            let tactic = steps.into_iter().reduce(then)??;
            let solver = (z3.Z3_mk_solver_from_tactic)(context, tactic);
            let solver = self.keep(solver, z3.Z3_solver_inc_ref)?;
            let params = self.keep((z3.Z3_mk_params)(context), z3.Z3_params_inc_ref)?;
            let rlimit = (z3.Z3_mk_string_symbol)(context, c"rlimit".as_ptr())?;
            (z3.Z3_params_set_uint)(context, params, rlimit, query.effort);
            (z3.Z3_solver_set_params)(context, solver, params);
            (z3.Z3_solver_from_string)(context, solver, script.as_ptr());
            // Z3 drops a script that it cannot parse, and an empty one is satisfiable.
            ((z3.Z3_get_error_code)(context) == OK).then_some(solver)
        }
    }

    fn work(&self, solver: Handle) -> Option<u32> {
        let (z3, context) = (self.z3, self.handle);
        unsafe {
            let all = (z3.Z3_solver_get_statistics)(context, solver);
            let all = self.keep(all, z3.Z3_stats_inc_ref)?;
            let index = (0..(z3.Z3_stats_size)(context, all)).find(|&index| {
                CStr::from_ptr((z3.Z3_stats_get_key)(context, all, index)) == c"rlimit count"
                    && (z3.Z3_stats_is_uint)(context, all, index)
            })?;
            Some((z3.Z3_stats_get_uint_value)(context, all, index))
        }
    }

    fn values(&self, solver: Handle, wanted: usize) -> Option<Vec<u64>> {
        let (z3, context) = (self.z3, self.handle);
        unsafe {
            let model =
                self.keep((z3.Z3_solver_get_model)(context, solver), z3.Z3_model_inc_ref)?;
            let word = (z3.Z3_mk_bv_sort)(context, u64::BITS)?;
            let value = |index| {
                let name = CString::new(format!("w{index}")).ok()?;
                let name = (z3.Z3_mk_string_symbol)(context, name.as_ptr())?;
                let constant = (z3.Z3_mk_const)(context, name, word)?;
                let (mut numeral, mut value) = (None, 0);
                let is_known = (z3.Z3_model_eval)(context, model, constant, true, &mut numeral)
                    && (z3.Z3_get_numeral_uint64)(context, numeral?, &mut value);
                is_known.then_some(value)
            };
            (0..wanted).map(value).collect()
        }
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        unsafe { (self.z3.Z3_del_context)(self.handle) };
    }
}
