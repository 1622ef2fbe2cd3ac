//! Reads the files under `--from`, and leaves out what the LLVM under test cannot run.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanehunt_generate::Target;
use lanehunt_ir::{
    Attr, Function, Global, GlobalKind, Inst, LlvmVersion, Module, Op, TypeId, parse, print_module,
};
use lanehunt_passes::{Flags, Limits, Llvm, Outcome, Runner};
use walkdir::{DirEntry, WalkDir};

use super::runs::suits;
use super::seeds::{Seed, split};
use super::{Case, Corpus};
use crate::{Error, Input, dialect};

const EXTENSIONS: [&str; 3] = ["ll", "bc", "mlir"];
/// So many seeds are read by LLVM at once.
const READ_AT_ONCE: usize = 512;

/// What a [`Corpus`] is made from.
pub struct Sources<'a> {
    /// Files, and folders to search.
    pub paths: &'a [PathBuf],
    /// Only RUN lines with the pass of one of these are followed. If there is none, all are.
    pub targets: &'a [Target],
    /// Laid over those of each RUN line.
    pub flags: &'a Flags,
    /// The hunt's own folder, which a search passes over: its findings would change the corpus.
    pub out: &'a Path,
}

struct Loader<'a> {
    sources: &'a Sources<'a>,
    runner: Runner,
    skip: &'a mut dyn FnMut(&str),
    /// What became of each set of flags on each probe.
    probed: BTreeMap<(Flags, String), Result<Arc<Flags>, String>>,
    /// Each seed, with the flags that it runs under.
    seeds: Vec<(Seed, Vec<Arc<Flags>>)>,
}

impl Sources<'_> {
    /// Hands `skip` the place and reason of each file, RUN line and function that is left out.
    pub fn load(&self, llvm: &Llvm, skip: &mut dyn FnMut(&str)) -> Result<Corpus, Error> {
        if self.targets.contains(&Target::Cost) {
            let reason = "the cost checks need programs of their own; `lanehunt cost` takes a file";
            return Err(Error::Input(format!("--from is not for the target cost: {reason}")));
        }
        dialect(llvm)?;
        let files = self.files(skip)?;
        let mut runner = Runner::new(llvm, Limits::default());
        // A slip in the user's own flags is one error, and not one for each file.
        runner.run(self.flags, b"")?;
        let mut loader =
            Loader { sources: self, runner, skip, probed: BTreeMap::new(), seeds: Vec::new() };
        files.iter().for_each(|file| loader.add_file(file));
        loader.drop_unreadable()?;
        let corpus = loader.finish();
        let paths = Vec::from_iter(self.paths.iter().map(|it| it.display().to_string())).join(", ");
        match (files.len(), corpus.cases.len()) {
            (0, _) => Err(Error::Input(format!("there is no .ll, .bc or .mlir file in {paths}"))),
            (_, 0) => Err(Error::Input(format!("nothing in {paths} can be hunted"))),
            _ => Ok(corpus),
        }
    }

    /// A file that is named counts whatever its extension.
    fn files(&self, skip: &mut dyn FnMut(&str)) -> Result<Vec<PathBuf>, Error> {
        let (out, mut files) = (self.out.canonicalize().ok(), Vec::new());
        let is_searched = |entry: &DirEntry| {
            entry.depth() == 0
                || !entry.file_type().is_dir()
                || entry.path().canonicalize().ok() != out
        };
        for path in self.paths {
            if !path.metadata().map_err(Error::file("read", path))?.is_dir() {
                files.push(path.clone());
                continue;
            }
            let walk = WalkDir::new(path).follow_links(true).sort_by_file_name();
            for entry in walk.into_iter().filter_entry(is_searched) {
                let is_module = |file: &DirEntry| {
                    let extension = file.path().extension().unwrap_or_default();
                    file.file_type().is_file() && EXTENSIONS.iter().any(|it| extension == *it)
                };
                match entry {
                    Ok(entry) => files.extend(is_module(&entry).then(|| entry.into_path())),
                    Err(error) => skip(&error.to_string()),
                }
            }
        }
        Ok(files)
    }
}

fn first_line(message: &str) -> &str {
    message.trim_start().lines().next().unwrap_or_default()
}

/// Empty functions for the machines of `module`. A CPU is refused only when a pass meets it.
fn probe_for(module: &Module) -> String {
    let is_machine =
        |attr: &&Attr| matches!(attr, Attr::String(key, _) if key.starts_with("target-"));
    let (mut probe, mut seen) = (Module::default(), HashSet::new());
    probe.triple.clone_from(&module.triple);
    for (_, given) in module.definitions() {
        let mut function = Function::new(TypeId::VOID, Vec::new());
        function.attrs.function = given.attrs.function.iter().filter(is_machine).cloned().collect();
        if seen.insert(function.attrs.function.clone()) {
            let entry = function.add_block(None);
            function.append(entry, Inst::new(Op::Ret, TypeId::VOID, []));
            let name = format!("f{}", seen.len());
            probe.add_global(Global::new(name, GlobalKind::Function(Box::new(function))));
        }
    }
    print_module(&probe, LlvmVersion::LATEST)
}

