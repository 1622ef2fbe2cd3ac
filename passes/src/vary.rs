//! Flags that are a part of given flags, or that run a part of their pipeline.

use crate::Flags;
use crate::flags::split_flag;

/// The passes whose name does not follow from that of their class, which LLVM prints up to 20.
const NAMES_OF_CLASSES: [(&str, &str); 11] = [
    ("AggressiveInstCombine", "aggressive-instcombine"),
    ("AlwaysInliner", "always-inline"),
    ("CorrelatedValuePropagation", "correlated-propagation"),
    ("IndVarSimplify", "indvars"),
    ("Inliner", "inline"),
    ("LoopFullUnroll", "loop-unroll-full"),
    ("LoopIdiomRecognize", "loop-idiom"),
    ("LoopLoadElimination", "loop-load-elim"),
    ("MergedLoadStoreMotion", "mldst-motion"),
    ("PostOrderFunctionAttrs", "function-attrs"),
    ("Promote", "mem2reg"),
];

/// Parameters that the standard pipelines give a pass, and that it does not have alone.
const PARAMETERS: [(&str, &str); 3] = [
    ("early-cse", "memssa"),
    ("simple-loop-unswitch", "nontrivial"),
    (
        "simplifycfg",
        "forward-switch-cond;switch-to-lookup;no-keep-loops;hoist-common-insts;sink-common-insts",
    ),
];

/// The top-level items of a pipeline.
pub(crate) fn split_pipeline(pipeline: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    pipeline.split(move |c| {
        depth += i32::from(matches!(c, '(' | '<')) - i32::from(matches!(c, ')' | '>'));
        c == ',' && depth == 0
    })
}

/// `SLPVectorizer` gives `slp-vectorizer`.
fn hyphenate(class: &str) -> String {
    let (letters, mut name) = (class.as_bytes(), String::new());
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(u8::is_ascii_lowercase);
        if at > 0 && letter.is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
            name.push('-');
        }
        name.push(letter.to_ascii_lowercase().into());
    }
    name
}

impl Flags {
    pub fn pipeline(&self) -> Option<&str> {
        self.passes.as_deref()
    }

    pub fn with_pipeline(&self, pipeline: &str) -> Self {
        Self { passes: Some(pipeline.to_owned()), ..self.clone() }
    }

    /// These flags for each top-level item of their pipeline in turn.
    pub fn stages(&self) -> Vec<Self> {
        let stage = |item: &str| {
            let inner = item.strip_prefix("function(").and_then(|rest| rest.strip_suffix(')'));
            split_pipeline(inner.unwrap_or(item))
                .map(|it| self.with_pipeline(it))
                .collect::<Vec<_>>()
        };
        self.passes.iter().flat_map(|passes| split_pipeline(passes)).flat_map(stage).collect()
    }

    /// Whether the pipeline can hold more than one pass.
    pub fn are_several_passes(&self) -> bool {
        self.pipeline().is_some_and(|passes| {
            passes.contains(',') || (passes.contains("<O") && !passes.contains("loop-unroll"))
        })
    }

    /// These flags with only the first `count` passes that LLVM is free to skip.
    ///
    /// LLVM counts for as long as its process lives, so each run needs a new [`Runner`](crate::Runner).
    pub fn stopping_after(&self, count: u32) -> Self {
        let mut flags = self.clone();
        flags.options.push(format!("-opt-bisect-limit={count}"));
        flags
    }

    /// Flags that may run, alone, the first pass that [`Flags::stopping_after`] left out, going by
    /// the `warnings` of that run. Some may name no pass of LLVM's. `None` if it left none out.
    pub fn for_first_skipped(&self, count: u32, warnings: &str) -> Option<Vec<Self>> {
        warnings.contains("BISECT: NOT running").then_some(())?;
        let marker = format!("NOT running pass ({}) ", count + 1);
        let Some((_, rest)) = warnings.split_once(&marker) else { return Some(Vec::new()) };
        let printed = rest.split(' ').next().unwrap_or_default();
        let mut names = match printed.strip_suffix("Pass") {
            None => vec![printed.to_owned()],
            Some(class) => match NAMES_OF_CLASSES.iter().find(|(known, _)| *known == class) {
                Some((_, name)) => vec![(*name).to_owned()],
                None => vec![hyphenate(class), class.to_lowercase()],
            },
        };
        names.dedup();
        let known = PARAMETERS.iter().find(|(pass, _)| names.iter().any(|name| name == pass));
        names.extend(known.map(|(pass, parameters)| format!("{pass}<{parameters}>")));
        Some(names.iter().map(|name| self.with_pipeline(name)).collect())
    }

