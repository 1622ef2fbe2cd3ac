//! A module that a user hands us.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use lanehunt_ir::{MAX_SOURCE_BYTES, Module, parse, verify};
use lanehunt_passes::{Flags, Outcome, Runner, is_bitcode, run_lines};

use crate::Error;

const MOST_BYTES: u64 = MAX_SOURCE_BYTES as u64;

/// LLVM IR as text or bitcode, or text in MLIR's LLVM dialect, with the name that messages call it by.
pub struct Input {
    pub name: String,
    pub(crate) bytes: Vec<u8>,
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        match name.as_str() {
            "-" => io::stdin().take(MOST_BYTES).read_to_end(&mut bytes),
            _ => File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)),
        }
        .map_err(Error::file("read", path))?;
        if bytes.len() as u64 == MOST_BYTES {
            return Err(Error::Input(format!("{name} is past the limit of 1 GiB")));
        }
        // LLVM does not take a byte-order mark.
        if bytes.starts_with("\u{feff}".as_bytes()) {
            bytes.drain(..3);
        }
        Ok(Self { name, bytes })
    }

    pub fn is_bitcode(&self) -> bool {
        is_bitcode(&self.bytes)
    }

    /// Standard input has no extension to tell by.
    pub fn is_mlir(&self) -> bool {
        let starts = ["module ", "llvm.func ", "llvm.mlir."];
        let is_mlirs = |line: &str| {
            starts.iter().any(|start| line.starts_with(start)) && !line.starts_with("module asm")
        };
        self.name.ends_with(".mlir")
            || (self.name == "-" && self.text().is_ok_and(|text| text.lines().any(is_mlirs)))
    }

    /// Whether only [`Input::parse_through`] can read it.
    pub fn needs_llvm(&self) -> bool {
        self.is_bitcode() || self.is_mlir()
    }

    /// The modules of an MLIR test, which `// -----` divides. Each keeps its line numbers.
    pub fn parts(self) -> Vec<Self> {
        let Some(text) = self.text().ok().filter(|_| self.is_mlir()) else { return vec![self] };
        let mut parts = vec![String::new()];
        for (number, line) in text.lines().enumerate() {
            if line.trim() == "// -----" {
                parts.push("\n".repeat(number));
            }
            parts.last_mut().expect("there is one from the start").extend([line, "\n"]);
        }
        parts.into_iter().map(|part| Self { name: self.name.clone(), bytes: part.into() }).collect()
    }

    /// What `flags` make of it.
    pub(crate) fn run(&self, runner: &mut Runner, flags: &Flags) -> Result<Outcome, Error> {
        Ok(match self.is_mlir() {
            true => runner.run_on_mlir(flags, &self.bytes)?,
            false => runner.run(flags, &self.bytes)?,
        })
    }

    pub(crate) fn text(&self) -> Result<&str, Error> {
        str::from_utf8(&self.bytes).map_err(|error| {
            let line = self.bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            Error::Input(format!(
                "{}:{line}: the file is neither UTF-8 text nor bitcode",
                self.name
            ))
        })
    }

    /// Parses and type-checks text.
    pub fn parse(&self) -> Result<Module, Error> {
        let text = self.text()?;
        let module = parse(text).map_err(|error| Error::Input(error.render(&self.name, text)))?;
        verify(&module).map_err(|error| Error::Input(error.render(&self.name, text)))?;
        Ok(module)
    }

    /// The module as `runner`'s LLVM reads it, which is the only way to read bitcode or MLIR.
    pub fn parse_through(&self, runner: &mut Runner) -> Result<Module, Error> {
        let read = if self.is_mlir() { Runner::export } else { Runner::read };
        match read(runner, &self.bytes)? {
            Outcome::Output(text) => {
                Self { name: format!("{} as LLVM prints it", self.name), bytes: text.into() }
                    .parse()
            }
            Outcome::Rejected(message) => Err(self.rejected(&message)),
            Outcome::Crash(crash) => Err(self.rejected(&crash.signature)),
        }
    }

    /// The flags of each RUN line that runs `opt` or MLIR.
    pub fn run_lines(&self) -> Result<Vec<Flags>, Error> {
        if self.is_bitcode() {
            return Ok(Vec::new());
        }
        run_lines(self.text()?)
            .map_err(|error| Error::Input(format!("{}:{}: {error}", self.name, error.line)))
    }

    /// The runs of `mlir-opt` on an MLIR file: under the `given` flags, or else those of its RUN
    /// lines, or else the inliner alone.
    pub fn mlir_runs(&self, given: &[String]) -> Result<Vec<Flags>, Error> {
        let mut runs = match given {
            [] => self.run_lines()?,
            [first, ..] if first.starts_with("mlir-opt") => vec![Flags::parse(given)?],
            _ => vec![Flags::parse([&["mlir-opt".to_owned()], given].concat())?],
        };
        runs.retain(Flags::is_mlir);
        Ok(if runs.is_empty() { vec![Flags::mlir_inliner()] } else { runs })
    }

    pub(crate) fn rejected(&self, message: &str) -> Error {
        let lines: Vec<&str> = message.trim().lines().take(3).collect();
        let message = lines.join("\n");
        Error::Input(match message.strip_prefix("<stdin>") {
            Some(from_place) => format!("{}{from_place}", self.name),
            None => {
                format!("LLVM refuses {}: {}", self.name, message.trim_start_matches("error: "))
            }
        })
    }
}
