//! Lowering a loop a second time, as a function of the variables that are in scope where it stands.

use std::ops::Range;

use itertools::Itertools;
use lang_c::ast::{Constant, Expression, FunctionDefinition, Statement};
use lang_c::span::Node;
use rustc_hash::FxHashMap;

use super::captures::{Capture, Uses};
use super::{Frame, Lowered, Lowerer, Place, Symbol, Value, unsupported};
use crate::frontend::c::ctype::{CType, LAYOUT};
use crate::ir::{BlockId, Callee, Function, FunctionId, GlobalId, Op, Terminator, Type, ValueId};

/// The most loops in one nest: unroll-and-jam reaches two levels out from the innermost.
const MAX_HEIGHT: usize = 3;

/// What a loop that was taken out of its function does to that function as it ends.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Sets a variable to the call's argument.
    Assign {
        /// Its name.
        variable: String,
        /// Whether it is a signed integer.
        signed: bool,
    },
    /// Returns the call's argument, if it has one.
    Return {
        /// Whether that is a signed integer.
        signed: bool,
    },
    /// Jumps to a label.
    Goto(String),
}

/// A loop that holds at most one other, which does the same, lowered on its own.
pub(in crate::frontend::c) struct Draft {
    /// The function that it is in, where a [`Callee::Marker`] with its index is passed the values of its parameters.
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
    /// The names that stand for another global there than at file scope, or for none.
    pub rebound: FxHashMap<String, Option<GlobalId>>,
}

#[derive(Default)]
pub(super) struct Outliner<'a> {
    pub drafts: Vec<Draft>,
    /// The function being lowered.
    current: Option<(FunctionId, Uses<'a>)>,
    /// How many loops have been lowered.
    loops: usize,
}

impl<'a> Outliner<'a> {
    pub fn start_function(&mut self, id: FunctionId, syntax: &'a Node<FunctionDefinition>) {
        self.current = Some((id, Uses::of(syntax)));
    }

    /// Counts a loop that began when `earlier` had been lowered. Gives its height, if it is fit to be a draft.
    fn finish_loop(&mut self, earlier: usize) -> Option<usize> {
        self.loops += 1;
        let with_inner = self.loops - earlier;
        let is_chain = with_inner == 1 || self.drafts.last().is_some_and(|inner| inner.height == with_inner - 1);
        (is_chain && with_inner <= MAX_HEIGHT).then_some(with_inner)
    }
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
        // While it is away, the second lowering makes no drafts of the loops inside.
        let Some(mut outliner) = self.outliner.take() else { return Ok(()) };
        if let (Some(height), Some((owner, uses))) = (outliner.finish_loop(earlier), &outliner.current) {
            let variables = self.captures(uses, statement.span);
            self.mark(before, outliner.drafts.len(), &variables, lengths);
            let (function, effects) = self.alone(statement, &variables, lengths).ok().unzip();
            outliner.drafts.push(Draft {
                owner: *owner,
                span: statement.span.start..statement.span.end,
                height,
                function,
                inputs: variables.iter().map(|variable| Some(variable.argument())).chain(vec![None; lengths]).collect(),
                effects: effects.unwrap_or_default(),
                rebound: self.scopes.rebound_globals(),
            });
        }
        self.outliner = Some(outliner);
        Ok(())
    }

    /// Puts the marker of the draft with this index in `block`.
    fn mark(&mut self, block: BlockId, draft: usize, variables: &[Capture], lengths: usize) {
        let code = &mut self.frame.code;
        let after = std::mem::replace(&mut code.block, block);
        let passed = |Capture { place, by_value, .. }: &Capture| {
            if *by_value { code.load(place.ty.ir(), place.address, Default::default()) } else { place.address }
        };
        let args: Vec<ValueId> =
            variables.iter().map(passed).chain(self.frame.lengths[..lengths].iter().copied()).collect();
        code.call(Callee::Marker(draft), Type::VOID, &args);
        code.block = after;
    }

    /// Lowers `statement` in a frame of its own.
    fn alone(
        &mut self,
        statement: &'a Node<Statement>,
        variables: &[Capture],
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
    fn bind(&mut self, variables: &[Capture], lengths: usize) -> Lowered<Vec<Place>> {
        let mut places = Vec::new();
        for Capture { name, place: Place { ty, .. }, by_value, .. } in variables {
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
    fn hand_back(&mut self, variables: &[Capture], places: &[Place]) -> Lowered<Vec<Effect>> {
        let is_signed = |ty: &CType| ty.as_int().is_some_and(|int| int.signed);
        let stores = self.frame.code.function.values.iter().filter(|inst| matches!(inst.op, Op::Store(_)));
        // Every variable is stored once, from its parameter.
        let store_counts = stores.map(|store| store.args[0]).counts();
        let is_changed = |place: &Place| store_counts.get(&place.address).is_some_and(|&count| count > 1);
        let is_output = |(variable, place): &(&Capture, &Place)| {
            variable.by_value && variable.may_be_read_later && is_changed(place)
        };
        let outputs: Vec<_> = variables.iter().zip(places).filter(is_output).collect();
        let mut exits = vec![(self.frame.code.block, None)];
        exits.extend(
            self.frame.jumps.undefined_labels().map(|(label, block)| (block, Some(Effect::Goto(label.into())))),
        );
        let mut effects = Vec::new();
        let mut apply = |this: &mut Self, effect: Effect, value: Option<ValueId>| {
            this.code().call(Callee::Effect(effects.len()), Type::VOID, value.as_slice());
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
            if let Some(jump) = jump {
                apply(self, jump, None);
            }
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
