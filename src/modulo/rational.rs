//! Fractional IIs for a problem: several iterations of its graph share one kernel.

use super::{Auto, Options, schedule};
use crate::mii;
use crate::problem::{Edge, Graph, Op, OpId, Problem};

/// The most iterations that share a kernel, and the most ops that it may then have.
const MAX_UNROLL: u32 = 16;
const MAX_OPS: usize = 4096;
/// The share of the scheduler's budget that each factor gets.
const EFFORT: f64 = 0.1;

/// The unrolling of `problem` with the least II for each iteration, and its factor. Ties go to the smaller factor,
/// so it is the problem itself if no fraction helps, or if it is not valid.
pub fn rational(problem: &Problem) -> (Problem, u32) {
    let ii_of = |problem: &Problem, max_ii| {
        let options = Options { max_ii, effort: EFFORT, ..Options::default() };
        Some(u64::from(schedule(problem, &Auto, &options).ok()?.schedule?.ii))
    };
    let Some(whole) = ii_of(problem, None) else { return (problem.clone(), 1) };
    let (res_mii, critical) = (mii::res_mii(problem), mii::rec_mii(&Graph::new(problem)).critical);
    let resources = res_mii.bottleneck.map(|id| (res_mii.demand, u64::from(problem.resources[id].count)));
    let recurrence = critical.map(|cycle| (cycle.latency() as u64, cycle.distance() as u64));
    let bound = |unroll: u32| {
        let each = resources.iter().chain(&recurrence).map(|&(cycles, per)| (cycles * u64::from(unroll)).div_ceil(per));
        each.fold(1, u64::max)
    };
    let mut factors: Vec<u32> =
        (2..=MAX_UNROLL).filter(|&unroll| problem.ops.len() * unroll as usize <= MAX_OPS).collect();
    factors.sort_by(|&a, &b| (bound(a) * u64::from(b)).cmp(&(bound(b) * u64::from(a))));
    let mut best = (problem.clone(), 1, whole);
    for unroll in factors {
        // The greatest II that is better, or as good with fewer copies.
        let cap = (best.2 * u64::from(unroll) - u64::from(unroll > best.1)) / u64::from(best.1);
        if bound(unroll) <= cap {
            let unrolled = unroll_problem(problem, unroll);
            if let Some(ii) = ii_of(&unrolled, u32::try_from(cap).ok()) {
                best = (unrolled, unroll, ii);
            }
        }
    }
    (best.0, best.1)
}

/// `factor` consecutive iterations as one. Copy `k` of the op `x` is called `x#k`.
fn unroll_problem(problem: &Problem, factor: u32) -> Problem {
    let copy_of = |op: OpId, copy: u32| op + problem.ops.len() * copy as usize;
    let ops = (0..factor)
        .flat_map(|copy| problem.ops.iter().map(move |op| Op { name: format!("{}#{copy}", op.name), class: op.class }));
    let edges = (0..factor).flat_map(|copy| {
        problem.edges.iter().map(move |edge| {
            let later = copy + edge.distance;
            Edge {
                from: copy_of(edge.from, copy),
                to: copy_of(edge.to, later % factor),
                distance: later / factor,
                ..*edge
            }
        })
    });
    Problem { ops: ops.collect(), edges: edges.collect(), ..problem.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::Use;

    fn fraction(ops: usize, units: u32, edges: &[Edge]) -> (u32, u32) {
        let mut problem = Problem::new("p");
        let unit = problem.add_resource("unit", units);
        let class = problem.add_class("op", 1, [Use::at_issue(unit)]);
        (0..ops).for_each(|op| _ = problem.add_op(format!("o{op}"), class));
        problem.edges.extend(edges.iter().copied());
        let (unrolled, factor) = rational(&problem);
        (schedule(&unrolled, &Auto, &Options::default()).unwrap().schedule.unwrap().ii, factor)
    }

    #[test]
    fn the_fractional_bound_is_reached_with_the_fewest_copies() {
        assert_eq!(fraction(3, 2, &[]), (3, 2));
        assert_eq!(fraction(4, 2, &[]), (2, 1));
        assert_eq!(fraction(1, 4, &[Edge::data(0.into(), 0.into(), 5).carried(3)]), (5, 3));
    }
}
