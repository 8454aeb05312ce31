//! Results that the pass before has already computed. Where loads are forwarded, so is what is made from them alone.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::prune::{Entity, Visitor};
use super::{Body, Carried, CarriedId, Invariant, InvariantId, InvariantKind, NodeId, NodeKind, Operand, StreamId};

/// Each round reaches one pass further back, or one op further on.
const MAX_ROUNDS: u32 = 16;

/// The carried value that stands for each op that is no longer needed.
#[derive(Default)]
struct Recalled(FxHashMap<NodeId, CarriedId>);

impl Recalled {
    fn resolve(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Node(node) => self.0.get(&node).map_or(operand, |&carried| Operand::Carried(carried)),
            _ => operand,
        }
    }
}

impl Visitor for Recalled {
    fn invariant(&mut self, _: &mut InvariantId) {}
    fn node(&mut self, _: &mut NodeId) {}
    fn carried(&mut self, _: &mut CarriedId) {}
    fn stream(&mut self, _: &mut StreamId) {}

    fn operand(&mut self, operand: &mut Operand) {
        *operand = self.resolve(*operand);
    }
}

impl Body {
    /// Replaces each op on carried values and invariants by a carried value, if some op of the pass before applied the
    /// same opcode to the same values. Returns whether any was, in which case the body needs pruning.
    pub(in crate::loops) fn recall_results(&mut self) -> bool {
        let mut recalled = Recalled::default();
        for _ in 0..MAX_ROUNDS {
            let before = recalled.0.len();
            self.recall_once(&mut recalled);
            if recalled.0.len() == before {
                break;
            }
            let entities = self.ops.indices().map(Entity::Node).chain(self.carried.indices().map(Entity::Carried));
            entities.chain([Entity::Whole]).for_each(|entity| recalled.inside(self, entity));
        }
        !recalled.0.is_empty()
    }

    fn recall_once(&mut self, recalled: &mut Recalled) {
        let pure = self.ops.iter_enumerated().filter_map(|(id, node)| match &node.kind {
            NodeKind::Pure(opcode, args) if !opcode.may_trap() => Some(((*opcode, node.ty, node.flags, &args[..]), id)),
            _ => None,
        });
        // For each operand, what it is in the first pass and what it will be in the next.
        let ends = |arg: &Operand| match *arg {
            Operand::Invariant(id) => Some((id, *arg)),
            Operand::Carried(id) => Some((self.carried[id].initial, self.carried[id].next)),
            Operand::Node(_) => None,
        };
        let open = pure.clone().filter(|(_, id)| !recalled.0.contains_key(id));
        let shifted =
            open.filter_map(|(key, id)| Some((key, id, key.3.iter().map(ends).collect::<Option<SmallVec<[_; 3]>>>()?)));
        let shifted: Vec<_> = shifted.collect();
        let known: FxHashMap<_, NodeId> = pure.filter(|_| !shifted.is_empty()).collect();
        for ((opcode, ty, flags, _), id, ends) in shifted {
            let (initials, nexts): (SmallVec<[_; 3]>, SmallVec<[_; 3]>) = ends.into_iter().unzip();
            // An op that feeds its own operands is a recurrence, not a repeat.
            let earlier = known.get(&(opcode, ty, flags, &nexts[..])).filter(|_| !nexts.contains(&Operand::Node(id)));
            if let Some(&earlier) = earlier {
                let initial = self.invariants.push(Invariant { kind: InvariantKind::Pure(opcode, initials), ty });
                recalled.0.insert(id, self.carried.push(Carried { initial, next: Operand::Node(earlier) }));
            }
        }
    }
}
