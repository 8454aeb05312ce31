//! Objects: naming them, and loading and storing their values.

use std::cmp::Ordering;

use lang_c::ast::{BinaryOperator, Expression, MemberExpression, MemberOperator, UnaryOperator};
use lang_c::span::Node;

use super::{Lowered, Lowerer, Place, Symbol, Value, invalid, literals, unsupported};
use crate::frontend::c::ctype::{BitField, CType, Field, Int, Kind, LAYOUT, Length, Qualifiers};
use crate::ir::{BulkOp, Flags, Global, Opcode, Type, ValueId};

/// The largest structure, in bytes, that is copied a field at a time, so that its fields can be promoted.
const MAX_FIELDWISE_COPY: u64 = 128;

impl<'a> Lowerer<'a> {
    /// The object that `expression` names, or `None`, with nothing lowered, if it is not of a form that names one.
    pub(super) fn place(&mut self, expression: &'a Node<Expression>) -> Lowered<Option<Place>> {
        self.locate(expression.span);
        let pointer = match &expression.node {
            Expression::Identifier(name) => return self.variable(&name.node.name),
            Expression::Member(member) => return self.member(&member.node).map(Some),
            Expression::StringLiteral(text) => return Ok(Some(self.string(literals::string(&text.node)?))),
            Expression::CompoundLiteral(literal) => {
                let mut ty = self.type_name(&literal.node.type_name)?;
                let pieces = self.initializer_list(&mut ty, &literal.node.initializer_list)?;
                let place = self.temporary(ty)?;
                return self.initialize(&place, pieces).map(|()| Some(place));
            }
            Expression::UnaryOperator(unary) if unary.node.operator.node == UnaryOperator::Indirection => {
                self.value(&unary.node.operand)?
            }
            Expression::BinaryOperator(binary) if binary.node.operator.node == BinaryOperator::Index => {
                let (base, index) = (self.value(&binary.node.lhs)?, self.value(&binary.node.rhs)?);
                self.binary(&BinaryOperator::Plus, base, index)?
            }
            _ => return Ok(None),
        };
        dereference(&pointer).map(Some)
    }

    fn variable(&mut self, name: &str) -> Lowered<Option<Place>> {
        Ok(Some(match self.scopes.get(name).cloned() {
            Some(Symbol::Local(place)) => place,
            Some(Symbol::Global(..)) if self.dialect.rebindable.contains(name) => {
                return unsupported("a variable that is weak or has a second name");
            }
            Some(Symbol::Global(id, ty)) => Place::new(self.code().function.global(LAYOUT.pointer(), id), ty),
            Some(Symbol::Function(ty)) => {
                self.function_id(name);
                let id = self.linked_global(name);
                Place::new(self.code().function.global(LAYOUT.pointer(), id), ty)
            }
            Some(Symbol::Enumerator(..)) => return Ok(None),
            None if matches!(name, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                let name = format!("{}\0", self.code().function.name);
                self.string(name.into_bytes())
            }
            Some(Symbol::Type(_)) | None => return invalid(format!("`{name}` is not declared")),
        }))
    }

    fn string(&mut self, bytes: Vec<u8>) -> Place {
        let size = bytes.len() as u64;
        let global = Global {
            name: "(string)".into(),
            size: Some(size),
            constant: true,
            initializer: Some(bytes),
            relocations: Vec::new(),
        };
        let id = self.source.module.globals.push(global);
        Place::new(
            self.code().function.global(LAYOUT.pointer(), id),
            Kind::Array(CType::from(Int::CHAR).into(), Length::Fixed(size)).into(),
        )
    }

    pub(super) fn temporary(&mut self, ty: CType) -> Lowered<Place> {
        let bytes = self.size_of(&ty)?;
        Ok(Place::new(self.allocate(bytes, None), ty))
    }

    fn member(&mut self, syntax: &'a MemberExpression) -> Lowered<Place> {
        let base = self.value(&syntax.expression)?;
        let record = match syntax.operator.node {
            MemberOperator::Direct => Place::new(base.id, base.ty),
            MemberOperator::Indirect => dereference(&base)?,
        };
        self.member_named(record, &syntax.identifier.node.name)
    }

    pub(super) fn member_named(&mut self, mut place: Place, name: &str) -> Lowered<Place> {
        let path = match &place.ty.kind {
            Kind::Record(record) => record.body().map(|_| record.path_to(name))?,
            Kind::Unsupported(what) => return unsupported(*what),
            _ => None,
        };
        let Some(path) = path else { return invalid(format!("there is no member `{name}`")) };
        for index in path {
            if let Kind::Record(record) = place.ty.kind.clone() {
                place = self.part(&place, &record.body()?.fields[index]);
            }
        }
        Ok(place)
    }

    pub(super) fn part(&mut self, whole: &Place, field: &Field) -> Place {
        let ty = field.ty.clone().qualified(whole.ty.qualifiers);
        Place { address: self.code().offset(whole.address, field.offset), ty, bits: field.bits }
    }

