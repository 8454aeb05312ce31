//! The classic bounds against their definitions. The others are tested with the schedulers that they must not pass.

use fastrand::Rng;

use super::{rec_mii, res_mii};
use crate::problem::{Class, Edge, EdgeKind, Graph, Op, OpId, Problem};
use crate::resources::{Resource, Use};

fn with_ops(count: usize) -> Problem {
    let mut problem = Problem::new("test");
    let class = problem.classes.push(Class::new("op", 1, Default::default()));
    problem.ops.extend((0..count).map(|op| Op { name: format!("n{op}"), class }));
    problem
}

/// The greatest ratio of the simple cycles that go on from `at` to `start` through later ops not in `seen`.
fn steepest(problem: &Problem, start: OpId, at: OpId, seen: u32, (latency, distance): (i32, u32)) -> f64 {
    let ratios = problem.edges.iter().filter(|edge| edge.from == at).map(|edge| {
        let (sums, bit) = ((latency + edge.latency, distance + edge.distance), 1 << edge.to.index());
        match edge.to == start {
            true => f64::from(sums.0) / f64::from(sums.1),
            false if edge.to > start && seen & bit == 0 => steepest(problem, start, edge.to, seen | bit, sums),
            false => 0.0,
        }
    });
    ratios.fold(0.0, f64::max)
}

#[test]
fn rec_mii_is_the_steepest_of_all_listed_cycles() {
    for seed in 0..1000 {
        let (mut random, mut problem) = (Rng::with_seed(seed), with_ops(7));
        for _ in 0..random.usize(..16) {
            let (from, to) = (OpId::new(random.usize(..7)), OpId::new(random.usize(..7)));
            problem.edges.push(Edge {
                from,
                to,
                latency: random.i32(-3..12),
                distance: random.u32(..4),
                kind: EdgeKind::Data,
            });
        }
        let ratio = problem.ops.indices().map(|op| steepest(&problem, op, op, 0, (0, 0))).fold(0.0, f64::max);
        assert_eq!(problem.validate().is_ok(), ratio.is_finite(), "seed {seed}");
        if ratio.is_finite() {
            let bound = rec_mii(&Graph::new(&problem));
            assert_eq!(bound.ii, ratio.ceil().max(1.0) as u64, "seed {seed}");
            assert_eq!(
                bound.critical.as_ref().map_or(0.0, |cycle| cycle.latency() as f64 / cycle.distance() as f64),
                ratio
            );
            assert!(bound.critical.iter().flat_map(|cycle| &cycle.edges).all(|edge| problem.edges.contains(edge)));
        }
    }
}

#[test]
fn res_mii_names_the_busiest_resource() {
    let mut problem = with_ops(5);
    let [issue, divider] =
        [("issue", 4), ("div", 2)].map(|(name, count)| problem.resources.push(Resource { name: name.into(), count }));
    assert_eq!((res_mii(&problem).ii, res_mii(&problem).bottleneck), (1, None));
    problem.classes[0].table =
        [Use { units: 4, ..Use::at_issue(issue) }, Use { cycles: 3, ..Use::at_issue(divider) }].into_iter().collect();
    let bound = res_mii(&problem);
    assert_eq!((bound.ii, bound.bottleneck, bound.demand), (8, Some(divider), 15));
}
