//! What every reader shares: loading a text file, and errors that name a file and a line.

mod error;
mod room;
mod stored;
mod text;

pub use error::InputError;
pub(crate) use error::{Fault, LineCounter, line_at};
pub(crate) use room::with_room;
pub(crate) use stored::{check_version, parse_toml, toml_bytes};
pub(crate) use text::decode;
pub use text::{MAX_TEXT_BYTES, read_text};