    /// The size of `ty` in bytes, which for a variable-length array is not a constant.
    pub(super) fn size_of(&mut self, ty: &CType) -> Lowered<ValueId> {
        let (element, count) = match (&ty.kind, ty.extent()) {
            (Kind::Array(element, Length::Variable(index)), _) => {
                (element, *self.frame.lengths.get(*index).ok_or("this variable-length array")?)
            }
            (Kind::Array(element, Length::Fixed(count)), Err(_)) => {
                (element, self.int((*count).into(), Int::SIZE.into()).id)
            }
            (_, extent) => return Ok(self.int(extent?.size.into(), Int::SIZE.into()).id),
        };
        let each = self.size_of(element)?;
        Ok(self.code().flagged(Opcode::Mul, LAYOUT.offset(), &[count, each], Flags::NSW))
    }

    /// The value of an object. An array or a function gives its address.
    pub(super) fn load(&mut self, place: &Place) -> Lowered<Value> {
        let Place { address, ty, bits } = place.clone();
        match &ty.kind {
            Kind::Array(element, _) => return Ok(Value { id: address, ty: Kind::Pointer(element.clone()).into() }),
            Kind::Function(_) => return Ok(Value { id: address, ty: ty.pointer_to() }),
            Kind::Record(_) | Kind::Void => return Ok(Value { id: address, ty }),
            Kind::Unsupported(what) => return unsupported(*what),
            _ => {}
        }
        let access = self.access(&ty);
        let known = self.constant_contents(address, ty.ir()).filter(|_| !access.volatile);
        let id = known.unwrap_or_else(|| self.code().load(ty.ir(), address, access));
        let whole = Value { id, ty: ty.kind.into() };
        bits.map_or(Ok(whole.clone()), |bits| self.extract(whole, bits))
    }

    /// What a load gives from a known place in a constant global.
    fn constant_contents(&mut self, address: ValueId, ty: Type) -> Option<ValueId> {
        let (id, offset) = self.constant_address(address)?;
        let global =
            Some(&self.source.module.globals[id]).filter(|global| global.constant && global.relocations.is_empty())?;
        let bytes = global.initializer.as_ref()?.get(usize::try_from(offset).ok()?..)?.get(..ty.bytes() as usize)?;
        Some(self.frame.code.function.constant(ty, LAYOUT.decode(ty, bytes)))
    }

    fn extract(&mut self, whole: Value, bits: BitField) -> Lowered<Value> {
        let unused = whole.ty.ir().bits() - bits.width;
        let down = if whole.ty.as_int().is_some_and(|int| int.signed) { Opcode::AShr } else { Opcode::LShr };
        let raised = self.code().with_int(Opcode::Shl, whole.id, (unused - bits.shift).into());
        let value = Value { id: self.code().with_int(down, raised, unused.into()), ..whole };
        match (bits.width.cmp(&Int::INT.bits), value.ty.as_int()) {
            (Ordering::Equal, Some(int)) => self.convert(value, &Int { bits: bits.width, ..int }.into()),
            (Ordering::Greater, _) if unused > 0 => {
                Ok(Value { ty: value.ty.qualified(Qualifiers::WIDE_FIELD), ..value })
            }
            (Ordering::Greater, _) => Ok(value),
            _ => self.convert(value, &Int::INT.into()),
        }
    }

    /// Converts `value` to the type of `place` and stores it. Returns what the object then holds.
    pub(super) fn store(&mut self, place: &Place, value: Value) -> Lowered<Value> {
        let own = value.ty.qualifiers;
        let value = self.convert(value, &place.ty)?;
        if place.ty.is_aggregate() {
            return self.copy(place, &Place::new(value.id, value.ty.clone().qualified(own))).map(|()| value);
        }
        let access = self.access(&place.ty);
        let Some(bits) = place.bits else {
            self.code().store(place.address, value.id, access);
            return Ok(value);
        };
        let (code, ty) = (self.code(), place.ty.ir());
        let mask = (Type::int(bits.width).wrap(u128::MAX) << bits.shift) as i128;
        let old = code.load(ty, place.address, access);
        let moved = code.with_int(Opcode::Shl, value.id, bits.shift.into());
        let parts = [code.with_int(Opcode::And, old, !mask), code.with_int(Opcode::And, moved, mask)];
        let id = code.pure(Opcode::Or, ty, &parts);
        code.store(place.address, id, access);
        self.extract(Value { id, ..value }, bits)
    }

    fn copy(&mut self, to: &Place, from: &Place) -> Lowered<()> {
        let size = to.ty.extent()?.size;
        if size == 0 {
            return Ok(());
        }
        if let Kind::Record(record) = &to.ty.kind
            && let fields = &record.body()?.fields
            && !record.is_union
            && size <= MAX_FIELDWISE_COPY
            && fields.iter().all(|field| !matches!(field.ty.kind, Kind::Array(..)))
        {
            return fields.iter().try_for_each(|field| {
                let (to, from) = (self.part(to, field), self.part(from, field));
                let value = self.load(&from)?;
                self.store(&to, value).map(drop)
            });
        }
        if (to.ty.qualifiers | from.ty.qualifiers).contains(Qualifiers::VOLATILE) {
            return unsupported("a copy of a volatile union or array");
        }
        let size = self.size_of(&to.ty)?;
        self.code().bulk_memory(BulkOp::Move, [to.address, from.address, size]);
        Ok(())
    }
}

fn dereference(pointer: &Value) -> Lowered<Place> {
    match pointer.ty.pointee() {
        Some(ty) => Ok(Place::new(pointer.id, ty.clone())),
        None => invalid("this is not a pointer or an array"),
    }
}
