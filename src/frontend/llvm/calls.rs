//! Calls.

use smallvec::SmallVec;

use super::instructions::flags;
use super::operands::starts_operand;
use super::reader::Reader;
use super::tokens::{Cursor, Kind};
use super::types::skip_to_type;
use super::{Parsed, readable_name, unsupported};
use crate::ir::{BulkOp, Callee, Type, ValueId};

/// The families of intrinsics that have no effect on what a program computes.
const MARKERS: [&str; 11] = [
    "llvm.lifetime.",
    "llvm.dbg.",
    "llvm.assume",
    "llvm.experimental.noalias.",
    "llvm.stacksave",
    "llvm.stackrestore",
    "llvm.prefetch",
    "llvm.invariant.",
    "llvm.sideeffect",
    "llvm.donothing",
    "llvm.fake.use",
];

impl<'a> Reader<'_, 'a> {
    pub fn call(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<Option<ValueId>> {
        cursor.eat("call");
        let flags = flags(cursor);
        skip_to_type(cursor);
        let ty = self.context.types.parse(cursor)?;
        if cursor.peek().text == "(" {
            cursor.skip();
        }
        let callee = cursor.take();
        let name = match callee.kind {
            Kind::Global => callee.name(),
            Kind::Local => {
                let args = self.arguments(cursor)?.0;
                return Ok(Some(self.code.call(Callee::Opaque("(a function pointer)".into()), ty.ir, &args)));
            }
            _ if callee.text == "asm" => return unsupported("inline assembly"),
            _ => return unsupported("a call through a constant expression"),
        };
        if MARKERS.iter().any(|marker| name.starts_with(marker)) {
            return Ok((ty.ir != Type::VOID).then(|| self.code.function.int(ty.ir, 0)));
        }
        let (args, by_value) = self.arguments(cursor)?;
        let callee = match (name.strip_prefix("llvm."), self.context.index.functions.get(name)) {
            (Some(intrinsic), _) => return self.intrinsic(intrinsic, &ty, &args, flags),
            (None, Some(_)) if by_value => return unsupported(format!("a call to `{name}` that copies a structure")),
            (None, Some(&id)) => Callee::Defined(id),
            // Older versions of clang leave these as calls when they do not optimise.
            (None, None) if matches!(name, "abs" | "labs" | "llabs") && args.len() == 1 => {
                return self.intrinsic("abs", &ty, &args, flags);
            }
            (None, None) if let (Some(op), Ok(args)) = (BulkOp::named(name), args[..].try_into()) => {
                return self.bulk_memory(op, args).map(|()| Some(args[0]));
            }
            (None, None) => match self.math(name, ty.ir, &args, flags) {
                Some(result) => return Ok(Some(result)),
                None => Callee::External(readable_name(name).into()),
            },
        };
        Ok(Some(self.code.call(callee, ty.ir, &args)))
    }

    /// The arguments, and whether one is a pointer to a structure that the callee gets a copy of.
    fn arguments(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<(SmallVec<[ValueId; 8]>, bool)> {
        let (mut args, mut by_value) = (SmallVec::new(), false);
        cursor.expect("(")?;
        cursor.list(|cursor| {
            if cursor.peek().text == "metadata" || cursor.peek().text == "." {
                return unsupported("a call with metadata or forwarded arguments");
            }
            let ty = self.context.types.parse(cursor)?;
            while !starts_operand(cursor.peek()) {
                by_value |= cursor.peek().text == "byval";
                cursor.skip_attribute();
            }
            self.operand(cursor, &ty).map(|value| args.push(value))
        })?;
        Ok((args, by_value))
    }
}
