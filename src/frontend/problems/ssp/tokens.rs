//! MLIR's tokens, and a cursor over them.

use std::borrow::Cow;

use logos::{Lexer, Logos};

use crate::input::Fault;

#[derive(Clone, Copy, Debug, Logos, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
pub enum Token {
    /// Divides a test file into separate inputs.
    #[regex(r"// -----[ \t]*", priority = 100)]
    Split,
    #[regex(r"[#!]?[A-Za-z_][A-Za-z0-9_$.]*")]
    Word,
    #[regex(r"[0-9]+")]
    Number,
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    String,
    #[regex(r#"@([A-Za-z0-9_$.]+|"([^"\\\n]|\\.)*")"#)]
    Symbol,
    #[regex(r"%[A-Za-z0-9_$.-]+(#[0-9]+)?")]
    Value,
    #[regex(r"[{(\[<]")]
    Open,
    #[regex(r"[})\]>]")]
    Close,
    #[regex("[,=:]")]
    #[token("::")]
    #[token("->")]
    Other,
}

pub struct Cursor<'a> {
    /// It stands on the next token.
    lexer: Lexer<'a, Token>,
    kind: Option<Token>,
    text: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self { lexer: Token::lexer(text.trim_end()), kind: None, text: "" };
        cursor.advance();
        cursor
    }

    pub fn advance(&mut self) {
        self.kind = self.lexer.next().map(|token| token.unwrap_or(Token::Other));
        self.text = match (self.kind, self.lexer.slice()) {
            (None, _) => "",
            (Some(Token::Word), word) => word.strip_prefix("ssp.").or(word.strip_prefix("#ssp.")).unwrap_or(word),
            (_, text) => text,
        };
    }

    pub fn kind(&self) -> Option<Token> {
        self.kind
    }

    /// The next token's text, without the dialect's optional prefix.
    pub fn peek(&self) -> &'a str {
        self.text
    }

    pub fn offset(&self) -> usize {
        self.lexer.span().start
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn take(&mut self, kind: Token) -> Option<&'a str> {
        let text = (self.kind() == Some(kind)).then(|| self.peek())?;
        self.advance();
        Some(text)
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Fault> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, what: &str) -> Fault {
        let found = self.kind().map_or("the end of the file".into(), |_| format!("`{}`", self.peek()));
        Fault::new(self.offset(), format!("expected {what}, found {found}"))
    }

    /// Passes one token, or one whole bracketed group.
    pub fn skip(&mut self) {
        let mut depth = 0;
        while let Some(kind) = self.kind() {
            self.advance();
            depth += i64::from(kind == Token::Open) - i64::from(kind == Token::Close);
            if depth <= 0 {
                return;
            }
        }
    }

    /// A symbol's name, without `@` or quotes.
    pub fn symbol(&mut self) -> Option<Cow<'a, str>> {
        self.take(Token::Symbol).map(|symbol| unquote(&symbol[1..]))
    }
}

/// Decodes a string literal, whose escapes are `\n`, `\t`, `\"`, `\\` and two hex digits.
pub fn unquote(literal: &str) -> Cow<'_, str> {
    let inside = literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let Some(escaped) = inside.filter(|inside| inside.contains('\\')) else { return inside.unwrap_or(literal).into() };
    let mut rest = escaped.as_bytes();
    let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned().into(),
            [b'\\', high, low, ..] if let (Some(high), Some(low)) = (hex(high), hex(low)) => (high << 4 | low, 3),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
