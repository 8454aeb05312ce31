//! Small aggregates as values: each is an integer that holds all its parts.
//!
//! A part that is taken from an aggregate built in plain sight is used directly, so the packing is usually dead.

use super::reader::Reader;
use super::tokens::Cursor;
use super::types::{Shape, Ty};
use super::{Parsed, invalid, unsupported};
use crate::ir::{Opcode, Type, ValueId};

/// The types of the parts of a packed aggregate.
fn part_types(ty: &Ty) -> Parsed<Vec<Type>> {
    match &ty.shape {
        _ if ty.ir == Type::OPAQUE => unsupported("a large or nested aggregate as a value"),
        Shape::Struct(fields) => Ok(fields.iter().map(|field| field.0.ir).collect()),
        Shape::Array(element, count) => Ok(vec![element.ir; *count as usize]),
        _ => invalid("this type is not an aggregate"),
    }
}

impl<'a> Reader<'_, 'a> {
    /// `extractvalue` or `insertvalue`.
    pub fn aggregate(&mut self, name: &str, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        let (ty, whole) = self.typed(cursor)?;
        let mut parts = self.unpack(&ty, whole)?;
        let inserted = (name == "insertvalue").then(|| self.next_typed(cursor)).transpose()?;
        cursor.expect(",")?;
        let Some(part) = parts.get_mut(cursor.number::<usize>()?) else { return invalid("this index names no field") };
        let Some((_, value)) = inserted else { return Ok(*part) };
        *part = value;
        self.pack(&ty, parts)
    }

    pub fn pack(&mut self, ty: &Ty, parts: Vec<ValueId>) -> Parsed<ValueId> {
        if !parts.iter().map(|&part| self.code.type_of(part)).eq(part_types(ty)?) {
            return invalid("these parts do not suit the aggregate's type");
        }
        let (code, mut shift) = (&mut self.code, 0);
        let mut whole = code.function.int(ty.ir, 0);
        for &part in &parts {
            let bits = code.type_of(part).bits();
            let raw = code.pure(Opcode::Bitcast, Type::int(bits), &[part]);
            let wide = code.resize(raw, ty.ir, Opcode::ZExt);
            let placed = code.with_int(Opcode::Shl, wide, shift.into());
            (whole, shift) = (code.pure(Opcode::Or, ty.ir, &[placed, whole]), shift + bits);
        }
        self.parts.insert(whole, parts);
        Ok(whole)
    }

    fn unpack(&mut self, ty: &Ty, whole: ValueId) -> Parsed<Vec<ValueId>> {
        let (code, types, mut shift) = (&mut self.code, part_types(ty)?, 0);
        let known = self
            .parts
            .get(&whole)
            .filter(|parts| parts.iter().map(|&part| code.type_of(part)).eq(types.iter().copied()));
        Ok(known.cloned().unwrap_or_else(|| {
            let part = |ty: Type| {
                let lowered = code.with_int(Opcode::LShr, whole, shift.into());
                shift += ty.bits();
                let raw = code.resize(lowered, Type::int(ty.bits()), Opcode::ZExt);
                code.pure(Opcode::Bitcast, ty, &[raw])
            };
            types.into_iter().map(part).collect()
        }))
    }
}
