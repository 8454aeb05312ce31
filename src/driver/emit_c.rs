//! A C file with its loops pipelined.

use std::path::Path;

use rayon::prelude::*;

use super::parallel::catch_panic;
use super::{InputFormat, Prepared, ReadOptions, Setting, Solved, Solver, SourceFile, Unsolved, nest_odds};
use crate::codegen::c::{Replacement, splice};
use crate::frontend::c::{self, InnerLoop, Nest, Outlined};
use crate::input::InputError;
use crate::loops;
use crate::plan::{self, JamPolicy};

/// A drop-in translation unit.
#[derive(Clone, Debug)]
pub struct EmittedC {
    /// Its text, in the encoding of the input.
    pub text: Vec<u8>,
    /// The faults of functions that could not be read, which are left as they were.
    pub errors: Vec<InputError>,
    /// What the user should know of how it was read.
    pub notes: Vec<String>,
    /// Each chosen loop's name, and the remarks of its plan or why it is left as it was.
    pub loops: Vec<(String, Result<Vec<String>, Unsolved>)>,
}

/// Pipelines the innermost loops of a C file whose names, as `function:line`, are `chosen`.
///
/// C has no non-faulting load, so the plans use none.
pub fn emit_c(
    path: &Path,
    options: &ReadOptions,
    setting: &Setting,
    solver: &Solver,
    chosen: impl Fn(&str) -> bool,
) -> Result<EmittedC, InputError> {
    let mut file = c::outline(path, &options.c)?;
    if options.profile.is_some() {
        // The outlined functions hold markers, and cannot be run.
        let profiled = SourceFile::read(path, InputFormat::C, options)?.source;
        nest_odds::copy_to_nests(&profiled.module, &mut file);
        file.source.notes = profiled.notes;
    }
    let mut setting = setting.clone();
    setting.policy.lowering.non_faulting_loads = false;
    let named = file.loops.iter().map(|inner| (format!("{}:{}", inner.function, inner.line), inner));
    let named: Vec<_> = named.filter(|(name, _)| chosen(name)).collect();
    let rewrite = |(name, inner): &(String, &InnerLoop)| {
        let emitter = Emitter { file: &file, name, setting: &setting, solver };
        catch_panic(|| emitter.rewrite(inner)).map_err(Unsolved::Error)?
    };
    let outcomes: Vec<_> = named.par_iter().map(rewrite).collect();
    let replacements = outcomes.iter().flatten().map(|rewritten| rewritten.code.clone()).collect();
    let loops =
        named.into_iter().zip(outcomes).map(|((name, _), outcome)| (name, outcome.map(|rewritten| rewritten.remarks)));
    Ok(EmittedC {
        text: splice(&file, replacements),
        errors: file.source.errors.clone(),
        notes: file.source.notes.clone(),
        loops: loops.collect(),
    })
}

struct Rewritten {
    code: Replacement,
    is_jammed: bool,
    /// The steady-state cycles of one iteration.
    cycles: f64,
    remarks: Vec<String>,
}

struct Emitter<'a> {
    file: &'a Outlined,
    name: &'a str,
    setting: &'a Setting,
    solver: &'a Solver,
}

impl Emitter<'_> {
    /// Replaces the loops around `inner` only if they are jammed, so that as much as possible stays as written.
    fn rewrite(&self, inner: &InnerLoop) -> Result<Rewritten, Unsolved> {
        let alone = inner.nests[0].as_ref().map_err(|reason| Unsolved::Skipped(reason.clone()))?;
        let widest = inner.nests[1..].iter().flatten().last().filter(|_| self.setting.policy.jam != JamPolicy::Off);
        match widest.map(|nest| self.nest(nest)) {
            Some(Ok(rewritten)) if rewritten.is_jammed => Ok(rewritten),
            // The wider plan knows why it did not jam, and may know more of the inner loop's addresses.
            Some(Ok(wide)) => Ok(match self.nest(alone) {
                Ok(narrow) if narrow.cycles <= wide.cycles => Rewritten { remarks: wide.remarks, ..narrow },
                _ => wide,
            }),
            Some(Err(error @ Unsolved::Error(_))) => Err(error),
            _ => self.nest(alone),
        }
    }

    fn nest(&self, nest: &Nest) -> Result<Rewritten, Unsolved> {
        let (module, machine) = (&self.file.source.module, &self.setting.target.machine);
        let mut function = loops::Prepared::new(module, module.functions[nest.function].clone());
        // A store may give allocated memory a new type. So types let invariant loads be hoisted, as they just were,
        // but do not let a store pass an earlier access.
        function.function.drop_type_tags();
        let id =
            function.flow.loops.innermost_loops().next().ok_or_else(|| Unsolved::Skipped("it never repeats".into()))?;
        let plan = plan::plan(&function, id, self.name, machine, &self.setting.policy);
        let plan = plan.map_err(|why| Unsolved::Skipped(why.to_string()))?;
        match Prepared::Plan(Box::new(plan), machine).solve(self.solver)? {
            Solved::Pipelined(plan, pipelines) => Ok(Rewritten {
                code: Replacement::new(self.file, nest, plan.function(), &pipelines),
                is_jammed: plan.jam > 1,
                cycles: plan.estimate(&pipelines[0]).steady,
                remarks: plan.remarks.clone(),
            }),
            Solved::Unfitted(_, unfitted) => Err(Unsolved::Skipped(unfitted.reason)),
            Solved::Problem(..) => unreachable!("a plan is solved as a source loop"),
        }
    }
}
