//! Removing from a body whatever no store, check or result needs.

use index_vec::{Idx, IndexVec, index_vec};

use super::{
    Address, Binding, Body, CarriedId, Dependence, InvariantId, Node, NodeId, NodeKind, Operand, Resume, StreamId,
};

/// Something that looks at, or renames, each reference.
pub(super) trait Visitor {
    fn invariant(&mut self, id: &mut InvariantId);
    fn node(&mut self, id: &mut NodeId);
    fn carried(&mut self, id: &mut CarriedId);
    fn stream(&mut self, id: &mut StreamId);

    fn operand(&mut self, operand: &mut Operand) {
        match operand {
            Operand::Invariant(id) => self.invariant(id),
            Operand::Node(id) => self.node(id),
            Operand::Carried(id) => self.carried(id),
        }
    }

    fn resume(&mut self, resume: &mut Resume) {
        for (_, binding) in &mut resume.bindings {
            match binding {
                Binding::Operand(operand) => self.operand(operand),
                Binding::Linear { start, step } => [start, step].into_iter().for_each(|id| self.invariant(id)),
            }
        }
    }

    fn op(&mut self, node: &mut Node) {
        node.predicate.iter_mut().for_each(|predicate| self.operand(predicate));
        match &mut node.kind {
            NodeKind::Load(Address::Computed(pointer)) | NodeKind::Store(Address::Computed(pointer), _) => {
                self.operand(pointer)
            }
            NodeKind::Load(Address::Stream { stream, .. }) | NodeKind::Store(Address::Stream { stream, .. }, _) => {
                self.stream(stream)
            }
            NodeKind::Pure(_, args) => args.iter_mut().for_each(|arg| self.operand(arg)),
            NodeKind::Check(check) => {
                self.operand(&mut check.condition);
                self.resume(&mut check.resume);
            }
        }
        if let NodeKind::Store(_, value) = &mut node.kind {
            self.operand(value);
        }
    }

    /// Visits what one entity refers to.
    fn inside(&mut self, body: &mut Body, entity: Entity) {
        match entity {
            Entity::Invariant(id) => body.invariants[id].kind.reads_mut().into_iter().for_each(|id| self.invariant(id)),
            Entity::Node(id) => self.op(&mut body.ops[id]),
            Entity::Carried(id) => {
                self.invariant(&mut body.carried[id].initial);
                self.operand(&mut body.carried[id].next);
            }
            Entity::Stream(id) => {
                self.invariant(&mut body.streams[id].start);
                self.invariant(&mut body.streams[id].step);
            }
            Entity::Whole => {
                body.guard.iter_mut().for_each(|guard| self.invariant(guard));
                if let Some(count) = &mut body.count {
                    self.invariant(&mut count.passes);
                    self.resume(&mut count.finish);
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Entity {
    Invariant(InvariantId),
    Node(NodeId),
    Carried(CarriedId),
    Stream(StreamId),
    Whole,
}

/// The entries of one table that stay, each with its new id.
struct Survivors<I: Idx>(IndexVec<I, Option<I>>);

impl<I: Idx> Survivors<I> {
    fn none_of<T>(table: &IndexVec<I, T>) -> Self {
        Survivors(index_vec![None; table.len()])
    }

    /// Returns whether `id` is new.
    fn insert(&mut self, id: I) -> bool {
        self.0[id].replace(id).is_none()
    }

    fn renumber(&mut self) {
        self.0.iter_mut().flatten().enumerate().for_each(|(index, id)| *id = I::from_usize(index));
    }

    fn rename(&self, id: &mut I) {
        *id = self.0[*id].expect("what a survivor refers to survives");
    }

    fn filter<T>(&self, table: &mut IndexVec<I, T>) {
        let mut survives = self.0.iter().map(Option::is_some);
        table.retain(|_| survives.next() == Some(true));
    }
}

struct Live {
    invariants: Survivors<InvariantId>,
    nodes: Survivors<NodeId>,
    carried: Survivors<CarriedId>,
    streams: Survivors<StreamId>,
}

struct Marker {
    live: Live,
    found: Vec<Entity>,
}

impl Visitor for Marker {
    fn invariant(&mut self, id: &mut InvariantId) {
        self.found.extend(self.live.invariants.insert(*id).then_some(Entity::Invariant(*id)));
    }

    fn node(&mut self, id: &mut NodeId) {
        self.found.extend(self.live.nodes.insert(*id).then_some(Entity::Node(*id)));
    }

    fn carried(&mut self, id: &mut CarriedId) {
        self.found.extend(self.live.carried.insert(*id).then_some(Entity::Carried(*id)));
    }

    fn stream(&mut self, id: &mut StreamId) {
        self.found.extend(self.live.streams.insert(*id).then_some(Entity::Stream(*id)));
    }
}

impl Visitor for Live {
    fn invariant(&mut self, id: &mut InvariantId) {
        self.invariants.rename(id);
    }

    fn node(&mut self, id: &mut NodeId) {
        self.nodes.rename(id);
    }

    fn carried(&mut self, id: &mut CarriedId) {
        self.carried.rename(id);
    }

    fn stream(&mut self, id: &mut StreamId) {
        self.streams.rename(id);
    }
}

impl Body {
    /// Removes what is dead, and renumbers the rest in the same order.
    pub(in crate::loops) fn prune(&mut self) {
        let (invariants, nodes) = (Survivors::none_of(&self.invariants), Survivors::none_of(&self.ops));
        let (carried, streams) = (Survivors::none_of(&self.carried), Survivors::none_of(&self.streams));
        let mut marker = Marker { live: Live { invariants, nodes, carried, streams }, found: vec![Entity::Whole] };
        for (mut id, node) in self.ops.iter_enumerated() {
            if matches!(node.kind, NodeKind::Store(..) | NodeKind::Check(_)) {
                marker.node(&mut id);
            }
        }
        let mut visited = 0;
        while let Some(&entity) = marker.found.get(visited) {
            marker.inside(self, entity);
            visited += 1;
        }
        let Marker { mut live, found } = marker;
        live.invariants.renumber();
        live.nodes.renumber();
        live.carried.renumber();
        live.streams.renumber();
        found.into_iter().for_each(|entity| live.inside(self, entity));
        live.invariants.filter(&mut self.invariants);
        live.nodes.filter(&mut self.ops);
        live.carried.filter(&mut self.carried);
        live.streams.filter(&mut self.streams);
        let renamed =
            |it: &Dependence| Some(Dependence { from: live.nodes.0[it.from]?, to: live.nodes.0[it.to]?, ..*it });
        self.dependences = self.dependences.iter().filter_map(renamed).collect();
    }
}
