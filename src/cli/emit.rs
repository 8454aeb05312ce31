//! `modsched emit`.

use clap::{Args, ValueEnum};

use super::flags::{Flags, Inputs, Setup};
use super::output::{Printout, Remark, for_each_loop, for_each_source};
use super::{CommandError, Ending};
use crate::codegen::Listing;
use crate::driver::{self, InputFormat, Prepared, ReadOptions, Schedulers, Solved, Subject, Unsolved};
use crate::frontend::{Inexpressible, dot, graphml, json, ssp};
use crate::input::InputError;
use crate::mii::rec_mii;
use crate::plan::{self, Stage};
use crate::problem::{Graph, Problem};

const EXAMPLES: &str = "\
Examples:
  modsched emit data/kernels/fir.c --as c --machine zen3 > fir_pipelined.c
  modsched emit data/kernels/fir.c --as listing --machine c674x
  modsched emit data/kernels/fir.c --as dot > fir.dot";

/// Write loops as code, as problems or as graphs
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Command {
    /// What to write
    #[arg(long = "as", value_enum, ignore_case = true)]
    kind: Kind,
    /// For `--as ir`, the stage after which to print
    #[arg(long, visible_alias = "stage", default_value_t, value_name = "input|hoist|analysis|jam|body")]
    after: Stage,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// One C file with its loops pipelined, as a drop-in replacement
    C,
    /// Bundles with registers, under a report on the pipeline
    Listing,
    /// The IR, with each loop's recurrences, trip count and dependences
    Ir,
    /// The problems that `schedule` solves, as JSON lines
    Problem,
    /// The dependence graphs for Graphviz, with their critical cycles
    Dot,
    /// CIRCT's ssp dialect
    Ssp,
    /// One loop's graph for HatScheT
    Graphml,
    /// The resource model that goes with `graphml`
    Resources,
}

type Writer = fn(&Problem) -> Result<String, Inexpressible>;

impl Command {
    pub fn run(self, schedulers: &Schedulers) -> Result<Ending, CommandError> {
        let setup = self.flags.setup(schedulers)?;
        let Setup { setting, read, .. } = &setup;
        let each = |write: &(dyn Fn(&Subject) -> Result<String, Unsolved> + Sync)| {
            for_each_loop(&self.inputs, read, |subject| {
                write(subject).map_or_else(|why| Printout::unsolved(subject, &why), Printout::from)
            })
        };
        let write: Writer = match self.kind {
            Kind::C => return self.emit_c(&setup),
            Kind::Listing => return each(&|subject| listing(subject, &setup)),
            Kind::Ir => {
                return for_each_source(&self.inputs, read, |_, file, _| {
                    vec![
                        plan::ir_text(&file.source.module, self.after, &setting.target.machine, &setting.policy).into(),
                    ]
                });
            }
            Kind::Problem => |problem| Ok(json::to_string(problem) + "\n"),
            Kind::Dot => |problem| {
                let critical = rec_mii(&Graph::new(problem)).critical.map(|cycle| cycle.edges);
                Ok(dot::to_string(problem, &critical.unwrap_or_default()))
            },
            Kind::Ssp => ssp::to_string,
            Kind::Graphml => |problem| Ok(graphml::to_files(problem)?.graph),
            Kind::Resources => |problem| Ok(graphml::to_files(problem)?.model),
        };
        if matches!(self.kind, Kind::Graphml | Kind::Resources) {
            self.require_one_loop(read)?;
        }
        each(&|subject| {
            let (prepared, write) = (subject.prepare(setting)?, |problem: &Problem| {
                write(problem).map_err(|why| Unsolved::Error(why.to_string()))
            });
            match &prepared {
                // Fitting the registers may add spills or tighten the limits.
                Prepared::Plan(..) if prepared.problem().register_files.iter().any(|file| file.limit.is_some()) => {
                    write(prepared.solve(&setup.solver)?.problem())
                }
                _ => write(prepared.problem()),
            }
        })
    }

    fn emit_c(&self, Setup { setting, solver, read, .. }: &Setup) -> Result<Ending, CommandError> {
        let path = match &self.inputs.paths[..] {
            [path] if InputFormat::of(path) == Ok(InputFormat::C) => path,
            _ => return Err(CommandError::Usage("`--as c` takes one .c file".into())),
        };
        let fault = |error: &InputError| Printout::remark(Remark::Fault(error.to_string()));
        let emitted = match driver::emit_c(path, read, setting, solver, |name| self.inputs.chooses_name(name)) {
            Ok(emitted) => emitted,
            Err(error) => return Ok(fault(&error).print()?),
        };
        self.inputs.check_found(!emitted.loops.is_empty())?;
        let note = |text: String| Printout::remark(Remark::Note(format!("note: {}: {text}", path.display())));
        let mut printouts: Vec<Printout> = emitted.errors.iter().map(fault).collect();
        printouts.extend(emitted.notes.iter().map(|note| Printout::remark(Remark::Note(note.clone()))));
        if setting.target.machine.non_faulting_loads {
            printouts.push(note("C has no non-faulting loads, so the plans use none".into()));
        }
        for (name, outcome) in &emitted.loops {
            match outcome {
                Ok(remarks) => printouts.extend(remarks.iter().map(|remark| note(format!("{name}: {remark}")))),
                Err(Unsolved::Skipped(reason)) => printouts.push(note(format!("{name}: left as written: {reason}"))),
                Err(error) => {
                    printouts.push(Printout::remark(Remark::Fault(format!("{}: {name}: {error}", path.display()))))
                }
            }
        }
        let verdicts = printouts.iter().map(Printout::print).collect::<Result<Vec<_>, _>>()?;
        std::io::Write::write_all(&mut std::io::stdout(), &emitted.text)?;
        Ok(if verdicts.contains(&Ending::Faulty) { Ending::Faulty } else { Ending::Clean })
    }

    fn require_one_loop(&self, read: &ReadOptions) -> Result<(), CommandError> {
        let files = driver::find_files(&self.inputs.paths);
        let mut names = driver::pieces(&files, read).flat_map(|piece| {
            piece.read(|subjects, _| {
                let chosen = subjects.iter().filter(|subject| self.inputs.chooses(subject) && subject.content.is_ok());
                chosen.map(|subject| subject.name.clone()).collect::<Vec<_>>()
            })
        });
        match names.next().zip(names.next()) {
            Some((first, _)) => {
                Err(CommandError::Usage(format!("a GraphML file holds one loop; choose one, as in --loop '{first}'")))
            }
            None => Ok(()),
        }
    }
}

fn listing(subject: &Subject, Setup { setting, solver, .. }: &Setup) -> Result<String, Unsolved> {
    let prepared = subject.prepare(setting)?;
    match prepared.solve(solver)? {
        Solved::Pipelined(plan, pipelines) => Ok(pipelines
            .iter()
            .map(|pipeline| format!("{}\n", Listing::new(pipeline, plan.function(), &setting.target.machine)))
            .collect()),
        Solved::Unfitted(_, unfitted) => Err(Unsolved::Skipped(unfitted.reason)),
        Solved::Problem(..) => {
            Err(Unsolved::Error("a listing needs a .c or .ll file; `schedule` shows a problem's kernel".into()))
        }
    }
}
