//! Reading one function: its header, its blocks and its statements.

use super::index::Body;
use super::metadata::Attachments;
use super::reader::{Context, Reader};
use super::tokens::{Cursor, Kind, Statements, Token};
use super::types::skip_to_type;
use super::{BadLine, Fault, Parsed, invalid, readable_name};
use crate::ir::{Function, Terminator, Type, ValueId, verify};

/// Reads a function.
pub(super) fn read<'a>(context: &mut Context<'a>, body: &Body<'a>) -> Result<Function, BadLine> {
    let mut function = Function::new(readable_name(body.name), Type::VOID);
    function.line = body.line;
    let mut reader = Reader::new(context, function, body);
    match reader.body(body).and_then(|()| reader.finish(body.line)) {
        Ok(()) => Ok(reader.code.function),
        Err(Fault::Invalid(message) | Fault::Unsupported(message)) => Err(BadLine::new(reader.line, message)),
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
    fn stand_in(&mut self, what: &str, statement: Cursor<'_, 'a>) -> ValueId {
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
}
