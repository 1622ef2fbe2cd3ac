//! The `opt` and `mlir-opt` flags in a lit test's RUN lines. No line is ever handed to a shell.

use crate::flags::split_flag;
use crate::{Flags, is_tool};

/// Parts of the names of flags and passes that load code, start programs or write files.
const UNSAFE_WORDS: &[&str] = &[
    "actions",
    "binary",
    "changed",
    "channel",
    "dir",
    "directory",
    "dot",
    "dotcfg",
    "dump",
    "exec",
    "export",
    "file",
    "filename",
    "gcov",
    "log",
    "output",
    "path",
    "plugin",
    "reproducer",
    "save",
    "show",
    "snapshot",
    "summaries",
    "summary",
    "trace",
    "view",
    "write",
];

const TRANSLATE_FLAGS: &[&str] =
    &["import-llvm", "mlir-to-llvmir", "mlir-print-debuginfo", "split-input-file"];

#[derive(Debug, thiserror::Error)]
#[error("{reason}; give the flags after `--` instead")]
pub struct RunLineError {
    /// Where the RUN line starts, from 1.
    pub line: usize,
    pub reason: String,
}

/// The distinct flags with which the RUN lines of `text` run `opt` or MLIR. Other lines are skipped.
pub fn run_lines(text: &str) -> Result<Vec<Flags>, RunLineError> {
    let mut all = Vec::new();
    for run in each_run_line(text) {
        let (_, flags) = run?;
        if !all.contains(&flags) {
            all.push(flags);
        }
    }
    Ok(all)
}

/// As [`run_lines`], but each with the number of its line, and going on past one that is refused.
pub fn each_run_line(text: &str) -> Vec<Result<(usize, Flags), RunLineError>> {
    let mut lines = text.lines().enumerate().filter_map(|(index, line)| {
        let comment =
            line.trim_start().strip_prefix([';', '/'])?.trim_start_matches([';', '/', ' ', '\t']);
        Some((index + 1, comment.strip_prefix("RUN:")?.trim()))
    });
    let mut all = Vec::new();
    while let Some((line, first)) = lines.next() {
        let mut script = first.to_owned();
        while script.ends_with('\\')
            && let Some((_, next)) = lines.next()
        {
            script.pop();
            script = format!("{script} {next}");
        }
        let runs = match script.ends_with('\\') {
            true => Err("the RUN line ends in `\\`, but none follows".to_owned()),
            false => parse_script(&script),
        };
        match runs {
            Ok(runs) => all.extend(runs.into_iter().map(|flags| Ok((line, flags)))),
            Err(reason) => all.push(Err(RunLineError { line, reason })),
        }
    }
    all
}

fn parse_script(script: &str) -> Result<Vec<Flags>, String> {
    let mut all = Vec::new();
    for pipeline in split_script(without_target_guard(script))? {
        let Some(last) = pipeline.iter().rposition(|command| names(command, "opt")) else {
            all.extend(parse_mlir(&pipeline)?);
            continue;
        };
        let (program, words) = pipeline[last].split_first().expect("it has the word opt");
        if last > 0 {
            return Err("the RUN line feeds opt from another command".to_owned());
        }
        if !is_tool(program, "opt") {
            return Err(format!("the RUN line runs opt under `{program}`"));
        }
        all.push(to_flags(safe_flags(words)?)?);
    }
    Ok(all)
}

fn names(command: &[String], tool: &str) -> bool {
    command.iter().any(|word| is_tool(word, tool))
}

