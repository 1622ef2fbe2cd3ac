//! `opt`'s flags, sorted into those that its driver handles and LLVM's own options.

use std::fmt;

use crate::Error;
use crate::decompose::Form;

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

/// The flags of one run of `opt`, without its input and output.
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
    pub fn parse(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let mut flags = Self::default();
        let mut legacy = Vec::new();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let word = word.as_ref();
            if word.contains(char::is_control) {
                return Err(Error::Flags(format!("the flag {word:?} has a control character")));
            }
            let Some((name, attached)) = split_flag(word) else {
                flags.options.push(word.to_owned());
                continue;
            };
            let mut value = || {
                (attached.map(str::to_owned))
                    .or_else(|| Some(words.next()?.as_ref().to_owned()))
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
        self.passes.is_some()
    }

    /// Whether the passes are all known to look at one function at a time.
    pub fn are_local(&self) -> bool {
        let passes = self.passes.as_deref().unwrap_or_default().split([',', '(', ')']);
        (passes.map(|pass| pass.split('<').next().unwrap_or(pass)))
            .filter(|name| Form::named(name).is_none())
            .all(|name| matches!(name, "" | "function") || FUNCTION_PASSES.contains(&name))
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

    /// These flags with `extra` on top: where both set the same thing, `extra` wins.
    pub fn with(&self, extra: &Self) -> Self {
        let name = |word| split_flag(word).map(|(name, _)| name);
        let overridden = |word| extra.options.iter().any(|other| name(other) == name(word));
        let kept = self.options.iter().filter(|word| !overridden(word));
        Self {
            passes: extra.passes.clone().or_else(|| self.passes.clone()),
            triple: extra.triple.clone().or_else(|| self.triple.clone()),
            cpu: extra.cpu.clone().or_else(|| self.cpu.clone()),
            features: [&self.features[..], &extra.features].concat(),
            aa_pipeline: extra.aa_pipeline.clone().or_else(|| self.aa_pipeline.clone()),
            verify_each: self.verify_each || extra.verify_each,
            options: kept.chain(&extra.options).cloned().collect(),
        }
    }

    /// The arguments for `opt`. [`Flags::parse`] reads them back to the same flags.
    pub fn words(&self) -> Vec<String> {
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

    /// The lit line that runs these flags on the file that holds it.
    pub fn run_line(&self) -> String {
        format!("; RUN: opt {self} -S %s\n")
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
        let quote = |word: String| match !word.is_empty() && word.chars().all(plain) {
            true => word,
            false => format!("'{}'", word.replace('\'', r"'\''")),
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
    fn extra_flags_win() {
        let base = parse("-passes=slp-vectorizer -slp-threshold=-9 -slp-revec").unwrap();
        let both = base.with(&parse("--slp-threshold=3").unwrap());
        assert_eq!(both.to_string(), "-passes=slp-vectorizer -slp-revec --slp-threshold=3");
    }
}
