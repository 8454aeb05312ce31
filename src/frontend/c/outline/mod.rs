//! Loops as functions of their own, so that new C for one can be spliced into the user's text.
//!
//! Each loop is lowered twice. In place, its function shows what its variables hold on entry. On its own, it is a
//! function of those variables, into which `context` then copies what the first lowering knows of them.

mod context;
mod placement;

use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::lower::{self, Draft};
use super::text::Text;
use super::{Options, with_syntax};
use crate::frontend::Source;
use crate::input::{InputError, read_text};
use crate::ir::{Callee, FunctionId, GlobalId, Inst, Module, Op, ValueId, passes};
use placement::Placer;

/// A C file, with its loops made ready for replacing.
#[derive(Clone, Debug)]
pub struct Outlined {
    /// The file as the user wrote it.
    pub text: String,
    /// Its IR, with a function for each [`Nest`].
    pub source: Source,
    /// Its innermost loops.
    pub loops: Vec<InnerLoop>,
    /// A prefix with which no name in the file or its headers starts.
    pub free_prefix: String,
}

/// An innermost loop of the source.
#[derive(Clone, Debug)]
pub struct InnerLoop {
    /// The name of its function.
    pub function: String,
    /// The line on which it starts.
    pub line: u32,
    /// The loop alone, and then each nest around it that holds no other loop; or why one cannot be replaced.
    pub nests: Vec<Result<Nest, String>>,
}

/// A loop statement as a function. Each call in it stands for an [`Effect`], or can be made by name.
#[derive(Clone, Debug)]
pub struct Nest {
    /// The function, in [`Outlined::source`].
    pub function: FunctionId,
    /// Where the statement is in [`Outlined::text`], with its pragmas.
    pub range: Range<usize>,
    inputs: Vec<Option<String>>,
    effects: Vec<Effect>,
    visible: FxHashSet<GlobalId>,
}

/// What a [`Nest`] does to the function around it as it ends.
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

impl Nest {
    /// The C expression that gives a parameter. Every parameter that is used has one.
    pub fn input(&self, index: u32) -> Option<&str> {
        self.inputs[index as usize].as_deref()
    }

    /// What a call stands for.
    pub fn effect(&self, call: &Inst) -> Option<&Effect> {
        let Op::Call(Callee::External(name)) = &call.op else { return None };
        self.effects.get(name.parse::<usize>().ok()?)
    }

    /// Whether a global can be named here. Any other that is used is a constant that can be copied.
    pub fn can_name(&self, global: GlobalId) -> bool {
        self.visible.contains(&global)
    }

    /// What keeps `value` from being written in C where the nest stands.
    fn obstacle(&self, module: &Module, value: ValueId) -> Option<String> {
        let function = &module.functions[self.function];
        let inst = &function[value];
        Some(match &inst.op {
            Op::Unsupported(what) => format!("{what} is not supported"),
            Op::Call(Callee::Defined(callee)) => format!("it calls `{}`", module.functions[*callee].name),
            Op::Call(Callee::External(name)) if name.contains('(') => format!("it calls {name}"),
            Op::Load(access) | Op::Store(access) if access.volatile => "it has a volatile access".into(),
            Op::Alloca if function.as_int(inst.args[0]).is_none() => "it allocates a variable-length array".into(),
            Op::Param(index) if self.input(*index).is_none() => {
                "the length of an array is no longer in a variable".into()
            }
            Op::Global(id) if !self.can_name(*id) => {
                let global = &module.globals[*id];
                let can_be_copied = global.constant && global.initializer.is_some() && global.relocations.is_empty();
                (!can_be_copied).then(|| format!("`{}` cannot be named before it", global.name))?
            }
            _ => return None,
        })
    }
}

/// Reads a C file for [`codegen::c`](crate::codegen::c).
pub fn outline(path: &Path, options: &Options) -> Result<Outlined, InputError> {
    let written = read_text(path)?;
    let (source, loops, free_prefix) = with_syntax(path, options, |text, unit, errors| {
        let (mut source, drafts) = lower::lower_with_nests(text, unit, errors);
        let loops = finish(&mut source.module, drafts, text, &Placer::new(text, &written));
        let is_free = |prefix: &String| {
            let mut words = [&text.code, &written]
                .into_iter()
                .flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'));
            !words.any(|word| word.starts_with(prefix))
        };
        let prefixes = (1..).map(|number| format!("ms{number}_"));
        (source, loops, std::iter::once("ms_".into()).chain(prefixes).find(is_free).unwrap_or_default())
    })?;
    Ok(Outlined { text: written, source, loops, free_prefix })
}

fn finish(module: &mut Module, drafts: Vec<Draft>, text: &Text, placer: &Placer) -> Vec<InnerLoop> {
    let first_nest = module.functions.next_idx();
    let mut loops: Vec<InnerLoop> = Vec::new();
    let mut contexts = Vec::new();
    for (index, Draft { owner, span, height, function, inputs, effects, visible }) in drafts.into_iter().enumerate() {
        if height == 1 {
            let (function, line) = (module.functions[owner].name.clone(), text.line_at(span.start).number);
            loops.push(InnerLoop { function, line, nests: Vec::new() });
        }
        let make = || {
            let range = placer.locate(span).ok_or("it is in a header, or starts or ends inside a macro")?;
            let mut function = function.ok_or("it cannot be separated from its function")?;
            let values =
                context::marked_values(&module.functions[owner], &lower::marker(index)).ok_or("it is never reached")?;
            context::link(
                &mut function,
                &module.functions[owner],
                &values,
                |global| visible.contains(&global),
                |param| inputs[param].is_some(),
            );
            let function = module.functions.push(function);
            contexts.push((function, owner, values));
            Ok(Nest { function, range, inputs, effects, visible })
        };
        let nest = make().map_err(|reason: &str| reason.to_string());
        loops.last_mut().into_iter().for_each(|inner| inner.nests.push(nest.clone()));
    }
    passes::prepare_from(module, first_nest);
    for (id, owner, values) in contexts {
        let distinct = context::distinct_pointers(&module.functions[id], &module.functions[owner], &values);
        module.functions[id].params.iter_mut().zip(distinct).for_each(|(param, distinct)| param.noalias = distinct);
    }
    for candidate in loops.iter_mut().flat_map(|inner| &mut inner.nests) {
        let Ok(nest) = candidate else { continue };
        let function = &module.functions[nest.function];
        let mut values = function
            .blocks
            .indices()
            .flat_map(|block| function.operands_in(block).chain(function[block].insts.iter().copied()));
        if let Some(reason) = values.find_map(|value| nest.obstacle(module, value)) {
            *candidate = Err(reason);
        }
    }
    loops
}
