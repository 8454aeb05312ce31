//! Typing and lowering in one walk of the syntax tree. Every variable starts in memory; `passes` promotes it.

mod aliasing;
mod builtins;
mod calls;
mod captures;
mod conditions;
mod declarations;
mod declarators;
mod expressions;
mod functions;
mod initializers;
mod literals;
mod nests;
mod operators;
mod places;
mod records;
mod scopes;
mod specifiers;
mod statements;

use std::collections::BTreeMap;
use std::sync::Arc;

use lang_c::ast::{ExternalDeclaration, TranslationUnit};
use lang_c::span::Span;
use rustc_hash::FxHashMap;

use super::ctype::{BitField, CType, LAYOUT};
use super::dialect::Dialect;
use super::pragmas::Pragmas;
use super::snippet::{Advice, snippet};
use super::text::Text;
use super::tokens::tokens;
use crate::frontend::Source;
use crate::frontend::source::{Builder, Fault, Images, invalid, unsupported};
use crate::input::InputError;
use crate::ir::{BlockId, Flow, Function, FunctionId, GlobalId, Inst, Module, Op, Terminator, Type, ValueId, passes};
use aliasing::Views;
use functions::Definition;
pub(super) use nests::Draft;
pub use nests::Effect;
use nests::Outliner;
use scopes::{Scopes, Symbol};
use statements::Jumps;

type Lowered<T> = Result<T, Fault>;

/// The result of an expression. That of a structure is its address.
#[derive(Clone)]
struct Value {
    id: ValueId,
    ty: CType,
}

/// An object, or a part of one, that an expression names.
#[derive(Clone)]
struct Place {
    address: ValueId,
    ty: CType,
    bits: Option<BitField>,
}

impl Place {
    fn new(address: ValueId, ty: CType) -> Place {
        Place { address, ty, bits: None }
    }
}

/// The state of the function being lowered.
struct Frame {
    code: Builder,
    result: CType,
    /// Where a structure that is returned goes.
    result_address: Option<ValueId>,
    /// The lengths of variable-length arrays.
    lengths: Vec<ValueId>,
    jumps: Jumps,
    views: Views,
    loop_depth: u32,
    /// Where a `return` goes in a loop that is being lowered on its own, with the value that each brings.
    returns: Option<Vec<(BlockId, Option<ValueId>)>>,
}

impl Frame {
    /// Code starts in a block of its own, so that the entry holds just the allocas.
    fn new(function: Function, result: CType) -> Frame {
        let mut code = Builder::new(function, LAYOUT);
        let start = code.function.add_block();
        code.finish(Terminator::Jump(start));
        code.block = start;
        Frame {
            code,
            result,
            result_address: None,
            lengths: Vec::new(),
            jumps: Jumps::default(),
            views: Views::default(),
            loop_depth: 0,
            returns: None,
        }
    }

    /// A frame for constant expressions outside any function.
    fn scratch() -> Frame {
        Frame::new(Function::new("", Type::VOID), super::ctype::Kind::Void.into())
    }
}

struct Lowerer<'a> {
    text: &'a Text,
    source: Source,
    scopes: Scopes,
    frame: Frame,
    definitions: FxHashMap<&'a str, Definition<'a>>,
    /// Functions that have an id and no body yet.
    pending: Vec<(FunctionId, &'a str)>,
    pragmas: Pragmas<'a>,
    dialect: Dialect,
    images: Images,
    /// The offset of the construct being lowered, which is where a fault is reported.
    offset: usize,
    /// Each unsupported construct and its offset, by the address of its name, which copies of it share.
    unsupported_at: FxHashMap<*const u8, (Arc<str>, usize)>,
    /// The globals that any scope may declare by name, and those that stand for the addresses of functions.
    linked: FxHashMap<String, GlobalId>,
    /// The offset at which each global was first declared at file scope.
    declared_at: FxHashMap<GlobalId, usize>,
    /// Present while loops are also to be lowered on their own.
    outliner: Option<Outliner<'a>>,
}

/// Lowers the user's functions, and those from headers that they need, to clean SSA.
pub(super) fn lower(text: &Text, unit: &TranslationUnit, errors: Vec<InputError>) -> Source {
    let mut lowerer = Lowerer::new(text, errors);
    lowerer.translation_unit(unit);
    lowerer.source
}

/// Like [`lower`], but also lowers the inner loops of the input file as functions of their own.
pub(super) fn lower_with_nests(text: &Text, unit: &TranslationUnit, errors: Vec<InputError>) -> WithNests {
    let mut lowerer = Lowerer { outliner: Some(Outliner::default()), ..Lowerer::new(text, errors) };
    lowerer.translation_unit(unit);
    let drafts = lowerer.outliner.map(|outliner| outliner.drafts).unwrap_or_default();
    WithNests { source: lowerer.source, drafts, declared_at: lowerer.declared_at }
}

/// A file's IR, and its inner loops.
pub(super) struct WithNests {
    pub source: Source,
    pub drafts: Vec<Draft>,
    /// The offset at which each global was first declared at file scope.
    pub declared_at: FxHashMap<GlobalId, usize>,
}

