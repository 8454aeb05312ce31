//! Strongly connected components, without recursion.

use super::Groups;

/// The number of components and each node's component, numbered so that no arc leads to a lower one.
///
/// `target` gives the node that an arc leads to, or `None` to leave the arc out. This is Pearce's
/// one-array form of Tarjan's algorithm.
pub fn strong_components<A>(arcs: &Groups<A>, target: impl Fn(&A) -> Option<usize>) -> (usize, Vec<u32>) {
    let nodes = arcs.count();
    // 0 is unvisited; open nodes count up from 1 and finished components down from `nodes`.
    let mut label = vec![0_u32; nodes];
    let (mut next_open, mut next_component) = (1, nodes as u32);
    let mut open = Vec::with_capacity(nodes);
    let mut path = Vec::with_capacity(nodes);
    for root in (0..nodes).rev() {
        if label[root] != 0 {
            continue;
        }
        let (mut node, mut rest, mut index) = (root, arcs[root].iter(), next_open);
        label[node] = next_open;
        next_open += 1;
        loop {
            if let Some(arc) = rest.next() {
                let Some(next) = target(arc) else { continue };
                if label[next] == 0 {
                    path.push((node, rest, index));
                    (node, rest, index) = (next, arcs[next].iter(), next_open);
                    label[node] = next_open;
                    next_open += 1;
                } else {
                    label[node] = label[node].min(label[next]);
                }
                continue;
            }
            if label[node] == index {
                while let Some(member) = open.pop_if(|member: &mut usize| label[*member] >= index) {
                    label[member] = next_component;
                }
                label[node] = next_component;
                next_open = index;
                next_component -= 1;
            } else {
                open.push(node);
            }
            let reached = label[node];
            let Some(parent) = path.pop() else { break };
            (node, rest, index) = parent;
            label[node] = label[node].min(reached);
        }
    }
    label.iter_mut().for_each(|label| *label -= next_component + 1);
    (nodes - next_component as usize, label)
}
