//! Function definitions, lowered on demand. A structure is passed by its address, and returned through a hidden one.

use lang_c::ast::{DerivedDeclarator, FunctionDefinition, StorageClassSpecifier};
use lang_c::span::Node;

use super::{Frame, Lowered, Lowerer, Place, Symbol, Value, invalid, unsupported};
use crate::frontend::c::ctype::{CType, Int, Kind, LAYOUT, Qualifiers};
use crate::frontend::source::unreadable_function;
use crate::ir::{Function, FunctionId, Terminator, Type, verify};

/// A function that has a body in this file or a header.
#[derive(Clone)]
pub(super) struct Definition<'a> {
    syntax: &'a Node<FunctionDefinition>,
    parameters: &'a DerivedDeclarator,
    result: CType,
    /// Set once it is needed.
    id: Option<FunctionId>,
}

/// The IR type that a function returns.
pub(super) fn returned_type(result: &CType) -> Type {
    if result.is_aggregate() { Type::VOID } else { result.ir() }
}

impl<'a> Lowerer<'a> {
    pub(super) fn declare_function(&mut self, syntax: &'a Node<FunctionDefinition>) -> Lowered<()> {
        let specifiers = self.specifiers(&syntax.node.specifiers)?;
        let declared = self.declarator(&specifiers, Some(&syntax.node.declarator))?;
        let (Some(name), Kind::Function(signature), Some(parameters)) =
            (declared.name, &declared.ty.kind, declared.outermost)
        else {
            return invalid("only a function can have a body");
        };
        let definition = Definition { syntax, parameters, result: signature.result.clone(), id: None };
        if self.definitions.insert(name, definition).is_some_and(|earlier| earlier.id.is_some()) {
            return invalid(format!("`{name}` is defined twice"));
        }
        self.scopes.declare(name, Symbol::Function(declared.ty));
        if declared.attributes.rebindable {
            self.dialect.rebindable.insert(name.into());
        }
        let line = self.text.line_at(syntax.node.declarator.span.start);
        let is_helper =
            specifiers.storage == Some(StorageClassSpecifier::Static) || self.text.is_in_system_header(line);
        if line.is_in_input() || !is_helper {
            self.function_id(name);
        }
        Ok(())
    }

    /// The id of the function `name`, if it has a body, which is then lowered in its turn.
    pub(super) fn function_id(&mut self, name: &str) -> Option<FunctionId> {
        let name = *self.definitions.get_key_value(name)?.0;
        Some(*self.definitions.get_mut(name)?.id.get_or_insert_with(|| {
            let id = self.source.module.functions.push(Function::new(name, Type::VOID));
            self.pending.push((id, name));
            id
        }))
    }

    pub(super) fn define_function(&mut self, id: FunctionId, name: &'a str) {
        let definition = self.definitions[name].clone();
        let start = self.text.line_at(definition.syntax.node.declarator.span.start);
        let mut function = Function::new(name, returned_type(&definition.result));
        function.line = start.number;
        function.file = self.text.header_of(start).map(Into::into);
        self.frame = Frame::new(function, definition.result.clone());
        self.locate(definition.syntax.span);
        if let Some(outliner) = &mut self.outliner {
            outliner.start_function(id, definition.syntax);
        }
        self.scopes.open();
        let outcome = self.parameters(&definition).and_then(|()| self.function_body(&definition.syntax.node));
        self.scopes.close_to(0);
        let Frame { code, views, .. } = std::mem::replace(&mut self.frame, Frame::scratch());
        let mut function = code.function;
        if views.are_mixed {
            let drafts = self.outliner.iter_mut().flat_map(|outliner| &mut outliner.drafts).rev();
            let nests = drafts.take_while(|draft| draft.owner == id).filter_map(|draft| draft.function.as_mut());
            nests.chain([&mut function]).for_each(Function::drop_type_tags);
        }
        self.source.module.functions[id] = if outcome.is_ok() { function } else { unreadable_function(name) };
        self.report(outcome);
    }

    fn function_body(&mut self, syntax: &'a FunctionDefinition) -> Lowered<()> {
        self.statement(&syntax.statement)?;
        self.return_nothing();
        match self.frame.jumps.undefined_labels().next() {
            Some((label, _)) => invalid(format!("there is no label `{label}`")),
            // A jump into the scope of a variable-length array, for one, leaves a value without its definition.
            None => verify(&self.frame.code.function)
                .or_else(|_| unsupported("the way in which this function reaches an array's length")),
        }
    }

    /// Returns, with zero if a value is due.
    pub(super) fn return_nothing(&mut self) {
        let code = self.code();
        let zero = (code.function.result != Type::VOID).then(|| code.function.int(code.function.result, 0));
        code.finish(Terminator::Return(zero));
    }

    fn parameters(&mut self, definition: &Definition<'a>) -> Lowered<()> {
        if definition.result.is_aggregate() {
            self.frame.result_address = Some(self.code().function.add_param(LAYOUT.pointer()));
        }
        match definition.parameters {
            DerivedDeclarator::Function(prototype) => prototype.node.parameters.iter().try_for_each(|parameter| {
                let declared = self.parameter(&parameter.node)?;
                self.bind_parameter(declared.name.unwrap_or_default(), declared.ty.clone(), declared.ty)
            }),
            DerivedDeclarator::KRFunction(names) => {
                let mut declared = Vec::new();
                for declaration in &definition.syntax.node.declarations {
                    let specifiers = self.specifiers(&declaration.node.specifiers)?;
                    for item in &declaration.node.declarators {
                        declared.push(self.declarator(&specifiers, Some(&item.node.declarator))?.decayed());
                    }
                }
                names.iter().try_for_each(|Node { node: parameter, .. }| {
                    let found = declared.iter().find(|declared| declared.name == Some(&parameter.name));
                    let ty = found.map_or(Int::INT.into(), |declared| declared.ty.clone());
                    self.bind_parameter(&parameter.name, super::calls::default_promotion(&ty), ty)
                })
            }
            _ => Ok(()),
        }
    }

    /// Adds a parameter that arrives as `passed`, and a variable of type `ty` that holds it.
    fn bind_parameter(&mut self, name: &str, passed: CType, ty: CType) -> Lowered<()> {
        if ty.kind == Kind::Void {
            return Ok(());
        }
        let function = &mut self.code().function;
        let id = function.add_param(passed.ir());
        function[id].name = Some(name.into());
        let index = function.params.len() - 1;
        function.params[index].noalias = ty.is(Qualifiers::RESTRICT);
        let bytes = function.int(LAYOUT.offset(), ty.extent().map_or(0, |extent| extent.size).into());
        let place = Place::new(self.allocate(bytes, Some(name)), ty);
        if place.ty.extent().is_ok() {
            self.store(&place, Value { id, ty: passed })?;
        }
        self.scopes.declare(name, Symbol::Local(place));
        Ok(())
    }
}