impl<'a> Lowerer<'a> {
    fn new(text: &'a Text, errors: Vec<InputError>) -> Lowerer<'a> {
        let module = Module { layout: LAYOUT, tag_parents: aliasing::tag_parents(), ..Module::default() };
        Lowerer {
            text,
            source: Source { module, errors, notes: Vec::new() },
            scopes: Scopes::default(),
            frame: Frame::scratch(),
            definitions: FxHashMap::default(),
            pending: Vec::new(),
            pragmas: Pragmas::new(text),
            dialect: Dialect::of(text),
            images: Images::default(),
            offset: 0,
            unsupported_at: FxHashMap::default(),
            linked: FxHashMap::default(),
            declared_at: FxHashMap::default(),
            outliner: None,
        }
    }

    fn translation_unit(&mut self, unit: &'a TranslationUnit) {
        for item in &unit.0 {
            self.locate(item.span);
            let outcome = match &item.node {
                ExternalDeclaration::Declaration(declaration) => self.declaration(declaration),
                ExternalDeclaration::FunctionDefinition(definition) => self.declare_function(definition),
                ExternalDeclaration::StaticAssert(_) => Ok(()),
            };
            self.report(outcome);
        }
        let mut done = 0;
        while let Some(&(id, name)) = self.pending.get(done) {
            self.define_function(id, name);
            done += 1;
        }
        passes::prepare(&mut self.source.module);
        self.note_spoilt_loops();
    }

    /// Shows each unsupported construct that has ended up in an innermost loop.
    fn note_spoilt_loops(&mut self) {
        let mut found = BTreeMap::new();
        for function in self.source.module.functions.iter().filter(|_| !self.unsupported_at.is_empty()) {
            let loops = Flow::new(function).loops;
            let values =
                loops.innermost_loops().flat_map(|id| loops.blocks(id)).flat_map(|&block| &function[block].insts);
            found.extend(values.filter_map(|&value| match &function[value].op {
                Op::Unsupported(what) => {
                    self.unsupported_at.get(&what.as_ptr()).map(|(what, offset)| (*offset, what.clone()))
                }
                _ => None,
            }));
        }
        found.into_iter().for_each(|(offset, what)| self.note_unsupported(offset, &what));
    }

    /// Records the fault of a whole declaration or function, unless it is in a system header.
    fn report(&mut self, outcome: Lowered<()>) {
        match outcome {
            _ if self.text.is_in_system_header(self.text.line_at(self.offset)) => {}
            Err(Fault::Invalid(message)) => self.source.errors.push(self.text.error(self.offset, &message)),
            Err(Fault::Unsupported(what)) => self.note_unsupported(self.offset, &what),
            Ok(()) => {}
        }
    }

    fn note_unsupported(&mut self, offset: usize, what: &str) {
        self.note(offset, &format!("{what} is not supported"), Advice::UseClang);
    }

    fn note(&mut self, offset: usize, title: &str, advice: Advice) {
        /// More would bury the results.
        const MAX_NOTES: usize = 100;
        if self.source.notes.len() < MAX_NOTES {
            self.source.notes.push(snippet(self.text, offset, title, advice));
        }
    }

    /// Attributes the next instructions, and any fault, to the code at `span`.
    fn locate(&mut self, span: Span) {
        if span.start < self.text.code.len() {
            self.offset = span.start;
            self.frame.code.line = self.text.line_at(span.start).number;
        }
    }

    fn code(&mut self) -> &mut Builder {
        &mut self.frame.code
    }

    fn new_block(&mut self) -> BlockId {
        self.code().function.add_block()
    }

    /// Falls through to `block`, and goes on there.
    fn enter(&mut self, block: BlockId) {
        self.leave(Terminator::Jump(block), block);
    }

    /// Ends the current block, and goes on in `next`.
    fn leave(&mut self, terminator: Terminator, next: BlockId) {
        self.code().finish(terminator);
        self.code().block = next;
    }

    /// A new local object. One of constant size is made once, on entry to the function.
    fn allocate(&mut self, bytes: ValueId, name: Option<&str>) -> ValueId {
        let code = self.code();
        let block = if code.function.as_int(bytes).is_some() { Function::ENTRY } else { code.block };
        let alloca = Inst::new(Op::Alloca, LAYOUT.pointer(), &[bytes]).at_line(code.line);
        code.function.append(block, Inst { name: name.map(Into::into), ..alloca })
    }

    /// Runs `lower` on the code at `span`. If that is unsupported, its instructions are replaced by one that may do
    /// anything to the variables that it names, and this returns a value of type `ty` from it.
    fn recover(
        &mut self,
        span: Span,
        ty: Type,
        lower: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<Option<ValueId>> {
        let (block, depth) = (self.frame.code.block, self.scopes.depth());
        let length = self.frame.code.function[block].insts.len();
        let what = match lower(self) {
            Err(Fault::Unsupported(what)) => what,
            outcome => return outcome.map(|()| None),
        };
        self.scopes.close_to(depth);
        self.code().block = block;
        self.code().function[block].insts.truncate(length);
        let words = tokens(self.text.code.get(span.start..span.end).unwrap_or_default());
        let named: Vec<ValueId> = words
            .filter_map(|word| match self.scopes.get(word.text)? {
                Symbol::Local(place) => Some(place.address),
                _ => None,
            })
            .collect();
        let what: Arc<str> = what.into();
        self.unsupported_at.insert(what.as_ptr(), (what.clone(), self.offset));
        Ok(Some(self.code().push(Inst::new(Op::Unsupported(what), ty, &named))))
    }

    /// Runs `lower` in a block that is never reached, as the operand of `sizeof` needs.
    fn unevaluated<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let dead = self.new_block();
        let live = std::mem::replace(&mut self.code().block, dead);
        let result = lower(self);
        self.code().block = live;
        result
    }
}
