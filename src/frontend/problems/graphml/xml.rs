//! A cursor over an XML file's elements, whose faults carry lines. It builds no tree.

use std::borrow::Cow;
use std::path::Path;

use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};
use smallvec::SmallVec;

use crate::frontend::problems::reading::parse_within_limits;
use crate::input::{Fault, InputError};

const MAX_ATTRIBUTES: usize = 256;
/// The most memory that reading needs for each byte of the text.
const BYTES_FOR_EACH: usize = 4;

/// Gives `visit` a cursor at the start of a file.
pub fn read<T>(text: &str, path: &Path, visit: impl FnOnce(Cursor) -> Result<T, Fault>) -> Result<T, InputError> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    parse_within_limits(text, path, BYTES_FOR_EACH, || visit(Cursor { reader, text, depth: 0 }))?
        .map_err(|Fault { offset, message }| InputError::at_offset(path, text, offset, message))
}

pub struct Cursor<'a> {
    reader: Reader<&'a [u8]>,
    text: &'a str,
    /// How many elements are open.
    depth: usize,
}

/// A start tag.
pub struct Element<'a> {
    name: &'a str,
    pub attributes: SmallVec<[(&'a str, Cow<'a, str>); 3]>,
    pub offset: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    /// The next element at any depth.
    pub fn next(&mut self) -> Result<Option<Element<'a>>, Fault> {
        self.next_within(0)
    }

    /// The next child of an open element, or `None` at its end.
    pub fn child(&mut self, parent: &Element) -> Result<Option<Element<'a>>, Fault> {
        loop {
            match self.next_within(parent.depth)? {
                Some(element) if element.depth > parent.depth + 1 => {}
                child => return Ok(child),
            }
        }
    }

    /// The text of the element that has just started, trimmed, without that of its children.
    pub fn text(&mut self, element: &Element) -> Result<Cow<'a, str>, Fault> {
        let mut text = Cow::Borrowed("");
        while self.depth >= element.depth {
            let part = match self.event()? {
                _ if self.depth != element.depth => continue,
                Event::Text(part) => part.xml10_content(),
                Event::CData(part) => part.xml10_content(),
                Event::GeneralRef(name) => {
                    let reference = format!("&{};", &*name);
                    escape::unescape(&reference).map_err(|error| element.fault(error))?.into_owned().into()
                }
                _ => continue,
            };
            if text.is_empty() { text = part } else { text.to_mut().push_str(&part) }
        }
        Ok(match text {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        })
    }

    fn next_within(&mut self, depth: usize) -> Result<Option<Element<'a>>, Fault> {
        while self.depth >= depth {
            let offset = self.reader.buffer_position() as usize;
            match self.event()? {
                Event::Start(tag) => return self.element(&tag, offset).map(Some),
                Event::Eof => break,
                _ => {}
            }
        }
        Ok(None)
    }

    fn event(&mut self) -> Result<Event<'a>, Fault> {
        let event = self.reader.read_event();
        let event = event.map_err(|error| Fault::new(self.reader.error_position() as usize, error.to_string()))?;
        match event {
            Event::Start(_) => self.depth += 1,
            Event::End(_) => self.depth -= 1,
            Event::Eof if self.depth > 0 => return Err(Fault::new(self.text.len(), "the file ends inside an element")),
            _ => {}
        }
        Ok(event)
    }

    fn element(&self, tag: &BytesStart, offset: usize) -> Result<Element<'a>, Fault> {
        // The same text as the tag's, but borrowed from the file.
        let content = &self.text[tag.as_ptr().addr() - self.text.as_ptr().addr()..][..tag.len()];
        let name_end = tag.name().into_inner().len();
        let name = &content[name_end - tag.local_name().into_inner().len()..name_end];
        let mut element = Element { name, attributes: SmallVec::new(), offset, depth: self.depth };
        for attribute in Attributes::new(content, name_end).with_checks(false) {
            let attribute = attribute.map_err(|error| element.fault(error))?;
            let key = attribute.key.into_inner();
            if element.get(key).is_some() || element.attributes.len() == MAX_ATTRIBUTES {
                return Err(element.fault(format!("<{name}> has `{key}` twice, or over {MAX_ATTRIBUTES} attributes")));
            }
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| element.fault(error))?;
            element.attributes.push((key, value));
        }
        Ok(element)
    }
}

impl<'a> Element<'a> {
    /// Whether this is its local name, in any letter case.
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn fault(&self, message: impl ToString) -> Fault {
        Fault::new(self.offset, message.to_string())
    }

    pub fn get(&self, attribute: &str) -> Option<&Cow<'a, str>> {
        self.attributes.iter().find(|(name, _)| *name == attribute).map(|(_, value)| value)
    }

    pub fn require(&self, attribute: &str) -> Result<&str, Fault> {
        self.get(attribute)
            .map(|value| &**value)
            .ok_or_else(|| self.fault(format!("<{}> has no `{attribute}`", self.name)))
    }

    /// A whole number, which graph libraries may write as `3.0`.
    pub fn number(&self, what: &str, text: &str) -> Result<u32, Fault> {
        let fault = |_| self.fault(format!("`{what}` is `{text}`, which is not a whole number in range"));
        let digits = text.trim();
        digits.strip_suffix(".0").unwrap_or(digits).parse().map_err(fault)
    }
}

/// A resource's name as graphs and models are matched on it: HatScheT ignores spaces.
pub fn resource_key(name: &str) -> String {
    name.trim().replace(' ', "")
}