impl Loader<'_> {
    fn add_file(&mut self, path: &Path) {
        let input = match Input::open(path) {
            Ok(input) => input,
            Err(error) => return (self.skip)(&error.to_string()),
        };
        let whole = Input { name: input.name.clone(), bytes: input.bytes.clone() };
        for part in input.parts() {
            match self.read(&part) {
                Ok(module) => self.add_module(&whole, module),
                Err(error) => (self.skip)(first_line(&error.to_string())),
            }
        }
    }

    /// LLVM upgrades spellings that are older than those we know.
    fn read(&mut self, input: &Input) -> Result<Module, Error> {
        match input.needs_llvm() {
            true => input.parse_through(&mut self.runner),
            false => {
                input.parse().or_else(|ours| input.parse_through(&mut self.runner).or(Err(ours)))
            }
        }
    }

    fn add_module(&mut self, file: &Input, module: Module) {
        if module.definitions().next().is_none() {
            return (self.skip)(&format!("{}: it defines no function", file.name));
        }
        let (mut usable, probe) = (Vec::new(), probe_for(&module));
        for run in self.sources.runs(file, module.triple.is_some()) {
            let probed = run.and_then(|run| {
                let probed = self.probe(run.flags, &probe).map(|flags| (flags, run.is_guessed));
                probed.map_err(|reason| format!("{}: {reason}", run.place))
            });
            usable.extend(probed.map_err(|reason| (self.skip)(&reason)));
        }
        if usable.is_empty() {
            return;
        }
        for seed in split(&file.name, module) {
            let Ok(seed) = seed.map_err(|reason| (self.skip)(&reason)) else { continue };
            let runs =
                usable.iter().filter(|(flags, is_guessed)| !is_guessed || suits(flags, &seed));
            let runs = runs.map(|(flags, _)| flags.clone()).collect();
            self.seeds.push((seed, runs));
        }
    }

    /// Whether this LLVM runs `flags` on `probe`.
    fn probe(&mut self, flags: Flags, probe: &str) -> Result<Arc<Flags>, String> {
        let probed = self.probed.entry((flags, probe.to_owned()));
        let probed = probed.or_insert_with_key(|(flags, text)| {
            match self.runner.run(flags, text.as_bytes()) {
                Err(error) => Err(first_line(&error.to_string()).to_owned()),
                Ok(Outcome::Rejected(message)) => Err(first_line(&message).to_owned()),
                Ok(_) => Ok(Arc::new(flags.clone())),
            }
        });
        probed.clone()
    }

    /// Leaves out the seeds that LLVM refuses, such as those with an intrinsic of a later release.
    fn drop_unreadable(&mut self) -> Result<(), Error> {
        let (version, mut outcomes) = (dialect(self.runner.llvm())?, Vec::new());
        for some in self.seeds.chunks(READ_AT_ONCE) {
            let print =
                |seed: &Seed| print_module(&parse(&seed.text).expect("it was read back"), version);
            let texts = Vec::from_iter(some.iter().map(|(seed, _)| print(seed)));
            let texts = Vec::from_iter(texts.iter().map(String::as_str));
            let refusal = |outcome| match outcome {
                Some(Outcome::Rejected(message)) => Some(message),
                Some(Outcome::Crash(crash)) => Some(crash.signature),
                _ => None,
            };
            outcomes
                .extend(self.runner.run_all(&Flags::default(), &texts)?.into_iter().map(refusal));
        }
        let mut refusals = outcomes.into_iter();
        self.seeds.retain(|(seed, _)| {
            let refusal = refusals.next().flatten();
            let report = |message: String| {
                (self.skip)(&format!("{}: {}", seed.origin, crate::output::refusal(&message)))
            };
            refusal.map(report).is_none()
        });
        Ok(())
    }

    fn finish(self) -> Corpus {
        let (mut cases, mut files, mut functions) = (Vec::new(), HashSet::new(), 0);
        let mut seen = HashSet::new();
        for (seed, mut runs) in self.seeds {
            let (text, seed) = (crate::digest::digest(&seed.text), Arc::new(seed));
            runs.retain(|flags| seen.insert((flags.clone(), text)));
            if !runs.is_empty() {
                files.insert(seed.origin.file.clone());
                functions += 1;
            }
            cases.extend(runs.into_iter().map(|flags| Case { flags, seed: seed.clone() }));
        }
        cases.sort_by(|a, b| a.batch().cmp(&b.batch()));
        Corpus { cases, files: files.len(), functions }
    }
}
