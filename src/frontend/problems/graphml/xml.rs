//! A parsed XML file whose faults carry lines.

use std::path::Path;

use roxmltree::{Document, Node};

use crate::frontend::problems::reading::check_tree_size;
use crate::input::{InputError, with_room};

/// The memory that the parser sets aside for each `<` and `=`, and that we need for what they start.
const BYTES_FOR_A_MARK: usize = 90;

pub struct File<'a> {
    document: Document<'a>,
    path: &'a Path,
}

impl<'a> File<'a> {
    /// Parses a file and gives it to `read`.
    pub fn read<T>(
        text: &'a str,
        path: &'a Path,
        read: impl FnOnce(&Self) -> Result<T, InputError>,
    ) -> Result<T, InputError> {
        check_tree_size(text, path)?;
        let marks = text.bytes().filter(|byte| matches!(byte, b'<' | b'=')).count();
        let parse = || {
            let document = Document::parse(text).map_err(|error| InputError::at_line(path, error.pos().row, error))?;
            read(&Self { document, path })
        };
        with_room(marks * BYTES_FOR_A_MARK, parse).map_err(|why| InputError::in_file(path, why))?
    }

    /// The elements with this local name, in any letter case.
    pub fn elements(&self, name: &'static str) -> impl Iterator<Item = Node<'_, 'a>> {
        self.document.descendants().filter(move |node| is_named(node, name))
    }

    pub fn root(&self) -> Node<'_, 'a> {
        self.document.root_element()
    }

    pub fn error(&self, node: Node, message: impl ToString) -> InputError {
        InputError::at_offset(self.path, self.document.input_text(), node.range().start, message)
    }

    pub fn attribute<'n>(&self, node: Node<'n, '_>, name: &str) -> Result<&'n str, InputError> {
        node.attribute(name).ok_or_else(|| self.error(node, format!("<{}> has no `{name}`", node.tag_name().name())))
    }

    /// A whole number, which graph libraries may write as `3.0`.
    pub fn number(&self, node: Node, what: &str, text: &str) -> Result<u32, InputError> {
        let fault = |_| self.error(node, format!("`{what}` is `{text}`, which is not a whole number in range"));
        let digits = text.trim();
        digits.strip_suffix(".0").unwrap_or(digits).parse().map_err(fault)
    }
}

/// Whether a node is an element with this local name, in any letter case.
pub fn is_named(node: &Node, name: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(name)
}

/// A resource's name as graphs and models are matched on it: HatScheT ignores spaces.
pub fn resource_key(name: &str) -> String {
    name.trim().replace(' ', "")
}
