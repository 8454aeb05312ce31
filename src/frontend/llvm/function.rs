//! Reading one function: its header, its blocks, and the names of its values.

use rustc_hash::FxHashMap;

use super::index::Body;
use super::metadata::Attachments;
use super::tokens::{Cursor, Kind, Statements, Token};
use super::types::starts_type;
use super::{Context, Fault, Parsed, invalid, readable_name};
use crate::frontend::builder::Builder;
use crate::ir::{BlockId, Flow, Function, Inst, Op, SourceLoop, Terminator, Type, ValueId, verify};

/// What a label stands for.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub block: BlockId,
    /// Its line in the file, once it has been seen.
    line: Option<u32>,
}

/// The state of the function being read.
pub(super) struct Reader<'r, 'a> {
    pub context: &'r mut Context<'a>,
    pub code: Builder,
    /// What is attached to the current statement.
    pub attached: Attachments<'a>,
    /// The node of the function's source file, if it has debug information.
    file: Option<&'a str>,
    /// The line in the `.ll` file of the current statement.
    line: u32,
    pub values: FxHashMap<&'a str, ValueId>,
    /// For each value that was used before its definition: its stand-in, and the line of that use.
    forward: FxHashMap<&'a str, (ValueId, u32)>,
    labels: FxHashMap<&'a str, Label>,
    /// The loop metadata on each block's terminator.
    pub loop_ids: FxHashMap<BlockId, &'a str>,
    /// The edges that stand for each `switch`, with the block that it ended.
    pub switches: Vec<(BlockId, Vec<(BlockId, BlockId)>)>,
    /// The parts that packed aggregates are known to hold.
    pub parts: FxHashMap<ValueId, Vec<ValueId>>,
    /// Whether the current block still lacks its terminator.
    pub is_open: bool,
    /// How many constant expressions enclose the current operand.
    pub constant_depth: u32,
}

/// Reads a function, or gives the line and description of its fault.
pub(super) fn read<'a>(context: &mut Context<'a>, body: &Body<'a>) -> Result<Function, (u32, String)> {
    let mut function = Function::new(readable_name(body.name), Type::VOID);
    function.line = body.line;
    // About what a line of text takes, so that the tables seldom grow.
    let estimate = body.text.len() / 48;
    function.values.reserve(estimate);
    let mut reader = Reader {
        code: Builder::new(function, context.index.layout.basics),
        context,
        attached: Attachments::default(),
        file: None,
        line: body.line,
        values: FxHashMap::with_capacity_and_hasher(estimate, Default::default()),
        forward: FxHashMap::default(),
        labels: FxHashMap::default(),
        loop_ids: FxHashMap::default(),
        switches: Vec::new(),
        parts: FxHashMap::default(),
        is_open: false,
        constant_depth: 0,
    };
    match reader.body(body).and_then(|()| reader.finish(body.line)) {
        Ok(()) => Ok(reader.code.function),
        Err(Fault::Invalid(message) | Fault::Unsupported(message)) => Err((reader.line, message)),
    }
}

