//! Calls.

use lang_c::ast::{CallExpression, Expression};
use lang_c::span::Node;

use super::functions::returned_type;
use super::{Lowered, Lowerer, Symbol, Value, invalid};
use crate::frontend::c::ctype::{CType, Int, Kind, Signature};
use crate::ir::{Callee, Terminator, Type};

/// The library's functions that never return, so that a failed assertion leaves its loop.
const NO_RETURN: [&str; 6] = ["abort", "exit", "_Exit", "__assert_fail", "__builtin_trap", "__builtin_unreachable"];

/// The type in which an argument is passed where no prototype says.
pub(super) fn default_promotion(ty: &CType) -> CType {
    if matches!(ty.kind, Kind::Float(_)) { Kind::Float(Type::F64).into() } else { ty.promoted() }
}

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, call: &'a Node<CallExpression>) -> Lowered<Value> {
        let CallExpression { callee, arguments } = &call.node;
        let name = match &callee.node {
            Expression::Identifier(name) => Some(name.node.name.as_str()),
            _ => None,
        };
        let (name, ty) = match name.map(|name| (name, self.scopes.get(name))) {
            Some((name, Some(Symbol::Function(ty)))) => (Some(name), Some(ty.clone())),
            Some((name, None)) => (Some(name), None),
            _ => (None, self.value(callee)?.ty.pointee().cloned().or(Some(Kind::Void.into()))),
        };
        let signature = match ty.map(|ty| ty.kind) {
            Some(Kind::Function(signature)) => signature,
            Some(_) => return invalid("this is not a function"),
            None => Signature::new(Int::INT.into(), Vec::new()),
        };
        let values =
            |this: &mut Self| arguments.iter().map(|argument| this.value(argument)).collect::<Lowered<Vec<_>>>();
        let only_looks = matches!(name, Some("__builtin_constant_p" | "__builtin_assume"));
        let args = if only_looks { self.unevaluated(values) } else { values(self) }?;
        self.locate(call.span);
        let defined = name.and_then(|name| self.function_id(name));
        if let Some(name) = name.filter(|_| defined.is_none())
            && let Some(result) = self.builtin(name, &args)?
        {
            return Ok(result);
        }
        let moves_structure = signature.result.is_aggregate() || args.iter().any(|arg| arg.ty.is_aggregate());
        let callee = match (defined, name) {
            (Some(id), Some(name)) if !self.dialect.rebindable.contains(name) => Callee::Defined(id),
            (_, Some(name)) if moves_structure => Callee::Opaque(format!("{name} (with a structure)").into()),
            (_, Some(name)) => Callee::External(name.into()),
            (_, None) => Callee::Opaque("(a function pointer)".into()),
        };
        let result = self.pass(callee, &signature, args)?;
        if defined.is_none() && name.is_some_and(|name| NO_RETURN.contains(&name)) {
            let dead = self.new_block();
            self.leave(Terminator::Unreachable, dead);
        }
        Ok(result)
    }

    fn pass(&mut self, callee: Callee, signature: &Signature, args: Vec<Value>) -> Lowered<Value> {
        if args.len() < signature.params.len() {
            return invalid("this call has too few arguments");
        }
        let ty = signature.result.clone();
        ty.extent()?;
        let hidden = if ty.is_aggregate() { Some(self.temporary(ty.clone())?.address) } else { None };
        let mut passed = Vec::from_iter(hidden);
        for (index, arg) in args.into_iter().enumerate() {
            let param = signature.params.get(index).cloned().unwrap_or_else(|| default_promotion(&arg.ty));
            passed.push(self.convert(arg, &param)?.id);
        }
        let id = self.code().call(callee, returned_type(&ty), &passed);
        Ok(Value { id: hidden.unwrap_or(id), ty })
    }
}
