//! Rewriting what the parser lacks in terms that it has. Tokens are blanked out and others inserted; lines stay.

use super::tokens::{Token, group, tokens};

/// Stands for the first operand of GNU C's `a ?: b`, as its second.
pub(super) const SAME_AS_CONDITION: &str = "__modsched_condition";
/// Stands, in `typeof`, for the initializer that gives `__auto_type` its meaning.
pub(super) const INITIALIZER: &str = "__modsched_initializer";

/// The attributes that change what a program means. The parser knows only some forms and places of the others.
const MEANINGFUL_ATTRIBUTES: [&str; 13] = [
    "packed",
    "aligned",
    "may_alias",
    "mode",
    "vector_size",
    "ext_vector_type",
    "scalar_storage_order",
    "ms_struct",
    "cleanup",
    "weak",
    "weakref",
    "alias",
    "ifunc",
];

/// Where text was inserted: each offset in the original, with the length of all that was inserted up to there.
#[derive(Default)]
pub(super) struct Insertions(Vec<(usize, usize)>);

impl Insertions {
    /// The offset to which a token of the original has moved.
    pub fn moved(&self, offset: usize) -> usize {
        let before = &self.0[..self.0.partition_point(|&(at, _)| at <= offset)];
        offset + before.last().map_or(0, |&(_, length)| length)
    }
}

pub(super) fn respell(code: &str) -> (String, Insertions) {
    let mut speller = Speller { code, ..Speller::default() };
    for token in tokens(code) {
        if token.offset >= speller.copied {
            speller.token(token);
        }
    }
    speller.copy_to(code.len());
    (speller.out, speller.insertions)
}

/// The head of a structure, union or enumeration.
#[derive(Default)]
struct TypeHead {
    /// Its attributes, which the parser takes only after the closing brace.
    attributes: String,
    has_tag: bool,
}

