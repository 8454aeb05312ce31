//! The state of the function being read, and the names of its values and blocks.

use rustc_hash::FxHashMap;

use super::globals::Globals;
use super::index::{Body, Index};
use super::metadata::{Attachments, Metadata};
use super::types::Types;
use super::{Parsed, invalid};
use crate::frontend::source::Builder;
use crate::ir::{BlockId, Function, Inst, Op, Substitution, Type, ValueId};

/// About how many bytes of text give one value, so that the tables seldom grow.
const BYTES_PER_VALUE: usize = 48;

/// What the functions of a file share. Types, globals and metadata are each read when first used.
pub(super) struct Context<'a> {
    pub index: &'a Index<'a>,
    pub types: Types<'a>,
    pub globals: Globals<'a>,
    pub metadata: Metadata<'a>,
}

/// What a label stands for.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub block: BlockId,
    /// Its line in the file, once it has been seen.
    pub line: Option<u32>,
}

/// A `switch` that has become a chain of tests.
pub(super) struct Switch {
    /// The block that it ended.
    pub block: BlockId,
    /// The edges `(test, target)` that stand for it.
    pub edges: Vec<(BlockId, BlockId)>,
}

pub(super) struct Reader<'r, 'a> {
    pub context: &'r mut Context<'a>,
    pub code: Builder,
    /// What is attached to the current statement.
    pub attached: Attachments<'a>,
    /// The node of the function's source file, if it has debug information.
    pub file: Option<&'a str>,
    /// The line in the `.ll` file of the current statement.
    pub line: u32,
    pub values: FxHashMap<&'a str, ValueId>,
    /// For each value that was used before its definition: its stand-in, and the line of that use.
    forward: FxHashMap<&'a str, (ValueId, u32)>,
    pub labels: FxHashMap<&'a str, Label>,
    /// The loop metadata on each block's terminator.
    pub loop_ids: FxHashMap<BlockId, &'a str>,
    /// The node of the access groups of each load and store that is in any.
    pub access_groups: FxHashMap<ValueId, &'a str>,
    pub switches: Vec<Switch>,
    /// The parts that packed aggregates are known to hold.
    pub parts: FxHashMap<ValueId, Vec<ValueId>>,
    /// Whether the current block still lacks its terminator.
    pub is_open: bool,
    /// How many constant expressions enclose the current operand.
    pub constant_depth: u32,
}

impl<'r, 'a> Reader<'r, 'a> {
    pub fn new(context: &'r mut Context<'a>, mut function: Function, body: &Body<'a>) -> Self {
        let estimate = body.text.len() / BYTES_PER_VALUE;
        function.values.reserve(estimate);
        Reader {
            code: Builder::new(function, context.index.layout.basics),
            context,
            attached: Attachments::default(),
            file: None,
            line: body.line,
            values: FxHashMap::with_capacity_and_hasher(estimate, Default::default()),
            forward: FxHashMap::default(),
            labels: FxHashMap::default(),
            loop_ids: FxHashMap::default(),
            access_groups: FxHashMap::default(),
            switches: Vec::new(),
            parts: FxHashMap::default(),
            is_open: false,
            constant_depth: 0,
        }
    }

    pub fn label(&mut self, name: &'a str) -> &mut Label {
        // A first block with no label has the number after those of the unnamed parameters.
        let function = &mut self.code.function;
        let unnamed = || function.params.iter().filter(|param| function[param.value].name.is_none()).count();
        let is_first = !self.labels.contains_key(name) && self.labels.contains_key("") && name.parse() == Ok(unnamed());
        self.labels
            .entry(if is_first { "" } else { name })
            .or_insert_with(|| Label { block: function.add_block(), line: None })
    }

    pub fn define(&mut self, name: &'a str, value: ValueId) -> Parsed<()> {
        let inst = &mut self.code.function[value];
        let is_own = inst.block.is_some() || matches!(inst.op, Op::Param(_));
        if is_own && inst.name.is_none() && !name.starts_with(|first: char| first.is_ascii_digit()) {
            inst.name = Some(name.into());
        }
        self.values.insert(name, value).map_or(Ok(()), |_| invalid(format!("`%{name}` is defined twice")))
    }

    /// The value called `name`, which the text says is of type `ty`.
    pub fn local(&mut self, name: &'a str, ty: Type) -> Parsed<ValueId> {
        let values = &mut self.code.function.values;
        let value = self.values.get(name).copied().unwrap_or_else(|| {
            // No block lists it, so its op means nothing, but the verifier would refuse a use that was left.
            let stand_in = || (values.push(Inst::new(Op::Alloca, ty, &[])), self.line);
            self.forward.entry(name).or_insert_with(stand_in).0
        });
        self.require_type(value, ty)
            .map_or_else(|| invalid(format!("`%{name}` does not have the type that is given here")), Ok)
    }

    fn require_type(&mut self, value: ValueId, ty: Type) -> Option<ValueId> {
        let inst = &mut self.code.function[value];
        if inst.ty == Type::VOID && matches!(inst.op, Op::Unsupported(_)) {
            inst.ty = ty;
        }
        (inst.ty == ty).then_some(value)
    }

    pub fn resolve_forward_references(&mut self) -> Parsed<()> {
        let mut pending: Vec<_> = self.forward.drain().map(|(name, (stand_in, line))| (stand_in, line, name)).collect();
        pending.sort_unstable();
        let mut substitution = Substitution::default();
        for (stand_in, line, name) in pending {
            self.line = line;
            let ty = self.code.type_of(stand_in);
            // A copy of a value that comes later is that value's stand-in, so there may be chains, and cycles.
            let found = self.values.get(name).copied().and_then(|value| self.require_type(value, ty));
            let Some(value) = found.filter(|&value| substitution.get(value) != stand_in) else {
                return invalid(format!("`%{name}` is not defined with the type that is given here"));
            };
            substitution.set(stand_in, value);
        }
        substitution.apply(&mut self.code.function);
        Ok(())
    }
}
