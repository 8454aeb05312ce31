//! A bound on how deep a file's syntax nests, since parsing and lowering recurse.

use logos::Logos;

/// The deepest nesting that is read, in tokens of constructs that are still open. `if (x) {` counts as three.
const MAX_OPEN_TOKENS: usize = 100_000;
/// The deepest nesting of parentheses and square brackets, each level of which costs many stack frames.
const MAX_OPEN_BRACKETS: usize = 500;

const BASE_STACK: usize = 4 << 20;
const STACK_PER_TOKEN: usize = if cfg!(debug_assertions) { 12 << 10 } else { 4 << 10 };
const STACK_PER_BRACKET: usize = 128 << 10;

/// C text cut into words, literals and single characters. It need not have been preprocessed.
#[derive(Logos)]
#[logos(skip r"\s+")]
#[logos(skip(r"(#|//)([^\n\\]|\\\r?\n|\\.)*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Token {
    #[regex(r"[A-Za-z0-9_$]+")]
    #[regex(r#""([^"\\\n]|\\.)*"|'([^'\\\n]|\\.)*'"#)]
    Text,
}

/// The tokens of `code` with their offsets, leaving out comments and directives.
pub(super) fn tokens(code: &str) -> impl Iterator<Item = (usize, &str)> {
    Token::lexer(code).spanned().map(|(_, span)| (span.start, code.get(span).unwrap_or_default()))
}

/// The bytes of stack that are enough for `code`, or the offset at which it passes a limit.
pub(super) fn stack_needed(code: &str) -> Result<usize, (usize, String)> {
    // The tokens that were open outside each open bracket.
    let mut outside = Vec::new();
    let (mut open, mut brackets, mut needed) = (0, 0_usize, 0);
    let mut tokens = tokens(code).peekable();
    while let Some((offset, token)) = tokens.next() {
        open += 1;
        match token {
            "(" | "[" | "{" => outside.push(open),
            ")" | "]" | "}" => open = outside.pop().unwrap_or(0),
            _ => {}
        }
        brackets =
            (brackets + usize::from(matches!(token, "(" | "["))).saturating_sub(matches!(token, ")" | "]").into());
        let continues = tokens.peek().is_some_and(|&(_, next)| next == "else");
        if matches!(token, ";" | "}" | ",") && !continues {
            open = outside.last().copied().unwrap_or(0);
        }
        if open > MAX_OPEN_TOKENS {
            return Err((offset, format!("the code nests deeper than the limit of {MAX_OPEN_TOKENS} open tokens")));
        }
        if brackets > MAX_OPEN_BRACKETS {
            return Err((offset, format!("brackets nest deeper than the limit of {MAX_OPEN_BRACKETS}")));
        }
        needed = needed.max(open * STACK_PER_TOKEN + brackets * STACK_PER_BRACKET);
    }
    Ok(BASE_STACK + needed)
}
