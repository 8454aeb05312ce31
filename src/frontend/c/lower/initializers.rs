//! Initializers: nested lists, designators, strings and elided braces, flattened to values at offsets.

use lang_c::ast::{Designator, Expression, Initializer, InitializerListItem};
use lang_c::span::Node;

use super::{Lowered, Lowerer, Place, Value, invalid, literals, unsupported};
use crate::frontend::c::ctype::{CType, Field, Kind, LAYOUT, Length};
use crate::ir::Type;

/// A value, and the part of the object that it initializes.
pub(super) struct Piece {
    pub field: Field,
    pub value: Value,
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
            Kind::Array(element, _) => {
                Some(moved(Field { offset: index.saturating_mul(element.layout()?.0), ..whole(CType::clone(element)) }))
            }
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
        let mut pieces = Vec::new();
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
        Ok(pieces)
    }

    pub(super) fn initializer_list(
        &mut self,
        ty: &mut CType,
        items: &'a [Node<InitializerListItem>],
    ) -> Lowered<Vec<Piece>> {
        let mut pieces = Vec::new();
        complete(ty, self.list(whole(ty.clone()), items, &mut pieces)?);
        Ok(pieces)
    }

    /// Stores the pieces, with zeros in the rest of the object.
    pub(super) fn initialize(&mut self, place: &Place, pieces: Vec<Piece>) -> Lowered<()> {
        let size = place.ty.layout()?.0;
        let mut extents: Vec<_> =
            pieces.iter().map(|Piece { field, .. }| (field.offset, field.ty.layout(), field.bits)).collect();
        extents.sort_by_key(|extent| extent.0);
        let covered = extents.iter().try_fold(0, |end, &(offset, layout, bits)| {
            (offset == end && bits.is_none()).then_some(end + layout.ok()?.0)
        });
        if covered != Some(size) {
            let [zero, size] = [0, size].map(|number| self.code().function.int(LAYOUT.offset(), number.into()));
            self.code().bulk_memory("memset", [place.address, zero, size]);
        }
        for Piece { field, value } in pieces {
            let part = self.part(place, &field);
            self.store(&part, value)?;
        }
        Ok(())
    }

    /// Fills `object` from a braced list. Returns how many of its direct parts the list reaches.
    fn list(&mut self, object: Field, items: &'a [Node<InitializerListItem>], pieces: &mut Vec<Piece>) -> Lowered<u64> {
        if let [Node { node: only, .. }] = items
            && let Initializer::Expression(expression) = &only.initializer.node
            && let Some(text) = string_for(&object.ty, &expression.node)
        {
            return self.characters(object, text, pieces);
        }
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
            path.last_mut().into_iter().for_each(Cursor::advance);
        }
        Ok(count)
    }

    /// Gives `expression` to `part`, or to the first part within it that it suits.
    fn item(
        &mut self,
        path: &mut Vec<Cursor>,
        mut part: Field,
        expression: &'a Node<Expression>,
        pieces: &mut Vec<Piece>,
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
    fn characters(&mut self, array: Field, text: &[String], pieces: &mut Vec<Piece>) -> Lowered<u64> {
        let bytes = literals::string(text)?;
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
        path.last_mut().into_iter().for_each(Cursor::advance);
    }
}
