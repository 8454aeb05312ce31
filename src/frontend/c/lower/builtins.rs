//! The compiler's built-in functions, and the library functions that are single operations.

use lang_c::ast::BinaryOperator;

use super::{Fault, Lowered, Lowerer, Value};
use crate::frontend::c::ctype::{CType, Int, Kind, LAYOUT};
use crate::frontend::source::MathFunction;
use crate::ir::{BulkOp, Datum, FloatPredicate, Inst, Op, Opcode, Type, ValueId};

/// The opcode and operand type of a built-in that works on bits.
fn bit_function(name: &str) -> Option<(Opcode, Int)> {
    let stems = [
        ("clz", Opcode::Clz),
        ("ctz", Opcode::Ctz),
        ("popcount", Opcode::Popcount),
        ("bswap", Opcode::ByteSwap),
        ("bitreverse", Opcode::BitReverse),
        ("rotateleft", Opcode::FunnelLeft),
        ("rotateright", Opcode::FunnelRight),
    ];
    let (suffix, opcode) = stems.into_iter().find_map(|(stem, opcode)| Some((name.strip_prefix(stem)?, opcode)))?;
    let bits = match suffix {
        "" => 32,
        "l" => Int::LONG.bits,
        "ll" => 64,
        _ => suffix.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))?,
    };
    Some((opcode, Int { bits, signed: false }))
}

impl Lowerer<'_> {
    /// Lowers a call to `name`, which has no body here, unless it is an ordinary function.
    pub(super) fn builtin(&mut self, name: &str, args: &[Value]) -> Lowered<Option<Value>> {
        let (bare, is_builtin) = name.strip_prefix("__builtin_").map_or((name, false), |bare| (bare, true));
        if let Some(function) = MathFunction::named(bare).filter(|function| function.opcode.arity() == args.len()) {
            let ty = if function.is_single { Type::F32 } else { Type::F64 };
            let result = self.apply(function.opcode, Kind::Float(ty).into(), args)?;
            let Some(bits) = function.integer_bits else { return Ok(Some(result)) };
            return self.convert(result, &Int { bits, signed: true }.into()).map(Some);
        }
        Ok(Some(match (bare, args) {
            ("abs", [_]) => self.apply(Opcode::Abs, Int::INT.into(), args)?,
            ("labs", [_]) => self.apply(Opcode::Abs, Int::LONG.into(), args)?,
            ("llabs", [_]) => self.apply(Opcode::Abs, Int { bits: 64, signed: true }.into(), args)?,
            // TI's compilers take this as a promise about a loop, and make no code for it.
            ("_nassert", [_]) => self.void(),
            (_, [target, source, count]) if let Some(op) = BulkOp::named(bare) => {
                let pointer = CType::from(Kind::Void).pointer_to();
                let source =
                    self.convert(source.clone(), &if op == BulkOp::Set { Int::INT.into() } else { pointer.clone() })?;
                let (target, count) =
                    (self.convert(target.clone(), &pointer)?, self.convert(count.clone(), &Int::SIZE.into())?);
                self.code().bulk_memory(op, [target.id, source.id, count.id]);
                target
            }
            ("alloca", [bytes]) => {
                let bytes = self.convert(bytes.clone(), &Int::SIZE.into())?.id;
                Value {
                    id: self.code().push(Inst::new(Op::Alloca, LAYOUT.pointer(), &[bytes])),
                    ty: CType::from(Kind::Void).pointer_to(),
                }
            }
            _ if is_builtin => return self.compiler_builtin(bare, args),
            _ => return Ok(None),
        }))
    }

    fn compiler_builtin(&mut self, name: &str, args: &[Value]) -> Lowered<Option<Value>> {
        if let Some((opcode, int)) = bit_function(name) {
            let result = match (opcode.arity(), args) {
                (1, [_]) => self.apply(opcode, int.into(), args)?,
                (3, [value, amount]) => {
                    self.apply(opcode, int.into(), &[value.clone(), value.clone(), amount.clone()])?
                }
                _ => return Ok(None),
            };
            let counts = matches!(opcode, Opcode::Clz | Opcode::Ctz | Opcode::Popcount);
            return self.convert(result, &if counts { Int::INT } else { int }.into()).map(Some);
        }
        let float = if name.ends_with('f') && name != "inf" { Type::F32 } else { Type::F64 };
        Ok(Some(match (name, args) {
            ("expect" | "expect_with_probability" | "unpredictable", [value, ..]) => {
                self.convert(value.clone(), &Int::LONG.into())?
            }
            ("assume_aligned", [pointer, ..]) => {
                self.convert(pointer.clone(), &CType::from(Kind::Void).pointer_to())?
            }
            ("prefetch" | "assume", _) => self.void(),
            ("constant_p", _) => self.int(0, Int::INT.into()),
            ("inf" | "inff" | "huge_val" | "huge_valf", []) => self.float(float, f64::INFINITY),
            ("nan" | "nanf", [_]) => self.float(float, f64::NAN),
            ("isnan", [x]) => self.binary(&BinaryOperator::NotEquals, x.clone(), x.clone())?,
            ("isinf" | "isinf_sign" | "isfinite" | "signbit", [x]) if x.ty.ir().is_float() => self.classify(name, x),
            ("trap" | "unreachable", []) => return Ok(None),
            _ => return Err(Fault::Unsupported(format!("`__builtin_{name}`"))),
        }))
    }

    fn classify(&mut self, test: &str, x: &Value) -> Value {
        let ty = x.ty.ir();
        let mut compare = |id: ValueId, predicate: FloatPredicate, bound: f64| {
            let bound = self.float(ty, bound).id;
            let truth = self.code().pure(Opcode::FCmp(predicate), Type::BOOL, &[id, bound]);
            self.boolean(truth).id
        };
        let id = match test {
            "isfinite" => {
                let sides = [
                    compare(x.id, FloatPredicate::LESS, f64::INFINITY),
                    compare(x.id, FloatPredicate::GREATER, -f64::INFINITY),
                ];
                self.code().pure(Opcode::And, Type::I32, &sides)
            }
            "signbit" => {
                let bits = self.code().pure(Opcode::Bitcast, Type::int(ty.bits()), &[x.id]);
                let sign = self.code().with_int(Opcode::LShr, bits, (ty.bits() - 1).into());
                self.code().resize(sign, Type::I32, Opcode::ZExt)
            }
            _ => {
                let sides = [f64::INFINITY, -f64::INFINITY].map(|bound| compare(x.id, FloatPredicate::EQUAL, bound));
                self.code().pure(if test == "isinf" { Opcode::Or } else { Opcode::Sub }, Type::I32, &sides)
            }
        };
        Value { id, ty: Int::INT.into() }
    }

    fn float(&mut self, ty: Type, value: f64) -> Value {
        Value { id: self.code().function.constant(ty, Datum::float(ty, value)), ty: Kind::Float(ty).into() }
    }

    /// Applies `opcode` to `args`, each converted to `ty`.
    fn apply(&mut self, opcode: Opcode, ty: CType, args: &[Value]) -> Lowered<Value> {
        let args = args.iter().map(|arg| Ok(self.convert(arg.clone(), &ty)?.id)).collect::<Lowered<Vec<_>>>()?;
        Ok(Value { id: self.code().pure(opcode, ty.ir(), &args), ty })
    }
}
