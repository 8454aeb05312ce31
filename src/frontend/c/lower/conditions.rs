//! Expressions that branch: `&&`, `||`, `?:`, and the built-ins that say which way a branch goes.

use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, CallExpression, ConditionalExpression, Expression, UnaryOperator,
};
use lang_c::span::Node;

use super::{Lowered, Lowerer, Value};
use crate::frontend::c::ctype::{CType, Kind};
use crate::ir::{BlockId, Odds, Terminator, Type};

/// How often `__builtin_expect` is taken to be right: the figure that clang writes as branch weights.
const EXPECTED: f64 = 2000.0 / 2001.0;

impl<'a> Lowerer<'a> {
    /// Ends the current block by going to the first target if `condition` holds, and otherwise to the second.
    pub(super) fn branch_on(
        &mut self,
        condition: &'a Node<Expression>,
        targets: [BlockId; 2],
        odds: Odds,
    ) -> Lowered<()> {
        use BinaryOperator::{LogicalAnd, LogicalOr};
        match &condition.node {
            Expression::UnaryOperator(unary) if unary.node.operator.node == UnaryOperator::Negate => {
                return self.branch_on(&unary.node.operand, [targets[1], targets[0]], odds.inverse());
            }
            Expression::BinaryOperator(binary) if matches!(binary.node.operator.node, LogicalAnd | LogicalOr) => {
                let (is_and, second) = (binary.node.operator.node == LogicalAnd, self.new_block());
                // A likely `a && b` makes `a` likely; an unlikely one says nothing of `a`. `||` is the mirror image.
                let first_odds =
                    if matches!(odds, Odds::Probability(p) if (p > 0.5) != is_and) { Odds::Unknown } else { odds };
                let first_targets = if is_and { [second, targets[1]] } else { [targets[0], second] };
                self.branch_on(&binary.node.lhs, first_targets, first_odds)?;
                self.code().block = second;
                return self.branch_on(&binary.node.rhs, targets, odds);
            }
            Expression::Call(call) => {
                if let Some(odds) = self.stated_odds(&call.node)? {
                    return self.branch_on(&call.node.arguments[0], targets, odds);
                }
            }
            _ => {}
        }
        let value = self.value(condition)?;
        let truth = self.truth(&value)?;
        self.locate(condition.span);
        match self.code().function.as_int(truth) {
            Some(known) => self.code().finish(Terminator::Jump(targets[usize::from(known == 0)])),
            None => self.code().branch(truth, targets, odds),
        }
        Ok(())
    }

    /// What a call to `__builtin_expect` or a relative says of its first argument.
    fn stated_odds(&mut self, call: &'a CallExpression) -> Lowered<Option<Odds>> {
        let Expression::Identifier(callee) = &call.callee.node else { return Ok(None) };
        let (expected, probability) = match (callee.node.name.as_str(), &call.arguments[..]) {
            ("__builtin_unpredictable", [_]) => return Ok(Some(Odds::Unpredictable)),
            ("__builtin_expect", [_, expected]) => (expected, Some(EXPECTED)),
            ("__builtin_expect_with_probability", [_, expected, probability]) => {
                (expected, self.constant_number(probability)?)
            }
            _ => return Ok(None),
        };
        let known = self.constant_number(expected)?.zip(probability.filter(|p| (0.0..=1.0).contains(p)));
        Ok(known.map(|(expected, p)| Odds::Probability(if expected == 0.0 { 1.0 - p } else { p } as f32)))
    }

    fn constant_number(&mut self, expression: &'a Node<Expression>) -> Lowered<Option<f64>> {
        let value = self.unevaluated(|this| {
            this.value(expression).and_then(|value| this.convert(value, &Kind::Float(Type::F64).into()))
        })?;
        Ok(self.code().function.as_constant(value.id).map(|datum| Type::F64.decode_float(datum.bits())))
    }

    /// The value of `a && b` or `a || b`.
    pub(super) fn logical(&mut self, syntax: &'a BinaryOperatorExpression) -> Lowered<Value> {
        let is_and = syntax.operator.node == BinaryOperator::LogicalAnd;
        self.choose(&syntax.lhs, |this, first_holds| {
            let truth = if first_holds == is_and {
                this.value(&syntax.rhs).and_then(|second| this.truth(&second))?
            } else {
                this.code().function.int(Type::BOOL, first_holds.into())
            };
            Ok(this.boolean(truth))
        })
    }

    pub(super) fn conditional(&mut self, syntax: &'a ConditionalExpression) -> Lowered<Value> {
        self.choose(&syntax.condition, |this, holds| {
            this.value(if holds { &syntax.then_expression } else { &syntax.else_expression })
        })
    }

    /// Lowers `arm` for each outcome of `condition`, and joins the results. Constants give a constant.
    fn choose(
        &mut self,
        condition: &'a Node<Expression>,
        arm: impl Fn(&mut Self, bool) -> Lowered<Value>,
    ) -> Lowered<Value> {
        let (start, [if_true, if_false, join]) = (self.frame.code.block, [(); 3].map(|()| self.new_block()));
        self.branch_on(condition, [if_true, if_false], Odds::Unknown)?;
        let mut decided = start;
        while let (Terminator::Jump(next), true) =
            (&self.frame.code.function[decided].terminator, decided == start || decided > join)
        {
            // Blocks made for the condition lead forwards, unless it holds a statement with a loop.
            decided = if self.frame.code.function[*next].source_loop.is_some() { join } else { *next };
        }
        let mut ends = Vec::new();
        for block in [if_true, if_false] {
            self.code().block = block;
            ends.push((arm(self, block == if_true)?, self.frame.code.block));
        }
        let ty = joined_type(&ends[0].0.ty, &ends[1].0.ty);
        let mut incoming = Vec::new();
        for (value, block) in ends {
            self.code().block = block;
            incoming.push((block, self.convert(value, &ty)?.id));
            self.enter(join);
        }
        let id = match [if_true, if_false].iter().position(|&block| block == decided) {
            Some(taken) => incoming[taken].1,
            None if ty.kind == Kind::Void => return Ok(self.void()),
            None => self.code().function.add_phi(join, ty.ir(), &incoming),
        };
        Ok(Value { id, ty })
    }
}

/// The type of a `?:` whose arms have types `a` and `b`.
fn joined_type(a: &CType, b: &CType) -> CType {
    let b_wins = b.kind == Kind::Void || b.pointee().is_some() && a.pointee().is_none_or(|to| to.kind == Kind::Void);
    a.common(b).unwrap_or_else(|| if b_wins { b } else { a }.clone())
}
