//! Structures and unions, laid out as the System V ABI has them.

use std::rc::Rc;

use lang_c::ast::{SpecifierQualifier, StructDeclaration, StructField, StructKind, StructType, TypeSpecifier};
use lang_c::span::Node;

use super::declarators::check_depth;
use super::scopes::tag_name;
use super::specifiers::Attributes;
use super::{Fault, Lowered, Lowerer, Symbol, invalid, unsupported};
use crate::frontend::c::ctype::{BitField, CType, Extent, Field, Kind, LAYOUT, Length, Qualifiers, Record, RecordBody};

/// A record's layout so far.
struct Packer {
    body: RecordBody,
    /// Whether its members may be used to access any object.
    puns: bool,
    is_union: bool,
    /// The limit that `#pragma pack` puts on a field's alignment.
    max_align: Option<u64>,
    next_bit: u128,
}

impl<'a> Lowerer<'a> {
    pub(super) fn record(&mut self, syntax: &'a Node<StructType>, attributes: &Attributes) -> Lowered<CType> {
        let StructType { kind, identifier, declarations } = &syntax.node;
        let tag = identifier.as_ref().map(|name| tag_name(&name.node.name));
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
            let extent = Extent { size: 0, align: attributes.align.unwrap_or(1) };
            let packer = Packer {
                body: RecordBody { extent, ..RecordBody::default() },
                puns: record.is_union || attributes.may_alias,
                is_union: record.is_union,
                max_align: self.pragmas.max_alignment(syntax.span.start),
                next_bit: 0,
            };
            let body = match self.fields(declarations, attributes.packed, packer) {
                Ok(_) if attributes.foreign_layout || self.dialect.has_foreign_layout => {
                    Err("a structure with another byte order or layout")
                }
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
            check_depth(&specifiers.ty)?;
            if is_anonymous_member(&field.node) {
                let mut attributes = specifiers.attributes.clone();
                attributes.packed |= packed;
                packer.add(None, specifiers.ty.clone(), None, &attributes)?;
            }
            for Node { node: declarator, .. } in &field.node.declarators {
                let mut declared = self.declarator(&specifiers, declarator.declarator.as_ref())?;
                let width = declarator.bit_width.as_ref().map(|width| self.constant_int(width)).transpose()?;
                declared.attributes.packed |= packed;
                packer.add(declared.name, declared.ty, width, &declared.attributes)?;
            }
        }
        let extent = &mut packer.body.extent;
        extent.size = extent.size.next_multiple_of(extent.align);
        Ok(packer.body)
    }
}

/// Whether `field` is a structure or union with neither a name nor a tag. One with a tag only declares that.
fn is_anonymous_member(field: &StructField) -> bool {
    let is_untagged = |specifier: &Node<SpecifierQualifier>| match &specifier.node {
        SpecifierQualifier::TypeSpecifier(Node { node: TypeSpecifier::Struct(record), .. }) => {
            record.node.identifier.is_none()
        }
        _ => false,
    };
    field.declarators.is_empty() && field.specifiers.iter().any(is_untagged)
}

impl Packer {
    fn add(&mut self, name: Option<&str>, ty: CType, width: Option<i128>, attributes: &Attributes) -> Lowered<()> {
        let Extent { size, align: natural } = match &ty.kind {
            Kind::Array(element, Length::Unknown) => Extent { size: 0, ..element.extent()? },
            _ => ty.extent()?,
        };
        let align = if attributes.packed { 1 } else { natural }.max(attributes.align.unwrap_or(1));
        let align = align.min(self.max_align.unwrap_or(align));
        let is_packed = attributes.packed || self.max_align.is_some();
        let (unit, free) = (u128::from(align) * 8, if self.is_union { 0 } else { self.next_bit });
        let (start, length) = match width.map(u128::try_from) {
            None => (free.next_multiple_of(unit), u128::from(size) * 8),
            // Where others would start a new unit, a packed one lies across two.
            Some(Ok(width)) if align != natural || is_packed && (free % unit).saturating_add(width) > unit => {
                return unsupported("a packed bit-field");
            }
            Some(Ok(width)) if ty.as_int().is_some() && width <= unit && (width > 0 || name.is_none()) => {
                (if width == 0 || free % unit + width > unit { free.next_multiple_of(unit) } else { free }, width)
            }
            Some(_) => return invalid("this bit-field's width does not suit its type"),
        };
        self.next_bit = start + length;
        self.body.extent.size =
            self.body.extent.size.max(u64::try_from(self.next_bit).or(Err("a structure this large"))?.div_ceil(8));
        if name.is_some() || width.is_none() {
            let shift = if LAYOUT.big_endian { unit.saturating_sub(start % unit + length) } else { start % unit };
            let bits = width.map(|width| BitField { shift: shift as u32, width: width as u32 });
            let punned = self.puns || bits.is_some();
            let ty = ty.qualified(if punned { Qualifiers::MAY_ALIAS } else { Qualifiers::empty() });
            let inherited =
                if let (None, Kind::Record(inner)) = (name, &ty.kind) { Some(&inner.body()?.members) } else { None };
            let members =
                name.map(String::from).into_iter().chain(inherited.into_iter().flat_map(|it| it.keys().cloned()));
            self.body.members.extend(members.map(|member| (member, self.body.fields.len())));
            self.body.depth = self.body.depth.max(1 + ty.depth());
            self.body.fields.push(Field {
                name: name.map(Into::into),
                ty,
                offset: (start / unit) as u64 * align,
                bits,
            });
            self.body.extent.align = self.body.extent.align.max(align);
        }
        Ok(())
    }
}
