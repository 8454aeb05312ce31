//! What must hold for any input whatever. The fuzzers in `.fuzz/` check the same functions.

use std::path::Path;

use modsched::driver::Schedulers;
use modsched::experiment::{Experiment, Grid};
use modsched::frontend::{Source, c, graphml, json, llvm, ssp};
use modsched::input::InputError;
use modsched::ir::{self, Cfg};
use modsched::loops::{Guarding, Prepared, Recipe, Survey};
use modsched::modulo::{self, Objective, Options, SCHEDULERS};
use modsched::problem::{Class, Edge, EdgeKind, Op, Problem};
use modsched::resources::{Machine, Resource, Use};
use modsched::{lower, problem};

/// What a reader made of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Accepted,
    Refused,
}

/// Parts a GraphML text from its resource model.
pub const MODEL_SEPARATOR: char = '\0';

pub fn c_source(text: &str) -> Reading {
    source(c::parse_preprocessed(text, Path::new("input.c")))
}

pub fn llvm_ir(text: &str) -> Reading {
    source(llvm::parse(text, Path::new("input.ll")))
}

/// Whatever is accepted is sound IR, and each loop becomes a valid problem or is skipped.
fn source(read: Result<Source, InputError>) -> Reading {
    static VLIW4: std::sync::LazyLock<Machine> = std::sync::LazyLock::new(|| Machine::load("vliw4").unwrap());
    let Ok(source) = read else { return Reading::Refused };
    lower_all(&source, &VLIW4);
    if source.errors.is_empty() { Reading::Accepted } else { Reading::Refused }
}

fn lower_all(source: &Source, machine: &Machine) {
    for function in &source.module.functions {
        ir::verify(function).unwrap();
        if !Cfg::new(function).has_cycle() {
            continue;
        }
        let prepared = Prepared::new(&source.module, function.clone());
        for id in prepared.flow.loops.innermost_loops() {
            let Ok(mut survey) = Survey::new(&prepared, id, Guarding::Freely) else { continue };
            let Ok(body) = survey.body(&Recipe::default()) else { continue };
            lower::lower(&body, "loop", machine, &lower::Options::default());
        }
    }
}

pub fn json_problem(text: &str) -> Reading {
    problem_file(json::parse(text, Path::new("input.json")).map_err(|bad| bad.error))
}

pub fn graphml_problem(text: &str) -> Reading {
    let (graph, model) = text.split_once(MODEL_SEPARATOR).unwrap_or((text, ""));
    problem_file(graphml::parse("input", (graph, Path::new("input.graphml")), (model, Path::new("input_RM.xml"))))
}

pub fn ssp_problems(text: &str) -> Reading {
    let read = |instance| match instance {
        Ok(ssp::Instance::Cyclic(problem)) => problem_file(Ok(problem)),
        Ok(ssp::Instance::Other { .. }) => Reading::Accepted,
        Err(modsched::frontend::BadProblem { error, .. }) => problem_file(Err(error)),
    };
    let readings: Vec<_> = ssp::parse(text, Path::new("input.mlir")).map(read).collect();
    if readings.contains(&Reading::Refused) { Reading::Refused } else { Reading::Accepted }
}

/// An error has a line. A problem is valid, and is the same after writing and reading it again.
fn problem_file(read: Result<Problem, InputError>) -> Reading {
    match read {
        Ok(problem) => {
            problem.validate().unwrap();
            let written = json::to_string(&problem);
            let again = json::parse(&written, Path::new("again.json")).unwrap_or_else(|bad| panic!("{bad}\n{written}"));
            assert_eq!(json::to_string(&again), written);
            Reading::Accepted
        }
        Err(error) => {
            assert!(error.line.is_some() || error.message.contains("version"), "no line: {error}");
            Reading::Refused
        }
    }
}

/// Any machine that is accepted can take a loop.
pub fn machine(text: &str) -> Reading {
    const LOOP: &str = "void f(int n, short *a, float *b) { while (n--) b[n] = a[n] > 3 ? b[n] / a[n] : n % a[n]; }";
    let Ok(machine) = Machine::parse(text, Path::new("input.toml")) else { return Reading::Refused };
    lower_all(&c::parse_preprocessed(LOOP, Path::new("loop.c")).unwrap(), &machine);
    Reading::Accepted
}

