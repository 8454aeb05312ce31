//! Initializers: nested lists, designators, strings and elided braces, flattened to values at offsets.

use std::collections::BTreeMap;

use lang_c::ast::{Designator, Expression, Initializer, InitializerListItem};
use lang_c::span::Node;

use super::{Lowered, Lowerer, Place, Value, invalid, literals, unsupported};
use crate::frontend::c::ctype::{CType, Field, Kind, LAYOUT, Length};
use crate::ir::{BulkOp, Type};

/// A value, and the part of the object that it initializes.
pub(super) struct Piece {
    pub field: Field,
    pub value: Value,
}

/// The pieces of an initializer so far, by offset and then in the order in which they were written.
#[derive(Default)]
struct Pieces {
    placed: BTreeMap<(u64, usize), Piece>,
    written: usize,
}

impl Pieces {
    fn push(&mut self, piece: Piece) {
        if piece.field.ty.is_aggregate() {
            self.clear(&piece.field);
        }
        self.written += 1;
        self.placed.insert((piece.field.offset, self.written), piece);
    }

    /// Forgets what was given to a part that is initialized again, as a whole.
    fn clear(&mut self, part: &Field) {
        let size = part.ty.extent().map_or(0, |extent| extent.size);
        let range = (part.offset, 0)..(part.offset.saturating_add(size), 0);
        let is_within = |piece: &Piece| piece.field.ty.extent().is_ok_and(|extent| extent.size <= size);
        self.placed.extract_if(range, |_, piece| part.ty.is_aggregate() && is_within(piece)).for_each(drop);
    }

    fn finish(self) -> Vec<Piece> {
        self.placed.into_values().collect()
    }
}

/// An object whose parts are being initialized, and the index of the next one.
struct Cursor {
    object: Field,
    index: u64,
}

impl Cursor {
    fn part(&self) -> Lowered<Option<Field>> {
        let Cursor { object, index } = self;
        let moved = |field: Field| Field { offset: object.offset.saturating_add(field.offset), ..field };
        Ok(match &object.ty.kind {
            Kind::Array(_, Length::Fixed(count)) if index >= count => None,
            Kind::Array(element, _) => Some(moved(Field {
                offset: index.saturating_mul(element.extent()?.size),
                ..whole(CType::clone(element))
            })),
            Kind::Record(record) => record.body()?.fields.get(*index as usize).cloned().map(moved),
            _ => (*index == 0).then(|| object.clone()),
        })
    }

    fn advance(&mut self) {
        let is_union = matches!(&self.object.ty.kind, Kind::Record(record) if record.is_union);
        self.index = if is_union { u64::MAX } else { self.index.saturating_add(1) };
    }
}

fn whole(ty: CType) -> Field {
    Field { name: None, ty, offset: 0, bits: None }
}

fn complete(ty: &mut CType, count: u64) {
    if let Kind::Array(_, length @ Length::Unknown) = &mut ty.kind {
        *length = Length::Fixed(count);
    }
}

/// The string that fills `ty`, if that is an array of characters and `expression` is a literal.
fn string_for<'a>(ty: &CType, expression: &'a Expression) -> Option<&'a [String]> {
    match (&ty.kind, expression) {
        (Kind::Array(element, _), Expression::StringLiteral(text)) if element.ir() == Type::I8 => Some(&text.node),
        _ => None,
    }
}

impl<'a> Lowerer<'a> {
    /// Evaluates an initializer, which gives `ty` its length if it is an array that has none.
    pub(super) fn initializer(&mut self, ty: &mut CType, initializer: &'a Node<Initializer>) -> Lowered<Vec<Piece>> {
        let mut pieces = Pieces::default();
        match &initializer.node {
            Initializer::List(items) => return self.initializer_list(ty, items),
            Initializer::Expression(expression) => match string_for(ty, &expression.node) {
                Some(text) => complete(ty, self.characters(whole(ty.clone()), text, &mut pieces)?),
                None => {
                    let value = self.value(expression)?;
                    pieces.push(Piece { field: whole(ty.clone()), value: self.convert(value, ty)? });
                }
            },
        }
        Ok(pieces.finish())
    }

    pub(super) fn initializer_list(
        &mut self,
        ty: &mut CType,
        items: &'a [Node<InitializerListItem>],
    ) -> Lowered<Vec<Piece>> {
        let mut pieces = Pieces::default();
        complete(ty, self.list(whole(ty.clone()), items, &mut pieces)?);
        Ok(pieces.finish())
    }

