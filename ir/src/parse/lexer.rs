//! Splits text into tokens.

use std::borrow::Cow;

use crate::spelling::{is_name_byte, name_from_bytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, or `...`.
    Word,
    Number,
    String,
    /// `name:`
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `!name`
    MetadataName,
    /// `!0`
    MetadataNumber,
    /// `#0` or `#dbg_value`
    Hash,
    /// `^0`
    Summary,
    Punctuation,
    UnclosedString,
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'s> {
    pub kind: Kind,
    /// As it is spelled, with its sigil, quotes or colon.
    pub text: &'s str,
    pub offset: u32,
    pub line: u32,
}

impl<'s> Token<'s> {
    /// Without its sigil or colon.
    pub fn body(&self) -> &'s str {
        match self.kind {
            Kind::Label => &self.text[..self.text.len() - 1],
            Kind::Word | Kind::Number | Kind::String | Kind::End | Kind::Invalid => self.text,
            _ => &self.text[1..],
        }
    }

    fn unquoted(&self) -> &'s str {
        let body = self.body();
        body.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(body)
    }

    /// What a name or a string stands for.
    pub fn name(&self) -> Cow<'s, str> {
        let text = self.unquoted();
        let may_escape = self.kind == Kind::MetadataName || text.len() < self.body().len();
        if !may_escape || text.bytes().all(|byte| byte.is_ascii() && byte != b'\\') {
            return Cow::Borrowed(text);
        }
        Cow::Owned(name_from_bytes(&self.bytes()))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut rest = self.unquoted().as_bytes();
        let mut bytes = Vec::with_capacity(rest.len());
        let digit = |byte: u8| char::from(byte).to_digit(16);
        loop {
            let (byte, length) = match *rest {
                [] => return bytes,
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..] => match (digit(high), digit(low)) {
                    (Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
                    _ => (b'\\', 1),
                },
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    pub fn end(&self) -> u32 {
        self.offset + self.text.len() as u32
    }
}

static NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = is_name_byte(byte as u8);
        byte += 1;
    }
    table
};

#[derive(Clone, Copy)]
pub(crate) struct Lexer<'s> {
    source: &'s str,
    position: usize,
    line: u32,
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { source, position: 0, line: 1 }
    }

    fn byte(&self, position: usize) -> u8 {
        self.source.as_bytes().get(position).copied().unwrap_or(0)
    }

    fn name_end(&self, mut position: usize) -> usize {
        while NAME_BYTES[usize::from(self.byte(position))] {
            position += 1;
        }
        position
    }

    /// The end of the first `closer` from `start` on.
    fn past(&mut self, start: usize, closer: &str) -> Option<usize> {
        let inside = &self.source[start..];
        let length = match *closer.as_bytes() {
            [byte] => inside.find(char::from(byte)),
            _ => inside.find(closer),
        }?;
        self.line += inside.bytes().take(length).filter(|&byte| byte == b'\n').count() as u32;
        Some(start + length + closer.len())
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.byte(self.position) {
                b' ' | b'\t' | b'\r' => self.position += 1,
                b'\n' => {
                    self.line += 1;
                    self.position += 1;
                }
                b';' => {
                    let rest = &self.source.as_bytes()[self.position..];
                    self.position += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                }
                b'/' if self.byte(self.position + 1) == b'*' => {
                    let Some(end) = self.past(self.position + 2, "*/") else { return };
                    self.position = end;
                }
                0xef if self.source[self.position..].starts_with('\u{feff}') => self.position += 3,
                _ => return,
            }
        }
    }

    #[inline]
    pub fn next_token(&mut self) -> Token<'s> {
        self.skip_blanks();
        let (start, line) = (self.position, self.line);
        let (kind, end) = match self.byte(start) {
            b'=' | b',' | b'*' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'|'
            | b':' => (Kind::Punctuation, start + 1),
            b'%' => self.sigil(Kind::Local, start),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => {
                self.or_label(Kind::Word, self.name_end(start))
            }
            b'0'..=b'9' | b'-' | b'+' => self.number(start),
            b'@' => self.sigil(Kind::Global, start),
            b'!' => self.metadata(start),
            b'#' => self.sigil(Kind::Hash, start),
            b'^' => self.sigil(Kind::Summary, start),
            b'$' => {
                let (kind, end) = self.sigil(Kind::Comdat, start);
                self.or_label(kind, end)
            }
            b'"' => match self.past(start + 1, "\"") {
                Some(end) => self.or_label(Kind::String, end),
                None => (Kind::UnclosedString, start + 1),
            },
            _ if start == self.source.len() => (Kind::End, start),
            _ => (Kind::Invalid, self.source.ceil_char_boundary(start + 1)),
        };
        self.position = end;
        Token { kind, text: &self.source[start..end], offset: start as u32, line }
    }

    fn or_label(&self, kind: Kind, end: usize) -> (Kind, usize) {
        if self.byte(end) == b':' { (Kind::Label, end + 1) } else { (kind, end) }
    }

    fn sigil(&mut self, kind: Kind, start: usize) -> (Kind, usize) {
        if self.byte(start + 1) == b'"' {
            let end = self.past(start + 2, "\"");
            return end.map_or((Kind::UnclosedString, start + 2), |end| (kind, end));
        }
        let end = self.name_end(start + 1);
        (if end > start + 1 { kind } else { Kind::Invalid }, end)
    }

    fn number(&self, start: usize) -> (Kind, usize) {
        let end = self.name_end(start + 1);
        if self.byte(end) == b'+' && matches!(self.byte(end - 1), b'e' | b'E') {
            return (Kind::Number, self.name_end(end + 1));
        }
        self.or_label(Kind::Number, end)
    }

    fn metadata(&self, start: usize) -> (Kind, usize) {
        let mut end = self.name_end(start + 1);
        if self.byte(start + 1).is_ascii_digit() {
            return (Kind::MetadataNumber, end);
        }
        while self.byte(end) == b'\\' {
            end = self.name_end(end + 1);
        }
        (if end > start + 1 { Kind::MetadataName } else { Kind::Punctuation }, end)
    }
}
