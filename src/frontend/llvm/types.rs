//! LLVM's types, with their sizes.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::index::Index;
use super::tokens::{self, Cursor, Kind, Token};
use super::{Parsed, invalid};
use crate::ir::Type;

/// How deep types and constants may nest.
pub(super) const MAX_DEPTH: u32 = 100;
const MAX_LANES: u64 = 1024;

/// The floating-point types that are not modelled, with their widths.
const OTHER_FLOATS: [(&str, u64); 5] =
    [("half", 16), ("bfloat", 16), ("x86_fp80", 80), ("fp128", 128), ("ppc_fp128", 128)];

#[derive(Clone)]
pub(super) struct Ty {
    /// The type of a value. A small aggregate of scalars is an integer that holds them all, the first lowest.
    pub ir: Type,
    /// The distance between elements of an array of it, unless it has no fixed size.
    pub size: Option<u64>,
    pub align: u64,
    pub shape: Shape,
    /// How many arrays and structures its deepest part is in.
    depth: u32,
}

#[derive(Clone)]
pub(super) enum Shape {
    Scalar,
    Vector(Rc<Ty>),
    Array(Rc<Ty>, u64),
    /// Each field with its offset.
    Struct(Rc<[(Ty, u64)]>),
    /// A type that is not modelled, by name.
    Other(&'static str),
}

impl Ty {
    fn new(ir: Type, bits: u64, align: u64, shape: Shape) -> Ty {
        Ty { ir, size: bits.div_ceil(8).checked_next_multiple_of(align), align, shape, depth: 0 }
    }

    fn unsized_named(name: &'static str) -> Ty {
        Ty { ir: Type::OPAQUE, size: None, align: 1, shape: Shape::Other(name), depth: 0 }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.shape, Shape::Array(..) | Shape::Struct(_))
    }

    /// Part `index` of an aggregate or a vector, and its offset in memory.
    pub fn part(&self, index: u64) -> Option<(&Ty, u64)> {
        match &self.shape {
            // A vector's lanes have no padding between them.
            Shape::Vector(element) if element.size? * 8 != u64::from(element.ir.bits()) => None,
            Shape::Array(element, _) | Shape::Vector(element) => Some((element, element.size?.checked_mul(index)?)),
            Shape::Struct(fields) => fields.get(usize::try_from(index).ok()?).map(|(ty, offset)| (ty, *offset)),
            Shape::Scalar | Shape::Other(_) => None,
        }
    }

    /// What to call this type where it is not modelled.
    pub fn describe(&self) -> &'static str {
        match &self.shape {
            Shape::Other(name) => name,
            Shape::Vector(element) if element.ir == Type::OPAQUE => element.describe(),
            Shape::Vector(_) | Shape::Scalar => "this vector type",
            Shape::Array(..) | Shape::Struct(_) => "an aggregate",
        }
    }
}

pub(super) struct Types<'a> {
    index: &'a Index<'a>,
    named: FxHashMap<&'a str, Ty>,
}

/// Whether `token` starts a type.
pub(super) fn starts_type(token: Token) -> bool {
    let words = ["ptr", "void", "float", "double", "label", "metadata", "token", "target", "x86_amx", "x86_mmx"];
    match token.kind {
        Kind::Word => {
            integer_bits(token.text).is_some()
                || words.contains(&token.text)
                || OTHER_FLOATS.iter().any(|float| float.0 == token.text)
        }
        Kind::Open => token.text != "(",
        kind => kind == Kind::Local,
    }
}

fn integer_bits(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok().filter(|&bits| bits > 0)
}

