//! A problem at one II as difference constraints, with its limits turned into further nodes and links.
//!
//! A limit on registers bounds each lifetime, and a limit on stages or length ties every op to an origin.
//! With those links added, whole components can again be moved by multiples of the II.

use crate::mii::Link;
use crate::modulo::Instance;
use crate::modulo::limits::{Limits, RegisterLimit};
use crate::problem::{Cycle, OpId};

/// A value lives from the time of node `start` until that of node `end`.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// At most `limit` of these values are alive in any slot.
#[derive(Clone, Debug)]
pub struct Pressure {
    pub values: Vec<Span>,
    pub limit: u32,
}

/// The first nodes are the ops, in the graph's order. Then come lifetime ends and the origin.
pub struct Network {
    pub nodes: usize,
    pub links: Vec<Link>,
    pub pressures: Vec<Pressure>,
    pub origin: Option<u32>,
}

impl Network {
    pub fn new(instance: &Instance, ii: u32, limits: &Limits) -> Self {
        let graph = &instance.graph;
        let node = |op| graph.position(op) as u32;
        let mut links = Vec::with_capacity(instance.problem.edges.len());
        for &op in graph.order() {
            links.extend(graph.successors(op).iter().map(|arc| Link {
                from: node(op),
                to: node(arc.op),
                gap: arc.gap(ii),
            }));
        }

        let mut network = Self { nodes: graph.op_count(), links, pressures: Vec::new(), origin: None };
        network.limit_registers(instance, ii, &limits.registers);
        network.limit_span(instance, ii, limits);
        network
    }

    fn add_node(&mut self) -> u32 {
        self.nodes += 1;
        self.nodes as u32 - 1
    }

    fn limit_registers(&mut self, instance: &Instance, ii: u32, limits: &[RegisterLimit]) {
        let Instance { problem, graph, .. } = instance;
        self.pressures = limits.iter().map(|limit| Pressure { values: Vec::new(), limit: limit.most }).collect();
        for (start, &op) in (0..).zip(graph.order()) {
            let counts = |file: Option<_>| file.is_none_or(|file| file == problem.class_of(op).register_file);
            let Some(limit) = limits.iter().filter(|limit| counts(limit.file)).map(|limit| limit.most).min() else {
                continue;
            };
            let mut reads = graph.successors(op).iter().filter(|arc| arc.is_data).peekable();
            if reads.peek().is_none() {
                continue;
            }
            let end = self.add_node();
            self.links.extend(reads.map(|arc| Link {
                from: graph.position(arc.op) as u32,
                to: end,
                gap: arc.carry(ii),
            }));
            self.links.push(Link { from: start, to: end, gap: 0 });
            self.links.push(Link { from: end, to: start, gap: -Cycle::from(limit) * Cycle::from(ii) });
            for (pressure, _) in self.pressures.iter_mut().zip(limits).filter(|(_, limit)| counts(limit.file)) {
                pressure.values.push(Span { start, end });
            }
        }
    }

    fn limit_span(&mut self, instance: &Instance, ii: u32, limits: &Limits) {
        let latest = |op: OpId| {
            let by_stages = limits.stages.map(|stages| Cycle::from(stages) * Cycle::from(ii) - 1);
            let by_length =
                limits.length.map(|length| length as Cycle - Cycle::from(instance.problem.class_of(op).latency));
            by_stages.into_iter().chain(by_length).min()
        };
        for op in instance.real_ops() {
            let Some(latest) = latest(op) else { return };
            let (node, origin) = (instance.graph.position(op) as u32, self.origin.unwrap_or_else(|| self.add_node()));
            self.origin = Some(origin);
            self.links.extend([Link { from: origin, to: node, gap: 0 }, Link { from: node, to: origin, gap: -latest }]);
        }
    }
}
