//! Cutting text into statements of tokens, and stepping through one.

use logos::Logos;

use super::{Parsed, invalid};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\f]+")]
#[logos(skip(r"(;|#dbg_)[^\n]*", allow_greedy = true))]
pub(super) enum Kind {
    #[token("\n")]
    Newline,
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_.]*")]
    Word,
    /// A block's label, or a field's name in metadata.
    #[regex(r#"([-a-zA-Z0-9$._]+|"[^"\n]*"):"#)]
    Label,
    #[regex(r#"%([-a-zA-Z0-9$._]+|"[^"\n]*")"#)]
    Local,
    #[regex(r#"@([-a-zA-Z0-9$._]+|"[^"\n]*")"#)]
    Global,
    #[regex(r#"![-a-zA-Z0-9$._]*"#)]
    Metadata,
    #[regex(r"[-+]?[0-9][0-9a-zA-Z.]*([-+][0-9]+)?")]
    Number,
    #[regex(r#"c?"[^"\n]*""#)]
    String,
    #[regex(r"[(\[{<]")]
    Open,
    #[regex(r"[)\]}>]")]
    Close,
    #[token(",")]
    Comma,
    /// Any other character.
    #[regex(r"[=*|#]")]
    Other,
    /// Past the last token of a statement.
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

impl<'a> Token<'a> {
    /// The name in a label, local, global, metadata reference or string, without its sigil or quotes.
    pub fn name(self) -> &'a str {
        let bare = match self.kind {
            Kind::Label => &self.text[..self.text.len() - 1],
            Kind::Local | Kind::Global | Kind::Metadata => &self.text[1..],
            _ => self.text.strip_prefix('c').unwrap_or(self.text),
        };
        bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(bare)
    }
}

/// Reads text a statement at a time.
pub(super) struct Statements<'a> {
    lexer: logos::Lexer<'a, Kind>,
    next_line: u32,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str, first_line: u32) -> Statements<'a> {
        Statements { lexer: Kind::lexer(text), next_line: first_line }
    }

    /// Puts the next statement in `tokens`, and returns the line on which it starts.
    pub fn next_into(&mut self, tokens: &mut Vec<Token<'a>>) -> Option<u32> {
        tokens.clear();
        let (mut line, mut depth) = (self.next_line, 0);
        while let Some(kind) = self.lexer.next() {
            let kind = kind.unwrap_or(Kind::Other);
            match kind {
                Kind::Newline => {
                    self.next_line += 1;
                    match tokens.last() {
                        None => line = self.next_line,
                        // A function's header ends in the brace that opens its body.
                        Some(last) if last.text == "{" || depth <= 0 && !self.continues() => break,
                        Some(_) => {}
                    }
                    continue;
                }
                Kind::Open => depth += 1,
                Kind::Close => depth -= 1,
                _ => {}
            }
            tokens.push(Token { kind, text: self.lexer.slice() });
        }
        (!tokens.is_empty()).then_some(line)
    }

    /// Whether the next line is the rest of an `invoke` or a `landingpad`.
    fn continues(&self) -> bool {
        let rest = self.lexer.remainder().trim_ascii_start();
        rest.starts_with("to label")
            || ["cleanup\n", "cleanup\r", "cleanup,", "catch ", "filter "].iter().any(|word| rest.starts_with(word))
    }
}

/// The tokens of the first statement of `text`.
pub(super) fn statement(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    Statements::new(text, 1).next_into(&mut tokens);
    tokens
}

/// What is left of a statement.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t, 'a>(pub &'t [Token<'a>]);

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn peek(&self) -> Token<'a> {
        self.0.first().copied().unwrap_or(Token { kind: Kind::End, text: "" })
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.0 = self.0.get(1..).unwrap_or_default();
        token
    }

    /// Takes the next token if it is `text`.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.unexpected(&format!("`{text}`")) }
    }

    /// The name in the next token, which must be of this kind.
    pub fn name(&mut self, kind: Kind, what: &str) -> Parsed<&'a str> {
        if self.peek().kind == kind { Ok(self.take().name()) } else { self.unexpected(what) }
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        let number = self.peek().text.parse().or_else(|_| self.unexpected("a number"));
        self.take();
        number
    }

    pub fn unexpected<T>(&self, wanted: &str) -> Parsed<T> {
        match self.peek() {
            Token { kind: Kind::End, .. } => invalid(format!("expected {wanted}, but the line ends")),
            Token { text, .. } => invalid(format!("expected {wanted}, but found `{text:.40}`")),
        }
    }

    /// Takes one token, or a whole group in brackets.
    pub fn skip(&mut self) {
        let mut depth = 0;
        loop {
            match self.take().kind {
                Kind::Open => depth += 1,
                Kind::Close => depth -= 1,
                Kind::End => return,
                _ => {}
            }
            if depth <= 0 {
                return;
            }
        }
    }

    /// Takes an attribute with its arguments.
    pub fn skip_attribute(&mut self) {
        let word = self.take().text;
        if self.peek().text == "(" || matches!(word, "align" | "cc") || self.eat("=") {
            self.skip();
        }
    }

    /// Calls `item` for each comma-separated item up to the closing bracket, which it takes.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while self.peek().kind != Kind::Close {
            item(self)?;
            if self.peek().kind != Kind::Close {
                self.expect(",")?;
            }
        }
        self.take();
        Ok(())
    }
}
