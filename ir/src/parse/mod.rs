//! Reads the text of a module, in one pass.
//!
//! A name that is used before its definition gets its handle at once, and is filled in later.

mod attrs;
mod body;
mod call;
mod constant;
mod error;
mod float;
mod global;
mod inst;
pub(crate) mod lexer;
mod metadata;
mod opaque;
mod top_level;
mod types;

use std::borrow::Cow;
use std::str::FromStr;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use error::ParseError;
use lexer::{Kind, Lexer, Token};

use crate::{Attrs, MAX_NESTING, MdId, MdNode, Module, Name, TypeId, print_type};

/// The largest text that is read. Handles and offsets have 32 bits.
pub const MAX_SOURCE_BYTES: usize = 1 << 30;

/// Reads a module. [`verify`](crate::verify) then checks the types of its instructions.
pub fn parse(source: &str) -> std::result::Result<Module, ParseError> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(ParseError::at(source, 0, "the module is larger than the limit of 1 GiB"));
    }
    let mut parser = Parser::new(source);
    match parser.top_level().and_then(|()| parser.finish()) {
        Ok(()) => Ok(parser.module),
        Err(error) => Err(ParseError::at(source, error.offset as usize, &error.message)),
    }
}

struct Error {
    offset: u32,
    message: String,
}

type Result<T> = std::result::Result<T, Box<Error>>;

#[cold]
fn fail<T>(at: Token, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Error { offset: at.offset, message: message.into() }))
}

/// `text` in backquotes, cut if it is long.
pub(crate) fn quote(text: &str) -> String {
    let cut = text.floor_char_boundary(80);
    format!("`{}{}`", &text[..cut], if cut < text.len() { "..." } else { "" })
}

/// A handle, and the first use of its name for as long as that has no definition.
#[derive(Clone, Copy)]
struct Slot<'s, T> {
    handle: T,
    undefined: Option<Token<'s>>,
}

/// Fails at the first of these uses.
fn reject_undefined<'s>(uses: impl Iterator<Item = Token<'s>>) -> Result<()> {
    match uses.min_by_key(|token| token.offset) {
        Some(token) => fail(token, format!("{} is never defined", quote(token.text))),
        None => Ok(()),
    }
}

fn redefinition<T>(name: Token) -> Result<T> {
    fail(name, format!("{} is defined twice", quote(name.text)))
}