impl<'a> Reader<'_, 'a> {
    fn body(&mut self, body: &Body<'a>) -> Parsed<()> {
        let (mut statements, mut tokens) = (Statements::new(body.text, body.line), Vec::new());
        statements.next_into(&mut tokens);
        if tokens.last().is_none_or(|last| last.text != "{") {
            return invalid("a function's first line must end in `{`");
        }
        self.header(Cursor(&tokens))?;
        while let Some(line) = statements.next_into(&mut tokens) {
            self.line = line;
            let mut cursor = Cursor(&tokens);
            if cursor.peek().kind == Kind::Label {
                self.start_block(Some(cursor.take().name()))?;
            }
            if cursor.peek().kind != Kind::End && cursor.peek().text != "uselistorder" {
                self.statement(cursor)?;
            }
        }
        if self.is_open { invalid("the last block has no terminator") } else { Ok(()) }
    }

    fn header(&mut self, mut cursor: Cursor<'_, 'a>) -> Parsed<()> {
        skip_to_type(&mut cursor);
        self.code.function.result = self.context.types.parse(&mut cursor)?.ir;
        cursor.name(Kind::Global, "the function's name")?;
        cursor.expect("(")?;
        cursor.list(|cursor| self.parameter(cursor))?;
        let node = cursor.0.windows(2).find(|pair| pair[0].text == "!dbg").map(|pair| pair[1].name());
        if let Some((line, file)) = node.and_then(|node| self.context.metadata.subprogram(node)) {
            (self.code.function.line, self.file) = (line, Some(file));
            self.code.function.file = self.context.metadata.file_name(file).map(Into::into);
        }
        Ok(())
    }

    fn parameter(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<()> {
        let value = match cursor.peek().text.starts_with('.') {
            true => None,
            false => Some(self.context.types.parse(cursor).map(|ty| self.code.function.add_param(ty.ir))?),
        };
        while !matches!(cursor.peek().kind, Kind::Comma | Kind::Close | Kind::End) {
            match (cursor.0, value, self.code.function.params.last_mut()) {
                ([name @ Token { kind: Kind::Local, .. }, ..], Some(value), _) => self.define(name.name(), value)?,
                ([Token { text: "noalias", .. }, ..], _, Some(param)) => param.noalias = true,
                ([Token { text: "dereferenceable", .. }, _, bytes, ..], _, Some(param)) => {
                    param.dereferenceable = bytes.text.parse().unwrap_or(0);
                }
                _ => {}
            }
            cursor.skip_attribute();
        }
        Ok(())
    }

    /// Starts a block. The first has a block before it, which holds the constant expressions.
    fn start_block(&mut self, name: Option<&'a str>) -> Parsed<()> {
        if self.is_open {
            return invalid("the block before this one has no terminator");
        }
        let line = self.line;
        let label = self.label(name.unwrap_or_default());
        if label.line.replace(line).is_some() {
            return invalid("this block's label is missing, or is defined twice");
        }
        let block = label.block;
        if self.code.block == Function::ENTRY {
            self.code.finish(Terminator::Jump(block));
        }
        (self.code.block, self.is_open) = (block, true);
        Ok(())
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

    fn statement(&mut self, mut cursor: Cursor<'_, 'a>) -> Parsed<()> {
        if !self.is_open {
            self.start_block(None)?;
        }
        self.attached = Attachments::strip(&mut cursor);
        self.code.line = match (self.file, self.attached.location) {
            (Some(file), Some(location)) => self.context.metadata.line(location, file),
            (Some(_), None) => 0,
            (None, _) => self.line,
        };
        let name = (cursor.peek().kind == Kind::Local).then(|| cursor.take().name());
        if name.is_some() {
            cursor.expect("=")?;
        }
        let whole = cursor;
        let value = match self.instruction(&mut cursor) {
            Err(Fault::Unsupported(what)) => Some(self.stand_in(&what, whole)),
            outcome => outcome?,
        };
        match (name, value) {
            (Some(name), Some(value)) => self.define(name, value),
            (Some(_), None) => invalid("this instruction has no result to name"),
            (None, _) => Ok(()),
        }
    }

    /// An instruction that may do anything with the values that `statement` names. Its type is set by its first use.
    pub fn stand_in(&mut self, what: &str, statement: Cursor<'_, 'a>) -> ValueId {
        let locals = statement.0.iter().filter(|token| token.kind == Kind::Local);
        let args: Vec<ValueId> = locals.filter_map(|token| self.values.get(token.name()).copied()).collect();
        let value = self.code.unsupported(what, Type::VOID, &args);
        if matches!(
            statement.peek().text,
            "invoke" | "callbr" | "indirectbr" | "catchswitch" | "catchret" | "cleanupret"
        ) {
            self.go_anywhere(statement);
        }
        value
    }

    fn define(&mut self, name: &'a str, value: ValueId) -> Parsed<()> {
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

    fn finish(&mut self, first_line: u32) -> Parsed<()> {
        self.resolve_forward_references()?;
        self.line = first_line;
        if let Some(name) = self.labels.iter().filter(|(_, label)| label.line.is_none()).map(|(&name, _)| name).min() {
            return invalid(format!("this function has no block `%{name}`"));
        }
        self.fan_out_switch_phis();
        verify(&self.code.function).or_else(|error| {
            self.line = if self.file.is_none() && error.line > 0 { error.line } else { first_line };
            invalid(format!("{}: {}", error.entity, error.rule))
        })?;
        self.mark_loops();
        Ok(())
    }

    fn resolve_forward_references(&mut self) -> Parsed<()> {
        let mut pending: Vec<_> = self.forward.drain().map(|(name, (stand_in, line))| (stand_in, line, name)).collect();
        pending.sort_unstable();
        let mut actual: Vec<ValueId> = self.code.function.values.indices().collect();
        for &(stand_in, line, name) in &pending {
            self.line = line;
            let found =
                self.values.get(name).copied().and_then(|value| self.require_type(value, self.code.type_of(stand_in)));
            let Some(value) = found else {
                return invalid(format!("`%{name}` is not defined with the type that is given here"));
            };
            actual[stand_in.index()] = value;
        }
        // A copy of a value that comes later is that value's stand-in, so there may be chains.
        self.code.function.replace_uses(|value| {
            let next = |value: &ValueId| Some(actual[value.index()]).filter(|next| next != value);
            std::iter::successors(Some(value), next).take(16).last().unwrap_or(value)
        });
        Ok(())
    }

    /// Gives each loop's header its line and hints.
    fn mark_loops(&mut self) {
        let Flow { cfg, loops, .. } = Flow::new(&self.code.function);
        let label_lines: FxHashMap<BlockId, Option<u32>> =
            self.labels.values().map(|label| (label.block, label.line)).collect();
        for id in loops.ids() {
            let (header, function) = (loops[id].header, &mut self.code.function);
            let latches = || cfg.predecessors(header).iter().filter(|&&from| loops.loop_of(from) == Some(id));
            let node = latches().find_map(|latch| self.loop_ids.get(latch));
            let mut source =
                node.map_or_else(SourceLoop::default, |node| self.context.metadata.source_loop(node, self.file));
            let tests = latches().chain([&header]).filter_map(|&block| match function[block].terminator {
                Terminator::Branch { line, .. } => Some(line),
                _ => None,
            });
            let label = label_lines.get(&header).copied().flatten().filter(|_| self.file.is_none());
            let insts = function[header].insts.iter().map(|&value| function[value].line);
            let mut lines = [source.line].into_iter().chain(label).chain(tests).chain(insts);
            source.line = lines.find(|&line| line > 0).unwrap_or(function.line);
            function[header].source_loop = Some(source);
        }
    }
}

/// Passes over the words and attributes that come before a type.
pub(super) fn skip_to_type(cursor: &mut Cursor) {
    while !starts_type(cursor.peek()) && cursor.peek().kind != Kind::End {
        cursor.skip_attribute();
    }
}