    /// LLVM's own options, each with the value that may follow it as a word of its own.
    pub fn options(&self) -> Vec<&[String]> {
        self.options.chunk_by(|_, next| split_flag(next).is_none()).collect()
    }

    /// These flags with only the options that `keep` accepts the name of.
    pub fn retain_options(&self, keep: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.options();
        kept.retain(|words| keep(split_flag(&words[0]).map_or("", |(name, _)| name)));
        Self { options: kept.concat(), ..self.clone() }
    }

    /// The libraries that these flags load.
    pub fn plugins(&self) -> impl Iterator<Item = &str> {
        self.options().into_iter().filter_map(|words| match split_flag(&words[0])? {
            ("load" | "load-pass-plugin", path) => path.or(words.get(1).map(String::as_str)),
            _ => None,
        })
    }

    /// These flags as they can be run from any folder. A plugin's bare name is searched for, and stays.
    pub fn with_absolute_plugins(&self) -> Self {
        let mut flags = self.clone();
        for plugin in self.plugins().filter(|path| path.contains('/')) {
            let Ok(absolute) = std::path::absolute(plugin) else { continue };
            for word in &mut flags.options {
                let flag =
                    word.strip_suffix(plugin).filter(|it| it.is_empty() || it.ends_with('='));
                *word = flag.map_or(word.clone(), |flag| format!("{flag}{}", absolute.display()));
            }
        }
        flags
    }

    /// These flags, each time without one option, target feature or stage.
    pub fn each_with_one_less(&self) -> Vec<Self> {
        fn without<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
            (0..items.len()).map(|at| [&items[..at], &items[at + 1..]].concat())
        }
        let mut all = Vec::new();
        let stages: Vec<&str> = self.passes.iter().flat_map(|it| split_pipeline(it)).collect();
        if stages.len() > 1 {
            all.extend(without(&stages).map(|kept| self.with_pipeline(&kept.join(","))));
        }
        let options = self.options();
        all.extend(without(&options).map(|kept| Self { options: kept.concat(), ..self.clone() }));
        all.extend(without(&self.features).map(|features| Self { features, ..self.clone() }));
        all.push(Self { cpu: None, ..self.clone() });
        all.push(Self { aa_pipeline: None, ..self.clone() });
        all.push(Self { verify_each: false, ..self.clone() });
        all.retain(|flags| flags != self);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Flags {
        Flags::parse(line.split(' ')).unwrap()
    }

    fn lines(all: &[Flags]) -> Vec<String> {
        all.iter().map(|flags| flags.words().join(" ")).collect()
    }

    #[test]
    fn an_option_goes_with_its_value() {
        assert_eq!(
            lines(&parse("-p dce -slp-threshold -5 -slp-revec -mattr=a,b").each_with_one_less()),
            [
                "-passes=dce -mattr=+a,+b -slp-revec",
                "-passes=dce -mattr=+a,+b -slp-threshold -5",
                "-passes=dce -mattr=+b -slp-threshold -5 -slp-revec",
                "-passes=dce -mattr=+a -slp-threshold -5 -slp-revec",
            ]
        );
    }

    #[test]
    fn a_pipeline_comes_apart_at_its_top_level() {
        assert_eq!(
            lines(&parse("-p function(sroa,loop(licm,indvars)),default<O2>").stages()),
            ["-passes=sroa", "-passes=loop(licm,indvars)", "-passes=default<O2>"]
        );
    }

    #[test]
    fn a_skipped_pass_is_named_in_either_spelling() {
        let named = |printed: &str| {
            let warnings = format!("BISECT: NOT running pass (8) {printed} on f\n");
            lines(&parse("-O2").for_first_skipped(7, &warnings).unwrap())
        };
        assert_eq!(named("slp-vectorizer"), ["-passes=slp-vectorizer"]);
        assert_eq!(named("SLPVectorizerPass")[0], "-passes=slp-vectorizer");
        assert_eq!(named("InstCombinePass")[1], "-passes=instcombine");
        assert_eq!(named("InlinerPass"), ["-passes=inline"]);
        assert_eq!(parse("-O2").for_first_skipped(7, "BISECT: running pass (1) sroa on f"), None);
    }
}
