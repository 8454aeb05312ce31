//! One pass over the lines of a file, which finds where each named thing is defined.

use rustc_hash::FxHashMap;

use super::BadLine;
use super::layout::DataLayout;
use super::tokens::{self, Kind};
use crate::ir::FunctionId;

/// The words that start a line which says nothing that is needed.
const IGNORED: [&str; 7] =
    ["source_filename", "target", "declare", "attributes", "module", "uselistorder", "uselistorder_bb"];

/// The text of a function, from `define` up to its closing brace.
pub(super) struct Body<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub line: u32,
}

/// The top-level definitions of a file. Those of one line are kept as the text after their `=`.
#[derive(Default)]
pub(super) struct Index<'a> {
    pub layout: DataLayout,
    pub bodies: Vec<Body<'a>>,
    /// The functions whose bodies here are the ones that run.
    pub functions: FxHashMap<&'a str, FunctionId>,
    pub types: FxHashMap<&'a str, &'a str>,
    pub globals: FxHashMap<&'a str, &'a str>,
    pub metadata: FxHashMap<&'a str, &'a str>,
}

impl<'a> Index<'a> {
    pub fn new(text: &'a str) -> Result<Index<'a>, BadLine> {
        if !text.contains('\n') && text.trim_ascii_end().contains('\r') {
            return Err(BadLine::new(1, "lines end in a bare carriage return; save the file with LF or CRLF"));
        }
        let mut index = Index::default();
        let mut lines = text.split_inclusive('\n').zip(1..);
        let mut offset = 0;
        while let Some((raw, number)) = lines.next() {
            let start = offset;
            offset += raw.len();
            let line = raw.trim_ascii();
            if !line.strip_prefix("define").is_some_and(|rest| rest.starts_with([' ', '\t'])) {
                index.definition(line).map_err(|message| BadLine::new(number, message))?;
                continue;
            }
            let end = lines.by_ref().find_map(|(raw, _)| {
                offset += raw.len();
                raw.trim_ascii_start().starts_with('}').then_some(offset - raw.len())
            });
            let end = end.ok_or_else(|| BadLine::new(number, "this function has no line with its closing brace"))?;
            index
                .function(&text[start..end], number)
                .ok_or_else(|| BadLine::new(number, "this function has no name"))?;
        }
        Ok(index)
    }

    fn function(&mut self, text: &'a str, line: u32) -> Option<()> {
        let header = tokens::statement(text);
        let name = header.iter().find(|token| token.kind == Kind::Global)?.name();
        if !header.iter().any(|token| matches!(token.text, "weak" | "linkonce")) {
            self.functions.insert(name, FunctionId::new(self.bodies.len()));
        }
        self.bodies.push(Body { name, text, line });
        Some(())
    }

    fn definition(&mut self, line: &'a str) -> Result<(), String> {
        let table = match line.as_bytes().first() {
            None | Some(b';' | b'$' | b'^') => return Ok(()),
            Some(b'%') => &mut self.types,
            Some(b'@') => &mut self.globals,
            Some(b'!') => &mut self.metadata,
            Some(_) if line.split_ascii_whitespace().nth(1).is_some_and(|word| word.starts_with("datalayout")) => {
                self.layout =
                    line.split('"').nth(1).and_then(DataLayout::parse).ok_or("this data layout cannot be read")?;
                return Ok(());
            }
            Some(_) if line.split_ascii_whitespace().next().is_some_and(|word| IGNORED.contains(&word)) => {
                return Ok(());
            }
            Some(_) => return Err(format!("expected a definition of LLVM IR, but found `{line:.40}`")),
        };
        let quoted = line[1..].strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let parts = quoted.map_or(line[1..].split_once('='), |(name, rest)| Some((name, rest.split_once('=')?.1)));
        let (name, rest) = parts.ok_or("expected `=` in this definition")?;
        table.insert(if quoted.is_some() { name } else { name.trim_ascii() }, rest);
        Ok(())
    }
}