/// `mlir-opt`, with or without an import before it and an export after; or only those two.
fn parse_mlir(pipeline: &[Vec<String>]) -> Result<Option<Flags>, String> {
    let is_mlirs =
        |command: &Vec<_>| names(command, "mlir-opt") || names(command, "mlir-translate");
    let Some(last) = pipeline.iter().rposition(is_mlirs) else { return Ok(None) };
    let mut transform = None;
    for command in &pipeline[..=last] {
        let (program, words) = match command.split_first() {
            Some(split) if is_mlirs(command) => split,
            _ => return Err("the RUN line feeds MLIR from another command".to_owned()),
        };
        if is_tool(program, "mlir-opt") {
            if transform.replace(safe_flags(words)?).is_some() {
                return Err("the RUN line runs mlir-opt twice".to_owned());
            }
        } else if !is_tool(program, "mlir-translate") {
            return Err(format!("the RUN line runs MLIR under `{program}`"));
        } else if let Some(word) = safe_flags(words)?
            .into_iter()
            .find(|word| !split_flag(word).is_some_and(|(name, _)| TRANSLATE_FLAGS.contains(&name)))
        {
            return Err(format!("the RUN line's `mlir-translate {word}` is not followed"));
        }
    }
    if transform.is_none() && last == 0 {
        return Ok(None);
    }
    to_flags([vec!["mlir-opt"], transform.unwrap_or_default()].concat()).map(Some)
}

fn to_flags(words: Vec<&str>) -> Result<Flags, String> {
    Flags::parse(words).map_err(|error| error.to_string())
}

/// Unwraps `%if x86-registered-target %{ ... %}`. A missing target shows when LLVM runs.
fn without_target_guard(script: &str) -> &str {
    let guarded = || {
        let (feature, rest) = script.strip_prefix("%if ")?.split_once("%{")?;
        let body = rest.strip_suffix("%}")?;
        let simple = !feature.trim().contains([' ', '!']) && !body.contains("%}");
        (simple && feature.trim().ends_with("-registered-target")).then_some(body)
    };
    guarded().unwrap_or(script)
}

