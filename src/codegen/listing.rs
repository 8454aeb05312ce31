//! A pipelined loop as a listing of bundles, under a report of how it was scheduled.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::{Block, Code, Instruction, Pipeline, Place};
use crate::ir::{Function, ValueId};
use crate::loops::body::{InvariantId, InvariantKind};
use crate::lower::{Access, Action, AddressForm, Exit, Output};
use crate::modulo::Status;
use crate::resources::{Machine, Resource};

/// Prints as the listing of one loop.
pub struct Listing<'a> {
    pipeline: &'a Pipeline,
    function: &'a Function,
    machine: &'a Machine,
    code: Code,
}

impl<'a> Listing<'a> {
    /// The listing of `pipeline`, which was made for a loop of `function` and for `machine`.
    pub fn new(pipeline: &'a Pipeline, function: &'a Function, machine: &'a Machine) -> Self {
        Self { pipeline, function, machine, code: Code::new(pipeline, machine) }
    }

    fn header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Pipeline { lowered, outcome, .. } = self.pipeline;
        let quality = match outcome.status() {
            Status::Optimal => "optimal".into(),
            _ => format!("at least {}", outcome.lower_bound),
        };
        let bounds = [
            ("loop", format!("{} on {}", lowered.problem.name.escape_debug(), self.machine.name.escape_debug())),
            ("recurrence bound", outcome.rec_mii.ii.to_string()),
            ("resource bound", outcome.res_mii.ii.to_string()),
            ("resource use", self.resource_use()),
            ("initiation interval", format!("{} ({quality})", self.pipeline.shape.ii)),
        ];
        let rule = format!(";*{}", "-".repeat(76));
        writeln!(f, "{rule}\n;*  SOFTWARE PIPELINE\n;*")?;
        for (name, text) in bounds.into_iter().chain(self.pipeline.report()) {
            writeln!(f, ";*  {name:<20} {text}")?;
        }
        writeln!(f, "{rule}")
    }

    fn resource_use(&self) -> String {
        let problem = &self.pipeline.lowered.problem;
        let share = |(id, resource): (_, &Resource)| {
            let held: u64 = problem.ops.indices().map(|op| problem.class_of(op).table.total(id)).sum();
            format!("{} {held}/{}", resource.name, u64::from(resource.count) * u64::from(self.pipeline.shape.ii))
        };
        problem.resources.iter_enumerated().map(share).join(", ")
    }

    fn value(&self, value: ValueId) -> String {
        self.function.operand(value).to_string().escape_debug().to_string()
    }

    /// A constant by its value, and any other invariant by its name.
    fn invariant(&self, id: InvariantId) -> String {
        let invariant = &self.pipeline.lowered.invariants[id];
        match &invariant.kind {
            InvariantKind::Const(datum) => datum.display(invariant.ty).to_string(),
            InvariantKind::Value(value) => self.value(*value),
            _ => id.to_string(),
        }
    }

    fn entry(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Pipeline { lowered, cost, shape, .. } = self.pipeline;
        writeln!(f, "entry:")?;
        for (id, invariant) in lowered.invariants.iter_enumerated() {
            let name = match &invariant.kind {
                InvariantKind::Pure(opcode, _) => opcode.to_string(),
                InvariantKind::Load { .. } => "load.if".into(),
                InvariantKind::Const(_) | InvariantKind::Value(_) => continue,
            };
            let reads: Vec<String> = invariant.kind.reads().into_iter().map(|read| self.invariant(read)).collect();
            writeln!(f, "        {id} = {name}.{} {}", invariant.ty, reads.join(", "))?;
        }
        if let Some(guard) = lowered.guard {
            writeln!(f, "        unless {} goto plain", self.invariant(guard))?;
        }
        if let Some(finish) = &lowered.finish {
            writeln!(f, "        n = {}", self.invariant(finish.passes))?;
        }
        if cost.min_passes > 1 {
            writeln!(f, "        unless n >= {} goto plain", cost.min_passes)?;
        }
        self.code.preloads.iter().try_for_each(|preload| {
            let value = preload.value.map_or("&scratch".into(), |value| self.invariant(value));
            writeln!(f, "        {} = {value}", preload.register)
        })?;
        let first = if self.code.prologue.is_empty() { "kernel" } else { "prologue" };
        writeln!(f, "        goto cycle {} of {first}.0", shape.lead)
    }

    fn place(&self, place: Place) -> String {
        match place {
            Place::Immediate(id) => self.invariant(id),
            Place::Register(register) => register.to_string(),
        }
    }

    fn text(&self, instruction: &Instruction, exit: usize) -> String {
        let op = &self.pipeline.lowered.ops[instruction.op];
        let mut inputs: Vec<String> = instruction.inputs.iter().map(|&place| self.place(place)).collect();
        let predicate =
            op.runs_if.and_then(|sense| Some(format!("({}{}) ", if sense { "" } else { "!" }, inputs.pop()?)));
        let operands = match &op.action {
            Action::Load { access, .. } if access.ty == op.ty => format!(".{} {}", op.ty, address(access, &inputs)),
            Action::Load { access, .. } => format!(".{}.sext.{} {}", access.ty, op.ty, address(access, &inputs)),
            Action::Store(access) => format!(".{} {}, {}", access.ty, inputs[0], address(access, &inputs[1..])),
            Action::Check { expected, .. } => {
                format!(" {}{}, else exit.{exit}", if *expected { "" } else { "!" }, inputs[0])
            }
            Action::Repeat { .. } if inputs.is_empty() => String::new(),
            Action::Repeat { step } => {
                let bias = -i128::from(*step) * i128::from(instruction.stage);
                format!(" while {} != {}{}", inputs[0], inputs[1], signed_term(bias))
            }
            Action::Compute(opcode) if opcode.is_conversion() => {
                format!(".{}.{} {}", op.inputs[0].ty, op.ty, inputs[0])
            }
            _ => format!(".{} {}", if op.ty.bits() == 1 { op.inputs[0].ty } else { op.ty }, inputs.join(", ")),
        };
        let result = instruction.result.map(|register| format!("{register} = "));
        format!("{}{}{}{operands}", predicate.unwrap_or_default(), result.unwrap_or_default(), op.mnemonic())
    }

    /// The units that an op takes as it issues. The issue slot is left out unless there is no other.
    fn units(&self, instruction: &Instruction) -> String {
        let at_issue = self.code.units[instruction.op].iter().filter(|(cycle, _)| *cycle == 0);
        let (slots, units): (Vec<_>, Vec<_>) =
            at_issue.map(|&(_, unit)| unit).partition(|&unit| self.machine.is_issue_slot(unit));
        if units.is_empty() { slots } else { units }.into_iter().map(|unit| &self.machine.units[unit]).join("+")
    }

    /// Prints a block, and adds its checks to `exits`.
    fn block<'c>(
        &self,
        f: &mut Formatter<'_>,
        label: &str,
        block: &'c Block,
        exits: &mut Vec<&'c Instruction>,
    ) -> fmt::Result {
        writeln!(f, "{label}:")?;
        let mut next = 0;
        let idle = |f: &mut Formatter<'_>, from: u32, to: u32| match to.saturating_sub(from) {
            0 => Ok(()),
            cycles => writeln!(f, "{from:>6}  {:<14} nop {cycles}", ""),
        };
        for instruction in &block.instructions {
            idle(f, next, instruction.cycle)?;
            let mark = if instruction.cycle < next { "||".into() } else { instruction.cycle.to_string() };
            let op = &self.pipeline.lowered.ops[instruction.op];
            let line = if op.line > 0 { format!(", line {}", op.line) } else { String::new() };
            let name = op.name.as_ref().map(|name| format!(", {}", name.escape_debug())).unwrap_or_default();
            let (units, text) = (self.units(instruction), self.text(instruction, exits.len()));
            writeln!(f, "{mark:>6}  {units:<14} {text:<44} ; stage {}{line}{name}", instruction.stage)?;
            exits.extend(instruction.drain.is_some().then_some(instruction));
            next = instruction.cycle + 1;
        }
        idle(f, next, block.cycles)
    }

    fn resume(&self, f: &mut Formatter<'_>, exit: &Exit, saved: &[Place]) -> fmt::Result {
        for &(value, output) in &exit.bindings {
            let text = match output {
                Output::Invariant(id) => self.invariant(id),
                Output::Linear { start, step } => {
                    format!("{} + {} * pass", self.invariant(start), self.invariant(step))
                }
                Output::Input(index) => self.place(saved[index]),
            };
            writeln!(f, "        {} = {text}", self.value(value))?;
        }
        writeln!(f, "        goto plain at {}+{}", exit.block, exit.position)
    }
}

