//! Errors that know their place.

/// How many characters of the source line are shown on each side of the caret.
const CONTEXT: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    pub message: String,
}

impl ParseError {
    pub(super) fn at(source: &str, offset: usize, message: &str) -> Self {
        let before = &source[..offset];
        let in_line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        Self {
            line: before.bytes().filter(|&byte| byte == b'\n').count() as u32 + 1,
            column: in_line.chars().count() as u32 + 1,
            message: message.chars().map(visible).collect(),
        }
    }

    /// `file:line:column: error: ...`, the source line and a caret, with no final newline.
    pub fn render(&self, file_name: impl std::fmt::Display, source: &str) -> String {
        let Self { line, column, message } = self;
        let text = source.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
        let caret = column.saturating_sub(1) as usize;
        let skipped = caret.saturating_sub(CONTEXT);
        let mut rest = text.trim_start_matches('\u{feff}').chars().skip(skipped).map(visible);
        let shown: String = rest.by_ref().take(2 * CONTEXT).collect();
        let head = if skipped > 0 { "..." } else { "" };
        let tail = if rest.next().is_some() { "..." } else { "" };
        let indent = " ".repeat(head.len() + caret - skipped);
        format!("{file_name}:{line}:{column}: error: {message}\n{head}{shown}{tail}\n{indent}^")
    }
}

/// Keeps the caret in line, and the source's control characters off the terminal.
fn visible(character: char) -> char {
    match character {
        '\t' | '\r' | '\n' => ' ',
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}
