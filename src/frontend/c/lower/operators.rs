//! C's conversions and arithmetic, on values that are already lowered.

use lang_c::ast::{BinaryOperator, UnaryOperator};

use super::{Lowered, Lowerer, Value, invalid, unsupported};
use crate::frontend::c::ctype::{CType, Int, Kind, LAYOUT};
use crate::ir::{Datum, Flags, FloatPredicate, IntPredicate, Opcode, Type, ValueId};

fn extension(int: Int) -> Opcode {
    if int.signed { Opcode::SExt } else { Opcode::ZExt }
}

/// The opcode for an operator whose operands have been converted to `ty`.
fn opcode(operator: &BinaryOperator, ty: &CType) -> Option<Opcode> {
    use {BinaryOperator as C, FloatPredicate as F, IntPredicate::*, Opcode::*};
    let compare = |signed, unsigned, float| (ICmp(signed), ICmp(unsigned), Some(FCmp(float)));
    let (signed, unsigned, float) = match operator {
        C::Plus => (Add, Add, Some(FAdd)),
        C::Minus => (Sub, Sub, Some(FSub)),
        C::Multiply => (Mul, Mul, Some(FMul)),
        C::Divide => (SDiv, UDiv, Some(FDiv)),
        C::Modulo => (SRem, URem, None),
        C::ShiftLeft => (Shl, Shl, None),
        C::ShiftRight => (AShr, LShr, None),
        C::BitwiseAnd => (And, And, None),
        C::BitwiseXor => (Xor, Xor, None),
        C::BitwiseOr => (Or, Or, None),
        C::Less => compare(Slt, Ult, F::LESS),
        C::Greater => compare(Sgt, Ugt, F::GREATER),
        C::LessOrEqual => compare(Sle, Ule, F::LESS | F::EQUAL),
        C::GreaterOrEqual => compare(Sge, Uge, F::GREATER | F::EQUAL),
        C::Equals => compare(Eq, Eq, F::EQUAL),
        C::NotEquals => compare(Ne, Ne, !F::EQUAL),
        _ => return None,
    };
    match ty.kind {
        Kind::Int(int) => Some(if int.signed { signed } else { unsigned }),
        Kind::Float(_) => float,
        Kind::Pointer(_) => matches!(unsigned, ICmp(_)).then_some(unsigned),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn convert(&mut self, value: Value, to: &CType) -> Lowered<Value> {
        self.note_view(&value, to);
        let (ty, code) = (to.ir(), &mut self.frame.code);
        let id = match (&value.ty.kind, &to.kind, value.ty.as_int()) {
            (Kind::Unsupported(what), ..) | (_, Kind::Unsupported(what), _) => return unsupported(*what),
            (from, to, _) if from == to => value.id,
            (_, Kind::Void, _) | (Kind::Pointer(_), Kind::Pointer(_), _) => value.id,
            (_, Kind::Bool, _) => self.truth(&value).map(|truth| self.code().pure(Opcode::ZExt, ty, &[truth]))?,
            (_, Kind::Int(_), Some(int)) => code.resize(value.id, ty, extension(int)),
            (_, Kind::Float(_), Some(int)) => {
                code.pure(if int.signed { Opcode::SIntToFloat } else { Opcode::UIntToFloat }, ty, &[value.id])
            }
            (_, Kind::Pointer(_), Some(int)) => {
                let address = code.resize(value.id, LAYOUT.offset(), extension(int));
                code.pure(Opcode::Bitcast, ty, &[address])
            }
            (Kind::Float(_), Kind::Float(_), _) => code.pure(Opcode::FResize, ty, &[value.id]),
            (Kind::Float(_), Kind::Int(int), _) => {
                code.pure(if int.signed { Opcode::FloatToSInt } else { Opcode::FloatToUInt }, ty, &[value.id])
            }
            (Kind::Pointer(_), Kind::Int(_), _) => {
                let address = code.pure(Opcode::Bitcast, LAYOUT.offset(), &[value.id]);
                code.resize(address, ty, Opcode::SExt)
            }
            (_, Kind::Record(record), _) if record.is_union => return unsupported("a cast to a union"),
            _ => return invalid("this value cannot be converted to the type that is needed"),
        };
        Ok(Value { id, ty: to.kind.clone().into() })
    }

    pub(super) fn promote_integer(&mut self, value: Value) -> Lowered<Value> {
        let ty = value.ty.promoted();
        if ty.as_int().is_some() { self.convert(value, &ty) } else { invalid("this must be an integer") }
    }

    /// An `i1` that says whether `value` is not zero.
    pub(super) fn truth(&mut self, value: &Value) -> Lowered<ValueId> {
        let Some(differs) = opcode(&BinaryOperator::NotEquals, &value.ty.promoted()) else {
            return invalid("a condition must be a number or a pointer");
        };
        let zero = self.code().function.constant(value.ty.ir(), Datum::default());
        Ok(self.code().pure(differs, Type::BOOL, &[value.id, zero]))
    }

    /// An `i1` as the `int` 0 or 1.
    pub(super) fn boolean(&mut self, truth: ValueId) -> Value {
        Value { id: self.code().pure(Opcode::ZExt, Type::I32, &[truth]), ty: Int::INT.into() }
    }

    pub(super) fn arithmetic_unary(&mut self, operator: &UnaryOperator, operand: Value) -> Lowered<Value> {
        match (operator, &operand.ty.kind) {
            (UnaryOperator::Negate, _) => {
                let truth = self.truth(&operand)?;
                let opposite = self.code().with_int(Opcode::Xor, truth, 1);
                Ok(self.boolean(opposite))
            }
            (UnaryOperator::Plus, Kind::Float(_)) => Ok(operand),
            (UnaryOperator::Minus, &Kind::Float(ty)) => {
                Ok(Value { id: self.code().pure(Opcode::FNeg, ty, &[operand.id]), ..operand })
            }
            (UnaryOperator::Minus, _) => {
                let zero = self.int(0, Int::INT.into());
                self.binary(&BinaryOperator::Minus, zero, operand)
            }
            (UnaryOperator::Complement, _) => {
                let value = self.promote_integer(operand)?;
                Ok(Value { id: self.code().with_int(Opcode::Xor, value.id, -1), ..value })
            }
            _ => self.promote_integer(operand),
        }
    }

    /// Any binary operator that evaluates both operands and assigns to neither.
    pub(super) fn binary(&mut self, operator: &BinaryOperator, a: Value, b: Value) -> Lowered<Value> {
        use BinaryOperator::{Minus, Plus, ShiftLeft, ShiftRight};
        let ty = match (operator, a.ty.pointee(), b.ty.pointee()) {
            (Plus | Minus, Some(_), None) => return self.advance(a, b, *operator == Minus),
            (Plus, None, Some(_)) => return self.advance(b, a, false),
            (Minus, Some(element), Some(_)) => return self.distance(element, a.id, b.id),
            (_, Some(_), _) => Some(a.ty.clone()),
            (_, _, Some(_)) => Some(b.ty.clone()),
            (ShiftLeft | ShiftRight, ..) => b.ty.as_int().map(|_| a.ty.promoted()),
            _ => a.ty.common(&b.ty),
        };
        let Some((opcode, ty)) = ty.and_then(|ty| Some((opcode(operator, &ty)?, ty))) else {
            return invalid("this operator does not take operands of these types");
        };
        let args = [self.convert(a, &ty)?.id, self.convert(b, &ty)?.id];
        if matches!(opcode, Opcode::ICmp(_) | Opcode::FCmp(_)) {
            let truth = self.code().pure(opcode, Type::BOOL, &args);
            return Ok(self.boolean(truth));
        }
        let may_not_wrap =
            ty.as_int().is_some_and(|int| int.signed) && matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Mul);
        let flags = if may_not_wrap && !self.dialect.wraps { Flags::NSW } else { Flags::empty() };
        Ok(Value { id: self.code().flagged(opcode, ty.ir(), &args, flags), ty })
    }

    /// `pointer + count`, or `pointer - count`.
    fn advance(&mut self, pointer: Value, count: Value, backwards: bool) -> Lowered<Value> {
        let size = self.size_of(pointer.ty.pointee().unwrap_or(&pointer.ty))?;
        let count = self.promote_integer(count)?;
        let count = self.convert(count, &Int::PTRDIFF.into())?.id;
        let (code, ty) = (self.code(), LAYOUT.offset());
        let mut bytes = code.flagged(Opcode::Mul, ty, &[count, size], Flags::NSW);
        if backwards {
            let zero = code.function.int(ty, 0);
            bytes = code.flagged(Opcode::Sub, ty, &[zero, bytes], Flags::NSW);
        }
        Ok(Value {
            id: code.flagged(Opcode::PtrAdd, LAYOUT.pointer(), &[pointer.id, bytes], Flags::INBOUNDS),
            ..pointer
        })
    }

    fn distance(&mut self, element: &CType, a: ValueId, b: ValueId) -> Lowered<Value> {
        let size = self.size_of(element)?;
        let (code, ty) = (self.code(), LAYOUT.offset());
        let addresses = [a, b].map(|pointer| code.pure(Opcode::Bitcast, ty, &[pointer]));
        let bytes = code.pure(Opcode::Sub, ty, &addresses);
        Ok(Value { id: code.flagged(Opcode::SDiv, ty, &[bytes, size], Flags::EXACT), ty: Int::PTRDIFF.into() })
    }
}
