//! Reading, writing and printing problems; machine files; and sweeps with their reports.

use std::fmt::Write;

use modsched::frontend::generate::{Shape, Tables};
use modsched::frontend::{json, ssp};
use modsched::input::read_text;
use modsched::problem::Problem;

use crate::{Family, Step};

pub fn families() -> Vec<Family> {
    let family = |name, file, sizes, make, steps: &[&str]| Family {
        name,
        file,
        sizes,
        make,
        steps: steps.iter().copied().map(Step::new).collect(),
    };
    let printing = [
        "schedule FILE",
        "schedule FILE --format csv",
        "schedule FILE --format json > answers.jsonl",
        "verify FILE --schedule answers.jsonl",
        "explain FILE",
        "emit FILE --as problem",
        "emit FILE --as dot",
        "emit FILE --as ssp",
    ];
    let sweeping = [
        "sweep FILE --out sweep --overwrite",
        "sweep FILE --out sweep",
        "merge sweep",
        "report sweep",
        "compare sweep sweep",
        "sweep FILE --out shards --shard 1/100",
    ];
    let both = [&printing[..], &sweeping].concat();
    let converting = [
        "emit FILE --as graphml > g.graphml",
        "emit FILE --as resources > g_RM.xml",
        "emit g.graphml --as problem",
        "generate --ops SIZE --fan-in 4",
    ];
    let read_ssp = || {
        vec![Step::new("emit FILE --as problem").with_library(|input| {
            let (text, path) = (read_text(input).unwrap(), input.to_owned());
            move || ssp::parse(&text, &path).for_each(drop)
        })]
    };
    vec![
        family("many problems", "in.jsonl", [1_000, 10_000], |count| lines(many(count)), &both),
        family("many problems in an array", "in.json", [1_000, 10_000], array, &printing[5..6]),
        family(
            "large problem file",
            "in.jsonl",
            [1_000, 10_000],
            |ops| lines([one(ops)]),
            &[&both[..], &converting].concat(),
        ),
        family("long names", "in.jsonl", [1_000, 10_000], long_names, &both),
        family("huge II", "in.jsonl", [10_000, 100_000], huge_ii, &both),
        Family {
            steps: read_ssp(),
            ..family("many ssp instances", "in.mlir", [1_000, 10_000], |n| mlir(many(n)), &[])
        },
        Family {
            steps: read_ssp(),
            ..family("large ssp instance", "in.mlir", [1_000, 10_000], |n| mlir([one(n)]), &[])
        },
        family("many classes in a machine", "m.toml", [100, 1_000], many_classes, &["machine show FILE"]),
        family("many machines", "e.toml", [100, 1_000], |n| experiment("vary.max_offset", n), &sweeping),
        family("many register limits", "e.toml", [100, 1_000], |n| experiment("registers", n), &sweeping),
        family("many seeds", "e.toml", [1_000, 10_000], |n| experiment("seeds", n), &sweeping),
        family("many schedulers", "e.toml", [100, 1_000], many_schedulers, &sweeping),
    ]
}

fn shape(ops: std::ops::RangeInclusive<usize>, fan_in: f64) -> Shape {
    Shape { ops, fan_in, reach: 8, recurrences: 0.1, cycle_ops: 4, max_distance: 2, tables: Tables::Simple }
}

fn many(count: usize) -> impl Iterator<Item = Problem> {
    (0..count as u32).map(|number| shape(10..=60, 1.5).problem(0, number))
}

/// Its ops hold one unit each, so that every format can express it.
fn one(ops: usize) -> Problem {
    let mut problem = shape(ops..=ops, 4.0).problem(0, 0);
    problem.classes.iter_mut().for_each(|class| class.table = class.table.uses[1..].iter().copied().collect());
    problem
}

fn lines(problems: impl IntoIterator<Item = Problem>) -> String {
    problems.into_iter().map(|problem| json::to_string(&problem) + "\n").collect()
}

fn array(count: usize) -> String {
    format!("[{}]", lines(many(count)).trim_end().replace('\n', ","))
}

fn mlir(problems: impl IntoIterator<Item = Problem>) -> String {
    problems.into_iter().map(|problem| ssp::to_string(&problem).unwrap()).collect()
}

fn long_names(length: usize) -> String {
    let (mut problem, prefix) = (one(200), "x".repeat(length));
    problem.name.insert_str(0, &prefix);
    problem.ops.iter_mut().for_each(|op| op.name.insert_str(0, &prefix));
    lines([problem])
}

fn huge_ii(latency: usize) -> String {
    let mut problem = one(200);
    problem.edges.iter_mut().filter(|edge| edge.distance > 0).take(1).for_each(|edge| edge.latency = latency as i32);
    lines([problem])
}

fn many_classes(count: usize) -> String {
    (0..count).fold("extends = 'vliw4'\n".into(), |mut text, number| {
        let _ = writeln!(text, "classes.c{number} = {{ ops = [], uses = [{{ unit = 'alu', cycles = 2 }}] }}");
        text
    })
}

const INPUTS: &str = concat!("inputs = ['", env!("CARGO_MANIFEST_DIR"), "/data/kernels/saxpy.c']\nunroll = ['off']");

fn experiment(axis: &str, values: usize) -> String {
    format!("{INPUTS}\n{axis} = {:?}", Vec::from_iter(32..32 + values))
}

fn many_schedulers(count: usize) -> String {
    format!("{INPUTS}\nschedulers = [{{ name = 'ims', budget = {:?} }}]", Vec::from_iter(1..=count))
}
