//! C text cut into words, literals and single characters. It need not have been preprocessed.

use logos::Logos;

#[derive(Logos)]
#[logos(skip r"\s+|\\\r?\n")]
#[logos(skip(r"(#|//)([^\n\\]|\\\r?\n|\\.)*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Kind {
    #[regex(r"[A-Za-z0-9_$]+")]
    #[regex(r#""([^"\\\n]|\\.)*"|'([^'\\\n]|\\.)*'"#)]
    Text,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub offset: usize,
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.offset + self.text.len()
    }

    /// Whether it is a keyword or a name.
    pub fn is_word(self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    }

    /// Whether it is a keyword that starts a declaration or a type, and no statement.
    pub fn is_specifier(self) -> bool {
        matches!(self.text, "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned")
            || matches!(self.text, "_Bool" | "struct" | "union" | "enum" | "typeof" | "__typeof__" | "__typeof")
            || matches!(self.text, "const" | "volatile" | "static" | "extern" | "register" | "typedef")
    }

    /// 1 for a bracket of any kind that opens, and -1 for one that closes.
    pub fn depth_change(self) -> isize {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// The tokens of `code`, leaving out comments and directives.
pub(super) fn tokens(code: &str) -> impl Iterator<Item = Token<'_>> {
    Kind::lexer(code).spanned().map(|(_, span)| Token { offset: span.start, text: code.get(span).unwrap_or_default() })
}

/// The tokens from the first of `code` to the bracket that closes it.
pub(super) fn group(code: &str, start: usize) -> impl Iterator<Item = Token<'_>> {
    let mut depth = None;
    tokens(&code[start..]).map_while(move |token| {
        depth = Some(if depth == Some(0) { return None } else { depth.unwrap_or(0) + token.depth_change() });
        Some(Token { offset: start + token.offset, ..token })
    })
}
