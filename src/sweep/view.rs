//! What the report needs to draw one loop. `report/page/loop.js` reads it.

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::driver::{Solved, SourceLoop, Subject};
use crate::problem::{Cycle, Edge, EdgeKind, OpId};

/// How many consecutive rows have their views in one file.
pub const ROWS_IN_CHUNK: usize = 256;
/// A graph with more edges keeps only those that carry values or are critical.
const MAX_EDGES_SHOWN: usize = 1_000;
/// How many failed IIs are listed.
const MAX_ATTEMPTS_SHOWN: usize = 12;

/// A problem, with positions in place of names.
#[derive(Serialize)]
pub struct GraphView<'a> {
    /// Name and count.
    resources: Vec<(&'a str, u32)>,
    /// Name, and each use's resource, start, cycles and units.
    classes: Vec<(&'a str, Vec<[u32; 4]>)>,
    /// Name, class, and source line or 0.
    ops: Vec<(&'a str, u32, u32)>,
    /// From, to, latency, distance, whether a value flows, and whether it is on the critical cycle.
    edges: Vec<(u32, u32, i32, u32, u8, u8)>,
    /// The first line's number, and the text.
    source: Option<(u32, String)>,
}

impl<'a> GraphView<'a> {
    pub fn new(subject: &Subject, solved: &'a Solved) -> Self {
        let problem = solved.problem();
        let line = |op: OpId| solved.source().map_or(0, |(_, lowered)| lowered.ops[op].line);
        let critical: FxHashSet<_> = solved.critical_edges().collect();
        let edge = |edge: &Edge| {
            let (is_data, is_critical) = (edge.kind == EdgeKind::Data, critical.contains(edge));
            let shown = is_data || is_critical || problem.edges.len() <= MAX_EDGES_SHOWN;
            let Edge { from, to, latency, distance, .. } = *edge;
            shown.then_some((from.raw(), to.raw(), latency, distance, is_data.into(), is_critical.into()))
        };
        let classes = problem.classes.iter().map(|class| {
            let uses = class.table.uses.iter().map(|held| [held.resource.raw(), held.start, held.cycles, held.units]);
            (&*class.name, uses.collect())
        });
        Self {
            resources: problem.resources.iter().map(|resource| (&*resource.name, resource.count)).collect(),
            classes: classes.collect(),
            ops: problem.ops.iter_enumerated().map(|(id, op)| (&*op.name, op.class.raw(), line(id))).collect(),
            edges: problem.edges.iter().filter_map(edge).collect(),
            source: subject.source().and_then(SourceLoop::excerpt),
        }
    }
}

/// What one scheduler made of a graph.
#[derive(Serialize)]
pub struct ScheduleView<'a> {
    times: Option<&'a [Cycle]>,
    /// The first and last II of each run that failed, and why.
    attempts: Vec<(u32, u32, String)>,
}

impl<'a> ScheduleView<'a> {
    pub fn new(solved: &'a Solved) -> Self {
        let attempts = solved
            .outcome()
            .attempts
            .iter()
            .take(MAX_ATTEMPTS_SHOWN)
            .map(|attempt| (*attempt.iis.start(), *attempt.iis.end(), attempt.failure.describe(solved.problem())));
        let times = solved.outcome().schedule.as_ref().map(|schedule| &schedule.times.raw[..]);
        Self { times, attempts: attempts.collect() }
    }
}

/// JSON as it may stand inside a page's script, which a `<` could end.
pub fn for_script(json: &str) -> String {
    json.replace('<', "\\u003c")
}
