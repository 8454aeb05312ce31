//! Expressions that branch: `&&`, `||`, `?:`, and the built-ins that say which way a branch goes.

use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, CallExpression, ConditionalExpression, Expression, UnaryOperator,
};
use lang_c::span::Node;

use super::{Lowered, Lowerer, Value};
use crate::frontend::c::ctype::{CType, Kind, Qualifiers};
use crate::frontend::c::respell::SAME_AS_CONDITION;
use crate::ir::{BlockId, Odds, Terminator, Type};

/// How often `__builtin_expect` is taken to be right: the figure that clang writes as branch weights.
const EXPECTED: f64 = 2000.0 / 2001.0;

impl<'a> Lowerer<'a> {
    /// Ends the current block by going to the first target if `condition` holds, and otherwise to the second.
    /// Returns the outcome, if it is a constant.
    pub(super) fn branch_on(
        &mut self,
        condition: &'a Node<Expression>,
        targets: [BlockId; 2],
        odds: Odds,
    ) -> Lowered<Option<bool>> {
        use BinaryOperator::{LogicalAnd, LogicalOr};
        match &condition.node {
            Expression::UnaryOperator(unary) if unary.node.operator.node == UnaryOperator::Negate => {
                let opposite = self.branch_on(&unary.node.operand, [targets[1], targets[0]], odds.inverse())?;
                return Ok(opposite.map(|holds| !holds));
            }
            Expression::BinaryOperator(binary) if matches!(binary.node.operator.node, LogicalAnd | LogicalOr) => {
                let (is_and, second) = (binary.node.operator.node == LogicalAnd, self.new_block());
                // A likely `a && b` makes `a` likely; an unlikely one says nothing of `a`. `||` is the mirror image.
                let first_odds =
                    if matches!(odds, Odds::Probability(p) if (p > 0.5) != is_and) { Odds::Unknown } else { odds };
                let first_targets = if is_and { [second, targets[1]] } else { [targets[0], second] };
                let first = self.branch_on(&binary.node.lhs, first_targets, first_odds)?;
                self.code().block = second;
                let last = self.branch_on(&binary.node.rhs, targets, odds)?;
                return Ok(if first == Some(is_and) { last } else { first });
            }
            Expression::Call(call) => {
                if let Some(odds) = self.stated_odds(&call.node)? {
                    return self.branch_on(&call.node.arguments[0], targets, odds);
                }
            }
            _ => {}
        }
        let value = self.value(condition)?;
        self.locate(condition.span);
        self.branch_on_value(&value, targets, odds)
    }

    fn branch_on_value(&mut self, value: &Value, targets: [BlockId; 2], odds: Odds) -> Lowered<Option<bool>> {
        let truth = self.truth(value)?;
        let known = self.code().function.as_int(truth).map(|bit| bit != 0);
        match known {
            Some(holds) => self.code().finish(Terminator::Jump(targets[usize::from(!holds)])),
            None => self.code().branch(truth, targets, odds),
        }
        Ok(known)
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
        let branch = |this: &mut Self, targets| this.branch_on(&syntax.lhs, targets, Odds::Unknown);
        self.choose(branch, |this, first_holds| {
            let truth = if first_holds == is_and {
                this.value(&syntax.rhs).and_then(|second| this.truth(&second))?
            } else {
                this.code().function.int(Type::BOOL, first_holds.into())
            };
            Ok(this.boolean(truth))
        })
    }

    pub(super) fn conditional(&mut self, syntax: &'a ConditionalExpression) -> Lowered<Value> {
        if matches!(&syntax.then_expression.node, Expression::Identifier(name) if name.node.name == SAME_AS_CONDITION) {
            let first = self.value(&syntax.condition)?;
            let branch = |this: &mut Self, targets| this.branch_on_value(&first, targets, Odds::Unknown);
            return self.choose(
                branch,
                |this, holds| if holds { Ok(first.clone()) } else { this.value(&syntax.else_expression) },
            );
        }
        let branch = |this: &mut Self, targets| this.branch_on(&syntax.condition, targets, Odds::Unknown);
        self.choose(branch, |this, holds| {
            this.value(if holds { &syntax.then_expression } else { &syntax.else_expression })
        })
    }

    /// Lowers `arm` for each outcome of `branch`, and joins the results. Constants give a constant.
    fn choose(
        &mut self,
        branch: impl FnOnce(&mut Self, [BlockId; 2]) -> Lowered<Option<bool>>,
        arm: impl Fn(&mut Self, bool) -> Lowered<Value>,
    ) -> Lowered<Value> {
        let [if_true, if_false, join] = [(); 3].map(|()| self.new_block());
        let decided = branch(self, [if_true, if_false])?;
        let mut ends = Vec::new();
        for block in [if_true, if_false] {
            self.code().block = block;
            ends.push((arm(self, block == if_true)?, self.frame.code.block));
        }
        let ty = self.joined_type(&ends[0].0, &ends[1].0);
        let mut incoming = Vec::new();
        for (value, block) in ends {
            self.code().block = block;
            incoming.push((block, self.convert(value, &ty)?.id));
            self.enter(join);
        }
        let id = match decided {
            Some(holds) => incoming[usize::from(!holds)].1,
            None if ty.kind == Kind::Void => return Ok(self.void()),
            None => self.code().function.add_phi(join, ty.ir(), &incoming),
        };
        Ok(Value { id, ty })
    }
    /// The type of a `?:` with these arms.
    fn joined_type(&self, a: &Value, b: &Value) -> CType {
        let is_null = |value: &Value| self.frame.code.function.as_int(value.id) == Some(0);
        match (a.ty.pointee(), b.ty.pointee()) {
            _ if let Some(common) = a.ty.common(&b.ty) => {
                common.qualified((a.ty.qualifiers | b.ty.qualifiers) & Qualifiers::WIDE_FIELD)
            }
            (Some(first), Some(second)) => {
                let is_second =
                    if first.kind == Kind::Void { is_null(a) } else { second.kind == Kind::Void && !is_null(b) };
                if is_second { second } else { first }
                    .clone()
                    .qualified(first.qualifiers | second.qualifiers)
                    .pointer_to()
            }
            (None, Some(_)) => b.ty.clone(),
            _ if b.ty.kind == Kind::Void => b.ty.clone(),
            _ => a.ty.clone(),
        }
    }
}
