//! Swing modulo scheduling (Llosa, González, Ayguadé and Valero, PACT 1996).

mod order;

use super::fuel::{Fuel, ascend};
use super::placement::Placement;
use super::priority::Priority;
use crate::modulo::{Instance, Scheduler, Search};
use crate::problem::Direction::{Backward, Forward};
use crate::problem::{Cycle, OpId, Times};

/// Orders the ops once, then places each as close as it can to its placed neighbours. It never backtracks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Swing {
    /// The order in which ops are placed.
    pub order: NodeOrder,
}

/// The order in which [`Swing`] places ops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeOrder {
    /// The paper's: recurrences by urgency, each swept alternately bottom-up and top-down.
    #[default]
    Swing,
    /// A static priority.
    By(Priority),
}

impl Scheduler for Swing {
    fn run(&self, search: &mut Search) {
        let instance = search.instance;
        let (graph, mii) = (&instance.graph, instance.mii());
        let asap = graph.longest_paths(Forward, mii);
        let order = match self.order {
            NodeOrder::Swing => order::swing_order(graph),
            NodeOrder::By(priority) => priority.rank(graph, mii),
        };
        ascend(search, 0.0, |ii, fuel| place_all(instance, ii, &order, &asap, fuel));
    }
}

fn place_all(instance: &Instance, ii: u32, order: &[OpId], asap: &Times, fuel: &Fuel) -> Option<Times> {
    let mut placement = Placement::new(instance, ii, fuel);
    for &op in order {
        let time = match (placement.neighbour_bound(op, Forward), placement.neighbour_bound(op, Backward)) {
            (None, None) => placement.first_fit(op, asap[op], Cycle::MAX, Forward),
            (Some(early), None) => placement.first_fit(op, early, Cycle::MAX, Forward),
            (None, Some(late)) => placement.first_fit(op, late, Cycle::MIN, Backward),
            // The scan starts on the side of the neighbours in the op's own iteration, or an op that only a
            // back edge holds from above would drift one cycle earlier with every step of the II.
            (Some(early), Some(late)) if follows_placed_op(instance, &placement, op) => {
                placement.first_fit(op, early, late, Forward)
            }
            (Some(early), Some(late)) => placement.first_fit(op, late, early, Backward),
        };
        placement.place(op, time?);
    }
    placement.into_times()
}

/// Whether `op` has a placed predecessor in its own iteration, or else no placed successor in it.
fn follows_placed_op(instance: &Instance, placement: &Placement, op: OpId) -> bool {
    let has_placed = |direction| {
        instance.graph.arcs(op, direction).iter().any(|arc| arc.distance == 0 && placement.time(arc.op).is_some())
    };
    has_placed(Backward) || !has_placed(Forward)
}