struct Parser<'s> {
    lexer: Lexer<'s>,
    token: Token<'s>,
    previous_line: u32,
    previous_end: u32,
    depth: usize,
    module: Module,
    type_names: FxHashMap<Cow<'s, str>, Slot<'s, TypeId>>,
    type_definitions: Vec<(Token<'s>, TypeId)>,
    /// Until the end, constants refer to a global by its index here.
    globals: IndexMap<Cow<'s, str>, global::GlobalSlot<'s>, FxBuildHasher>,
    comdat_uses: Vec<(Token<'s>, Name)>,
    groups: FxHashMap<u32, Attrs>,
    group_uses: Vec<attrs::GroupUse>,
    node_numbers: FxHashMap<u32, Slot<'s, MdId>>,
    inline_nodes: FxHashMap<MdNode, MdId>,
    body: body::Body<'s>,
}

impl<'s> Parser<'s> {
    fn new(source: &'s str) -> Self {
        let mut lexer = Lexer::new(source);
        Self {
            token: lexer.next_token(),
            lexer,
            previous_line: 1,
            previous_end: 0,
            depth: 0,
            module: Module::default(),
            type_names: FxHashMap::default(),
            type_definitions: Vec::new(),
            globals: IndexMap::default(),
            comdat_uses: Vec::new(),
            groups: FxHashMap::default(),
            group_uses: Vec::new(),
            node_numbers: FxHashMap::default(),
            inline_nodes: FxHashMap::default(),
            body: body::Body::new(),
        }
    }

    #[inline(never)]
    fn skip(&mut self) {
        self.previous_line = self.token.line;
        self.previous_end = self.token.end();
        self.token = self.lexer.next_token();
    }

    #[inline]
    fn advance(&mut self) -> Token<'s> {
        let token = self.token;
        self.skip();
        token
    }

    fn peek(&self) -> Token<'s> {
        { self.lexer }.next_token()
    }

    /// Whether the token is this keyword or punctuation.
    #[inline(always)]
    fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    #[inline(always)]
    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.skip();
        }
        found
    }

    #[inline(always)]
    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&quote(text)) }
    }

    fn take(&mut self, kind: Kind, what: &str) -> Result<Token<'s>> {
        if self.token.kind == kind { Ok(self.advance()) } else { self.expected(what) }
    }

    #[cold]
    fn expected<T>(&self, what: &str) -> Result<T> {
        let mut token = self.token;
        let found = match token.kind {
            Kind::UnclosedString => return fail(token, "this string has no closing quote"),
            Kind::End => {
                token.offset = self.previous_end;
                "the end of the file".to_owned()
            }
            Kind::Invalid if !token.text.bytes().all(|byte| byte.is_ascii_graphic()) => {
                let code = token.text.chars().next().map_or(0, u32::from);
                format!("the character U+{code:04X}")
            }
            _ => quote(token.text),
        };
        fail(token, format!("expected {what}, found {found}"))
    }

    fn string(&mut self) -> Result<Name> {
        Ok(self.take(Kind::String, "a string")?.name().into())
    }

    /// The number in a token of this kind.
    fn number_in<T: FromStr>(&mut self, kind: Kind, what: &str) -> Result<T> {
        match (self.token.kind == kind).then(|| self.token.body().parse()) {
            Some(Ok(number)) => {
                self.skip();
                Ok(number)
            }
            Some(Err(_)) => self.expected(&format!("{what} that is in range")),
            None => self.expected(what),
        }
    }

    fn integer<T: FromStr>(&mut self) -> Result<T> {
        self.number_in(Kind::Number, "an integer")
    }

    fn alignment(&mut self) -> Result<u64> {
        let token = self.token;
        match self.integer::<u64>()? {
            align if align.is_power_of_two() && align <= 1 << 32 => Ok(align),
            _ => fail(token, "an alignment is a power of two, at most 4294967296"),
        }
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let result = inside(self)?;
        self.expect(")")?;
        Ok(result)
    }

    /// Calls `item` for each of a list with commas, up to and with `close`.
    #[inline]
    fn each(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.eat(close) {
                return Ok(());
            }
            if !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
    }

    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.each(close, |p| item(p).map(|item| items.push(item)))?;
        Ok(items)
    }

    /// Guards each recursion of the grammar.
    #[inline]
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return too_deep(self.token);
        }
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        result
    }

    /// Moves the token to `text`, after one space if the source has any blank there.
    fn copy_token(&mut self, text: &mut String) -> Result<()> {
        if matches!(self.token.kind, Kind::End | Kind::Invalid | Kind::UnclosedString) {
            return self.expected("`)`");
        }
        self.copy_blank(text);
        text.push_str(self.advance().text);
        Ok(())
    }

    fn copy_blank(&self, text: &mut String) {
        if self.token.offset > self.previous_end && !text.is_empty() {
            text.push(' ');
        }
    }

    /// The text between a pair of parentheses.
    fn raw_arguments(&mut self) -> Result<String> {
        self.expect("(")?;
        let (mut text, mut open) = (String::new(), 0usize);
        while open > 0 || !self.eat(")") {
            open = open + usize::from(self.at("(")) - usize::from(self.at(")"));
            self.copy_token(&mut text)?;
        }
        Ok(text)
    }

    /// A word and the arguments that it may have, as in `thread_local(initialexec)`.
    fn raw_word(&mut self) -> Result<Name> {
        let word = self.advance().text;
        Ok(if self.at("(") {
            format!("{word}({})", self.raw_arguments()?).into()
        } else {
            word.into()
        })
    }

    fn type_name(&self, ty: TypeId) -> String {
        quote(&print_type(&self.module.types, ty))
    }

    #[cold]
    fn wrong_type<T>(&self, at: Token, actual: TypeId, expected: TypeId) -> Result<T> {
        let (actual, expected) = (self.type_name(actual), self.type_name(expected));
        fail(at, format!("{} has type {actual}, but is used as {expected}", quote(at.text)))
    }
}

fn too_deep<T>(at: Token) -> Result<T> {
    fail(at, format!("this nests deeper than the limit of {MAX_NESTING}"))
}
