//! From the user's paths to the loops in them.

mod files;
mod pieces;
mod source;
mod subject;

pub use files::{InputFormat, find_files};
pub use pieces::{Piece, pieces};
pub use source::{ReadOptions, SourceFile, SourceLoop};
pub use subject::{Content, Subject, Unsolved, spell_hash};
