//! Declarators: the pointers, arrays and functions that are derived from a declaration's base type.

use std::rc::Rc;

use lang_c::ast::{
    ArrayDeclarator, ArraySize, Declarator, DeclaratorKind, DerivedDeclarator, ParameterDeclaration, PointerQualifier,
};
use lang_c::span::Node;

use super::specifiers::{Attributes, Specifiers, qualify};
use super::{Lowered, Lowerer, Place, Symbol, invalid};
use crate::frontend::c::ctype::{CType, Int, Kind, LAYOUT, Length, Signature};

/// The deepest that types may nest, through pointers, arrays, functions and structures.
const MAX_TYPE_DEPTH: usize = 1000;

/// What one declarator declares.
pub(super) struct Declared<'a> {
    pub name: Option<&'a str>,
    pub ty: CType,
    pub attributes: Attributes,
    /// The last derivation: for a function, its parameter list.
    pub outermost: Option<&'a DerivedDeclarator>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn declarator(
        &mut self,
        base: &Specifiers,
        mut next: Option<&'a Node<Declarator>>,
    ) -> Lowered<Declared<'a>> {
        let mut declared =
            Declared { name: None, ty: base.ty.clone(), attributes: base.attributes.clone(), outermost: None };
        while let Some(Node { node: declarator, .. }) = next.take() {
            self.attributes(&declarator.extensions, &mut declared.attributes)?;
            // Prefixes bind looser than suffixes, and the suffix next to the name binds tightest.
            let (prefixes, suffixes): (Vec<_>, Vec<_>) =
                declarator.derived.iter().partition(|derived| matches!(derived.node, DerivedDeclarator::Pointer(_)));
            for derived in prefixes.into_iter().chain(suffixes.into_iter().rev()) {
                declared.ty = self.derive(declared.ty, &derived.node, &mut declared.attributes)?;
                check_depth(&declared.ty)?;
                declared.outermost = Some(&derived.node);
            }
            match &declarator.kind.node {
                DeclaratorKind::Abstract => {}
                DeclaratorKind::Identifier(name) => declared.name = Some(&name.node.name),
                DeclaratorKind::Declarator(inner) => next = Some(inner),
            }
        }
        declared.ty = declared.attributes.apply(declared.ty);
        Ok(declared)
    }

    fn derive(&mut self, ty: CType, derived: &'a DerivedDeclarator, attributes: &mut Attributes) -> Lowered<CType> {
        Ok(match derived {
            DerivedDeclarator::Pointer(qualifiers) | DerivedDeclarator::Block(qualifiers) => {
                let mut written = Vec::new();
                for qualifier in qualifiers {
                    match &qualifier.node {
                        PointerQualifier::TypeQualifier(qualifier) => written.push(qualifier),
                        PointerQualifier::Extension(list) => self.attributes(list, attributes)?,
                    }
                }
                qualify(ty.pointer_to(), written)
            }
            DerivedDeclarator::Array(array) => Kind::Array(Rc::new(ty), self.length(&array.node)?).into(),
            DerivedDeclarator::KRFunction(_) => Kind::Function(Signature::new(ty, Vec::new())).into(),
            DerivedDeclarator::Function(function) => {
                let (depth, lengths) = (self.scopes.open(), self.frame.lengths.len());
                let params = self.unevaluated(|this| this.prototype(&function.node.parameters));
                self.scopes.close_to(depth);
                self.frame.lengths.truncate(lengths);
                Kind::Function(Signature::new(ty, params?)).into()
            }
        })
    }

    fn length(&mut self, array: &'a ArrayDeclarator) -> Lowered<Length> {
        let (ArraySize::VariableExpression(count) | ArraySize::StaticExpression(count)) = &array.size else {
            return Ok(Length::Unknown);
        };
        let count = self.value(count)?;
        let count = self.convert(count, &Int::SIZE.into())?.id;
        match self.code().function.as_int(count) {
            Some(..0) => invalid("the size of this array is negative"),
            Some(count) => Ok(Length::Fixed(count as u64)),
            None => {
                self.frame.lengths.push(count);
                Ok(Length::Variable(self.frame.lengths.len() - 1))
            }
        }
    }

    /// The types of a prototype's parameters, each of which may give the length of a later one.
    fn prototype(&mut self, parameters: &'a [Node<ParameterDeclaration>]) -> Lowered<Vec<CType>> {
        let mut types = Vec::new();
        for parameter in parameters {
            let Declared { name, ty, .. } = self.parameter(&parameter.node)?;
            let nowhere = self.code().function.int(LAYOUT.pointer(), 0);
            if let Some(name) = name {
                self.scopes.declare(name, Symbol::Local(Place::new(nowhere, ty.clone())));
            }
            types.extend((ty.kind != Kind::Void).then_some(ty));
        }
        Ok(types)
    }

    pub(super) fn parameter(&mut self, parameter: &'a ParameterDeclaration) -> Lowered<Declared<'a>> {
        let specifiers = self.specifiers(&parameter.specifiers)?;
        Ok(self.declarator(&specifiers, parameter.declarator.as_ref())?.decayed())
    }
}

pub(super) fn check_depth(ty: &CType) -> Lowered<()> {
    if ty.depth() > MAX_TYPE_DEPTH {
        return invalid(format!("types nest deeper than the limit of {MAX_TYPE_DEPTH}"));
    }
    Ok(())
}

impl Declared<'_> {
    /// As a parameter: an array or a function is really a pointer.
    pub fn decayed(mut self) -> Self {
        self.ty = match (&self.ty.kind, self.outermost) {
            (Kind::Array(element, _), Some(DerivedDeclarator::Array(array))) => {
                qualify(Kind::Pointer(element.clone()).into(), &array.node.qualifiers)
            }
            (Kind::Array(element, _), _) => Kind::Pointer(element.clone()).into(),
            (Kind::Function(_), _) => self.ty.pointer_to(),
            _ => self.ty,
        };
        self
    }
}
