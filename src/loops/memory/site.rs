//! The loads and stores of a nest, with their addresses as functions of its iterations.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::Guarding;
use crate::ir::{BlockId, Flow, Op, Type, ValueId};
use crate::loops::certain::last_certain_block;
use crate::scev::{Interval, Linear, Poly, Predicate, Scev, View};

/// An index that wraps at fewer bits than this, as in a ring buffer, is meant to: a guard against that would fail.
const LEAST_UNWRAPPED_BITS: u32 = 24;
/// The most bytes over which an irregular address may range and still be worth bounding, as in a table.
const MAX_SCATTER: i128 = 1 << 20;

define_index_type! {
    /// Names a [`Site`]. Ids ascend in program order.
    pub struct SiteId = u32;
}

/// A load or store.
#[derive(Clone, Debug)]
pub struct Site {
    /// The instruction.
    pub value: ValueId,
    /// Its block.
    pub block: BlockId,
    /// Whether it runs in every iteration of its loop, so that its address is never poison.
    pub(super) is_certain: bool,
    /// Whether it writes.
    pub is_store: bool,
    /// The type in memory.
    pub ty: Type,
    /// Its address, modulo the width of a pointer.
    pub address: Poly,
    /// The address as a linear function of the nest, apart from `scatter`.
    pub(super) linear: Option<Linear>,
    /// The bounds of the part of the address that is not linear.
    pub(super) scatter: Interval,
    /// What `linear` assumes.
    pub predicates: Vec<Predicate>,
}

impl Site {
    /// The address, if it is a linear function of the nest's iterations.
    pub fn exact(&self) -> Option<&Linear> {
        self.linear.as_ref().filter(|_| self.scatter == Interval::point(0))
    }

    /// Its address in a single loop, with any recurrences opened that its predicates keep from wrapping.
    pub fn opened_address(&self) -> Poly {
        self.exact().and_then(|linear| linear.to_poly(1)).unwrap_or_else(|| self.address.clone())
    }

    /// How many bytes it touches.
    pub fn bytes(&self) -> i128 {
        self.ty.bytes().into()
    }
}

/// The sites in the outermost loop of `scev`'s nest and the loops inside it.
pub(super) fn collect(
    scev: &mut Scev,
    flow: &Flow,
    lasts: &[Option<Poly>],
    guarding: Guarding,
) -> IndexVec<SiteId, Site> {
    let (function, blocks) = (scev.function(), flow.loops.blocks(scev.loop_at(1)));
    let mut last_certain = FxHashMap::default();
    let mut sites = IndexVec::new();
    for (block, value) in
        blocks.iter().flat_map(|&block| function[block].insts.iter().map(move |&value| (block, value)))
    {
        let inst = &function[value];
        let (is_store, ty) = match inst.op {
            Op::Load(_) => (false, inst.ty),
            Op::Store(_) => (true, function[inst.args[1]].ty),
            _ => continue,
        };
        let bits = function[inst.args[0]].ty.bits();
        let address = scev.view(inst.args[0], View::Residue);
        let address = scev.residue(&address, bits);
        let regular =
            scev.linear_if(&address, lasts, LEAST_UNWRAPPED_BITS).filter(|it| guarding.allows(&it.predicates));
        let (linear, scatter, predicates) = match regular {
            Some(regular) => (Some(regular.value), Interval::point(0), regular.predicates),
            None => {
                let irregular = address.filter_terms(|term| scev.linear(term, 1).is_none());
                let scatter = scev.range(&irregular);
                let linear =
                    scev.linear(&(&address - &irregular), 1).filter(|_| scatter.hi - scatter.lo <= MAX_SCATTER);
                (linear, scatter, Vec::new())
            }
        };
        let is_certain = flow.loops.loop_of(block).is_some_and(|id| {
            flow.dom.dominates(block, *last_certain.entry(id).or_insert_with(|| last_certain_block(function, flow, id)))
        });
        sites.push(Site { value, block, is_certain, is_store, ty, address, linear, scatter, predicates });
    }
    sites
}
