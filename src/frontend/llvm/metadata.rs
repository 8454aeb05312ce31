//! The metadata that matters: source lines, type tags, branch weights and loop hints.
//!
//! All of it is optional in LLVM, so whatever cannot be read is dropped.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::index::Index;
use super::tokens::{self, Cursor, Kind, Token};
use super::types::MAX_DEPTH;
use crate::ir::{FactorHint, SourceLoop, TypeTag};

/// The nodes attached to an instruction, by name.
#[derive(Clone, Copy, Default)]
pub(super) struct Attachments<'a> {
    pub location: Option<&'a str>,
    pub tbaa: Option<&'a str>,
    pub weights: Option<&'a str>,
    pub loop_id: Option<&'a str>,
    pub unpredictable: bool,
}

impl<'a> Attachments<'a> {
    /// Takes each `, !kind !node` off the end of a statement.
    pub fn strip(cursor: &mut Cursor<'_, 'a>) -> Attachments<'a> {
        let mut found = Attachments::default();
        while let [rest @ .., Token { kind: Kind::Comma, .. }, kind @ Token { kind: Kind::Metadata, .. }, node] =
            cursor.0
        {
            match kind.text {
                "!dbg" => found.location = Some(node.name()),
                "!tbaa" => found.tbaa = Some(node.name()),
                "!prof" => found.weights = Some(node.name()),
                "!llvm.loop" => found.loop_id = Some(node.name()),
                "!unpredictable" => found.unpredictable = true,
                _ => {}
            }
            cursor.0 = rest;
        }
        found
    }
}

pub(super) struct Metadata<'a> {
    index: &'a Index<'a>,
    pub tag_parents: IndexVec<TypeTag, Option<TypeTag>>,
    /// The tag of each access node and each type node that has been read.
    tags: FxHashMap<&'a str, Option<TypeTag>>,
    /// The line of each location that has been read.
    lines: FxHashMap<&'a str, u32>,
}

impl<'a> Metadata<'a> {
    pub fn new(index: &'a Index<'a>) -> Metadata<'a> {
        Metadata { index, tag_parents: IndexVec::new(), tags: FxHashMap::default(), lines: FxHashMap::default() }
    }

    /// The references, strings and numbers in a node `!{...}`.
    fn operands(&self, node: &str) -> Vec<Token<'a>> {
        let mut tokens = tokens::statement(self.index.metadata.get(node).unwrap_or(&""));
        tokens.retain(|token| matches!(token.kind, Kind::Metadata | Kind::String | Kind::Number) && token.text != "!");
        tokens
    }

    /// The number or reference after `key` in a node of debug information.
    fn field(&self, node: &str, key: &str) -> Option<&'a str> {
        let rest = self.index.metadata.get(node)?.rsplit_once(key)?.1.trim_start_matches('!');
        rest.split([',', ')']).next()
    }

    /// The line of a function's debug node, and its file's node.
    pub fn subprogram(&self, node: &str) -> Option<(u32, &'a str)> {
        Some((self.field(node, " line: ")?.parse().ok()?, self.field(node, " file: ")?))
    }

    pub fn file_name(&self, file: &str) -> Option<&'a str> {
        self.index.metadata.get(file)?.split('"').nth(1)
    }

    /// The line of a location, going out through inlined calls until it is in `file`. 0 if there is none.
    pub fn line(&mut self, location: &'a str, file: &str) -> u32 {
        if let Some(&line) = self.lines.get(location) {
            return line;
        }
        let calls =
            std::iter::successors(Some(location), |&node| self.field(node, "inlinedAt: ")).take(MAX_DEPTH as usize);
        let in_file =
            |node: &&str| self.field(node, "scope: ").and_then(|scope| self.field(scope, " file: ")) == Some(file);
        let line =
            calls.filter(in_file).find_map(|node| self.field(node, "line: ")?.parse().ok().filter(|&line| line > 0));
        *self.lines.entry(location).or_insert(line.unwrap_or(0))
    }

    /// The tag for an access node `!{base type, access type, offset}`.
    pub fn tag(&mut self, access: &'a str) -> Option<TypeTag> {
        if let Some(&tag) = self.tags.get(access) {
            return tag;
        }
        let tag = self.operands(access).get(1).and_then(|ty| self.type_tag(ty.name(), 0));
        *self.tags.entry(access).or_insert(tag)
    }

    /// The tag for a type node `!{name, parent, offset}`.
    fn type_tag(&mut self, node: &'a str, depth: u32) -> Option<TypeTag> {
        if let Some(&tag) = self.tags.get(node) {
            return tag;
        }
        let parent = match self.operands(node)[..] {
            [Token { kind: Kind::String, .. }] => None,
            [Token { kind: Kind::String, .. }, parent] | [Token { kind: Kind::String, .. }, parent, _]
                if depth < MAX_DEPTH =>
            {
                Some(self.type_tag(parent.name(), depth + 1)?)
            }
            _ => return None,
        };
        let tag = self.tag_parents.push(parent);
        *self.tags.entry(node).or_insert(Some(tag))
    }

    /// The weight of each successor of a branch, or of each arm of a select.
    pub fn weights(&self, node: Option<&str>) -> Vec<f64> {
        let operands = node.map(|node| self.operands(node)).unwrap_or_default();
        let are_weights = operands.first().is_some_and(|kind| kind.name() == "branch_weights");
        // Weights are unsigned, but print as signed.
        operands
            .iter()
            .filter(|_| are_weights)
            .filter_map(|token| Some(f64::from(token.text.parse::<i64>().ok()? as u32)))
            .collect()
    }

    /// What a loop's node says. The line is 0 unless it has a location in `file`.
    pub fn source_loop(&mut self, node: &str, file: Option<&str>) -> SourceLoop {
        let mut found = SourceLoop::default();
        for property in self.operands(node).iter().skip(1).map(|token| token.name()) {
            if let (0, Some(file)) = (found.line, file) {
                found.line = self.line(property, file);
            }
            let operands = self.operands(property);
            let Some(name) = operands.first().and_then(|name| name.name().strip_prefix("llvm.loop.")) else { continue };
            let count = operands.get(1).and_then(|count| count.text.parse().ok()).filter(|&count: &u32| count > 0);
            let factor = |setting: &str| match (setting, count) {
                ("disable", _) | ("count", Some(1)) => Some(FactorHint::Disable),
                ("enable", _) => Some(FactorHint::Enable),
                ("full", _) => Some(FactorHint::Full),
                ("count", count) => count.map(FactorHint::Count),
                _ => None,
            };
            match name.split_once('.') {
                Some(("unroll", setting)) => found.hints.unroll = factor(setting).or(found.hints.unroll),
                Some(("unroll_and_jam", setting)) => found.hints.jam = factor(setting).or(found.hints.jam),
                Some(("pipeline", "disable")) => found.hints.pipeline_disabled = true,
                Some(("pipeline", "initiationinterval")) => found.hints.initiation_interval = count,
                _ => {}
            }
        }
        found
    }
}
