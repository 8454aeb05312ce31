//! Operands: named values, constants and constant expressions.

use super::reader::Reader;
use super::tokens::{Cursor, Kind, Token};
use super::types::{MAX_DEPTH, Shape, Ty};
use super::{Fault, Parsed, invalid, unsupported};
use crate::ir::{Datum, Function, Inst, Op, Type, ValueId};

/// The bits of a number, `true` or `false`.
pub(super) fn literal(token: Token, ty: Type) -> Parsed<u128> {
    let text = token.text;
    let hexadecimal = |digits| u128::from_str_radix(digits, 16).ok();
    let bits = match (token.kind, text.split_once("0x")) {
        (Kind::Word, None) if matches!(text, "true" | "false") => Some((text == "true").into()),
        (Kind::Word, Some(("u" | "f", digits))) => hexadecimal(digits),
        // Numbers of either width are written as the bits of a double.
        (Kind::Number, Some(("", digits))) if ty.is_float() => hexadecimal(digits)
            .map(|bits| if ty.bits() == 64 { bits } else { (f64::from_bits(bits as u64) as f32).to_bits().into() }),
        (Kind::Number, None) if ty.is_float() => text.parse().ok().map(|number| ty.encode_float(number)),
        (Kind::Number, None) => text.parse::<i128>().map(|number| number as u128).or_else(|_| text.parse()).ok(),
        _ => None,
    };
    bits.map_or_else(|| unsupported(format!("the constant `{text:.40}`")), |bits| Ok(ty.wrap(bits)))
}

/// Whether `token` starts an operand, and so is no attribute.
pub(super) fn starts_operand(token: Token) -> bool {
    let constants = ["true", "false", "null", "none", "undef", "poison", "zeroinitializer", "splat"];
    let unmodelled =
        ["blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth", "ptrtoaddr", "icmp", "fcmp", "select"];
    !matches!(token.kind, Kind::Word | Kind::String)
        || constants.contains(&token.text)
        || unmodelled.contains(&token.text)
        || is_expression(token.text)
}

fn is_expression(word: &str) -> bool {
    matches!(word, "getelementptr" | "bitcast" | "addrspacecast" | "ptrtoint" | "inttoptr" | "trunc" | "zext" | "sext")
        || matches!(word, "add" | "sub" | "mul" | "and" | "or" | "xor" | "shl" | "lshr" | "ashr")
}

impl<'a> Reader<'_, 'a> {
    /// A type followed by an operand.
    pub fn typed(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<(Ty, ValueId)> {
        let ty = self.context.types.parse(cursor)?;
        self.operand(cursor, &ty).map(|value| (ty, value))
    }

    /// A comma, a type and an operand.
    pub fn next_typed(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<(Ty, ValueId)> {
        cursor.expect(",")?;
        self.typed(cursor)
    }

    pub fn operand(&mut self, cursor: &mut Cursor<'_, 'a>, ty: &Ty) -> Parsed<ValueId> {
        let token = cursor.peek();
        match token.kind {
            Kind::Local => return self.local(cursor.take().name(), ty.ir),
            Kind::Comma | Kind::Close | Kind::End | Kind::Other | Kind::Label => {
                return cursor.unexpected("an operand");
            }
            _ if ty.ir == Type::OPAQUE => {
                cursor.skip();
                return Ok(self.code.function.int(ty.ir, 0));
            }
            _ => {}
        }
        let datum = match token.text {
            "null" | "undef" | "poison" | "zeroinitializer" => Datum::int(ty.ir, 0),
            _ if token.kind == Kind::Global && ty.ir == self.code.layout.pointer() => {
                let global = self.context.globals.id(cursor.take().name(), self.context.index)?;
                return Ok(self.code.function.global(ty.ir, global));
            }
            word if token.kind == Kind::Open || word == "splat" || is_expression(word) => {
                return self.compound(cursor, ty);
            }
            _ => literal(token, ty.ir).map(|bits| Datum::from_lanes(ty.ir, |_| bits))?,
        };
        cursor.take();
        Ok(self.code.function.constant(ty.ir, datum))
    }

    /// The operand of a phi or a terminator, which cannot be replaced whole if its constant is unsupported.
    pub fn required_operand(&mut self, cursor: &mut Cursor<'_, 'a>, ty: &Ty) -> Parsed<ValueId> {
        let start = *cursor;
        let what = match self.operand(cursor, ty) {
            Err(Fault::Unsupported(what)) => what,
            outcome => return outcome,
        };
        *cursor = start;
        while !matches!(cursor.peek().kind, Kind::Comma | Kind::End) {
            cursor.skip();
        }
        Ok(self.code.function.append(Function::ENTRY, Inst::new(Op::Unsupported(what.into()), ty.ir, &[])))
    }

    /// A constant that has operands of its own. Any instructions that it needs go before the first block.
    fn compound(&mut self, cursor: &mut Cursor<'_, 'a>, ty: &Ty) -> Parsed<ValueId> {
        if self.constant_depth == MAX_DEPTH {
            return invalid(format!("constants nest deeper than the limit of {MAX_DEPTH}"));
        }
        let block = std::mem::replace(&mut self.code.block, Function::ENTRY);
        self.constant_depth += 1;
        let value =
            if is_expression(cursor.peek().text) { self.computation(cursor) } else { self.sequence(cursor, ty) };
        self.constant_depth -= 1;
        self.code.block = block;
        let value = value?;
        if self.code.type_of(value) == ty.ir { Ok(value) } else { invalid("this constant has the wrong type") }
    }

    /// A vector, a splat or a small aggregate.
    fn sequence(&mut self, cursor: &mut Cursor<'_, 'a>, ty: &Ty) -> Parsed<ValueId> {
        let is_splat = cursor.eat("splat");
        let is_packed = cursor.take().text == "<" && cursor.eat("{");
        let mut parts = Vec::new();
        cursor.list(|cursor| self.typed(cursor).map(|part| parts.push(part.1)))?;
        if is_packed {
            cursor.expect(">")?;
        }
        if !matches!(ty.shape, Shape::Vector(_)) {
            return self.pack(ty, parts);
        }
        let lanes: Option<Vec<u128>> =
            parts.iter().map(|&part| self.code.function.as_constant(part).map(Datum::bits)).collect();
        match lanes {
            Some(lanes) if lanes.len() == if is_splat { 1 } else { ty.ir.lanes.into() } => {
                Ok(self.code.function.constant(ty.ir, Datum::from_lanes(ty.ir, |lane| lanes[lane % lanes.len()])))
            }
            Some(_) => invalid("this vector has the wrong number of elements"),
            None => unsupported("a vector of addresses"),
        }
    }
}
