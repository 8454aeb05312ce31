//! Carrying what a function knows about its variables into a loop that has been taken out of it.

use std::collections::BTreeSet;

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Callee, Function, GlobalId, Inst, Op, Opcode, ValueId};

/// How many operations deep a variable's definition is followed.
const MAX_DEPTH: u32 = 12;

/// How many values are followed to find the objects that a pointer may point into.
const MAX_DERIVATIONS: usize = 500;

/// What the loops of a function need to know of it.
pub(super) struct Owner {
    /// The arguments of each marker; `None` for one that has been copied.
    marked: FxHashMap<usize, Option<Vec<ValueId>>>,
    /// The pointers of which a copy may be anywhere, and all that they are derived from.
    escaped: IndexVec<ValueId, bool>,
}

impl Owner {
    pub fn new(function: &Function) -> Owner {
        let mut marked = FxHashMap::default();
        for inst in function.insts().map(|value| &function[value]) {
            if let Op::Call(Callee::Marker(draft)) = inst.op {
                marked.entry(draft).and_modify(|values| *values = None).or_insert_with(|| Some(inst.args.to_vec()));
            }
        }
        let leaked = function.insts().flat_map(|value| escaping(&function[value])).copied();
        Owner { marked, escaped: function.sources(leaked, is_derived_pointer) }
    }

    /// The values of a draft's parameters.
    pub fn marked_values(&self, draft: usize) -> Option<&[ValueId]> {
        self.marked.get(&draft)?.as_deref()
    }
}

/// Replaces each parameter of `nest` by its definition, where that needs only constants and other parameters.
/// `values` are the parameters' values in `owner`. This is how a loop learns that `bytes` is `(char *)words`.
pub(super) fn link(
    nest: &mut Function,
    owner: &Function,
    values: &[ValueId],
    can_name: impl Fn(GlobalId) -> bool,
    has_name: impl Fn(usize) -> bool,
) {
    let params: Vec<ValueId> = nest.params.iter().map(|param| param.value).collect();
    let variables =
        (0..params.len()).rev().filter(|&index| has_name(index)).map(|index| (values[index], params[index])).collect();
    let first_new = nest.values.len();
    let mut linker = Linker { nest, owner, variables, can_name: &can_name, copies: FxHashMap::default() };
    let definitions: FxHashMap<ValueId, ValueId> =
        params.iter().zip(values).filter_map(|(&param, &value)| Some((param, linker.copy(value, 0)?))).collect();
    for inst in &mut nest.values.raw[..first_new] {
        inst.args.iter_mut().for_each(|arg| *arg = definitions.get(arg).copied().unwrap_or(*arg));
    }
}

struct Linker<'a> {
    nest: &'a mut Function,
    owner: &'a Function,
    /// The first parameter that holds each of the owner's values.
    variables: FxHashMap<ValueId, ValueId>,
    can_name: &'a dyn Fn(GlobalId) -> bool,
    copies: FxHashMap<ValueId, Option<ValueId>>,
}

impl Linker<'_> {
    fn copy(&mut self, value: ValueId, depth: u32) -> Option<ValueId> {
        if let Some(&known) = self.copies.get(&value) {
            return known;
        }
        let inst = &self.owner[value];
        let recomputed = match inst.op {
            Op::Const(ref datum) => Some(self.nest.constant(inst.ty, datum.clone())),
            Op::Global(global) if (self.can_name)(global) => Some(self.nest.global(inst.ty, global)),
            Op::Pure(opcode) if !opcode.may_trap() && !inst.ty.is_float() && depth < MAX_DEPTH => {
                let args: Option<_> = inst.args.iter().map(|&arg| self.copy(arg, depth + 1)).collect();
                args.map(|args| self.nest.append(Function::ENTRY, Inst { args, ..inst.clone() }))
            }
            _ => None,
        };
        *self.copies.entry(value).or_insert(recomputed.or(self.variables.get(&value).copied()))
    }
}

/// For each parameter of `nest`, whether it points into objects that nothing else in the nest can reach:
/// `restrict` parameters and locals of `owner` whose addresses go nowhere else.
pub(super) fn distinct_pointers(nest: &Function, owner: &Function, known: &Owner, values: &[ValueId]) -> Vec<bool> {
    let used: FxHashSet<ValueId> = nest.blocks.indices().flat_map(|block| nest.operands_in(block)).collect();
    let is_used_pointer = |value: ValueId| nest[value].ty.is_ptr() && used.contains(&value);
    let params = nest.params.iter().zip(values);
    let bases: Option<Vec<_>> =
        params.map(|(param, &value)| bases(owner, is_used_pointer(param.value).then_some(value))).collect();
    let Some(bases) = bases else { return vec![false; values.len()] };
    let sharers = bases.iter().flatten().counts();
    let is_own = |base: &ValueId| {
        let is_object = match owner[*base].op {
            Op::Param(index) => owner.params[index as usize].noalias,
            ref op => *op == Op::Alloca,
        };
        is_object && !known.escaped[*base] && sharers[base] == 1
    };
    bases.iter().map(|own| !own.is_empty() && own.iter().all(is_own)).collect()
}

/// The operands of `inst` that it may turn into something which [`bases`] does not see through.
fn escaping(inst: &Inst) -> &[ValueId] {
    match &inst.op {
        Op::Load(_) | Op::Phi(_) | Op::Pure(Opcode::PtrAdd | Opcode::Select | Opcode::ICmp(_)) => &[],
        Op::Call(Callee::Marker(_) | Callee::Bulk(_)) => &[],
        Op::Store(_) => &inst.args[1..],
        _ => &inst.args,
    }
}

fn is_derived_pointer(inst: &Inst) -> bool {
    inst.ty.is_ptr() && matches!(inst.op, Op::Phi(_) | Op::Pure(Opcode::PtrAdd | Opcode::Select))
}

/// The pointers from which `pointer` is derived, unless they are too far to find.
fn bases(function: &Function, pointer: Option<ValueId>) -> Option<BTreeSet<ValueId>> {
    let (mut work, mut seen, mut bases) = (Vec::from_iter(pointer), FxHashSet::default(), BTreeSet::new());
    while let Some(value) = work.pop() {
        let inst = &function[value];
        if seen.len() == MAX_DERIVATIONS {
            return None;
        } else if !inst.ty.is_ptr() || !seen.insert(value) {
            continue;
        } else if is_derived_pointer(inst) {
            work.extend_from_slice(&inst.args);
        } else {
            bases.insert(value);
        }
    }
    Some(bases)
}