pub fn experiment(text: &str) -> Reading {
    let Ok(experiment) = Experiment::parse(text, Path::new("input.toml")) else { return Reading::Refused };
    if Grid::new(&experiment, &Schedulers::default()).is_ok() { Reading::Accepted } else { Reading::Refused }
}

/// Every scheduler's answer passes the checker, and none is below a bound that another has proved.
pub fn schedulers(bytes: &[u8]) -> Reading {
    let mut choices = Choices(bytes.iter());
    let objective = [None, None, Some(Objective::Registers), Some(Objective::Length)][choices.below(4) as usize];
    // The outside solvers are slow, so most inputs go without them.
    let left_out: &[&str] = if choices.below(8) == 1 { &[] } else { &["sat", "ilp"] };
    let options = Options { effort: 0.01, objective, ..Options::default() };
    let problem = choices.problem();
    if problem.validate().is_err() {
        return Reading::Refused;
    }
    let run = |name| match modulo::schedule(&problem, &*modulo::scheduler_named(name).unwrap(), &options) {
        Err(modulo::ScheduleError::Invalid(_)) => None,
        outcome => {
            Some((name, outcome.unwrap_or_else(|error| panic!("{name}: {error}\n{}", json::to_string(&problem)))))
        }
    };
    let outcomes: Vec<_> =
        SCHEDULERS.iter().filter(|info| !left_out.contains(&info.name)).filter_map(|info| run(info.name)).collect();
    let Some((prover, proved)) = outcomes.iter().max_by_key(|(_, outcome)| outcome.lower_bound) else {
        return Reading::Refused;
    };
    for (finder, schedule) in outcomes.iter().filter_map(|(name, outcome)| Some((name, outcome.schedule.as_ref()?))) {
        let (ii, bound) = (schedule.ii, proved.lower_bound);
        assert!(ii >= bound, "{finder} found {ii}, under {prover}'s bound of {bound}\n{}", json::to_string(&problem));
    }
    Reading::Accepted
}

/// Bytes, read as a run of choices.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, end: usize) -> u32 {
        self.0.next().map_or(0, |&byte| u32::from(byte) % end as u32)
    }

    /// Mostly below `usual`, and now and then as large as a problem may have.
    fn size(&mut self, usual: u32) -> u32 {
        const LARGE: [u32; 6] = [17, 63, 64, 65, 1000, problem::limits::MAX_LATENCY];
        let byte = self.below(256);
        LARGE.get(255 - byte as usize).copied().unwrap_or(byte % usual)
    }

    fn problem(&mut self) -> Problem {
        let mut problem = Problem::new("made");
        for index in 0..=self.below(3) {
            problem.resources.push(Resource { name: format!("r{index}"), count: 1 + self.size(3) });
        }
        for index in 0..=self.below(4) {
            let uses = (0..self.below(4)).map(|_| self.held(&problem)).collect();
            let bad_iis = (2..self.below(5)).map(|_| 1 + self.size(12)).collect();
            problem.classes.push(Class { bad_iis, ..Class::new(format!("c{index}"), self.size(6), uses) });
        }
        for index in 0..=self.below(16) {
            let class = (self.below(problem.classes.len()) as usize).into();
            problem.ops.push(Op { name: format!("o{index}"), class });
        }
        problem.max_stages = (self.below(4) == 3).then(|| 1 + self.size(4));
        let registers = (self.below(4) == 3).then(|| self.size(12));
        problem.limit_registers(registers);
        while self.0.len() > 0 {
            problem.edges.push(self.edge(problem.ops.len()));
        }
        problem
    }

    fn held(&mut self, problem: &Problem) -> Use {
        let resource = (self.below(problem.resources.len()) as usize).into();
        let units = 1 + self.size(2) % problem.resources.raw[usize::from(resource)].count;
        Use { resource, start: self.size(8).saturating_sub(4), cycles: self.size(5).max(1), units }
    }

    fn edge(&mut self, ops: usize) -> Edge {
        let [from, to] = [self.below(ops), self.below(ops)].map(|op| (op as usize).into());
        let form = self.below(32);
        let latency = if form & 7 == 7 { -(self.size(7) as i32) } else { self.size(7) as i32 };
        let is_carried = from >= to && form < 30 || form & 3 == 2;
        let distance = if is_carried { self.size(3).max(1) } else { 0 };
        Edge { from, to, latency, distance, kind: if form & 8 == 0 { EdgeKind::Data } else { EdgeKind::Order } }
    }
}
