//! The values and types of numbers, characters and strings as they are written.

use lang_c::ast::{Constant, Expression, Float, FloatBase, FloatFormat, Integer, IntegerBase, IntegerSize};

use super::{Lowered, invalid, unsupported};
use crate::frontend::c::ctype::{CType, Int, Kind};
use crate::ir::{Datum, Type};

pub(super) fn constant(constant: &Constant) -> Lowered<(Datum, CType)> {
    match constant {
        Constant::Integer(number) if !number.suffix.imaginary => integer(number),
        Constant::Float(number) if !number.suffix.imaginary => float(number),
        Constant::Character(text) => match unescape(text, '\'')?[..] {
            [byte] => Ok((Datum::int(Type::I32, (byte as std::ffi::c_char).into()), Int::INT.into())),
            ref bytes => Ok((
                Datum::int(Type::I32, bytes.iter().fold(0, |all, &byte| all << 8 | i128::from(byte))),
                Int::INT.into(),
            )),
        },
        _ => unsupported("an imaginary number"),
    }
}

/// An integer has the first type that holds it, among those that its base and suffix allow.
fn integer(number: &Integer) -> Lowered<(Datum, CType)> {
    let radix = match number.base {
        IntegerBase::Decimal => 10,
        IntegerBase::Octal => 8,
        IntegerBase::Hexadecimal => 16,
        IntegerBase::Binary => 2,
    };
    let Ok(value) = u64::from_str_radix(&number.number, radix).map(u128::from) else {
        return invalid("this integer is too large");
    };
    let least = match number.suffix.size {
        IntegerSize::Int => 32,
        IntegerSize::Long => Int::LONG.bits,
        IntegerSize::LongLong => 64,
    };
    let allowed = |int: &Int| if int.signed { !number.suffix.unsigned } else { number.suffix.unsigned || radix != 10 };
    let candidates = [least, 64].into_iter().flat_map(|bits| [true, false].map(|signed| Int { bits, signed }));
    let int = candidates.filter(allowed).find(|int| int.holds(value)).unwrap_or(Int { bits: 128, signed: true });
    Ok((Datum::Scalar(value), int.into()))
}

/// A `long double` literal that is at once cast to `double`, which is how GCC's `float.h` writes `DBL_MAX`.
pub(super) fn narrowed_long_double(expression: &Expression, to: &CType) -> Option<Datum> {
    let Expression::Constant(constant) = expression else { return None };
    let Constant::Float(number) = &constant.node else { return None };
    let applies =
        number.suffix.format == FloatFormat::LongDouble && number.base == FloatBase::Decimal && to.ir() == Type::F64;
    Some(Datum::float(Type::F64, number.number.parse().ok().filter(|_| applies)?))
}

fn float(number: &Float) -> Lowered<(Datum, CType)> {
    let ty = match number.suffix.format {
        FloatFormat::Float => Type::F32,
        FloatFormat::Double => Type::F64,
        _ => return unsupported("`long double`"),
    };
    let value = match (&number.base, ty) {
        (FloatBase::Hexadecimal, _) => hexadecimal(&number.number),
        (FloatBase::Decimal, Type::F32) => number.number.parse::<f32>().ok().map(f64::from),
        (FloatBase::Decimal, _) => number.number.parse().ok(),
    };
    Ok((Datum::float(ty, value.ok_or("this way of writing a number")?), Kind::Float(ty).into()))
}

fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(4 * i32::try_from(fraction.len()).ok()?)?;
    // In two steps, so that neither factor is out of range when the product is not.
    Some(mantissa as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2))
}

/// The bytes of adjacent string literals, with the final zero.
pub(super) fn string(parts: &[String]) -> Lowered<Vec<u8>> {
    let parts = parts.iter().map(|part| unescape(part.strip_prefix("u8").unwrap_or(part), '"'));
    Ok(parts.chain([Ok(vec![0])]).collect::<Lowered<Vec<_>>>()?.concat())
}

fn unescape(literal: &str, quote: char) -> Lowered<Vec<u8>> {
    let inner =
        literal.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)).ok_or("a wide character or string")?;
    if inner.contains(char::REPLACEMENT_CHARACTER) {
        return unsupported("a character or string that is not UTF-8");
    }
    let (mut bytes, mut rest) = (Vec::new(), inner.bytes().peekable());
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let escape = rest.next().unwrap_or(byte);
        let mut number = |first: u8, radix: u8, most: usize| {
            let digit = |next: &u8| char::from(*next).to_digit(radix.into());
            let digits = std::iter::from_fn(|| digit(&rest.next_if(|next| digit(next).is_some())?)).take(most);
            digits.fold(first, |value, digit| value.wrapping_mul(radix).wrapping_add(digit as u8))
        };
        bytes.push(match escape {
            b'0'..=b'7' => number(escape - b'0', 8, 2),
            b'x' => number(0, 16, usize::MAX),
            b'u' | b'U' => return unsupported("a universal character name"),
            b'a' => 0x07,
            b'b' => 0x08,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'r' => b'\r',
            b'e' | b'E' => 0x1b,
            other => other,
        });
    }
    Ok(bytes)
}
