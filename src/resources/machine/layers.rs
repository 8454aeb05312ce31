//! Stacks a machine file on those that it extends, and overrides on top, remembering where each value was written.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::build::build;
use super::schema::Description;
use super::{Machine, Override, built_in};
use crate::input::{Fault, InputError, parse_toml, read_text, toml_bytes, with_room};

/// The longest chain of `extends`.
const MAX_DEPTH: usize = 32;

/// What must be known of a file before the rest is read.
#[derive(Deserialize)]
struct Header {
    extends: Option<Spanned<String>>,
}

enum Origin {
    File,
    Override(Override),
}

struct Layer {
    path: PathBuf,
    text: String,
    origin: Origin,
}

impl Layer {
    fn file(text: String, path: PathBuf) -> Self {
        Self { path, text, origin: Origin::File }
    }

    fn open(name_or_path: &str, folder: &Path) -> Result<Self, InputError> {
        if let Some((name, text)) = built_in::find(name_or_path) {
            return Ok(Self::file(text.into(), name.into()));
        }
        let path = folder.join(name_or_path);
        if !path.exists() {
            let names = built_in::names().collect::<Vec<_>>().join(", ");
            return Err(InputError::in_file(path, format!("no such file or machine; the built-in ones are {names}")));
        }
        Ok(Self::file(read_text(&path)?, path))
    }

    fn error(&self, offset: Option<usize>, message: impl fmt::Display) -> InputError {
        match (&self.origin, offset) {
            (Origin::Override(change), _) => InputError::in_file(&self.path, format!("`{change}`: {message}")),
            (Origin::File, Some(offset)) => InputError::at_offset(&self.path, &self.text, offset, message),
            (Origin::File, None) => InputError::in_file(&self.path, message),
        }
    }

    fn syntax_error(&self, error: &toml::de::Error) -> InputError {
        self.error(error.span().map(|span| span.start), error.message())
    }

    /// The layer that this one extends.
    fn base(&self, depth: usize) -> Result<Option<Self>, InputError> {
        let header: Header = parse_toml(&self.text, &self.path, "machine")?;
        let Some(base) = header.extends else { return Ok(None) };
        let here = Some(base.span().start);
        if depth == MAX_DEPTH {
            return Err(self.error(here, format!("`extends` goes round in a circle, or over {MAX_DEPTH} deep")));
        }
        let folder = self.path.parent().unwrap_or(Path::new(""));
        Self::open(base.get_ref(), folder).map(Some).map_err(|error| self.error(here, error))
    }
}

/// The texts that make up one machine, the most basic first. Spans count bytes through all of them.
pub(super) struct Layers(Vec<Layer>);

impl Layers {
    pub fn open(name_or_path: &str) -> Result<Self, InputError> {
        Self::under(Layer::open(name_or_path, Path::new(""))?)
    }

    pub fn from_text(text: String, path: PathBuf) -> Result<Self, InputError> {
        Self::under(Layer::file(text, path))
    }

    fn under(top: Layer) -> Result<Self, InputError> {
        let mut layers = vec![top];
        while let Some(base) = layers[0].base(layers.len())? {
            layers.insert(0, base);
        }
        Ok(Self(layers))
    }

    pub fn machine(mut self, overrides: &[Override]) -> Result<Machine, InputError> {
        let path = self.0[self.0.len() - 1].path.clone();
        let layer = |change: &Override| Layer {
            path: path.clone(),
            text: change.to_toml(),
            origin: Origin::Override(change.clone()),
        };
        self.0.extend(overrides.iter().map(layer));
        with_room(self.0.iter().map(|layer| toml_bytes(&layer.text)).sum(), || self.build(&path))
            .map_err(|why| InputError::in_file(&path, why))?
    }

    fn build(&self, path: &Path) -> Result<Machine, InputError> {
        let merged = self.merged()?;
        if let Some(key) = ["units", "registers", "classes"].into_iter().find(|&key| !merged.contains_key(key)) {
            let message = format!("there is no [{key}]; add it, or start from a machine with `extends = \"vliw4\"`");
            return Err(InputError::in_file(path, message));
        }
        let whole = Spanned::new(usize::MAX..usize::MAX, merged);
        let description = Description::deserialize(Deserializer::from(whole))
            .map_err(|error| self.error(error.span().map_or(usize::MAX, |span| span.start), error.message(), path))?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let layer_of = |offset| self.locate(offset).map(|(index, _)| index);
        build(&description, &stem, &layer_of).map_err(|Fault { offset, message }| self.error(offset, &message, path))
    }

    fn merged(&self) -> Result<DeTable<'_>, InputError> {
        let (mut merged, mut start) = (DeTable::new(), 0);
        for layer in &self.0 {
            let table = DeTable::parse(&layer.text).map_err(|error| layer.syntax_error(&error))?.into_inner();
            match &layer.origin {
                Origin::File => forget(&mut merged, ["name", "description"]),
                Origin::Override(change) => change.check_path(&merged).map_err(|why| layer.error(None, why))?,
            }
            merge(&mut merged, shift_table(table, start));
            start += layer.text.len() + 1;
        }
        forget(&mut merged, ["version", "extends"]);
        Ok(merged)
    }

    /// The index of the layer that holds an offset, and the offset within it.
    fn locate(&self, mut offset: usize) -> Option<(usize, usize)> {
        for (index, layer) in self.0.iter().enumerate() {
            if offset <= layer.text.len() {
                return Some((index, offset));
            }
            offset -= layer.text.len() + 1;
        }
        None
    }

    fn error(&self, offset: usize, message: &str, top: &Path) -> InputError {
        match self.locate(offset) {
            Some((index, offset)) => self.0[index].error(Some(offset), message),
            None => InputError::in_file(top, message),
        }
    }
}

fn forget(table: &mut DeTable, keys: [&str; 2]) {
    for key in keys {
        table.remove(key);
    }
}

/// Tables merge key by key; any other value replaces the one below it.
fn merge<'a>(below: &mut DeTable<'a>, above: DeTable<'a>) {
    for (key, value) in above {
        let span = value.span();
        match (below.get_mut(&key).map(Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(below)), DeValue::Table(above)) => merge(below, above),
            (_, value) => drop(below.insert(key, Spanned::new(span, value))),
        }
    }
}

fn shift(span: Range<usize>, by: usize) -> Range<usize> {
    span.start + by..span.end + by
}

fn shift_table(table: DeTable<'_>, by: usize) -> DeTable<'_> {
    let entries = table.into_iter();
    entries
        .map(|(key, value)| (Spanned::new(shift(key.span(), by), key.into_inner()), shift_value(value, by)))
        .collect()
}

fn shift_value(value: Spanned<DeValue<'_>>, by: usize) -> Spanned<DeValue<'_>> {
    let span = shift(value.span(), by);
    let value = match value.into_inner() {
        DeValue::Table(table) => DeValue::Table(shift_table(table, by)),
        DeValue::Array(items) => DeValue::Array(items.into_iter().map(|item| shift_value(item, by)).collect()),
        plain => plain,
    };
    Spanned::new(span, value)
}