#[derive(Default)]
struct Speller<'a> {
    code: &'a str,
    out: String,
    /// How much of `code` has been dealt with.
    copied: usize,
    insertions: Insertions,
    /// The last two tokens that were kept, the latest first.
    previous: [&'a str; 2],
    head: Option<TypeHead>,
    /// The brackets that are open, each with the head of the type whose body it holds.
    open: Vec<(&'a str, Option<TypeHead>)>,
    /// Within a `case` label, how many `?` wait for their `:`.
    case: Option<usize>,
}

impl<'a> Speller<'a> {
    fn token(&mut self, token: Token<'a>) {
        match (token.text, self.previous[0]) {
            ("__attribute__" | "__attribute", _) => return self.attributes(token, token.end()),
            ("[", _) if self.code[token.end()..].starts_with('[') => return self.attributes(token, token.offset),
            ("__asm__" | "__asm", "" | ";" | "}") if self.open.is_empty() => {
                self.blank(token);
                return group(self.code, token.end()).for_each(|token| self.blank(token));
            }
            (";", "") => return self.blank(token),
            ("__fp16" | "__bf16", _) => self.replace(token, "_Float16"),
            ("__float128", _) => self.replace(token, "_Float128"),
            ("__auto_type", _) => self.replace(token, &format!("__typeof__({INITIALIZER})")),
            ("_Alignas", _) if matches!(self.open.last(), Some((_, Some(_)))) => return self.member_alignment(token),
            ("_Static_assert", _) => self.static_assertion(token),
            (":", "?") => self.insert(token.offset, SAME_AS_CONDITION),
            _ => {}
        }
        self.follow_labels(token);
        self.follow_brackets(token);
        self.previous = [token.text, self.previous[0]];
    }

    fn follow_brackets(&mut self, token: Token<'a>) {
        let head = self.head.take();
        match (token.text, token.depth_change()) {
            ("struct" | "union" | "enum", _) => self.head = Some(TypeHead::default()),
            (bracket, 1) => self.open.push((bracket, head.filter(|_| bracket == "{"))),
            (_, -1) if let Some((_, Some(head))) = self.open.pop() => self.insert(token.end(), &head.attributes),
            _ if token.is_word() => {
                self.head = head.filter(|head| !head.has_tag).map(|head| TypeHead { has_tag: true, ..head })
            }
            _ => {}
        }
    }

    /// Puts an empty statement after a label that has a declaration or nothing after it, as C23 allows.
    fn follow_labels(&mut self, token: Token) {
        let ends_label = match (token.text, self.case) {
            ("case", _) => return self.case = Some(0),
            ("?", Some(questions)) => return self.case = Some(questions + 1),
            (":", Some(questions)) => {
                self.case = questions.checked_sub(1);
                questions == 0
            }
            (":", None) => {
                matches!(self.previous[1], ";" | "{" | "}" | ":") && matches!(self.open.last(), Some(("{", None)))
            }
            _ => false,
        };
        if ends_label && starts_no_statement(&self.code[token.end()..]) {
            self.insert(token.end(), ";");
        }
    }

    /// Leaves only the meaningful ones of `__attribute__((...))` or `[[...]]`, whose brackets start at `start`.
    fn attributes(&mut self, first: Token, start: usize) {
        let list: Vec<Token> = group(self.code, start).collect();
        let mut depth = 0;
        let items = list.split(|token| {
            depth += token.depth_change();
            depth < 2 || depth == 2 && (token.text == "," || token.depth_change() == 1)
        });
        let without_vendor = |item: &'_ [Token<'a>]| if item.get(1).is_some_and(|it| it.text == ":") { 3 } else { 0 };
        let kept: String = items
            .filter_map(|item| item.get(without_vendor(item)..))
            .filter(|item| {
                item.first().is_some_and(|name| MEANINGFUL_ATTRIBUTES.contains(&name.text.trim_matches('_')))
            })
            .map(|item| format!(" __attribute__(({})) ", on_one_line(item)))
            .collect();
        self.blank(first);
        list.into_iter().filter(|token| token.offset > first.offset).for_each(|token| self.blank(token));
        match &mut self.head {
            Some(head) if !head.has_tag => head.attributes += &kept,
            _ => self.insert(self.copied, &kept),
        }
    }

    fn member_alignment(&mut self, keyword: Token) {
        let operand: Vec<Token> = group(self.code, keyword.end()).collect();
        let is_type = operand.get(1).is_some_and(|first| first.is_specifier() || first.text.ends_with("_t"));
        let measure = if is_type { "_Alignof" } else { "" };
        self.replace(keyword, &format!("__attribute__((aligned({measure}{})))", on_one_line(&operand)));
        operand.into_iter().for_each(|token| self.blank(token));
    }

    /// Empties an assertion, which changes nothing and in C23 needs no message.
    fn static_assertion(&mut self, keyword: Token) {
        self.insert(keyword.end(), "(1, \"\")");
        group(self.code, keyword.end()).for_each(|token| self.blank(token));
    }

    fn copy_to(&mut self, offset: usize) {
        self.out += &self.code[self.copied..offset];
        self.copied = offset;
    }

    fn blank(&mut self, token: Token) {
        self.copy_to(token.offset);
        self.out.extend(token.text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        self.copied = token.end();
    }

    fn insert(&mut self, offset: usize, text: &str) {
        if !text.is_empty() {
            self.copy_to(offset);
            self.out += text;
            self.insertions.0.push((offset, self.out.len() - offset));
        }
    }

    fn replace(&mut self, token: Token, text: &str) {
        self.blank(token);
        self.insert(token.end(), text);
    }
}

/// Whether `code` starts with a closing brace, or plainly with a declaration.
fn starts_no_statement(code: &str) -> bool {
    let mut tokens = tokens(code);
    let [first, second, third] = [(); 3].map(|()| tokens.next().unwrap_or_default());
    let is_keyword = matches!(
        first.text,
        "return" | "goto" | "do" | "case" | "sizeof" | "asm" | "__asm__" | "__asm" | "__extension__"
    );
    let names_type = first.is_word() && !is_keyword && (second.is_word() || second.text == "*" && third.is_word());
    first.text == "}" || first.is_specifier() || names_type
}

/// The text of `tokens`, with one space wherever there was anything between two.
fn on_one_line(tokens: &[Token]) -> String {
    let gaps = std::iter::once(false).chain(tokens.windows(2).map(|pair| pair[0].end() < pair[1].offset));
    gaps.zip(tokens).flat_map(|(has_gap, token)| [if has_gap { " " } else { "" }, token.text]).collect()
}
