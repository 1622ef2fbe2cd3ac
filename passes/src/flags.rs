//! `opt`'s flags, sorted into those that its driver handles and LLVM's own options; or `mlir-opt`'s.

use std::fmt;

use crate::decompose::Form;
use crate::{Error, is_tool};

/// Without this, locations are lost each time that an MLIR tool prints.
pub(crate) const KEEP_LOCATIONS: &str = "--mlir-print-debuginfo";

/// Function passes that were once flags of their own, as in `opt -slp-vectorizer -dce`.
const FUNCTION_PASSES: &[&str] = &[
    "adce",
    "aggressive-instcombine",
    "bdce",
    "dce",
    "dse",
    "early-cse",
    "gvn",
    "inject-tli-mappings",
    "instcombine",
    "instsimplify",
    "lcssa",
    "load-store-vectorizer",
    "loop-simplify",
    "loop-unroll",
    "loop-vectorize",
    "mem2reg",
    "reassociate",
    "sccp",
    "simplifycfg",
    "slp-vectorizer",
    "sroa",
    "vector-combine",
    "verify",
];

const INLINERS: &[&str] = &["always-inline", "inline", "module-inline"];

/// We always want verified text, and the default alias analyses include these three.
const IGNORED: &[&str] = &[
    "S",
    "f",
    "disable-output",
    "disable-verify",
    "enable-new-pm",
    "basic-aa",
    "scoped-noalias-aa",
    "tbaa",
];

const PRINT_NO_MODULE: &[&str] = &[
    "analyze",
    "h",
    "help",
    "help-hidden",
    "help-list",
    "help-list-hidden",
    "print-passes",
    "print-pipeline-passes",
    "thinlto-bc",
    "version",
];

/// The flags of one run of `opt` or `mlir-opt`, without its input and output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Flags {
    pub(crate) passes: Option<String>,
    pub(crate) triple: Option<String>,
    pub(crate) cpu: Option<String>,
    pub(crate) features: Vec<String>,
    pub(crate) aa_pipeline: Option<String>,
    pub(crate) verify_each: bool,
    /// Everything else, as it was given.
    pub(crate) options: Vec<String>,
    /// The flags of `mlir-opt`, which then runs in place of `opt`. The other fields are empty.
    pub(crate) mlir: Option<Vec<String>>,
}

/// The name and attached value of `-name=value` or `--name=value`.
pub(crate) fn split_flag(word: &str) -> Option<(&str, Option<&str>)> {
    let flag = word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?;
    flag.starts_with(|c: char| c.is_ascii_alphabetic()).then(|| match flag.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (flag, None),
    })
}

impl Flags {
    /// The flags are `mlir-opt`'s if that is the first word, or if one of them can only be.
    pub fn parse(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let words: Vec<_> = words.into_iter().collect();
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        if let Some(word) = words.iter().find(|word| word.contains(char::is_control)) {
            return Err(Error::Flags(format!("the flag {word:?} has a control character")));
        }
        let is_mlirs = |word: &&str| {
            matches!(split_flag(word), Some(("inline", Some(_)) | ("pass-pipeline", _)))
        };
        match words.split_first() {
            Some((first, rest)) if is_tool(first, "mlir-opt") => Self::of_mlir(rest),
            _ if words.iter().any(is_mlirs) => Self::of_mlir(&words),
            _ => Self::of_opt(&words),
        }
    }

    /// MLIR's inliner alone. By default it also canonicalizes.
    pub fn mlir_inliner() -> Self {
        Self { mlir: Some(vec!["--inline=default-pipeline=".to_owned()]), ..Self::default() }
    }

    fn of_mlir(words: &[&str]) -> Result<Self, Error> {
        let mut kept = Vec::new();
        for &word in words {
            match split_flag(word) {
                Some(("mlir-disable-threading" | "split-input-file" | "verify-diagnostics", _)) => {
                }
                Some((name @ ("o" | "emit-bytecode"), _)) => {
                    let reason = "lanehunt reads MLIR's output itself";
                    return Err(Error::Flags(format!("leave out `-{name}`: {reason}")));
                }
                Some((name, _)) if PRINT_NO_MODULE.contains(&name) => {
                    return Err(Error::Flags(format!("with -{name} MLIR prints no IR to check")));
                }
                Some(_) => kept.push(format!("--{}", word.trim_start_matches('-'))),
                None => kept.push(word.to_owned()),
            }
        }
        Ok(Self { mlir: Some(kept), ..Self::default() })
    }

