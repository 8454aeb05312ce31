//! The C of a nest so far, and the variables that hold its values.

use std::collections::BTreeMap;

use index_vec::IndexVec;

use super::expression::{Expr, variable_type};
use super::statements::Statements;
use super::variables::{Variables, stem};
use crate::codegen::Pipeline;
use crate::frontend::c::Nest;
use crate::ir::{BlockId, Flow, Function, Module, Op, ValueId};
use crate::loops::body::InvariantKind;

/// Writes one nest. The plain code and the pipelines add to the same statements and variables.
pub(super) struct Writer<'a> {
    module: &'a Module,
    pub nest: &'a Nest,
    pub function: &'a Function,
    pub flow: Flow,
    pub pipelines: &'a [Pipeline],
    /// The values that matter. Any other would be a variable that is set and never used.
    pub live: IndexVec<ValueId, bool>,
    pub out: Statements,
    pub variables: Variables,
    /// The declarations that have their own initializers: inputs, arrays and copies of constants.
    declarations: BTreeMap<String, String>,
}

/// The label of the instruction at `position` in `block`.
pub(super) fn label(function: &Function, block: BlockId, position: usize) -> String {
    match position.saturating_sub(function.phis(block).len()) {
        0 => format!("@@_{block}"),
        skipped => format!("@@_{block}_{skipped}"),
    }
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module, nest: &'a Nest, function: &'a Function, pipelines: &'a [Pipeline]) -> Writer<'a> {
        let invariants = pipelines.iter().flat_map(|pipeline| &pipeline.lowered.invariants);
        let read = invariants
            .filter_map(|invariant| if let InvariantKind::Value(value) = invariant.kind { Some(value) } else { None });
        Writer {
            module,
            nest,
            function,
            flow: Flow::new(function),
            pipelines,
            live: function.live_values(read),
            out: Statements::default(),
            variables: Variables::default(),
            declarations: BTreeMap::new(),
        }
    }

    /// The declarations and the statements.
    pub fn finish(self) -> String {
        let mut head = Statements::default();
        self.declarations.values().for_each(|declaration| head.line(declaration));
        self.variables.declare(&mut head);
        // Labels, written with `@@`, belong to the whole C function, which may hold other nests.
        head.finish() + &self.out.finish().replace("@@", &format!("@{}", self.nest.function.index()))
    }

    pub fn value(&mut self, value: ValueId) -> Expr {
        let inst = &self.function[value];
        let name = format!("{}_{}", stem(inst.name.as_deref()), value.index());
        let declaration = match &inst.op {
            Op::Const(datum) => return Expr::constant(datum, inst.ty),
            Op::Global(id) if self.nest.can_name(*id) => {
                return Expr::from_c(&format!("&{}", self.module.globals[*id].name), inst.ty);
            }
            Op::Global(_) if self.declarations.contains_key(&name) => {
                return Expr::from_c(&format!("@{name}"), inst.ty);
            }
            Op::Global(id) => {
                let global = &self.module.globals[*id];
                let bytes: String = global.initializer.iter().flatten().map(|byte| format!("{byte}, ")).collect();
                format!("static const unsigned char @{name}[{} + 1] = {{{bytes}0}};", global.size.unwrap_or(0))
            }
            Op::Alloca => format!(
                "_Alignas(16) unsigned char @{name}[{}];",
                self.function.as_int(inst.args[0]).unwrap_or(0).max(1)
            ),
            Op::Param(index) => {
                let input = Expr::from_c(self.nest.input(*index).unwrap_or_default(), inst.ty);
                format!("const {} @{name} = {};", variable_type(inst.ty), input.text)
            }
            _ => return self.variables.get(&name, inst.ty),
        };
        self.declarations.insert(name.clone(), declaration);
        if matches!(inst.op, Op::Param(_)) {
            Expr::atom(format!("@{name}"), inst.ty)
        } else {
            Expr::from_c(&format!("@{name}"), inst.ty)
        }
    }

    /// Sets a value of the function, if anything reads it.
    pub fn set(&mut self, value: ValueId, to: &Expr) {
        let line =
            if self.live[value] { format!("{} = {};", self.value(value), to.text) } else { format!("(void){to};") };
        self.out.line(line);
    }

    /// The address of a place that accesses which are turned off may use.
    pub fn scratch(&mut self) -> Expr {
        self.declarations.insert("scratch".into(), "unsigned char @scratch[16] = {0};".into());
        Expr::from_c("@scratch", self.module.layout.pointer())
    }
}
