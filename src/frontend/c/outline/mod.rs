//! Loops as functions of their own, so that new C for one can be spliced into the user's text.
//!
//! Each loop is lowered twice. In place, its function shows what its variables hold on entry. On its own, it is a
//! function of those variables, into which `context` then copies what the first lowering knows of them.

mod context;
mod placement;

use std::ops::Range;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lower::{self, Draft, Effect, WithNests};
use super::text::Text;
use super::{Options, preprocessed, with_syntax};
use crate::frontend::Source;
use crate::input::{InputError, with_room};
use crate::ir::{Callee, Function, FunctionId, GlobalId, Inst, Module, Op, ValueId, passes};
use context::Owner;
use placement::Placer;

/// About how much memory it takes to find loops in the user's text, for each of its bytes.
const MEMORY_PER_BYTE: usize = 8;

/// A C file, with its loops made ready for replacing.
#[derive(Clone, Debug)]
pub struct Outlined {
    /// The file as the user wrote it, in whatever encoding, without a byte-order mark.
    pub text: Vec<u8>,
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

impl Nest {
    /// The C expression that gives a parameter. Every parameter that is used has one.
    pub fn input(&self, index: u32) -> Option<&str> {
        self.inputs[index as usize].as_deref()
    }

    /// What a call stands for.
    pub fn effect(&self, call: &Inst) -> Option<&Effect> {
        if let Op::Call(Callee::Effect(index)) = call.op { self.effects.get(index) } else { None }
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
            Op::Call(callee @ (Callee::Defined(_) | Callee::Opaque(_) | Callee::Marker(_))) => {
                format!("it calls `{}`", module.callee_name(callee))
            }
            Op::Load(access) | Op::Store(access) if access.volatile => "it has a volatile access".into(),
            Op::Alloca if inst.block != Some(Function::ENTRY) || function.as_int(inst.args[0]).is_none() => {
                "it allocates a variable-length array".into()
            }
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
    let text = preprocessed(path, options)?;
    let mut written = std::fs::read(path).map_err(|error| InputError::in_file(path, error))?;
    if written.starts_with("\u{feff}".as_bytes()) {
        written.drain(..'\u{feff}'.len_utf8());
    }
    let plain = with_room(MEMORY_PER_BYTE * written.len(), || placement::plain(&written));
    let plain = plain.map_err(|why| InputError::in_file(path, why))?;
    let (source, loops) = with_syntax(&text, |text, unit, errors| {
        finish(lower::lower_with_nests(text, unit, errors), text, &Placer::new(text, &plain))
    })?;
    Ok(Outlined { text: written, source, loops, free_prefix: free_prefix([&text.code, &plain]) })
}

/// The first of `ms_`, `ms1_`, `ms2_` and so on with which no word of `texts` starts.
fn free_prefix(texts: [&str; 2]) -> String {
    let words = texts.into_iter().flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let taken: FxHashSet<&str> = words.filter_map(|word| Some(word.strip_prefix("ms")?.split_once('_')?.0)).collect();
    let mut numbers = std::iter::once(String::new()).chain((1..u64::MAX).map(|number| number.to_string()));
    format!("ms{}_", numbers.find(|number| !taken.contains(number.as_str())).unwrap_or_default())
}

/// A draft whose function has joined the module.
struct Linked {
    draft: Draft,
    function: FunctionId,
    range: Range<usize>,
    /// The values of its parameters in its owner.
    values: Vec<ValueId>,
}

/// Turns drafts into nests.
struct Finisher<'a> {
    module: &'a mut Module,
    placer: &'a Placer<'a>,
    declared_at: FxHashMap<GlobalId, usize>,
    owners: FxHashMap<FunctionId, Owner>,
}

fn finish(lowered: WithNests, text: &Text, placer: &Placer) -> (Source, Vec<InnerLoop>) {
    let WithNests { mut source, drafts, declared_at } = lowered;
    let first_nest = source.module.functions.next_idx();
    let mut finisher = Finisher { module: &mut source.module, placer, declared_at, owners: FxHashMap::default() };
    let (mut loops, mut linked) = (Vec::new(), Vec::new());
    for (index, draft) in drafts.into_iter().enumerate() {
        if draft.height == 1 {
            let (function, line) =
                (finisher.module.functions[draft.owner].name.clone(), text.line_at(draft.span.start).number);
            loops.push(InnerLoop { function, line, nests: Vec::new() });
        }
        linked.push((loops.len() - 1, finisher.link(index, draft)));
    }
    passes::prepare_from(finisher.module, first_nest);
    for (inner, linked) in linked {
        loops[inner].nests.push(linked.map_err(String::from).and_then(|linked| finisher.complete(linked)));
    }
    (source, loops)
}

impl Finisher<'_> {
    fn can_name(&self, draft: &Draft, global: GlobalId) -> bool {
        match draft.rebound.get(&self.module.globals[global].name) {
            Some(&meaning) => meaning == Some(global),
            None => self.declared_at.get(&global).is_some_and(|&offset| offset < draft.span.start),
        }
    }

    /// Adds the draft with this index to the module, with what its owner knows of its variables.
    fn link(&mut self, index: usize, mut draft: Draft) -> Result<Linked, &'static str> {
        let range = self.placer.locate(draft.span.clone())?;
        let mut function = draft.function.take().ok_or("it cannot be separated from its function")?;
        let owner = &self.module.functions[draft.owner];
        let known = self.owners.entry(draft.owner).or_insert_with(|| Owner::new(owner));
        let values = known.marked_values(index).ok_or("it is never reached")?.to_vec();
        let (can_name, has_name) =
            (|global| self.can_name(&draft, global), |param: usize| draft.inputs[param].is_some());
        context::link(&mut function, owner, &values, can_name, has_name);
        Ok(Linked { function: self.module.functions.push(function), draft, range, values })
    }

    /// The nest, now that its function is clean, or what keeps it from being written in C.
    fn complete(&mut self, Linked { draft, function: id, range, values }: Linked) -> Result<Nest, String> {
        let functions = &mut self.module.functions;
        let distinct =
            context::distinct_pointers(&functions[id], &functions[draft.owner], &self.owners[&draft.owner], &values);
        functions[id].params.iter_mut().zip(distinct).for_each(|(param, distinct)| param.noalias = distinct);
        let function = &self.module.functions[id];
        let globals =
            function.values.iter().filter_map(|inst| if let Op::Global(id) = inst.op { Some(id) } else { None });
        let visible = globals.filter(|&global| self.can_name(&draft, global)).collect();
        let nest = Nest { function: id, range, inputs: draft.inputs, effects: draft.effects, visible };
        let mut used = function.blocks.indices().flat_map(|block| function.operands_in(block)).chain(function.insts());
        used.find_map(|value| nest.obstacle(self.module, value)).map_or(Ok(nest), Err)
    }
}