    fn of_opt(words: &[&str]) -> Result<Self, Error> {
        let mut flags = Self::default();
        let mut legacy = Vec::new();
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            let Some((name, attached)) = split_flag(word) else {
                flags.options.push(word.to_owned());
                continue;
            };
            let mut value = || {
                (attached.map(str::to_owned))
                    .or_else(|| Some(words.next()?.to_owned()))
                    .ok_or_else(|| Error::Flags(format!("the flag -{name} needs a value")))
            };
            match name {
                "passes" | "p" => flags.set_passes(value()?)?,
                "O0" | "O1" | "O2" | "O3" | "Os" | "Oz" => {
                    flags.set_passes(format!("default<{name}>"))?;
                }
                "mtriple" => flags.triple = Some(value()?),
                "mcpu" => flags.cpu = Some(value()?),
                "mattr" => flags.features.extend(value()?.split(',').filter_map(signed_feature)),
                "aa-pipeline" => flags.aa_pipeline = Some(value()?),
                "verify-each" if attached.is_none() => flags.verify_each = true,
                "o" => {
                    let file = value()?;
                    if file != "-" && file != "/dev/null" {
                        let reason = "lanehunt reads LLVM's output itself";
                        return Err(Error::Flags(format!("leave out `-o {file}`: {reason}")));
                    }
                }
                "inline" => legacy.push("cgscc(inline)".to_owned()),
                "always-inline" => legacy.push(name.to_owned()),
                _ if FUNCTION_PASSES.contains(&name) && attached.is_none() => {
                    legacy.push(format!("function({name})"));
                }
                _ if IGNORED.contains(&name) => {}
                _ if PRINT_NO_MODULE.contains(&name) => {
                    return Err(Error::Flags(format!("with -{name} LLVM prints no IR to check")));
                }
                _ => flags.options.push(word.to_owned()),
            }
        }
        if !legacy.is_empty() {
            flags.set_passes(legacy.join(","))?;
        }
        Ok(flags)
    }

    fn set_passes(&mut self, passes: String) -> Result<(), Error> {
        match self.passes.replace(passes.clone()) {
            Some(first) if first != passes => Err(Error::Flags(format!(
                "the flags name two pipelines, `{first}` and `{passes}`; join them in one -passes="
            ))),
            _ => Ok(()),
        }
    }

    pub fn has_passes(&self) -> bool {
        self.passes.is_some() || self.is_mlir()
    }

    pub fn names_a_machine(&self) -> bool {
        self.triple.is_some() || self.cpu.is_some()
    }

    pub fn is_mlir(&self) -> bool {
        self.mlir.is_some()
    }

    pub(crate) fn keeps_locations(&self) -> bool {
        self.mlir.iter().flatten().any(|word| word == KEEP_LOCATIONS)
    }

    /// Import and export with no pass between, if these flags have MLIR do more than that.
    pub fn round_trip(&self) -> Option<Self> {
        let kept = self.mlir.as_ref()?.iter().filter(|&word| word == KEEP_LOCATIONS);
        Some(Self { mlir: Some(kept.cloned().collect()), ..Self::default() })
            .filter(|bare| bare != self)
    }

    /// The names of the passes, and of MLIR's flags and options, without those that only nest.
    fn pass_names(&self) -> impl Iterator<Item = &str> {
        const NESTS: [&str; 6] =
            ["", "function", "cgscc", "module", "builtin.module", "pass-pipeline"];
        let of_mlir = self.mlir.iter().flatten().filter(|&word| word != KEEP_LOCATIONS);
        let of_mlir =
            of_mlir.flat_map(|word| word.trim_start_matches('-').split(['=', '{', '}', ' ']));
        (self.passes.as_deref().into_iter().chain(of_mlir))
            .flat_map(|passes| passes.split([',', '(', ')']))
            .map(|pass| pass.split('<').next().unwrap_or(pass))
            .filter(|name| !NESTS.contains(name))
    }

    /// Whether the pipeline names `pass`, or is one of LLVM's own, such as `-O2`, which have it.
    pub fn may_run(&self, pass: &str) -> bool {
        let is_standard = |name: &str| name == "default" || name.contains("lto");
        !self.is_mlir() && self.pass_names().any(|name| name == pass || is_standard(name))
    }

    /// Whether one of the passes is an inliner.
    pub fn inlines(&self) -> bool {
        self.pass_names().any(|name| INLINERS.contains(&name))
    }

    /// Whether inliners run and nothing else, so that a call goes only by being inlined.
    pub fn only_inlines(&self) -> bool {
        let is_option = |name: &str| {
            ["default-pipeline", "max-iterations", "inlining-threshold"].contains(&name)
                || name.parse::<u32>().is_ok()
        };
        self.inlines()
            && self.pass_names().all(|name| INLINERS.contains(&name) || is_option(name))
            && self.is_mlir() == self.pass_names().any(|name| name == "default-pipeline")
    }

    /// Whether the passes are all known to look at one function at a time.
    pub fn are_local(&self) -> bool {
        let is_local = |name| FUNCTION_PASSES.contains(&name) || Form::named(name).is_some();
        !self.is_mlir() && self.pass_names().all(is_local)
    }

    /// These flags with instcombine's check of its own fixpoint off, wherever they do not name it.
    pub(crate) fn without_fixpoint_check(&self) -> Option<Self> {
        const ENDS: [char; 3] = [',', '(', ')'];
        let relax = |piece: &str| match piece.strip_prefix("instcombine") {
            Some(rest) if !rest.contains("verify-fixpoint") => match rest.strip_prefix('<') {
                Some(parameters) => format!("instcombine<no-verify-fixpoint;{parameters}"),
                None => format!("instcombine<no-verify-fixpoint>{rest}"),
            },
            _ => piece.to_owned(),
        };
        let passes = Some(self.passes.as_ref()?.split_inclusive(ENDS).map(relax).collect());
        (passes != self.passes).then(|| Self { passes, ..self.clone() })
    }

    /// These flags with `extra` on top: where both set the same thing, `extra` wins. Flags for
    /// the other compiler change nothing.
    pub fn with(&self, extra: &Self) -> Self {
        if self.is_mlir() != extra.is_mlir() {
            return self.clone();
        }
        let overlay = |own: &[String], extra: &[String]| {
            // `mlir-opt` takes its passes in one way or the other.
            let name =
                |word| split_flag(word).map(|(name, _)| name.replace("pass-pipeline", "inline"));
            let kept =
                own.iter().filter(|word| !extra.iter().any(|other| name(other) == name(word)));
            kept.chain(extra).cloned().collect()
        };
        Self {
            passes: extra.passes.clone().or_else(|| self.passes.clone()),
            triple: extra.triple.clone().or_else(|| self.triple.clone()),
            cpu: extra.cpu.clone().or_else(|| self.cpu.clone()),
            features: [&self.features[..], &extra.features].concat(),
            aa_pipeline: extra.aa_pipeline.clone().or_else(|| self.aa_pipeline.clone()),
            verify_each: self.verify_each || extra.verify_each,
            options: overlay(&self.options, &extra.options),
            mlir: self
                .mlir
                .as_ref()
                .zip(extra.mlir.as_ref())
                .map(|(own, extra)| overlay(own, extra)),
        }
    }

    /// The arguments for `opt`, or `mlir-opt` and its arguments. [`Flags::parse`] reads them back
    /// to the same flags.
    pub fn words(&self) -> Vec<String> {
        if let Some(words) = &self.mlir {
            return [&["mlir-opt".to_owned()], &words[..]].concat();
        }
        let features = (!self.features.is_empty()).then(|| self.features.join(","));
        let valued = [
            ("passes", &self.passes),
            ("mtriple", &self.triple),
            ("mcpu", &self.cpu),
            ("mattr", &features),
            ("aa-pipeline", &self.aa_pipeline),
        ];
        (valued.into_iter())
            .filter_map(|(name, value)| Some(format!("-{name}={}", value.as_ref()?)))
            .chain(self.verify_each.then(|| "-verify-each".to_owned()))
            .chain(self.options.iter().cloned())
            .collect()
    }

    /// The tool and its flags, as in `opt -passes=dce`.
    pub fn invocation(&self) -> String {
        if self.is_mlir() { self.to_string() } else { format!("opt {self}") }
    }

    /// The shell command that prints what these flags make of the IR in `file`.
    pub fn command(&self, file: &str) -> String {
        if !self.is_mlir() {
            return format!("opt {self} -S {file}");
        }
        let keep =
            if self.keeps_locations() { format!(" {KEEP_LOCATIONS}") } else { String::new() };
        format!(
            "mlir-translate --import-llvm{keep} {file} | {self} | mlir-translate --mlir-to-llvmir"
        )
    }

    /// The lit line that runs these flags on the file that holds it.
    pub fn run_line(&self) -> String {
        format!("; RUN: {}\n", self.command("%s"))
    }
}