fn signed_term(value: i128) -> String {
    match value {
        0 => String::new(),
        ..0 => format!(" - {}", -value),
        _ => format!(" + {value}"),
    }
}

fn address(access: &Access, inputs: &[String]) -> String {
    let rest = match access.form {
        AddressForm::Base => String::new(),
        AddressForm::Indexed { scale: 1, .. } => format!(" + {}", inputs[1]),
        AddressForm::Indexed { scale, .. } => format!(" + {} * {scale}", inputs[1]),
        AddressForm::PostIncrement => format!(" ++ {}", inputs[1]),
    };
    format!("[{}{rest}{}]", inputs[0], signed_term(access.offset.into()))
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (lowered, code, mut exits) = (&self.pipeline.lowered, &self.code, Vec::new());
        self.header(f)?;
        self.entry(f)?;
        for (part, blocks) in [("prologue", &code.prologue), ("kernel", &code.kernel)] {
            for (index, block) in blocks.iter().enumerate() {
                self.block(f, &format!("{part}.{index}"), block, &mut exits)?;
            }
        }
        for (copy, (blocks, live_out)) in code.epilogues.iter().zip(&code.live_out).enumerate() {
            writeln!(f, "after kernel.{copy}:")?;
            for (index, block) in blocks.iter().enumerate() {
                self.block(f, &format!("epilogue.{copy}.{index}"), block, &mut exits)?;
            }
            if let Some(finish) = &lowered.finish {
                self.resume(f, &finish.exit, live_out)?;
            }
        }
        for (index, check) in exits.into_iter().enumerate() {
            if let (Some(drain), Action::Check { exit, .. }) = (&check.drain, &lowered.ops[check.op].action) {
                self.block(f, &format!("exit.{index}"), drain, &mut Vec::new())?;
                if check.inputs.len() > 1 && !drain.instructions.is_empty() {
                    writeln!(f, "        ; registers as they were at the check")?;
                }
                self.resume(f, exit, &check.inputs)?;
            }
        }
        Ok(())
    }
}
