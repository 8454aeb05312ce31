//! The pragmas and attributes that take back what C lets a compiler assume.

use rustc_hash::FxHashSet;

use super::pragmas;
use super::text::Text;

/// How far after the word `optimize` its options are looked for, in characters.
const MAX_OPTIONS: usize = 500;

/// What a file asks of its compiler. An option on one function is taken for all, which is safe.
#[derive(Default)]
pub(super) struct Dialect {
    /// `-fwrapv`: signed arithmetic wraps.
    pub wraps: bool,
    /// `-fno-strict-aliasing`: any type may be used to access any object.
    pub puns: bool,
    /// Structures may have another byte order, or Microsoft's layout.
    pub has_foreign_layout: bool,
    /// The names that the linker may give to another definition, to an object that has a second name, or to nothing.
    pub rebindable: FxHashSet<String>,
}

impl Dialect {
    pub fn of(text: &Text) -> Dialect {
        let mut dialect = Dialect::default();
        for (at, _) in text.original.match_indices("optimize") {
            let options: String =
                text.original[at..].chars().take(MAX_OPTIONS).take_while(|c| !";{".contains(*c)).collect();
            dialect.wraps |= options.contains("wrapv") || options.contains("no-strict-overflow");
            dialect.puns |= options.contains("no-strict-aliasing");
        }
        for (_, words) in pragmas::all(text) {
            match words[..] {
                ["scalar_storage_order" | "ms_struct", ..] => dialect.has_foreign_layout = true,
                ["weak" | "redefine_extname", name, ..] => dialect.rebindable.extend([name.into()]),
                _ => {}
            }
        }
        dialect
    }
}
