//! From the variables' times to the ops', and back.

use super::{Model, Variable};
use crate::mii::Link;
use crate::problem::{Cycle, Direction, Groups, Schedule, Times, whole_iis};

impl Model<'_> {
    /// Completes a solution with the ops that were left out and the edges between components.
    pub fn schedule(&self, solution: &[i32]) -> Times {
        let (incoming, mut times) = (self.incoming_links(), vec![None; self.network.nodes]);
        for (variable, &time) in self.variables.iter().zip(solution) {
            times[variable.node as usize] = Some(Cycle::from(time));
        }
        for (id, members) in (0..).zip(self.components.iter()) {
            let links = |node: u32, inside: bool| {
                let links = incoming[node as usize].iter();
                links.filter(move |link| (self.component_of[link.from as usize] == id) == inside)
            };
            // A component without variables holds no resources, and so may move by any distance.
            let is_free = members.iter().all(|&node| times[node as usize].is_none());
            if is_free {
                times[members[0] as usize] = Some(0);
            }
            fill_in(&mut times, members, |node| links(node, true));
            let behind =
                |&node: &u32| Some(earliest(&times, links(node, false)).unwrap_or(0).max(0) - times[node as usize]?);
            let behind = members.iter().filter_map(behind).max().unwrap_or(0);
            let shift = if is_free { behind } else { whole_iis(behind, self.ii()) };
            members.iter().for_each(|&node| times[node as usize] = times[node as usize].map(|time| time + shift));
        }
        let graph = &self.instance.graph;
        self.instance.real_ops().map(|op| times[graph.position(op)].unwrap_or(0)).collect()
    }

    /// A time for each variable, from a schedule at another II that is squeezed to this one.
    pub fn guess(&self, schedule: &Schedule) -> Vec<i32> {
        let (ii, old_ii, incoming) = (Cycle::from(self.ii()), Cycle::from(schedule.ii), self.incoming_links());
        let mut times = vec![None; self.network.nodes];
        for (op, time) in schedule.times.iter_enumerated() {
            times[self.instance.graph.position(op)] =
                Some(time.div_euclid(old_ii) * ii + time.rem_euclid(old_ii) * ii / old_ii);
        }
        // The second pass reaches the starts of barriers, which follow only their ends.
        for node in (0..times.len()).chain(0..times.len()) {
            times[node] = times[node].or_else(|| earliest(&times, incoming[node].iter()));
        }
        let time = |variable: &Variable| times[variable.node as usize].unwrap_or(0);
        let component = |variable: &Variable| self.component_of[variable.node as usize];
        let groups = self.variables.chunk_by(|a, b| component(a) == component(b));
        let near_zero = |group: &[Variable], variable| time(variable) - time(&group[0]).div_euclid(ii) * ii;
        let clamped = |time: Cycle| time.clamp(-(1 << 27), 1 << 27) as i32;
        groups.flat_map(|group| group.iter().map(move |variable| clamped(near_zero(group, variable)))).collect()
    }

    fn incoming_links(&self) -> Groups<Link> {
        Groups::new(self.network.nodes, self.network.links.iter().map(|link| (link.to as usize, *link)))
    }
}

/// The bound that these links put on their common target, from the sources that have a time.
fn earliest<'l>(times: &[Option<Cycle>], links: impl Iterator<Item = &'l Link>) -> Option<Cycle> {
    links.filter_map(|link| Some(times[link.from as usize]? + link.gap)).max()
}

/// Gives each of `nodes` the earliest time that its `links` allow.
fn fill_in<'l, L: Iterator<Item = &'l Link>>(times: &mut [Option<Cycle>], nodes: &[u32], links: impl Fn(u32) -> L) {
    for pass in 0.. {
        let mut is_settled = true;
        for node in Direction::Forward.in_pass(pass).over(nodes) {
            let time = times[node as usize].max(earliest(times, links(node)));
            is_settled &= std::mem::replace(&mut times[node as usize], time) == time;
        }
        if is_settled {
            return;
        }
    }
}
