//! Lowering a loop a second time, as a function of the variables that are in scope where it stands.

use std::ops::Range;

use indexmap::IndexSet;
use lang_c::ast::{Constant, Expression, FunctionDefinition, Statement, UnaryOperator, UnaryOperatorExpression};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};
use rustc_hash::FxHashSet;

use super::{Frame, Lowered, Lowerer, Place, Symbol, Value, unsupported};
use crate::frontend::c::ctype::{CType, LAYOUT, Qualifiers};
use crate::frontend::c::{Effect, nesting};
use crate::ir::{BlockId, Function, FunctionId, GlobalId, Op, Terminator, Type, ValueId};

/// The most loops in one nest: unroll-and-jam reaches two levels out from the innermost.
const MAX_HEIGHT: usize = 3;

/// A loop that holds at most one other, which does the same, lowered on its own.
pub(in crate::frontend::c) struct Draft {
    /// The function that it is in, where a call to [`marker`] is passed the values of its parameters.
    pub owner: FunctionId,
    /// Its place in the preprocessed text.
    pub span: Range<usize>,
    /// 1 for an innermost loop. The draft of the loop inside any other comes just before it.
    pub height: usize,
    /// The loop as a function, unless it cannot stand alone.
    pub function: Option<Function>,
    /// The C expression for each parameter. The length of a variable-length array has none.
    pub inputs: Vec<Option<String>>,
    pub effects: Vec<Effect>,
    /// The globals that can be named where it stands.
    pub visible: FxHashSet<GlobalId>,
}

/// The name of the call that marks where the draft with this index stands.
pub(in crate::frontend::c) fn marker(index: usize) -> String {
    format!("(loop {index})")
}

#[derive(Default)]
pub(super) struct Outliner<'a> {
    pub drafts: Vec<Draft>,
    /// The function being lowered, with the offset of its end.
    current: Option<(FunctionId, usize)>,
    /// The names whose address that function takes, in any scope.
    address_taken: FxHashSet<&'a str>,
    has_goto: bool,
    /// How many loops have been lowered.
    loops: usize,
}

impl<'a> Outliner<'a> {
    pub fn start_function(&mut self, id: FunctionId, syntax: &'a Node<FunctionDefinition>) {
        (self.current, self.has_goto) = (Some((id, syntax.span.end)), false);
        self.address_taken.clear();
        self.visit_function_definition(&syntax.node, &syntax.span);
    }
}

impl<'a> Visit<'a> for Outliner<'a> {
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
struct Variable {
    name: String,
    place: Place,
    /// Whether it is passed in and out by value. Any other is reached through its address.
    by_value: bool,
    may_be_read_later: bool,
}

/// Whether `statement` is the `do ... while (0)` of a macro.
fn runs_once(statement: &Statement) -> bool {
    let Statement::DoWhile(syntax) = statement else { return false };
    let Expression::Constant(constant) = &syntax.node.expression.node else { return false };
    matches!(&constant.node, Constant::Integer(integer) if &*integer.number == "0")
}

impl<'a> Lowerer<'a> {
    /// Lowers a loop in place and, if drafts are wanted and it is fit to be one, on its own too.
    pub(super) fn loop_and_nest(&mut self, statement: &'a Node<Statement>) -> Lowered<()> {
        let Some(earlier) =
            self.outliner.as_ref().map(|outliner| outliner.loops).filter(|_| !runs_once(&statement.node))
        else {
            return self.loop_statement(statement);
        };
        let [before, start] = [(); 2].map(|()| self.new_block());
        self.enter(before);
        self.enter(start);
        let lengths = self.frame.lengths.len();
        self.loop_statement(statement)?;
        let Some(mut outliner) = self.outliner.take() else { return Ok(()) };
        outliner.loops += 1;
        let height = outliner.loops - earlier;
        let is_chain = height == 1 || outliner.drafts.last().is_some_and(|inner| inner.height == height - 1);
        if let Some((owner, end)) = outliner.current.filter(|_| is_chain && height <= MAX_HEIGHT) {
            let variables = self.variables_in_scope(&outliner, statement.span.end..end);
            self.mark(before, &marker(outliner.drafts.len()), &variables, lengths);
            let (function, effects) = self.alone(statement, &variables, lengths).ok().unzip();
            let names = variables
                .iter()
                .map(|Variable { name, by_value, .. }| Some(format!("{}{name}", if *by_value { "" } else { "&" })));
            let inputs = names.chain(std::iter::repeat_n(None, lengths)).collect();
            let (span, visible) =
                (statement.span.start..statement.span.end, self.visible_globals(statement.span.start));
            outliner.drafts.push(Draft {
                owner,
                span,
                height,
                function,
                inputs,
                effects: effects.unwrap_or_default(),
                visible,
            });
        }
        self.outliner = Some(outliner);
        Ok(())
    }

    /// `rest` is the text of the function after the loop.
    fn variables_in_scope(&self, outliner: &Outliner, rest: Range<usize>) -> Vec<Variable> {
        let named_later: FxHashSet<&str> =
            nesting::tokens(self.text.code.get(rest).unwrap_or_default()).map(|(_, word)| word).collect();
        let may_go_back = outliner.has_goto || self.frame.loop_depth > 0;
        let variable = |name: &str| {
            let Some(Symbol::Local(place)) = self.scopes.get(name).filter(|_| !name.is_empty()) else { return None };
            let by_value =
                place.ty.is_scalar() && !place.ty.is(Qualifiers::VOLATILE) && !outliner.address_taken.contains(name);
            Some(Variable {
                name: name.into(),
                place: place.clone(),
                by_value,
                may_be_read_later: may_go_back || named_later.contains(name),
            })
        };
        self.scopes.local_names().collect::<IndexSet<_>>().into_iter().filter_map(variable).collect()
    }

