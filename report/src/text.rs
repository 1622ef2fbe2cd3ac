//! Wording that the three formats share.

use std::borrow::Cow;
use std::collections::BTreeSet;

/// Spells out the characters that XML forbids, and those that hide or reorder the text near them.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let is_hidden = (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if is_hidden { shown.extend(c.escape_unicode()) } else { shown.push(c) }
    }
    shown
}

/// For a name, which has a single line to stand on.
pub fn one_line(text: &str) -> String {
    clipped(text, 400).replace('\n', "\\n")
}

/// At most `bytes` of `text`, and a mark if there was more.
pub fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.len() <= bytes {
        true => text.into(),
        false => format!("{}…", &text[..text.floor_char_boundary(bytes)]).into(),
    }
}

/// As in `12,345`.
pub fn number(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Only none is 0%, and only all is 100%.
pub fn percent(part: u64, whole: u64) -> u64 {
    match (100.0 * part as f64 / whole as f64).round() as u64 {
        _ if part == 0 => 0,
        _ if part >= whole => 100,
        rounded => rounded.clamp(1, 99),
    }
}

pub fn duration(seconds: f64) -> String {
    let (whole, minutes) = (seconds.round() as u64, (seconds / 60.0).round() as u64);
    let both = |large, unit, small, small_unit| match small {
        0 => format!("{large} {unit}"),
        _ => format!("{large} {unit} {small} {small_unit}"),
    };
    match whole {
        ..10 => format!("{} s", (seconds * 10.0).round() / 10.0),
        10..60 => format!("{whole} s"),
        60..3600 => both(whole / 60, "min", whole % 60, "s"),
        _ => both(minutes / 60, "h", minutes % 60, "min"),
    }
}

/// The name and the path in `LLVM 22.1.8 (/usr/bin/opt-22)`. A merged summary lists several.
pub fn compilers(listed: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    listed.strip_suffix(')').unwrap_or(listed).split("), ").map(|one| match one.split_once(" (") {
        Some((name, path)) => (name, Some(path)),
        None => (one, None),
    })
}

/// Without their paths, and each once.
pub fn compiler_names(listed: &str) -> String {
    let names = BTreeSet::from_iter(compilers(listed).map(|(name, _)| name));
    Vec::from_iter(names).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_hunts_name_each_compiler_once() {
        let listed = "LLVM 22.1.8 (/a (old)/opt), LLVM 20.1.0 (/b), LLVM 22.1.8 (/c)";
        assert_eq!(compiler_names(listed), "LLVM 20.1.0, LLVM 22.1.8");
        assert_eq!(compilers(listed).next(), Some(("LLVM 22.1.8", Some("/a (old)/opt"))));
    }

    #[test]
    fn figures_read_as_people_write_them() {
        assert_eq!([0, 999, 1000, 1_020_003].map(number), ["0", "999", "1,000", "1,020,003"]);
        let times = [0.24, 59.7, 90.0, 28_790.0, 30_000.0].map(duration);
        assert_eq!(times, ["0.2 s", "1 min", "1 min 30 s", "8 h", "8 h 20 min"]);
        assert_eq!([0, 1, 500, 999, 1000].map(|part| percent(part, 1000)), [0, 1, 50, 99, 100]);
    }
}
