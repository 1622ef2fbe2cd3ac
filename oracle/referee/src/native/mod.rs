//! A module that makes many runs of a function in one `lli` process, and prints what each leaves.
//!
//! The function is compiled once, and the runs are data. A process cannot have memory wherever it
//! likes, so the runs must be laid out in an [`Arena`]. There every address is as the caller knows it.

mod call;
mod portable;

use lanehunt_ir::{
    GlobalId, GlobalKind, LlvmVersion, Module, Name, Type, print_module, print_type,
};

use self::call::{LANE_BYTES, call};
use self::portable::{portable, symbol, with_fixed_vectors};
use crate::shape::Shapes;
use crate::{Failure, Memory, Object, Outcome, Run, uncovered};

/// Free in a 64-bit Linux process.
const ARENA: u64 = 1 << 44;
const SLOTS: u64 = 1 << 12;
const SLOT_BYTES: u64 = 2 * LARGEST_OBJECT;
const LARGEST_OBJECT: u64 = 1 << 16;
/// An object keeps its address modulo this.
const ALIGNMENT: u64 = 1 << 12;

/// Addresses that `lli` can give to objects. The first slot takes the result.
pub struct Arena {
    /// Sorted. Each has a slot of its own, since its address is compiled in.
    variables: Vec<Name>,
    is_foreign: bool,
}

impl Arena {
    /// One in which a variable has the same address in all these modules.
    pub fn new(modules: &[&Module]) -> Self {
        let globals = modules.iter().flat_map(|module| module.globals.values());
        let variables = globals.filter(|it| matches!(it.kind, GlobalKind::Variable(_)));
        let mut variables = Vec::from_iter(variables.map(|it| it.name.clone()));
        variables.sort();
        variables.dedup();
        let is_foreign =
            |it: &&Module| it.layout.is_big_endian() || it.layout.pointer_bits(0) != 64;
        Self { variables, is_foreign: modules.iter().any(is_foreign) }
    }

    fn slot(index: usize) -> u64 {
        ARENA + (1 + index as u64) * SLOT_BYTES
    }

    fn of_variable(&self, name: &Name) -> Option<u64> {
        self.variables.binary_search(name).ok().map(Self::slot)
    }

    /// Where each of the objects of a run must lie.
    pub fn addresses(&self, objects: &[Object]) -> Result<Vec<u64>, Failure> {
        if self.is_foreign {
            return uncovered("a data layout that is not 64-bit and little-endian");
        }
        if (self.variables.len() + objects.len()) as u64 >= SLOTS {
            return uncovered(format!("{SLOTS} objects or more"));
        }
        let address = |(index, object): (usize, &Object)| match &object.global {
            _ if object.size > LARGEST_OBJECT => {
                uncovered(format!("an object of more than {LARGEST_OBJECT} bytes"))
            }
            Some(name) => {
                self.of_variable(name).map_or_else(|| uncovered("the address of a function"), Ok)
            }
            None => Ok(Self::slot(self.variables.len() + index) + object.address % ALIGNMENT),
        };
        objects.iter().enumerate().map(address).collect()
    }
}

pub struct Harness<'a> {
    /// The module to give to `lli`.
    pub text: String,
    runs: &'a [Run],
    result_bytes: usize,
    /// What it prints first, if `lli` lays out types as the module does.
    greeting: Vec<u8>,
}

#[derive(Default)]
struct Script {
    steps: Vec<String>,
    data: Vec<u8>,
}

fn pointer(address: u64) -> String {
    format!("inttoptr (i64 {address} to ptr)")
}

impl Script {
    fn step(&mut self, name: &str, first: &str, second: &str, size: u64) {
        let fields = format!("ptr @harness.{name}, ptr {first}, ptr {second}, i64 {size}");
        self.steps.push(format!("%harness.step {{ {fields} }}"));
    }

    fn embed(&mut self, bytes: impl Iterator<Item = u8>) -> String {
        let start = self.data.len();
        self.data.extend(bytes);
        format!("getelementptr (i8, ptr @harness.data, i64 {start})")
    }

    fn show_objects(&mut self, run: &Run) {
        run.objects.iter().for_each(|it| self.step("show", &pointer(it.address), "null", it.size));
    }

    fn run(&mut self, shapes: Shapes, run: &Run, result_bytes: usize) -> Result<(), Failure> {
        for Object { address, size, global, initialized } in &run.objects {
            let byte = |at| run.memory.get(&at).copied().unwrap_or(0);
            let contents = self.embed((*address..address + size).map(byte));
            self.step("copy", &pointer(*address), &contents, *size);
            let id = global.as_ref().filter(|_| *initialized).and_then(|it| shapes.module.find(it));
            if let Some(id) = id
                && let GlobalKind::Variable(variable) = &shapes.module.globals[id].kind
            {
                let size = shapes.stride(variable.ty)?.min(*size);
                self.step("copy", &pointer(*address), &format!("@{}", symbol(id)), size);
            }
        }
        self.show_objects(run);
        let arguments = self.embed(run.arguments.iter().flat_map(|lane| lane.to_le_bytes()));
        self.step("call", &pointer(ARENA), &arguments, 0);
        self.step("show", &pointer(ARENA), "null", result_bytes as u64);
        self.show_objects(run);
        Ok(())
    }

