//! Expressions, by kind.

use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, BlockItem, Expression, GenericAssociation, GenericSelection,
    OffsetMember, OffsetOfExpression, Statement, UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::Node;

use super::{Lowered, Lowerer, Place, Symbol, Value, invalid, literals, unsupported};
use crate::frontend::c::ctype::{CType, Int, Kind, LAYOUT, Qualifiers};
use crate::ir::{Opcode, Type};

const WIDE_ARITHMETIC: &str = "arithmetic without a cast on a bit-field wider than `int`";

impl<'a> Lowerer<'a> {
    pub(super) fn value(&mut self, expression: &'a Node<Expression>) -> Lowered<Value> {
        if let Some(place) = self.place(expression)? {
            let value = self.load(&place)?;
            // A pointer that is read from a member is known by that member's name.
            if let (Expression::Member(member), Kind::Pointer(_)) = (&expression.node, &place.ty.kind) {
                self.code().function[value.id]
                    .name
                    .get_or_insert_with(|| member.node.identifier.node.name.as_str().into());
            }
            return Ok(value);
        }
        match &expression.node {
            Expression::UnaryOperator(unary) => self.unary(&unary.node),
            Expression::BinaryOperator(binary) => self.binary_expression(&binary.node),
            Expression::Conditional(conditional) => self.conditional(&conditional.node),
            Expression::Call(call) => self.call(call),
            _ => self.other_value(&expression.node),
        }
    }

    fn other_value(&mut self, expression: &'a Expression) -> Lowered<Value> {
        match expression {
            Expression::Constant(constant) => {
                let (datum, ty) = literals::constant(&constant.node)?;
                Ok(Value { id: self.code().function.constant(ty.ir(), datum), ty })
            }
            Expression::Identifier(name) => match self.scopes.get(&name.node.name) {
                Some(&Symbol::Enumerator(value, int)) => Ok(self.int(value, int.into())),
                _ => invalid("this name has no value"),
            },
            Expression::Cast(cast) => {
                let ty = self.type_name(&cast.node.type_name)?;
                match literals::narrowed_long_double(&cast.node.expression.node, &ty) {
                    Some(datum) => Ok(Value { id: self.code().function.constant(ty.ir(), datum), ty }),
                    None => self.value(&cast.node.expression).and_then(|value| self.convert(value, &ty)),
                }
            }
            Expression::SizeOfTy(operand) => self.type_name(&operand.node.0).and_then(|ty| self.size_value(&ty)),
            Expression::SizeOfVal(operand) => self.type_of(&operand.node.0).and_then(|ty| self.size_value(&ty)),
            Expression::AlignOf(operand) => {
                let align = self.type_name(&operand.node.0)?.extent()?.align;
                Ok(self.int(align.into(), Int::SIZE.into()))
            }
            Expression::Comma(list) => list.iter().try_fold(self.void(), |_, item| self.value(item)),
            Expression::OffsetOf(syntax) => self.offset_of(&syntax.node),
            Expression::GenericSelection(selection) => self.generic(&selection.node),
            Expression::Statement(statement) => self.statement_value(&statement.node),
            _ => unsupported("`va_arg`"),
        }
    }

    pub(super) fn int(&mut self, value: i128, ty: CType) -> Value {
        Value { id: self.code().function.int(ty.ir(), value), ty }
    }

    pub(super) fn void(&mut self) -> Value {
        self.int(0, Kind::Void.into())
    }

    /// The value of an integer constant expression.
    pub(super) fn constant_int(&mut self, expression: &'a Node<Expression>) -> Lowered<i128> {
        let value = self.unevaluated(|this| this.value(expression))?;
        match (self.code().function.as_constant(value.id), value.ty.as_int()) {
            (Some(datum), Some(int)) if int.signed => Ok(value.ty.ir().signed(datum.bits())),
            (Some(datum), Some(_)) => Ok(datum.bits() as i128),
            _ => invalid("this must be an integer constant"),
        }
    }

    /// The type of an expression that is not evaluated. An array stays an array.
    pub(super) fn type_of(&mut self, expression: &'a Node<Expression>) -> Lowered<CType> {
        self.unevaluated(|this| match this.place(expression)? {
            Some(place) => Ok(place.ty),
            None => Ok(this.value(expression)?.ty),
        })
    }

    fn size_value(&mut self, ty: &CType) -> Lowered<Value> {
        Ok(Value { id: self.size_of(ty)?, ty: Int::SIZE.into() })
    }

    fn object(&mut self, expression: &'a Node<Expression>) -> Lowered<Place> {
        self.place(expression)?.map_or_else(|| invalid("this operator needs a variable, an element or a member"), Ok)
    }

    fn unary(&mut self, syntax: &'a UnaryOperatorExpression) -> Lowered<Value> {
        use UnaryOperator::*;
        match &syntax.operator.node {
            Address => self.object(&syntax.operand).map(|place| Value { id: place.address, ty: place.ty.pointer_to() }),
            step @ (PreIncrement | PreDecrement | PostIncrement | PostDecrement) => {
                let place = self.object(&syntax.operand)?;
                let (old, one) = (self.load(&place)?, self.int(1, Int::INT.into()));
                let up = matches!(step, PreIncrement | PostIncrement);
                let new =
                    self.binary(if up { &BinaryOperator::Plus } else { &BinaryOperator::Minus }, old.clone(), one)?;
                let new = self.store(&place, new)?;
                Ok(if matches!(step, PreIncrement | PreDecrement) { new } else { old })
            }
            operator => match self.value(&syntax.operand)? {
                operand if operand.ty.is(Qualifiers::WIDE_FIELD) && *operator != Negate => unsupported(WIDE_ARITHMETIC),
                operand => self.arithmetic_unary(operator, operand),
            },
        }
    }

