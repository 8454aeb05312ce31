//! A parsed XML file whose faults carry lines.

use std::path::Path;
use std::str::FromStr;

use roxmltree::{Document, Node};

use crate::frontend::check_tree_size;
use crate::input::InputError;

/// The deepest nesting of elements that is read. The XML parser recurses on it.
const MAX_DEPTH: usize = 200;

pub struct File<'a> {
    document: Document<'a>,
    path: &'a Path,
}

impl<'a> File<'a> {
    pub fn parse(text: &'a str, path: &'a Path) -> Result<Self, InputError> {
        check_tree_size(text, path)?;
        if let Some(offset) = too_deep(text) {
            return Err(InputError::at_offset(path, text, offset, format!("elements nest more than {MAX_DEPTH} deep")));
        }
        let document = Document::parse(text).map_err(|error| InputError::at_line(path, error.pos().row, error))?;
        Ok(Self { document, path })
    }

    /// The elements with this local name, in any letter case.
    pub fn elements(&self, name: &'static str) -> impl Iterator<Item = Node<'_, 'a>> {
        self.document.descendants().filter(move |node| node.tag_name().name().eq_ignore_ascii_case(name))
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

    pub fn number<T: FromStr>(&self, node: Node, what: &str, text: &str) -> Result<T, InputError> {
        let fault = |_| self.error(node, format!("`{what}` is `{text}`, which is not a whole number in range"));
        text.trim().parse().map_err(fault)
    }
}

/// The offset of the first tag that is nested too deeply.
fn too_deep(text: &str) -> Option<usize> {
    let (bytes, mut depth) = (text.as_bytes(), 0usize);
    bytes.windows(2).position(|pair| {
        match pair {
            b"</" | b"/>" => depth = depth.saturating_sub(1),
            [b'<', next] if !b"?!".contains(next) => depth += 1,
            _ => {}
        }
        depth > MAX_DEPTH
    })
}

/// A resource's name as graphs and models are matched on it: HatScheT ignores spaces.
pub fn resource_key(name: &str) -> String {
    name.trim().replace(' ', "")
}
