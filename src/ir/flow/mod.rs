//! Analyses of control flow. Each is a snapshot: compute it again after changing any edge.

mod cfg;
mod dominators;
mod loops;

pub use cfg::Cfg;
pub use dominators::DomTree;
pub use loops::{Loop, LoopForest, LoopId};

use super::Function;

/// All three analyses of one function.
#[derive(Clone, Debug)]
pub struct Flow {
    /// Predecessors and block order.
    pub cfg: Cfg,
    /// Dominators.
    pub dom: DomTree,
    /// Natural loops.
    pub loops: LoopForest,
}

impl Flow {
    /// Analyses `function`.
    pub fn new(function: &Function) -> Flow {
        let cfg = Cfg::new(function);
        let dom = DomTree::new(&cfg);
        let loops = LoopForest::new(function, &cfg, &dom);
        Flow { cfg, dom, loops }
    }
}
