//! Finds where a bad setting was written: on a line of the experiment file, or on the command line.

use std::fmt::Display;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::file::Experiment;
use crate::input::{InputError, read_text};

/// Why an experiment cannot be run.
#[derive(Debug, thiserror::Error)]
pub enum BadSetting {
    /// A flag is at fault, or the experiment as a whole.
    #[error("{0}")]
    Flag(String),
    /// The experiment file or a machine file is at fault.
    #[error(transparent)]
    File(#[from] InputError),
}

impl Experiment {
    /// The error for the value of `key`, which is narrowed to `word` if that is a name or a value inside it.
    pub(super) fn blame(&self, key: &str, word: impl Display, message: impl Display) -> BadSetting {
        let in_file = || {
            let (path, value_in) = (self.path.as_ref()?, |of: &Self| toml::Table::try_from(of).ok()?.remove(key));
            // A flag may have replaced the file's value.
            if value_in(&Self::read(path).ok()?) != value_in(self) {
                return None;
            }
            let text = read_text(path).ok()?;
            let table = DeTable::parse(&text).ok()?.into_inner();
            let value = table.get(key)?;
            let offset = find(value, &word.to_string(), &text).unwrap_or(value.span().start);
            Some(InputError::at_offset(path, &text, offset, &message))
        };
        in_file().map_or_else(|| BadSetting::Flag(message.to_string()), BadSetting::File)
    }
}

/// The offset of the first key or value that is `word`.
fn find(value: &Spanned<DeValue>, word: &str, text: &str) -> Option<usize> {
    match value.get_ref() {
        DeValue::Array(items) => items.iter().find_map(|item| find(item, word, text)),
        DeValue::Table(table) => {
            table.iter().find_map(
                |(key, value)| {
                    if key.get_ref() == word { Some(key.span().start) } else { find(value, word, text) }
                },
            )
        }
        plain => (plain.as_str().unwrap_or(&text[value.span()]) == word).then_some(value.span().start),
    }
}