    fn finish(self) -> String {
        let mut data = String::with_capacity(3 * self.data.len());
        for byte in &self.data {
            let digit = |nibble: u8| char::from(b"0123456789ABCDEF"[usize::from(nibble)]);
            data.extend(['\\', digit(byte >> 4), digit(byte & 15)]);
        }
        let (bytes, count, steps) = (self.data.len(), self.steps.len(), self.steps.join(",\n"));
        let (arena, size) = (pointer(ARENA), SLOTS * SLOT_BYTES);
        format!(
            "@harness.data = private constant [{bytes} x i8] c\"{data}\"\n\
             @harness.steps = private constant [{count} x %harness.step] [\n{steps}]\n\
             define i32 @main() {{\n  \
               %status = call i32 @harness.run(ptr {arena}, i64 {size}, ptr @harness.steps, i64 {count})\n  \
               ret i32 %status\n}}\n"
        )
    }
}

/// Constants that `lli` folds to the sizes and offsets of the module's types, and what they must be.
fn layout_questions(shapes: Shapes) -> Vec<(String, u64)> {
    let types = &shapes.module.types;
    let mut questions = vec![("1".to_owned(), 1)];
    for (ty, kind) in types.iter() {
        let Some(size) = shapes.stride(ty).ok().filter(|_| !matches!(kind, Type::Function(_)))
        else {
            continue;
        };
        let at = |path: String| {
            format!(
                "ptrtoint (ptr getelementptr ({}, ptr null, {path}) to i64)",
                print_type(types, ty)
            )
        };
        questions.push((at("i32 1".into()), size));
        let fields = 0..types.struct_body(ty).map_or(0, |body| body.fields.len());
        let offset =
            |field| Some((at(format!("i32 0, i32 {field}")), shapes.offset(ty, field).ok()?));
        questions.extend(fields.filter_map(offset));
    }
    questions
}

impl<'a> Harness<'a> {
    /// Each run must be defined, lie in the arena, call nothing external and not split evenly.
    pub fn new(
        (module, function): (&Module, GlobalId),
        vscale: u32,
        arena: &Arena,
        runs: &'a [Run],
        version: LlvmVersion,
    ) -> Result<Self, Failure> {
        let Some(body) = module.globals[function].function() else {
            return uncovered("a variable");
        };
        let shapes = Shapes { module, vscale };
        let result_bytes = shapes.lanes(body.ret)?.len() * LANE_BYTES;
        let (questions, answers): (Vec<_>, Vec<_>) = layout_questions(shapes).into_iter().unzip();
        let greeting = Vec::from_iter(answers.iter().flat_map(|it| it.to_le_bytes()));
        let mut script = Script::default();
        script.step("show", "@harness.layout", "null", greeting.len() as u64);
        for run in runs {
            if run.even_split
                || !arena
                    .addresses(&run.objects)?
                    .iter()
                    .eq(run.objects.iter().map(|it| &it.address))
            {
                return uncovered("a run that is not laid out for it");
            }
            script.run(shapes, run, result_bytes)?;
        }
        let code = format!(
            "{}\n{}@harness.layout = private constant [{} x i64] [i64 {}]\n",
            print_module(&portable(module, arena, vscale)?, version),
            call(shapes, body, &symbol(function))?,
            questions.len(),
            questions.join(", i64 "),
        );
        let text = with_fixed_vectors(&code, vscale) + include_str!("driver.ll") + &script.finish();
        Ok(Self { text, runs, result_bytes, greeting })
    }

    /// What each run came to, from all that `lli` printed and what it said if it failed.
    pub fn outcomes(&self, mut output: &[u8], complaint: &str) -> Vec<Result<Outcome, Failure>> {
        let mut excuse = match output.split_off(..self.greeting.len()) {
            None => Some(format!("what lli cannot compile ({complaint})")),
            Some(greeting) if greeting != self.greeting => {
                Some("a layout of types unlike this machine's".to_owned())
            }
            Some(_) => None,
        };
        let outcome = |run: &Run| {
            if let Some(excuse) = &excuse {
                return uncovered(excuse);
            }
            self.outcome(run, &mut output).ok_or_else(|| {
                excuse = Some("the runs after one that ended lli".to_owned());
                Failure::Trapped(format!("a failure of the process ({complaint})"))
            })
        };
        self.runs.iter().map(outcome).collect()
    }

    fn outcome(&self, run: &Run, output: &mut &[u8]) -> Option<Outcome> {
        let objects = |output: &mut &[u8]| {
            let mut memory = Memory::default();
            for object in &run.objects {
                let bytes = output.split_off(..object.size as usize)?.iter().copied();
                memory.extend((object.address..).zip(bytes).filter(|&(_, byte)| byte != 0));
            }
            Some(memory)
        };
        let before = objects(output)?;
        let (lanes, _) = output.split_off(..self.result_bytes)?.as_chunks::<LANE_BYTES>();
        let result = lanes.iter().copied().map(u128::from_le_bytes).collect();
        Some(Outcome { result, before, after: objects(output)? })
    }
}
