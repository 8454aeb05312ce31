//! Instructions, other than calls and terminators.

use smallvec::SmallVec;

use super::reader::Reader;
use super::tokens::{Cursor, Kind};
use super::types::{Shape, Ty, starts_type};
use super::{Parsed, invalid, unsupported};
use crate::ir::{Access, Flags, FloatPredicate, Inst, IntPredicate, Op, Opcode, Type, ValueId};

/// Takes the words between an instruction's name and its first type.
pub(super) fn flags(cursor: &mut Cursor) -> Flags {
    let mut flags = Flags::empty();
    loop {
        flags |= match cursor.peek().text {
            "nsw" => Flags::NSW,
            "nuw" => Flags::NUW,
            "exact" => Flags::EXACT,
            "inbounds" => Flags::INBOUNDS,
            "disjoint" => Flags::DISJOINT,
            "nneg" => Flags::NON_NEGATIVE,
            "reassoc" => Flags::REASSOCIATE,
            "contract" => Flags::CONTRACT,
            "fast" => Flags::REASSOCIATE | Flags::CONTRACT,
            "nusw" | "samesign" | "nnan" | "ninf" | "nsz" | "arcp" | "afn" | "inrange" => Flags::empty(),
            _ => return flags,
        };
        if cursor.take().text == "inrange" && cursor.peek().text == "(" {
            cursor.skip();
        }
    }
}

/// The opcode of an instruction whose operands are a plain list.
fn simple_opcode(name: &str) -> Option<Opcode> {
    use Opcode::*;
    Some(match name {
        "add" => Add,
        "sub" => Sub,
        "mul" => Mul,
        "udiv" => UDiv,
        "sdiv" => SDiv,
        "urem" => URem,
        "srem" => SRem,
        "and" => And,
        "or" => Or,
        "xor" => Xor,
        "shl" => Shl,
        "lshr" => LShr,
        "ashr" => AShr,
        "fadd" => FAdd,
        "fsub" => FSub,
        "fmul" => FMul,
        "fdiv" => FDiv,
        "fneg" => FNeg,
        "trunc" => Trunc,
        "zext" => ZExt,
        "sext" => SExt,
        "fpext" | "fptrunc" => FResize,
        "sitofp" => SIntToFloat,
        "uitofp" => UIntToFloat,
        "fptosi" => FloatToSInt,
        "fptoui" => FloatToUInt,
        "bitcast" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => Bitcast,
        "select" => Select,
        "extractelement" => ExtractLane,
        "insertelement" => InsertLane,
        "shufflevector" => Shuffle,
        _ => return None,
    })
}

fn comparison(name: &str, cursor: &mut Cursor) -> Parsed<Opcode> {
    let word = cursor.peek().text;
    let found = if name == "icmp" {
        IntPredicate::SPELLINGS
            .into_iter()
            .find(|&(_, own, _)| own == word)
            .map(|(predicate, ..)| Opcode::ICmp(predicate))
    } else {
        let position = FloatPredicate::NAMES.iter().position(|&own| own == word);
        position.map(|bits| Opcode::FCmp(FloatPredicate::from_bits_truncate(bits as u8)))
    };
    let opcode = found.map_or_else(|| cursor.unexpected("a predicate"), Ok);
    cursor.take();
    opcode
}

/// Refuses an instruction on a type that is not modelled.
fn modelled(instruction: &str, ty: &Ty) -> Parsed<Type> {
    if ty.ir == Type::OPAQUE { unsupported(format!("`{instruction}` on {}", ty.describe())) } else { Ok(ty.ir) }
}

