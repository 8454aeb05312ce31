//! Statements and the jumps between them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use lang_c::ast::{
    BlockItem, Expression, ForInitializer, IfStatement, Label, LabeledStatement, Statement, SwitchStatement,
};
use lang_c::span::{Node, Span};

use super::{Lowered, Lowerer, Place, invalid, unsupported};
use crate::frontend::c::ctype::Kind;
use crate::frontend::c::snippet::Advice;
use crate::frontend::source::Case;
use crate::ir::{BlockId, Odds, SourceLoop, Terminator, Type};

/// The deepest that loops may nest.
const MAX_LOOP_DEPTH: u32 = 200;

/// Where each kind of jump goes from here.
#[derive(Default)]
pub(super) struct Jumps {
    on_break: Option<BlockId>,
    on_continue: Option<BlockId>,
    switch: Option<Switch>,
    labels: BTreeMap<String, Target>,
}

/// Where a label is.
struct Target {
    block: BlockId,
    /// Whether the label has been seen, and not just jumped to.
    is_defined: bool,
}

impl Jumps {
    /// The labels that were jumped to and not seen.
    pub fn undefined_labels(&self) -> impl Iterator<Item = (&str, BlockId)> {
        self.labels.iter().filter(|(_, target)| !target.is_defined).map(|(name, target)| (name.as_str(), target.block))
    }
}

#[derive(Default)]
struct Switch {
    cases: Vec<Case>,
    default: Option<BlockId>,
}