    fn visible_globals(&self, offset: usize) -> FxHashSet<GlobalId> {
        let is_visible = |&(&id, &declared): &(&GlobalId, &usize)| {
            let meaning = self.scopes.get(&self.source.module.globals[id].name);
            declared < offset && matches!(meaning, Some(&Symbol::Global(own, _)) if own == id)
        };
        self.declared_at.iter().filter(is_visible).map(|(&id, _)| id).collect()
    }

    /// Puts the call to `marker` in `block`.
    fn mark(&mut self, block: BlockId, marker: &str, variables: &[Variable], lengths: usize) {
        let code = &mut self.frame.code;
        let after = std::mem::replace(&mut code.block, block);
        let passed = |Variable { place, by_value, .. }: &Variable| {
            if *by_value { code.load(place.ty.ir(), place.address, Default::default()) } else { place.address }
        };
        let args: Vec<ValueId> =
            variables.iter().map(passed).chain(self.frame.lengths[..lengths].iter().copied()).collect();
        code.call_external(marker, Type::VOID, &args);
        code.block = after;
    }

    /// Lowers `statement` in a frame of its own.
    fn alone(
        &mut self,
        statement: &'a Node<Statement>,
        variables: &[Variable],
        lengths: usize,
    ) -> Lowered<(Function, Vec<Effect>)> {
        let mut frame =
            Frame::new(Function::new(&self.frame.code.function.name, Type::VOID), self.frame.result.clone());
        frame.returns = Some(Vec::new());
        let (outer, depth, notes) =
            (std::mem::replace(&mut self.frame, frame), self.scopes.open(), self.source.notes.len());
        let effects = self.bind(variables, lengths).and_then(|places| {
            self.loop_statement(statement)?;
            self.hand_back(variables, &places)
        });
        self.scopes.close_to(depth);
        self.source.notes.truncate(notes);
        let function = std::mem::replace(&mut self.frame, outer).code.function;
        effects.map(|effects| (function, effects))
    }

    /// Makes each variable a parameter, and returns where each is then.
    fn bind(&mut self, variables: &[Variable], lengths: usize) -> Lowered<Vec<Place>> {
        let mut places = Vec::new();
        for Variable { name, place: Place { ty, .. }, by_value, .. } in variables {
            let id = self.code().function.add_param(if *by_value { ty.ir() } else { LAYOUT.pointer() });
            self.code().function[id].name = Some(name.as_str().into());
            let mut place = Place::new(id, ty.clone());
            if *by_value {
                let bytes = self.size_of(ty)?;
                place.address = self.allocate(bytes, Some(name));
                self.store(&place, Value { id, ty: ty.clone() })?;
            }
            self.scopes.declare(name, Symbol::Local(place.clone()));
            places.push(place);
        }
        self.frame.lengths = (0..lengths).map(|_| self.frame.code.function.add_param(LAYOUT.offset())).collect();
        Ok(places)
    }

    /// Ends each way out of the loop with calls that stand for its effects on the function around it.
    fn hand_back(&mut self, variables: &[Variable], places: &[Place]) -> Lowered<Vec<Effect>> {
        let is_signed = |ty: &CType| ty.as_int().is_some_and(|int| int.signed);
        let stores = self.frame.code.function.values.iter().filter(|inst| matches!(inst.op, Op::Store(_)));
        let mut stored = FxHashSet::default();
        // The first store to each variable is that of its parameter.
        let changed: FxHashSet<ValueId> =
            stores.map(|store| store.args[0]).filter(|&address| !stored.insert(address)).collect();
        let is_output = |(variable, place): &(&Variable, &Place)| {
            variable.by_value && variable.may_be_read_later && changed.contains(&place.address)
        };
        let outputs: Vec<_> = variables.iter().zip(places).filter(is_output).collect();
        let mut exits = vec![(self.frame.code.block, None)];
        exits.extend(
            self.frame.jumps.undefined_labels().map(|(label, block)| (block, Some(Effect::Goto(label.into())))),
        );
        let mut effects = Vec::new();
        let mut apply = |this: &mut Self, effect: Effect, value: Option<ValueId>| {
            this.code().call_external(&effects.len().to_string(), Type::VOID, value.as_slice());
            this.code().finish(Terminator::Return(None));
            effects.push(effect);
        };
        for (block, jump) in exits {
            self.code().block = block;
            self.code().finish(Terminator::Return(None));
            for (variable, place) in &outputs {
                let value = self.load(place)?.id;
                apply(
                    self,
                    Effect::Assign { variable: variable.name.clone(), signed: is_signed(&place.ty) },
                    Some(value),
                );
            }
            jump.into_iter().for_each(|jump| apply(self, jump, None));
        }
        for (block, value) in self.frame.returns.take().unwrap_or_default() {
            if self.frame.result.is_aggregate() {
                return unsupported("returning a structure");
            }
            self.code().block = block;
            let effect = Effect::Return { signed: is_signed(&self.frame.result) };
            apply(self, effect, value);
        }
        Ok(effects)
    }
}
