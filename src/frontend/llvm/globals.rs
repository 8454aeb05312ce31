//! Global variables and their initializers. Only those that a function refers to are read.

use index_vec::IndexVec;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::index::Index;
use super::operands::literal;
use super::tokens::{self, Cursor, Kind};
use super::types::{MAX_DEPTH, Shape, Ty, Types};
use super::{Parsed, readable_name, unsupported};
use crate::frontend::source::Images;
use crate::ir::{Datum, Global, GlobalId, Layout, Relocation};

/// The words that say that a global's first contents may not be the ones given here.
const SET_ELSEWHERE: [&str; 7] =
    ["external", "extern_weak", "weak", "linkonce", "common", "appending", "externally_initialized"];

/// The names of the globals that have been referred to, in the order of their ids.
#[derive(Default)]
pub(super) struct Globals<'a>(IndexSet<&'a str, FxBuildHasher>);

impl<'a> Globals<'a> {
    /// The global called `name`. An alias is not an object of its own, so it has no id.
    pub fn id(&mut self, name: &'a str, index: &Index) -> Parsed<GlobalId> {
        let kind = |text: &&str| {
            let mut words = text.split_ascii_whitespace().take_while(|&word| !matches!(word, "global" | "constant"));
            words.any(|word| matches!(word, "alias" | "ifunc"))
        };
        if !self.0.contains(name) && index.globals.get(name).is_some_and(kind) {
            return unsupported(format!("the alias `@{name}`"));
        }
        Ok(GlobalId::new(self.0.insert_full(name).0))
    }

    pub fn finish(&mut self, index: &'a Index<'a>, types: &mut Types<'a>) -> IndexVec<GlobalId, Global> {
        let (mut globals, images) = (IndexVec::new(), &mut Images::default());
        while let Some(&name) = self.0.get_index(globals.len()) {
            let global = Global { name: readable_name(name), ..Global::default() };
            let mut reader =
                Reader { index, types, globals: self, images, layout: index.layout.basics, global, bytes: Vec::new() };
            // What cannot be read stays unknown, as it is for a global from another file.
            if reader.definition(index.globals.get(name).unwrap_or(&"")).is_err() {
                reader.global.relocations.clear();
            }
            globals.push(reader.global);
        }
        globals
    }
}

struct Reader<'r, 'a> {
    index: &'a Index<'a>,
    types: &'r mut Types<'a>,
    globals: &'r mut Globals<'a>,
    images: &'r mut Images,
    layout: Layout,
    global: Global,
    bytes: Vec<u8>,
}

impl<'a> Reader<'_, 'a> {
    fn definition(&mut self, text: &'a str) -> Parsed<()> {
        let tokens = tokens::statement(text);
        let keyword = tokens.iter().position(|token| matches!(token.text, "global" | "constant"));
        let Some(keyword) = keyword else { return unsupported("a function's address") };
        let has = |word: &str| tokens[..keyword].iter().any(|token| token.text == word);
        let is_elsewhere = SET_ELSEWHERE.into_iter().any(has);
        let mut cursor = Cursor(&tokens[keyword + 1..]);
        let ty = self.types.parse(&mut cursor)?;
        self.global.constant = tokens[keyword].text == "constant";
        // A weak reference may be null.
        self.global.size = ty.size.filter(|&size| (size > 0 || !is_elsewhere) && !has("extern_weak"));
        if !is_elsewhere {
            self.constant(&mut cursor, &ty, 0, 0)?;
            self.global.initializer = Some(std::mem::take(&mut self.bytes));
        }
        Ok(())
    }

    fn constant(&mut self, cursor: &mut Cursor<'_, 'a>, ty: &Ty, offset: u64, depth: u32) -> Parsed<()> {
        let token = cursor.take();
        match (token.kind, &ty.shape) {
            _ if matches!(token.text, "zeroinitializer" | "undef" | "poison" | "null") => {}
            (Kind::String, Shape::Array(..)) => {
                let bytes = unescape(token.name());
                self.place(offset, bytes.len() as u64)?.copy_from_slice(&bytes);
            }
            (Kind::Global, _) => {
                self.place(offset, self.layout.pointer().bytes())?;
                self.global.relocations.push(Relocation {
                    offset,
                    target: self.globals.id(token.name(), self.index)?,
                    addend: 0,
                });
            }
            (Kind::Open, _) if depth < MAX_DEPTH => {
                let is_packed = token.text == "<" && cursor.eat("{");
                let mut index = 0;
                cursor.list(|cursor| {
                    self.types.parse(cursor)?;
                    let Some((part, start)) = ty.part(index) else { return unsupported("this constant") };
                    index += 1;
                    self.constant(cursor, part, offset.saturating_add(start), depth + 1)
                })?;
                return if is_packed { cursor.expect(">") } else { Ok(()) };
            }
            (_, Shape::Scalar) => {
                let (layout, datum) = (self.layout, Datum::Scalar(literal(token, ty.ir)?));
                layout.encode(ty.ir, &datum, self.place(offset, ty.ir.bytes())?);
            }
            _ => return unsupported("this constant"),
        }
        Ok(())
    }

    /// The `count` bytes at `offset` in the initializer.
    fn place(&mut self, offset: u64, count: u64) -> Parsed<&mut [u8]> {
        if offset.saturating_add(count) > self.global.size.unwrap_or(0) {
            return unsupported("an initializer that is larger than its type");
        }
        self.images.place(&mut self.bytes, offset, count)
    }
}

fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let byte = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([byte.unwrap_or(b'\\')]));
        rest = if byte.is_some() { &escape[2..] } else { escape.strip_prefix('\\').unwrap_or(escape) };
    }
    bytes.extend(rest.bytes());
    bytes
}