/// The parts of any of the three kinds of loop.
struct LoopSyntax<'a> {
    test_before: Option<&'a Node<Expression>>,
    body: &'a Node<Statement>,
    step: Option<&'a Node<Expression>>,
    test_after: Option<&'a Node<Expression>>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn statement(&mut self, statement: &'a Node<Statement>) -> Lowered<()> {
        // The arrays that it declares end with it, and their lengths may not be computed on other paths.
        let lengths = self.frame.lengths.len();
        let outcome = self.statement_by_kind(statement);
        self.frame.lengths.truncate(lengths);
        outcome
    }

    fn statement_by_kind(&mut self, statement: &'a Node<Statement>) -> Lowered<()> {
        self.locate(statement.span);
        match &statement.node {
            Statement::Compound(items) => self.compound(items),
            Statement::Expression(expression) => expression.iter().try_for_each(|expression| self.effect(expression)),
            Statement::If(syntax) => self.if_statement(&syntax.node),
            Statement::Switch(syntax) => self.switch(&syntax.node),
            Statement::While(_) | Statement::DoWhile(_) | Statement::For(_) => self.loop_and_nest(statement),
            Statement::Labeled(syntax) => self.labeled(&syntax.node),
            Statement::Goto(label) => {
                let target = self.label(&label.node.name).block;
                self.jump(Some(target))
            }
            Statement::Continue => self.jump(self.frame.jumps.on_continue),
            Statement::Break => self.jump(self.frame.jumps.on_break),
            Statement::Return(result) => self.return_statement(result.as_deref()),
            Statement::Asm(_) => self.recover(statement.span, Type::VOID, |_| unsupported("inline assembly")).map(drop),
        }
    }

    fn compound(&mut self, items: &'a [Node<BlockItem>]) -> Lowered<()> {
        let depth = self.scopes.open();
        self.block_items(items)?;
        self.scopes.close_to(depth);
        Ok(())
    }

    pub(super) fn block_items(&mut self, items: &'a [Node<BlockItem>]) -> Lowered<()> {
        for item in items {
            match &item.node {
                BlockItem::Statement(statement) => self.statement(statement)?,
                BlockItem::Declaration(declaration) => self.declaration(declaration)?,
                BlockItem::StaticAssert(_) => {}
            }
        }
        Ok(())
    }

    fn effect(&mut self, expression: &'a Node<Expression>) -> Lowered<()> {
        self.recover(expression.span, Type::VOID, |this| this.value(expression).map(drop)).map(drop)
    }

    /// Ends the current block with a branch on the condition of a statement.
    fn test(&mut self, condition: &'a Node<Expression>, targets: [BlockId; 2]) -> Lowered<()> {
        let lower = |this: &mut Self| this.branch_on(condition, targets, Odds::Unknown).map(drop);
        if let Some(stand_in) = self.recover(condition.span, Type::BOOL, lower)? {
            self.code().branch(stand_in, targets, Odds::Unknown);
        }
        Ok(())
    }

    fn if_statement(&mut self, syntax: &'a IfStatement) -> Lowered<()> {
        let [then, otherwise, join] = [(); 3].map(|()| self.new_block());
        self.test(&syntax.condition, [then, otherwise])?;
        self.code().block = then;
        self.statement(&syntax.then_statement)?;
        self.leave(Terminator::Jump(join), otherwise);
        syntax.else_statement.iter().try_for_each(|statement| self.statement(statement))?;
        self.enter(join);
        Ok(())
    }

    pub(super) fn loop_statement(&mut self, statement: &'a Node<Statement>) -> Lowered<()> {
        let depth = self.scopes.open();
        let bare = |body| LoopSyntax { test_before: None, body, step: None, test_after: None };
        let syntax = match &statement.node {
            Statement::While(Node { node, .. }) => {
                LoopSyntax { test_before: Some(&node.expression), ..bare(&node.statement) }
            }
            Statement::DoWhile(Node { node, .. }) => {
                LoopSyntax { test_after: Some(&node.expression), ..bare(&node.statement) }
            }
            Statement::For(Node { node, .. }) => {
                match &node.initializer.node {
                    ForInitializer::Expression(expression) => self.effect(expression)?,
                    ForInitializer::Declaration(declaration) => self.declaration(declaration)?,
                    ForInitializer::Empty | ForInitializer::StaticAssert(_) => {}
                }
                LoopSyntax {
                    test_before: node.condition.as_deref(),
                    step: node.step.as_deref(),
                    ..bare(&node.statement)
                }
            }
            _ => bare(statement),
        };
        self.repeat(statement.span, &syntax)?;
        self.scopes.close_to(depth);
        Ok(())
    }

    fn repeat(&mut self, span: Span, syntax: &LoopSyntax<'a>) -> Lowered<()> {
        if self.frame.loop_depth == MAX_LOOP_DEPTH {
            return invalid(format!("loops nest deeper than the limit of {MAX_LOOP_DEPTH}"));
        }
        let [header, body, latch, exit] = [(); 4].map(|()| self.new_block());
        let (hints, ignored) = self.pragmas.loop_hints(span.start);
        ignored.into_iter().for_each(|pragma| self.note(pragma.offset, pragma.why, Advice::None));
        self.code().function[header].source_loop =
            Some(SourceLoop { line: self.text.line_at(span.start).number, hints, ..SourceLoop::default() });
        self.frame.loop_depth += 1;
        self.enter(header);
        self.code().finish(Terminator::Jump(body));
        syntax.test_before.map_or(Ok(()), |condition| self.test(condition, [body, exit]))?;
        self.code().block = body;
        let outer = (self.frame.jumps.on_break.replace(exit), self.frame.jumps.on_continue.replace(latch));
        self.statement(syntax.body)?;
        (self.frame.jumps.on_break, self.frame.jumps.on_continue) = outer;
        self.enter(latch);
        syntax.step.map_or(Ok(()), |step| self.effect(step))?;
        self.code().finish(Terminator::Jump(header));
        syntax.test_after.map_or(Ok(()), |condition| self.test(condition, [header, exit]))?;
        self.code().block = exit;
        self.frame.loop_depth -= 1;
        Ok(())
    }

    fn switch(&mut self, syntax: &'a SwitchStatement) -> Lowered<()> {
        let mut chosen = None;
        let stand_in = self.recover(syntax.expression.span, Type::I64, |this| {
            let value = this.value(&syntax.expression)?;
            chosen = Some(this.promote_integer(value)?.id);
            Ok(())
        })?;
        let [dispatch, dead, exit] = [(); 3].map(|()| self.new_block());
        self.leave(Terminator::Jump(dispatch), dead);
        let outer = (self.frame.jumps.on_break.replace(exit), self.frame.jumps.switch.replace(Switch::default()));
        self.statement(&syntax.statement)?;
        self.frame.jumps.on_break = outer.0;
        let Switch { cases, default } = std::mem::replace(&mut self.frame.jumps.switch, outer.1).unwrap_or_default();
        self.leave(Terminator::Jump(exit), dispatch);
        self.locate(syntax.expression.span);
        if let Some(value) = chosen.or(stand_in) {
            self.code().switch(value, &cases, default.unwrap_or(exit));
        }
        self.code().block = exit;
        Ok(())
    }

    fn labeled(&mut self, syntax: &'a LabeledStatement) -> Lowered<()> {
        match &syntax.label.node {
            Label::Identifier(name) => {
                let label = self.label(&name.node.name);
                let (block, seen) = (label.block, std::mem::replace(&mut label.is_defined, true));
                if seen {
                    return invalid(format!("the label `{}` is defined twice", name.node.name));
                }
                // A label that is jumped back to heads a loop.
                let line = self.code().line;
                self.code().function[block].source_loop = Some(SourceLoop { line, ..SourceLoop::default() });
                self.enter(block);
            }
            Label::Case(value) => self.constant_int(value).and_then(|value| self.case(Some(value..=value)))?,
            Label::CaseRange(range) => {
                let values = self.constant_int(&range.node.low)?..=self.constant_int(&range.node.high)?;
                self.case(Some(values))?;
            }
            Label::Default => self.case(None)?,
        }
        self.statement(&syntax.statement)
    }

    /// Starts the case for `values`, or the default. Labels with no code between them share one test.
    fn case(&mut self, values: Option<RangeInclusive<i128>>) -> Lowered<()> {
        let (current, target) = (self.frame.code.block, self.new_block());
        let is_empty = self.frame.code.function[current].insts.is_empty();
        let Some(switch) = &mut self.frame.jumps.switch else { return invalid("this label is outside any switch") };
        match (values, switch.cases.last_mut()) {
            (Some(values), Some(last)) if last.target == current && is_empty => {
                last.values.push(values);
                return Ok(());
            }
            (Some(values), _) => switch.cases.push(Case { values: vec![values], target, odds: Odds::Unknown }),
            (None, _) => switch.default = Some(target),
        }
        self.enter(target);
        Ok(())
    }

    fn label(&mut self, name: &str) -> &mut Target {
        let function = &mut self.frame.code.function;
        self.frame
            .jumps
            .labels
            .entry(name.into())
            .or_insert_with(|| Target { block: function.add_block(), is_defined: false })
    }

    fn jump(&mut self, target: Option<BlockId>) -> Lowered<()> {
        let Some(target) = target else { return invalid("this jump is outside any loop") };
        let dead = self.new_block();
        self.leave(Terminator::Jump(target), dead);
        Ok(())
    }

    fn return_statement(&mut self, result: Option<&'a Node<Expression>>) -> Lowered<()> {
        let mut returned = None;
        if let Some(expression) = result {
            self.recover(expression.span, Type::VOID, |this| {
                let (value, ty) = (this.value(expression)?, this.frame.result.clone());
                match this.frame.result_address {
                    Some(address) => this.store(&Place::new(address, ty), value).map(drop)?,
                    None if ty.kind == Kind::Void => {}
                    None => returned = Some(this.convert(value, &ty)?.id),
                }
                Ok(())
            })?;
        }
        match (&mut self.frame.returns, returned) {
            (Some(returns), _) => returns.push((self.frame.code.block, returned)),
            (None, Some(_)) => self.code().finish(Terminator::Return(returned)),
            (None, None) => self.return_nothing(),
        }
        self.code().block = self.new_block();
        Ok(())
    }
}
