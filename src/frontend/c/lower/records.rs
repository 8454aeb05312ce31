//! Structures and unions, laid out as the System V ABI has them.

use std::rc::Rc;

use lang_c::ast::{StructDeclaration, StructKind, StructType};
use lang_c::span::Node;

use super::specifiers::Attributes;
use super::{Fault, Lowered, Lowerer, Symbol, invalid, unsupported};
use crate::frontend::c::ctype::{BitField, CType, Field, Kind, LAYOUT, Length, Qualifiers, Record, RecordBody};

/// A record's layout so far.
struct Packer {
    body: RecordBody,
    is_union: bool,
    /// The limit that `#pragma pack` puts on a field's alignment.
    max_align: u64,
    next_bit: u128,
}

impl<'a> Lowerer<'a> {
    pub(super) fn record(&mut self, syntax: &'a Node<StructType>, attributes: &Attributes) -> Lowered<CType> {
        let StructType { kind, identifier, declarations } = &syntax.node;
        let tag = identifier.as_ref().map(|name| format!("tag {}", name.node.name));
        let earlier = tag.as_ref().and_then(|tag| match declarations {
            Some(_) => self.scopes.get_at(tag, self.scopes.depth()),
            None => self.scopes.get(tag),
        });
        let record = match earlier {
            Some(Symbol::Type(CType { kind: Kind::Record(record), .. })) => record.clone(),
            _ => Rc::new(Record { is_union: kind.node == StructKind::Union, ..Record::default() }),
        };
        let ty = CType::from(Kind::Record(record.clone()));
        if let Some(tag) = tag.filter(|_| earlier.is_none()) {
            self.scopes.declare(&tag, Symbol::Type(ty.clone()));
        }
        if let Some(declarations) = declarations {
            let pragma = self.packing.iter().rfind(|&&(offset, _)| offset < syntax.span.start).and_then(|pack| pack.1);
            let body = RecordBody { align: attributes.align.unwrap_or(1).max(1), ..RecordBody::default() };
            let packer = Packer { body, is_union: record.is_union, max_align: pragma.unwrap_or(u64::MAX), next_bit: 0 };
            let body = match self.fields(declarations, attributes.packed, packer) {
                Err(Fault::Unsupported(_)) => Err("a structure with a field of an unsupported type"),
                outcome => Ok(outcome?),
            };
            record.body.set(body).or_else(|_| invalid("this structure is defined twice"))?;
        }
        Ok(ty)
    }

    fn fields(
        &mut self,
        declarations: &'a [Node<StructDeclaration>],
        packed: bool,
        mut packer: Packer,
    ) -> Lowered<RecordBody> {
        for declaration in declarations {
            let StructDeclaration::Field(field) = &declaration.node else { continue };
            let specifiers = self.field_specifiers(&field.node.specifiers)?;
            if field.node.declarators.is_empty() && matches!(specifiers.ty.kind, Kind::Record(_)) {
                packer.add(None, specifiers.ty.clone(), None, &specifiers.attributes)?;
            }
            for Node { node: declarator, .. } in &field.node.declarators {
                let mut declared = self.declarator(&specifiers, declarator.declarator.as_ref())?;
                let width = declarator.bit_width.as_ref().map(|width| self.constant_int(width)).transpose()?;
                declared.attributes.packed |= packed;
                packer.add(declared.name, declared.ty, width, &declared.attributes)?;
            }
        }
        packer.body.size = packer.body.size.next_multiple_of(packer.body.align);
        Ok(packer.body)
    }
}

impl Packer {
    fn add(&mut self, name: Option<&str>, ty: CType, width: Option<i128>, attributes: &Attributes) -> Lowered<()> {
        let (size, natural) = match &ty.kind {
            Kind::Array(element, Length::Unknown) => (0, element.layout()?.1),
            _ => ty.layout()?,
        };
        let align = if attributes.packed { 1 } else { natural }.max(attributes.align.unwrap_or(1)).min(self.max_align);
        let (unit, free) = (u128::from(align) * 8, if self.is_union { 0 } else { self.next_bit });
        let (start, length) = match width.map(u128::try_from) {
            None => (free.next_multiple_of(unit), u128::from(size) * 8),
            Some(Ok(_)) if align != natural => return unsupported("a packed bit-field"),
            Some(Ok(width)) if ty.as_int().is_some() && width <= unit => {
                (if width == 0 || free % unit + width > unit { free.next_multiple_of(unit) } else { free }, width)
            }
            Some(_) => return invalid("this bit-field's width does not suit its type"),
        };
        self.next_bit = start + length;
        self.body.size =
            self.body.size.max(u64::try_from(self.next_bit).or(Err("a structure this large"))?.div_ceil(8));
        if name.is_some() || width.is_none() {
            let shift = if LAYOUT.big_endian { unit.saturating_sub(start % unit + length) } else { start % unit };
            let bits = width.map(|width| BitField { shift: shift as u32, width: width as u32 });
            let punned = self.is_union || bits.is_some();
            let ty = ty.qualified(if punned { Qualifiers::MAY_ALIAS } else { Qualifiers::empty() });
            self.body.fields.push(Field {
                name: name.map(Into::into),
                ty,
                offset: (start / unit) as u64 * align,
                bits,
            });
            self.body.align = self.body.align.max(align);
        }
        Ok(())
    }
}
