//! What the writers of other tools' formats share. Those formats put latency on ops, not edges, and
//! know no limits on registers, stages or the II.

use index_vec::IndexVec;

use crate::problem::{OpId, Problem};

/// Something in a problem that a format has no way to say.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{format} cannot express {what}")]
pub struct Inexpressible {
    /// The format's name.
    pub format: &'static str,
    /// The thing, by name.
    pub what: String,
}

/// Describes the first limit of the problem, if it has any.
pub(super) fn refuse_limits(problem: &Problem) -> Result<(), String> {
    if let Some(file) = problem.register_files.iter().find(|file| file.limit.is_some()) {
        return Err(format!("the limit on register file `{}`; `--registers unlimited` drops it", file.name));
    }
    if problem.max_stages.is_some() {
        return Err("a limit on stages".into());
    }
    match problem.ops.indices().map(|op| problem.class_of(op)).find(|class| !class.bad_iis.is_empty()) {
        Some(class) => Err(format!("the bad IIs of class `{}`", class.name)),
        None => Ok(()),
    }
}

/// Each op's latency, lowered to that of its shortest edge, so that every edge adds a delay of 0 or more.
pub(super) fn op_latencies(problem: &Problem) -> Result<IndexVec<OpId, u32>, String> {
    let mut latencies: IndexVec<OpId, u32> = problem.ops.indices().map(|op| problem.class_of(op).latency).collect();
    for edge in &problem.edges {
        let (from, to) = (&problem.ops[edge.from].name, &problem.ops[edge.to].name);
        let latency = u32::try_from(edge.latency).map_err(|_| format!("the negative latency of `{from}` -> `{to}`"))?;
        latencies[edge.from] = latencies[edge.from].min(latency);
    }
    Ok(latencies)
}
