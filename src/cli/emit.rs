//! `modsched emit`.

use clap::{Args, ValueEnum};

use super::flags::{Flags, Inputs, Single};
use super::output::{Said, for_each_loop};
use super::{Stop, Verdict};
use crate::driver::{self, ReadOptions, Schedulers, Unsolved};
use crate::frontend::{Inexpressible, dot, graphml, json, ssp};
use crate::mii::rec_mii;
use crate::problem::{Graph, Problem};

const EXAMPLES: &str = "\
Examples:
  modsched emit fir.c --as c --machine zen3 > fir_pipelined.c
  modsched emit fir.c --as problem > fir.jsonl
  modsched emit fir.c --as dot | dot -Tsvg > fir.svg";

/// Write loops as code, as problems or as graphs
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Command {
    /// What to write
    #[arg(long = "as", value_enum, ignore_case = true)]
    kind: Kind,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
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

impl Command {
    pub fn run(self, schedulers: &Schedulers) -> Result<Verdict, Stop> {
        let Single { setting, read, .. } = self.flags.single(schedulers)?;
        if matches!(self.kind, Kind::Graphml | Kind::Resources) {
            self.require_one_loop(&read)?;
        }
        for_each_loop(&self.inputs, &read, |subject| {
            let written = subject.prepare(&setting).and_then(|prepared| {
                self.kind.write(prepared.problem()).map_err(|refusal| Unsolved::Error(refusal.to_string()))
            });
            written.map_or_else(|why| Said::unsolved(subject, &why), Said::from)
        })
    }

    fn require_one_loop(&self, read: &ReadOptions) -> Result<(), Stop> {
        let files = driver::find_files(&self.inputs.paths);
        let subjects = driver::units(&files, read).flat_map(driver::Unit::read);
        let mut loops = subjects.filter(|subject| self.inputs.chooses(subject) && subject.content.is_ok());
        match (loops.next(), loops.next()) {
            (Some(first), Some(_)) => {
                Err(Stop::Usage(format!("a GraphML file holds one loop; choose one, as in --loop '{}'", first.name)))
            }
            _ => Ok(()),
        }
    }
}

impl Kind {
    fn write(self, problem: &Problem) -> Result<String, Inexpressible> {
        match self {
            Self::Problem => Ok(json::to_string(problem) + "\n"),
            Self::Dot => {
                let critical = rec_mii(&Graph::new(problem)).critical.map(|cycle| cycle.edges);
                Ok(dot::to_string(problem, &critical.unwrap_or_default()))
            }
            Self::Ssp => ssp::to_string(problem),
            Self::Graphml => Ok(graphml::to_files(problem)?.graph),
            Self::Resources => Ok(graphml::to_files(problem)?.model),
        }
    }
}