    /// Stores the pieces, with zeros in the rest of the object.
    pub(super) fn initialize(&mut self, place: &Place, pieces: Vec<Piece>) -> Lowered<()> {
        let size = place.ty.extent()?.size;
        let covered = pieces.iter().try_fold(0, |end, Piece { field, .. }| {
            (field.offset == end && field.bits.is_none()).then_some(end + field.ty.extent().ok()?.size)
        });
        if covered != Some(size) {
            let [zero, size] = [0, size].map(|number| self.code().function.int(LAYOUT.offset(), number.into()));
            self.code().bulk_memory(BulkOp::Set, [place.address, zero, size]);
        }
        for Piece { field, value } in pieces {
            let part = self.part(place, &field);
            self.store(&part, value)?;
        }
        Ok(())
    }

    /// Fills `object` from a braced list. Returns how many of its direct parts the list reaches.
    fn list(&mut self, object: Field, items: &'a [Node<InitializerListItem>], pieces: &mut Pieces) -> Lowered<u64> {
        if let [Node { node: only, .. }] = items
            && let Initializer::Expression(expression) = &only.initializer.node
            && let Some(text) = string_for(&object.ty, &expression.node)
        {
            return self.characters(object, text, pieces);
        }
        pieces.clear(&object);
        let mut path = vec![Cursor { object, index: 0 }];
        let mut count = 0;
        for Node { node: item, .. } in items {
            if !item.designation.is_empty() {
                path.truncate(1);
                self.designate(&mut path, &item.designation)?;
            }
            let Some(part) = next_part(&mut path)? else { continue };
            count = count.max(path[0].index.saturating_add(1));
            match &item.initializer.node {
                Initializer::List(inner) => self.list(part, inner, pieces).map(drop)?,
                Initializer::Expression(expression) => self.item(&mut path, part, expression, pieces)?,
            }
            advance_innermost(&mut path);
        }
        Ok(count)
    }

    /// Gives `expression` to `part`, or to the first part within it that it suits.
    fn item(
        &mut self,
        path: &mut Vec<Cursor>,
        mut part: Field,
        expression: &'a Node<Expression>,
        pieces: &mut Pieces,
    ) -> Lowered<()> {
        let is_string = matches!(expression.node, Expression::StringLiteral(_));
        let value = if is_string { None } else { Some(self.value(expression)?) };
        while part.ty.is_aggregate() && value.as_ref().is_none_or(|value| value.ty.kind != part.ty.kind) {
            if let Some(text) = string_for(&part.ty, &expression.node) {
                return self.characters(part, text, pieces).map(drop);
            }
            let cursor = Cursor { object: part, index: 0 };
            part = cursor.part()?.ok_or("initializing an empty structure")?;
            path.push(cursor);
        }
        let value = value.map_or_else(|| self.value(expression), Ok)?;
        pieces.push(Piece { value: self.convert(value, &part.ty)?, field: part });
        Ok(())
    }

    fn designate(&mut self, path: &mut Vec<Cursor>, designators: &'a [Node<Designator>]) -> Lowered<()> {
        let mut object = path.remove(0).object;
        for designator in designators {
            let indices = match (&designator.node, &object.ty.kind) {
                (Designator::Index(index), Kind::Array(..)) => Some(vec![self.constant_int(index)? as usize]),
                (Designator::Member(name), Kind::Record(record)) => {
                    record.body().map(|_| record.path_to(&name.node.name))?
                }
                (Designator::Range(_), _) => return unsupported("a range designator"),
                _ => None,
            };
            for index in indices.unwrap_or(vec![usize::MAX]) {
                let cursor = Cursor { object, index: index as u64 };
                let Some(part) = cursor.part()? else { return invalid("this designator names no part of the object") };
                path.push(cursor);
                object = part;
            }
        }
        Ok(())
    }

    /// Fills an array from a string. Returns the string's length with its final zero.
    fn characters(&mut self, array: Field, text: &[String], pieces: &mut Pieces) -> Lowered<u64> {
        let bytes = literals::string(text)?;
        pieces.clear(&array);
        let mut cursor = Cursor { object: array, index: 0 };
        while let (Some(field), Some(&byte)) = (cursor.part()?, bytes.get(cursor.index as usize)) {
            pieces.push(Piece { value: self.int(byte.into(), field.ty.clone()), field });
            cursor.advance();
        }
        Ok(bytes.len() as u64)
    }
}

/// The next part to initialize, leaving objects whose braces were elided as they fill up.
fn next_part(path: &mut Vec<Cursor>) -> Lowered<Option<Field>> {
    loop {
        let part = path[path.len() - 1].part()?;
        if part.is_some() || path.len() == 1 {
            return Ok(part);
        }
        path.pop();
        advance_innermost(path);
    }
}

fn advance_innermost(path: &mut [Cursor]) {
    if let Some(innermost) = path.last_mut() {
        innermost.advance();
    }
}
