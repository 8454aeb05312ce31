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
    pub access_groups: Option<&'a str>,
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
                "!llvm.access.group" => found.access_groups = Some(node.name()),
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
    /// The tag of each access node that has been read.
    tags: FxHashMap<&'a str, Option<TypeTag>>,
    /// The tag of each type, by name and parent. To LLVM, nodes with the same contents are one node.
    types: FxHashMap<(&'a str, Option<TypeTag>), TypeTag>,
    /// The line of each location that has been read.
    lines: FxHashMap<&'a str, u32>,
}

impl<'a> Metadata<'a> {
    pub fn new(index: &'a Index<'a>) -> Metadata<'a> {
        Metadata {
            index,
            tag_parents: IndexVec::new(),
            tags: FxHashMap::default(),
            types: FxHashMap::default(),
            lines: FxHashMap::default(),
        }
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
        let key = match self.operands(node)[..] {
            [name @ Token { kind: Kind::String, .. }] => (name.text, None),
            [name @ Token { kind: Kind::String, .. }, parent]
            | [name @ Token { kind: Kind::String, .. }, parent, _]
                if depth < MAX_DEPTH =>
            {
                (name.text, Some(self.type_tag(parent.name(), depth + 1)?))
            }
            _ => return None,
        };
        Some(*self.types.entry(key).or_insert_with(|| self.tag_parents.push(key.1)))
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

    /// The groups that an access is in. A node with no operands is a group, and any other a list of them.
    pub fn access_groups(&self, node: &'a str) -> Vec<&'a str> {
        let listed: Vec<_> = self.operands(node).iter().map(|group| group.name()).collect();
        if listed.is_empty() { vec![node] } else { listed }
    }

    /// The access groups in which a loop's node says that nothing depends on another iteration.
    pub fn parallel_groups(&self, node: &str) -> Vec<&'a str> {
        let properties = self.operands(node).into_iter().skip(1).map(|property| self.operands(property.name()));
        let lists =
            properties.filter(|list| list.first().is_some_and(|name| name.name() == "llvm.loop.parallel_accesses"));
        lists.flat_map(|list| list.into_iter().skip(1).map(Token::name)).collect()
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
            let factor = |setting: &str| match setting {
                "count" => count.map(FactorHint::from_count),
                _ => FactorHint::from_word(setting),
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