impl<'a> Types<'a> {
    pub fn new(index: &'a Index<'a>) -> Types<'a> {
        Types { index, named: FxHashMap::default() }
    }

    pub fn parse(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<Ty> {
        self.nested(cursor, 0)
    }

    fn nested(&mut self, cursor: &mut Cursor<'_, 'a>, depth: u32) -> Parsed<Ty> {
        let too_deep = || invalid(format!("types nest deeper than the limit of {MAX_DEPTH}"));
        if depth > MAX_DEPTH {
            return too_deep();
        }
        let before = *cursor;
        let token = cursor.take();
        let mut ty = match (token.kind, token.text) {
            // The pointee of an old-style pointer may be the structure that holds it.
            (Kind::Local, _) if cursor.peek().text == "*" => self.pointer(0),
            (Kind::Local, _) => self.named(token.name(), depth)?,
            (_, "{") => self.structure(cursor, false, depth)?,
            (_, "<") if cursor.eat("{") => {
                self.structure(cursor, true, depth).and_then(|ty| cursor.expect(">").map(|()| ty))?
            }
            (_, "<" | "[") => self.sequence(cursor, token.text == "<", depth)?,
            _ => self.word(token, cursor).unwrap_or_else(|| before.unexpected("a type"))?,
        };
        while cursor.eat("*") {
            ty = self.pointer(0);
        }
        // A named type that was read before may be deep already.
        if ty.depth > MAX_DEPTH { too_deep() } else { Ok(ty) }
    }

    fn word(&self, token: Token, cursor: &mut Cursor) -> Option<Parsed<Ty>> {
        let layout = &self.index.layout;
        let float = |ir, bits, shape| Ty::new(ir, bits, layout.natural_align('f', bits), shape);
        Some(Ok(match (token.text, integer_bits(token.text)) {
            (_, Some(bits @ ..=128)) => {
                Ty::new(Type::int(bits), bits.into(), layout.integer_align(bits.into()), Shape::Scalar)
            }
            (_, Some(bits)) => Ty::new(
                Type::OPAQUE,
                bits.into(),
                layout.integer_align(bits.into()),
                Shape::Other("an integer of over 128 bits"),
            ),
            ("ptr", _) if cursor.eat("addrspace") => {
                let space = cursor.expect("(").and_then(|()| cursor.number());
                return Some(space.and_then(|space| cursor.expect(")").map(|()| self.pointer(space))));
            }
            ("ptr", _) => self.pointer(0),
            ("float", _) => float(Type::F32, 32, Shape::Scalar),
            ("double", _) => float(Type::F64, 64, Shape::Scalar),
            ("void", _) => Ty { ir: Type::VOID, ..Ty::unsized_named("`void`") },
            (word, _) if starts_type(token) || word == "opaque" => {
                if word == "target" {
                    cursor.skip();
                }
                let known = OTHER_FLOATS.into_iter().find(|other| other.0 == word);
                known.map_or(Ty::unsized_named("a type with no size"), |(name, bits)| {
                    float(Type::OPAQUE, bits, Shape::Other(name))
                })
            }
            _ => return None,
        }))
    }

    fn pointer(&self, space: u32) -> Ty {
        let (bits, align) = self.index.layout.pointer(space);
        if bits == self.index.layout.basics.pointer_bits {
            Ty::new(Type::ptr(bits), bits.into(), align, Shape::Scalar)
        } else {
            Ty::new(Type::OPAQUE, bits.into(), align, Shape::Other("a pointer of another width"))
        }
    }

    fn named(&mut self, name: &'a str, depth: u32) -> Parsed<Ty> {
        if let Some(ty) = self.named.get(name) {
            return Ok(ty.clone());
        }
        let Some(text) = self.index.types.get(name) else {
            return invalid(format!("the type `%{name}` is not defined"));
        };
        let tokens = tokens::statement(text);
        let mut cursor = Cursor(&tokens);
        cursor.expect("type")?;
        let ty = self.nested(&mut cursor, depth + 1)?;
        self.named.insert(name, ty.clone());
        Ok(ty)
    }

    /// The rest of a vector or an array type.
    fn sequence(&mut self, cursor: &mut Cursor<'_, 'a>, is_vector: bool, depth: u32) -> Parsed<Ty> {
        let scalable = cursor.eat("vscale") && cursor.eat("x");
        let count: u64 = cursor.number()?;
        cursor.expect("x")?;
        let element = self.nested(cursor, depth + 1)?;
        cursor.expect(if is_vector { ">" } else { "]" })?;
        if !is_vector {
            let ir = packed(std::iter::repeat_n(&element, count.min(u128::BITS as u64 + 1) as usize));
            let size = element.size.and_then(|size| size.checked_mul(count));
            return Ok(Ty {
                ir,
                size,
                align: element.align,
                depth: element.depth + 1,
                shape: Shape::Array(Rc::new(element), count),
            });
        }
        if scalable || !(1..=MAX_LANES).contains(&count) || !matches!(element.shape, Shape::Scalar | Shape::Other(_)) {
            return Ok(Ty::unsized_named("a scalable or very long vector"));
        }
        let (ir, bits) = match element.ir.bits() {
            0 => (Type::OPAQUE, element.size.unwrap_or(0) * 8 * count),
            bits => (element.ir.with_lanes(count as u16), u64::from(bits) * count),
        };
        Ok(Ty::new(ir, bits, self.index.layout.natural_align('v', bits), Shape::Vector(Rc::new(element))))
    }

    fn structure(&mut self, cursor: &mut Cursor<'_, 'a>, is_packed: bool, depth: u32) -> Parsed<Ty> {
        let (mut fields, mut end) = (Vec::new(), Some(0_u64));
        let mut align = if is_packed { 1 } else { self.index.layout.aggregate_align };
        cursor.list(|cursor| {
            let field = self.nested(cursor, depth + 1)?;
            let own = if is_packed { 1 } else { field.align };
            let offset = end.and_then(|end| end.checked_next_multiple_of(own));
            (end, align) = (offset.zip(field.size).and_then(|(offset, size)| offset.checked_add(size)), align.max(own));
            fields.push((field, offset.unwrap_or(0)));
            Ok(())
        })?;
        let size = end.and_then(|end| end.checked_next_multiple_of(align));
        let depth = fields.iter().map(|field| field.0.depth + 1).max().unwrap_or(0);
        Ok(Ty {
            ir: packed(fields.iter().map(|field| &field.0)),
            size,
            align,
            depth,
            shape: Shape::Struct(fields.into()),
        })
    }
}

/// The integer that holds all of `parts`, if they are scalars and fit.
fn packed<'t>(mut parts: impl Iterator<Item = &'t Ty>) -> Type {
    let add = |bits: u32, part: &Ty| {
        matches!(part.shape, Shape::Scalar).then(|| bits + part.ir.bits()).filter(|&bits| bits <= 128)
    };
    parts.try_fold(0, add).filter(|&bits| bits > 0).map_or(Type::OPAQUE, Type::int)
}

/// Passes over the words and attributes that come before a type.
pub(super) fn skip_to_type(cursor: &mut Cursor) {
    while !starts_type(cursor.peek()) && cursor.peek().kind != Kind::End {
        cursor.skip_attribute();
    }
}
