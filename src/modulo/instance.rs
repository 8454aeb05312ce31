//! A problem with the analyses that every scheduler shares.

use index_vec::index_vec;

use crate::mii::{Demand, Point, RecMii, ResMii, rec_mii};
use crate::problem::limits::{MAX_II, MAX_TABLE_WORDS};
use crate::problem::{Class, ClassId, Cycle, Entity, Graph, Invalid, OpId, Problem, Times};
use crate::resources::{Layout, Resource};

use super::Proof;

/// A valid problem, its graph and its classic bounds.
#[derive(Debug)]
pub struct Instance<'p> {
    /// The problem.
    pub problem: &'p Problem,
    /// Its edges, by op and by component.
    pub graph: Graph,
    /// Its resource totals.
    pub demand: Demand,
    pub(super) layout: Layout,
    res_mii: ResMii,
    rec_mii: RecMii,
    /// The bad IIs that classes with ops declare, ascending.
    declared_bad_iis: Vec<(u32, ClassId)>,
    /// The longest table of any op. From that II up, none collides with itself.
    pub(super) longest_span: u32,
    /// Any further ops are the ends and starts of the energy bound's barriers.
    real_op_count: usize,
}

impl<'p> Instance<'p> {
    pub(super) fn new(problem: &'p Problem) -> Result<Self, Invalid> {
        let (graph, demand) = (Graph::new(problem), Demand::new(problem));
        let (res_mii, rec_mii) = (demand.res_mii(problem), rec_mii(&graph));
        let counted = |(id, resource): (_, &Resource)| demand.is_contended(problem, id).then_some(resource.count);
        let layout = Layout::new(problem.resources.iter_enumerated().map(counted));
        let (mut declared_bad_iis, mut longest_span) = (Vec::new(), 0);
        for (id, class) in problem.classes.iter_enumerated().filter(|&(id, _)| demand.ops[id] > 0) {
            declared_bad_iis.extend(class.bad_iis.iter().map(|&ii| (ii, id)));
            longest_span = longest_span.max(class.table.span());
        }
        declared_bad_iis.sort_unstable();
        let real_op_count = problem.ops.len();
        let instance =
            Self { problem, graph, demand, layout, res_mii, rec_mii, declared_bad_iis, longest_span, real_op_count };
        let (mii, limit) = (instance.res_mii.ii.max(instance.rec_mii.ii), instance.largest_ii());
        if mii > u64::from(limit) {
            let message = format!("the II would be at least {mii}; the limit is {limit}");
            return Err(Invalid { entity: Entity::Problem, message });
        }
        Ok(instance)
    }

    /// The instance of this problem as the energy bound has strengthened it, for IIs from that bound up.
    pub(super) fn strengthened<'s>(&self, problem: &'s Problem, graph: Graph) -> Instance<'s> {
        let (demand, layout, rec_mii) =
            (Demand::new(problem), self.layout.clone(), RecMii { critical: None, ..self.rec_mii });
        Instance {
            problem,
            graph,
            demand,
            layout,
            rec_mii,
            res_mii: self.res_mii,
            declared_bad_iis: self.declared_bad_iis.clone(),
            longest_span: self.longest_span,
            real_op_count: self.real_op_count,
        }
    }

    pub(super) fn real_ops(&self) -> impl ExactSizeIterator<Item = OpId> + use<> {
        (0..self.real_op_count).map(OpId::new)
    }

    pub(super) fn barrier_starts(&self) -> impl Iterator<Item = OpId> {
        let added = self.real_op_count..self.problem.ops.len();
        added.filter(|&point| Point::of(point, self.real_op_count) == Point::BarrierStart).map(OpId::new)
    }

    /// The larger of ResMII and RecMII.
    pub fn mii(&self) -> u32 {
        self.res_mii.ii.max(self.rec_mii.ii) as u32
    }

    /// How many ops use a resource.
    pub fn resource_users(&self) -> usize {
        self.classes()
            .filter(|(_, class)| !class.table.uses.is_empty())
            .map(|(id, _)| self.demand.ops[id] as usize)
            .sum()
    }

    /// The classes that have ops.
    pub fn classes(&self) -> impl Iterator<Item = (ClassId, &'p Class)> {
        self.problem.classes.iter_enumerated().filter(|&(id, _)| self.demand.ops[id] > 0)
    }

    /// Why `ii` is one of the loop's bad IIs, if it is.
    pub fn bad_ii(&self, ii: u32) -> Option<Proof> {
        let declared = self.declared_bad_iis.get(self.declared_bad_iis.partition_point(|&(bad, _)| bad < ii));
        if let Some(&(_, class)) = declared.filter(|&&(bad, _)| bad == ii) {
            return Some(Proof::DeclaredBadIi(class));
        }
        if ii >= self.longest_span {
            return None;
        }
        let resources = &self.problem.resources;
        self.classes()
            .find_map(|(id, class)| Some(Proof::SelfCollision(id, class.table.self_collision(resources, ii)?)))
    }

    /// The end of the search: the first good II at which the ops could run strictly one after another.
    pub fn ceiling(&self) -> u32 {
        let own_cycles = self.real_ops().map(|op| u64::from(self.own_cycles(op)));
        let largest = self.largest_ii();
        let serial = own_cycles.sum::<u64>().clamp(self.mii().into(), largest.into()) as u32;
        (serial..largest).find(|&ii| self.bad_ii(ii).is_none()).unwrap_or(largest)
    }

    /// The ops strictly one after another. That is a schedule at the ceiling, unless edges of distance 0 form a cycle.
    pub(super) fn serial_times(&self) -> Times {
        let (mut times, mut time) = (index_vec![0; self.graph.op_count()], 0);
        for &op in self.graph.order() {
            times[op] = time;
            time += Cycle::from(self.own_cycles(op));
        }
        times
    }

    /// How long after its issue an op is in the way of any other.
    fn own_cycles(&self, op: OpId) -> u32 {
        let waits = self.graph.successors(op).iter().map(|arc| arc.latency.unsigned_abs());
        waits.fold(self.problem.class_of(op).table.span().max(1), u32::max)
    }

    /// The largest II whose reservation table is within the limits.
    pub(super) fn largest_ii(&self) -> u32 {
        MAX_II.min(MAX_TABLE_WORDS / self.layout.idle_cycle().len() as u32)
    }

    pub(super) fn into_bounds(self) -> (ResMii, RecMii) {
        (self.res_mii, self.rec_mii)
    }
}