    fn binary_expression(&mut self, syntax: &'a BinaryOperatorExpression) -> Lowered<Value> {
        use BinaryOperator::*;
        let applied = match &syntax.operator.node {
            LogicalAnd | LogicalOr => return self.logical(syntax),
            Assign => None,
            AssignMultiply => Some(Multiply),
            AssignDivide => Some(Divide),
            AssignModulo => Some(Modulo),
            AssignPlus => Some(Plus),
            AssignMinus => Some(Minus),
            AssignShiftLeft => Some(ShiftLeft),
            AssignShiftRight => Some(ShiftRight),
            AssignBitwiseAnd => Some(BitwiseAnd),
            AssignBitwiseXor => Some(BitwiseXor),
            AssignBitwiseOr => Some(BitwiseOr),
            operator => {
                let (a, b) = (self.value(&syntax.lhs)?, self.value(&syntax.rhs)?);
                self.locate(syntax.operator.span);
                if self.depends_on_compiler(operator, &a, &b) || self.depends_on_compiler(operator, &b, &a) {
                    return unsupported(WIDE_ARITHMETIC);
                }
                return self.binary(operator, a, b);
            }
        };
        let mut value = self.value(&syntax.rhs)?;
        let place = self.object(&syntax.lhs)?;
        if let Some(operator) = applied {
            let old = self.load(&place)?;
            value = self.binary(&operator, old, value)?;
        }
        self.store(&place, value)
    }

    /// Whether `field` is a wide bit-field, and GCC and clang may differ on what `operator` makes of it and `other`.
    fn depends_on_compiler(&self, operator: &BinaryOperator, field: &Value, other: &Value) -> bool {
        use BinaryOperator::*;
        let Some(int) = other.ty.as_int().filter(|_| field.ty.is(Qualifiers::WIDE_FIELD)) else { return false };
        let is_full_width = int.bits >= field.ty.ir().bits() && !int.signed && !other.ty.is(Qualifiers::WIDE_FIELD);
        match operator {
            ShiftLeft | ShiftRight => true,
            Less | Greater | LessOrEqual | GreaterOrEqual | Equals | NotEquals => {
                !is_full_width && self.frame.code.function.as_int(other.id).is_none_or(|constant| constant < 0)
            }
            _ => !is_full_width,
        }
    }

    fn offset_of(&mut self, syntax: &'a OffsetOfExpression) -> Lowered<Value> {
        let origin = Place::new(self.code().function.int(LAYOUT.pointer(), 0), self.type_name(&syntax.type_name)?);
        let mut place = self.member_named(origin, &syntax.designator.node.base.node.name)?;
        for member in &syntax.designator.node.members {
            place = match (&member.node, &place.ty.kind) {
                (OffsetMember::Member(name), _) => self.member_named(place, &name.node.name)?,
                (OffsetMember::Index(index), Kind::Array(element, _)) => {
                    let (array, index) = (self.load(&place)?, self.value(index)?);
                    Place::new(self.binary(&BinaryOperator::Plus, array, index)?.id, CType::clone(element))
                }
                _ => return invalid("this names no member"),
            };
        }
        Ok(Value { id: self.code().pure(Opcode::Bitcast, LAYOUT.offset(), &[place.address]), ty: Int::SIZE.into() })
    }

    fn generic(&mut self, syntax: &'a GenericSelection) -> Lowered<Value> {
        let ty = self.unevaluated(|this| this.value(&syntax.expression))?.ty;
        if std::iter::successors(Some(&ty), |ty| ty.pointee()).any(|ty| matches!(ty.kind, Kind::Function(_))) {
            return unsupported("`_Generic` on a function");
        }
        let (mut matching, mut default) = (Vec::new(), None);
        for association in &syntax.associations {
            match &association.node {
                GenericAssociation::Default(expression) => default = Some(expression),
                GenericAssociation::Type(typed) if self.type_name(&typed.node.type_name)?.kind == ty.kind => {
                    matching.push(&typed.node.expression);
                }
                GenericAssociation::Type(_) => {}
            }
        }
        // Types of one width and signedness, such as `long` and `long long`, are not told apart.
        let has_twin = [Type::I8, Type::I64].contains(&ty.ir()) || ty.pointee().is_some();
        match (&matching[..], default) {
            ([chosen], None) => self.value(chosen),
            ([chosen], _) if !has_twin => self.value(chosen),
            ([], Some(default)) => self.value(default),
            _ => unsupported("this `_Generic` selection"),
        }
    }

    /// GNU C's `({ ...; value; })`.
    fn statement_value(&mut self, statement: &'a Statement) -> Lowered<Value> {
        let Statement::Compound(items) = statement else { return invalid("this must be a block") };
        let depth = self.scopes.open();
        let value = match items.split_last() {
            Some((
                Node { node: BlockItem::Statement(Node { node: Statement::Expression(Some(last)), .. }), .. },
                rest,
            )) => self.block_items(rest).and_then(|()| self.value(last)),
            _ => self.block_items(items).map(|()| self.void()),
        };
        self.scopes.close_to(depth);
        value
    }
}