/// Pipelines of commands of words. A redirection is a word `<` or `>`, and then its file.
fn split_script(script: &str) -> Result<Vec<Vec<Vec<String>>>, String> {
    let (mut pipelines, mut commands, mut words) = (Vec::new(), Vec::new(), Vec::new());
    let mut word: Option<String> = None;
    let mut chars = script.chars().chain([';']).peekable();
    while let Some(c) = chars.next() {
        match c {
            '\'' | '"' => loop {
                let quoted = word.get_or_insert_default();
                match chars.next().ok_or("the RUN line has an unclosed quote")? {
                    end if end == c => break,
                    other => quoted.push(other),
                }
            },
            '\\' => word.get_or_insert_default().extend(chars.next()),
            '<' | '>' => {
                words.extend(word.take().filter(|word| word != "1" && word != "2"));
                while chars.next_if(|&next| next == '>' || next == '&').is_some() {}
                words.push(c.to_string());
            }
            '|' | '&' | ';' => {
                words.extend(word.take());
                commands.push(std::mem::take(&mut words));
                if c != '|' || chars.next_if_eq(&'|').is_some() {
                    pipelines.push(std::mem::take(&mut commands));
                }
            }
            _ if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    Ok(pipelines)
}

/// A tool's arguments, without its input and output.
fn safe_flags(words: &[String]) -> Result<Vec<&str>, String> {
    let mut kept = Vec::new();
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match (word, split_flag(word)) {
            ("%s" | "-", _) | (_, Some(("disable-output", _))) => {}
            (">", _) => _ = words.next(),
            ("<", _) if words.next() == Some("%s") => {}
            ("<", _) => return Err("the RUN line reads another file".to_owned()),
            // Scratch files are there for FileCheck, which we do not run.
            (_, Some((name @ ("o" | "pass-remarks-output"), value))) => {
                let file = value.or_else(|| words.next()).unwrap_or_default();
                if !(file == "-" || file == "/dev/null" || file.starts_with("%t")) {
                    return Err(format!("the RUN line's `-{name} {file}` would write a file"));
                }
            }
            (_, Some(("enable-vplan-native-path" | "split-input-file", None | Some("true")))) => {
                kept.push(word)
            }
            _ if is_unsafe(word) => {
                return Err(format!("the RUN line's `{word}` may load code or write a file"));
            }
            _ if word.contains(['%', '$', '`']) => {
                return Err(format!("the RUN line's `{word}` needs a substitution"));
            }
            _ => kept.push(word),
        }
    }
    Ok(kept)
}

fn is_unsafe(word: &str) -> bool {
    matches!(split_flag(word), Some(("load", _)))
        || word.starts_with('@')
        || word.contains('/')
        || word.split(|c: char| !c.is_ascii_alphanumeric()).any(|part| UNSAFE_WORDS.contains(&part))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags_of(text: &str) -> Vec<String> {
        run_lines(text).unwrap().iter().map(|flags| flags.words().join(" ")).collect()
    }

    #[test]
    fn reads_the_forms_that_lit_tests_use() {
        let text = "; RUN: opt < %s -passes=slp-vectorizer -S|FileCheck %s --check-prefix=A\r\n\
            ;RUN:\topt -S <%s -passes='default<O2>' \\\n\
            ; RUN:   -mcpu=skylake -pass-remarks-output=%t 2>&1 | FileCheck %s\n\
            ; RUN: FileCheck --input-file=%t %s\n\
            ; RUN: %if x86-registered-target %{ opt -passes=dce -o %t.ll %s | FileCheck %s %}\n\
            ; RUN: opt -passes=slp-vectorizer -disable-output %s > %t && opt-19 -p sroa %s\n";
        assert_eq!(
            flags_of(text),
            [
                "-passes=slp-vectorizer",
                "-passes=default<O2> -mcpu=skylake",
                "-passes=dce",
                "-passes=sroa"
            ]
        );
    }

    #[test]
    fn reads_back_the_lines_that_we_write() {
        let flags = Flags::parse(["-passes=function(loop-unroll<O2;partial>)", "-x=it's"]).unwrap();
        assert_eq!(run_lines(&flags.run_line()).unwrap(), [flags]);
    }

    #[test]
    fn reads_mlirs_forms() {
        let usual = "; RUN: mlir-translate --import-llvm %s | mlir-opt --inline='default-pipeline=' \
            | mlir-translate --mlir-to-llvmir\n";
        assert_eq!(Flags::mlir_inliner().run_line(), usual);
        assert_eq!(run_lines(usual).unwrap(), [Flags::mlir_inliner()]);
        let text = "// RUN: mlir-opt %s -inline -split-input-file | FileCheck %s\n\
            ; RUN: mlir-translate-22 -import-llvm < %s | mlir-opt-22 \\\n\
            ; RUN:   --pass-pipeline='builtin.module(inline)' | mlir-translate-22 -mlir-to-llvmir\n\
            ; RUN: mlir-translate -import-llvm %s | FileCheck %s\n\
            ; RUN: mlir-translate -import-llvm %s | mlir-translate -mlir-to-llvmir\n";
        assert_eq!(
            flags_of(text),
            ["mlir-opt --inline", "mlir-opt --pass-pipeline=builtin.module(inline)", "mlir-opt"]
        );
    }

    #[test]
    fn refuses_what_it_cannot_follow_or_trust() {
        for (line, reason) in [
            ("opt -load-pass-plugin=x.so %s", "load code"),
            ("opt --load x.so %s", "load code"),
            ("opt -passes=dot-cfg %s", "write a file"),
            ("opt -info-output-file stats %s", "write a file"),
            ("opt -o out.ll %s", "write a file"),
            ("opt @more-flags %s", "load code"),
            ("opt -mcpu=%{cpu} %s", "substitution"),
            ("opt -mcpu=$(uname) %s", "substitution"),
            ("%if asserts %{ opt %s %}", "under `%if`"),
            ("not opt %s", "under `not`"),
            ("sed s/a/b/ %s | opt -O2", "another command"),
            ("opt -O2 < %t.ll", "another file"),
            ("mlir-opt --load-dialect-plugin=x.so %s", "load code"),
            ("mlir-opt --mlir-generate-reproducer=x %s", "write a file"),
            ("not mlir-opt %s", "under `not`"),
            ("cat %s | mlir-opt", "another command"),
            ("mlir-translate --import-wasm %s | mlir-opt", "not followed"),
            ("opt '-O2 %s", "unclosed quote"),
            ("opt -O2 \\", "none follows"),
        ] {
            let error = run_lines(&format!("\n; RUN: {line}\n")).unwrap_err();
            assert!(error.reason.contains(reason) && error.line == 2, "{line}: {error}");
        }
    }
}
