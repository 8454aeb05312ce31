//! Bounds on the stack and the memory that a file takes, since parsing and lowering recurse.

use rustc_hash::FxHashSet;

use super::text::Text;
use super::tokens::{Token, tokens};
use crate::input::InputError;

/// The deepest nesting that is read, in tokens of constructs that are still open. `if (x) {` counts as three.
const MAX_OPEN_TOKENS: usize = 100_000;
/// The deepest nesting of parentheses and square brackets, each level of which costs many stack frames.
const MAX_OPEN_BRACKETS: usize = 500;

/// The parser reads a type in parentheses, or `--`, in several ways in turn, so its time multiplies with each.
const MAX_OPEN_TYPES: usize = 10;
const MAX_STEP_PREFIXES: usize = 10;

const BASE_STACK: usize = 4 << 20;
const STACK_PER_TOKEN: usize = if cfg!(debug_assertions) { 12 << 10 } else { 4 << 10 };
const STACK_PER_BRACKET: usize = 128 << 10;

/// Each type may hold another, in a chain that is freed from one end.
const STACK_PER_TYPE: usize = 512;

const HEAP_PER_TOKEN: usize = 700;
/// The parser keeps a copy of an expression for each bracket around it.
const HEAP_PER_TOKEN_AND_BRACKET: usize = 150;
const HEAP_PER_BYTE: usize = 5;
/// A string may initialize an array, an element at a time.
const HEAP_PER_STRING_BYTE: usize = 350;

/// What reading a file takes, in bytes.
pub(super) struct Needs {
    pub stack: usize,
    pub heap: usize,
}

/// The inside of a bracket, or of the file. Counts are of open tokens.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The count at its opening bracket, to which the end of a statement goes back.
    base: usize,
    /// The count where its latest statement began, to which a comma goes back.
    statement: usize,
    /// Each `?` that waits for its `:`.
    questions: usize,
    /// Each `do` that waits for its `while`.
    dos: usize,
    /// How many types in parentheses it is in.
    types: usize,
    /// Each `++` or `--` since the last operand.
    steps: usize,
}

#[derive(Default)]
struct Nesting<'a> {
    open: usize,
    brackets: usize,
    level: Level,
    outer: Vec<Level>,
    /// The words that a `typedef` may have declared.
    type_names: FxHashSet<&'a str>,
    /// Within a `typedef`, how many brackets are open around it.
    typedef: Option<usize>,
}

impl<'a> Nesting<'a> {
    /// Follows what the parser can read in more than one way.
    fn note_ambiguities(&mut self, token: Token<'a>, next: Token) {
        let at_typedef = self.typedef == Some(self.outer.len());
        match token.text {
            "typedef" => self.typedef = Some(self.outer.len()),
            ";" if at_typedef => self.typedef = None,
            "(" => self.level.types += usize::from(next.is_specifier() || self.type_names.contains(next.text)),
            "+" | "-" if next.text == token.text && next.offset == token.end() => self.level.steps += 1,
            "sizeof" | "__extension__" => {}

            _ if at_typedef && token.is_word() && matches!(next.text, ";" | "," | "[") => {
                self.type_names.extend([token.text])
            }
            _ if token.text.starts_with(char::is_alphanumeric)
                || token.is_word()
                || matches!(token.text, ";" | "," | "]") =>
            {
                self.level.steps = 0
            }
            _ => {}
        }
    }

    /// The limit that has been passed.
    fn excess(&self) -> Option<String> {
        let limits = [
            (self.open, MAX_OPEN_TOKENS, "open tokens"),
            (self.brackets, MAX_OPEN_BRACKETS, "brackets"),
            (self.level.types, MAX_OPEN_TYPES, "types in parentheses"),
            (self.level.steps, MAX_STEP_PREFIXES, "prefixes `++` and `--`"),
        ];
        let (_, limit, what) = limits.into_iter().find(|(count, limit, _)| count > limit)?;
        Some(format!("the code nests deeper than the limit of {limit} {what}"))
    }

    fn step(&mut self, token: Token, next: Token) {
        self.open += 1;
        match token.text {
            "(" | "[" | "{" => {
                let inner =
                    Level { base: self.open, statement: self.open, types: self.level.types, ..Level::default() };
                self.outer.push(std::mem::replace(&mut self.level, inner));
                self.brackets += usize::from(token.text != "{");
            }
            ")" | "]" | "}" => {
                self.open = self.level.base;
                self.level = self.outer.pop().unwrap_or_default();
                self.brackets = self.brackets.saturating_sub((token.text != "}").into());
            }
            "if" | "else" | "for" | "while" | "switch" | "do" => self.level.statement = self.open,
            "?" => self.level.questions += 1,
            ":" => self.level.questions = self.level.questions.saturating_sub(1),
            "," if self.level.questions == 0 => self.open = self.level.statement,
            _ => {}
        }
        self.level.dos += usize::from(token.text == "do");
        // An operator after a brace may go on from a compound literal.
        if token.text == ";" || token.text == "}" && (next.is_word() || next.text == "{") {
            match next.text {
                "else" => {}
                "while" if self.level.dos > 0 => self.level.dos -= 1,
                _ => (self.open, self.level.statement) = (self.level.base, self.level.base),
            }
        }
    }
}

/// What is enough for `text`, unless it passes a limit.
pub(super) fn needs(text: &Text) -> Result<Needs, InputError> {
    let (mut nesting, mut needs) = (Nesting::default(), Needs { stack: 0, heap: text.code.len() * HEAP_PER_BYTE });
    let mut tokens = tokens(&text.code).peekable();
    let mut types = 0;
    while let Some(token) = tokens.next() {
        let next = tokens.peek().copied().unwrap_or_default();
        nesting.step(token, next);
        nesting.note_ambiguities(token, next);
        if let Some(message) = nesting.excess() {
            return Err(text.error(token.offset, &message));
        }
        let Nesting { open, brackets, .. } = nesting;
        types += usize::from(matches!(token.text, "struct" | "union" | "typedef"));
        needs.stack = needs.stack.max(open * STACK_PER_TOKEN + brackets * STACK_PER_BRACKET);
        let string = if token.text.starts_with('"') { token.text.len() * HEAP_PER_STRING_BYTE } else { 0 };
        needs.heap = needs.heap.saturating_add(HEAP_PER_TOKEN + brackets * HEAP_PER_TOKEN_AND_BRACKET + string);
    }
    Ok(Needs { stack: BASE_STACK + needs.stack + types * STACK_PER_TYPE, ..needs })
}
