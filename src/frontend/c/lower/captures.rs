//! The variables that a loop takes with it when it is lowered on its own.

use indexmap::IndexSet;
use lang_c::ast::{Expression, FunctionDefinition, Identifier, Statement, UnaryOperator, UnaryOperatorExpression};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lowerer, Place, Symbol};
use crate::frontend::c::ctype::Qualifiers;
use crate::frontend::c::tokens::tokens;

/// How many of the first and of the latest variables a loop takes though it does not name them. The ones that it
/// names may be computed from those, as a row's length is from a parameter.
const BYSTANDERS: usize = 32;

/// How a function uses its names, in any scope.
#[derive(Default)]
pub(super) struct Uses<'a> {
    address_taken: FxHashSet<&'a str>,
    last_offsets: FxHashMap<&'a str, usize>,
    has_goto: bool,
}

impl<'a> Uses<'a> {
    pub fn of(function: &'a Node<FunctionDefinition>) -> Uses<'a> {
        let mut uses = Uses::default();
        uses.visit_function_definition(&function.node, &function.span);
        uses
    }
}

impl<'a> Visit<'a> for Uses<'a> {
    fn visit_identifier(&mut self, identifier: &'a Identifier, span: &'a Span) {
        let last = self.last_offsets.entry(&identifier.name).or_default();
        *last = span.start.max(*last);
    }

    fn visit_unary_operator_expression(&mut self, unary: &'a UnaryOperatorExpression, span: &'a Span) {
        if let (UnaryOperator::Address, Expression::Identifier(name)) = (&unary.operator.node, &unary.operand.node) {
            self.address_taken.insert(&name.node.name);
        }
        visit::visit_unary_operator_expression(self, unary, span);
    }

    fn visit_statement(&mut self, statement: &'a Statement, span: &'a Span) {
        self.has_goto |= matches!(statement, Statement::Goto(_));
        visit::visit_statement(self, statement, span);
    }
}

/// A local variable that is in scope.
pub(super) struct Capture {
    pub name: String,
    pub place: Place,
    /// Whether it is passed in and out by value. Any other is reached through its address.
    pub by_value: bool,
    pub may_be_read_later: bool,
}

impl Capture {
    /// The C expression that passes it.
    pub fn argument(&self) -> String {
        format!("{}{}", if self.by_value { "" } else { "&" }, self.name)
    }
}

impl Lowerer<'_> {
    /// The variables for the loop at `span`.
    pub(super) fn captures(&self, uses: &Uses, span: Span) -> Vec<Capture> {
        let may_go_back = uses.has_goto || self.frame.loop_depth > 0;
        let capture = |name: &str| {
            let Some(Symbol::Local(place)) = self.scopes.get(name).filter(|_| !name.is_empty()) else { return None };
            let by_value =
                place.ty.is_scalar() && !place.ty.is(Qualifiers::VOLATILE) && !uses.address_taken.contains(name);
            let may_be_read_later = may_go_back || uses.last_offsets.get(name).is_none_or(|&last| last >= span.end);
            Some(Capture { name: name.into(), place: place.clone(), by_value, may_be_read_later })
        };
        let first = self.scopes.local_names().take(BYSTANDERS);
        let latest: Vec<&str> = self.scopes.local_names().rev().take(BYSTANDERS).collect();
        let named = tokens(self.text.code.get(span.start..span.end).unwrap_or_default()).map(|token| token.text);
        let names: IndexSet<&str> = first.chain(latest.into_iter().rev()).chain(named).collect();
        names.into_iter().filter_map(capture).collect()
    }
}