impl<'a> Reader<'_, 'a> {
    /// Reads any instruction, and gives its result if it has one.
    pub fn instruction(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<Option<ValueId>> {
        let mut rest = *cursor;
        let name = rest.name(Kind::Word, "an instruction").map(|_| cursor.peek().text)?;
        match name {
            "load" | "store" => self.access(name, &mut rest).map(Some),
            "phi" => self.phi(&mut rest).map(Some),
            "alloca" => self.alloca(&mut rest).map(Some),
            "call" | "tail" | "musttail" | "notail" => self.call(&mut rest),
            "br" | "ret" | "switch" | "unreachable" | "resume" | "invoke" => self.terminator(name, &mut rest),
            "extractvalue" | "insertvalue" => self.aggregate(name, &mut rest).map(Some),
            "freeze" => {
                let (ty, value) = self.typed(&mut rest)?;
                self.checked(Opcode::Bitcast, modelled(name, &ty)?, &[value], Flags::FROZEN).map(Some)
            }
            _ => {
                let value = self.computation(cursor)?;
                if cursor.peek().kind == Kind::End { Ok(Some(value)) } else { cursor.unexpected("the end of the line") }
            }
        }
    }

    /// An instruction that is pure, or the same as a constant expression, whose operands are in parentheses.
    pub fn computation(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        let name = cursor.take().text;
        let flags = flags(cursor);
        let is_constant = cursor.eat("(");
        let value = match (name, simple_opcode(name)) {
            (_, Some(opcode)) if opcode.is_conversion() => self.conversion(name, opcode, flags, cursor),
            (_, Some(opcode)) => self.operation(name, opcode, flags, cursor),
            ("icmp" | "fcmp", _) => {
                comparison(name, cursor).and_then(|opcode| self.operation(name, opcode, flags, cursor))
            }
            ("getelementptr", _) => self.element_pointer(flags, cursor),
            _ => unsupported(format!("the instruction `{name}`")),
        }?;
        if is_constant { cursor.expect(")").map(|()| value) } else { Ok(value) }
    }

    /// Applies `opcode`, if the types suit it.
    pub fn checked(&mut self, opcode: Opcode, ty: Type, args: &[ValueId], flags: Flags) -> Parsed<ValueId> {
        let types: SmallVec<[Type; 3]> = args.iter().map(|&arg| self.code.type_of(arg)).collect();
        if opcode.accepts(ty, &types) {
            Ok(self.code.flagged(opcode, ty, args, flags))
        } else {
            invalid("the types of these operands do not suit the instruction")
        }
    }

    fn operation(&mut self, name: &str, opcode: Opcode, flags: Flags, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        let (ty, first) = self.typed(cursor)?;
        let first_type = modelled(name, &ty)?;
        let mut args: SmallVec<[ValueId; 3]> = smallvec::smallvec![first];
        let each_has_type = self.constant_depth > 0 || opcode.arity() == 3 || opcode == Opcode::ExtractLane;
        for _ in 1..opcode.arity() {
            args.push(if each_has_type {
                self.next_typed(cursor).and_then(|(ty, value)| modelled(name, &ty).map(|_| value))?
            } else {
                cursor.expect(",").and_then(|()| self.operand(cursor, &ty))?
            });
        }
        let result = match opcode {
            Opcode::ICmp(_) | Opcode::FCmp(_) => Type::BOOL.with_lanes(first_type.lanes),
            Opcode::Select => self.code.type_of(args[1]),
            Opcode::ExtractLane => first_type.with_lanes(1),
            Opcode::Shuffle => first_type.with_lanes(self.code.type_of(args[2]).lanes),
            _ => first_type,
        };
        let value = self.checked(opcode, result, &args, flags)?;
        if opcode == Opcode::Select && self.code.function[value].block.is_some() {
            self.code.function[value].odds = self.odds();
        }
        Ok(value)
    }

    fn conversion(&mut self, name: &str, opcode: Opcode, flags: Flags, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        let (from, mut value) = self.typed(cursor)?;
        cursor.expect("to")?;
        let (from, to) = (modelled(name, &from)?, modelled(name, &self.context.types.parse(cursor)?)?);
        let address = self.code.layout.offset().with_lanes(from.lanes);
        match name {
            "ptrtoint" | "ptrtoaddr" if to.is_int() && to.lanes == from.lanes => {
                value = self.checked(opcode, address, &[value], flags)?;
                return Ok(self.code.resize(value, to, Opcode::ZExt));
            }
            "inttoptr" if from.is_int() => value = self.code.resize(value, address, Opcode::ZExt),
            "bitcast" if from.lanes != to.lanes && self.code.layout.big_endian => {
                return unsupported("a big-endian vector `bitcast`");
            }
            _ => {}
        }
        self.checked(opcode, to, &[value], flags)
    }

    fn element_pointer(&mut self, flags: Flags, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        if self.context.index.layout.has_narrow_indices {
            return unsupported("`getelementptr` with indices narrower than pointers");
        }
        let source = self.context.types.parse(cursor)?;
        let (pointer, mut address) = self.next_typed(cursor)?;
        let (pointer, offset) = (modelled("getelementptr", &pointer)?, self.code.layout.offset());
        let scaling = (flags & Flags::NUW) | if flags.contains(Flags::INBOUNDS) { Flags::NSW } else { Flags::empty() };
        let mut inside: Option<&Ty> = None;
        while cursor.peek().kind == Kind::Comma {
            let index = self.next_typed(cursor)?.1;
            let index_type = self.code.type_of(index);
            if pointer.is_vector() || !index_type.is_scalar_int() {
                return unsupported("`getelementptr` on vectors");
            }
            let (element, bytes) = match inside.map(|ty| &ty.shape) {
                Some(Shape::Struct(fields)) => {
                    let field =
                        self.code.function.as_int(index).and_then(|index| fields.get(usize::try_from(index).ok()?));
                    let Some((field, start)) = field else { return invalid("this index names no field") };
                    (field, self.code.function.int(offset, (*start).into()))
                }
                Some(Shape::Array(element, _) | Shape::Vector(element)) => {
                    (&**element, self.scaled(index, element, scaling)?)
                }
                Some(_) => return invalid("this index goes into a type that has no parts"),
                None => (&source, self.scaled(index, &source, scaling)?),
            };
            inside = Some(element);
            if self.code.function.as_int(bytes) != Some(0) {
                address = self.checked(Opcode::PtrAdd, pointer, &[address, bytes], flags)?;
            }
        }
        Ok(address)
    }

    /// The offset in bytes of element `index`.
    fn scaled(&mut self, index: ValueId, element: &Ty, flags: Flags) -> Parsed<ValueId> {
        let Some(size) = element.size else { return unsupported(format!("`getelementptr` on {}", element.describe())) };
        let ty = self.code.layout.offset();
        let index = self.code.resize(index, ty, Opcode::SExt);
        let factor = self.code.function.int(ty, size.into());
        Ok(if size == 1 { index } else { self.code.flagged(Opcode::Mul, ty, &[index, factor], flags) })
    }

    fn access(&mut self, name: &str, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        if cursor.eat("atomic") {
            return unsupported(format!("an atomic `{name}`"));
        }
        let volatile = cursor.eat("volatile");
        let access = Access { volatile, tag: self.attached.tbaa.and_then(|node| self.context.metadata.tag(node)) };
        let ty = self.context.types.parse(cursor)?;
        let stored = (name == "store").then(|| self.operand(cursor, &ty)).transpose()?;
        let (pointer, address) = self.next_typed(cursor)?;
        modelled(name, &pointer)?;
        if modelled(name, &ty)?.is_vector() && !ty.ir.bits().is_multiple_of(8) || ty.is_aggregate() {
            return unsupported(format!("`{name}` on {}", ty.describe()));
        }
        let value = self.code.push(match stored {
            Some(value) => Inst::new(Op::Store(access), Type::VOID, &[address, value]),
            None => Inst::new(Op::Load(access), ty.ir, &[address]),
        });
        self.access_groups.extend(self.attached.access_groups.map(|node| (value, node)));
        Ok(value)
    }

    fn phi(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        flags(cursor);
        let ty = self.context.types.parse(cursor)?;
        let mut incoming: SmallVec<[_; 4]> = SmallVec::new();
        while cursor.eat("[") {
            let value = self.required_operand(cursor, &ty)?;
            cursor.expect(",")?;
            incoming.push((self.label(cursor.name(Kind::Local, "a label")?).block, value));
            cursor.expect("]")?;
            cursor.eat(",");
        }
        // A `switch` with several cases for one block is listed once for each.
        incoming.sort_by_key(|&(from, _)| from);
        incoming.dedup();
        let (blocks, args) = incoming.into_iter().unzip();
        Ok(self.code.push(Inst { args, ..Inst::new(Op::Phi(blocks), ty.ir, &[]) }))
    }

    fn alloca(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        let element = self.context.types.parse(cursor)?;
        let count = match cursor.0.get(1) {
            Some(&next) if starts_type(next) => self.next_typed(cursor)?.1,
            _ => self.code.function.int(Type::I32, 1),
        };
        if !self.code.type_of(count).is_scalar_int() || cursor.0.iter().any(|token| token.text == "addrspace") {
            return unsupported("this `alloca`");
        }
        let count = self.code.resize(count, self.code.layout.offset(), Opcode::ZExt);
        let bytes = self.scaled(count, &element, Flags::empty())?;
        Ok(self.code.push(Inst::new(Op::Alloca, self.code.layout.pointer(), &[bytes])))
    }
}