fn signed_feature(feature: &str) -> Option<String> {
    let sign = if feature.starts_with(['+', '-']) { "" } else { "+" };
    (!feature.is_empty()).then(|| format!("{sign}{feature}"))
}

/// The words, quoted for a shell.
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plain = |c: char| c.is_ascii_alphanumeric() || "-_=+,./:".contains(c);
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let quote = |word: String| match word.strip_prefix("--inline=") {
            Some(options) => format!("--inline={}", quoted(options)),
            None if !word.is_empty() && word.chars().all(plain) => word,
            None => quoted(&word),
        };
        f.write_str(&self.words().into_iter().map(quote).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Flags, Error> {
        Flags::parse(line.split_whitespace())
    }

    #[test]
    fn spellings_are_normalised() {
        for (given, normal) in [
            ("-S --passes dce -o - -mtriple x86_64", "-passes=dce -mtriple=x86_64"),
            ("-O2 -slp-threshold -5", "'-passes=default<O2>' -slp-threshold -5"),
            ("-basic-aa -slp-vectorizer -dce", "'-passes=function(slp-vectorizer),function(dce)'"),
            ("-mattr=avx2,-fma -mattr +bmi", "-mattr=+avx2,-fma,+bmi"),
        ] {
            let flags = parse(given).unwrap();
            assert_eq!(flags.to_string(), normal);
            assert_eq!(Flags::parse(flags.words()).unwrap(), flags);
        }
    }

    #[test]
    fn flags_that_leave_nothing_to_check_are_errors() {
        for line in ["-O2 -passes=dce", "-passes", "-o out.ll", "--help"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }

    #[test]
    fn only_known_function_passes_are_local() {
        let lines = ["-slp-vectorizer -dce", "-p sroa<modify-cfg>,gvn", "-O2", "-p dce,ipsccp"];
        assert_eq!(lines.map(|line| parse(line).unwrap().are_local()), [true, true, false, false]);
    }

    #[test]
    fn the_fixpoint_check_stays_only_where_it_is_named() {
        let relaxed = |line| parse(line).unwrap().without_fixpoint_check()?.passes;
        assert_eq!(
            relaxed(
                "-p function(instcombine),aggressive-instcombine,instcombine<max-iterations=2>"
            )
            .unwrap(),
            "function(instcombine<no-verify-fixpoint>),aggressive-instcombine,\
             instcombine<no-verify-fixpoint;max-iterations=2>"
        );
        assert_eq!(relaxed("-p dce,instcombine<verify-fixpoint>"), None);
    }

    #[test]
    fn inliners_are_told_from_pipelines_that_do_more() {
        for (line, inlines, only) in [
            ("-inline -always-inline", true, true),
            ("-p cgscc(inline<only-mandatory>) -inline-threshold=9", true, true),
            ("-p inline,sroa", true, false),
            ("-O2", false, false),
            ("mlir-opt -inline", true, false),
            ("--inline=default-pipeline= --mlir-print-debuginfo", true, true),
            ("--inline=default-pipeline=cse", true, false),
            ("--pass-pipeline=builtin.module(inline{default-pipeline=})", true, true),
            ("mlir-opt", false, false),
        ] {
            let flags = parse(line).unwrap();
            assert_eq!((flags.inlines(), flags.only_inlines()), (inlines, only), "{line}");
            assert_eq!(Flags::parse(flags.words()).unwrap(), flags);
        }
    }

    #[test]
    fn extra_flags_win() {
        let base = parse("-passes=slp-vectorizer -slp-threshold=-9 -slp-revec").unwrap();
        let both = base.with(&parse("--slp-threshold=3").unwrap());
        assert_eq!(both.to_string(), "-passes=slp-vectorizer -slp-revec --slp-threshold=3");
    }
}
